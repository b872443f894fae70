use std::time::Duration;

use crate::conformance::{Agent, OWNED, Upgrade};
use crate::runtime::store as runtime;
use crate::safety::stores::{self, STRUCTURED};
use crate::support::{self, Home};

#[derive(PartialEq)]
pub enum Hermes {
    /// 0.19, with a write-ahead log.
    Released,
    /// The schema that came after it, with a rollback journal.
    Newer,
    /// The unified runtime, which keeps a ledger of each session.
    Runtime,
}

fn open(home: &Home) -> support::Hermes {
    support::Hermes::open(&home.join(".hermes"))
}

impl Agent for Hermes {
    fn name(&self) -> &'static str {
        "hermes"
    }

    fn folder(&self) -> &'static str {
        ".hermes"
    }

    fn home(&self) -> Home {
        let (home, hermes) = match self {
            Self::Released => Home::with_hermes(),
            Self::Newer => stores::newer(3),
            Self::Runtime => runtime::empty(),
        };
        if *self == Self::Newer {
            hermes.sql("PRAGMA journal_mode = DELETE");
        }
        let settings =
            "model: {default: test-model}\nsessions: {auto_prune: true, retention_days: 3650}";
        hermes.file("config.yaml", settings);
        home
    }

    fn id(&self, number: u32) -> String {
        format!("s{number:08x}")
    }

    /// The first session is a chain of two segments.
    fn add(&self, home: &Home, number: u32, title: Option<&str>, said: &[&str]) {
        let (hermes, id) = (open(home), self.id(number));
        let session = match number {
            1 => hermes.session("root").chat(&said[..2]).continuation(&id).chat(&said[2..]),
            _ => hermes.session(&id).chat(said),
        };
        session.set("title", title).ended("cli_close");
        if *self == Self::Runtime {
            let lineage = if number == 1 { &["root", &id][..] } else { &[&*id] };
            runtime::bind(&hermes, lineage);
            runtime::admit(&hermes, lineage[0], "a prompt", "terminal");
        }
    }

    fn furnish(&self, home: &Home, number: u32, bulk: &str) {
        let (hermes, id) = (open(home), self.id(number));
        let sub_agent = format!("sub-{id}");
        hermes.edit(&id).usage(5, 0.1).branch(&format!("twig-{id}")).ended("cli_close");
        hermes.edit(&id).delegate(&sub_agent).user(OWNED).user(STRUCTURED).ended("agent_close");
        if *self == Self::Newer && number == 1 {
            // Enough to be moved in slices.
            stores::lengthen(&hermes, &sub_agent, 600);
        }
        if *self == Self::Runtime {
            runtime::admit(&hermes, &id, OWNED, "terminal");
            // The first session's ledger is moved in slices.
            runtime::work(&hermes, &sub_agent, OWNED, if number == 1 { 700 } else { 1 });
        }
        hermes.file(&format!("sessions/{id}.jsonl"), &[OWNED, bulk].concat());
    }

    fn say(&self, home: &Home, number: u32, text: &str) -> bool {
        let (db, id) = (rusqlite::Connection::open(open(home).path()).unwrap(), self.id(number));
        db.busy_timeout(Duration::ZERO).unwrap();
        let turn = match self {
            Self::Released | Self::Newer => String::new(),
            Self::Runtime => runtime::admission(&id, text, "terminal"),
        };
        let written = db.execute_batch(&format!(
            "BEGIN IMMEDIATE;
             INSERT INTO messages (session_id, role, content, timestamp)
             SELECT id, 'user', '{text}', started_at + 100 FROM sessions WHERE id = '{id}';
             UPDATE sessions SET message_count = message_count + 1 WHERE id = '{id}'; {turn} COMMIT"
        ));
        written.is_ok() && db.total_changes() > 0
    }

    fn upgrade(&self) -> Option<Upgrade> {
        let apply = |home: &Home| open(home).sql(stores::RUNTIME);
        (*self == Self::Runtime).then_some(Upgrade { from: "hermes_newer", apply })
    }

    fn sweep(&self, home: &Home, number: u32) -> bool {
        let id = self.id(number);
        if *self == Self::Released {
            open(home).sql(&format!(
                "DELETE FROM messages WHERE session_id = '{id}'; DELETE FROM sessions WHERE id = '{id}'"
            ));
        }
        *self == Self::Released
    }
}
