//! One session on its way into the index: read on from its last checkpoint, and saved.

use rusqlite::{Connection, OptionalExtension};

use super::database::encode;
use super::parts::{Ending, Gathered, Stretch};
use super::text::Chunk;
use super::{SessionNumber, labels};
use crate::session::{Fingerprint, Measure, Progress, Result, Session};
use crate::store::{PartReader, Reader};

/// A long transcript is saved as it is read, after this much text or this many parts.
const STRETCH_BYTES: usize = 4 << 20;
const STRETCH_PARTS: usize = 256;

/// What was read of one session.
pub(super) struct Document {
    pub number: SessionNumber,
    /// Whether the index has none of its text.
    pub is_new: bool,
    pub stretch: Stretch,
    /// Absent until its last part has been read.
    pub ending: Option<Ending>,
}

/// Reads until the transcript ends, there is enough to save, or it is cancelled.
pub(super) fn read_stretch(
    reader: &mut dyn Reader,
    session: &Session,
    mut parts: PartReader<Gathered>,
    progress: &Progress,
) -> Result<(Stretch, Option<Ending>, Vec<Chunk>)> {
    // What precedes the chunks that are held.
    let (mut base, mut chunks) = (None::<Gathered>, Vec::<Chunk>::new());
    loop {
        let (mut gathered, part) = parts.next(|cursor| reader.read_on(session, cursor))?;
        base.take_if(|base| gathered.parts < base.parts);
        let start = base.get_or_insert_with(|| gathered.clone());
        chunks.truncate(gathered.chunks - start.chunks);
        chunks.extend(gathered.add(&part));
        let is_full = chunks.iter().map(Chunk::bytes).sum::<usize>() >= STRETCH_BYTES
            || gathered.parts - start.parts >= STRETCH_PARTS;
        let mut ending = None;
        match { part }.next {
            Some(bookmark) => parts.pass(bookmark, gathered),
            None => ending = Some(gathered.finish(session)),
        }
        if ending.is_some() || is_full || progress.is_cancelled() {
            let first = parts.checkpoints.partition_point(|it| it.state.parts < start.parts);
            let checkpoints = parts.checkpoints.split_off(first);
            return Ok((Stretch { base: std::mem::take(start), checkpoints }, ending, chunks));
        }
    }
}

impl Document {
    /// Returns false, saving nothing, if the session is gone or another process has indexed it since.
    /// `has_parts` says whether the catalog has checkpoints of it.
    pub fn save(&self, connection: &Connection, has_parts: bool) -> Result<bool> {
        let Self { number, stretch, ending, .. } = self;
        if !stretch.fits(connection, *number)? {
            return Ok(false);
        }
        let is_listed = match ending {
            Some(Ending { measure, summary, min_hash, label }) => {
                let is_listed = set_measure(connection, *number, measure)?;
                if is_listed {
                    connection
                        .prepare_cached("REPLACE INTO summaries VALUES (?, ?, ?, ?)")?
                        .execute((number.0, &summary.goal, &summary.outcome, encode(min_hash)?))?;
                    labels::save(connection, *number, label.as_ref())?;
                }
                is_listed
            }
            None => mark_unfinished(connection, *number)?,
        };
        if is_listed && (has_parts || !stretch.checkpoints.is_empty()) {
            stretch.save(connection, *number)?;
        }
        Ok(is_listed)
    }
}

/// Its later chunks are about to go, so it must not pass for indexed. Returns whether it is listed.
fn mark_unfinished(connection: &Connection, number: SessionNumber) -> Result<bool> {
    let sql = "SELECT measure FROM sessions WHERE number = ?";
    let found = connection.query_row(sql, [number.0], |row| row.get::<_, Option<Vec<u8>>>(0));
    let Some(measure) = found.optional()? else { return Ok(false) };
    let measure = measure.and_then(|bytes| postcard::from_bytes::<Measure>(&bytes).ok());
    if let Some(measure) = measure.filter(|it| it.stamp != Fingerprint::default()) {
        connection.execute("UPDATE stores SET generation = generation + 1", [])?;
        set_measure(connection, number, &Measure { stamp: Fingerprint::default(), ..measure })?;
    }
    Ok(true)
}

fn set_measure(connection: &Connection, number: SessionNumber, measure: &Measure) -> Result<bool> {
    let sql = "UPDATE sessions SET measure = ?, generation =
                   (SELECT generation FROM stores WHERE stores.number = sessions.store)
               WHERE number = ?";
    Ok(connection.prepare_cached(sql)?.execute((encode(measure)?, number.0))? == 1)
}
