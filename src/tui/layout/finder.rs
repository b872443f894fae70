//! What is sought in a text, and so highlighted.

use std::ops::Range;
use std::sync::Arc;

use regex::{Regex, RegexBuilder};

use crate::library::Query;

#[derive(Clone)]
pub enum Finder {
    Nothing,
    Words(Arc<Query>),
    Text(Regex),
}

impl Finder {
    pub fn words(query: &Arc<Query>) -> Self {
        if query.has_words() { Self::Words(Arc::clone(query)) } else { Self::Nothing }
    }

    /// The text itself, in any case.
    pub fn text(text: &str) -> Self {
        let pattern = RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build();
        pattern.ok().filter(|_| !text.is_empty()).map_or(Self::Nothing, Self::Text)
    }

    pub fn ranges(&self, text: &str) -> Vec<Range<usize>> {
        match self {
            Self::Nothing => Vec::new(),
            Self::Words(query) => query.highlights(text),
            Self::Text(pattern) => pattern.find_iter(text).map(|found| found.range()).collect(),
        }
    }
}
