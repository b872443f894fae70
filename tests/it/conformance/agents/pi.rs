use serde_json::json;

use crate::claude::common::Log;
use crate::conformance::{Agent, OWNED};
use crate::pi::{begin, file, last_link, message};
use crate::support::Home;

pub struct Pi;

impl Agent for Pi {
    fn name(&self) -> &'static str {
        "pi"
    }

    fn folder(&self) -> &'static str {
        ".pi/agent"
    }

    fn home(&self) -> Home {
        let home = Home::new();
        std::fs::create_dir_all(home.join(".pi/agent/sessions")).unwrap();
        home
    }

    fn add(&self, home: &Home, number: u32, title: Option<&str>, said: &[&str]) {
        let mut log = begin(home, number);
        for (role, text) in ["user", "assistant"].iter().cycle().zip(said) {
            log.add(message(role, text));
        }
        title.map(|title| log.add(json!({"type": "session_info", "name": title})));
        log.file.backdate(2);
    }

    /// A session of Pi's is one file, in which its extensions keep their state too.
    fn furnish(&self, home: &Home, number: u32, bulk: &str) {
        let log = Log::new(file(home, number));
        let (parent, data) = (last_link(&log.path), [OWNED, bulk].concat());
        log.add(&json!({"type": "custom", "id": "state", "parentId": parent, "data": data}));
        log.backdate(2);
    }

    fn has_side_files(&self) -> bool {
        false
    }

    /// An open window goes on from its own last record, whatever others have added.
    fn say(&self, home: &Home, number: u32, text: &str) -> bool {
        let file = file(home, number);
        let mut record = message("user", text);
        record["id"] = format!("own-{}", fastrand::u64(..)).into();
        record["parentId"] = last_link(&file);
        super::append(&file, &[record])
    }

    /// A session's file is only added to, so a title is taken back by another.
    fn may_remain(&self, _file: &str, line: &str) -> bool {
        line.starts_with(r#"{"type":"session_info""#)
    }
}
