//! A store that OpenCode 2 has taken over. It copies the old sessions one at a time, in falling
//! order of their ids, and notes how far it has come. It never reads or writes them again.

use rusqlite::OptionalExtension;
use serde_json::Value;

use super::{Database, Layout};
use crate::session::{Error, Result, SessionId, format};
use crate::store::sqlite;

/// In the table `kv`.
pub const KEY: &str = "migration.v1-v2";
const FINISH_IT: &str = "start OpenCode and let it finish its upgrade";

enum Progress {
    /// With the last id that was copied.
    Unfinished(Option<String>),
    /// At this time, in milliseconds.
    Finished(f64),
}

fn progress(database: &Database<'_>) -> Result<Option<Progress>> {
    if database.layout == Layout::One || !database.has_old_tables() {
        return Ok(None);
    }
    if !database.has("kv") {
        return Ok(Some(Progress::Unfinished(None)));
    }
    let sql = "SELECT value, time_updated FROM kv WHERE key = ?";
    let noted = database.connection.prepare_cached(sql)?.query_row([KEY], |row| {
        let note: Value =
            serde_json::from_str(&sqlite::text(row, 0).unwrap_or_default()).unwrap_or_default();
        Ok(match note["phase"] == "completed" {
            true => Progress::Finished(sqlite::number(row, 1).unwrap_or(f64::MAX)),
            false => Progress::Unfinished(note["cursor"].as_str().map(Into::into)),
        })
    });
    Ok(Some(noted.optional()?.unwrap_or(Progress::Unfinished(None))))
}

/// While the upgrade is unfinished: a test in SQL of whether the old row `s` is yet to be copied.
pub fn waiting_test(database: &Database<'_>) -> Result<Option<String>> {
    let Some(Progress::Unfinished(cursor)) = progress(database)? else { return Ok(None) };
    let below = cursor.map(|id| format!(" AND s.id < '{}'", id.replace('\'', "''")));
    let is_uncopied = "NOT EXISTS (SELECT 1 FROM session_v2 WHERE id = s.id)";
    Ok(Some(format!("{is_uncopied}{}", below.unwrap_or_default())))
}

/// OpenCode may be copying these at this moment, or would write over what we had put back.
fn unfinished() -> Error {
    Error::refused("OpenCode 2 has yet to take over the sessions of OpenCode 1").hint(FINISH_IT)
}

pub fn require_finished(database: &Database<'_>) -> Result<()> {
    waiting_test(database)?.map_or(Ok(()), |_| Err(unfinished()))
}

pub fn require_taken_over(database: &Database<'_>, ids: &[SessionId]) -> Result<()> {
    for id in ids {
        if database.layout_of(id)?.is_some_and(|layout| layout != database.layout) {
            return Err(unfinished());
        }
    }
    Ok(())
}

/// The ids of a session's old copy and its sub-agents, even those that OpenCode 2 has deleted.
pub fn old_copies(database: &Database<'_>, ids: &[SessionId]) -> Result<Vec<SessionId>> {
    if progress(database)?.is_none() {
        return Ok(Vec::new());
    }
    let sql = "WITH RECURSIVE family (id) AS (
                   SELECT id FROM session WHERE id IN (SELECT value FROM json_each(?))
                   UNION SELECT s.id FROM family JOIN session s ON s.parent_id = family.id
                         WHERE NOT EXISTS (SELECT 1 FROM session_v2 WHERE id = s.id))
               SELECT id FROM family";
    database.ids(sql, [Value::from_iter(ids.iter().map(SessionId::as_str)).to_string()])
}

/// Whether a session has been prompted since the upgrade. Copied messages keep their ids.
pub fn has_new_messages(database: &Database<'_>, id: &SessionId) -> Result<bool> {
    let sql = "SELECT 1 FROM session_message m WHERE session_id = ?
               AND type NOT IN ('system', 'synthetic')
               AND NOT EXISTS (SELECT 1 FROM message WHERE id = m.id)";
    Ok(database.connection.prepare_cached(sql)?.exists([id.as_str()])?)
}

pub fn warning(database: &Database<'_>) -> Result<Option<String>> {
    if let Some(test) = waiting_test(database)? {
        let waiting = database.ids(&format!("SELECT id FROM session s WHERE {test}"), [])?.len();
        return Ok((waiting > 0).then(|| {
            let sessions = format::count(waiting, "session");
            format!(
                "OpenCode 2 has yet to take over {sessions}, which cannot be deleted or forked \
                 until then; {FINISH_IT}"
            )
        }));
    }
    let Some(Progress::Finished(time)) = progress(database)? else { return Ok(None) };
    // The newest row alone is looked at first, as this runs in every scan.
    let sql = "SELECT 1 FROM message
               WHERE rowid = (SELECT max(rowid) FROM message) AND time_created > ?";
    if !database.connection.prepare(sql)?.exists([time])? {
        return Ok(None);
    }
    let sql = "SELECT session_id FROM message WHERE time_created > ?
               GROUP BY 1 ORDER BY max(time_created) DESC";
    let ids = database.ids(sql, [time])?;
    Ok(ids.first().map(|last| {
        format!(
            "OpenCode 1 has written to {} since the upgrade, last to {last}; neither OpenCode 2 \
             nor librarian shows those messages, so stop using OpenCode 1 on this store, and {}",
            format::count(ids.len(), "session"),
            save_with_one(last)
        )
    }))
}

fn save_with_one(id: &SessionId) -> String {
    format!("save them with OpenCode 1's `opencode export {id}`")
}

/// What OpenCode 1 has added to an old copy is shown nowhere, so nobody has judged that it can go.
pub fn require_nothing_late(database: &Database<'_>, old_copies: &[SessionId]) -> Result<()> {
    let Some(Progress::Finished(time)) = progress(database)? else { return Ok(()) };
    let sql = "SELECT 1 FROM message WHERE session_id = ? AND time_created > ?";
    for id in old_copies {
        if database.connection.prepare_cached(sql)?.exists((id.as_str(), time))? {
            return Err(Error::refused(
                "OpenCode 1 has added messages since the upgrade, which are not shown here",
            )
            .hint(format!(
                "archive it instead, or {} and delete it in OpenCode 2",
                save_with_one(id)
            )));
        }
    }
    Ok(())
}
