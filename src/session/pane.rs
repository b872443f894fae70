//! Where a live session runs.

use std::path::PathBuf;

/// The agent's process that is known to have a session open.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OpenIn {
    pub pid: u32,
    /// Its terminal's device, such as `/dev/pts/3`.
    pub terminal: Option<String>,
    pub pane: Option<Pane>,
    /// Absent unless the agent says.
    pub activity: Option<Activity>,
}

/// A pane of a tmux server that is running.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pane {
    /// The server's socket.
    pub socket: PathBuf,
    /// Such as `%3`. It lasts as long as the pane.
    pub id: String,
    /// As people name it: `work:2.1`. It changes when windows move.
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Working,
    /// For the user.
    Waiting,
}

impl OpenIn {
    /// "pane work:2.1", else "terminal pts/3", else "process 412".
    pub fn place(&self) -> String {
        match (&self.pane, &self.terminal) {
            (Some(pane), _) => format!("pane {}", pane.name),
            (None, Some(device)) => format!("terminal {}", device.trim_start_matches("/dev/")),
            (None, None) => format!("process {}", self.pid),
        }
    }
}

impl Activity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Working => "working",
            Self::Waiting => "waiting",
        }
    }
}
