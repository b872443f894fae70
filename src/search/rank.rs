//! The order of results.

use std::cmp::Reverse;

use super::context::Search;
use super::found::Flags;
use super::query::Query;
use super::query_text::{Place, Text};
use super::results::{Hit, Match};
use crate::catalog::{Field, Phrase};
use crate::session::{Fingerprint, Order, Result};

/// With more matches than this the words are too common for their places to tell much, and
/// looking those up would be felt while typing.
const TELLING_MATCHES: usize = 3000;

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

    /// Whether, with no words to rank by, the most recently active comes first.
    pub fn is_by_activity(self) -> bool {
        matches!(self, Self::Relevance | Self::Active)
    }

    pub fn needs_index(self) -> bool {
        matches!(self, Self::Title | Self::Messages | Self::Size)
    }

    /// The hits come most recently active first, and ties stay so.
    pub(super) fn apply(self, hits: &mut [Hit]) {
        match self {
            Self::Relevance | Self::Active => {}
            Self::Started => hits.order_by_key(|hit| Reverse(hit.session.started_at)),
            Self::Title => {
                hits.order_by_key(|hit| crate::session::words::fold(hit.session.label()))
            }
            Self::Messages => hits.order_by_key(|hit| Reverse(hit.session.messages())),
            Self::Size => {
                hits.order_by_key(|hit| Reverse(hit.session.measure.as_ref().map(|m| m.bytes)))
            }
            Self::Cost => hits.order_by(|a, b| {
                b.session.cost.unwrap_or(-1.0).total_cmp(&a.session.cost.unwrap_or(-1.0))
            }),
        }
    }
}

/// Scores a match by where and how closely its words stand.
pub(super) struct Ranker<'a> {
    search: &'a Search<'a>,
    /// For each word, the titles that have it whole, and those with a word that it begins.
    in_title: Vec<(Vec<bool>, Vec<bool>)>,
    /// All the words in the order typed, as they would stand in a folded title.
    in_order: String,
    /// Sessions with some further sign of relevance, and what it is worth.
    signs: Vec<(Flags, i64)>,
}

impl<'a> Ranker<'a> {
    pub fn new(search: &'a Search<'a>, query: &'a Query, matches: usize) -> Result<Self> {
        let wanted: Vec<&Text> = query.wanted().filter(|text| !text.words.is_empty()).collect();
        let phrases: Vec<Phrase> = wanted
            .iter()
            .filter(|text| text.place == Place::Anywhere)
            .map(|text| text.phrase())
            .collect();
        let (view, catalog) = (search.view, search.catalog);
        let mut signs = Vec::new();
        for phrase in phrases.iter().filter(|_| matches <= TELLING_MATCHES) {
            signs.push((view.containing(catalog, phrase, Field::Opening)?, 20));
            if phrase.prefix {
                let whole = Phrase { prefix: false, ..phrase.clone() };
                signs.push((view.containing(catalog, &whole, Field::Anywhere)?, 30));
            }
        }
        if phrases.len() > 1 && matches <= TELLING_MATCHES {
            signs.push((view.flag(&catalog.containing_together(&phrases)?), 50));
        }
        let in_order = wanted.iter().map(|text| format!(" {}", text.words)).collect();
        let titles = |text: &Text, prefix| view.titles().containing(&text.needle(prefix));
        let in_title =
            wanted.iter().map(|text| (titles(text, false), titles(text, true))).collect();
        Ok(Self { search, in_title, in_order, signs })
    }

    /// Each entry is a position in the view, how it matched, and its fuzzy score.
    pub fn sort(&self, ranked: &mut [(usize, Option<Match>, i64)]) {
        for (at, matched, score) in ranked.iter_mut() {
            *score = match matched {
                Some(Match::Title) => self.title_score(*at) + self.fit(*at),
                Some(Match::Content) => {
                    self.title_score(*at)
                        + self
                            .signs
                            .iter()
                            .filter(|(flags, _)| flags[*at])
                            .map(|(_, worth)| worth)
                            .sum::<i64>()
                }
                _ => *score,
            };
        }
        let briefs = self.search.view.briefs();
        let here = Fingerprint::of(&Some(self.search.environment.cwd.as_os_str()));
        let now = self.search.environment.now();
        ranked.order_by_key(|&(at, matched, score)| {
            // Among equal matches, a session of this folder counts as half its age.
            let age = now.since(briefs[at].last_active).as_secs();
            let is_here = briefs[at].cwd == here;
            (matched, Reverse(score), age >> u8::from(is_here), at)
        });
    }

    /// For the words that are in the title, whole or as the start of a word.
    fn title_score(&self, at: usize) -> i64 {
        let worth = |(whole, begun): &(Vec<bool>, Vec<bool>)| {
            if whole[at] { 60 } else { 40 * i64::from(begun[at]) }
        };
        self.in_title.iter().map(worth).sum()
    }

    /// For a title that has the words in order, and little else.
    fn fit(&self, at: usize) -> i64 {
        let title = self.search.view.titles().get(at);
        let share = 40 * self.in_order.matches(' ').count()
            / title.matches(' ').count().saturating_sub(1).max(1);
        let order = match title.find(&self.in_order) {
            Some(0) if title.len() == self.in_order.len() + 1 => 300,
            Some(0) => 90,
            Some(_) => 80,
            None => 0,
        };
        order + share as i64
    }
}
