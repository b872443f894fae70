//! What in a store keeps us from moving a session's rows safely. Each refusal names a safe change.

use std::sync::LazyLock;

use regex::Regex;

use super::Database;
use super::transcript::LARGEST_MESSAGE;
use crate::session::{Error, Result, SessionId, format};

/// In bytes. A delete holds the session in memory, and saves it as one record.
const LARGEST_SESSION: u64 = 500_000_000;
const ARCHIVE: &str = "archive it instead, or delete it in Hermes";

/// The triggers of Hermes's optional CJK index need a tokenizer that only Hermes loads.
pub fn require_indexes(database: &Database<'_>, instead: &str) -> Result<()> {
    let has = |event| database.schema.has(&format!("messages_fts_cjk_{event}"));
    if has("insert") || has("delete") {
        let message = "this store has a CJK search index that only Hermes can update";
        return Err(Error::refused(message).hint(instead));
    }
    Ok(())
}

/// What holds for every session of the store.
pub fn require_deletes(database: &Database<'_>) -> Result<()> {
    static DELETES: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"(?i-u)DELETE\s+FROM\s+["'`\[]?(\w+)"#).ok());
    require_indexes(database, ARCHIVE)?;
    // Unlike a foreign key, a trigger does not tell which rows it would take along.
    let sql = "SELECT name, sql FROM sqlite_schema
               WHERE type = 'trigger' AND sql LIKE '%DELETE ON%' AND name NOT LIKE 'messages_fts%'
               AND lower(tbl_name) IN ('sessions', 'messages', 'session_admissions',
                                       'worker_executions', 'worker_receipts')";
    let mut statement = database.connection.prepare_cached(sql)?;
    for trigger in statement.query_map([], |row| <(String, String)>::try_from(row))? {
        let (name, sql) = trigger?;
        let mut targets = DELETES.iter().flat_map(|deletes| deletes.captures_iter(&sql));
        if let Some(target) = targets.find(|target| !target[1].contains("_fts")) {
            let message =
                format!("the trigger {name} would delete rows of {} beyond any undo", &target[1]);
            return Err(Error::refused(message).hint(ARCHIVE));
        }
    }
    Ok(())
}

/// A message cannot be sliced, so indexing a huge one would hold the write lock for too long.
pub fn require_movable(database: &Database<'_>, ids: &[SessionId]) -> Result<()> {
    let bytes = ["content", "tool_calls", "reasoning", "api_content"].map(|column| {
        format!("coalesce(octet_length({}), 0)", database.schema.messages.or_null(column))
    });
    let mut statement = database.connection.prepare_cached(&format!(
        "SELECT coalesce(max({} + {}), 0), total({}) FROM messages WHERE session_id = ?",
        bytes[0],
        bytes[1],
        bytes.join(" + ")
    ))?;
    let (mut largest, mut total) = (0, 0);
    for id in ids {
        let sizes: (f64, f64) = statement.query_row([id.as_str()], |row| row.try_into())?;
        (largest, total) = (largest.max(sizes.0 as u64), total + sizes.1 as u64);
    }
    let limits = [("message", largest, LARGEST_MESSAGE), ("session", total, LARGEST_SESSION)];
    match limits.into_iter().find(|(_, size, limit)| size > limit) {
        Some((what, size, limit)) => {
            let (size, limit) = (format::size(size), format::size(limit));
            let message = format!("a {what} of {size} is over the {limit} that the trash takes");
            Err(Error::refused(message).hint(ARCHIVE))
        }
        None => Ok(()),
    }
}
