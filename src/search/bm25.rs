//! BM25, of a whole session and of its passages. A passage is a window of words, and each overlaps
//! half of the next. Offsets count words, and rise.

use std::ops::Range;

/// Half a passage, in words.
const STEP: u32 = 24;
/// BM25's k1 and b for a session, and k1 for a passage.
const SATURATION: f32 = 1.6;
const LENGTH_PENALTY: f32 = 0.9;
const PASSAGE_SATURATION: f32 = 1.2;
/// A term in every passage still tells a little.
const LEAST_RARITY: f32 = 0.1;
/// The second term of a pair may follow after one word between, such as a stop word.
const PAIR_REACH: u32 = 2;

/// A term's inverse document frequency in a library of so many words, given its offsets in each
/// chunk, where the documents are passages.
pub fn rarity<'a>(words: usize, chunks: impl Iterator<Item = &'a [u32]>) -> f32 {
    let passages =
        |offsets: &[u32]| offsets.chunk_by(|a, b| a / (2 * STEP) == b / (2 * STEP)).count();
    let having: usize = chunks.map(passages).sum();
    ((words as f32 / (2 * STEP) as f32 + 1.0) / (having as f32 + 0.5)).ln().max(LEAST_RARITY)
}

/// The same where the documents are sessions. It is the higher for a word that is used often but in
/// few sessions, as a subject's name is.
pub fn rarity_among_sessions(sessions: usize, having: usize) -> f32 {
    ((sessions.max(having) as f32 + 1.0) / (having as f32 + 0.5)).ln()
}

/// The share of a term's weight that a session earns, whose length is so many times the mean.
pub fn share(count: usize, relative_length: f32) -> f32 {
    let damping = SATURATION * (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * relative_length);
    count as f32 / (count as f32 + damping)
}

/// Those of the first offsets that one of the second follows closely.
pub fn pairs<'a>(first: &'a [u32], mut second: &'a [u32]) -> impl Iterator<Item = u32> + 'a {
    first.iter().copied().filter(move |&offset| {
        second = &second[second.iter().take_while(|&&next| next <= offset).count()..];
        second.first().is_some_and(|next| next - offset <= PAIR_REACH)
    })
}

/// The scores of one text's passages. Passage `n` ends `n + 1` steps into the text.
#[derive(Default)]
pub struct Passages(Vec<f32>);

impl Passages {
    pub fn add(&mut self, offsets: &[u32], weight: f32) {
        let Some(last) = offsets.last() else { return };
        self.0.resize(self.0.len().max((last / STEP) as usize + 2), 0.0);
        let worth = |count: usize| weight * count as f32 / (count as f32 + PASSAGE_SATURATION);
        let mut steps = offsets.chunk_by(|a, b| a / STEP == b / STEP).peekable();
        let mut carried = 0;
        while let Some(own) = steps.next() {
            let step = own[0] / STEP;
            self.0[step as usize] += worth(own.len() + carried);
            let goes_on = steps.peek().is_some_and(|next| next[0] / STEP == step + 1);
            carried = if goes_on { own.len() } else { 0 };
            if !goes_on {
                self.0[step as usize + 1] += worth(own.len());
            }
        }
    }

    /// The first of the best, with its score. It is then ready for another text.
    pub fn take_best(&mut self) -> Option<(Range<u32>, f32)> {
        let (step, score) =
            (0_u32..).zip(self.0.drain(..)).reduce(|a, b| if b.1 > a.1 { b } else { a })?;
        Some((step.saturating_sub(1) * STEP..(step + 1) * STEP, score))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_passage_has_several_terms_rather_than_one_many_times() {
        let mut passages = Passages::default();
        passages.add(&[1, 2, 3, 4, 5, 6, 7, 20 * STEP - 1], 1.0);
        passages.add(&[20 * STEP + 1], 1.0);
        assert_eq!(passages.take_best().unwrap().0, 19 * STEP..21 * STEP);
        assert!(passages.take_best().is_none());
    }
}
