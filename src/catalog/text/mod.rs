//! The text index: which words stand where in which session. It holds no other text.
//!
//! It is not FTS5, which writes on one thread and takes more room. Any number of
//! threads can each make a volume, and only saving it is done in turn.

mod chunk;
mod codes;
mod lookup;
mod page;
mod postings;
#[cfg(test)]
mod tests;
mod volume;
mod volumes;

use std::collections::{BTreeMap, HashSet};

use rusqlite::Connection;

pub use self::chunk::{Chunk, chunks};
pub use self::lookup::{Field, Phrase};
pub use self::postings::{Postings, Term};
use self::volume::{ChunkId, Volume, VolumeBuilder};
use self::volumes::VolumeId;
pub use self::volumes::{FULL, purge};
use super::SessionNumber;
use crate::session::{Fingerprint, Result};

/// The text of some sessions on its way into the index.
#[derive(Default)]
pub struct TextBatch {
    builder: VolumeBuilder,
    texts: Vec<(SessionNumber, Text)>,
    /// The size of the chunks that are held as text.
    bytes: usize,
}

enum Text {
    /// Its chunks, which have these stamps, are in the builder.
    InBuilder(Vec<Fingerprint>),
    /// Its chunks from this number on. The index may have most of them already.
    Held(usize, Vec<Chunk>),
}

/// A batch whose volume has been built, so that saving it is quick.
pub struct Ready {
    volume: Volume,
    texts: Vec<(SessionNumber, Text)>,
}

impl TextBatch {
    pub fn add_new(&mut self, session: SessionNumber, chunks: Vec<Chunk>) {
        let add = |(at, chunk): (usize, Chunk)| {
            self.builder.add(ChunkId { session, chunk: at }, &chunk);
            chunk.stamp()
        };
        let stamps = chunks.into_iter().enumerate().map(add).collect();
        self.texts.push((session, Text::InBuilder(stamps)));
    }

    /// For a session that has been indexed before: its chunks from number `first` on. Only those that
    /// differ are written.
    pub fn add_changed(&mut self, session: SessionNumber, first: usize, chunks: Vec<Chunk>) {
        self.bytes += chunks.iter().map(Chunk::bytes).sum::<usize>();
        self.texts.push((session, Text::Held(first, chunks)));
    }

    /// Roughly the memory that it holds, counted in positions.
    pub fn weight(&self) -> usize {
        self.builder.weight() + self.bytes / size_of::<u32>()
    }

    pub fn finish(self) -> Ready {
        Ready { volume: self.builder.finish(), texts: self.texts }
    }
}

impl Ready {
    /// Makes the index hold this text for each session that is still `listed`.
    pub fn save(mut self, connection: &Connection, listed: &HashSet<SessionNumber>) -> Result<()> {
        let (mut late, mut outdated) = (VolumeBuilder::default(), Outdated::default());
        let mut note = connection.prepare_cached("INSERT INTO chunks VALUES (?, ?, ?, 0)")?;
        for (session, text) in self.texts.iter().filter(|(session, _)| listed.contains(session)) {
            let (first, stamps, held) = match text {
                Text::InBuilder(stamps) => (0, stamps.clone(), &[][..]),
                Text::Held(first, all) => {
                    (*first, all.iter().map(Chunk::stamp).collect(), &all[..])
                }
            };
            let kept = outdated.take(connection, *session, first, &stamps[..held.len()])?;
            for (at, stamp) in (first..).zip(stamps).filter(|(at, _)| !kept.contains(at)) {
                note.execute((session.0, at as i64, stamp.0))?;
                if let Some(chunk) = held.get(at - first) {
                    late.add(ChunkId { session: *session, chunk: at }, chunk);
                }
            }
        }
        outdated.remove_chunks(connection)?;
        for span in &mut self.volume.spans {
            span.chunk_id.take_if(|chunk_id| !listed.contains(&chunk_id.session));
        }
        volumes::insert(connection, &self.volume)?;
        volumes::insert(connection, &late.finish())?;
        volumes::compact(connection)
    }
}

pub fn remove(connection: &Connection, sessions: &[SessionNumber]) -> Result<()> {
    let mut outdated = Outdated::default();
    sessions
        .iter()
        .try_for_each(|&session| outdated.take(connection, session, 0, &[]).map(drop))?;
    outdated.remove_chunks(connection)
}

/// Chunks that are to leave their volumes.
#[derive(Default)]
struct Outdated(BTreeMap<VolumeId, HashSet<ChunkId>>);

impl Outdated {
    /// Takes a session's chunks from `first` on, but for those that still have these stamps, which
    /// it returns.
    fn take(
        &mut self,
        connection: &Connection,
        session: SessionNumber,
        first: usize,
        stamps: &[Fingerprint],
    ) -> Result<HashSet<usize>> {
        let sql = "SELECT chunk, stamp, volume FROM chunks WHERE session = ? AND chunk >= ?";
        let mut select = connection.prepare_cached(sql)?;
        let old = select.query_map([session.0, first as i64], |row| row.try_into())?;
        let mut kept = HashSet::new();
        for (at, stamp, volume) in old.collect::<Result<Vec<(u32, i64, i64)>, _>>()? {
            let chunk = at as usize;
            if stamps.get(chunk - first) == Some(&Fingerprint(stamp)) {
                kept.insert(chunk);
            } else {
                self.0.entry(VolumeId(volume)).or_default().insert(ChunkId { session, chunk });
                let sql = "DELETE FROM chunks WHERE session = ? AND chunk = ?";
                connection.prepare_cached(sql)?.execute((session.0, at))?;
            }
        }
        Ok(kept)
    }

    fn remove_chunks(self, connection: &Connection) -> Result<()> {
        self.0.iter().try_for_each(|(&id, gone)| volumes::remove_chunks(connection, id, gone))
    }
}
