//! Fills the index. Threads read transcripts into batches, and save those in turn.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use rusqlite::{OptionalExtension, TransactionBehavior};

use super::document::{self, Document};
use super::text::{self, Chunk, TextBatch};
use super::{Catalog, SessionNumber, database, labels, locked, parts};
use crate::session::{ErrorKind, Order, Progress, Result, Session, Summary};
use crate::store::{PartReader, Reader, Store};
use crate::{system, threads};

const BATCH_SESSIONS: usize = 4000;
/// One more thread is started for each this many sessions.
const THREAD_SESSIONS: usize = 64;

#[derive(Clone, Copy)]
pub enum Pace {
    /// Behind a screen or a server that stays open, and should stay small. Two threads fill one batch.
    Background,
    /// An answer is waiting for it. Every core fills a batch of its own.
    Urgent,
}

type WithText = (Document, Vec<Chunk>);

struct Batch {
    documents: Vec<Document>,
    text: TextBatch,
    /// The weight at which it is saved.
    limit: usize,
}

/// What the threads share.
struct Work<'a> {
    catalog: &'a Catalog,
    queues: Vec<Queue<'a>>,
    shared: Option<Mutex<Batch>>,
    /// The sessions that had checkpoints at the start. Most have none, and are spared the query.
    long: HashSet<SessionNumber>,
    progress: &'a Progress,
    done: Mutex<usize>,
    total: usize,
}

/// One store's sessions, newest first.
struct Queue<'a> {
    store: &'a dyn Store,
    sessions: Vec<(SessionNumber, Arc<Session>)>,
    next: AtomicUsize,
}

impl Catalog {
    /// Indexes those `wanted` sessions whose transcripts have changed. It stops early if it is
    /// cancelled, and returns a warning for each that could not be read.
    pub fn index(
        &self,
        stores: &[&dyn Store],
        wanted: impl Fn(&Session) -> bool,
        pace: Pace,
        progress: &Progress,
    ) -> Result<Vec<String>> {
        let listings = stores.iter().map(|store| self.listing(store.id()));
        let listings = listings.collect::<Result<Vec<_>>>()?;
        self.index_listings(stores.iter().copied().zip(&listings), wanted, pace, progress)
    }

    /// The same, within parts of the stores' listings.
    pub fn index_listings<'a>(
        &self,
        listings: impl Iterator<Item = (&'a dyn Store, &'a Arc<super::StoreListing>)>,
        wanted: impl Fn(&Session) -> bool,
        pace: Pace,
        progress: &Progress,
    ) -> Result<Vec<String>> {
        let mut queues = Vec::new();
        for (store, listing) in listings {
            let all = listing.numbers.iter().zip(&listing.sessions);
            let stale = all.filter(|(_, session)| !session.is_indexed() && wanted(session));
            let mut sessions: Vec<_> = stale.map(|(&at, session)| (at, session.clone())).collect();
            sessions.order_by_key(|(_, session)| std::cmp::Reverse(session.last_active));
            queues.push(Queue { store, sessions, next: AtomicUsize::new(0) });
        }
        self.work_through(queues, pace, progress)
    }

    fn work_through(
        &self,
        queues: Vec<Queue<'_>>,
        pace: Pace,
        progress: &Progress,
    ) -> Result<Vec<String>> {
        let total = queues.iter().map(|queue| queue.sessions.len()).sum();
        if total == 0 {
            return Ok(Vec::new());
        }
        progress.report("indexing", 0, total);
        if total >= THREAD_SESSIONS {
            // Listing them has left much.
            system::give_back_free_memory();
        }
        let (most, shared) = match pace {
            // On a screen the top should fill at once.
            Pace::Background => (2, Some(Mutex::new(Batch::up_to(text::FULL / 128)))),
            Pace::Urgent => (usize::MAX, None),
        };
        let (long, done) = (self.read(parts::sessions_with_parts)?, Mutex::new(0));
        let work = Work { catalog: self, queues, shared, long, progress, done, total };
        let outcomes = threads::up_to((total / THREAD_SESSIONS).min(most), || work.run());
        let mut warnings = outcomes.into_iter().collect::<Result<Vec<_>>>()?.concat();
        warnings.order();
        warnings.dedup();
        self.write(|connection| {
            labels::settle_now(connection)?;
            if total >= BATCH_SESSIONS {
                // Merging leaves free pages.
                connection.prepare("PRAGMA incremental_vacuum")?.query_map([], |_| Ok(()))?.count();
            }
            database::trim_log(connection)
        })?;
        Ok(warnings)
    }

    /// Empty until the session has been indexed.
    pub fn summaries(&self, numbers: &[Option<SessionNumber>]) -> Result<Vec<Summary>> {
        self.read(|connection| {
            let mut statement = connection
                .prepare_cached("SELECT goal, outcome FROM summaries WHERE number = ?")?;
            let summary = |number: &Option<SessionNumber>| {
                let found = statement.query_row([number.map(|n| n.0)], |row| {
                    Ok(Summary { goal: row.get(0)?, outcome: row.get(1)? })
                });
                Ok(found.optional()?.unwrap_or_default())
            };
            numbers.iter().map(summary).collect()
        })
    }

    /// Returns how many of the documents were taken.
    fn save(&self, Batch { documents, text, .. }: Batch) -> Result<usize> {
        let text = text.finish();
        self.write(|connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let (long, mut listed) = (parts::sessions_with_parts(&transaction)?, HashSet::new());
            if documents.iter().any(|document| document.ending.is_some()) {
                transaction.execute("UPDATE stores SET generation = generation + 1", [])?;
            }
            for document in &documents {
                let has_parts = long.contains(&document.number);
                listed.extend(document.save(&transaction, has_parts)?.then_some(document.number));
            }
            text.save(&transaction, &listed)?;
            transaction.commit()?;
            Ok(listed.len())
        })
    }
}

impl Batch {
    fn up_to(limit: usize) -> Self {
        Self { documents: Vec::new(), text: TextBatch::default(), limit }
    }

    /// Once the batch is full, returns it and starts an empty one.
    fn add(&mut self, (document, chunks): WithText) -> Option<Self> {
        match document.is_new {
            true => self.text.add_new(document.number, chunks),
            false => self.text.add_changed(document.number, document.stretch.base.chunks, chunks),
        }
        self.documents.push(document);
        let is_full = self.text.weight() >= self.limit || self.documents.len() >= BATCH_SESSIONS;
        is_full.then(|| self.take())
    }

    fn take(&mut self) -> Self {
        std::mem::replace(self, Self::up_to(text::FULL.min(self.limit * 12)))
    }
}

impl Work<'_> {
    /// One thread's share. It returns its warnings.
    fn run(&self) -> Result<Vec<String>> {
        let (own, mut warnings) = (Mutex::new(Batch::up_to(text::FULL)), Vec::new());
        let batch = self.shared.as_ref().unwrap_or(&own);
        for Queue { store, sessions, next } in &self.queues {
            let mut opened = None;
            while let Some((number, session)) = sessions.get(next.fetch_add(1, Ordering::Relaxed)) {
                let read = match opened.get_or_insert_with(|| store.reader()) {
                    Ok(reader) => self.read(&mut **reader, *number, session)?,
                    Err(error) => {
                        warnings.push(format!("cannot read {}: {error}", store.path().display()));
                        break;
                    }
                };
                match read {
                    Ok(read) => {
                        if let Some(full) = read.and_then(|read| locked(batch).add(read)) {
                            self.save(full)?;
                            system::give_back_free_memory();
                        }
                    }
                    Err(error) if error.kind == ErrorKind::NotFound => {}
                    Err(error) => warnings.push(format!("cannot read {}: {error}", session.key)),
                }
                if self.progress.is_cancelled() {
                    return Ok(warnings);
                }
            }
        }
        let rest = locked(batch).take();
        self.save(rest).map(|()| warnings)
    }

    /// Reads on from the last checkpoint, and returns what is yet to be saved, unless it was
    /// cancelled. The inner result is the store's.
    fn read(
        &self,
        reader: &mut dyn Reader,
        number: SessionNumber,
        session: &Session,
    ) -> Result<Result<Option<WithText>>> {
        let saved = self.long.contains(&number).then(|| self.catalog.checkpoints(number));
        let mut checkpoints = saved.transpose()?.unwrap_or_default();
        let mut is_new = session.measure.is_none() && checkpoints.is_empty();
        loop {
            let parts = PartReader { checkpoints };
            let (stretch, ending, chunks) =
                match document::read_stretch(reader, session, parts, self.progress) {
                    Ok(read) => read,
                    Err(error) => return Ok(Err(error)),
                };
            let read = (Document { number, is_new, stretch, ending }, chunks);
            if read.0.ending.is_some() {
                return Ok(Ok(Some(read)));
            }
            let mut own = Batch::up_to(usize::MAX);
            own.add(read);
            let was_taken = self.catalog.save(own)? == 1;
            checkpoints = self.catalog.checkpoints(number)?;
            // With no checkpoint, it has left the catalog.
            if self.progress.is_cancelled() || (!was_taken && checkpoints.is_empty()) {
                return Ok(Ok(None));
            }
            is_new = false;
        }
    }

    fn save(&self, batch: Batch) -> Result<()> {
        let count = batch.documents.len();
        if count > 0 {
            self.catalog.save(batch)?;
            let mut done = locked(&self.done);
            *done += count;
            self.progress.report("indexing", *done, self.total);
        }
        Ok(())
    }
}
