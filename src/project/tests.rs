use proptest::prelude::*;

use super::*;
use crate::session::Remote;

const HOME: &str = "/home/me";

fn roots(folders: &[(&str, Evidence)]) -> Vec<String> {
    let folders: Vec<_> = folders.iter().map(|(path, evidence)| (*path, evidence)).collect();
    let roots = group(&folders, &Learnt::default(), HOME);
    name_all(&roots, HOME).into_iter().map(|project| project.root).collect()
}

fn gone(path: &str) -> (&str, Evidence) {
    (path, Evidence::default())
}

fn on_a_branch(path: &str) -> (&str, Evidence) {
    (path, Evidence { has_branch: true, ..Evidence::default() })
}

fn cloned<'a>(path: &'a str, from: &str) -> (&'a str, Evidence) {
    let remote = Remote::parse(&format!("git@example.org:{from}"));
    (path, Evidence { recorded: remote.map(Repository::Remote), ..Evidence::default() })
}

#[test]
fn a_worktree_in_a_usual_place_joins_its_repository() {
    for path in [
        "/home/me/code/shop/.claude/worktrees/agent-1/src",
        "/home/me/code/shop/.worktrees/1/.claude/worktrees/inner",
        "/home/me/code/shop/.conductor/lima",
        "/home/me/code/shop.worktrees/feat/tax",
        "/home/me/code/shop-worktrees/2/",
        "/home/me/.codex/worktrees/8b11/shop/src",
        "/home/me/.cursor/worktrees/shop/abc",
        "/home/me/.claude-worktrees/shop/brave-otter",
        "/home/me/conductor/workspaces/shop/lima",
    ] {
        let found = roots(&[gone(path), gone("/home/me/code/shop")]);
        assert_eq!(found, ["/home/me/code/shop"; 2], "{path}");
    }
    let windows =
        [r"c:\src\shop\.worktrees\1", r"\\?\C:\src\shop", "C:/Users/me/.codex/worktrees/a/shop"];
    assert_eq!(roots(&windows.map(gone)), [r"C:\src\shop"; 3]);
}

#[test]
fn a_name_alone_does_not_choose_between_repositories() {
    let worktree = "/home/me/.codex/worktrees/1/api";
    assert_eq!(roots(&[gone(worktree), gone("/a/api"), gone("/b/api")])[0], worktree);
    assert_eq!(roots(&[cloned(worktree, "b/api"), cloned("/a/api", "a/api")])[0], worktree);
    let known = [cloned(worktree, "b/api"), cloned("/a/api", "a/api"), cloned("/b/api", "b/api")];
    assert_eq!(roots(&known)[0], "/b/api");
}

#[test]
fn a_gone_folder_joins_one_above_it_only_if_that_was_in_a_repository() {
    assert_eq!(roots(&[gone("/a/shop/src"), on_a_branch("/a/shop")]), ["/a/shop"; 2]);
    assert_eq!(roots(&[gone("/a/shop"), gone("/a")]), ["/a/shop", "/a"]);
    assert_eq!(roots(&[gone("/Users/you/shop"), on_a_branch("/Users/you")])[0], "/Users/you/shop");
    assert_eq!(
        roots(&[cloned("/a/shop/lib", "x/lib"), cloned("/a/shop", "x/shop")])[0],
        "/a/shop/lib"
    );
    let unrelated = ["/a/git-worktrees/x", "/a/git-worktrees/y", "/home/me/.worktrees/z"];
    assert_eq!(roots(&unrelated.map(gone)), unrelated);
}

#[test]
fn a_recorded_root_is_believed_unless_it_is_a_home() {
    let recorded = |path, root: &str| {
        (path, Evidence { recorded: Some(Repository::Root(root.into())), ..Evidence::default() })
    };
    let folders = [recorded("/x/y", "/a/shop"), gone("/x/y/src"), recorded("/home/me/notes", HOME)];
    assert_eq!(roots(&folders), ["/a/shop", "/a/shop", "/home/me/notes"]);
}

#[test]
fn names_are_as_short_as_tells_them_apart() {
    let roots = ["/a/x/cli", "/b/x/cli", "/c/CLI", "/shop", "/shop", "/wt/2", HOME, "/"];
    let names = name_all(&roots.map(String::from), HOME);
    let names: Vec<_> = names.iter().map(|project| project.name.as_str()).collect();
    assert_eq!(names, ["a/x/cli", "b/x/cli", "c/CLI", "shop", "shop", "wt/2", "~", "/"]);
}

proptest! {
    #[test]
    fn any_paths_get_projects_whatever_their_order(
        paths in prop::collection::btree_set(r"(/|\\|C:|é|a|1|\.|\.codex|worktrees|-wt|home){0,9}", 0..6),
    ) {
        let mut folders: Vec<_> = paths.iter().map(|path| on_a_branch(path)).collect();
        let mut found = roots(&folders);
        folders.reverse();
        found.reverse();
        prop_assert_eq!(roots(&folders), found);
    }
}
