//! A fork keeps its first messages in its original's file, so the two move in a fixed order.

use std::collections::{HashMap, HashSet};

use super::head::Head;
use super::open_home::OpenHome;
use super::rollout::Name;
use crate::session::{Error, Result};

/// Which rollouts depend on which, kept up to date as a batch is applied.
pub struct ForkDependencies<'s> {
    open_home: &'s OpenHome<'s>,
    dependents: HashMap<&'s str, Vec<&'s Name>>,
    /// The ids of the rollouts that have left the store, and of those that have entered it.
    removed: HashSet<String>,
    inserted: HashSet<String>,
}

impl<'s> ForkDependencies<'s> {
    pub fn new<'h>(
        open_home: &'s OpenHome<'s>,
        heads: impl Iterator<Item = &'h Head>,
    ) -> Result<Self> {
        let begun = heads.filter_map(|head| match head {
            Head::Remove(manifest) => Some(manifest.begun()),
            _ => None,
        });
        let dependents = begun.min().map(|since| open_home.dependents(since)).transpose();
        let dependents = dependents.map_err(|error| Error {
            message: format!("a fork may depend on it, but {}", error.message),
            ..error
        })?;
        let (removed, inserted) = Default::default();
        Ok(Self { open_home, dependents: dependents.unwrap_or_default(), removed, inserted })
    }

    fn allow(&self, head: &Head) -> Result<()> {
        match head {
            Head::Remove(manifest) => {
                let stays = |fork: &&&Name| {
                    !manifest.names.contains(fork) && !self.removed.contains(fork.rollout())
                };
                let mut forks =
                    manifest.rollouts().filter_map(|id| self.dependents.get(id)).flatten();
                forks.find(stays).map_or(Ok(()), |fork| Err(needed_by(fork)))
            }
            Head::Insert(manifest, _) | Head::Return(manifest, _) => {
                manifest.bases.iter().try_for_each(|base| {
                    let is_there =
                        !self.open_home.names_of(base)?.is_empty() && !self.removed.contains(base);
                    if is_there || self.inserted.contains(base) { Ok(()) } else { Err(needs(base)) }
                })
            }
            Head::Edit(_) | Head::Kept(..) => Ok(()),
        }
    }

    /// Runs `work` on each change once its dependencies allow it, so that a fork leaves before its original
    /// and returns after it. It returns the errors by position, and stops at an outer error.
    pub fn in_order(
        &mut self,
        mut waiting: Vec<(usize, &Head)>,
        mut work: impl FnMut(usize, &Head) -> Result<Result<()>>,
    ) -> Result<HashMap<usize, Error>> {
        let mut errors = HashMap::new();
        loop {
            let (count, mut held) = (waiting.len(), Vec::new());
            for (at, head) in waiting {
                if let Err(error) = self.allow(head) {
                    errors.insert(at, error);
                    held.push((at, head));
                    continue;
                }
                errors.remove(&at);
                match (work(at, head)?, head) {
                    (Err(error), _) => drop(errors.insert(at, error)),
                    (_, Head::Remove(manifest)) => {
                        self.removed.extend(manifest.rollouts().map(Into::into))
                    }
                    (_, Head::Insert(manifest, _) | Head::Return(manifest, _)) => {
                        self.inserted.extend(manifest.rollouts().map(Into::into))
                    }
                    (_, Head::Edit(_) | Head::Kept(..)) => {}
                }
            }
            if held.len() == count {
                return Ok(errors);
            }
            waiting = held;
        }
    }
}

fn needed_by(fork: &Name) -> Error {
    Error::refused(format!(
        "the fork {} keeps its first messages in this session's file",
        fork.thread()
    ))
    .hint("delete the fork with it or before it, or archive this one instead")
}

fn needs(base: &str) -> Error {
    Error::refused(format!(
        "its first messages are in the rollout {base}, which is not in the store"
    ))
    .hint("restore the session that it was forked from as well")
}
