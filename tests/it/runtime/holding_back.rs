//! A gateway, a lost turn, and whatever holds back any part of a conversation.

use std::fs::File;

use super::store::{self, admit, assert_blocked, bind, conversation, count, work};
use crate::safety::stores::RUNTIME;
use crate::support::faults::{COMMIT, UNDO};
use crate::support::{Hermes, Home, NONE};

const STOP: &str = "`hermes gateway stop`";

fn lock(hermes: &Hermes) -> Option<File> {
    let file = File::open(hermes.file("gateway.lock", "{}")).unwrap();
    file.try_lock().ok().map(|()| file)
}

#[test]
fn a_gateway_blocks_a_delete_and_its_undo_but_no_archiving() {
    let (home, hermes) = conversation();
    hermes.session("untouched").user("from before the upgrade");
    let gateway = lock(&hermes).unwrap();
    assert_blocked(&home, &hermes, "three", STOP);
    home.apply(&["archive", "three"]);
    home.apply(&["delete", "untouched"]);
    gateway.unlock().unwrap();
    let before = hermes.dump();
    home.apply(&["delete", "three"]);
    gateway.lock().unwrap();
    home.run(&["undo", "--dry-run"]).prints(STOP);
    gateway.unlock().unwrap();
    home.preview(UNDO);
    let undo = home.pause_at("journalled", UNDO);
    gateway.lock().unwrap();
    undo.resume().exits(1).prints(STOP);
    gateway.unlock().unwrap();
    home.undo();
    hermes.assert_unchanged(&before);
}

#[test]
fn its_pid_file_counts_up_to_the_write_unless_the_process_is_gone() {
    let (home, hermes) = conversation();
    hermes.file("gateway.pid", "{");
    assert_blocked(&home, &hermes, "three", "may be running");
    hermes.file("gateway.pid", r#"{"pid": 2147483632}"#);
    home.ok(&["delete", "three"]);
    home.preview(COMMIT);
    let (before, commit) = (hermes.dump(), home.pause_at("journalled", COMMIT));
    hermes.file("gateway.pid", &format!(r#"{{"pid": {}}}"#, std::process::id()));
    commit.resume().exits(1).prints(STOP);
    hermes.assert_unchanged(&before);
    hermes.file("gateway.pid", r#"{"pid": 2147483632}"#);
    home.commit();
}

#[test]
fn no_gateway_starts_between_two_slices() {
    let (home, hermes) = conversation();
    work(&hermes, "one", "otter", 1500);
    hermes.file("gateway.lock", "");
    home.ok(&["delete", "three"]);
    home.preview(COMMIT);
    let commit = home.pause_at("half-moved", COMMIT);
    assert!(lock(&hermes).is_none());
    commit.resume().exits(0);
}

#[test]
fn a_lost_turn_is_not_live_and_says_how_to_clear_it() {
    let (home, hermes) = conversation();
    admit(&hermes, "one", "otter lost", "unknown");
    admit(&hermes, "one", "otter waiting", "queued");
    assert_eq!(home.find("is:any is:live"), NONE);
    assert_blocked(&home, &hermes, "three", "`hermes sessions discard one`");
    home.apply(&["archive", "--where", "after"]);
    hermes.sql("UPDATE session_admissions SET status = 'terminal' WHERE status = 'unknown'");
    let gateway = lock(&hermes).unwrap();
    // The turn is filed under the first part, and runs in the last.
    assert_eq!(home.find("is:any is:live"), ["one", "three"]);
    assert_blocked(&home, &hermes, "three", "it is live");
    gateway.unlock().unwrap();
    hermes.sql("UPDATE session_admissions SET status = 'terminal'");
    home.apply(&["delete", "three"]);
    assert_eq!(count(&hermes, "otter"), 0);
}

#[test]
fn a_pinned_or_live_earlier_part_holds_back_the_whole() {
    let (home, hermes) = conversation();
    home.apply(&["pin", "one"]);
    assert_blocked(&home, &hermes, "three", "one would go with it, and it is pinned");
    home.undo();
    let until = hermes.now + 300.0;
    hermes.sql(&format!("INSERT INTO compression_locks VALUES ('sub', 'holder', 0, {until})"));
    assert_blocked(&home, &hermes, "three", "one would go with it, and it is live");
    hermes.sql("DELETE FROM compression_locks");
    hermes.edit("one").set("last_activity_at", hermes.now);
    home.ok(&["delete", "three"]);
    home.try_commit().exits(1).prints("one would go with it, and it may be live");
}

#[test]
fn so_does_a_pin_of_ours_from_before_the_upgrade() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("one").user("x");
    home.apply(&["pin", "one"]);
    hermes.sql(RUNTIME);
    store::reset(&hermes, "one", "two");
    bind(&hermes, &["one", "two"]);
    assert_blocked(&home, &hermes, "two", "one would go with it, and it is pinned");
    home.ok(&["unpin", "one"]);
    home.apply(&["delete", "two"]);
    assert_eq!(hermes.ids(), NONE);
}

#[test]
fn an_earlier_part_that_changes_after_the_dry_run_stays() {
    let (home, hermes) = conversation();
    home.ok(&["delete", "three"]);
    home.preview(COMMIT);
    hermes.edit("one").user("more");
    home.run(COMMIT).exits(1).prints("changed since the dry run");
    home.preview(COMMIT);
    let commit = home.pause_at("journalled", COMMIT);
    hermes.edit("one").set("pinned", 1);
    commit.resume().exits(1).prints("pinned");
}

#[test]
fn a_session_that_is_taken_up_just_before_the_write_stays() {
    let (home, hermes) = store::empty();
    hermes.session("old").user("x");
    home.ok(&["delete", "old"]);
    home.preview(COMMIT);
    let commit = home.pause_at("journalled", COMMIT);
    store::put(&hermes, "gateway.local_policy.v1:old", &serde_json::json!({}));
    commit.resume().exits(1).prints("changed since the dry run");
}

#[test]
fn a_turn_that_no_gateway_runs_is_not_live() {
    for status in ["started", "queued"] {
        let (home, hermes) = conversation();
        admit(&hermes, "one", "otter left", status);
        assert_eq!(home.find("is:any is:live"), NONE);
        assert_blocked(&home, &hermes, "three", "`hermes sessions discard one`");
        assert!(!home.run(&["resume", "--print", "three"]).exits(0).stderr.contains("live"));
        // Whether one runs is now not known.
        hermes.file("gateway.pid", "{");
        assert_eq!(home.find("is:any is:live"), ["one", "three"]);
    }
}
