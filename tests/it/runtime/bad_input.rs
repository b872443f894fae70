//! Each fault costs one warning, and blocks only what it makes unsafe.

use super::store::{assert_blocked, conversation};
use crate::support::{Hermes, Home};

#[track_caller]
fn assert_one_warning(home: &Home, text: &str) {
    // The second listing comes from the catalog.
    for _ in 0..2 {
        let run = home.run(&["list"]).exits(0).warns(text).prints("Other");
        assert_eq!(run.stderr.lines().count(), 1, "{}", run.stderr);
    }
}

#[track_caller]
fn assert_undone(home: &Home, hermes: &Hermes, changes: &[&[&str]]) {
    let before = hermes.dump();
    changes.iter().for_each(|change| drop(home.ok(change)));
    home.commit();
    assert_ne!(hermes.dump(), before);
    home.undo();
    hermes.assert_unchanged(&before);
}

#[test]
fn a_receipt_that_cannot_be_read() {
    for value in ["'{'", "NULL", "x'ff00'", "'7'", r#"'{"lineage": [1]}'"#] {
        let (home, hermes) = conversation();
        hermes.sql(&format!(
            "UPDATE state_meta SET value = {value} WHERE key = 'gateway.local_policy.v1:one';
             INSERT INTO state_meta VALUES ('gateway.mutation.v1.bad', {value});
             INSERT INTO gateway_routing VALUES ('', 'bad', coalesce({value}, ''), 1)"
        ));
        assert_one_warning(&home, "receipt for one cannot be read");
        for id in ["one", "three"] {
            assert_blocked(&home, &hermes, id, "archive it instead");
        }
        assert_undone(&home, &hermes, &[&["delete", "other"], &["archive", "three"]]);
    }
}

#[test]
fn a_lineage_with_a_gap_hides_nothing() {
    let (home, hermes) = conversation();
    hermes.sql(
        "DELETE FROM messages WHERE session_id = 'two';
         UPDATE sessions SET parent_session_id = NULL WHERE id = 'three';
         DELETE FROM sessions WHERE id = 'two'",
    );
    assert_one_warning(&home, "a gap between one and two");
    assert_eq!(home.find(""), ["one", "other", "three"]);
    for id in ["one", "three"] {
        assert_blocked(&home, &hermes, id, "a gap");
    }
    assert_undone(&home, &hermes, &[&["delete", "other"], &["rename", "three", "Named"]]);
}

#[test]
fn a_missing_table_holds_nothing_and_blocks_nothing() {
    for table in ["worker_receipts", "session_admissions"] {
        let (home, hermes) = conversation();
        hermes.sql(&format!("DROP TRIGGER ledger_guard; DROP TABLE {table}"));
        assert_one_warning(&home, &format!("half migrated, and lacks {table}"));
        assert_undone(&home, &hermes, &[&["delete", "three"]]);
    }
}

#[test]
fn a_missing_column_blocks_the_deletes_that_need_it() {
    let (home, hermes) = conversation();
    hermes.session("untouched").user("x");
    hermes.sql("ALTER TABLE session_admissions RENAME status TO state");
    assert_one_warning(&home, "lacks session_admissions.status");
    assert_blocked(&home, &hermes, "three", "archive it instead");
    assert_undone(&home, &hermes, &[&["delete", "untouched"], &["archive", "three"]]);
    hermes.sql("ALTER TABLE worker_executions RENAME session_id TO owner");
    assert_one_warning(&home, "worker_executions.session_id");
    assert_blocked(&home, &hermes, "untouched", "start Hermes once");
    assert_undone(&home, &hermes, &[&["pin", "three"]]);
}

#[test]
fn an_unknown_table_that_refers_to_a_turn_blocks_that_session() {
    let (home, hermes) = conversation();
    hermes.sql(
        "CREATE TABLE inputs (turn REFERENCES session_admissions ON DELETE CASCADE);
         INSERT INTO inputs VALUES (1)",
    );
    assert_blocked(&home, &hermes, "three", "table inputs");
    assert_undone(&home, &hermes, &[&["delete", "other"]]);
}
