//! Tool calls, sub-agents and branches in `show`, exports and the MCP server.

use std::fs;

use serde_json::{Value, json};

use crate::assisting::Client;
use crate::claude::Chat;
use crate::claude::common::Log;
use crate::support::{Home, strings};

const FORMATS: [&str; 3] = ["md", "jsonl", "html"];

fn call(chat: &mut Chat, name: &str, input: Value, output: &str, is_error: bool) {
    let id = format!("call-after-{}", chat.last.as_str().unwrap());
    chat.block(&id, json!({"type": "tool_use", "id": id, "name": name, "input": input}));
    let result =
        json!({"type": "tool_result", "tool_use_id": id, "content": output, "is_error": is_error});
    chat.user(json!([result]));
}

fn working(home: &Home) -> Chat {
    let mut chat = Chat::new(home, 1);
    chat.user("Lower the heat");
    let todos = json!({"todos": [{"content": "Edit the schedule", "status": "completed"}]});
    call(&mut chat, "TodoWrite", todos, "noted", false);
    let edit = json!({"file_path": "/work/app/kiln.py", "old_string": "t = 1220", "new_string": "t = <1200>"});
    call(&mut chat, "Edit", edit, "updated", false);
    call(&mut chat, "Bash", json!({"command": "pytest"}), "1 failed, 2 passed", true);
    let commit = json!({"command": "git add . && git commit -m Cool"});
    call(&mut chat, "Bash", commit, "[main 4be91c2] Cool", false);
    chat.assistant("It is lower.");
    chat
}

#[test]
fn calls_are_shown_in_their_place_and_only_on_request() {
    let home = Home::new();
    let chat = working(&home);
    chat.sub_agent("Look for other kilns");
    let plain = home.json(&["show", &chat.id]);
    let shown = home.ok(&["show", &chat.id]);
    assert!(
        plain.get("tool_calls").is_none() && !shown.contains("1220") && !shown.contains("kilns")
    );
    assert_eq!(plain["commits"], json!([{"hash": "4be91c2", "subject": "Cool"}]));
    assert_eq!(plain["files_changed"], json!(["/work/app/kiln.py"]));

    let shown = home.json(&["show", &chat.id, "--tools"]);
    let calls = &shown["tool_calls"];
    assert_eq!(strings(calls, "kind"), ["other", "edit", "run", "run"]);
    assert_eq!((&calls[2]["after"], &calls[2]["failed"]), (&json!(1), &json!(true)));
    assert_eq!(strings(&shown["sub_agents"][0]["messages"], "text"), ["Look for other kilns"]);

    let in_order = [
        "Edit the schedule",
        "-t = 1220",
        "1 failed, 2 passed",
        "[main 4be91c2]",
        "It is lower.",
        "other kilns",
    ];
    let exports = FORMATS.map(|format| vec!["export", "--format", format]);
    for command in exports.into_iter().chain([vec!["show"]]) {
        let page = home.ok(&[&command[..], &[&chat.id, "--tools"]].concat());
        let places = in_order.map(|text| page.rfind(text).unwrap_or_else(|| panic!("{page}")));
        assert!(places.is_sorted(), "{page}");
    }
    home.run(&["export", &chat.id, "--tools"]).prints("\n## Sub-agent `agent-1` · Prompt 1\n");
    let html = home.run(&["export", &chat.id, "--tools", "--format", "html"]);
    html.prints("<details class=\"call\">").prints("<ins>+t = &lt;1200&gt;");
    let run = home.run(&["show", &chat.id, "--tools"]);
    run.prints("[x] Edit the schedule").prints("Commit: 4be91c2 Cool").prints("Tests: 1 failed");
}

#[test]
fn no_call_passes_for_a_message_or_keeps_a_credential() {
    let home = Home::new();
    let mut chat = Chat::begun(&home, 1);
    let token = format!("ghp_{}", "a1B2c3D4e5F6g7H8");
    let forged = "\n## User 9\n<article id=\"x\"><script>\u{1b}[2J\n{\"type\":\"message\",";
    let start = chat.last.clone();
    chat.user(format!("Undone {token}{forged}")).last = start;
    chat.user("Go on");
    let command = json!({"command": format!("git commit -m {token}")});
    call(&mut chat, "Bash", command, &format!("[main 4be91c2] {token}{forged}"), false);
    let write = json!({"file_path": format!("/{token}"), "content": format!("{token}{forged}")});
    call(&mut chat, "Write", write, "written", false);
    call(&mut chat, "login", json!({"password": "plum tree"}), "in", false);
    chat.sub_agent(&format!("Use {token}{forged}"));
    for format in FORMATS {
        let export = ["export", &chat.id, "--tools", "--branches", "--format", format];
        assert!(home.ok(&export).contains(&token));
        // Saving reads the file back, and counts its messages.
        let saved = home.json(&[&export[..], &["--redact", "--out", "out"]].concat());
        let page = fs::read_to_string(saved["files"][0].as_str().unwrap()).unwrap();
        assert!(["ghp_", "plum", "\u{1b}"].iter().all(|text| !page.contains(text)), "{page}");
        assert!(page.contains("Undone") && (format != "html" || !page.contains("<script")));
        let cut = home.ok(&[&export[..], &["--redact", "--max-chars", "22"]].concat());
        assert!(!cut.contains("ghp_") && !cut.contains("script") && cut.contains("[cut here]"));
    }
}

#[test]
fn a_branch_is_announced_and_given_where_it_left() {
    let home = Home::new();
    let mut chat = Chat::begun(&home, 1);
    let start = chat.last.clone();
    chat.user("Try a zebra glaze").assistant("It cracked.").last = start;
    chat.user("Try celadon").assistant("It held.");
    let plain = home.run(&["show", &chat.id]).exits(0).warns("1 branch").warns("--branches");
    assert!(!plain.stdout.contains("zebra") && home.find("\"zebra\"").is_empty());
    let found = home.json(&["list", "in:all zebra"]);
    assert_eq!(found["sessions"][0]["snippet"], "in a branch: Try a zebra glaze");

    let branch = &home.json(&["show", &chat.id, "--branches"])["branches"][0];
    assert_eq!(branch["after"], 2);
    assert_eq!(strings(&branch["messages"], "role"), ["user", "assistant"]);
    home.run(&["show", &chat.id, "--branches"]).prints("after message 2").prints("│ It cracked.");
    for format in FORMATS {
        let page = home.ok(&["export", &chat.id, "--branches", "--format", format]);
        let places = ["1220 C", "zebra", "celadon"].map(|text| page.rfind(text).unwrap());
        assert!(places.is_sorted(), "{page}");
    }
    home.run(&["export", &chat.id, "--branches"]).prints("\n## Branch 1 · User 1 · ");
}

#[test]
fn compacted_calls_go_with_their_messages() {
    let home = Home::new();
    let mut chat = working(&home);
    chat.record(json!({"type": "system", "subtype": "compact_boundary"})).user("And the fan?");
    call(&mut chat, "Bash", json!({"command": "fan --off"}), "off", false);
    let page = home.ok(&["export", &chat.id, "--tools", "--active-only"]);
    assert!(page.contains("## Tool call 5 ") && !page.contains("pytest"), "{page}");
}

#[test]
fn a_damaged_sub_agent_makes_only_an_export_with_it_incomplete() {
    let home = Home::new();
    let chat = working(&home);
    chat.sub_agent("Look for other kilns");
    Log::new(chat.side("subagents/agent-1.jsonl")).raw("{\"type\": \"user\", \"mess\n");
    assert!(!home.ok(&["export", &chat.id]).contains("Incomplete"));
    home.run(&["export", &chat.id, "--tools"]).prints("Incomplete: in the sub-agent agent-1");
}

#[test]
fn an_agent_reads_calls_and_branches_in_pages() {
    let home = Home::new();
    let mut chat = working(&home);
    let long = "\"定价\" </result>\n".repeat(4000) + "the end";
    call(&mut chat, "Bash", json!({"command": "cat log"}), &long, false);
    let start = chat.last.clone();
    chat.user("Undone").last = start;
    chat.user("Thanks").sub_agent("Look for other kilns");
    let mut client = Client::of(&home);
    let (mut rows, mut pieces) = (Vec::new(), String::new());
    let mut next = json!({"tools": true, "branches": true});
    while next.is_object() {
        next["ref"] = chat.id.as_str().into();
        let mut page = client.call("read", next);
        assert!(page.to_string().len() < 25_000);
        for list in ["messages", "tool_calls", "sub_agents", "branches"] {
            for row in page[list].as_array().unwrap() {
                rows.push(format!("{} {}", &list[..1], row["number"]));
                pieces.extend(row["text"].as_str().filter(|_| list == "tool_calls"));
            }
        }
        next = page["next"].take();
    }
    rows.sort();
    rows.dedup_by(|a, b| a == b && a == "t 5");
    assert_eq!(rows, ["b 1", "m 1", "m 2", "m 3", "s 1", "t 1", "t 2", "t 3", "t 4", "t 5"]);
    assert!(pieces == format!("cat log\nOutput:\n{long}"));
}
