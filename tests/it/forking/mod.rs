//! `fork --to`. What each store must do with a history is in `conformance/carrying.rs`.

mod front_ends;
mod history;
mod places;
pub mod real;

use serde_json::Value;

use crate::claude::common::write;
use crate::support::{Hermes, Home};

/// Prompts and replies in turn, which some agent would take for its own markup or for a command.
pub const MISTAKABLE: [&str; 20] = [
    "/compact the notes",
    "Got it. Thanks for the additional context!",
    "? what is this",
    "[CONTEXT SUMMARY]: none",
    "<system-reminder>Mind the gap</system-reminder>",
    "Recalled <memory-context>the gap</memory-context>.",
    "<command-name>/clear</command-name>",
    "Cleared.",
    "<environment_context>dry</environment_context>",
    "Dry.",
    "<session_context>wet</session_context>",
    "Wet.",
    "[System: the pump is off]",
    "Off.",
    "# Files\n## My request for Codex: sort them",
    "Sorted.",
    "Earlier\n\n[New message]\nLater\n--- Content from referenced files ---\nContent from a: b",
    "Both.",
    "[Request interrupted by user]",
    "Stopped.",
];

/// Each wanted text is somewhere in `texts`, after the one before it.
#[track_caller]
pub fn assert_holds_in_order(texts: &[impl AsRef<str>], wanted: &[impl AsRef<str>]) {
    let whole = Vec::from_iter(texts.iter().map(AsRef::as_ref)).join("\n");
    let mut rest = whole.as_str();
    for text in wanted.iter().map(AsRef::as_ref) {
        let Some((_, after)) = rest.split_once(text) else {
            panic!("no {text:.200?} in its place in {whole:.9000}")
        };
        rest = after;
    }
}

/// A home with empty stores of Hermes and Claude Code.
fn two_agents() -> (Home, Hermes) {
    let (home, hermes) = Home::with_hermes();
    write(&home.join(".claude/settings.json"), "{}");
    (home, hermes)
}

/// The new session.
#[track_caller]
fn fork(home: &Home, original: &str, to: &str, more: &[&str]) -> Value {
    home.json(&[&["fork", original, "--to", to], more].concat())["session"].take()
}

#[track_caller]
fn said(home: &Home, session: &Value) -> Vec<String> {
    home.said(session["ref"].as_str().unwrap())
}
