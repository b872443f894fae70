//! Whether deleting a session would lose anything that its keeper lacks.

use super::naming::{Naming, naming};
use crate::session::{Dropped, Session, Transcript, words};

/// Ids and counters make two copies of one record differ in size by about this much.
const SLACK_BYTES: u64 = 16;

/// A transcript that was read whole, reduced to what proves it the same as another.
pub struct Contents {
    /// Of every message, tool argument, tool result and sub-agent, byte for byte.
    pub digest: blake3::Hash,
    unseen: Option<&'static str>,
    bytes: u64,
    records: u64,
}

impl Contents {
    pub fn of(transcript: &Transcript) -> Self {
        let mut hasher = blake3::Hasher::new();
        absorb(transcript, &mut hasher);
        let dropped: usize = transcript.dropped.values().sum();
        Self {
            digest: hasher.finalize(),
            unseen: unseen(transcript),
            bytes: transcript.bytes,
            records: (transcript.messages.len() + dropped) as u64,
        }
    }

    /// For two sessions with one digest: what the first has of its own all the same.
    pub fn own(&self, session: &Session, theirs: &Self, keeper: &Session) -> Option<&'static str> {
        // Reasoning is in no transcript, and shows only in the size.
        let differs = self.bytes.abs_diff(theirs.bytes) > SLACK_BYTES * self.records;
        let own = [
            (differs, "their records differ in size"),
            (has_own_title(session, keeper), "it has a title of its own"),
            (session.tags.iter().any(|tag| !keeper.tags.contains(tag)), "it has tags of its own"),
            (session.cwd.is_some() && session.cwd != keeper.cwd, "it ran in another folder"),
        ];
        self.unseen.or_else(|| own.into_iter().find_map(|(holds, what)| holds.then_some(what)))
    }
}

fn absorb(transcript: &Transcript, hasher: &mut blake3::Hasher) {
    let mut add = |text: &str| {
        hasher.update(&text.len().to_le_bytes()).update(text.as_bytes());
    };
    let Transcript { messages, tool_calls, sub_agents, .. } = transcript;
    add(&format!("{} {} {}", messages.len(), tool_calls.len(), sub_agents.len()));
    for message in messages {
        add(message.role.name());
        add(&message.text);
    }
    for call in tool_calls {
        add(&format!("{} {} {:?} {:?}", call.name, call.position, call.command, call.paths));
        add(&call.arguments.to_string());
        add(&call.output);
    }
    sub_agents.iter().for_each(|sub_agent| absorb(&sub_agent.transcript, hasher));
}

/// What the store holds of a session beyond its transcript, and so cannot be compared.
pub fn unseen(transcript: &Transcript) -> Option<&'static str> {
    let has = |kind| transcript.dropped.get(&kind).is_some_and(|&count| count > 0);
    if has(Dropped::Unreadable) || transcript.all_warnings().next().is_some() {
        Some("part of it cannot be read")
    } else if has(Dropped::Undone) {
        Some("it holds undone turns")
    } else if has(Dropped::Summary) {
        Some("it holds a summary")
    } else if has(Dropped::Attachment) {
        Some("it holds images or other attachments")
    } else {
        transcript.sub_agents.iter().find_map(|sub_agent| unseen(&sub_agent.transcript))
    }
}

/// "Notes #2" and "Notes (copy)" say nothing that "Notes" does not.
fn has_own_title(session: &Session, keeper: &Session) -> bool {
    let stem = |session: &Session| {
        let folded = words::fold(session.title.as_deref().unwrap_or_default());
        let numbered = folded.rsplit_once(" # ").filter(|(_, n)| n.parse::<u32>().is_ok());
        numbered.map_or(&*folded, |(stem, _)| stem).trim_end_matches(" copy").to_owned()
    };
    naming(session) >= Naming::Unknown && stem(session) != stem(keeper)
}
