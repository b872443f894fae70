use std::fs;

use serde_json::json;

use super::fixture::{OpenCode, home, text};
use crate::support::{Home, files_under};

fn family() -> (Home, OpenCode) {
    let (home, store) = home();
    store.session("ses_a", "Ferries", &["Count the stops", "Seven."]);
    store.session("ses_sub", "Count (@general subagent)", &["Harbour route"]);
    store.session("ses_b", "Kiln", &["Fire it", "Fired."]);
    store.sql(
        "UPDATE session SET parent_id = 'ses_a' WHERE id = 'ses_sub';
         INSERT INTO todo VALUES ('ses_a', 'count', 0), ('ses_sub', 'walk', 0)",
    );
    fs::write(store.folder.join("storage/session_diff/ses_a.json"), "[1]").unwrap();
    (home, store)
}

#[test]
fn marks_and_titles_are_undone_exactly_and_are_no_activity() {
    let (home, store) = family();
    let (before, active) = (store.dump(), home.session("ses_a")["last_active"].clone());
    home.ok(&["rename", "ses_a", "Boats"]);
    home.ok(&["archive", "ses_a"]);
    home.ok(&["pin", "ses_a"]);
    home.run(&["commit", "--dry-run"]).prints("archived sessions too");
    home.commit();
    assert_eq!(store.count("session WHERE title = 'Boats' AND time_archived > 0"), 1);
    assert_eq!(home.find("is:archived is:pinned"), ["ses_a"]);
    assert_eq!(home.session("ses_a")["last_active"], active);
    home.undo();
    assert_eq!(store.dump(), before);
}

#[test]
fn an_undo_keeps_a_newer_title() {
    let (home, store) = family();
    home.apply(&["rename", "ses_a", "Boats"]);
    store.sql("UPDATE session SET title = 'Ships' WHERE id = 'ses_a'");
    home.try_undo(&[]).exits(1).mentions("renamed since");
    assert_eq!(home.session("ses_a")["title"], "Ships");
}

#[test]
fn a_delete_takes_sub_agents_events_and_side_files_and_undo_returns_them() {
    let (home, store) = family();
    let (before, diff) = (store.dump(), store.folder.join("storage/session_diff/ses_a.json"));
    home.apply(&["delete", "ses_a"]);
    assert_eq!(
        store.dump().iter().find(|row| row.contains("ses_a") || row.contains("ses_sub")),
        None
    );
    assert!(!diff.exists());
    assert_eq!(home.find("is:any"), ["ses_b"]);
    home.undo();
    assert_eq!(store.dump(), before);
    assert_eq!(fs::read_to_string(diff).unwrap(), "[1]");
}

#[test]
fn a_restore_brings_back_a_project_that_has_gone() {
    let (home, store) = family();
    home.apply(&["delete", "ses_a", "ses_b"]);
    store.sql("DELETE FROM project");
    home.apply(&["trash", "restore", "ses_b", "--title", "Oven"]);
    assert_eq!(home.said("Oven"), ["Fire it", "Fired."]);
}

#[test]
fn a_shared_session_is_not_deleted_and_its_secret_is_not_copied() {
    let (home, store) = family();
    store.sql("INSERT INTO session_share VALUES ('ses_sub', 'hush-hush')");
    home.ok(&["delete", "ses_a", "ses_b"]);
    home.try_commit().exits(1).prints("/unshare");
    assert_eq!(home.find(""), ["ses_a"]);
    for file in files_under(home.path()).iter().filter(|file| !file.starts_with(&store.folder)) {
        assert!(!String::from_utf8_lossy(&fs::read(file).unwrap()).contains("hush-hush"));
    }
}

#[test]
fn a_sub_agents_new_message_stops_a_delete() {
    let (home, store) = family();
    home.ok(&["delete", "ses_a"]);
    home.ok(&["commit", "--dry-run"]);
    store.message("ses_sub", json!({"role": "assistant"}), &[text("Late")]);
    home.run(&["commit", "--yes"]).exits(1).mentions("changed since");
    assert_eq!(home.find("in:all late"), ["ses_a"]);
}

#[test]
fn a_fork_carries_what_stands_and_is_undone_only_while_unused() {
    let (home, store) = family();
    let asked = store.message("ses_b", json!({"role": "user"}), &[text("Glaze?")]);
    store.message("ses_b", json!({"role": "assistant", "parentID": asked}), &[text("Celadon.")]);
    let undone = store.message("ses_b", json!({"role": "user"}), &[text("Smash it")]);
    store.sql(&format!(
        "UPDATE session SET revert = '{}' WHERE id = 'ses_b'",
        json!({"messageID": undone})
    ));
    let before = store.dump();

    home.ok(&["fork", "ses_b", "--title", "Early", "--at", "2", "--focus", "cones"]);
    assert_eq!(home.said("Early"), ["Fire it", "Fired.", "From here on, focus on this: cones"]);
    home.undo();
    assert_eq!(store.dump(), before);

    let fork = home.json(&["fork", "ses_b"])["session"]["id"].as_str().unwrap().to_owned();
    assert_eq!(home.said(&fork), home.said("ses_b"));
    let linked = "message reply JOIN message prompt ON prompt.id = reply.data ->> 'parentID'";
    assert_eq!(store.count(&format!("{linked} AND prompt.session_id = reply.session_id")), 2);
    store.sql(&format!("INSERT INTO message VALUES ('msg_z', '{fork}', 1, 1, '{{}}')"));
    home.try_undo(&[]).exits(1).mentions("used since");
}
