//! Stores that the journal names and that were not found, and attaching their records to another.

use std::path::Path;

use crate::journal::{Journal, KnownStore};
use crate::plan::PlanFile;
use crate::session::{Environment, Error, Result, StoreId, format};
use crate::store::{self, Access, Stores};

pub struct Missing {
    pub id: StoreId,
    pub absence: Absence,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Absence {
    /// Its folder is there, and this run was not pointed at it.
    OutOfView,
    Gone,
    /// Gone, and the user knows.
    Dismissed,
}

/// Compares the stores that were found with those that our records name.
pub struct Attachments<'a> {
    pub stores: &'a Stores,
    pub journal: &'a Journal,
    pub plan: &'a PlanFile,
    pub environment: &'a Environment,
}

impl Attachments<'_> {
    fn is_missing(&self, id: &StoreId) -> bool {
        self.stores.iter().all(|store| store.id() != id)
    }

    pub fn missing_stores(&self) -> Result<Vec<Missing>> {
        let missing = |KnownStore { id, dismissed }| {
            let absence = match store::whereabouts(self.environment, &id).exists() {
                true => Absence::OutOfView,
                false if dismissed => Absence::Dismissed,
                false => Absence::Gone,
            };
            Missing { id, absence }
        };
        let known = self.journal.stores()?.into_iter();
        Ok(known.filter(|known| self.is_missing(&known.id)).map(missing).collect())
    }

    /// "3 commits and 2 marks of the Claude Code store in ~/.claude".
    pub fn describe_records(&self, id: &StoreId) -> Result<String> {
        let held = self.journal.holdings(id)?;
        let [commits, marks] = [(held.commits, "commit"), (held.marks, "mark")]
            .map(|(count, noun)| format::count(count as usize, noun));
        Ok(format!("{commits} and {marks} of the {} store in {}", store::title_of(id), id.place()))
    }

    /// What to tell the user of a store that has gone, and what to try.
    pub fn complaint(&self, id: &StoreId) -> Result<Error> {
        let place = shlex::try_quote(id.place()).unwrap_or_default();
        let message = format!("the journal has {}, which is not there", self.describe_records(id)?);
        Ok(Error::not_found(message).hint(format!(
            "if it has moved, run `librarian attach {place} NEW`; if it has gone for good, `librarian attach {place} --dismiss`"
        )))
    }

    /// One for each store that has gone. An unreadable journal is reported elsewhere.
    pub fn missing_store_warnings(&self) -> Vec<String> {
        let missing = self.missing_stores().unwrap_or_default();
        let gone = missing.iter().filter(|missing| missing.absence == Absence::Gone);
        gone.flat_map(|missing| self.complaint(&missing.id)).map(|it| it.to_string()).collect()
    }

    /// The first release took a store that had been moved and linked back for another, so a
    /// journal may know one folder under two ids. This joins them.
    pub fn join_linked_stores(&self) -> Result<()> {
        let whereabouts = |id: &StoreId| store::whereabouts(self.environment, id);
        for old in self.environment.known_stores.iter().filter(|id| self.is_missing(id)) {
            let mut found = self.stores.iter().map(|store| store.id());
            let is_same =
                |new: &&StoreId| new.agent() == old.agent() && whereabouts(new) == whereabouts(old);
            found.find(is_same).map(|new| self.attach(old, new)).transpose()?;
        }
        Ok(())
    }

    /// The missing store that was at this path.
    pub fn missing_store_at(&self, path: &Path) -> Result<StoreId> {
        let path = self.environment.expand(path);
        let was_there = |id: &StoreId| {
            id.link().into_iter().chain([id.place()]).any(|at| self.environment.expand(at) == path)
        };
        let mut missing = self.missing_stores()?.into_iter().map(|missing| missing.id);
        missing.find(was_there).ok_or_else(|| {
            Error::not_found(format!("no store is missing from {}", path.display()))
                .hint("`librarian attach` lists those that are")
        })
    }

    /// The store that is to get the records of `old`: that at `path`, else its agent's only one.
    pub fn successor_of(&self, old: &StoreId, path: Option<&Path>) -> Result<StoreId> {
        let path = path.map(|path| self.environment.expand(path));
        let real =
            path.map(|path| path.canonicalize().map_err(|it| Error::file("find", &path, &it)));
        let real = real.transpose()?;
        let fitting = self.stores.iter().filter(|store| {
            store.id().agent() == old.agent()
                && real.as_ref().map_or(store.access() != Access::OtherProfile, |real| {
                    *real == store::whereabouts(self.environment, store.id())
                })
        });
        let agent = store::title_of(old);
        match &fitting.collect::<Vec<_>>()[..] {
            [store] => Ok(store.id().clone()),
            [] => Err(Error::not_found(format!("no such store of {agent} was found")).hint(
                "point librarian at its new folder first, as you do the agent, or add it under [[homes]] in the configuration",
            )),
            _ => Err(Error::refused(format!("there are several stores of {agent}"))
                .hint("name the new folder too")),
        }
    }

    /// Files the marks, commits, trash and staged changes of `old` under `new`. No store changes.
    pub fn attach(&self, old: &StoreId, new: &StoreId) -> Result<()> {
        let _alone = self.journal.lock()?;
        // The journal goes last, so that after a fault `old` is still reported.
        self.plan.edit(|plan| {
            plan.changes.iter_mut().for_each(|change| change.refile(old, new));
            Ok(())
        })?;
        store::refile_shared_ids(self.environment, old, new)?;
        self.journal.refile(old, new)
    }

    pub fn dismiss_store(&self, id: &StoreId) -> Result<()> {
        self.journal.dismiss(id)
    }
}
