use std::time::Duration;

use serde_json::json;

use crate::claude::common::write;
use crate::conformance::{Agent, OWNED};
use crate::opencode::fixture::{self, FOLDER, text};
use crate::opencode::fixture_two;
use crate::support::Home;

#[derive(PartialEq)]
pub enum OpenCode {
    One,
    Fresh,
    /// Each session has its old copy too.
    Upgraded,
}

impl OpenCode {
    fn sessions(&self) -> &'static str {
        if *self == Self::One { "session" } else { "session_v2" }
    }

    fn session(&self, store: &fixture::OpenCode, id: &str, title: Option<&str>, said: &[&str]) {
        if *self == Self::Fresh {
            return store.new_session(id, title, said);
        }
        store.session(id, title.unwrap_or("New session - 2025-06-15T15:06:40.000Z"), said);
        if *self == Self::Upgraded {
            store.take_over(id);
        }
    }
}

/// The fixture makes ids from its clock, which must therefore go on from the last one.
fn open(home: &Home, sessions: &str) -> fixture::OpenCode {
    let store = fixture::OpenCode::open(&home.join(FOLDER));
    let latest = &format!("SELECT max(time_updated) + 10000 FROM {sessions}");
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
        let (home, store) =
            if *self == Self::Fresh { fixture_two::fresh() } else { fixture::home() };
        if *self == Self::Upgraded {
            store.upgrade();
        }
        if *self != Self::One {
            // OpenCode 2 has a project for each folder that it was started in.
            store.sql("INSERT INTO project VALUES ('a7b142aad7c0f2d2bb7eceb22d91b8e95299505c', '/work/app')");
        }
        home
    }

    fn id(&self, number: u32) -> String {
        format!("ses_{number:08x}")
    }

    fn add(&self, home: &Home, number: u32, title: Option<&str>, said: &[&str]) {
        self.session(&open(home, self.sessions()), &self.id(number), title, said);
    }

    fn furnish(&self, home: &Home, number: u32, bulk: &str) {
        let (store, id, sub_agent) =
            (open(home, self.sessions()), self.id(number), self.id(number + 0x1000));
        self.session(&store, &sub_agent, Some("Count (@general subagent)"), &[OWNED]);
        if *self != Self::Fresh {
            store.sql(&format!(
                "UPDATE session SET parent_id = '{id}' WHERE id = '{sub_agent}';
                 INSERT INTO todo VALUES ('{id}', '{OWNED}', 0)"
            ));
        }
        if *self != Self::One {
            store.sql(&format!(
                "UPDATE session_v2 SET parent_id = '{id}' WHERE id = '{sub_agent}';
                 INSERT INTO job VALUES ('{id}', '{id}', 'completed', '{OWNED}');
                 INSERT INTO blob VALUES ('{id}', '{OWNED}');
                 INSERT INTO blob_ref VALUES ('{id}', 'msg', '{id}')"
            ));
        }
        let diff = store.folder.join(format!("storage/session_diff/{id}.json"));
        write(&diff, json!([OWNED, bulk]).to_string());
    }

    fn say(&self, home: &Home, number: u32, said: &str) -> bool {
        let (store, id) = (open(home, self.sessions()), self.id(number));
        store.db.busy_timeout(Duration::ZERO).unwrap();
        if store.db.execute_batch("BEGIN IMMEDIATE").is_err()
            || store.count(&format!("{} WHERE id = '{id}'", self.sessions())) == 0
        {
            return false;
        }
        // Far from the ids of any session that is in the trash.
        store.clock.update(|time| time + 1_000_000);
        match self {
            Self::One => store.message(&id, json!({"role": "user"}), &[text(said)]),
            Self::Fresh | Self::Upgraded => store.new_message(&id, "user", json!({"text": said})),
        };
        store.sql("COMMIT");
        true
    }

    /// The first session is shared too, which gives it a secret of its own.
    fn sign_in(&self, home: &Home, secret: &str) {
        let (store, id) = (open(home, self.sessions()), self.id(1));
        write(&store.folder.join("auth.json"), secret);
        store.sql(&format!(
            "CREATE TABLE IF NOT EXISTS credential (value text);
             INSERT INTO credential (value) VALUES ('{secret}')"
        ));
        if *self != Self::Fresh {
            store.sql(&format!("INSERT INTO session_share VALUES ('{id}', '{secret}')"));
        }
    }

    fn can_park(&self) -> bool {
        false
    }

    /// Only the bytes of a session's diff are saved.
    fn keeps_metadata(&self, file: &str) -> bool {
        !file.starts_with("storage/session_diff/")
    }
}
