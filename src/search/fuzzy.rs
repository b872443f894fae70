//! Titles that match only loosely: `rdsdbg` for "redis debug".

use std::cmp::Reverse;
use std::sync::Arc;

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;

use super::query::Query;
use super::query_text::{Place, Quoting};
use super::view::View;
use crate::session::{Order, Session, words};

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
        (plain && !query.strict && !query.has_alternatives()).then(|| Self::new(&typed)).flatten()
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

impl View {
    /// The wanted sessions with a title like `typed`, best first. Titles that have a word starting
    /// with each typed word leave no room for those that match only loosely.
    pub fn titled_like(&self, typed: &str, wanted: impl Fn(&Session) -> bool) -> Vec<Arc<Session>> {
        let folded = words::fold(typed);
        let starts: Vec<String> =
            folded.split_whitespace().map(|word| format!(" {word}")).collect();
        let (titles, fuzzy) = (self.titles(), Fuzzy::new(typed));
        let scored = |score: &dyn Fn(&str) -> Option<i64>| -> Vec<_> {
            let sessions = self.sessions.iter().enumerate();
            sessions
                .filter_map(|(at, session)| Some((score(titles.get(at))?, session)))
                .filter(|(_, session)| wanted(session))
                .collect()
        };
        let mut found = scored(&|title| {
            (!starts.is_empty() && starts.iter().all(|start| title.contains(start))).then_some(0)
        });
        if found.is_empty() {
            found = scored(&|title| fuzzy.as_ref()?.score(title));
        }
        found.order_by_key(|(score, _)| Reverse(*score));
        found.into_iter().map(|(_, session)| session.clone()).collect()
    }
}
