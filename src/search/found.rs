//! Which sessions of a view have a word.

use std::sync::Arc;

/// For each session of a view, whether something is true of it.
pub type Flags = Arc<Vec<bool>>;

/// For each session of a view, whether its text has something, where that can be told.
#[derive(Clone)]
pub(super) struct Found {
    pub has: Flags,
    pub unknown: Option<Flags>,
}

impl Found {
    pub fn of(answers: &[Option<bool>]) -> Self {
        let flags = |wanted| Arc::new(answers.iter().map(|&answer| answer == wanted).collect());
        Self { has: flags(Some(true)), unknown: answers.contains(&None).then(|| flags(None)) }
    }

    pub fn at(&self, at: usize) -> Option<bool> {
        self.unknown.as_ref().is_none_or(|unknown| !unknown[at]).then(|| self.has[at])
    }
}
