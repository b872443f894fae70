//! Tool calls, and the facts of a thread.

use serde_json::{Value, json};

use super::fixture::{A, B, append, call, event, home, item, line, output, turns};

fn exited(code: i32, printed: &str) -> String {
    format!(
        "Chunk ID: 1a\nWall time: 0.1 seconds\nProcess exited with code {code}\nOutput:\n{printed}"
    )
}

#[test]
fn each_call_has_its_kind_its_status_and_the_output_without_its_wrapping() {
    let (home, codex) = home();
    let file = codex.thread(A, None, Value::Null, &["Go", "Going."]);
    let patch = "*** Begin Patch\n*** Update File: /a.rs\n@@\n-x\n+y\n*** End Patch";
    let changes =
        |path: &str| json!({path: {"type": "update", "unified_diff": "@@ -7 +7 @@\n-x\n+y\n"}});
    let changed = |id, path| {
        item(
            json!({"type": "FileChange", "id": id, "status": "completed", "changes": changes(path)}),
        )
    };
    let records = [
        call("1", "exec_command", json!({"cmd": "ls"})),
        output("1", &exited(2, "no such file")),
        call("2", "shell", json!({"command": ["bash", "-lc", "pwd"]})),
        output("2", r#"{"output":"/work","metadata":{"exit_code":0}}"#),
        call("3", "apply_patch", json!({"input": patch})),
        changed("3", "/a.rs"),
        output(
            "3",
            "Wall time: 0 seconds\nOutput:\nExit code: 0\nWall time: 0 seconds\nOutput:\nSuccess.",
        ),
        call("4", "shell_command", json!({"command": "rm x"})),
        output("4", "exec command rejected by user"),
        changed("exec-5", "/b.rs"),
        line(
            "response_item",
            json!({"type": "function_call", "name": "shell", "arguments": "{\"cm"}),
        ),
    ];
    append(&file, &records);
    let calls = [
        json!(["run", true, "ls", "no such file"]),
        json!(["run", false, "pwd", "/work"]),
        json!(["edit", false, null, "Success."]),
        json!(["run", true, "rm x", "exec command rejected by user"]),
        json!(["edit", false, null, ""]),
        json!(["run", false, null, null]),
    ];
    assert_eq!(home.calls(A, &["kind", "failed", "command", "output"]), calls);
    let diffs = home.calls(A, &["diff"]);
    assert_eq!(diffs[2][0], "--- /a.rs\n+++ /a.rs\n@@ -7 +7 @@\n-x\n+y\n");
    assert_eq!(diffs[4][0], "--- /b.rs\n+++ /b.rs\n@@ -7 +7 @@\n-x\n+y\n");
}

#[test]
fn a_commit_counts_when_a_poll_announces_it_and_when_its_command_never_ends() {
    let (home, codex) = home();
    let running = |printed| {
        format!("Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\n{printed}")
    };
    let commit = call("1", "exec_command", json!({"cmd": "git commit -m Mend && git push"}));
    let polled = [
        commit.clone(),
        output("1", &running("hooks\n")),
        call("2", "write_stdin", json!({"session_id": 7})),
        output("2", &exited(0, "[main 4be91c2] Mend\n")),
    ];
    append(&codex.thread(A, None, Value::Null, &["Go", "Going."]), &polled);
    let unfinished = [commit, output("1", &running("[main 77aa001] Mend\n"))];
    append(&codex.thread(B, None, Value::Null, &["Go", "Going."]), &unfinished);
    assert_eq!([home.find("commit:4be91c2"), home.find("commit:77aa001")], [[A], [B]]);
}

#[test]
fn tokens_are_counted_alike_with_a_row_and_without() {
    let (home, codex) = home();
    let usage = json!({"input_tokens": 1000, "cached_input_tokens": 900, "output_tokens": 50, "reasoning_output_tokens": 20});
    let mut records =
        vec![event(json!({"type": "token_count", "info": {"total_token_usage": usage}}))];
    records.extend(turns(&["More", &"long ".repeat(5000)]));
    records.push(event(json!({"type": "token_count", "info": null})));
    let git = json!({"git": {"branch": "glaze"}});
    append(&codex.thread(A, None, git.clone(), &["Go", "Going."]), &records);
    codex.sql("ALTER TABLE threads ADD tokens_used DEFAULT 1050");
    codex.rollout(B, git, &records);
    for session in [home.session(A), home.session(B)] {
        let facts = ["tokens", "cached_tokens", "cost", "branch"].map(|name| &session[name]);
        assert_eq!(json!(facts), json!([150, 900, null, "glaze"]));
    }
}
