//! Finds again the secrets that a plan's rows only name, and keeps them out of those rows.

use super::{DryRun, Planner};
use crate::session::secrets::Redactor;
use crate::session::{Action, Result};
use crate::store::Store;
use crate::store::secrets::{Keyring, Scanner};

impl Planner<'_> {
    /// Takes these secrets out of the titles and reasons of staged rows.
    pub fn hide_in_plan(&self, secrets: &Redactor) -> Result<()> {
        self.file.edit(|plan| {
            plan.changes.iter_mut().for_each(|change| change.hide(secrets));
            Ok(())
        })
    }

    /// Gives its secrets to each of these rows that is a new redaction, for its store to replace.
    /// An undo or a redo has them in its record.
    pub(super) fn reveal(
        &self,
        store: &dyn Store,
        dry_run: &mut DryRun,
        positions: &[usize],
    ) -> Result<()> {
        let is_new = |&&at: &&usize| {
            matches!(dry_run.rows[at].change.action, Action::Redact { .. })
                && dry_run.items[at].reverses.is_none()
        };
        let positions: Vec<usize> = positions.iter().filter(is_new).copied().collect();
        if positions.is_empty() {
            return Ok(());
        }
        let keyring = Keyring::open(&self.environment.data)?;
        let mut scanner = Scanner::new(store, &keyring)?;
        for at in positions {
            if let (Some(session), Action::Redact { secrets }) =
                (&dry_run.items[at].session, &mut dry_run.rows[at].change.action)
                && let Err(error) = scanner.reveal(session, secrets)
            {
                dry_run.block(at, &error);
            }
        }
        Ok(())
    }
}
