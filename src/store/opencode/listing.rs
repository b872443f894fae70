//! Lists sessions, each with the sub-agents below it.

use std::collections::{HashMap, HashSet};

use rusqlite::{Params, Row};
use serde_json::Value;

use super::{Database, Layout};
use crate::session::{Fingerprint, Key, Order, Repository, Result, Session, SessionId, Time};
use crate::store::{Scan, sqlite};

const PLACEHOLDERS: [&str; 2] = ["New session - ", "Child session - "];
/// The columns that a listing shows, and that not every release has.
pub const OPTIONAL: &str = "time_archived model cost tokens_input tokens_output revert fork_session_id \
    tokens_reasoning tokens_cache_write tokens_cache_read";

/// One session's row, not yet joined by its sub-agents.
struct Listed {
    session: Session,
    parent: Option<SessionId>,
}

pub fn is_placeholder(title: &str) -> bool {
    PLACEHOLDERS
        .iter()
        .find_map(|start| title.strip_prefix(start))
        .and_then(Time::parse_rfc3339)
        .is_some()
}

/// The title of an untitled session.
pub fn placeholder(started_at: Time) -> String {
    format!("{}{}", PLACEHOLDERS[0], started_at.rfc3339())
}

pub fn time(row: &Row<'_>, column: usize) -> Option<Time> {
    Time::from_seconds(sqlite::number(row, column)? / 1e3)
}

pub fn all(database: &Database<'_>) -> Result<Scan> {
    let (rows, nameless) = select(database, "true", [])?;
    let warning = format!("{}: a session has no id", database.store.database.display());
    let ids: HashSet<SessionId> = rows.iter().map(|row| row.session.id.clone()).collect();
    let (mut sessions, mut children) = (Vec::new(), HashMap::<_, Vec<_>>::new());
    for Listed { session, parent } in rows {
        match parent.filter(|parent| ids.contains(parent)) {
            Some(parent) => children.entry(parent).or_default().push(session),
            None => sessions.push(session),
        }
    }
    for session in &mut sessions {
        adopt(session, |id| Ok(children.remove(id).unwrap_or_default()))?;
    }
    Ok(Scan { sessions, warnings: vec![warning; nameless], ..Scan::default() })
}

pub fn session(database: &Database<'_>, id: &SessionId) -> Result<Option<Session>> {
    let rows =
        |test: &str, id: &SessionId| select(database, test, [id.as_str()]).map(|rows| rows.0);
    sqlite::snapshot(&database.connection, || {
        let Some(Listed { mut session, parent }) = rows("s.id = ?", id)?.pop() else {
            return Ok(None);
        };
        if parent.map_or(Ok(false), |parent| exists(database, &parent))? {
            return Ok(None);
        }
        adopt(&mut session, |id| {
            Ok(rows("s.parent_id = ?", id)?.into_iter().map(|row| row.session).collect())
        })?;
        Ok(Some(session))
    })
}

pub fn exists(database: &Database<'_>, id: &SessionId) -> Result<bool> {
    Ok(database.layout_of(id)?.is_some())
}

/// Adds the sub-agents at every depth. A row has one parent, so none is met twice.
fn adopt(
    session: &mut Session,
    mut children_of: impl FnMut(&SessionId) -> Result<Vec<Session>>,
) -> Result<()> {
    let mut waiting = vec![session.id.clone()];
    while let Some(parent) = waiting.pop() {
        let mut children = children_of(&parent)?;
        children.order_by(|a, b| (a.started_at, &a.id).cmp(&(b.started_at, &b.id)));
        for child in children {
            session.stamp = Fingerprint::of(&(session.stamp, &child.id, child.stamp));
            session.last_active = session.last_active.max(child.last_active);
            session.tokens = session.tokens.saturating_add(child.tokens);
            session.cached_tokens = session.cached_tokens.saturating_add(child.cached_tokens);
            session.cost = session.cost.into_iter().chain(child.cost).reduce(|a, b| a + b);
            waiting.push(child.id.clone());
            session.sub_agents.push(child.id);
        }
    }
    Ok(())
}

/// The rows that pass the test, and how many of them have no id.
fn select(
    database: &Database<'_>,
    test: &str,
    values: impl Params + Copy,
) -> Result<(Vec<Listed>, usize)> {
    let mut rows = Vec::new();
    for (layout, counts) in database.sources()? {
        let sql = format!("{} WHERE {counts} AND {test}", query(database, layout));
        let mut statement = database.connection.prepare_cached(&sql)?;
        for row in statement.query_map(values, |row| Ok(listed(database, row)))? {
            rows.push(row?);
        }
    }
    let nameless = rows.iter().filter(|row| row.is_none()).count();
    Ok((rows.into_iter().flatten().collect(), nameless))
}

fn query(database: &Database<'_>, layout: Layout) -> String {
    let (sessions, messages) = (layout.sessions(), layout.messages());
    let optional = database.optional(layout, OPTIONAL);
    // The event log counts every write. Without it, only the last message is still written to.
    let events = match database.has("event_sequence") {
        true => "(SELECT seq FROM event_sequence WHERE aggregate_id = s.id)",
        false => "NULL",
    };
    let (newest_first, parts, replying_model) = match layout {
        Layout::One => (
            "time_created DESC, id DESC",
            "(SELECT count(*) || ' ' || max(time_updated) FROM part WHERE message_id = last.id)",
            "NULL",
        ),
        Layout::Two => (
            "seq DESC",
            "NULL",
            "(SELECT iif(json_valid(data), data -> 'model', NULL) FROM session_message
              WHERE session_id = s.id AND type = 'assistant' ORDER BY seq DESC LIMIT 1)",
        ),
    };
    let root = match database.has_worktrees && database.has_column(layout, "project_id") {
        true => "(SELECT worktree FROM project WHERE id = s.project_id)",
        false => "NULL",
    };
    let model = database.optional(layout, "model");
    format!(
        "SELECT s.id, parent_id, title, directory, s.time_created, s.time_updated,
                last.time_created, last.time_updated, {optional}, {events}, last.id,
                (SELECT count(*) FROM {messages} WHERE session_id = s.id), {parts},
                coalesce({model}, {replying_model}), {root}
         FROM {sessions} s LEFT JOIN {messages} last ON last.rowid =
             (SELECT rowid FROM {messages} WHERE session_id = s.id ORDER BY {newest_first} LIMIT 1)"
    )
}

fn listed(database: &Database<'_>, row: &Row<'_>) -> Option<Listed> {
    let text = |column| sqlite::text(row, column).filter(|text| !text.trim().is_empty());
    let number = |column| sqlite::number(row, column).unwrap_or_default();
    let (id, parent) = (SessionId::from(text(0)?), text(1).map(SessionId::from));
    let started_at = time(row, 4).unwrap_or_default();
    // A rename moves the session's own time, and a migration that of its messages.
    let last_written = time(row, 5).min(time(row, 7));
    let model = text(22).and_then(|json| serde_json::from_str::<Value>(&json).ok());
    let session = Session {
        key: Key { store: database.store.id.clone(), id: id.clone() },
        id,
        title: text(2).filter(|title| !is_placeholder(title)).map(Into::into),
        parent: text(14).map(Into::into),
        source: if parent.is_some() { "subagent" } else { "cli" }.into(),
        hidden: parent.is_some(),
        hidden_by_source: parent.is_some(),
        model: model.and_then(|model| model["id"].as_str().map(Into::into)),
        cwd: text(3).map(|folder| folder.as_ref().into()),
        started_at,
        last_active: time(row, 6).max(last_written).unwrap_or_default().max(started_at),
        archived: sqlite::flag(row, 8),
        tokens: [11, 12, 15, 16].map(number).iter().sum::<f64>() as u64,
        cached_tokens: number(17) as u64,
        // OpenCode writes 0 for a model whose price it does not know.
        cost: Some(number(10)).filter(|&cost| cost > 0.0),
        // The project of folders outside any repository has the root as its own.
        repository: text(23).filter(|root| root != "/").map(|root| Repository::Root(root.into())),
        stamp: Fingerprint::of(&[5, 7, 13, 18, 19, 20, 21].map(text)),
        ..Session::default()
    };
    Some(Listed { session, parent })
}
