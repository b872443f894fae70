//! Where to go back to when no name is given.

use std::sync::Arc;

use super::Library;
use crate::panes;
use crate::resume::{Breadcrumbs, Terminal};
use crate::search::View;
use crate::session::{Error, Key, Order, Result, Session, SessionId, Time};
use crate::sightings::{Sighting, Sightings, Source};
use crate::store::Sequel;

/// The candidates to resume. No list is empty, and the first of each is the best guess.
pub enum Last {
    OfTerminal(Arc<Session>),
    /// The last that is known of this terminal, then those of its folder to which its agent may
    /// have gone on unseen, latest first.
    PerhapsOfTerminal(Vec<Arc<Session>>),
    /// Latest first, but those that are open elsewhere last.
    OfFolder(Vec<Arc<Session>>),
    Anywhere(Arc<Session>),
}

/// A session ran in this terminal at that time.
struct Memory {
    session: Arc<Session>,
    time: Time,
    /// A hook would have told us of a later one.
    is_hooked: bool,
}

impl Library {
    /// The last session that is known to have run in this terminal.
    pub fn terminal_session(&self) -> Result<Option<Arc<Session>>> {
        let sightings = Sightings::new(&self.environment).all();
        Ok(self.recall(&*self.view()?, &sightings).map(|memory| memory.session))
    }

    /// This terminal's session, else those of this folder, else the latest of all.
    pub fn last(&self) -> Result<Last> {
        let (view, sightings) = (self.view()?, Sightings::new(&self.environment).all());
        let mut listed = view.sessions.iter().filter(|session| {
            let is_scheduled =
                self.store(&session.key.store).is_ok_and(|it| it.is_scheduled(session));
            !(session.archived
                || session.hidden
                || is_scheduled
                || view.is_of_other_profile(session))
        });
        if let Some(memory) = self.recall(&view, &sightings) {
            let later = listed.filter(|session| memory.may_lead_to(session, &sightings));
            let sessions: Vec<_> = [&memory.session].into_iter().chain(later).cloned().collect();
            return Ok(match sessions.len() {
                1 => Last::OfTerminal(memory.session),
                _ => Last::PerhapsOfTerminal(sessions),
            });
        }
        let is_here = |session: &&Arc<Session>| session.cwd.as_ref() == Some(&self.environment.cwd);
        let mut here: Vec<_> = listed.clone().filter(is_here).cloned().collect();
        here.order_by_key(|session| session.open_in.is_some());
        if !here.is_empty() {
            return Ok(Last::OfFolder(here));
        }
        listed.next().cloned().map(Last::Anywhere).ok_or_else(|| {
            let hint = "`librarian resume NAME --create-if-missing` starts one";
            self.unless_unread(Error::not_found("there is no session to resume").hint(hint))
        })
    }

    /// The newest of this terminal's sightings and breadcrumbs whose session is still there.
    fn recall(&self, view: &View, sightings: &[Sighting]) -> Option<Memory> {
        let terminal = Terminal::of_process(&self.environment)?;
        let is_confined = self.given.1.profile.is_some();
        let find = |key: &Key| {
            let has_id = |session: &&Arc<Session>| {
                let is_segment =
                    !session.has_suffixed_key() && session.ids().any(|id| *id == key.id);
                (session.key.id == key.id || is_segment) && session.key.store == key.store
            };
            let found = view.sessions.iter().find(has_id);
            found.filter(|session| !(is_confined && view.is_of_other_profile(session))).cloned()
        };
        let sighted = |sighting: &Sighting| {
            let stores = || self.stores.iter().filter(|it| panes::is_of(sighting, &***it));
            let listed = |id: &SessionId| {
                stores().find_map(|store| find(&Key { store: store.id().clone(), id: id.clone() }))
            };
            let session =
                [&sighting.session].into_iter().chain(&sighting.earlier).find_map(listed)?;
            let is_hooked = sighting.source == Source::Hook;
            Some(Memory { session, time: sighting.last_time(), is_hooked })
        };
        let left = Breadcrumbs::new(&self.environment).follow(&terminal, self.current(), find);
        let left = left.map(|(session, time)| Memory { session, time, is_hooked: false });
        let sighted = sightings.iter().filter(|it| terminal.is_in(it)).filter_map(sighted);
        let mut memory = left.into_iter().chain(sighted).max_by_key(|memory| memory.time)?;
        let store = self.store(&memory.session.key.store).ok()?;
        if let Sequel::Open(id) | Sequel::Left(id) = store.sequel(&memory.session.id, memory.time)
            && id != memory.session.id
            && let Some(next) = find(&Key { store: store.id().clone(), id })
            && !sightings.iter().any(|it| is_sighting_of(it, &next) && !terminal.is_in(it))
        {
            memory.session = next;
        }
        Some(memory)
    }
}

fn is_sighting_of(sighting: &Sighting, session: &Session) -> bool {
    sighting.agent == session.key.store.agent() && session.ids().any(|id| *id == sighting.session)
}

impl Memory {
    /// Whether `/clear` or the like may have led to that session without our seeing it.
    fn may_lead_to(&self, other: &Session, sightings: &[Sighting]) -> bool {
        let own = &self.session;
        !self.is_hooked
            && other.started_at > self.time.max(own.last_active)
            && (&other.key.store, &other.cwd) == (&own.key.store, &own.cwd)
            && own.cwd.is_some()
            && own.open_in.is_none()
            && other.open_in.is_none()
            && !sightings.iter().any(|sighting| is_sighting_of(sighting, other))
    }
}
