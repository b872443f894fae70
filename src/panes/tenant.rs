//! An agent's process, and whether a terminal is its own.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use crate::disk;
use crate::session::{Environment, Time};
use crate::sightings::{Sighting, Sightings, Source, TmuxPane};
use crate::store::{Occupant, ProcessTable, Start, Store};
use crate::system::Running;
use crate::tmux::Server;

const LAUNCHING: Duration = Duration::from_secs(3);

pub struct Tenant {
    pub occupant: Occupant,
    pub running: Running,
    pub started: Time,
    /// The last, if it is of this store.
    pub sighting: Option<Sighting>,
    /// It is what the user sees on its terminal: neither headless nor run by another agent.
    pub is_seated: bool,
    /// Its server, if it is seated in one. The pane's id is only what it was told.
    pub tmux: Option<TmuxPane>,
}

pub fn of_store(store: &dyn Store, table: &ProcessTable, ours: &Environment) -> Vec<Tenant> {
    let tenant = |occupant: Occupant| {
        let running = Running::of(occupant.process.pid)?;
        let is_seated = !occupant.is_headless && running.uses_its_terminal();
        // If it has no `TMUX`, it may still be in our server.
        let tmux = (occupant.process.environment.iter().chain([ours]))
            .filter(|_| is_seated)
            .find_map(|it| {
                TmuxPane::of(&running, &Server::of(it)?, it.var("TMUX_PANE").unwrap_or_default())
            });
        let sighting = Sightings::new(ours).of(&running.id).filter(|it| is_of(it, store));
        let started = running.id.start_time()?;
        Some(Tenant { occupant, running, started, sighting, is_seated, tmux })
    };
    let mut tenants: Vec<_> = store.occupants(table).into_iter().filter_map(tenant).collect();
    // A launcher has the agent's name too, and hands its terminal to the agent itself.
    let seated = tenants.iter().filter(|tenant| tenant.is_seated);
    let parents: HashSet<_> = seated.filter_map(|tenant| tenant.running.parent).collect();
    tenants.retain(|tenant| tenant.has_spoken() || !parents.contains(&tenant.running.id.pid));
    tenants
}

/// Takes the terminal from each that another agent on that terminal has started.
pub fn unseat_nested(tenants: Vec<&mut Tenant>) {
    let agents: HashSet<_> = tenants.iter().map(|tenant| tenant.running.id.pid).collect();
    for tenant in tenants.into_iter().filter(|tenant| tenant.is_seated) {
        let ancestors = tenant.running.ancestors();
        let mut beside = ancestors.take_while(|it| it.leader == tenant.running.leader);
        if beside.any(|ancestor| agents.contains(&ancestor.id.pid)) {
            (tenant.is_seated, tenant.tmux) = (false, None);
        }
    }
}

/// Whether the sighting may be of a session in this store.
pub fn is_of(sighting: &Sighting, store: &dyn Store) -> bool {
    let path = store.path();
    sighting.is_in(store.id(), if path.is_file() { disk::folder_of(path) } else { path })
}

impl Tenant {
    pub fn is_hooked(&self) -> bool {
        self.sighting.as_ref().is_some_and(|sighting| sighting.source == Source::Hook)
    }

    /// A launcher cannot be told from its agent until it has started that.
    pub fn may_be_launcher(&self) -> bool {
        !self.has_spoken()
            && matches!(self.occupant.start, Start::Resume(_))
            && Time::from(SystemTime::now()).since(self.started) < LAUNCHING
    }

    /// Whether the agent itself has said that this process has a session.
    pub fn has_spoken(&self) -> bool {
        !self.occupant.holds.is_empty() || self.occupant.recorded.is_some() || self.is_hooked()
    }
}
