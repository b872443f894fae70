//! Hermes's side of the road that every change takes.

mod creating;
mod deleting;
mod restoring;
mod setting;
mod settling;

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::Path;

use self::restoring::deleted;
use self::setting::renaming;
use super::record::Head;
use super::renumber::Numbers;
use super::side_files::SideFolder;
use super::titles::Titles;
use super::{Database, batch, gateway};
use crate::session::{Error, Relocation, Result, Session, SessionId};
use crate::store::driver::{Decoded, StoreWriter, Task};
use crate::store::operation::{Flag, Operation};
use crate::store::rewriting::Rewrite;
use crate::store::rows::{self, Reference};
use crate::store::{Settled, Verdict, sqlite};

pub struct HermesWriter<'a> {
    /// Read-only until there is something to write.
    database: Database<'a>,
    writable: bool,
    /// A write has failed, so what this connection sees may not be what is on the disk.
    in_doubt: bool,
    numbers: Numbers,
    side_folder: SideFolder,
    references: Option<Vec<Reference>>,
    /// The rows whose restores have been prepared.
    restored: HashSet<SessionId>,
}

impl<'a> HermesWriter<'a> {
    pub fn new(database: Database<'a>) -> Self {
        let side_folder = SideFolder::new(&database.store.home);
        let (numbers, references, restored) = Default::default();
        Self {
            database,
            writable: false,
            in_doubt: false,
            numbers,
            side_folder,
            references,
            restored,
        }
    }

    fn make_writable(&mut self) -> Result<()> {
        if !self.writable {
            self.database = self.database.store.open(sqlite::open_to_write)?;
            self.writable = true;
        }
        Ok(())
    }

    /// A commit that failed at its last step can still be in the log, for the next opening to find.
    fn resolve_doubt(&mut self) -> Result<()> {
        if self.in_doubt {
            self.database.connection = rusqlite::Connection::open_in_memory()?;
            self.database = self.database.store.open(sqlite::open_for_writer)?;
            (self.writable, self.in_doubt) = (false, false);
        }
        Ok(())
    }

    fn load_references(&mut self, needed: bool) -> Result<()> {
        if needed && self.references.is_none() {
            self.references = Some(rows::references(&self.database.connection)?);
        }
        Ok(())
    }

    fn references(&self) -> &[Reference] {
        self.references.as_deref().unwrap_or_default()
    }

    fn apply_all(
        &mut self,
        batch: &[Decoded<'_, Head>],
        errors: &mut HashMap<usize, Error>,
    ) -> Result<()> {
        self.make_writable()?;
        let removes = |record: &Decoded<'_, Head>| {
            matches!(record.head, Head::Remove(_) | Head::Retire(..) | Head::Split(..))
        };
        self.load_references(batch.iter().any(removes))?;
        let applied = batch::apply(&self.database, self.references(), batch, errors);
        self.database.forget_ledger();
        applied
    }
}

impl StoreWriter for HermesWriter<'_> {
    type Head = Head;
    const VERSION: u32 = 3;

    fn version_of(head: &Head) -> u32 {
        match head {
            Head::Cells(_) | Head::Remove(_) | Head::Insert(_) => 1,
            Head::Join(..) | Head::Split(..) => 2,
            Head::Retire(..) | Head::Reinstate(_) => 3,
        }
    }

    fn holds(&self, flag: Flag, _session: Option<&Session>) -> Result<bool> {
        Ok(self.database.schema.sessions.has(match flag {
            Flag::Archived => "archived",
            Flag::Pinned => "pinned",
        }))
    }

    fn check(&mut self, tasks: &[Task<'_, Head>]) -> Result<Vec<Verdict>> {
        let deletes = tasks.iter().any(|task| matches!(task.operation, Operation::Delete { .. }));
        self.load_references(deletes)?;
        let returning: Vec<SessionId> = (tasks.iter().flat_map(deleted))
            .flat_map(|(manifest, _)| &manifest.rows)
            .map(|row| row.id.clone())
            .collect();
        // One small change need not wait for every title to be read.
        let mut titles = match tasks {
            [Task { operation: Operation::Rename { title, .. }, .. }] => {
                Titles::around(&self.database, *title)?
            }
            [] | [Task { operation: Operation::Set { .. }, .. }] => {
                Titles::around(&self.database, None)?
            }
            [..] => Titles::read(&self.database)?,
        };
        let mut verdicts = Vec::new();
        for run in tasks.chunk_by(|a, b| renaming(a).and(renaming(b)).is_some()) {
            let task = &run[0];
            match task.operation {
                Operation::Rename { .. } => verdicts.extend(self.check_renames(run, &mut titles)),
                Operation::Set { session, flag, on } => {
                    let segments = session.earlier.len() + 1;
                    let note = (segments > 1).then(|| format!("all {segments} segments"));
                    verdicts.push(self.set(task, session, flag, on).map(|_| Vec::from_iter(note)));
                }
                Operation::Delete { session } => {
                    let check = || self.check_delete(task, session, &mut titles);
                    verdicts.push(sqlite::snapshot(&self.database.connection, check));
                }
                Operation::Restore { title, .. } => {
                    verdicts.push(self.check_restore(task, title, &mut titles, &returning));
                }
                Operation::Create { creation, .. } => {
                    verdicts.push(self.check_creation(task.change, creation, &mut titles));
                }
            }
        }
        Ok(verdicts)
    }

    fn prepare(&mut self, task: &Task<'_, Head>, folder: &Path) -> Result<(Head, Vec<u8>)> {
        match task.operation {
            Operation::Rename { session, title } => {
                Ok((Head::Cells(self.rename(task, session, title)?), Vec::new()))
            }
            Operation::Set { session, flag, on } => {
                Ok((Head::Cells(self.set(task, session, flag, on)?), Vec::new()))
            }
            Operation::Delete { session } => self.prepare_delete(task, session, folder),
            Operation::Restore { title, .. } => self.prepare_restore(task, title),
            Operation::Create { creation, .. } => {
                let (contents, _) = self.created(task.change, creation)?;
                Ok((Head::Insert(contents.manifest(1, Vec::new())), rows::pack(&contents)?))
            }
        }
    }

    fn apply(
        &mut self,
        batch: &[Decoded<'_, Head>],
        errors: &mut HashMap<usize, Error>,
    ) -> Result<()> {
        self.apply_all(batch, errors).inspect_err(|_| self.in_doubt = true)
    }

    fn settle(&mut self, record: &Decoded<'_, Head>) -> Result<Settled> {
        self.resolve_doubt()?;
        self.settle_record(record)
    }

    fn relocation(&mut self, session: &Session, relocation: Relocation<'_>) -> Result<Rewrite> {
        super::relocation::describe(&self.database, session, relocation)
    }

    /// The unified runtime's gateway would write its own copy of the session back.
    fn hold(&self, _ids: &[SessionId]) -> Result<Vec<Option<File>>> {
        let stop = || gateway::require_stopped(self.database.store, gateway::AND_RETRY);
        self.database.schema.has_ledger().then(stop).into_iter().collect()
    }

    fn require_redactable(&self, rows: &[crate::store::rewriting::RowName]) -> Result<()> {
        super::redaction::require_changeable(&self.database, rows)
    }

    fn forget_reads(&mut self) {
        self.database.forget_ledger();
    }
}
