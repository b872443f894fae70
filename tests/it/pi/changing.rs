use std::fs;

use serde_json::{Value, json};

use super::{begin, file, message};
use crate::claude::common::{fork, id, write};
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
    crate::claude::common::Log::new(copy).add(&other);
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
