//! One word or quoted phrase of a query.

use super::english;
use crate::catalog::Phrase;
use crate::session::words;

/// A shorter prefix matches too much of a transcript to mean anything.
const SHORTEST_PREFIX: usize = 3;

#[derive(Clone, Debug)]
pub(super) struct Text {
    pub typed: String,
    /// Folded. Empty if it was all punctuation.
    pub words: String,
    pub place: Place,
    pub quoting: Quoting,
    /// The last word may go on.
    pub open: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Anywhere,
    Title,
    Files,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Quoting {
    Bare,
    Unclosed,
    Closed,
}

impl Text {
    pub fn new(typed: &str, place: Place, quoting: Quoting) -> Self {
        Self { typed: typed.into(), words: words::fold(typed), place, quoting, open: false }
    }

    pub fn is_stop_word(&self) -> bool {
        self.quoting == Quoting::Bare
            && self.place == Place::Anywhere
            && !self.words.is_empty()
            && self.words.split(' ').all(english::is_stop_word)
    }

    /// What to look for in a transcript.
    pub fn phrase(&self) -> Phrase {
        let long_enough =
            self.typed.chars().count() >= SHORTEST_PREFIX || self.quoting == Quoting::Unclosed;
        Phrase { words: self.words.clone(), prefix: self.open && long_enough }
    }

    /// What to look for in folded text that has a space on both sides of every word.
    pub fn needle(&self, prefix: bool) -> String {
        format!(" {}{}", self.words, if prefix { "" } else { " " })
    }
}
