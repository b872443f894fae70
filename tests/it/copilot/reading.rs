//! What is read from Copilot CLI's files, sound or not.

use std::fs;

use serde_json::{Value, json};

use super::fixture::{self, Chat, DATABASE, event};
use crate::claude::common::{fork, id, write};
use crate::support::{Home, NONE, strings};

const BEGUN: [&str; 2] = ["How hot?", "1220 C."];

fn printed(content: &str) -> Value {
    json!({"success": true, "result": {"content": content}})
}

#[test]
fn a_session_has_its_name_folder_model_branch_and_tokens() {
    let home = fixture::home();
    let chat = Chat::new(&home, 1, "name: 'Kiln: it''s hot'\n", &BEGUN);
    chat.add("session.model_change", json!({"newModel": "large"}));
    chat.add("session.context_changed", json!({"cwd": "/work/app", "branch": "glaze"}));
    let usage = json!({"inputTokens": 1000, "cacheReadTokens": 900, "outputTokens": 30, "cost": 1});
    chat.add("session.usage_record", json!({"usage": usage}));
    let note = format!("Forked from \"Old (one)\" ({}) as \"Kiln\" ({}).", id(2), chat.id);
    chat.add("session.info", json!({"infoType": "fork", "message": note}));
    Chat::new(&home, 2, "name: |-\n  Fire it\n\n  cwd: slowly\n", &["Fire it", "Firing."]);
    // One that was opened and left has no log.
    write(&Chat::at(&home, 3).workspace(), "name: Unused\n");

    assert_eq!(home.find("agent:copilot"), [id(1), id(2)]);
    let fields = ["title", "cwd", "model", "branch", "tokens", "cached_tokens", "cost"];
    let session = home.session(&chat.id);
    assert_eq!(
        Value::from_iter(fields.map(|field| session[field].clone())),
        json!(["Kiln: it's hot", "/work/app", "large", "glaze", 130, 900, null])
    );
    assert!(session["parent"].as_str().unwrap().ends_with(&id(2)), "{session}");
    let untitled = home.session(&id(2));
    assert_eq!((&untitled["title"], &untitled["cwd"]), (&Value::Null, &json!("/work/app")));

    // `/rename` and `/cwd` change this file alone.
    write(&chat.workspace(), "cwd: /work/other\nname: 1220\nuser_named: true\n");
    let session = home.session(&chat.id);
    assert_eq!([&session["title"], &session["cwd"]], ["1220", "/work/other"]);
}

#[test]
fn each_call_has_its_kind_its_status_and_what_the_user_said_to_it() {
    let home = fixture::home();
    let chat = Chat::new(&home, 1, "", &BEGUN);
    let commit = json!({"command": "git commit -m Mend"});
    chat.call("bash", commit.clone(), printed("no\n<shellId: 0 completed with exit code 3>"));
    chat.call("bash", commit.clone(), printed("[main 4be91c2] Mend\n<exited with exit code 0>"));
    let denial = "The user rejected this tool call. User feedback: use jj";
    chat.call("bash", commit.clone(), json!({"error": {"message": denial, "code": "denied"}}));
    chat.call("bash", commit, json!({"result": {"kind": "cancelled"}}));
    let mut edited = printed("Updated");
    edited["fileEdits"] = json!([{"path": "a", "kind": "edit"}]);
    edited["result"]["detailedContent"] =
        "\ndiff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -7 +7 @@\n-x\n+y\n".into();
    chat.call("edit", json!({"path": "a", "old_str": "x", "new_str": "y"}), edited);
    chat.call("view", json!({"path": "b"}), printed("User responded: not to us"));
    chat.call("ask_user", json!({"message": "Which glaze?"}), printed("User responded: Celadon"));
    let refusal = "Plan not approved. User feedback:\n\nslower\n\nPlease update the plan again.";
    chat.call("exit_plan_mode", json!({"summary": "# Fire"}), printed(refusal));
    chat.add(
        "tool.user_requested",
        json!({"toolCallId": "u", "toolName": "local_shell", "arguments": {"command": "false"}}),
    );
    chat.add(
        "tool.execution_complete",
        json!({"toolCallId": "u", "success": true, "shellExecution": {"exitCode": 1}}),
    );

    assert_eq!(home.said(&chat.id)[2..], ["use jj", "> Which glaze?\n\nCeladon", "slower"]);
    let calls = [
        json!(["run", "failed", "no"]),
        json!(["run", "succeeded", "[main 4be91c2] Mend"]),
        json!(["run", "refused", denial]),
        json!(["run", "refused", ""]),
        json!(["edit", "succeeded", "Updated"]),
        json!(["read", "succeeded", "User responded: not to us"]),
        json!(["other", "succeeded", "User responded: Celadon"]),
        json!(["other", "refused", refusal]),
        json!(["run", "failed", ""]),
    ];
    assert_eq!(home.calls(&chat.id, &["kind", "status", "output"]), calls);
    assert_eq!(home.calls(&chat.id, &["diff"])[4][0], "--- a\n+++ a\n@@ -7 +7 @@\n-x\n+y\n");
    assert_eq!(home.find("commit:4be91c2"), [id(1)]);
}

#[test]
fn sub_agents_injections_and_summaries_are_no_messages() {
    let home = fixture::home();
    let chat = Chat::new(&home, 1, "", &BEGUN);
    chat.add("system.message", json!({"content": "hiddenword"}));
    chat.add("user.message", json!({"content": "hiddenword", "source": "skill-pdf"}));
    chat.add("user.message", json!({"content": "hiddenword", "isAutopilotContinuation": true}));
    let task =
        |id: &str| json!({"toolCallId": id, "name": "task", "arguments": {"prompt": "Look"}});
    chat.add("assistant.message", json!({"content": "", "toolRequests": [task("a"), task("b")]}));
    for (kind, data) in [
        ("subagent.started", json!({"toolCallId": "a"})),
        ("user.message", json!({"content": "Look", "source": "agent-1"})),
        ("assistant.message", json!({"content": "Found it.", "model": "small"})),
    ] {
        let mut event = event(kind, data);
        event["agentId"] = "scout".into();
        chat.log.add(&event);
    }
    // As earlier releases wrote it.
    chat.add("subagent.started", json!({"toolCallId": "b"}));
    chat.add("assistant.message", json!({"content": "Nothing here.", "parentToolCallId": "b"}));
    chat.add("session.compaction_complete", json!({"success": false}));
    chat.add(
        "session.compaction_complete",
        json!({"success": true, "summaryContent": "hiddenword"}),
    );
    chat.add("user.message", json!({"content": "", "attachments": [{"type": "file"}]}));

    let shown = home.json(&["show", &chat.id, "--tools"]);
    assert_eq!(strings(&shown["messages"], "text"), [BEGUN[0], BEGUN[1], "[attachment]"]);
    let active = home.ok(&["export", &chat.id, "--active-only"]);
    assert_eq!([BEGUN[1], "[attachment]"].map(|text| active.contains(text)), [false, true]);
    let subs = shown["sub_agents"].as_array().unwrap().iter();
    let said = Vec::from_iter(subs.map(|sub| strings(&sub["messages"], "text")));
    assert_eq!(said, [&["Look", "Found it."][..], &["Nothing here."]]);
    assert_eq!(shown["session"]["model"], Value::Null);
    assert_eq!(home.list("hiddenword"), NONE);
    assert_eq!(home.said(&fork(&home, &chat.id, &[])), home.said(&chat.id));
}

#[test]
fn a_rewind_cuts_the_log_short() {
    let home = fixture::home();
    let chat = Chat::new(&home, 1, "", &BEGUN);
    let before = fs::read(&chat.log.path).unwrap();
    chat.add("user.message", json!({"content": "Try salt"}));
    assert_eq!(home.list("salt"), [id(1)]);
    write(&chat.log.path, before);
    chat.add("user.message", json!({"content": "Try soda, and a longer firing"}));
    assert_eq!((home.list("salt"), home.list("soda")), (vec![], vec![id(1)]));
}

#[test]
fn files_as_people_save_them_read_as_clean_ones_do() {
    let home = fixture::home();
    let chat = Chat::new(&home, 1, "name: Kiln\n", &BEGUN);
    let fields = || ["title", "cwd", "messages"].map(|field| home.session(&chat.id)[field].take());
    let clean = fields();
    for file in [chat.log.path.clone(), chat.workspace()] {
        let text = fs::read_to_string(&file).unwrap().replace('\n', "\r\n");
        write(&file, format!("\u{feff}{}", text.trim_end()));
    }
    chat.log.raw("\r\n{\"type\":\"user.mess");
    assert_eq!((fields(), home.said(&chat.id)), (clean.clone(), BEGUN.map(String::from).into()));

    home.apply(&["rename", &chat.id, "\"Oven\": #1 \\ 界"]);
    home.apply(&["move", "/work/app", "/usr", "--force"]);
    assert_eq!(fields()[..2], ["'Oven': #1 \\ 界", "/usr"]);
    home.undo();
    home.undo();
    assert_eq!(fields(), clean);
}

#[test]
fn damage_costs_only_what_is_damaged() {
    let home = fixture::home();
    let chat = Chat::new(&home, 1, "name: [unclosed\n", &BEGUN);
    chat.log.raw(b"not \xff json\n[1]\n");
    for kind in ["user.message", "assistant.message", "tool.execution_complete", "session.start"] {
        chat.add(kind, json!("odd"));
        chat.add(kind, json!({"content": 7, "toolRequests": [3], "result": 1, "context": []}));
    }
    chat.add("assistant.message", json!({"content": "Still here.", "toolRequests": [3]}));
    chat.add("oracle.message", json!({"content": "new"}));
    let bare = Chat::new(&home, 2, "", &BEGUN);
    fs::remove_file(bare.workspace()).unwrap();
    write(&home.join(".copilot/session-state/stray.txt"), "");
    write(&home.join(DATABASE), "no database, though long enough to be looked at as one");

    assert_eq!(home.find(""), [id(1), id(2)]);
    assert_eq!(home.said(&chat.id), [BEGUN[0], BEGUN[1], "Still here."]);
    home.run(&["show", &chat.id]).mentions("6 lines could not be read");
    assert_eq!(home.session(&bare.id)["cwd"], "/work/app");
    home.run(&["doctor"]).prints("oracle.message").prints("is not a SQLite database");
    home.run(&["rename", &bare.id, "Oven", "--now"]).exits(1).mentions("resume it once");
}

#[test]
fn without_copilot_nothing_is_said_or_made() {
    let (home, _hermes) = Home::with_hermes();
    for command in ["list", "stats"] {
        let run = home.run(&[command]).exits(0);
        assert!(!(run.stdout + &run.stderr).to_lowercase().contains("copilot"));
    }
    assert!(!home.join(".copilot").exists());
}
