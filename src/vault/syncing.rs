//! Brings the vault up to date with the stores and the trash. Whoever calls a method that writes
//! holds the commit lock.

use std::collections::HashSet;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::batch::Batch;
use super::copying::Care;
use super::keeping::{Kept, erasure};
use super::lineages::{Hidden, hashes_of, heads, state_of};
use super::looking::Changes;
use super::unpacking::clear_scratch;
use super::{Vault, Verification};
use crate::session::{Depth, Key, Lineage, Order, Progress, Result, Session, StoreId, text};
use crate::store::Store;

impl Vault {
    /// Keeps as many from the start of `sessions` as make one batch, and says what became of each.
    /// They are as `store` lists them, with no marks. `progress` counts on from a number, to a total.
    pub fn keep(
        &self,
        store: &dyn Store,
        sessions: &[&Session],
        progress: (&Progress, usize, usize),
    ) -> Result<Vec<Result<Kept>>> {
        self.open()?.keep(store, sessions, Care::Usual, progress)
    }

    /// Tells other machines what is in our trash, and removes the bytes of what it has forgotten.
    pub fn follow_trash(&self) -> Result<()> {
        if self.fingerprint()?.is_none() {
            return Ok(());
        }
        let vault = self.open()?;
        vault.look(Changes::ByAnyone)?;
        vault.follow_journal()?;
        vault.tidy()?;
        clear_scratch(&self.environment, false)
    }

    /// Removes what reading has left unpacked, which another librarian may be reading just now.
    pub fn clear_scratch(&self) -> Result<()> {
        clear_scratch(&self.environment, true)
    }

    /// Forgets these lineages for good. Another machine's are only never listed here again.
    pub fn forget(&self, lineages: &HashSet<Lineage>) -> Result<()> {
        if lineages.is_empty() {
            return Ok(());
        }
        let vault = self.open()?;
        vault.look(Changes::ByAnyone)?;
        let copies = lineages.iter().map(|it| self.index.read(|tables| tables.copies_in(it)));
        let mut copies = copies.collect::<Result<Vec<_>>>()?.concat();
        copies.order_by_key(|it| it.copy.last_active);
        vault.log(Batch::new(&vault)?, copies.iter().map(erasure))?;
        vault.tidy()
    }

    /// This machine's current lineage of each of these sessions, where the store has all of it.
    pub fn held_by_store(
        &self,
        store: &dyn Store,
        sessions: &[&Session],
    ) -> Result<HashSet<Lineage>> {
        let (vault, mut held) = (self.open()?, HashSet::new());
        for session in sessions {
            let heads = vault.heads_of(&session.key, &*vault.hidden()?)?.into_iter();
            let Some(own) = heads.map(|head| head.copy).find(|it| vault.is_local(it)) else {
                continue;
            };
            // As it is now, since an offload may have taken it after it was listed.
            let has_all = || -> Result<bool> {
                let mut reader = store.reader()?;
                let now = reader.session(&session.key.id, Some(session))?;
                let Some(now) = now.filter(|now| now.vaulted.is_none()) else { return Ok(false) };
                Ok(own.copy.state == state_of(&now)
                    || hashes_of(&reader.transcript(&now, Depth::Everything)?)
                        .include(&vault.texts_of(&own)?))
            };
            if has_all().unwrap_or(false) {
                held.insert(own.copy.lineage);
            }
        }
        Ok(held)
    }

    /// The lineages that were made here only for a pin.
    pub fn made_for_pins(&self) -> Result<HashSet<Lineage>> {
        let vault = self.open()?;
        let copies = heads(self.index.read(|tables| tables.all_copies())?).into_iter();
        let own = copies.map(|head| head.copy).filter(|it| it.copy.for_pin && vault.is_local(it));
        Ok(own.map(|it| it.copy.lineage).collect())
    }

    /// Whether `test` is true of any of this machine's copies of the session that is in view and is
    /// not among `going`. Each is unpacked for it.
    pub fn any_own_copy(
        &self,
        key: &Key,
        going: &HashSet<&Lineage>,
        test: impl Fn(&dyn Store, &Session) -> Result<bool>,
    ) -> Result<bool> {
        if self.fingerprint()?.is_none() {
            return Ok(false);
        }
        let vault = self.open()?;
        for copy in vault.heads_of(key, &*vault.hidden()?)?.into_iter().map(|head| head.copy) {
            if copy.machine == vault.membership.machine && !going.contains(&copy.copy.lineage) {
                let copy = vault.unpack(&copy)?;
                if test(&*copy.unpacked.store, &copy.unpacked.session)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// The names of the other machines that have a copy of this session, in view here or not.
    pub fn other_machines_with(&self, key: &Key) -> Result<Vec<String>> {
        if self.fingerprint()?.is_none() {
            return Ok(Vec::new());
        }
        let vault = self.open()?;
        let copies = vault.heads_of(key, &Hidden::default())?.into_iter().map(|head| head.copy);
        let others = copies.filter(|it| it.machine != vault.membership.machine);
        let names: std::collections::BTreeSet<_> =
            others.map(|it| text::one_line(&it.copy.machine)).collect();
        Ok(names.into_iter().collect())
    }

    pub fn verify(&self, progress: &Progress) -> Result<Verification> {
        self.look()?;
        self.open()?.verify(progress)
    }

    /// How far the last sync of this store got. It is forgotten if any copy may have been lost.
    pub fn bookmark<T: DeserializeOwned>(&self, store: &StoreId) -> Result<Option<T>> {
        self.index.read(|tables| tables.note(&format!("synced {}", store.token())))
    }

    pub fn set_bookmark(&self, store: &StoreId, bookmark: &impl Serialize) -> Result<()> {
        self.index.write(|tables| tables.set_note(&format!("synced {}", store.token()), bookmark))
    }
}
