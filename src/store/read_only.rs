//! The writer of an agent whose sessions we can only read. It refuses every change, and leaves
//! archiving, pins and tags to the journal.

use std::path::Path;

use super::{Applied, Record, Request, Saved, Settled, Sharing, Verdict, Writer, title_of};
use crate::session::{Action, Error, Result, Session, StoreId};

struct ReadOnly(Error);

pub fn writer(store: &StoreId) -> Box<dyn Writer> {
    Box::new(ReadOnly(refusal(store)))
}

pub fn refusal(store: &StoreId) -> Error {
    Error::refused(format!("librarian can only read the sessions of {}", title_of(store)))
        .hint("archive it, or change it in its agent")
}

impl Writer for ReadOnly {
    fn holds(&self, action: &Action, _session: Option<&Session>) -> Result<bool> {
        let marks = [Action::Archive, Action::Unarchive, Action::Pin, Action::Unpin];
        action.require_known().map(|()| !marks.contains(action) && action.tag().is_none())
    }

    fn check(&mut self, requests: &[Request<'_>]) -> Result<Vec<Verdict>> {
        Ok(vec![Err(self.0.clone()); requests.len()])
    }

    fn prepare(&mut self, _request: &Request<'_>, _folder: &Path) -> Result<Record> {
        Err(self.0.clone())
    }

    fn apply(&mut self, _batch: &[Saved]) -> Applied {
        Applied { failure: Some(self.0.clone()), ..Applied::default() }
    }

    /// Only a later release can have made a record, and only it can tell what became of that.
    fn settle(&mut self, _saved: &Saved) -> Result<Settled> {
        Err(self.0.clone())
    }

    fn forget(&mut self, _saved: &Saved) -> Result<()> {
        Ok(())
    }

    fn sharing(&self, _saved: &Saved) -> Result<Sharing> {
        Ok(Sharing::default())
    }
}
