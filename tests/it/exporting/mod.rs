//! `export` and `handoff`.

mod export;
mod handoff;
mod router;
mod selection;
mod standing;
mod work;

use std::fs;

use serde_json::Value;

use crate::support::Home;

/// The text of the file that a handoff's JSON names.
#[track_caller]
fn read(handoff: &Value, part: &str) -> String {
    fs::read_to_string(handoff[part].as_str().unwrap()).unwrap()
}

/// A router's entries, each with its section's heading.
fn entries(router: &str) -> Vec<(&str, &str)> {
    let sections = router.split("\n## ").skip(1).filter_map(|section| section.split_once('\n'));
    let bullets = sections.flat_map(|(heading, body)| {
        body.lines().filter_map(move |line| Some((heading, line.strip_prefix("- ")?)))
    });
    bullets.collect()
}

/// Whether the session's router quotes this as the whole of a compaction's summary.
pub fn quotes_summary(home: &Home, session: &str, summary: &str) -> bool {
    let router = read(&home.json(&["handoff", session, "--out", "handed-off"]), "router");
    router.contains(&format!("The agent's compaction summary, as things then stood: “{summary}”"))
}
