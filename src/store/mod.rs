//! The agents' stores. Each agent has a folder here, and no other code knows it.

mod attachments;
pub mod capture;
mod claude;
mod codex;
pub mod compacting;
pub mod connecting;
mod connector;
mod copilot;
mod demo;
mod drift;
mod driver;
mod files;
mod folder_names;
mod gemini;
mod hermes;
pub mod hook;
mod identity;
mod logs;
mod newer;
pub mod one_shot;
mod opencode;
mod operation;
mod parts;
mod pi;
mod process;
mod qwen;
pub mod reach;
mod read_only;
mod refusal;
mod registry;
pub mod releases;
mod renaming;
pub mod resuming;
mod rewriting;
mod rows;
pub mod secrets;
mod sqlite;
mod tools;
mod tracking;
mod unknown;
mod unpacked;
pub mod window;
mod writing;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use files::{accept_guesses, guessed_ids, refile_shared_ids};
use identity::identify;
pub use identity::whereabouts;
pub use operation::notes::RENEWED;
pub use parts::{Bookmark, Checkpoint, Cursor, Part, PartReader, ReadOn};
pub use reach::require_files;
pub use refusal::Refusal;
pub use resuming::{Launch, Resuming};
pub use tracking::{Occupant, ProcessTable, Sequel, Start, Tracking};
pub use unpacked::{Unpacked, own_store};
pub use writing::{Applied, Record, Request, Saved, Settled, Sharing, Verdict, Writer};

use self::window::Window;
use crate::session::{
    Depth, Environment, Fingerprint, Home, Result, Session, SessionId, StoreId, Transcript,
};

/// Every agent, in the order in which they are preferred.
pub const AGENTS: &[Agent] = &[
    hermes::AGENT,
    claude::AGENT,
    codex::AGENT,
    opencode::AGENT,
    gemini::AGENT,
    pi::AGENT,
    copilot::AGENT,
    qwen::AGENT,
];

pub struct Agent {
    /// As in `agent:hermes`.
    pub name: &'static str,
    /// As its makers write it.
    pub title: &'static str,
    /// The releases that the tests run, as `.ci/agents` pins them, oldest first.
    tested: &'static [&'static str],
    /// Where its store would be, for saying that it is not there.
    pub usual_place: fn(&Environment) -> PathBuf,
    /// Its stores on this machine, given the profile that the user asked for.
    pub find: fn(&Environment, Option<&str>) -> Result<Stores>,
    /// Its store in a home that the configuration adds.
    pub at: fn(&Environment, &Home) -> Result<Arc<dyn Store>>,
    /// In how many files under its id a session was listed.
    pub files: fn(&Session) -> usize,
    pub connector: connector::Connector,
    unpacking: unpacked::Unpacking,
    demo: Option<demo::Demo>,
}

pub type Stores = Vec<Arc<dyn Store>>;

pub fn find_all(environment: &Environment, profile: Option<&str>) -> Result<Stores> {
    let found: Result<Vec<_>> =
        AGENTS.iter().map(|agent| (agent.find)(environment, profile)).collect();
    let mut stores = found?.concat();
    let agent = |name: &str, line| {
        let unknown = || {
            environment.unknown_setting(line, "agent", name, AGENTS.iter().map(|agent| agent.name))
        };
        AGENTS.iter().find(|agent| agent.name == name).ok_or_else(unknown)
    };
    environment
        .settings
        .commands
        .iter()
        .try_for_each(|(name, command)| agent(name, command.line).map(drop))?;
    for home in &environment.settings.homes {
        let store = (agent(&home.value.agent, home.line)?.at)(environment, &home.value)?;
        // Listed twice, each of its sessions would pass for a duplicate of itself.
        if !stores.iter().any(|known| known.id() == store.id()) {
            stores.push(store);
        }
    }
    Ok(stores)
}

/// The demo's stores, each in a folder of `folder`. Those that are not there are made now.
pub fn find_demo(environment: &Environment, folder: &Path) -> Result<Stores> {
    let find =
        |agent: &Agent| Some(agent.demo.as_ref()?.find(environment, folder.join(agent.name)));
    AGENTS.iter().filter_map(find).collect()
}

/// The name of the store's agent, as its makers write it.
pub fn title_of(store: &StoreId) -> &str {
    AGENTS
        .iter()
        .find(|agent| agent.name == store.agent())
        .map_or(store.agent(), |agent| agent.title)
}

/// Whether a session was listed from more than one file. Its store need not be there.
pub fn has_second_file(session: &Session) -> bool {
    AGENTS.iter().any(|agent| agent.name == session.key.store.agent() && (agent.files)(session) > 1)
}

/// One agent's sessions in one home. It holds nothing open between calls.
pub trait Store: Resuming + Tracking + Send + Sync {
    fn id(&self) -> &StoreId;

    /// The file or folder to name in a message.
    fn path(&self) -> &Path;

    fn access(&self) -> Access;

    /// The folders in which a change to the store shows.
    fn watched(&self) -> Vec<Watched>;

    /// A stamp of the whole store from file metadata, if that can be trusted to change with it.
    fn stamp(&self) -> Option<Fingerprint>;

    fn scan(&self, known: &dyn Known) -> Result<Scan>;

    /// Fails if the place where this session was listed cannot be reached, so that its absence
    /// from a listing proves nothing. The listing may be an old one, such as the trash keeps.
    fn require_reach(&self, _session: &Session) -> Result<()> {
        reach::require_store(self.path())
    }

    fn reader(&self) -> Result<Box<dyn Reader + '_>>;

    /// Firm signs of use, by the id of any segment or sub-agent, each as a phrase: "open in Hermes".
    fn live_signs(&self) -> Result<HashMap<SessionId, String>>;

    /// The agent's processes on this store, which takes a look at the process table. An error
    /// means that it cannot be told what is open.
    fn windows(&self) -> Result<Vec<Window>>;

    /// The title as the agent would store it, or why it would refuse it.
    fn clean_title(&self, title: &str) -> Result<String>;

    /// What `doctor` should say of its format, and of what can be changed in it.
    fn examine(&self) -> Vec<Finding>;

    /// Whether a pin should keep a copy of the session, as the agent's sweep knows no pins.
    fn needs_safety_copy(&self, _session: &Session) -> bool {
        false
    }

    /// The folders that hold its sessions' files, for `stats`.
    fn folders(&self) -> Vec<SessionFolder> {
        Vec::new()
    }

    /// Its SQLite files, for `compact`.
    fn databases(&self) -> Vec<compacting::Database> {
        Vec::new()
    }

    /// Where it keeps the text of sessions outside their captures, such as a history of prompts.
    fn traces(&self) -> secrets::Traces;

    /// Without one, its sessions can be read and marked, and not changed.
    fn writer(&self) -> Result<Box<dyn Writer + '_>> {
        Ok(read_only::writer(self.id()))
    }
}

/// An open store, from which sessions are read as they are now. It lasts for one operation.
pub trait Reader {
    /// The session whose key has this id. `known` is how it was last listed. `None` means that it
    /// has surely gone: if it may be in a place that cannot be reached, that is an error.
    fn session(&mut self, id: &SessionId, known: Option<&Session>) -> Result<Option<Session>>;

    /// The same, passing over such places, so that one unplugged folder does not keep sessions
    /// from being made or restored in the others.
    fn session_in_reach(&mut self, id: &SessionId) -> Result<Option<Session>> {
        self.session(id, None)
    }

    fn transcript(&mut self, session: &Session, depth: Depth) -> Result<Transcript>;

    /// One part of the transcript. From the start, the answer is always a part.
    fn read_on(&mut self, session: &Session, cursor: Cursor<'_>) -> Result<ReadOn> {
        match cursor.from {
            Some(_) => Ok(ReadOn::Changed),
            None => self.transcript(session, Depth::Said).map(ReadOn::whole),
        }
    }

    /// All that the store has of the session, which is at least all that deleting it takes,
    /// [`Self::taken_with`] included. No session is refused for being one that cannot be deleted.
    fn capture(&mut self, session: &Session) -> Result<capture::Capture>;

    /// The sessions that are listed apart from this one and yet deleted with it, oldest first.
    fn taken_with(&mut self, _session: &Session) -> Result<Vec<Session>> {
        Ok(Vec::new())
    }

    /// The transcript of all that deleting the session takes.
    fn transcript_taken(&mut self, session: &Session, depth: Depth) -> Result<Transcript> {
        let mut whole = self.transcript(session, depth)?;
        for other in self.taken_with(session)?.iter().rev() {
            whole = self.transcript(other, depth)?.followed_by(whole);
        }
        Ok(whole)
    }
}

/// What we may do with a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Current,
    /// Listed only when asked for, and never changed.
    OtherProfile,
    /// A home that the configuration adds for reading only.
    ReadOnly,
}

pub struct SessionFolder {
    pub path: PathBuf,
    /// Whether a file, by its path from the folder, is a session's own. The rest are side files.
    pub is_session: fn(&Path) -> bool,
}

impl SessionFolder {
    pub fn of_side_files(path: PathBuf) -> Self {
        Self { path, is_session: |_| false }
    }
}

pub struct Watched {
    pub folder: PathBuf,
    pub recursive: bool,
    /// Whether a change to this file matters.
    pub matters: fn(&Path) -> bool,
}

/// The last listing, so that a scan need not read what has not changed.
pub trait Known: Sync {
    /// Whether it has a session with this digest.
    fn has(&self, digest: Fingerprint) -> bool;

    /// Whether it surely has a session with this id in its key, other than from the vault.
    fn has_in_store(&self, _id: &SessionId) -> bool {
        false
    }

    /// What the last scan left in [`Scan::memo`], or nothing if that cannot be relied on.
    fn memo(&self) -> &[u8] {
        &[]
    }

    /// The first call may have to load them.
    fn sessions(&self) -> &[Arc<Session>];
}

/// A known session that is in neither list is gone.
#[derive(Default)]
pub struct Scan {
    pub sessions: Vec<Session>,
    /// The digests of known sessions that have not changed.
    pub unchanged: Vec<Fingerprint>,
    /// One for each record that could not be read.
    pub warnings: Vec<String>,
    /// A note for the next scan.
    pub memo: Vec<u8>,
}

/// One line of `doctor`'s report.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub topic: &'static str,
    pub text: String,
    /// What to do, if this is a problem.
    pub advice: Option<String>,
}
