//! A store that OpenCode 2 takes over from OpenCode 1.

use serde_json::json;

use super::fixture::{OpenCode, home, text};
use crate::support::faults::COMMIT;
use crate::support::{Home, NONE};

fn old() -> (Home, OpenCode) {
    let (home, store) = home();
    store.session("ses_c", "Ferries", &["Count the stops", "Seven."]);
    store.session("ses_b", "Count (@general subagent)", &["Harbour route"]);
    store.session("ses_a", "Kiln", &["Fire it", "Fired."]);
    store.sql("UPDATE session SET parent_id = 'ses_c' WHERE id = 'ses_b'");
    (home, store)
}

#[test]
fn it_is_seen_and_changed_as_opencode_2_sees_it() {
    let (home, store) = old();
    store.upgrade();
    store.new_session("ses_new", Some("Tides"), &["High water?"]);
    store.new_message("ses_c", "user", json!({"text": "And back?"}));
    // OpenCode 2's own delete leaves the old copy.
    store.sql("DELETE FROM session_v2 WHERE id IN ('ses_a', 'ses_b')");
    assert_eq!(home.run(&["list"]).stderr, "");
    assert_eq!(home.find("is:any"), ["ses_c", "ses_new"]);
    assert_eq!(home.said("ses_c"), ["Count the stops", "Seven.", "And back?"]);

    let before = store.dump();
    home.apply(&["rename", "ses_c", "Boats"]);
    assert_eq!(store.count("session_v2 WHERE title = 'Boats'"), 1);
    home.apply(&["delete", "ses_c"]);
    let is_left = |row: &&String| row.contains("ses_c") || row.contains("ses_b");
    assert_eq!(store.dump().iter().find(is_left), None);
    home.undo_all();
    assert_eq!(store.dump(), before);
}

#[test]
fn a_spare_copy_from_before_stays_spare() {
    let (home, store) = old();
    home.apply(&["delete", "ses_c"]);
    home.undo();
    store.upgrade();
    assert_eq!(home.json(&["trash"])["total"], 0);
}

#[test]
fn marks_titles_and_forks_from_before_are_kept_and_can_be_undone() {
    let (home, store) = old();
    home.ok(&["tag", "keep", "ses_c"]);
    home.ok(&["pin", "ses_c"]);
    home.apply(&["rename", "ses_c", "Boats"]);
    home.ok(&["fork", "ses_a", "--title", "Unused"]);
    let used = home.json(&["fork", "ses_a"])["session"]["id"].as_str().unwrap().to_owned();
    store.upgrade();
    store.new_message(&used, "user", json!({"text": "More"}));
    assert_eq!(home.find("tag:keep is:pinned title:boats"), ["ses_c"]);
    home.try_undo(&["3"]).exits(1).mentions("used since");
    home.try_undo(&["2"]).exits(0);
    home.try_undo(&["1"]).exits(0);
    assert_eq!(home.find("title:unused OR tag:keep"), NONE);
    assert_eq!(home.session("opencode:ses_c")["title"], "Ferries");
}

#[test]
fn a_delete_from_before_is_undone_into_the_new_tables() {
    let (home, store) = old();
    let state = json!({"input": {"filePath": "pier.rs"}, "output": "celadon"});
    let tool = json!({"type": "tool", "callID": "c", "tool": "read", "state": state});
    store.message("ses_c", json!({"role": "assistant"}), &[text("half"), tool]);
    store.message("ses_c", json!({"role": "user"}), &[json!({"type": "compaction"})]);
    store.message("ses_c", json!({"role": "assistant", "summary": true}), &[text("So far")]);
    let undone = store.message("ses_c", json!({"role": "user"}), &[text("Sink it")]);
    store.sql(&format!(
        r#"UPDATE session SET revert = '{}' WHERE id = 'ses_c';
           UPDATE part SET data = '{{"type":"text","text":"half \ud83c"}}' WHERE data LIKE '%half%'"#,
        json!({"messageID": undone})
    ));
    let old_parts = store.count("part");
    home.apply(&["delete", "ses_c"]);
    store.upgrade();
    let without = store.dump();
    home.run(&["undo", "--dry-run"]).prints("rewritten for OpenCode 2");
    home.undo();
    assert_eq!(home.said("ses_c"), ["Count the stops", "Seven.", "half \u{fffd}"]);
    assert_eq!(home.find("in:all celadon harbour file:pier.rs"), ["ses_c"]);
    assert_eq!(store.count("session_message WHERE type = 'compaction'"), 1);
    assert_eq!(store.count("event_sequence WHERE aggregate_id = 'ses_c' AND seq = 3"), 1);
    assert_eq!(store.count("part"), old_parts);
    assert_eq!(
        store.count("session_v2 s JOIN project p ON p.id = project_id AND worktree = directory"),
        2
    );
    home.try_undo(&["2"]).exits(0);
    store.sql("DELETE FROM project WHERE id != 'global'");
    assert_eq!(store.dump(), without);
}

#[test]
fn an_attached_text_file_comes_back_as_the_upgrade_would_leave_it() {
    let (home, store) = old();
    let read = json!({"type": "text", "synthetic": true, "text": "cone six"});
    let file =
        json!({"type": "file", "mime": "text/plain", "filename": "a.txt", "url": "file:///a.txt"});
    store.message("ses_a", json!({"role": "user"}), &[read.clone(), file, text("Read it")]);
    store.message("ses_a", json!({"role": "user"}), &[read]);
    home.apply(&["delete", "ses_a"]);
    store.upgrade();
    home.undo();
    let has = |seq: u8, kind: &str, text: &str| {
        store.count(&format!(
            "session_message WHERE session_id = 'ses_a' AND seq = {seq} AND type = '{kind}'
             AND data ->> 'text' = '{text}'"
        ))
    };
    let typed = "[Attachment unavailable after migration: a.txt (text/plain)]\n\nRead it";
    assert_eq!(has(2, "user", typed), 1);
    assert_eq!([has(3, "synthetic", "cone six"), has(4, "synthetic", "cone six")], [1, 1]);
    assert_eq!(store.count("event_sequence WHERE aggregate_id = 'ses_a' AND seq = 4"), 1);
    home.try_undo(&["2"]).exits(0);
}

#[test]
fn a_restore_keeps_the_old_copy_that_opencode_2_left() {
    for (is_deleted_before, words) in [(false, 1), (true, 1), (false, 400_000)] {
        let (home, store) = old();
        let long = "stop ".repeat(words);
        store.session("ses_d", "Tides", &[long.as_str(); 2]);
        store.sql("INSERT INTO todo VALUES ('ses_d', 'count', 0)");
        if !is_deleted_before {
            store.upgrade();
        }
        home.apply(&["delete", "ses_d"]);
        home.undo();
        if is_deleted_before {
            store.upgrade();
        }
        store.sql(
            "DELETE FROM session_message WHERE session_id = 'ses_d';
             DELETE FROM session_v2 WHERE id = 'ses_d';
             DELETE FROM event_sequence WHERE aggregate_id = 'ses_d';
             UPDATE session SET title = 'Written since' WHERE id = 'ses_d'",
        );
        let left = store.dump();
        home.ok(&["trash", "restore", "ses_d"]);
        if words > 1 {
            home.preview(COMMIT);
            home.die_at("store-committed#2", COMMIT);
            home.run(&["log"]).warns("it applied 0 changes");
            assert!(store.dump() == left);
            home.run(&["trash", "restore", "ses_d"]);
        }
        home.preview(COMMIT);
        home.ok(COMMIT);
        assert_eq!(store.count("session_message WHERE session_id = 'ses_d'"), 2);
        assert_eq!(store.count("todo"), 1);
        let now = store.dump();
        assert!(left.iter().all(|row| now.contains(row)));
    }
}

#[test]
fn a_delete_that_was_interrupted_before_is_settled_after() {
    let (home, store) = old();
    home.ok(&["delete", "ses_a"]);
    home.preview(COMMIT);
    home.die_at("store-committed", COMMIT);
    store.upgrade();
    home.run(&["log"]).warns("it applied 1 change");
    home.undo();
    assert_eq!(home.said("ses_a"), ["Fire it", "Fired."]);
}

#[test]
fn an_unfinished_upgrade_costs_one_warning_and_blocks_only_what_it_has_not_copied() {
    let (home, store) = old();
    store.session("ses_d", "Tides", &["High water?"]);
    store.session("ses_e", "Scrap", &["Forget it"]);
    home.apply(&["delete", "ses_e"]);
    store.begin_upgrade();
    assert_eq!(home.find(""), ["ses_a", "ses_c", "ses_d"]);
    store.take_over("ses_d");
    store.take_over("ses_c");
    store.note_upgrade(json!({"phase": "sessions", "cursor": "ses_c"}));
    let listed = home.run(&["list"]).exits(0).warns("yet to take over 2 sessions");
    assert_eq!(listed.stderr.lines().count(), 1);
    assert_eq!(home.find("in:all fired OR harbour"), ["ses_a", "ses_c"]);

    home.try_undo(&[]).exits(1).mentions("finish its upgrade");
    home.run(&["fork", "ses_a"]).exits(1).mentions("finish its upgrade");
    home.apply(&["rename", "ses_a", "Oven"]);
    home.ok(&["delete", "ses_a", "ses_c", "ses_d"]);
    home.try_commit().exits(1).prints("finish its upgrade");
    assert_eq!(home.find(""), ["ses_a", "ses_c"]);

    store.take_over("ses_b");
    store.take_over("ses_a");
    store.note_upgrade(json!({"phase": "completed"}));
    assert_eq!(home.run(&["list"]).prints("Oven").stderr, "");
}

#[test]
fn what_opencode_1_writes_afterwards_gets_a_warning() {
    let (home, store) = old();
    store.upgrade();
    store.sql(&format!("UPDATE kv SET time_updated = {}", store.tick()));
    store.session("ses_late", "Late", &["Hello?"]);
    home.run(&["list"]).warns("OpenCode 1 has written to 1 session");
    assert_eq!(home.find(""), ["ses_a", "ses_c"]);
}

#[test]
fn a_session_that_opencode_1_has_added_to_is_archived_but_not_deleted() {
    let (home, store) = old();
    store.upgrade();
    store.sql(&format!("UPDATE kv SET time_updated = {}", store.tick()));
    store.message("ses_b", json!({"role": "user"}), &[text("And the night boat?")]);
    home.run(&["list"]).warns("last to ses_b").warns("`opencode export ses_b`");
    home.apply(&["archive", "ses_c"]);
    home.apply(&["delete", "ses_a"]);
    home.run(&["delete", "ses_c"]).mentions("archive it instead");
    home.run(&["commit", "--yes"]);
    assert_eq!(store.count("part WHERE data LIKE '%night boat%'"), 1);
    assert_eq!(home.find("is:any"), ["ses_c"]);
}
