//! What parking, splitting and forking share: the change that makes a session, and a free title.

use std::collections::HashSet;
use std::sync::Arc;

use super::CommitNumber;
use crate::session::{Action, Author, Change, Error, Key, Result, Session};
use crate::store::Store;

/// A session as its store now lists it.
pub struct Made {
    pub session: Arc<Session>,
    /// Absent if it was there already.
    pub commit: Option<CommitNumber>,
    /// What the dry run said of it, such as how much a fork carries.
    pub detail: String,
    /// What did not go quite as asked.
    pub notes: Vec<String>,
}

pub(super) fn creation(
    store: &dyn Store,
    title: String,
    action: Action,
    author: &Author,
) -> Result<Change> {
    let id = store.new_id(&action)?;
    let key = Key { store: store.id().clone(), id: id.clone() };
    let session = Session { key, id, title: Some(title), ..Session::default() };
    Ok(Change { author: author.clone(), ..Change::new(&session, action) })
}

pub(super) fn first_free(
    store: &dyn Store,
    candidates: impl Iterator<Item = String>,
    taken: &HashSet<String>,
) -> Result<String> {
    let mut cleaned = candidates.map(|title| store.clean_title(&title));
    let free = cleaned.find(|title| !title.as_ref().is_ok_and(|title| taken.contains(title)));
    free.unwrap_or_else(|| Err(Error::refused("no title is free")))
}
