//! Which other processes have a database open.

use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use super::files_of;
use crate::session::{Error, Result, text};
use crate::store::{Store, sqlite, title_of};

/// Long enough for another librarian to finish a look at the store.
const SECOND_LOOK: Duration = Duration::from_millis(300);

#[derive(Default)]
struct Census {
    /// Each one's id and name.
    holders: Vec<(u32, String)>,
    /// The processes whose files we may not see, each with its user.
    hidden: Vec<(u32, u32)>,
}

/// Refuses if another process has the file open, or if that cannot be ruled out. `has_log` says
/// that it has a write-ahead log, where SQLite's lock will show a holder that is hidden from us.
pub fn require_none(path: &Path, store: &dyn Store, has_log: bool) -> Result<()> {
    let unknown =
        |why: String| Error::refused(format!("it cannot be told whether it is open: {why}"));
    if sqlite::is_remote(path) {
        return Err(unknown("it is on a network mount".into())
            .hint("run librarian on the machine that holds it"));
    }
    let file = path.canonicalize().map_err(|cause| Error::file("find", path, &cause))?;
    let files: Vec<_> = files_of(&file).into_iter().filter(|file| file.exists()).collect();
    let look = || if cfg!(target_os = "linux") { from_proc(&files) } else { from_lsof(&files) };
    let mut census = look();
    if census.as_ref().is_ok_and(|census| !census.holders.is_empty()) {
        std::thread::sleep(SECOND_LOOK);
        census = look();
    }
    let census =
        census.map_err(|cause| unknown(format!("open files cannot be listed ({cause})")))?;
    let quit =
        format!("quit {}, with any gateway or service of it, and try again", title_of(store.id()));
    if let Some((pid, name)) = census.holders.first() {
        return Err(Error::refused(format!(
            "{} (process {pid}) has it open",
            text::one_line(name)
        ))
        .hint(quit));
    }
    if census.hidden.is_empty() {
        return Ok(());
    }
    let windows = store.windows().map_err(|error| unknown(error.message))?;
    let owner = file.metadata().map_err(|cause| Error::file("read", path, &cause))?.uid();
    let is_anothers = owner != rustix::process::getuid().as_raw();
    let may_hold = |&&(pid, user): &&(u32, u32)| {
        windows.iter().any(|window| window.pid == pid) || (!has_log && is_anothers && user == owner)
    };
    match census.hidden.iter().find(may_hold) {
        Some((pid, _)) => Err(unknown(format!("process {pid} hides its files")).hint(quit)),
        None => Ok(()),
    }
}

fn from_proc(files: &[PathBuf]) -> io::Result<Census> {
    let identity = |path: &Path| path.metadata().map(|found| (found.dev(), found.ino()));
    let wanted: Vec<_> = files.iter().filter_map(|file| identity(file).ok()).collect();
    let names: Vec<_> = files.iter().filter_map(|file| file.file_name()).collect();
    // The name comes first, since asking after a file on a dead mount may never return.
    let is_wanted = |link: &Path| {
        let target = link.read_link()?;
        let has_name = target.file_name().is_some_and(|name| names.contains(&name));
        Ok::<_, io::Error>(has_name && wanted.contains(&identity(link)?))
    };
    Path::new("/proc/self/fd").read_dir()?;
    let mut census = Census::default();
    for process in Path::new("/proc").read_dir()?.flatten() {
        let pid = process.file_name().to_str().and_then(|name| name.parse().ok());
        let Some(pid) = pid.filter(|&pid| pid != std::process::id()) else { continue };
        let is_denied = |cause: &io::Error| cause.kind() == ErrorKind::PermissionDenied;
        let holds = process.path().join("fd").read_dir().and_then(|open| {
            let answers = open.flatten().map(|link| is_wanted(&link.path()));
            let mut answers =
                answers.filter(|answer| answer.as_ref().map_or_else(is_denied, |&is| is));
            answers.next().unwrap_or(Ok(false))
        });
        match holds {
            Ok(true) => {
                let name = std::fs::read_to_string(process.path().join("comm")).unwrap_or_default();
                census.holders.push((pid, name.trim().into()));
            }
            Err(cause) if is_denied(&cause) => {
                census.hidden.extend(process.metadata().ok().map(|found| (pid, found.uid())));
            }
            // The error is that of a process which has ended.
            Ok(false) | Err(_) => {}
        }
    }
    Ok(census)
}

fn from_lsof(files: &[PathBuf]) -> io::Result<Census> {
    let program = Some("/usr/sbin/lsof").filter(|it| Path::new(it).exists()).unwrap_or("lsof");
    let output = Command::new(program)
        .args(["-w", "-Fpc", "--"])
        .args(files)
        .stdin(Stdio::null())
        .output()?;
    // It exits with 1 if any of the files is not open.
    if !matches!(output.status.code(), Some(0 | 1)) || !output.stderr.is_empty() {
        return Err(io::Error::other("lsof failed"));
    }
    Ok(Census { holders: parse_lsof(&String::from_utf8_lossy(&output.stdout)), hidden: Vec::new() })
}

/// Each process is a line `pPID`, followed by a line `cNAME`.
fn parse_lsof(output: &str) -> Vec<(u32, String)> {
    let holder = |(pid, name): (&str, &str)| {
        let pid = pid.strip_prefix('p')?.parse().ok().filter(|&pid| pid != std::process::id())?;
        Some((pid, name.strip_prefix('c').unwrap_or_default().to_owned()))
    };
    output.lines().zip(output.lines().skip(1).chain([""])).filter_map(holder).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn lsof_names_every_holder_but_us() {
        let output = format!("p7\ncpython3\nf4\np{}\nclibrarian\nf3\np9\n", std::process::id());
        assert_eq!(super::parse_lsof(&output), [(7, "python3".into()), (9, String::new())]);
    }
}
