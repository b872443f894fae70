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

/// Tries each way of naming in turn. Within one way, an earlier group of sessions wins.
fn pick(reference: &str, groups: &[Vec<&Arc<Session>>]) -> Result<Named> {
    let is_link = reference.starts_with("@session:")
        || AGENTS.iter().any(|agent| {
            reference.strip_prefix(agent.name).is_some_and(|rest| rest.starts_with([':', '@']))
        });
    // The id in a link, if the link is to this session's store; else the whole REF.
    let id_for = |session: &Session| -> Option<&str> {
        let store = &session.key.store;
        let id = match is_link {
            true => reference
                .strip_prefix(&store.link_prefix())
                .or_else(|| reference.strip_prefix(store.agent())?.strip_prefix(':')),
            false => Some(reference),
        };
        id.filter(|id| !id.is_empty())
    };
    let ways: [&dyn Fn(&Session) -> bool; 4] = [
        &|session| {
            id_for(session).is_some_and(|id| {
                session.key.id.as_str() == id || session.ids().any(|own| own.as_str() == id)
            })
        },
        &|session| session.titles().any(|title| title == reference),
        &|session| {
            id_for(session)
                .is_some_and(|id| session.sub_agents.iter().any(|own| own.as_str() == id))
        },
        &|session| {
            id_for(session).is_some_and(|id| session.ids().any(|own| own.as_str().starts_with(id)))
        },
    ];
    for way in ways {
        for group in groups {
            let found: Vec<_> = group.iter().filter(|session| way(session)).collect();
            match found[..] {
                [] => {}
                [&session] => {
                    let sub_agent = session
                        .sub_agents
                        .iter()
                        .find(|own| Some(own.as_str()) == id_for(session))
                        .cloned();
                    return Ok(sub_agent.map_or_else(
                        || Named::Session(session.clone()),
                        |id| Named::SubAgent { owner: session.clone(), id },
                    ));
                }
                _ => {
                    let line = |session: &&&Arc<Session>| {
                        format!(
                            "\n  {}  {}",
                            session.key,
                            text::excerpt(session.title.as_deref().unwrap_or("(untitled)"), 50)
                        )
                    };
                    let lines: String = found.iter().take(CANDIDATES_SHOWN).map(line).collect();
                    let more = if found.len() > CANDIDATES_SHOWN { "\n  …" } else { "" };
                    let message = format!(
                        "{} is ambiguous; name one of these {}:{lines}{more}",
                        text::quoted(reference),
                        format::count(found.len(), "session")
                    );
                    return Err(Error::refused(message));
                }
            }
        }
    }
    Err(Error::not_found(format!(
        "no session has the id or exact title {}",
        text::quoted(reference)
    ))
    .hint("find it with `librarian list WORDS`"))
}
