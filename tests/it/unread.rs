//! What is not read is named, and is never taken to say nothing.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::claude::common::{Log, ago, id, write};
use crate::codex::fixture::{A, Codex};
use crate::support::Home;

fn prompt(text: &str) -> Value {
    json!({"type": "user", "timestamp": ago(2), "message": {"content": text}})
}

fn claude(home: &Home, number: u32) -> Log {
    let log = Log::new(home.join(&format!(".claude/projects/-app/{}.jsonl", id(number))));
    log.add(&prompt("How hot?"));
    log
}

#[test]
fn a_conversation_under_a_name_that_is_no_sessions_is_named() {
    let home = Home::new();
    let claude = claude(&home, 1).path;
    let codex = Codex::create(&home.join(".codex")).thread(A, None, Value::Null, &["How?", "So."]);
    let gemini = Log::new(home.join(".gemini/tmp/app/chats/session-1-00000002.jsonl"));
    gemini.add(&json!({"sessionId": id(2), "lastUpdated": ago(2)}));
    gemini.add(&json!({"id": "1", "type": "user", "content": "How hot?"}));
    write(&claude.with_file_name("metrics.jsonl"), r#"{"type": "timing"}"#);
    assert_eq!(home.run(&["list"]).exits(0).stderr, "");

    let strays: [(&PathBuf, PathBuf); 4] = [
        (&claude, claude.with_extension("sync-conflict-20260101-101010-ABCDEFG.jsonl")),
        (&claude, claude.with_file_name(format!("{} (conflicted copy).jsonl", id(1)))),
        (&codex, codex.with_extension("sync-conflict-20260101-101010-ABCDEFG.jsonl")),
        (&gemini.path, gemini.path.with_file_name("Copy of session-1-00000002.jsonl")),
    ];
    for (original, stray) in strays {
        fs::copy(original, &stray).unwrap();
        let name = stray.to_str().unwrap();
        home.run(&["list", "hot"]).exits(0).warns(name);
        home.run(&["doctor"]).prints(name);
        fs::remove_file(&stray).unwrap();
    }
}

#[test]
fn a_copy_of_a_rollout_that_holds_more_is_named() {
    let home = Home::new();
    let file = Codex::create(&home.join(".codex")).thread(A, None, Value::Null, &["How?", "So."]);
    let copy = Log::new(home.join(".codex/archived_sessions").join(file.file_name().unwrap()));
    copy.raw(fs::read(&file).unwrap());
    assert_eq!(home.run(&["list"]).exits(0).stderr, "");
    crate::codex::fixture::append(&copy.path, &crate::codex::fixture::turns(&["More?", "Yes."]));
    home.run(&["list"]).warns(copy.path.to_str().unwrap());
}

#[test]
fn a_session_with_a_line_too_long_is_named_and_not_selected_for_what_it_lacks() {
    let home = Home::new();
    claude(&home, 2);
    let log = claude(&home, 1);
    let padding = " ".repeat(65 << 20);
    log.raw(format!(r#"{{"type": "user", "message": {{"content": "walrus{padding}"}}}}"#));
    home.run(&["doctor"]).prints(log.path.to_str().unwrap()).prints("64 MB");
    home.run(&["list", "walrus"]).warns("may have missed").warns(&id(1));
    assert_eq!(home.run(&["list", "hot"]).exits(0).prints(&id(1)).stderr, "");
    home.run(&["delete", "--where=-walrus"]).exits(0).warns("left out").warns(&id(1));
    assert_eq!(home.plan(), [format!("delete {}", id(2))]);
}

#[test]
fn a_damaged_line_keeps_a_session_from_a_selection_that_it_could_change() {
    for (file, query, is_staged) in [
        (".jsonl", "-walrus", false),
        (".jsonl", "messages:<2", false),
        (".jsonl", "hot", true),
        (".jsonl", "-title:walrus", true),
        ("/subagents/agent-1.jsonl", "-walrus", true),
        ("/subagents/agent-1.jsonl", "in:all -walrus", false),
    ] {
        let home = Home::new();
        claude(&home, 1);
        let damaged = Log::new(home.join(&format!(".claude/projects/-app/{}{file}", id(1))));
        damaged.raw("{\"type\": \"user\", \"message\": {\"content\": \"walrus\n");
        let run = home.run(&["delete", &format!("--where={query}")]);
        assert_eq!(home.plan().len(), usize::from(is_staged), "{run:#?}");
        assert_eq!(run.stderr.contains("could not be read in full"), !is_staged, "{run:#?}");
    }
}
