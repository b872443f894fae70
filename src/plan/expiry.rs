//! Tells the dry run's reader when the agent will delete what they mean to keep.

use std::collections::HashMap;

use super::review::add_note;
use super::{DryRun, Planner};
use crate::journal::{Marks, Status};
use crate::session::{Action, Result};
use crate::store;

impl Planner<'_> {
    /// The rows at `positions` are of one store. `holds_pins` is whether its agent has pins.
    pub(super) fn note_expiry(
        &self,
        dry_run: &mut DryRun,
        positions: &[usize],
        holds_pins: bool,
        marks: &Marks,
    ) -> Result<()> {
        let is_restore =
            |&at: &usize| matches!(dry_run.rows[at].change.action, Action::Restore { .. });
        let trash =
            if positions.iter().any(is_restore) { self.journal.trashed()? } else { Vec::new() };
        let trash: HashMap<_, _> =
            trash.iter().map(|copy| (copy.step.id, &*copy.session)).collect();
        for &at in positions {
            let (item, row) = (&dry_run.items[at], &mut dry_run.rows[at]);
            let action = &row.change.action;
            let is_safe = self.vault.is_on() || row.detail.contains(store::RENEWED);
            let session = if row.status != Status::Ready || is_safe {
                None
            } else if matches!(action, Action::Restore { .. }) {
                item.reverses.as_ref().and_then(|step| trash.get(&step.id).copied())
            } else {
                let keeps = *action == Action::Archive || (*action == Action::Pin && !holds_pins);
                item.session.as_ref().filter(|_| keeps)
            };
            let Some(expiry) = session.and_then(|session| session.expires_at) else { continue };
            let when = match expiry > self.environment.now() {
                true => format!("from {}", expiry.local().format("%Y-%m-%d")),
                false => "at its next start".into(),
            };
            let is_pinned = marks.get(&row.change.key.id).is_some_and(|mark| mark.pinned);
            let remedy = match *action == Action::Pin {
                _ if is_pinned => "it is pinned, so librarian keeps a safety copy",
                _ if holds_pins => "a pin or the vault will keep it",
                true => "this pin will not stop that, so librarian keeps a safety copy",
                false => "a pin or the vault will keep it, as a copy in librarian",
            };
            let agent = store::title_of(&row.change.key.store);
            let note = format!("{agent} may delete it by itself {when}; {remedy}");
            add_note(row, &note);
        }
        Ok(())
    }
}
