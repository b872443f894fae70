//! What the user typed outside a prompt, tool calls, and tokens, in both layouts.

use serde_json::{Value, json};

use super::fixture::{home, text};
use super::fixture_two::{fresh, reply};
use crate::claude::common::fork;

fn tool(name: &str, state: Value) -> Value {
    json!({"type": "tool", "tool": name, "name": name, "id": name, "state": state})
}

fn question() -> Value {
    let input = json!({"questions": [{"question": "Clay?"}, {"question": "Cone?"}]});
    tool(
        "question",
        json!({"status": "completed", "input": input, "metadata": {"answers": [[], ["Six"]]}}),
    )
}

const SAID: [&str; 5] = ["Make a pot", "Asking.", "> Cone?\n\nSix", "not that shelf", "Done."];

#[test]
fn answers_and_the_words_of_a_refusal_are_the_users_and_a_fork_can_end_at_each() {
    let (one, store) = home();
    store.session("ses_a", "Pot", &SAID[..1]);
    let refusal = "The user rejected permission to use this specific tool call";
    let error = |error: Value| tool("bash", json!({"status": "error", "error": error}));
    let with_words = error(json!(format!("{refusal} with the following feedback: not that shelf")));
    for parts in [[text("Asking."), question()], [error(json!(format!("{refusal}."))), with_words]]
    {
        store.message("ses_a", json!({"role": "assistant"}), &parts);
    }
    store.message("ses_a", json!({"role": "assistant"}), &[text("Done.")]);

    let (two, store) = fresh();
    store.new_session("ses_a", Some("Pot"), &SAID[..1]);
    let rejected = |message| error(json!({"type": "permission.rejected", "message": message}));
    for content in
        [[text("Asking."), question()], [rejected("Permission denied: shell"), rejected(SAID[3])]]
    {
        store.new_message("ses_a", "assistant", reply(&content));
    }
    store.new_message("ses_a", "assistant", reply(&[text("Done.")]));

    for home in [one, two] {
        assert_eq!(home.said("ses_a"), SAID);
        for at in 2..=4 {
            assert_eq!(home.said(&fork(&home, "ses_a", &["--at", &at.to_string()])), SAID[..at]);
        }
    }
}

#[test]
fn a_queued_prompt_and_a_command_for_a_sub_agent_are_the_users() {
    let (one, store) = home();
    store.session("ses_a", "Pot", &[]);
    let subtask = json!({"type": "subtask", "command": "review", "prompt": "the rims"});
    store.message("ses_a", json!({"role": "user"}), &[subtask]);
    assert_eq!(one.said("ses_a"), ["/review the rims"]);

    let (two, store) = fresh();
    store.new_session("ses_a", Some("Pot"), &["Make a pot"]);
    store.sql(
        r#"ALTER TABLE session_inbox ADD type; ALTER TABLE session_inbox ADD time_created;
           INSERT INTO session_inbox VALUES ('1', 'ses_a', '{"text":"And a lid"}', 'user', 1),
                                            ('2', 'ses_a', '{"text":"A note"}', 'synthetic', 2)"#,
    );
    assert_eq!(two.said("ses_a"), ["Make a pot", "And a lid"]);
}

#[test]
fn each_call_has_its_status_and_the_recorded_diff_and_an_undone_commit_still_counts() {
    let (home, store) = home();
    store.session("ses_a", "Pot", &["Make a pot"]);
    let done = |name, input: Value, output: &str, metadata: Value| {
        tool(
            name,
            json!({"status": "completed", "input": input, "output": output, "metadata": metadata}),
        )
    };
    let recorded = json!({"diff": "Index: a\n===\n--- a\n+++ a\n@@ -7 +7 @@\n-x\n+y\n"});
    let calls = [
        done("bash", json!({"command": "ls"}), "no", json!({"exit": 2})),
        done(
            "edit",
            json!({"filePath": "a", "oldString": "x", "newString": "y"}),
            "Done",
            recorded,
        ),
        tool("grep", json!({"status": "pending", "input": "{\"pat"})),
    ];
    store.message("ses_a", json!({"role": "assistant"}), &calls);
    let undone = store.message("ses_a", json!({"role": "user"}), &[text("Commit it")]);
    let commit =
        done("bash", json!({"command": "git commit -m Mend"}), "[main 4be91c2] Mend", json!({}));
    store.message("ses_a", json!({"role": "assistant"}), &[commit]);
    store.sql(&format!("UPDATE session SET revert = '{}'", json!({"messageID": undone})));
    let read = [
        json!(["run", true, "no", null]),
        json!(["edit", false, "Done", "--- a\n+++ a\n@@ -7 +7 @@\n-x\n+y\n"]),
        json!(["search", false, null, null]),
    ];
    assert_eq!(home.find("commit:4be91c2"), ["ses_a"]);
    assert_eq!(home.calls("ses_a", &["kind", "failed", "output", "diff"]), read);
}

#[test]
fn cached_tokens_are_apart_and_no_cost_is_an_unknown_one() {
    let (home, store) = home();
    store.session("ses_a", "Pot", &["Make a pot"]);
    let counts = [
        ("input", 60),
        ("cache_write", 40),
        ("output", 30),
        ("reasoning", 20),
        ("cache_read", 900),
    ];
    for (name, count) in counts {
        store.sql(&format!("ALTER TABLE session ADD tokens_{name} DEFAULT {count}"));
    }
    let session = home.session("ses_a");
    let facts = ["tokens", "cached_tokens", "cost"].map(|name| &session[name]);
    assert_eq!(json!(facts), json!([150, 900, null]));
}
