//! The agents' stores. Each agent has a folder here, and no other code knows it.

mod hermes;
mod process;
mod rows;
mod sqlite;
mod writing;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use hermes::find_demo;
pub use writing::{Applied, Record, Request, Saved, Settled, Verdict, Writer};

use crate::session::{Depth, Environment, Result, Session, SessionId, Stamp, StoreId, Transcript};

/// Every agent, in the order in which they are preferred.
pub const AGENTS: &[Agent] = &[hermes::AGENT];

pub struct Agent {
    /// As in `agent:hermes`.
    pub name: &'static str,
    /// As its makers write it.
    pub title: &'static str,
    /// Where its store would be, for saying that it is not there.
    pub usual_place: fn(&Environment) -> PathBuf,
    /// Its stores on this machine, given the profile that the user asked for.
    pub find: fn(&Environment, Option<&str>) -> Result<Stores>,
}

pub type Stores = Vec<Arc<dyn Store>>;

pub fn find_all(environment: &Environment, profile: Option<&str>) -> Result<Stores> {
    let found: Result<Vec<_>> =
        AGENTS.iter().map(|agent| (agent.find)(environment, profile)).collect();
    Ok(found?.concat())
}

/// The name of the store's agent, as its makers write it.
pub fn title_of(store: &StoreId) -> &str {
    AGENTS
        .iter()
        .find(|agent| agent.name == store.agent())
        .map_or(store.agent(), |agent| agent.title)
}

/// One agent's sessions in one home. It holds nothing open between calls.
pub trait Store: Send + Sync {
    fn id(&self) -> &StoreId;

    /// The file or folder to name in a message.
    fn path(&self) -> &Path;

    fn standing(&self) -> Standing;

    /// The folders in which a change to the store shows.
    fn watched(&self) -> Vec<Watched>;

    /// A stamp of the whole store from file metadata, if that can be trusted to change with it.
    fn stamp(&self) -> Option<Stamp>;

    /// Lists the sessions. `known` is the last listing, so that what has not changed is not read.
    fn scan(&self, known: &[Arc<Session>]) -> Result<Scan>;

    fn reader(&self) -> Result<Box<dyn Reader + '_>>;

    /// Firm signs of use, by the id of any segment or sub-agent, each as a phrase: "open in Hermes".
    fn live_signs(&self) -> Result<HashMap<SessionId, String>>;

    /// The title as the agent would store it, or why it would refuse it.
    fn clean_title(&self, title: &str) -> Result<String>;

    /// The command that resumes the session.
    fn launch(&self, session: &Session) -> Launch;

    fn writer(&self) -> Result<Box<dyn Writer + '_>>;
}

/// A short stay in a store, to read some sessions as they are now.
pub trait Reader {
    /// The session whose key has this id. `known` is how it was last listed.
    fn session(&mut self, id: &SessionId, known: Option<&Session>) -> Result<Option<Session>>;

    fn transcript(&mut self, session: &Session, depth: Depth) -> Result<Transcript>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Current,
    /// Listed only when asked for, and never changed.
    OtherProfile,
}

pub struct Watched {
    pub folder: PathBuf,
    pub recursive: bool,
    /// Whether a change to this file matters.
    pub matters: fn(&Path) -> bool,
}

/// A known session that is in neither list is gone.
#[derive(Default)]
pub struct Scan {
    pub sessions: Vec<Session>,
    /// Positions in `known` of sessions that have not changed.
    pub unchanged: Vec<usize>,
    /// One for each record that could not be read.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Launch {
    pub argv: Vec<String>,
    pub cwd: Option<PathBuf>,
    /// Variables without which the agent would look in another home.
    pub env: Vec<(String, String)>,
    /// What the user should hear first.
    pub notes: Vec<String>,
}

/// The place of a store's folder in its id: the same however the folder was reached.
fn place(environment: &Environment, folder: &Path) -> String {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
    let folder = real(folder);
    match folder.strip_prefix(real(&environment.home)) {
        Ok(rest) => format!("~/{}", rest.display()),
        Err(_) => folder.display().to_string(),
    }
}
