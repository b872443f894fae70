//! What the journal knows of the vault: the copies that its steps have withdrawn, and the steps
//! that need no copy of their own since the vault has one.

use super::Journal;
use super::log::{self, Backend, CommitNumber, Step, StepId};
use crate::session::{Action, FromVault, Key, Result, Withdrawn};

impl Step {
    /// The vault's copy, if this step is a safety copy that stands for one.
    pub fn safety_copy(&self) -> Option<&FromVault> {
        let from = self.change.vault.as_ref().filter(|from| from.lineage.is_some());
        from.filter(|_| self.commit == CommitNumber::SAFETY_COPIES)
    }
}

impl Journal {
    /// The vault copies hidden by steps that are in effect or pending. The flag is set once the
    /// step has been emptied from the trash.
    pub fn withdrawals(&self) -> Result<Vec<(Withdrawn, bool)>> {
        let filter = r#"instr(change, '"withdraws":') AND status IN ('applied', 'pending')
            AND NOT EXISTS (
                SELECT 1 FROM steps later WHERE later.chain = coalesce(steps.chain, steps.id)
                    AND later.id > steps.id AND later.status = 'applied'
            )"#;
        let steps = self.read(|connection| log::steps(connection, filter, []))?.into_iter();
        let each = |Step { change, backend, .. }| {
            change.withdraws.into_iter().map(move |it| (it, backend == Backend::Emptied))
        };
        Ok(steps.flat_map(each).collect())
    }

    /// The offloads of this session that were applied.
    pub fn offloads_of(&self, key: &Key) -> Result<Vec<Step>> {
        let filter = "session = ? AND store = ? AND status = 'applied'";
        let mut steps =
            self.read(|it| log::steps(it, filter, (key.id.as_str(), key.store.token())))?;
        steps.retain(|step| step.change.action == Action::Offload);
        Ok(steps)
    }

    /// The offloads after which their session has been neither restored nor deleted.
    pub fn standing_offloads(&self) -> Result<Vec<Step>> {
        let filter = "id IN (
            SELECT max(id) FROM steps WHERE commit_number > 0 AND status = 'applied' AND json_valid(change)
                AND change ->> 'action' IN ('offload', 'restore', 'delete') GROUP BY store, session
        )";
        let mut steps = self.read(|connection| log::steps(connection, filter, []))?;
        steps
            .retain(|step| step.change.action == Action::Offload && step.backend == Backend::Store);
        Ok(steps)
    }

    /// Drops the records of restores from the vault, which an offload takes back without them.
    pub fn drop_records(&self, steps: &[StepId]) -> Result<()> {
        if steps.is_empty() {
            return Ok(());
        }
        self.write(|connection| {
            let mut delete = connection.prepare_cached("DELETE FROM records WHERE step = ?")?;
            steps.iter().try_for_each(|step| Ok(delete.execute([step.0]).map(drop)?))
        })
    }
}
