//! The one road by which a store is changed: check, prepare, apply, settle.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::session::{Action, Change, Error, Result, Session};

/// An error of kind `Refused` blocks one change. Any other kind means that it failed.
pub trait Writer {
    /// Whether the agent has this notion, and a place for it on the session if one is given. If it
    /// has not, the journal keeps the mark.
    fn holds(&self, action: &Action, session: Option<&Session>) -> Result<bool>;

    /// What each request would do if all were carried out in this order. It writes nothing, and
    /// the records that it is shown have no body, but for a rewrite's and that of a restore
    /// whose id is in use again.
    fn check(&mut self, requests: &[Request<'_>]) -> Result<Vec<Verdict>>;

    /// Describes the change so that it can be applied, settled and reverted. It may copy files
    /// into `folder`, which need not exist yet, and leaves the store as it is.
    fn prepare(&mut self, request: &Request<'_>, folder: &std::path::Path) -> Result<Record>;

    /// Applies each record whole or not at all, testing its conditions again as it writes.
    fn apply(&mut self, batch: &[Saved]) -> Applied;

    /// Says whether the store shows the change, first finishing or reversing what is half done.
    /// It follows every `apply`, and every crash, so it must be safe to repeat.
    fn settle(&mut self, saved: &Saved) -> Result<Settled>;

    /// The trash is being emptied of this delete: remove what was left in the store for an undo.
    fn forget(&mut self, saved: &Saved) -> Result<()>;

    /// How this delete's copy shares history with others.
    fn sharing(&self, saved: &Saved) -> Result<Sharing>;
}

/// Pieces of history, under names of the store's own choosing.
#[derive(Default)]
pub struct Sharing {
    /// Those in the copy.
    pub has: Vec<String>,
    /// Those of other sessions, without which it cannot be restored.
    pub needs: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub change: &'a Change,
    /// The session as the store had it a moment ago, if it is there.
    pub session: Option<&'a Session>,
    /// The earlier record that this request takes back. A restore always has one.
    pub reverts: Option<&'a Saved>,
}

/// What else a change touches, a phrase each; or why it is blocked.
pub type Verdict = Result<Vec<String>>;

/// What a store needs to apply and revert one change. Only that store understands it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    pub version: u32,
    /// Small, and enough for a dry run.
    pub head: Vec<u8>,
    /// The bulk, such as deleted rows.
    pub body: Vec<u8>,
}

/// A record that the journal holds, and the folder for its files. A record and those that revert
/// it share one folder.
#[derive(Clone, Debug)]
pub struct Saved {
    pub record: Record,
    pub folder: PathBuf,
}

/// Why records were not applied. Whether they were is for `settle` to say.
#[derive(Default)]
pub struct Applied {
    /// By position in the batch.
    pub errors: HashMap<usize, Error>,
    /// What stopped the whole batch.
    pub failure: Option<Error>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Settled {
    Applied,
    NotApplied,
}
