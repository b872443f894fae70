//! Adds to each session's score by words how close its best passage is in meaning.

use super::candidate::{Admission, Candidate};
use super::closeness::{Closeness, Comparison};
use super::context::Search;
use super::results::{How, Match, Results};
use crate::session::Order;

/// What a cosine of 1 adds to a score by words, which is at most 1.
const WEIGHT: f32 = 3.0;
/// For `like:`, which compares the mean of a session's vectors.
const WEIGHT_OF_A_MEAN: f32 = 2.0;
/// From this cosine on, a session is found by its meaning alone.
const CLOSE: f32 = 0.35;
/// So many of the best by words are embedded before they are compared. Otherwise they would lose
/// to any session that happens to be embedded already.
const LEADERS: usize = 10;

impl Search<'_> {
    /// If the comparison fails, the candidates stay as they are, and a note says why.
    pub(super) fn add_meaning(
        &self,
        candidates: &mut Vec<Candidate>,
        admissions: &[Admission],
        results: &mut Results,
    ) {
        let query = &results.query;
        let Some(compare) = self.compare.filter(|_| query.suits_the_model()) else { return };
        candidates.order_by(|a, b| b.score.total_cmp(&a.score).then(a.at.cmp(&b.at)));
        let listed = candidates.iter().filter(|own| admissions[own.at] == Admission::Listed);
        let leaders: Vec<usize> = listed.map(|own| own.at).take(LEADERS).collect();
        let Comparison { mut closeness, note } = match compare(query, &leaders) {
            Ok(comparison) => comparison,
            Err(error) => {
                return results.notes.push(format!("searched by words alone, as {error}"));
            }
        };
        // A session with no vectors is not known to be far off, so it counts as the farthest leader.
        let of_leaders = leaders.iter().filter_map(|&at| Some(closeness[at]?.merit()));
        let unknown = of_leaders.reduce(f32::min).unwrap_or_default();
        let (how, weight) = match query.like() {
            Some(_) => (How::Similar, WEIGHT_OF_A_MEAN),
            None => (How::Meaning, WEIGHT),
        };
        for own in candidates.iter_mut() {
            let found = closeness[own.at].take();
            own.score += weight * found.map_or(unknown, Closeness::merit);
            if matches!(own.matched, Match::Fuzzy(_)) && found.is_some_and(|it| it.cosine >= CLOSE)
            {
                (own.matched, own.closeness) = (Match::Fuzzy(how), found);
            }
        }
        let others = closeness.into_iter().zip(admissions).enumerate();
        candidates.extend(others.filter_map(|(at, (closeness, &admission))| {
            let found =
                closeness.filter(|it| it.cosine >= CLOSE && admission != Admission::Refused);
            let (matched, score) = (Match::Fuzzy(how), weight * found?.merit());
            Some(Candidate { at, matched, score, coverage: 0.0, chunk: None, closeness })
        }));
        results.notes.extend(note);
    }
}
