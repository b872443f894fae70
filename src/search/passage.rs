//! Finds, in a transcript, the passage that earned a session its rank.

use super::bm25::{self, Passages};
use super::topic::{self, Mention, Topic};
use crate::session::{Message, Order, Summary};

/// A decision is about what it says, and what was said in so many messages up to it.
const MESSAGES_ON_A_DECISION: usize = 4;

/// A byte of one of several texts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spot {
    pub text: usize,
    pub byte: usize,
}

impl Topic {
    /// The most telling term of the best passage, in the text that has most of that passage.
    pub fn best_passage(&self, texts: impl Iterator<Item = impl AsRef<str>>) -> Option<Spot> {
        let (mut found, mut before) = (Vec::new(), 0_u32);
        let mut offsets = vec![Vec::new(); self.terms.len()];
        for (at, text) in texts.enumerate() {
            let (mentions, words) = self.mentions(text.as_ref());
            for mention in mentions {
                let offset = before.saturating_add(mention.offset);
                offsets[mention.term].push(offset);
                found.push((at, Mention { offset, ..mention }));
            }
            before = before.saturating_add(words + 1);
        }
        let mut passages = Passages::default();
        for ((_, weight), offsets) in self.terms.iter().zip(&offsets) {
            passages.add(offsets, *weight);
        }
        for &([first, second], weight) in &self.pairs {
            passages
                .add(&bm25::pairs(&offsets[first], &offsets[second]).collect::<Vec<_>>(), weight);
        }
        let (best, _) = passages.take_best()?;
        found.retain(|(_, mention)| best.contains(&mention.offset));
        // A line of snippet holds about this many bytes after its first term.
        const REACH: usize = 110;
        let worth = |from: usize| {
            let (text, first) = &found[from];
            let near = found[from..].iter().take_while(|(own, mention)| {
                own == text && mention.bytes.start < first.bytes.start + REACH
            });
            self.weight_of(near.map(|(_, mention)| mention.term))
        };
        let from = (0..found.len()).rev().max_by(|&a, &b| worth(a).total_cmp(&worth(b)))?;
        Some(Spot { text: found[from].0, byte: found[from].1.bytes.start })
    }

    /// If it asks for a decision, the stated one that is most about it, or the last of those.
    pub fn decision(&self, messages: &[Message]) -> Option<(Spot, String)> {
        if !self.asks_for_a_decision() {
            return None;
        }
        let subject = |text: &str| {
            let terms = self.mentions(text).0.into_iter().map(|mention| mention.term);
            terms.filter(|&term| !topic::is_deciding(&self.terms[term].0)).collect::<Vec<_>>()
        };
        let has_subject = !self.terms.iter().all(|(term, _)| topic::is_deciding(term));
        let stated = messages.iter().enumerate().flat_map(|(at, message)| {
            Summary::decisions(&message.text).into_iter().map(move |decision| (at, decision))
        });
        let scored = stated.map(|(at, decision)| {
            let around = messages[..=at].iter().rev().take(MESSAGES_ON_A_DECISION);
            let score = self.weight_of(around.flat_map(|message| subject(&message.text)))
                + self.weight_of(subject(&decision).into_iter());
            (score, at, decision)
        });
        let about_it = scored.filter(|(score, ..)| *score > 0.0 || !has_subject);
        let (_, at, decision) = about_it.max_by(|a, b| a.0.total_cmp(&b.0))?;
        // Its Markdown has been taken out, so only its end is sure to be there as it is.
        let end = &decision[decision.floor_char_boundary(decision.len().saturating_sub(16))..];
        let text = &messages[at].text;
        let line = text.find(&decision).or_else(|| Some(text[..text.rfind(end)?].rfind('\n')? + 1));
        Some((Spot { text: at, byte: line.unwrap_or_default() }, decision))
    }

    /// Of these terms, each counted once.
    pub fn weight_of(&self, terms: impl Iterator<Item = usize>) -> f32 {
        let mut terms: Vec<usize> = terms.collect();
        terms.order();
        terms.dedup();
        terms.into_iter().map(|term| self.terms[term].1).sum()
    }
}
