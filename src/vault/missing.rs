//! Stands for the writer of a store that is known only from the vault, until a restore makes it.

use std::path::Path;

use crate::session::{Action, Error, Result, Session};
use crate::store::{Applied, Record, Request, Saved, Settled, Sharing, Verdict, Writer};

pub struct MissingWriter<'a>(pub &'a Path);

impl MissingWriter<'_> {
    fn refusal(&self) -> Error {
        Error::refused(format!("{} is not there", self.0.display())).hint("start the agent once")
    }
}

impl Writer for MissingWriter<'_> {
    fn holds(&self, _action: &Action, _session: Option<&Session>) -> Result<bool> {
        Ok(false)
    }

    fn check(&mut self, requests: &[Request<'_>]) -> Result<Vec<Verdict>> {
        let mut note = Some(format!("{} is not there, and will be made", self.0.display()));
        let verdict = |request: &Request<'_>| match request.change.vault {
            Some(_) => Ok(Vec::from_iter(note.take())),
            None => Err(self.refusal()),
        };
        Ok(requests.iter().map(verdict).collect())
    }

    fn prepare(&mut self, _request: &Request<'_>, _folder: &Path) -> Result<Record> {
        Err(self.refusal())
    }

    fn apply(&mut self, _batch: &[Saved]) -> Applied {
        Applied { failure: Some(self.refusal()), ..Applied::default() }
    }

    fn settle(&mut self, _saved: &Saved) -> Result<Settled> {
        Err(self.refusal())
    }

    fn forget(&mut self, _saved: &Saved) -> Result<()> {
        Ok(())
    }

    fn sharing(&self, _saved: &Saved) -> Result<Sharing> {
        Err(self.refusal())
    }
}
