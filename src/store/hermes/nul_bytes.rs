//! Keeps the trigram index sound for messages that hold a NUL byte.
//!
//! SQLite before 3.48 indexes such a text only up to the NUL, and ours indexes all of it. An entry
//! must be removed as it was made, and put back as the SQLite that Hermes runs on expects it.

use rusqlite::{OptionalExtension, params_from_iter};

use super::Database;
use crate::session::Result;
use crate::store::rows::{self, SavedRow, Table, Value};
use crate::store::sqlite::quote;

const INDEX: &str = "messages_fts_trigram";
/// Exists where the index keeps its own copy of the text.
const COPY: &str = "messages_fts_trigram_content";

fn cut(text: &Value) -> Option<Value> {
    let Value::Text(bytes) = text else { return None };
    memchr::memchr(0, bytes).map(|at| Value::Text(bytes[..at].into()))
}

/// The ids of those messages that the index holds only up to their NUL.
pub fn find_cut(database: &Database<'_>, messages: &Table) -> Result<Vec<i64>> {
    let mut found = Vec::new();
    for row in messages.rows.iter().filter(|_| database.schema.has("messages_fts_trigram_delete")) {
        let Some((id, Value::Text(start))) = row.rowid.zip(cut(messages.cell(row, "content")))
        else {
            continue;
        };
        // The first number of `sz` counts the trigrams of the first column.
        let trigrams = String::from_utf8_lossy(&start).chars().count().saturating_sub(2);
        if indexed_size(database, id)?.is_some_and(|size| first_varint(&size) == trigrams) {
            found.push(id);
        }
    }
    Ok(found)
}

fn indexed_size(database: &Database<'_>, id: i64) -> Result<Option<Vec<u8>>> {
    let mut statement = database
        .connection
        .prepare_cached("SELECT sz FROM messages_fts_trigram_docsize WHERE id = ?")?;
    Ok(statement.query_row([id], |row| row.get(0)).optional()?)
}

fn first_varint(bytes: &[u8]) -> usize {
    let length = bytes.iter().take(5).take_while(|&&byte| byte >= 0x80).count() + 1;
    bytes.iter().take(length).fold(0, |number, byte| (number << 7) | usize::from(byte & 0x7f))
}

/// Makes a cut entry one that our SQLite can remove. The message must be deleted next.
pub fn before_delete(database: &Database<'_>, id: i64) -> Result<()> {
    let Some((columns, whole, short)) = entry(database, id)? else { return Ok(()) };
    if database.schema.has(COPY) {
        set_copy(database, id, &short[0])
    } else {
        reindex(database, id, &columns, &short, &whole)
    }
}

/// Cuts the entry of a message that has just been inserted.
pub fn after_insert(database: &Database<'_>, id: i64) -> Result<()> {
    let Some((columns, whole, short)) = entry(database, id)? else { return Ok(()) };
    if !database.schema.has(COPY) {
        return reindex(database, id, &columns, &whole, &short);
    }
    database
        .connection
        .execute(&format!("UPDATE {INDEX} SET content = ? WHERE rowid = ?"), (&short[0], id))?;
    set_copy(database, id, &whole[0])
}

/// Cuts the entries of a fork's messages, the last to be inserted, as their originals' are.
pub fn after_copying(database: &Database<'_>, messages: &Table, rows: &[SavedRow]) -> Result<()> {
    let newest_first = rows.iter().rev().zip((0..=database.connection.last_insert_rowid()).rev());
    newest_first
        .filter(|(row, _)| cut(messages.cell(row, "content")).is_some())
        .try_for_each(|(_, id)| after_insert(database, id))
}

/// The index's columns, the message's values for them, and those values cut at the NUL.
type IndexEntry = (Vec<String>, Vec<Value>, Vec<Value>);

fn entry(database: &Database<'_>, id: i64) -> Result<Option<IndexEntry>> {
    if !database.schema.has("messages_fts_trigram_delete") || indexed_size(database, id)?.is_none()
    {
        return Ok(None);
    }
    let columns: Vec<String> =
        rows::columns(&database.connection, INDEX)?.iter().map(|name| quote(name)).collect();
    let sql = format!("SELECT {} FROM {INDEX} WHERE rowid = ?", columns.join(", "));
    let read = |row: &rusqlite::Row<'_>| {
        (0..columns.len()).map(|at| row.get(at)).collect::<Result<Vec<Value>, _>>()
    };
    let whole = database.connection.query_row(&sql, [id], read).optional()?;
    Ok(whole.map(|whole| {
        let short = whole.iter().map(|value| cut(value).unwrap_or_else(|| value.clone())).collect();
        (columns, whole, short)
    }))
}

fn set_copy(database: &Database<'_>, id: i64, text: &Value) -> Result<()> {
    database.connection.execute(&format!("UPDATE {COPY} SET c0 = ? WHERE id = ?"), (text, id))?;
    Ok(())
}

fn reindex(
    database: &Database<'_>,
    id: i64,
    columns: &[String],
    old: &[Value],
    new: &[Value],
) -> Result<()> {
    let (names, holes) = (columns.join(", "), vec!["?"; columns.len()].join(", "));
    let remove =
        format!("INSERT INTO {INDEX} ({INDEX}, rowid, {names}) VALUES ('delete', {id}, {holes})");
    database.connection.execute(&remove, params_from_iter(old))?;
    let add = format!("INSERT INTO {INDEX} (rowid, {names}) VALUES ({id}, {holes})");
    database.connection.execute(&add, params_from_iter(new))?;
    Ok(())
}
