//! A store in a layout newer than ours is read with a warning, and never written.

use super::COMMIT;
use crate::opencode::fixture::{self, OpenCode};
use crate::support::Home;

const UPGRADE: &str = "CREATE TABLE session_v3 AS SELECT 1";

fn opencode() -> (Home, OpenCode) {
    let (home, store) = fixture::home();
    store.session("ses_a", "Ferries", &["Count the stops", "Seven."]);
    store.session("ses_b", "Kiln", &["Fire it", "Fired."]);
    (home, store)
}

#[test]
fn a_later_opencode_store_takes_no_change_and_no_undo() {
    let (home, store) = opencode();
    home.apply(&["delete", "ses_b"]);
    store.sql(UPGRADE);
    let before = store.dump();
    home.run(&["list"]).exits(0).prints("Ferries").warns("session_v3");
    home.run(&["doctor"]).exits(1).prints("session_v3");
    home.try_undo(&[]).exits(1).mentions("session_v3");
    home.run(&["fork", "ses_a"]).exits(1).mentions("cannot change");
    home.run(&["rename", "ses_a", "Boats", "--now"]).exits(1).mentions("cannot change");
    home.ok(&["delete", "ses_a"]);
    home.ok(&["trash", "restore", "ses_b"]);
    home.try_commit().exits(1).prints("session_v3");
    assert_eq!(store.dump(), before);
}

#[test]
fn recovery_waits_in_a_store_that_was_upgraded_since_the_crash() {
    let (home, store) = opencode();
    let diff = store.folder.join("storage/session_diff/ses_a.json");
    std::fs::write(&diff, "[1]").unwrap();
    home.ok(&["delete", "ses_a"]);
    home.preview(COMMIT);
    home.die_at("store-committed", COMMIT);
    store.sql(UPGRADE);
    home.run(&["log"]).warns("cannot be settled yet").warns("session_v3");
    assert!(diff.exists());
}

#[test]
fn opencode_2_is_refused_in_a_later_form_too() {
    for later in [UPGRADE, "ALTER TABLE session_message RENAME COLUMN data TO body"] {
        let (home, store) = opencode();
        store.upgrade();
        store.sql(later);
        let before = store.dump();
        home.run(&["list"]).prints("Ferries").warns("none can be changed");
        home.run(&["rename", "ses_a", "Boats", "--now"]).exits(1).mentions("cannot change");
        assert_eq!(store.dump(), before);
    }
}

#[test]
fn a_session_that_only_seems_empty_is_not_deleted() {
    let (home, store) = opencode();
    store.session("ses_c", "Newer", &[]);
    store.sql("INSERT INTO session_message VALUES ('m', 'ses_c', '{}'), ('n', 'ses_a', '{}')");
    home.run(&["list"]).warns("1 session").warns("session_message");
    home.ok(&["delete", "ses_a", "ses_b", "ses_c"]);
    home.try_commit().exits(1).prints("session_message");
    assert_eq!(home.find(""), ["ses_c"]);
}

#[test]
fn a_successor_table_counts_once_it_has_rows_and_other_tables_never_do() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("one");
    hermes.session("b").user("two");
    hermes.sql(
        "CREATE TABLE messages_v2 (x); CREATE TABLE sessions_v1 AS SELECT 1;
         CREATE TABLE sessions_backup AS SELECT 1; CREATE TABLE messages_fts_v22 AS SELECT 1",
    );
    assert_eq!(home.run(&["list"]).exits(0).stderr, "");
    home.apply(&["delete", "a"]);
    hermes.sql("INSERT INTO messages_v2 VALUES (1)");
    home.run(&["list"]).warns("messages_v2");
    home.ok(&["delete", "b"]);
    home.try_commit().exits(1).prints("messages_v2");
    assert_eq!(hermes.ids(), ["b"]);
}
