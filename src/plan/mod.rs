//! From changes to a dry run, a commit and its undo.

mod commit;
mod dry_run;
mod expiry;
mod file;
mod grouping;
mod keep;
mod liveness;
mod merge;
mod recover;
mod redacting;
mod report;
mod review;
mod rows;
mod short_ids;
mod shown;
mod stage;
pub mod text;
mod undo;
mod vaulted;
mod vet;

use std::sync::Arc;

pub use dry_run::{DryRun, Force};
pub use file::PlanFile;
pub use grouping::{ChangeCells, ChangeFilter, ChangeGroup, Why};
pub use liveness::Windows;
pub use merge::{Edited, Merge};
pub use report::{Commit, Report, Row, tally};
pub use rows::Preview;
pub use short_ids::short_ids;
pub use stage::{Selection, Staged};

use crate::catalog::Catalog;
use crate::journal::Journal;
use crate::session::{Change, Environment, Error, Result, StoreId};
use crate::store::{Access, Store};
use crate::vault::Vault;

/// What every step of changing needs.
pub struct Planner<'a> {
    pub stores: &'a [Arc<dyn Store>],
    pub journal: &'a Journal,
    pub catalog: &'a Catalog,
    pub vault: &'a Vault,
    pub file: &'a PlanFile,
    pub environment: &'a Environment,
    pub windows: Windows<'a>,
}

impl Planner<'_> {
    fn store(&self, id: &StoreId) -> Result<&dyn Store> {
        let found = self.stores.iter().find(|store| store.id() == id).map(|store| &**store);
        found.ok_or_else(|| {
            let error = Error::refused(format!(
                "its store, {id} in {}, is not among those found",
                id.place()
            ));
            error.hint("run librarian with that home, or if it has moved, see `librarian attach`")
        })
    }

    /// Has the catalog read anew the sessions whose text these changes replace, as their sizes and
    /// times need not show it. Call it before their steps are concluded, so that it survives a crash.
    fn uncatalog<'c>(&self, changes: impl Iterator<Item = &'c Change>) -> Result<()> {
        let replacing =
            changes.filter(|it| it.action.rewrites() && it.action.relocation().is_none());
        self.catalog.forget(&replacing.map(|change| change.key.clone()).collect())
    }

    /// The store, if this run may change it.
    fn changeable(&self, id: &StoreId) -> Result<&dyn Store> {
        let store = self.store(id)?;
        match store.access() {
            Access::Current => Ok(store),
            Access::ReadOnly => {
                Err(Error::refused(format!("the configuration marks {id} as read-only")))
            }
            Access::OtherProfile => {
                let profile = id.profile().unwrap_or_default();
                let error = Error::refused(format!(
                    "it belongs to the profile {profile}, which is read-only from here"
                ));
                Err(error.hint(format!("use `-p {profile}`")))
            }
        }
    }
}

/// Names the store in an error of its own.
fn about(store: &dyn Store, error: Error) -> Error {
    match error.kind {
        crate::session::ErrorKind::Refused => error,
        _ => Error {
            hint: error.hint,
            ..Error::failed(format!("{}: {}", store.path().display(), error.message))
        },
    }
}
