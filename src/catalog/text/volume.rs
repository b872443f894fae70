//! A volume holds many chunks as one run of words, and knows where in it each word stands.

use serde::{Deserialize, Serialize};

use super::chunk::{Chunk, PARTS};
use super::codes::Codes;
use super::page::{self, Entries, Page};
use crate::catalog::SessionNumber;
use crate::session::{Result, words};

/// Phrases with at most this many words between them stand together.
pub const NEAR: u32 = 8;
/// Blanks after each part of a chunk, so that nothing in it is near to anything in the next.
const GAP: usize = NEAR as usize + 1;
/// Stands at a position that has no word.
const BLANK: u32 = 0;

/// Which chunk of which session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ChunkId {
    pub session: SessionNumber,
    pub chunk: usize,
}

/// Where a chunk lies in its volume. It starts where the one before it ends.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Span {
    /// None once the chunk has been replaced or removed.
    pub chunk_id: Option<ChunkId>,
    /// Where each part ends.
    pub ends: [u32; PARTS],
}

impl Span {
    pub fn end(&self) -> u32 {
        self.ends[PARTS - 1]
    }
}

/// Each span, with the positions that it covers.
pub fn placed(spans: &[Span]) -> impl Iterator<Item = (&Span, std::ops::Range<usize>)> {
    let starts = [0].into_iter().chain(spans.iter().map(Span::end));
    spans.iter().zip(starts).map(|(span, start)| (span, start as usize..span.end() as usize))
}

/// Its pages never change. Removing a chunk only clears the id in its span.
#[derive(Default)]
pub struct Volume {
    pub spans: Vec<Span>,
    pub pages: Vec<Page>,
}

/// Collects chunks in memory, to be sorted into a volume.
#[derive(Default)]
pub struct VolumeBuilder {
    codes: Codes,
    /// The code at each position.
    run: Vec<u32>,
    spans: Vec<Span>,
}

impl VolumeBuilder {
    /// Roughly the memory that it holds, counted in positions.
    pub fn weight(&self) -> usize {
        self.run.len() + self.codes.len() * 8
    }

    pub fn add(&mut self, chunk_id: ChunkId, chunk: &Chunk) {
        let ends = chunk.0.each_ref().map(|folded| {
            words::each_folded(folded, |word| {
                if word != words::BREAK_MARK {
                    let code = self.codes.of(word);
                    self.run.push(code);
                } else if self.run.last() != Some(&BLANK) {
                    self.run.push(BLANK);
                }
            });
            self.run.extend([BLANK; GAP]);
            self.run.len() as u32
        });
        self.spans.push(Span { chunk_id: Some(chunk_id), ends });
    }

    /// Takes in those chunks of a finished volume that have not been removed.
    pub fn absorb(&mut self, volume: &Volume) -> Result<()> {
        let length = volume.spans.last().map_or(0, Span::end) as usize;
        // Every position but a gap's costs a byte, or follows one that does.
        let bytes: usize = volume.pages.iter().map(|page| page.body.len()).sum();
        if length > 2 * bytes + (PARTS * GAP + 1) * volume.spans.len() {
            return Err(page::damaged());
        }
        let (mut run, mut positions) = (vec![BLANK; length], Vec::new());
        for mut entries in volume.pages.iter().map(|page| Entries::of(&page.body)) {
            while let Some((word, list)) = entries.advance()? {
                let code = self.codes.of(str::from_utf8(word).map_err(|_| page::damaged())?);
                page::read_list(list, &mut positions)?;
                for position in positions.drain(..) {
                    *run.get_mut(position as usize).ok_or_else(page::damaged)? = code;
                }
            }
        }
        for (span, covered) in placed(&volume.spans).filter(|(span, _)| span.chunk_id.is_some()) {
            let shift = (self.run.len() as u32).wrapping_sub(covered.start as u32);
            self.run.extend(run.get(covered).ok_or_else(page::damaged)?);
            self.spans.push(Span { ends: span.ends.map(|end| end.wrapping_add(shift)), ..*span });
        }
        Ok(())
    }

    /// Sorts the positions by word: one pass sizes each list, and a second fills them in.
    pub fn finish(self) -> Volume {
        #[derive(Clone, Copy, Default)]
        struct List {
            end: u32,
            previous: u32,
        }
        let Self { codes, run, spans } = self;
        let mut lists = vec![List::default(); codes.len() + 1];
        for (&code, position) in run.iter().zip(0..) {
            let list = &mut lists[code as usize];
            list.end += page::width(position - list.previous) as u32;
            list.previous = position;
        }
        let mut total = 0;
        for list in &mut lists {
            total += std::mem::replace(list, List { end: total, previous: 0 }).end;
        }
        let mut bytes = vec![0; total as usize];
        for (code, position) in run.into_iter().zip(0..) {
            let list = &mut lists[code as usize];
            page::put(position - list.previous, |byte| {
                bytes[list.end as usize] = byte;
                list.end += 1;
            });
            list.previous = position;
        }
        let words = codes.into_sorted();
        let entries = words.iter().map(|(word, code)| {
            let [start, end] = [code - 1, *code].map(|code| lists[code as usize].end as usize);
            (word.as_bytes(), &bytes[start..end])
        });
        // A word that stood only in a dropped chunk leaves no trace.
        Volume { spans, pages: page::paginate(entries.filter(|(_, list)| !list.is_empty())) }
    }
}
