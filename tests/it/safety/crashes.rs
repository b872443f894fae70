//! Crashes that only Hermes has: between slices, and in its rollback journal.

use super::stores::{self, add_large, count_messages};
use super::{COMMIT, UNDO};
use crate::support::hermes::Dump;
use crate::support::{Hermes, Home};

#[test]
fn a_restore_killed_before_its_last_piece_gets_its_links_back() {
    // Being archived already, it shows no sign of having been hidden.
    let (home, hermes) = Home::with_hermes();
    hermes.session("large").user("first").usage(5, 0.1).archived().branch("twig");
    stores::lengthen(&hermes, "large", 500);
    let before = hermes.dump();
    home.apply(&["delete", "large"]);
    home.preview(UNDO);
    home.die_at("half-moved#2", UNDO);
    assert_eq!(count_messages(&hermes.connect(), "large"), 501);
    home.ok(&["log"]);
    hermes.assert_unchanged(&before);
}

fn half_deleted() -> (Home, Hermes, Dump) {
    let (home, hermes) = Home::with_hermes();
    add_large(&hermes);
    hermes.edit("large").archived();
    let before = hermes.dump();
    home.apply(&["delete", "large"]);
    home.undo();
    home.ok(&["delete", "large"]);
    home.preview(COMMIT);
    home.die_at("half-moved", COMMIT);
    (home, hermes, before)
}

#[test]
fn a_half_that_hermes_has_rewritten_gets_the_other_half_back() {
    let (home, hermes, _) = half_deleted();
    hermes.sql("DELETE FROM messages WHERE session_id = 'large'");
    hermes.edit("large").user("rewritten");
    let said = home.said("large");
    assert_eq!([&said[0], &said[said.len() - 1]], ["first", "rewritten"]);
    assert_eq!(count_messages(&hermes.connect(), "large"), 1502);
}

#[test]
fn a_session_that_cannot_be_settled_yet_is_left_alone() {
    let (home, hermes, before) = half_deleted();
    hermes.sql(
        "CREATE TRIGGER refuse BEFORE INSERT ON messages BEGIN SELECT raise(ABORT, 'not now'); END",
    );
    home.run(&["doctor"]).exits(1).prints("cannot be settled yet").prints("not now");
    home.try_commit().exits(1).prints("has not finished");
    home.run(&["trash", "empty", "--yes"]).exits(1).warns("has not finished");
    hermes.sql("DROP TRIGGER refuse");
    home.run(&["doctor"]).exits(0);
    hermes.assert_unchanged(&before);
}

#[test]
fn an_id_made_again_before_recovery_keeps_its_own_files() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("small").title("Small").chat(&["q", "a"]).days_old(2);
    hermes.file("sessions/small.jsonl", "side");
    let before = hermes.dump();
    home.ok(&["delete", "small"]);
    home.preview(COMMIT);
    home.die_at("applied", COMMIT);
    hermes.session("small").source("unknown");
    let file = hermes.file("sessions/small.jsonl", "written since");
    home.run(&["trash"]).prints("Small");
    assert_eq!(std::fs::read(&file).unwrap(), b"written since");
    hermes.sql("DELETE FROM sessions WHERE id = 'small'");
    std::fs::remove_file(&file).unwrap();
    home.undo();
    hermes.assert_unchanged(&before);
    assert_eq!(std::fs::read(file).unwrap(), b"side");
}

#[test]
fn a_write_left_in_the_rollback_journal_is_rolled_back() {
    let (home, hermes) = stores::rollback_journal();
    add_large(&hermes);
    let before = hermes.dump();
    home.ok(&["delete", "large"]);
    home.preview(COMMIT);
    home.die_at("journalled", COMMIT);
    // The files as a kill in mid-write leaves them: a tiny cache spills changes before the commit.
    let files = ["state.db", "state.db-journal"].map(|name| hermes.home.join(name));
    let writer = hermes.connect();
    writer.execute_batch("PRAGMA cache_size = 1; BEGIN; DELETE FROM messages").unwrap();
    let torn = files.each_ref().map(|file| std::fs::read(file).unwrap());
    drop(writer);
    files.iter().zip(torn).for_each(|(file, bytes)| std::fs::write(file, bytes).unwrap());
    home.run(&["list"]).exits(0).warns("as they were");
    hermes.assert_unchanged(&before);
}
