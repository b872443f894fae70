//! Names a process so that no later one can pass for it, and looks at one without a scan.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::native;
use crate::session::Time;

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

    pub(super) fn new(pid: u32, started: u64) -> Self {
        Self { pid, started, scope: Scope::ours().clone() }
    }

    /// When a process of this boot started, by the system's clock.
    pub fn start_time(&self) -> Option<Time> {
        native::start_time(self.started)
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
        static OURS: OnceLock<Scope> = OnceLock::new();
        OURS.get_or_init(native::scope)
    }
}

impl Running {
    pub fn of(pid: u32) -> Option<Self> {
        native::running(pid)
    }

    pub fn command_line(&self) -> Vec<String> {
        native::command_line(self.id.pid)
    }

    /// Whether it reads from its terminal or writes to it, as far as the system tells.
    pub fn uses_its_terminal(&self) -> bool {
        native::uses_its_terminal(self)
    }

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
