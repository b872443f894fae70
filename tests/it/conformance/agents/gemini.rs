use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::append;
use crate::claude::common::{Log, ago, id, write};
use crate::conformance::{Agent, OWNED};
use crate::support::Home;

pub struct Gemini;

const PROJECT: &str = ".gemini/tmp/app";
/// This session is in the old layout, which is one JSON document.
const DOCUMENT: u32 = 3;

fn file(home: &Home, number: u32) -> PathBuf {
    let extension = if number == DOCUMENT { "json" } else { "jsonl" };
    home.join(&format!("{PROJECT}/chats/session-2026-01-01T00-00-{number:08x}.{extension}"))
}

fn message(kind: &str, text: &str) -> Value {
    json!({"id": format!("{kind} {}", &blake3::hash(text.as_bytes()).to_hex()[..8]), "timestamp": ago(2), "type": kind, "content": [{"text": text}]})
}

impl Agent for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn folder(&self) -> &'static str {
        ".gemini"
    }

    fn home(&self) -> Home {
        let home = Home::new();
        let settings = json!({"general": {"sessionRetention": {"maxAge": "3650d"}}});
        write(&home.join(".gemini/settings.json"), settings.to_string());
        write(&home.join(PROJECT).join(".project_root"), "/work/app");
        home
    }

    fn add(&self, home: &Home, number: u32, title: Option<&str>, said: &[&str]) {
        let log = Log::new(file(home, number));
        let mut header = json!({"sessionId": id(number), "projectHash": "f00", "startTime": ago(2), "lastUpdated": ago(2)});
        if let Some(title) = title {
            header["summary"] = title.into();
        }
        let messages =
            ["user", "gemini"].iter().cycle().zip(said).map(|(kind, text)| message(kind, text));
        if number == DOCUMENT {
            header["messages"] = messages.collect();
            log.raw(format!("{header:#}"));
        } else {
            [header].into_iter().chain(messages).for_each(|record| log.add(&record));
        }
        log.backdate(2);
    }

    fn furnish(&self, home: &Home, number: u32, bulk: &str) {
        let (project, sub_agent, id) = (home.join(PROJECT), id(number + 0x1000), id(number));
        let log = Log::new(project.join(format!("chats/{id}/{sub_agent}.jsonl")));
        log.add(&message("user", OWNED));
        log.backdate(2);
        write(&project.join(format!("tool-outputs/session-{id}/out.txt")), [OWNED, bulk].concat());
    }

    fn say(&self, home: &Home, number: u32, text: &str) -> bool {
        let (file, said) = (file(home, number), message("user", text));
        if number != DOCUMENT {
            return append(&file, &[said]);
        }
        let Ok(bytes) = fs::read(&file) else { return false };
        let mut document: Value = serde_json::from_slice(&bytes).unwrap();
        document["messages"].as_array_mut().unwrap().push(said);
        write(&file, format!("{document:#}"));
        true
    }

    fn sweep(&self, home: &Home, number: u32) -> bool {
        fs::remove_file(file(home, number)).unwrap();
        true
    }

    fn can_park(&self) -> bool {
        false
    }

    /// A session's file is only added to, so a title is taken back by another.
    fn may_remain(&self, _file: &str, line: &str) -> bool {
        line.starts_with(r#"{"$set":{"summary":"#)
    }
}
