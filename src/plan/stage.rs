//! Puts changes into the plan, and takes them out.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use aho_corasick::AhoCorasick;

use super::report::{tally, tally_counts};
use super::review::Detail;
use super::rows::Plan;
use super::{Force, Planner, Row};
use crate::session::{Action, Author, Change, Error, Key, Liveness, Order, Result, Session};

/// How the sessions were chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    /// One by one. A change that cannot be staged is an error, and nothing is staged.
    Named,
    /// By a query or by marks. Live, pinned and parked sessions are not archived or deleted.
    Bulk,
}

#[derive(Clone, Debug, Default)]
pub struct Staged {
    pub changes: Vec<Change>,
    /// Not staged, and why.
    pub spared: Vec<(Change, String)>,
    /// Rows with another action, whose places the new ones took.
    replaced: Vec<Change>,
    /// All that the plan now holds: "1 rename · 2 archives".
    pub plan: String,
    /// The rows that may bear on the new ones, and those themselves.
    related: Vec<Change>,
}

impl Staged {
    /// "in place of 1 pin", if staging took other changes out of the plan.
    pub fn replacing(&self) -> Option<String> {
        (!self.replaced.is_empty()).then(|| format!("in place of {}", tally(&self.replaced)))
    }

    /// With what it says of the plan around it, which must be as it will be saved.
    pub(super) fn within(self, plan: &Plan) -> Self {
        let read = plan.changes.iter().map(|change| (&change.action, 1));
        let unread = plan.unread.iter().map(|(action, count)| (action, *count));
        let mut counts: Vec<_> = unread.chain(read).collect();
        counts.order_by_key(|(action, _)| action.order());
        Self { plan: tally_counts(counts), related: plan.changes.clone(), ..self }
    }
}

impl Planner<'_> {
    /// `listed` gives a session as the library lists it.
    pub fn stage(
        &self,
        changes: Vec<Change>,
        selection: Selection,
        listed: impl Fn(&Key) -> Option<Arc<Session>>,
    ) -> Result<Staged> {
        let (mut staged, mut vetted) = (Staged::default(), Vec::new());
        for change in changes {
            match self.vet(change.clone()) {
                Ok(change) => vetted.push(change),
                Err(error) if selection == Selection::Named || change.action.tag().is_some() => {
                    return Err(error);
                }
                Err(error) => staged.spared.push((change, error.to_string())),
            }
        }
        let mentions = mentions(&vetted)?;
        self.file.edit_some(
            |row| mentions.is_match(row),
            |plan| Ok(self.place(plan, vetted, selection, listed, staged).within(plan)),
        )
    }

    /// Puts vetted changes into the plan, and adds to `staged` what became of each.
    pub(super) fn place(
        &self,
        plan: &mut Plan,
        vetted: Vec<Change>,
        selection: Selection,
        listed: impl Fn(&Key) -> Option<Arc<Session>>,
        mut staged: Staged,
    ) -> Staged {
        let mut rows: Vec<Option<Change>> = plan.changes.drain(..).map(Some).collect();
        let mut by_key: HashMap<Key, Vec<usize>> = HashMap::new();
        for (at, change) in rows.iter().flatten().enumerate() {
            by_key.entry(change.key.clone()).or_default().push(at);
        }
        for mut change in vetted {
            let own = by_key.entry(change.key.clone()).or_default();
            let is_replaced = |&at: &usize| {
                rows[at].as_ref().is_some_and(|row| change.action.replaces(&row.action))
            };
            let replaced: Vec<usize> = own.iter().copied().filter(is_replaced).collect();
            let session = listed(&change.key);
            let why_not =
                self.why_not(&change, session.as_deref(), selection, &mut rows, &replaced);
            if let Some(why) = why_not {
                staged.spared.push((change, why));
                continue;
            }
            // In the old row's place, so that staging the same again leaves the plan as it was.
            let old: Vec<Change> = replaced.iter().filter_map(|&at| rows[at].take()).collect();
            let others = old.iter().filter(|row| row.action.name() != change.action.name());
            staged.replaced.extend(others.cloned());
            let old = old.first().filter(|row| row.action.require_known().is_ok());
            change.row = old.and_then(|row| row.row).or_else(|| Some(plan.notes.next_row()));
            own.push(rows.len());
            rows.push(Some(change.clone()));
            staged.changes.push(change);
        }
        plan.changes = rows.into_iter().flatten().collect();
        staged
    }

    /// Why the change is not staged, if it is not. It would replace the rows at `replaced`.
    fn why_not(
        &self,
        change: &Change,
        session: Option<&Session>,
        selection: Selection,
        rows: &mut [Option<Change>],
        replaced: &[usize],
    ) -> Option<String> {
        let old = || replaced.iter().filter_map(|&at| rows[at].as_ref());
        if change.author != Author::User
            && let Some(row) = old().find(|row| row.author == Author::User)
        {
            return Some(format!("the user has staged a {} for it", row.action.name()));
        }
        let is_bulk_delete = selection == Selection::Bulk && change.action.removes_session();
        if is_bulk_delete && old().any(|row| row.action == Action::Pin) {
            return Some("the plan pins it".into());
        }
        let session = session?;
        if selection == Selection::Bulk
            && let Some(why) = self.spare(session, change)
        {
            return Some(why);
        }
        if !session.satisfies(&change.action) {
            return None;
        }
        // Asking for things as they are cancels the opposite change, but not a delete.
        let cancel = |&at: &usize| rows[at].take_if(|row| row.action != Action::Delete);
        let already = change.action.already();
        Some(match replaced.iter().filter_map(cancel).reduce(|_, last| last) {
            Some(row) => format!("{already}, so the staged {} was dropped", row.action.name()),
            None => already,
        })
    }

    /// The rows that were just staged, as a dry run of the whole plan would show them.
    pub fn staged_rows(&self, staged: &Staged) -> Result<Vec<Row>> {
        let new: HashSet<_> = staged.changes.iter().map(|change| change.row).collect();
        let is_new = |row: &Row| new.contains(&row.change.row);
        let mut related = staged.related.clone();
        related.order_by_key(|change| (change.action.order(), change.row));
        let mut dry_run = self.reviewed(self.draft(related, true)?, Detail::Full)?;
        // What a store objects to may be cleared by a row further off, as when titles go round.
        let mut rows = dry_run.items.iter().zip(&dry_run.rows);
        if rows.any(|(item, row)| item.refused_by_store && is_new(row)) {
            dry_run = self.dry_run(Force::No)?;
        }
        Ok(dry_run.rows.into_iter().filter(is_new).collect())
    }

    /// Why a bulk change passes over this session, if it does.
    pub fn spare(&self, session: &Session, change: &Change) -> Option<String> {
        if !matches!(change.action, Action::Archive | Action::Delete | Action::Offload) {
            return None;
        }
        match self.liveness(session) {
            _ if session.pinned => Some("it is pinned".into()),
            Liveness::Firm(sign) => Some(format!("it is live: {sign}")),
            Liveness::Guess(sign) if !change.force => {
                Some(format!("it may be live (a guess: {sign})"))
            }
            _ => session.is_parked().then(|| "it is parked".into()),
        }
    }

    pub fn unstage(&self, which: impl Fn(&Change) -> bool) -> Result<Vec<Change>> {
        self.file.edit(|plan| Ok(plan.take_out(&which)))
    }
}

/// Finds, in a row's JSON, the ids and titles that these changes depend on.
fn mentions(changes: &[Change]) -> Result<AhoCorasick> {
    let names = changes.iter().flat_map(|change| {
        let keeper = change.keeper.as_ref().map(|keeper| keeper.id.as_str());
        let made = change.title.as_deref().filter(|_| change.action.adds_session());
        [Some(change.key.id.as_str()), keeper, change.action.new_title(), made]
    });
    let quoted = names.flatten().map(|name| serde_json::Value::from(name).to_string());
    AhoCorasick::new(quoted).map_err(|cause| Error::failed(cause.to_string()))
}
