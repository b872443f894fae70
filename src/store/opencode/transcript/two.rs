//! OpenCode 2's messages. Each is one row, whose content is in `session_part` while it streams.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Parts, Reading, Revert, string};
use crate::session::{Depth, Dropped, Result, Role, SessionId, Time};
use crate::store::opencode::{Database, listing};
use crate::store::sqlite;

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

/// A piece of a reply, or of a tool's output.
#[derive(Deserialize)]
struct Content<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    name: Option<String>,
    #[serde(borrow)]
    state: Option<State<'a>>,
}

#[derive(Deserialize)]
struct State<'a> {
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    #[serde(borrow)]
    content: Option<Vec<Content<'a>>>,
    #[serde(borrow)]
    error: Option<Failure<'a>>,
}

#[derive(Deserialize)]
struct Failure<'a> {
    #[serde(borrow)]
    message: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Compaction {
    status: String,
    #[serde(default)]
    metadata: Value,
}

#[derive(Deserialize)]
struct Shell<'a> {
    command: String,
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

pub fn read(
    database: &Database<'_>,
    id: &SessionId,
    revert: &Revert,
    depth: Depth,
) -> Result<Reading> {
    let has_streamed = database.has_row("session_part", id)?;
    let sql = "SELECT id, type, time_created, data FROM session_message WHERE session_id = ? ORDER BY seq";
    let mut statement = database.connection.prepare_cached(sql)?;
    let mut rows = statement.query([id.as_str()])?;
    let (mut reading, mut undone) = (Reading::default(), false);
    while let Some(row) = rows.next()? {
        let [id, kind, data] = [0, 1, 3].map(|at| sqlite::text(row, at).unwrap_or_default());
        reading.transcript.bytes += data.len() as u64;
        undone |= revert.message.as_deref() == Some(&id);
        if undone {
            if kind != "idle" {
                reading.transcript.count_dropped(Dropped::Undone);
            }
            continue;
        }
        reading.standing.push(id.to_string());
        let streamed = if has_streamed { streamed(database, &id)? } else { Vec::new() };
        let stored = Stored { kind: &kind, time: listing::time(row, 2), data: &data, streamed };
        if reading.message(&stored, depth).is_none() {
            reading.transcript.count_dropped(Dropped::Unreadable);
        }
    }
    Ok(reading)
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
                content.iter().for_each(|piece| self.piece(&mut parts, piece, depth));
                self.add(Role::Assistant, stored.time, parts);
            }
            "compaction" => {
                let Compaction { status, metadata } = serde_json::from_str(stored.data).ok()?;
                if status == "completed" {
                    self.compact(metadata["keepID"].as_str());
                }
            }
            "shell" => {
                let Shell { command, output } = serde_json::from_str(stored.data).ok()?;
                let input = serde_json::json!({ "command": command });
                let output = || output.and_then(|it| string(it.output?));
                self.call(&mut parts, "shell", input, output, depth);
                self.add(Role::User, stored.time, parts);
            }
            "system" | "synthetic" | "skill" => self.transcript.count_dropped(Dropped::Injected),
            other => TYPES.split(' ').any(|known| known == other).then_some(())?,
        }
        Some(())
    }

    fn piece(&mut self, parts: &mut Parts, piece: &Content<'_>, depth: Depth) {
        match (piece.kind, &piece.state) {
            ("text", _) => self.text(parts, piece.text),
            ("reasoning", _) => {}
            ("tool", Some(state)) => {
                let results = || state.content.iter().flatten();
                self.transcript.count_attachments(results().filter(|it| it.kind == "file").count());
                let input = state.input.and_then(|input| serde_json::from_str(input.get()).ok());
                let output = || {
                    let error = state.error.as_ref().map(|error| error.message);
                    let texts = results().map(|it| it.text).chain(error).flatten();
                    Some(texts.filter_map(string).collect::<Vec<_>>().join("\n"))
                };
                let name = piece.name.as_deref().unwrap_or_default();
                self.call(parts, name, input.unwrap_or_default(), output, depth);
            }
            _ => self.transcript.count_dropped(Dropped::Unreadable),
        }
    }
}
