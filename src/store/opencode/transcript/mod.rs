//! Reads what was said in a session, in either layout.

mod calls;
mod one;
mod two;

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use self::calls::Call;
pub use self::two::TYPES as MESSAGE_TYPES;
use super::{Database, Layout};
use crate::session::{
    Depth, Dropped, Message, Result, Role, Session, SessionId, SubAgent, Time, Transcript, format,
};
use crate::store::{sqlite, tools};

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
    /// For each message that shares its row with the user's reply to a tool call: the id of that
    /// call's part, or in layout 2 of the call.
    pub replied_at: HashMap<usize, String>,
    /// The index of the call that started each sub-agent.
    started: HashMap<SessionId, usize>,
    /// The first message that the coming compaction keeps in the model's context.
    tail_start: Option<String>,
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
    /// Each with whether text came before it.
    calls: Vec<(Call, bool)>,
    first_replied: Option<String>,
}

pub fn read(database: &Database<'_>, session: &Session, depth: Depth) -> Result<Transcript> {
    let Reading { mut transcript, started, .. } = read_row(database, &session.id, depth)?;
    transcript.messages.extend(two::queued(database, &session.id)?);
    for id in &session.sub_agents {
        let own = read_row(database, id, depth)?.transcript;
        transcript.bytes += own.bytes;
        if depth == Depth::Everything {
            let call = started.get(id).copied();
            transcript.sub_agents.push(SubAgent { id: id.clone(), call, transcript: own });
        }
    }
    Ok(transcript)
}

pub fn read_row(database: &Database<'_>, id: &SessionId, depth: Depth) -> Result<Reading> {
    let layout = database.layout_of(id)?.unwrap_or(database.layout);
    let revert = revert(database, layout, id)?;
    let [mut reading, mut undone] = match layout {
        Layout::One => one::read(database, id, &revert, depth)?,
        Layout::Two => two::read(database, id, &revert, depth)?,
    };
    tools::close(&mut reading.transcript.tool_calls);
    tools::close(&mut undone.transcript.tool_calls);
    reading.transcript.bytes += undone.transcript.bytes;
    reading.transcript.add_branch(undone.transcript);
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

    /// `id` names the part, or in layout 2 the call.
    fn call(&mut self, parts: &mut Parts, id: &str, call: Call) {
        self.transcript.count_dropped(Dropped::Tool);
        if call.reply.is_some() {
            parts.first_replied.get_or_insert_with(|| id.into());
        }
        parts.calls.push((call, !parts.texts.is_empty()));
    }

    fn add(&mut self, role: Role, time: Option<Time>, parts: Parts) {
        let (before, mut replies) = (self.transcript.messages.len(), Vec::new());
        for (Call { mut call, reply, sub_agent }, follows_text) in parts.calls {
            replies.extend(reply.map(|reply| (reply, call.time)));
            if let Some(id) = sub_agent {
                self.started.entry(id).or_insert(self.transcript.tool_calls.len());
            }
            call.position = before + usize::from(follows_text);
            self.transcript.tool_calls.push(call);
        }
        let texts = if parts.texts.is_empty() { parts.attachments } else { parts.texts };
        if !texts.is_empty() {
            self.replied_at.extend(parts.first_replied.map(|id| (before, id)));
            self.say(role, texts.join("\n\n"), time);
        }
        let (replies, times): (Vec<_>, Vec<_>) = replies.into_iter().unzip();
        if let Some(&asked) = times.first() {
            self.say(Role::User, replies.join("\n\n"), asked.max(time));
        }
    }

    fn say(&mut self, role: Role, text: String, time: Option<Time>) {
        self.transcript.messages.push(Message { role, text, time, active: true });
        self.ends.push(self.standing.len());
    }

    /// A summary has taken the place of what came before `tail_start`.
    fn compact(&mut self, tail_start: Option<&str>, summary: &str, depth: Depth) {
        if depth == Depth::Everything {
            self.transcript.add_compaction(summary);
        }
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
