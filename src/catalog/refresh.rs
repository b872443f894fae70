//! Brings one store's listing up to date. What has not changed is known by its digest alone.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use rusqlite::{Connection, TransactionBehavior};

use super::database::{self, encode};
use super::listing::{self, StoreRow};
use super::{Catalog, SessionNumber, StoreListing, folders, labels};
use crate::session::{Fingerprint, Order, Result, Session, SessionId, StoreId};
use crate::store::{Known, Scan, Store};
use crate::{disk, threads};

/// How much of the listing will be wanted afterwards.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Top,
    /// It is loaded while the store is scanned.
    Whole,
}

/// Each row by its digest.
type Rows = HashMap<Fingerprint, SessionNumber>;

/// The listing as a scan began.
struct Before<'a> {
    catalog: &'a Catalog,
    store: &'a StoreId,
    state: &'a StoreRow,
    /// These two are loaded while the store is scanned.
    rows: OnceLock<Result<Rows>>,
    listing: OnceLock<Result<Arc<StoreListing>>>,
}

impl Before<'_> {
    fn rows(&self) -> &Result<Rows> {
        self.rows.get_or_init(|| self.catalog.read(|connection| digests(connection, self.state)))
    }
}

impl Known for Before<'_> {
    fn has(&self, digest: Fingerprint) -> bool {
        self.rows().as_ref().is_ok_and(|rows| rows.contains_key(&digest))
    }

    fn has_in_store(&self, id: &SessionId) -> bool {
        let listed = self.catalog.listed(self.store, id).ok().flatten();
        listed.is_some_and(|session| session.vaulted.is_none())
    }

    fn memo(&self) -> &[u8] {
        &self.state.memo
    }

    fn sessions(&self) -> &[Arc<Session>] {
        let listing = self.listing.get_or_init(|| self.catalog.listing(self.store));
        listing.as_ref().map_or(&[], |listing| &listing.sessions)
    }
}

impl Catalog {
    /// Asks the store what changed. The inner result is the store's: its warnings, or why it
    /// could not be read, in which case the listing stays as it was.
    pub fn refresh(&self, store: &dyn Store, extent: Extent) -> Result<Result<Vec<String>>> {
        self.follow_file();
        let state = self.read(|connection| StoreRow::read(connection, store.id()))?;
        if state.stamp.is_some() && state.stamp == store.stamp() {
            return Ok(Ok(serde_json::from_str(&state.warnings).unwrap_or_default()));
        }
        let mut update = match self.scan(store, &state, OnceLock::new(), extent)? {
            Ok(update) if update.is_in(&state) => return Ok(Ok(update.warnings)),
            Ok(update) => update,
            Err(error) => return Ok(Err(error)),
        };
        disk::fail_point("scanned");
        self.write(|connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            transaction
                .execute("INSERT OR IGNORE INTO stores (store) VALUES (?)", [store.id().token()])?;
            let now = StoreRow::read(&transaction, store.id())?;
            // Another librarian's scan may be newer than ours. Under the lock, none can be.
            if now.has_scans_since(&state) {
                let rows = digests(&transaction, &now).into();
                update = match self.scan(store, &now, rows, Extent::Top)? {
                    Ok(update) => update,
                    Err(error) => return Ok(Err(error)),
                };
            }
            update.save(&transaction, &now)?;
            transaction.commit()?;
            database::trim_log(connection).map(|()| Ok(update.warnings))
        })
    }

    fn scan(
        &self,
        store: &dyn Store,
        state: &StoreRow,
        rows: OnceLock<Result<Rows>>,
        extent: Extent,
    ) -> Result<Result<Update>> {
        // Taken first, so that a write during the scan is noticed next time.
        let stamp = store.stamp();
        let before =
            Before { catalog: self, store: store.id(), state, rows, listing: OnceLock::new() };
        let load = || {
            before.rows();
            (extent == Extent::Whole).then(|| before.sessions());
        };
        let scanned = threads::beside(load, || store.scan(&before)).1;
        before.listing.into_inner().transpose()?;
        let rows = before.rows.into_inner().transpose()?.unwrap_or_default();
        Ok(scanned.map(|scan| Update::of(rows, scan, stamp)))
    }
}

fn digests(connection: &Connection, store: &StoreRow) -> Result<Rows> {
    let sql = "SELECT digest, number FROM sessions WHERE store = ?";
    let mut select = connection.prepare_cached(sql)?;
    let rows = select.query_map([store.number], |row| {
        Ok((Fingerprint(row.get(0)?), SessionNumber(row.get(1)?)))
    });
    Ok(rows?.collect::<Result<Vec<_>, _>>()?.into_iter().collect())
}

/// What makes the catalog agree with a scan.
struct Update {
    changed: Vec<Session>,
    /// The rows that the scan did not report as unchanged. Each has changed or gone.
    doubtful: Vec<SessionNumber>,
    stamp: Option<Fingerprint>,
    memo: Vec<u8>,
    warnings: Vec<String>,
}

impl Update {
    fn of(mut rows: Rows, scan: Scan, stamp: Option<Fingerprint>) -> Self {
        let Scan { sessions: mut changed, unchanged, warnings, memo } = scan;
        unchanged.iter().for_each(|digest| _ = rows.remove(digest));
        changed.retain_mut(|session| {
            if session.digest != Fingerprint::default() {
                return true;
            }
            session.digest = Fingerprint::of(&(&session.key.id, encode(session).ok()));
            rows.remove(&session.digest).is_none()
        });
        // The newest get the lowest numbers, so that the top of the list lies together in the file.
        changed.order_by_key(|session| std::cmp::Reverse(session.last_active));
        Self { changed, doubtful: rows.into_values().collect(), stamp, memo, warnings }
    }

    fn encoded_warnings(&self) -> String {
        serde_json::Value::from(self.warnings.clone()).to_string()
    }

    fn is_in(&self, store: &StoreRow) -> bool {
        self.changed.is_empty()
            && self.doubtful.is_empty()
            && (self.stamp, &self.memo) == (store.stamp, &store.memo)
            && self.encoded_warnings() == store.warnings
    }

    fn save(&self, connection: &Connection, store: &StoreRow) -> Result<()> {
        let (mut numbers, mut gone) = (HashMap::<SessionId, SessionNumber>::default(), Vec::new());
        let mut select = connection.prepare("SELECT id FROM sessions WHERE number = ?")?;
        for &number in &self.doubtful {
            let id: String = select.query_row([number.0], |row| row.get(0))?;
            gone.extend(numbers.insert(id.into(), number));
        }
        let mut save = connection.prepare(
            "INSERT INTO sessions
                 (number, store, id, generation, last_active, archived, hidden, digest, listing, title_hash)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) ON CONFLICT (number) DO UPDATE SET
                 (generation, last_active, archived, hidden, digest, listing, title_hash)
                     = (?4, ?5, ?6, ?7, ?8, ?9, ?10)
             WHERE (digest, listing) != (?8, ?9)",
        )?;
        let mut written = 0;
        for session in &self.changed {
            written += save.execute((
                numbers.remove(&session.key.id).map(|number| number.0),
                store.number,
                session.key.id.as_str(),
                store.generation + 1,
                session.last_active.0,
                session.archived,
                session.hidden,
                session.digest.0,
                encode(session)?,
                session.title.as_deref().filter(|_| !session.needs_label()).map(labels::hash),
            ))?;
        }
        folders::note(connection, &self.changed)?;
        gone.extend(numbers.into_values());
        listing::remove(connection, &mut gone)?;
        if written > 0 {
            labels::settle(connection)?;
        }
        connection.execute(
            "UPDATE stores SET generation = generation + ?, removals = removals + ?,
                 scans = scans + 1, stamp = ?, memo = ?, warnings = ? WHERE number = ?",
            (
                written > 0,
                !gone.is_empty(),
                self.stamp.map(|stamp| stamp.0),
                &self.memo,
                self.encoded_warnings(),
                store.number,
            ),
        )?;
        Ok(())
    }
}
