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
