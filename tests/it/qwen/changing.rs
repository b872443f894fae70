use std::io::Read;
use std::process::Stdio;

use serde_json::{Value, json};

use super::{Chat, PROJECT, file, message, records, system, title};
use crate::claude::common::{fork, obstacle, write};
use crate::support::Home;

fn begun(home: &Home) -> Chat {
    let mut chat = Chat::new(home, 1);
    chat.exchange("one", "two");
    chat.log.backdate(2);
    chat
}

#[test]
fn a_title_follows_the_last_record_that_qwen_code_would_go_on_from() {
    let home = Home::new();
    let mut chat = begun(&home);
    let last = chat.leaf.clone();
    chat.add(system("session_sources_snapshot", json!({})));
    chat.add(json!({"type": "hologram"}));
    chat.log.raw("{\"uuid\":\"to");
    home.apply(&["rename", &chat.id, "Count"]);
    assert_eq!(records(&chat.log.path).last().unwrap()["parentUuid"], last);
    assert_eq!(home.said("Count"), ["one", "two"]);
}

#[test]
fn a_leased_log_is_not_added_to() {
    let home = Home::new();
    let chat = begun(&home);
    let lease = home.join(&format!(".qwen/tmp/session-writer-locks/{}.lock", chat.id));
    write(&lease, json!({"state": "active", "pid": std::process::id()}).to_string());
    home.run(&["rename", &chat.id, "Count"]);
    assert!(obstacle(&home).contains("has locked it"));
    write(&lease, json!({"state": "sealed", "pid": std::process::id()}).to_string());
    home.commit();
    assert_eq!(home.session(&chat.id)["title"], "Count");
}

#[test]
fn the_archive_takes_side_files_along_and_waits_for_an_open_session() {
    let home = Home::new();
    let chat = begun(&home);
    let chats = home.join(PROJECT).join("chats");
    let names = ["jsonl", "pr.json", "ledger.jsonl"].map(|it| format!("{}.{it}", chat.id));
    names[1..].iter().for_each(|name| write(&chats.join(name), "{}\n"));
    let entry = home.join(&format!(".qwen/sessions/{}-0a1b2c3d.json", std::process::id()));
    write(&entry, json!({"pid": std::process::id(), "sessionId": chat.id}).to_string());
    home.run(&["archive", &chat.id]);
    assert!(obstacle(&home).contains("open in Qwen Code"));

    // The number is now that of a later process.
    let stale = json!({"pid": std::process::id(), "sessionId": chat.id, "procStart": "boot:1"});
    write(&entry, if cfg!(target_os = "linux") { stale } else { json!({}) }.to_string());
    home.commit();
    assert!(names.iter().all(|name| chats.join("archive").join(name).exists()));
    assert_eq!(home.list("is:archived"), [chat.id.as_str()]);
    home.run(&["resume", "--print", &chat.id]).exits(1).warns("unarchive");
    home.undo();
    assert!(names.iter().all(|name| chats.join(name).exists()));
}

#[test]
fn a_fork_is_one_chain_that_names_only_itself() {
    let home = Home::new();
    let mut chat = begun(&home);
    chat.add(title("Count", "manual"));
    chat.call("glob", json!({}), json!({"output": "a"}), Value::Null);
    chat.exchange("three", "four");
    let made = fork(&home, &chat.id, &["--at", "3", "--focus", "five", "--title", "Other"]);
    assert_eq!(home.said("Other"), ["one", "two", "three", "From here on, focus on this: five"]);
    assert_eq!(home.session(&made)["parent"], home.session(&chat.id)["ref"]);
    let records = records(&file(&home, &made));
    assert_eq!(records.len(), 7);
    assert!(records.iter().all(|record| record["sessionId"] == made));
    assert!(records[0]["parentUuid"].is_null());
    assert!(records.windows(2).all(|pair| pair[0]["uuid"] == pair[1]["parentUuid"]));
}

#[test]
fn a_window_that_wrote_on_after_a_delete_is_joined_by_the_restore() {
    let home = Home::new();
    let mut chat = begun(&home);
    home.apply(&["delete", "--force", &chat.id]);
    chat.add(message("user", "three"));
    home.apply(&["trash", "restore", &chat.id]);
    assert_eq!(home.said(&chat.id), ["one", "two", "three"]);
}

#[test]
fn it_is_not_parked_on_a_model() {
    let home = Home::new();
    begun(&home);
    let park = ["park", "Later", "--agent", "qwen", "--model", "clay-1", "--no-verify"];
    home.run(&park).exits(1).warns("--model NAME");
}

#[test]
fn a_run_that_has_not_registered_holds_back_the_archive() {
    let home = Home::new();
    let chat = begun(&home);
    write(&home.join("qwen"), "echo; read line");
    let mut run = home.program("sh");
    run.arg(home.join("qwen")).args(["--resume", &chat.id, "-p", "slow"]);
    let mut run = run.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    run.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    home.run(&["archive", &chat.id]);
    assert!(obstacle(&home).contains("perhaps open"));
    run.wait().unwrap();
    home.commit();
}

#[test]
fn an_archive_out_of_reach_blocks_archiving_and_a_copy_in_it_hides_nothing() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 0xc000_0000);
    chat.exchange("one", "two");
    let archive = chat.log.path.with_file_name("archive");
    home.ok(&["archive", &chat.id]);
    std::os::unix::fs::symlink(home.join("disk"), &archive).unwrap();
    assert!(obstacle(&home).contains("cannot be reached"));
    let copy = home.join("disk").join(chat.log.path.file_name().unwrap());
    write(&copy, std::fs::read(&chat.log.path).unwrap());
    assert_eq!(home.session(&chat.id)["archived"], false);
}
