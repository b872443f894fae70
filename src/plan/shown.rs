//! Binds a `--yes` in a later run to what an earlier dry run showed.

use super::review::Detail;
use super::rows::{Preview, Shown};
use super::{DryRun, Force, Planner};
use crate::journal::{CommitNumber, Status};
use crate::session::{Change, Error, Fingerprint, Result};
use crate::store::Refusal;

const AGAIN: &str = "run `librarian commit --dry-run`, read it, and then commit";

impl Planner<'_> {
    /// Notes what the user has seen, so that a later run can commit exactly that.
    pub fn remember(&self, dry_run: &DryRun) -> Result<()> {
        let rows = dry_run.items.iter().zip(&dry_run.rows);
        let shown = (!dry_run.rows.is_empty()).then(|| Shown {
            digest: digest(dry_run),
            states: rows
                .map(|(item, row)| item.state.filter(|_| row.status == Status::Ready))
                .collect(),
            forced: dry_run.force == Force::Deletes,
        });
        self.file.edit_some(
            |_| false,
            |plan| {
                plan.notes.shown = shown;
                Ok(())
            },
        )
    }

    /// The dry run that was last remembered, provided that the plan is still as it showed. Asking
    /// for force is refused if it would delete more than that dry run said.
    pub fn remembered(&self, asked: Force) -> Result<DryRun> {
        let mut plan = self.file.read()?;
        let shown = plan.notes.shown.take();
        let draft = self.draft(plan.ordered(), true)?;
        let Shown { states, forced, .. } = match shown {
            _ if draft.rows.is_empty() => return Ok(draft),
            Some(it) if it.digest == digest(&draft) && it.states.len() == draft.rows.len() => it,
            Some(_) => {
                return Err(
                    Error::refused("the plan has changed since the last dry run").hint(AGAIN)
                );
            }
            None => {
                return Err(Error::refused("this plan has not been shown in a dry run").hint(AGAIN));
            }
        };
        // What was blocked then should say why it still is.
        let detail =
            if states.iter().all(Option::is_some) { Detail::States } else { Detail::Verdicts };
        let force = if forced { Force::Deletes } else { Force::No };
        let mut dry_run = self.reviewed(draft.forced(force), detail)?;
        if asked == Force::Deletes && dry_run.has_live_guess() {
            return Err(Error::refused("the last dry run was made without --force")
                .hint("run `librarian commit --dry-run --force`, read it, and then commit"));
        }
        for (at, state) in states.into_iter().enumerate() {
            if dry_run.rows[at].status == Status::Ready && state != dry_run.items[at].state {
                let why = match state {
                    Some(_) => Refusal::Changed.into(),
                    None => Error::refused("it was blocked in the dry run"),
                };
                dry_run.block(at, &why.hint(AGAIN));
            }
        }
        Ok(dry_run)
    }

    /// Notes which commit a dry run of `undo`, given no number, would take back.
    pub fn remember_undo(&self, target: CommitNumber) -> Result<()> {
        let newest = self.journal.newest_commit()?.map(|number| number.0);
        // A damaged plan must not stand in the way of an undo.
        let _ = self.file.edit_some(
            |_| false,
            |plan| {
                plan.notes.undo_previewed_at = newest;
                Ok(plan.notes.previews.insert(Preview::Undo, Fingerprint::of(&target)))
            },
        );
        Ok(())
    }

    /// Refuses if a dry run since the last commit showed the undo of another one.
    pub fn require_undo_as_shown(&self, target: CommitNumber) -> Result<()> {
        let previewed_at = self.file.read().ok().and_then(|plan| plan.notes.undo_previewed_at);
        if previewed_at != self.journal.newest_commit()?.map(|number| number.0) {
            return Ok(());
        }
        self.file.answer_preview(Preview::Undo, Fingerprint::of(&target))
    }
}

/// A fingerprint of all rows. What version 2 added is left out, so that a dry run of a plan of
/// version 1 still counts. The copy that a restore names is part of its state.
fn digest(dry_run: &DryRun) -> Fingerprint {
    let rows = dry_run.items.iter().map(|item| {
        let Change {
            key,
            action,
            id,
            title,
            label,
            reason,
            author,
            keeper,
            keeper_id,
            force,
            row: _,
            copy: _,
            kind: _,
            vault: _,
            withdraws: _,
        } = &item.staged;
        (
            key.store.place(),
            (key, action, id, title, label, reason, author, keeper, keeper_id, force),
        )
    });
    Fingerprint::of(&rows.collect::<Vec<_>>())
}
