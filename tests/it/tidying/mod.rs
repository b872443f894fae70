//! `tidy`, `stats`, and amending what a tidy proposed.

mod amending;
mod clutter;
mod duplicates;
mod quality;
mod stats;
mod titles;

use serde_json::Value;

use crate::support::{Home, strings};

const EMAIL: [&str; 2] = [
    "Draft an email to our customers about the new price",
    "From next month the team plan costs a little more. Your price stays as it is for half a year, \
     and if you switch to annual billing before then you keep it for a further year.",
];

/// Runs a tidy, and returns what it staged, sorted: "delete a for b".
#[track_caller]
fn tidy(home: &Home, arguments: &[&str]) -> Vec<String> {
    rows(&home.json(&[&["tidy"], arguments].concat()))
}

fn rows(document: &Value) -> Vec<String> {
    let changes = &document["changes"];
    let row = |(at, (action, id)): (usize, (String, String))| match changes[at]["keeper"].as_str() {
        Some(keeper) => format!("{action} {id} for {keeper}"),
        None => format!("{action} {id}"),
    };
    let pairs = strings(changes, "action").into_iter().zip(strings(changes, "id"));
    let mut rows: Vec<String> = pairs.enumerate().map(row).collect();
    rows.sort();
    rows
}
