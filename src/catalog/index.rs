//! Fills the text index: one thread reads transcripts while another writes them.

use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};

use rusqlite::{OptionalExtension, TransactionBehavior};

use super::shelf::encode;
use super::text::{self, Chunk};
use super::{Catalog, Number, Sketch};
use crate::session::{Depth, ErrorKind, Measure, Progress, Result, Session, Summary};
use crate::store::Store;

/// Folded text in one transaction. The first are small, so that the top of the list fills at once.
const FIRST_BATCH_BYTES: usize = 128 * 1024;
const BATCH_SESSIONS: usize = 2000;

/// Larger transactions leave less to merge, and take more memory.
#[derive(Clone, Copy)]
pub enum Pace {
    /// Behind a screen or a server that stays open.
    Background,
    /// An answer is waiting for it.
    Urgent,
}

impl Pace {
    fn batch_bytes(self) -> usize {
        match self {
            Self::Background => 3 << 20,
            Self::Urgent => 14 << 20,
        }
    }
}

struct Document {
    number: Number,
    measure: Measure,
    summary: Summary,
    sketch: Sketch,
    chunks: Vec<Chunk>,
}

type Pending<'a> = (&'a dyn Store, Vec<(Number, Arc<Session>)>);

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
        let mut pending: Vec<Pending<'_>> = Vec::new();
        for &store in stores {
            let shelf = self.shelf(store.id())?;
            let all = shelf.numbers.iter().zip(&shelf.sessions);
            let mut stale: Vec<_> = all
                .filter(|(_, s)| !s.is_indexed() && wanted(s))
                .map(|(&n, s)| (n, s.clone()))
                .collect();
            stale.sort_by_key(|(_, session)| std::cmp::Reverse(session.last_active));
            pending.extend((!stale.is_empty()).then_some((store, stale)));
        }
        let total: usize = pending.iter().map(|(_, sessions)| sessions.len()).sum();
        if total == 0 {
            return Ok(Vec::new());
        }
        std::thread::scope(|scope| {
            let (sender, batches) = sync_channel(0);
            let reading = scope.spawn(move || read_all(&pending, pace, &sender, progress));
            let mut done = 0;
            progress.report("indexing", done, total);
            for batch in batches {
                self.save(&batch)?;
                done += batch.len();
                progress.report("indexing", done, total);
            }
            if total >= BATCH_SESSIONS {
                // Merging the index leaves free pages, and the log has grown to hold a batch.
                self.write(|connection| {
                    connection
                        .prepare("PRAGMA incremental_vacuum")?
                        .query_map([], |_| Ok(()))?
                        .count();
                    Ok(crate::disk::empty_log(connection).is_ok())
                })?;
            }
            Ok(reading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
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

    fn save(&self, batch: &[Document]) -> Result<()> {
        self.write(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let mut listed = Vec::new();
            transaction.execute("UPDATE stores SET generation = generation + 1", [])?;
            for document in batch {
                let sql = "UPDATE sessions SET measure = ?, generation = (SELECT generation FROM stores WHERE stores.number = sessions.store) WHERE number = ?";
                // It may have left the catalog while it was being read.
                if transaction.prepare_cached(sql)?.execute((encode(&document.measure)?, document.number.0))? == 1 {
                    let Summary { goal, outcome } = &document.summary;
                    transaction.prepare_cached("REPLACE INTO summaries VALUES (?, ?, ?, ?)")?.execute((document.number.0, goal, outcome, encode(&document.sketch)?))?;
                    listed.push((document.number, &document.chunks[..]));
                }
            }
            text::replace(&transaction, listed.into_iter())?;
            Ok(transaction.commit()?)
        })
    }
}

fn read_all(
    pending: &[Pending<'_>],
    pace: Pace,
    sender: &SyncSender<Vec<Document>>,
    progress: &Progress,
) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut limit = FIRST_BATCH_BYTES;
    for (store, sessions) in pending {
        let mut reader = match store.reader() {
            Ok(reader) => reader,
            Err(error) => {
                warnings.push(format!("cannot read {}: {error}", store.path().display()));
                continue;
            }
        };
        let (mut batch, mut bytes) = (Vec::new(), 0);
        for (at, (number, session)) in sessions.iter().enumerate() {
            match reader.transcript(session, Depth::Said) {
                Ok(transcript) => {
                    let mut sketch = Sketch::default();
                    let chunks = text::chunks(&transcript, |role, folded| sketch.add(role, folded));
                    sketch.add_tool_calls(&transcript);
                    bytes += chunks.iter().map(Chunk::bytes).sum::<usize>();
                    batch.push(Document {
                        number: *number,
                        measure: Measure::of(session, &transcript),
                        summary: Summary::of(&transcript),
                        sketch,
                        chunks,
                    });
                }
                Err(error) if error.kind == ErrorKind::NotFound => {}
                Err(error) => warnings.push(format!("cannot read {}: {error}", session.key)),
            }
            if progress.is_cancelled() {
                return warnings;
            }
            if bytes >= limit || batch.len() >= BATCH_SESSIONS || at + 1 == sessions.len() {
                if sender.send(std::mem::take(&mut batch)).is_err() {
                    return warnings;
                }
                (bytes, limit) = (0, pace.batch_bytes().min(limit * 4));
            }
        }
    }
    warnings
}
