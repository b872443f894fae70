//! A conversation goes whole, with its ledger, and comes back as it was.

use super::store::{self, admit, assert_blocked, bind, conversation, count, retired, work};
use crate::support::faults::{COMMIT, UNDO};
use crate::support::{Hermes, Home, NONE, files_under, strings};

#[test]
fn the_whole_conversation_goes_and_leaves_no_text() {
    let (home, hermes) = conversation();
    hermes.edit("one").branch("twig").ended("cli_close");
    hermes.sql("UPDATE messages SET content = 'copied' WHERE session_id = 'twig'");
    let (before, others) = (hermes.dump(), count(&hermes, "heron"));
    home.ok(&["delete", "three"]);
    let dry_run = home.preview(COMMIT).prints("4 messages").prints("1 earlier part");
    dry_run.prints("the whole conversation goes").prints("Weirs").prints("twig");
    home.commit();
    assert_eq!(hermes.ids(), ["other", "twig"]);
    assert_eq!((count(&hermes, "otter"), count(&hermes, "heron")), (0, others));
    assert_eq!(count(&hermes, "dm:one"), 0);
    assert_eq!(retired(&hermes), ["one", "sub", "three", "two"]);
    assert_eq!(strings(&home.json(&["trash", "before"])["sessions"], "id"), ["three"]);
    hermes.check_indexes();
    home.undo();
    hermes.assert_unchanged(&before);
    home.try_undo(&["2"]).exits(0);
    assert_eq!((count(&hermes, "otter"), retired(&hermes).len()), (0, 4));
    home.apply(&["trash", "restore", "three"]);
    hermes.assert_unchanged(&before);
}

#[test]
fn a_backup_has_the_earlier_parts() {
    let (home, _) = conversation();
    home.ok(&["delete", "three"]);
    home.preview(COMMIT);
    home.ok(&["commit", "--yes", "--export", "backup"]);
    let files = files_under(&home.join("backup"));
    let text: String = files.iter().map(|file| std::fs::read_to_string(file).unwrap()).collect();
    assert!(text.contains("otter before") && text.contains("otter after"), "{text}");
}

#[test]
fn the_copy_of_a_restored_conversation_stays_spare_as_it_grows() {
    let (home, hermes) = conversation();
    home.apply(&["delete", "three"]);
    home.undo();
    hermes.edit("three").user("more");
    assert!(!home.run(&["trash", "empty", "--yes"]).exits(0).stderr.contains("spared"));
    assert_eq!(home.json(&["trash"])["sessions"], serde_json::json!([]));
}

#[test]
fn an_earlier_part_never_goes_alone() {
    let (home, hermes) = conversation();
    assert_blocked(&home, &hermes, "one", "earlier part of the conversation three");
    home.apply(&["archive", "one"]);
}

#[test]
fn an_old_chain_that_was_only_opened_goes_with_the_receipt_of_its_tip() {
    let (home, hermes) = store::empty();
    hermes.session("root").user("a").continuation("tip").user("b");
    store::reset(&hermes, "tip", "new");
    bind(&hermes, &["tip", "new"]);
    let before = hermes.dump();
    home.apply(&["delete", "new"]);
    assert_eq!((hermes.ids().len(), count(&hermes, "local_policy")), (0, 0));
    home.undo();
    hermes.assert_unchanged(&before);
}

#[test]
fn a_chat_that_has_moved_on_keeps_its_route() {
    let (home, hermes) = store::empty();
    let route = |id: &str| {
        hermes.session(id).source("telegram").user("hello");
        admit(&hermes, id, "hello", "terminal");
        hermes.sql(&format!(
            "INSERT INTO gateway_routing VALUES ('', 'chat', json_object('session_id', '{id}'), 1)"
        ));
    };
    route("old");
    home.apply(&["delete", "old"]);
    route("new");
    home.undo();
    let routed = "SELECT entry_json ->> 'session_id' FROM gateway_routing";
    assert_eq!(hermes.values::<String>(routed), ["new"]);
    let turns = "SELECT target_session_id FROM session_admissions ORDER BY seq";
    assert_eq!(hermes.values::<String>(turns), ["old", "new"]);
}

#[test]
fn it_comes_back_without_a_lost_parent_and_under_new_numbers() {
    let (home, hermes) = conversation();
    hermes.session("origin").user("x");
    hermes.edit("one").parent("origin").set("model_config", r#"{"_branched_from": "origin"}"#);
    home.apply(&["delete", "three"]);
    home.apply(&["delete", "origin"]);
    hermes.sql("UPDATE session_admissions SET seq = 1");
    home.ok(&["trash", "restore", "three"]);
    home.preview(COMMIT).prints("its parent origin is gone");
    home.commit();
    let turns = "SELECT target_session_id FROM session_admissions ORDER BY seq";
    assert_eq!(hermes.values::<String>(turns), ["other", "one"]);
    assert_eq!(home.find(""), ["other", "three"]);
}

#[test]
fn if_its_id_is_in_use_again_it_stands_beside_that_and_can_be_taken_up() {
    let (home, hermes) = conversation();
    home.apply(&["delete", "other"]);
    hermes.session("other").user("made by an older Hermes");
    home.ok(&["trash", "restore", "other"]);
    home.preview(COMMIT).prints("a session of its own");
    home.commit();
    let copy: String = hermes.value("SELECT id FROM sessions WHERE id GLOB 'other-*'");
    assert_eq!(home.said(&copy), ["heron", "grey"]);
    assert_eq!(count(&hermes, "dm:other"), 0);
}

/// Its messages fit one slice, and its ledger takes several.
fn with_long_ledger() -> (Home, Hermes) {
    let (home, hermes) = conversation();
    work(&hermes, "one", "otter", 2500);
    home.ok(&["delete", "three"]);
    home.preview(COMMIT);
    (home, hermes)
}

#[test]
fn a_long_ledger_moves_in_slices_and_is_whole_after_a_kill() {
    let (home, hermes) = with_long_ledger();
    let (before, whole) = (hermes.dump(), count(&hermes, "otter"));
    home.die_at("half-moved#2", COMMIT);
    assert!((1000..whole - 100).contains(&count(&hermes, "otter")));
    home.ok(&["log"]);
    hermes.assert_unchanged(&before);
    home.commit();
    assert_eq!(count(&hermes, "otter"), 0);
    home.preview(UNDO);
    home.die_at("half-moved", UNDO);
    assert!((1..1000).contains(&count(&hermes, "otter")));
    home.ok(&["log"]);
    hermes.assert_unchanged(&before);
}

#[test]
fn a_write_to_the_ledger_between_two_slices_brings_all_of_it_back() {
    for write in [
        &store::admission("one", "late", "terminal"),
        "UPDATE session_admissions SET outcome = 'late' WHERE target_session_id = 'one'",
        "UPDATE state_meta SET value = 'late' WHERE key = 'gateway.deferred_pick.v1.one'",
        "INSERT INTO state_meta VALUES ('gateway.viewer_close.v1:three', 'late')",
    ] {
        let (home, hermes) = with_long_ledger();
        let commit = home.pause_at("half-moved", COMMIT);
        hermes.sql(write);
        commit.resume().exits(1).prints("changed since the dry run");
        assert_eq!(hermes.value::<i64>("SELECT count(*) FROM worker_receipts"), 2503);
        assert!(count(&hermes, "late") > 0, "{write}");
        assert_eq!(home.said("three"), ["otter after", "otter on"]);
        assert_eq!(retired(&hermes), NONE);
    }
}

#[test]
fn the_trash_keeps_its_label_and_knows_it_by_any_part() {
    let (home, hermes) = conversation();
    let before = hermes.dump();
    for name in ["Weirs", "one"] {
        home.apply(&["delete", "three"]);
        let listed = home.run(&["trash"]).prints("Otter after");
        assert!(!listed.stdout.contains("otter before"));
        for query in ["weirs", "id:one"] {
            assert_eq!(strings(&home.json(&["trash", query])["sessions"], "id"), ["three"]);
        }
        home.apply(&["trash", "restore", name]);
        hermes.assert_unchanged(&before);
    }
}

#[test]
fn the_copy_is_not_spare_once_an_earlier_part_has_lost_its_messages() {
    let (home, hermes) = conversation();
    home.apply(&["delete", "three"]);
    home.undo();
    hermes.sql("DELETE FROM messages WHERE session_id = 'one'");
    home.run(&["trash", "empty", "--yes"]).exits(0).warns("spared");
    assert_eq!(home.json(&["trash", "seen"])["sessions"][0]["copy"], "fuller");
}

#[test]
fn a_part_that_we_deleted_with_its_successor_does_not_pass_for_swept() {
    let (home, hermes) = conversation();
    home.apply(&["delete", "other"]);
    home.undo();
    super::store::reset(&hermes, "other", "next");
    hermes.edit("next").user("egret").ended("cli_close");
    hermes.sql("DELETE FROM state_meta WHERE key = 'gateway.local_policy.v1:other'");
    hermes.sql("DELETE FROM gateway_routing WHERE entry_json LIKE '%other%'");
    super::store::bind(&hermes, &["other", "next"]);
    home.apply(&["delete", "next"]);
    assert_eq!(crate::support::strings(&home.json(&["trash"])["sessions"], "copy"), ["deleted"]);
}
