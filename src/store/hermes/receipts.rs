//! The unified runtime's receipts, which say what rows form one conversation.

use std::collections::HashMap;

use serde::Deserialize;

use super::Database;
use crate::session::{Result, SessionId};
use crate::store::sqlite::text;

/// For each row that a receipt names, the row that follows it there.
pub type Receipts = HashMap<SessionId, Option<SessionId>>;

#[derive(Default, Deserialize)]
struct Receipt {
    lineage: Vec<SessionId>,
}

pub fn read(database: &Database<'_>) -> Result<Receipts> {
    let mut receipts = Receipts::new();
    if !(database.schema.has_runtime() && database.schema.has("state_meta")) {
        return Ok(receipts);
    }
    let sql = "SELECT value FROM state_meta WHERE key GLOB 'gateway.local_policy.v1:*'";
    let mut statement = database.connection.prepare(sql)?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        let Receipt { lineage } =
            serde_json::from_str(&text(row, 0).unwrap_or_default()).unwrap_or_default();
        let next = lineage.iter().skip(1).cloned().map(Some).chain([None]);
        receipts.extend(lineage.iter().cloned().zip(next));
    }
    Ok(receipts)
}
