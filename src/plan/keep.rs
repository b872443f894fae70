//! Safety copies of pinned sessions that their agent would sweep away.
//!
//! The vault has each copy's bytes, even while it is off, and decides whether a new copy holds all
//! of an old one. The journal lists the copies, so that the trash shows and restores them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{Planner, about};
use crate::disk;
use crate::journal::{SafetyCopy, TrashEntry, Trashed};
use crate::session::{
    Action, Change, Depth, ErrorKind, FromVault, Key, Lineage, Progress, Result, Session,
};
use crate::store::{Reader, Refusal, Store, Unpacked};
use crate::vault::{Kept, scratch_folder};

const LARGE_BYTES: u64 = 5_000_000;
/// How much is filed in one write to the journal.
const BATCH_COPIES: usize = 200;

/// Each session's copies, newest first.
type Copies<'a> = HashMap<&'a Key, Vec<&'a Trashed>>;

impl Planner<'_> {
    /// Brings the copies of these sessions up to date. Returns a warning for each that failed, and
    /// for each session of which a fuller copy is kept.
    pub fn keep(&self, sessions: &[Arc<Session>]) -> Result<Vec<String>> {
        let mut warnings = self.update_copies(sessions)?;
        let pinned: HashSet<&Key> = sessions.iter().map(|session| &session.key).collect();
        let mut fuller = self.journal.with_fuller_copies()?;
        fuller.retain(|key| pinned.contains(key));
        warnings.extend(fuller.iter().map(|key| {
            format!(
                "the pinned session {key} has lost part of its history; the fuller copy is kept: `librarian trash restore {key}` brings it back, and `librarian trash empty {key}` forgets it"
            )
        }));
        Ok(warnings)
    }

    fn update_copies(&self, sessions: &[Arc<Session>]) -> Result<Vec<String>> {
        let generation = self.journal.generation()?;
        let copies = self.journal.safety_copies()?;
        let mut kept = Copies::new();
        copies.iter().for_each(|copy| kept.entry(&copy.session.key).or_default().push(copy));
        // A large session in use is far from any sweep, and too costly to copy after each message.
        let can_wait = |session: &Session| {
            session.is_live(self.environment.now())
                && session.measure.as_ref().is_some_and(|measure| measure.bytes > LARGE_BYTES)
        };
        let is_stale = |session: &&Session| {
            let newest = kept.get(&session.key).and_then(|copies| copies.first());
            newest.is_none_or(|copy| {
                let is_current = copy.session.stamp == session.stamp
                    && copy.lineage().is_some()
                    && !copy.is_redacted_since;
                !is_current && !can_wait(session)
            })
        };
        let stale: Vec<&Session> = sessions.iter().map(|it| &**it).filter(is_stale).collect();
        if stale.is_empty() {
            return Ok(Vec::new());
        }
        // A commit under way may be deleting one of them, and the next look will do as well.
        let Some(alone) = disk::try_lock(&self.journal.lock_path())? else { return Ok(Vec::new()) };
        if self.journal.generation()? != generation {
            drop(alone);
            return self.update_copies(sessions);
        }
        let mut warnings = Vec::new();
        for store in self.stores {
            let own = stale.iter().copied().filter(|session| session.key.store == *store.id());
            let own: Vec<&Session> = own.collect();
            let mut done = 0;
            while done < own.len() {
                let batch = &own[done..own.len().min(done + BATCH_COPIES)];
                match self.keep_batch(&**store, batch, &kept, &mut warnings) {
                    Ok(count) => done += count,
                    Err(error) => {
                        warnings
                            .push(format!("cannot keep safety copies of {}: {error}", store.id()));
                        break;
                    }
                }
            }
        }
        Ok(warnings)
    }

    /// Says how many of the sessions it got to.
    fn keep_batch(
        &self,
        store: &dyn Store,
        sessions: &[&Session],
        earlier: &Copies<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<usize> {
        self.vault.make_for_pins()?;
        let outcomes = self.vault.keep(store, sessions, (&Progress::default(), 0, 0))?;
        let (count, mut batch) = (outcomes.len(), Vec::new());
        let mut reader = store.reader().map_err(|error| about(store, error))?;
        for (session, kept) in sessions.iter().zip(outcomes) {
            let earlier = earlier.get(&session.key).map_or(&[][..], Vec::as_slice);
            match kept.and_then(|kept| self.safety_copy(&mut *reader, session, &kept, earlier)) {
                Ok(copy) => batch.push(copy),
                Err(error) => {
                    let error = about(store, error);
                    warnings.push(format!("cannot keep a safety copy of {}: {error}", session.key));
                }
            }
        }
        disk::fail_point("safety-copied");
        if !batch.is_empty() {
            self.journal.remove_folders(&self.journal.keep(&batch)?)?;
        }
        self.vault.follow_trash().map(|()| count)
    }

    fn safety_copy<'a>(
        &self,
        reader: &mut dyn Reader,
        session: &Session,
        kept: &Kept,
        earlier: &[&'a Trashed],
    ) -> Result<SafetyCopy<'a>> {
        // One that still has a record of its own is left for the trash to judge.
        let in_vault = earlier.iter().copied().filter(|old| old.lineage().is_some());
        let (fuller, replaces) =
            in_vault.partition(|old| old.lineage().is_some_and(|it| kept.fuller.contains(it)));
        let transcript = reader.transcript(session, Depth::Everything)?;
        let trash_entry = TrashEntry::of(reader, session, &transcript)?;
        let from = FromVault { lineage: Some(kept.lineage.clone()), ..FromVault::default() };
        let change = Change { vault: Some(from), ..Change::new(session, Action::Delete) };
        Ok(SafetyCopy { change, folder: self.journal.new_folder()?, trash_entry, replaces, fuller })
    }

    /// Moves the safety copies of earlier releases into the vault. One that cannot be moved stays
    /// where it is, and can be restored from there.
    pub fn migrate_safety_copies(&self) -> Result<()> {
        let is_movable = |copy: &Trashed| self.store(&copy.session.key.store).is_ok();
        if !self.journal.safety_copies_with_records()?.iter().any(is_movable) {
            return Ok(());
        }
        let Some(_alone) = disk::try_lock(&self.journal.lock_path())? else { return Ok(()) };
        self.vault.make_for_pins()?;
        for copy in self.journal.safety_copies_with_records()? {
            let lineage = match self.copy_to_vault(&copy) {
                Err(error) if error.kind == ErrorKind::Refused => None,
                Err(_) => continue,
                Ok(lineage) => Some(lineage),
            };
            disk::fail_point("safety-copy-moved");
            self.journal.hand_to_vault(&copy.step, lineage)?;
        }
        Ok(())
    }

    fn copy_to_vault(&self, copy: &Trashed) -> Result<Lineage> {
        let (store, key) = (self.store(&copy.session.key.store)?, &copy.session.key);
        let saved = self.journal.saved(&copy.step, true)?.ok_or(Refusal::CopyMissing)?;
        let folder = scratch_folder(self.environment)?;
        let old =
            Unpacked::from_deleted(self.environment, store, &saved, &copy.session, folder.path())?;
        let session = Session { key: key.clone(), ..old.session };
        self.vault.secure(&*old.store, &[&session])?.pop().ok_or(Refusal::CopyMissing)?
    }
}
