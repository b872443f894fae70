//! Reads the rows of `messages` for one session into a transcript.

use std::collections::HashMap;

use serde_json::Value;

use super::calls::{self, Calls};
use super::replay::{self, Item, MessageState};
use super::{Database, content, snapshot, unfinished};
use crate::session::{
    Depth, Dropped, Error, Message, Result, Role, Session, SessionId, SubAgent, Time, ToolCall,
    Transcript, format,
};
use crate::store::sqlite::{flag, number, text};
use crate::store::tools;

/// In bytes. A longer text is neither loaded nor moved to the trash.
pub const LARGEST_MESSAGE: u64 = 16_000_000;

const COLUMNS: [&str; 12] = [
    "id",
    "role",
    "content",
    "tool_calls",
    "tool_call_id",
    "timestamp",
    "active",
    "compacted",
    "_compressed_summary",
    "display_kind",
    "display_metadata",
    "codex_message_items",
];

/// Kinds of row that the user did not type, or that are no reply.
const UNSPOKEN: [&str; 8] = [
    "hidden",
    "model_switch",
    "personality_switch",
    "auto_continue",
    "async_delegation_complete",
    "process_complete",
    "internal_notification",
    "failed_turn",
];

pub fn read(database: &Database<'_>, session: &Session, depth: Depth) -> Result<Transcript> {
    let mut exists = database.connection.prepare_cached("SELECT 1 FROM sessions WHERE id = ?")?;
    if !exists.exists([session.id.as_str()])? {
        return Err(Error::not_found(format!("{} is no longer in the store", session.key)));
    }
    let mut transcript = read_segments(database, session.ids(), depth)?.0;
    if let Some(turns) = database.receipts()?.unfinished.get(&session.id) {
        unfinished::add(turns, &mut transcript);
    }
    if depth == Depth::Everything && database.schema.messages.has("reasoning") {
        let sql =
            "SELECT count(*) FROM messages WHERE session_id = ? AND octet_length(reasoning) > 0";
        for id in session.ids() {
            let count: u32 = database.connection.query_row(sql, [id.as_str()], |row| row.get(0))?;
            transcript.reasonings += count as usize;
        }
    }
    for id in &session.sub_agents {
        let sub_agent = read_segments(database, [id].into_iter(), depth)?.0;
        transcript.bytes += sub_agent.bytes;
        if depth == Depth::Everything {
            let call = calls::starter(&transcript.tool_calls, &sub_agent);
            transcript.sub_agents.push(SubAgent { id: id.clone(), call, transcript: sub_agent });
        }
    }
    Ok(transcript)
}

/// With the transcript, for each of its messages the id of the row that holds its last copy.
pub fn read_segments<'a>(
    database: &Database<'_>,
    ids: impl Iterator<Item = &'a SessionId>,
    depth: Depth,
) -> Result<(Transcript, Vec<i64>)> {
    // SQLite knows a cell's length without loading it.
    let cells = COLUMNS.map(|column| database.schema.messages.or_null(column));
    let bounded = cells.map(|cell| match cell {
        "content" | "tool_calls" | "display_metadata" | "codex_message_items" => {
            format!("CASE WHEN octet_length({cell}) <= {LARGEST_MESSAGE} THEN {cell} END")
        }
        _ => cell.into(),
    });
    let lengths = [2, 3, 11].map(|at| format!("coalesce(octet_length({}), 0)", cells[at]));
    // The subquery sorts ids, where a plain ORDER BY would sort whole rows.
    let mut statement = database.connection.prepare_cached(&format!(
        "SELECT {}, max({}) FROM messages WHERE id IN (SELECT id FROM messages WHERE session_id = ?) ORDER BY id",
        bounded.join(", "),
        lengths.join(", "),
    ))?;
    let mut reading = Reading {
        depth,
        segment: 0,
        in_review: false,
        items: Vec::new(),
        rows: Vec::new(),
        calls: Calls::default(),
        retired_calls: Calls::default(),
        attached: HashMap::new(),
        restated: Vec::new(),
        summaries: HashMap::new(),
        transcript: Transcript::default(),
    };
    for (segment, id) in ids.enumerate() {
        reading.segment = segment;
        let first = reading.items.len();
        let mut rows = statement.query([id.as_str()])?;
        while let Some(row) = rows.next()? {
            reading.add(row);
            reading.rows.resize(reading.items.len(), row.get(0).unwrap_or_default());
        }
        if !database.schema.messages.has("active") {
            snapshot::retire_undone(&database.store.home, id, &mut reading.items[first..]);
        }
    }
    Ok(reading.finish())
}

struct Reading {
    depth: Depth,
    segment: usize,
    in_review: bool,
    items: Vec<Item>,
    /// For each item, the id of its row.
    rows: Vec<i64>,
    /// Their positions count items so far.
    calls: Calls,
    /// Those of rows that were taken back, or replaced by a later copy.
    retired_calls: Calls,
    /// By item, how many attachments it has. Those of a copy do not count.
    attached: HashMap<usize, usize>,
    /// The items in which a compaction says the unfinished request again.
    restated: Vec<usize>,
    /// By item, the text of a summary.
    summaries: HashMap<usize, String>,
    transcript: Transcript,
}

impl Reading {
    /// The numbers are positions in [`COLUMNS`].
    fn add(&mut self, row: &rusqlite::Row<'_>) {
        let largest = number(row, COLUMNS.len()).unwrap_or_default() as u64;
        let mut stored = text(row, 2).unwrap_or_default();
        if largest > LARGEST_MESSAGE {
            let left_out = format!("{} left out, as too large to show", format::size(largest));
            let is_output = text(row, 1).as_deref() == Some("tool");
            let warn = if is_output { Self::warn_of_tool } else { Self::warn };
            warn(self, row, &format!("has {left_out}"));
            self.transcript.bytes += largest;
            stored.to_mut().push_str(&format!("[{left_out}]"));
        }
        let calls = text(row, 3).unwrap_or_default();
        self.transcript.bytes += (stored.len() + calls.len()) as u64;
        let state = match (number(row, 6) != Some(0.0), flag(row, 7)) {
            (true, _) => MessageState::Active,
            (false, true) => MessageState::Compacted,
            (false, false) => MessageState::Retired,
        };
        let time = number(row, 5).and_then(Time::from_seconds);
        let segment = self.segment;
        let item = |said| Item { said, time, segment, state };
        let mut attached = content::count_attachments(&stored);
        let role = match text(row, 1).as_deref() {
            Some("user") => Role::User,
            Some("assistant") => Role::Assistant,
            Some("tool") => {
                self.add_result(text(row, 4).as_deref(), &stored, item);
                self.transcript.count_attachments(attached);
                return self.transcript.count_dropped(Dropped::Tool);
            }
            Some("system" | "session_meta" | "developer") => {
                return self.transcript.count_dropped(Dropped::Injected);
            }
            _ => {
                self.warn(row, "has an unknown role and was skipped");
                return self.transcript.count_dropped(Dropped::Unreadable);
            }
        };

        let mut whole = content::decode(&stored);
        if whole.is_empty() && role == Role::Assistant {
            whole =
                text(row, 11).map(|items| content::decode_items(&items)).unwrap_or_default().into();
        }
        let merged = content::beside_summary(&whole, flag(row, 8));
        if merged.is_some() {
            if self.depth == Depth::Everything && state != MessageState::Retired {
                self.summaries.insert(self.items.len(), content::summary(&whole).into());
            }
            self.items.push(item(None));
            self.transcript.count_dropped(Dropped::Summary);
        }
        let said = merged.unwrap_or(&whole);
        let restated = content::restated(said).filter(|_| role == Role::User || merged.is_some());
        let (role, said) = restated.map_or((role, said), |request| (Role::User, request));
        if role == Role::User {
            self.in_review = content::is_review(said);
        }
        let unspoken = merged.is_none()
            && (text(row, 9).is_some_and(|kind| UNSPOKEN.contains(&&*kind))
                || text(row, 10).is_some_and(|metadata| is_model_only(&metadata)));
        if said.trim().is_empty() {
            if merged.is_none() {
                self.transcript.count_dropped(if calls.is_empty() {
                    Dropped::Blank
                } else {
                    Dropped::Tool
                });
            }
        } else {
            let said = match role {
                _ if unspoken || self.in_review => None,
                Role::User => content::typed(said),
                Role::Assistant => Some(content::without_memory(said).into_owned()),
            };
            match said.filter(|said| !said.is_empty()) {
                Some(said) => {
                    if restated.is_some() {
                        self.restated.push(self.items.len());
                    }
                    if attached > 0 {
                        self.attached.insert(self.items.len(), std::mem::take(&mut attached));
                    }
                    self.items.push(item(Some((role, said))));
                }
                None => self.transcript.count_dropped(Dropped::Injected),
            }
        }
        self.transcript.count_attachments(attached);
        if !calls.is_empty() && !self.in_review {
            match serde_json::from_str::<Option<Vec<Value>>>(&calls) {
                Ok(calls) => self.add_calls(calls.unwrap_or_default(), state, time),
                Err(cause) if cause.to_string().starts_with("recursion limit") => {
                    self.warn_of_tool(row, "has tool calls that are nested too deeply");
                }
                Err(_) => {
                    self.add_calls(vec![serde_json::json!({"arguments": calls})], state, time)
                }
            }
        }
    }

    fn warn_of_tool(&mut self, row: &rusqlite::Row<'_>, problem: &str) {
        let id = text(row, 0).unwrap_or_default();
        self.transcript.tool_warnings.push(format!("message {id} {problem}"));
    }

    fn warn(&mut self, row: &rusqlite::Row<'_>, problem: &str) {
        let id = text(row, 0).unwrap_or_default();
        self.transcript.warnings.push(format!("message {id} {problem}"));
    }

    fn add_calls(&mut self, stored: Vec<Value>, state: MessageState, time: Option<Time>) {
        let (items, segment) = (&self.items, self.segment);
        let calls =
            if state == MessageState::Retired { &mut self.retired_calls } else { &mut self.calls };
        let may_repeat = |position: usize| {
            let mut since = items[position..].iter().rev().take(200);
            since.any(|it| it.said.is_none() || it.state != state || it.segment != segment)
        };
        for call in stored {
            calls.add(call, (items.len(), time), self.depth, may_repeat);
        }
    }

    fn add_result(
        &mut self,
        call: Option<&str>,
        output: &str,
        item: impl Fn(Option<(Role, String)>) -> Item,
    ) {
        let output = content::decode(output);
        let is_retired = item(None).state == MessageState::Retired;
        let calls = if is_retired { &mut self.retired_calls } else { &mut self.calls };
        let reply = calls.end(call.unwrap_or_default(), &output, self.items.len(), self.depth);
        self.items.extend(reply.map(|reply| item(Some((Role::User, reply)))));
        if memchr::memmem::find(output.as_bytes(), content::OUT_OF_BAND.as_bytes()).is_some() {
            for said in content::out_of_band(&output) {
                self.items.push(item(Some((Role::User, said.to_owned()))));
            }
        }
    }

    /// Each message stands where its first copy does, and shares the fate of its last.
    fn finish(self) -> (Transcript, Vec<i64>) {
        let Self { items, mut rows, mut transcript, segment: tip, attached, restated, .. } = self;
        let origins = replay::origins(&items, &restated);
        let mut fates: Vec<_> = items.iter().map(|item| (item.state, item.segment)).collect();
        for (copy, &origin) in origins.iter().enumerate() {
            fates[origin] = fates[copy];
            rows[origin] = rows[copy];
        }
        let mut sources = Vec::new();
        let mut retired_calls = self.retired_calls.list.into_iter().peekable();
        let mut messages_before = Vec::with_capacity(items.len() + 1);
        for (at, item) in items.into_iter().enumerate() {
            messages_before.push(transcript.messages.len());
            let calls = std::iter::from_fn(|| retired_calls.next_if(|it| it.position <= at + 1));
            let calls: Vec<ToolCall> = calls.collect();
            transcript.add_compaction(self.summaries.get(&at).map_or("", String::as_str));
            let Some((role, text)) = item.said else { continue };
            match fates[at] {
                _ if origins[at] != at => transcript.count_dropped(Dropped::Replayed),
                (MessageState::Retired, _) => {
                    transcript.drop_undone(Message { role, text, time: item.time, active: false });
                    if let Some(branch) = transcript.branches.last_mut() {
                        calls.into_iter().for_each(|call| _ = branch.transcript.add_call(call));
                    }
                }
                fate => {
                    let active = fate == (MessageState::Active, tip);
                    transcript.messages.push(Message { role, text, time: item.time, active });
                    transcript.count_attachments(attached.get(&at).copied().unwrap_or(0));
                    sources.push(rows[at]);
                }
            }
        }
        messages_before.push(transcript.messages.len());
        transcript.tool_calls = self.calls.list;
        transcript.tool_calls.iter_mut().for_each(|it| it.position = messages_before[it.position]);
        tools::close(&mut transcript.tool_calls);
        transcript.branches.iter_mut().for_each(|it| tools::close(&mut it.transcript.tool_calls));
        (transcript, sources)
    }
}

/// The metadata is JSON, sometimes encoded twice.
fn is_model_only(metadata: &str) -> bool {
    match serde_json::from_str(metadata) {
        Ok(Value::String(inner)) => is_model_only(&inner),
        Ok(metadata) => !matches!(metadata["model_only"], Value::Null | Value::Bool(false)),
        Err(_) => false,
    }
}
