//! Which session each process has open. Where two answers fit, there is none.

use std::cell::LazyCell;
use std::sync::Arc;
use std::time::Duration;

use super::tenant::{self, Tenant};
use crate::session::{Order, Session, SessionId, Time};
use crate::sightings::{Sighting, Sightings, Source};
use crate::store::window::Picker;
use crate::store::{Sequel, Start, Store};

/// How long an agent may take to make its first session.
const STARTUP: Duration = Duration::from_secs(30);
/// How far a process's start may be off.
const TICK: Duration = Duration::from_millis(20);
/// An agent may still write to a session just after its hook has run.
const SETTLING: Duration = Duration::from_secs(2);

/// A process had this session open at that time.
#[derive(Clone)]
struct Clue {
    id: SessionId,
    time: Time,
    /// The agent's own records show that it has not left it since.
    is_current: bool,
}

struct Case<'a> {
    tenants: &'a [Tenant],
    store: &'a dyn Store,
    sessions: &'a [Arc<Session>],
}

pub fn sessions_of<'a>(
    tenants: &'a [Tenant],
    store: &dyn Store,
    sessions: &[Arc<Session>],
    sightings: &Sightings,
) -> Vec<(&'a Tenant, SessionId)> {
    let case = Case { tenants, store, sessions };
    let mut clues: Vec<_> = tenants.iter().map(|tenant| case.clue(tenant)).collect();
    let sightings = LazyCell::new(|| {
        let all = sightings.all().into_iter();
        all.filter(|sighting| tenant::is_of(sighting, store)).collect::<Vec<_>>()
    });
    case.pair_by_start(&mut clues, || &*sightings);
    let clues: Vec<_> = clues.into_iter().map(|clue| case.follow(clue?)).collect();
    let answer = |(tenant, clue): (&'a Tenant, &Option<Clue>)| {
        let clue = clue.as_ref().filter(|_| tenant.is_seated || tenant.has_spoken())?;
        let stands = clue.is_current || !case.may_have_left(tenant, clue, &clues, || &*sightings);
        stands.then(|| (tenant, clue.id.clone()))
    };
    tenants.iter().zip(&clues).filter_map(answer).collect()
}

fn has(session: &Session, id: &SessionId) -> bool {
    session.ids().any(|own| own == id)
}

impl Case<'_> {
    fn session(&self, id: &SessionId) -> Option<&Arc<Session>> {
        self.sessions.iter().find(|session| has(session, id))
    }

    /// The latest direct evidence of which session the process has open.
    fn clue(&self, tenant: &Tenant) -> Option<Clue> {
        let occupant = &tenant.occupant;
        let held = match &occupant.holds[..] {
            [only] => Some(only),
            // The others are its sub-agents', or those that it has left and not yet let go.
            several => (several.iter())
                .filter_map(|id| Some((self.session(id)?.last_active, id)))
                .max_by_key(|(last_active, _)| *last_active)
                .map(|(_, id)| id),
        };
        if let Some(id) = held {
            return Some(Clue { id: id.clone(), time: tenant.started, is_current: true });
        }
        let (id, time) = match (&tenant.sighting, &occupant.recorded, &occupant.start) {
            (Some(sighting), Some(recorded), _) if recorded.1 > sighting.last_time() => {
                recorded.clone()
            }
            (Some(sighting), ..) if sighting.end.is_some() => return None,
            (Some(sighting), ..) => (sighting.session.clone(), sighting.time),
            (None, Some(recorded), _) => recorded.clone(),
            (None, None, Start::Resume(word)) => {
                (self.session(&word.as_str().into())?.id.clone(), tenant.started)
            }
            (None, None, Start::NewSession | Start::Unknown) => return None,
        };
        let is_current = tenant.is_hooked() && self.store.hook_tells_every_switch();
        Some(Clue { id, time, is_current })
    }

    /// Gives a session to the process that alone was starting in its folder when it was made.
    fn pair_by_start<'s>(
        &self,
        clues: &mut [Option<Clue>],
        sightings: impl Fn() -> &'s Vec<Sighting>,
    ) {
        let is_unplaced = |tenant: &Tenant, clue: &Option<Clue>| {
            clue.is_none()
                && tenant.sighting.is_none()
                && tenant.occupant.start == Start::NewSession
        };
        let mut unplaced: Vec<usize> =
            (0..clues.len()).filter(|&at| is_unplaced(&self.tenants[at], &clues[at])).collect();
        let Some(earliest) = unplaced.iter().map(|&at| self.tenants[at].started).min() else {
            return;
        };
        let recent = self.sessions.iter().filter(|it| it.started_at >= earliest.minus(TICK));
        let mut made: Vec<_> =
            recent.filter_map(|it| Some((self.store.made_at(it)?, it))).collect();
        made.order_by_key(|(time, _)| *time);
        for (time, session) in made {
            let could_be_its = |&at: &usize| {
                let Tenant { started, occupant, .. } = &self.tenants[at];
                (started.minus(TICK)..=started.plus(STARTUP)).contains(&time)
                    && is_in_folder(session, &occupant.process.folder)
            };
            let makers: Vec<_> = unplaced.iter().copied().filter(could_be_its).collect();
            if makers.is_empty()
                || clues.iter().flatten().any(|clue| has(session, &clue.id))
                || sightings().iter().any(|it| has(session, &it.session) && it.time >= time)
            {
                continue;
            }
            // If there are several, any later session may be the first of either.
            unplaced.retain(|at| !makers.contains(at));
            if let ([only], Some(id)) = (&makers[..], session.ids().next()) {
                let time = self.tenants[*only].started;
                clues[*only] = Some(Clue { id: id.clone(), time, is_current: false });
            }
        }
    }

    fn follow(&self, clue: Clue) -> Option<Clue> {
        if clue.is_current {
            return Some(clue);
        }
        match self.store.sequel(&clue.id, clue.time) {
            Sequel::Unknown => Some(clue),
            Sequel::Open(id) => Some(Clue { id, is_current: true, ..clue }),
            Sequel::Left(_) => None,
        }
    }

    /// Whether another session of its folder has been used since, and by no process that we know.
    fn may_have_left<'s>(
        &self,
        tenant: &Tenant,
        clue: &Clue,
        clues: &[Option<Clue>],
        sightings: impl Fn() -> &'s Vec<Sighting>,
    ) -> bool {
        let since = self.session(&clue.id).map_or(clue.time, |it| it.last_active.max(clue.time));
        let folder = &tenant.occupant.process.folder;
        let is_anothers = |session: &Session| {
            let explains = |other: &Sighting| {
                // A hook tells only the latest session, so the process may have had any before it.
                let until = match (other.source, other.end) {
                    _ if has(session, &other.session) => other.last_time(),
                    (Source::Hook, Some(end)) => end.time,
                    (Source::Hook, None) => {
                        self.session(&other.session).map_or(other.time, |it| it.started_at)
                    }
                    (Source::Seen, _) => return false,
                };
                other.process != tenant.running.id
                    && is_in_folder(session, &other.folder)
                    && session.last_active <= until.plus(SETTLING)
            };
            // Its hook would have told of a new one.
            (tenant.is_hooked() && session.started_at > clue.time)
                || clues.iter().flatten().any(|other| has(session, &other.id))
                || sightings().iter().any(explains)
        };
        let mut used = self.sessions.iter().filter(|session| session.last_active > since);
        used.any(|session| is_in_folder(session, folder) && !is_anothers(session))
    }
}

/// A folder that is not known may be any.
fn is_in_folder(session: &Session, folder: &Option<std::path::PathBuf>) -> bool {
    folder.clone().map_or(Picker::Anywhere, Picker::In).offers(session.cwd.as_deref())
}
