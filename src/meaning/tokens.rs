//! BERT's uncased WordPiece tokens.

use compact_str::CompactString;
use foldhash::HashMap;
use serde::Deserialize;
use unicode_general_category::{GeneralCategory as Category, get_general_category as category};
use unicode_normalization::UnicodeNormalization;

const UNKNOWN: i32 = 100;
const START: i32 = 101;
const END: i32 = 102;
/// The most that the model was meant to read at once.
const MOST_TOKENS: usize = 256;
/// In characters. A longer word is unknown.
const LONGEST_WORD: usize = 100;

/// The part of `tokenizer.json` that is not the same for every such model.
#[derive(Deserialize)]
pub struct Tokenizer {
    model: WordPiece,
}

#[derive(Deserialize)]
struct WordPiece {
    vocab: HashMap<CompactString, i32>,
}

impl Tokenizer {
    /// The end of a long text is left out.
    pub fn encode(&self, text: &str) -> Vec<i32> {
        let mut tokens = vec![START];
        for word in normalized(text).split_whitespace().take(MOST_TOKENS) {
            tokens.extend(self.pieces(word).unwrap_or_else(|| vec![UNKNOWN]));
        }
        tokens.truncate(MOST_TOKENS - 1);
        tokens.push(END);
        tokens
    }

    /// Takes the longest known piece again and again.
    fn pieces(&self, word: &str) -> Option<Vec<i32>> {
        if word.chars().count() > LONGEST_WORD {
            return None;
        }
        let (mut pieces, mut rest) = (Vec::new(), word);
        while !rest.is_empty() {
            let mark = if pieces.is_empty() { "" } else { "##" };
            let mut piece = format!("{mark}{rest}");
            while !self.model.vocab.contains_key(piece.as_str()) {
                piece.pop().filter(|_| piece.len() > mark.len())?;
            }
            pieces.push(self.model.vocab[piece.as_str()]);
            rest = &rest[piece.len() - mark.len()..];
        }
        Some(pieces)
    }
}

/// In lower case and without accents, with spaces around each character that is a word by itself.
fn normalized(text: &str) -> String {
    let mut normal = String::with_capacity(text.len());
    for c in text.nfd() {
        match category(c) {
            _ if matches!(c, '\t' | '\n' | '\r') => normal.push(' '),
            Category::Control | Category::Format | Category::PrivateUse => {}
            Category::NonspacingMark => {}
            _ if c == char::REPLACEMENT_CHARACTER => {}
            kind if kind.abbreviation().starts_with('P')
                || c.is_ascii_punctuation()
                || is_han(c) =>
            {
                normal.extend([' ', c, ' ']);
            }
            _ => normal.extend(c.to_lowercase()),
        }
    }
    normal
}

fn is_han(c: char) -> bool {
    matches!(
        u32::from(c),
        0x3400..=0x4DBF | 0x4E00..=0x9FFF | 0xF900..=0xFAFF | 0x20000..=0x2CEAF | 0x2F800..=0x2FA1F
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encode(text: &str) -> Vec<i32> {
        let json = r###"{"model": {"vocab":
            {"pass": 1, "##key": 2, "##k": 3, "##s": 4, "cafe": 5, "?": 6, "東": 7, "京": 8}}}"###;
        serde_json::from_str::<Tokenizer>(json).unwrap().encode(text)
    }

    #[test]
    fn words_are_folded_and_cut_into_their_longest_pieces() {
        assert_eq!(encode("Passkeys?\nCAF\u{200b}É東京"), [START, 1, 2, 4, 6, 5, 7, 8, END]);
        assert_eq!(encode("passage pass"), [START, UNKNOWN, 1, END]);
        assert_eq!(encode(&format!("pass{}", "s".repeat(100))), [START, UNKNOWN, END]);
        assert_eq!(encode(" \0"), [START, END]);
    }

    #[test]
    fn a_long_text_is_cut_and_still_ended() {
        let tokens = encode(&"passkeys ".repeat(500));
        assert_eq!((tokens.len(), tokens.last()), (MOST_TOKENS, Some(&END)));
    }
}
