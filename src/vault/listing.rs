//! The sessions that only the vault has, and the copies that hold what their session lacks.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Opened;
use super::index::Indexed;
use super::lineages::{Head, Hidden, TextHashes, state_of};
use crate::session::{
    Fingerprint, FolderMap, Key, Lineage, Order, Result, Session, SessionId, StoreId, Vaulted,
    format, text,
};

/// How many sessions a warning names.
const NAMED: usize = 5;
/// How much of its lineage tells a second copy from its session.
const SUFFIX_LENGTH: usize = 6;

#[derive(Default)]
pub struct Listing {
    pub sessions: Vec<Session>,
    pub warnings: Vec<String>,
}

/// A session that its store has, and a way to read it there.
pub type Present<'a> = (&'a Session, &'a dyn Fn() -> Result<TextHashes>);

/// What is never listed.
pub struct Unlisted {
    hidden: Arc<Hidden>,
    /// The trash lists these, as a pinned session's fuller copies.
    fuller: HashSet<Lineage>,
}

/// The id that a second copy's listed id was made from.
pub fn plain_id(id: &SessionId) -> Option<SessionId> {
    id.as_str().rsplit_once('@').map(|(plain, _)| plain.into())
}

impl Opened<'_> {
    pub(super) fn unlisted(&self) -> Result<Unlisted> {
        Ok(Unlisted { hidden: self.hidden()?, fuller: self.vault.journal.fuller_lineages()? })
    }

    /// `present` has each session of the store, under the id of its key and of each segment.
    pub(super) fn listing(
        &self,
        store: &StoreId,
        present: &HashMap<&SessionId, &Session>,
        read: &dyn Fn(&Session) -> Result<TextHashes>,
    ) -> Result<Listing> {
        let ids = self.index.read(|tables| tables.ids(store.agent(), self.membership.machine))?;
        let (unlisted, mut listing, mut behind) =
            (self.unlisted()?, Listing::default(), Vec::new());
        for (id, ours_began) in ids {
            let session = present.get(&id).copied();
            if session.is_some_and(|session| Some(session.started_at) == ours_began) {
                continue;
            }
            let (key, read) =
                (Key { store: store.clone(), id }, || read(session.ok_or_else(gone)?));
            let heads = self.heads_of(&key, &unlisted.hidden)?;
            let is_missed =
                |head: &&Head| head.is_behind && (session.is_none() || !self.is_local(&head.copy));
            behind.extend(heads.iter().find(is_missed).map(|head| head.copy.clone()));
            let present = session.map(|session| (session, &read as _));
            listing.sessions.extend(self.listed(&key, heads, present, &unlisted)?);
        }
        // A chain whose first segments were swept lives on under the id of its last.
        for row in listing.sessions.iter_mut().filter(|row| present.contains_key(&row.id)) {
            (row.id, row.earlier) = (row.key.id.clone(), Vec::new());
            row.digest = Fingerprint::of(&row.digest);
        }
        if !behind.is_empty() {
            let names = behind.iter().take(NAMED).map(|it| self.name_of(it));
            let more = if behind.len() > NAMED { ", …" } else { "" };
            listing.warnings.push(format!(
                "the vault's latest copy of {} is damaged or has not all arrived ({}{more}); `librarian vault verify` names all",
                format::count(behind.len(), "session"),
                names.collect::<Vec<_>>().join(", "),
            ));
        }
        Ok(listing)
    }

    /// The rows that the copies of one session give.
    pub(super) fn listed_for(
        &self,
        key: &Key,
        present: Option<Present<'_>>,
        unlisted: &Unlisted,
    ) -> Result<Vec<Session>> {
        self.listed(key, self.heads_of(key, &unlisted.hidden)?, present, unlisted)
    }

    fn listed(
        &self,
        key: &Key,
        heads: Vec<Head>,
        present: Option<Present<'_>>,
        unlisted: &Unlisted,
    ) -> Result<Vec<Session>> {
        let copies = heads.into_iter().map(|head| head.copy).filter(|it| it.is_whole);
        let (local, mut others): (Vec<_>, Vec<_>) = copies.partition(|it| self.is_local(it));
        others.order_by_key(|it| std::cmp::Reverse((it.copy.last_active, it.copy.bytes)));
        // A sync has compared this machine's copies with each other, attachments and all.
        let mut kept = local;
        // The session's own copy is the latest, even if that has been withdrawn.
        let all = present.map(|_| self.heads_of(key, &Hidden::default())).transpose()?;
        let latest = all.into_iter().flatten().map(|head| head.copy).find(|it| self.is_local(it));
        let mut current = latest.map(|it| it.copy.lineage);
        let stored = LazyCell::new(|| present.map(|(_, read)| read()));
        let is_stale = |session| kept.first().is_none_or(|it| it.copy.state != state_of(session));
        let asks_store = present.is_some_and(|(session, _)| is_stale(session));
        // A copy that cannot be read just now is listed, as it may hold anything.
        let is_in_store = |it: &Indexed| match (&*stored, self.texts_of(it)) {
            (Some(Ok(stored)), Ok(texts)) => stored.include(&texts),
            _ => false,
        };
        // Its id may have been used again since the last sync.
        if let Some(((session, _), own)) = present.zip(kept.first()).filter(|_| asks_store)
            && self.index.read(|tables| tables.listing(own))?.started_at != session.started_at
            && !is_in_store(own)
        {
            current = None;
        }
        for other in others {
            let holds = |holder, other| self.holds(holder, other).unwrap_or(false);
            if kept.iter().any(|it| holds(it, &other)) || (asks_store && is_in_store(&other)) {
                continue;
            }
            let is_held: Vec<bool> = kept.iter().map(|it| holds(&other, it)).collect();
            let mut is_held = is_held.into_iter();
            kept.retain(|_| is_held.next() != Some(true));
            kept.push(other);
        }
        kept.retain(|it| {
            current.take_if(|current| *current == it.copy.lineage).is_none()
                && !unlisted.fuller.contains(&it.copy.lineage)
        });
        let row = |(at, it)| self.row(key, it, at > 0 || present.is_some());
        kept.iter().enumerate().map(row).collect()
    }

    /// `is_second` if another row has the session's own key.
    fn row(&self, key: &Key, it: &Indexed, is_second: bool) -> Result<Session> {
        let (mut session, copy) = (self.index.read(|tables| tables.listing(it))?, &it.copy);
        session.key = key.clone();
        if is_second {
            let suffix: String = copy.lineage.0.chars().take(SUFFIX_LENGTH).collect();
            session.key.id = format!("{}@{suffix}", key.id).into();
            (session.id, session.earlier) = (session.key.id.clone(), Vec::new());
        }
        let cwd = session.cwd.take();
        session.cwd = cwd.clone().map(|cwd| self.home_map(it).apply(&cwd).unwrap_or(cwd));
        session.expires_at = None;
        session.vaulted = Some(Box::new(Vaulted {
            lineage: copy.lineage.clone(),
            machine: text::one_line(&copy.machine),
            key_id: key.id.clone(),
            cwd,
            for_pin: copy.for_pin,
        }));
        let place = (&session.key.id, &session.cwd);
        session.digest = Fingerprint::of(&(place, it.machine, copy.number, &copy.lineage));
        Ok(session)
    }

    /// Folders below its maker's home are at the same place below ours.
    pub(super) fn home_map(&self, it: &Indexed) -> FolderMap {
        FolderMap { from: it.copy.home.clone(), to: self.environment().home.clone() }
    }

    /// `claude:ID "Title" from laptop`.
    pub(super) fn name_of(&self, it: &Indexed) -> String {
        let key = Key { store: it.copy.store.clone(), id: it.copy.id.clone() };
        let title = self.index.read(|tables| tables.listing(it)).ok().and_then(|it| it.title);
        let title = title.map(|title| format!(" {}", text::quoted(&title))).unwrap_or_default();
        text::one_line(&format!("{key}{title} from {}", it.copy.machine))
    }
}

fn gone() -> crate::session::Error {
    crate::store::Refusal::Gone.into()
}
