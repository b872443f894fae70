//! Fills the index. Threads read transcripts into batches, and save those in turn.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use rusqlite::{Connection, OptionalExtension, TransactionBehavior};

use super::database::{self, encode};
use super::parts::{Gathered, Stretch};
use super::text::{self, Chunk, Intake};
use super::{Catalog, Number, Sketch, locked};
use crate::session::{ErrorKind, Measure, Progress, Result, Session, Stamp, Summary};
use crate::store::{PartReader, Reader, Store};
use crate::threads;

const BATCH_SESSIONS: usize = 4000;
/// Fewer sessions than this do not earn a thread of their own.
const THREAD_SESSIONS: usize = 64;
/// A long transcript is saved as it is read, after this much text or this many parts.
const STRETCH_BYTES: usize = 4 << 20;
const STRETCH_PARTS: usize = 256;

#[derive(Clone, Copy)]
pub enum Pace {
    /// Behind a screen or a server that stays open, and should stay small. Two threads fill one batch.
    Background,
    /// An answer is waiting for it. Every core fills a batch of its own.
    Urgent,
}

/// What was read of one session.
struct Document {
    number: Number,
    /// Whether the index has none of its text.
    is_new: bool,
    stretch: Stretch,
    /// Absent until its last part has been read.
    ending: Option<(Measure, Summary, Sketch)>,
}

type WithText = (Document, Vec<Chunk>);

struct Batch {
    documents: Vec<Document>,
    intake: Intake,
    /// The weight at which it is saved.
    limit: usize,
}

/// What the threads share.
struct Work<'a> {
    catalog: &'a Catalog,
    queues: Vec<Queue<'a>>,
    shared: Option<Mutex<Batch>>,
    progress: &'a Progress,
    done: Mutex<usize>,
    total: usize,
}

/// One store's sessions, newest first.
struct Queue<'a> {
    store: &'a dyn Store,
    sessions: Vec<(Number, Arc<Session>)>,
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
        let shelves = stores.iter().map(|store| self.shelf(store.id()));
        let shelves = shelves.collect::<Result<Vec<_>>>()?;
        self.index_shelves(stores.iter().copied().zip(&shelves), wanted, pace, progress)
    }

    /// The same, within parts of the stores' listings.
    pub fn index_shelves<'a>(
        &self,
        shelves: impl Iterator<Item = (&'a dyn Store, &'a Arc<super::Shelf>)>,
        wanted: impl Fn(&Session) -> bool,
        pace: Pace,
        progress: &Progress,
    ) -> Result<Vec<String>> {
        let mut queues = Vec::new();
        for (store, shelf) in shelves {
            let all = shelf.numbers.iter().zip(&shelf.sessions);
            let stale = all.filter(|(_, session)| !session.is_indexed() && wanted(session));
            let mut sessions: Vec<_> = stale.map(|(&at, session)| (at, session.clone())).collect();
            sessions.sort_by_key(|(_, session)| std::cmp::Reverse(session.last_active));
            queues.push(Queue { store, sessions, next: AtomicUsize::new(0) });
        }
        let total = queues.iter().map(|queue| queue.sessions.len()).sum();
        if total == 0 {
            return Ok(Vec::new());
        }
        progress.report("indexing", 0, total);
        let (most, shared) = match pace {
            // On a screen the top should fill at once.
            Pace::Background => (2, Some(Mutex::new(Batch::up_to(text::FULL / 128)))),
            Pace::Urgent => (usize::MAX, None),
        };
        let work = Work { catalog: self, queues, shared, progress, done: Mutex::new(0), total };
        let outcomes = threads::up_to((total / THREAD_SESSIONS).min(most), || work.run());
        let mut warnings = outcomes.into_iter().collect::<Result<Vec<_>>>()?.concat();
        warnings.sort();
        warnings.dedup();
        self.write(|connection| {
            if total >= BATCH_SESSIONS {
                // Merging leaves free pages.
                connection.prepare("PRAGMA incremental_vacuum")?.query_map([], |_| Ok(()))?.count();
            }
            database::trim_log(connection)
        })?;
        Ok(warnings)
    }

    /// Empty until the session has been indexed.
    pub fn summaries(&self, numbers: &[Option<Number>]) -> Result<Vec<Summary>> {
        self.read(|connection| {
            let mut statement = connection
                .prepare_cached("SELECT goal, outcome FROM summaries WHERE number = ?")?;
            let summary = |number: &Option<Number>| {
                let found = statement.query_row([number.map(|n| n.0)], |row| {
                    Ok(Summary { goal: row.get(0)?, outcome: row.get(1)? })
                });
                Ok(found.optional()?.unwrap_or_default())
            };
            numbers.iter().map(summary).collect()
        })
    }

    /// Returns how many of the documents were taken.
    fn save(&self, Batch { documents, intake, .. }: Batch) -> Result<usize> {
        let text = intake.finish();
        self.write(|connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let mut listed = HashSet::new();
            if documents.iter().any(|document| document.ending.is_some()) {
                transaction.execute("UPDATE stores SET generation = generation + 1", [])?;
            }
            for document in &documents {
                listed.extend(document.save(&transaction)?.then_some(document.number));
            }
            text.save(&transaction, &listed)?;
            transaction.commit()?;
            Ok(listed.len())
        })
    }
}

impl Document {
    /// Not if the session has left the catalog, or another librarian has read it anew meanwhile.
    fn save(&self, connection: &Connection) -> Result<bool> {
        let Self { number, stretch, ending, .. } = self;
        if !stretch.fits(connection, *number)? {
            return Ok(false);
        }
        let is_listed = match ending {
            Some((measure, summary, sketch)) => {
                let is_listed = set_measure(connection, *number, measure)?;
                if is_listed {
                    connection
                        .prepare_cached("REPLACE INTO summaries VALUES (?, ?, ?, ?)")?
                        .execute((number.0, &summary.goal, &summary.outcome, encode(sketch)?))?;
                }
                is_listed
            }
            None => mark_unfinished(connection, *number)?,
        };
        is_listed.then(|| stretch.save(connection, *number)).transpose()?;
        Ok(is_listed)
    }
}

/// Its later chunks are about to go, so it must not pass for indexed. Returns whether it is listed.
fn mark_unfinished(connection: &Connection, number: Number) -> Result<bool> {
    let sql = "SELECT measure FROM sessions WHERE number = ?";
    let found = connection.query_row(sql, [number.0], |row| row.get::<_, Option<Vec<u8>>>(0));
    let Some(measure) = found.optional()? else { return Ok(false) };
    let measure = measure.and_then(|bytes| postcard::from_bytes::<Measure>(&bytes).ok());
    if let Some(measure) = measure.filter(|it| it.stamp != Stamp::default()) {
        connection.execute("UPDATE stores SET generation = generation + 1", [])?;
        set_measure(connection, number, &Measure { stamp: Stamp::default(), ..measure })?;
    }
    Ok(true)
}

fn set_measure(connection: &Connection, number: Number, measure: &Measure) -> Result<bool> {
    let sql = "UPDATE sessions SET measure = ?, generation =
                   (SELECT generation FROM stores WHERE stores.number = sessions.store)
               WHERE number = ?";
    Ok(connection.prepare_cached(sql)?.execute((encode(measure)?, number.0))? == 1)
}

impl Batch {
    fn up_to(limit: usize) -> Self {
        Self { documents: Vec::new(), intake: Intake::default(), limit }
    }

    /// Gives up all that it holds once it is full.
    fn add(&mut self, (document, chunks): WithText) -> Option<Self> {
        match document.is_new {
            true => self.intake.add_new(document.number, chunks),
            false => self.intake.add_changed(document.number, document.stretch.base.chunks, chunks),
        }
        self.documents.push(document);
        let is_full = self.intake.weight() >= self.limit || self.documents.len() >= BATCH_SESSIONS;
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
                        let full = read.and_then(|read| locked(batch).add(read));
                        full.map_or(Ok(()), |full| self.save(full))?;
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
        number: Number,
        session: &Session,
    ) -> Result<Result<Option<WithText>>> {
        let mut parts = PartReader { checkpoints: self.catalog.checkpoints(number)? };
        let mut is_new = session.measure.is_none() && parts.checkpoints.is_empty();
        // What precedes the chunks that are held.
        let (mut base, mut chunks) = (None::<Gathered>, Vec::<Chunk>::new());
        loop {
            let (mut gathered, part) = match parts.next(|cursor| reader.read_on(session, cursor)) {
                Ok(next) => next,
                Err(error) => return Ok(Err(error)),
            };
            base.take_if(|base| gathered.parts < base.parts);
            let start = base.get_or_insert_with(|| gathered.clone()).clone();
            chunks.truncate(gathered.chunks - start.chunks);
            chunks.extend(gathered.add(&part));
            let is_full = chunks.iter().map(Chunk::bytes).sum::<usize>() >= STRETCH_BYTES
                || gathered.parts - start.parts >= STRETCH_PARTS;
            let mut ending = None;
            match { part }.next {
                Some(bookmark) => parts.pass(bookmark, gathered),
                None => ending = Some(gathered.finish(session)),
            }
            if ending.is_none() && !is_full && !self.progress.is_cancelled() {
                continue;
            }
            let first = parts.checkpoints.partition_point(|it| it.state.parts < start.parts);
            let stretch = Stretch { base: start, checkpoints: parts.checkpoints.split_off(first) };
            let read = (Document { number, is_new, stretch, ending }, std::mem::take(&mut chunks));
            if read.0.ending.is_some() {
                return Ok(Ok(Some(read)));
            }
            let mut own = Batch::up_to(usize::MAX);
            own.add(read);
            let was_taken = self.catalog.save(own)? == 1;
            parts.checkpoints = self.catalog.checkpoints(number)?;
            // With no checkpoint, it has left the catalog.
            if self.progress.is_cancelled() || (!was_taken && parts.checkpoints.is_empty()) {
                return Ok(Ok(None));
            }
            (base, is_new) = (None, false);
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
