//! Finds undone turns in the stores of Hermes 0.13, which leaves them unmarked in `messages`.
//! Its snapshot of the conversation, `sessions/session_<id>.json`, does leave them out.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::content;
use super::replay::{Item, MessageState};
use crate::session::{Role, SessionId, text};

#[derive(Deserialize)]
struct Snapshot {
    messages: Vec<Turn>,
}

#[derive(Deserialize)]
struct Turn {
    #[serde(default)]
    content: Value,
}

/// Retires the turns of one segment that its snapshot lacks, although it has a later one. So a
/// snapshot that is out of date hides nothing, and nor does one that has been compacted further.
pub fn retire_undone(home: &Path, id: &SessionId, items: &mut [Item]) {
    let bytes = id
        .is_file_safe()
        .then(|| crate::disk::read(&home.join(format!("sessions/session_{id}.json"))).ok())
        .flatten();
    let Some(Snapshot { messages }) = bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok())
    else {
        return;
    };
    let texts: Vec<&str> =
        messages.iter().flat_map(|turn| text::strings_in(&turn.content)).collect();
    let summaries =
        texts.iter().filter(|text| content::beside_summary(text, false).is_some()).count();
    if summaries != items.iter().filter(|item| item.said.is_none()).count() {
        return;
    }
    let is_kept = |item: &Item| {
        item.said.as_ref().is_none_or(|(_, said)| {
            // The question that is quoted before an answer is not stored in that form.
            said.lines()
                .filter(|line| !line.starts_with("> "))
                .all(|line| texts.iter().any(|text| text.contains(line.trim())))
        })
    };
    let is_prompt = |item: &Item| matches!(item.said, Some((Role::User, _)));
    let mut has_later = false;
    for turn in items.chunk_by_mut(|_, next| !is_prompt(next)).rev() {
        if turn.iter().any(is_kept) {
            has_later |= is_kept(&turn[0]);
        } else if has_later && is_prompt(&turn[0]) {
            turn.iter_mut().for_each(|item| item.state = MessageState::Retired);
        }
    }
}
