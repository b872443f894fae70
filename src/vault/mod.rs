//! Our lasting copy of sessions, in their agents' own form. It knows no agent: a store gives it a
//! capture, and reads that again once it is unpacked.
//!
//! Each machine writes only its own folder, and its copies use only its own packs. So a folder
//! that is synced never conflicts, and a machine can forget without harming another's copies.

mod batch;
mod chunks;
mod copying;
mod erasing;
mod format;
mod index;
mod keeping;
mod lineages;
mod listing;
mod looking;
mod membership;
mod missing;
mod moving;
mod packing;
mod reader;
mod status;
mod store;
mod switching;
mod syncing;
mod unpacking;
mod verifying;
mod writer_id;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, OnceLock};

use parking_lot::Mutex;

use self::chunks::{Chunks, Lookup};
use self::format::{Folder, MachineId};
use self::index::{FolderState, Index};
pub use self::keeping::Kept;
use self::lineages::Hidden;
use self::looking::Changes;
use self::membership::Membership;
pub use self::status::Status;
use self::store::WithVault;
pub use self::unpacking::scratch_folder;
pub use self::verifying::Verification;
use crate::journal::Journal;
use crate::session::{Environment, Error, Fingerprint, Result, StoreId};
use crate::store::Stores;

pub struct Vault {
    environment: Environment,
    journal: Arc<Journal>,
    index: Index,
    host: LazyLock<String>,
    /// The agents' stores, with those that are known only from the vault.
    stores: OnceLock<Stores>,
    seen: Mutex<Seen>,
}

/// What the last look found.
struct Seen {
    /// `None` if this machine has never had a vault.
    membership: Result<Option<Membership>>,
    state: FolderState,
    /// For each store that copies were made of, the one here that they belong to.
    places: HashMap<(MachineId, String), Option<StoreId>>,
    /// With the fingerprint under which it was read.
    hidden: Option<(Option<Fingerprint>, Arc<Hidden>)>,
}

/// A vault that this machine has. Its folder may be out of reach.
struct Opened<'a> {
    vault: &'a Vault,
    index: &'a Index,
    membership: Membership,
    folder: Folder,
}

/// Answers without reading the vault's folder.
pub fn is_switched_on(environment: &Environment) -> bool {
    Membership::load(environment).is_ok_and(|own| own.is_some_and(|own| own.is_on))
}

impl Vault {
    /// Nothing is read until [`Self::look`].
    pub fn new(environment: &Environment, journal: Arc<Journal>) -> Arc<Self> {
        let seen = Seen {
            membership: Ok(None),
            state: FolderState::default(),
            places: HashMap::new(),
            hidden: None,
        };
        Arc::new(Self {
            environment: environment.clone(),
            journal,
            index: Index::new(&environment.cache),
            host: LazyLock::new(membership::host),
            stores: OnceLock::new(),
            seen: Mutex::new(seen),
        })
    }

    /// Takes in what has been added to the folder. If it fails, what was last seen stays listed.
    pub fn look(&self) -> Result<()> {
        let membership = Membership::load(&self.environment);
        self.seen.lock().membership = membership.clone();
        let Some(vault) = membership?.map(|membership| self.open_as(membership)) else {
            return Ok(());
        };
        // A damaged index is thrown away by the first try.
        let looked = vault.look(Changes::ByAnyone).or_else(|_| vault.look(Changes::ByAnyone));
        if looked.is_err() {
            self.note_state(&self.index.read(|tables| tables.state())?);
        }
        looked.map(drop)
    }

    /// Has each store list what only the vault has of it. With `adds_missing`, an agent whose store
    /// is not here gets one that has only those.
    pub fn attach(self: &Arc<Self>, mut stores: Stores, adds_missing: bool) -> Stores {
        let (found, own) = (stores.len(), self.open().ok().map(|vault| vault.membership.machine));
        let kept = if adds_missing { self.seen.lock().state.stores.clone() } else { Vec::new() };
        for (machine, id) in kept {
            let is_own = Some(machine) == own;
            if place_among(&stores, &self.environment, is_own, &id).is_none()
                && let Some(store) = crate::store::own_store(&self.environment, &id)
                && place_among(std::slice::from_ref(&store), &self.environment, is_own, &id)
                    .is_some()
                && !stores.iter().any(|known| known.id() == store.id())
            {
                stores.push(store);
            }
        }
        let stores = self.stores.get_or_init(|| stores).iter().enumerate();
        let wrap = |(at, agent): (usize, &Arc<_>)| {
            Arc::new(WithVault {
                agent: Arc::clone(agent),
                vault: self.clone(),
                was_found: at < found,
            }) as _
        };
        stores.map(wrap).collect()
    }

    pub fn is_on(&self) -> bool {
        self.open().is_ok_and(|vault| vault.membership.is_on)
    }

    /// Changes whenever other sessions may be only in the vault. `None` if there is no vault.
    fn fingerprint(&self) -> Result<Option<Fingerprint>> {
        let seen = self.seen.lock();
        let generation =
            seen.membership.as_ref().map_err(Clone::clone)?.as_ref().map(|_| seen.state.generation);
        drop(seen);
        generation.map(|it| Ok(Fingerprint::of(&(it, self.journal.generation()?)))).transpose()
    }

    fn note_state(&self, state: &FolderState) {
        self.seen.lock().state = state.clone();
    }

    /// As the last look found it.
    fn open(&self) -> Result<Opened<'_>> {
        let none = || Error::refused("there is no vault").hint("`librarian vault on` makes one");
        let membership = self.seen.lock().membership.clone()?;
        Ok(self.open_as(membership.ok_or_else(none)?))
    }

    fn open_as(&self, membership: Membership) -> Opened<'_> {
        let folder = membership.folder(&self.environment);
        Opened { vault: self, index: &self.index, membership, folder }
    }
}

impl Opened<'_> {
    fn environment(&self) -> &Environment {
        &self.vault.environment
    }

    fn chunks(&self, machine: MachineId) -> Chunks<'_> {
        Chunks::new(&self.folder, Lookup::Index(self.index), machine)
    }

    /// The store here that a machine's copies of `store` belong to.
    fn store_for(&self, machine: MachineId, store: &StoreId) -> Option<StoreId> {
        let stores = self.vault.stores.get().map_or(&[][..], Vec::as_slice);
        let find =
            || place_among(stores, self.environment(), machine == self.membership.machine, store);
        self.vault.seen.lock().places.entry((machine, store.token())).or_insert_with(find).clone()
    }
}

/// Matches another machine's store to ours of the same agent and profile, wherever that is.
fn place_among(
    stores: &[Arc<dyn crate::store::Store>],
    environment: &Environment,
    is_own: bool,
    kept: &StoreId,
) -> Option<StoreId> {
    let ids = || stores.iter().map(|store| store.id());
    if is_own {
        let same = ids().find(|id| *id == kept);
        // One that is there, and is not in view in this run, may well have its sessions.
        if same.is_some() || crate::store::whereabouts(environment, kept).exists() {
            return same.cloned();
        }
    }
    let alike = || ids().filter(|id| (id.agent(), id.profile()) == (kept.agent(), kept.profile()));
    let named = alike().find(|id| id.alias() == kept.alias());
    named.or_else(|| alike().find(|id| id.is_in_own_home())).cloned()
}
