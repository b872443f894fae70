//! The dry run: what each change would do, or why it is blocked. It writes to no store.

use std::collections::{HashMap, HashSet};

use super::dry_run::{DryRun, Force, Item};
use super::report::Row;
use super::vaulted::backend_for_vaulted;
use super::{Planner, about};
use crate::journal::{Backend, Marks, Status, Trashed};
use crate::session::{
    Action, Change, Depth, Error, Fingerprint, Key, Liveness, Order, Progress, Result, Session,
    SessionId, format,
};
use crate::store::{self, Reader, Refusal, Request, Store, Writer};
use crate::vault::scratch_folder;

/// How closely a review looks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    /// It reads transcripts, to say how much a delete takes.
    Full,
    Verdicts,
    /// The stores' own checks are left to the commit.
    States,
}

/// One store while its changes are reviewed.
struct Visit<'a> {
    reader: Box<dyn Reader + 'a>,
    writer: Box<dyn Writer + 'a>,
    marks: Marks,
    /// Read only if there is a change that they could hold back.
    signs: HashMap<SessionId, String>,
    /// What ready changes so far have done.
    unpinned: HashSet<SessionId>,
    restored: HashSet<SessionId>,
}

impl Planner<'_> {
    pub fn dry_run(&self, force: Force) -> Result<DryRun> {
        self.reviewed(self.draft(self.file.read()?.ordered(), true)?.forced(force), Detail::Full)
    }

    /// A dry run of changes that are not in the plan.
    pub fn dry_run_of(&self, changes: Vec<Change>) -> Result<DryRun> {
        self.reviewed(self.draft_of(changes)?, Detail::Full)
    }

    pub(super) fn draft_of(&self, changes: Vec<Change>) -> Result<DryRun> {
        let mut changes =
            changes.into_iter().map(|change| self.vet(change)).collect::<Result<Vec<_>>>()?;
        changes.order_by_key(|change| change.action.order());
        self.draft(changes, false)
    }

    /// Rows that no store has been asked about yet.
    pub(super) fn draft(&self, changes: Vec<Change>, from_plan: bool) -> Result<DryRun> {
        let is_restore = |change: &Change| {
            matches!(change.action, Action::Restore { .. }) && change.vault.is_none()
        };
        let trash =
            if changes.iter().any(is_restore) { self.journal.trashed()? } else { Vec::new() };
        let mut copies: HashMap<&Key, Vec<&Trashed>> = HashMap::new();
        trash.iter().for_each(|copy| copies.entry(&copy.session.key).or_default().push(copy));
        let item = |change: Change| {
            let own = copies.get(&change.key).filter(|_| is_restore(&change)).into_iter().flatten();
            let named =
                own.filter(|copy| change.copy.is_none() || change.copy == copy.session.copy);
            // Of equals, the newest.
            let reverses =
                named.rev().max_by_key(|copy| copy.merit()).map(|copy| copy.step.clone());
            Item::new(change, reverses)
        };
        let mut dry_run = DryRun::new(changes.into_iter().map(item).collect(), from_plan);
        if from_plan {
            self.vet_rows(&mut dry_run);
        }
        Ok(dry_run)
    }

    pub(super) fn reviewed(&self, mut dry_run: DryRun, detail: Detail) -> Result<DryRun> {
        self.review(&mut dry_run, detail, &Progress::default())?;
        Ok(dry_run)
    }

    /// Looks at the stores as they are now, and blocks each ready row that cannot go ahead. A row
    /// that already has a state is blocked unless its session is still in that state.
    pub(super) fn review(
        &self,
        dry_run: &mut DryRun,
        detail: Detail,
        progress: &Progress,
    ) -> Result<()> {
        self.windows.forget();
        let unsettled = self.journal.unsettled()?;
        for row in dry_run.rows.iter_mut().filter(|row| row.status == Status::Ready) {
            if let Some(commit) = unsettled.get(&row.change.key) {
                row.stop(&commit.in_the_way(&row.change.key));
            }
        }
        self.review_keepers(dry_run);
        for (id, positions) in dry_run.ready_by_store() {
            let marks = self.journal.marks(&id)?;
            let reviewed = self.changeable(&id).and_then(|store| {
                self.review_store(store, marks, dry_run, &positions, detail, progress)
                    .map_err(|error| about(store, error))
            });
            if let Err(error) = reviewed {
                positions.into_iter().for_each(|at| dry_run.block(at, &error));
            }
        }
        Ok(())
    }

    fn review_keepers(&self, dry_run: &mut DryRun) {
        let doomed: HashSet<Key> = dry_run.doomed().map(|item| item.staged.key.clone()).collect();
        let mut readers = HashMap::new();
        for at in 0..dry_run.rows.len() {
            let Row { change, status: Status::Ready, .. } = &dry_run.rows[at] else { continue };
            let Some(keeper) = change.keeper.clone().filter(|_| change.action == Action::Delete)
            else {
                continue;
            };
            let reader = readers
                .entry(keeper.store.token())
                .or_insert_with(|| self.store(&keeper.store).and_then(Store::reader));
            let problem = match reader.as_mut().map(|reader| reader.session(&keeper.id, None)) {
                _ if doomed.contains(&keeper) => "is deleted by this plan too",
                Ok(Ok(Some(_))) => continue,
                Ok(Ok(None)) => "has gone",
                _ => "cannot be read",
            };
            dry_run.block(
                at,
                &Error::refused(format!("its keeper {} {problem}", keeper.id))
                    .hint("drop this row, or archive it instead"),
            );
        }
    }

    fn review_store(
        &self,
        store: &dyn Store,
        marks: Marks,
        dry_run: &mut DryRun,
        positions: &[usize],
        detail: Detail,
        progress: &Progress,
    ) -> Result<()> {
        let (unpinned, restored) = Default::default();
        let deletes =
            positions.iter().any(|&at| dry_run.items[at].staged.action.needs_closed_session());
        let mut visit = Visit {
            reader: store.reader()?,
            writer: store.writer()?,
            marks,
            signs: if deletes { store.live_signs()? } else { HashMap::new() },
            unpinned,
            restored,
        };
        let (mut for_store, mut scratch) = (Vec::new(), Vec::new());
        for (done, &at) in positions.iter().enumerate() {
            progress.report("checking", done, positions.len());
            if progress.is_cancelled() {
                return Err(Error::refused("the commit was cancelled before it"));
            }
            match self.review_one(&mut visit, &mut dry_run.items[at], &mut dry_run.rows[at], detail)
            {
                Ok(true) if detail != Detail::States => {
                    let (item, row) = (&dry_run.items[at], &mut dry_run.rows[at]);
                    if let Some(from) = item.source() {
                        let folder = scratch_folder(self.environment)?;
                        match self.unpack_for(store, &row.change, from, folder.path()) {
                            Ok(copy) => {
                                copy.notes.iter().for_each(|note| add_note(row, note));
                                for_store.push((at, Some(copy.saved), Some(copy.change)));
                                scratch.push(folder);
                            }
                            Err(error) => dry_run.block(at, &error),
                        }
                        continue;
                    }
                    let is_id_taken = item.stored().is_some()
                        && matches!(item.staged.action, Action::Restore { .. });
                    let with_body = is_id_taken || item.staged.action.rewrites();
                    let saved =
                        item.reverses.as_ref().map(|step| self.journal.saved(step, with_body));
                    for_store.push((at, saved.transpose()?.flatten(), None));
                }
                Ok(_) => {}
                Err(error) => dry_run.block(at, &error),
            }
        }
        self.reveal(store, dry_run, &Vec::from_iter(for_store.iter().map(|&(at, ..)| at)))?;
        for_store.retain(|&(at, ..)| dry_run.rows[at].status == Status::Ready);
        let requests: Vec<_> = for_store
            .iter()
            .map(|(at, saved, change)| Request {
                change: change.as_ref().unwrap_or(&dry_run.rows[*at].change),
                session: dry_run.items[*at].stored(),
                reverts: saved.as_ref(),
            })
            .collect();
        let verdicts =
            if requests.is_empty() { Vec::new() } else { visit.writer.check(&requests)? };
        for ((at, ..), verdict) in for_store.into_iter().zip(verdicts) {
            match verdict {
                Ok(notes) => {
                    notes.into_iter().for_each(|note| add_note(&mut dry_run.rows[at], &note))
                }
                Err(error) => {
                    dry_run.items[at].refused_by_store = true;
                    dry_run.block(at, &error);
                }
            }
        }
        block_stranded(dry_run, positions);
        self.note_expiry(dry_run, positions, visit.writer.holds(&Action::Pin, None)?, &visit.marks)
    }

    /// Applies the rules that hold for every agent. True if the store must check the change too.
    fn review_one(
        &self,
        visit: &mut Visit<'_>,
        item: &mut Item,
        row: &mut Row,
        detail: Detail,
    ) -> Result<bool> {
        let (key, action) = (&item.staged.key, &item.staged.action);
        let arrives = action.adds_session();
        let stored = match arrives || visit.restored.contains(&key.id) {
            true => visit.reader.session_in_reach(&key.id)?,
            false => visit.reader.session(&key.id, item.session.as_ref())?,
        };
        let others =
            match stored.as_ref().filter(|_| action.removes_session() || action.is_redaction()) {
                Some(session) => visit.reader.taken_with(session)?,
                None => Vec::new(),
            };
        let with_others =
            |own| others.iter().fold(own, |all, other| Fingerprint::of(&(all, other.stamp)));
        let state = Fingerprint::of(&match action {
            Action::Delete
            | Action::Offload
            | Action::Move { .. }
            | Action::Redact { .. }
            | Action::Unredact { .. } => {
                (stored.as_ref().map(|session| with_others(session.stamp)), None)
            }
            Action::Rename { .. } => {
                (None, stored.as_ref().and_then(|session| session.title.as_ref()))
            }
            Action::Restore { .. } => match &item.staged.vault {
                Some(from) => (Some(Fingerprint::of(from)), None),
                None => (item.staged.copy.map(|copy| Fingerprint(copy.0)), None),
            },
            Action::Archive
            | Action::Unarchive
            | Action::Pin
            | Action::Unpin
            | Action::Tag { .. }
            | Action::Untag { .. }
            | Action::Park { .. }
            | Action::Fork { .. }
            | Action::Carry { .. }
            | Action::Unknown { .. } => (None, None),
        });
        let has_changed = item.state.replace(state).is_some_and(|shown| shown != state);
        item.session.clone_from(&stored);
        item.others.clone_from(&others);
        item.backend = Backend::Store;
        if arrives {
            visit.restored.insert(key.id.clone());
            item.backend = self.backend_for_arrival(item)?;
            return Ok(item.backend == Backend::Store);
        }
        // An earlier row may bring it from the vault.
        let is_awaited = |it: &Session| it.vaulted.is_some() && visit.restored.contains(&key.id);
        let Some(mut session) = stored.filter(|it| !is_awaited(it)) else {
            item.session = None;
            if !visit.restored.contains(&key.id) {
                return Err(Refusal::Gone.into());
            }
            // The commit decides again, once the session is there to be asked about.
            item.backend = backend_for(&*visit.writer, item, None)?;
            return Ok(false);
        };
        let in_store = session.satisfies(action);
        visit.marks.get(&key.id).inspect(|mark| mark.lay_over(&mut session));
        session.live_sign = session.sign_among(&visit.signs);
        // An undo's row keeps what its commit left, which is how newer work is noticed.
        // A redaction's keeps a title without the secrets.
        if item.reverses.is_none() && !action.is_redaction() {
            row.change.label = session.title.clone().unwrap_or_else(|| row.change.label.clone());
            (row.change.id, row.change.title) = (session.id.clone(), session.title.clone());
        }
        if action.needs_closed_session() {
            // An undo that deletes is held back by any new message, which is firmer than a guess.
            let is_guarded = item.reverses.is_some() && *action == Action::Delete;
            let heeds_guess = !has_changed && !row.change.force && !is_guarded;
            let mut hold = |session: &Session| match self.liveness(session) {
                _ if session.satisfies(action) => Ok(()),
                _ if session.pinned
                    && action.removes_session()
                    && !item.despite_pin
                    && !visit.unpinned.contains(&session.key.id) =>
                {
                    Err(Refusal::Pinned.into())
                }
                Liveness::Firm(sign) => Err(Error::refused(format!("it is live: {sign}"))),
                Liveness::Guess(sign) if heeds_guess => {
                    item.guessed_live = true;
                    Err(Error::refused(format!("it may be live (a guess: {sign})"))
                        .hint(format!("if it is closed, force the {}", action.name())))
                }
                Liveness::Guess(sign) if row.change.force => {
                    add_note(row, &format!("forced: {sign}"));
                    Ok(())
                }
                Liveness::Guess(_) | Liveness::Idle => Ok(()),
            };
            hold(&session)?;
            for mut other in others {
                visit.marks.get(&other.key.id).inspect(|mark| mark.lay_over(&mut other));
                other.live_sign = other.sign_among(&visit.signs);
                hold(&other).map_err(|error| Error {
                    message: format!("{} would go with it, and {}", other.id, error.message),
                    ..error
                })?;
            }
        }
        if has_changed {
            return Err(Refusal::Changed.into());
        }
        if *action == Action::Unpin {
            visit.unpinned.insert(key.id.clone());
        }
        if let Some((_, new)) = action.relocation().and_then(|relocation| relocation.of(&session))
            && !new.is_dir()
        {
            add_note(row, &format!("{} is not there", new.display()));
        }
        if *action == Action::Offload && session.vaulted.is_none() {
            self.vault.require_on()?;
        }
        if action.removes_session() && !session.satisfies(action) && detail == Detail::Full {
            let transcript = visit.reader.transcript_taken(&session, Depth::Said)?;
            item.has_content = !transcript.messages.is_empty();
            add_note(
                row,
                &format!(
                    "{}, {}",
                    format::count(transcript.messages.len(), "message"),
                    format::size(transcript.bytes)
                ),
            );
        }

        if session.vaulted.is_some() {
            item.backend = backend_for_vaulted(&session, action, in_store)?;
            match (item.backend, action.removes_session()) {
                (Backend::Nothing, _) => add_note(row, &action.already()),
                (_, true) => add_note(row, "it is only in the vault"),
                (_, false) if action.relocation().is_some() => {
                    add_note(row, "it is only in the vault, and a restore will put it there");
                }
                (_, false) => {}
            }
            return Ok(false);
        }
        let reverts_record =
            item.reverses.as_ref().is_some_and(|step| step.backend == Backend::Store);
        let is_our_mark = in_store && matches!(action, Action::Unpin | Action::Unarchive);
        if session.satisfies(action) && !reverts_record {
            item.backend = Backend::Nothing;
            add_note(row, &action.already());
        } else if !visit.writer.holds(action, Some(&session))?
            || (is_our_mark && !reverts_record)
            || (item.reverses.as_ref().is_some_and(|step| step.backend == Backend::Mark)
                && !action.rewrites())
        {
            item.backend = Backend::Mark;
            if action.tag().is_none() {
                add_note(
                    row,
                    &format!(
                        "the mark is librarian's alone, so {}'s own list will not change",
                        store::title_of(&key.store)
                    ),
                );
            }
        }
        Ok(item.backend == Backend::Store)
    }
}

/// Where a change is made, if an earlier row of its commit creates or restores its session.
pub(super) fn backend_for(
    writer: &dyn Writer,
    item: &Item,
    session: Option<&Session>,
) -> Result<Backend> {
    Ok(match &item.reverses {
        // A move that was only a mark has been made real by a restore.
        Some(step) if !item.staged.action.rewrites() => step.backend,
        _ if writer.holds(&item.staged.action, session)? => Backend::Store,
        _ => Backend::Mark,
    })
}

/// Blocks the rows that wait for a session which a blocked row would have brought.
fn block_stranded(dry_run: &mut DryRun, positions: &[usize]) {
    let mut stranded = HashSet::new();
    for &at in positions {
        let (Row { change, status, .. }, item) = (&dry_run.rows[at], &dry_run.items[at]);
        if change.action.adds_session() {
            stranded.extend((*status != Status::Ready).then(|| change.key.id.clone()));
        } else if item.session.is_none() && stranded.contains(&change.key.id) {
            dry_run.block(at, &Error::refused("the row that would bring it back is blocked"));
        }
    }
}

pub(super) fn add_note(row: &mut Row, note: &str) {
    // A commit reviews its rows once more.
    if !row.detail.contains(note) {
        row.detail += &format!("{}{note}", if row.detail.is_empty() { "" } else { "; " });
    }
}
