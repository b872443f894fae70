//! `commit:SHA`: the sessions that made a git commit.

use std::borrow::Cow;

use super::context::Search;
use super::filter::Filter;
use super::query::{Query, Term};
use super::values::Commit;
use crate::session::{Depth, Key, Progress};

/// Git's usual short hash. Sub-agents are not read for less, as for each key that is typed.
const USUAL: usize = 7;

impl Search<'_> {
    /// The query, knowing whose sub-agents made each commit that no session made itself.
    pub(super) fn with_delegated_commits<'q>(
        &self,
        query: &'q Query,
        progress: &Progress,
        notes: &mut Vec<String>,
    ) -> Cow<'q, Query> {
        if !query.filters().any(|(_, filter)| matches!(filter, Filter::Commit(_))) {
            return Cow::Borrowed(query);
        }
        let mut query = query.clone();
        for clause in query.groups.iter_mut().flatten() {
            if let Term::Filter(Filter::Commit(commit)) = &mut clause.term
                && commit.hash.len() >= USUAL
                && self.view.trash.is_none()
                && !self.view.sessions.iter().any(|session| commit.was_made_by(session))
            {
                commit.delegated_by = self.delegators(commit, progress, notes);
            }
        }
        Cow::Owned(query)
    }

    fn delegators(
        &self,
        commit: &Commit,
        progress: &Progress,
        notes: &mut Vec<String>,
    ) -> Vec<Key> {
        let mut found = Vec::new();
        for store in self.stores {
            let mut reader = None;
            let owners = (self.view.sessions.iter())
                .filter(|it| !it.sub_agents.is_empty() && it.key.store == *store.id());
            for session in owners.take_while(|_| !progress.is_cancelled()) {
                let reader = reader.get_or_insert_with(|| store.reader()).as_mut();
                let read = reader
                    .map_err(|error| error.clone())
                    .and_then(|reader| reader.transcript(session, Depth::Everything));
                match read.map(|transcript| transcript.work().commits) {
                    Ok(made) if made.iter().flat_map(|it| &it.hash).any(|it| commit.is(it)) => {
                        found.push(session.key.clone());
                    }
                    Ok(_) => {}
                    Err(error) => notes
                        .push(format!("the sub-agents of {} were not read: {error}", session.key)),
                }
            }
        }
        found
    }
}
