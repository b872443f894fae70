//! Hermes's side of the road that every change takes.

use std::collections::HashMap;
use std::path::Path;

use super::batch;
use super::cells::{self, Cell};
use super::contents::{self, Contents};
use super::joining::{self, Joining};
use super::record::{Head, Join, Manifest};
use super::removal::{self, Rows, UNDER_WAY};
use super::renumber::Numbers;
use super::side_files::SideFolder;
use super::titles::Ledger;
use super::{Database, creation, guards, listing};
use crate::disk;
use crate::session::{Change, Error, Result, Session, SessionId, format};
use crate::store::driver::{Decoded, StoreWriter, Task};
use crate::store::operation::{Creation, Flag, Operation, notes};
use crate::store::rows::{self, Reference, Value};
use crate::store::sqlite::{self, Pacer};
use crate::store::{Refusal, Settled, Verdict};

pub struct HermesWriter<'a> {
    /// Read-only until there is something to write.
    database: Database<'a>,
    writable: bool,
    /// A write has failed, so what this connection sees may not be what is on the disk.
    in_doubt: bool,
    numbers: Numbers,
    side_folder: SideFolder,
    references: Option<Vec<Reference>>,
}

impl<'a> HermesWriter<'a> {
    pub fn new(database: Database<'a>) -> Self {
        let side_folder = SideFolder::new(&database.store.home);
        let numbers = Numbers::default();
        Self { database, writable: false, in_doubt: false, numbers, side_folder, references: None }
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

    /// The cells that take the task's earlier record back, if it has one on these very rows.
    fn reverting(&self, task: &Task<'_, Head>, session: &Session) -> Option<Result<Vec<Cell>>> {
        // After a compression, the cells that count are on another row.
        let Head::Cells(earlier) = task.earlier()? else { return None };
        (session.id == task.change.id).then(|| cells::reverting(&self.database, earlier))
    }

    fn rename(
        &self,
        task: &Task<'_, Head>,
        session: &Session,
        title: Option<&str>,
    ) -> Result<Vec<Cell>> {
        self.reverting(task, session).unwrap_or_else(|| {
            if task.reverts.is_some() && session.title != task.change.title {
                return Err(Refusal::RenamedSince(session.title.as_deref()).into());
            }
            cells::for_title(&self.database, session, title)
        })
    }

    fn set(
        &self,
        task: &Task<'_, Head>,
        session: &Session,
        flag: Flag,
        on: bool,
    ) -> Result<Vec<Cell>> {
        self.reverting(task, session)
            .unwrap_or_else(|| cells::for_flag(&self.database, session, flag, on))
    }

    /// Renames are checked together, since titles that swap succeed or fail as one.
    fn check_renames(&self, tasks: &[Task<'_, Head>], ledger: &mut Ledger<'_>) -> Vec<Verdict> {
        let asked = || tasks.iter().filter_map(|task| Some((task, renaming(task)?)));
        let mut renames: Vec<_> =
            asked().map(|(task, (session, title))| self.rename(task, session, title)).collect();
        ledger.rename_together(&mut renames);
        let verdict = |((_, (session, title)), cells): ((_, (_, Option<&str>)), Result<_>)| {
            cells.map(|_| Vec::from_iter(title.and_then(|title| ledger.captures(title, session))))
        };
        asked().zip(renames).map(verdict).collect()
    }

    /// What deleting the session removes, or why it may not be deleted.
    fn doomed(&self, task: &Task<'_, Head>, session: &Session) -> Result<(Manifest, Contents)> {
        let family = listing::family(&self.database, &session.key.id)?
            .filter(|now| now.session.stamp == session.stamp);
        let ids = family.ok_or(Refusal::Changed)?.ids;
        guards::require_deletes(&self.database)?;
        guards::require_outside_runtime(&self.database, &ids)?;
        guards::require_movable(&self.database, &ids)?;
        let contents = Contents::read(&self.database, self.references(), &ids)?;
        let manifest = contents.manifest(session.earlier.len() + 1, self.side_folder.find(&ids));
        let is_used = match task.earlier() {
            Some(Head::Insert(inserted)) => match inserted.rows.first() {
                Some(root) if root.id != session.key.id => {
                    return Err(Refusal::CameBackAs(&root.id).into());
                }
                _ => !contents::is_as_inserted(&self.database, inserted, manifest.tally)?,
            },
            Some(Head::Join(_, join)) => manifest.tally.highest_id > join.highest_id,
            Some(Head::Cells(_) | Head::Remove(_) | Head::Split(..)) | None => false,
        };
        if is_used { Err(Refusal::UsedSince.into()) } else { Ok((manifest, contents)) }
    }

    fn check_delete(
        &self,
        task: &Task<'_, Head>,
        session: &Session,
        ledger: &mut Ledger<'_>,
    ) -> Verdict {
        let (manifest, contents) = self.doomed(task, session)?;
        if let Some(Head::Join(..)) = task.earlier() {
            return Ok(vec![notes::SPLITS.into()]);
        }
        manifest
            .rows
            .iter()
            .filter_map(|row| row.title.as_deref())
            .for_each(|title| ledger.release(title));
        let mut notes = extent(&manifest);
        if !contents.children.is_empty() {
            let ids: Vec<&str> = contents.children.iter().map(|child| child.id.as_str()).collect();
            notes.push(format!(
                "{} will stay, without a parent: {}",
                format::count(ids.len(), "branch"),
                ids.join(", ")
            ));
        }
        Ok(notes)
    }

    /// `returning` holds the ids that this commit restores.
    fn check_restore(
        &self,
        task: &Task<'_, Head>,
        title: Option<&str>,
        ledger: &mut Ledger<'_>,
        returning: &[SessionId],
    ) -> Verdict {
        let mut manifest = deleted(task)?.clone();
        guards::require_indexes(
            &self.database,
            "run Hermes once without its CJK library, and try again",
        )?;
        for (table, used) in &manifest.used_columns {
            let present = rows::columns(&self.database.connection, table)?;
            if let Some(lost) = used.iter().find(|column| !present.contains(column)) {
                let message = format!(
                    "the store no longer has the column {table}.{lost}, which this session needs"
                );
                return Err(Error::refused(message).hint("its copy stays in the trash"));
            }
        }
        if joining::is_needed(&self.database, &manifest)? {
            return self.check_join(task, &manifest, title, ledger);
        }
        retitle(&mut manifest, title, |title| ledger.require_free(title).is_ok());
        let titled =
            || manifest.rows.iter().filter_map(|row| row.title.as_deref().zip(Some(&row.id)));
        for (title, _) in titled() {
            let hint = format!(
                "rename that one, or use `librarian trash restore {} --title NEW`",
                task.change.id
            );
            ledger.require_free(title).map_err(|error| error.hint(hint))?;
        }
        titled().for_each(|(title, id)| ledger.claim(title, id));
        let mut notes = extent(&manifest);
        if let Some(parent) = manifest.rows.first().and_then(|root| root.parent.as_ref())
            && !returning.contains(parent)
            && cells::read(&self.database, parent, "id")?.is_none()
        {
            notes.push(format!("its parent {parent} is gone, so it comes back without that link"));
        }
        if guards::is_retired(&self.database, &task.change.id)? {
            notes.push(
                "Hermes has retired its id, so it can be read and forked but not resumed".into(),
            );
        }
        Ok(notes)
    }

    /// A saved title that is taken is left out, as the session has another or can be given one.
    fn check_join(
        &self,
        task: &Task<'_, Head>,
        manifest: &Manifest,
        title: Option<&str>,
        ledger: &mut Ledger<'_>,
    ) -> Verdict {
        if let Some(title) = title {
            ledger.require_free(title).map_err(|error| error.hint("choose another"))?;
            ledger.claim(title, &task.change.id);
        }
        let note = match task.trashed()?.body {
            // Only a later segment's id is in use.
            [] => format!("{}, or else stand beside them", notes::JOINS),
            body => {
                let saved = rows::unpack::<Contents>(body)?.messages;
                match joining::missing(&self.database, manifest, &saved)? {
                    Some(_) => notes::JOINS.into(),
                    None => notes::beside(&joining::id_beside(manifest, &task.change.id)),
                }
            }
        };
        Ok([extent(manifest), vec![note]].concat())
    }

    fn created(&self, change: &Change, creation: Creation<'_>) -> Result<(Contents, Vec<String>)> {
        let created = sqlite::snapshot(&self.database.connection, || {
            creation::rows(&self.database, change, creation)
        })?;
        if !created.0.messages.rows.is_empty() {
            guards::require_indexes(&self.database, "use /branch in Hermes instead")?;
        }
        Ok(created)
    }

    fn check_creation(
        &self,
        change: &Change,
        creation: Creation<'_>,
        ledger: &mut Ledger<'_>,
    ) -> Verdict {
        let (contents, mut notes) = self.created(change, creation)?;
        let rows = contents.manifest(1, Vec::new()).rows;
        removal::require_ids_free(&self.database, &rows)?;
        for (title, id) in rows.iter().filter_map(|row| row.title.as_deref().zip(Some(&row.id))) {
            ledger.require_free(title).map_err(|error| error.hint("choose another"))?;
            ledger.claim(title, id);
            notes.extend(ledger.captures(title, &Session { id: id.clone(), ..Session::default() }));
        }
        Ok(notes)
    }

    fn prepare_restore(
        &mut self,
        task: &Task<'_, Head>,
        title: Option<&str>,
    ) -> Result<(Head, Vec<u8>)> {
        let mut manifest = deleted(task)?.clone();
        let mut contents: Contents = rows::unpack(task.trashed()?.body)?;
        self.load_references(true)?;
        let references = self.references.as_deref().unwrap_or_default();
        if joining::is_needed(&self.database, &manifest)? {
            if let Some(missing) = joining::missing(&self.database, &manifest, &contents.messages)?
            {
                let join = joining::plan(&self.database, &manifest, &mut contents, missing, title)?;
                return Ok((Head::Join(manifest, join), rows::pack(&contents)?));
            }
            joining::set_apart(references, &manifest, &mut contents);
            // The side files are named by the old ids.
            manifest = contents.manifest(manifest.segments, Vec::new());
            for row in &mut manifest.rows {
                row.title.take_if(|old| super::titles::require_free(&self.database, old).is_err());
            }
        }
        self.numbers.make_room(&self.database.connection, references, &mut contents)?;
        manifest.tally = contents.tally(&contents.messages.rows);
        retitle(&mut manifest, title, |title| {
            super::titles::require_free(&self.database, title).is_ok()
        });
        let columns = ["title", "title_source"].map(|column| contents.sessions.position(column));
        for (name, row) in manifest.rows.iter().zip(&mut contents.sessions.rows) {
            if let Some(at) =
                columns[0].filter(|&at| row.values[at].as_str() != name.title.as_deref())
            {
                row.values[at] = name.title.as_deref().map_or(Value::Null, Value::text);
                if let Some(at) = columns[1] {
                    row.values[at] =
                        name.title.as_ref().map_or(Value::Null, |_| Value::text("user"));
                }
            }
        }
        Ok((Head::Insert(manifest), rows::pack(&contents)?))
    }

    fn apply_all(
        &mut self,
        batch: &[Decoded<'_, Head>],
        errors: &mut HashMap<usize, Error>,
    ) -> Result<()> {
        self.make_writable()?;
        self.load_references(
            batch.iter().any(|record| matches!(record.head, Head::Remove(_) | Head::Split(..))),
        )?;
        batch::apply(&self.database, self.references(), batch, errors)
    }

    /// Finishes a join or a split that has begun.
    fn settle_join(
        &mut self,
        record: &Decoded<'_, Head>,
        manifest: &Manifest,
        join: &Join,
    ) -> Result<Settled> {
        self.make_writable()?;
        let (contents, joins) =
            (&rows::unpack(record.body)?, matches!(record.head, Head::Join(..)));
        let rows = Rows { database: &self.database, manifest, contents, folder: record.folder };
        let joining = Joining { rows, join };
        if joining.is_joined()? == Some(!joins) {
            return Ok(Settled::NotApplied);
        }
        let mut pacer = Pacer::new(&self.database.connection);
        if joins {
            joining.finish_join(&mut pacer)?;
            self.side_folder.restore(&manifest.files, record.folder)?;
        } else {
            joining.finish_split(&mut pacer)?;
        }
        pacer.finish().map(|()| Settled::Applied)
    }

    /// Makes a session whole if it was left half moved.
    fn mend(&mut self, record: &Decoded<'_, Head>, manifest: &Manifest) -> Result<()> {
        self.make_writable()?;
        let contents = &rows::unpack(record.body)?;
        let rows = Rows { database: &self.database, manifest, contents, folder: record.folder };
        if rows.is_half_moved()? {
            let mut pacer = Pacer::new(&self.database.connection);
            rows.make_whole(&mut pacer)??;
            pacer.finish()?;
        }
        Ok(())
    }
}

impl StoreWriter for HermesWriter<'_> {
    type Head = Head;
    const VERSION: u32 = 2;

    fn version_of(head: &Head) -> u32 {
        match head {
            Head::Cells(_) | Head::Remove(_) | Head::Insert(_) => 1,
            Head::Join(..) | Head::Split(..) => 2,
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
            .flat_map(|manifest| &manifest.rows)
            .map(|row| row.id.clone())
            .collect();
        // One small change need not wait for every title to be read.
        let mut ledger = match tasks {
            [Task { operation: Operation::Rename { title, .. }, .. }] => {
                Ledger::around(&self.database, *title)?
            }
            [] | [Task { operation: Operation::Set { .. }, .. }] => {
                Ledger::around(&self.database, None)?
            }
            [..] => Ledger::read(&self.database)?,
        };
        let mut verdicts = Vec::new();
        for run in tasks.chunk_by(|a, b| renaming(a).and(renaming(b)).is_some()) {
            let task = &run[0];
            match task.operation {
                Operation::Rename { .. } => verdicts.extend(self.check_renames(run, &mut ledger)),
                Operation::Set { session, flag, on } => {
                    let segments = session.earlier.len() + 1;
                    let note = (segments > 1).then(|| format!("all {segments} segments"));
                    verdicts.push(self.set(task, session, flag, on).map(|_| Vec::from_iter(note)));
                }
                Operation::Delete { session } => {
                    let check = || self.check_delete(task, session, &mut ledger);
                    verdicts.push(sqlite::snapshot(&self.database.connection, check));
                }
                Operation::Restore { title, .. } => {
                    verdicts.push(self.check_restore(task, title, &mut ledger, &returning));
                }
                Operation::Create { creation, .. } => {
                    verdicts.push(self.check_creation(task.change, creation, &mut ledger));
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
            Operation::Delete { session } => {
                self.load_references(true)?;
                let (manifest, contents) =
                    sqlite::snapshot(&self.database.connection, || self.doomed(task, session))?;
                self.side_folder.save(&manifest.files, folder)?;
                let head = match task.earlier() {
                    Some(Head::Join(_, join)) => Head::Split(manifest, join.clone()),
                    _ => Head::Remove(manifest),
                };
                Ok((head, rows::pack(&contents)?))
            }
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
        let manifest = match &record.head {
            Head::Cells(cells) => return cells::settle(&self.database, cells),
            Head::Remove(manifest) | Head::Insert(manifest) => manifest,
            Head::Join(manifest, join) | Head::Split(manifest, join) => {
                return self.settle_join(record, manifest, join);
            }
        };
        let is_present = manifest
            .rows
            .first()
            .map_or(Ok(false), |root| removal::is_present(&self.database, root))?;
        if manifest.sliced {
            if is_present {
                self.mend(record, manifest)?;
            }
            disk::remove(&record.folder.join(UNDER_WAY))?;
        }
        match (&record.head, is_present) {
            (Head::Remove(_), false) => {
                // If Hermes has made the id again, the files are that session's now.
                let is_reused = removal::require_ids_free(&self.database, &manifest.rows).is_err();
                if !is_reused {
                    self.side_folder.remove(&manifest.files, record.folder)?;
                }
            }
            (Head::Insert(_), true) => self.side_folder.restore(&manifest.files, record.folder)?,
            _ => return Ok(Settled::NotApplied),
        }
        Ok(Settled::Applied)
    }
}

/// The session and its new title, if the task is a rename.
fn renaming<'a>(task: &Task<'a, Head>) -> Option<(&'a Session, Option<&'a str>)> {
    let Operation::Rename { session, title } = task.operation else { return None };
    Some((session, title))
}

/// What the delete that this task takes back removed.
fn deleted<'t>(task: &'t Task<'_, Head>) -> Result<&'t Manifest> {
    match &task.trashed()?.head {
        Head::Remove(manifest) | Head::Split(manifest, _) if !manifest.rows.is_empty() => {
            Ok(manifest)
        }
        Head::Remove(_) | Head::Split(..) | Head::Insert(_) | Head::Join(..) | Head::Cells(_) => {
            Err(Refusal::NotInTrash.into())
        }
    }
}

/// A restore under another title gives that to the tip, and other rows give up theirs if taken.
fn retitle(manifest: &mut Manifest, new_title: Option<&str>, is_free: impl Fn(&str) -> bool) {
    let Some(new_title) = new_title else { return };
    for (at, row) in manifest.rows.iter_mut().enumerate() {
        if at + 1 == manifest.segments {
            row.title = Some(new_title.into());
        } else {
            row.title.take_if(|title| title == new_title || !is_free(title));
        }
    }
}

fn extent(manifest: &Manifest) -> Vec<String> {
    let parts = [
        (manifest.segments, 2, "segment"),
        (manifest.rows.len().saturating_sub(manifest.segments), 1, "sub-agent"),
        (manifest.files.len(), 1, "side file"),
    ];
    parts
        .into_iter()
        .filter(|(count, least, _)| count >= least)
        .map(|(count, _, noun)| format::count(count, noun))
        .collect()
}
