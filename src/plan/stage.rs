//! Puts changes into the plan, and takes them out.

use std::collections::HashMap;
use std::sync::Arc;

use super::Planner;
use crate::session::{Action, Author, Change, Error, Key, Liveness, Result, Session, text};

const LONGEST_TAG: usize = 50;
const LONGEST_REASON: usize = 2000;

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
}

impl Planner<'_> {
    /// The change as its store would take it, or why it never could.
    pub fn vet(&self, mut change: Change) -> Result<Change> {
        let about = |error: Error| Error {
            message: format!("cannot {} {}: {}", change.action.name(), change.key, error.message),
            ..error
        };
        let store = self.changeable(&change.key.store).map_err(about)?;
        let mut action = change.action.clone();
        match &mut action {
            Action::Rename { new_title: Some(title) }
            | Action::Restore { new_title: Some(title) } => {
                *title = store.clean_title(title).map_err(about)?;
            }
            Action::Tag { name } | Action::Untag { name } => *name = clean_tag(name)?,
            _ => {}
        }
        change.action = action;
        change.reason = change
            .reason
            .map(|reason| text::excerpt(&reason, LONGEST_REASON))
            .filter(|reason| !reason.is_empty());
        Ok(change)
    }

    /// `listed` gives a session as the library lists it.
    pub fn stage(
        &self,
        changes: Vec<Change>,
        selection: Selection,
        listed: impl Fn(&Key) -> Option<Arc<Session>>,
    ) -> Result<Staged> {
        self.file.edit(|plan| {
            let mut rows: Vec<Option<Change>> =
                std::mem::take(&mut plan.changes).into_iter().map(Some).collect();
            let mut by_key: HashMap<Key, Vec<usize>> = HashMap::new();
            for (at, change) in rows.iter().flatten().enumerate() {
                by_key.entry(change.key.clone()).or_default().push(at);
            }
            let mut staged = Staged::default();
            for change in changes {
                let change = match self.vet(change.clone()) {
                    Ok(change) => change,
                    Err(error)
                        if selection == Selection::Named || change.action.tag().is_some() =>
                    {
                        return Err(error);
                    }
                    Err(error) => {
                        staged.spared.push((change, error.to_string()));
                        continue;
                    }
                };
                let session = listed(&change.key);
                let own = by_key.entry(change.key.clone()).or_default();
                let replaced: Vec<usize> = own
                    .iter()
                    .copied()
                    .filter(|&at| {
                        rows[at].as_ref().is_some_and(|row| change.action.replaces(&row.action))
                    })
                    .collect();
                let users_row = replaced
                    .iter()
                    .filter_map(|&at| rows[at].as_ref())
                    .find(|row| row.author == Author::User);
                let spared = match users_row {
                    Some(row) if change.author != Author::User => {
                        Some(format!("the user has staged a {} for it", row.action.name()))
                    }
                    _ if selection == Selection::Bulk => {
                        session.as_ref().and_then(|session| self.spare(session, &change))
                    }
                    _ => None,
                };
                if let Some(why) = spared {
                    staged.spared.push((change, why));
                } else if session.is_some_and(|session| session.satisfies(&change.action)) {
                    // Asking for things as they are cancels the opposite change, but not a delete.
                    let cancelled = replaced
                        .iter()
                        .filter_map(|&at| rows[at].take_if(|row| row.action != Action::Delete))
                        .next_back();
                    let why = match cancelled {
                        Some(row) => format!(
                            "{}, so the staged {} was dropped",
                            change.action.already(),
                            row.action.name()
                        ),
                        None => change.action.already(),
                    };
                    staged.spared.push((change, why));
                } else {
                    // In the old row's place, so that staging the same again leaves the plan as it was.
                    replaced.iter().for_each(|&at| rows[at] = None);
                    match replaced.first() {
                        Some(&at) => rows[at] = Some(change.clone()),
                        None => {
                            own.push(rows.len());
                            rows.push(Some(change.clone()));
                        }
                    }
                    staged.changes.push(change);
                }
            }
            plan.changes = rows.into_iter().flatten().collect();
            Ok(staged)
        })
    }

    /// Why a bulk change passes over this session, if it does.
    pub fn spare(&self, session: &Session, change: &Change) -> Option<String> {
        if !matches!(change.action, Action::Archive | Action::Delete) {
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
        self.file.edit(|plan| Ok(plan.changes.extract_if(.., |change| which(change)).collect()))
    }

    pub fn force_deletes(&self) -> Result<()> {
        self.file.edit(|plan| {
            plan.changes
                .iter_mut()
                .filter(|change| change.action == Action::Delete)
                .for_each(|change| change.force = true);
            Ok(())
        })
    }
}

fn clean_tag(name: &str) -> Result<String> {
    let name = name.trim().trim_start_matches('#');
    let is_unfit = |c: char| c.is_whitespace() || c.is_control() || c == '"';
    if name.is_empty() || name.chars().count() > LONGEST_TAG || name.contains(is_unfit) {
        let error = Error::usage(format!("{} cannot be a tag", text::quoted(name)));
        return Err(error.hint(format!("use one word of at most {LONGEST_TAG} characters")));
    }
    Ok(name.into())
}
