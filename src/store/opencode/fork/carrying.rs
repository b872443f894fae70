//! The rows of a session that is carried over from another agent.

use rusqlite::OptionalExtension;
use serde_json::{Value as Json, json};

use super::{narrowed, new_id, ticks};
use crate::session::{Change, History, Message, Result, Role, SessionId, Time};
use crate::store::opencode::connect::CONNECTOR;
use crate::store::opencode::contents::{self, Contents, EVENT_COUNTS, new_table};
use crate::store::opencode::relocation::Project;
use crate::store::opencode::{Database, Layout, listing, upgrade};
use crate::store::rows::{Table, Value};

/// OpenCode's default mode.
const AGENT: &str = "build";

/// OpenCode 1 shows no message unless each names a model, and goes on with the last that was named.
struct Model {
    provider: String,
    id: String,
}

pub fn rows(database: &Database<'_>, change: &Change, history: &History) -> Result<Contents> {
    let (id, environment) = (&change.key.id, &database.store.environment);
    let (now, cwd, layout) = (environment.now(), history.folder(environment), database.layout);
    contents::require_ids_free(database, std::slice::from_ref(id))?;
    if layout == Layout::Two {
        upgrade::require_finished(database)?;
    }
    let project = Project::of(database, cwd)?;
    let title = change.title.clone().unwrap_or_else(|| listing::placeholder(now));
    let below = cwd.strip_prefix(&project.top).unwrap_or(cwd);
    let cells = [
        ("id", Value::text(id.as_str())),
        ("project_id", Value::text(&project.id)),
        // It names the file of the session's plan, so no other session may have it.
        ("slug", Value::text(&id.as_str().to_lowercase().replace('_', "-"))),
        ("directory", Value::text(&cwd.to_string_lossy())),
        ("path", Value::text(&below.to_string_lossy())),
        ("title", Value::text(&title)),
        ("version", latest(database, "version")?.unwrap_or_else(|| Value::text("0.0.0"))),
        ("time_created", Value::Integer(now.0 / 1000)),
        ("time_updated", Value::Integer(now.0 / 1000)),
    ];
    let sessions =
        narrowed(&one_row(layout.sessions(), cells), |it| database.has_column(layout, it));
    let projects = one_row("project", project.cells(now));
    let unknown = || Model { provider: "unknown".into(), id: "unknown".into() };
    let model = Model::usual(database)?.unwrap_or_else(unknown);
    let turns = Turns { session: id, model, history, now };
    let dependents = match layout {
        Layout::One => turns.in_layout_one(&json!({
            "cwd": cwd.to_string_lossy(), "root": project.top.to_string_lossy(),
        })),
        Layout::Two => turns.in_layout_two(),
    };
    Ok(Contents { projects, sessions, dependents, ..Contents::default() })
}

fn one_row<const WIDTH: usize>(table: &str, cells: [(&str, Value); WIDTH]) -> Table {
    new_table(table, cells.each_ref().map(|cell| cell.0), [cells.map(|cell| cell.1)])
}

/// This cell of the most recently used session that has one.
fn latest(database: &Database<'_>, column: &str) -> Result<Option<Value>> {
    if !database.has_column(database.layout, column) {
        return Ok(None);
    }
    let sql = format!(
        "SELECT {column} FROM {} WHERE {column} IS NOT NULL AND parent_id IS NULL
         ORDER BY time_updated DESC LIMIT 1",
        database.layout.sessions()
    );
    Ok(database.connection.query_row(&sql, [], |row| row.get(0)).optional()?)
}

impl Model {
    /// The one that a new session would get: that of the configuration, else the last used.
    fn usual(database: &Database<'_>) -> Result<Option<Self>> {
        let model =
            |(provider, id): (&str, &str)| Self { provider: provider.into(), id: id.into() };
        let setup = (CONNECTOR.setup)(&database.store.environment, None)?;
        let configured = setup.files.iter().rev().find_map(|file| {
            setup.syntax.read(file).ok()?["model"].as_str()?.split_once('/').map(model)
        });
        let used: Option<Json> =
            latest(database, "model")?.and_then(|it| serde_json::from_str(it.as_str()?).ok());
        let used = used.and_then(|it| it["providerID"].as_str().zip(it["id"].as_str()).map(model));
        Ok(configured.or(used))
    }
}

/// What the dry run should say.
pub fn note(database: &Database<'_>) -> Result<Option<String>> {
    let lacks_model = database.layout == Layout::One && Model::usual(database)?.is_none();
    Ok(lacks_model
        .then(|| "no model of OpenCode's is known, so choose one as you resume it".into()))
}

struct Turns<'a> {
    session: &'a SessionId,
    model: Model,
    history: &'a History,
    now: Time,
}

impl Turns<'_> {
    /// Each message with its place among ids, and its time in milliseconds. OpenCode compares ids
    /// to find the last message, and their clock starts again every two years. So they count up to
    /// the present, whatever the times are.
    fn each(&self) -> impl Iterator<Item = (&Message, i64, i64)> {
        let first = ticks(self.now) - self.history.messages.len() as i64;
        let messages = self.history.messages.iter().zip(first..);
        messages.map(|(message, tick)| (message, tick, message.time.unwrap_or(self.now).0 / 1000))
    }

    fn in_layout_one(&self, path: &Json) -> Vec<Table> {
        let Model { provider, id: model } = &self.model;
        let (mut messages, mut parts, mut previous) = (Vec::new(), Vec::new(), String::new());
        for (message, tick, millis) in self.each() {
            let info = match message.role {
                Role::User => json!({
                    "role": "user", "time": {"created": millis}, "agent": AGENT,
                    "model": {"providerID": provider, "modelID": model},
                }),
                Role::Assistant => json!({
                    "parentID": previous, "role": "assistant", "mode": AGENT, "agent": AGENT,
                    "path": path, "cost": 0, "tokens": no_tokens(), "modelID": model,
                    "providerID": provider, "time": {"created": millis, "completed": millis},
                    "finish": "stop",
                }),
            };
            previous = new_id("msg", tick);
            let [id, part, session] =
                [&previous, &new_id("prt", tick), self.session.as_str()].map(Value::text);
            let [info, text] = [info, json!({"type": "text", "text": message.text})]
                .map(|data| Value::text(&data.to_string()));
            let time = || Value::Integer(millis);
            parts.push([part, id.clone(), session.clone(), time(), time(), text]);
            messages.push([id, session, time(), time(), info]);
        }
        let columns = ["id", "message_id", "session_id", "time_created", "time_updated", "data"];
        vec![
            new_table(
                "message",
                ["id", "session_id", "time_created", "time_updated", "data"],
                messages,
            ),
            new_table("part", columns, parts),
        ]
    }

    fn in_layout_two(&self) -> Vec<Table> {
        let session = || Value::text(self.session.as_str());
        let row = |(seq, (message, tick, millis)): (i64, (&Message, i64, i64))| {
            let data = match message.role {
                Role::User => {
                    json!({"time": {"created": millis}, "text": message.text, "files": []})
                }
                Role::Assistant => json!({
                    "time": {"created": millis, "completed": millis}, "agent": AGENT,
                    "model": {"id": self.model.id, "providerID": self.model.provider},
                    "content": [{"type": "text", "text": message.text}], "finish": "stop",
                }),
            };
            [
                Value::text(&new_id("msg", tick)),
                session(),
                Value::text(message.role.name()),
                Value::Integer(seq),
                Value::Integer(millis),
                Value::Integer(millis),
                Value::text(&data.to_string()),
            ]
        };
        let columns = ["id", "session_id", "type", "seq", "time_created", "time_updated", "data"];
        // OpenCode numbers its next message from this.
        let last = Value::Integer(self.history.messages.len() as i64 - 1);
        vec![
            new_table(EVENT_COUNTS, ["aggregate_id", "seq"], [[session(), last]]),
            new_table("session_message", columns, (0..).zip(self.each()).map(row)),
        ]
    }
}

fn no_tokens() -> Json {
    json!({"input": 0, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}})
}
