//! What an agent has to say about its logs. A `log` is a path from the store's folder, unless it is
//! called a `file`.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::session::{
    Action, CallStatus, Dropped, Environment, Home, Message, Relocation, Result, Role, Session,
    SessionId, Time, TitleOrigin, ToolKind,
};
use crate::store::files::{Companion, Moving, RecordTypes, Root, SharedDatabase, SubAgentFile};
use crate::store::rewriting::Rewrite;
use crate::store::secrets::Traces;
use crate::store::window::Window;
use crate::store::{Launch, Occupant, ProcessTable, Watched};

/// What is constant about an agent.
pub struct Shape {
    /// As in `agent:pi`.
    pub name: &'static str,
    pub title: &'static str,
    /// The releases that the tests run.
    pub tested: &'static [&'static str],
    pub root: fn(&Environment) -> PathBuf,
    /// The folder of the root that holds the sessions. Without it there is no store.
    pub folder: &'static str,
    /// Where the logs are. `*` stands for any folder, and `*.jsonl` for any such file.
    pub logs: &'static [&'static str],
    /// The same as a test of a path from `folder`, for `stats`.
    pub is_log: fn(&Path) -> bool,
    /// A small file beside each log that holds the title, and has the last word on the listing.
    pub companion: Option<&'static Companion>,
    pub types: RecordTypes,
    /// The member with a record's own id, and the one with the id of the record that it follows.
    pub links: [&'static str; 2],
    /// Whether the conversation is the path from the last record to a root. If not, it is the file.
    pub branches: bool,
    /// The member in which records name their session.
    pub session_member: &'static str,
    pub hook_tells_every_switch: bool,
}

/// One thing that a record says. Its time is the record's `timestamp`.
pub enum Item {
    /// Counts only if the log's name has no id.
    Id(SessionId),
    /// Of the format that the log is in.
    Version(u64),
    /// The first one counts.
    Folder(PathBuf),
    /// A folder that takes the place of the earlier one.
    Moved(PathBuf),
    /// The session that this one was forked from.
    Parent(SessionId),
    /// A blank one leaves the session untitled.
    Title(String, TitleOrigin),
    Model(String),
    GitBranch(String),
    /// Added to the session's totals. `fresh` is all that was not read from a cache.
    Usage {
        fresh: u64,
        cached: u64,
        cost: Option<f64>,
    },
    /// A blank one is only counted.
    Said(Role, String),
    Call {
        id: String,
        name: String,
        kind: ToolKind,
        arguments: Value,
    },
    Outcome(Outcome),
    /// It is only counted.
    Reasoning,
    /// `first_kept` is the first earlier record that the model still sees.
    Compaction {
        summary: String,
        first_kept: Option<String>,
    },
    /// This call started that sub-agent.
    Delegated {
        call: String,
        agent: SessionId,
    },
    /// As a record's first item: all the rest are this sub-agent's.
    Within(SessionId),
    Dropped(Dropped),
}

/// How a call ended.
#[derive(Default)]
pub struct Outcome {
    pub call: String,
    pub status: CallStatus,
    pub output: String,
    /// The hunks of an edit, if the agent recorded them.
    pub hunks: Option<String>,
    /// Questions that the user answered. They become a message of the user's. An empty question
    /// stands for the one in the call's arguments, and is dropped if the call asked none.
    pub answers: Vec<(String, String)>,
}

/// How to read an agent's logs, start it, and see it run.
pub trait Format: Send + Sync {
    fn shape(&self) -> &'static Shape;

    /// The session's id, if the log's name has it.
    fn id_in(&self, log: &Path) -> Option<SessionId>;

    /// `record` is an object. One of a known type that cannot be made out gives
    /// [`Dropped::Unreadable`]. Indexing a value mutably panics unless it is an object or null.
    fn read(&self, record: Value) -> Vec<Item>;

    fn launch(&self, root: &Root, session: &Session) -> Result<Launch>;

    /// As `Store::windows`.
    fn windows(&self, root: &Root) -> Result<Vec<Window>>;

    /// As `Tracking::occupants`.
    fn occupants(&self, root: &Root, table: &ProcessTable) -> Vec<Occupant>;

    /// Without it, the sessions can be read and marked, and not changed.
    fn writing(&self) -> Option<&dyn Writing> {
        None
    }

    /// A folder that the agent has been told to use in place of its usual one.
    fn other_home(&self, _environment: &Environment) -> Option<Home> {
        None
    }

    /// A log with a later [`Item::Version`] is read as far as it can be, and never added to.
    fn latest_version(&self) -> u64 {
        1
    }

    /// Whether other records can follow this one. A header is often outside the chain.
    fn is_linked(&self, _record: &Value) -> bool {
        true
    }

    /// Its items come after the log's, so its folder is an [`Item::Moved`].
    fn read_companion(&self, _text: &str) -> Vec<Item> {
        Vec::new()
    }

    fn is_archived(&self, _log: &Path) -> bool {
        false
    }

    /// The sub-agents that have logs of their own.
    fn sub_agents(&self, _root: &Root, _log: &Path, _id: &SessionId) -> Vec<SubAgentFile> {
        Vec::new()
    }

    /// Every other file and folder that the session may own. One may be a folder that holds
    /// the log. `session.shares_id` says that what is named by the id alone must stay.
    fn side_files(&self, _root: &Root, _log: &Path, _session: &Session) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Whether the agent replaces what this side file holds in normal use.
    fn is_rewritten(&self, side_file: &Path) -> bool {
        side_file.extension().is_none_or(|it| it != "jsonl")
    }

    /// Whether this side file is someone's work, of which even an earlier version must come back.
    fn is_authored(&self, _side_file: &Path) -> bool {
        false
    }

    /// The file in which the agent keeps typed prompts after a delete.
    fn prompt_history(&self, _root: &Root, _session: &Session) -> Option<PathBuf> {
        None
    }

    /// The title, less what the agent does not take in one.
    fn fit_title(&self, title: String) -> String {
        title
    }

    /// As `Store::live_signs`.
    fn live_signs(&self, _root: &Root) -> Result<HashMap<SessionId, String>> {
        Ok(HashMap::new())
    }

    fn watched(&self, root: &Root) -> Vec<Watched> {
        root.watched(self.shape().folder)
    }

    /// A database in which each session also has rows. They go wherever its files go.
    fn shared_database(&self) -> Option<&'static SharedDatabase> {
        None
    }

    /// As `Store::traces`.
    fn traces(&self, _root: &Root) -> Traces {
        Traces::default()
    }
}

/// The session that a record is written for.
pub struct About<'a> {
    pub root: &'a Root,
    pub id: &'a SessionId,
    pub cwd: &'a Path,
    /// The git branch of a fork's original.
    pub branch: Option<&'a str>,
    pub now: Time,
    /// The session that it is forked from, if that is in the same store.
    pub original: Option<&'a Session>,
    /// The provider and the model that it is parked on.
    pub model: [Option<&'a str>; 2],
}

impl<'a> About<'a> {
    pub fn new(root: &'a Root, id: &'a SessionId, cwd: &'a Path) -> Self {
        Self {
            root,
            id,
            cwd,
            branch: None,
            now: root.environment.now(),
            original: None,
            model: [None; 2],
        }
    }
}

/// How to change an agent's logs. Records are given without their links, which are then filled in.
pub trait Writing {
    /// Where a new session's log goes.
    fn log_for(&self, about: &About<'_>) -> PathBuf;

    /// The records that a new log starts with.
    fn opening(&self, about: &About<'_>) -> Vec<Value>;

    /// A record of the original as a fork has it, if it does.
    fn copied(&self, record: Value, about: &About<'_>) -> Option<Value>;

    fn said(&self, message: &Message, about: &About<'_>) -> Vec<Value>;

    /// The record that sets the title. An empty title takes it away.
    fn titled(&self, title: &str, about: &About<'_>) -> Option<Value>;

    /// What makes the session belong to the folder `to`, as `StoreWriter::relocation`.
    fn relocation(
        &self,
        root: &Root,
        moving: &mut Moving,
        session: &Session,
        relocation: Relocation<'_>,
    ) -> Result<Rewrite>;

    /// The records that follow a new log's messages.
    fn closing(&self, _about: &About<'_>) -> Vec<Value> {
        Vec::new()
    }

    /// The text of a new session's companion, without a title.
    fn new_companion(&self, _about: &About<'_>) -> String {
        String::new()
    }

    /// A lock that keeps the agent from opening the session while it is deleted or rewritten.
    fn hold(&self, _root: &Root, _id: &SessionId) -> Result<Option<File>> {
        Ok(None)
    }

    /// An id for a new record.
    fn new_link(&self) -> String {
        uuid::Uuid::new_v4().to_string()
    }

    /// Refuses a park or a fork that the agent would not keep.
    fn require_possible(&self, _action: &Action) -> Result<()> {
        Ok(())
    }

    /// Refuses a rename if a record of ours would now disturb the agent.
    fn require_appendable(&self, _root: &Root, _id: &SessionId) -> Result<()> {
        Ok(())
    }

    /// Whether the agent, or [`Format::read`], would take this carried message for markup.
    fn mistakes(&self, _message: &Message) -> bool {
        false
    }

    /// What the dry run says of archiving. Without it, the agent has no archive.
    fn archive_note(&self) -> Option<&'static str> {
        None
    }

    /// Each file's place outside the archive and in it, the log's first, wherever `log` now is.
    fn archive_places(&self, _log: &Path) -> Vec<[PathBuf; 2]> {
        Vec::new()
    }
}

/// Takes a string out of a record. Anything else counts as an empty one.
pub fn string(value: &mut Value) -> String {
    if let Value::String(text) = value { std::mem::take(text) } else { String::new() }
}
