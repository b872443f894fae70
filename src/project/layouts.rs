//! The places where tools and people usually put worktrees.

use super::paths;

/// Folders for worktrees, inside their repository.
const INSIDE: [&str; 5] = [".worktrees", ".worktree", ".trees", ".wt", ".conductor"];
/// What is added to a repository's name for such a folder beside it.
const BESIDE: [&str; 6] = [".worktrees", "-worktrees", "__worktrees", "_worktrees", ".wt", "-wt"];
/// `git-worktrees` and the like hold the worktrees of any repository.
const NOT_REPOSITORIES: [&str; 7] = ["git", "my", "ai", "agent", "claude", "codex", "cursor"];

#[derive(Debug, PartialEq)]
pub enum Layout {
    /// The path holds the repository's root.
    Of(String),
    /// The path holds only the repository's name, as the last part of this folder.
    Named(String),
}

/// The outermost layout in a normal path, since a worktree can be made from within another.
pub fn of(path: &str, home: &str) -> Option<Layout> {
    let parts: Vec<&str> = path.split('/').collect();
    (1..parts.len()).find_map(|at| {
        let up_to = |end: usize| parts[..end].join("/");
        let is_in_home = || paths::is_home_or_above(&up_to(at), home);
        let named = |count: usize| Some(Layout::Named(up_to(at + count)));
        match parts[at..] {
            [".codex", "worktrees", _, _, ..] if is_in_home() => named(4),
            ["conductor", "workspaces", _, _, ..] | ["opencode", "worktree", _, _, ..] => named(3),
            // As in `.claude/worktrees/NAME`, and `~/.cursor/worktrees/REPOSITORY/NAME`.
            [tool, "worktrees", _, ref rest @ ..] if tool.starts_with('.') => match is_in_home() {
                true => rest.first().and_then(|_| named(3)),
                false => Some(Layout::Of(up_to(at))),
            },
            [".claude-worktrees" | ".worktrees" | "worktrees", _, _, ..] if is_in_home() => {
                named(2)
            }
            [folder, _, ..] if INSIDE.contains(&folder) => {
                (!is_in_home()).then(|| Layout::Of(up_to(at)))
            }
            [folder, _, ..] => {
                let name = BESIDE.iter().find_map(|ending| folder.strip_suffix(ending))?;
                let is_name = !name.is_empty() && !name.starts_with('.');
                (is_name && !NOT_REPOSITORIES.contains(&name))
                    .then(|| Layout::Of(format!("{}/{name}", up_to(at))))
            }
            _ => None,
        }
    })
}
