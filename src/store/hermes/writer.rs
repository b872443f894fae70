//! Hermes's side of the road that every change takes.

use std::collections::HashMap;
use std::path::Path;

use super::batch;
use super::cells::{self, Cell};
use super::contents::{self, Contents};
use super::record::{Head, Manifest};
use super::removal::{self, Rows, UNDER_WAY};
use super::renumber::Numbers;
use super::side_files::SideFolder;
use super::titles::Ledger;
use super::{Database, creation, guards, listing};
use crate::disk;
use crate::session::{Action, Error, Result, Session, SessionId, format};
use crate::store::rows::{self, Reference, Value};
use crate::store::sqlite::{self, Pacer};
use crate::store::{Applied, Record, Request, Saved, Settled, Verdict, Writer};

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

    fn cells(&self, request: &Request<'_>) -> Result<Vec<Cell>> {
        let (session, change) = (present(request)?, request.change);
        match request.reverts.map(|saved| Head::of(&saved.record)).transpose()? {
            Some(Head::Cells(earlier)) if session.id == change.id => {
                cells::reverting(&self.database, &earlier)
            }
            // It has been compressed since, so the cells that count are on another row.
            Some(_)
                if matches!(change.action, Action::Rename { .. })
                    && session.title != change.title =>
            {
                Err(cells::renamed_since(session.title.as_deref()))
            }
            _ => cells::for_action(&self.database, session, &change.action),
        }
    }

    /// What deleting the session removes, or why it may not be deleted.
    fn doomed(&self, request: &Request<'_>) -> Result<(Manifest, Contents)> {
        let session = present(request)?;
        let family = listing::family(&self.database, &session.key.id)?
            .filter(|now| now.session.stamp == session.stamp);
        let ids = family.ok_or_else(|| Error::refused("it has changed since the dry run"))?.ids;
        guards::require_deletes(&self.database)?;
        guards::require_outside_runtime(&self.database, &ids)?;
        guards::require_movable(&self.database, &ids)?;
        let contents = Contents::read(&self.database, self.references(), &ids)?;
        let manifest = contents.manifest(session.earlier.len() + 1, self.side_folder.find(&ids));
        if let Some(Head::Insert(inserted)) =
            request.reverts.map(|saved| Head::of(&saved.record)).transpose()?
            && !contents::is_as_inserted(&self.database, &inserted, manifest.tally)?
        {
            return Err(Error::refused("it has been used since")
                .hint("stage a delete if it should go all the same"));
        }
        Ok((manifest, contents))
    }

    fn check_delete(&self, request: &Request<'_>, ledger: &mut Ledger<'_>) -> Verdict {
        let (manifest, contents) = self.doomed(request)?;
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
        request: &Request<'_>,
        ledger: &mut Ledger<'_>,
        returning: &[SessionId],
    ) -> Verdict {
        let mut manifest = deleted(request)?;
        guards::require_indexes(
            &self.database,
            "run Hermes once without its CJK library, and try again",
        )?;
        removal::require_ids_free(&self.database, &manifest.rows)?;
        for (table, used) in &manifest.used_columns {
            let present = rows::columns(&self.database.connection, table)?;
            if let Some(lost) = used.iter().find(|column| !present.contains(column)) {
                let message = format!(
                    "the store no longer has the column {table}.{lost}, which this session needs"
                );
                return Err(Error::refused(message).hint("its copy stays in the trash"));
            }
        }
        retitle(&mut manifest, &request.change.action, |title| ledger.require_free(title).is_ok());
        let titled =
            || manifest.rows.iter().filter_map(|row| row.title.as_deref().zip(Some(&row.id)));
        for (title, _) in titled() {
            let hint = format!(
                "rename that one, or use `librarian trash restore {} --title NEW`",
                request.change.id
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
        if guards::is_retired(&self.database, &request.change.id)? {
            notes.push(
                "Hermes has retired its id, so it can be read and forked but not resumed".into(),
            );
        }
        Ok(notes)
    }

    fn created(&self, request: &Request<'_>) -> Result<(Contents, Vec<String>)> {
        let created = sqlite::snapshot(&self.database.connection, || {
            creation::rows(&self.database, request.change)
        })?;
        if !created.0.messages.rows.is_empty() {
            guards::require_indexes(&self.database, "use /branch in Hermes instead")?;
        }
        Ok(created)
    }

    fn check_creation(&self, request: &Request<'_>, ledger: &mut Ledger<'_>) -> Verdict {
        let (contents, mut notes) = self.created(request)?;
        let rows = contents.manifest(1, Vec::new()).rows;
        removal::require_ids_free(&self.database, &rows)?;
        for (title, id) in rows.iter().filter_map(|row| row.title.as_deref().zip(Some(&row.id))) {
            ledger.require_free(title).map_err(|error| error.hint("choose another"))?;
            ledger.claim(title, id);
            notes.extend(ledger.captures(title, &Session { id: id.clone(), ..Session::default() }));
        }
        Ok(notes)
    }

    fn prepare_restore(&mut self, request: &Request<'_>) -> Result<Record> {
        let mut manifest = deleted(request)?;
        let body = request.reverts.map_or(&[][..], |saved| &saved.record.body);
        let mut contents: Contents = rows::unpack(body)?;
        self.load_references(true)?;
        let references = self.references.as_deref().unwrap_or_default();
        self.numbers.make_room(&self.database.connection, references, &mut contents)?;
        manifest.tally = contents.tally(&contents.messages.rows);
        retitle(&mut manifest, &request.change.action, |title| {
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
        Head::Insert(manifest).record(Some(&contents))
    }

    fn apply_all(&mut self, batch: &[Saved], errors: &mut HashMap<usize, Error>) -> Result<()> {
        let heads =
            batch.iter().map(|saved| Head::of(&saved.record)).collect::<Result<Vec<_>>>()?;
        self.make_writable()?;
        self.load_references(heads.iter().any(|head| matches!(head, Head::Remove(_))))?;
        batch::apply(&self.database, self.references(), (batch, &heads), errors)
    }

    /// Makes a session whole if it was left half moved.
    fn mend(&mut self, saved: &Saved, manifest: &Manifest) -> Result<()> {
        self.make_writable()?;
        let contents = &rows::unpack(&saved.record.body)?;
        let rows = Rows { database: &self.database, manifest, contents, folder: &saved.folder };
        if rows.is_half_moved()? {
            let mut pacer = Pacer::new(&self.database.connection);
            rows.make_whole(&mut pacer)??;
            pacer.finish()?;
        }
        Ok(())
    }
}

impl Writer for HermesWriter<'_> {
    fn holds(&self, action: &Action, _session: Option<&Session>) -> bool {
        match action {
            Action::Archive | Action::Unarchive => self.database.schema.sessions.has("archived"),
            Action::Pin | Action::Unpin => self.database.schema.sessions.has("pinned"),
            Action::Tag { .. } | Action::Untag { .. } => false,
            _ => true,
        }
    }

    fn check(&mut self, requests: &[Request<'_>]) -> Result<Vec<Verdict>> {
        let is_rename =
            |request: &Request<'_>| matches!(request.change.action, Action::Rename { .. });
        self.load_references(
            requests.iter().any(|request| request.change.action == Action::Delete),
        )?;
        let restores = requests
            .iter()
            .filter(|request| matches!(request.change.action, Action::Restore { .. }));
        let returning: Vec<SessionId> = restores
            .flat_map(deleted)
            .flat_map(|manifest| manifest.rows)
            .map(|row| row.id)
            .collect();
        let mut ledger = match requests {
            // One small change need not wait for every title to be read.
            [Request { change, .. }]
                if !matches!(change.action, Action::Delete | Action::Restore { .. })
                    && !change.action.creates() =>
            {
                Ledger::around(&self.database, change.action.new_title())?
            }
            _ => Ledger::read(&self.database)?,
        };
        let mut verdicts = Vec::new();
        for run in requests.chunk_by(|a, b| is_rename(a) && is_rename(b)) {
            match run[0].change.action {
                Action::Rename { .. } => {
                    let mut renames: Vec<_> =
                        run.iter().map(|request| self.cells(request)).collect();
                    ledger.rename_together(&mut renames);
                    verdicts.extend(run.iter().zip(renames).map(|(request, cells)| {
                        let title = request.change.action.new_title().zip(request.session);
                        cells.map(|_| {
                            title
                                .and_then(|(title, session)| ledger.captures(title, session))
                                .into_iter()
                                .collect()
                        })
                    }));
                }
                Action::Delete => verdicts
                    .push(sqlite::snapshot(&self.database.connection, || {
                        self.check_delete(&run[0], &mut ledger)
                    })),
                Action::Restore { .. } => {
                    verdicts.push(self.check_restore(&run[0], &mut ledger, &returning))
                }
                Action::Park { .. } | Action::Fork { .. } => {
                    verdicts.push(self.check_creation(&run[0], &mut ledger))
                }
                _ => verdicts.push(self.cells(&run[0]).map(|_| {
                    let segments = run[0].session.map_or(1, |session| session.earlier.len() + 1);
                    (segments > 1).then(|| format!("all {segments} segments")).into_iter().collect()
                })),
            }
        }
        Ok(verdicts)
    }

    fn prepare(&mut self, request: &Request<'_>, folder: &Path) -> Result<Record> {
        match request.change.action {
            Action::Delete => {
                self.load_references(true)?;
                let (manifest, contents) =
                    sqlite::snapshot(&self.database.connection, || self.doomed(request))?;
                self.side_folder.save(&manifest.files, folder)?;
                Head::Remove(manifest).record(Some(&contents))
            }
            Action::Restore { .. } => self.prepare_restore(request),
            Action::Park { .. } | Action::Fork { .. } => {
                let (contents, _) = self.created(request)?;
                Head::Insert(contents.manifest(1, Vec::new())).record(Some(&contents))
            }
            _ => Head::Cells(self.cells(request)?).record(None),
        }
    }

    fn apply(&mut self, batch: &[Saved]) -> Applied {
        let mut errors = HashMap::new();
        let failure = self.apply_all(batch, &mut errors).err();
        self.in_doubt |= failure.is_some();
        Applied { errors, failure }
    }

    fn settle(&mut self, saved: &Saved) -> Result<Settled> {
        self.resolve_doubt()?;
        let head = Head::of(&saved.record)?;
        let manifest = match &head {
            Head::Cells(cells) => return cells::settle(&self.database, cells),
            Head::Remove(manifest) | Head::Insert(manifest) => manifest,
        };
        let is_present = manifest
            .rows
            .first()
            .map_or(Ok(false), |root| removal::is_present(&self.database, root))?;
        if manifest.sliced {
            if is_present {
                self.mend(saved, manifest)?;
            }
            disk::remove(&saved.folder.join(UNDER_WAY))?;
        }
        match (&head, is_present) {
            (Head::Remove(_), false) => {
                // If Hermes has made the id again, the files are that session's now.
                let is_reused = removal::require_ids_free(&self.database, &manifest.rows).is_err();
                if !is_reused {
                    self.side_folder.remove(&manifest.files, &saved.folder)?;
                }
            }
            (Head::Insert(_), true) => self.side_folder.restore(&manifest.files, &saved.folder)?,
            _ => return Ok(Settled::NotApplied),
        }
        Ok(Settled::Applied)
    }
}

fn present<'a>(request: &Request<'a>) -> Result<&'a Session> {
    request.session.ok_or_else(|| Error::refused("it is no longer in the store"))
}

/// What the delete that this request takes back removed.
fn deleted(request: &Request<'_>) -> Result<Manifest> {
    match request.reverts.map(|saved| Head::of(&saved.record)).transpose()? {
        Some(Head::Remove(manifest)) if !manifest.rows.is_empty() => Ok(manifest),
        _ => Err(Error::refused("it is not in the trash")),
    }
}

/// A restore under another title gives that to the tip, and other rows give up theirs if taken.
fn retitle(manifest: &mut Manifest, action: &Action, is_free: impl Fn(&str) -> bool) {
    let Some(new_title) = action.new_title() else { return };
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
