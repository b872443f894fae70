//! The figures that a row of the list shows, in the shell and on the screen.

use super::Sort;
use crate::session::{Session, Time, format};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Figure {
    Messages,
    Size,
    Cost,
    Active,
    Started,
}

impl Figure {
    /// An amount and a time, of which one is what the rows are sorted by.
    pub fn shown(sort: Sort) -> [Self; 2] {
        match sort {
            Sort::Size => [Self::Size, Self::Active],
            Sort::Cost => [Self::Cost, Self::Active],
            Sort::Started => [Self::Messages, Self::Started],
            Sort::Relevance | Sort::Active | Sort::Title | Sort::Messages => {
                [Self::Messages, Self::Active]
            }
        }
    }

    pub fn heading(self) -> &'static str {
        match self {
            Self::Messages => "Msgs",
            Self::Size => "Size",
            Self::Cost => "Cost",
            Self::Active => "Active",
            Self::Started => "Started",
        }
    }

    pub fn is_amount(self) -> bool {
        matches!(self, Self::Messages | Self::Size | Self::Cost)
    }

    /// `None` until the transcript has been read, if it depends on that.
    pub fn of(self, session: &Session, now: Time) -> Option<String> {
        Some(match self {
            Self::Messages => session.messages()?.to_string(),
            Self::Size => format::size(session.measure.as_ref()?.bytes),
            Self::Cost => format::cost(session.cost),
            Self::Active => format::age(session.last_active, now),
            Self::Started => format::age(session.started_at, now),
        })
    }
}
