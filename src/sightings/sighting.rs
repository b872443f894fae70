//! "This agent process had this session open at this time."

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::session::{SessionId, StoreId, Time};
use crate::system::{ProcessId, Running};
use crate::tmux::Server;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    pub process: ProcessId,
    /// The agent's short name.
    pub agent: String,
    /// Of any of the session's segments.
    pub session: SessionId,
    /// The few that it had open before, the latest first. A new session may never be saved.
    #[serde(default)]
    pub earlier: Vec<SessionId>,
    pub store: StoreClue,
    pub folder: Option<PathBuf>,
    pub time: Time,
    pub source: Source,
    pub end: Option<End>,
    /// The terminal's device, such as `/dev/pts/3`.
    pub terminal: Option<String>,
    /// The first process on that terminal. A later terminal with the same device has another.
    pub terminal_leader: Option<ProcessId>,
    pub tmux: Option<TmuxPane>,
}

/// What ties a sighting to one of its agent's stores.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoreClue {
    Id(StoreId),
    /// The store's folder, or something within it such as the transcript.
    Path(PathBuf),
    /// Any store that has a session with this id.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Hook,
    /// We found it ourselves, while it ran.
    Seen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct End {
    pub time: Time,
    pub cause: EndCause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EndCause {
    /// The user left the agent, or closed its pane.
    Quit,
    /// It lost its terminal or was told to stop.
    Interrupted,
    /// It was interrupted, and `reopen` has since brought it back.
    Reopened,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TmuxPane {
    pub socket: PathBuf,
    pub server: ProcessId,
    /// Such as `%3`. Every server numbers its panes from the start.
    pub pane: String,
}

impl Sighting {
    /// One that we made ourselves, of a session that is open, with no store, folder or pane yet.
    pub fn new(process: &Running, agent: &str, session: SessionId, time: Time) -> Self {
        Self {
            process: process.id.clone(),
            agent: agent.into(),
            session,
            earlier: Vec::new(),
            store: StoreClue::Unknown,
            folder: None,
            time,
            source: Source::Seen,
            end: None,
            terminal: process.terminal.clone(),
            terminal_leader: process.leader.and_then(ProcessId::of),
            tmux: None,
        }
    }

    /// Whether the process still runs and, for all that we were told, still has the session open.
    pub fn is_open(&self) -> bool {
        self.end.is_none() && self.process.is_running()
    }

    /// The last time at which anything was learnt of it.
    pub fn last_time(&self) -> Time {
        self.end.map_or(self.time, |end| end.time.max(self.time))
    }

    /// Whether it may be of this store, which keeps its sessions in or below `folder`.
    pub fn is_in(&self, store: &StoreId, folder: &std::path::Path) -> bool {
        // A transcript may not have been written yet.
        let real = |path: &std::path::Path| path.ancestors().find_map(|it| it.canonicalize().ok());
        self.agent == store.agent()
            && match &self.store {
                StoreClue::Id(id) => id == store,
                StoreClue::Path(path) => {
                    path.starts_with(folder)
                        || (real(path).zip(folder.canonicalize().ok()))
                            .is_some_and(|(path, folder)| path.starts_with(folder))
                }
                StoreClue::Unknown => true,
            }
    }
}

impl TmuxPane {
    /// The pane that the variables name, if its server is an ancestor of the process.
    /// The variables alone prove nothing: an editor or a terminal started from a pane inherits them.
    pub fn of(process: &Running, server: &Server<'_>, pane: &str) -> Option<Self> {
        let (pid, socket) = (server.pid?.parse::<u32>().ok()?, server.socket?);
        let mut terminal = process.terminal.clone();
        for ancestor in process.ancestors() {
            if ancestor.id.pid == pid {
                let is_in_pane = terminal == process.terminal;
                let server = ancestor.id;
                return is_in_pane.then(|| Self {
                    socket: socket.into(),
                    server,
                    pane: pane.into(),
                });
            }
            terminal = ancestor.terminal;
        }
        None
    }
}
