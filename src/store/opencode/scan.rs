//! Finds the sessions that have changed. OpenCode 2 counts every write to a session in
//! `event_sequence`, so that count and the session's row tell whether it must be built again.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::{HashMap, HashMapExt};
use rusqlite::Row;
use rusqlite::types::ValueRef;

use super::{Database, Layout, UNREADABLE, listing, unknown_types, upgrade};
use crate::session::{Fingerprint, Result, SessionId, format};
use crate::store::{Known, Scan, sqlite};

/// If more sessions than this have changed, building all is quicker than reading each.
const MOST_SINGLY: usize = 500;

pub fn scan(database: &Database<'_>, known: &dyn Known) -> Result<Scan> {
    sqlite::snapshot(&database.connection, || {
        let digests = match database.sources()?[..] {
            [(Layout::Two, _)] => digests(database)?,
            _ => None,
        };
        let mut scan = match digests {
            Some(digests) => changed(database, digests, known)?,
            None => listing::all(database)?,
        };
        unknown_types::note(database, known.memo(), &mut scan)?;
        scan.warnings.extend(upgrade::warning(database)?);
        if let unread @ 1.. = unreadable_sessions(database)? {
            let sessions = format::count(unread, "session");
            scan.warnings.push(format!("the messages of {sessions} are {UNREADABLE}"));
        }
        Ok(scan)
    })
}

/// OpenCode 1's sessions whose messages are all in `session_message`, so that they only seem empty.
fn unreadable_sessions(database: &Database<'_>) -> Result<usize> {
    if database.has("session_v2") || !database.has("session_message") {
        return Ok(0);
    }
    let sql = "SELECT session_id FROM (SELECT DISTINCT session_id FROM session_message) t
               WHERE NOT EXISTS (SELECT 1 FROM message WHERE session_id = t.session_id)";
    Ok(database.ids(sql, [])?.len())
}

/// Each session's digest, its sub-agents included. It has none if its writes are not counted.
type Digests = Vec<(SessionId, Option<Fingerprint>)>;

fn changed(database: &Database<'_>, digests: Digests, known: &dyn Known) -> Result<Scan> {
    let (mut scan, mut changed) = (Scan::default(), HashMap::new());
    for (id, digest) in digests {
        match digest {
            Some(digest) if known.has(digest) => scan.unchanged.push(digest),
            _ => drop(changed.insert(id, digest.unwrap_or_default())),
        }
    }
    if changed.len() > MOST_SINGLY {
        scan.sessions = listing::all(database)?.sessions;
    } else {
        for id in changed.keys() {
            scan.sessions.extend(listing::session(database, id)?);
        }
    }
    scan.sessions.retain_mut(|it| changed.get(&it.id).map(|&digest| it.digest = digest).is_some());
    Ok(scan)
}

/// `None` if a row has no id, which only a full listing reports.
fn digests(database: &Database<'_>) -> Result<Option<Digests>> {
    let mut statement =
        database.connection.prepare("SELECT aggregate_id, seq FROM event_sequence")?;
    let writes = statement.query_map([], |row| Ok((hash(row, 0..1), hash(row, 1..2))))?;
    let writes: HashMap<u64, u64> = writes.collect::<Result<Vec<_>, _>>()?.into_iter().collect();

    let sql = format!(
        "SELECT id, parent_id, title, directory, time_created, time_updated, {} FROM session_v2",
        database.optional(Layout::Two, listing::OPTIONAL)
    );
    let mut statement = database.connection.prepare(&sql)?;
    let width = statement.column_count();
    let mut rows = statement.query([])?;
    let (mut digests, mut parents) = (Digests::with_capacity(writes.len()), HashMap::new());
    while let Some(row) = rows.next()? {
        let text = |column| sqlite::text(row, column).filter(|text| !text.trim().is_empty());
        let Some(id) = text(0) else { return Ok(None) };
        parents.extend(text(1).map(|parent| (digests.len(), SessionId::from(parent))));
        let writes = writes.get(&hash(row, 0..1));
        digests.push((
            id.into(),
            writes.map(|writes| Fingerprint::of(&(writes, hash(row, 0..width)))),
        ));
    }
    Ok(Some(if parents.is_empty() { digests } else { fold_sub_agents(digests, &parents) }))
}

/// `parents` is by position in `digests`.
fn fold_sub_agents(mut digests: Digests, parents: &HashMap<usize, SessionId>) -> Digests {
    let positions: HashMap<&SessionId, usize> =
        digests.iter().enumerate().map(|(at, (id, _))| (id, at)).collect();
    let above: HashMap<usize, usize> =
        parents.iter().filter_map(|(&at, parent)| Some((at, *positions.get(parent)?))).collect();
    for &at in above.keys() {
        // The limit ends a circle of parents.
        let line = std::iter::successors(Some(at), |at| above.get(at).copied());
        let root = line.take(above.len() + 1).last().unwrap_or(at);
        let both = digests[root].1.zip(digests[at].1);
        digests[root].1 = both.map(|(sum, own)| Fingerprint(sum.0.wrapping_add(own.0)));
    }
    let roots = digests.into_iter().enumerate().filter(|(at, _)| !above.contains_key(at));
    roots.map(|(_, root)| root).collect()
}

fn hash(row: &Row<'_>, columns: std::ops::Range<usize>) -> u64 {
    let mut hasher = foldhash::quality::FixedState::default().build_hasher();
    for column in columns {
        match row.get_ref(column).unwrap_or(ValueRef::Null) {
            ValueRef::Null => hasher.write_u8(0xff),
            ValueRef::Integer(number) => hasher.write_i64(number),
            ValueRef::Real(number) => hasher.write_u64(number.to_bits()),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => bytes.hash(&mut hasher),
        }
    }
    hasher.finish()
}
