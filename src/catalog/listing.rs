//! One store's listing, as the catalog has it.

use std::collections::HashSet;
use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, TransactionBehavior};
use serde::{Deserialize, Serialize};

use super::folders::Projects;
use super::row::{COLUMNS, SessionNumber, decode};
use super::{Catalog, labels, locked, text};
use crate::session::{Fingerprint, Key, Order, Result, Session, SessionId, StoreId};

#[derive(Clone, Default)]
pub struct StoreListing {
    /// Sorted, with one for each of `sessions`.
    pub numbers: Vec<SessionNumber>,
    pub sessions: Vec<Arc<Session>>,
    state: StoreRow,
}

/// Identifies one state of a store's listing. A rebuilt catalog never repeats a version.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Version {
    removals: i64,
    generation: i64,
}

/// A session that is both archived and hidden counts as archived.
pub struct Counts {
    pub listed: usize,
    pub archived: usize,
    pub hidden: usize,
}

/// The store's row in the table `stores`.
#[derive(Clone, Default)]
pub(super) struct StoreRow {
    pub number: i64,
    pub stamp: Option<Fingerprint>,
    pub memo: Vec<u8>,
    pub warnings: String,
    pub generation: i64,
    removals: i64,
    /// How many scans have been saved.
    scans: i64,
}

impl Catalog {
    /// The listing as the catalog has it. The same `Arc` comes back until it changes.
    pub fn listing(&self, store: &StoreId) -> Result<Arc<StoreListing>> {
        self.read(|connection| self.load(connection, store))
    }

    /// Only the most recently active sessions, which takes no longer however many there are.
    pub fn newest(&self, store: &StoreId, count: u32) -> Result<StoreListing> {
        self.read(|connection| {
            let sql = &format!("SELECT {COLUMNS} FROM sessions
                       WHERE store = (SELECT number FROM stores WHERE store = ?) ORDER BY last_active DESC LIMIT ?");
            let mut listing = StoreListing::default();
            listing.fill(connection, connection.prepare(sql)?.query((store.token(), count))?, store)?;
            Ok(listing)
        })
    }

    /// The sessions that may have changed since the listing was at `version`, and where it is now.
    pub fn changed_since(
        &self,
        store: &StoreId,
        version: Option<Version>,
    ) -> Result<(StoreListing, Version)> {
        self.read(|connection| {
            let (state, mut listing) =
                (StoreRow::read(connection, store)?, StoreListing::default());
            let now = Version { removals: state.removals, generation: state.generation };
            if version != Some(now) {
                let since = version.filter(|then| then.removals == now.removals);
                let since = since.map_or(0, |then| then.generation);
                let sql = &format!(
                    "SELECT {COLUMNS} FROM sessions NOT INDEXED WHERE generation > ? AND store = ?"
                );
                listing.fill(
                    connection,
                    connection.prepare(sql)?.query((since, state.number))?,
                    store,
                )?;
            }
            Ok((listing, now))
        })
    }

    /// The session whose key has this id.
    pub fn listed(&self, store: &StoreId, id: &SessionId) -> Result<Option<Arc<Session>>> {
        self.read(|connection| {
            let sql = &format!(
                "SELECT {COLUMNS} FROM sessions NOT INDEXED WHERE id = ? AND store = ? LIMIT 1"
            );
            let (mut listing, number) =
                (StoreListing::default(), StoreRow::read(connection, store)?.number);
            listing.fill(
                connection,
                connection.prepare_cached(sql)?.query((id.as_str(), number))?,
                store,
            )?;
            Ok(listing.sessions.pop())
        })
    }

    pub fn counts(&self, store: &StoreId) -> Result<Counts> {
        self.read(|connection| {
            let sql = "SELECT (SELECT coalesce(sum(sessions), 0) FROM stores WHERE number = ?1), count(*), count(*) FILTER (WHERE archived)
                       FROM sessions WHERE store = ?1 AND (archived OR hidden)";
            let (all, unlisted, archived): (u32, u32, u32) = connection.query_row(sql, [StoreRow::read(connection, store)?.number], |row| row.try_into())?;
            let [listed, archived, hidden] = [all.saturating_sub(unlisted), archived, unlisted - archived].map(|count| count as usize);
            Ok(Counts { listed, archived, hidden })
        })
    }

    fn load(&self, connection: &Connection, store: &StoreId) -> Result<Arc<StoreListing>> {
        let state = StoreRow::read(connection, store)?;
        let held = locked(&self.listings).get(store).cloned();
        let mut listing = match held {
            Some(held)
                if (held.state.removals, held.state.generation)
                    == (state.removals, state.generation) =>
            {
                return Ok(held);
            }
            Some(held)
                if held.state.removals == state.removals
                    && held.state.generation <= state.generation =>
            {
                (*held).clone()
            }
            _ => StoreListing::default(),
        };
        let sql = &format!(
            "SELECT {COLUMNS} FROM sessions NOT INDEXED WHERE store = ? AND generation > ? ORDER BY number"
        );
        let mut statement = connection.prepare_cached(sql)?;
        if state.number != 0 {
            listing.fill(
                connection,
                statement.query((state.number, listing.state.generation))?,
                store,
            )?;
        }
        listing.state = state;
        let listing = Arc::new(listing);
        locked(&self.listings).insert(store.clone(), listing.clone());
        Ok(listing)
    }
}

impl StoreRow {
    pub fn has_scans_since(&self, earlier: &Self) -> bool {
        self.scans != earlier.scans || (earlier.scans > 0 && self.removals != earlier.removals)
    }

    pub fn read(connection: &Connection, store: &StoreId) -> Result<Self> {
        let sql = "SELECT number, stamp, memo, warnings, generation, removals, scans FROM stores WHERE store = ?";
        let state = connection.prepare_cached(sql)?.query_row([store.token()], |row| {
            let (number, stamp, memo, warnings, generation, removals, scans): (
                _,
                Option<i64>,
                _,
                _,
                _,
                _,
                _,
            ) = row.try_into()?;
            Ok(Self {
                number,
                stamp: stamp.map(Fingerprint),
                memo,
                warnings,
                generation,
                removals,
                scans,
            })
        });
        Ok(state.optional()?.unwrap_or_default())
    }
}

impl StoreListing {
    fn fill(
        &mut self,
        connection: &Connection,
        mut rows: rusqlite::Rows<'_>,
        store: &StoreId,
    ) -> Result<()> {
        let mut projects = Projects::new(connection);
        while let Some(row) = rows.next()? {
            let mut session = decode(row, store)?;
            projects.lay_over(&mut session)?;
            self.put(SessionNumber(row.get(0)?), session);
        }
        Ok(())
    }

    fn put(&mut self, number: SessionNumber, session: Session) {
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
        numbers.extend(wanted.contains(&(store, id)).then_some(SessionNumber(number)));
    }
    if !numbers.is_empty() {
        remove(&transaction, &mut numbers)?;
        transaction.execute(
            "UPDATE stores SET stamp = NULL, removals = removals + 1, scans = scans + 1",
            [],
        )?;
    }
    Ok(transaction.commit()?)
}

pub(super) fn remove(connection: &Connection, numbers: &mut [SessionNumber]) -> Result<()> {
    numbers.order();
    for number in &*numbers {
        connection.prepare_cached("DELETE FROM sessions WHERE number = ?")?.execute([number.0])?;
        connection.prepare_cached("DELETE FROM summaries WHERE number = ?")?.execute([number.0])?;
        connection.prepare_cached("DELETE FROM parts WHERE session = ?")?.execute([number.0])?;
        connection.prepare_cached("DELETE FROM secrets WHERE number = ?")?.execute([number.0])?;
        labels::save(connection, *number, None)?;
    }
    if !numbers.is_empty() {
        labels::settle(connection)?;
    }
    text::remove(connection, numbers)
}
