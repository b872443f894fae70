//! A full disk, and damage to our own files.

use std::collections::HashSet;
use std::fs;

use rusqlite::Connection;

use super::stores::{self, add_large};
use super::{COMMIT, UNDO};
use crate::support::{Hermes, Home};

/// A limit on the size of files stands for the disk. As it rises, the journal and then the store
/// run out of room at one write after another.
#[test]
fn a_disk_that_fills_between_slices_loses_nothing() {
    for (home, hermes) in [Home::with_hermes(), stores::rollback_journal()] {
        add_large(&hermes);
        hermes.session("small").user("hello");
        let before = hermes.dump();
        home.ok(&["delete", "small", "large"]);
        for arguments in [COMMIT, UNDO] {
            let (mut blocks, mut at_fault) = (16, HashSet::new());
            loop {
                home.preview(arguments);
                let run = home.run_limited(&format!("ulimit -f {blocks}"), arguments);
                if run.code == Some(0) {
                    break;
                }
                let run = run.exits(1);
                let output = run.stdout + &run.stderr;
                at_fault.extend(
                    ["journal.db", "state.db"].into_iter().filter(|file| output.contains(file)),
                );
                blocks += blocks / 2;
            }
            assert_eq!(at_fault.len(), 2, "{at_fault:?}");
        }
        home.undo_all();
        hermes.assert_unchanged(&before);
    }
}

fn one_deleted() -> (Home, Hermes) {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("hello");
    hermes.session("b").user("other");
    hermes.file("sessions/a.jsonl", "side");
    home.apply(&["delete", "a"]);
    (home, hermes)
}

#[test]
fn a_damaged_plan_is_reported_and_kept() {
    let (home, _) = one_deleted();
    let plan = home.data("plan.json");
    for damage in ["", "{\"version\": 1, \"changes\": [{", "[]", &"[".repeat(100_000)] {
        fs::write(&plan, damage).unwrap();
        for arguments in [&["archive", "b"][..], &["plan", "clear"], COMMIT, &["doctor"]] {
            home.run(arguments).exits(1).mentions("plan.json").mentions("left as it is");
        }
        assert_eq!(fs::read_to_string(&plan).unwrap(), damage);
    }
    assert_eq!(home.list(""), ["b"]);
}

#[test]
fn a_damaged_journal_is_reported_and_kept_and_nothing_is_deleted_without_it() {
    let (home, hermes) = one_deleted();
    home.ok(&["delete", "b"]);
    home.preview(COMMIT);
    let journal = home.data("journal.db");
    let sound = fs::read(&journal).unwrap();
    for damage in [&[][..], b"not a database at all", &sound[..sound.len() / 2]] {
        fs::write(&journal, damage).unwrap();
        for arguments in [COMMIT, UNDO, &["trash", "empty", "--yes"], &["doctor"]] {
            home.run(arguments).exits(1).mentions("journal.db").mentions("left as it is");
        }
        assert_eq!(home.list(""), ["b"]);
        assert!(fs::read(&journal).unwrap() == damage);
    }
    fs::write(&journal, sound).unwrap();
    home.undo();
    assert_eq!(hermes.ids(), ["a", "b"]);
}

#[test]
fn a_journal_that_was_moved_aside_keeps_its_files() {
    let (home, hermes) = one_deleted();
    let (journal, aside) = (home.data("journal.db"), home.join("aside.db"));
    fs::rename(&journal, &aside).unwrap();
    home.apply(&["delete", "b"]);
    home.ok(&["trash", "empty", "--yes"]);
    fs::rename(&aside, &journal).unwrap();
    home.undo();
    assert_eq!(fs::read(hermes.home.join("sessions/a.jsonl")).unwrap(), b"side");
}

#[test]
fn a_damaged_record_restores_nothing_wrong() {
    let (home, hermes) = one_deleted();
    let journal = Connection::open(home.data("journal.db")).unwrap();
    let mut body: Vec<u8> =
        journal.query_row("SELECT body FROM records", [], |row| row.get(0)).unwrap();
    let middle = body.len() / 2;
    body[middle] ^= 1;
    journal.execute("UPDATE records SET body = ?", [body]).unwrap();
    home.try_undo(&[]).exits(1).prints("damaged");
    assert_eq!(hermes.ids(), ["b"]);
}

#[test]
fn emptying_takes_only_what_it_listed() {
    let (home, hermes) = one_deleted();
    home.undo();
    let emptying = home.pause_at("trash-confirmed", &["trash", "empty", "--yes"]);
    home.apply(&["delete", "a"]);
    emptying.resume().exits(1).warns("has just been deleted");
    home.undo();
    assert_eq!(hermes.ids(), ["a", "b"]);
}

#[test]
fn of_two_copies_of_one_id_only_the_one_that_matches_is_forgotten() {
    let (home, hermes) = one_deleted();
    hermes.session("a").source("unknown").user("stub");
    home.apply(&["delete", "a"]);
    assert_eq!(home.json(&["trash", "empty", "--where", "stub", "--yes"])["total"], 1);
    home.try_undo(&["1"]).exits(0);
    assert!(!home.said("a").contains(&"stub".into()));
}
