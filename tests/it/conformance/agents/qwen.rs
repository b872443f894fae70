use serde_json::json;

use crate::claude::common::{Log, id, write};
use crate::conformance::{Agent, OWNED};
use crate::qwen::{Chat, PROJECT, message, title};
use crate::support::Home;

pub struct Qwen;

impl Agent for Qwen {
    fn name(&self) -> &'static str {
        "qwen"
    }

    fn folder(&self) -> &'static str {
        ".qwen"
    }

    fn home(&self) -> Home {
        let home = Home::new();
        std::fs::create_dir_all(home.join(".qwen/projects")).unwrap();
        home
    }

    fn add(&self, home: &Home, number: u32, name: Option<&str>, said: &[&str]) {
        let mut chat = Chat::new(home, number);
        for (kind, text) in ["user", "assistant"].iter().cycle().zip(said) {
            chat.add(message(kind, text));
        }
        name.map(|name| chat.add(title(name, "manual")));
        chat.log.backdate(2);
    }

    fn furnish(&self, home: &Home, number: u32, bulk: &str) {
        let (id, project) = (id(number), home.join(PROJECT));
        let sub_agent = Log::new(project.join(format!("subagents/{id}/agent-1.jsonl")));
        sub_agent.add(&message("user", OWNED));
        sub_agent.backdate(2);
        let note = json!({"work_dir": "/work/app", "note": OWNED});
        for ending in ["runtime.json", "worktree.json", "pr.json", "ledger.jsonl"] {
            write(&project.join(format!("chats/{id}.{ending}")), format!("{note}\n"));
        }
        write(&home.join(&format!(".qwen/file-history/{id}/a@v1")), [OWNED, bulk].concat());
        for name in ["todos/ID.json", "plans/ID.md", "debug/ID.txt"] {
            write(&home.join(".qwen").join(name.replace("ID", &id)), note.to_string());
        }
    }

    fn say(&self, home: &Home, number: u32, text: &str) -> bool {
        let mut chat = Chat::resumed(home, number);
        let record = chat.linked(message("user", text));
        super::append(&chat.log.path, &[record])
    }

    /// A session's file is only added to, so a title is taken back by another.
    fn may_remain(&self, _file: &str, line: &str) -> bool {
        line.contains(r#""subtype":"custom_title""#)
    }
}
