//! Listing, searching and reading sessions.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};

use super::{Library, locked};
use crate::catalog::{Extent, Pace, StoreListing};
use crate::journal::Marks;
use crate::panes::{Census, Open};
use crate::search::{Layer, OutOfView, Query, Results, Search, Sort, View};
use crate::session::{
    Depth, Error, ErrorKind, Key, Progress, Result, Session, SessionId, StoreId, Summary,
    Transcript,
};
use crate::store::{self, Access, Store};
use crate::threads;

/// What the last look found, beside the catalog.
#[derive(Default)]
pub(super) struct Seen {
    view: Option<Arc<View>>,
    /// The view as the last refresh left it.
    refreshed: Weak<View>,
    signs: HashMap<StoreId, Arc<HashMap<SessionId, String>>>,
    open: HashMap<StoreId, Arc<Open>>,
    /// With the journal's generation when they were read.
    marks: HashMap<StoreId, (i64, Arc<Marks>)>,
    /// How many looks at the stores there have been.
    looks: u64,
    /// The stores that the last one could not read.
    failures: HashMap<StoreId, Error>,
    /// Why some transcripts are not in the index.
    unindexed: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Refresh {
    pub changed: bool,
    pub warnings: Vec<String>,
    /// A store in view could not be read, so answers may be incomplete.
    pub unreadable: bool,
    /// The same, of another profile.
    pub unreadable_elsewhere: bool,
}

/// What a ranked search goes by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ranking {
    /// Quick enough for every keystroke.
    #[default]
    Words,
    /// The same, unless the user has asked for the model.
    WordsAndMeaning,
}

/// A session whose transcript has been read.
pub struct Described {
    pub session: Arc<Session>,
    pub summary: Summary,
}

pub(super) fn unreadable(store: &dyn Store, cause: Error) -> Error {
    match cause.kind {
        ErrorKind::NotFound => cause,
        _ => Error {
            hint: cause.hint,
            ..Error::unreadable(format!(
                "cannot read {}: {}",
                store.path().display(),
                cause.message
            ))
        },
    }
}

/// Names the sessions of which a search could not tell.
pub(super) fn partly_read(results: &Results) -> Option<String> {
    let sessions: Vec<&Session> = results.undecided.iter().map(|it| &**it).collect();
    (!sessions.is_empty())
        .then(|| format!("{}, which could not be read in full", super::trash::some_of(&sessions)))
}

impl Library {
    /// Asks each store what changed, and brings the listing up to date.
    pub fn refresh(&self) -> Result<Refresh> {
        self.refresh_for(Extent::Whole)
    }

    /// The same, when only the top of the list is likely to be read.
    pub fn refresh_top(&self) -> Result<Refresh> {
        self.refresh_for(Extent::Top)
    }

    fn refresh_for(&self, extent: Extent) -> Result<Refresh> {
        // They stay safe where they are if this fails.
        let _ = self.planner().migrate_safety_copies();
        let mut refresh = match self.look(extent) {
            Err(error) if error.kind == ErrorKind::Damaged => {
                self.catalog.discard().and_then(|()| self.look(extent))
            }
            looked => looked,
        }?;
        refresh.warnings.extend(self.attachments().missing_store_warnings());
        let kept = self.keep_pinned();
        refresh.warnings.extend(kept.unwrap_or_else(|error| vec![error.to_string()]));
        // A command that has not needed the whole listing is not made to load it for this.
        let is_loaded = locked(&self.seen).view.is_some();
        refresh.changed = !is_loaded || {
            let view = Arc::downgrade(&self.view()?);
            !std::mem::replace(&mut locked(&self.seen).refreshed, view.clone()).ptr_eq(&view)
        };
        Ok(refresh)
    }

    /// Brings safety copies up to date, and returns what the user should hear of that. It fails if
    /// the marks cannot be read.
    fn keep_pinned(&self) -> Result<Vec<String>> {
        self.journal.generation()?;
        let mut at_risk = Vec::new();
        for store in &self.stores {
            // An agent's own pin holds off its sweep, so only ours need copies.
            let marks = self.marks(store.id())?;
            if store.access() != Access::Current
                || !marks.values().any(|mark| mark.pinned)
                || self.read_failure(store.id()).is_some()
            {
                continue;
            }
            let is_at_risk = |session: &&Arc<Session>| {
                marks.get(&session.key.id).is_some_and(|mark| mark.pinned)
                    && store.needs_safety_copy(session)
            };
            let listing = self.rebuilding_if_damaged(|| self.catalog.listing(store.id()))?;
            at_risk.extend(listing.sessions.iter().filter(is_at_risk).cloned());
        }
        if at_risk.is_empty() { Ok(Vec::new()) } else { self.planner().keep(&at_risk) }
    }

    /// Looks at the stores unless that has been done, and returns the number of the last look.
    pub(super) fn look_once(&self) -> Result<u64> {
        if locked(&self.seen).looks == 0 {
            self.rebuilding_if_damaged(|| self.look(Extent::Whole))?;
        }
        Ok(locked(&self.seen).looks)
    }

    /// Why the last look could not read this store, if it could not.
    pub(super) fn read_failure(&self, store: &StoreId) -> Option<Error> {
        locked(&self.seen).failures.get(store).cloned()
    }

    /// Why the last look may have missed some sessions, if it may.
    pub(super) fn why_unread(&self, with_other_profiles: bool) -> Option<String> {
        if self.stores.is_empty() {
            return Some("no store was found".into());
        }
        let mut stores = (self.stores.iter())
            .filter(|store| with_other_profiles || store.access() != Access::OtherProfile);
        let failure = stores.find_map(|store| self.read_failure(store.id()))?;
        Some(format!("a store could not be read: {failure}"))
    }

    /// Why the index lacks some transcripts, if it does.
    pub(super) fn why_unindexed(&self) -> Option<String> {
        locked(&self.seen).unindexed.first().cloned()
    }

    /// A failed read is never remembered.
    pub(super) fn marks(&self, store: &StoreId) -> Result<Arc<Marks>> {
        let generation = self.journal.generation()?;
        let known = locked(&self.seen).marks.get(store).cloned();
        if let Some((_, marks)) = known.filter(|(read_at, _)| *read_at == generation) {
            return Ok(marks);
        }
        let marks = Arc::new(self.journal.marks(store)?);
        locked(&self.seen).marks.insert(store.clone(), (generation, marks.clone()));
        Ok(marks)
    }

    fn look(&self, extent: Extent) -> Result<Refresh> {
        let (refresh, census) = threads::beside(
            || self.look_at_stores(extent),
            || self.census().map(Census::with_panes),
        );
        let open = census.map(|census| census.settle(&self.catalog));
        locked(&self.seen).open = open.unwrap_or_default();
        refresh
    }

    /// No real process has a session of the demo open.
    pub(super) fn census(&self) -> Option<Census<'_>> {
        (!self.is_demo()).then(|| Census::take(&self.stores, &self.environment))
    }

    fn look_at_stores(&self, extent: Extent) -> Result<Refresh> {
        let (mut refresh, mut failures) = (Refresh::default(), HashMap::new());
        refresh.warnings.extend(self.look_at_vault().err().map(|error| error.to_string()));
        if self.stores.is_empty() {
            let places: Vec<_> = store::AGENTS
                .iter()
                .map(|agent| (agent.usual_place)(&self.environment).display().to_string())
                .collect();
            refresh.warnings.push(format!(
                "no store was found: {} does not exist; try `librarian --demo`",
                places.join(", ")
            ));
            refresh.unreadable = true;
        }
        for store in &self.stores {
            let (listed, signs) =
                threads::beside(|| self.catalog.refresh(&**store, extent), || store.live_signs());
            match listed?.and_then(|warnings| Ok((warnings, signs?))) {
                Ok((warnings, signs)) => {
                    refresh.warnings.extend(
                        warnings.iter().map(|warning| format!("{}: {warning}", store.id())),
                    );
                    locked(&self.seen).signs.insert(store.id().clone(), Arc::new(signs));
                    match self.follow_marks(store.id(), extent) {
                        Ok(warnings) => refresh.warnings.extend(warnings),
                        Err(error) if error.kind == ErrorKind::Damaged => return Err(error),
                        Err(error) => refresh
                            .warnings
                            .push(format!("{}: some marks may be missing: {error}", store.id())),
                    }
                }
                Err(cause) => {
                    let is_listed = !self.catalog.listing(store.id())?.sessions.is_empty();
                    let stale = if is_listed {
                        " (its sessions are shown as they were last seen)"
                    } else {
                        ""
                    };
                    let failure = unreadable(&**store, cause);
                    refresh.warnings.push(format!("{failure}{stale}"));
                    failures.insert(store.id().clone(), failure);
                    let elsewhere = store.access() == Access::OtherProfile;
                    *if elsewhere {
                        &mut refresh.unreadable_elsewhere
                    } else {
                        &mut refresh.unreadable
                    } = true;
                }
            }
        }
        refresh.warnings.extend(self.update_projects()?);
        let mut seen = locked(&self.seen);
        (seen.looks, seen.failures) = (seen.looks + 1, failures);
        Ok(refresh)
    }

    /// Runs `work`, and again on a new catalog if the old one proves damaged.
    pub(super) fn rebuilding_if_damaged<T>(&self, work: impl Fn() -> Result<T>) -> Result<T> {
        match work() {
            Err(error) if error.kind == ErrorKind::Damaged => {
                self.catalog.discard()?;
                self.look(Extent::Whole)?;
                work()
            }
            done => done,
        }
    }

    /// The library as the catalog has it. The same `Arc` comes back until something changes.
    pub fn view(&self) -> Result<Arc<View>> {
        let listings = self.rebuilding_if_damaged(|| {
            self.stores
                .iter()
                .map(|store| self.catalog.listing(store.id()))
                .collect::<Result<Vec<_>>>()
        })?;
        let layers = self.layers(listings);
        let mut seen = locked(&self.seen);
        let view = seen.view.take().filter(|view| view.is_of(&layers));
        Ok(seen.view.insert(view.unwrap_or_else(|| Arc::new(View::new(layers)))).clone())
    }

    /// `listings` has one for each store, in the same order.
    pub(super) fn layers(&self, listings: Vec<Arc<StoreListing>>) -> Vec<Layer> {
        let layer = |(store, listing): (&Arc<dyn Store>, _)| {
            // A damaged journal must not hide the sessions, so the layer keeps the error.
            let (id, marks) = (store.id(), self.marks(store.id()));
            let seen = locked(&self.seen);
            let signs = seen.signs.get(id).cloned().unwrap_or_default();
            let open = seen.open.get(id).cloned().unwrap_or_default();
            Layer { store: id.clone(), access: store.access(), listing, marks, signs, open }
        };
        self.stores.iter().zip(listings).map(layer).collect()
    }

    pub(super) fn searching<'a>(&'a self, view: &'a View) -> Search<'a> {
        Search {
            view,
            catalog: &self.catalog,
            journal: &self.journal,
            stores: &self.stores,
            environment: &self.environment,
            compare: None,
        }
    }

    /// Fills the text index, newest first. If it is cancelled, the next call carries on.
    pub fn index(&self, progress: &Progress) -> Result<()> {
        self.index_all(Pace::Background, progress)
    }

    pub(super) fn index_all(&self, pace: Pace, progress: &Progress) -> Result<()> {
        let unindexed = self.index_where(|_| true, pace, progress)?;
        locked(&self.seen).unindexed = unindexed;
        Ok(())
    }

    pub(super) fn index_where(
        &self,
        wanted: impl Fn(&Session) -> bool,
        pace: Pace,
        progress: &Progress,
    ) -> Result<Vec<String>> {
        let others = self
            .stores
            .iter()
            .map(|store| &**store)
            .filter(|store| store.access() == Access::OtherProfile);
        let stores: Vec<&dyn Store> = self.current().chain(others).collect();
        self.rebuilding_if_damaged(|| self.catalog.index(&stores, &wanted, pace, progress))
    }

    /// Answers from the catalog as it is, however much of the index there is.
    pub fn search(&self, query: &Query, sort: Sort, progress: &Progress) -> Result<Results> {
        self.search_by(Ranking::WordsAndMeaning, query, sort, progress)
    }

    pub fn search_by(
        &self,
        ranking: Ranking,
        query: &Query,
        sort: Sort,
        progress: &Progress,
    ) -> Result<Results> {
        let mut results =
            self.rebuilding_if_damaged(|| self.run(ranking, query, sort, progress))?;
        if query.has_words() && !results.hits.is_empty() {
            self.count_trashed(query, &mut results, progress);
        }
        Ok(results)
    }

    /// Answers in full, first indexing whatever the answer depends on.
    pub fn find(&self, query: &Query, sort: Sort, progress: &Progress) -> Result<Results> {
        let needs_index = query.needs_index() || sort.needs_index();
        let mut results = self.rebuilding_if_damaged(|| {
            if needs_index {
                self.index_all(Pace::Urgent, progress)?;
            }
            self.run(Ranking::WordsAndMeaning, query, sort, progress)
        })?;
        if !needs_index {
            results.unindexed = 0;
        }
        Ok(results)
    }

    fn run(
        &self,
        ranking: Ranking,
        query: &Query,
        sort: Sort,
        progress: &Progress,
    ) -> Result<Results> {
        let view = self.view()?;
        let (mut query, mut unscanned, mut why_unscanned) =
            (Cow::Borrowed(query), Vec::new(), Vec::new());
        if query.asks_about_secrets() {
            (unscanned, why_unscanned) = self.answer_has_secret(&view, query.to_mut(), progress)?;
        }
        let query = &*query;
        let source = query.like().map(|reference| self.resolve(reference)).transpose()?;
        let compare = |query: &Query, leaders: &[usize]| {
            self.compare_by_meaning(&view, query, source.as_ref(), leaders, progress)
        };
        let mut search = self.searching(&view);
        if ranking == Ranking::WordsAndMeaning && query.has_words() && self.has_model() {
            search.compare = Some(&compare);
        }
        let mut results = match &source {
            Some(session) => {
                let transcript = self.transcript(session, Depth::Said)?;
                search.run(&query.about(session, &transcript), sort, progress)?
            }
            None => search.run(query, sort, progress)?,
        };
        if results.hits.is_empty() && query.has_words() && query.like().is_none() {
            self.count_trashed(query, &mut results, progress);
            // The spelling is not in doubt if it matches out of view, or may match what is unread.
            if results.out_of_view == OutOfView::default() {
                let mut guessed = None;
                if results.unindexed == 0 {
                    guessed = search.retry(query, sort, progress)?;
                }
                // An unreadable transcript never reaches the index, so there is no waiting for it.
                if guessed.is_none() && (results.unindexed == 0 || self.why_unindexed().is_some()) {
                    guessed = search.partial(query, sort, progress)?;
                }
                results = guessed.map_or(results, |next| Results { is_fallback: true, ..next });
            }
        }
        if query.needs_index() {
            results.notes.extend(locked(&self.seen).unindexed.iter().take(3).cloned());
        }
        results.undecided.extend(unscanned);
        results.notes.extend(why_unscanned);
        if let Some(sessions) = partly_read(&results) {
            results.notes.push(format!("the search may have missed something in {sessions}"));
        }
        Ok(results)
    }

    fn count_trashed(&self, query: &Query, results: &mut Results, progress: &Progress) {
        match self.count_in_trash(query, progress) {
            Ok(count) => results.out_of_view.trash = count,
            Err(error) => results.notes.push(format!("the trash was not searched: {error}")),
        }
    }

    pub fn session(&self, key: &Key) -> Result<Option<Arc<Session>>> {
        Ok(self.view()?.get(key).map(|(session, _)| session.clone()))
    }

    /// The sessions with their length, goal and outcome, reading those that the catalog lacks.
    pub fn describe(
        &self,
        sessions: &[Arc<Session>],
        progress: &Progress,
    ) -> Result<Vec<Described>> {
        self.rebuilding_if_damaged(|| {
            let view = self.view()?;
            let listed = view.get_all(sessions).into_iter().flatten();
            let lacking: HashSet<&Key> =
                listed.filter(|(now, _)| !now.is_indexed()).map(|(now, _)| &now.key).collect();
            if !lacking.is_empty() {
                self.index_where(|session| lacking.contains(&session.key), Pace::Urgent, progress)?;
            }
            self.described_in(&*self.view()?, sessions)
        })
    }

    pub(super) fn described_in(
        &self,
        view: &View,
        sessions: &[Arc<Session>],
    ) -> Result<Vec<Described>> {
        let listed = view.get_all(sessions);
        let numbers: Vec<_> = listed.iter().map(|found| found.map(|(_, number)| number)).collect();
        let current = sessions
            .iter()
            .zip(listed)
            .map(|(session, found)| found.map_or(session, |(now, _)| now).clone());
        let summaries = self.catalog.summaries(&numbers)?;
        Ok(current
            .zip(summaries)
            .map(|(session, summary)| Described { session, summary })
            .collect())
    }

    /// From the store, never from the catalog.
    pub fn transcript(&self, session: &Session, depth: Depth) -> Result<Transcript> {
        let store = self.store(&session.key.store)?;
        store
            .reader()
            .and_then(|mut reader| reader.transcript(session, depth))
            .map_err(|cause| unreadable(store, cause))
    }

    /// Reads many transcripts in one visit to each store. They come grouped by store.
    pub(super) fn each_transcript(
        &self,
        sessions: &[&Session],
        depth: Depth,
        mut each: impl FnMut(usize, Result<Transcript>) -> Result<()>,
    ) -> Result<()> {
        for store in &self.stores {
            let mut reader = None;
            for (at, session) in
                sessions.iter().enumerate().filter(|(_, session)| session.key.store == *store.id())
            {
                let reader = reader
                    .get_or_insert_with(|| store.reader())
                    .as_mut()
                    .map_err(|error| error.clone());
                each(
                    at,
                    reader
                        .and_then(|reader| reader.transcript(session, depth))
                        .map_err(|cause| unreadable(&**store, cause)),
                )?;
            }
        }
        Ok(())
    }
}
