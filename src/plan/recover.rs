//! After a crash: finds out from the stores how an interrupted commit ended.

use std::collections::HashSet;

use super::{PlanFile, Planner, about};
use crate::disk;
use crate::journal::{LogEntry, Status, Step};
use crate::session::{Action, Change, Error, Result, format};
use crate::store::Settled;

impl Planner<'_> {
    /// Returns what the user should be told. A commit whose librarian still runs is left alone.
    pub fn recover(&self) -> Result<Vec<String>> {
        if self.journal.unfinished()?.is_empty() {
            return Ok(Vec::new());
        }
        disk::try_lock(&self.journal.lock_path())?
            .map_or(Ok(Vec::new()), |_alone| self.recover_alone())
    }

    /// The caller holds the commit lock.
    pub(super) fn recover_alone(&self) -> Result<Vec<String>> {
        self.journal.unfinished()?.into_iter().map(|entry| self.recover_commit(entry)).collect()
    }

    fn recover_commit(&self, mut entry: LogEntry) -> Result<String> {
        let mut obstacle = None;
        for steps in entry.steps.chunk_by_mut(|a, b| a.change.key.store == b.change.key.store) {
            let pending: Vec<&mut Step> =
                steps.iter_mut().filter(|step| step.status == Status::Pending).collect();
            obstacle = self.settle(pending).err().or(obstacle);
        }
        disk::fail_point("recovery-concluded");
        let applied = || entry.steps.iter().filter(|step| step.status == Status::Applied);
        if let Some(path) = entry.plan.clone().filter(|path| path.exists()) {
            let done: HashSet<_> = applied()
                .map(|Step { change, .. }| (change.row, &change.key, &change.action))
                .collect();
            // A plan that cannot be edited is reported when it is next used.
            let _ = PlanFile::named(path).edit(|plan| {
                // The first release's steps name no row.
                plan.changes.retain(|Change { row, key, action, .. }| {
                    ![*row, None].iter().any(|&row| done.contains(&(row, key, action)))
                });
                Ok(())
            });
        }
        self.journal.close(entry.number)?;
        let (number, applied) = (entry.number, format::count(applied().count(), "change"));
        Ok(match obstacle {
            Some(error) => {
                format!("commit {number} was interrupted and cannot be settled yet: {error}")
            }
            None => format!(
                "commit {number} was interrupted: it applied {applied}, and left the other sessions as they were; see `librarian log {number}`"
            ),
        })
    }

    /// The steps are all of one store.
    fn settle(&self, mut steps: Vec<&mut Step>) -> Result<()> {
        let Some(first) = steps.first() else { return Ok(()) };
        let store = self.store(&first.change.key.store)?;
        let mut writer = store.writer().map_err(|error| about(store, error))?;
        let mut obstacle: Option<Error> = None;
        for step in &mut steps {
            if let Err(error) = step.change.action.require_known() {
                obstacle = Some(error);
                continue;
            }
            let saved = self.journal.saved(step, true)?;
            match saved.map_or(Ok(Settled::NotApplied), |saved| writer.settle(&saved)) {
                Ok(Settled::Applied) => step.status = Status::Applied,
                Ok(Settled::NotApplied) => {
                    (step.status, step.detail) =
                        (Status::Failed, "interrupted; the session is as it was".into())
                }
                Err(error) => obstacle = Some(about(store, error)),
            }
            disk::fail_point("recovery-settled");
        }
        self.uncatalog(steps.iter().map(|step| &step.change))?;
        let settled = steps.iter().filter(|step| step.status != Status::Pending);
        self.journal.conclude(
            &settled
                .map(|step| (step.id, &step.change, step.status, step.detail.as_str()))
                .collect::<Vec<_>>(),
            None,
        )?;
        // The vault has their bytes.
        let offloads = steps
            .iter()
            .filter(|step| step.status == Status::Applied && step.change.action == Action::Offload);
        self.journal.remove_folders(offloads.map(|step| &step.folder))?;
        obstacle.map_or(Ok(()), Err)
    }
}
