//! macOS. The file for Linux says what each function is for.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::Holders;
use super::process::{ProcessId, Running, Scope};
use crate::session::Time;

/// Those of another user's processes cannot be read.
pub const HIDES_COMMAND_LINES: bool = true;

/// The clock may have been set back a little since a process started.
const CLOCK_SLACK: Duration = Duration::from_secs(60);

/// A start is a time of day here, so it tells processes of different boots apart by itself.
pub fn scope() -> Scope {
    Scope::default()
}

pub fn pid_namespace() -> Option<String> {
    None
}

fn table(which: ProcessesToUpdate<'_>) -> Option<System> {
    let mut system = System::new().ok()?;
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(which, true, wanted);
    Some(system)
}

fn look_at<T>(pid: u32, read: impl FnOnce(&sysinfo::Process) -> T) -> Option<T> {
    let pid = Pid::from_u32(pid);
    let system = table(ProcessesToUpdate::Some(&[pid]))?;
    system.process(pid).filter(|found| found.status() != ProcessStatus::Zombie).map(read)
}

fn words(process: &sysinfo::Process) -> Vec<String> {
    process.cmd().iter().map(|word| word.to_string_lossy().into()).collect()
}

pub fn running(pid: u32) -> Option<Running> {
    look_at(pid, |found| Running {
        id: ProcessId::new(pid, found.start_time()),
        parent: found.parent().map(Pid::as_u32),
        leader: found.session_id().map(Pid::as_u32),
        terminal: None,
        name: found.name().to_string_lossy().into(),
    })
}

pub fn start_time(seconds: u64) -> Option<Time> {
    Time::from_seconds(seconds as f64)
}

/// A process that started after the file was last written cannot have written it.
pub fn is_later_process(pid: u32, _ticks: Option<u64>, written: Option<Time>) -> bool {
    let started = running(pid).and_then(|now| start_time(now.id.started));
    started.zip(written).is_some_and(|(started, written)| started.since(written) > CLOCK_SLACK)
}

pub fn command_line(pid: u32) -> Vec<String> {
    look_at(pid, words).unwrap_or_default()
}

pub fn command_lines() -> Vec<(u32, Vec<String>)> {
    let system = table(ProcessesToUpdate::All);
    let all = system.iter().flat_map(System::processes);
    all.map(|(pid, found)| (pid.as_u32(), words(found))).collect()
}

pub fn uses_its_terminal(_process: &Running) -> bool {
    true
}

pub fn root_of(_pid: u32) -> PathBuf {
    "/".into()
}

/// Only `lsof` tells, which is too slow for a listing.
pub fn has_open(_pid: u32, _file: (u64, u64)) -> bool {
    false
}

pub fn written_files(_pid: u32) -> Vec<PathBuf> {
    Vec::new()
}

pub fn holders(files: &[PathBuf]) -> io::Result<Holders> {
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
    Ok(Holders { known: parse_lsof(&String::from_utf8_lossy(&output.stdout)), hidden: Vec::new() })
}

/// Each process is a line `pPID`, followed by a line `cNAME`.
fn parse_lsof(output: &str) -> Vec<(u32, String)> {
    let holder = |(pid, name): (&str, &str)| {
        let pid = pid.strip_prefix('p')?.parse().ok().filter(|&pid| pid != std::process::id())?;
        Some((pid, name.strip_prefix('c').unwrap_or_default().to_owned()))
    };
    output.lines().zip(output.lines().skip(1).chain([""])).filter_map(holder).collect()
}

#[cfg(not(target_os = "linux"))]
pub fn is_remote(path: &Path) -> bool {
    let is_local =
        |found: rustix::fs::StatFs| i128::from(found.f_flags) & i128::from(libc::MNT_LOCAL) != 0;
    rustix::fs::statfs(path).is_ok_and(|found| !is_local(found))
}

pub fn lower_priority() {
    #[cfg(target_os = "macos")]
    #[expect(unsafe_code, reason = "it takes no pointer, and rustix has no form of it")]
    let _ = unsafe { libc::setpriority(libc::PRIO_DARWIN_THREAD, 0, libc::PRIO_DARWIN_BG) };
}

pub fn give_back_large_blocks() {}

pub fn give_back_free_memory() {}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;
    use crate::session::DAY;

    #[test]
    fn lsof_names_every_holder_but_us() {
        let output = format!("p7\ncpython3\nf4\np{}\nclibrarian\nf3\np9\n", std::process::id());
        assert_eq!(parse_lsof(&output), [(7, "python3".into()), (9, String::new())]);
    }

    #[test]
    fn a_process_did_not_write_what_is_older_than_itself() {
        let (pid, now) = (std::process::id(), Time::from(SystemTime::now()));
        let verdicts =
            [Some(now.minus(DAY)), Some(now), None].map(|at| is_later_process(pid, None, at));
        assert_eq!(verdicts, [true, false, false]);
    }
}
