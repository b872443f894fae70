//! Names a process so that no later one can pass for it, and looks at one without a scan.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProcessId {
    pub pid: u32,
    /// In the system's own unit: on Linux, clock ticks since the boot.
    pub started: u64,
    #[serde(flatten)]
    pub scope: Scope,
}

/// Where a pid means something. A part is empty on a system that does not tell it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Scope {
    pub machine: String,
    pub boot: String,
    pub namespace: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ProcessState {
    Running,
    Stopped,
    /// It is of another machine or container, which shares our data folder.
    OutOfSight,
}

/// A process that is running.
pub struct Running {
    pub id: ProcessId,
    pub parent: Option<u32>,
    /// The leader of its session: on a terminal, the first process there.
    pub leader: Option<u32>,
    /// The device of its controlling terminal, such as `/dev/pts/3`.
    pub terminal: Option<String>,
    pub name: String,
}

impl ProcessId {
    /// Of the process that has this pid now.
    pub fn of(pid: u32) -> Option<Self> {
        Running::of(pid).map(|process| process.id)
    }

    fn state(&self) -> ProcessState {
        let ours = Scope::ours();
        if self.scope.boot != ours.boot && self.scope.machine == ours.machine {
            ProcessState::Stopped
        } else if (&self.scope.boot, &self.scope.namespace) != (&ours.boot, &ours.namespace) {
            ProcessState::OutOfSight
        } else if Self::of(self.pid).is_some_and(|now| now.started == self.started) {
            ProcessState::Running
        } else {
            ProcessState::Stopped
        }
    }

    pub fn is_running(&self) -> bool {
        self.state() == ProcessState::Running
    }

    pub fn has_stopped(&self) -> bool {
        self.state() == ProcessState::Stopped
    }

    pub fn is_of_this_boot(&self) -> bool {
        self.scope.boot == Scope::ours().boot
    }
}

impl Scope {
    fn ours() -> &'static Self {
        static OURS: std::sync::OnceLock<Scope> = std::sync::OnceLock::new();
        let line = |path| std::fs::read_to_string(path).unwrap_or_default().trim().to_owned();
        OURS.get_or_init(|| Self {
            // The id itself is meant to be kept private.
            machine: blake3::hash(line("/etc/machine-id").as_bytes()).to_hex()[..16].into(),
            boot: line("/proc/sys/kernel/random/boot_id"),
            namespace: std::fs::read_link("/proc/self/ns/pid")
                .map(|link| link.to_string_lossy().into())
                .unwrap_or_default(),
        })
    }
}

#[cfg(target_os = "linux")]
impl Running {
    pub fn of(pid: u32) -> Option<Self> {
        let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The name can hold spaces and brackets. proc(5) lists the fields after it.
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
        let fields: Vec<&str> = rest.split(' ').collect();
        let number = |at: usize| fields.get(at)?.parse::<u32>().ok().filter(|&number| number > 0);
        if ["Z", "X"].contains(fields.first()?) {
            return None;
        }
        let started = fields.get(19)?.parse().ok()?;
        Some(Self {
            id: ProcessId { pid, started, scope: Scope::ours().clone() },
            parent: number(1),
            leader: number(3),
            terminal: number(4).and_then(|device| terminal_named(device.into())),
            name: name.into(),
        })
    }

    pub fn command_line(&self) -> Vec<String> {
        let line = std::fs::read(format!("/proc/{}/cmdline", self.id.pid)).unwrap_or_default();
        let words = line.split(|&byte| byte == 0).filter(|word| !word.is_empty());
        words.map(|word| String::from_utf8_lossy(word).into()).collect()
    }
}

#[cfg(target_os = "linux")]
fn terminal_named(device: u64) -> Option<String> {
    match (rustix::fs::major(device), rustix::fs::minor(device)) {
        (major @ 136..=143, minor) => Some(format!("/dev/pts/{}", (major - 136) * 256 + minor)),
        (4, minor @ ..64) => Some(format!("/dev/tty{minor}")),
        (4, minor) => Some(format!("/dev/ttyS{}", minor - 64)),
        _ => None,
    }
}

#[cfg(not(target_os = "linux"))]
impl Running {
    pub fn of(pid: u32) -> Option<Self> {
        look_at(pid, |found| Self {
            id: ProcessId { pid, started: found.start_time(), scope: Scope::ours().clone() },
            parent: found.parent().map(|parent| parent.as_u32()),
            leader: found.session_id().map(|leader| leader.as_u32()),
            terminal: None,
            name: found.name().to_string_lossy().into(),
        })
    }

    pub fn command_line(&self) -> Vec<String> {
        let words = |found: &sysinfo::Process| {
            found.cmd().iter().map(|word| word.to_string_lossy().into()).collect()
        };
        look_at(self.id.pid, words).unwrap_or_default()
    }
}

#[cfg(not(target_os = "linux"))]
fn look_at<T>(pid: u32, read: impl FnOnce(&sysinfo::Process) -> T) -> Option<T> {
    use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};
    let (pid, mut system) = (Pid::from_u32(pid), System::new().ok()?);
    let wanted = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
    system.process(pid).filter(|found| found.status() != ProcessStatus::Zombie).map(read)
}

impl Running {
    /// Its parent, that one's parent, and so on.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        // A pid that is reused during the walk could make a circle.
        const DEEPEST: usize = 64;
        let parent = |child: &Self| Self::of(child.parent?);
        std::iter::successors(parent(self), parent).take(DEEPEST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_passes_for_a_process_but_itself() {
        let ours = ProcessId::of(std::process::id()).unwrap();
        let state = |change: fn(&mut ProcessId)| {
            let mut other = ours.clone();
            change(&mut other);
            other.state()
        };
        assert_eq!(state(|_| ()), ProcessState::Running);
        assert_eq!(state(|it| it.started += 1), ProcessState::Stopped);
        assert_eq!(state(|it| it.scope.boot.push('x')), ProcessState::Stopped);
        assert_eq!(state(|it| it.scope.namespace.push('x')), ProcessState::OutOfSight);
        let elsewhere = |it: &mut ProcessId| {
            it.scope.boot.push('x');
            it.scope.machine.push('x');
        };
        assert_eq!(state(elsewhere), ProcessState::OutOfSight);
    }
}
