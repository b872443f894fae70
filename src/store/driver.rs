//! The one implementation of [`Writer`]. It turns requests into typed operations, and encodes,
//! versions and decodes the records, so that a store supplies only what is particular to it.

use std::collections::HashMap;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::operation::{Flag, Operation};
use super::{Applied, Record, Refusal, Request, Saved, Settled, Sharing, Verdict, Writer, rows};
use crate::session::{Action, Change, Error, Result, Session};

/// One store's part in changing it. [`Writer`] says what each step must guarantee.
pub trait StoreWriter {
    /// The small part of an undo record. It is stored by position, as is everything in it and in
    /// the body: never reorder a field or a variant. The frozen journals in the tests guard that.
    type Head: Serialize + DeserializeOwned;

    /// Raise it to add a field or a variant. Records of a later version are refused.
    const VERSION: u32;

    /// The first version that can read this head, so that an earlier release can still undo it.
    fn version_of(_head: &Self::Head) -> u32 {
        Self::VERSION
    }

    fn holds(&self, flag: Flag, session: Option<&Session>) -> Result<bool>;

    /// One verdict for each task.
    fn check(&mut self, tasks: &[Task<'_, Self::Head>]) -> Result<Vec<Verdict>>;

    /// The head and the body of the task's record.
    fn prepare(
        &mut self,
        task: &Task<'_, Self::Head>,
        folder: &Path,
    ) -> Result<(Self::Head, Vec<u8>)>;

    /// `errors` takes those of single records, by position. The result is of the whole batch.
    fn apply(
        &mut self,
        batch: &[Decoded<'_, Self::Head>],
        errors: &mut HashMap<usize, Error>,
    ) -> Result<()>;

    fn settle(&mut self, record: &Decoded<'_, Self::Head>) -> Result<Settled>;

    fn forget(&mut self, _head: &Self::Head) -> Result<()> {
        Ok(())
    }

    fn sharing(&self, _head: &Self::Head) -> Sharing {
        Sharing::default()
    }
}

/// A request as a store sees it.
pub struct Task<'a, Head> {
    pub operation: Operation<'a>,
    /// For its key, and the id and title that the session had. Its action is `operation`.
    pub change: &'a Change,
    /// The earlier record that this takes back.
    pub reverts: Option<Decoded<'a, Head>>,
}

pub struct Decoded<'a, Head> {
    pub head: Head,
    /// Empty in a check, except that of a restore whose id is in use again.
    pub body: &'a [u8],
    /// Holds the record's files.
    pub folder: &'a Path,
}

impl<'a, Head> Task<'a, Head> {
    pub fn earlier(&self) -> Option<&Head> {
        self.reverts.as_ref().map(|record| &record.head)
    }

    /// The record from which a restore brings its session back.
    pub fn trashed(&self) -> Result<&Decoded<'a, Head>> {
        Ok(self.reverts.as_ref().ok_or(Refusal::NotInTrash)?)
    }
}

pub fn drive<'a>(writer: impl StoreWriter + 'a) -> Box<dyn Writer + 'a> {
    Box::new(Driver(writer))
}

struct Driver<W>(W);

impl<W: StoreWriter> Driver<W> {
    fn decode(saved: &Saved) -> Result<Decoded<'_, W::Head>> {
        let Record { version, head, body } = &saved.record;
        if *version > W::VERSION {
            let error = Error::refused("a newer librarian made this change");
            return Err(error.hint("upgrade to undo it"));
        }
        Ok(Decoded { head: rows::unpack(head)?, body, folder: &saved.folder })
    }

    fn task<'a>(request: &Request<'a>) -> Result<Task<'a, W::Head>> {
        let reverts = request.reverts.map(Self::decode).transpose()?;
        let operation = Operation::of(request.change, request.session)?;
        Ok(Task { operation, change: request.change, reverts })
    }
}

impl<W: StoreWriter> Writer for Driver<W> {
    fn holds(&self, action: &Action, session: Option<&Session>) -> Result<bool> {
        match action {
            Action::Archive | Action::Unarchive => self.0.holds(Flag::Archived, session),
            Action::Pin | Action::Unpin => self.0.holds(Flag::Pinned, session),
            Action::Tag { .. } | Action::Untag { .. } => Ok(false),
            Action::Unknown { .. } => action.require_known().map(|()| false),
            Action::Rename { .. }
            | Action::Delete
            | Action::Restore { .. }
            | Action::Park { .. }
            | Action::Fork { .. } => Ok(true),
        }
    }

    fn check(&mut self, requests: &[Request<'_>]) -> Result<Vec<Verdict>> {
        let mut tasks = Vec::new();
        let accepted: Vec<Result<()>> =
            requests.iter().map(|request| Self::task(request).map(|it| tasks.push(it))).collect();
        let mut verdicts = self.0.check(&tasks)?.into_iter();
        let mut next =
            || verdicts.next().unwrap_or_else(|| Err(Error::failed("it went unchecked")));
        Ok(accepted.into_iter().map(|accepted| accepted.and_then(|()| next())).collect())
    }

    fn prepare(&mut self, request: &Request<'_>, folder: &Path) -> Result<Record> {
        let (head, body) = self.0.prepare(&Self::task(request)?, folder)?;
        Ok(Record { version: W::version_of(&head), head: rows::pack(&head)?, body })
    }

    fn apply(&mut self, batch: &[Saved]) -> Applied {
        let mut errors = HashMap::new();
        let decoded = batch.iter().map(Self::decode).collect::<Result<Vec<_>>>();
        let failure = decoded.and_then(|batch| self.0.apply(&batch, &mut errors)).err();
        Applied { errors, failure }
    }

    fn settle(&mut self, saved: &Saved) -> Result<Settled> {
        self.0.settle(&Self::decode(saved)?)
    }

    fn forget(&mut self, saved: &Saved) -> Result<()> {
        self.0.forget(&Self::decode(saved)?.head)
    }

    fn sharing(&self, saved: &Saved) -> Result<Sharing> {
        Ok(self.0.sharing(&Self::decode(saved)?.head))
    }
}
