//! Works out which project each folder belongs to. `docs/usage.md` has the rules.

mod absence;
mod git;
mod grouping;
mod layouts;
mod learnt;
mod names;
mod paths;
#[cfg(test)]
mod tests;
mod whereabouts;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use self::absence::{Absences, may_share_a_mount};
pub use self::git::{OnDisk, look, look_at_all};
pub use self::grouping::group;
pub use self::learnt::Learnt;
pub use self::names::{alone, name_all};
pub use self::whereabouts::{Orphan, guess};
use crate::session::{FolderMap, Relocation, Repository, Session, after_moves};

/// What is known of one folder that sessions ran in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub recorded: Option<Repository>,
    /// A session was on a git branch there, so it lay in some repository.
    pub has_branch: bool,
    pub on_disk: OnDisk,
}

/// A repository's root that is gone is now where the move took it.
fn follow(root: &mut String, relocation: Relocation<'_>) {
    if let Some(new) = relocation.place(&*root).filter(|_| !Path::new(root).exists()) {
        *root = new.to_string_lossy().into();
    }
}

impl Evidence {
    /// Has a worktree that stays where it is follow its repository.
    pub fn follow(&mut self, relocation: Relocation<'_>) {
        if let Some(Repository::Root(root)) = &mut self.recorded {
            follow(root, relocation);
        }
        self.on_disk.repository.iter_mut().for_each(|found| follow(&mut found.root, relocation));
    }

    /// Adds what a session says of its folder, and returns whether that is news.
    pub fn note(&mut self, session: &Session) -> bool {
        // Claude Code also writes "HEAD" where there is no repository.
        let has_branch = session.branch.as_ref().is_some_and(|branch| branch != "HEAD");
        let is_first_branch = has_branch && !self.has_branch;
        self.has_branch |= has_branch;
        let is_first_record = self.recorded.is_none() && session.repository.is_some();
        if is_first_record {
            self.recorded.clone_from(&session.repository);
        }
        is_first_branch || is_first_record
    }
}

/// Where a path is after these moves. It stays as written if only that exists, as when the old
/// folder is in use again.
pub fn relocated(moves: &[FolderMap], written: PathBuf) -> PathBuf {
    let new = after_moves(moves, written.clone());
    if new == written || (!new.exists() && written.exists()) { written } else { new }
}
