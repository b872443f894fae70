//! What ranking needs of the index: every place where a term stands, and each session's length.

use std::ops::Range;

use foldhash::HashMap;

use super::chunk::IDENTIFIER_PART;
use super::lookup::{Open, Phrase};
use super::volume::{self, Span};
use super::volumes;
use crate::catalog::{Catalog, SessionNumber};
use crate::session::{Result, stems};

/// What a ranked search counts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// Any word with this stem, or such a part of an identifier.
    Stem(String),
    Phrase(Phrase),
}

/// A session, and the number of one of its chunks.
pub type ChunkId = (SessionNumber, usize);

/// Where one term stands.
#[derive(Default)]
pub struct Postings {
    /// In order, each with its part of `offsets`.
    chunks: Vec<(ChunkId, Range<usize>)>,
    offsets: Vec<u32>,
}

impl Postings {
    /// The chunks that have it, in order, each with the rising counts of the words before it.
    pub fn chunks(&self) -> impl Iterator<Item = (ChunkId, &[u32])> {
        self.chunks.iter().map(|(id, own)| (*id, &self.offsets[own.clone()]))
    }

    /// What `join` makes of the offsets in each chunk that has both terms.
    pub fn joined<'a, I: Iterator<Item = u32>>(
        &'a self,
        other: &'a Self,
        join: impl Fn(&'a [u32], &'a [u32]) -> I,
    ) -> Self {
        let (mut joined, mut others) = (Self::default(), other.chunks().peekable());
        for (id, own) in self.chunks() {
            while others.next_if(|(other, _)| *other < id).is_some() {}
            if let Some((_, theirs)) = others.next_if(|(other, _)| *other == id) {
                joined.push(id, join(own, theirs));
            }
        }
        joined
    }

    fn push(&mut self, id: ChunkId, offsets: impl Iterator<Item = u32>) {
        let start = self.offsets.len();
        self.offsets.extend(offsets);
        if self.offsets.len() > start {
            self.chunks.push((id, start..self.offsets.len()));
        }
    }

    /// Takes in the rising positions of one volume.
    fn add(&mut self, spans: &[Span], mut positions: &[u32]) {
        for (span, covered) in volume::placed(spans) {
            let count = positions.iter().take_while(|&&at| (at as usize) < covered.end).count();
            let own = positions.split_off(..count).unwrap_or_default();
            if let Some(chunk_id) = span.chunk_id {
                let offsets = own.iter().map(|at| at.saturating_sub(covered.start as u32));
                self.push((chunk_id.session, chunk_id.chunk), offsets);
            }
        }
    }
}

impl Catalog {
    /// In step with the terms.
    pub fn postings(&self, terms: &[&Term]) -> Result<Vec<Postings>> {
        self.read(|connection| {
            // The same words are met in every volume, and stemming them is the slow part.
            let mut all: Vec<(Postings, HashMap<Vec<u8>, bool>)> = Vec::new();
            all.resize_with(terms.len(), Default::default);
            for volume in volumes::all(connection)? {
                let (open, spans) =
                    (Open { connection, volume }, volumes::spans(connection, volume)?);
                for (term, (postings, judged)) in terms.iter().zip(&mut all) {
                    let mut positions = match term {
                        Term::Stem(stem) => with_stem(open, stem, judged)?,
                        Term::Phrase(phrase) => open.starts(phrase)?,
                    };
                    positions.sort();
                    postings.add(&spans, &positions);
                }
            }
            let sorted = |(mut postings, _): (Postings, _)| {
                postings.chunks.sort_unstable_by_key(|(id, _)| *id);
                postings
            };
            Ok(all.into_iter().map(sorted).collect())
        })
    }

    /// How many words each chunk has, with its session.
    pub fn lengths(&self) -> Result<Vec<(SessionNumber, usize)>> {
        self.read(|connection| {
            let mut lengths = Vec::new();
            for volume in volumes::all(connection)? {
                let spans = volumes::spans(connection, volume)?;
                let placed = volume::placed(&spans);
                lengths.extend(
                    placed.filter_map(|(span, own)| Some((span.chunk_id?.session, own.len()))),
                );
            }
            Ok(lengths)
        })
    }
}

fn with_stem(open: Open<'_>, stem: &str, judged: &mut HashMap<Vec<u8>, bool>) -> Result<Vec<u32>> {
    let mut accepts = |word: &[u8]| {
        judged.get(word).copied().unwrap_or_else(|| {
            let plain =
                str::from_utf8(word).unwrap_or_default().trim_start_matches(IDENTIFIER_PART);
            *judged.entry(word.into()).or_insert(stems::has_stem(plain, stem))
        })
    };
    let start = stems::start(stem);
    let mut positions = open.positions_of(start.as_bytes(), true, &mut accepts)?;
    let start = format!("{IDENTIFIER_PART}{start}");
    positions.append(&mut open.positions_of(start.as_bytes(), true, &mut accepts)?);
    Ok(positions)
}
