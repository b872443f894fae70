//! A store in a newer layout than we know. What can be read of it is listed with a warning, and
//! nothing in it is written: its agent may no longer read the rows that we would change, or may
//! still need those that we would delete.

use rusqlite::Connection;

use super::sqlite::quote;
use crate::session::{Error, Order, Result};

/// Where the agent now keeps what we cannot see, as a clause.
pub struct Newer(pub String);

impl Newer {
    /// Looks among a database's tables for one with rows that is named as a later version of the
    /// table of one of `nouns`: `session_v2` or `sessions_v3`, for "session".
    pub fn among<'a>(
        connection: &Connection,
        tables: impl IntoIterator<Item = &'a String>,
        nouns: &[&str],
    ) -> Result<Option<Self>> {
        let is_successor = |table: &&String| {
            table.rsplit_once("_v").is_some_and(|(stem, version)| {
                nouns.contains(&stem.strip_suffix('s').unwrap_or(stem))
                    && version.parse::<u32>().is_ok_and(|version| version >= 2)
            })
        };
        let mut successors: Vec<_> = tables.into_iter().filter(is_successor).collect();
        successors.order();
        for table in successors {
            if connection.prepare(&format!("SELECT 1 FROM {}", quote(table)))?.exists([])? {
                return Ok(Some(Self(format!("it has a newer layout, with the table {table}"))));
            }
        }
        Ok(None)
    }

    pub fn warning(self) -> String {
        format!(
            "{}, which librarian cannot read yet; sessions may be missing or out of date here, \
             and none can be changed",
            self.0
        )
    }

    pub fn refusal(self) -> Error {
        Error::refused(format!("{}, which librarian cannot change safely", self.0))
            .hint("make the change in the agent itself, or upgrade librarian")
    }
}

/// Every store with a database calls this as it opens its writer.
pub fn refuse(newer: Option<Newer>) -> Result<()> {
    newer.map_or(Ok(()), |newer| Err(newer.refusal()))
}
