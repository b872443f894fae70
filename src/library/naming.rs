//! From a REF, as the user types it, to one session. Nothing here matches fuzzily.

use std::collections::HashSet;
use std::sync::Arc;

use super::Library;
use crate::catalog::Pace;
use crate::session::{
    Change, Error, ErrorKind, Key, PROFILE_LINK, Progress, Result, Session, SessionId, format, text,
};
use crate::store::AGENTS;

/// The hint when a REF names nothing.
pub const FIND_IT: &str = "find it with `librarian list WORDS`";
const CANDIDATES_SHOWN: usize = 10;

/// What a REF names.
pub enum Named {
    Session(Arc<Session>),
    SubAgent { owner: Arc<Session>, id: SessionId },
}

/// Where a REF is looked for.
#[derive(Clone, Copy)]
pub enum Among<'a> {
    /// Archived and hidden sessions too, and other profiles if this one has no match.
    List,
    Trash,
    /// The trash, with the copies that it does not list.
    Copies,
    /// Rows of the plan or the log, whose sessions may not be in any store. `place` says which.
    Changes {
        rows: &'a [&'a Change],
        place: &'a str,
    },
}

impl Library {
    pub fn name(&self, reference: &str) -> Result<Named> {
        self.name_among(reference, Among::List)
    }

    pub fn key_among(&self, reference: &str, among: Among<'_>) -> Result<Key> {
        Ok(self.name_among(reference, among)?.session()?.key.clone())
    }

    fn name_among(&self, reference: &str, among: Among<'_>) -> Result<Named> {
        let quoted = text::quoted(reference);
        match among {
            Among::List => {
                if let Some(named) = self.pick_listed(reference, &Way::STORED)? {
                    return Ok(named);
                }
                // Else a repeated `delete TITLE` could hit another session that has it as a label.
                let trashed = self.resolve_trashed(reference).ok();
                let parsed = Reference::new(reference);
                let is_stored =
                    |it: &Arc<Session>| Way::STORED.iter().any(|&way| parsed.names(it, way));
                if !trashed.as_ref().is_some_and(is_stored) {
                    self.make_labels(&parsed, &Progress::default())?;
                    if let Some(named) = self.pick_listed(reference, &[Way::Label])? {
                        return Ok(named);
                    }
                }
                Err(self.unless_unread(match trashed {
                    Some(_) => in_the_trash(reference),
                    None => {
                        Error::not_found(format!("no session has the id or exact title {quoted}"))
                            .hint(FIND_IT)
                    }
                }))
            }
            Among::Trash | Among::Copies => {
                let contents = self.trash_contents()?;
                let copies = (contents.copies.iter())
                    .filter(|copy| copy.kind.is_listed() || matches!(among, Among::Copies));
                let sessions = copies.map(|copy| &copy.session).collect();
                let ways = [&Way::STORED[..], &[Way::Label]].concat();
                pick(reference, &[sessions], &ways)?.ok_or_else(|| {
                    Error::not_found(format!("nothing in the trash is named {quoted}"))
                        .hint("`librarian trash` lists it")
                })
            }
            Among::Changes { rows, place } => {
                // A row has its session's id and title. For any other name, the session is needed.
                let stubs: Vec<Arc<Session>> = rows.iter().map(|row| stub(row)).collect();
                let exact = pick(reference, &[stubs.iter().collect()], &[Way::Id, Way::Title]);
                if let Ok(Some(named)) = exact {
                    return Ok(named);
                }
                self.look_once()?;
                let session = self.resolve(reference).or_else(|error| {
                    self.resolve_trashed(reference).map_err(|_| exact.err().unwrap_or(error))
                })?;
                match rows.iter().any(|row| row.key == session.key) {
                    true => Ok(Named::Session(session)),
                    false => Err(Error::not_found(format!("{place} has no change to {quoted}"))),
                }
            }
        }
    }

    fn pick_listed(&self, reference: &str, ways: &[Way]) -> Result<Option<Named>> {
        let view = self.view()?;
        let (elsewhere, here): (Vec<_>, Vec<_>) =
            view.sessions.iter().partition(|session| view.is_of_other_profile(session));
        pick(reference, &[here, elsewhere], ways)
    }

    /// Labels every untitled session, as only then can we tell whether a label is ambiguous.
    pub(super) fn make_labels(&self, reference: &Reference<'_>, progress: &Progress) -> Result<()> {
        if !reference.is_link {
            self.index_where(Session::needs_label, Pace::Urgent, progress)?;
        }
        Ok(())
    }

    /// Replaces a "not found" error while a store cannot be read, since the session may be there.
    pub(super) fn unless_unread(&self, error: Error) -> Error {
        match self.why_unread(true).filter(|_| error.kind == ErrorKind::NotFound) {
            Some(why) => Error::unreadable(format!("{}, but {why}", error.message)),
            None => error,
        }
    }

    pub fn resolve(&self, reference: &str) -> Result<Arc<Session>> {
        self.name(reference)?.session()
    }

    /// The session that the catalog lists under this first id, without a look at any store. An id
    /// never passes to another session, so a commit, which reads the store itself, can rely on it.
    pub fn listed_under_id(&self, reference: &str) -> Option<Arc<Session>> {
        let id: SessionId = reference.rsplit(['/', ':']).next()?.into();
        let listed = self.current().map(|store| self.catalog.listed(store.id(), &id));
        let listed = listed.collect::<Result<Vec<_>>>().ok()?.into_iter().flatten();
        let mut found = listed.filter(|session| Reference::new(reference).names(session, Way::Id));
        let is_sure = |session: &Arc<Session>| !session.shares_id || reference != id.as_str();
        found.next().filter(|session| is_sure(session) && found.next().is_none())
    }

    pub fn resolve_trashed(&self, reference: &str) -> Result<Arc<Session>> {
        self.name_among(reference, Among::Trash)?.session()
    }
}

/// As much of a session as a change holds.
fn stub(change: &Change) -> Arc<Session> {
    let Change { key, id, title, .. } = change;
    Arc::new(Session {
        key: key.clone(),
        id: id.clone(),
        title: title.clone(),
        ..Session::default()
    })
}

pub fn in_the_trash(name: &str) -> Error {
    Error::not_found(format!("{} is in the trash", text::quoted(name)))
        .hint("`librarian trash restore` brings it back")
}

impl Named {
    fn session(self) -> Result<Arc<Session>> {
        match self {
            Self::Session(session) => Ok(session),
            Self::SubAgent { owner, id } => Err(Error::refused(format!(
                "{id} is a sub-agent's record, and part of {}",
                owner.key
            ))
            .hint("name that session instead")),
        }
    }
}

/// A way in which some words can name a session.
#[derive(Clone, Copy)]
pub enum Way {
    Id,
    Title,
    /// By the id or title of a part that went to the trash with it.
    Part,
    SubAgent,
    IdPrefix,
    /// By the label that was made for it. A shared label names every session that has it.
    Label,
}

impl Way {
    /// By what its store has, in the order in which they are tried. A label comes after them all.
    const STORED: [Self; 5] = [Self::Id, Self::Title, Self::Part, Self::SubAgent, Self::IdPrefix];
}

/// A REF as it was typed.
pub struct Reference<'a> {
    typed: &'a str,
    is_link: bool,
}

impl<'a> Reference<'a> {
    pub fn new(typed: &'a str) -> Self {
        let is_link = typed.starts_with(PROFILE_LINK)
            || AGENTS.iter().any(|agent| {
                typed.strip_prefix(agent.name).is_some_and(|rest| rest.starts_with([':', '@']))
            });
        Self { typed, is_link }
    }

    pub fn names(&self, session: &Session, way: Way) -> bool {
        match (way, self.id_for(session)) {
            (Way::Title, _) => session.titles().any(|title| title == self.typed),
            (Way::Label, _) => labels(session).any(|label| label == self.typed),
            (Way::Part, id) => session.parts.iter().any(|part| {
                Some(part.id.as_str()) == id || part.title.as_deref() == Some(self.typed)
            }),
            (_, None) => false,
            // A link with the plain id is another session's, even once that has gone.
            (Way::Id | Way::IdPrefix, Some(id))
                if self.is_link && session.has_suffixed_key() && id == session.id.as_str() =>
            {
                false
            }
            (Way::Id, Some(id)) => {
                session.key.id.as_str() == id || session.ids().any(|own| own.as_str() == id)
            }
            (Way::SubAgent, Some(id)) => session.sub_agents.iter().any(|own| own.as_str() == id),
            (Way::IdPrefix, Some(id)) => {
                session.ids_with_parts().any(|own| own.as_str().starts_with(id))
            }
        }
    }

    /// The id in a link, if the link is to this session's store; else the whole REF.
    fn id_for(&self, session: &Session) -> Option<&'a str> {
        let (typed, store) = (self.typed, &session.key.store);
        let id = match self.is_link {
            true => typed.strip_prefix(&store.link_prefix()).or_else(|| {
                typed
                    .strip_prefix(store.agent())?
                    .strip_prefix(':')
                    .filter(|_| store.is_in_own_home())
            }),
            false => Some(typed),
        };
        id.filter(|id| !id.is_empty())
    }
}

/// The label that the list shows, if it is not a title, and the one that it shares with its twins.
pub(super) fn labels(session: &Session) -> impl Iterator<Item = &str> {
    session.made_label().into_iter().flat_map(|shown| [Some(shown), session.opening()]).flatten()
}

/// A line for each of the first few sessions, each after a line break.
pub(super) fn listed<'a>(sessions: impl ExactSizeIterator<Item = &'a Arc<Session>>) -> String {
    let more = if sessions.len() > CANDIDATES_SHOWN { "\n  …" } else { "" };
    let line = |session: &Arc<Session>| {
        let title = text::excerpt(session.label(), 100);
        format!("\n  {}  {title}", session.key)
    };
    sessions.take(CANDIDATES_SHOWN).map(line).collect::<String>() + more
}

pub fn ambiguous<'a>(typed: &str, found: impl ExactSizeIterator<Item = &'a Arc<Session>>) -> Error {
    let (typed, count) = (text::quoted(typed), format::count(found.len(), "session"));
    Error::refused(format!("{typed} is ambiguous; name one of these {count}:{}", listed(found)))
}

/// Tries each way of naming in turn. Within one way, an earlier group of sessions wins.
fn pick(reference: &str, groups: &[Vec<&Arc<Session>>], ways: &[Way]) -> Result<Option<Named>> {
    let parsed = Reference::new(reference);
    for &way in ways {
        for group in groups {
            // The trash and the log can hold one session several times.
            let mut seen = HashSet::new();
            let named = group.iter().copied().filter(|session| parsed.names(session, way));
            let mut named: Vec<_> = named.filter(|session| seen.insert(&session.key)).collect();
            // A fork into another agent has its original's label as its title, so that names both.
            if let (Way::Title, &[fork]) = (way, &named[..])
                && let Some(original) = &fork.carried_from
            {
                let is_original = |it: &&Arc<Session>| {
                    parsed.names(it, Way::Label) && it.key.to_string() == *original
                };
                named.extend(group.iter().copied().find(is_original));
            }
            // A session's own link means that session, though it could name one in another store.
            if named.iter().any(|session| session.key.to_string() == reference) {
                named.retain(|session| reference.starts_with(&session.key.store.link_prefix()));
            }
            match named[..] {
                [] => {}
                [session] => {
                    let mut sub_agents = session.sub_agents.iter();
                    let id = parsed.id_for(session);
                    return Ok(Some(match sub_agents.find(|own| Some(own.as_str()) == id) {
                        Some(id) => Named::SubAgent { owner: session.clone(), id: id.clone() },
                        None => Named::Session(session.clone()),
                    }));
                }
                ref several => return Err(ambiguous(reference, several.iter().copied())),
            }
        }
    }
    Ok(None)
}
