//! Brings one store's listing up to date. What has not changed is known by its digest alone.

use std::mem::take;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior};

use super::database::{self, encode};
use super::shelf::{self, State};
use super::{Catalog, Number, Shelf};
use crate::session::{Result, Session, SessionId, Stamp, StoreId};
use crate::store::{Known, Scan, Store};
use crate::threads;

/// How much of the listing will be wanted afterwards.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Top,
    /// It is loaded while the store is scanned.
    Whole,
}

/// The listing as a scan began.
struct Before<'a> {
    catalog: &'a Catalog,
    store: &'a StoreId,
    /// Each row by its digest.
    rows: HashMap<Stamp, Number>,
    memo: &'a [u8],
    shelf: OnceLock<Result<Arc<Shelf>>>,
}

impl Known for Before<'_> {
    fn has(&self, digest: Stamp) -> bool {
        self.rows.contains_key(&digest)
    }

    fn memo(&self) -> &[u8] {
        self.memo
    }

    fn sessions(&self) -> &[Arc<Session>] {
        let shelf = self.shelf.get_or_init(|| self.catalog.shelf(self.store));
        shelf.as_ref().map_or(&[], |shelf| &shelf.sessions)
    }
}

impl Catalog {
    /// Asks the store what changed. The inner result is the store's: its warnings, or why it
    /// could not be read, in which case the listing stays as it was.
    pub fn refresh(&self, store: &dyn Store, extent: Extent) -> Result<Result<Vec<String>>> {
        // Taken first, so that a write during the scan is noticed next time.
        let stamp = store.stamp();
        let state = self.read(|connection| State::read(connection, store.id()))?;
        if stamp.is_some() && stamp == state.stamp {
            return Ok(Ok(serde_json::from_str(&state.warnings).unwrap_or_default()));
        }
        let rows = self.read(|connection| digests(connection, &state))?;
        let before = Before {
            catalog: self,
            store: store.id(),
            rows,
            memo: &state.memo,
            shelf: OnceLock::new(),
        };
        let scanned = match extent {
            Extent::Top => store.scan(&before),
            Extent::Whole => threads::beside(|| before.sessions(), || store.scan(&before)).1,
        };
        before.shelf.into_inner().transpose()?;
        let mut scan = match scanned {
            Ok(scan) => scan,
            Err(error) => return Ok(Err(error)),
        };
        let (warnings, memo) = (take(&mut scan.warnings), take(&mut scan.memo));
        let encoded = serde_json::Value::from(warnings.clone()).to_string();
        let edits = Edits::between(before.rows, scan);
        if edits.is_empty()
            && (stamp, &memo, &encoded) == (state.stamp, &state.memo, &state.warnings)
        {
            return Ok(Ok(warnings));
        }
        self.write(|connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            transaction
                .execute("INSERT OR IGNORE INTO stores (store) VALUES (?)", [store.id().token()])?;
            let now = State::read(&transaction, store.id())?;
            let overtaken = now.has_scans_since(&state);
            // What another librarian has saved meanwhile may be older than these would say.
            let (stamp, memo) = match overtaken && (now.stamp != stamp || now.memo != memo) {
                true => (None, Vec::new()),
                false => (stamp, memo),
            };
            edits.save(&transaction, &now, overtaken)?;
            let sql =
                "UPDATE stores SET stamp = ?, memo = ?, warnings = ?, scans = scans + 1 WHERE number = ?";
            transaction.execute(sql, (stamp.map(|stamp| stamp.0), memo, &encoded, now.number))?;
            transaction.commit()?;
            database::trim_log(connection)
        })?;
        Ok(Ok(warnings))
    }
}

fn digests(connection: &Connection, store: &State) -> Result<HashMap<Stamp, Number>> {
    let sql = "SELECT digest, number FROM sessions WHERE store = ?";
    let mut select = connection.prepare_cached(sql)?;
    let rows =
        select.query_map([store.number], |row| Ok((Stamp(row.get(0)?), Number(row.get(1)?))));
    Ok(rows?.collect::<Result<Vec<_>, _>>()?.into_iter().collect())
}

/// What makes the listing agree with a scan.
struct Edits {
    changed: Vec<Session>,
    /// The rows that the scan did not vouch for, by their digests. Each has changed or gone.
    doubtful: HashMap<Stamp, Number>,
}

impl Edits {
    fn between(mut rows: HashMap<Stamp, Number>, scan: Scan) -> Self {
        scan.unchanged.iter().for_each(|digest| _ = rows.remove(digest));
        let mut changed = scan.sessions;
        changed.retain_mut(|session| {
            if session.digest != Stamp::default() {
                return true;
            }
            session.digest = Stamp::of(&(&session.key.id, encode(session).ok()));
            rows.remove(&session.digest).is_none()
        });
        // The newest get the lowest numbers, so that the top of the list lies together in the file.
        changed.sort_by_cached_key(|session| std::cmp::Reverse(session.last_active));
        Self { changed, doubtful: rows }
    }

    fn is_empty(&self) -> bool {
        self.changed.is_empty() && self.doubtful.is_empty()
    }

    /// `overtaken` says that another librarian has saved a scan since ours began.
    fn save(self, connection: &Connection, store: &State, overtaken: bool) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let (mut numbers, mut gone) = (HashMap::<SessionId, Number>::default(), Vec::new());
        let sql = "SELECT id FROM sessions WHERE number = ? AND digest = ?";
        let mut select = connection.prepare(sql)?;
        for (digest, &number) in &self.doubtful {
            let id = select.query_row((number.0, digest.0), |row| row.get::<_, String>(0));
            if let Some(id) = id.optional()? {
                numbers.insert(id.into(), number);
                gone.push(number);
            }
        }
        if overtaken {
            let mut select =
                connection.prepare("SELECT id, number FROM sessions WHERE store = ?")?;
            for row in select.query_map([store.number], |row| <(String, i64)>::try_from(row))? {
                numbers.extend([row.map(|(id, number)| (id.into(), Number(number)))?]);
            }
        }
        let generation = store.generation + 1;
        let mut save = connection.prepare(
            "INSERT INTO sessions
                 (number, store, id, generation, last_active, archived, hidden, digest, listing)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT (number) DO UPDATE SET
                 (generation, last_active, archived, hidden, digest, listing) = (?4, ?5, ?6, ?7, ?8, ?9)
             WHERE (digest, listing) != (?8, ?9)",
        )?;
        let (mut kept, mut written) = (foldhash::HashSet::default(), 0);
        for session in &self.changed {
            let number = numbers.get(&session.key.id);
            kept.extend(number.copied());
            written += save.execute((
                number.map(|number| number.0),
                store.number,
                session.key.id.as_str(),
                generation,
                session.last_active.0,
                session.archived,
                session.hidden,
                session.digest.0,
                encode(session)?,
            ))?;
        }
        gone.retain(|number| !kept.contains(number));
        if written == 0 && gone.is_empty() {
            return Ok(());
        }
        shelf::remove(connection, &mut gone)?;
        let sql = "UPDATE stores SET generation = ?, removals = removals + ? WHERE number = ?";
        connection.execute(sql, (generation, !gone.is_empty(), store.number))?;
        Ok(())
    }
}
