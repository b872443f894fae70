//! Finds the process, terminal and pane of each session that is open.

mod deduction;
mod tenant;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use self::tenant::Tenant;
pub use self::tenant::is_of;
use crate::catalog::Catalog;
use crate::session::{Environment, OpenIn, Order, Pane, Session, SessionId, StoreId};
use crate::sightings::{Sighting, Sightings, StoreClue};
use crate::store::{self, ProcessTable, Store};
use crate::tmux::{self, ListedPane};

/// Where a store's sessions are open, by the id of any segment.
pub type Open = HashMap<SessionId, Arc<OpenIn>>;

/// Where the session is open. An id that two sessions share names neither.
pub fn place_of<'a>(session: &Session, open: &'a Open) -> Option<&'a Arc<OpenIn>> {
    session.ids().filter_map(|id| open.get(id)).last().filter(|_| !session.shares_id)
}

/// The live sign of a session that this process has open.
pub fn sign(store: &StoreId, pid: u32) -> String {
    format!("open in {}, process {pid}", store::title_of(store))
}

/// The agents' processes at one moment.
pub struct Census<'a> {
    environment: &'a Environment,
    /// Only the stores that have some.
    stores: Vec<(&'a dyn Store, Vec<Tenant>)>,
    /// By the socket of their server.
    panes: HashMap<PathBuf, Vec<ListedPane>>,
}

impl<'a> Census<'a> {
    pub fn take(stores: &'a [Arc<dyn Store>], environment: &'a Environment) -> Self {
        let table = ProcessTable::read();
        let of_store = |store: &'a Arc<dyn Store>| {
            let tenants = tenant::of_store(&**store, &table, environment);
            (!tenants.is_empty()).then_some((&**store, tenants))
        };
        let mut stores: Vec<_> = stores.iter().filter_map(of_store).collect();
        tenant::unseat_nested(stores.iter_mut().flat_map(|(_, tenants)| tenants).collect());
        Self { environment, stores, panes: HashMap::new() }
    }

    /// Asks each tmux server that an agent runs in, once. It also notes which agents have quit, as
    /// this runs beside the look at the stores, and so costs a listing little.
    pub fn with_panes(mut self) -> Self {
        Sightings::new(self.environment).prune(self.environment.now());
        let tenants = self.stores.iter().flat_map(|(_, tenants)| tenants);
        for socket in tenants.filter_map(|tenant| Some(&tenant.tmux.as_ref()?.socket)) {
            let ask = || tmux::panes(socket).unwrap_or_default();
            self.panes.entry(socket.clone()).or_insert_with(ask);
        }
        self
    }

    /// Works out which session each process has open, and notes it for its terminal.
    pub fn settle(&self, catalog: &Catalog) -> HashMap<StoreId, Arc<Open>> {
        let sightings = Sightings::new(self.environment);
        let mut all = HashMap::new();
        for (store, tenants) in &self.stores {
            let needs_listing = tenants.iter().any(|tenant| tenant.occupant.holds.len() != 1);
            let listing =
                if needs_listing { catalog.listing(store.id()) } else { Ok(Arc::default()) };
            let Ok(listing) = listing else { continue };
            let mut found = deduction::sessions_of(tenants, *store, &listing.sessions, &sightings);
            // Of two processes on one session, the one to go to comes last.
            found.order_by_key(|(tenant, _)| (tenant.is_seated, tenant.started));
            let mut open = Open::new();
            for (tenant, id) in found {
                let place = OpenIn {
                    pid: tenant.running.id.pid,
                    terminal: tenant.running.terminal.clone().filter(|_| tenant.is_seated),
                    pane: self.pane_of(tenant),
                    activity: tenant.occupant.activity,
                };
                // Deletes rely on when such a hook last ran, so its time must not be renewed.
                let rests_on_hook = store.hook_tells_every_switch()
                    && tenant.is_hooked()
                    && tenant.occupant.holds.is_empty();
                if tenant.is_seated && !tenant.may_be_launcher() && !rests_on_hook {
                    self.note(&sightings, tenant, store.id(), &id, place.pane.as_ref());
                }
                open.insert(id, Arc::new(place));
            }
            all.insert(store.id().clone(), Arc::new(open));
        }
        all
    }

    fn pane_of(&self, tenant: &Tenant) -> Option<Pane> {
        let tmux = tenant.tmux.as_ref()?;
        let is_its = |listed: &&ListedPane| match &tenant.running.terminal {
            Some(device) => listed.terminal == *device,
            None => listed.pane.id == tmux.pane,
        };
        Some(self.panes.get(&tmux.socket)?.iter().find(is_its)?.pane.clone())
    }

    /// A failure is passed over, as the terminal then only falls back on a guess.
    fn note(
        &self,
        sightings: &Sightings,
        tenant: &Tenant,
        store: &StoreId,
        id: &SessionId,
        pane: Option<&Pane>,
    ) {
        let now = self.environment.now();
        let mut tmux = tenant.tmux.clone().filter(|_| pane.is_some());
        tmux.iter_mut().zip(pane).for_each(|(tmux, pane)| tmux.pane.clone_from(&pane.id));
        let _ = sightings.note(&Sighting {
            store: StoreClue::Id(store.clone()),
            folder: tenant.occupant.process.folder.clone(),
            tmux,
            ..Sighting::new(&tenant.running, store.agent(), id.clone(), now)
        });
    }
}
