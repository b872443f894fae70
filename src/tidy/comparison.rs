//! A session against its keeper, word by word, for showing.

use std::time::Duration;

use similar::{ChangeTag, DiffTag};
use unicode_segmentation::UnicodeSegmentation;

use crate::session::{Message, Role, Transcript, diff};

/// After this, a message's differences are shown more coarsely.
const PATIENCE: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Both,
    /// Only in the session that is put aside.
    Session,
    Keeper,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Comparison {
    /// Each message, in pieces. The text is as stored: make it inert before showing it.
    pub messages: Vec<(Role, Vec<(Side, String)>)>,
    /// Their tool calls, tool results or sub-agents differ, which `messages` does not show.
    pub tools_differ: bool,
}

impl Comparison {
    pub fn of(session: &Transcript, keeper: &Transcript) -> Self {
        fn said(transcript: &Transcript) -> Vec<&str> {
            transcript.messages.iter().map(|message| message.text.as_str()).collect()
        }
        let whole = |side, message: &Message| (message.role, vec![(side, message.text.clone())]);
        let mut messages = Vec::new();
        for edit in diff::edits(&said(session), &said(keeper), None) {
            let (tag, ours, theirs) = edit.as_tag_tuple();
            let (ours, theirs) = (&session.messages[ours], &keeper.messages[theirs]);
            for at in 0..ours.len().max(theirs.len()) {
                match (ours.get(at), theirs.get(at)) {
                    (Some(our), _) if tag == DiffTag::Equal => {
                        messages.push(whole(Side::Both, our))
                    }
                    (Some(our), Some(their)) if our.role == their.role => {
                        messages.push((our.role, pieces(&our.text, &their.text)));
                    }
                    (our, their) => {
                        messages.extend(our.map(|our| whole(Side::Session, our)));
                        messages.extend(their.map(|their| whole(Side::Keeper, their)));
                    }
                }
            }
        }
        let (ours, theirs) = (session.texts(), keeper.texts());
        let tools_differ = ours[session.messages.len()..] != theirs[keeper.messages.len()..];
        Self { messages, tools_differ }
    }
}

fn pieces(ours: &str, theirs: &str) -> Vec<(Side, String)> {
    let [ours, theirs] = [ours, theirs].map(|text| text.split_word_bounds().collect::<Vec<_>>());
    let mut pieces: Vec<(Side, String)> = Vec::new();
    let edits = diff::edits(&ours, &theirs, Some(PATIENCE));
    for word in edits.iter().flat_map(|edit| edit.iter_changes(&ours, &theirs)) {
        let side = match word.tag() {
            ChangeTag::Equal => Side::Both,
            ChangeTag::Delete => Side::Session,
            ChangeTag::Insert => Side::Keeper,
        };
        match pieces.last_mut() {
            Some((last, text)) if *last == side => text.push_str(word.value()),
            _ => pieces.push((side, word.value().into())),
        }
    }
    pieces
}
