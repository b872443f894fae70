use std::fs;

use serde_json::{Value, json};

use super::{Chat, PROJECT, message, system, title, with_parts};
use crate::claude::common::{Log, id, write};
use crate::support::Home;

fn report(printed: &str, code: u8) -> String {
    format!(
        "Command: x\nDirectory: (root)\nOutput: {printed}\nError: (none)\nExit Code: {code}\n\
         Signal: (none)\nProcess Group PGID: (none)"
    )
}

fn as_subtype(subtype: &str, mut record: Value) -> Value {
    record["subtype"] = subtype.into();
    record
}

#[test]
fn what_was_typed_and_answered_is_read_and_the_rest_is_not() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    let pasted = ["See @a.txt", "\n--- Content from referenced files ---", "marker"];
    chat.add(with_parts("user", pasted.iter().map(|text| json!({"text": text})).collect()));
    let mut reply =
        with_parts("assistant", json!([{"text": "marker", "thought": true}, {"text": "Seen."}]));
    reply["model"] = "clay-1".into();
    reply["usageMetadata"] = json!({"promptTokenCount": 100, "candidatesTokenCount": 8,
        "totalTokenCount": 108, "cachedContentTokenCount": 90});
    chat.add(reply);
    chat.add(title("Kiln", "auto"));
    chat.add(system("slash_command", json!({"phase": "invocation", "rawCommand": "/marker"})));
    chat.add(as_subtype("notification", message("user", "marker")));
    let mut steering = as_subtype("mid_turn_user_message", message("user", "marker: no glaze"));
    steering["systemPayload"] = json!({"displayText": "no glaze"});
    chat.add(steering);
    let hook = "<qwen:user-prompt-submit-context>\nmarker\n</qwen:user-prompt-submit-context>";
    chat.add(with_parts("user", json!([{"text": "Fire it"}, {"text": hook}])));
    chat.add(message("user", "<system-reminder> is a tag"));
    chat.add(with_parts("user", json!([{"inlineData": {"data": "AAAA"}}])));

    let said = [
        "See @a.txt",
        "Seen.",
        "no glaze",
        "Fire it",
        "<system-reminder> is a tag",
        "[attachment]",
    ];
    assert_eq!(home.said(&chat.id), said);
    assert_eq!(home.list("marker"), [""; 0]);
    let session = home.session(&chat.id);
    let fields = ["agent", "title", "cwd", "branch", "model", "tokens", "cached_tokens"];
    let expected = json!(["qwen", "Kiln", "/work/app", "trunk", "clay-1", 18, 90]);
    assert_eq!(json!(fields.map(|field| &session[field])), expected);
}

#[test]
fn calls_have_their_kinds_their_ends_and_what_they_prove() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    chat.add(message("user", "Fire the kiln"));
    let shell = |command: &str| json!({"command": command});
    let (ok, failed) = (|| json!({"status": "success"}), || json!({"status": "error"}));
    let shown = |display: Value| json!({"status": "success", "resultDisplay": display});
    let committed = json!({"output": report("[trunk 1a2b3c4] Light it", 0)});
    chat.call("run_shell_command", shell("git commit -m 'Light it'"), committed, ok());
    chat.call("run_shell_command", shell("false"), json!({"error": report("bad", 3)}), failed());
    let refusal = json!({"error": "[Operation Cancelled] Reason: User did not allow tool call"});
    let cancelled = || json!({"status": "cancelled"});
    chat.call("write_file", json!({"file_path": "lost.rs"}), refusal.clone(), cancelled());
    let edit = json!({"file_path": "kiln.rs", "old_string": "cold", "new_string": "hot"});
    let diff = json!({"fileDiff": "--- kiln.rs\n+++ kiln.rs\n@@ -7,1 +7,1 @@\n-cold\n+hot\n"});
    chat.call("edit", edit, json!({"output": "updated"}), shown(diff));
    let bridged = json!({"name": "web_fetch", "arguments": {"url": "u"}});
    chat.call("tool_call", bridged, json!({"output": "page"}), ok());
    let answers = json!({"answers": [{"question": "Which glaze?", "answer": "Red"}]});
    chat.call("ask_user_question", json!({}), json!({"output": "Red"}), shown(answers));
    chat.call("exit_plan_mode", json!({"plan": "# Rush"}), refusal, cancelled());
    let approval = json!({"output": "User approved. You can now start coding."});
    chat.call("exit_plan_mode", json!({"plan": "# Slowly\nSoak at cone six"}), approval, ok());
    let todos = json!({"todos": [{"id": "1", "content": "Unload it", "status": "pending"}]});
    chat.call("todo_write", todos, json!({"output": "set"}), ok());

    assert_eq!(home.said(&chat.id), ["Fire the kiln", "> Which glaze?\n\nRed"]);
    let calls = home.calls(&chat.id, &["name", "failed", "output", "diff"]);
    let column = |at: usize| json!(Vec::from_iter(calls.iter().map(|call| &call[at])));
    assert_eq!(column(1), json!([false, true, true, false, false, false, true, false, false]));
    assert_eq!([&column(0)[4], &column(2)[1]], ["web_fetch", "bad"]);
    assert!(column(3)[3].to_string().contains("@@ -7,1 +7,1 @@"));
    assert_eq!(home.list("file:kiln.rs"), [chat.id.as_str()]);
    home.ok(&["handoff", &chat.id, "--out", "out"]);
    let written = crate::support::files_under(&home.join("out"));
    let router = written.iter().find(|file| file.to_string_lossy().contains("router")).unwrap();
    let router = fs::read_to_string(router).unwrap();
    for fact in ["1a2b3c4", "kiln.rs", "Soak at cone six", "Unload it"] {
        assert!(router.contains(fact), "{fact} is not in {router}");
    }
}

#[test]
fn a_sub_agent_hangs_from_the_call_that_started_it() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    chat.exchange("Survey", "Asking.");
    chat.call("glob", json!({}), json!({"output": "a"}), Value::Null);
    let details = json!({"resultDisplay": {"type": "task_execution", "subagentName": "a.b"}});
    let call = chat.call("agent", json!({"prompt": "Count"}), json!({"output": "Six"}), details);
    let file = home.join(&format!("{PROJECT}/subagents/{}/agent-a_b-{call}.jsonl", chat.id));
    Chat::at(file, 1).exchange("Count", "Six pelicans");
    assert_eq!((home.list("pelicans").len(), home.list("pelicans in:all").len()), (0, 1));
    let shown = home.json(&["show", &chat.id, "--tools"]);
    assert_eq!(shown["sub_agents"][0]["call"], 2, "{shown}");
}

#[test]
fn a_rewind_leaves_a_branch_and_only_a_summary_marks_messages_as_compacted() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    let first = chat.exchange("Which clay?", "Stoneware.");
    chat.exchange("Try porcelain", "It cracked.");
    assert_eq!(home.list("cracked"), [chat.id.as_str()]);
    chat.leaf = first;
    chat.add(system("rewind", json!({"truncatedCount": 2})));
    let compression = |text: &str| {
        let history = json!([{"role": "user", "parts": [{"text": text}]}]);
        system("chat_compression", json!({"compressedHistory": history}))
    };
    chat.add(compression("Clay\n\nResume the prior task using the summary above. Continue."));
    chat.exchange("Go on", "Thrown.");
    chat.add(compression("Go on"));
    chat.add(json!({"parentUuid": null, "type": "system", "subtype": "session_artifact_event"}));

    assert_eq!(home.said(&chat.id), ["Which clay?", "Stoneware.", "Go on", "Thrown."]);
    assert_eq!((home.list("cracked").len(), home.list("cracked in:all").len()), (0, 1));
    let active = home.ok(&["export", &chat.id, "--active-only"]);
    assert_eq!(["Stoneware.", "Thrown."].map(|text| active.contains(text)), [false, true]);
}

#[test]
fn a_session_is_of_the_folder_that_it_went_to() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    chat.cwd = "/work/first";
    chat.exchange("one", "two");
    chat.cwd = "/work/app";
    chat.exchange("three", "four");
    chat.cwd = "/work/first";
    chat.add(title("Count", "manual"));
    assert_eq!(home.session("Count")["cwd"], "/work/app");
}

#[test]
fn damage_costs_only_the_damaged_record() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    chat.exchange("before", "Yes.");
    chat.log.raw("{\"uuid\":\"lost\",\"mess\n[1]\n");
    chat.leaf = "lost".into();
    for odd in [json!(7), json!({"parts": 7}), json!({"parts": [7, null, {"text": 7}]})] {
        chat.add(json!({"type": "user", "cwd": 7, "usageMetadata": 7, "message": odd}));
    }
    chat.call("edit", json!(7), json!(7), json!({"resultDisplay": {"answers": [7]}}));
    chat.exchange("after", "Also.");
    chat.log.raw("{\"uuid\":\"to");
    let text = fs::read_to_string(&chat.log.path).unwrap();
    write(&chat.log.path, format!("\u{feff}{}", text.replace('\n', "\r\n")));
    assert_eq!(home.said(&chat.id), ["before", "Yes.", "after", "Also."]);
    home.run(&["show", &chat.id]).exits(0).mentions("4 lines could not be read");
    assert_eq!(home.session(&chat.id)["cwd"], "/work/app");
}

#[test]
fn a_stray_log_and_an_unknown_record_are_reported_and_a_ledger_is_not() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    chat.exchange("listed", "Yes.");
    chat.add(json!({"type": "hologram"}));
    Log::new(chat.log.path.with_extension("ledger.jsonl")).add(&json!({"promptId": "p"}));
    assert_eq!(home.run(&["list"]).prints("Listed").stderr, "");
    home.run(&["doctor"]).prints("hologram");
    fs::copy(&chat.log.path, chat.log.path.with_extension("sync-conflict.jsonl")).unwrap();
    home.run(&["list"]).exits(0).warns("sync-conflict.jsonl is not listed");
}

#[test]
fn a_folder_that_is_set_for_sessions_is_read_beside_the_home() {
    let home = Home::new();
    let settings = "// mine\n{\"advanced\": {\"runtimeOutputDir\": \"~/run\"}}";
    write(&home.join(".qwen/settings.json"), settings);
    let project = home.path().to_str().unwrap().replace(|it: char| !it.is_alphanumeric(), "-");
    for (number, folder) in [(1, ".qwen"), (2, "run")] {
        let file = home.join(&format!("{folder}/projects/{project}/chats/{}.jsonl", id(number)));
        let mut prompt = message("user", "here");
        prompt["cwd"] = json!(home.path());
        Chat::at(file, number).add(prompt);
        let launch = home.json(&["resume", "--print", &id(number)]);
        assert_eq!(launch["env"], json!({"QWEN_RUNTIME_DIR": home.join(folder)}));
    }
}
