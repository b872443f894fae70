//! Checks, prepares, applies and settles changes to Codex's threads.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;

use super::creation::Draft;
use super::dependencies::ForkDependencies;
use super::edit::Edit;
use super::head::Head;
use super::listing::Family;
use super::open_home::OpenHome;
use super::removal::{self, Manifest};
use super::returning::{self, Body, Fitting, Source};
use super::rollout::Name;
use super::state::StateDatabase;
use super::{Codex, derived, index};
use crate::session::{Error, Order, Relocation, Result, Session, SessionId, format};
use crate::store::driver::{Decoded, StoreWriter, Task};
use crate::store::files::Moving;
use crate::store::operation::{Flag, Operation};
use crate::store::rewriting::Rewrite;
use crate::store::rows::{self, Table};
use crate::store::sqlite::{self, Pacer};
use crate::store::{Refusal, Settled, Sharing, Verdict};

/// A request that has been checked, but not against the others.
enum Checked {
    Ready(Head),
    New(Draft),
    /// With the head that it will have, but for its files and lines.
    Copy(Head, Box<Fitting>),
}

pub struct CodexWriter<'a> {
    /// Made anew whenever the store has been changed.
    open_home: OpenHome<'a>,
    moving: Moving,
    /// The rollouts that this commit restores unchanged, on which a fork may be based.
    returning: HashMap<String, Source>,
}

impl<'a> CodexWriter<'a> {
    pub fn new(store: &'a Codex) -> Self {
        let open_home = OpenHome::for_writer(store);
        Self { open_home, moving: Moving::default(), returning: HashMap::new() }
    }

    fn holds_pin(&self, session: Option<&Session>) -> Result<bool> {
        let Some(state) = self.open_home.state()? else { return Ok(false) };
        let row = session.map(|session| self.open_home.row(&session.id)).transpose()?;
        Ok((state.has_pins() || state.has("is_pinned")) && row.is_none_or(|row| row.is_some()))
    }

    fn check_one(&self, task: &Task<'_, Head>) -> Result<Checked> {
        let (open_home, earlier) = (&self.open_home, task.earlier());
        // Opening it is what refuses a database that cannot be written safely.
        open_home.state()?;
        let family = |session| Family::of(session).ok_or(Refusal::Gone);
        let edited = match earlier {
            Some(Head::Edit(edit)) => Some(edit),
            Some(Head::Remove(_) | Head::Insert(..) | Head::Kept(..) | Head::Return(..)) | None => {
                None
            }
        };
        Ok(Checked::Ready(match task.operation {
            Operation::Rename { session, title } => {
                let now = session.title.as_deref();
                if edited.is_some() && !rows::may_set(&now, &task.change.title.as_deref(), &title) {
                    return Err(Refusal::RenamedSince(now).into());
                }
                index::require_writable(&open_home.store.home)?;
                Head::Edit(Edit::rename(open_home, session, title, edited)?)
            }
            Operation::Set { session, flag: Flag::Pinned, on } => {
                Head::Edit(Edit::pin(open_home, session, on, edited)?)
            }
            Operation::Set { session, flag: Flag::Archived, on } => {
                Head::Edit(Edit::archive(open_home, &family(session)?, on, edited)?)
            }
            Operation::Delete { session } => self.delete(session, &family(session)?, earlier)?,
            Operation::Restore { title, .. } => return self.restore(task, title),
            Operation::Create { creation, .. } => {
                return Ok(Checked::New(Draft::new(open_home, &task.change.key.id, creation)?));
            }
        }))
    }

    fn delete(&self, session: &Session, family: &Family, earlier: Option<&Head>) -> Result<Head> {
        if let Some(Head::Insert(inserted, _) | Head::Return(inserted, _)) = earlier {
            if let Some(thread) = inserted.threads.first().filter(|id| **id != session.id) {
                return Err(Refusal::CameBackAs(thread).into());
            }
            if session.last_active > inserted.last_active {
                return Err(Refusal::UsedSince.into());
            }
        }
        let (home, manifest) =
            (&self.open_home.store.home, Manifest::of(&self.open_home, session, family)?);
        for file in family.files() {
            if super::rollout::state(home, &file.name)? != Some(file.state) {
                return Err(Refusal::Changed.into());
            }
        }
        manifest.bundle.require_movable(home)?;
        Ok(Head::Remove(manifest))
    }

    fn restore(&self, task: &Task<'_, Head>, title: Option<&str>) -> Result<Checked> {
        let Decoded { head, folder, .. } = task.trashed()?;
        let (manifest, fitting) = match head {
            Head::Remove(manifest) => (manifest.clone(), None),
            Head::Kept(manifest, kept) => {
                let fitting = Fitting::new(&self.open_home, (manifest, kept), &self.returning)?;
                (fitting.manifest.clone(), Some(fitting))
            }
            Head::Edit(_) | Head::Insert(..) | Head::Return(..) => {
                return Err(Refusal::NotInTrash.into());
            }
        };
        let store = self.open_home.store;
        if !manifest.bundle.main_copy(folder).is_file() {
            return Err(Refusal::CopyMissing.into());
        }
        if let Some(name) = manifest.found(&self.open_home)?.first() {
            return Err(Error::refused(format!("Codex has a thread {} again", name.thread()))
                .hint("delete that one first; this copy is kept"));
        }
        manifest.bundle.require_movable(&store.home)?;
        let named = title.zip(manifest.threads.first());
        let lines =
            Vec::from_iter(named.map(|(it, id)| index::line(id, it, store.environment.now())));
        Ok(match fitting {
            Some(fitting) => Checked::Copy(Head::Return(manifest, lines), Box::new(fitting)),
            None => Checked::Ready(Head::Insert(manifest, lines)),
        })
    }

    /// Notes the files of the restores that change nothing in them, originals before their forks.
    fn note_returning(&mut self, mut waiting: Vec<&Task<'_, Head>>) {
        waiting.retain(|task| matches!(task.operation, Operation::Restore { .. }));
        let begun = |task: &&Task<'_, Head>| match task.earlier() {
            Some(Head::Remove(manifest) | Head::Kept(manifest, _)) => {
                manifest.threads.first().cloned()
            }
            Some(Head::Edit(_) | Head::Insert(..) | Head::Return(..)) | None => None,
        };
        // Ids sort by age.
        waiting.order_by_key(begun);
        for task in waiting {
            let bundle = match self.restore(task, None) {
                Ok(Checked::Ready(Head::Insert(manifest, _))) => manifest.bundle,
                Ok(Checked::Copy(_, fitting)) if fitting.is_as_it_was() => fitting.manifest.bundle,
                Ok(_) | Err(_) => continue,
            };
            let sources = task.reverts.iter().flat_map(|it| returning::sources(&bundle, it.folder));
            self.returning.extend(sources.map(|(name, source)| (name.rollout().into(), source)));
        }
    }

    fn notes(&self, task: &Task<'_, Head>, checked: &Checked) -> Vec<String> {
        let sub_agents =
            |threads: usize| (threads > 1).then(|| format::count(threads - 1, "sub-agent"));
        let when = |is_so: bool, note: &str| is_so.then(|| note.to_owned());
        let notes = match checked {
            Checked::New(draft) => return draft.notes(),
            Checked::Ready(Head::Edit(edit)) => {
                let is_rename = matches!(task.operation, Operation::Rename { .. });
                let has_row =
                    self.open_home.row(&task.change.key.id).is_ok_and(|row| row.is_some());
                vec![
                    sub_agents(edit.threads.len()),
                    when(edit.leaves_section(), "it leaves its section in Codex"),
                    when(
                        is_rename && !has_row,
                        "Codex has no row for it, so its picker may not show the title",
                    ),
                ]
            }
            Checked::Ready(Head::Remove(manifest)) => {
                let history = self.open_home.store.home.join("history.jsonl");
                vec![
                    sub_agents(manifest.threads.len()),
                    (manifest.names.len() > 1).then(|| format::count(manifest.names.len(), "file")),
                    when(
                        !manifest.bases.is_empty(),
                        "it can be restored only while its original is there",
                    ),
                    when(
                        !manifest.with_rows.is_empty(),
                        "Codex's cached copy goes when the trash is emptied",
                    ),
                    when(
                        history.exists(),
                        &format!("prompts that were typed stay in {}", history.display()),
                    ),
                ]
            }
            Checked::Ready(Head::Insert(manifest, _)) => vec![sub_agents(manifest.threads.len())],
            Checked::Copy(_, fitting) => {
                let threads = sub_agents(fitting.manifest.threads.len());
                return threads.into_iter().chain(fitting.notes()).collect();
            }
            Checked::Ready(Head::Kept(..) | Head::Return(..)) => Vec::new(),
        };
        notes.into_iter().flatten().collect()
    }

    fn apply_all(&self, batch: &[Decoded<'_, Head>]) -> Result<HashMap<usize, Error>> {
        let heads = || batch.iter().map(|record| &record.head);
        let mut dependencies = ForkDependencies::new(&self.open_home, heads())?;
        let state = StateDatabase::open(self.open_home.store, sqlite::open_to_write)?;
        let mut pacer = state.as_ref().map(|state| Pacer::new(&state.connection));
        let errors = dependencies.in_order(heads().enumerate().collect(), |at, head| {
            // These rows show nowhere until the files are back, and may be too many for our lock.
            if let Head::Return(manifest, _) = head {
                pacer.as_mut().map_or(Ok(()), Pacer::finish)?;
                if let Err(error) = self.return_derived(manifest, batch[at].body) {
                    return Ok(Err(error));
                }
            }
            let work = || self.write(&batch[at], state.as_ref());
            match &mut pacer {
                Some(pacer) => pacer.piece(work),
                None => Ok(work()),
            }
        })?;
        pacer.map_or(Ok(()), |mut pacer| pacer.finish())?;
        Ok(errors)
    }

    fn return_derived(&self, manifest: &Manifest, body: &[u8]) -> Result<()> {
        let store = self.open_home.store;
        if !manifest.found(&self.open_home)?.is_empty() {
            return Err(Refusal::Changed.into());
        }
        let (_, saved): Body = rows::unpack(body)?;
        derived::replace(store, &derived::ids(manifest.names.iter()), &saved)
    }

    /// Takes the step that decides a change. The rows come first, as they can be rolled back.
    fn write(&self, record: &Decoded<'_, Head>, state: Option<&StateDatabase>) -> Result<()> {
        let (store, home) = (self.open_home.store, &self.open_home.store.home);
        match &record.head {
            Head::Edit(edit) => {
                let _locks =
                    edit.moves_files().then(|| store.lock_all(&edit.threads)).transpose()?;
                edit.begin(home, state)?;
                if edit.has_cells() { Ok(()) } else { edit.finish_files(home) }
            }
            Head::Remove(manifest) => {
                let _locks = store.lock_all(&manifest.threads)?;
                let is_new = |name: &&Name| !manifest.names.contains(name);
                if manifest.found(&self.open_home)?.iter().any(is_new)
                    || manifest.rows(state)? != rows_of(record)?
                {
                    return Err(Refusal::Changed.into());
                }
                manifest.delete_rows(state)?;
                manifest.bundle.remove(home, record.folder)
            }
            Head::Insert(manifest, _) => {
                removal::insert_rows(state, rows_of(record)?)?;
                manifest.bundle.put(home, record.folder)
            }
            Head::Return(manifest, _) => {
                let tables = rows_of(record)?;
                removal::repoint(state, &tables)?;
                removal::insert_rows(state, tables)?;
                manifest.bundle.put(home, record.folder)
            }
            Head::Kept(..) => Err(Refusal::Gone.into()),
        }
    }

    /// Writes the rows that a crash kept from being committed.
    fn mend(
        &self,
        is_needed: bool,
        work: impl FnOnce(Option<&StateDatabase>) -> Result<()>,
    ) -> Result<()> {
        let open = || StateDatabase::open(self.open_home.store, sqlite::open_to_write);
        let Some(state) = is_needed.then(open).transpose()?.flatten() else { return Ok(()) };
        let mut pacer = Pacer::new(&state.connection);
        pacer.piece(|| work(Some(&state)))??;
        pacer.finish()
    }
}

impl StoreWriter for CodexWriter<'_> {
    type Head = Head;
    const VERSION: u32 = 2;

    fn version_of(head: &Head) -> u32 {
        match head {
            Head::Edit(_) | Head::Remove(_) | Head::Insert(..) => 1,
            Head::Kept(..) | Head::Return(..) => 2,
        }
    }

    fn holds(&self, flag: Flag, session: Option<&Session>) -> Result<bool> {
        match flag {
            Flag::Archived => Ok(true),
            Flag::Pinned => self.holds_pin(session),
        }
    }

    fn check(&mut self, tasks: &[Task<'_, Head>]) -> Result<Vec<Verdict>> {
        self.returning.clear();
        self.note_returning(tasks.iter().collect());
        let checked: Vec<_> = tasks.iter().map(|task| self.check_one(task)).collect();
        let heads = checked.iter().enumerate().filter_map(|(at, checked)| match checked {
            Ok(Checked::Ready(head) | Checked::Copy(head, _)) => Some((at, head)),
            _ => None,
        });
        let heads: Vec<_> = heads.collect();
        let mut errors =
            match ForkDependencies::new(&self.open_home, heads.iter().map(|&(_, head)| head)) {
                Ok(mut dependencies) => dependencies.in_order(heads, |_, _| Ok(Ok(())))?,
                Err(error) => {
                    let deletes = heads.iter().filter(|(_, head)| matches!(head, Head::Remove(_)));
                    deletes.map(|&(at, _)| (at, error.clone())).collect()
                }
            };
        let verdict = |(at, checked): (usize, &Result<Checked>)| {
            let checked = checked.as_ref().map_err(Clone::clone)?;
            errors.remove(&at).map_or_else(|| Ok(self.notes(&tasks[at], checked)), Err)
        };
        Ok(checked.iter().enumerate().map(verdict).collect())
    }

    fn prepare(&mut self, task: &Task<'_, Head>, folder: &Path) -> Result<(Head, Vec<u8>)> {
        let checked = self.check_one(task)?;
        self.note_returning(vec![task]);
        let (open_home, change) = (&self.open_home, task.change);
        let (head, tables) = match checked {
            Checked::New(draft) => {
                let (manifest, tables) = draft.save(open_home, change.title.as_deref(), folder)?;
                let now = open_home.store.environment.now();
                let lines =
                    change.title.iter().map(|title| index::line(&change.key.id, title, now));
                (Head::Insert(manifest, lines.collect()), tables)
            }
            Checked::Copy(_, fitting) => {
                let record = task.trashed()?;
                let mut body: Body = rows::unpack(record.body)?;
                let (manifest, mut lines) = fitting.finish(open_home, &mut body, record.folder)?;
                if let Some((title, thread)) =
                    change.action.new_title().zip(manifest.threads.first())
                {
                    lines.push(index::line(thread, title, open_home.store.environment.now()));
                    body.0.iter_mut().take(1).for_each(|it| removal::retitle(it, thread, title));
                }
                return Ok((Head::Return(manifest, lines), rows::pack(&body)?));
            }
            Checked::Ready(Head::Remove(manifest)) => {
                manifest.bundle.save(&open_home.store.home, folder)?;
                let tables = manifest.rows(open_home.state()?)?;
                (Head::Remove(manifest), tables)
            }
            Checked::Ready(head @ Head::Insert(..)) => {
                let mut tables = rows_of(task.trashed()?)?;
                if let Some((title, threads)) = change.action.new_title().zip(tables.first_mut()) {
                    removal::retitle(threads, &change.key.id, title);
                }
                (head, tables)
            }
            Checked::Ready(head) => (head, Vec::new()),
        };
        Ok((head, rows::pack(&tables)?))
    }

    fn apply(
        &mut self,
        batch: &[Decoded<'_, Head>],
        errors: &mut HashMap<usize, Error>,
    ) -> Result<()> {
        self.forget_reads();
        let outcome = self.apply_all(batch);
        self.forget_reads();
        self.returning.clear();
        errors.extend(outcome?);
        Ok(())
    }

    fn settle(&mut self, record: &Decoded<'_, Head>) -> Result<Settled> {
        let (open_home, home) = (&self.open_home, &self.open_home.store.home);
        index::discard_draft(home)?;
        match &record.head {
            Head::Edit(edit) if edit.has_begun(open_home)? => {
                edit.finish_files(home)?;
                self.mend(edit.lacks_cells(open_home.state()?)?, |state| edit.set_cells(state))?;
            }
            Head::Edit(_) | Head::Kept(..) => return Ok(Settled::NotApplied),
            Head::Remove(manifest) => {
                // A file that Codex has archived or compressed meanwhile has not gone.
                let is_moved = |name: &&Name| {
                    !manifest.names.contains(name) && name.rollout() == manifest.names[0].rollout()
                };
                if manifest.found(open_home)?.iter().any(is_moved)
                    || manifest.bundle.settle_removal(home, record.folder)? == Settled::NotApplied
                {
                    return Ok(Settled::NotApplied);
                }
                self.mend(manifest.rows_present(open_home.state()?)? > 0, |state| {
                    manifest.delete_rows(state)
                })?;
            }
            Head::Insert(manifest, lines) | Head::Return(manifest, lines) => {
                if manifest.bundle.settle_return(home, record.folder)? == Settled::NotApplied {
                    return Ok(Settled::NotApplied);
                }
                let lacks_rows =
                    manifest.rows_present(open_home.state()?)? < manifest.with_rows.len();
                self.mend(lacks_rows, |state| removal::insert_rows(state, rows_of(record)?))?;
                index::edit(home, lines, &[])?;
            }
        }
        Ok(Settled::Applied)
    }

    fn relocation(&mut self, session: &Session, relocation: Relocation<'_>) -> Result<Rewrite> {
        super::relocation::describe(&self.open_home, &mut self.moving, session, relocation)
    }

    fn hold(&self, ids: &[SessionId]) -> Result<Vec<Option<File>>> {
        self.open_home.store.lock_all(ids)
    }

    fn forget_reads(&mut self) {
        self.open_home = OpenHome::for_writer(self.open_home.store);
    }

    fn forget(&mut self, head: &Head) -> Result<()> {
        match head {
            Head::Remove(manifest) => manifest.forget(&self.open_home),
            Head::Edit(_) | Head::Insert(..) | Head::Kept(..) | Head::Return(..) => Ok(()),
        }
    }

    fn sharing(&self, head: &Head) -> Sharing {
        let Head::Remove(manifest) = head else { return Sharing::default() };
        Sharing {
            has: manifest.rollouts().map(Into::into).collect(),
            needs: manifest.bases.clone(),
        }
    }
}

/// The rows of the state, with which every body begins.
fn rows_of(record: &Decoded<'_, Head>) -> Result<Vec<Table>> {
    rows::unpack(record.body)
}
