//! Brings a session that was deleted from OpenCode 1 back into a store that has been upgraded
//! since. OpenCode 2 copies old sessions only once, so we write its rows ourselves. The old rows
//! come back too, as the upgrade would have left them.

use std::collections::HashMap;

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use rusqlite::OptionalExtension;
use serde_json::{Value as Json, json};

use super::Database;
use super::contents::{Contents, EVENT_COUNTS, new_table, set};
use crate::session::{Order, Result};
use crate::store::rows::{SavedRow, Table, Value};

/// OpenCode 2 has these in another form, or has no use for them.
const DROPPED_COLUMNS: [&str; 3] = ["permission", "revert", "time_compacting"];
/// The upgrade empties these, or gives them another meaning.
const DROPPED_TABLES: [&str; 3] = ["event", EVENT_COUNTS, "session_message"];

pub fn to_layout_two(database: &Database<'_>, old: Contents) -> Result<Contents> {
    let mut sessions = Table { name: "session_v2".into(), ..old.sessions.clone() };
    let columns = ["id", "session_id", "type", "seq", "time_created", "time_updated", "data"];
    let (mut messages, mut counts) = (Vec::new(), Vec::new());
    let mut projects = old.projects.clone();
    let history = History::of(&old);
    for (at, row) in old.sessions.rows.iter().enumerate() {
        DROPPED_COLUMNS.iter().for_each(|column| set(&mut sessions, at, column, Value::Null));
        refile(database, &mut projects, &mut sessions, at)?;
        let id = old.sessions.cell(row, "id");
        let converted = history.converted(id, &parsed(old.sessions.cell(row, "revert")));
        counts.push([id.clone(), Value::Integer(converted.len() as i64 - 1)]);
        for (seq, Message { id: own_id, source, kind, data }) in (0..).zip(converted) {
            let cell = |column| history.messages.cell(source, column).clone();
            messages.push([
                own_id,
                id.clone(),
                Value::text(kind),
                Value::Integer(seq),
                cell("time_created"),
                cell("time_updated"),
                Value::text(&data.to_string()),
            ]);
        }
    }
    let mut dependents = vec![
        new_table(EVENT_COUNTS, ["aggregate_id", "seq"], counts),
        new_table("session_message", columns, messages),
    ];
    if database.has_old_tables() {
        let stays = |it: &Table| database.has(&it.name) && !DROPPED_TABLES.contains(&&*it.name);
        dependents.extend([old.sessions].into_iter().chain(old.dependents).filter(stays));
    }
    Ok(Contents { projects, sessions, dependents, diffs: old.diffs })
}

/// OpenCode 1 had one project for all folders outside a repository. OpenCode 2 has one for each.
/// Its picker shows only the current project's sessions.
fn refile(
    database: &Database<'_>,
    projects: &mut Table,
    sessions: &mut Table,
    at: usize,
) -> Result<()> {
    let cell = |column| sessions.cell(&sessions.rows[at], column);
    let is_global = |id: &Value| id.as_str() == Some("global");
    let global = projects.rows.iter().find(|row| is_global(projects.cell(row, "id")));
    let (true, Some(global), Some(folder)) =
        (is_global(cell("project_id")), global, cell("directory").as_str())
    else {
        return Ok(());
    };
    let sql = "SELECT id FROM project WHERE worktree = ?";
    let known = database.connection.query_row(sql, [folder], |row| row.get(0)).optional()?;
    let id = known.unwrap_or_else(|| Value::text(&sha1(&format!("directory:{folder}"))));
    let (row, last) = (SavedRow { rowid: None, ..global.clone() }, projects.rows.len());
    projects.rows.push(row);
    set(projects, last, "id", id.clone());
    set(projects, last, "worktree", Value::text(folder));
    set(sessions, at, "project_id", id);
    set(sessions, at, "path", Value::text(""));
    Ok(())
}

pub fn sha1(text: &str) -> String {
    let hash = digest(&SHA1_FOR_LEGACY_USE_ONLY, text.as_bytes());
    hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// For the second message that is made of one old row. The first 16 characters hold the time.
fn second_id(first: &str) -> Value {
    Value::text(&format!("{first:.16}{:.14}", sha1(first)))
}

struct Message<'a> {
    id: Value,
    /// The old row.
    source: &'a SavedRow,
    kind: &'static str,
    data: Json,
}

struct History<'a> {
    messages: &'a Table,
    /// By their message's id, in order, each with its own id.
    parts: HashMap<&'a str, Vec<(Option<&'a str>, Json)>>,
}

impl<'a> History<'a> {
    fn of(old: &'a Contents) -> Self {
        static NONE: Table = Table { name: String::new(), columns: Vec::new(), rows: Vec::new() };
        let named = |name| old.dependents.iter().find(|it| it.name == name).unwrap_or(&NONE);
        let (table, mut parts) = (named("part"), HashMap::<_, Vec<_>>::new());
        for row in &table.rows {
            let message = table.cell(row, "message_id").as_str().unwrap_or_default();
            let part = (table.cell(row, "id").as_str(), parsed(table.cell(row, "data")));
            parts.entry(message).or_default().push(part);
        }
        parts.values_mut().for_each(|parts| parts.order_by_key(|(id, _)| *id));
        Self { messages: named("message"), parts }
    }

    /// One session's new messages.
    fn converted(&self, session: &Value, revert: &Json) -> Vec<Message<'a>> {
        let table = self.messages;
        let id = |row| table.cell(row, "id").as_str().unwrap_or_default();
        let time = |row| match table.cell(row, "time_created") {
            Value::Integer(time) => *time,
            _ => 0,
        };
        let mut rows: Vec<_> =
            table.rows.iter().filter(|row| table.cell(row, "session_id") == session).collect();
        rows.order_by_key(|row| (time(row), id(row)));
        if let Some(cut) = rows.iter().position(|row| revert["messageID"] == id(row)) {
            rows.truncate(cut + usize::from(revert["partID"].is_string()));
        }
        let (mut converted, mut request) = (Vec::new(), &Json::Null);
        for row in rows {
            let parts = self.parts.get(id(row)).into_iter().flatten();
            let stands = |id: Option<&str>| id.is_none() || id != revert["partID"].as_str();
            let parts: Vec<&Json> = parts.take_while(|it| stands(it.0)).map(|it| &it.1).collect();
            let info = parsed(table.cell(row, "data"));
            request = of_type(&parts, "compaction").next().unwrap_or(request);
            let messages = match info["role"].as_str() {
                Some("user") => prompt(&parts),
                Some("assistant") if info["summary"] == true => {
                    Vec::from_iter(summary(&info, &parts, request))
                }
                Some("assistant") => vec![("assistant", reply(&info, &parts, time(row)))],
                _ => Vec::new(),
            };
            for (at, (kind, mut data)) in messages.into_iter().enumerate() {
                data["time"]["created"] = time(row).into();
                let id = if at == 0 { table.cell(row, "id").clone() } else { second_id(id(row)) };
                converted.push(Message { id, source: row, kind, data });
            }
        }
        converted
    }
}

fn of_type<'a>(parts: &[&'a Json], kind: &str) -> impl Iterator<Item = &'a Json> {
    parts.iter().copied().filter(move |part| part["type"] == kind && part["ignored"] != true)
}

fn joined<'a>(parts: impl Iterator<Item = &'a Json>) -> String {
    parts.filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n\n")
}

/// What the user sent, then what OpenCode added to it, such as the text of an attached file.
fn prompt(parts: &[&Json]) -> Vec<(&'static str, Json)> {
    let (mut typed, mut files) = (Vec::new(), Vec::new());
    for part in parts.iter().filter(|part| part["ignored"] != true) {
        match part["type"].as_str() {
            Some("text") if part["synthetic"] != true => {
                typed.extend(part["text"].as_str().map(String::from));
            }
            Some("file") => match inline_file(part) {
                Some(file) => files.push(file),
                None => typed.push(unavailable(part)),
            },
            _ => {}
        }
    }
    let text = typed.join("\n\n");
    let added = joined(of_type(parts, "text").filter(|part| part["synthetic"] == true));
    let is_sent = !text.is_empty() || !files.is_empty();
    let sent = is_sent.then(|| ("user", json!({"text": text, "files": files})));
    let added = (!added.is_empty()).then(|| ("synthetic", json!({ "text": added })));
    sent.into_iter().chain(added).collect()
}

fn inline_file(part: &Json) -> Option<Json> {
    let (_, data) = part["url"].as_str()?.strip_prefix("data:")?.split_once(";base64,")?;
    let (mime, name) = (part["mime"].as_str()?, part["filename"].as_str().unwrap_or("file"));
    Some(json!({"data": data, "mime": mime, "name": name, "source": {"type": "inline"}}))
}

/// The words that the upgrade leaves for a file whose bytes are not in the store.
fn unavailable(part: &Json) -> String {
    let name = part["filename"].as_str().or(part["url"].as_str()).unwrap_or("file");
    let mime = part["mime"].as_str().unwrap_or("unknown");
    format!("[Attachment unavailable after migration: {name} ({mime})]")
}

/// `request` is the part that asked for it.
fn summary(info: &Json, parts: &[&Json], request: &Json) -> Option<(&'static str, Json)> {
    let reason = if request["auto"] == true { "auto" } else { "manual" };
    let summary = joined(of_type(parts, "text"));
    let is_whole = info["error"].is_null() && !summary.is_empty();
    let mut data = json!({"status": "completed", "reason": reason, "summary": summary});
    if let Some(kept) = request["tail_start_id"].as_str() {
        data["metadata"] = json!({ "keepID": kept });
    }
    is_whole.then_some(("compaction", data))
}

/// Reasoning is left out: its provider's signature has another form now.
fn reply(info: &Json, parts: &[&Json], time: i64) -> Json {
    let piece = |part: &&Json| match part["type"].as_str()? {
        "text" => Some(json!({"type": "text", "text": part["text"].as_str()?})),
        "tool" => Some(json!({
            "type": "tool", "id": part["callID"].as_str()?, "name": part["tool"].as_str()?,
            "state": tool_state(&part["state"]), "time": {"created": time},
        })),
        _ => None,
    };
    let word = |field: &str| info[field].as_str().unwrap_or("unknown");
    json!({
        "agent": info["agent"].as_str().unwrap_or("build"),
        "model": {"providerID": word("providerID"), "id": word("modelID")},
        "content": parts.iter().filter_map(piece).collect::<Vec<_>>(),
        "time": {"completed": info["time"]["completed"].as_i64().unwrap_or(time)},
    })
}

fn tool_state(state: &Json) -> Json {
    let input = state["input"].as_object().cloned().unwrap_or_default();
    let Some(output) = state["output"].as_str() else {
        let message = state["error"].as_str().unwrap_or("It was interrupted");
        let error = json!({"type": "tool.execution", "message": message});
        return json!({"status": "error", "input": input, "error": error});
    };
    // OpenCode had taken this output out of the model's context.
    let output = if state["time"]["compacted"].is_null() { output } else { "[cleared]" };
    let file = |file: &Json| {
        Some(json!({"type": "file", "uri": file["url"].as_str()?, "mime": file["mime"].as_str()?}))
    };
    let files = state["attachments"].as_array().into_iter().flatten().filter_map(file);
    let content: Vec<_> =
        [json!({"type": "text", "text": output})].into_iter().chain(files).collect();
    json!({"status": "completed", "input": input, "content": content})
}

/// Null if it is not JSON.
fn parsed(cell: &Value) -> Json {
    let (Value::Text(bytes) | Value::Blob(bytes)) = cell else { return Json::Null };
    let text = String::from_utf8_lossy(bytes);
    let mended = |_| serde_json::from_str(&without_surrogates(&text));
    serde_json::from_str(&text).or_else(mended).unwrap_or_default()
}

/// JavaScript writes half an emoji as an escape, which serde refuses.
fn without_surrogates(json: &str) -> String {
    let mut mended = json.to_owned();
    for (at, _) in json.match_indices("\\ud") {
        let code = json.get(at + 2..at + 6).and_then(|hex| u32::from_str_radix(hex, 16).ok());
        if code.is_some_and(|code| char::from_u32(code).is_none()) {
            mended.replace_range(at + 2..at + 6, "fffd");
        }
    }
    mended
}
