//! Names a place in a file by its line, so that it can be found after other lines have changed.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use serde::{Deserialize, Serialize};

/// Part of undo records.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Spot {
    pub line: u64,
    /// Of the line, without its line break.
    pub hash: u64,
    pub column: u64,
}

pub struct Line {
    pub number: u64,
    pub start: u64,
    pub length: u64,
    pub hash: u64,
}

/// A hash that every release computes alike.
pub fn hash(bytes: &[u8]) -> u64 {
    shorten(blake3::hash(bytes))
}

fn shorten(hash: blake3::Hash) -> u64 {
    hash.as_bytes().first_chunk().copied().map(u64::from_le_bytes).unwrap_or_default()
}

/// Shows `visit` each line that `fill` writes, holding none in memory. The last line is what
/// follows the last line break, and may be empty.
pub fn each_line(
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    visit: impl FnMut(Line),
) -> io::Result<()> {
    let mut lines = Splitter { visit, hasher: blake3::Hasher::new(), number: 0, start: 0 };
    fill(&mut lines)?;
    lines.end_line();
    Ok(())
}

/// The spots of these rising offsets in what `fill` writes.
pub fn spots(
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    offsets: impl Iterator<Item = u64>,
) -> io::Result<Vec<Spot>> {
    let (mut offsets, mut spots) = (offsets.peekable(), Vec::new());
    each_line(fill, |Line { number, start, length, hash }| {
        while let Some(at) = offsets.next_if(|&at| at <= start + length) {
            spots.push(Spot { line: number, hash, column: at - start });
        }
    })?;
    Ok(spots)
}

struct Splitter<F> {
    visit: F,
    hasher: blake3::Hasher,
    number: u64,
    start: u64,
}

impl<F: FnMut(Line)> Splitter<F> {
    fn end_line(&mut self) {
        let (length, hash) = (self.hasher.count(), shorten(self.hasher.finalize()));
        (self.visit)(Line { number: self.number, start: self.start, length, hash });
        (self.number, self.start) = (self.number + 1, self.start + length + 1);
        self.hasher.reset();
    }
}

impl<F: FnMut(Line)> Write for Splitter<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut from = 0;
        for end in memchr::memchr_iter(b'\n', bytes) {
            self.hasher.update(&bytes[from..end]);
            self.end_line();
            from = end + 1;
        }
        self.hasher.update(&bytes[from..]);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Where the lines with some hashes are in a file. Each is given out once.
pub struct Index {
    /// By hash, each line's number and offset, rising.
    lines: HashMap<u64, Vec<(u64, u64)>>,
    claimed: HashSet<u64>,
}

impl Index {
    pub fn of(
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
        hashes: impl Iterator<Item = u64>,
    ) -> io::Result<Self> {
        let mut lines: HashMap<_, Vec<_>> = hashes.map(|hash| (hash, Vec::new())).collect();
        each_line(fill, |line| {
            if let Some(found) = lines.get_mut(&line.hash) {
                found.push((line.number, line.start));
            }
        })?;
        Ok(Self { lines, claimed: HashSet::new() })
    }

    /// The offset of the spot's line, if that still has its number.
    pub fn claim_exact(&mut self, spot: Spot) -> Option<u64> {
        let lines = self.lines.get(&spot.hash)?;
        let at = lines.binary_search_by_key(&spot.line, |&(number, _)| number).ok()?;
        self.claimed.insert(spot.line).then_some(lines[at].1)
    }

    /// The offset of the nearest line that is equal to the spot's.
    pub fn claim_nearest(&mut self, spot: Spot) -> Option<u64> {
        let lines = self.lines.get_mut(&spot.hash)?;
        loop {
            let next = lines.partition_point(|&(number, _)| number < spot.line);
            let around = next.saturating_sub(1)..lines.len().min(next + 1);
            let nearest = around.min_by_key(|&at| lines[at].0.abs_diff(spot.line))?;
            let (number, start) = lines.remove(nearest);
            if self.claimed.insert(number) {
                return Some(start);
            }
        }
    }
}
