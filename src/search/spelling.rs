//! Near spellings, for keywords that found nothing and for the unknown words of a sentence.

use super::context::Search;
use super::english;
use super::query::{Query, Term};
use super::query_text::{Place, Quoting, Text};
use crate::catalog::Field;
use crate::session::{Order, Result};

/// A shorter word is one slip away from too many others.
const LENGTHS: std::ops::RangeInclusive<usize> = 4..=24;
/// Nothing checks a guess against the other words of a sentence, where `docx` is no slip for `docs`.
const SHORTEST_AMONG_OTHERS: usize = 5;
/// Each unknown word costs some hundreds of lookups.
pub(super) const MOST_UNKNOWN: usize = 2;
const ENDINGS: [(&str, &str); 7] =
    [("", "s"), ("", "es"), ("y", "ies"), ("", "ing"), ("e", "ing"), ("", "ed"), ("e", "ed")];

impl Search<'_> {
    /// The query with its words changed as little as lets some session have them all, if that can
    /// be done: by another ending, or by one slip in a word that no session has and that is not
    /// English.
    pub fn respelt(&self, query: &Query) -> Result<Option<Query>> {
        let is_plain = |text: &Text| {
            text.quoting == Quoting::Bare && text.place == Place::Anywhere && !text.words.is_empty()
        };
        if query.strict || query.deep || !query.wanted().all(is_plain) || query.has_alternatives() {
            return Ok(None);
        }
        let (mut choices, mut unknown) = (Vec::new(), 0);
        for text in query.wanted() {
            let as_typed = self.having(text)?;
            let mut others = Vec::new();
            if can_be_respelt(&text.words) {
                others = endings(&text.words);
                if !as_typed.contains(&true)
                    && unknown < MOST_UNKNOWN
                    && !english::is_in_dictionary(&text.words)
                {
                    unknown += 1;
                    others.extend(slips(&text.words));
                }
            }
            let mut spellings = vec![(text.clone(), as_typed)];
            spellings.extend(self.known_among(others, text)?);
            choices.push(spellings);
        }

        let has_all = |at: &usize| {
            choices.iter().all(|spellings| spellings.iter().any(|(_, having)| having[*at]))
        };
        let mut sessions: Vec<usize> = (0..self.view.sessions.len()).filter(has_all).collect();
        let mut chosen = Vec::new();
        for spellings in &choices {
            let count = |having: &[bool]| sessions.iter().filter(|&&at| having[at]).count();
            let as_typed = spellings.first().filter(|(_, having)| count(having) > 0);
            let commonest = || spellings.iter().rev().max_by_key(|(_, having)| count(having));
            let Some((text, having)) = as_typed.or_else(commonest) else { continue };
            sessions.retain(|&at| having[at]);
            chosen.push(text.clone());
        }
        if sessions.is_empty()
            || query.wanted().zip(&chosen).all(|(typed, chosen)| typed.words == chosen.words)
        {
            return Ok(None);
        }
        let mut respelt = query.clone();
        let wanted = respelt
            .groups
            .iter_mut()
            .flatten()
            .filter(|clause| !clause.negated && matches!(clause.term, Term::Text(_)));
        wanted.zip(chosen).for_each(|(clause, text)| clause.term = Term::Text(text));
        Ok(Some(respelt))
    }

    /// The commonest word one slip away from a word that no session has, unless that is English.
    pub(super) fn meant_by(&self, text: &Text) -> Result<Option<String>> {
        if text.quoting != Quoting::Bare
            || text.words.len() < SHORTEST_AMONG_OTHERS
            || !can_be_respelt(&text.words)
            || english::is_in_dictionary(&text.words)
        {
            return Ok(None);
        }
        let known = self.known_among(slips(&text.words), text)?.into_iter();
        let counted =
            known.map(|(text, having)| (having.iter().filter(|&&has| has).count(), text.words));
        Ok(counted.filter(|(count, _)| *count > 0).max().map(|(_, word)| word))
    }

    /// Those spellings of a text that the library may have, each with the sessions that have it.
    fn known_among(&self, spellings: Vec<String>, text: &Text) -> Result<Vec<(Text, Vec<bool>)>> {
        let (titles, in_index) = (self.view.titles(), self.catalog.may_have_words(&spellings)?);
        let known = spellings
            .into_iter()
            .zip(in_index)
            .filter(|(word, in_index)| *in_index || titles.has_word(word));
        known
            .map(|(word, _)| {
                let text = Text { typed: word.clone(), words: word, open: false, ..text.clone() };
                self.having(&text).map(|having| (text, having))
            })
            .collect()
    }

    fn having(&self, text: &Text) -> Result<Vec<bool>> {
        let content = self.view.containing(self.catalog, &text.phrase(), Field::Anywhere)?;
        let title = self.view.titles().containing(&text.needle(text.open));
        Ok(title
            .into_iter()
            .zip(content.iter())
            .map(|(title, content)| title || *content)
            .collect())
    }
}

impl Query {
    /// Its words, without its filters.
    pub fn words(&self) -> String {
        self.wanted().map(|text| text.typed.as_str()).collect::<Vec<_>>().join(" ")
    }
}

fn can_be_respelt(word: &str) -> bool {
    LENGTHS.contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_lowercase())
}

/// The word with another English ending.
fn endings(word: &str) -> Vec<String> {
    let swap = |word: &str, from: &str, to: &str| {
        word.strip_suffix(from).filter(|stem| stem.len() > 2).map(|stem| format!("{stem}{to}"))
    };
    let stems = ENDINGS
        .iter()
        .filter_map(|(plain, inflected)| swap(word, inflected, plain))
        .chain([word.into()]);
    let forms = |stem: String| {
        ENDINGS
            .iter()
            .filter_map(|(plain, inflected)| swap(&stem, plain, inflected))
            .chain([stem.clone()])
            .collect::<Vec<_>>()
    };
    stems.flat_map(forms).filter(|form| form != word).collect()
}

/// Everything one slip away from an ASCII word: two letters swapped, or one dropped, added or wrong.
fn slips(word: &str) -> Vec<String> {
    let mut slips = Vec::new();
    for at in 0..=word.len() {
        let (before, after) = word.split_at(at);
        slips.extend(
            after.get(2..).map(|rest| format!("{before}{}{}{rest}", &after[1..2], &after[..1])),
        );
        slips.extend(after.get(1..).map(|rest| format!("{before}{rest}")));
        for letter in 'a'..='z' {
            slips.push(format!("{before}{letter}{after}"));
            slips.extend(after.get(1..).map(|rest| format!("{before}{letter}{rest}")));
        }
    }
    slips.order();
    slips.dedup();
    slips
}
