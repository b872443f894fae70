//! The bytes of a page: words in order, each with the positions at which it stands.
//!
//! An entry is the word and then its list, each after its length. The word leaves out what it
//! shares with the one before, and the count of that is in the low bits of its length. A list holds
//! the distance of each position from the one before. Numbers take seven bits a byte, lowest first.

use crate::session::{Error, ErrorKind, Result};

/// Two of these fill one of SQLite's pages. A longer entry stands alone.
const PAGE_BYTES: usize = 4060;
const SHARED_BITS: u32 = 3;
const MOST_SHARED: usize = (1 << SHARED_BITS) - 1;

#[derive(Default)]
pub struct Page {
    /// Pages are found by their last word.
    pub last: Vec<u8>,
    pub body: Vec<u8>,
}

/// Packs entries, which come in the order of their words.
pub fn paginate<'a>(entries: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> Vec<Page> {
    let mut pages: Vec<Page> = Vec::new();
    for (word, list) in entries {
        let bytes = word.len() + list.len() + 2 * width(u32::MAX);
        if pages.last().is_none_or(|page| page.body.len() + bytes > PAGE_BYTES) {
            pages.push(Page { last: Vec::new(), body: Vec::with_capacity(PAGE_BYTES.max(bytes)) });
        }
        let Some(Page { last, body }) = pages.last_mut() else { continue };
        let shared = last.iter().zip(word).take(MOST_SHARED).take_while(|(a, b)| a == b).count();
        let rest = &word[shared..];
        for (length, part) in [(rest.len() << SHARED_BITS | shared, rest), (list.len(), list)] {
            put(length as u32, |byte| body.push(byte));
            body.extend_from_slice(part);
        }
        word.clone_into(last);
    }
    pages
}

/// How many bytes a number takes.
pub fn width(number: u32) -> usize {
    (number | 1).ilog2() as usize / 7 + 1
}

pub fn put(mut number: u32, mut byte: impl FnMut(u8)) {
    while number >= 0x80 {
        byte(number as u8 | 0x80);
        number >>= 7;
    }
    byte(number as u8);
}

fn take(bytes: &mut &[u8]) -> Option<u32> {
    let mut number = 0;
    for shift in [0, 7, 14, 21, 28] {
        let byte = *bytes.split_off_first()?;
        number |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

pub fn damaged() -> Error {
    Error::new(ErrorKind::Damaged, "its text index cannot be decoded")
}

/// Reads the entries of a page in turn.
pub struct Entries<'a> {
    rest: &'a [u8],
    word: Vec<u8>,
}

impl<'a> Entries<'a> {
    pub fn of(body: &'a [u8]) -> Self {
        Self { rest: body, word: Vec::new() }
    }

    /// The next word, with its list.
    pub fn advance(&mut self) -> Result<Option<(&[u8], &'a [u8])>> {
        if self.rest.is_empty() {
            return Ok(None);
        }
        let Self { rest, word } = self;
        let mut read = || {
            let length = take(rest)? as usize;
            word.truncate(length & MOST_SHARED);
            word.extend_from_slice(rest.split_off(..length >> SHARED_BITS)?);
            take(rest).and_then(|length| rest.split_off(..length as usize))
        };
        let list = read().ok_or_else(damaged)?;
        Ok(Some((word, list)))
    }
}

/// Adds a list's positions, which rise.
pub fn read_list(mut list: &[u8], positions: &mut Vec<u32>) -> Result<()> {
    positions.reserve(list.len());
    let mut position = 0_u32;
    while !list.is_empty() {
        position =
            take(&mut list).and_then(|step| position.checked_add(step)).ok_or_else(damaged)?;
        positions.push(position);
    }
    Ok(())
}
