//! What the user typed outside a prompt, tool calls, and tokens.

use serde_json::{Value, json};

use super::{BEGUN, Chat};
use crate::claude::common::{Log, ago, fork, id};
use crate::support::Home;

fn call(name: &str, arguments: Value, status: &str, output: &str) -> Value {
    let result = json!([{"functionResponse": {"response": {"output": output}}}]);
    json!({"name": name, "args": arguments, "status": status, "result": result})
}

fn calling(chat: &Chat, id: &str, text: &str, calls: &[Value]) {
    let mut message = chat.message(id, "gemini", text);
    message["toolCalls"] = json!(calls);
    chat.log.add(&message);
}

#[test]
fn answers_feedback_and_steering_are_the_users_and_a_fork_can_end_at_each() {
    let home = Home::new();
    let chat = Chat::begun(&home, 1, 2);
    let asked = json!({"questions": [{"question": "Clay?"}, {"question": "Cone?"}]});
    calling(
        &chat,
        "3",
        "Asking.",
        &[call("ask_user", asked, "success", r#"{"answers":{"1":"Six"}}"#)],
    );
    let rejected =
        "Plan rejected. User feedback: Slower\nplease\n\nThe plan is stored at: /p.md\nRevise.";
    calling(&chat, "4", "", &[call("exit_plan_mode", json!({}), "success", rejected)]);
    chat.say(
        "5",
        "user",
        "User steering update:\n<user_input>\nno glaze\n</user_input>\nInternal instruction: …",
    );
    chat.say("6", "user", "[System: You previously returned an empty response.]");
    let said = [&BEGUN[..], &["Asking.", "> Cone?\n\nSix", "Slower\nplease", "no glaze"]].concat();
    assert_eq!(home.said(&chat.id), said);
    for at in 3..=5 {
        let fork = fork(&home, &chat.id, &["--at", &at.to_string()]);
        assert_eq!(home.said(&fork), said[..at]);
    }
}

#[test]
fn a_file_that_was_pasted_in_is_not_the_users() {
    let home = Home::new();
    let chat = Chat::begun(&home, 1, 2);
    let pasted = "Read @a.md\n--- Content from referenced files ---\nContent from @a.md:\nbody";
    chat.say("3", "user", &format!("{pasted}\n--- End of content ---")).say("4", "user", pasted);
    let mention = "What prints --- Content from referenced files --- here?";
    chat.say("5", "user", mention);
    assert_eq!(home.said(&chat.id)[2..], ["Read @a.md", "Read @a.md", mention]);
}

#[test]
fn a_later_file_with_no_conversation_does_not_hide_the_session() {
    for is_listed_first in [false, true] {
        let home = Home::new();
        let chat = Chat::begun(&home, 1, 2);
        if is_listed_first {
            home.list("");
        }
        let name = ".gemini/tmp/app/chats/session-2026-02-02T00-00-00000001.jsonl";
        let stub = Chat { id: id(1), log: Log::new(home.join(name)), time: ago(1) };
        stub.log.add(&stub.header());
        stub.say("c", "user", "<session_context>here</session_context>");
        assert_eq!(home.list(""), [id(1)]);
        assert_eq!(home.said(&chat.id), BEGUN);
    }
}

#[test]
fn each_call_has_its_status_its_own_output_and_the_recorded_diff() {
    let home = Home::new();
    let chat = Chat::begun(&home, 1, 2);
    let run = |status, output| {
        call("run_shell_command", json!({"command": "git commit -m Mend"}), status, output)
    };
    let mut edit = call(
        "replace",
        json!({"file_path": "a", "old_string": "x", "new_string": "y"}),
        "success",
        "Done",
    );
    edit["resultDisplay"] = json!({"fileDiff": "Index: a\n===\n--- a\tCurrent\n+++ a\tProposed\n@@ -7 +7 @@\n-x\n+y\n"});
    let calls = [
        run(
            "success",
            "<untrusted_context>\nOutput: no\nExit Code: 1\nProcess Group PGID: 7\n</untrusted_context>",
        ),
        run(
            "success",
            "Command: git\nDirectory: (root)\nOutput: [main 4be91c2] Mend\nError: (none)\nExit Code: 0\nSignal: 0",
        ),
        run("cancelled", "[Operation Cancelled] Reason: User denied execution."),
        edit,
    ];
    calling(&chat, "3", "", &calls);
    let read = [
        json!(["run", true, "no"]),
        json!(["run", false, "[main 4be91c2] Mend"]),
        json!(["run", true, "[Operation Cancelled] Reason: User denied execution."]),
        json!(["edit", false, "Done"]),
    ];
    assert_eq!(home.find("commit:4be91c2"), [id(1)]);
    assert_eq!(home.calls(&chat.id, &["kind", "failed", "output"]), read);
    assert_eq!(home.calls(&chat.id, &["diff"])[3][0], "--- a\n+++ a\n@@ -7 +7 @@\n-x\n+y\n");
}

#[test]
fn cached_tokens_are_apart_and_a_rewound_commit_still_counts() {
    let home = Home::new();
    let chat = Chat::begun(&home, 1, 2);
    chat.say("3", "user", "Commit it");
    let mut reply = chat.message("4", "gemini", "");
    reply["tokens"] = json!({"input": 1000, "cached": 900, "output": 30, "thoughts": 20});
    chat.log.add(&reply);
    let command = json!({"command": "git commit -m Mend"});
    reply["toolCalls"] =
        json!([call("run_shell_command", command, "success", "Output: [main 4be91c2] Mend")]);
    chat.log.add(&reply);
    chat.log.add(&json!({"$rewindTo": "3"}));
    let session = home.session(&chat.id);
    assert_eq!(["tokens", "cached_tokens"].map(|name| &session[name]), [150, 900]);
    assert_eq!(home.find("commit:4be91c2"), [id(1)]);
    assert!(home.calls(&chat.id, &["kind"]).is_empty());
}
