//! Whether a session is in use, as far as can be told before it is deleted or passed over.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Planner;
use crate::panes::{self, Open};
use crate::session::{Liveness, Result, Session, StoreId};
use crate::sightings::{Sightings, Source};
use crate::store::window::Window;
use crate::store::{self, Store};
use crate::system::ProcessId;

type OpenByStore = HashMap<StoreId, Arc<Open>>;

/// What the agents' processes have open, and could have. The process table is read only once a
/// session is asked about.
pub struct Windows<'a> {
    find_open: Box<dyn Fn() -> OpenByStore + Send + Sync + 'a>,
    found: Mutex<Found>,
}

#[derive(Default)]
struct Found {
    open: Option<OpenByStore>,
    windows: HashMap<StoreId, Result<Vec<Window>>>,
}

impl<'a> Windows<'a> {
    pub fn new(find_open: impl Fn() -> OpenByStore + Send + Sync + 'a) -> Self {
        Self { find_open: Box::new(find_open), found: Mutex::default() }
    }

    /// Makes the next question look again.
    pub(super) fn forget(&self) {
        *self.found.lock() = Found::default();
    }
}

impl Planner<'_> {
    pub(super) fn liveness(&self, session: &Session) -> Liveness {
        let listed = session.liveness(self.environment.now());
        if matches!(listed, Liveness::Firm(_)) || session.vaulted.is_some() {
            return listed;
        }
        let (id, mut found) = (&session.key.store, self.windows.found.lock());
        let open = found.open.get_or_insert_with(&self.windows.find_open).get(id);
        if let Some(place) = open.and_then(|open| panes::place_of(session, open)) {
            return Liveness::Firm(panes::sign(id, place.pid));
        }
        let agent = store::title_of(id);
        match found.windows.entry(id.clone()).or_insert_with(|| self.windows_on(self.store(id)?)) {
            Ok(windows) => match windows.iter().find(|window| window.could_hold(session)) {
                Some(Window { pid, .. }) => {
                    Liveness::Guess(format!("perhaps open in {agent}, process {pid}"))
                }
                None => listed,
            },
            Err(error) => Liveness::Guess(format!("perhaps open in {agent}; {}", error.message)),
        }
    }

    /// The store's windows, each narrowed to one session if its hook has told which.
    fn windows_on(&self, store: &dyn Store) -> Result<Vec<Window>> {
        let sightings = Sightings::new(self.environment);
        let narrowed = |window: &Window| {
            // One with ids is known from a registry, and may be of a container's pid.
            if !store.hook_tells_every_switch() || !window.ids.is_empty() {
                return None;
            }
            let told = sightings.of(&ProcessId::of(window.pid)?)?;
            let is_sure =
                told.source == Source::Hook && told.end.is_none() && panes::is_of(&told, store);
            // A hook can fail or be removed, so what has been written to since still counts.
            is_sure.then(|| Window {
                pid: window.pid,
                ids: [told.session].into(),
                since: Some(told.time),
                ..Window::default()
            })
        };
        Ok(store.windows()?.into_iter().map(|it| narrowed(&it).unwrap_or(it)).collect())
    }
}
