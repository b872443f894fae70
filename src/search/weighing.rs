//! Settles what a ranked search looks for in this library, and what each term is worth there.

use std::sync::Arc;

use super::bm25;
use super::context::Search;
use super::query::Query;
use super::query_text::Place;
use super::results::Results;
use super::spelling::MOST_UNKNOWN;
use super::topic::{self, Topic};
use crate::catalog::{Phrase, Postings, Term};
use crate::session::{Order, Result, text};

/// How many of a session's terms stand for it in `like:`.
const TERMS_OF_A_SESSION: usize = 32;

/// Where one of a topic's terms or pairs occurs.
pub(super) struct Located {
    pub postings: Arc<Postings>,
    /// Before rarity.
    pub plain_weight: f32,
}

impl Search<'_> {
    /// The query's topic with each weight raised by its rarity among passages, and where its terms
    /// and then its pairs are.
    pub(super) fn weigh(
        &self,
        query: &Query,
        results: &mut Results,
    ) -> Result<(Topic, Vec<Located>)> {
        let mut topic = match query.topic.as_deref().filter(|topic| topic.source.is_some()) {
            Some(of_a_session) => of_a_session.clone(),
            None => self.mended(query, results)?,
        };
        let mut postings = self.postings(&topic)?;
        for ([first, second], _) in &topic.pairs {
            let pair = postings[*first].joined(&postings[*second], bm25::pairs);
            postings.push(Arc::new(pair));
        }
        let words = self.view.lengths(self.catalog)?.iter().sum();
        let terms = topic.terms.iter_mut().map(|(_, weight)| weight);
        let weights = terms.chain(topic.pairs.iter_mut().map(|(_, weight)| weight));
        let mut located = Vec::new();
        for (weight, postings) in weights.zip(postings) {
            let plain_weight = *weight;
            *weight *= bm25::rarity(words, postings.chunks().map(|(_, offsets)| offsets));
            located.push(Located { postings, plain_weight });
        }
        if let Some(source) = &topic.source {
            let own = self.view.get(source).map(|(_, number)| number);
            let mut all: Vec<_> = topic.terms.into_iter().zip(located).collect();
            all.retain(|((term, _), Located { postings, .. })| {
                postings.chunks().any(|((number, _), _)| Some(number) != own)
                    || self
                        .titles_with(term)
                        .iter()
                        .any(|&at| self.view.sessions[at].key != *source)
            });
            all.order_by(|((_, a), _), ((_, b), _)| b.total_cmp(a));
            (topic.terms, located) = all.into_iter().take(TERMS_OF_A_SESSION).unzip();
        }
        Ok((topic, located))
    }

    fn postings(&self, topic: &Topic) -> Result<Vec<Arc<Postings>>> {
        self.view
            .postings(self.catalog, &topic.terms.iter().map(|(term, _)| term).collect::<Vec<_>>())
    }

    /// The query's topic. A word that no session has may be half typed, or misspelt.
    fn mended(&self, query: &Query, results: &mut Results) -> Result<Topic> {
        let mut topic = Topic::of(query.wanted());
        let postings = self.postings(&topic)?;
        let is_missing = |term: &Term, postings: &Postings| {
            postings.chunks().next().is_none() && self.titles_with(term).is_empty()
        };
        let (mut searched, mut mended) = (Vec::new(), 0);
        for text in query.wanted() {
            searched.push(text.typed.clone());
            let word = text.words.rsplit(' ').next().unwrap_or_default();
            let own = topic::word_term(word).filter(|_| text.place == Place::Anywhere);
            let at = topic.terms.iter().position(|(term, _)| Some(term) == own.as_ref());
            let Some(at) = at.filter(|&at| is_missing(&topic.terms[at].0, &postings[at])) else {
                continue;
            };
            let begun = Term::Phrase(Phrase { words: word.into(), prefix: true });
            if text.phrase().prefix && !is_missing(&begun, &self.catalog.postings(&[&begun])?[0]) {
                topic.terms[at].0 = begun;
            } else if results.unindexed == 0
                // A word on its own has been respelt already, in vain.
                && topic.terms.len() + usize::from(query.is_sentence()) > 1
                && mended < MOST_UNKNOWN
                && let Some(meant) = self.meant_by(text)?
                && let Some(term) = topic::word_term(&meant)
                && topic.terms.iter().all(|(other, _)| *other != term)
            {
                let (typed, shown) = (text::quoted(word), text::quoted(&meant));
                results.notes.push(format!("nothing has {typed}; searched for {shown} instead"));
                (topic.terms[at].0, mended) = (term, mended + 1);
                searched.splice(searched.len() - 1.., [meant]);
            }
        }
        results.corrected = (mended > 0).then(|| searched.join(" "));
        Ok(topic)
    }
}
