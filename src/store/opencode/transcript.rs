//! Reads what was said from a session's messages and their parts.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Database, listing};
use crate::session::{
    Depth, Dropped, Message, Result, Role, Session, SessionId, SubAgent, Time, ToolCall,
    Transcript, format,
};
use crate::store::{attachments, sqlite};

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

#[derive(Deserialize)]
struct Info<'a> {
    role: &'a str,
    /// True on a compaction summary; an object on a user's message.
    #[serde(borrow)]
    summary: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Part<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    synthetic: Option<bool>,
    ignored: Option<bool>,
    tool: Option<String>,
    #[serde(borrow)]
    state: Option<State<'a>>,
    filename: Option<String>,
    /// On a compaction, the first message that it keeps in the model's context.
    tail_start_id: Option<String>,
}

#[derive(Deserialize)]
struct State<'a> {
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    #[serde(borrow)]
    output: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
    #[serde(borrow)]
    attachments: Option<&'a RawValue>,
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
            transcript.sub_agents.push(SubAgent { id: id.clone(), transcript: own });
        }
    }
    Ok(transcript)
}

pub fn read_row(database: &Database<'_>, id: &SessionId, depth: Depth) -> Result<Reading> {
    let revert = revert(database, id)?;
    let sql =
        "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY time_created, id";
    let mut statement = database.connection.prepare_cached(sql)?;
    let mut rows = statement.query([id.as_str()])?;
    let (mut reading, mut undone, mut tail_start) = (Reading::default(), false, None);
    while let Some(row) = rows.next()? {
        let (id, data) = (sqlite::text(row, 0).unwrap_or_default(), sqlite::text(row, 2));
        let data = data.unwrap_or_default();
        reading.transcript.bytes += data.len() as u64;
        let is_cut = revert.message.as_deref() == Some(&id);
        if undone || (is_cut && revert.part.is_none()) {
            undone = true;
            reading.transcript.count_dropped(Dropped::Undone);
            continue;
        }
        if is_cut {
            (undone, reading.undone_part) = (true, revert.part.clone());
        }
        reading.standing.push(id.to_string());
        let mut parts = reading.parts(database, &id, depth)?;
        tail_start = parts.tail_start.take().or(tail_start);
        match serde_json::from_str::<Info<'_>>(&data) {
            Ok(info) if info.summary.is_some_and(|summary| summary.get() == "true") => {
                reading.compact(tail_start.take().as_deref());
            }
            Ok(Info { role: "user", .. }) => reading.add(Role::User, listing::time(row, 1), parts),
            Ok(Info { role: "assistant", .. }) => {
                reading.add(Role::Assistant, listing::time(row, 1), parts);
            }
            Ok(_) => reading.transcript.count_dropped(Dropped::Injected),
            Err(_) => reading.transcript.count_dropped(Dropped::Unreadable),
        }
    }
    let transcript = &mut reading.transcript;
    if let Some(&count) = transcript.dropped.get(&Dropped::Unreadable) {
        transcript.warnings.push(format!("{} could not be read", format::count(count, "record")));
    }
    if transcript.bytes == 0 && database.has_row("session_message", id)? {
        transcript.count_dropped(Dropped::Unreadable);
        transcript.warnings.push(format!("its messages are {}", super::UNREADABLE));
    }
    Ok(reading)
}

fn revert(database: &Database<'_>, id: &SessionId) -> Result<Revert> {
    if !database.has_column("revert") {
        return Ok(Revert::default());
    }
    let mut statement =
        database.connection.prepare_cached("SELECT revert FROM session WHERE id = ?")?;
    let mut rows = statement.query([id.as_str()])?;
    let json = rows.next()?.and_then(|row| sqlite::text(row, 0));
    Ok(json.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default())
}

impl Reading {
    fn parts(&mut self, database: &Database<'_>, message: &str, depth: Depth) -> Result<Parts> {
        let sql = "SELECT id, data FROM part WHERE message_id = ? ORDER BY id";
        let mut statement = database.connection.prepare_cached(sql)?;
        let mut rows = statement.query([message])?;
        let (mut parts, transcript) = (Parts::default(), &mut self.transcript);
        while let Some(row) = rows.next()? {
            if self.undone_part.is_some()
                && self.undone_part.as_deref() == sqlite::text(row, 0).as_deref()
            {
                transcript.count_dropped(Dropped::Undone);
                break;
            }
            let data = sqlite::text(row, 1).unwrap_or_default();
            transcript.bytes += data.len() as u64;
            let Ok(part) = serde_json::from_str::<Part<'_>>(&data) else {
                transcript.count_dropped(Dropped::Unreadable);
                continue;
            };
            match part.kind {
                "text" if part.synthetic == Some(true) || part.ignored == Some(true) => {
                    transcript.count_dropped(Dropped::Injected);
                }
                "text" => match part.text.and_then(string) {
                    Some(text) if text.trim().is_empty() => {
                        transcript.count_dropped(Dropped::Blank)
                    }
                    Some(text) => parts.texts.push(text),
                    None => transcript.count_dropped(Dropped::Unreadable),
                },
                "file" => {
                    transcript.count_dropped(Dropped::Attachment);
                    let name = part.filename.as_deref().unwrap_or("file");
                    parts.attachments.push(format!("[{name}]"));
                }
                "compaction" => parts.tail_start = part.tail_start_id,
                "tool" => {
                    transcript.count_dropped(Dropped::Tool);
                    let files = part.state.as_ref().and_then(|state| state.attachments);
                    transcript.count_attachments(files.map_or(0, |f| attachments::count(f.get())));
                    // Its position counts the text before it in this message.
                    let position = transcript.messages.len() + usize::from(!parts.texts.is_empty());
                    parts.calls.push(tool_call(&part, position, depth));
                }
                _ => {}
            }
        }
        Ok(parts)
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

fn tool_call(part: &Part<'_>, position: usize, depth: Depth) -> ToolCall {
    let state = part.state.as_ref();
    let input = state.and_then(|state| serde_json::from_str(state.input?.get()).ok());
    let name = part.tool.as_deref().unwrap_or_default();
    let mut call = ToolCall::new(name, input.unwrap_or(Value::Null), position, depth);
    if depth == Depth::Everything {
        call.output =
            state.and_then(|state| string(state.output.or(state.error)?)).unwrap_or_default();
    }
    call
}

/// A JSON string, even one with half an emoji, which JavaScript writes and `String` refuses.
fn string(json: &RawValue) -> Option<String> {
    let bytes: serde_bytes::ByteBuf = serde_json::from_str(json.get()).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
