//! The order of results.

use std::cmp::Reverse;

use super::find::{Hit, Match, Occurrences, Search};
use super::query::{Place, Query, Text};
use super::view::Flags;
use crate::catalog::{Field, Phrase};
use crate::session::Result;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sort {
    /// The best match first; with no words, the most recently active.
    #[default]
    Relevance,
    Active,
    Started,
    Title,
    Messages,
    Size,
    Cost,
}

impl Sort {
    pub const ALL: [Self; 7] = [
        Self::Relevance,
        Self::Active,
        Self::Started,
        Self::Title,
        Self::Messages,
        Self::Size,
        Self::Cost,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Relevance => "relevance",
            Self::Active => "active",
            Self::Started => "started",
            Self::Title => "title",
            Self::Messages => "messages",
            Self::Size => "size",
            Self::Cost => "cost",
        }
    }

    pub fn needs_index(self) -> bool {
        matches!(self, Self::Title | Self::Messages | Self::Size)
    }

    /// The hits come most recently active first, and ties stay so.
    pub(super) fn apply(self, hits: &mut [Hit]) {
        match self {
            Self::Relevance | Self::Active => {}
            Self::Started => hits.sort_by_cached_key(|hit| Reverse(hit.session.started_at)),
            Self::Title => {
                hits.sort_by_cached_key(|hit| crate::session::words::fold(hit.session.label()))
            }
            Self::Messages => hits.sort_by_cached_key(|hit| Reverse(hit.session.messages())),
            Self::Size => hits
                .sort_by_cached_key(|hit| Reverse(hit.session.measure.as_ref().map(|m| m.bytes))),
            Self::Cost => hits.sort_by(|a, b| b.session.cost.total_cmp(&a.session.cost)),
        }
    }
}

/// Scores a match by where and how closely its words stand.
pub(super) struct Ranker<'a> {
    search: &'a Search<'a>,
    wanted: Vec<(&'a Text, &'a Occurrences)>,
    /// All the words in the order typed, as they would stand in a folded title.
    in_order: String,
    /// Sessions with some further sign of relevance, and what it is worth.
    signs: Vec<(Flags, i64)>,
}

impl<'a> Ranker<'a> {
    pub fn new(search: &'a Search<'a>, query: &'a Query, found: &'a [Occurrences]) -> Result<Self> {
        let wanted = query
            .texts()
            .zip(found)
            .filter(|((negated, text), _)| !negated && !text.words.is_empty());
        let wanted: Vec<_> = wanted.map(|((_, text), found)| (text, found)).collect();
        let phrases: Vec<Phrase> = wanted
            .iter()
            .filter(|(text, _)| text.place == Place::Anywhere)
            .map(|(text, _)| text.phrase())
            .collect();
        let (view, catalog) = (search.view, search.catalog);
        let mut signs = Vec::new();
        for phrase in &phrases {
            signs.push((view.containing(catalog, phrase, Field::Opening)?, 20));
            if phrase.prefix {
                signs.push((
                    view.containing(
                        catalog,
                        &Phrase { prefix: false, ..phrase.clone() },
                        Field::Anywhere,
                    )?,
                    30,
                ));
            }
        }
        if phrases.len() > 1 {
            signs.push((view.flag(&catalog.containing_together(&phrases)?), 50));
        }
        let in_order = wanted.iter().map(|(text, _)| format!(" {}", text.words)).collect();
        Ok(Self { search, wanted, in_order, signs })
    }

    /// Each entry is a position in the view, how it matched, and its fuzzy score.
    pub fn sort(&self, ranked: &mut [(usize, Option<Match>, i64)]) {
        for (at, matched, score) in ranked.iter_mut() {
            if *matched != Some(Match::Fuzzy) {
                *score = self.score(*at, *matched == Some(Match::Title));
            }
        }
        ranked.sort_unstable_by_key(|&(at, matched, score)| (matched, Reverse(score), at));
    }

    fn score(&self, at: usize, by_title: bool) -> i64 {
        let title = self.search.view.titles().get(at);
        let mut score = 0;
        for (text, _) in self.wanted.iter().filter(|(_, found)| found.title[at]) {
            score += if !text.open || title.contains(&text.needle(false)) { 60 } else { 40 };
        }
        if by_title {
            score += match title.find(&self.in_order) {
                Some(0) if title.len() == self.in_order.len() + 1 => 300,
                Some(0) => 100,
                Some(_) => 80,
                None => 0,
            };
        } else {
            score += self
                .signs
                .iter()
                .filter(|(flags, _)| flags[at])
                .map(|(_, worth)| worth)
                .sum::<i64>();
        }
        let cwd = self.search.view.sessions[at].cwd.as_ref();
        score
            + i64::from(
                cwd.is_some_and(|cwd| cwd.as_os_str() == self.search.environment.cwd.as_os_str()),
            )
    }
}
