//! Changing a row that a tidy proposed. The user then counts as its author.

use std::sync::Arc;

use super::Comparison;
use crate::library::Library;
use crate::session::{Action, Author, Change, Depth, Error, Key, Kind, Result, Session, text};
use crate::tidy;

impl Library {
    /// Turns these deletes into archives, and returns them as they now are.
    pub fn soften(&self, which: impl Fn(&Change) -> bool) -> Result<Vec<Change>> {
        self.plan.edit(|plan| {
            let deletes =
                plan.changes.iter_mut().filter(|c| c.action == Action::Delete && which(c));
            let soften = |change: &mut Change| {
                (change.action, change.author) = (Action::Archive, Author::User);
                change.clone()
            };
            Ok(deletes.map(soften).collect())
        })
    }

    /// A duplicate in the plan against its keeper.
    pub fn compare(&self, key: &Key) -> Result<Comparison> {
        let keeper = keeper_of(&self.plan()?, key)?;
        let read = |key| self.transcript(&*self.listed(key)?, Depth::Everything);
        Ok(Comparison::of(&read(key)?, &read(&keeper)?))
    }

    /// Keeps this duplicate in place of its keeper. That and its other duplicates are judged anew
    /// against this one, and none is deleted unless a delete was staged. Returns the new rows.
    pub fn swap(&self, key: &Key) -> Result<Vec<Change>> {
        let view = self.view()?;
        self.plan.edit(|plan| {
            let old_key = keeper_of(&plan.changes, key)?;
            let (new, old) = (self.listed(key)?, self.listed(&old_key)?);
            let is_pinning = |c: &Change| c.key == old_key && c.action == Action::Pin;
            let spared = self.planner().spare(&old, &Change::new(&old, Action::Archive));
            let pinning = || plan.changes.iter().any(is_pinning).then(|| "the plan pins it".into());
            if let Some(why) = spared.or_else(pinning) {
                let message = format!("{} must stay, as {why}", text::quoted(old.label()));
                return Err(Error::refused(message).hint("drop the row to keep both"));
            }
            // The title that was meant for the old keeper goes to the new one.
            let is_proposed = |c: &mut Change| c.key == old_key && c.kind == Some(Kind::Title);
            let title = plan.changes.extract_if(.., is_proposed).last();
            let has_own_row = plan.changes.iter().any(|change| change.key == old_key);
            let kept = self.transcript(&new, Depth::Everything)?;
            let mut rows = Vec::new();
            for row in plan.changes.iter_mut().filter(|c| c.keeper.as_ref() == Some(&old_key)) {
                let session = if row.key == *key { old.clone() } else { self.listed(&row.key)? };
                let transcript = self.transcript(&session, Depth::Everything)?;
                let mut change =
                    tidy::against((&session, &transcript), (&new, &kept), &view.sessions);
                if row.action != Action::Delete || (has_own_row && row.key == *key) {
                    change.action = Action::Archive;
                }
                *row = Change { row: row.row, author: Author::User, ..change };
                rows.push(row.clone());
            }
            let is_renamed = plan.changes.iter().any(|change| change.key == *key);
            if let Some(title) = title.filter(|_| tidy::lacks_title(&new) && !is_renamed) {
                let Change { action, kind, reason, author, .. } = title;
                rows.push(plan.add(Change { kind, reason, author, ..Change::new(&new, action) }));
            }
            Ok(rows)
        })
    }

    fn listed(&self, key: &Key) -> Result<Arc<Session>> {
        let gone = || Error::not_found(format!("{key} is no longer in the store"));
        self.session(key)?.ok_or_else(gone)
    }
}

fn keeper_of(plan: &[Change], key: &Key) -> Result<Key> {
    let keeper = plan.iter().filter(|change| change.key == *key).find_map(|c| c.keeper.clone());
    keeper.ok_or_else(|| {
        Error::refused(format!("the plan names no keeper for {key}"))
            .hint("name the duplicate, as `librarian plan` lists it")
    })
}
