//! Where a query's words stand in a text.

use std::borrow::Cow;
use std::ops::{ControlFlow, Range};

use super::passage::Spot;
use super::query::Query;
use super::query_text::{Place, Text};
use crate::session::{Order, Transcript, text, words};

const SNIPPET_LEAD_BYTES: usize = 40;
const SNIPPET_COLUMNS: usize = 160;

/// Follows one phrase through a text, a word at a time.
struct Follower<'a> {
    text: &'a Text,
    words: Vec<&'a str>,
    /// Where each unfinished match started, and how many words it has.
    partial: Vec<(usize, usize)>,
}

impl Query {
    /// Sorted, disjoint byte ranges.
    pub fn highlights(&self, text: &str) -> Vec<Range<usize>> {
        let mut found: Vec<_> =
            self.occurrences(text, |text| text.open).into_iter().map(|(_, range)| range).collect();
        let mentions = self.topic.iter().flat_map(|topic| topic.mentions(text).0);
        found.extend(mentions.map(|mention| mention.bytes));
        found.order_by_key(|range| range.start);
        found.dedup_by(|next, kept| {
            let overlaps = next.start <= kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        found
    }

    /// Where the messages match best.
    pub fn best_spot(&self, transcript: &Transcript) -> Option<Spot> {
        let decision = self.topic.as_ref().and_then(|topic| topic.decision(&transcript.messages));
        let said = transcript.messages.iter().map(|message| &message.text);
        decision
            .map(|(spot, _)| spot)
            .or_else(|| self.closest_spot(transcript))
            .or_else(|| self.best(said))
    }

    pub fn best_message(&self, transcript: &Transcript) -> Option<usize> {
        self.best_spot(transcript).map(|spot| spot.text)
    }

    pub fn asks_for_a_decision(&self) -> bool {
        self.topic.as_ref().is_some_and(|topic| topic.asks_for_a_decision())
    }

    /// One inert line around the best match, which may be in a tool call.
    pub fn snippet(&self, transcript: &Transcript) -> Option<String> {
        let decision = self.topic.as_ref().and_then(|topic| topic.decision(&transcript.messages));
        if let Some((_, decision)) = decision {
            return Some(text::excerpt(&decision, SNIPPET_COLUMNS));
        }
        let mut texts = transcript.texts();
        let branches = transcript.branches.iter().map(|branch| branch.transcript.texts().len());
        let standing = texts.len() - branches.sum::<usize>();
        if !self.is_deep() {
            texts.truncate(standing);
        }
        let readable = |at: usize| {
            if at < transcript.messages.len() { texts[at].into() } else { unescaped(texts[at]) }
        };
        let Spot { text: at, byte: start } =
            self.closest_spot(transcript).or_else(|| self.best((0..texts.len()).map(readable)))?;
        let whole = readable(at);
        let from = whole.floor_char_boundary(start.saturating_sub(SNIPPET_LEAD_BYTES));
        let from = whole[from..start]
            .find(' ')
            .filter(|_| from > 0)
            .map_or(from, |space| from + space + 1);
        Some(format!(
            "{}{}{}",
            if at < standing { "" } else { "in a branch: " },
            if from > 0 { "…" } else { "" },
            text::excerpt(&whole[from..], SNIPPET_COLUMNS)
        ))
    }

    fn best(&self, texts: impl Iterator<Item = impl AsRef<str>>) -> Option<Spot> {
        match &self.topic {
            Some(topic) => topic.best_passage(texts),
            None => self.fullest(texts),
        }
    }

    /// The first match in the first of the texts with the most of the query's words.
    fn fullest(&self, texts: impl Iterator<Item = impl AsRef<str>>) -> Option<Spot> {
        let (wanted, mut best, mut most) = (self.wanted().count(), None, 0);
        for (at, text) in texts.enumerate() {
            if most == wanted {
                break;
            }
            let mut found = self.occurrences(text.as_ref(), |text| text.phrase().prefix);
            let start = found.iter().map(|(_, range)| range.start).min();
            found.order_by_key(|(which, _)| *which);
            found.dedup_by_key(|(which, _)| *which);
            if found.len() > most {
                (best, most) = (start.map(|byte| Spot { text: at, byte }), found.len());
            }
        }
        best
    }

    /// Each match, with which of the wanted texts it is.
    fn occurrences(&self, text: &str, is_prefix: fn(&Text) -> bool) -> Vec<(usize, Range<usize>)> {
        let follower =
            |text| Follower { text, words: text.words.split(' ').collect(), partial: Vec::new() };
        // A topic stands for the words that may be anywhere, less the stop words.
        let own = self.wanted().filter(|text| {
            self.topic.is_none() || self.like().is_some() || text.place != Place::Anywhere
        });
        let mut followers: Vec<(Follower<'_>, bool)> =
            own.map(|text| (follower(text), is_prefix(text))).collect();
        let mut found = Vec::new();
        if followers.is_empty() {
            return found;
        }
        for (which, (follower, _)) in
            followers.iter().enumerate().filter(|(_, (f, _))| f.text.words.is_empty())
        {
            found.extend(
                text.match_indices(&follower.text.typed)
                    .map(|(at, sign)| (which, at..at + sign.len())),
            );
        }
        // Most texts have none of the words, and folding tells that far sooner than splitting.
        let folded = words::fold(text);
        if !followers.iter().any(|(follower, _)| folded.contains(follower.words[0])) {
            return found;
        }
        words::split(text, |word, range| {
            for (which, (follower, prefix)) in
                followers.iter_mut().enumerate().filter(|(_, (f, _))| !f.text.words.is_empty())
            {
                follower.partial.push((range.start, 0));
                follower.partial.retain_mut(|(start, count)| {
                    let (expected, is_last) =
                        (follower.words[*count], *count + 1 == follower.words.len());
                    let fits =
                        word == expected || (is_last && *prefix && word.starts_with(expected));
                    *count += 1;
                    found.extend((fits && is_last).then_some((which, *start..range.end)));
                    fits && !is_last
                });
            }
            ControlFlow::Continue(())
        });
        found
    }
}

/// Tool output is often JSON, in which `\n` would glue two words together and `\u5b9a` hide one.
pub(super) fn unescaped(text: &str) -> Cow<'_, str> {
    let json = (text.starts_with(['{', '[']) && text.contains('\\'))
        .then(|| serde_json::from_str(text).ok())
        .flatten();
    json.map_or(text.into(), |json| text::strings_in(&json).join("\n").into())
}
