//! Tells which rows have new messages, provided that the older messages are as they were.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::Database;
use crate::session::{Result, SessionId};
use crate::store::sqlite::{self, text};

/// With more new messages than this, reading them is no quicker than reading the whole index.
const MOST_NEW: i64 = 5000;

/// Of all messages. An undo changes `active` on old ones, so the highest id would not be enough.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Checksum {
    highest_id: i64,
    count: i64,
    sum: i64,
}

pub struct Checked {
    pub now: Checksum,
    /// The rows with new messages. None if anything else may have happened to messages.
    pub grown: Option<HashSet<SessionId>>,
}

impl Checked {
    pub fn since(database: &Database<'_>, earlier: Option<Checksum>) -> Result<Self> {
        let connection = &database.connection;
        let active = if database.schema.messages.has("active") { "active" } else { "1" };
        // It stays a whole number, or else fails.
        let sums = format!(
            "SELECT count(*), coalesce(sum(CAST(timestamp AS INTEGER) + id * {active}), 0) FROM messages"
        );
        sqlite::snapshot(connection, || {
            let (count, sum) = connection.query_row(&sums, [], |row| row.try_into())?;
            let highest = "SELECT coalesce(max(id), 0) FROM messages";
            let highest_id: i64 = connection.query_row(highest, [], |row| row.get(0))?;
            let now = Checksum { highest_id, count, sum };
            let is_near = |it: &Checksum| highest_id.saturating_sub(it.highest_id) <= MOST_NEW;
            let Some(earlier) = earlier.filter(is_near) else {
                return Ok(Self { now, grown: None });
            };
            let (new, after) = ("NOT INDEXED WHERE id > ?", [earlier.highest_id]);
            let added: (i64, i64) =
                connection.query_row(&format!("{sums} {new}"), after, |row| row.try_into())?;
            if added != (count.wrapping_sub(earlier.count), sum.wrapping_sub(earlier.sum)) {
                return Ok(Self { now, grown: None });
            }
            let mut select =
                connection.prepare(&format!("SELECT session_id FROM messages {new}"))?;
            let grown =
                select.query_map(after, |row| Ok(text(row, 0).unwrap_or_default().into()))?;
            Ok(Self { now, grown: Some(grown.collect::<Result<_, _>>()?) })
        })
    }
}
