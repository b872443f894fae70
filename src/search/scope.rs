//! Which sessions a query shows: archived and hidden ones only if it asks for them.

use super::filter::{Filter, SessionState};
use super::query::Query;
use super::results::OutOfView;
use super::view::Brief;

pub(super) struct Scope {
    archived: bool,
    hidden: bool,
    by_source: bool,
    /// What is known to be open, even if it is archived or hidden.
    open: bool,
    other_profiles: bool,
}

impl Scope {
    /// Whatever was deleted is in the trash, so nothing there is out of view.
    pub const ALL: Self =
        Self { archived: true, hidden: true, by_source: true, open: true, other_profiles: true };

    pub fn of(query: &Query) -> Self {
        let any = query.asks_for(SessionState::Any);
        Self {
            // An agent's sweep takes archived sessions too.
            archived: any
                || query.with_archived
                || query.asks_for(SessionState::Archived)
                || query.asks_for(SessionState::Expiring),
            hidden: any || query.asks_for(SessionState::Hidden),
            by_source: query
                .filters()
                .any(|(negated, filter)| !negated && matches!(filter, Filter::Source(_))),
            open: query.asks_for(SessionState::Live),
            other_profiles: query.names_a_profile(),
        }
    }

    /// The count that the session belongs to, if it is out of view.
    pub fn excludes<'c>(
        &self,
        session: &Brief,
        counts: &'c mut OutOfView,
    ) -> Option<&'c mut usize> {
        if !self.other_profiles && session.is_of_other_profile {
            Some(&mut counts.other_profiles)
        } else if session.is_open && self.open {
            None
        } else if session.archived && !self.archived {
            Some(&mut counts.archived)
        } else if session.hidden && !self.hidden && !(self.by_source && session.hidden_by_source) {
            Some(&mut counts.hidden)
        } else {
            None
        }
    }
}
