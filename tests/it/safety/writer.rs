//! Beside an agent that is writing, and beside another librarian.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rusqlite::config::DbConfig;

use super::stores::{self, add_many, count_messages, lengthen};
use super::{COMMIT, UNDO};
use crate::support::{CACHE, Hermes, Home, NONE};

/// Appends as Hermes 0.19 does: an immediate transaction, a second's patience and 15 tries.
fn append_until(hermes: &Hermes, done: &AtomicBool) -> i64 {
    let connection = hermes.connect();
    connection.busy_timeout(Duration::from_secs(1)).unwrap();
    let append = "BEGIN IMMEDIATE;
        INSERT INTO messages (session_id, role, content, timestamp) VALUES ('busy', 'user', 'more', unixepoch());
        UPDATE sessions SET message_count = message_count + 1 WHERE id = 'busy'; COMMIT";
    let attempt = |_| {
        connection
            .execute_batch(append)
            .inspect_err(|_| drop(connection.execute_batch("ROLLBACK")))
            .is_ok()
    };
    let mut written = 0;
    while !done.load(Ordering::Relaxed) {
        assert!((0..15).any(attempt), "a write failed");
        written += 1;
        std::thread::sleep(Duration::from_millis(50));
    }
    written
}

fn a_thousand_changes((home, hermes): (Home, Hermes)) {
    add_many(&hermes, 1000);
    lengthen(&hermes, "s1", 20_000);
    hermes.session("busy");
    let before = hermes.dump();
    let done = AtomicBool::new(false);
    let written = std::thread::scope(|scope| {
        let agent = scope.spawn(|| append_until(&hermes, &done));
        let librarian = scope.spawn(|| {
            home.ok(&["delete", "--where", "source:odd"]);
            let report = home.apply(&["archive", "--where", "source:even"]);
            assert_eq!(report["changes"].as_array().unwrap().len(), 1000);
            assert_eq!(home.list(""), ["busy"]);
            home.undo();
        });
        let outcome = librarian.join();
        done.store(true, Ordering::Relaxed);
        outcome.and(agent.join()).unwrap()
    });
    assert!(written > 1);
    assert_eq!(count_messages(&hermes.connect(), "busy"), written);
    hermes.sql(
        "DELETE FROM messages WHERE session_id = 'busy'; UPDATE sessions SET message_count = 0",
    );
    hermes.assert_unchanged(&before);
}

#[test]
fn no_message_is_lost_with_a_write_ahead_log() {
    a_thousand_changes(Home::with_hermes());
}

#[test]
fn no_message_is_lost_with_a_rollback_journal() {
    a_thousand_changes(stores::rollback_journal());
}

#[test]
fn librarians_that_make_or_replace_the_catalog_at_once_each_list_everything() {
    let (home, hermes) = Home::with_hermes();
    add_many(&hermes, 2);
    for round in 0..30 {
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| assert_eq!(home.find(""), ["s1", "s2"]));
            }
        });
        if round % 2 == 0 {
            home.forget_catalog();
        } else {
            let catalog = rusqlite::Connection::open(home.join(CACHE).join("librarian/catalog.db"));
            // Left in the log, since the file's own pages need their checksums.
            let catalog = catalog.unwrap();
            catalog.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
            catalog.execute_batch("PRAGMA user_version = 1").unwrap();
        }
    }
}

#[test]
fn librarians_that_stage_at_once_lose_no_row() {
    let (home, hermes) = Home::with_hermes();
    add_many(&hermes, 12);
    std::thread::scope(|scope| {
        for id in hermes.ids() {
            let home = &home;
            scope.spawn(move || home.ok(&["delete", &id]));
        }
    });
    assert_eq!(home.plan().len(), 12);
}

#[test]
fn librarians_that_commit_or_undo_at_once_apply_each_change_once() {
    let (home, hermes) = Home::with_hermes();
    add_many(&hermes, 20);
    let before = hermes.dump();
    home.ok(&["delete", "--where", "about"]);
    for arguments in [COMMIT, UNDO] {
        home.preview(arguments);
        let first = home.pause_at("prepared", arguments);
        std::thread::scope(|scope| {
            let second = scope.spawn(|| home.run(arguments));
            home.ok(&["list"]);
            first.resume().exits(0).prints("applied 20 changes");
            assert!(!second.join().unwrap().stdout.contains("applied"));
        });
    }
    hermes.assert_unchanged(&before);
    assert_eq!(home.json(&["log"])["commits"].as_array().unwrap().len(), 2);
}

#[test]
fn a_change_staged_during_a_commit_waits_for_the_next() {
    let (home, hermes) = Home::with_hermes();
    add_many(&hermes, 2);
    home.ok(&["delete", "s1"]);
    home.preview(COMMIT);
    let commit = home.pause_at("applied", COMMIT);
    home.ok(&["delete", "s2"]);
    commit.resume().exits(0);
    assert_eq!((hermes.ids(), home.plan()), (vec!["s2".into()], vec!["delete s2".into()]));
    home.commit();
    assert_eq!(hermes.ids(), NONE);
}

#[test]
fn a_scan_that_has_been_overtaken_is_not_saved_over_the_newer_one() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("s").user("early");
    home.list("early");
    hermes.edit("s").title("Named");
    let slow = home.pause_at("scanned", &["list", "\"late\""]);
    hermes.edit("s").user("late");
    home.ok(&["list"]);
    slow.resume().exits(0).prints("Named");
}
