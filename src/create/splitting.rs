//! Staging one fork of a session for each of several items.

use std::collections::HashSet;

use super::{creation, first_free, lock_creation, require_history, titles_in};
use crate::library::{Library, Selection, Staged};
use crate::resume::titles;
use crate::session::{Action, Author, Change, Depth, Error, Result, Session, text};

const MOST_ITEMS: usize = 100;

/// Stages one fork for each item, with the item as its title and its brief. An item that has
/// been split off before is spared.
pub fn split(
    library: &Library,
    original: &Session,
    items: &[String],
    at: Option<usize>,
    author: &Author,
) -> Result<Staged> {
    if items.len() > MOST_ITEMS {
        return Err(Error::refused(format!("that would make {} forks", items.len()))
            .hint(format!("name at most {MOST_ITEMS} items")));
    }
    let store = library.store(&original.key.store)?;
    require_history(original, &library.transcript(original, Depth::Said)?, at)?;
    let _alone = lock_creation(library)?;
    let (view, plan, log) = (library.view()?, library.plan()?, library.log()?);
    let rows = log.iter().flat_map(|commit| &commit.rows).map(|row| &row.change);
    let made: Vec<_> =
        rows.filter(|change| change.action.creates() && view.get(&change.key).is_some()).collect();
    let mut taken = titles_in(library, store)?;
    let (mut changes, mut spared, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for item in items.iter().map(|item| item.trim()).filter(|item| seen.insert(*item)) {
        let action = Action::Fork { from: original.key.clone(), at, focus: Some(item.into()) };
        if let Some(staged) = plan.iter().find(|change| change.action == action) {
            spared.push((staged.clone(), "it is staged already".into()));
        } else if let Some(&done) = made.iter().find(|change| change.action == action) {
            spared.push((done.clone(), "it has been split off already".into()));
        } else {
            let title = first_free(store, titles::for_item(item), &taken)?;
            taken.insert(title.clone());
            let reason = Some(format!("split from {}", text::quoted(original.label())));
            changes.push(Change { reason, ..creation(store, title, action, author)? });
        }
    }
    let mut staged = library.stage(changes, Selection::Named)?;
    staged.spared.extend(spared);
    Ok(staged)
}

/// The ticket keys that the session mentions, such as `ENG-142`.
pub fn tickets(library: &Library, session: &Session) -> Result<Vec<String>> {
    Ok(titles::tickets(&library.transcript(session, Depth::Said)?))
}
