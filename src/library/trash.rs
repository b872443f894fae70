//! Looking in the trash, and emptying it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{CommitNumber, Library, Query, locked};
use crate::disk;
use crate::journal::{self, StepId};
use crate::session::{Error, Key, Result, Session, Time};

/// How much trashed text is kept in memory between searches.
const CACHED_BYTES: usize = 16 * 1024 * 1024;

#[derive(Clone, Debug)]
pub struct Trashed {
    pub session: Arc<Session>,
    pub deleted_at: Time,
    /// Absent if its agent swept it away, in which case `deleted_at` is its last activity.
    pub commit: Option<CommitNumber>,
}

#[derive(Default)]
pub(super) struct Cache {
    generation: i64,
    copies: Arc<Vec<journal::Trashed>>,
    words: HashMap<StepId, Arc<str>>,
    bytes: usize,
}

impl Library {
    /// Newest first. A restored session's copy is listed again if its agent has swept it away.
    pub fn trash(&self, query: &Query) -> Result<Vec<Trashed>> {
        let (copies, now) = (self.copies()?, self.now());
        if copies.is_empty() {
            return Ok(Vec::new());
        }
        let (view, mut seen) = (self.view()?, HashSet::new());
        let is_shown = |copy: &&journal::Trashed| {
            let key = &copy.session.key;
            let is_newest = seen.insert(key.clone());
            !copy.restored
                || (is_newest && self.store(&key.store).is_ok() && view.get(key).is_none())
        };
        let shown: Vec<_> = copies.iter().filter(is_shown).collect();
        // Copies under one key are emptied together, so they are shown together.
        let matching: HashSet<&Key> = shown
            .iter()
            .filter(|copy| query.matches(&copy.session, now, || self.words(copy.step.id)))
            .map(|copy| &copy.session.key)
            .collect();
        Ok(shown
            .iter()
            .filter(|copy| matching.contains(&copy.session.key))
            .map(|copy| Trashed {
                session: copy.session.clone(),
                deleted_at: copy.deleted_at,
                commit: Some(copy.step.commit)
                    .filter(|&number| number != CommitNumber::SAFETY_COPIES),
            })
            .collect())
    }

    /// Every deleted session of which a copy is kept, restored ones included, and every swept one.
    pub fn kept_copies(&self) -> Result<Vec<Key>> {
        let (copies, view) = (self.copies()?, self.view()?);
        let guards_a_pin = |copy: &&journal::Trashed| {
            copy.step.commit == CommitNumber::SAFETY_COPIES
                && view.get(&copy.session.key).is_some_and(|(session, _)| session.pinned)
        };
        let fuller: HashSet<&Key> =
            copies.iter().filter(|copy| copy.is_fuller).map(|copy| &copy.session.key).collect();
        let keys: HashSet<Key> = copies
            .iter()
            .filter(|copy| !guards_a_pin(copy) && !fuller.contains(&copy.session.key))
            .map(|copy| copy.session.key.clone())
            .collect();
        Ok(keys.into_iter().collect())
    }

    /// Final. Afterwards none of our files holds the words of those that are not in a store.
    pub fn empty_trash(&self, keys: &[Key]) -> Result<()> {
        let listed = locked(&self.trash).copies.clone();
        disk::fail_point("trash-confirmed");
        let _alone = disk::lock(&self.journal.lock_path())?;
        self.refresh()?;
        let keys: HashSet<Key> = keys.iter().cloned().collect();
        self.require_as_listed(&keys, &listed)?;
        self.require_unneeded(keys.iter())?;
        let trashed =
            self.trash(&Query::default())?.into_iter().map(|copy| copy.session.key.clone());
        let gone: HashSet<Key> = trashed.filter(|key| keys.contains(key)).collect();
        // The journal goes last, so that after a fault the trash still shows what is left to do.
        self.unstage(|change| {
            gone.contains(&change.key)
                || change.keeper.as_ref().is_some_and(|keeper| gone.contains(keeper))
        })?;
        for store in self.current().filter(|store| gone.iter().any(|key| key.store == *store.id()))
        {
            // A store that cannot be changed must not keep the trash from being emptied.
            let Ok(mut writer) = store.writer() else { continue };
            for copy in self.copies()?.iter().filter(|copy| {
                !copy.restored
                    && copy.session.key.store == *store.id()
                    && gone.contains(&copy.session.key)
            }) {
                self.journal
                    .saved(&copy.step, false)?
                    .map_or(Ok(()), |saved| writer.forget(&saved))?;
            }
        }
        self.mending(|| self.catalog.scrub(&gone))?;
        if !gone.is_empty() {
            // Past searches may hold their words too.
            disk::remove(&self.history_path())?;
        }
        self.journal.empty(&keys, &gone)
    }

    /// Refuses to forget a session while a fork that cannot be restored without it stays in the trash.
    pub fn require_unneeded<'k>(&self, keys: impl Iterator<Item = &'k Key>) -> Result<()> {
        let (keys, copies): (HashSet<&Key>, _) = (keys.collect(), self.copies()?);
        for store in self.current() {
            let (going, staying): (Vec<_>, Vec<_>) = copies
                .iter()
                .filter(|copy| !copy.restored && copy.session.key.store == *store.id())
                .partition(|copy| keys.contains(&copy.session.key));
            let is_split = !going.is_empty() && !staying.is_empty();
            let Some(Ok(writer)) = is_split.then(|| store.writer()) else { continue };
            // A copy that cannot be understood must not keep the trash from being emptied.
            let sharing = |copy: &journal::Trashed| -> Result<_> {
                let saved = self.journal.saved(&copy.step, false)?;
                Ok(saved.and_then(|saved| writer.sharing(&saved).ok()).unwrap_or_default())
            };
            let mut needed = HashMap::new();
            for fork in staying {
                needed.extend(sharing(fork)?.needs.into_iter().map(|piece| (piece, fork)));
            }
            for original in going.into_iter().filter(|_| !needed.is_empty()) {
                if let Some(fork) = sharing(original)?.has.iter().find_map(|has| needed.get(has)) {
                    let message = format!(
                        "nothing was emptied, as the fork {} could not be restored without {}",
                        fork.session.key, original.session.key
                    );
                    return Err(Error::refused(message)
                        .hint("empty the fork with it or before it, or restore both"));
                }
            }
        }
        Ok(())
    }

    /// A yes to emptying is a yes to the copies that were listed, and not to later or pending ones.
    fn require_as_listed(&self, keys: &HashSet<Key>, listed: &[journal::Trashed]) -> Result<()> {
        if let Some((key, commit)) =
            self.journal.unsettled()?.iter().find(|(key, _)| keys.contains(key))
        {
            return Err(commit.in_the_way(key));
        }
        let listed: HashSet<StepId> = listed.iter().map(|copy| copy.step.id).collect();
        let is_new = |copy: &&journal::Trashed| {
            !copy.restored && keys.contains(&copy.session.key) && !listed.contains(&copy.step.id)
        };
        match self.copies()?.iter().find(is_new) {
            Some(copy) => {
                let message =
                    format!("nothing was emptied, as {} has just been deleted", copy.session.key);
                Err(Error::refused(message).hint("look at the trash again"))
            }
            None => Ok(()),
        }
    }

    fn copies(&self) -> Result<Arc<Vec<journal::Trashed>>> {
        let generation = self.journal.generation()?;
        let mut cache = locked(&self.trash);
        if cache.generation != generation {
            *cache =
                Cache { generation, copies: Arc::new(self.journal.trashed()?), ..Cache::default() };
        }
        Ok(cache.copies.clone())
    }

    fn words(&self, step: StepId) -> Arc<str> {
        let mut cache = locked(&self.trash);
        cache.words.get(&step).cloned().unwrap_or_else(|| {
            let words: Arc<str> =
                self.journal.trashed_words(step).ok().flatten().unwrap_or_default().into();
            if cache.bytes < CACHED_BYTES {
                cache.bytes += words.len();
                cache.words.insert(step, words.clone());
            }
            words
        })
    }
}
