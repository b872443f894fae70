//! The one place where REFs or a query become the sessions to act on. It owns strictness, and
//! every refusal of a selection that could take more than was meant.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::naming::Among;
use super::reading::partly_read;
use super::{Library, Query, Selection, Sort, Trashed};
use crate::catalog::Pace;
use crate::session::{Action, Error, Key, Progress, Result, Session, format};

/// Sessions as the user chose them.
#[derive(Clone, Debug)]
pub enum Selector {
    Named(Vec<String>),
    /// A query, which may not be empty.
    Matching(String),
    /// A query, where an empty one means all that is listed.
    Listed(String),
}

/// What the sessions are wanted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Change,
    /// A query reaches archived sessions too.
    Unarchive,
    /// A query reaches archived and hidden sessions too.
    Redact,
    /// They are in the trash.
    Restore,
    /// Nothing is changed, so part of an answer will do if it says so.
    Read,
    /// The same, and archived and hidden sessions count too.
    Count,
}

pub struct Selected {
    /// Each once.
    pub sessions: Vec<Arc<Session>>,
    pub selection: Selection,
    /// What the user should hear before acting on them.
    pub warnings: Vec<String>,
    /// A store could not be read, so some may be missing. Only reading goes ahead then.
    pub is_partial: bool,
}

impl Purpose {
    pub fn of(action: &Action) -> Self {
        if let Action::Redact { .. } = action {
            return Self::Redact;
        }
        if *action == Action::Unarchive { Self::Unarchive } else { Self::Change }
    }
}

impl Library {
    /// It does not refresh first. A query is strict: whole words, nothing fuzzy, and a
    /// complete index.
    pub fn select(
        &self,
        selector: &Selector,
        purpose: Purpose,
        progress: &Progress,
    ) -> Result<Selected> {
        let mut warnings = Vec::new();
        let (mut sessions, selection) = match (selector, purpose) {
            // A restore that cannot be staged is an error, however its session was chosen.
            (_, Purpose::Restore) => {
                let copies = self.select_trashed(selector, Among::Trash, &mut warnings)?;
                (fullest_of_each(copies), Selection::Named)
            }
            (Selector::Named(references), _) => {
                (self.named(references, progress)?, Selection::Named)
            }
            (Selector::Matching(typed), _) => {
                let query = self.strict(typed)?;
                (self.matches(query, purpose, progress, &mut warnings)?, Selection::Bulk)
            }
            (Selector::Listed(typed), _) => {
                let query = self.strict_or_all(typed)?;
                (self.matches(query, purpose, progress, &mut warnings)?, Selection::Bulk)
            }
        };
        if selection == Selection::Named {
            let mut seen = HashSet::new();
            sessions.retain(|session| seen.insert(session.key.clone()));
        }
        let is_partial = selection == Selection::Bulk && self.require_readable(false).is_err();
        Ok(Selected { sessions, selection, warnings, is_partial })
    }

    /// The session that a REF names, with its label.
    pub fn select_one(&self, reference: &str, progress: &Progress) -> Result<Arc<Session>> {
        let session = self.resolve(reference)?;
        Ok(self.labelled(vec![session.clone()], progress)?.pop().unwrap_or(session))
    }

    /// The copies in the trash that are chosen. Those of which the query cannot tell are left out,
    /// with a warning. A REF reaches what `among` does.
    pub(super) fn select_trashed(
        &self,
        selector: &Selector,
        among: Among<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Trashed>> {
        let query = match selector {
            Selector::Named(references) => {
                let keys = references.iter().map(|reference| self.key_among(reference, among));
                let keys = keys.collect::<Result<HashSet<_>>>()?;
                let mut copies = self.trash_contents()?.copies.clone();
                copies.retain(|copy| keys.contains(&copy.session.key));
                return Ok(copies);
            }
            Selector::Matching(typed) => self.strict(typed)?,
            Selector::Listed(typed) => self.strict_or_all(typed)?,
        };
        let contents = self.trash_contents()?;
        contents.view.require_marks()?;
        if !query.is_plain() && !self.stores.is_empty() {
            self.require_readable(query.names_a_profile())?;
        }
        warnings.extend(query.idle_exclusions(&[&contents.view, &*self.view()?], self.now()));
        let (copies, undecided) = self.search_trash(&contents, &query)?;
        warnings.extend(undecided);
        Ok(copies)
    }

    fn strict(&self, typed: &str) -> Result<Query> {
        Query::parse(typed, &self.environment)?.strict()
    }

    fn strict_or_all(&self, typed: &str) -> Result<Query> {
        if typed.trim().is_empty() { Ok(Query::default()) } else { self.strict(typed) }
    }

    fn named(&self, references: &[String], progress: &Progress) -> Result<Vec<Arc<Session>>> {
        let named = references.iter().map(|reference| self.resolve(reference));
        self.labelled(named.collect::<Result<_>>()?, progress)
    }

    /// The same sessions with their labels. That of an untitled one may have to be read first.
    pub fn labelled(
        &self,
        named: Vec<Arc<Session>>,
        progress: &Progress,
    ) -> Result<Vec<Arc<Session>>> {
        if named.iter().all(|session| session.title.is_some()) {
            return Ok(named);
        }
        Ok(self.describe(&named, progress)?.into_iter().map(|found| found.session).collect())
    }

    fn matches(
        &self,
        query: Query,
        purpose: Purpose,
        progress: &Progress,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Arc<Session>>> {
        self.look_once()?;
        let query = match purpose {
            Purpose::Unarchive => query.including_archived(),
            Purpose::Count | Purpose::Redact => query.and("is", "any", &self.environment)?,
            Purpose::Change | Purpose::Restore | Purpose::Read => query,
        };
        if !matches!(purpose, Purpose::Read | Purpose::Count) {
            self.require_readable(query.names_a_profile())?;
            // Pins are spared, and archived sessions are out of view, whatever the query says.
            self.view()?.require_marks()?;
        }
        // Whether a session is parked, and so spared, depends on its transcript too.
        if purpose != Purpose::Read {
            self.index_all(Pace::Urgent, progress)?;
        }
        let results = self.find(&query, Sort::Active, progress)?;
        if progress.is_cancelled() {
            return Err(Error::refused("cancelled before the index was complete"));
        }
        if let Some(why) = self.why_unindexed().filter(|_| query.needs_index()) {
            let missing = format::count(results.unindexed, "session");
            let message = format!("nothing was selected, as the index lacks {missing}: {why}");
            return Err(Error::unreadable(message));
        }
        warnings.extend(query.idle_exclusions(&[&*self.view()?], self.now()));
        if let Some(sessions) = partly_read(&results) {
            warnings.push(format!("left out {sessions}; name such a session by its id"));
        }
        Ok(results.hits.into_iter().map(|hit| hit.session).collect())
    }

    fn require_readable(&self, with_other_profiles: bool) -> Result<()> {
        match self.why_unread(with_other_profiles) {
            Some(why) => Err(Error::unreadable(format!("nothing was selected, as {why}"))),
            None => Ok(()),
        }
    }
}

/// A restore brings back one copy of each session: the fullest, and of equals the newest.
fn fullest_of_each(copies: Vec<Trashed>) -> Vec<Arc<Session>> {
    let mut best: HashMap<&Key, &Trashed> = HashMap::new();
    for copy in &copies {
        let best = best.entry(&copy.session.key).or_insert(copy);
        if copy.stored.merit() > best.stored.merit() {
            *best = copy;
        }
    }
    copies.iter().map(|copy| best[&copy.session.key].session.clone()).collect()
}
