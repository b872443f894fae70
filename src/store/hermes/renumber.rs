//! Gives saved rows new numbers where newer rows have taken theirs, as in a store made anew.

use std::collections::HashMap;

use rusqlite::{Connection, OptionalExtension};

use super::contents::Contents;
use crate::session::{Order, Result};
use crate::store::rows::{Reference, Table, Value};
use crate::store::sqlite::quote;

/// Numbers left to Hermes, which goes on writing until ours are in.
const HEADROOM: i64 = 10_000;

/// By table, the highest number promised to a row that may not be in the store yet.
#[derive(Default)]
pub struct Numbers(HashMap<String, i64>);

impl Numbers {
    /// Keeps the rows' order, and whatever refers to them.
    pub fn make_room(
        &mut self,
        connection: &Connection,
        references: &[Reference],
        contents: &mut Contents,
    ) -> Result<()> {
        let Contents { messages, dependents, cut_at_nul, .. } = contents;
        let mut tables: Vec<&mut Table> = [messages].into_iter().chain(dependents).collect();
        for at in 0..tables.len() {
            let name = tables[at].name.clone();
            let Some(key) = numbered_by(connection, &name)? else { continue };
            let moves = self.moves(connection, tables[at], &key)?;
            let moved = |number: &mut i64| *number = moves.get(number).copied().unwrap_or(*number);
            let mut columns = vec![(name.as_str(), key.as_str())];
            if at == 0 {
                cut_at_nul.iter_mut().for_each(moved);
                columns.push(("messages", "display_order"));
            }
            let referring = references
                .iter()
                .filter(|r| r.parent.eq_ignore_ascii_case(&name) && r.parent_column == key);
            columns.extend(referring.map(|r| (r.table.as_str(), r.column.as_str())));
            tables[at].rows.iter_mut().filter_map(|row| row.rowid.as_mut()).for_each(moved);
            for table in &mut tables {
                for (_, column) in columns.iter().filter(|(name, _)| *name == table.name) {
                    let Some(position) = table.position(column) else { continue };
                    for row in &mut table.rows {
                        if let Some(Value::Integer(number)) = row.values.get_mut(position) {
                            moved(number);
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// From old number to new. Empty if all the old ones are free.
    fn moves(
        &mut self,
        connection: &Connection,
        table: &mut Table,
        key: &str,
    ) -> Result<HashMap<i64, i64>> {
        // The key may have followed a row of another table.
        let position = table.position(key);
        for row in table.rows.iter_mut().filter(|row| row.rowid.is_some()) {
            if let Some(Value::Integer(number)) = position.and_then(|at| row.values.get(at)) {
                row.rowid = Some(*number);
            }
        }
        let mut numbers: Vec<i64> = table.rows.iter().filter_map(|row| row.rowid).collect();
        numbers.order();
        if numbers.is_empty() {
            return Ok(HashMap::new());
        }
        let name = quote(&table.name);
        let sql = format!(
            "SELECT EXISTS (SELECT 1 FROM {name} WHERE rowid IN (SELECT value FROM json_each(?))),
                    coalesce((SELECT max(rowid) FROM {name}), 0)"
        );
        let list = serde_json::Value::from(&numbers[..]).to_string();
        let (is_taken, highest): (bool, i64) =
            connection.prepare_cached(&sql)?.query_row([list], |row| row.try_into())?;
        let promised = self.0.entry(table.name.clone()).or_default();
        *promised = numbers.last().copied().unwrap_or_default().max(*promised);
        if !is_taken {
            return Ok(HashMap::new());
        }
        *promised = highest
            .max(last_issued(connection, &table.name))
            .saturating_add(HEADROOM)
            .max(*promised);
        let next = |old| {
            *promised = promised.saturating_add(1);
            (old, *promised)
        };
        Ok(numbers.into_iter().map(next).collect())
    }
}

/// Rows in the trash still own the numbers up to this.
pub fn last_issued(connection: &Connection, table: &str) -> i64 {
    let sql = "SELECT seq FROM sqlite_sequence WHERE name = ?";
    connection.query_row(sql, [table], |row| row.get(0)).unwrap_or_default()
}

/// Keeps Hermes from giving a new message any id up to `highest`.
pub fn reserve(connection: &Connection, highest: i64) -> Result<()> {
    if last_issued(connection, "messages") < highest {
        connection.execute("DELETE FROM sqlite_sequence WHERE name = 'messages'", [])?;
        connection.execute("INSERT INTO sqlite_sequence VALUES ('messages', ?)", [highest])?;
    }
    Ok(())
}

/// The column that is the table's rowid, if one is.
fn numbered_by(connection: &Connection, table: &str) -> Result<Option<String>> {
    let sql = "SELECT name FROM pragma_table_info(?) WHERE pk > 0
               GROUP BY pk > 0 HAVING count(*) = 1 AND upper(type) = 'INTEGER'";
    Ok(connection.prepare_cached(sql)?.query_row([table], |row| row.get(0)).optional()?)
}
