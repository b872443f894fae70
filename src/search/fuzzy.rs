//! Titles that match only loosely: `rdsdbg` for "redis debug".

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;

use super::query::{Place, Query, Quoting};
use crate::session::words;

const SHORTEST: usize = 3;
/// The letters must lie within this many times their own number.
const SPREAD: usize = 3;

pub struct Fuzzy {
    pattern: String,
    letters: usize,
    matcher: SkimMatcherV2,
}

impl Fuzzy {
    /// Only plain words are taken loosely: quotes, `OR` and punctuation ask for something exact.
    pub(super) fn of(query: &Query) -> Option<Self> {
        let plain = query.wanted().all(|text| {
            text.quoting == Quoting::Bare
                && text.place == Place::Anywhere
                && text.typed.chars().all(char::is_alphanumeric)
        });
        let typed: String = query.wanted().map(|text| text.typed.as_str()).collect();
        (plain && !query.strict && query.groups.iter().all(|group| group.len() == 1))
            .then(|| Self::new(&typed))
            .flatten()
    }

    pub fn new(typed: &str) -> Option<Self> {
        let pattern = words::fold(typed).replace(' ', "");
        let letters = pattern.chars().count();
        (letters >= SHORTEST && pattern.contains(char::is_alphabetic)).then(|| Self {
            pattern,
            letters,
            matcher: SkimMatcherV2::default().respect_case(),
        })
    }

    /// `title` is folded, with a space before every word.
    pub fn score(&self, title: &str) -> Option<i64> {
        // Letters strewn over a long title are chance, and this test spares most titles the scoring.
        let first = self.pattern.chars().next()?;
        let mut starts =
            title.match_indices(first).map(|(at, _)| at).filter(|&at| title[..at].ends_with(' '));
        let is_close = |&start: &usize| {
            let mut window = title[start..].chars().take(self.letters * SPREAD);
            self.pattern.chars().all(|letter| window.any(|c| c == letter))
        };
        starts.find(is_close)?;
        self.matcher.fuzzy_match(title, &self.pattern)
    }
}
