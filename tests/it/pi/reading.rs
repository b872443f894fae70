use std::fs;

use serde_json::{Value, json};

use super::{begin, begin_at, file, message, with_content};
use crate::claude::common::{Log, id, write};
use crate::support::Home;

#[test]
fn what_was_said_and_done_is_read_and_the_rest_is_not() {
    let (home, id) = (Home::new(), id(1));
    let mut log = begin(&home, 1);
    log.add(message("system", "marker of the system"));
    log.add(with_content("user", "Fire the kiln".into()));
    log.call("", "bash", json!({"command": "git commit -m x"}), "[main 1a2b3c4] Light it", false);
    let edit = json!({"path": "kiln.rs", "edits": [{"oldText": "cold", "newText": "hot"}]});
    log.call("Now the file.", "edit", edit.clone(), "done", false);
    log.call("", "write", json!({"path": "lost.rs", "content": ""}), "denied", true);
    let blocks =
        json!([{"type": "thinking", "thinking": "marker"}, {"type": "text", "text": "Lit."}]);
    let mut reply = with_content("assistant", blocks);
    reply["message"]["model"] = "clay-1".into();
    reply["message"]["usage"] =
        json!({"input": 5, "output": 2, "cacheRead": 90, "cacheWrite": 1, "cost": {"total": 0.25}});
    log.add(reply);
    log.add(json!({"type": "custom_message", "content": "marker of an extension"}));
    log.add(json!({"type": "message", "message":
        {"role": "bashExecution", "command": "ls", "output": "kiln.rs", "exitCode": 2}}));
    log.add(message("user", "<skill name=\"glaze\" location=\"/s\">\nmarker\n</skill>\n\nin blue"));
    log.add(with_content("user", json!([{"type": "image", "data": "AAAA"}])));

    let said = ["Fire the kiln", "Now the file.", "Lit.", "/skill:glaze in blue", "[attachment]"];
    assert_eq!(home.said(&id), said);
    assert_eq!(home.list("marker"), [""; 0]);
    let calls = json!([
        ["bash", "run", 1, false],
        ["edit", "edit", 2, false],
        ["write", "edit", 2, true],
        ["user_shell", "run", 3, true]
    ]);
    assert_eq!(json!(home.calls(&id, &["name", "kind", "after", "failed"])), calls);
    assert!(home.calls(&id, &["diff"])[1].to_string().contains("-cold\\n+hot"));
    let session = home.session(&id);
    let listed =
        ["agent", "cwd", "model", "tokens", "cached_tokens", "cost"].map(|it| &session[it]);
    assert_eq!(json!(listed), json!(["pi", "/work/app", "clay-1", 8, 90, 0.25]));
}

#[test]
fn the_conversation_is_the_path_to_the_last_record() {
    let (home, id) = (Home::new(), id(1));
    let mut log = begin(&home, 1);
    let first = log.exchange("Which clay?", "Stoneware.");
    log.exchange("Try porcelain", "It cracked.");
    assert_eq!(home.list("porcelain"), [id.as_str()]);
    log.leaf = first;
    log.add(json!({"type": "branch_summary", "summary": "Porcelain failed"}));
    log.exchange("Go on", "Thrown.");
    assert_eq!(home.said(&id), ["Which clay?", "Stoneware.", "Go on", "Thrown."]);
    assert_eq!((home.list("cracked").len(), home.list("cracked in:all").len()), (0, 1));

    log.leaf = Value::Null;
    log.exchange("Start over", "Fresh.");
    assert_eq!(home.said(&id), ["Start over", "Fresh."]);
}

#[test]
fn compacted_messages_stay_and_are_marked() {
    let (home, id) = (Home::new(), id(1));
    let mut log = begin(&home, 1);
    log.exchange("one", "two");
    let kept = log.add(message("user", "three"));
    log.add(json!({"type": "compaction", "summary": "Counted", "firstKeptEntryId": kept}));
    log.add(message("assistant", "four"));
    assert_eq!(home.said(&id), ["one", "two", "three", "four"]);
    let active = home.ok(&["export", &id, "--active-only"]);
    assert_eq!(["two", "three", "four"].map(|it| active.contains(it)), [false, true, true]);
}

#[test]
fn a_long_log_that_grows_branches_and_is_compacted_is_indexed_as_it_would_be_afresh() {
    let (home, id, filler) = (Home::new(), id(1), "lorem ipsum ".repeat(2_000));
    let mut log = begin(&home, 1);
    let mut leaves = Vec::new();
    let check = |standing: &str, gone: &str| {
        let listed =
            || (home.list(standing), home.list(gone), home.session(&id)["messages"].take());
        let grown = listed();
        assert_eq!((grown.0.len(), grown.1.len()), (1, 0));
        assert_eq!(grown.2, home.said(&id).len());
        home.forget_catalog();
        assert_eq!(listed(), grown);
    };
    for turn in 0..40 {
        log.call("", "read", json!({"path": "a"}), "text", false);
        leaves.push(log.exchange(&format!("prompt{turn}x"), &filler));
    }
    check("prompt39x", "unsaid");
    log.add(json!({"type": "compaction", "summary": "s", "firstKeptEntryId": leaves[5]}));
    log.exchange("later", "Yes.");
    check("later", "unsaid");
    log.leaf = leaves[3].clone();
    log.exchange("instead", "Yes.");
    check("instead", "prompt39x");
}

#[test]
fn the_first_format_has_no_links() {
    let (home, id) = (Home::new(), id(1));
    let log = Log::new(file(&home, 1));
    log.add(&json!({"type": "session", "id": id, "cwd": "/work/app"}));
    ["user", "assistant"].iter().for_each(|role| log.add(&message(role, role)));
    log.backdate(2);
    home.apply(&["rename", &id, "Old"]);
    assert_eq!(home.said("Old"), ["user", "assistant"]);
}

#[test]
fn damage_costs_only_the_damaged_record() {
    let (home, id) = (Home::new(), id(1));
    let mut log = begin(&home, 1);
    log.exchange("before", "Yes.");
    log.file.raw("{\"type\":\"message\",\"id\":\"lost\",\"mess\n[1]\n");
    log.leaf = "lost".into();
    for odd in [
        json!(7),
        json!({"role": "user", "content": 7}),
        json!({"role": "user", "content": [7, null]}),
    ] {
        log.add(json!({"type": "message", "message": odd}));
    }
    log.exchange("after", "Also.");
    log.file.raw("{\"type\":\"mess");
    let text = fs::read_to_string(&log.file.path).unwrap();
    write(&log.file.path, format!("\u{feff}{}", text.replace('\n', "\r\n")));
    assert_eq!(home.said(&id), ["before", "Yes.", "after", "Also."]);
    home.run(&["show", &id]).exits(0).mentions("4 lines could not be read").mentions("is missing");
    assert_eq!(home.session(&id)["cwd"], "/work/app");
}

#[test]
fn a_log_that_the_user_named_goes_by_its_header_and_one_with_none_is_reported() {
    let home = Home::new();
    begin_at(file(&home, 1).with_file_name("mine.jsonl"), "my-id").exchange("named", "Yes.");
    Log::new(file(&home, 1).with_file_name("bare.jsonl")).add(&message("user", "bare"));
    home.run(&["list"]).exits(0).prints("Named").warns("bare.jsonl is not listed");
    home.apply(&["delete", "--force", "my-id"]);
    home.undo();
    assert_eq!(home.said("my-id"), ["named", "Yes."]);
}

#[test]
fn a_folder_that_the_user_chose_is_read_and_takes_new_sessions() {
    let home = Home::new();
    write(&home.join(".pi/agent/settings.json"), r#"{"sessionDir": "~/chats"}"#);
    begin(&home, 1).exchange("usual", "Yes.");
    begin_at(home.join("chats").join(file(&home, 2).file_name().unwrap()), &id(2))
        .exchange("chosen", "Yes.");
    assert_eq!(home.find("agent:pi"), [id(1), id(2)]);
    home.ok(&["park", "Later", "--agent", "pi"]);
    assert_eq!(fs::read_dir(home.join("chats")).unwrap().count(), 2);
}

#[test]
fn a_folder_out_of_reach_keeps_its_sessions_listed() {
    let home = Home::new();
    begin(&home, 1).exchange("away", "Yes.");
    let project = file(&home, 1).parent().unwrap().to_owned();
    assert_eq!(home.find("agent:pi"), [id(1)]);
    fs::rename(&project, home.join("disk")).unwrap();
    std::os::unix::fs::symlink(home.join("unplugged"), &project).unwrap();
    home.run(&["list"]).prints("Away").warns("--work-app--");
}
