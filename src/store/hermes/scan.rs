//! Lists every session. Hermes marks no row as changed, so each scan reads all of `sessions`, and
//! builds those whose rows differ or have new messages.

use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::checksum::Checked;
use super::lineage::{Forest, Row};
use super::listing::{self, Activity, add_activity, read_activity, read_rows};
use super::schema::TABLES;
use super::{Database, Hermes, ledger};
use crate::session::{Fingerprint, Order, Result};
use crate::store::rows::Value;
use crate::store::{Known, Scan, drift, sqlite};
use crate::threads;

/// With a rollback journal Hermes cannot commit while we read, so each read is short.
const PAGE_ROWS: usize = 250;
/// Fewer pages than this do not earn a thread of their own.
const THREAD_PAGES: usize = 4;
/// If more sessions than this have changed, building all is quicker than reading each.
const MOST_SINGLY: usize = 500;

pub fn scan(store: &Hermes, known: &dyn Known) -> Result<Scan> {
    let database = open(store)?;
    let has_log = sqlite::has_write_ahead_log(&database.connection)?;
    let check = || {
        let earlier = postcard::from_bytes(known.memo()).ok();
        // One long read is for a store with a log alone. Without the checksum, all is built.
        has_log.then(|| Checked::since(&open(store).ok()?, earlier).ok()).flatten()
    };
    let read = || Pages::of(&database, has_log).and_then(|pages| Ok((pages.rows()?, pages)));
    let (read, checked) = threads::beside(read, check);
    let ((rows, warnings), pages) = read?;
    let memo = checked.as_ref().and_then(|checked| postcard::to_stdvec(&checked.now).ok());
    let mut scan = Scan { warnings, memo: memo.unwrap_or_default(), ..Scan::default() };
    scan.warnings.extend(ledger::migration_warning(&database)?);
    scan.warnings.extend(database.receipts()?.warnings.iter().cloned());
    let grown = checked.and_then(|checked| checked.grown);

    let mut forest = Forest::new(rows);
    let setting =
        Fingerprint::of(&(database.sweep(), database.schema.sessions.has("title_source")));
    let (mut changed, mut same) = (Vec::new(), Vec::new());
    for lineage in (0..forest.rows.len()).filter_map(|root| forest.lineage(root)) {
        let digest = Fingerprint::of(&(setting, forest.digest(&lineage)));
        let mut ids = lineage.segments.iter().chain(&lineage.owned).map(|&at| &forest.rows[at].id);
        let is_quiet = grown.as_ref().is_some_and(|grown| !ids.any(|id| grown.contains(id)));
        let list = if is_quiet && known.has(digest) { &mut same } else { &mut changed };
        list.push((lineage.segments[0], digest));
    }
    scan.unchanged = same.into_iter().map(|(_, digest)| digest).collect();

    // These reads come after the checksum, so whatever they miss is noticed next time.
    let activity = match changed.len() {
        0..=MOST_SINGLY if is_indexed(&database) => {
            let lineages = changed.iter().filter_map(|&(root, _)| forest.lineage(root));
            let rows = lineages.flat_map(|lineage| [lineage.segments, lineage.owned].concat());
            let read = |at: usize| {
                read_activity(&database, "WHERE session_id = ?", [forest.rows[at].id.as_str()])
            };
            rows.map(read).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect()
        }
        _ => pages.activity()?,
    };
    forest.rows.iter_mut().for_each(|row| add_activity(row, &activity));
    for (root, digest) in changed {
        let Some(lineage) = forest.lineage(root) else { continue };
        let mut session = listing::session(&database, &forest, &lineage);
        session.digest = digest;
        scan.sessions.push(session);
    }
    let now = store.environment.now();
    let unread = match database.schema.newer(&database.connection)? {
        Some(newer) => Some(newer.warning()),
        None => drift::in_tables(&database.connection, TABLES, &scan, known, now)?,
    };
    scan.warnings.extend(unread);
    Ok(scan)
}

fn open(store: &Hermes) -> Result<Database<'_>> {
    let database = store.open(sqlite::open_to_read)?;
    // Hardly a page is read twice, and fresh memory is dear.
    database.connection.execute_batch("PRAGMA cache_size = 32")?;
    Ok(database)
}

/// A salvaged store may lack the index, and every look for messages then reads them all.
fn is_indexed(database: &Database<'_>) -> bool {
    database.schema.has("idx_messages_session")
}

/// The rows in ranges of ids. These need not be read in one snapshot, as a write between them
/// also changes the store's stamp.
struct Pages<'a> {
    store: &'a Hermes,
    /// The first and last id of each.
    spans: Vec<(Value, Value)>,
    count: usize,
    has_log: bool,
    /// About rows that are in no range.
    warnings: Vec<String>,
}

impl<'a> Pages<'a> {
    fn of(database: &Database<'a>, has_log: bool) -> Result<Self> {
        let size = if is_indexed(database) { PAGE_ROWS } else { usize::MAX };
        let sql = "SELECT id FROM sessions WHERE id IS NOT NULL ORDER BY id";
        let mut statement = database.connection.prepare(sql)?;
        let ids = statement.query_map([], |row| row.get(0))?.collect::<Result<Vec<Value>, _>>()?;
        let span = |page: &[Value]| page.first().cloned().zip(page.last().cloned());
        let mut warnings = Vec::new();
        read_rows(database, "WHERE id IS NULL", [], &mut warnings)?;
        Ok(Self {
            store: database.store,
            spans: ids.chunks(size).filter_map(span).collect(),
            count: ids.len(),
            has_log,
            warnings,
        })
    }

    fn rows(&self) -> Result<(Vec<Row>, Vec<String>)> {
        let all = Mutex::new((Vec::with_capacity(self.count), self.warnings.clone()));
        self.each(|database, (first, last)| {
            let mut warnings = Vec::new();
            let rows =
                read_rows(database, "WHERE id BETWEEN ? AND ?", (first, last), &mut warnings)?;
            let mut all = all.lock();
            all.0.extend(rows);
            all.1.extend(warnings);
            Ok(())
        })?;
        let (rows, mut warnings) = all.into_inner();
        warnings.order();
        Ok((rows, warnings))
    }

    fn activity(&self) -> Result<Activity> {
        let all = Mutex::new(Activity::default());
        self.each(|database, (first, last)| {
            let page = read_activity(database, "WHERE session_id BETWEEN ? AND ?", (first, last))?;
            all.lock().extend(page);
            Ok(())
        })?;
        Ok(all.into_inner())
    }

    fn each(
        &self,
        read: impl Fn(&Database<'_>, &(Value, Value)) -> Result<()> + Sync,
    ) -> Result<()> {
        // Without a log, reads take turns.
        let wanted = if self.has_log { self.spans.len() / THREAD_PAGES } else { 1 };
        let next = AtomicUsize::new(0);
        let share = || {
            let database = open(self.store)?;
            while let Some(span) = self.spans.get(next.fetch_add(1, Ordering::Relaxed)) {
                sqlite::snapshot(&database.connection, || read(&database, span))?;
            }
            Ok(())
        };
        threads::up_to(wanted, share).into_iter().collect()
    }
}
