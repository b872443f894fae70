//! The unified runtime's receipts, which say what rows form one conversation.

use std::collections::HashMap;

use rusqlite::OptionalExtension;
use serde::Deserialize;

use super::unfinished::{self, Turn};
use super::{Database, cells};
use crate::session::{Result, SessionId};
use crate::store::sqlite::text;

/// In `state_meta`, followed by the id of the conversation's first row, its owner.
pub const KEY: &str = "gateway.local_policy.v1:";

/// What the receipts of several rows say.
#[derive(Default)]
pub struct Receipts {
    pub owners: HashMap<SessionId, SessionId>,
    pub successors: HashMap<SessionId, SessionId>,
    /// By the last row of their conversation, in which they run.
    pub unfinished: HashMap<SessionId, Vec<Turn>>,
    /// One for each receipt that cannot be relied on.
    pub warnings: Vec<String>,
}

pub enum Receipt {
    /// The rows, oldest first. Never empty.
    Lineage(Vec<SessionId>),
    Unreadable,
}

#[derive(Deserialize)]
struct Stored {
    #[serde(default)]
    lineage: Vec<SessionId>,
    entry: Option<RoutedSession>,
}

#[derive(Deserialize)]
struct RoutedSession {
    session_id: Option<SessionId>,
}

impl Receipts {
    /// The newest row of this row's conversation.
    pub fn last_row<'a>(&'a self, row: &'a SessionId) -> &'a SessionId {
        let later = std::iter::successors(Some(row), |row| self.successors.get(*row));
        // Damaged receipts could form a loop.
        later.take(self.successors.len() + 1).last().unwrap_or(row)
    }
}

impl Receipt {
    fn parse(owner: &SessionId, json: &str) -> Self {
        let Ok(Stored { mut lineage, entry }) = serde_json::from_str(json) else {
            return Self::Unreadable;
        };
        if !lineage.contains(owner) {
            lineage.insert(0, owner.clone());
        }
        let current = entry.and_then(|entry| entry.session_id).filter(|id| !lineage.contains(id));
        lineage.extend(current);
        Self::Lineage(lineage)
    }

    /// Why it does not tell which rows the conversation has, if it does not.
    pub fn fault(&self, database: &Database<'_>, owner: &SessionId) -> Result<Option<String>> {
        let Self::Lineage(ids) = self else {
            return Ok(Some(format!("Hermes's receipt for {owner} cannot be read")));
        };
        for pair in ids.windows(2) {
            if !follows(database, &pair[0], &pair[1])? {
                let (first, second) = (&pair[0], &pair[1]);
                return Ok(Some(format!(
                    "the conversation {owner} has a gap between {first} and {second}"
                )));
            }
        }
        Ok(None)
    }
}

fn follows(database: &Database<'_>, parent: &SessionId, child: &SessionId) -> Result<bool> {
    let link = cells::read(database, child, "parent_session_id")?;
    Ok(link.is_some_and(|(_, link)| link.as_str() == Some(parent.as_str()))
        && cells::read(database, parent, "id")?.is_some())
}

fn has_receipts(database: &Database<'_>) -> bool {
    database.schema.has_ledger() && database.schema.has("state_meta")
}

/// The receipt that this row owns, as it is now.
pub fn of(database: &Database<'_>, owner: &SessionId) -> Result<Option<Receipt>> {
    if !has_receipts(database) {
        return Ok(None);
    }
    let parse =
        |row: &rusqlite::Row<'_>| Ok(Receipt::parse(owner, &text(row, 0).unwrap_or_default()));
    let sql = "SELECT value FROM state_meta WHERE key = ? || ?";
    let mut statement = database.connection.prepare_cached(sql)?;
    Ok(statement.query_row([KEY, owner.as_str()], parse).optional()?)
}

pub fn read(database: &Database<'_>) -> Result<Receipts> {
    let mut receipts = Receipts::default();
    if !has_receipts(database) {
        return Ok(receipts);
    }
    let sql = format!("SELECT key, value FROM state_meta WHERE key GLOB '{KEY}*'");
    let mut statement = database.connection.prepare(&sql)?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        let [key, json] = [0, 1].map(|column| text(row, column).unwrap_or_default());
        let owner = SessionId::from(key.strip_prefix(KEY).unwrap_or_default());
        let receipt = Receipt::parse(&owner, &json);
        let fault = receipt.fault(database, &owner)?;
        if let Receipt::Lineage(ids) = &receipt {
            for pair in ids.windows(2) {
                receipts.owners.extend(pair.iter().map(|id| (id.clone(), owner.clone())));
                // A row is not hidden behind one that is not there.
                if fault.is_none() || follows(database, &pair[0], &pair[1])? {
                    receipts.successors.insert(pair[0].clone(), pair[1].clone());
                }
            }
        }
        let warning = |fault| format!("{fault}, so it can be archived but not deleted");
        receipts.warnings.extend(fault.map(warning));
    }
    for turn in unfinished::read(database)? {
        let last = receipts.last_row(&turn.owner).clone();
        receipts.unfinished.entry(last).or_default().push(turn);
    }
    Ok(receipts)
}
