//! The log as a history, and the commit that takes an earlier one back.

use std::collections::{HashMap, HashSet};

use super::Planner;
use super::dry_run::{DryRun, Force, Item};
use super::report::{Commit, Row};
use super::review::Detail;
use crate::journal::{Backend, CommitNumber, LogEntry, Status, Step, StepId};
use crate::session::{Action, Error, Key, Order, Progress, Result};

pub(super) struct History {
    entries: Vec<LogEntry>,
    /// By chain, the commit and the position of its last applied step.
    latest: HashMap<StepId, (usize, usize)>,
    /// By commit and chain, the steps that an undo took back which has not itself been undone.
    undone: HashSet<(CommitNumber, StepId)>,
    /// By chain, the last commit other than an undo that restored its session.
    restored: HashMap<StepId, CommitNumber>,
}

impl History {
    /// The last applied step of the chain that this step is in.
    pub fn latest<'a>(&'a self, step: &'a Step) -> &'a Step {
        self.latest.get(&step.chain).map_or(step, |&(entry, at)| &self.entries[entry].steps[at])
    }

    /// The step whose record takes this one back: the last of its chain, which has the newest
    /// copy, unless a restore from the trash came between and may have altered its title or parent.
    fn to_revert<'a>(&'a self, step: &'a Step) -> &'a Step {
        let was_restored =
            self.restored.get(&step.chain).is_some_and(|&commit| commit > step.commit);
        if was_restored && step.change.action == Action::Delete { step } else { self.latest(step) }
    }

    /// The steps of a commit that changed something.
    fn effective(entry: &LogEntry) -> impl DoubleEndedIterator<Item = &Step> {
        entry.steps.iter().filter(|step| {
            step.status == Status::Applied
                && (step.backend != Backend::Nothing || step.chain != step.id)
        })
    }

    /// Those of them that have not been taken back. A delete and a later restore share a chain, so
    /// undoing one must not make the other, once undone, count again.
    fn standing<'a>(&'a self, entry: &'a LogEntry) -> impl DoubleEndedIterator<Item = &'a Step> {
        Self::effective(entry).filter(|step| {
            self.latest(step).forward == step.forward
                && !self.undone.contains(&(step.commit, step.chain))
        })
    }

    fn describe(&self, entry: &LogEntry) -> Commit {
        let mut authors = Vec::new();
        for step in &entry.steps {
            if !authors.contains(&step.change.author) {
                authors.push(step.change.author.clone());
            }
        }
        let row = |step: &Step| Row {
            change: step.change.clone(),
            status: step.status,
            detail: step.detail.clone(),
        };
        Commit {
            number: entry.number,
            time: entry.time,
            authors,
            undoes: entry.undoes,
            undone: Self::effective(entry).next().is_some()
                && self.standing(entry).next().is_none(),
            rows: entry.steps.iter().map(row).collect(),
        }
    }
}

impl Planner<'_> {
    pub(super) fn history(&self) -> Result<History> {
        let entries = self.journal.entries()?;
        let mut latest = HashMap::new();
        for (number, entry) in entries.iter().enumerate() {
            let applied =
                entry.steps.iter().enumerate().filter(|(_, step)| step.status == Status::Applied);
            latest.extend(applied.map(|(at, step)| (step.chain, (number, at))));
        }
        let mut undone = HashSet::new();
        for entry in entries.iter().rev() {
            for step in History::effective(entry) {
                if !undone.contains(&(entry.number, step.chain)) {
                    undone.extend(entry.undoes.map(|target| (target, step.chain)));
                }
            }
        }
        let restored =
            (entries.iter().filter(|entry| entry.undoes.is_none()).flat_map(History::effective))
                .filter(|step| matches!(step.change.action, Action::Restore { .. }))
                .map(|step| (step.chain, step.commit))
                .collect();
        Ok(History { entries, latest, undone, restored })
    }

    /// Newest first.
    pub fn log(&self) -> Result<Vec<Commit>> {
        let history = self.history()?;
        Ok(history.entries.iter().rev().map(|entry| history.describe(entry)).collect())
    }

    /// What undoing a commit would do: that `number`, else the newest that is neither an undo nor
    /// undone. `only` narrows it to some sessions.
    pub fn undo_dry_run(
        &self,
        number: Option<CommitNumber>,
        only: &[Key],
        force: Force,
    ) -> Result<DryRun> {
        let history = self.history()?;
        let is_wanted = |step: &&Step| only.is_empty() || only.contains(&step.change.key);
        let see_log = "`librarian log` lists the commits";
        let entry = match number {
            Some(number) => history.entries.iter().find(|entry| entry.number == number),
            None => history.entries.iter().rfind(|entry| {
                entry.undoes.is_none()
                    && history
                        .standing(entry)
                        .filter(is_wanted)
                        .any(|step| step.backend != Backend::Emptied)
            }),
        };
        let entry =
            entry.ok_or_else(|| {
                Error::not_found(number.map_or("there is nothing to undo".into(), |n| {
                    format!("there is no commit {n}")
                }))
                .hint(see_log)
            })?;
        // Last first, so that each step finds things as it left them.
        let undoing =
            history.standing(entry).filter(is_wanted).rev().map(|step| history.to_revert(step));
        // A chain that starts outside the log starts with a safety copy.
        let logged: HashSet<StepId> =
            history.entries.iter().flat_map(|entry| &entry.steps).map(|step| step.id).collect();
        let item = |step: &Step| Item {
            despite_pin: !logged.contains(&step.chain),
            ..Item::new(step.change.reversed(), Some(step.clone()))
        };
        let mut items: Vec<Item> = undoing.map(item).collect();
        // A tag that went into the trash with its session comes off once that is back.
        items.order_by_key(|item| item.staged.action.tag().is_some());
        let commit = history.describe(entry);
        if items.is_empty() {
            let why = if commit.undone {
                "has already been undone"
            } else {
                "has nothing left to undo for that"
            };
            return Err(Error::not_found(format!("commit {} {why}", entry.number)).hint(see_log));
        }
        let mut dry_run = DryRun::new(items, false).forced(force);
        dry_run.undoes = Some(commit);
        for (item, row) in dry_run.items.iter().zip(&mut dry_run.rows) {
            if let Err(error) = row.change.action.require_known() {
                row.stop(&error);
            } else if item.reverses.as_ref().is_some_and(|step| step.backend == Backend::Emptied) {
                row.stop(&Error::refused("its copy went when the trash was emptied"));
            }
        }
        self.review(&mut dry_run, Detail::Full, &Progress::default())?;
        Ok(dry_run)
    }
}
