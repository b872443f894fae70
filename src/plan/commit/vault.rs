//! A commit's steps for sessions that go into the vault or come from it.

use super::Run;
use super::preparing::Prepared;
use crate::disk;
use crate::journal::{Status, StepId};
use crate::session::{Action, FromVault, Result};
use crate::store::{Saved, Store};

impl Run<'_> {
    /// Makes what restores need of a store that is not there. Returns the rows that are still ready.
    pub(super) fn establish(&mut self, store: &dyn Store, positions: &[usize]) -> Vec<usize> {
        for &at in positions {
            let (item, vault) = (&self.work.items[at], self.planner.vault);
            if let Some(Err(error)) =
                item.source().map(|from| vault.establish(store, &item.staged.key, from))
            {
                self.work.rows[at].stop(&error);
            }
        }
        let is_ready = |at: &usize| self.work.rows[*at].status == Status::Ready;
        positions.iter().copied().filter(is_ready).collect()
    }

    /// Takes each offload out of the batch unless the vault has all of it. This comes after they
    /// are prepared, and a store applies a record only if its session is as it was then.
    pub(super) fn secure_offloads(
        &mut self,
        store: &dyn Store,
        batch: &mut Vec<Prepared>,
    ) -> Result<()> {
        let (items, mut going) = (&self.work.items, Vec::new());
        for &Prepared { at, .. } in batch.iter().filter(|prepared| prepared.saved.is_some()) {
            let item = Some(&items[at]).filter(|item| item.staged.action == Action::Offload);
            let sessions =
                item.into_iter().flat_map(|item| item.session.iter().chain(&item.others));
            going.extend(sessions.map(|session| (at, session)));
        }
        let sessions: Vec<_> = going.iter().map(|&(_, session)| session).collect();
        let outcomes = match self.planner.vault.secure(store, &sessions) {
            _ if sessions.is_empty() => return Ok(()),
            Ok(outcomes) => outcomes,
            Err(error) => vec![Err(error); sessions.len()],
        };
        for ((at, _), outcome) in going.into_iter().zip(outcomes) {
            let row = &mut self.work.rows[at];
            match outcome {
                Err(error) => row.stop(&error),
                // One that takes a restore back goes on naming that restore's copy.
                Ok(_) if row.change.vault.as_ref().is_some_and(|it| it.lineage.is_some()) => {}
                Ok(_) => {
                    let last_active = items[at].session.as_ref().map(|it| it.last_active);
                    row.change.vault = Some(FromVault { last_active, ..FromVault::default() });
                }
            }
        }
        let is_stopped =
            |prepared: &mut Prepared| self.work.rows[prepared.at].status != Status::Ready;
        let stopped: Vec<Prepared> = batch.extract_if(.., is_stopped).collect();
        let own = stopped.iter().filter(|prepared| items[prepared.at].reverses.is_none());
        self.planner.journal.remove_folders(own.map(|prepared| &prepared.folder))
    }

    /// An offload or a restore is undone from the vault, and needs no copy in the trash. Only a
    /// restore into a session that was there does.
    pub(super) fn drop_trash_copies<'s>(
        &self,
        steps: impl Iterator<Item = ((usize, StepId), &'s Saved)>,
    ) {
        let (mut restores, mut folders) = (Vec::new(), Vec::new());
        for ((at, step), saved) in steps {
            let (item, row) = (&self.work.items[at], &self.work.rows[at]);
            let is_plain_restore = item.vault_restore().is_some() && item.stored().is_none();
            if row.status == Status::Applied
                && (is_plain_restore || row.change.action == Action::Offload)
            {
                restores.extend(is_plain_restore.then_some(step));
                folders.push(&saved.folder);
            }
        }
        // Emptying the trash takes any folder that is left over.
        if self.planner.journal.drop_records(&restores).is_ok() {
            folders.into_iter().for_each(|folder| _ = disk::remove(folder));
        }
    }
}
