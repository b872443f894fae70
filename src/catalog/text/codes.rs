//! Numbers the words of a volume. A lookup here is the dearest step of indexing.

use compact_str::CompactString;
use foldhash::HashMap;

/// Every word gets a code, from one up.
#[derive(Default)]
pub struct Codes {
    /// Most words fit in a number, which is quicker to hash and compare than a string.
    short: HashMap<u64, u32>,
    long: HashMap<CompactString, u32>,
    words: Vec<CompactString>,
}

impl Codes {
    pub fn len(&self) -> usize {
        self.words.len()
    }

    pub fn of(&mut self, word: &str) -> u32 {
        let packed = packed(word.as_bytes());
        let known = match &packed {
            Some(packed) => self.short.get(packed),
            None => self.long.get(word),
        };
        known.copied().unwrap_or_else(|| self.add(word, packed))
    }

    #[cold]
    fn add(&mut self, word: &str, packed: Option<u64>) -> u32 {
        self.words.push(word.into());
        let code = self.words.len() as u32;
        match packed {
            Some(packed) => self.short.insert(packed, code),
            None => self.long.insert(word.into(), code),
        };
        code
    }

    /// The words in order, with their codes.
    pub fn into_sorted(self) -> Vec<(CompactString, u32)> {
        let mut words: Vec<_> = self.words.into_iter().zip(1..).collect();
        words.sort_unstable();
        words
    }
}

/// The bytes of a word of up to eight, in order, then zeros. No word has a zero byte of its own.
/// The pieces that are read overlap, which spares a loop whose length is hard to predict.
fn packed(word: &[u8]) -> Option<u64> {
    let at = |offset: usize, bytes: u32| u64::from(bytes) << (8 * offset);
    match (word.first_chunk(), word.last_chunk(), word.len()) {
        (.., 0 | 9..) => None,
        (Some(&first), Some(&last), length) => {
            Some(at(0, u32::from_le_bytes(first)) | at(length - 4, u32::from_le_bytes(last)))
        }
        (.., length) => {
            let byte = |offset: usize| at(offset, word[offset].into());
            Some(byte(0) | byte(length / 2) | byte(length - 1))
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn words_share_a_code_only_if_they_are_the_same(words in prop::collection::vec("[abé]{0,10}", 0..200)) {
            let mut codes = Codes::default();
            let mut given: Vec<_> = words.iter().map(|word| (word.into(), codes.of(word))).collect();
            given.sort();
            given.dedup();
            prop_assert!(given.windows(2).all(|pair: &[(CompactString, u32)]| pair[0].0 != pair[1].0));
            prop_assert_eq!(given, codes.into_sorted());
        }
    }
}
