use std::fs;

use serde_json::json;

use super::append;
use crate::claude::common::write;
use crate::conformance::{Agent, OWNED};
use crate::copilot::fixture::{self, Chat, database, event};
use crate::support::Home;

pub struct Copilot;

impl Agent for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn folder(&self) -> &'static str {
        ".copilot"
    }

    fn home(&self) -> Home {
        fixture::home()
    }

    fn add(&self, home: &Home, number: u32, title: Option<&str>, said: &[&str]) {
        let name = title.map(|title| format!("name: {title}\n")).unwrap_or_default();
        Chat::new(home, number, &name, said);
    }

    fn furnish(&self, home: &Home, number: u32, bulk: &str) {
        let chat = Chat::at(home, number);
        let mut delegated = event("user.message", json!({"content": OWNED}));
        delegated["agentId"] = "scout".into();
        chat.log.add(&delegated);
        chat.log.backdate(2);
        write(&chat.folder.join("checkpoints/001-kiln.md"), [OWNED, bulk].concat());
        write(&chat.folder.join("files/notes.txt"), OWNED);
        fs::create_dir(chat.folder.join("research")).unwrap();
        chat.index(OWNED, "Done.").unwrap();
        database(home)
            .execute("INSERT INTO checkpoints VALUES (NULL, ?, ?)", [&chat.id, OWNED])
            .unwrap();
    }

    /// Copilot CLI goes on if it cannot write to its database.
    fn say(&self, home: &Home, number: u32, text: &str) -> bool {
        let chat = Chat::at(home, number);
        let is_said = append(&chat.log.path, &[event("user.message", json!({"content": text}))]);
        let _ = is_said.then(|| chat.index(text, ""));
        is_said
    }

    fn sign_in(&self, home: &Home, secret: &str) {
        write(&home.join(".copilot/config.json"), json!({"authTokens": secret}).to_string());
        write(&home.join(".copilot/mcp-config.json"), secret);
    }
}
