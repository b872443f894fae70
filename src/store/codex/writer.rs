//! Codex's side of the road that every change takes.

use std::collections::HashMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::creation::Draft;
use super::edit::Edit;
use super::listing::Family;
use super::removal::{self, Manifest};
use super::rollout::Name;
use super::state::State;
use super::survey::Survey;
use super::ties::Ties;
use super::{Codex, index};
use crate::session::{Action, Error, Result, Session, format, text};
use crate::store::rows::{self, Table};
use crate::store::sqlite::{self, Pacer};
use crate::store::{Applied, Record, Request, Saved, Settled, Sharing, Verdict, Writer};

const VERSION: u32 = 1;

/// The journal holds these in a positional format: never reorder a field or a variant.
#[derive(Serialize, Deserialize)]
pub enum Head {
    Edit(Edit),
    /// The body holds the rows, as tables.
    Remove(Manifest),
    /// With the lines for the index, if it comes under a new name.
    Insert(Manifest, Vec<String>),
}

/// A request that has been checked, but not against the others.
enum Checked {
    Ready(Head),
    New(Draft),
}

pub struct CodexWriter<'a> {
    /// Made anew whenever the store has been changed.
    survey: Survey<'a>,
}

impl Head {
    fn of(saved: &Saved) -> Result<Self> {
        saved.record.require_version(VERSION)?;
        rows::unpack(&saved.record.head)
    }
}

impl<'a> CodexWriter<'a> {
    pub fn new(store: &'a Codex) -> Self {
        Self { survey: Survey::for_writer(store) }
    }

    fn holds_pin(&self, session: Option<&Session>) -> Result<bool> {
        let Some(state) = self.survey.state()? else { return Ok(false) };
        let row = session.map(|session| self.survey.row(&session.id)).transpose()?;
        Ok((state.has_pins() || state.has("is_pinned")) && row.is_none_or(|row| row.is_some()))
    }

    fn check_one(&self, request: &Request<'_>) -> Result<Checked> {
        let (survey, change) = (&self.survey, request.change);
        let earlier = request.reverts.map(Head::of).transpose()?;
        // Opening it is what refuses a database that cannot be written safely.
        survey.state()?;
        match &change.action {
            Action::Park { .. } | Action::Fork { .. } => {
                return Ok(Checked::New(Draft::new(survey, change)?));
            }
            Action::Restore { new_title } => {
                return self.restore(request, earlier, new_title.as_deref()).map(Checked::Ready);
            }
            _ => {}
        }
        let session = request.session.ok_or_else(gone)?;
        let family = Family::of(session).ok_or_else(gone)?;
        let edited = match &earlier {
            Some(Head::Edit(edit)) => Some(edit),
            _ => None,
        };
        let edit = match &change.action {
            Action::Delete => return self.delete(session, &family, earlier).map(Checked::Ready),
            Action::Rename { new_title } => {
                if edited.is_some() && session.title != change.title && session.title != *new_title
                {
                    let now = session.title.as_deref().map_or("untitled".into(), text::quoted);
                    return Err(Error::refused(format!(
                        "it has been renamed since, and is now {now}"
                    )));
                }
                super::edit::require_writable(&survey.store.home.join(index::FILE))?;
                Edit::rename(survey, session, new_title.as_deref(), edited)
            }
            Action::Pin | Action::Unpin => {
                Edit::pin(survey, session, change.action == Action::Pin, edited)
            }
            action => Edit::archive(survey, &family, *action == Action::Archive, edited),
        };
        Ok(Checked::Ready(Head::Edit(edit?)))
    }

    fn delete(&self, session: &Session, family: &Family, earlier: Option<Head>) -> Result<Head> {
        if matches!(earlier, Some(Head::Insert(inserted, _)) if session.last_active > inserted.last_active)
        {
            return Err(Error::refused("it has been used since")
                .hint("stage a delete if it should go all the same"));
        }
        let (home, manifest) =
            (&self.survey.store.home, Manifest::of(&self.survey, session, family)?);
        for file in family.files() {
            if super::rollout::state(home, &file.name)? != Some(file.state) {
                return Err(changed());
            }
        }
        manifest.bundle.require_movable(home)?;
        Ok(Head::Remove(manifest))
    }

    fn restore(
        &self,
        request: &Request<'_>,
        earlier: Option<Head>,
        title: Option<&str>,
    ) -> Result<Head> {
        let (Some(Head::Remove(manifest)), Some(saved)) = (earlier, request.reverts) else {
            return Err(Error::refused("it is not in the trash"));
        };
        let store = self.survey.store;
        if !manifest.bundle.main_copy(&saved.folder).is_file() {
            return Err(Error::refused("its copy is missing from the trash folder"));
        }
        if let Some(name) = manifest.found(&self.survey)?.first() {
            return Err(Error::refused(format!("Codex has a thread {} again", name.thread()))
                .hint("delete that one first; this copy stays in the trash"));
        }
        manifest.bundle.require_movable(&store.home)?;
        let line =
            title.map(|title| index::line(&request.change.key.id, title, store.environment.now()));
        Ok(Head::Insert(manifest, line.into_iter().collect()))
    }

    fn notes(&self, request: &Request<'_>, checked: &Checked) -> Vec<String> {
        let sub_agents =
            |threads: usize| (threads > 1).then(|| format::count(threads - 1, "sub-agent"));
        let when = |is_so: bool, note: &str| is_so.then(|| note.to_owned());
        let notes = match checked {
            Checked::New(draft) => return draft.notes(),
            Checked::Ready(Head::Edit(edit)) => {
                let is_rename = matches!(request.change.action, Action::Rename { .. });
                let has_row =
                    self.survey.row(&request.change.key.id).is_ok_and(|row| row.is_some());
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
                let history = self.survey.store.home.join("history.jsonl");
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
        };
        notes.into_iter().flatten().collect()
    }

    fn apply_all(&self, batch: &[Saved]) -> Result<HashMap<usize, Error>> {
        let heads = batch.iter().map(Head::of).collect::<Result<Vec<_>>>()?;
        let mut ties = Ties::new(&self.survey, heads.iter())?;
        let state = State::open(self.survey.store, sqlite::open_to_write)?;
        let mut pacer = state.as_ref().map(|state| Pacer::new(&state.connection));
        let errors = ties.in_order(heads.iter().enumerate().collect(), |at, head| {
            let work = || self.write(head, &batch[at], state.as_ref());
            match &mut pacer {
                Some(pacer) => pacer.piece(work),
                None => Ok(work()),
            }
        })?;
        pacer.map_or(Ok(()), |mut pacer| pacer.finish())?;
        Ok(errors)
    }

    /// Takes the step that decides a change. The rows come first, as they can be rolled back.
    fn write(&self, head: &Head, saved: &Saved, state: Option<&State>) -> Result<()> {
        let (store, home) = (self.survey.store, &self.survey.store.home);
        match head {
            Head::Edit(edit) => {
                let _locks =
                    edit.moves_files().then(|| store.lock_all(&edit.threads)).transpose()?;
                edit.begin(home, state)?;
                if edit.has_cells() { Ok(()) } else { edit.finish_files(home) }
            }
            Head::Remove(manifest) => {
                let _locks = store.lock_all(&manifest.threads)?;
                let is_new = |name: &&Name| !manifest.names.contains(name);
                if manifest.found(&self.survey)?.iter().any(is_new)
                    || manifest.rows(state)? != rows_of(saved)?
                {
                    return Err(changed());
                }
                manifest.delete_rows(state)?;
                manifest.bundle.remove(home, &saved.folder)
            }
            Head::Insert(manifest, _) => {
                removal::insert_rows(state, rows_of(saved)?)?;
                manifest.bundle.put(home, &saved.folder)
            }
        }
    }

    /// Writes the rows that a crash kept from being committed.
    fn mend(&self, is_needed: bool, work: impl FnOnce(Option<&State>) -> Result<()>) -> Result<()> {
        let open = || State::open(self.survey.store, sqlite::open_to_write);
        let Some(state) = is_needed.then(open).transpose()?.flatten() else { return Ok(()) };
        let mut pacer = Pacer::new(&state.connection);
        pacer.piece(|| work(Some(&state)))??;
        pacer.finish()
    }
}

impl Writer for CodexWriter<'_> {
    fn holds(&self, action: &Action, session: Option<&Session>) -> bool {
        match action {
            // A fault is no reason for a mark. The check will report it.
            Action::Pin | Action::Unpin => self.holds_pin(session).unwrap_or(true),
            Action::Tag { .. } | Action::Untag { .. } => false,
            _ => true,
        }
    }

    fn check(&mut self, requests: &[Request<'_>]) -> Result<Vec<Verdict>> {
        let checked: Vec<_> = requests.iter().map(|request| self.check_one(request)).collect();
        let heads = checked.iter().enumerate().filter_map(|(at, checked)| match checked {
            Ok(Checked::Ready(head)) => Some((at, head)),
            _ => None,
        });
        let heads: Vec<_> = heads.collect();
        let mut errors = match Ties::new(&self.survey, heads.iter().map(|&(_, head)| head)) {
            Ok(mut ties) => ties.in_order(heads, |_, _| Ok(Ok(())))?,
            Err(error) => {
                let deletes = heads.iter().filter(|(_, head)| matches!(head, Head::Remove(_)));
                deletes.map(|&(at, _)| (at, error.clone())).collect()
            }
        };
        let verdict = |(at, checked): (usize, &Result<Checked>)| {
            let checked = checked.as_ref().map_err(Clone::clone)?;
            errors.remove(&at).map_or_else(|| Ok(self.notes(&requests[at], checked)), Err)
        };
        Ok(checked.iter().enumerate().map(verdict).collect())
    }

    fn prepare(&mut self, request: &Request<'_>, folder: &Path) -> Result<Record> {
        let (survey, change) = (&self.survey, request.change);
        let (head, tables) = match self.check_one(request)? {
            Checked::New(draft) => {
                let (manifest, tables) = draft.save(survey, change.title.as_deref(), folder)?;
                let now = survey.store.environment.now();
                let lines =
                    change.title.iter().map(|title| index::line(&change.key.id, title, now));
                (Head::Insert(manifest, lines.collect()), tables)
            }
            Checked::Ready(Head::Remove(manifest)) => {
                manifest.bundle.save(&survey.store.home, folder)?;
                let tables = manifest.rows(survey.state()?)?;
                (Head::Remove(manifest), tables)
            }
            Checked::Ready(head @ Head::Insert(..)) => {
                let mut tables = request.reverts.map_or(Ok(Vec::new()), rows_of)?;
                if let Some((title, threads)) = change.action.new_title().zip(tables.first_mut()) {
                    removal::retitle(threads, &change.key.id, title);
                }
                (head, tables)
            }
            Checked::Ready(head) => (head, Vec::new()),
        };
        Ok(Record { version: VERSION, head: rows::pack(&head)?, body: rows::pack(&tables)? })
    }

    fn apply(&mut self, batch: &[Saved]) -> Applied {
        self.survey = Survey::for_writer(self.survey.store);
        let outcome = self.apply_all(batch);
        self.survey = Survey::for_writer(self.survey.store);
        match outcome {
            Ok(errors) => Applied { errors, failure: None },
            Err(error) => Applied { failure: Some(error), ..Applied::default() },
        }
    }

    fn settle(&mut self, saved: &Saved) -> Result<Settled> {
        let (survey, home) = (&self.survey, &self.survey.store.home);
        match Head::of(saved)? {
            Head::Edit(edit) if edit.has_begun(survey)? => {
                edit.finish_files(home)?;
                self.mend(edit.lacks_cells(survey.state()?)?, |state| edit.set_cells(state))?;
            }
            Head::Edit(_) => return Ok(Settled::NotApplied),
            Head::Remove(manifest) => {
                // A file that Codex has archived or compressed meanwhile has not gone.
                let is_moved = |name: &&Name| {
                    !manifest.names.contains(name) && name.rollout() == manifest.names[0].rollout()
                };
                if manifest.found(survey)?.iter().any(is_moved)
                    || manifest.bundle.settle_removal(home, &saved.folder)? == Settled::NotApplied
                {
                    return Ok(Settled::NotApplied);
                }
                self.mend(manifest.rows_present(survey.state()?)? > 0, |state| {
                    manifest.delete_rows(state)
                })?;
            }
            Head::Insert(manifest, lines) => {
                if manifest.bundle.settle_return(home, &saved.folder)? == Settled::NotApplied {
                    return Ok(Settled::NotApplied);
                }
                let lacks_rows = manifest.rows_present(survey.state()?)? < manifest.with_rows.len();
                self.mend(lacks_rows, |state| removal::insert_rows(state, rows_of(saved)?))?;
                index::edit(home, &lines, &[])?;
            }
        }
        Ok(Settled::Applied)
    }

    fn forget(&mut self, saved: &Saved) -> Result<()> {
        match Head::of(saved)? {
            Head::Remove(manifest) => manifest.forget(&self.survey),
            _ => Ok(()),
        }
    }

    fn sharing(&self, saved: &Saved) -> Result<Sharing> {
        let Head::Remove(manifest) = Head::of(saved)? else { return Ok(Sharing::default()) };
        Ok(Sharing { has: manifest.rollouts().map(Into::into).collect(), needs: manifest.bases })
    }
}

fn rows_of(saved: &Saved) -> Result<Vec<Table>> {
    rows::unpack(&saved.record.body)
}

fn changed() -> Error {
    Error::refused("it has changed since the dry run")
}

pub fn gone() -> Error {
    Error::refused("it is no longer in the store")
}
