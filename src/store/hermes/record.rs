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
    /// Segments from the root on, then delegates.
    pub rows: Vec<RowName>,
    pub segments: usize,
    pub tally: Tally,
    /// By table, the columns that hold a value.
    pub used_columns: Vec<(String, Vec<String>)>,
    pub files: Vec<SideFile>,
    /// Too large for one hold of the write lock.
    pub sliced: bool,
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
