//! Applies what a dry run showed as ready. The journal is always written before the store.

mod preparing;
mod vault;

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::{HashSet, VecDeque};

use self::preparing::Prepared;
use super::dry_run::Item;
use super::report::Report;
use super::review::Detail;
use super::{DryRun, Planner, about};
use crate::disk;
use crate::journal::{CommitNumber, NewStep, Status, StepId, TrashEntry};
use crate::session::{Action, Change, Error, Key, Order, Progress, Result};
use crate::store::{Refusal, Settled, Store, Writer};

/// How much is saved in the journal at a time.
const BATCH_BYTES: usize = 4 * 1024 * 1024;
const BATCH_CHANGES: usize = 200;
/// An offload copies its files first, and is most wanted when the disk is nearly full.
const OFFLOAD_BYTES: u64 = 64 << 20;

/// One commit under way.
struct Run<'a> {
    planner: &'a Planner<'a>,
    work: DryRun,
    number: Option<CommitNumber>,
    is_closed: bool,
    /// The rows that the journal has a step for.
    recorded: HashSet<usize>,
    /// The sessions that its rows so far have changed.
    touched: HashSet<Key>,
    /// How many steps are left pending.
    unsettled: usize,
    progress: &'a Progress,
}

impl Planner<'_> {
    pub fn commit(&self, shown: &DryRun, progress: &Progress) -> Result<Report> {
        if shown.ready() == 0 {
            return Ok(Report { rows: shown.rows.clone(), ..Report::default() });
        }
        let _alone = disk::lock(&self.journal.lock_path())?;
        let mut warnings = self.recover_alone()?;
        let mut work = shown.clone();
        self.block_withdrawn(&mut work)?;
        self.review(&mut work, Detail::Verdicts, progress)?;

        let mut run = Run {
            planner: self,
            work,
            number: None,
            is_closed: false,
            recorded: HashSet::new(),
            touched: HashSet::new(),
            unsettled: 0,
            progress,
        };
        for (id, positions) in run.work.ready_by_store() {
            let outcome =
                self.changeable(&id).and_then(|store| run.change_store(store, &positions));
            let error = outcome
                .err()
                .unwrap_or_else(|| Error::refused("the commit was cancelled before it"));
            for &at in &positions {
                if run.work.rows[at].status == Status::Ready {
                    run.work.rows[at].stop(&error);
                }
            }
        }
        // The stores have been changed, so from here on a fault must not hide the report.
        warnings.extend(run.close().err().map(|error| error.to_string()));
        Ok(Report {
            commit: run.number,
            rows: run.work.rows,
            unsettled: run.unsettled,
            exported: Vec::new(),
            warnings,
        })
    }

    /// Commits changes at once, without staging them or showing a dry run.
    pub fn commit_now(&self, changes: Vec<Change>, progress: &Progress) -> Result<Report> {
        self.commit(&self.draft_of(changes)?, progress)
    }

    /// Blocks what has been unstaged, committed or undone elsewhere since the dry run.
    fn block_withdrawn(&self, work: &mut DryRun) -> Result<()> {
        let staged: Option<HashSet<Change>> = work
            .from_plan
            .then(|| self.file.read())
            .transpose()?
            .map(|plan| plan.changes.into_iter().collect());
        let history = work.undoes.as_ref().map(|_| self.history()).transpose()?;
        for (item, row) in
            work.items.iter().zip(&mut work.rows).filter(|(_, row)| row.status == Status::Ready)
        {
            if staged.as_ref().is_some_and(|staged| !staged.contains(&item.staged)) {
                row.stop(&Error::refused("it is no longer in the plan"));
            } else if history
                .as_ref()
                .zip(item.reverses.as_ref())
                .is_some_and(|(history, step)| history.latest(step).forward != step.forward)
            {
                row.stop(&Error::refused("it has been undone since the dry run"));
            }
        }
        Ok(())
    }
}

impl Run<'_> {
    /// Applies one store's rows. Those that are still ready afterwards were not reached.
    fn change_store(&mut self, store: &dyn Store, positions: &[usize]) -> Result<()> {
        let positions = &self.establish(store, positions);
        let mut writer = store.writer().map_err(|error| about(store, error))?;
        let total = self.work.rows.len();
        let mut waiting = VecDeque::from(self.forks_first_out(positions));
        while let Some(&first) = waiting.front().filter(|_| !self.progress.is_cancelled()) {
            self.progress.report("committing", self.recorded.len(), total);
            // A batch holds one kind of change, as the next kind is prepared from what it leaves.
            let kind = self.work.rows[first].change.action.order();
            // Renames go together, since titles that swap succeed or fail as one.
            let is_unlimited = matches!(self.work.rows[first].change.action, Action::Rename { .. });
            let (mut batch, mut bytes, mut copied) = (Vec::new(), 0, 0);
            let is_delete = self.work.rows[first].change.action.removes_session();
            let still_pinned = if is_delete { self.failed_unpins() } else { HashSet::new() };
            let mut reader = LazyCell::new(|| store.reader().map_err(|error| about(store, error)));
            while (is_unlimited || (batch.len() < BATCH_CHANGES && bytes < BATCH_BYTES))
                && copied < OFFLOAD_BYTES
                && let Some(at) =
                    waiting.pop_front_if(|&mut at| self.work.rows[at].change.action.order() == kind)
            {
                let row = &mut self.work.rows[at];
                if still_pinned.contains(&row.change.key) {
                    row.stop(&Error::refused("it is still pinned"));
                    continue;
                }
                match self.prepare(store, &mut *writer, &mut reader, at) {
                    Ok(prepared) => {
                        bytes += prepared.saved.as_ref().map_or(0, |saved| saved.record.body.len());
                        bytes += prepared.trash_entry.as_ref().map_or(0, TrashEntry::bytes);
                        if let Some(saved) =
                            prepared.saved.as_ref().filter(|_| kind == Action::Offload.order())
                        {
                            copied += disk::bytes_under(&saved.folder);
                        }
                        batch.push(prepared);
                    }
                    Err(error) if !batch.is_empty() && error == Refusal::SharesLine.into() => {
                        waiting.push_front(at);
                        break;
                    }
                    Err(error) => self.work.rows[at].stop(&error),
                }
            }
            drop(reader);
            self.secure_offloads(store, &mut batch)?;
            if !batch.is_empty() {
                self.apply(store, &mut *writer, batch)?;
            }
        }
        Ok(())
    }

    /// The sessions that this commit was to unpin, and has not.
    fn failed_unpins(&self) -> HashSet<Key> {
        let unpins = self.work.rows.iter().filter(|row| row.change.action == Action::Unpin);
        unpins
            .filter(|row| row.status != Status::Applied)
            .map(|row| row.change.key.clone())
            .collect()
    }

    /// A fork may need its original, and a store can order only one batch. So the youngest session
    /// is deleted first, and the last that was deleted is restored first. From the vault, the oldest is.
    fn forks_first_out(&self, positions: &[usize]) -> Vec<usize> {
        let (items, mut positions) = (&self.work.items, positions.to_vec());
        let action = |at: usize| &items[at].staged.action;
        for run in positions.chunk_by_mut(|&a, &b| action(a).order() == action(b).order()) {
            if action(run[0]).removes_session() {
                run.order_by_key(|&at| Reverse(items[at].session.as_ref().map(|it| it.started_at)));
            } else if matches!(action(run[0]), Action::Restore { .. }) {
                run.order_by_key(|&at| {
                    let Item { reverses, session, staged, .. } = &items[at];
                    let age = (session.as_ref().map(|it| it.started_at), &staged.key.id);
                    (Reverse(reverses.as_ref().map(|step| step.id)), age)
                });
            }
        }
        positions
    }

    fn apply(
        &mut self,
        store: &dyn Store,
        writer: &mut dyn Writer,
        batch: Vec<Prepared>,
    ) -> Result<()> {
        disk::fail_point("prepared");
        let steps = self.record(&batch, |prepared, _| {
            if prepared.saved.is_some() { Status::Pending } else { Status::Applied }
        })?;
        disk::fail_point("journalled");
        let (mut pending, mut records) = (Vec::new(), Vec::new());
        for (prepared, step) in batch.into_iter().zip(steps) {
            self.work.rows[prepared.at].status = Status::Applied;
            if let Some(saved) = prepared.saved {
                pending.push((prepared.at, step));
                records.push(saved);
            }
        }
        if records.is_empty() {
            return Ok(());
        }
        let mut applied = writer.apply(&records);
        let failure = applied.failure.map(|error| about(store, error));
        disk::fail_point("applied");
        let mut settled = Vec::new();
        for (index, (&(at, step), saved)) in pending.iter().zip(&records).enumerate() {
            let row = &mut self.work.rows[at];
            match writer.settle(saved) {
                Ok(Settled::Applied) => {}
                Ok(Settled::NotApplied) => {
                    let cause = applied
                        .errors
                        .remove(&index)
                        .map(|error| about(store, error))
                        .or_else(|| failure.clone());
                    row.stop(&cause.unwrap_or_else(|| Error::failed("the store does not show it")));
                }
                Err(error) => {
                    // The step stays pending, and its record with it.
                    let message = format!("{}; the next start will settle it", about(store, error));
                    row.stop(&Error::failed(message));
                    self.unsettled += 1;
                    continue;
                }
            }
            settled.push((at, step));
        }
        self.planner.uncatalog(pending.iter().map(|&(at, _)| &self.work.rows[at].change))?;
        let redacted = pending
            .iter()
            .map(|&(at, _)| &self.work.items[at])
            .filter(|it| it.staged.action.is_redaction());
        self.planner
            .catalog
            .forget(&redacted.flat_map(|it| &it.others).map(|it| it.key.clone()).collect())?;
        disk::fail_point("settled");
        let end = |&(at, step): &(usize, StepId)| {
            let row = &self.work.rows[at];
            (step, &row.change, row.status, row.detail.as_str())
        };
        // With nothing left to record or to take out of the plan, one write will do for both.
        let is_over = !self.work.from_plan && self.recorded.len() == self.work.rows.len();
        let closing = self.number.filter(|_| is_over);
        self.planner.journal.conclude(&settled.iter().map(end).collect::<Vec<_>>(), closing)?;
        self.is_closed = is_over;
        disk::fail_point("concluded");
        self.drop_trash_copies(pending.iter().copied().zip(&records));
        failure.map_or(Ok(()), Err)
    }

    fn record(
        &mut self,
        batch: &[Prepared],
        status: impl Fn(&Prepared, Status) -> Status,
    ) -> Result<Vec<StepId>> {
        let Planner { journal, file, environment, .. } = self.planner;
        let mut steps = Vec::new();
        for prepared in batch {
            let (item, row) = (&self.work.items[prepared.at], &self.work.rows[prepared.at]);
            steps.push(NewStep {
                change: &row.change,
                reverses: item.reverses.as_ref(),
                status: status(prepared, row.status),
                detail: &row.detail,
                backend: item.backend,
                folder: &prepared.folder,
                record: prepared.saved.as_ref().map(|saved| &saved.record),
                trash_entry: prepared.trash_entry.as_ref(),
            });
        }
        let undoes = self.work.undoes.as_ref().map(|commit| commit.number);
        let ids = journal.record(
            &mut self.number,
            (environment.now(), undoes, self.work.from_plan.then(|| file.path())),
            &steps,
        )?;
        self.recorded.extend(batch.iter().map(|prepared| prepared.at));
        Ok(ids)
    }

    /// Takes what was applied out of the plan, and logs what was skipped.
    fn close(&mut self) -> Result<()> {
        let Some(number) = self.number.filter(|_| !self.is_closed) else { return Ok(()) };
        if self.work.from_plan {
            let applied: HashSet<&Change> = self
                .work
                .staged()
                .filter(|(_, row)| row.status == Status::Applied)
                .map(|(change, _)| change)
                .collect();
            self.planner.file.edit(|plan| {
                plan.changes.retain(|change| !applied.contains(change));
                plan.notes.shown = None;
                Ok(())
            })?;
        }
        disk::fail_point("plan-updated");
        let skipped = (0..self.work.rows.len()).filter(|at| !self.recorded.contains(at));
        let skipped: Vec<_> = skipped
            .map(|at| Prepared { at, folder: String::new(), saved: None, trash_entry: None })
            .collect();
        if !skipped.is_empty() {
            self.record(&skipped, |_, status| status)?;
        }
        self.planner.journal.close(number)
    }
}
