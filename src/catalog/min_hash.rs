//! A transcript's MinHash: a few hundred bytes that show which others are worth comparing with it.

use rusqlite::OptionalExtension;
use serde::{Deserialize, Serialize};

use super::{Catalog, SessionNumber};
use crate::session::{Error, ErrorKind, Fingerprint, Result, Role, Transcript};

/// How many three-word runs stand for one side of a conversation.
const SAMPLED: usize = 8;
/// How many hashes are kept after lower ones have displaced them.
const EARLIER: usize = 24;
const MESSAGES: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MinHash {
    /// A hash of every folded message, command and path, in order.
    pub said: Fingerprint,
    pub words: usize,
    pub tool_calls: usize,
    /// One for each of the first messages.
    pub messages: Vec<Feature>,
    /// Sampled apart from the replies, so that a long prompt template does not outweigh them.
    pub prompts: Sample,
    pub replies: Sample,
}

/// A hash of a message or of three words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Feature(#[serde(with = "postcard::fixint::le")] u32);

/// Texts that share most of their runs of words share most of their lowest hashes too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    /// The lowest hashes, rising.
    pub lowest: Vec<Feature>,
    /// Those that were among the lowest after some earlier message. By them a session is matched
    /// with one that starts as it does and goes on for much longer.
    earlier: Vec<Feature>,
}

impl Sample {
    pub fn has(&self, feature: &Feature) -> bool {
        self.lowest.contains(feature) || self.earlier.contains(feature)
    }

    fn all(&self) -> impl Iterator<Item = Feature> {
        self.lowest.iter().chain(&self.earlier).copied()
    }

    fn offer(&mut self, feature: Feature) {
        if self.lowest.get(SAMPLED - 1).is_none_or(|&highest| feature < highest)
            && let Err(at) = self.lowest.binary_search(&feature)
        {
            self.lowest.insert(at, feature);
            self.lowest.truncate(SAMPLED);
        }
    }
}

/// The catalog keeps these hashes, so they must not depend on the compiler.
fn mix(value: u64) -> u64 {
    let value = (value ^ (value >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (value ^ (value >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

fn absorb(hash: u64, byte: u8) -> u64 {
    (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
}

impl MinHash {
    /// Takes in the next message, folded.
    pub(super) fn add(&mut self, role: Role, folded: &str) {
        let sample = if role == Role::User { &mut self.prompts } else { &mut self.replies };
        let before = sample.lowest.clone();
        let seed = role as u64 + 1;
        let feature = |hash: u64| Feature((hash >> 32) as u32);
        let (mut whole, mut word, mut last, mut second_last) = (seed, seed, 0_u64, 0_u64);
        for byte in folded.bytes() {
            if byte != b' ' {
                word = absorb(word, byte);
                continue;
            }
            let run = mix(word ^ last.rotate_left(21) ^ second_last.rotate_left(42));
            sample.offer(feature(run));
            whole = whole.rotate_left(5).wrapping_add(run);
            (second_last, last, word) = (last, word, seed);
            self.words += 1;
        }
        let displaced = before.into_iter().filter(|old| !sample.lowest.contains(old));
        sample.earlier.extend(displaced.take(EARLIER - sample.earlier.len()));
        if self.messages.len() < MESSAGES {
            self.messages.push(feature(mix(whole)));
        }
        self.said = Fingerprint(mix(self.said.0.cast_unsigned() ^ whole).cast_signed());
    }

    /// `calls` is the digest of the calls before these, and the new one is returned. It is kept
    /// apart until the end, so that it does not matter in which parts a transcript is read.
    pub(super) fn add_tool_calls(&mut self, transcript: &Transcript, calls: u64) -> u64 {
        self.tool_calls += transcript.tool_calls.len();
        let texts = transcript.tool_calls.iter().flat_map(|c| c.command.iter().chain(&c.paths));
        texts.flat_map(|text| text.bytes()).fold(calls, absorb)
    }

    pub(super) fn finish(self, calls: u64) -> Self {
        Self { said: Fingerprint(self.said.0 ^ calls.cast_signed()), ..self }
    }

    pub fn features(&self) -> impl Iterator<Item = Feature> {
        self.messages.iter().copied().chain(self.prompts.all()).chain(self.replies.all())
    }
}

/// A session's hashes, and the start of the opening request.
type WithGoal = (MinHash, Option<String>);

impl Catalog {
    /// `None` for a session that has not been indexed.
    pub fn min_hashes(&self, numbers: &[SessionNumber]) -> Result<Vec<Option<WithGoal>>> {
        self.read(|connection| {
            let mut statement =
                connection.prepare_cached("SELECT sketch, goal FROM summaries WHERE number = ?")?;
            let min_hash = |number: &SessionNumber| {
                let found = statement.query_row([number.0], |row| {
                    Ok((postcard::from_bytes(row.get_ref(0)?.as_blob()?), row.get(1)?))
                });
                let decoded = found.optional()?.map(|(min_hash, goal)| Ok((min_hash?, goal)));
                decoded.transpose().map_err(|_: postcard::Error| {
                    Error::new(ErrorKind::Damaged, "a sketch cannot be decoded")
                })
            };
            numbers.iter().map(min_hash).collect()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_session_stays_small_and_still_shows_how_it_began() {
        let mut min_hash = MinHash::default();
        let mut opening = None;
        for turn in 0..2000 {
            let text: String = (0..50).map(|word| format!("w{turn}x{word} ")).collect();
            min_hash.add(if turn % 2 == 0 { Role::User } else { Role::Assistant }, &text);
            opening = opening.or_else(|| (turn == 1).then(|| min_hash.clone()));
        }
        assert!(postcard::to_stdvec(&min_hash).unwrap().len() <= 420);
        let all: Vec<_> = min_hash.features().collect();
        assert!(opening.unwrap().features().all(|feature| all.contains(&feature)));
    }
}
