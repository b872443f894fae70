//! Drops the words of deleted rows from FTS5 indexes, with FTS5's own commands.
//!
//! A delete only adds a tombstone for each word, and a merge drops those only if it writes to the
//! index's last level. `optimize` makes sure of that only when it finds segments on several levels:
//! after an earlier `optimize` it can keep them all. `rebuild` is no way out, as our SQLite may
//! tokenize a text differently from the agent's, which could then not delete it.

use rusqlite::Connection;

use super::names;
use crate::disk;
use crate::session::{Error, Result};
use crate::store::rows;
use crate::store::sqlite::quote;

/// No agent numbers a row below zero.
const FILLER_ROWID: i64 = -1;
/// Enough different words, and trigrams, to fill several pages of an index.
const FILLER_WORDS: u32 = 4096;

/// Returns a note for each index that our SQLite cannot open.
pub fn purge_all(connection: &Connection) -> Result<Vec<String>> {
    let indexes = "SELECT name FROM sqlite_schema
        WHERE type = 'table' AND rootpage = 0 AND sql LIKE '%USING fts5%'";
    let mut notes = Vec::new();
    for index in names(connection, indexes)? {
        match purge(connection, &index) {
            Err(Error { message, .. }) if message.contains("tokenizer") => notes.push(format!(
                "the search index {index} needs its agent's own tokenizer, and may still hold words of deleted text"
            )),
            purged => purged?,
        }
    }
    Ok(notes)
}

/// The first round leaves one segment above level 0. Either it has no tombstones, or it has the
/// filler's and so is too large to be moved down beside the second round's small segments.
fn purge(connection: &Connection, index: &str) -> Result<()> {
    let large: String = (0..FILLER_WORDS).map(|number| format!("{number:03x} ")).collect();
    let transaction = connection.unchecked_transaction()?;
    for filler in [&large, "000"] {
        add_and_delete(connection, index, filler)?;
        connection
            .execute(&format!("INSERT INTO {0} ({0}) VALUES ('optimize')", quote(index)), [])?;
        disk::fail_point("index-merged");
    }
    Ok(transaction.commit()?)
}

fn add_and_delete(connection: &Connection, index: &str, text: &str) -> Result<()> {
    let columns: Vec<_> = rows::columns(connection, index)?.iter().map(|it| quote(it)).collect();
    let (table, names, holes) =
        (quote(index), columns.join(", "), vec!["?2"; columns.len()].join(", "));
    let row = (FILLER_ROWID, text);
    connection
        .execute(&format!("INSERT INTO {table} (rowid, {names}) VALUES (?1, {holes})"), row)?;
    if connection.table_exists(None, &*format!("{index}_content"))? {
        connection.execute(&format!("DELETE FROM {table} WHERE rowid = ?"), [FILLER_ROWID])?;
    } else {
        let delete =
            format!("INSERT INTO {table} ({table}, rowid, {names}) VALUES ('delete', ?1, {holes})");
        connection.execute(&delete, row)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deleted_words_go_even_where_optimize_keeps_them() {
        let mut kept_by_optimize = 0;
        for (rows, own_text) in [(3, true), (3, false), (3000, true), (3000, false)] {
            let db = Connection::open_in_memory().unwrap();
            let run = |sql: &str| db.execute_batch(sql).unwrap();
            let holds_it = || {
                let sql = "SELECT 1 FROM f_data WHERE instr(block, CAST('walrus' AS BLOB))";
                db.prepare(sql).unwrap().exists([]).unwrap()
            };
            let delete = |rowid: &str, text: &str| match own_text {
                true => {
                    run(&format!("DELETE FROM f WHERE rowid IN (SELECT n FROM t WHERE n {rowid})"))
                }
                false => run(&format!(
                    "INSERT INTO f (f, rowid, x) SELECT 'delete', n, {text} FROM t WHERE n {rowid}"
                )),
            };
            run(&format!(
                "CREATE VIRTUAL TABLE f USING fts5(x{})",
                if own_text { "" } else { ", content=''" }
            ));
            run(&format!(
                "CREATE TABLE t AS WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < {rows})
                 SELECT n, iif(n = 1, 'kept', 'walrus word' || n) AS x FROM c"
            ));
            run("INSERT INTO f (rowid, x) SELECT n, x FROM t");
            // Earlier upkeep has left the index with many levels.
            for _ in 0..3 {
                purge(&db, "f").unwrap();
            }
            run("INSERT INTO f (rowid, x) SELECT n + 9000, 'other' || n || ' more' || n FROM t");
            delete("> 1", "x");
            run("INSERT INTO f (f) VALUES ('optimize')");
            kept_by_optimize += usize::from(holds_it());

            assert_eq!(purge_all(&db).unwrap(), [""; 0]);
            assert!(!holds_it(), "{rows} {own_text}");
            run("INSERT INTO f (f) VALUES ('integrity-check')");
            let found = |word| names(&db, &format!("SELECT '' || rowid FROM f('{word}')")).unwrap();
            assert_eq!((found("kept"), found("000").len()), (vec!["1".to_owned()], 0));
        }
        assert!(kept_by_optimize > 0);
    }
}
