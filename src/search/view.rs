//! The sessions that a query is matched against, at one moment: the catalog's listing or the
//! trash, with marks and signs of use laid over it.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::{HashMap, HashSet};

use super::found::Flags;
use super::trashed::TrashedTexts;
use crate::catalog::{Catalog, Field, Phrase, Postings, SessionNumber, StoreListing, Term};
use crate::journal::{Marks, StepId};
use crate::panes::{self, Open};
use crate::session::{Error, Fingerprint, Key, Result, Session, SessionId, StoreId, Time, words};
use crate::store::Access;

const REMEMBERED_PHRASES: usize = 64;

/// One store's part of a view.
#[derive(Clone)]
pub struct Layer {
    pub store: StoreId,
    pub access: Access,
    pub listing: Arc<StoreListing>,
    pub marks: Result<Arc<Marks>>,
    pub signs: Arc<std::collections::HashMap<SessionId, String>>,
    pub open: Arc<Open>,
}

pub struct View {
    layers: Vec<Layer>,
    /// Present if this is a view of the trash.
    pub(super) trash: Option<TrashedTexts>,
    /// Most recently active first.
    pub sessions: Vec<Arc<Session>>,
    numbers: Vec<SessionNumber>,
    // What follows is worked out when it is first needed, which a plain listing never does.
    by_number: OnceLock<Vec<u32>>,
    by_key: OnceLock<HashMap<Key, usize>>,
    segments: OnceLock<HashSet<Key>>,
    briefs: OnceLock<Vec<Brief>>,
    titles: OnceLock<Titles>,
    /// Cached lookups: while a query is typed, all but its last word stay the same.
    phrases: Mutex<HashMap<(Phrase, Field), Flags>>,
    terms: Mutex<HashMap<Term, Arc<Postings>>>,
    lengths: OnceLock<Vec<usize>>,
}

/// The fields that every search reads, copied into one array, which is quicker to scan than the
/// sessions themselves.
pub(super) struct Brief {
    pub last_active: Time,
    pub cwd: Fingerprint,
    pub archived: bool,
    pub hidden: bool,
    pub hidden_by_source: bool,
    pub is_of_other_profile: bool,
    pub is_open: bool,
    pub is_indexed: bool,
    pub is_partly_read: bool,
    pub has_earlier: bool,
}

/// Every title, folded, in one text that is quick to search.
pub struct Titles {
    text: String,
    /// Where each starts, and where the last ends.
    starts: Vec<usize>,
    words: OnceLock<HashSet<Fingerprint>>,
}

impl Layer {
    fn is(&self, other: &Self) -> bool {
        let is_shared = matches!((&self.marks, &other.marks), (Ok(a), Ok(b)) if Arc::ptr_eq(a, b));
        Arc::ptr_eq(&self.listing, &other.listing)
            && (is_shared || self.marks == other.marks)
            && self.signs == other.signs
            && self.open == other.open
    }

    fn overlaid(&self, session: &Arc<Session>) -> Arc<Session> {
        let mut session = session.clone();
        if let Ok(marks) = &self.marks
            && let Some(mark) = marks.get(&session.key.id)
        {
            mark.lay_over(Arc::make_mut(&mut session));
        }
        if !self.signs.is_empty()
            && let Some(sign) = session.sign_among(&self.signs)
        {
            Arc::make_mut(&mut session).live_sign = Some(sign);
        }
        if !self.open.is_empty()
            && let Some(place) = panes::place_of(&session, &self.open).cloned()
        {
            let session = Arc::make_mut(&mut session);
            session.live_sign.get_or_insert_with(|| panes::sign(&self.store, place.pid));
            session.open_in = Some(place);
        }
        session
    }
}

impl View {
    pub fn new(layers: Vec<Layer>) -> Self {
        let mut all =
            Vec::with_capacity(layers.iter().map(|layer| layer.listing.sessions.len()).sum());
        for layer in &layers {
            let listed = layer.listing.sessions.iter().zip(&layer.listing.numbers);
            all.extend(
                listed.map(|(session, &number)| {
                    (session.last_active, layer.overlaid(session), number)
                }),
            );
        }
        all.sort_by(|(time_a, a, _), (time_b, b, _)| {
            time_b.cmp(time_a).then_with(|| (b.started_at, &b.id).cmp(&(a.started_at, &a.id)))
        });
        let (sessions, numbers) =
            all.into_iter().map(|(_, session, number)| (session, number)).unzip();
        Self {
            layers,
            trash: None,
            sessions,
            numbers,
            by_number: OnceLock::new(),
            by_key: OnceLock::new(),
            segments: OnceLock::new(),
            briefs: OnceLock::new(),
            titles: OnceLock::new(),
            phrases: Mutex::default(),
            terms: Mutex::default(),
            lengths: OnceLock::new(),
        }
    }

    /// A view of these copies, with a layer for each store.
    pub fn of_trash(
        stores: Vec<(StoreId, Result<Arc<Marks>>)>,
        copies: Vec<(StepId, Arc<Session>)>,
    ) -> Self {
        let layer = |(store, marks)| {
            let mut listing = StoreListing::default();
            let own = (0..).zip(&copies).filter(|(_, (_, session))| session.key.store == store);
            (listing.numbers, listing.sessions) =
                own.map(|(at, (_, session))| (SessionNumber(at), session.clone())).unzip();
            let (listing, signs, open) = (Arc::new(listing), Arc::default(), Arc::default());
            Layer { store, access: Access::Current, listing, marks, signs, open }
        };
        let view = Self::new(stores.into_iter().map(layer).collect());
        let steps = view.numbers.iter().map(|number| copies[number.0 as usize].0).collect();
        Self { trash: Some(TrashedTexts::new(steps)), ..view }
    }

    /// Whether it is a view of just these copies.
    pub fn is_of_copies(&self, steps: impl Iterator<Item = StepId>) -> bool {
        let own = self.trash.as_ref().map(|trash| trash.steps.iter().copied().collect());
        own == Some(steps.collect::<HashSet<_>>())
    }

    /// The copies that these sessions of a view of the trash stand for.
    pub fn steps_of(&self, sessions: &[Arc<Session>]) -> impl Iterator<Item = StepId> {
        let wanted: HashSet<_> = sessions.iter().map(Arc::as_ptr).collect();
        let all = self.sessions.iter().zip(self.trash.iter().flat_map(|trash| &trash.steps));
        all.filter(move |(it, _)| wanted.contains(&Arc::as_ptr(it))).map(|(_, &step)| step)
    }

    /// Fails if some sessions may have marks that they do not show.
    pub fn require_marks(&self) -> Result<()> {
        self.layers.iter().find_map(|layer| layer.marks.as_ref().err()).map_or(Ok(()), |error| {
            let message = format!("pins, tags and archive marks are not known: {}", error.message);
            Err(Error { message, ..error.clone() })
        })
    }

    pub fn is_of(&self, layers: &[Layer]) -> bool {
        self.layers.len() == layers.len()
            && self.layers.iter().zip(layers).all(|(old, new)| old.is(new))
    }

    pub fn stores(&self) -> impl Iterator<Item = &StoreId> {
        self.layers.iter().map(|layer| &layer.store)
    }

    pub fn is_of_other_profile(&self, session: &Session) -> bool {
        self.layers
            .iter()
            .any(|layer| layer.access == Access::OtherProfile && layer.store == session.key.store)
    }

    pub fn get(&self, key: &Key) -> Option<(&Arc<Session>, SessionNumber)> {
        let keyed = || {
            self.sessions
                .iter()
                .enumerate()
                .map(|(at, session)| (session.key.clone(), at))
                .collect()
        };
        // The sessions asked for are mostly those at the top, and this spares them the whole map.
        let near_top = self
            .sessions
            .iter()
            .take(64)
            .position(|session| session.key.id == key.id && session.key == *key);
        let at = near_top.or_else(|| self.by_key.get_or_init(keyed).get(key).copied())?;
        Some((&self.sessions[at], self.numbers[at]))
    }

    /// Whether a session has this key, or had it until it was joined to its earlier segments.
    pub fn has_segment(&self, key: &Key) -> bool {
        let all = || {
            let chains = self.sessions.iter().filter(|session| !session.earlier.is_empty());
            let keys = chains.flat_map(|chain| {
                chain.ids().map(|id| Key { store: chain.key.store.clone(), id: id.clone() })
            });
            keys.collect()
        };
        self.get(key).is_some() || self.segments.get_or_init(all).contains(key)
    }

    /// As `get` for each. Most are this view's own `Arc`s, which are found by address, not by key.
    pub fn get_all(
        &self,
        sessions: &[Arc<Session>],
    ) -> Vec<Option<(&Arc<Session>, SessionNumber)>> {
        let mut own: HashMap<_, _> = sessions.iter().map(|it| (Arc::as_ptr(it), None)).collect();
        for (session, &number) in self.sessions.iter().zip(&self.numbers) {
            own.entry(Arc::as_ptr(session)).and_modify(|found| *found = Some((session, number)));
        }
        sessions.iter().map(|it| own[&Arc::as_ptr(it)].or_else(|| self.get(&it.key))).collect()
    }

    /// In step with the sessions.
    pub(super) fn briefs(&self) -> &[Brief] {
        let brief = |session: &Arc<Session>| Brief {
            last_active: session.last_active,
            cwd: Fingerprint::of(&session.cwd.as_ref().map(|cwd| cwd.as_os_str())),
            archived: session.archived,
            hidden: session.hidden,
            hidden_by_source: session.hidden_by_source,
            is_of_other_profile: self.is_of_other_profile(session),
            is_open: session.open_in.is_some(),
            is_indexed: session.is_indexed(),
            is_partly_read: session.is_partly_read(),
            has_earlier: !session.earlier.is_empty() || !session.parts.is_empty(),
        };
        self.briefs.get_or_init(|| self.sessions.iter().map(brief).collect())
    }

    pub(super) fn titles(&self) -> &Titles {
        self.titles.get_or_init(|| {
            let mut titles =
                Titles { text: String::new(), starts: vec![0], words: OnceLock::new() };
            for session in &self.sessions {
                titles.text.push(' ');
                words::fold_into(session.title.as_deref().unwrap_or_default(), &mut titles.text);
                titles.text.push('\n');
                titles.starts.push(titles.text.len());
            }
            titles
        })
    }

    pub(super) fn containing(
        &self,
        catalog: &Catalog,
        phrase: &Phrase,
        field: Field,
    ) -> Result<Flags> {
        let remembered = || self.phrases.lock().unwrap_or_else(PoisonError::into_inner);
        let asked = (phrase.clone(), field);
        if let Some(flags) = remembered().get(&asked) {
            return Ok(flags.clone());
        }
        let flags = self.flag(&catalog.containing(phrase, field)?);
        let mut remembered = remembered();
        if remembered.len() >= REMEMBERED_PHRASES {
            remembered.clear();
        }
        remembered.insert(asked, flags.clone());
        Ok(flags)
    }

    /// In step with the terms. Only those that were last asked for are remembered.
    pub(super) fn postings(
        &self,
        catalog: &Catalog,
        terms: &[&Term],
    ) -> Result<Vec<Arc<Postings>>> {
        let mut known = self.terms.lock().unwrap_or_else(PoisonError::into_inner);
        let terms = terms.iter().copied();
        known.retain(|old, _| terms.clone().any(|term| term == old));
        let missing: Vec<&Term> = terms.clone().filter(|term| !known.contains_key(term)).collect();
        if !missing.is_empty() {
            let found = catalog.postings(&missing)?.into_iter().map(Arc::new);
            known.extend(missing.into_iter().cloned().zip(found));
        }
        Ok(terms.map(|term| known.get(term).cloned().unwrap_or_default()).collect())
    }

    /// How many words of each session are in the index.
    pub(super) fn lengths(&self, catalog: &Catalog) -> Result<&[usize]> {
        if let Some(lengths) = self.lengths.get() {
            return Ok(lengths);
        }
        let mut lengths = vec![0; self.sessions.len()];
        for (number, length) in catalog.lengths()? {
            self.position(number).into_iter().for_each(|at| lengths[at] += length);
        }
        Ok(self.lengths.get_or_init(|| lengths))
    }

    /// Where that session of the catalog is among this view's.
    pub(super) fn position(&self, number: SessionNumber) -> Option<usize> {
        let slot = |number: SessionNumber| usize::try_from(number.0).unwrap_or_default();
        let by_number = self.by_number.get_or_init(|| {
            let mut by_number =
                vec![u32::MAX; self.numbers.iter().max().map_or(0, |&highest| slot(highest) + 1)];
            self.numbers.iter().zip(0..).for_each(|(&number, at)| by_number[slot(number)] = at);
            by_number
        });
        by_number.get(slot(number)).filter(|&&at| at != u32::MAX).map(|&at| at as usize)
    }

    pub(super) fn flag(&self, numbers: &[SessionNumber]) -> Flags {
        let mut flags = vec![false; self.sessions.len()];
        numbers.iter().filter_map(|&number| self.position(number)).for_each(|at| flags[at] = true);
        Arc::new(flags)
    }
}

impl Titles {
    /// With a space before and after every word.
    pub fn get(&self, at: usize) -> &str {
        &self.text[self.starts[at]..self.starts[at + 1] - 1]
    }

    pub fn has_word(&self, word: &str) -> bool {
        self.words
            .get_or_init(|| self.text.split_whitespace().map(Fingerprint::of).collect())
            .contains(&Fingerprint::of(word))
    }

    pub fn containing(&self, needle: &str) -> Vec<bool> {
        let mut flags = vec![false; self.starts.len() - 1];
        let mut at = 0;
        for found in memchr::memmem::find_iter(self.text.as_bytes(), needle) {
            while self.starts[at + 1] <= found {
                at += 1;
            }
            flags[at] = true;
        }
        flags
    }
}
