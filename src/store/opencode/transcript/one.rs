//! OpenCode 1's messages, each of which has its parts in rows of their own.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Parts, Reading, Revert, string};
use crate::session::{Depth, Dropped, Result, Role, SessionId};
use crate::store::opencode::{Database, UNREADABLE, listing};
use crate::store::{attachments, sqlite};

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

pub fn read(
    database: &Database<'_>,
    id: &SessionId,
    revert: &Revert,
    depth: Depth,
) -> Result<Reading> {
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
    if transcript.bytes == 0 && database.has_row("session_message", id)? {
        transcript.count_dropped(Dropped::Unreadable);
        transcript.warnings.push(format!("its messages are {UNREADABLE}"));
    }
    Ok(reading)
}

impl Reading {
    fn parts(&mut self, database: &Database<'_>, message: &str, depth: Depth) -> Result<Parts> {
        let sql = "SELECT id, data FROM part WHERE message_id = ? ORDER BY id";
        let mut statement = database.connection.prepare_cached(sql)?;
        let mut rows = statement.query([message])?;
        let mut parts = Parts::default();
        while let Some(row) = rows.next()? {
            let transcript = &mut self.transcript;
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
                "text" => self.text(&mut parts, part.text),
                "file" => self.attachment(&mut parts, part.filename.as_deref()),
                "compaction" => parts.tail_start = part.tail_start_id,
                "tool" => {
                    let state = part.state.as_ref();
                    let files = state.and_then(|state| state.attachments);
                    transcript.count_attachments(files.map_or(0, |f| attachments::count(f.get())));
                    let input =
                        state.and_then(|state| serde_json::from_str(state.input?.get()).ok());
                    let output = || state.and_then(|state| string(state.output.or(state.error)?));
                    let name = part.tool.as_deref().unwrap_or_default();
                    self.call(&mut parts, name, input.unwrap_or_default(), output, depth);
                }
                _ => {}
            }
        }
        Ok(parts)
    }
}
