//! Puts the edits of the plan's text into the plan, which others may have changed meanwhile.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::text::{Edits, Problem, Wanted};
use super::{Planner, Selection, Staged};
use crate::session::{Change, Error, Key, Result, Session, format};

/// What an edit of the plan's text did.
#[derive(Clone, Debug, Default)]
pub struct Edited {
    pub staged: Staged,
    /// Without the rows whose places new ones took.
    pub unstaged: Vec<Change>,
}

pub enum Merge {
    Done(Box<Edited>),
    /// The plan is as it was.
    Refused(Vec<Problem>),
}

impl Edited {
    /// "Staged 2 changes and unstaged 1".
    pub fn summary(&self) -> String {
        let changes = |count| format::count(count, "change");
        match (self.staged.changes.len(), self.unstaged.len()) {
            (0, 0) => "Nothing was staged or unstaged".into(),
            (0, unstaged) => format!("Unstaged {}", changes(unstaged)),
            (staged, 0) => format!("Staged {}", changes(staged)),
            (staged, unstaged) => format!("Staged {} and unstaged {unstaged}", changes(staged)),
        }
    }
}

impl Planner<'_> {
    /// All of the edits, or none.
    pub fn merge(
        &self,
        Edits { shown, wanted, unwanted, mut problems }: Edits<'_>,
        listed: impl Fn(&Key) -> Option<Arc<Session>>,
    ) -> Result<Merge> {
        let (shown, unwanted) = (HashSet::<_>::from_iter(shown), HashSet::<_>::from_iter(unwanted));
        self.file.edit(|plan| {
            let mut present: HashMap<&Key, Vec<&Change>> = HashMap::new();
            plan.changes.iter().for_each(|row| present.entry(&row.key).or_default().push(row));
            let (mut staged, mut vetted) = (Staged::default(), Vec::new());
            let is_present = |row: &Change| present.get(&row.key).is_some_and(|it| it.contains(&row));
            for &row in unwanted.iter().filter(|row| !is_present(row)) {
                let action = row.action.name();
                let why = format!(
                    "too late to unstage its {action}, which has left the plan meanwhile; if it was committed, `librarian undo` takes it back"
                );
                staged.spared.push((row.clone(), why));
            }
            for Wanted { line, change, needs } in wanted {
                let own = present.get(&change.key).map_or(&[][..], Vec::as_slice);
                if needs.is_some_and(|row| !own.contains(&row)) {
                    staged.spared.push((change, "its row has left the plan meanwhile".into()));
                    continue;
                }
                let is_lost =
                    |row: &&&Change| !shown.contains(**row) && change.action.replaces(&row.action);
                match own.iter().find(is_lost) {
                    Some(row) if row.action == change.action => {}
                    Some(row) => problems.push(Problem { line, error: staged_meanwhile(row) }),
                    None => match self.vet(change) {
                        Ok(change) => vetted.push(change),
                        Err(error) => problems.push(Problem { line, error }),
                    },
                }
            }
            if !problems.is_empty() {
                return Ok(Merge::Refused(problems));
            }
            let staged = self.place(plan, vetted, Selection::Named, &listed, staged);
            let new: HashSet<_> = staged.changes.iter().map(|change| change.row).collect();
            let is_unwanted = |row: &mut Change| unwanted.contains(row) && !new.contains(&row.row);
            let unstaged = plan.changes.extract_if(.., is_unwanted).collect();
            Ok(Merge::Done(Box::new(Edited { staged: staged.within(plan), unstaged })))
        })
    }
}

fn staged_meanwhile(row: &Change) -> Error {
    let (author, action) = (&row.author, row.action.name());
    Error::refused(format!("this would replace the {action} that {author} staged meanwhile"))
        .hint("delete this line, and edit the plan again afterwards")
}
