use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use serde_json::{Value, json};

use super::Chat;
use super::common::{Log, ago, fork, id, obstacle, snapshot, write};
use crate::support::faults::COMMIT;
use crate::support::{Home, NONE, files_under};

/// A session with one of everything that it can own, beside what all sessions share.
fn furnished(home: &Home) -> Chat {
    let chat = Chat::begun(home, 1);
    let (id, root) = (&chat.id, home.join(".claude"));
    chat.sub_agent("pelican");
    Log::new(chat.log.path.with_file_name("agent-old.jsonl")).add(&json!({"sessionId": id}));
    write(&root.join(format!("file-history/{id}/a@v1")), "before");
    write(&root.join(format!("todos/{id}-agent-{id}.json")), "[]");
    write(&root.join("history.jsonl"), "{}");
    symlink(root.join("history.jsonl"), chat.side("link")).unwrap();
    fs::set_permissions(&chat.log.path, PermissionsExt::from_mode(0o640)).unwrap();
    chat.log.backdate(2);
    chat
}

#[test]
fn a_rename_keeps_the_times_and_undo_brings_back_what_was_there() {
    let home = Home::new();
    let chat = Chat::begun(&home, 1);
    chat.log.raw(r#"{"type":"torn"#);
    chat.log.backdate(2);
    let (modified, before) = (chat.log.modified(), home.session(&chat.id));
    home.apply(&["rename", &chat.id, "First \"name\""]);
    home.apply(&["rename", &chat.id, "Second"]);
    assert_eq!(home.session("Second")["last_active"], before["last_active"]);
    home.undo();
    assert_eq!(home.session(&chat.id)["title"], "First \"name\"");
    home.undo();
    assert_eq!((chat.log.modified(), home.session(&chat.id)), (modified, before));
}

#[test]
fn undoing_a_rename_leaves_a_newer_title_alone() {
    let home = Home::new();
    let mut chat = Chat::begun(&home, 1);
    home.apply(&["rename", &chat.id, "Ours"]);
    chat.title("Theirs");
    home.try_undo(&[]).exits(1).mentions("renamed since");
    assert_eq!(home.session(&chat.id)["title"], "Theirs");
}

#[test]
fn an_archive_mark_is_the_agents_own_and_a_prompt_cancels_it() {
    let home = Home::new();
    let mut chat = Chat::begun(&home, 1);
    home.apply(&["archive", &chat.id]);
    let mark: Value =
        serde_json::from_slice(&fs::read(chat.side("archived.json")).unwrap()).unwrap();
    assert_eq!((&mark["archived"], home.list("").len()), (&json!(true), 0));
    home.undo();
    assert_eq!(home.list(""), [id(1)]);
    home.apply(&["archive", &chat.id]);
    chat.time = ago(0);
    chat.user("back again");
    assert_eq!(home.list(""), [id(1)]);
}

#[test]
fn a_delete_takes_all_that_it_owns_into_a_private_trash_and_undo_is_exact() {
    let home = Home::new();
    let (chat, root) = (furnished(&home), home.join(".claude"));
    let before = snapshot(&root);
    home.ok(&["delete", &chat.id]);
    home.run(&["commit", "--dry-run"]).prints("2 sub-agents").prints("history.jsonl");
    home.commit();
    assert_eq!(files_under(&root), [root.join("history.jsonl")]);
    assert!(!chat.side("").exists());
    let ours = walkdir::WalkDir::new(home.path()).into_iter().flatten();
    let trash: Vec<_> = ours.filter(|e| e.path().iter().any(|part| part == "trash")).collect();
    assert!(
        trash.len() > 5 && trash.iter().all(|e| e.path().metadata().unwrap().mode() & 0o077 == 0)
    );
    home.undo();
    assert_eq!(snapshot(&root), before);
    assert!(chat.side("link").is_symlink());
}

#[test]
fn projects_that_share_a_folder_are_cleaned_apart() {
    let home = Home::new();
    Chat::filed(&home, 1, "/code/天気").user("weather");
    Chat::filed(&home, 2, "/code/地図").user("maps");
    home.apply(&["delete", "--where", "dir:/code/天気"]);
    assert_eq!(home.list(""), [id(2)]);
}

#[test]
fn a_session_is_not_deleted_while_it_is_open_or_after_it_has_changed() {
    let home = Home::new();
    let chat = Chat::begun(&home, 1);
    let register = |start: Value| {
        let entry = json!({"pid": std::process::id(), "sessionId": chat.id, "procStart": start});
        write(&home.join(".claude/sessions/1.json"), entry.to_string());
    };
    home.ok(&["delete", "--force", &chat.id]);
    register(Value::Null);
    assert!(obstacle(&home).contains("open in Claude Code"));
    if cfg!(target_os = "linux") {
        register(json!("1"));
        assert_eq!(home.list("is:live"), NONE);
    }
    fs::remove_dir_all(home.join(".claude/sessions")).unwrap();
    home.ok(&["commit", "--dry-run"]);
    chat.sub_agent("still working");
    home.run(&["commit", "--yes"]).exits(1).mentions("changed since");
    assert!(chat.log.path.exists());
}

#[test]
fn a_restore_never_overwrites() {
    let home = Home::new();
    Chat::begun(&home, 1);
    home.apply(&["delete", &id(1)]);
    Chat::new(&home, 1).user("begun anew");
    let beside = home.undo()["changes"][0]["detail"].as_str().unwrap().to_owned();
    assert_eq!(home.said(&id(1)), ["begun anew"]);
    let beside = &beside.split_once("of its own, ").unwrap().1[..36];
    assert_eq!(home.said(beside), ["How hot is the kiln?", "About 1220 C."]);
    home.try_undo(&["2"]).exits(1).mentions(beside);
}

#[test]
#[cfg(debug_assertions)]
fn the_history_is_kept_if_the_agent_begins_the_file_anew_after_a_crash() {
    for point in ["file-set-aside", "file-removed"] {
        let home = Home::new();
        let chat = Chat::begun(&home, 1);
        home.ok(&["delete", &chat.id]);
        home.preview(COMMIT);
        home.die_at(point, COMMIT);
        Chat::new(&home, 1).user("begun anew");
        assert_eq!(home.said(&chat.id), ["begun anew"]);
        fs::remove_file(&chat.log.path).unwrap();
        home.undo();
        assert_eq!(home.said(&chat.id).len(), 2, "{point}");
    }
}

#[test]
fn a_pinned_session_comes_back_after_a_sweep_and_is_not_swept_again() {
    let home = Home::new();
    let mut chat = furnished(&home);
    home.apply(&["pin", &chat.id]);
    chat.user("said after the pin").log.backdate(40);
    let before = home.json(&["show", &chat.id]);
    assert_eq!(home.list("is:expiring"), [id(1)]);

    fs::remove_file(&chat.log.path).unwrap();
    assert_eq!(home.list("is:vaulted"), [id(1)]);
    home.apply(&["trash", "restore", &chat.id, "--title", "Back"]);
    let after = home.json(&["show", "Back"]);
    assert_eq!(after["messages"], before["messages"]);
    assert_eq!(after["session"]["last_active"], before["session"]["last_active"]);
    assert_eq!(home.list("is:expiring"), NONE);
}

#[test]
fn a_fork_carries_the_history_up_to_a_message_and_is_undone_until_it_is_used() {
    let home = Home::new();
    let mut chat = Chat::begun(&home, 1);
    chat.user("And the glaze?").assistant("Celadon.");
    let before = snapshot(&home.join(".claude"));
    let made = fork(&home, &chat.id, &["--at", "2", "--focus", "cooling", "--title", "Cooling"]);
    let said = ["How hot is the kiln?", "About 1220 C.", "From here on, focus on this: cooling"];
    assert_eq!(home.said("Cooling"), said);
    assert_eq!(home.list("newer:1d"), [made]);
    home.undo();
    assert_eq!(snapshot(&home.join(".claude")), before);

    let log = Log::new(chat.log.path.with_file_name(fork(&home, &chat.id, &[]) + ".jsonl"));
    log.add(&json!({"type": "user", "message": {"content": "used"}}));
    home.try_undo(&[]).exits(1).mentions("used since");
}

#[test]
fn a_parked_session_is_filed_under_the_current_folder() {
    let home = Home::new();
    fs::create_dir(home.join(".claude")).unwrap();
    let id = home.json(&["park", "--agent", "claude", "Later"])["session"]["id"].take();
    assert_eq!(home.list("is:parked dir:."), [id.as_str().unwrap()]);
    assert_eq!(
        home.json(&["resume", "--print", "Later"])["argv"],
        json!(["claude", "--resume", id])
    );
    home.undo();
    assert_eq!(files_under(&home.join(".claude")).len(), 0);
}
