//! The rules for changes that bring a session from the vault, or that meet one which is only there.

use std::path::Path;

use super::Planner;
use super::dry_run::Item;
use crate::journal::Backend;
use crate::session::{Action, Change, Error, FromVault, Result, Session};
use crate::store::{Saved, Store};

/// What a store is asked, for a restore from the vault.
pub(super) struct FromCopy {
    pub change: Change,
    pub saved: Saved,
    pub notes: Vec<String>,
}

impl Item {
    /// The copy that it brings back, if that is in the vault.
    pub(super) fn source(&self) -> Option<&FromVault> {
        let safety_copy = || self.reverses.as_ref()?.safety_copy();
        let is_restore = matches!(self.staged.action, Action::Restore { .. });
        self.staged.vault.as_ref().or_else(safety_copy).filter(|_| is_restore)
    }

    /// The same, unless it is a safety copy that is restored by way of the trash.
    pub(super) fn vault_restore(&self) -> Option<&FromVault> {
        self.source().and(self.staged.vault.as_ref())
    }

    /// The session, if its agent's store has it.
    pub(super) fn stored(&self) -> Option<&Session> {
        self.session.as_ref().filter(|session| session.vaulted.is_none())
    }
}

impl Planner<'_> {
    /// Unpacks the copy, with its files in `folder`.
    pub(super) fn unpack_for(
        &self,
        store: &dyn Store,
        change: &Change,
        from: &FromVault,
        folder: &Path,
    ) -> Result<FromCopy> {
        let returning = self.vault.returning(store, change, from, folder)?;
        let change = Change { id: returning.id, vault: Some(from.clone()), ..change.clone() };
        Ok(FromCopy { change, saved: returning.saved, notes: returning.notes })
    }

    /// Where a row that creates or restores a session is applied. A restore from the trash of one that was only
    /// in the vault just has it listed again.
    pub(super) fn backend_for_arrival(&self, item: &Item) -> Result<Backend> {
        if let Action::Fork { from, .. } = &item.staged.action
            && let Some(original) = self.store(&from.store)?.reader()?.session_in_reach(&from.id)?
        {
            let refusal = |error: Error| Error {
                message: "its original is only in the vault".into(),
                ..error
            };
            original.require_in_store().map_err(refusal)?;
        }
        let is_mark = item.reverses.as_ref().is_some_and(|step| step.backend == Backend::Mark);
        Ok(if is_mark { Backend::Mark } else { Backend::Store })
    }
}

/// Where a change is made to a session that only the vault has. `in_copy` says whether the
/// copy itself, without our marks, already is as the change would leave it.
pub(super) fn backend_for_vaulted(
    session: &Session,
    action: &Action,
    in_copy: bool,
) -> Result<Backend> {
    let needs_store = match action {
        _ if session.satisfies(action) => return Ok(Backend::Nothing),
        Action::Delete
        | Action::Archive
        | Action::Move { .. }
        | Action::Pin
        | Action::Tag { .. }
        | Action::Untag { .. } => false,
        Action::Unarchive | Action::Unpin => !in_copy,
        Action::Rename { .. }
        | Action::Offload
        | Action::Redact { .. }
        | Action::Unredact { .. }
        | Action::Restore { .. }
        | Action::Park { .. }
        | Action::Fork { .. }
        | Action::Carry { .. }
        | Action::Unknown { .. } => true,
    };
    if needs_store {
        session.require_in_store()?;
    }
    Ok(Backend::Mark)
}
