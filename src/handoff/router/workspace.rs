//! The state in which the session left its workspace: the files that it changed, and the branch.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::evidence::Evidence;
use super::paths::Paths;
use super::quoting::brief;
use super::{Entry, Section, Weight, cite};
use crate::session::Fact;
use crate::session::secrets;

/// In columns.
const NAME: usize = 200;

/// The changed files that the session did not go on to delete.
pub struct Files {
    /// A path stays relative if it is not known where it starts. Each has the place of its last
    /// change among the evidence, and the message that cites it.
    changed: BTreeMap<PathBuf, (usize, usize)>,
    last_commit: Option<usize>,
}

impl Files {
    pub fn new(evidence: &[Evidence<'_>], paths: &Paths<'_>) -> Self {
        let full = |path: &str| {
            paths.resolve(path).unwrap_or_else(|| path.trim_start_matches("./").into())
        };
        let mut changed = BTreeMap::new();
        for (at, Evidence { fact, number, .. }) in evidence.iter().enumerate() {
            if let Fact::Changed(path) = fact {
                changed.insert(full(path), (at, *number));
            } else if let Fact::Removed(path) = fact {
                let removed = full(path);
                // A later command may have made it again.
                let is_back = |file: &Path| file.is_absolute() && file.exists();
                changed.retain(|file, _| !file.starts_with(&removed) || is_back(file));
            }
        }
        let last_commit = evidence.iter().rposition(|it| matches!(it.fact, Fact::Commit(_)));
        Self { changed, last_commit }
    }

    pub fn entries(&self, paths: &Paths<'_>) -> Vec<Entry> {
        let entry = |(path, &(at, number)): (&PathBuf, &(usize, usize))| {
            let text = if path.is_relative() {
                let path = brief(&path.to_string_lossy(), NAME);
                let start = if path.starts_with(['~', '$']) { "home" } else { "folder" };
                format!("`{path}` (unchecked: the session's {start} is unknown)")
            } else if paths.is_in_workspace(path) && self.last_commit.is_some_and(|it| at > it) {
                paths.describe(path) + ", changed after the last commit"
            } else {
                paths.describe(path)
            };
            Entry::new(Section::Deliverables, secrets::mask(&text).0, number, Weight::Normal)
        };
        self.changed.iter().map(entry).collect()
    }

    /// How many files of the workspace changed with no commit after.
    pub fn uncommitted(&self, paths: &Paths<'_>) -> usize {
        let late = self.changed.iter().filter(|(_, (at, _))| Some(*at) > self.last_commit);
        late.filter(|(path, _)| paths.is_in_workspace(path)).count()
    }
}

/// Some agents record the branch only at the start, and others all along, so where Git's last word
/// differs, both are given.
pub fn branch(
    recorded: Option<&str>,
    evidence: &[Evidence<'_>],
    paths: &Paths<'_>,
) -> Option<String> {
    let shown = evidence.iter().rev().find_map(|evidence| match evidence.fact {
        Fact::Branch { name, folder } if paths.is_workspace(folder) => {
            Some((name, evidence.number))
        }
        _ => None,
    });
    let Some((name, number)) = shown.filter(|(name, _)| recorded != Some(name.as_str())) else {
        return recorded.map(|name| brief(name, NAME));
    };
    let mut text = format!("{}, when Git last named it {}", brief(name, NAME), cite(number));
    text.extend(recorded.map(|name| format!("; the agent recorded {}", brief(name, NAME))));
    Some(text)
}
