use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use serde_json::{Value, json};

use super::append;
use crate::claude::common::{Log, ago, id, write};
use crate::conformance::{Agent, OWNED};
use crate::support::Home;

pub struct Claude;

fn file(home: &Home, number: u32) -> PathBuf {
    home.join(&format!(".claude/projects/-work-app/{}.jsonl", id(number)))
}

/// The message at this place in a session's chain.
fn message(number: u32, at: usize, role: &str, text: &str) -> Value {
    json!({
        "parentUuid": at.checked_sub(1).map(|at| format!("turn-{at}")), "uuid": format!("turn-{at}"),
        "type": role, "timestamp": ago(2), "cwd": "/work/app", "sessionId": id(number),
        "message": {"role": role, "content": [{"type": "text", "text": text}]},
    })
}

impl Agent for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn folder(&self) -> &'static str {
        ".claude"
    }

    fn home(&self) -> Home {
        let home = Home::new();
        write(&home.join(".claude/settings.json"), r#"{"cleanupPeriodDays": 3650}"#);
        home
    }

    fn add(&self, home: &Home, number: u32, title: Option<&str>, said: &[&str]) {
        let log = Log::new(file(home, number));
        for (at, text) in said.iter().enumerate() {
            log.add(&message(number, at, ["user", "assistant"][at % 2], text));
        }
        if let Some(title) = title {
            log.add(&json!({"type": "custom-title", "customTitle": title}));
        }
        fs::set_permissions(&log.path, PermissionsExt::from_mode(0o640)).unwrap();
        log.backdate(2);
    }

    fn furnish(&self, home: &Home, number: u32, bulk: &str) {
        let (id, side) = (id(number), file(home, number).with_extension(""));
        let said = json!({"type": "user", "uuid": "s", "isSidechain": true, "message": {"content": OWNED}});
        let sub_agent = Log::new(side.join("subagents/agent-1.jsonl"));
        sub_agent.add(&said);
        sub_agent.backdate(2);
        write(&home.join(&format!(".claude/file-history/{id}/a@v1")), [OWNED, bulk].concat());
        fs::set_permissions(&side, PermissionsExt::from_mode(0o700)).unwrap();
        symlink("subagents", side.join("link")).unwrap();
    }

    fn say(&self, home: &Home, number: u32, text: &str) -> bool {
        let file = file(home, number);
        let turns =
            fs::read_to_string(&file).unwrap_or_default().matches(r#""uuid":"turn-"#).count();
        append(&file, &[message(number, turns, "user", text)])
    }

    fn sweep(&self, home: &Home, number: u32) -> bool {
        fs::remove_file(file(home, number)).unwrap();
        true
    }

    /// A session's file is only added to, so a title is taken back by another. An archive mark is
    /// taken back as Claude Code does it, by a mark that says so.
    fn may_remain(&self, file: &str, line: &str) -> bool {
        let record: Value = serde_json::from_str(line).unwrap_or_default();
        match file.ends_with("/archived.json") {
            true => record["archived"] == false,
            false => record["type"] == "custom-title" || record["type"] == "agent-name",
        }
    }
}
