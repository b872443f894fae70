//! Qwen Code's logs, written as Qwen Code writes them.

mod changing;
mod reading;
mod real;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::claude::common::{Log, ago, id};
use crate::support::Home;

pub const PROJECT: &str = ".qwen/projects/-work-app";

/// A log, and the record that the next one will follow.
pub struct Chat {
    pub id: String,
    pub log: Log,
    leaf: Value,
    cwd: &'static str,
}

fn file(home: &Home, id: &str) -> PathBuf {
    home.join(&format!("{PROJECT}/chats/{id}.jsonl"))
}

fn records(file: &Path) -> Vec<Value> {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

pub fn message(kind: &str, text: &str) -> Value {
    with_parts(kind, json!([{"text": text}]))
}

fn with_parts(kind: &str, parts: Value) -> Value {
    let role = if kind == "assistant" { "model" } else { "user" };
    json!({"type": kind, "message": {"role": role, "parts": parts}})
}

fn system(subtype: &str, payload: Value) -> Value {
    json!({"type": "system", "subtype": subtype, "systemPayload": payload})
}

pub fn title(title: &str, source: &str) -> Value {
    system("custom_title", json!({"customTitle": title, "titleSource": source}))
}

impl Chat {
    pub fn new(home: &Home, number: u32) -> Self {
        Self::at(file(home, &id(number)), number)
    }

    fn at(file: PathBuf, number: u32) -> Self {
        Self { id: id(number), log: Log::new(file), leaf: Value::Null, cwd: "/work/app" }
    }

    /// As an open window has it, which goes on from its own last record. No folder is made.
    pub fn resumed(home: &Home, number: u32) -> Self {
        let path = file(home, &id(number));
        let last = records(&path).into_iter().rfind(|it| it["subtype"] != "custom_title");
        let leaf = last.map_or(Value::Null, |mut record| record["uuid"].take());
        Self { id: id(number), log: Log { path }, leaf, cwd: "/work/app" }
    }

    pub fn linked(&mut self, members: Value) -> Value {
        let uuid = json!(format!("{:016x}", fastrand::u64(..)));
        let parent = std::mem::replace(&mut self.leaf, uuid.clone());
        let mut record = json!({"uuid": uuid, "parentUuid": parent, "sessionId": self.id,
            "timestamp": ago(2), "cwd": self.cwd, "version": "0.24.4", "gitBranch": "trunk"});
        record.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
        record
    }

    /// Returns its id.
    pub fn add(&mut self, members: Value) -> Value {
        let record = self.linked(members);
        self.log.add(&record);
        self.leaf.clone()
    }

    fn exchange(&mut self, prompt: &str, reply: &str) -> Value {
        self.add(message("user", prompt));
        self.add(system("ui_telemetry", json!({"uiEvent": {"response_text": reply}})));
        self.add(message("assistant", reply))
    }

    /// A reply that calls a tool, and the tool's result. Returns the call's id.
    fn call(&mut self, name: &str, arguments: Value, response: Value, details: Value) -> String {
        let id = format!("call_{:08x}", fastrand::u32(..));
        let call = json!({"id": id, "name": name, "args": arguments});
        self.add(with_parts("assistant", json!([{"functionCall": call}])));
        let response = json!({"id": id, "name": name, "response": response});
        let mut result = with_parts("tool_result", json!([{"functionResponse": response}]));
        result["toolCallResult"] = details;
        self.add(result);
        id
    }
}
