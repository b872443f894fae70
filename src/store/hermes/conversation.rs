//! What goes with a session of the unified runtime.
//!
//! There `/new` starts a session, but not a conversation: one receipt names the rows of all its
//! parts, and Hermes cannot go on with it once any of them is missing. So the last part is deleted
//! with all the earlier ones, and those never alone.

use super::listing::{self, Family};
use super::receipts::{self, Receipt};
use super::{Database, cells};
use crate::session::{Error, Result, SessionId};

/// The earlier parts, oldest first. The inner error says why this session cannot be deleted.
pub fn earlier_parts(database: &Database<'_>, own: &Family) -> Result<Result<Vec<Family>>> {
    let mut parts: Vec<Family> = Vec::new();
    if !database.schema.has_ledger() {
        return Ok(Ok(parts));
    }
    let mut rows = own.ids.clone();
    let mut next = 0;
    while let Some(row) = rows.get(next).cloned() {
        let is_own = next < own.ids.len();
        next += 1;
        for owner in possible_owners(database, &row)? {
            let Some(receipt) = receipts::of(database, &owner)? else { continue };
            if matches!(&receipt, Receipt::Lineage(ids) if !ids.contains(&row)) {
                continue;
            }
            if let Some(fault) = receipt.fault(database, &owner)? {
                let message = format!("{fault}, so it is not known what would go with it");
                return Ok(Err(Error::refused(message).hint("archive it instead")));
            }
            let Receipt::Lineage(ids) = receipt else { continue };
            if let Some(last) = ids.last().filter(|last| is_own && !own.ids.contains(last)) {
                let message = format!(
                    "it is an earlier part of the conversation {last}, which goes only as a whole"
                );
                let hint = format!("archive it instead, or drop this row and delete {last}");
                return Ok(Err(Error::refused(message).hint(hint)));
            }
            for id in &ids {
                if !rows.contains(id)
                    && let Some(part) = listing::holding(database, id)?
                {
                    rows.extend(part.ids.iter().cloned());
                    parts.push(part);
                }
            }
        }
    }
    Ok(Ok(parts))
}

/// A later row has its owner as `chat_id`, which tells it even if the receipt cannot be read.
fn possible_owners(database: &Database<'_>, row: &SessionId) -> Result<Vec<SessionId>> {
    let chat = cells::read(database, row, "chat_id")?;
    let mut owners = vec![row.clone()];
    owners.extend(chat.and_then(|(_, chat)| chat.as_str().map(SessionId::from)));
    owners.extend(database.receipts()?.owners.get(row).cloned());
    owners.dedup();
    Ok(owners)
}
