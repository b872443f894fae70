//! Notices OpenCode 2's messages of a type that we do not know.

use super::transcript::MESSAGE_TYPES;
use super::{Database, Layout};
use crate::session::{Error, Result, SessionId};
use crate::store::Scan;

/// With more changed sessions than this, one look at every message is quicker.
const MOST_SINGLY: usize = 500;

/// A test in SQL of a row of `session_message`.
fn is_unknown() -> String {
    let types: Vec<_> = MESSAGE_TYPES.split_whitespace().collect();
    format!("type NOT IN ('{}')", types.join("', '"))
}

fn has_one(database: &Database<'_>, id: &SessionId) -> Result<bool> {
    let sql = format!("SELECT 1 FROM session_message WHERE session_id = ? AND {}", is_unknown());
    Ok(database.connection.prepare_cached(&sql)?.exists([id.as_str()])?)
}

fn first_anywhere(database: &Database<'_>) -> Result<Option<SessionId>> {
    let sql = format!(
        "SELECT session_id FROM session_message m WHERE {}
         AND EXISTS (SELECT 1 FROM session_v2 WHERE id = m.session_id) LIMIT 1",
        is_unknown()
    );
    Ok(database.ids(&sql, [])?.pop())
}

fn first_changed(database: &Database<'_>, scan: &Scan) -> Result<Option<SessionId>> {
    for id in scan.sessions.iter().flat_map(|it| it.ids().chain(&it.sub_agents)) {
        if has_one(database, id)? {
            return Ok(Some(id.clone()));
        }
    }
    Ok(None)
}

/// Adds one warning if any session has such a message. The memo names that session, or says that
/// there is none, so the next scan need look only at what has changed.
pub fn note(database: &Database<'_>, memo: &[u8], scan: &mut Scan) -> Result<()> {
    if database.layout != Layout::Two {
        return Ok(());
    }
    let found = match serde_json::from_slice::<Option<SessionId>>(memo) {
        Ok(Some(id)) if has_one(database, &id)? => Some(id),
        Ok(None) if scan.sessions.len() <= MOST_SINGLY => first_changed(database, scan)?,
        _ => first_anywhere(database)?,
    };
    scan.memo = serde_json::json!(found).to_string().into();
    scan.warnings.extend(found.map(|id| {
        format!(
            "messages of an unknown type, as in {id}, are not shown, counted or searched; see \
             `librarian doctor` and upgrade librarian"
        )
    }));
    Ok(())
}

/// A session with no other messages seems empty, so nobody can have judged that it should go.
pub fn require_some_read(database: &Database<'_>, id: &SessionId) -> Result<()> {
    let said =
        "SELECT 1 FROM session_message WHERE session_id = ? AND type IN ('user', 'assistant')";
    if database.layout == Layout::Two
        && has_one(database, id)?
        && !database.connection.prepare_cached(said)?.exists([id.as_str()])?
    {
        return Err(Error::refused("its messages are of an unknown type, so it only seems empty")
            .hint("archive it instead, upgrade librarian, or delete it in OpenCode"));
    }
    Ok(())
}
