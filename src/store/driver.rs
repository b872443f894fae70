//! The one implementation of [`Writer`]. It turns requests into typed operations, and encodes,
//! versions and decodes the records, so that a store supplies only what is particular to it.
//! Moves and redactions go to [`super::rewriting`], and a store only describes them.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::operation::{Flag, Operation};
use super::rewriting::{self, Rewrite, Rewriter, RowName};
use super::{
    Applied, Record, Refusal, Request, Saved, Settled, Sharing, Store, Verdict, Writer, rows,
};
use crate::session::{Action, Change, Error, Relocation, Result, Session, SessionId};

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

    /// What makes the session belong to its folder's new place, which need not exist. It is empty
    /// if nothing of the session's names the old one.
    fn relocation(&mut self, session: &Session, relocation: Relocation<'_>) -> Result<Rewrite>;

    /// Refuses a redaction that would change these rows, if that cannot be done safely.
    fn require_redactable(&self, _rows: &[RowName]) -> Result<()> {
        Ok(())
    }

    /// The locks that keep the agent from these segments and sub-agents during a rewrite, or why
    /// they cannot be had.
    fn hold(&self, _ids: &[SessionId]) -> Result<Vec<Option<File>>> {
        Ok(Vec::new())
    }

    /// The store has been rewritten, so what was read of it is out of date.
    fn forget_reads(&mut self) {}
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

pub fn drive<'a>(store: &'a dyn Store, writer: impl StoreWriter + 'a) -> Box<dyn Writer + 'a> {
    Box::new(Driver { writer, rewriter: Rewriter::new(store, super::secrets::describe) })
}

struct Driver<'a, W> {
    writer: W,
    rewriter: Rewriter<'a>,
}

impl<W: StoreWriter> Driver<'_, W> {
    fn decode(saved: &Saved) -> Result<Decoded<'_, W::Head>> {
        let Record { version, head, body } = &saved.record;
        if *version > W::VERSION {
            return Err(Refusal::Newer.into());
        }
        Ok(Decoded { head: rows::unpack(head)?, body, folder: &saved.folder })
    }

    fn task<'a>(request: &Request<'a>) -> Result<Task<'a, W::Head>> {
        let reverts = request.reverts.map(Self::decode).transpose()?;
        let operation = Operation::of(request.change, request.session)?;
        Ok(Task { operation, change: request.change, reverts })
    }
}

impl<W: StoreWriter> Writer for Driver<'_, W> {
    fn holds(&self, action: &Action, session: Option<&Session>) -> Result<bool> {
        match action {
            Action::Archive | Action::Unarchive => self.writer.holds(Flag::Archived, session),
            Action::Pin | Action::Unpin => self.writer.holds(Flag::Pinned, session),
            Action::Tag { .. } | Action::Untag { .. } => Ok(false),
            Action::Unknown { .. } => action.require_known().map(|()| false),
            Action::Rename { .. }
            | Action::Delete
            | Action::Offload
            | Action::Move { .. }
            | Action::Redact { .. }
            | Action::Unredact { .. }
            | Action::Restore { .. }
            | Action::Park { .. }
            | Action::Fork { .. }
            | Action::Carry { .. } => Ok(true),
        }
    }

    fn check(&mut self, requests: &[Request<'_>]) -> Result<Vec<Verdict>> {
        let mut tasks = Vec::new();
        self.rewriter.reset();
        // A verdict, for each request that is not left to the store.
        let mut own = |request| match rewriting::wanted(request) {
            true => Some(self.rewriter.check(&mut self.writer, request)),
            false => Self::task(request).map(|it| tasks.push(it)).err().map(Err),
        };
        let own: Vec<Option<Verdict>> = requests.iter().map(&mut own).collect();
        let mut verdicts = self.writer.check(&tasks)?.into_iter();
        let mut next =
            || verdicts.next().unwrap_or_else(|| Err(Error::failed("it went unchecked")));
        Ok(own.into_iter().map(|verdict| verdict.unwrap_or_else(&mut next)).collect())
    }

    fn prepare(&mut self, request: &Request<'_>, folder: &Path) -> Result<Record> {
        if rewriting::wanted(request) {
            return self.rewriter.prepare(&mut self.writer, request);
        }
        let (head, body) = self.writer.prepare(&Self::task(request)?, folder)?;
        Ok(Record { version: W::version_of(&head), head: rows::pack(&head)?, body })
    }

    fn apply(&mut self, batch: &[Saved]) -> Applied {
        let mut errors = HashMap::new();
        self.rewriter.reset();
        // A batch holds one kind of change.
        let applied = if batch.first().is_some_and(rewriting::is_record) {
            let applied = self.rewriter.apply(&self.writer, batch, &mut errors);
            self.writer.forget_reads();
            applied
        } else {
            let decoded = batch.iter().map(Self::decode).collect::<Result<Vec<_>>>();
            decoded.and_then(|batch| self.writer.apply(&batch, &mut errors))
        };
        Applied { errors, failure: applied.err() }
    }

    fn settle(&mut self, saved: &Saved) -> Result<Settled> {
        if rewriting::is_record(saved) {
            return self.rewriter.settle(saved);
        }
        self.writer.settle(&Self::decode(saved)?)
    }

    fn forget(&mut self, saved: &Saved) -> Result<()> {
        if rewriting::is_record(saved) {
            return Ok(());
        }
        self.writer.forget(&Self::decode(saved)?.head)
    }

    fn sharing(&self, saved: &Saved) -> Result<Sharing> {
        if rewriting::is_record(saved) {
            return Ok(Sharing::default());
        }
        Ok(self.writer.sharing(&Self::decode(saved)?.head))
    }
}
