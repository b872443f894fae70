//! The head of an undo record: which change it is, and what is needed to take it back.

use serde::{Deserialize, Serialize};

use super::edit::Edit;
use super::removal::Manifest;
use super::returning::Kept;

#[derive(Serialize, Deserialize)]
pub enum Head {
    Edit(Edit),
    /// The body holds the rows, as tables.
    Remove(Manifest),
    /// With the lines for the index, if it comes under a new name.
    Insert(Manifest, Vec<String>),
    /// Stands for a delete, so that a copy from the vault can be restored. It is never applied.
    Kept(Manifest, Kept),
    /// The restore of such a copy. The body of both is a `returning::Body`.
    Return(Manifest, Vec<String>),
}
