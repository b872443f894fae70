//! Finds words and phrases in the volumes.

use std::collections::BTreeMap;

use rusqlite::{Connection, OptionalExtension};

use super::chunk::{FILES, OPENING};
use super::page::{self, Entries};
use super::volume::{ChunkId, NEAR, Span};
use super::volumes::{self, VolumeId};
use crate::catalog::{Catalog, SessionNumber};
use crate::session::{Order, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    Anywhere,
    /// The first message.
    Opening,
    /// Paths that tool calls touched.
    Files,
}

/// Folded words in a row.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Phrase {
    pub words: String,
    /// The last word may go on.
    pub prefix: bool,
}

impl Catalog {
    /// The sessions whose text has the phrase. One may come more than once.
    pub fn containing(&self, phrase: &Phrase, field: Field) -> Result<Vec<SessionNumber>> {
        self.sessions_at(field, |open| open.starts(phrase))
    }

    /// The sessions that have all the phrases within a few words of each other.
    pub fn containing_together(&self, phrases: &[Phrase]) -> Result<Vec<SessionNumber>> {
        self.sessions_at(Field::Anywhere, |open| open.gatherings(phrases))
    }

    /// The first of a session's chunks that has the most of these phrases, if it has any.
    pub fn fullest_chunk(
        &self,
        session: SessionNumber,
        phrases: &[Phrase],
    ) -> Result<Option<usize>> {
        self.read(|connection| {
            let mut counts = BTreeMap::<usize, usize>::new();
            let sql = "SELECT DISTINCT volume FROM chunks WHERE session = ?";
            let mut select = connection.prepare_cached(sql)?;
            for volume in select.query_map([session.0], |row| row.get(0).map(VolumeId))? {
                let open = Open { connection, volume: volume? };
                let spans = volumes::spans(connection, open.volume)?;
                for phrase in phrases {
                    let own = owners(&spans, &open.starts(phrase)?, Field::Anywhere);
                    own.filter(|it| it.session == session)
                        .for_each(|it| *counts.entry(it.chunk).or_default() += 1);
                }
            }
            Ok(counts.into_iter().rev().max_by_key(|&(_, count)| count).map(|(chunk, _)| chunk))
        })
    }

    /// For each folded word, false if no session has it. One that has only lately gone may be true.
    pub fn may_have_words(&self, words: &[String]) -> Result<Vec<bool>> {
        let mut found = vec![false; words.len()];
        let mut order: Vec<usize> = (0..words.len()).collect();
        order.order_by_key(|&at| &words[at]);
        self.read(|connection| {
            let sql = "SELECT last, body FROM pages WHERE volume = ? AND last >= ? ORDER BY last";
            let mut select = connection.prepare_cached(sql)?;
            for volume in volumes::all(connection)? {
                order.retain(|&at| !found[at]);
                // Near spellings mostly share a page.
                let (mut last, mut body) = (Vec::new(), Vec::new());
                for &at in &order {
                    let word = words[at].as_bytes();
                    if word > &last[..] {
                        let page = select.query_row((volume.0, word), |row| row.try_into());
                        let Some(page) = page.optional()? else { break };
                        (last, body) = page;
                    }
                    let mut entries = Entries::of(&body);
                    while let Some((own, _)) = entries.advance()?.filter(|(own, _)| *own <= word) {
                        found[at] = own == word;
                    }
                }
            }
            Ok(found)
        })
    }

    fn sessions_at(
        &self,
        field: Field,
        positions: impl Fn(Open<'_>) -> Result<Vec<u32>>,
    ) -> Result<Vec<SessionNumber>> {
        self.read(|connection| {
            let mut sessions = Vec::new();
            for volume in volumes::all(connection)? {
                let positions = positions(Open { connection, volume })?;
                if !positions.is_empty() {
                    let spans = volumes::spans(connection, volume)?;
                    sessions.extend(owners(&spans, &positions, field).map(|it| it.session));
                }
            }
            Ok(sessions)
        })
    }
}

/// The chunks that have one of these positions in that field. It is quickest if they mostly rise.
fn owners<'a>(
    spans: &'a [Span],
    positions: &[u32],
    field: Field,
) -> impl Iterator<Item = ChunkId> + use<'a> {
    let mut is_found = vec![false; spans.len()];
    let mut settled = 0..0;
    for &position in positions {
        if settled.contains(&position) {
            continue;
        }
        let at = spans.partition_point(|span| span.end() <= position);
        let Some(span) = spans.get(at) else { continue };
        is_found[at] |= match field {
            Field::Anywhere => true,
            Field::Opening => position < span.ends[OPENING],
            Field::Files => position >= span.ends[FILES - 1],
        };
        settled = position..if field == Field::Files { span.ends[FILES - 1] } else { span.end() };
    }
    let found = spans.iter().zip(is_found).filter(|(_, is_found)| *is_found);
    found.filter_map(|(span, _)| span.chunk_id)
}

#[derive(Clone, Copy)]
pub(super) struct Open<'a> {
    pub connection: &'a Connection,
    pub volume: VolumeId,
}

impl Open<'_> {
    fn positions(self, wanted: &[u8], prefix: bool) -> Result<Vec<u32>> {
        self.positions_of(wanted, prefix, |_| true)
    }

    /// Of the word, or of those that start with it, if `accepts` takes them. They rise for each
    /// word that is found, but not from one such word to the next.
    pub fn positions_of(
        self,
        wanted: &[u8],
        prefix: bool,
        mut accepts: impl FnMut(&[u8]) -> bool,
    ) -> Result<Vec<u32>> {
        let sql = "SELECT body FROM pages WHERE volume = ? AND last >= ? ORDER BY last";
        let mut select = self.connection.prepare_cached(sql)?;
        let (mut pages, mut positions) = (select.query((self.volume.0, wanted))?, Vec::new());
        while let Some(row) = pages.next()? {
            let mut entries = Entries::of(row.get_ref(0)?.as_blob().map_err(|_| page::damaged())?);
            while let Some((word, list)) = entries.advance()? {
                if word == wanted || (prefix && word.starts_with(wanted)) {
                    if accepts(word) {
                        page::read_list(list, &mut positions)?;
                    }
                } else if word > wanted {
                    return Ok(positions);
                }
            }
            if !prefix {
                break;
            }
        }
        Ok(positions)
    }

    /// Where the phrase starts, in no order.
    pub fn starts(self, phrase: &Phrase) -> Result<Vec<u32>> {
        let mut words = phrase.words.split_ascii_whitespace().zip(0_u32..).peekable();
        let mut starts = Vec::new();
        while let Some((word, offset)) = words.next() {
            let prefix = phrase.prefix && words.peek().is_none();
            let mut positions = self.positions(word.as_bytes(), prefix)?;
            if offset == 0 {
                starts = positions;
            } else {
                positions.sort();
                let mut ahead = Ahead(&positions);
                starts.retain(|&start| {
                    let due = start.saturating_add(offset);
                    ahead.has(due, due)
                });
            }
            if starts.is_empty() {
                break;
            }
        }
        Ok(starts)
    }

    /// Where a phrase starts that has each of the others ending shortly before it.
    fn gatherings(self, phrases: &[Phrase]) -> Result<Vec<u32>> {
        let mut all = Vec::new();
        for phrase in phrases {
            let mut starts = self.starts(phrase)?;
            if starts.is_empty() {
                return Ok(starts);
            }
            starts.sort();
            all.push((starts, phrase.words.split_ascii_whitespace().count() as u32 + NEAR));
        }
        let mut found = Vec::new();
        for (at, (starts, _)) in all.iter().enumerate() {
            let mut lasts = starts.clone();
            for (_, (others, reach)) in all.iter().enumerate().filter(|(other, _)| *other != at) {
                let mut ahead = Ahead(others);
                lasts.retain(|&last| ahead.has(last.saturating_sub(*reach), last));
            }
            found.append(&mut lasts);
        }
        Ok(found)
    }
}

/// Rising positions, which are asked about in rising order.
struct Ahead<'a>(&'a [u32]);

impl Ahead<'_> {
    fn has(&mut self, from: u32, to: u32) -> bool {
        self.0 = &self.0[self.0.iter().take_while(|&&position| position < from).count()..];
        self.0.first().is_some_and(|&position| position <= to)
    }
}
