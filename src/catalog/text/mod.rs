//! The text index: which words stand where in which session. It holds no other text.
//!
//! It is not FTS5, which writes on one thread and takes half as much room again. Any number of
//! threads can each make a volume, and only saving it is done in turn.

mod chunk;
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
use self::volume::{Draft, Owner, Volume};
use self::volumes::VolumeId;
pub use self::volumes::{FULL, purge};
use super::Number;
use crate::session::{Result, Stamp};

/// The text of some sessions on its way into the index.
#[derive(Default)]
pub struct Intake {
    draft: Draft,
    texts: Vec<(Number, Text)>,
    /// Of the chunks that are held as text.
    bytes: usize,
}

enum Text {
    /// Its chunks, which have these stamps, are in the draft.
    Drafted(Vec<Stamp>),
    /// Its chunks from this number on. The index may have most of them already.
    Held(usize, Vec<Chunk>),
}

/// An intake whose slow work has been done.
pub struct Ready {
    volume: Volume,
    texts: Vec<(Number, Text)>,
}

impl Intake {
    pub fn add_new(&mut self, session: Number, chunks: Vec<Chunk>) {
        let draft = |(at, chunk): (usize, Chunk)| {
            self.draft.add(Owner { session, chunk: at }, &chunk);
            chunk.stamp()
        };
        let stamps = chunks.into_iter().enumerate().map(draft).collect();
        self.texts.push((session, Text::Drafted(stamps)));
    }

    /// For a session that has been indexed before: its chunks from number `first` on. Only those that
    /// differ are written.
    pub fn add_changed(&mut self, session: Number, first: usize, chunks: Vec<Chunk>) {
        self.bytes += chunks.iter().map(Chunk::bytes).sum::<usize>();
        self.texts.push((session, Text::Held(first, chunks)));
    }

    /// Roughly the memory that it holds, counted in positions.
    pub fn weight(&self) -> usize {
        self.draft.weight() + self.bytes / size_of::<u32>()
    }

    pub fn finish(self) -> Ready {
        Ready { volume: self.draft.finish(), texts: self.texts }
    }
}

impl Ready {
    /// Makes the index hold this text for each session that is still `listed`.
    pub fn save(mut self, connection: &Connection, listed: &HashSet<Number>) -> Result<()> {
        let (mut late, mut outdated) = (Draft::default(), Outdated::default());
        let mut note = connection.prepare_cached("INSERT INTO chunks VALUES (?, ?, ?, 0)")?;
        for (session, text) in self.texts.iter().filter(|(session, _)| listed.contains(session)) {
            let (first, stamps, held) = match text {
                Text::Drafted(stamps) => (0, stamps.clone(), &[][..]),
                Text::Held(first, all) => {
                    (*first, all.iter().map(Chunk::stamp).collect(), &all[..])
                }
            };
            let kept = outdated.take(connection, *session, first, &stamps[..held.len()])?;
            for (at, stamp) in (first..).zip(stamps).filter(|(at, _)| !kept.contains(at)) {
                note.execute((session.0, at as i64, stamp.0))?;
                if let Some(chunk) = held.get(at - first) {
                    late.add(Owner { session: *session, chunk: at }, chunk);
                }
            }
        }
        outdated.disown(connection)?;
        for span in &mut self.volume.spans {
            span.owner.take_if(|owner| !listed.contains(&owner.session));
        }
        volumes::insert(connection, &self.volume)?;
        volumes::insert(connection, &late.finish())?;
        volumes::compact(connection)
    }
}

pub fn remove(connection: &Connection, sessions: &[Number]) -> Result<()> {
    let mut outdated = Outdated::default();
    sessions
        .iter()
        .try_for_each(|&session| outdated.take(connection, session, 0, &[]).map(drop))?;
    outdated.disown(connection)
}

/// Chunks that are to leave their volumes.
#[derive(Default)]
struct Outdated(BTreeMap<VolumeId, HashSet<Owner>>);

impl Outdated {
    /// Takes a session's chunks from `first` on, but for those that still have these stamps, which
    /// it returns.
    fn take(
        &mut self,
        connection: &Connection,
        session: Number,
        first: usize,
        stamps: &[Stamp],
    ) -> Result<HashSet<usize>> {
        let sql = "SELECT chunk, stamp, volume FROM chunks WHERE session = ? AND chunk >= ?";
        let mut select = connection.prepare_cached(sql)?;
        let old = select.query_map([session.0, first as i64], |row| row.try_into())?;
        let mut kept = HashSet::new();
        for (at, stamp, volume) in old.collect::<Result<Vec<(u32, i64, i64)>, _>>()? {
            let chunk = at as usize;
            if stamps.get(chunk - first) == Some(&Stamp(stamp)) {
                kept.insert(chunk);
            } else {
                self.0.entry(VolumeId(volume)).or_default().insert(Owner { session, chunk });
                let sql = "DELETE FROM chunks WHERE session = ? AND chunk = ?";
                connection.prepare_cached(sql)?.execute((session.0, at))?;
            }
        }
        Ok(kept)
    }

    fn disown(self, connection: &Connection) -> Result<()> {
        self.0.iter().try_for_each(|(&id, gone)| volumes::disown(connection, id, gone))
    }
}
