//! Pi's logs, written as Pi writes them.

mod changing;
mod reading;
mod real;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::claude::common::{Log, ago, id};
use crate::support::Home;

/// A log, and the record that the next one will follow.
pub struct Session {
    pub file: Log,
    pub leaf: Value,
    count: usize,
}

pub fn file(home: &Home, number: u32) -> PathBuf {
    let name = format!("2026-01-01T00-00-00-000Z_{}.jsonl", id(number));
    home.join(".pi/agent/sessions/--work-app--").join(name)
}

pub fn begin(home: &Home, number: u32) -> Session {
    begin_at(file(home, number), &id(number))
}

pub fn begin_at(path: PathBuf, id: &str) -> Session {
    let file = Log::new(path);
    file.add(&json!({"type": "session", "version": 3, "id": id, "timestamp": ago(2), "cwd": "/work/app"}));
    Session { file, leaf: Value::Null, count: 0 }
}

pub fn message(role: &str, text: &str) -> Value {
    with_content(role, json!([{"type": "text", "text": text}]))
}

pub fn with_content(role: &str, content: Value) -> Value {
    json!({"type": "message", "timestamp": ago(2), "message": {"role": role, "content": content}})
}

/// The id of the last record that is not a title of ours.
pub fn last_link(file: &Path) -> Value {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    let records = text.lines().rev().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let mut own = records.filter(|it| it["type"] != "session" && it["type"] != "session_info");
    own.next().map_or(Value::Null, |mut record| record["id"].take())
}

impl Session {
    /// Returns its id.
    pub fn add(&mut self, mut record: Value) -> Value {
        self.count += 1;
        record["id"] = format!("{:08x}", self.count).into();
        record["parentId"] = std::mem::replace(&mut self.leaf, record["id"].clone());
        self.file.add(&record);
        self.leaf.clone()
    }

    pub fn exchange(&mut self, prompt: &str, reply: &str) -> Value {
        self.add(message("user", prompt));
        self.add(message("assistant", reply))
    }

    /// A reply that calls a tool, and the tool's result.
    pub fn call(&mut self, words: &str, name: &str, arguments: Value, output: &str, failed: bool) {
        let id = format!("call-{}", self.count);
        let call = json!({"type": "toolCall", "id": id, "name": name, "arguments": arguments});
        self.add(with_content("assistant", json!([{"type": "text", "text": words}, call])));
        let mut result = message("toolResult", output);
        (result["message"]["toolCallId"], result["message"]["isError"]) =
            (id.into(), failed.into());
        self.add(result);
    }
}
