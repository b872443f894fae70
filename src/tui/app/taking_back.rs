//! Takes back what this screen last did to the plan, one edit for each keypress.

use std::collections::HashSet;

use super::{App, Plan, Tone};
use crate::library::{Library, Selection, tally};
use crate::session::{Author, Change, Error, Result};
use crate::tui::keys::Command;

pub(super) struct PlanEdit {
    added: HashSet<Change>,
    removed: Vec<Change>,
}

impl PlanEdit {
    /// The user's part in what has changed. An agent may have staged something in the same moment.
    pub fn leading_to(plan: &Plan, before: Vec<Change>) -> Option<Self> {
        if plan.error.is_some() {
            return None;
        }
        let known: HashSet<_> = before.iter().map(|change| change.row).collect();
        let is_own =
            |it: &&Change| !matches!(it.author, Author::Agent(_)) || known.contains(&it.row);
        Self::between(before, plan.rows.iter().map(|row| &row.change).filter(is_own))
    }

    /// Nothing if the plan is as it was.
    fn between<'a>(before: Vec<Change>, after: impl Iterator<Item = &'a Change>) -> Option<Self> {
        let (mut added, mut removed): (HashSet<&Change>, _) = (after.collect(), before);
        removed.retain(|change| !added.remove(change));
        let added: HashSet<Change> = added.into_iter().map(unnumbered).collect();
        (!added.is_empty() || !removed.is_empty()).then_some(Self { added, removed })
    }

    /// For slow work, during which others may have staged much. A new row keeps the id of the one
    /// that it replaces.
    pub fn of_staged<'a>(
        before: impl Iterator<Item = &'a Change>,
        staged: &[Change],
        unstaged: &'a [Change],
    ) -> Option<Self> {
        let ids: HashSet<_> = staged.iter().map(|change| change.row).collect();
        let replaced = before.filter(|old| ids.contains(&old.row));
        Self::between(replaced.chain(unstaged).cloned().collect(), staged.iter())
    }

    /// What was unstaged comes back through the usual rules.
    fn take_back(self, library: &Library) -> Result<String> {
        let dropped = library.unstage(|change| self.added.contains(&unnumbered(change)))?;
        if dropped.is_empty() && !self.added.is_empty() {
            return Err(Error::not_found("What was last staged is no longer in the plan"));
        }
        let back = library.stage(self.removed, Selection::Named)?;
        let parts = [
            (!dropped.is_empty()).then(|| format!("unstaged {}", tally(&dropped))),
            (!back.changes.is_empty()).then(|| format!("staged {} again", tally(&back.changes))),
            back.spared
                .first()
                .map(|(_, why)| format!("{} not staged again: {why}", back.spared.len())),
        ];
        Ok(format!("Taken back: {}", parts.into_iter().flatten().collect::<Vec<_>>().join("; ")))
    }
}

/// A row that is staged again gets a new id, and is still the same change.
fn unnumbered(change: &Change) -> Change {
    Change { row: None, ..change.clone() }
}

impl App {
    pub(super) fn take_back(&mut self) {
        if self.is_committing() {
            return;
        }
        let Some(edit) = self.plan_edits.pop() else {
            let undo = self.keymap.label(Command::Undo);
            let words = format!("There is no staging to take back; {undo} undoes a commit");
            return self.say(Tone::Plain, words);
        };
        let work = |library: &Library| (edit.take_back(library), None, Plan::read(library));
        self.run_plan_edit(work, |app, outcome| app.say(Tone::Plain, outcome));
        self.review_again();
    }
}
