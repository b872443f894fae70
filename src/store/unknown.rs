//! Counts the record types and tables that we do not know, for `doctor`. They are the first sign
//! that an agent has changed its format. A list of known names is one string, split at spaces.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rusqlite::Connection;

use super::Finding;
use super::sqlite::{quote, text};
use crate::session::{Order, Result, format, text::excerpt};

/// How many names a finding spells out.
const NAMED: usize = 8;
const NAME_COLUMNS: usize = 60;

/// For each unknown name, how many records or rows it has.
#[derive(Default)]
pub struct Unknown(BTreeMap<String, usize>);

impl Unknown {
    /// Counts records of one type, unless that is among the `known`.
    pub fn note(&mut self, name: &str, records: usize, known: &str) {
        if !is_among(name, known) {
            *self.0.entry(name.into()).or_default() += records;
        }
    }

    /// The same, for a query whose rows are a type and a count.
    pub fn note_rows(&mut self, connection: &Connection, sql: &str, known: &str) -> Result<()> {
        let mut statement = connection.prepare(sql)?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            self.note(&text(row, 0).unwrap_or_default(), row.get::<_, u32>(1)? as usize, known);
        }
        Ok(())
    }

    /// The tables that are not among the `known`, leaving out SQLite's own.
    pub fn table_names(connection: &Connection, known: &str) -> Result<Vec<String>> {
        // A virtual table has no pages, and keeps its rows in tables of its own.
        let sql = "SELECT name FROM sqlite_schema
                   WHERE type = 'table' AND rootpage > 0 AND name NOT GLOB 'sqlite_*'";
        let mut statement = connection.prepare(sql)?;
        let mut names: Vec<String> =
            statement.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
        names.retain(|name| !is_among(name, known));
        Ok(names)
    }

    /// The same, each with its number of rows.
    pub fn tables(connection: &Connection, known: &str) -> Result<Self> {
        let mut unknown = Self::default();
        for name in Self::table_names(connection, known)? {
            let sql = format!("SELECT count(*) FROM {}", quote(&name));
            let rows: u32 = connection.query_row(&sql, [], |row| row.get(0))?;
            unknown.0.insert(name, rows as usize);
        }
        Ok(unknown)
    }

    /// `noun` is "table" or "record type". It is a fact and no problem: most are bookkeeping.
    pub fn finding(self, noun: &str) -> Option<Finding> {
        let mut counts = Vec::from_iter(self.0);
        counts.order_by_key(|&(_, count)| Reverse(count));
        let named = |(name, count): &(String, usize)| match name.as_str() {
            "" => format!("no name ({count})"),
            name => format!("{} ({count})", excerpt(name, NAME_COLUMNS)),
        };
        let mut names: Vec<_> = counts.iter().take(NAMED).map(named).collect();
        names.extend((counts.len() > NAMED).then(|| "…".into()));
        let kinds = format::count(counts.len(), noun);
        let text = format!("{kinds} that librarian does not know: {}", names.join(", "));
        (!counts.is_empty()).then_some(Finding { topic: "unknown", text, advice: None })
    }
}

/// A known name that ends in `*` stands for all that begin so.
pub fn is_among(name: &str, known: &str) -> bool {
    known.split_ascii_whitespace().any(|known| {
        known.strip_suffix('*').map_or(known == name, |prefix| name.starts_with(prefix))
    })
}
