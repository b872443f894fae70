//! What the first release wrote must open in every later one. The files under `format-1` were
//! written by it, and are never made again: a new format gets a new folder.
//!
//! Commit 1 deleted a chain with a sub-agent, a branch and a side file. Commit 2 renamed, archived,
//! pinned and tagged `kept`. Commit 3 was killed after deleting `torn` from the store.

use std::fs;
use std::path::Path;

use rusqlite::Connection;

use crate::support::{Hermes, Home, files_under};

/// The store as it was before the first commit.
fn original(folder: &Path) -> Hermes {
    let hermes = Hermes::create(folder);
    hermes.sql(include_str!("format-1/store.sql"));
    hermes
}

fn frozen() -> (Home, Hermes) {
    let home = Home::new();
    let hermes = original(&home.join(".hermes"));
    hermes.sql(
        "UPDATE sessions SET parent_session_id = NULL;
         DELETE FROM messages WHERE session_id NOT IN ('kept', 'twig');
         DELETE FROM sessions WHERE id NOT IN ('kept', 'twig');
         UPDATE sessions SET title = 'Renamed', archived = 1 WHERE id = 'kept'",
    );
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/safety/format-1/data");
    for file in files_under(&data) {
        let copy = home.data("").join(file.strip_prefix(&data).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(file, copy).unwrap();
    }
    (home, hermes)
}

#[test]
fn the_first_journal_is_recovered_searched_and_undone() {
    let (home, hermes) = frozen();
    home.run(&["trash", "walrus"]).exits(0).prints("Chain").warns("commit 3 was interrupted");
    assert_eq!(home.list("is:archived is:pinned tag:keep"), ["kept"]);
    home.undo_all();
    // An older SQLite had indexed the message with a NUL, so ours cannot check its entry.
    hermes.assert_same_rows(&original(&home.join("original")).dump());
    assert_eq!(fs::read(hermes.home.join("sessions/root.jsonl")).unwrap(), b"side\n");
    assert_eq!(home.list("is:any -is:pinned -tag:keep").len(), 4);
}

#[test]
fn the_first_plan_is_committed() {
    let (home, hermes) = frozen();
    assert_eq!(home.plan(), ["unpin kept", "delete kept", "restore tip", "rename twig"]);
    home.commit();
    assert_eq!(hermes.ids(), ["root", "sub", "tip", "twig"]);
    assert_eq!(home.session("Twig")["id"], "twig");
}

#[test]
fn what_a_newer_release_wrote_is_refused_and_left_alone() {
    let (home, hermes) = frozen();
    home.ok(&["log"]);
    let (before, plan) = (hermes.dump(), r#"{"version": 99, "changes": "in another form"}"#);
    fs::write(home.data("plan.json"), plan).unwrap();
    home.run(&["archive", "twig"]).exits(1).warns("a newer librarian").warns("upgrade");
    assert_eq!(fs::read_to_string(home.data("plan.json")).unwrap(), plan);

    let journal = Connection::open(home.data("journal.db")).unwrap();
    journal.execute_batch("UPDATE records SET version = 99").unwrap();
    home.try_undo(&[]).exits(1).prints("a newer librarian");
    journal.execute_batch("PRAGMA user_version = 99").unwrap();
    let bytes = fs::read(home.data("journal.db")).unwrap();
    for arguments in [&["log"][..], &["archive", "twig", "--now"], &["trash", "empty", "--yes"]] {
        home.run(arguments).exits(1).warns("a newer librarian").warns("upgrade");
    }
    assert!(fs::read(home.data("journal.db")).unwrap() == bytes);
    hermes.assert_unchanged(&before);
}

#[test]
fn a_migration_that_is_killed_leaves_the_journal_as_it_was() {
    let (home, _hermes) = frozen();
    let version = || -> i64 {
        let journal = Connection::open(home.data("journal.db")).unwrap();
        journal.query_row("PRAGMA user_version", [], |row| row.get(0)).unwrap()
    };
    home.die_at("journal-migrated", &["log"]);
    assert_eq!(version(), 1);
    assert_eq!(home.json(&["log"])["commits"].as_array().unwrap().len(), 3);
    assert!(version() > 1);
}
