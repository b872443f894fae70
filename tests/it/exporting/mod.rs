//! `export` and `handoff`.

mod export;
mod handoff;
mod quality;
mod work;

use std::fs;

use serde_json::Value;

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
