//! OpenCode 1's messages, each of which has its parts in rows of their own.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::calls::{self, State};
use super::{Parts, Reading, Revert};
use crate::session::{Depth, Dropped, Result, Role, SessionId, Time};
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
    /// Of a slash command that a sub-agent carries out.
    command: Option<String>,
    #[serde(borrow)]
    prompt: Option<&'a RawValue>,
    /// On a compaction, the first message that it keeps in the model's context.
    tail_start_id: Option<String>,
}

struct Stored<'a> {
    id: &'a str,
    time: Option<Time>,
    data: &'a str,
}

/// What stands, and what has been undone.
pub fn read(
    database: &Database<'_>,
    id: &SessionId,
    revert: &Revert,
    depth: Depth,
) -> Result<[Reading; 2]> {
    let sql =
        "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY time_created, id";
    let mut statement = database.connection.prepare_cached(sql)?;
    let mut rows = statement.query([id.as_str()])?;
    let [mut reading, mut undone]: [Reading; 2] = Default::default();
    let mut is_undone = false;
    while let Some(row) = rows.next()? {
        let [id, data] = [0, 2].map(|at| sqlite::text(row, at).unwrap_or_default());
        reading.transcript.bytes += data.len() as u64;
        let stored = Stored { id: &id, time: listing::time(row, 1), data: &data };
        let is_cut = revert.message.as_deref() == Some(&id);
        is_undone |= is_cut;
        match revert.part.as_deref().filter(|_| is_cut) {
            Some(first) => {
                reading.undone_part = Some(first.into());
                reading.row(database, &stored, |part| part < first, depth)?;
                undone.row(database, &stored, |part| part >= first, depth)?;
            }
            None if is_undone => undone.row(database, &stored, |_| true, depth)?,
            None => reading.row(database, &stored, |_| true, depth)?,
        }
    }
    let transcript = &mut reading.transcript;
    if transcript.bytes == 0 && database.has_row("session_message", id)? {
        transcript.count_dropped(Dropped::Unreadable);
        transcript.warnings.push(format!("its messages are {UNREADABLE}"));
    }
    Ok([reading, undone])
}

impl Reading {
    /// Reads one message, with those of its parts whose ids are `wanted`.
    fn row(
        &mut self,
        database: &Database<'_>,
        stored: &Stored<'_>,
        wanted: impl Fn(&str) -> bool,
        depth: Depth,
    ) -> Result<()> {
        self.standing.push(stored.id.into());
        let parts = self.parts(database, stored, wanted, depth)?;
        match serde_json::from_str::<Info<'_>>(stored.data) {
            Ok(info) if info.summary.is_some_and(|summary| summary.get() == "true") => {
                let tail_start = self.tail_start.take();
                self.compact(tail_start.as_deref(), &parts.texts.join("\n\n"), depth);
            }
            Ok(Info { role: "user", .. }) => self.add(Role::User, stored.time, parts),
            Ok(Info { role: "assistant", .. }) => self.add(Role::Assistant, stored.time, parts),
            Ok(_) => self.transcript.count_dropped(Dropped::Injected),
            Err(_) => self.transcript.count_dropped(Dropped::Unreadable),
        }
        Ok(())
    }

    fn parts(
        &mut self,
        database: &Database<'_>,
        message: &Stored<'_>,
        wanted: impl Fn(&str) -> bool,
        depth: Depth,
    ) -> Result<Parts> {
        let sql = "SELECT id, data FROM part WHERE message_id = ? ORDER BY id";
        let mut statement = database.connection.prepare_cached(sql)?;
        let mut rows = statement.query([message.id])?;
        let mut parts = Parts::default();
        while let Some(row) = rows.next()? {
            let transcript = &mut self.transcript;
            let id = sqlite::text(row, 0).unwrap_or_default();
            if !wanted(&id) {
                continue;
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
                "reasoning" => transcript.reasonings += usize::from(depth == Depth::Everything),
                "file" => self.attachment(&mut parts, part.filename.as_deref()),
                "compaction" => self.tail_start = part.tail_start_id.or(self.tail_start.take()),
                "subtask" => {
                    let command = part.command.map(|name| format!("/{name}"));
                    let words = command.into_iter().chain(part.prompt.and_then(super::string));
                    let words = Vec::from_iter(words).join(" ");
                    parts.texts.extend(Some(words).filter(|words| !words.trim().is_empty()));
                }
                "tool" => {
                    let (name, state) =
                        (part.tool.unwrap_or_default(), part.state.unwrap_or_default());
                    let files = state.attachments.map_or(0, |it| attachments::count(it.get()));
                    transcript.count_attachments(files);
                    self.call(&mut parts, &id, calls::read(&name, &state, message.time, depth));
                }
                _ => {}
            }
        }
        Ok(parts)
    }
}
