//! All that an agent stores of one session, in its own bytes and rows. It never has a credential
//! of the agent's. Laid out in an empty folder, it is a store with that session in it.

mod building;
mod reading;
mod schema;

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(super) use self::building::establish_database;
pub(super) use self::reading::Tables;
pub use super::rows::{SavedRow, Table, Value};

#[derive(Default)]
pub struct Capture {
    /// The session's own file comes first. Otherwise each folder comes before what it holds.
    pub files: Vec<CapturedFile>,
    pub databases: Vec<CapturedDatabase>,
}

pub struct CapturedFile {
    /// From the store's folder.
    pub path: PathBuf,
    pub role: Role,
    pub content: Content,
}

pub enum Content {
    /// The file at this whole path. It has not been read, as it may be very large.
    File(PathBuf),
    /// The session's share of a file that all sessions write to.
    Excerpt(Vec<u8>),
    /// The folder at this whole path.
    Folder(PathBuf),
    /// A symbolic link to this target.
    Link(PathBuf),
}

pub struct CapturedDatabase {
    /// From the store's folder.
    pub path: PathBuf,
    /// The statements that make an empty database like it, in order.
    pub schema: Arc<[String]>,
    /// Each after the tables that it refers to. New rows come last, where that can be arranged.
    pub tables: Vec<(Role, Table)>,
}

/// What it means if a file or a table is no longer as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The transcript is read from it. Unless it has only grown, history may have been lost.
    Conversation,
    /// History that no transcript shows, such as a tool's full output. It only ever grows.
    Attachment,
    /// The agent replaces or prunes it in normal use.
    State,
}

impl CapturedFile {
    /// The file at `path` from the store's `folder`.
    pub(super) fn at(folder: &std::path::Path, path: PathBuf, role: Role) -> Self {
        Self { content: Content::File(folder.join(&path)), path, role }
    }

    pub(super) fn excerpt(path: impl Into<PathBuf>, role: Role, bytes: Vec<u8>) -> Self {
        Self { path: path.into(), role, content: Content::Excerpt(bytes) }
    }
}
