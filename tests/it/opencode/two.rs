//! Sessions that OpenCode 2 has made.

use serde_json::json;

use super::fixture::{OpenCode, text};
use super::fixture_two::{fresh, reply};
use crate::support::faults::COMMIT;
use crate::support::{Home, NONE, strings};

fn family() -> (Home, OpenCode) {
    let (home, store) = fresh();
    store.new_session("ses_a", Some("Ferries"), &["Count the stops", "Seven."]);
    store.new_session("ses_sub", Some("Count"), &["Harbour route"]);
    store.new_session("ses_b", None, &["Fire it", "Fired."]);
    store.sql("UPDATE session_v2 SET parent_id = 'ses_a' WHERE id = 'ses_sub'");
    (home, store)
}

#[test]
fn only_what_was_said_is_shown() {
    let (home, store) = fresh();
    store.new_session("ses_a", None, &[]);
    let add = |kind, data| store.new_message("ses_a", kind, data);
    add("user", json!({"text": "Fire the kiln", "files": [{"name": "cone.png"}]}));
    let state = json!({"input": {"path": "src/glaze.rs"}, "content": [text("celadon")]});
    let tool = json!({"type": "tool", "name": "read", "state": state});
    add("assistant", reply(&[json!({"type": "reasoning", "text": "hmm"}), text("Fired."), tool]));
    add("shell", json!({"command": "ls", "output": {"output": "bisque"}}));
    for kind in ["system", "synthetic", "skill", "idle", "model-switched"] {
        add(kind, json!({"text": "injected"}));
    }
    add("compaction", json!({"status": "completed", "summary": "summary"}));
    let streaming = add("assistant", json!({"content": [], "model": {"id": "oak-3"}}));
    let part = text("Cooling");
    store.sql(&format!("INSERT INTO session_part VALUES ('{streaming}', 'ses_a', 0, '{part}')"));
    let undone = add("user", json!({"text": "Smash it"}));
    assert_eq!(home.find("smash"), ["ses_a"]);
    store.sql(&format!("UPDATE session_v2 SET revert = '{}'", json!({"messageID": undone})));

    assert_eq!(home.said("opencode:ses_a"), ["Fire the kiln", "Fired.", "Cooling"]);
    let shown = home.run(&["--json", "show", "ses_a"]).exits(0);
    assert_eq!(shown.stderr, "");
    assert_eq!(shown.json()["dropped"]["attachment"], 1);
    assert_eq!(shown.json()["session"]["model"], "oak-3");
    assert_eq!(home.find("file:src/glaze.rs"), ["ses_a"]);
    assert_eq!(home.find("smash OR celadon OR summary OR injected OR hmm"), NONE);
    assert_eq!(home.find("in:all celadon bisque"), ["ses_a"]);
    assert!(crate::exporting::quotes_summary(&home, "ses_a", "summary"));
}

#[test]
fn the_listing_follows_each_kind_of_write() {
    let (home, store) = family();
    assert_eq!(home.find("is:any"), ["ses_a", "ses_b"]);
    store.sql(
        "UPDATE session_message SET data = replace(data, 'Fired', 'Cracked');
         UPDATE event_sequence SET seq = seq + 1 WHERE aggregate_id = 'ses_b'",
    );
    assert_eq!(home.find("cracked"), ["ses_b"]);
    store.new_message("ses_sub", "user", json!({"text": "Gull Point"}));
    assert_eq!(home.list("")[0], "ses_a");
    store.sql("UPDATE session_v2 SET title = 'Oven' WHERE id = 'ses_b'");
    assert_eq!(home.find("title:oven"), ["ses_b"]);
    store.sql("DELETE FROM session_v2 WHERE id = 'ses_a'");
    assert_eq!(home.find("is:any"), ["ses_b", "ses_sub"]);
    store.sql("UPDATE session_v2 SET parent_id = id WHERE id = 'ses_sub'");
    assert_eq!(home.find(""), ["ses_b"]);
}

#[test]
fn every_change_is_made_and_undone_exactly() {
    let (home, store) = family();
    store.sql(
        r#"INSERT INTO blob VALUES ('own', 'photo'), ('both', 'logo');
           INSERT INTO blob_ref VALUES ('ses_a', 'm', 'own'), ('ses_a', 'm', 'both'), ('ses_b', 'n', 'both');
           INSERT INTO instruction_blob VALUES ('rules', 'Be brief');
           INSERT INTO instruction_state VALUES ('ses_a', '{"core": "rules"}', '{}');
           INSERT INTO session_inbox VALUES ('queued', 'ses_a', 'And back?');
           INSERT INTO job VALUES ('j', 'ses_sub', 'completed', 'Nine buoys')"#,
    );
    let before = store.dump();
    home.ok(&["rename", "ses_b", "Kiln"]);
    home.apply(&["archive", "ses_b"]);
    assert_eq!(store.count("session_v2 WHERE title = 'Kiln' AND time_archived > 0"), 1);
    home.apply(&["delete", "ses_a"]);
    let is_left = |row: &&String| ["ses_a", "ses_sub", "photo"].iter().any(|it| row.contains(it));
    assert_eq!(store.dump().iter().find(is_left), None);
    assert_eq!((store.count("blob"), store.count("instruction_blob")), (1, 1));
    store.sql("DELETE FROM instruction_blob");
    home.undo_all();
    assert_eq!(store.dump(), before);
}

#[test]
fn a_prompt_that_is_queued_at_the_last_moment_stops_a_delete() {
    let (home, store) = family();
    home.ok(&["delete", "ses_a"]);
    home.preview(COMMIT);
    let paused = home.pause_at("journalled", COMMIT);
    store.sql("INSERT INTO session_inbox VALUES ('queued', 'ses_sub', 'Late')");
    paused.resume().exits(1).mentions("changed since");
    assert_eq!(store.count("session_inbox"), 1);
}

#[test]
fn an_attachment_that_is_kept_in_a_file_blocks_a_delete() {
    let (home, store) = family();
    store.sql(
        "ALTER TABLE blob ADD bytes; INSERT INTO blob VALUES ('film', x'', 9000);
         INSERT INTO blob_ref VALUES ('ses_sub', 'm', 'film')",
    );
    home.ok(&["delete", "ses_a", "ses_b"]);
    home.try_commit().exits(1).prints("outside the database");
    assert_eq!(home.find(""), ["ses_a"]);
}

#[test]
fn only_the_usual_store_is_resumed_through_the_service() {
    let (home, store) = family();
    store.sql(&format!("UPDATE session_v2 SET directory = '{}'", home.path().display()));
    store.sql(&format!("VACUUM INTO '{}'", store.folder.join("opencode-stable.db").display()));
    let line = |name| home.ok(&["resume", name, "--print"]);
    assert!(line("opencode:ses_a").trim_end().ends_with("opencode --session ses_a"));
    let apart = line("opencode@stable:ses_a");
    assert!(apart.contains("opencode-stable.db") && apart.contains("--standalone"), "{apart}");
}

#[test]
fn a_fork_has_its_own_ids_files_and_count_of_writes() {
    let (home, store) = family();
    let kept = store.new_message("ses_b", "user", json!({"text": "Glaze?"}));
    let compaction = json!({"status": "completed", "metadata": {"keepID": kept}});
    store.new_message("ses_b", "compaction", compaction);
    store.new_message("ses_b", "assistant", json!({"content": [text("Half a")], "time": {}}));
    store.sql(&format!(
        "INSERT INTO blob VALUES ('own', 'photo'); INSERT INTO blob_ref VALUES ('ses_b', '{kept}', 'own');
         UPDATE session_v2 SET permission = 'deny'"
    ));
    let before = store.dump();
    home.ok(&["fork", "ses_b", "--title", "Early", "--at", "2", "--focus", "cones"]);
    assert_eq!(home.said("Early"), ["Fire it", "Fired.", "From here on, focus on this: cones"]);
    assert_eq!(store.count("blob_ref"), 1);
    home.undo();
    assert_eq!(store.dump(), before);

    let fork = home.json(&["fork", "ses_b"])["session"]["id"].as_str().unwrap().to_owned();
    assert_eq!(home.said(&fork), ["Fire it", "Fired.", "Glaze?"]);
    for linked in [
        "session_message c ON c.data ->> '$.metadata.keepID' = m.id AND c.session_id = m.session_id",
        "blob_ref r ON r.message_id = m.id AND r.session_id = m.session_id",
    ] {
        assert_eq!(store.count(&format!("session_message m JOIN {linked}")), 2);
    }
    assert_eq!(
        store.count("session_v2 WHERE fork_session_id = 'ses_b' AND permission = 'deny'"),
        1
    );
    store.new_message(&fork, "user", json!({"text": "More"}));
    assert_eq!(home.said(&fork)[3], "More");
    home.try_undo(&[]).exits(1).mentions("used since");
}

#[test]
fn an_unknown_type_costs_one_warning_and_blocks_only_a_fork() {
    let (home, store) = family();
    store.new_message("ses_b", "hologram", json!({"text": "Beam"}));
    store.new_message("ses_b", "assistant", reply(&[json!({"type": "song"}), text("Sung.")]));
    store.sql("CREATE TABLE moods (x)");
    assert_eq!(home.said("ses_b"), ["Fire it", "Fired.", "Sung."]);
    let shown = home.run(&["show", "ses_b"]).exits(0);
    assert_eq!((shown.stdout + &shown.stderr).matches("2 records could not be read").count(), 1);
    home.run(&["doctor"]).prints("hologram (1), song (1)").prints("know: moods (0)");
    home.run(&["fork", "ses_b", "--title", "Never made"])
        .exits(1)
        .mentions("incomplete")
        .mentions("cannot fork \"Fire it\"")
        .mentions("use /fork in OpenCode");
    let before = store.dump();
    home.apply(&["rename", "ses_b", "Kiln"]);
    home.apply(&["delete", "ses_b"]);
    home.undo_all();
    assert_eq!(store.dump(), before);
}

#[test]
fn a_delete_stays_in_the_trash_if_its_id_is_made_again_after_a_crash() {
    let (home, store) = family();
    home.ok(&["delete", "ses_b"]);
    home.preview(COMMIT);
    home.die_at("store-committed", COMMIT);
    store.new_session("ses_b", None, &["Where was I?"]);
    assert_eq!(strings(&home.json(&["trash", "fired"])["sessions"], "id"), ["ses_b"]);
    assert_eq!(home.said("opencode:ses_b"), ["Where was I?"]);
}

#[test]
fn another_channels_database_is_read_too_and_keeps_its_marks() {
    let (home, store) = family();
    let (usual, stable) =
        (store.folder.join("opencode.db"), store.folder.join("opencode-stable.db"));
    let folder = store.folder.clone();
    drop(store);
    std::fs::rename(&usual, &stable).unwrap();
    home.apply(&["tag", "keep", "opencode:ses_a"]);

    OpenCode::create(&folder).session("ses_b", "Kiln", &["Another with this id"]);
    std::os::unix::fs::symlink(&usual, folder.join("opencode-dev.db")).unwrap();
    assert_eq!(home.find(""), ["ses_a", "ses_b", "ses_b"]);
    assert_eq!(home.find("tag:keep"), ["ses_a"]);
    assert_eq!(home.said("opencode:ses_a"), ["Count the stops", "Seven."]);
    assert_eq!(home.said("opencode:ses_b"), ["Another with this id"]);
    assert_eq!(home.said("opencode@stable:ses_b"), ["Fire it", "Fired."]);
    home.apply(&["delete", "opencode@stable:ses_b"]);
    assert_eq!(home.find(""), ["ses_a", "ses_b"]);
}

#[test]
fn a_backup_beside_the_store_is_left_alone() {
    let (home, store) = family();
    let backup = store.folder.join("opencode-backup.db");
    store.sql(&format!("VACUUM INTO '{}'", backup.display()));
    let before = std::fs::read(&backup).unwrap();
    assert_eq!(home.find(""), ["ses_a", "ses_b"]);
    home.apply(&["delete", "ses_b"]);
    home.run(&["doctor"]).prints("opencode-backup.db is left alone");
    assert_eq!(std::fs::read(&backup).unwrap(), before);

    let usual = store.folder.join("opencode.db");
    drop(store);
    std::fs::remove_file(usual).unwrap();
    assert_eq!(home.find(""), ["ses_a", "ses_b"]);
}

#[test]
fn a_session_of_unknown_types_does_not_pass_for_empty() {
    let (home, store) = family();
    let warnings = || home.run(&["list"]).exits(0).stderr.matches("unknown type").count();
    assert_eq!(warnings(), 0);
    for id in ["ses_x", "ses_y"] {
        store.new_session(id, Some("Beams"), &[]);
        store.new_message(id, "hologram", json!({"text": id}));
    }
    assert_eq!(warnings(), 1);
    store.new_message("ses_b", "user", json!({"text": "More"}));
    assert_eq!(warnings(), 1);
    assert_eq!(home.find("is:empty OR is:parked"), NONE);
    let proposed = home.run(&["tidy"]).exits(0).stdout;
    assert!(!proposed.contains("delete ") && !proposed.contains("no messages"), "{proposed}");
    home.run(&["fork", "ses_x"]).exits(1).mentions("cannot be read");
    home.run(&["delete", "ses_x"]).mentions("only seems empty");
    home.run(&["commit", "--yes"]);
    assert_eq!(store.count("session_message WHERE type = 'hologram'"), 2);
    for (id, left) in [("ses_x", 1), ("ses_y", 0)] {
        store.sql(&format!("DELETE FROM session_v2 WHERE id = '{id}'"));
        assert_eq!(warnings(), left);
    }
}
