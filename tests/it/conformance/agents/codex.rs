use serde_json::{Value, json};

use super::append;
use crate::codex::fixture::{self, line, turns};
use crate::conformance::{Agent, OWNED};
use crate::support::{Home, files_under};

pub struct Codex;

const INDEX: &str = "session_index.jsonl";

fn open(home: &Home) -> fixture::Codex {
    fixture::Codex::open(&home.join(".codex"))
}

impl Agent for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn folder(&self) -> &'static str {
        ".codex"
    }

    fn home(&self) -> Home {
        fixture::home().0
    }

    fn id(&self, number: u32) -> String {
        format!("01970000-0000-7000-8000-{number:012x}")
    }

    fn add(&self, home: &Home, number: u32, title: Option<&str>, said: &[&str]) {
        let (codex, id) = (open(home), self.id(number));
        codex.thread(&id, title, Value::Null, said);
        let named = title.map(
            |title| json!({"id": id, "thread_name": title, "updated_at": "2025-06-15T10:00:00Z"}),
        );
        append(&codex.home.join(INDEX), named.as_slice());
    }

    fn furnish(&self, home: &Home, number: u32, bulk: &str) {
        let (codex, id) = (open(home), self.id(number));
        let file = codex.sub_agent(&self.id(number + 0x1000), &id, &[OWNED, "Done."]);
        fixture::append(&file, &[line("turn_context", json!({"instructions": bulk}))]);
        codex.sql(&format!("INSERT INTO thread_dynamic_tools VALUES ('{id}', '{OWNED}')"));
    }

    fn say(&self, home: &Home, number: u32, text: &str) -> bool {
        let name = format!("{}.jsonl", self.id(number));
        let files = files_under(&home.join(".codex"));
        let file = files.iter().find(|file| file.to_string_lossy().ends_with(&name));
        file.is_some_and(|file| append(file, &turns(&[text, ""])[..2]))
    }

    /// The name of a thread in the trash, such as an undone fork, stays until that is emptied.
    fn may_remain(&self, file: &str, _line: &str) -> bool {
        file == INDEX
    }

    fn keeps_metadata(&self, file: &str) -> bool {
        file != INDEX
    }
}
