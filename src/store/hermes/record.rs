//! Hermes's undo records.

use serde::{Deserialize, Serialize};

use super::cells::Cell;
use super::side_files::SideFile;
use crate::session::SessionId;
use crate::store::rows::Value;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Head {
    Cells(Vec<Cell>),
    /// The body holds the rows, as `Contents`.
    Remove(Manifest),
    Insert(Manifest),
    /// A restore into rows that are there. The body holds what the store lacked.
    Join(Manifest, Join),
    /// Takes a join back. The body holds the whole session, as a delete's does.
    Split(Manifest, Join),
    /// A delete from the unified runtime. The body holds the rows, and then their `Ledger`.
    Retire(Manifest, Parts),
    /// Takes that back, and has the same body.
    Reinstate(Manifest),
}

/// The earlier parts of a conversation, which go with its last.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Parts {
    pub sessions: usize,
    /// They are the last of the manifest's.
    pub rows: usize,
}

impl Head {
    pub fn has_ledger(&self) -> bool {
        matches!(self, Self::Retire(..) | Self::Reinstate(_))
    }
}

/// What a restore added to a session whose id was in use.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Join {
    /// Parents come first.
    pub rows: Vec<SessionId>,
    pub messages: Vec<i64>,
    /// Of the rows that were there.
    pub cells: Vec<Cell>,
    /// A message with a higher id came after the restore.
    pub highest_id: i64,
}

/// What a dry run needs to know of saved rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    /// Segments from the root on, then delegates, then any earlier parts.
    pub rows: Vec<RowName>,
    pub segments: usize,
    pub tally: Tally,
    /// By table, the columns that hold a value.
    pub used_columns: Vec<(String, Vec<String>)>,
    pub files: Vec<SideFile>,
    /// Too large for one hold of the write lock.
    pub sliced: bool,
}

impl Manifest {
    pub fn ids(&self) -> Vec<SessionId> {
        self.rows.iter().map(|row| row.id.clone()).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RowName {
    pub id: SessionId,
    /// Tells the row from one that Hermes has made again under the same id.
    pub started_at: Value,
    pub title: Option<String>,
    pub parent: Option<SessionId>,
}

/// Tells whether a session's messages are still those that were saved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub rows: i64,
    pub active: i64,
    pub highest_id: i64,
}
