//! Where each part of a long transcript starts, and what had been gathered by then. Indexing goes on
//! from the last part, and a match is shown by reading only its own.

use std::collections::HashSet;

use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};

use super::database::encode;
use super::text::{self, Chunk};
use super::{Catalog, MinHash, SessionNumber};
use crate::session::label::Label;
use crate::session::{
    Error, ErrorKind, Fingerprint, Measure, MeasureDraft, Result, Session, Summary, SummaryDraft,
};
use crate::store::{Bookmark, Checkpoint, Part};

/// Reading can be taken up at each of the last so many parts, and at one in so many before them.
const CHECKPOINTS: usize = 32;

/// What has been gathered from some parts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Gathered {
    pub parts: usize,
    pub chunks: usize,
    end: u64,
    measure: MeasureDraft,
    summary: SummaryDraft,
    min_hash: MinHash,
    calls: u64,
}

/// What is made of a whole transcript.
pub(super) struct Ending {
    pub measure: Measure,
    pub summary: Summary,
    pub min_hash: MinHash,
    pub label: Option<Label>,
}

/// What is needed to read one part again.
pub struct PartPlace {
    pub from: Option<Bookmark>,
    /// Where it ends, unless it is the last.
    pub end: Option<u64>,
    pub messages_before: usize,
}

impl Gathered {
    /// Returns the part's text.
    pub fn add(&mut self, Part { transcript, end, .. }: &Part) -> Vec<Chunk> {
        let before = self.measure.messages();
        let chunks =
            text::chunks(transcript, before, |role, folded| self.min_hash.add(role, folded));
        self.calls = self.min_hash.add_tool_calls(transcript, self.calls);
        self.measure.add(transcript);
        self.summary.add(transcript);
        (self.parts, self.chunks, self.end) = (self.parts + 1, self.chunks + chunks.len(), *end);
        chunks
    }

    pub fn finish(self, session: &Session) -> Ending {
        let (measure, label) = session.measured(self.measure, &self.summary);
        let (summary, min_hash) = (self.summary.finish_masked(), self.min_hash.finish(self.calls));
        Ending { measure, summary, min_hash, label }
    }

    fn stamp(&self) -> Fingerprint {
        Fingerprint::of(&(self.chunks, self.end, self.min_hash.said, self.calls))
    }
}

/// The checkpoints from one part on, which replace those that the catalog has.
#[derive(Default)]
pub(super) struct Stretch {
    /// What had been gathered before that part.
    pub base: Gathered,
    pub checkpoints: Vec<Checkpoint<Gathered>>,
}

impl Stretch {
    /// Whether the parts before it are still as they were read. Another librarian may have
    /// replaced them.
    pub fn fits(&self, connection: &Connection, session: SessionNumber) -> Result<bool> {
        let sql = "SELECT 1 FROM parts WHERE session = ? AND part = ? AND stamp = ?";
        let wanted = || (session.0, self.base.parts as i64, self.base.stamp().0);
        Ok(self.base.parts == 0 || connection.prepare_cached(sql)?.exists(wanted())?)
    }

    pub fn save(&self, connection: &Connection, session: SessionNumber) -> Result<()> {
        let sql = "DELETE FROM parts WHERE session = ? AND part >= ?";
        connection.prepare_cached(sql)?.execute((session.0, self.base.parts as i64))?;
        let Some(last) = self.checkpoints.last() else { return Ok(()) };
        let mut insert =
            connection.prepare_cached("INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
        for Checkpoint { bookmark, state } in &self.checkpoints {
            let [part, chunks, messages] =
                [state.parts, state.chunks, state.measure.messages()].map(|it| it as i64);
            let (start, stamp) = (state.end.cast_signed(), state.stamp().0);
            let (bookmark, state) = (encode(bookmark)?, encode(state)?);
            insert.execute((session.0, part, chunks, messages, start, stamp, bookmark, state))?;
        }
        let sql = "UPDATE parts INDEXED BY checkpoints SET state = NULL
                   WHERE session = ?1 AND state IS NOT NULL AND part < ?2 - ?3 AND part % ?3 != 0";
        let values = (session.0, last.state.parts as i64, CHECKPOINTS as i64);
        Ok(connection.prepare_cached(sql)?.execute(values).map(drop)?)
    }
}

pub(super) fn sessions_with_parts(connection: &Connection) -> Result<HashSet<SessionNumber>> {
    let mut select = connection.prepare_cached("SELECT DISTINCT session FROM parts")?;
    Ok(select.query_map([], |row| row.get(0).map(SessionNumber))?.collect::<Result<_, _>>()?)
}

fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    postcard::from_bytes(bytes)
        .map_err(|_| Error::new(ErrorKind::Damaged, "a bookmark cannot be decoded"))
}

impl Catalog {
    /// Oldest first.
    pub(super) fn checkpoints(&self, session: SessionNumber) -> Result<Vec<Checkpoint<Gathered>>> {
        self.read(|connection| {
            let sql = "SELECT bookmark, state FROM parts INDEXED BY checkpoints
                       WHERE session = ? AND state IS NOT NULL ORDER BY part";
            let mut select = connection.prepare_cached(sql)?;
            let rows = select.query_map([session.0], |row| <(Vec<u8>, Vec<u8>)>::try_from(row))?;
            rows.map(|row| {
                let (bookmark, state) = row?;
                Ok(Checkpoint { bookmark: decode(&bookmark)?, state: decode(&state)? })
            })
            .collect()
        })
    }

    pub fn has_parts(&self, session: SessionNumber) -> Result<bool> {
        let sql = "SELECT 1 FROM parts WHERE session = ?";
        self.read(|connection| Ok(connection.prepare_cached(sql)?.exists([session.0])?))
    }

    /// The part that this chunk was made from.
    pub fn part_with(&self, session: SessionNumber, chunk: usize) -> Result<PartPlace> {
        self.read(|connection| {
            let sql = "SELECT part, messages, bookmark FROM parts
                       WHERE session = ? AND chunks <= ? ORDER BY part DESC";
            let own = connection.query_row(sql, (session.0, chunk as i64), |row| {
                <(i64, u32, Vec<u8>)>::try_from(row)
            });
            let (part, before, bookmark) = own.optional()?.unwrap_or_default();
            let sql = "SELECT start FROM parts WHERE session = ? AND part = ?";
            let end = connection.query_row(sql, (session.0, part + 1), |row| row.get(0));
            Ok(PartPlace {
                from: (part > 0).then(|| decode(&bookmark)).transpose()?,
                end: end.optional()?.map(i64::cast_unsigned),
                messages_before: before as usize,
            })
        })
    }
}
