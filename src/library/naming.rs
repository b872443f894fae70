//! From a REF, as the user types it, to one session. Nothing here matches fuzzily.

use std::sync::Arc;

use super::Library;
use crate::session::{Error, ErrorKind, Result, Session, SessionId, format, text};
use crate::store::AGENTS;

const CANDIDATES_SHOWN: usize = 10;

/// What a REF names.
pub enum Named {
    Session(Arc<Session>),
    SubAgent { owner: Arc<Session>, id: SessionId },
}

impl Library {
    /// Reaches archived and hidden sessions, and other profiles if this one has no match.
    pub fn name(&self, reference: &str) -> Result<Named> {
        let view = self.view()?;
        let (elsewhere, here): (Vec<_>, Vec<_>) =
            view.sessions.iter().partition(|session| view.is_of_other_profile(session));
        match pick(reference, &[here, elsewhere]) {
            Err(error)
                if error.kind == ErrorKind::NotFound && self.resolve_trashed(reference).is_ok() =>
            {
                let message = format!("{} is in the trash", text::quoted(reference));
                Err(Error::not_found(message).hint("`librarian trash restore` brings it back"))
            }
            named => named,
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
        let trashed = self.trash(&super::Query::default())?;
        let mut seen = std::collections::HashSet::new();
        let sessions = trashed
            .iter()
            .map(|copy| &copy.session)
            .filter(|session| seen.insert(&session.key))
            .collect();
        pick(reference, &[sessions]).and_then(Named::session).map_err(|error| match error.kind {
            ErrorKind::NotFound => Error::not_found(format!(
                "nothing in the trash is named {}",
                text::quoted(reference)
            ))
            .hint("`librarian trash` lists it"),
            _ => error,
        })
    }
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
pub(super) enum Way {
    Id,
    Title,
    SubAgent,
    IdPrefix,
}

pub(super) struct Reference<'a> {
    typed: &'a str,
    is_link: bool,
}

impl<'a> Reference<'a> {
    pub fn new(typed: &'a str) -> Self {
        let is_link = typed.starts_with("@session:")
            || AGENTS.iter().any(|agent| {
                typed.strip_prefix(agent.name).is_some_and(|rest| rest.starts_with([':', '@']))
            });
        Self { typed, is_link }
    }

    pub fn names(&self, session: &Session, way: Way) -> bool {
        match (way, self.id_for(session)) {
            (Way::Title, _) => session.titles().any(|title| title == self.typed),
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
            (Way::IdPrefix, Some(id)) => session.ids().any(|own| own.as_str().starts_with(id)),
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
                    .filter(|_| store.alias().is_none())
            }),
            false => Some(typed),
        };
        id.filter(|id| !id.is_empty())
    }
}

/// A line for each of the first few sessions, each after a line break.
pub(super) fn listed<'a>(sessions: impl ExactSizeIterator<Item = &'a Arc<Session>>) -> String {
    let more = if sessions.len() > CANDIDATES_SHOWN { "\n  …" } else { "" };
    let line = |session: &Arc<Session>| {
        let title = text::excerpt(session.title.as_deref().unwrap_or("(untitled)"), 50);
        format!("\n  {}  {title}", session.key)
    };
    sessions.take(CANDIDATES_SHOWN).map(line).collect::<String>() + more
}

pub fn ambiguous<'a>(typed: &str, found: impl ExactSizeIterator<Item = &'a Arc<Session>>) -> Error {
    let (typed, count) = (text::quoted(typed), format::count(found.len(), "session"));
    Error::refused(format!("{typed} is ambiguous; name one of these {count}:{}", listed(found)))
}

/// Tries each way of naming in turn. Within one way, an earlier group of sessions wins.
fn pick(reference: &str, groups: &[Vec<&Arc<Session>>]) -> Result<Named> {
    let parsed = Reference::new(reference);
    for way in [Way::Id, Way::Title, Way::SubAgent, Way::IdPrefix] {
        for group in groups {
            let found: Vec<_> = group.iter().filter(|session| parsed.names(session, way)).collect();
            match found[..] {
                [] => {}
                [&session] => {
                    let sub_agent = session
                        .sub_agents
                        .iter()
                        .find(|own| Some(own.as_str()) == parsed.id_for(session))
                        .cloned();
                    return Ok(sub_agent.map_or_else(
                        || Named::Session(session.clone()),
                        |id| Named::SubAgent { owner: session.clone(), id },
                    ));
                }
                _ => return Err(ambiguous(reference, found.into_iter().copied())),
            }
        }
    }
    Err(Error::not_found(format!(
        "no session has the id or exact title {}",
        text::quoted(reference)
    ))
    .hint("find it with `librarian list WORDS`"))
}
