//! Tool calls, as `show --tools` gives them.

use serde_json::{Value, json};

use super::Chat;
use super::common::{id, write};
use crate::support::Home;

fn shown(home: &Home, chat: &Chat) -> Value {
    home.json(&["show", &chat.id, "--tools"])
}

#[test]
fn each_call_is_shown_as_far_as_it_is_known() {
    let home = Home::new();
    let mut chat = Chat::begun(&home, 1);
    let edit = json!({"file_path": "/a/kiln.rs", "old_string": "\tcold", "new_string": "\thot"});
    chat.call("Edit", edit).result("done", Value::Null);
    let patch = json!([{"oldStart": 3, "oldLines": 1, "newStart": 3, "newLines": 1, "lines": ["-x", "+y"]}]);
    chat.call("Write", json!({"file_path": "/a/glaze", "content": "y"}));
    chat.result("done", json!({"type": "update", "structuredPatch": patch}));
    chat.call("Edit", json!({"file_path": "/a/never", "new_string": "z"})).failure("not found");
    chat.call("Bash", json!({"command": "git add . && git commit -m Fire && git push"}));
    chat.failure("Exit code 1\n[main 4be91c2] Fire\nrejected").call("Bash", json!("not an object"));

    let shown = shown(&home, &chat);
    let column = |name| {
        Value::from_iter(shown["tool_calls"].as_array().unwrap().iter().map(|it| it[name].clone()))
    };
    assert_eq!(column("kind"), json!(["edit", "edit", "edit", "run", "run"]));
    assert_eq!(column("failed"), json!([false, false, true, true, false]));
    let diffs = [
        "--- /a/kiln.rs\n+++ /a/kiln.rs\n@@\n-\tcold\n+\thot\n",
        "--- /a/glaze\n+++ /a/glaze\n@@ -3,1 +3,1 @@\n-x\n+y\n",
        "+++ /a/never\n@@\n+z\n",
    ];
    assert_eq!(column("diff").as_array().unwrap()[..3], diffs);
    assert_eq!(shown["files_changed"], json!(["/a/glaze", "/a/kiln.rs"]));
    assert_eq!(home.list("commit:4be91c2"), [id(1)]);
}

#[test]
fn a_sub_agent_knows_its_call_however_it_was_stored() {
    let home = Home::new();
    let mut chat = Chat::begun(&home, 1);
    chat.call("Task", json!({"prompt": "inline"})).result("", Value::Null);
    let inline =
        json!({"type": "user", "uuid": "s", "isSidechain": true, "message": {"content": "inline"}});
    chat.log.add(&inline);
    chat.call("Task", json!({})).result("", Value::Null);
    chat.sub_agent("in a file");
    write(&chat.side("subagents/agent-1.meta.json"), r#"{"toolUseId": "call-5"}"#);
    chat.call("Task", json!({}));
    let data =
        json!({"agentId": "9", "message": {"type": "user", "message": {"content": "relayed"}}});
    chat.record(json!({"type": "progress", "parentToolUseID": "call-7", "data": data}));

    let shown = shown(&home, &chat);
    let mut subs: Vec<_> = (shown["sub_agents"].as_array().unwrap().iter())
        .map(|sub| format!("{} {}", sub["call"], sub["messages"][0]["text"].as_str().unwrap()))
        .collect();
    subs.sort();
    assert_eq!(subs, ["1 inline", "2 in a file", "3 relayed"]);
}

#[test]
fn cached_tokens_are_apart_and_the_branch_is_the_last_one_named() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    let usage = json!({"input_tokens": 1, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 5000, "output_tokens": 300});
    for branch in ["main", "glaze", "HEAD"] {
        let message = json!({"id": "one reply", "content": "hot", "usage": usage});
        chat.record(json!({"type": "assistant", "gitBranch": branch, "message": message}));
    }
    let session = home.session(&chat.id);
    let facts = ["tokens", "cached_tokens", "cost", "branch"].map(|name| &session[name]);
    assert_eq!(json!(facts), json!([321, 5000, null, "glaze"]));
}

#[test]
fn a_message_past_the_limit_is_named_and_can_still_be_read() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    chat.user(format!("walrus {} narwhal", ". ".repeat(5 << 20))).assistant("pelican");
    assert_eq!(home.list("walrus pelican"), [id(1)]);
    let missed = home.run(&["list", "--strict", "narwhal"]);
    assert!(missed.stderr.contains("could not be read in full"), "{}", missed.stderr);
    assert_eq!(home.list("in:all narwhal"), [id(1)]);
    assert!(home.said(&chat.id)[0].ends_with("narwhal"));
}
