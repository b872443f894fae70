//! A store that has moved keeps its marks and commits, or says that they are waiting.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::{Home, NONE};

/// `kept` is pinned and tagged, `gone` is in the trash, and an archive is staged.
fn used(home: &Home) {
    home.ok(&["pin", "kept", "--now"]);
    home.ok(&["tag", "keep", "kept", "--now"]);
    home.apply(&["delete", "gone"]);
    home.ok(&["archive", "other"]);
}

fn with_store() -> Home {
    let (home, hermes) = Home::with_hermes();
    for id in ["kept", "gone", "other"] {
        hermes.session(id).user(id);
    }
    home
}

fn move_and_link(home: &Home, from: &str, to: &str) {
    fs::rename(home.join(from), home.join(to)).unwrap();
    let _ = fs::remove_file(home.join(".hermes"));
    symlink(home.join(to), home.join(".hermes")).unwrap();
}

#[track_caller]
fn assert_whole(home: &Home) {
    assert_eq!(home.run(&["list"]).exits(0).stderr, "");
    assert_eq!(home.list("is:pinned tag:keep"), ["kept"]);
    home.commit();
    home.try_undo(&["3"]).exits(0);
    assert_eq!(home.find(""), ["gone", "kept"]);
    assert_eq!(home.json(&["attach"])["missing"], serde_json::json!([]));
}

#[test]
fn a_store_that_is_moved_and_linked_back_is_the_same_store() {
    let mut home = with_store();
    used(&home);
    move_and_link(&home, ".hermes", "dotfiles");
    assert_eq!(home.list("tag:keep"), ["kept"]);
    move_and_link(&home, "dotfiles", "dots");
    home.set("HERMES_HOME", home.join("dots"));
    assert_whole(&home);
}

#[test]
fn so_is_one_that_was_always_behind_a_link() {
    let home = with_store();
    move_and_link(&home, ".hermes", "dotfiles");
    used(&home);
    move_and_link(&home, "dotfiles", "dots");
    assert_whole(&home);
}

#[test]
fn a_link_that_is_switched_between_two_stores_keeps_them_apart() {
    let home = with_store();
    move_and_link(&home, ".hermes", "work");
    used(&home);
    fs::rename(with_store().join(".hermes"), home.join("fresh")).unwrap();
    move_and_link(&home, "fresh", "private");
    assert_eq!(home.list("tag:keep"), NONE);
    home.run(&["doctor"]).exits(0).prints("3 commits and 2 marks").prints("not in use");
}

#[test]
fn a_store_that_is_missing_is_reported_until_it_is_attached() {
    let mut home = with_store();
    used(&home);
    fs::rename(home.join(".hermes"), home.join("new")).unwrap();
    home.set("HERMES_HOME", home.join("new"));
    home.run(&["list"]).exits(0).warns("3 commits and 2 marks").warns("librarian attach");
    home.run(&["doctor"]).exits(1).prints("librarian attach");
    home.try_undo(&[]).exits(1).prints("librarian attach");
    home.run(&["attach", "~/nowhere", "--yes"]).exits(1).warns("no store is missing");
    home.run(&["attach", "~/.hermes"]).exits(1).warns("--yes");
    home.ok(&["attach", "~/.hermes", "--dry-run"]);
    assert_eq!(home.list("tag:keep"), NONE);
    home.ok(&["attach", "~/.hermes", "new", "--yes"]);
    assert_whole(&home);
}

#[test]
fn the_warning_can_be_dismissed_and_the_records_stay() {
    let mut home = with_store();
    used(&home);
    fs::rename(home.join(".hermes"), home.join("new")).unwrap();
    home.set("HERMES_HOME", home.join("new"));
    home.ok(&["attach", "~/.hermes", "--dismiss"]);
    assert_eq!(home.run(&["list"]).exits(0).stderr, "");
    home.ok(&["attach", "~/.hermes", "--yes"]);
    assert_whole(&home);
}

#[test]
fn two_ids_of_one_folder_are_joined() {
    let mut home = with_store();
    used(&home);
    fs::rename(home.join(".hermes"), home.join("new")).unwrap();
    home.set("HERMES_HOME", home.join("new"));
    home.ok(&["tag", "later", "kept", "--now"]);
    symlink(home.join("new"), home.join(".hermes")).unwrap();
    assert_eq!(home.list("tag:keep tag:later"), ["kept"]);
    assert_whole(&home);
}
