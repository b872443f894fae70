//! Looks up which sessions have each word or phrase of a query, in their titles and their text.

use super::context::Search;
use super::found::Found;
use super::query::Query;
use super::query_text::{Place, Text};
use crate::catalog::Field;
use crate::session::{Result, words};

/// Where one word or phrase occurs.
pub(super) struct Occurrences {
    pub title: Vec<bool>,
    pub content: Option<Found>,
}

impl Occurrences {
    /// Whether it is known to be there.
    pub fn anywhere(&self, at: usize) -> bool {
        self.title[at] || self.content.as_ref().is_some_and(|content| content.has[at])
    }

    /// `None` if that cannot be told.
    pub fn in_content(&self, at: usize) -> Option<bool> {
        self.content.as_ref().map_or(Some(false), |content| content.at(at))
    }
}

impl Search<'_> {
    /// Where each of the query's texts occurs.
    pub(super) fn look_up(&self, query: &Query, by_relevance: bool) -> Result<Vec<Occurrences>> {
        // Stop words have the longest lists, and matter only if a session has all the other words.
        let waits = |negated: bool, text: &Text| {
            by_relevance && !negated && !query.deep && text.is_stop_word()
        };
        let count = self.view.sessions.len();
        let first = query.texts().map(|(negated, text)| match waits(negated, text) {
            true => Ok(Occurrences { title: vec![true; count], content: None }),
            false => self.occurrences(text, query),
        });
        let mut found = first.collect::<Result<Vec<_>>>()?;
        let now = self.environment.now();
        for (which, (_, text)) in query.texts().enumerate().filter(|(_, it)| waits(it.0, it.1)) {
            let mut sessions = self.view.sessions.iter().enumerate();
            if sessions
                .any(|(at, session)| query.holds(session, now, |text, _| found[text].anywhere(at)))
            {
                found[which] = self.occurrences(text, query)?;
            }
        }
        Ok(found)
    }

    fn occurrences(&self, text: &Text, query: &Query) -> Result<Occurrences> {
        let (view, sessions) = (self.view, self.view.sessions.iter());
        if text.words.is_empty() {
            let title = sessions.map(|session| {
                session.title.as_ref().is_some_and(|title| title.contains(&text.typed))
            });
            return Ok(Occurrences { title: title.collect(), content: None });
        }
        let mut title = match text.place {
            Place::Files => vec![false; view.sessions.len()],
            _ => view.titles().containing(&text.needle(text.open)),
        };
        // People paste ids and links into the search box.
        let id = text.typed.rsplit(['/', ':']).next().unwrap_or_default();
        let is_id = text.place == Place::Anywhere
            && id.len() >= 6
            && id.contains(|c: char| c.is_ascii_digit());
        let names =
            |own: &str| own == id || (!query.strict && (own.starts_with(id) || own.ends_with(id)));
        let (needle, by_old_titles) =
            (text.needle(text.open), text.place != Place::Files && !query.strict);
        let all = title.iter_mut().zip(sessions.zip(view.briefs()));
        for (flag, (session, brief)) in all.filter(|(flag, _)| !**flag) {
            let old_titles = || {
                words::fold_all(
                    session
                        .earlier
                        .iter()
                        .chain(&session.parts)
                        .filter_map(|segment| segment.title.as_deref()),
                )
            };
            *flag = (is_id && session.ids_with_parts().any(|own| names(own.as_str())))
                || (by_old_titles && brief.has_earlier && old_titles().contains(&needle));
        }
        let content = match text.place {
            Place::Title => None,
            Place::Files => Some(self.containing(text, Field::Files)?),
            Place::Anywhere => Some(self.containing(text, Field::Anywhere)?),
        };
        Ok(Occurrences { title, content })
    }

    fn containing(&self, text: &Text, field: Field) -> Result<Found> {
        let phrase = text.phrase();
        Ok(match &self.view.trash {
            Some(trash) => trash.containing(self.journal, &text.needle(phrase.prefix), field)?,
            None => {
                Found { has: self.view.containing(self.catalog, &phrase, field)?, unknown: None }
            }
        })
    }
}
