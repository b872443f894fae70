//! A row holds the absolute path of its rollout, and Codex looks nowhere else. So in a home that
//! was copied or moved, it leads out of the home.

use std::path::{Path, PathBuf};

use super::{ARCHIVE, Codex, SESSIONS};
use crate::session::{Error, Relocation};

/// Where such a row leads.
pub enum Elsewhere {
    /// To this file of the home that was copied.
    Original(PathBuf),
    /// To nothing, in the home that was in this folder.
    Gone(PathBuf),
}

impl Elsewhere {
    pub fn of(store: &Codex, rollout: &Path) -> Option<Self> {
        let is_ours = |path: &Path| path.canonicalize().is_ok_and(|path| store.contains(&path));
        if store.contains(rollout) || rollout.ancestors().any(is_ours) || rollout.is_relative() {
            return None;
        }
        if rollout.exists() || rollout.with_added_extension("zst").exists() {
            return Some(Self::Original(rollout.into()));
        }
        Some(Self::Gone(home_of(rollout).into()))
    }

    /// What `resume` and `doctor` both say.
    pub fn refusal(&self, store: &Codex) -> Error {
        let (message, old) = match self {
            Self::Original(file) => (
                format!(
                    "this home is a copy, and Codex would add to the original, {}",
                    file.display()
                ),
                home_of(file),
            ),
            Self::Gone(old) => (
                format!("this home was moved, and Codex would still look in {}", old.display()),
                &**old,
            ),
        };
        let command = Relocation { from: old, to: &store.home }.command();
        Error::refused(message).hint(format!("mend it with `{command}`"))
    }
}

fn home_of(rollout: &Path) -> &Path {
    let top = rollout.ancestors().find(|it| it.ends_with(SESSIONS) || it.ends_with(ARCHIVE));
    top.and_then(Path::parent).unwrap_or(rollout)
}
