//! Brings the vault up to date, with work that follows what has changed.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use crate::catalog::Version;
use crate::library::{Library, Query, Sort};
use crate::session::{Error, Fingerprint, Key, Order, Progress, Result, Session};
use crate::store::Store;

/// Between two batches, so that a commit which waits for the lock gets it.
const PAUSE: Duration = Duration::from_millis(2);

#[derive(Debug, Default)]
pub struct Synced {
    /// How many sessions got a new copy.
    pub kept: usize,
    /// How many copies were removed, as the configuration now leaves their sessions out.
    pub removed: usize,
    /// One for each session or store that could not be kept.
    pub failures: Vec<String>,
    pub warnings: Vec<String>,
    pub is_cancelled: bool,
}

/// Where a store's last sync ended, and what it left out then.
type Bookmark = (Version, Fingerprint);

/// The sessions that the configuration keeps out of the vault.
pub(in crate::library) struct LeftOut<'a> {
    folders: &'a [PathBuf],
    matches: HashSet<Key>,
}

impl LeftOut<'_> {
    pub fn has(&self, session: &Session) -> bool {
        let is_below = |cwd: &PathBuf| self.folders.iter().any(|it| cwd.starts_with(it));
        self.matches.contains(&session.key) || session.cwd.as_ref().is_some_and(is_below)
    }

    fn fingerprint(&self) -> Fingerprint {
        let mut keys: Vec<_> = self.matches.iter().map(Key::to_string).collect();
        keys.order();
        Fingerprint::of(&(self.folders, keys))
    }
}

impl Library {
    pub(in crate::library) fn left_out(&self, progress: &Progress) -> Result<LeftOut<'_>> {
        let matches = self.matching_any(&self.exclusions()?, progress)?;
        Ok(LeftOut { folders: &self.environment.settings.vault_exclude_folders, matches })
    }

    /// It refreshes first. If it is cancelled, the next call carries on.
    pub fn sync_vault(&self, progress: &Progress) -> Result<Synced> {
        let mut synced = Synced { warnings: self.refresh_top()?.warnings, ..Synced::default() };
        if !self.vault.is_on() {
            // What the trash has forgotten goes even while the vault is off.
            self.vault.look()?;
            self.journal.lock().and_then(|_alone| self.vault.follow_trash())?;
        }
        self.vault.require_on()?;
        let left_out = self.left_out(progress)?;
        let (exclusion, is_excluded) =
            (left_out.fingerprint(), |session: &Session| left_out.has(session));
        let mut changed = Vec::new();
        for store in self.stores.iter().map(|store| &**store) {
            if let Some(failure) = self.read_failure(store.id()) {
                synced.failures.push(failure.to_string());
                continue;
            }
            let last: Option<Bookmark> = self.vault.bookmark(store.id())?;
            let since = last.filter(|&(_, then)| then == exclusion).map(|(version, _)| version);
            let (listing, now) =
                self.rebuilding_if_damaged(|| self.catalog.changed_since(store.id(), since))?;
            changed.extend((since != Some(now)).then_some((store, listing, (now, exclusion))));
        }
        let total = changed.iter().map(|(_, listing, _)| listing.sessions.len()).sum();
        let mut done = 0;
        for (store, listing, bookmark) in &changed {
            let stored = listing.sessions.iter().map(|it| &**it).filter(|it| it.vaulted.is_none());
            let (left_out, mut wanted): (Vec<_>, Vec<_>) = stored.partition(|it| is_excluded(it));
            // Those that their agent will sweep first come first.
            wanted.order_by_key(|session| (session.expires_at.is_none(), session.expires_at));
            let failures = synced.failures.len();
            self.keep_all(*store, &wanted, (progress, done, total), &mut synced)?;
            self.take_out(*store, left_out, &mut synced)?;
            if !synced.is_cancelled && synced.failures.len() == failures {
                self.vault.set_bookmark(store.id(), bookmark)?;
            }
            done += listing.sessions.len();
        }
        let _alone = self.journal.lock()?;
        self.vault.follow_trash().map(|()| synced)
    }

    pub(super) fn exclusions(&self) -> Result<Vec<Query>> {
        let parse = |typed: &crate::session::Setting<String>| {
            let query = Query::parse(&typed.value, &self.environment).and_then(|it| it.strict());
            let query = query.and_then(|query| match query.names_a_profile() {
                true => Ok(query),
                false => query.and("profile", "*", &self.environment),
            });
            let query = query.and_then(|query| query.and("is", "any", &self.environment));
            query.map_err(|it| Error {
                hint: it.hint,
                ..self.environment.bad_setting(typed.line, &it.message)
            })
        };
        self.environment.settings.vault_exclude.iter().map(parse).collect()
    }

    /// A session that could not be searched in full counts as a match, to be on the safe side.
    fn matching_any(&self, queries: &[Query], progress: &Progress) -> Result<HashSet<Key>> {
        let mut keys = HashSet::new();
        for query in queries {
            self.view()?.require_marks()?;
            let results = self.find(query, Sort::Active, progress)?;
            let sessions = results.hits.iter().map(|hit| &hit.session).chain(&results.undecided);
            keys.extend(sessions.map(|session| session.key.clone()));
            if results.unindexed > 0 {
                let view = self.view()?;
                keys.extend(
                    view.sessions.iter().filter(|it| !it.is_indexed()).map(|it| it.key.clone()),
                );
            }
        }
        Ok(keys)
    }

    fn keep_all(
        &self,
        store: &dyn Store,
        mut waiting: &[&Session],
        (progress, mut done, total): (&Progress, usize, usize),
        synced: &mut Synced,
    ) -> Result<()> {
        while !waiting.is_empty() && !progress.is_cancelled() {
            let alone = self.journal.lock()?;
            let outcomes = self.vault.keep(store, waiting, (progress, done, total))?;
            drop(alone);
            done += outcomes.len();
            for (session, kept) in
                waiting.split_off(..outcomes.len()).into_iter().flatten().zip(outcomes)
            {
                match kept {
                    Ok(kept) => synced.kept += usize::from(!kept.is_unchanged),
                    // It has been deleted or swept since it was listed.
                    Err(_) if has_gone(store, session) => {}
                    Err(error) => {
                        synced.failures.push(format!("cannot keep {}: {error}", session.key))
                    }
                }
            }
            if !waiting.is_empty() {
                std::thread::sleep(PAUSE);
            }
        }
        synced.is_cancelled = progress.is_cancelled();
        Ok(())
    }

    /// Erases the copies of sessions that are now left out, where their store has all of them.
    fn take_out(
        &self,
        store: &dyn Store,
        mut left_out: Vec<&Session>,
        synced: &mut Synced,
    ) -> Result<()> {
        if left_out.is_empty() || synced.is_cancelled {
            return Ok(());
        }
        let _alone = self.journal.lock()?;
        let guarded = self.journal.safety_copies()?;
        let guarded: HashSet<&Key> = guarded.iter().map(|copy| &copy.session.key).collect();
        left_out.retain(|session| !guarded.contains(&session.key));
        let held = self.vault.held_by_store(store, &left_out)?;
        synced.removed += held.len();
        self.vault.forget(&held)
    }
}

fn has_gone(store: &dyn Store, session: &Session) -> bool {
    let now = store.reader().and_then(|mut reader| reader.session(&session.key.id, Some(session)));
    now.is_ok_and(|now| now.is_none_or(|now| now.vaulted.is_some()))
}
