//! Keeps labels distinct. Sessions whose label is the same, or is another's title, each get another.
//! It is saved with their listing, so that it costs a list nothing and is the same whatever the query.

use rusqlite::{Connection, OptionalExtension, TransactionBehavior};

use super::row::{COLUMNS, SessionNumber, decode};
use crate::session::label::Label;
use crate::session::label::twins::{self, Twin};
use crate::session::{Fingerprint, Result, StoreId};

pub(super) fn hash(name: &str) -> i64 {
    Fingerprint::of(&name.to_lowercase()).0
}

/// Notes a session's label, or that it has none. If it has changed, the sessions that share the old
/// or the new label are queued for [`settle`].
pub(super) fn save(
    connection: &Connection,
    number: SessionNumber,
    label: Option<&Label>,
) -> Result<()> {
    let new = label.map(|label| (hash(&label.text), label.clues.clone()));
    let mut select =
        connection.prepare_cached("SELECT hash, clues FROM labels WHERE number = ?")?;
    let old = select.query_row([number.0], |row| <(i64, String)>::try_from(row)).optional()?;
    if old == new {
        return Ok(());
    }
    for (hash, _) in old.iter().chain(&new) {
        connection
            .prepare_cached("INSERT OR IGNORE INTO changed_labels VALUES (?)")?
            .execute([hash])?;
    }
    if old.is_some() && old.as_ref().map(|it| it.0) != new.as_ref().map(|it| it.0) {
        let sql = "UPDATE sessions SET distinct_label = NULL WHERE number = ?";
        connection.prepare_cached(sql)?.execute([number.0])?;
    }
    match new {
        Some((hash, clues)) => connection
            .prepare_cached("REPLACE INTO labels VALUES (?, ?, ?)")?
            .execute((number.0, hash, clues))?,
        None => {
            connection.prepare_cached("DELETE FROM labels WHERE number = ?")?.execute([number.0])?
        }
    };
    Ok(())
}

/// As [`settle`], in a transaction of its own.
pub(super) fn settle_now(connection: &mut Connection) -> Result<()> {
    if connection.prepare_cached("SELECT 1 FROM changed_labels")?.exists([])? {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        settle(&transaction)?;
        transaction.commit()?;
    }
    Ok(())
}

/// Tells apart the sessions of each label that has gained or lost one.
pub(super) fn settle(connection: &Connection) -> Result<()> {
    // A label that only one session has is left out, unless it is a title too, or that session was a
    // twin until now.
    let sql = "SELECT hash FROM changed_labels CROSS JOIN labels USING (hash) CROSS JOIN sessions USING (number)
               GROUP BY hash HAVING count(*) > 1 OR count(distinct_label) > 0
                   OR EXISTS (SELECT 1 FROM sessions AS titled WHERE titled.title_hash = hash)";
    let mut select = connection.prepare_cached(sql)?;
    let hashes = select.query_map([], |row| row.get(0))?.collect::<Result<Vec<i64>, _>>()?;
    if !hashes.is_empty() {
        connection.execute("UPDATE stores SET generation = generation + 1", [])?;
    }
    for hash in hashes {
        tell_apart(connection, hash)?;
    }
    Ok(connection.prepare_cached("DELETE FROM changed_labels")?.execute([]).map(drop)?)
}

fn tell_apart(connection: &Connection, hash: i64) -> Result<()> {
    let sql =
        format!("SELECT {COLUMNS}, clues FROM labels JOIN sessions USING (number) WHERE hash = ?");
    let mut select = connection.prepare_cached(&sql)?;
    let (mut rows, mut found) = (select.query([hash])?, Vec::new());
    while let Some(row) = rows.next()? {
        let session = decode(row, &StoreId::default())?;
        found.push((SessionNumber(row.get(0)?), session, row.get::<_, String>("clues")?));
    }
    let twins: Vec<Twin<'_>> = (found.iter())
        .map(|(_, session, clues)| Twin {
            session,
            label: session.opening().unwrap_or_default(),
            clues,
        })
        .collect();
    let sql = "SELECT 1 FROM sessions WHERE title_hash = ?";
    let is_shared = twins.len() > 1 || connection.prepare_cached(sql)?.exists([hash])?;
    let mut labels = is_shared.then(|| twins::told_apart(&twins)).into_iter().flatten();
    let sql = "UPDATE sessions SET distinct_label = ?, generation =
                   (SELECT generation FROM stores WHERE stores.number = sessions.store)
               WHERE number = ?";
    for (number, session, _) in &found {
        let label = labels.next();
        if label != session.distinct_label {
            connection.prepare_cached(sql)?.execute((label, number.0))?;
        }
    }
    Ok(())
}
