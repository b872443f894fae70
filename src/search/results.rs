//! What a search returns.

use std::sync::Arc;

use super::query::Query;
use crate::session::Session;

#[derive(Clone, Debug, Default)]
pub struct Results {
    pub hits: Vec<Hit>,
    /// How many sessions an empty query would list, or the hits if those are more.
    pub in_scope: usize,
    pub out_of_view: OutOfView,
    /// Sessions whose text is not yet in the index, so that matches may be missing.
    pub unindexed: usize,
    /// Whether they match depends on a text that cannot be read. A strict query leaves them out.
    pub undecided: Vec<Arc<Session>>,
    pub notes: Vec<String>,
    /// The query as it was answered, which is the one to highlight and take snippets with.
    pub query: Query,
    /// The near spelling that was searched for, in place of what was typed.
    pub corrected: Option<String>,
    /// The keywords found nothing, and these hits are the next best.
    pub is_fallback: bool,
}

/// Matches that the query did not ask to see.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OutOfView {
    pub archived: usize,
    pub hidden: usize,
    pub other_profiles: usize,
    pub trash: usize,
}

#[derive(Clone, Debug)]
pub struct Hit {
    pub session: Arc<Session>,
    /// Absent when the query has no words.
    pub matched: Option<Match>,
    /// The chunk of its text with the passage that earned its rank, if a passage did.
    pub chunk: Option<usize>,
    /// It has most of what was asked for, and no other hit is far better.
    pub is_likely: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    Title,
    Content,
    /// It lacks a word of the query.
    Fuzzy(How),
}

/// Why a session that lacks a word was found all the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum How {
    /// Its title has the letters, close together.
    Letters,
    Spelling,
    /// It has some of the words, or other forms of them.
    Partial,
    /// It shares telling words with the session that `like:` names.
    Similar,
    /// One of its passages is close in meaning.
    Meaning,
}

impl Match {
    pub fn name(self) -> &'static str {
        match self {
            Self::Title => "title",
            Self::Content => "content",
            Self::Fuzzy(_) => "fuzzy",
        }
    }

    pub fn how(self) -> Option<How> {
        match self {
            Self::Title | Self::Content => None,
            Self::Fuzzy(how) => Some(how),
        }
    }

    /// Whether the reason for it is to be seen in the transcript, and not in the title.
    pub fn needs_snippet(self) -> bool {
        !matches!(self, Self::Title | Self::Fuzzy(How::Letters))
    }
}

impl How {
    pub fn name(self) -> &'static str {
        match self {
            Self::Letters => "letters",
            Self::Spelling => "spelling",
            Self::Partial => "partial",
            Self::Similar => "similar",
            Self::Meaning => "meaning",
        }
    }

    /// What marks its row.
    pub fn badge(self) -> &'static str {
        match self {
            Self::Letters | Self::Spelling => "fuzzy",
            Self::Partial | Self::Similar | Self::Meaning => self.name(),
        }
    }
}
