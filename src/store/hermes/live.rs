//! Firm signs that Hermes is using a session. A missing end time is not one.

use std::collections::HashMap;

use serde_json::Value;

use super::Database;
use crate::disk;
use crate::session::{Result, SessionId};
use crate::store::process;
use crate::store::sqlite::{number, text};

type Signs = HashMap<SessionId, String>;

pub fn signs(database: &Database<'_>) -> Result<Signs> {
    let mut signs = Signs::new();
    if database.schema.has_runtime() {
        unfinished_work(database, &mut signs)?;
    } else if gateway_runs(database) {
        routes(database, &mut signs)?;
    }
    registry(database, &mut signs);
    leases(database, "compression_locks", "session_id", "being compressed", &mut signs)?;
    leases(database, "session_turn_leases", "conversation_id", "a turn is running", &mut signs)?;
    Ok(signs)
}

fn read_json(database: &Database<'_>, name: &str) -> Value {
    let text = disk::read_text(&database.store.home.join(name));
    text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
}

fn registry(database: &Database<'_>, signs: &mut Signs) {
    let registry = read_json(database, "runtime/active_sessions.json");
    for entry in registry.as_array().or(registry["entries"].as_array()).into_iter().flatten() {
        if let Some((id, pid)) = entry["session_id"].as_str().zip(entry["pid"].as_i64())
            && process::exists_since(pid, entry["process_start_time"].as_f64())
        {
            signs.insert(id.into(), format!("open in Hermes (process {pid})"));
        }
    }
}

fn leases(
    database: &Database<'_>,
    table: &str,
    key: &str,
    sign: &str,
    signs: &mut Signs,
) -> Result<()> {
    if !database.schema.has(table) {
        return Ok(());
    }
    let now = database.store.environment.now().seconds();
    let mut statement = database
        .connection
        .prepare_cached(&format!("SELECT {key}, holder, expires_at FROM {table}"))?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        let holder = text(row, 1).unwrap_or_default();
        let pid = holder.split(':').find_map(|part| part.strip_prefix("pid=")?.parse().ok());
        if number(row, 2).is_some_and(|expiry| expiry > now) && pid.is_none_or(process::exists) {
            signs.insert(text(row, 0).unwrap_or_default().into(), sign.into());
        }
    }
    Ok(())
}

fn unfinished_work(database: &Database<'_>, signs: &mut Signs) -> Result<()> {
    for (table, key) in
        [("session_admissions", "target_session_id"), ("worker_executions", "session_id")]
    {
        if database.schema.has(table) {
            let sql = format!("SELECT {key} FROM {table} WHERE status IS NOT 'terminal'");
            for id in texts(database, &sql)? {
                signs.insert(id.into(), "Hermes has work queued or running in it".into());
            }
        }
    }
    Ok(())
}

/// The file holds a bare number, or a record with one.
fn gateway_runs(database: &Database<'_>) -> bool {
    let record = read_json(database, "gateway.pid");
    record.as_i64().or(record["pid"].as_i64()).is_some_and(process::exists)
}

fn routes(database: &Database<'_>, signs: &mut Signs) -> Result<()> {
    let mut entries: Vec<Value> = match read_json(database, "sessions/sessions.json") {
        Value::Object(routes) => routes.into_values().collect(),
        _ => Vec::new(),
    };
    if database.schema.has("gateway_routing") {
        let stored = texts(database, "SELECT entry_json FROM gateway_routing")?;
        entries.extend(stored.iter().filter_map(|entry| serde_json::from_str(entry).ok()));
    }
    for id in entries.iter().filter_map(|entry| entry["session_id"].as_str()) {
        signs.insert(id.into(), "the running gateway sends a chat to it".into());
    }
    Ok(())
}

fn texts(database: &Database<'_>, sql: &str) -> Result<Vec<String>> {
    let mut statement = database.connection.prepare_cached(sql)?;
    let found = statement.query_map([], |row| Ok(text(row, 0).unwrap_or_default().into_owned()))?;
    Ok(found.collect::<Result<_, _>>()?)
}
