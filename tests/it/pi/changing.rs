use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{begin, file, message};
use crate::claude::common::{Log, fork, id, write};
use crate::support::Home;
use crate::support::faults::COMMIT;

fn records(home: &Home, id: &str) -> Vec<Value> {
    let launch = home.json(&["resume", "--print", id]);
    let text = fs::read_to_string(launch["argv"][2].as_str().unwrap()).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_title_follows_a_message_that_came_while_it_was_being_written() {
    let (home, id) = (Home::new(), id(1));
    let mut log = begin(&home, 1);
    log.exchange("one", "two");
    log.file.backdate(2);
    home.ok(&["rename", &id, "Count"]);
    home.preview(COMMIT);
    let paused = home.try_pause_at("record-linked", COMMIT).unwrap();
    log.add(message("user", "three"));
    paused.resume().exits(0);
    assert_eq!(home.said("Count"), ["one", "two", "three"]);
}

#[test]
fn a_fork_has_the_path_up_to_its_message_with_the_results_of_its_calls() {
    let (home, id) = (Home::new(), id(1));
    let mut log = begin(&home, 1);
    let first = log.exchange("one", "two");
    log.exchange("abandoned", "Yes.");
    log.leaf = first;
    log.call("three", "read", json!({"path": "a"}), "text", false);
    log.call("", "read", json!({"path": "b"}), "text", false);
    log.exchange("four", "five");
    let made = fork(&home, &id, &["--at", "3", "--focus", "six"]);
    assert_eq!(home.said(&made), ["one", "two", "three", "From here on, focus on this: six"]);
    assert_eq!(home.session(&made)["parent"], home.session(&id)["ref"]);
    let records = records(&home, &made);
    let roles = Vec::from_iter(records.iter().filter_map(|it| it["message"]["role"].as_str()));
    assert_eq!(roles, ["user", "assistant", "assistant", "toolResult", "user"]);
    assert!(records[1..].windows(2).all(|pair| pair[0]["id"] == pair[1]["parentId"]));
}

#[test]
fn a_window_that_wrote_on_after_a_delete_is_joined_by_the_restore() {
    let (home, id) = (Home::new(), id(1));
    let mut log = begin(&home, 1);
    log.exchange("one", "two");
    home.apply(&["delete", "--force", &id]);
    log.exchange("three", "four");
    home.apply(&["trash", "restore", &id]);
    assert_eq!(home.said(&id), ["one", "two", "three", "four"]);
    assert_eq!(records(&home, &id)[0]["type"], "session");
}

#[test]
fn a_copy_is_one_session_with_its_original_until_they_part() {
    let (home, id) = (Home::new(), id(1));
    let mut log = begin(&home, 1);
    log.exchange("one", "two");
    let copy = home.join(".pi/agent/sessions/--b--").join(file(&home, 1).file_name().unwrap());
    write(&copy, fs::read(&log.file.path).unwrap());
    assert_eq!(home.list("agent:pi").len(), 1);
    log.add(message("user", "here"));
    let mut other = message("user", "there");
    other["parentId"] = "00000002".into();
    Log::new(copy).add(&other);
    assert_eq!([home.list("here"), home.list("there")], [[id.as_str()], [id.as_str()]]);
    assert_eq!(home.list("agent:pi").len(), 2);
}

#[test]
fn a_move_that_keeps_the_length_of_the_folder_is_seen() {
    let home = Home::new();
    write(&home.join(".pi/agent/settings.json"), r#"{"sessionDir": "~/chats"}"#);
    let (old, new) = (home.join("app"), home.join("api"));
    fs::create_dir(&new).unwrap();
    let mut log = super::begin_at(home.join("chats/a.jsonl"), "mine");
    log.exchange("one", "two");
    let text = fs::read_to_string(&log.file.path).unwrap();
    write(&log.file.path, text.replace("/work/app", old.to_str().unwrap()));
    log.file.backdate(2);
    home.apply(&["move", old.to_str().unwrap(), new.to_str().unwrap()]);
    assert_eq!(home.session("mine")["cwd"], new.to_str().unwrap());
}

#[test]
fn a_fork_keeps_what_a_compaction_names_and_the_version_that_it_is_in() {
    let (home, id) = (Home::new(), id(1));
    let mut log = begin(&home, 1);
    log.exchange("one", "two");
    let title = log.add(json!({"type": "session_info", "name": "Kiln"}));
    log.exchange("three", "four");
    log.add(json!({"type": "compaction", "summary": "s", "firstKeptEntryId": title}));
    set_version(&log.file, 2);
    let made = fork(&home, &id, &["--title", "Press"]);
    let records = records(&home, &made);
    assert!(records.iter().any(|record| record["id"] == title));
    assert_eq!(
        (&records[0]["version"], &home.session(&made)["title"]),
        (&json!(2), &json!("Press"))
    );
}

fn set_version(log: &Log, version: u32) {
    let text = fs::read_to_string(&log.path).unwrap();
    write(&log.path, text.replace(r#""version":3"#, &format!(r#""version":{version}"#)));
    log.backdate(2);
}

#[test]
fn a_log_that_is_newer_or_empty_is_not_added_to_and_one_with_no_header_is_not_resumed() {
    let home = Home::new();
    let mut log = begin(&home, 1);
    log.exchange("one", "two");
    set_version(&log.file, 4);
    home.run(&["show", &id(1)]).exits(0).prints("two").mentions("newer format");
    home.run(&["fork", &id(1)]).exits(1).mentions("newer format");
    home.run(&["rename", &id(1), "New", "--now"]).exits(1).mentions("newer format");
    write(&file(&home, 2), "");
    home.run(&["rename", &id(2), "New", "--now"]).exits(1).mentions("is empty");
    Log::new(file(&home, 3)).add(&message("user", "rest"));
    home.run(&["resume", "--print", &id(3)]).exits(1).warns("first line");
    assert_eq!(records(&home, &fork(&home, &id(3), &[]))[0]["type"], "session");
}

/// Moves session 1, of `/work/app`, to a new folder. Returns the project that Pi has for that.
fn move_away(home: &Home, prepare: impl FnOnce(&Path)) -> PathBuf {
    let new = home.join("api");
    fs::create_dir(&new).unwrap();
    let name = format!("--{}--", new.to_str().unwrap()[1..].replace('/', "-"));
    let project = home.join(".pi/agent/sessions").join(name);
    prepare(&project);
    home.apply(&["move", "--force", "/work/app", new.to_str().unwrap()]);
    assert_eq!(home.session(&id(1))["cwd"], new.to_str().unwrap());
    project
}

#[test]
fn a_backup_is_not_taken_for_the_log_and_moves_with_it() {
    let home = Home::new();
    begin(&home, 1).exchange("one", "two");
    let (log, backup) = (file(&home, 1), file(&home, 1).with_file_name("0.jsonl"));
    fs::copy(&log, &backup).unwrap();
    home.apply(&["rename", &id(1), "Count"]);
    let has_title = |file| fs::read_to_string(file).unwrap().contains("Count");
    assert_eq!([has_title(&log), has_title(&backup)], [true, false]);
    assert_eq!(fs::read_dir(move_away(&home, |_| ())).unwrap().count(), 2);
}

#[test]
fn a_log_stays_where_it_is_if_its_new_project_is_a_link_to_its_old_one() {
    let home = Home::new();
    begin(&home, 1).exchange("one", "two");
    let log = file(&home, 1);
    move_away(&home, |project| std::os::unix::fs::symlink(log.parent().unwrap(), project).unwrap());
    assert!(log.exists());
}

#[test]
fn a_chosen_folder_within_its_home_keeps_its_logs_and_takes_new_ones() {
    for folder in [".pi/agent/sessions/all", ".pi/agent"] {
        let mut home = Home::new();
        let folder = home.join(folder);
        home.set("PI_CODING_AGENT_SESSION_DIR", &folder);
        let name = file(&home, 1).file_name().unwrap().to_owned();
        super::begin_at(folder.join(name), &id(1)).exchange("one", "two");
        move_away(&home, |_| ());
        home.ok(&["park", "Later", "--agent", "pi"]);
        assert_eq!(fs::read_dir(folder).unwrap().count(), 2);
    }
}
