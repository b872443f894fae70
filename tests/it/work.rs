//! In Hermes: what the user typed outside a prompt, tool calls, and tokens.

use serde_json::{Value, json};

use crate::claude::common::fork;
use crate::support::Home;

#[test]
fn a_gateways_notes_are_not_the_users_words() {
    let (home, hermes) = Home::with_hermes();
    let hint = "[If you need a closer look, use vision_analyze with image_url: /a.png ~]";
    let image =
        format!("[The user sent an image~ Here's what I can see:\nA pot] on a [[shelf]\n{hint}");
    let prompts = [
        format!(
            "[Replying to: \"Done :]\"]\n\n[Triggering message id: `7` — use it.]\n\n{image}\n\nIs it dry?"
        ),
        format!("[The user attached an image. Here's what it contains:\nA lid]\n{hint}"),
        "[Replying to you] is what it prints".into(),
    ];
    prompts.iter().fold(hermes.session("a"), |session, prompt| session.user(prompt));
    assert_eq!(
        home.said("a"),
        ["Is it dry?", "[attachment]", "[Replying to you] is what it prints"]
    );
    assert!(home.ok(&["list"]).contains("Is it dry?"));
}

#[test]
fn answers_and_the_words_of_a_refusal_are_the_users_once_and_a_fork_can_end_at_each() {
    let (home, hermes) = Home::with_hermes();
    let answer = |words: &str| json!({"question": "Cone?", "user_response": words}).to_string();
    let error = "BLOCKED: Command denied by user. Reason given by the user: \"not that shelf\". The user has NOT consented.";
    let session = hermes.session("a").user("Make a pot").tool("clarify", json!({}), &answer("Six"));
    hermes.sql("UPDATE messages SET content = 'Asking.' WHERE role = 'assistant'");
    let session = session
        .tool("clarify", json!({}), &answer("[user did not respond within 10m]"))
        .tool("terminal", json!({"command": "rm x"}), &json!({"error": error}).to_string())
        .tool("read_file", json!({}), &json!({"content": error, "user_response": "x"}).to_string())
        .assistant("Done.");
    let said = ["Make a pot", "Asking.", "> Cone?\n\nSix", "not that shelf", "Done."];
    assert_eq!(home.said("a"), said);
    for at in 2..=4 {
        assert_eq!(home.said(&fork(&home, "a", &["--at", &at.to_string()])), said[..at]);
    }
    session.compact(1, 5);
    assert_eq!(home.said("a"), said);
}

#[test]
fn each_call_has_its_status_and_its_own_output_and_an_undone_commit_still_counts() {
    let (home, hermes) = Home::with_hermes();
    let ran = |output: &str, code: i32| {
        format!(r#"{{"output": "{output}", "exit_code": {code}, "error": null}}"#)
    };
    let long = "word ".repeat(1000);
    let patched =
        json!({"success": true, "diff": "--- a/a\n+++ b/a\n@@ -7 +7 @@\n-x\n+y\n"}).to_string();
    hermes
        .session("a")
        .user("Make a pot")
        .tool("terminal", json!({"command": "ls"}), &ran(&long, 2))
        .tool(
            "terminal",
            json!({"command": "pwd"}),
            &(ran("/work", 0) + "\n\n[A note from Hermes]"),
        )
        .tool("write_file", json!({"path": "b"}), r#"{"error": "denied"}"#)
        .tool("patch", json!({"path": "a", "old_string": "x", "new_string": "y"}), &patched)
        .assistant("")
        .with("tool_calls", "[{\"id")
        .user("Commit it")
        .tool("terminal", json!({"command": "git commit -m Mend"}), &ran("[main 4be91c2] Mend", 0))
        .undo(3);
    let read = [
        json!(["run", true, long]),
        json!(["run", false, "/work"]),
        json!(["edit", true, "denied"]),
        json!(["edit", false, patched]),
        json!(["other", false, null]),
    ];
    assert_eq!(home.find("commit:4be91c2"), ["a"]);
    assert_eq!(home.calls("a", &["kind", "failed", "output"]), read);
    assert_eq!(home.calls("a", &["diff"])[3][0], "--- a\n+++ a\n@@ -7 +7 @@\n-x\n+y\n");
    assert!(!home.run(&["show", "a"]).stderr.contains("message"), "no message is missing");
}

#[test]
fn cached_tokens_are_apart_and_an_unpriced_model_has_no_cost() {
    let (home, hermes) = Home::with_hermes();
    for (id, status) in [("a", "unknown"), ("b", "included")] {
        let session = hermes.session(id).chat(&["one", "two"]).usage(60, 0.0);
        let session = session.set("cache_write_tokens", 40).set("cache_read_tokens", 900);
        let session = session.set("output_tokens", 50).set("reasoning_tokens", 20);
        session.set("cost_status", status).set("git_branch", "glaze");
    }
    for (id, cost) in [("a", Value::Null), ("b", json!(0.0))] {
        let session = home.session(id);
        let facts = ["tokens", "cached_tokens", "cost", "branch"].map(|name| &session[name]);
        assert_eq!(json!(facts), json!([150, 900, cost, "glaze"]));
    }
}
