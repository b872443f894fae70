//! OpenCode 2's messages. Each is one row, whose content is in `session_part` while it streams.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::calls::{self, Call, State};
use super::{Parts, Reading, Revert, string};
use crate::session::{
    CallStatus, Depth, Dropped, Message, Result, Role, SessionId, Time, ToolKind,
};
use crate::store::opencode::{Database, listing};
use crate::store::{rows, sqlite, tools};

/// Every type of message that [`Reading::message`] knows.
pub const TYPES: &str = "user assistant compaction shell system synthetic skill idle \
    agent-switched model-switched location-switched";

#[derive(Deserialize)]
struct Data<'a> {
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    files: Option<Vec<File>>,
    #[serde(borrow)]
    content: Option<Vec<Content<'a>>>,
}

#[derive(Deserialize)]
struct File {
    name: Option<String>,
}

/// A piece of a reply.
#[derive(Deserialize)]
struct Content<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    #[serde(default)]
    id: Value,
    #[serde(default)]
    time: Value,
    name: Option<String>,
    #[serde(borrow)]
    state: Option<State<'a>>,
}

#[derive(Deserialize)]
struct Compaction<'a> {
    status: String,
    #[serde(borrow)]
    summary: Option<&'a RawValue>,
    #[serde(default)]
    metadata: Value,
}

#[derive(Deserialize)]
struct Shell<'a> {
    command: String,
    #[serde(default)]
    status: Value,
    #[serde(default)]
    exit: Value,
    #[serde(borrow)]
    output: Option<ShellOutput<'a>>,
}

#[derive(Deserialize)]
struct ShellOutput<'a> {
    #[serde(borrow)]
    output: Option<&'a RawValue>,
}

struct Stored<'a> {
    kind: &'a str,
    time: Option<Time>,
    data: &'a str,
    /// Its rows of `session_part`.
    streamed: Vec<String>,
}

/// What stands, and what has been undone.
pub fn read(
    database: &Database<'_>,
    id: &SessionId,
    revert: &Revert,
    depth: Depth,
) -> Result<[Reading; 2]> {
    let has_streamed = database.has_row("session_part", id)?;
    let sql = "SELECT id, type, time_created, data FROM session_message WHERE session_id = ? ORDER BY seq";
    let mut statement = database.connection.prepare_cached(sql)?;
    let mut rows = statement.query([id.as_str()])?;
    let (mut readings, mut is_undone) = (<[Reading; 2]>::default(), false);
    while let Some(row) = rows.next()? {
        let [id, kind, data] = [0, 1, 3].map(|at| sqlite::text(row, at).unwrap_or_default());
        is_undone |= revert.message.as_deref() == Some(&id);
        let reading = &mut readings[usize::from(is_undone)];
        reading.transcript.bytes += data.len() as u64;
        reading.standing.push(id.to_string());
        let streamed = if has_streamed { streamed(database, &id)? } else { Vec::new() };
        let stored = Stored { kind: &kind, time: listing::time(row, 2), data: &data, streamed };
        if reading.message(&stored, depth).is_none() {
            reading.transcript.count_dropped(Dropped::Unreadable);
        }
    }
    Ok(readings)
}

/// What the user has typed, and the model has not yet been given.
pub fn queued(database: &Database<'_>, id: &SessionId) -> Result<Vec<Message>> {
    if !database.has_row("session_inbox", id)? {
        return Ok(Vec::new());
    }
    let columns = rows::columns(&database.connection, "session_inbox")?;
    if !["type", "payload", "time_created"].iter().all(|it| columns.iter().any(|name| name == it)) {
        return Ok(Vec::new());
    }
    let sql = "SELECT payload, time_created FROM session_inbox
               WHERE session_id = ? AND type = 'user' ORDER BY time_created, id";
    let message = |row: &rusqlite::Row<'_>| {
        let payload = sqlite::text(row, 0)?;
        let text = string(serde_json::from_str::<Data<'_>>(&payload).ok()?.text?)?;
        let message = Message { role: Role::User, text, time: listing::time(row, 1), active: true };
        Some(message).filter(|message| !message.text.trim().is_empty())
    };
    let mut statement = database.connection.prepare_cached(sql)?;
    let rows = statement.query_map([id.as_str()], |row| Ok(message(row)))?;
    Ok(rows.filter_map(|row| row.transpose()).collect::<Result<_, _>>()?)
}

fn streamed(database: &Database<'_>, message: &str) -> Result<Vec<String>> {
    let sql = "SELECT data FROM session_part WHERE message_id = ? ORDER BY ordinal";
    let mut statement = database.connection.prepare_cached(sql)?;
    let rows = statement
        .query_map([message], |row| Ok(sqlite::text(row, 0).unwrap_or_default().into()))?;
    Ok(rows.collect::<Result<_, _>>()?)
}

impl Reading {
    /// `None` if it is damaged, or of a type that we do not know.
    fn message(&mut self, stored: &Stored<'_>, depth: Depth) -> Option<()> {
        let mut parts = Parts::default();
        match stored.kind {
            "user" => {
                let data: Data<'_> = serde_json::from_str(stored.data).ok()?;
                self.text(&mut parts, data.text);
                for file in data.files.into_iter().flatten() {
                    self.attachment(&mut parts, file.name.as_deref());
                }
                self.add(Role::User, stored.time, parts);
            }
            "assistant" => {
                let content = match &stored.streamed[..] {
                    [] => serde_json::from_str::<Data<'_>>(stored.data).ok()?.content?,
                    rows => rows
                        .iter()
                        .map(|row| serde_json::from_str(row).ok())
                        .collect::<Option<_>>()?,
                };
                content.iter().for_each(|piece| self.piece(&mut parts, piece, stored.time, depth));
                self.add(Role::Assistant, stored.time, parts);
            }
            "compaction" => {
                let Compaction { status, summary, metadata } =
                    serde_json::from_str(stored.data).ok()?;
                if status == "completed" {
                    let summary = summary.and_then(string).unwrap_or_default();
                    self.compact(metadata["keepID"].as_str(), &summary, depth);
                }
            }
            "shell" => {
                let Shell { command, status, exit, output } =
                    serde_json::from_str(stored.data).ok()?;
                let input = serde_json::json!({ "command": command });
                let mut call = tools::start("shell", ToolKind::Shell, input, stored.time, depth);
                let status = match status.as_str() {
                    Some("running") => CallStatus::NoResult,
                    Some("timeout" | "killed") => CallStatus::Failed,
                    _ => CallStatus::of(exit.as_i64().is_none_or(|code| code == 0)),
                };
                let output = || output.and_then(|it| string(it.output?)).unwrap_or_default();
                tools::finish(&mut call, status, depth, output);
                self.call(&mut parts, "", Call { call, reply: None, sub_agent: None });
                self.add(Role::User, stored.time, parts);
            }
            "system" | "synthetic" | "skill" => self.transcript.count_dropped(Dropped::Injected),
            other => TYPES.split(' ').any(|known| known == other).then_some(())?,
        }
        Some(())
    }

    fn piece(&mut self, parts: &mut Parts, piece: &Content<'_>, time: Option<Time>, depth: Depth) {
        match (piece.kind, &piece.state) {
            ("text", _) => self.text(parts, piece.text),
            ("reasoning", _) => {
                self.transcript.reasonings += usize::from(depth == Depth::Everything)
            }
            ("tool", Some(state)) => {
                let files = state.content.iter().flatten().filter(|it| it.kind == "file");
                self.transcript.count_attachments(files.count());
                let name = piece.name.as_deref().unwrap_or_default();
                let call =
                    calls::read(name, state, calls::time(&piece.time["created"]).or(time), depth);
                self.call(parts, piece.id.as_str().unwrap_or_default(), call);
            }
            _ => self.transcript.count_dropped(Dropped::Unreadable),
        }
    }
}
