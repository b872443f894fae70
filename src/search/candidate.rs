//! A session that is being ranked by relevance.

use super::closeness::Closeness;
use super::results::Match;

/// What the filters, exclusions and scope of a query make of a session.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Admission {
    Refused,
    OutOfView,
    Listed,
}

pub(super) struct Candidate {
    /// Its position in the view.
    pub at: usize,
    pub matched: Match,
    /// From 0 to 1, which is that of the best that is listed. Meaning is added to that.
    pub score: f32,
    /// The share of the terms' weight that it has anywhere.
    pub coverage: f32,
    /// The chunk with its best passage.
    pub chunk: Option<usize>,
    /// Present if it was found by meaning.
    pub closeness: Option<Closeness>,
}
