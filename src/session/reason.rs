//! The kinds of reason for which a tidy proposes a change.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Duplicate,
    Near,
    Contained,
    /// The user made the other session the keeper, although it has less.
    Swapped,
    Empty,
    Trivial,
    OldRun,
    Stale,
    Title,
    Large,
}

impl Kind {
    pub const ALL: [Self; 10] = [
        Self::Duplicate,
        Self::Near,
        Self::Contained,
        Self::Swapped,
        Self::Empty,
        Self::Trivial,
        Self::OldRun,
        Self::Stale,
        Self::Title,
        Self::Large,
    ];

    /// For plans of version 1, whose rows tell their kind only by how the reason starts.
    pub fn starting(reason: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| reason.starts_with(kind.words().1))
    }

    /// As in `--reason near`.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    pub fn reason(self, rest: &str) -> String {
        format!("{}{rest}", self.words().1)
    }

    /// How its reasons start, as a heading above them: "contained".
    pub fn heading(self) -> &'static str {
        let start = self.words().1;
        let before_preposition = || Some(start.trim_end().rsplit_once(' ')?.0);
        start.strip_suffix(": ").or_else(before_preposition).unwrap_or(start)
    }

    /// What a reason adds to the heading: "in …".
    pub fn rest_of(self, reason: &str) -> &str {
        let rest =
            reason.strip_prefix(self.heading()).filter(|_| reason.starts_with(self.words().1));
        rest.map_or(reason, |rest| rest.trim_start_matches([':', ' ']))
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Duplicate => ("duplicate", "duplicate of "),
            Self::Near => ("near", "nearly the same as "),
            Self::Contained => ("contained", "contained in "),
            Self::Swapped => ("swapped", "swapped for "),
            Self::Empty => ("empty", "empty: "),
            Self::Trivial => ("trivial", "trivial: "),
            Self::OldRun => ("old-run", "old run: "),
            Self::Stale => ("stale", "stale: "),
            Self::Title => ("title", "title: "),
            Self::Large => ("large", "large: "),
        }
    }
}
