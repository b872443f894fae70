//! How close a passage is in meaning to a query.

use std::sync::Arc;

use super::passage::Spot;
use super::query::Query;
use crate::meaning::passages::{self, PassageHash};
use crate::session::{Result, Transcript};

/// The standard error of a cosine that is estimated from signs.
const ERROR: f32 = 0.04;
/// From this one on, it may well be the session that was meant.
const VERY_CLOSE: f32 = 0.5;

/// A session's passage that is closest to a query.
#[derive(Clone, Copy)]
pub struct Closeness {
    pub cosine: f32,
    pub passage: PassageHash,
    /// How many passages were compared.
    pub among: usize,
}

/// Given a query and the positions of its leaders, compares it with every session that has vectors.
pub type Compare<'a> = dyn Fn(&Query, &[usize]) -> Result<Comparison> + Sync + 'a;

pub struct Comparison {
    /// In step with the view's sessions.
    pub closeness: Vec<Option<Closeness>>,
    pub note: Option<String>,
}

impl Closeness {
    /// The cosine, less what the best of so many gains by error alone. Otherwise a long session
    /// would be close to everything.
    pub(super) fn merit(self) -> f32 {
        (self.cosine - ERROR * (2.0 * (self.among as f32).ln()).sqrt()).max(0.0)
    }

    pub(super) fn is_very_close(self) -> bool {
        self.cosine >= VERY_CLOSE
    }
}

impl Query {
    /// The model knows English. To it, all text in another script is much alike.
    pub(super) fn suits_the_model(&self) -> bool {
        let words = self.words();
        let letters = || words.chars().filter(|c| c.is_alphabetic());
        self.like().is_some() || 2 * letters().filter(char::is_ascii).count() > letters().count()
    }

    /// The weight of the terms that a text has, once a search has weighed them.
    pub fn weight_in(&self, text: &str) -> f32 {
        self.topic.as_ref().map_or(0.0, |topic| {
            topic.weight_of(topic.mentions(text).0.into_iter().map(|mention| mention.term))
        })
    }

    /// Whether a search has found anything by meaning.
    pub fn has_close_passages(&self) -> bool {
        !self.close_passages.is_empty()
    }

    pub(super) fn note_passage(&mut self, Closeness { cosine, passage, .. }: Closeness) {
        Arc::make_mut(&mut self.close_passages).insert(passage, cosine);
    }

    /// If the session was found by meaning: the best words of its closest passage, or its start.
    pub(super) fn closest_spot(&self, transcript: &Transcript) -> Option<Spot> {
        if !self.has_close_passages() {
            return None;
        }
        let close = passages::cut(&transcript.messages)
            .into_iter()
            .filter_map(|it| Some((*self.close_passages.get(&it.fingerprint)?, it.main_part?)));
        let (_, (text, bytes)) = close.max_by(|a, b| a.0.total_cmp(&b.0))?;
        let part = &transcript.messages[text].text[bytes.clone()];
        let words = self.topic.as_ref().and_then(|topic| topic.best_passage([part].into_iter()));
        Some(Spot { text, byte: bytes.start + words.map_or(0, |spot| spot.byte) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_of_many_passages_must_be_closer_than_the_best_of_a_few() {
        let merit =
            |cosine, among| Closeness { cosine, passage: PassageHash([0; 4]), among }.merit();
        assert!(merit(0.45, 3) > merit(0.5, 3_000));
        assert!(merit(0.45, 3) < merit(0.6, 3_000));
    }
}
