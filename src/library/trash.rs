//! What the trash holds, and looking in it.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};

use super::spares::keys_held;
use super::{CommitNumber, Library, Query, Sort, locked};
use crate::journal::{self, StepId};
use crate::search::View;
use crate::session::{Change, Key, Progress, Result, Session, StoreId, Time, format, text};

/// How many sessions a warning names.
const NAMED_IN_A_WARNING: usize = 5;

/// One copy of a session.
#[derive(Clone, Debug)]
pub struct Trashed {
    /// With its marks.
    pub session: Arc<Session>,
    /// For a safety copy, its last activity.
    pub deleted_at: Time,
    /// Absent for a safety copy.
    pub commit: Option<CommitNumber>,
    pub kind: CopyKind,
    pub(super) stored: journal::Trashed,
}

/// Why a copy is in the trash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CopyKind {
    Deleted,
    /// Its agent has removed the session.
    Swept,
    /// A safety copy or a restored one, which holds something that the session has since lost.
    Fuller,
    /// The session was restored or unpinned, or has a later copy.
    Spare,
    /// It is either spare or swept, and its store cannot say which.
    Unverified,
}

/// Whether a store has a session.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Presence {
    Present,
    /// Only the vault has it. True if that is for a pin alone.
    Vaulted(bool),
    Absent,
    /// Why not.
    Unknown(String),
}

/// The copies that match a query, newest first.
pub struct TrashListing {
    pub copies: Vec<Trashed>,
    pub warnings: Vec<String>,
}

pub(super) struct Contents {
    /// Every copy but those that guard a pinned session in its store. Newest first.
    pub copies: Vec<Trashed>,
    /// Of the listed copies.
    pub view: Arc<View>,
    /// One for each cause of unverified copies.
    pub unverified: Vec<String>,
}

#[derive(Default)]
pub(super) struct Cache {
    generation: i64,
    stored: Arc<Vec<journal::Trashed>>,
    /// With the look and the list that they were compared with.
    contents: Option<(u64, Weak<View>, Arc<Contents>)>,
}

impl CopyKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Deleted => "deleted",
            Self::Swept => "swept",
            Self::Fuller => "fuller",
            Self::Spare => "spare",
            Self::Unverified => "unverified",
        }
    }

    /// Whether the trash lists it. The others show only when it is emptied.
    pub(super) fn is_listed(self) -> bool {
        matches!(self, Self::Deleted | Self::Swept | Self::Fuller)
    }
}

impl Trashed {
    pub(super) fn step(&self) -> StepId {
        self.stored.step.id
    }

    /// The change that put it there.
    pub fn change(&self) -> &Change {
        &self.stored.step.change
    }

    /// What stands in place of the time of a delete.
    pub fn remark(&self) -> Option<&'static str> {
        match self.kind {
            CopyKind::Deleted => None,
            CopyKind::Swept => Some("swept by its agent"),
            CopyKind::Fuller => Some("fuller copy"),
            CopyKind::Spare => Some("spare copy"),
            CopyKind::Unverified => Some("store out of reach"),
        }
    }
}

impl Library {
    /// A query means what it does in the list, but that archived and hidden sessions and those of
    /// other profiles are always in view.
    pub fn trash(&self, query: &Query) -> Result<TrashListing> {
        let contents = self.trash_contents()?;
        let (copies, undecided) = self.search_trash(&contents, query)?;
        let fuller = copies.iter().filter(|copy| copy.kind == CopyKind::Fuller);
        let fuller: Vec<&Session> = fuller.map(|copy| &*copy.session).collect();
        let mut warnings = contents.unverified.clone();
        warnings.extend(undecided);
        warnings.extend((!fuller.is_empty()).then(|| {
            format!(
                "a fuller copy is kept of {}, which has lost history; `librarian trash restore` brings back what it lost",
                some_of(&fuller)
            )
        }));
        Ok(TrashListing { copies, warnings })
    }

    /// How many copies match, not counting fuzzy titles.
    pub(super) fn count_in_trash(&self, query: &Query, progress: &Progress) -> Result<usize> {
        if query.like().is_some() || self.stored_copies()?.is_empty() {
            return Ok(0);
        }
        let contents = self.classified()?;
        let hits = self.searching(&contents.view).run(query, Sort::Active, progress)?.hits;
        Ok(hits.iter().filter(|hit| hit.matched.and_then(super::Match::how).is_none()).count())
    }

    /// The listed copies that match, and warnings of those that are not known in full.
    pub(super) fn search_trash(
        &self,
        contents: &Contents,
        query: &Query,
    ) -> Result<(Vec<Trashed>, Vec<String>)> {
        if query.asks_about_secrets() {
            return Err(crate::session::Error::usage("the trash is not scanned for secrets")
                .hint("restore the session first"));
        }
        let view = &contents.view;
        let results = self.searching(view).run(query, Sort::Active, &Progress::default())?;
        let hits: Vec<_> = results.hits.into_iter().map(|hit| hit.session).collect();
        let mut steps: HashSet<StepId> = view.steps_of(&hits).collect();
        let unread =
            contents.copies.iter().filter(|it| it.stored.has_unread_file && it.kind.is_listed());
        if query.is_strict() {
            unread.clone().for_each(|copy| _ = steps.remove(&copy.step()));
        }
        let (shown, left_out): (Vec<_>, Vec<_>) = unread.partition(|it| steps.contains(&it.step()));
        let copies = contents.copies.iter().filter(|copy| steps.contains(&copy.step()));
        // Only a strict query leaves out a match that was read in part.
        let undecided =
            results.undecided.iter().filter(|it| !hits.iter().any(|hit| Arc::ptr_eq(hit, it)));
        let undecided: Vec<&Session> =
            undecided.chain(left_out.iter().map(|copy| &copy.session)).map(|it| &**it).collect();
        let warning = (!undecided.is_empty()).then(|| {
            format!(
                "left out {}, as the trash lacks the text that would tell whether the query matches; name such a session by its id",
                some_of(&undecided)
            )
        });
        let shown: Vec<&Session> = shown.iter().map(|copy| &*copy.session).collect();
        let second_files = (!shown.is_empty()).then(|| {
            format!(
                "the copy of {} holds a second file of that id, which may be another conversation; restore it to see both",
                some_of(&shown)
            )
        });
        Ok((copies.cloned().collect(), warning.into_iter().chain(second_files).collect()))
    }

    pub(super) fn presence(&self, session: &Session, list: &View) -> Presence {
        let (id, listed) = (&session.key.store, list.get(&session.key).map(|(now, _)| &**now));
        let reached = self.store(id).and_then(|store| {
            self.read_failure(id).map_or(Ok(()), Err)?;
            store.require_reach(listed.unwrap_or(session))
        });
        match reached {
            Err(error) => Presence::Unknown(error.message),
            Ok(()) if let Some(copy) = listed.and_then(|it| it.vaulted.as_ref()) => {
                Presence::Vaulted(copy.for_pin && !self.vault.is_on())
            }
            Ok(()) if list.has_segment(&session.key) => Presence::Present,
            Ok(()) => Presence::Absent,
        }
    }

    /// A copy counts as spare only if something else is known to hold all of it.
    pub(super) fn trash_contents(&self) -> Result<Arc<Contents>> {
        let contents = self.classified()?;
        match &self.not_really_spare(&contents.copies)?[..] {
            [] => Ok(contents),
            fuller => self.journal.flag_fuller(fuller).and_then(|()| self.classified()),
        }
    }

    fn classified(&self) -> Result<Arc<Contents>> {
        let (look, list) = (self.look_once()?, self.view()?);
        let stored = self.stored_copies()?;
        let cached = {
            let cache = locked(&self.trash);
            cache.contents.clone().filter(|_| Arc::ptr_eq(&cache.stored, &stored))
        };
        if let Some((then, of, contents)) = &cached
            && (*then, of.as_ptr()) == (look, Arc::as_ptr(&list))
        {
            return Ok(contents.clone());
        }
        let earlier = cached.map(|(.., contents)| contents.view.clone());
        let contents = Arc::new(self.classify(&stored, &list, earlier));
        let mut cache = locked(&self.trash);
        if Arc::ptr_eq(&cache.stored, &stored) {
            cache.contents = Some((look, Arc::downgrade(&list), contents.clone()));
        }
        Ok(contents)
    }

    /// `earlier` is a view of the same journal, which is kept if it lists the same copies.
    fn classify(
        &self,
        stored: &[journal::Trashed],
        list: &View,
        earlier: Option<Arc<View>>,
    ) -> Contents {
        let (mut copies, mut listed) = (Vec::new(), Vec::new());
        let (mut seen, mut guarded) = (HashSet::<Key>::new(), HashSet::<&Key>::new());
        let mut unverified: Vec<(String, Vec<&Session>)> = Vec::new();
        let mut marks = HashMap::<&StoreId, _>::new();
        for copy in stored {
            let key = &copy.session.key;
            let is_newest = seen.insert(key.clone());
            if !copy.restored {
                seen.extend(keys_held(&copy.session));
            }
            let is_safety_copy = copy.step.commit == CommitNumber::SAFETY_COPIES;
            let listed_now = || list.get(key).map(|(session, _)| session);
            let is_pinned = || listed_now().is_some_and(|session| session.pinned);
            let is_in_store = || listed_now().is_some_and(|session| session.vaulted.is_none());
            let kind = if copy.is_fuller {
                CopyKind::Fuller
            } else if !copy.restored {
                CopyKind::Deleted
            } else if is_safety_copy && is_pinned() && is_in_store() && guarded.insert(key) {
                continue;
            } else {
                match self.presence(&copy.session, list) {
                    Presence::Absent if is_newest => CopyKind::Swept,
                    Presence::Vaulted(for_pin)
                        if is_newest && copy.lineage().is_some() && (for_pin || is_pinned()) =>
                    {
                        CopyKind::Swept
                    }
                    Presence::Absent | Presence::Present | Presence::Vaulted(_) => CopyKind::Spare,
                    Presence::Unknown(why) => {
                        match unverified.iter_mut().find(|(known, _)| *known == why) {
                            Some((_, sessions)) => sessions.push(&copy.session),
                            None => unverified.push((why, vec![&copy.session])),
                        }
                        CopyKind::Unverified
                    }
                }
            };
            listed.extend(kind.is_listed().then(|| (copy.step.id, copy.session.clone())));
            // If the marks cannot be read, the view says so to whatever depends on them.
            let marks = marks.entry(&key.store).or_insert_with(|| self.marks(&key.store));
            let mut session = copy.session.clone();
            if let Some(mark) = marks.as_ref().ok().and_then(|marks| marks.get(&key.id)) {
                mark.lay_over(Arc::make_mut(&mut session));
            }
            let commit = (!is_safety_copy).then_some(copy.step.commit);
            let stored = copy.clone();
            copies.push(Trashed { session, deleted_at: copy.deleted_at, commit, kind, stored });
        }
        let is_same = |view: &Arc<View>| {
            view.require_marks().is_ok() && view.is_of_copies(listed.iter().map(|(step, _)| *step))
        };
        let view = earlier.filter(is_same).unwrap_or_else(|| {
            let stores = self.stores.iter().map(|store| store.id()).chain(marks.keys().copied());
            let stores: HashSet<&StoreId> = stores.collect();
            let marked = stores.into_iter().map(|id| (id.clone(), self.marks(id)));
            Arc::new(View::of_trash(marked.collect(), listed))
        });
        let warning = |(why, sessions): (String, Vec<&Session>)| {
            format!("a copy is kept of {}, and not listed, as {why}", some_of(&sessions))
        };
        Contents { copies, view, unverified: unverified.into_iter().map(warning).collect() }
    }

    fn stored_copies(&self) -> Result<Arc<Vec<journal::Trashed>>> {
        let generation = self.journal.generation()?;
        let mut cache = locked(&self.trash);
        if cache.generation != generation {
            let mut stored = self.journal.trashed()?;
            let sessions = stored.iter_mut().map(|copy| Arc::make_mut(&mut copy.session));
            self.catalog.lay_projects_over(sessions)?;
            cache.stored = Arc::new(stored);
            (cache.generation, cache.contents) = (generation, None);
        }
        Ok(cache.stored.clone())
    }
}

/// "2 sessions (a, b)".
pub(super) fn some_of(sessions: &[&Session]) -> String {
    let mut seen = HashSet::new();
    let keys: Vec<&Key> = sessions.iter().map(|it| &it.key).filter(|&it| seen.insert(it)).collect();
    let named = keys.iter().take(NAMED_IN_A_WARNING).map(|key| text::one_line(&key.to_string()));
    let more = if keys.len() > NAMED_IN_A_WARNING { ", …" } else { "" };
    let (count, named) = (format::count(keys.len(), "session"), named.collect::<Vec<_>>());
    format!("{count} ({}{more})", named.join(", "))
}
