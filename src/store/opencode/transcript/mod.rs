//! Reads what was said in a session, in either layout.

mod one;
mod two;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

pub use self::two::TYPES as MESSAGE_TYPES;
use super::{Database, Layout};
use crate::session::{
    Depth, Dropped, Message, Result, Role, Session, SessionId, SubAgent, Time, ToolCall,
    Transcript, format,
};
use crate::store::sqlite;

/// One session row's transcript, and where its messages are stored.
#[derive(Default)]
pub struct Reading {
    pub transcript: Transcript,
    /// The ids of the stored messages that have not been undone, in order.
    pub standing: Vec<String>,
    /// For each message of the transcript, how many of those it takes to include it.
    pub ends: Vec<usize>,
    /// The first part that was undone, if a revert cuts a message in two.
    pub undone_part: Option<String>,
}

#[derive(Default, Deserialize)]
struct Revert {
    #[serde(rename = "messageID")]
    message: Option<String>,
    #[serde(rename = "partID")]
    part: Option<String>,
}

/// What one stored message's parts add up to.
#[derive(Default)]
struct Parts {
    texts: Vec<String>,
    attachments: Vec<String>,
    calls: Vec<ToolCall>,
    tail_start: Option<String>,
}

pub fn read(database: &Database<'_>, session: &Session, depth: Depth) -> Result<Transcript> {
    let mut transcript = read_row(database, &session.id, depth)?.transcript;
    for id in &session.sub_agents {
        let own = read_row(database, id, depth)?.transcript;
        transcript.bytes += own.bytes;
        if depth == Depth::Everything {
            transcript.sub_agents.push(SubAgent { id: id.clone(), call: None, transcript: own });
        }
    }
    Ok(transcript)
}

pub fn read_row(database: &Database<'_>, id: &SessionId, depth: Depth) -> Result<Reading> {
    let layout = database.layout_of(id)?.unwrap_or(database.layout);
    let revert = revert(database, layout, id)?;
    let mut reading = match layout {
        Layout::One => one::read(database, id, &revert, depth)?,
        Layout::Two => two::read(database, id, &revert, depth)?,
    };
    let Transcript { dropped, warnings, .. } = &mut reading.transcript;
    if let Some(&count) = dropped.get(&Dropped::Unreadable).filter(|_| warnings.is_empty()) {
        warnings.push(format!("{} could not be read", format::count(count, "record")));
    }
    Ok(reading)
}

fn revert(database: &Database<'_>, layout: Layout, id: &SessionId) -> Result<Revert> {
    if !database.has_column(layout, "revert") {
        return Ok(Revert::default());
    }
    let sql = format!("SELECT revert FROM {} WHERE id = ?", layout.sessions());
    let mut statement = database.connection.prepare_cached(&sql)?;
    let mut rows = statement.query([id.as_str()])?;
    let json = rows.next()?.and_then(|row| sqlite::text(row, 0));
    Ok(json.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default())
}

impl Reading {
    fn text(&mut self, parts: &mut Parts, json: Option<&RawValue>) {
        match json.and_then(string) {
            Some(text) if text.trim().is_empty() => self.transcript.count_dropped(Dropped::Blank),
            Some(text) => parts.texts.push(text),
            None => self.transcript.count_dropped(Dropped::Unreadable),
        }
    }

    fn attachment(&mut self, parts: &mut Parts, name: Option<&str>) {
        self.transcript.count_dropped(Dropped::Attachment);
        parts.attachments.push(format!("[{}]", name.unwrap_or("file")));
    }

    fn call(
        &mut self,
        parts: &mut Parts,
        name: &str,
        input: Value,
        output: impl FnOnce() -> Option<String>,
        depth: Depth,
    ) {
        self.transcript.count_dropped(Dropped::Tool);
        // Its position counts the text before it in this message.
        let position = self.transcript.messages.len() + usize::from(!parts.texts.is_empty());
        let mut call = crate::store::tools::start(name, Default::default(), input, None, depth);
        call.position = position;
        if depth == Depth::Everything {
            call.output = output().unwrap_or_default();
        }
        parts.calls.push(call);
    }

    fn add(&mut self, role: Role, time: Option<Time>, parts: Parts) {
        self.transcript.tool_calls.extend(parts.calls);
        let texts = if parts.texts.is_empty() { parts.attachments } else { parts.texts };
        if !texts.is_empty() {
            let text = texts.join("\n\n");
            self.transcript.messages.push(Message { role, text, time, active: true });
            self.ends.push(self.standing.len());
        }
    }

    /// A summary has taken the place of what came before `tail_start`.
    fn compact(&mut self, tail_start: Option<&str>) {
        self.transcript.count_dropped(Dropped::Summary);
        let kept = tail_start.and_then(|start| self.standing.iter().position(|id| id == start));
        for (message, &end) in self.transcript.messages.iter_mut().zip(&self.ends) {
            message.active &= kept.is_some_and(|kept| end > kept);
        }
    }
}

/// A JSON string, even one with half an emoji, which JavaScript writes and `String` refuses.
fn string(json: &RawValue) -> Option<String> {
    let bytes: serde_bytes::ByteBuf = serde_json::from_str(json.get()).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
