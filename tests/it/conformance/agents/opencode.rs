use std::time::Duration;

use serde_json::json;

use crate::claude::common::write;
use crate::conformance::{Agent, OWNED};
use crate::opencode::fixture::{self, FOLDER, text};
use crate::support::Home;

pub struct OpenCode;

/// The fixture makes ids from its clock, which must therefore go on from the last one.
fn open(home: &Home) -> fixture::OpenCode {
    let store = fixture::OpenCode::open(&home.join(FOLDER));
    let latest = "SELECT max(time_updated) + 10000 FROM session";
    if let Some(time) = store.db.query_row(latest, [], |row| row.get(0)).unwrap() {
        store.clock.set(time);
    }
    store
}

impl Agent for OpenCode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn folder(&self) -> &'static str {
        FOLDER
    }

    fn home(&self) -> Home {
        fixture::home().0
    }

    fn id(&self, number: u32) -> String {
        format!("ses_{number:08x}")
    }

    fn add(&self, home: &Home, number: u32, title: Option<&str>, said: &[&str]) {
        let title = title.unwrap_or("New session - 2025-06-15T15:06:40.000Z");
        open(home).session(&self.id(number), title, said);
    }

    fn furnish(&self, home: &Home, number: u32, bulk: &str) {
        let (store, id, sub_agent) = (open(home), self.id(number), self.id(number + 0x1000));
        store.session(&sub_agent, "Count (@general subagent)", &[OWNED]);
        store.sql(&format!(
            "UPDATE session SET parent_id = '{id}' WHERE id = '{sub_agent}';
             INSERT INTO todo VALUES ('{id}', '{OWNED}', 0)"
        ));
        let diff = store.folder.join(format!("storage/session_diff/{id}.json"));
        write(&diff, json!([OWNED, bulk]).to_string());
    }

    fn say(&self, home: &Home, number: u32, said: &str) -> bool {
        let (store, id) = (open(home), self.id(number));
        store.db.busy_timeout(Duration::ZERO).unwrap();
        if store.db.execute_batch("BEGIN IMMEDIATE").is_err()
            || store.count(&format!("session WHERE id = '{id}'")) == 0
        {
            return false;
        }
        // Far from the ids of any session that is in the trash.
        store.clock.update(|time| time + 1_000_000);
        store.message(&id, json!({"role": "user"}), &[text(said)]);
        store.sql("COMMIT");
        true
    }

    fn can_park(&self) -> bool {
        false
    }

    /// Only the bytes of a session's diff are saved.
    fn keeps_metadata(&self, file: &str) -> bool {
        !file.starts_with("storage/session_diff/")
    }
}
