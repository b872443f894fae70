//! Linux, which tells nearly everything through `/proc`.

use std::fs::{self, DirEntry};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::process::{ProcessId, Running, Scope};
use super::{Holders, identity};
use crate::session::Time;

/// Whether a process that runs may show no command line. Here only one that is ending does.
pub const HIDES_COMMAND_LINES: bool = false;

const TICKS_A_SECOND: f64 = 100.0;

pub fn scope() -> Scope {
    let line = |path| fs::read_to_string(path).unwrap_or_default().trim().to_owned();
    Scope {
        // The id itself is meant to be kept private.
        machine: blake3::hash(line("/etc/machine-id").as_bytes()).to_hex()[..16].into(),
        boot: line("/proc/sys/kernel/random/boot_id"),
        namespace: pid_namespace().unwrap_or_default(),
    }
}

/// Like `pid:[4026531836]`. In another, as in a container, the same pid is another process.
pub fn pid_namespace() -> Option<String> {
    Some(fs::read_link("/proc/self/ns/pid").ok()?.to_string_lossy().into())
}

pub fn running(pid: u32) -> Option<Running> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name can hold spaces and brackets. proc(5) lists the fields after it.
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let fields: Vec<&str> = rest.split(' ').collect();
    let number = |at: usize| fields.get(at)?.parse::<u32>().ok().filter(|&number| number > 0);
    if ["Z", "X"].contains(fields.first()?) {
        return None;
    }
    Some(Running {
        id: ProcessId::new(pid, fields.get(19)?.parse().ok()?),
        parent: number(1),
        leader: number(3),
        terminal: number(4).and_then(|device| terminal_named(device.into())),
        name: name.into(),
    })
}

fn terminal_named(device: u64) -> Option<String> {
    match (rustix::fs::major(device), rustix::fs::minor(device)) {
        (major @ 136..=143, minor) => Some(format!("/dev/pts/{}", (major - 136) * 256 + minor)),
        (4, minor @ ..64) => Some(format!("/dev/tty{minor}")),
        (4, minor) => Some(format!("/dev/ttyS{}", minor - 64)),
        _ => None,
    }
}

pub fn start_time(ticks: u64) -> Option<Time> {
    // The boot time that Linux tells is in whole seconds.
    let uptime: f64 = fs::read_to_string("/proc/uptime").ok()?.split(' ').next()?.parse().ok()?;
    let boot = Time::from(SystemTime::now()).seconds() - uptime;
    Time::from_seconds(boot + ticks as f64 / TICKS_A_SECOND)
}

/// Whether another process has taken the pid of one that recorded its start, in `ticks` since the
/// boot, in a file that was last `written` then. Here the ticks decide, as the clock may be reset.
pub fn is_later_process(pid: u32, ticks: Option<u64>, _written: Option<Time>) -> bool {
    ticks.zip(running(pid)).is_some_and(|(ticks, now)| now.id.started != ticks)
}

pub fn command_line(pid: u32) -> Vec<String> {
    let line = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    let words = line.split(|&byte| byte == 0).filter(|word| !word.is_empty());
    words.map(|word| String::from_utf8_lossy(word).into()).collect()
}

/// The start of each of the user's own. Every listing pays for this, so it reads one file for each
/// process, where sysinfo reads four.
pub fn command_lines() -> Vec<(u32, Vec<String>)> {
    let user = rustix::process::getuid().as_raw();
    // Enough for the program, its script and its subcommand.
    let mut buffer = [0; 2048];
    let row = |entry: DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        entry.metadata().ok().filter(|folder| folder.uid() == user)?;
        let mut file = fs::File::open(entry.path().join("cmdline")).ok()?;
        let length = file.read(&mut buffer).ok().filter(|&length| length > 0)?;
        let words = buffer[..length].split(|&byte| byte == 0);
        Some((pid, words.map(|word| String::from_utf8_lossy(word).into()).collect()))
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(row).collect()
}

/// The files are compared, since a terminal in a container can have the name of one of ours.
pub fn uses_its_terminal(process: &Running) -> bool {
    let at = |path: &str| identity(path.as_ref()).ok();
    let stream = |fd| at(&format!("/proc/{}/fd/{fd}", process.id.pid));
    let terminal = process.terminal.as_deref().and_then(at);
    terminal.is_some() && [0, 1].into_iter().any(|fd| stream(fd) == terminal)
}

/// Where we see what this process calls `/`. In a container, that is not ours.
pub fn root_of(pid: u32) -> PathBuf {
    Some(PathBuf::from(format!("/proc/{pid}/root"))).filter(|it| it.is_dir()).unwrap_or("/".into())
}

fn open_files(pid: u32) -> impl Iterator<Item = DirEntry> {
    fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten()
}

/// Whether the process is known to have the file with this [`identity`] open.
pub fn has_open(pid: u32, file: (u64, u64)) -> bool {
    open_files(pid).any(|link| identity(&link.path()).is_ok_and(|it| it == file))
}

/// The files that the process is known to have open for writing.
pub fn written_files(pid: u32) -> Vec<PathBuf> {
    let is_written = |link: &DirEntry| link.metadata().is_ok_and(|it| it.mode() & 0o200 != 0);
    open_files(pid).filter(is_written).filter_map(|link| link.path().read_link().ok()).collect()
}

pub fn holders(files: &[PathBuf]) -> io::Result<Holders> {
    let wanted: Vec<_> = files.iter().filter_map(|file| identity(file).ok()).collect();
    let names: Vec<_> = files.iter().filter_map(|file| file.file_name()).collect();
    // The name comes first, since asking after a file on a dead mount may never return.
    let is_wanted = |link: &Path| {
        let target = link.read_link()?;
        let has_name = target.file_name().is_some_and(|name| names.contains(&name));
        Ok::<_, io::Error>(has_name && wanted.contains(&identity(link)?))
    };
    Path::new("/proc/self/fd").read_dir()?;
    let mut holders = Holders::default();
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
                holders.known.push((pid, name.trim().into()));
            }
            Err(cause) if is_denied(&cause) => {
                holders.hidden.extend(process.metadata().ok().map(|found| (pid, found.uid())));
            }
            // The error is that of a process which has ended.
            Ok(false) | Err(_) => {}
        }
    }
    Ok(holders)
}

/// Whether it is on a network mount.
pub fn is_remote(path: &Path) -> bool {
    // The numbers of NFS, SMB, CIFS, SMB2 and 9P.
    const REMOTE: [u32; 5] = [0x6969, 0x517b, 0xff53_4d42, 0xfe53_4d42, 0x0102_1997];
    rustix::fs::statfs(path).is_ok_and(|found| REMOTE.contains(&(i128::from(found.f_type) as u32)))
}

/// Lets this thread run only when little else wants to. It cannot be taken back.
pub fn lower_priority() {
    // Each thread has a niceness of its own.
    let _ = rustix::process::setpriority_process(None, 19);
}

/// Has large blocks go back to the system when they are freed. Left to itself, glibc learns to keep
/// them for each thread, and building the index then takes half as much memory again.
pub fn give_back_large_blocks() {
    #[cfg(target_env = "gnu")]
    #[expect(unsafe_code)]
    // SAFETY: it takes two integers, and locks what it changes.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 256 * 1024);
    }
}

/// Returns freed memory to the system. glibc keeps it for the thread that used it, so the next
/// stage of the work, on another thread, would take more.
pub fn give_back_free_memory() {
    #[cfg(target_env = "gnu")]
    #[expect(unsafe_code)]
    // SAFETY: it takes an integer, and locks what it changes.
    unsafe {
        libc::malloc_trim(0);
    }
}
