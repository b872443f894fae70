//! One store's listing: loading it, and bringing it up to date.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, TransactionBehavior};
use serde::{Deserialize, Serialize};

use super::database::encode;
use super::{Catalog, locked, text};
use crate::session::{Error, ErrorKind, Key, Result, Session, SessionId, Stamp, StoreId};
use crate::store::{Scan, Store};

/// A session's row in the catalog. It is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Number(pub i64);

#[derive(Clone, Default)]
pub struct Shelf {
    /// Rising, and in step with `sessions`.
    pub numbers: Vec<Number>,
    pub sessions: Vec<Arc<Session>>,
    state: State,
}

/// A session that is both archived and hidden counts as archived.
pub struct Counts {
    pub listed: usize,
    pub archived: usize,
    pub hidden: usize,
}

/// The store's row.
#[derive(Clone, Default, PartialEq)]
struct State {
    number: i64,
    stamp: Option<Stamp>,
    warnings: String,
    generation: i64,
    removals: i64,
}

impl Catalog {
    /// The listing as the catalog has it. The same `Arc` comes back until it changes.
    pub fn shelf(&self, store: &StoreId) -> Result<Arc<Shelf>> {
        self.read(|connection| self.load(connection, store))
    }

    /// Only the most recently active sessions, which takes no longer however many there are.
    pub fn newest(&self, store: &StoreId, count: u32) -> Result<Shelf> {
        self.read(|connection| {
            let sql = "SELECT number, id, listing, measure FROM sessions
                       WHERE store = (SELECT number FROM stores WHERE store = ?) ORDER BY last_active DESC LIMIT ?";
            let mut shelf = Shelf::default();
            shelf.fill(connection.prepare(sql)?.query((store.token(), count))?, store)?;
            Ok(shelf)
        })
    }

    /// The session whose key has this id.
    pub fn listed(&self, store: &StoreId, id: &SessionId) -> Result<Option<Arc<Session>>> {
        self.read(|connection| {
            let sql = "SELECT number, id, listing, measure FROM sessions NOT INDEXED WHERE id = ? AND store = ? LIMIT 1";
            let (mut shelf, number) = (Shelf::default(), State::read(connection, store)?.number);
            shelf.fill(connection.prepare_cached(sql)?.query((id.as_str(), number))?, store)?;
            Ok(shelf.sessions.pop())
        })
    }

    pub fn counts(&self, store: &StoreId) -> Result<Counts> {
        self.read(|connection| {
            let sql = "SELECT (SELECT count(*) FROM sessions WHERE store = ?1), count(*), count(*) FILTER (WHERE archived)
                       FROM sessions WHERE store = ?1 AND (archived OR hidden)";
            let (all, unlisted, archived): (u32, u32, u32) = connection.query_row(sql, [State::read(connection, store)?.number], |row| row.try_into())?;
            let [listed, archived, hidden] = [all.saturating_sub(unlisted), archived, unlisted - archived].map(|count| count as usize);
            Ok(Counts { listed, archived, hidden })
        })
    }

    /// Asks the store what changed. The inner result is the store's: its warnings, or why it
    /// could not be read, in which case the listing stays as it was.
    pub fn refresh(&self, store: &dyn Store) -> Result<Result<Vec<String>>> {
        // Taken first, so that a write during the scan is noticed next time.
        let stamp = store.stamp();
        let state = self.read(|connection| State::read(connection, store.id()))?;
        if stamp.is_some() && stamp == state.stamp {
            return Ok(Ok(serde_json::from_str(&state.warnings).unwrap_or_default()));
        }
        let known = self.shelf(store.id())?;
        let mut scan = match store.scan(&known.sessions) {
            Ok(scan) => scan,
            Err(error) => return Ok(Err(error)),
        };
        let warnings = std::mem::take(&mut scan.warnings);
        let encoded = serde_json::Value::from(warnings.clone()).to_string();
        let edits = Edits::between(&known, &known, &scan);
        if edits.is_empty() && (stamp, &encoded) == (known.state.stamp, &known.state.warnings) {
            return Ok(Ok(warnings));
        }
        self.write(|connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            transaction
                .execute("INSERT OR IGNORE INTO stores (store) VALUES (?)", [store.id().token()])?;
            // Another librarian may have written meanwhile.
            let current = self.load(&transaction, store.id())?;
            let edits = if Arc::ptr_eq(&current, &known) {
                edits
            } else {
                Edits::between(&current, &known, &scan)
            };
            edits.save(&transaction, &current.state)?;
            let sql = "UPDATE stores SET stamp = ?, warnings = ? WHERE number = ?";
            transaction
                .execute(sql, (stamp.map(|stamp| stamp.0), &encoded, current.state.number))?;
            Ok(transaction.commit()?)
        })?;
        Ok(Ok(warnings))
    }

    fn load(&self, connection: &Connection, store: &StoreId) -> Result<Arc<Shelf>> {
        let state = State::read(connection, store)?;
        let held = locked(&self.shelves).get(store).cloned();
        let mut shelf = match held {
            Some(held) if held.state == state => return Ok(held),
            Some(held)
                if held.state.removals == state.removals
                    && held.state.generation <= state.generation =>
            {
                (*held).clone()
            }
            _ => Shelf::default(),
        };
        let sql = "SELECT number, id, listing, measure FROM sessions NOT INDEXED WHERE store = ? AND generation > ? ORDER BY number";
        let mut statement = connection.prepare_cached(sql)?;
        if state.number != 0 {
            shelf.fill(statement.query((state.number, shelf.state.generation))?, store)?;
        }
        shelf.state = state;
        let shelf = Arc::new(shelf);
        locked(&self.shelves).insert(store.clone(), shelf.clone());
        Ok(shelf)
    }
}

impl State {
    fn read(connection: &Connection, store: &StoreId) -> Result<Self> {
        let sql =
            "SELECT number, stamp, warnings, generation, removals FROM stores WHERE store = ?";
        let state = connection.prepare_cached(sql)?.query_row([store.token()], |row| {
            let (number, stamp, warnings, generation, removals): (_, Option<i64>, _, _, _) =
                row.try_into()?;
            Ok(Self { number, stamp: stamp.map(Stamp), warnings, generation, removals })
        });
        Ok(state.optional()?.unwrap_or_default())
    }
}

impl Shelf {
    fn fill(&mut self, mut rows: rusqlite::Rows<'_>, store: &StoreId) -> Result<()> {
        while let Some(row) = rows.next()? {
            let session = decode(row, store)
                .ok_or_else(|| Error::new(ErrorKind::Damaged, "a row cannot be decoded"))?;
            self.put(Number(row.get(0)?), session);
        }
        Ok(())
    }

    fn put(&mut self, number: Number, session: Session) {
        let is_last = self.numbers.last().is_none_or(|&last| last < number);
        match if is_last { Err(self.numbers.len()) } else { self.numbers.binary_search(&number) } {
            Ok(at) => self.sessions[at] = Arc::new(session),
            Err(at) => {
                self.numbers.insert(at, number);
                self.sessions.insert(at, Arc::new(session));
            }
        }
    }
}

/// Removes sessions, and has their stores scanned anew.
pub(super) fn forget(connection: &mut Connection, keys: &HashSet<Key>) -> Result<()> {
    let wanted: HashSet<(String, String)> =
        keys.iter().map(|key| (key.store.token(), key.id.to_string())).collect();
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let sql = "SELECT sessions.number, stores.store, id FROM sessions JOIN stores ON stores.number = sessions.store";
    let mut numbers = Vec::new();
    for row in transaction.prepare(sql)?.query_map([], |row| row.try_into())? {
        let (number, store, id) = row?;
        numbers.extend(wanted.contains(&(store, id)).then_some(Number(number)));
    }
    if !numbers.is_empty() {
        remove(&transaction, &mut numbers)?;
        transaction.execute("UPDATE stores SET stamp = NULL, removals = removals + 1", [])?;
    }
    Ok(transaction.commit()?)
}

fn remove(connection: &Connection, numbers: &mut [Number]) -> Result<()> {
    numbers.sort();
    for number in &*numbers {
        connection.prepare_cached("DELETE FROM sessions WHERE number = ?")?.execute([number.0])?;
        connection.prepare_cached("DELETE FROM summaries WHERE number = ?")?.execute([number.0])?;
    }
    text::remove(connection, numbers)
}

fn decode(row: &rusqlite::Row<'_>, store: &StoreId) -> Option<Session> {
    let mut session: Session = postcard::from_bytes(row.get_ref(2).ok()?.as_blob().ok()?).ok()?;
    session.key = Key { store: store.clone(), id: row.get_ref(1).ok()?.as_str().ok()?.into() };
    if let Some(measure) = row.get_ref(3).ok()?.as_blob_or_null().ok()? {
        session.measure = Some(postcard::from_bytes(measure).ok()?);
    }
    Some(session)
}

/// What makes a shelf agree with a scan.
struct Edits<'a> {
    changed: Vec<(Option<Number>, &'a Session)>,
    removed: Vec<Number>,
}

impl<'a> Edits<'a> {
    /// The scan's unchanged sessions are positions in `known`.
    fn between(shelf: &Shelf, known: &Shelf, scan: &'a Scan) -> Self {
        if scan.sessions.is_empty()
            && scan.unchanged.len() == shelf.sessions.len()
            && std::ptr::eq(shelf, known)
        {
            return Self { changed: Vec::new(), removed: Vec::new() };
        }
        let mut left: HashMap<&SessionId, usize> =
            shelf.sessions.iter().enumerate().map(|(at, s)| (&s.key.id, at)).collect();
        for session in scan.unchanged.iter().filter_map(|&at| known.sessions.get(at)) {
            left.remove(&session.key.id);
        }
        let mut changed = Vec::new();
        for session in &scan.sessions {
            let at = left.remove(&session.key.id);
            if at.is_none_or(|at| encode(&*shelf.sessions[at]) != encode(session)) {
                changed.push((at.map(|at| shelf.numbers[at]), session));
            }
        }
        // The newest get the lowest numbers, so that the top of the list lies together in the file.
        changed.sort_by_key(|(_, session)| std::cmp::Reverse(session.last_active));
        Self { changed, removed: left.values().map(|&at| shelf.numbers[at]).collect() }
    }

    fn is_empty(&self) -> bool {
        self.changed.is_empty() && self.removed.is_empty()
    }

    fn save(mut self, connection: &Connection, store: &State) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let generation = store.generation + 1;
        let mut insert = connection.prepare(
            "INSERT INTO sessions (store, generation, id, last_active, archived, hidden, listing)
             VALUES (?, ?, ?, ?, ?, ?, ?)",
        )?;
        let mut update = connection.prepare(
            "UPDATE sessions SET generation = ?, last_active = ?, archived = ?, hidden = ?, listing = ?
             WHERE number = ?",
        )?;
        for (number, session) in self.changed {
            match number {
                Some(number) => update.execute((
                    generation,
                    session.last_active.0,
                    session.archived,
                    session.hidden,
                    encode(session)?,
                    number.0,
                ))?,
                None => insert.execute((
                    store.number,
                    generation,
                    session.key.id.as_str(),
                    session.last_active.0,
                    session.archived,
                    session.hidden,
                    encode(session)?,
                ))?,
            };
        }
        remove(connection, &mut self.removed)?;
        let sql = "UPDATE stores SET generation = ?, removals = removals + ? WHERE number = ?";
        connection.execute(sql, (generation, !self.removed.is_empty(), store.number))?;
        Ok(())
    }
}
