//! The trash: looking in it, restoring from it, and emptying it.

use std::os::unix::fs::PermissionsExt;

use crate::support::hermes::Dump;
use crate::support::{Hermes, Home, NONE, files_under};

/// Two sessions in the trash, and the store as it was before.
fn trashed() -> (Home, Hermes, Dump) {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").title("Alpha").chat(&["walrus", "noted"]);
    hermes.session("b").title("Beta").chat(&["narwhal", "noted"]);
    let before = hermes.dump();
    home.apply(&["delete", "a", "b"]);
    (home, hermes, before)
}

#[test]
fn the_trash_is_searched_apart_from_the_list() {
    let (home, ..) = trashed();
    assert_eq!(home.list("is:any"), NONE);
    home.run(&["list", "walrus"]).exits(0).mentions("trash");
    home.run(&["trash"]).exits(0).prints("Alpha").prints("Beta");
    for query in ["alpha", "walrus"] {
        let found = home.ok(&["trash", query]);
        assert!(found.contains("Alpha") && !found.contains("Beta"), "{query}: {found}");
    }
}

#[test]
fn a_restore_is_staged_exact_and_can_itself_be_undone() {
    let (home, hermes, before) = trashed();
    home.ok(&["trash", "restore", "Alpha"]);
    assert_eq!(home.plan(), ["restore a"]);
    assert_eq!(hermes.ids(), NONE);
    home.commit();
    home.ok(&["trash", "restore", "b", "--now"]);
    hermes.assert_unchanged(&before);
    assert_eq!(home.list("narwhal"), ["b"]);
    home.undo();
    assert_eq!(hermes.ids(), ["a"]);
}

#[test]
fn a_taken_title_blocks_the_undo_until_it_is_free() {
    let (home, hermes, _) = trashed();
    hermes.session("usurper").title("Alpha");
    home.try_undo(&[]).exits(1).prints("usurper");
    assert_eq!(hermes.ids(), ["b", "usurper"]);
    hermes.edit("usurper").title("Other");
    home.undo();
    assert_eq!(home.said("Alpha"), ["walrus", "noted"]);
}

#[test]
fn a_recreated_id_is_never_overwritten() {
    let (home, hermes, _) = trashed();
    hermes.session("a").source("unknown").user("written since").days_old(1);
    home.undo();
    assert_eq!(home.said("a"), ["walrus", "noted", "written since"]);
}

#[test]
fn a_branch_whose_parent_has_gone_comes_back_listed() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("parent").user("q").branch("branch");
    home.apply(&["delete", "branch"]);
    hermes.sql("DELETE FROM messages; DELETE FROM sessions");
    home.undo();
    assert_eq!(home.list(""), ["branch"]);
    assert_eq!(hermes.values::<String>("PRAGMA foreign_key_check"), NONE);
}

#[test]
fn emptying_asks_first_and_is_final() {
    let (home, hermes, _) = trashed();
    assert_ne!(home.run(&["trash", "empty"]).code, Some(0));
    home.run(&["trash", "empty", "--where", "alpha", "--dry-run"]).exits(0).prints("Alpha");
    home.run(&["trash"]).prints("Alpha").prints("Beta");
    home.ok(&["trash", "empty", "--where", "alpha", "--yes"]);
    assert!(!home.ok(&["trash"]).contains("Alpha"));
    home.run(&["trash", "restore", "a"]).exits(1);
    home.try_undo(&[]).exits(1);
    assert_eq!(hermes.ids(), ["b"]);
}

#[test]
fn our_files_are_private() {
    let (home, hermes, _) = trashed();
    let mut ours = files_under(home.path());
    ours.retain(|file| !file.starts_with(&hermes.home));
    assert!(ours.len() >= 2, "{ours:?}");
    for path in ours.iter().flat_map(|file| [file.as_path(), file.parent().unwrap()]) {
        let mode = path.metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0, "{} has mode {mode:o}", path.display());
    }
}

#[test]
fn resuming_a_deleted_session_points_to_the_trash() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").title("Alpha").user("one");
    home.apply(&["delete", "a"]);
    home.run(&["resume", "Alpha", "--print"]).exits(1).warns("in the trash");
}

#[test]
fn a_yes_after_a_dry_run_is_a_yes_to_that_alone() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").title("Alpha").user("one");
    hermes.session("b").title("Beta").user("two");
    home.apply(&["delete", "a"]);
    home.ok(&["trash", "empty", "--dry-run"]);
    home.apply(&["delete", "b"]);
    home.run(&["trash", "empty", "--yes"]).exits(1).warns("--dry-run");
    assert_eq!(home.json(&["trash"])["total"], 2);
}

#[test]
fn undo_walks_back_past_a_restore_and_then_stops() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").title("Alpha").user("one");
    let before = hermes.dump();
    home.apply(&["delete", "a"]);
    home.apply(&["trash", "restore", "a", "--title", "Beta"]);
    home.undo();
    assert!(hermes.ids().is_empty());
    home.undo();
    hermes.assert_unchanged(&before);
    home.run(&["undo", "--yes"]).exits(1).warns("nothing to undo");
}

#[test]
fn a_branch_that_was_once_restored_without_its_parent_gets_the_link_back() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("trunk").user("one").branch("twig");
    let before = hermes.dump();
    home.apply(&["delete", "twig"]);
    home.ok(&["delete", "trunk"]);
    home.apply(&["trash", "restore", "twig"]);
    home.undo();
    home.undo();
    hermes.assert_unchanged(&before);
}
