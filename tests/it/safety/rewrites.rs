//! An agent writes a file that has no lock, just as we replace it.

use std::fs;

use serde_json::{Value, json};

use super::{COMMIT, UNDO};
use crate::claude::common::{Log, ago, id, write};
use crate::codex::fixture::{self, A, B};
use crate::support::Home;

const POINTS: [&str; 2] = ["rewrite-ready", "rewrite-checked"];

#[test]
fn a_name_that_codex_adds_to_its_index_is_kept() {
    for point in POINTS {
        let (home, codex) = fixture::home();
        codex.thread(A, None, Value::Null, &["one", "two"]);
        home.apply(&["rename", A, "Ours"]);
        home.preview(UNDO);
        let paused = home.pause_at(point, UNDO);
        let index = Log::new(codex.home.join("session_index.jsonl"));
        let theirs = json!({"id": B, "thread_name": "Theirs"});
        index.add(&theirs);
        paused.resume().exits(0);
        assert_eq!(fs::read_to_string(&index.path).unwrap(), format!("{theirs}\n"), "{point}");
    }
}

#[test]
fn a_message_that_gemini_cli_adds_to_a_document_is_kept() {
    for point in POINTS {
        let home = Home::new();
        let save = |said: &[&str]| {
            let message = |text| json!({"id": text, "type": "user", "content": text});
            let messages: Vec<_> = said.iter().map(message).collect();
            let document = json!({"sessionId": id(1), "lastUpdated": ago(2), "messages": messages});
            let file = home.join(".gemini/tmp/app/chats/session-old-00000001.json");
            write(&file, format!("{document:#}"));
        };
        save(&["first"]);
        home.ok(&["rename", &id(1), "Ours"]);
        home.preview(COMMIT);
        let paused = home.pause_at(point, COMMIT);
        save(&["first", "second"]);
        paused.resume().exits(0);
        assert_eq!(home.said("Ours"), ["first", "second"], "{point}");
    }
}
