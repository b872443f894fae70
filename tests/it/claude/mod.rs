//! Claude Code's sessions, in homes that the tests write as it would.

mod changing;
pub mod common;
mod reading;
mod real;
mod samples;
mod sweeping;
mod typed;
mod work;

use std::path::PathBuf;

use serde_json::{Value, json};

use self::common::{Log, ago, id};
use crate::support::Home;

/// One session's file, to which records are added as a chain.
pub struct Chat {
    pub id: String,
    pub log: Log,
    cwd: String,
    pub time: String,
    /// The parent of the next record.
    pub last: Value,
    count: usize,
}

impl Chat {
    /// Empty, in `/work/app`, and dated two days ago.
    pub fn new(home: &Home, number: u32) -> Self {
        Self::filed(home, number, "/work/app")
    }

    pub fn filed(home: &Home, number: u32, cwd: &str) -> Self {
        let slug = cwd.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let id = id(number);
        let log = Log::new(home.join(&format!(".claude/projects/{slug}/{id}.jsonl")));
        Self { id, log, cwd: cwd.into(), time: ago(2), last: Value::Null, count: 0 }
    }

    /// With one exchange.
    pub fn begun(home: &Home, number: u32) -> Self {
        let mut chat = Self::new(home, number);
        chat.user("How hot is the kiln?").assistant("About 1220 C.");
        chat
    }

    pub fn side(&self, name: &str) -> PathBuf {
        self.log.path.with_extension("").join(name)
    }

    pub fn record(&mut self, fields: Value) -> &mut Self {
        self.count += 1;
        let uuid = json!(format!("record-{}", self.count));
        let mut record = json!({
            "parentUuid": std::mem::replace(&mut self.last, uuid.clone()), "isSidechain": false,
            "uuid": uuid, "timestamp": self.time, "cwd": self.cwd, "sessionId": self.id,
        });
        record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.log.add(&record);
        self
    }

    pub fn user(&mut self, content: impl Into<Value>) -> &mut Self {
        self.record(json!({"type": "user", "message": {"role": "user", "content": content.into()}}))
    }

    pub fn block(&mut self, reply: &str, block: Value) -> &mut Self {
        let usage = json!({"input_tokens": 100, "output_tokens": 10});
        let message = json!({"id": reply, "model": "opus", "content": [block], "usage": usage});
        self.record(json!({"type": "assistant", "message": message}))
    }

    pub fn assistant(&mut self, text: &str) -> &mut Self {
        self.block(&format!("reply-{}", self.count), json!({"type": "text", "text": text}))
    }

    /// A reply that calls one tool.
    pub fn call(&mut self, name: &str, input: Value) -> &mut Self {
        let id = format!("call-{}", self.count + 1);
        self.block(&id, json!({"type": "tool_use", "id": id, "name": name, "input": input}))
    }

    /// Of the call just made.
    pub fn result(&mut self, text: &str, details: Value) -> &mut Self {
        self.any_result(text, false, details)
    }

    pub fn failure(&mut self, text: &str) -> &mut Self {
        self.any_result(text, true, Value::Null)
    }

    fn any_result(&mut self, text: &str, is_error: bool, details: Value) -> &mut Self {
        let id = format!("call-{}", self.count);
        let block = json!({"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error});
        self.record(
            json!({"type": "user", "message": {"content": [block]}, "toolUseResult": details}),
        )
    }

    pub fn title(&mut self, title: &str) -> &mut Self {
        self.log.add(&json!({"type": "custom-title", "customTitle": title}));
        self
    }

    /// A sub-agent in the side folder, which says one thing.
    pub fn sub_agent(&self, text: &str) {
        let message = json!({"content": text});
        let record = json!({"type": "user", "uuid": text, "isSidechain": true, "message": message});
        Log::new(self.side("subagents/agent-1.jsonl")).add(&record);
    }
}
