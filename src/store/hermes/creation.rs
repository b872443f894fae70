//! The rows of a new session: a parked one, or a fork.

mod history;

use serde_json::{Map, json};

use self::history::History;
use super::contents::Contents;
use super::{Database, content, home, listing};
use crate::session::{Change, Error, Result, Session, SessionId, text};
use crate::store::Refusal;
use crate::store::operation::Creation;
use crate::store::rows::{SavedRow, Table, Value};

/// The member of `model_config` that names the model which a session was parked on.
pub const PARKED_ON: &str = "_parked_on";
/// What later versions need beside the model's name to resume on it.
const ROUTE: [&str; 3] = ["provider", "base_url", "api_mode"];

/// A new row of `sessions`. Columns that the store lacks are left out.
type Cells = Vec<(&'static str, Value)>;

/// The rows that carry out a park or a fork, and what the dry run should say of them.
pub fn rows(
    database: &Database<'_>,
    change: &Change,
    creation: Creation<'_>,
) -> Result<(Contents, Vec<String>)> {
    let now = database.store.environment.now().seconds();
    let (mut cells, history) = match creation {
        Creation::Park { model, provider, cwd } => {
            let members = [(PARKED_ON, model), ("provider", provider)].into_iter();
            let config = members.filter_map(|(name, value)| Some((name.into(), json!(value?))));
            let cells = vec![
                ("model", text_or_null(model)),
                ("model_config", object_or_null(config.collect())),
                ("cwd", text_or_null(cwd.and_then(|cwd| cwd.to_str()))),
            ];
            (cells, History::empty(database, &change.key.id, now)?)
        }
        Creation::Carry(carried) => {
            let mut history = History::empty(database, &change.key.id, now)?;
            carried.messages_for(content::is_mistaken).for_each(|it| history.say(&it, true));
            history.close(None);
            if !database.schema.sessions.has("cwd") {
                history.notes.push("this release of Hermes keeps no folder".into());
            }
            // With no model named, Hermes goes on with the one that is configured.
            let cwd = carried.folder(&database.store.environment);
            let branch = text_or_null(carried.branch.as_deref());
            (vec![("cwd", text_or_null(cwd.to_str())), ("git_branch", branch)], history)
        }
        Creation::Fork { from, at, focus } => {
            let original = original(database, from, change.title.as_deref())?;
            let mut history = History::empty(database, &change.key.id, now)?;
            history.carry(database, &original, at)?;
            history.close(focus);
            (inherited(database, &original)?, history)
        }
    };
    let profile = database.store.id.profile().filter(|name| *name != home::DEFAULT_PROFILE);
    let (messages, tool_calls) = history.counts();
    cells.extend([
        ("id", Value::text(change.key.id.as_str())),
        ("source", Value::text("cli")),
        ("started_at", Value::Real(now)),
        ("last_activity_at", Value::Real(now)),
        ("profile_name", text_or_null(profile)),
        ("title", text_or_null(change.title.as_deref())),
        ("title_source", text_or_null(change.title.as_ref().map(|_| "user"))),
        ("message_count", Value::Integer(messages)),
        ("tool_call_count", Value::Integer(tool_calls)),
        // A long fork is hidden by one of these until it is whole.
        ("archived", Value::Integer(0)),
        ("hidden", Value::Integer(0)),
    ]);
    cells.retain(|(column, _)| database.schema.sessions.has(column));
    let (columns, values) = cells.into_iter().map(|(name, value)| (name.to_owned(), value)).unzip();
    let sessions =
        Table { name: "sessions".into(), columns, rows: vec![SavedRow { rowid: None, values }] };
    let History { messages, cut_at_nul, notes, .. } = history;
    Ok((Contents { sessions, messages, cut_at_nul, ..Contents::default() }, notes))
}

/// The session to fork, provided that its name would go on resuming it.
fn original(database: &Database<'_>, id: &SessionId, new_title: Option<&str>) -> Result<Session> {
    let original = listing::family(database, id)?.ok_or(Refusal::OriginalGone)?.session;
    let new_title = new_title.unwrap_or_default().to_ascii_lowercase();
    let is_captured =
        |title: &&str| new_title.starts_with(&format!("{} #", title.to_ascii_lowercase()));
    if let Some(title) = original.titles().find(is_captured) {
        let message = format!(
            "under that title, `hermes -c {}` would open the fork instead of the original",
            text::quoted(title)
        );
        return Err(Error::refused(message).hint("choose a title without the \" #\""));
    }
    Ok(original)
}

/// What a fork takes from its original's row. Routing, usage and markers stay behind.
fn inherited(database: &Database<'_>, original: &Session) -> Result<Cells> {
    let id = Value::text(original.id.as_str());
    let table = Table::read(&database.connection, "sessions", "id", std::slice::from_ref(&id))?;
    let cell = |column| table.values(column).pop().unwrap_or(Value::Null);
    let stored = cell("model_config");
    let stored: serde_json::Value =
        stored.as_str().and_then(|config| serde_json::from_str(config).ok()).unwrap_or_default();
    let route = stored.get("gateway_runtime").unwrap_or(&stored);
    let mut config: Map<_, _> =
        ROUTE.iter().filter_map(|&name| Some((name.into(), route.get(name)?.clone()))).collect();
    let mut cells = vec![
        ("model", text_or_null(original.model.as_deref())),
        ("cwd", text_or_null(original.cwd.as_deref().and_then(|cwd| cwd.to_str()))),
        ("git_branch", cell("git_branch")),
        ("git_repo_root", cell("git_repo_root")),
    ];
    // The marker came with the column `archived`. Before it, a child of an open session is unlisted.
    if database.schema.sessions.has("archived") {
        config.insert("_branched_from".into(), json!(original.id));
        cells.push(("parent_session_id", id));
    }
    cells.push(("model_config", object_or_null(config)));
    Ok(cells)
}

fn text_or_null(text: Option<&str>) -> Value {
    text.map_or(Value::Null, Value::text)
}

fn object_or_null(members: Map<String, serde_json::Value>) -> Value {
    if members.is_empty() { Value::Null } else { Value::text(&json!(members).to_string()) }
}
