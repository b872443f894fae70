//! What a store knows of starting its agent.

use std::path::PathBuf;

use crate::session::{Action, Error, Result, Session, SessionId};

#[allow(dead_code)]
pub trait Resuming {
    /// The command that resumes the session. It begins with `Environment::command`.
    fn launch(&self, session: &Session) -> Launch;

    /// The command that opens a new conversation on a first prompt.
    fn start(&self, prompt: &str) -> Launch;

    /// An unused id, in the agent's own shape, for the session that a park or a fork will make.
    fn new_id(&self, action: &Action) -> Result<SessionId> {
        Err(Error::refused(format!("this agent's sessions cannot be {}", action.past())))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Launch {
    pub argv: Vec<String>,
    pub cwd: Option<PathBuf>,
    /// The agent finds the session only from that folder.
    pub needs_cwd: bool,
    /// Variables without which the agent would look in another home.
    pub env: Vec<(String, String)>,
    /// What the user should hear first.
    pub notes: Vec<String>,
}
