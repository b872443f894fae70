//! What a change must be like to be staged. A plan is a file that anyone may have edited, so its
//! rows are vetted again whenever it is reviewed.

use std::collections::HashMap;
use std::path::Path;

use super::{DryRun, Planner};
use crate::session::{Action, Change, Error, Key, Result, is_of_windows, text};
use crate::store::Store;

const LONGEST_TAG: usize = 50;
const LONGEST_REASON: usize = 2000;

impl Planner<'_> {
    /// The change as its store would take it, or why it never could.
    pub fn vet(&self, change: Change) -> Result<Change> {
        let vetted = self.changeable(&change.key.store).and_then(|store| clean(store, &change));
        vetted.map_err(|error| match change.action.tag() {
            // A bad tag is bad for every session.
            Some(name) if clean_tag(name).is_err() => error,
            _ => {
                let (verb, key) = (change.action.name(), &change.key);
                Error { message: format!("cannot {verb} {key}: {}", error.message), ..error }
            }
        })
    }

    /// Blocks each row that staging would not have let into the plan.
    pub(super) fn vet_rows(&self, dry_run: &mut DryRun) {
        let mut by_key: HashMap<Key, Vec<usize>> = HashMap::new();
        for at in 0..dry_run.rows.len() {
            let change = &dry_run.items[at].staged;
            let earlier = by_key.entry(change.key.clone()).or_default();
            let contradicted = |&&other: &&usize| {
                let other = &dry_run.items[other].staged.action;
                change.action.replaces(other) && other.replaces(&change.action)
            };
            let contradicted: Vec<usize> = earlier.iter().filter(contradicted).copied().collect();
            earlier.push(at);
            match self.changeable(&change.key.store).and_then(|store| clean(store, change)) {
                Ok(clean) => dry_run.rows[at].change = clean,
                Err(error) => dry_run.block(at, &error),
            }
            let clash = Error::refused("another row of the plan contradicts or repeats it")
                .hint("stage the one that you mean again");
            for other in contradicted {
                dry_run.block(other, &clash);
                dry_run.block(at, &clash);
            }
        }
    }
}

fn clean(store: &dyn Store, change: &Change) -> Result<Change> {
    let mut change = change.clone();
    match &mut change.action {
        Action::Rename { new_title } | Action::Restore { new_title } => {
            *new_title = new_title.as_deref().map(|title| store.clean_title(title)).transpose()?;
        }
        Action::Tag { name } | Action::Untag { name } => *name = clean_tag(name)?,
        Action::Park { .. } | Action::Fork { .. } | Action::Carry { .. } => {
            let id = &change.key.id;
            if !id.is_file_safe() || id.as_str().starts_with('-') {
                let id = text::quoted(id.as_str());
                return Err(Error::refused(format!("{id} cannot be a new session's id")));
            }
            change.title = change.title.map(|title| store.clean_title(&title)).transpose()?;
        }
        Action::Move { from, to } => require_way(from, to)?,
        Action::Archive
        | Action::Unarchive
        | Action::Delete
        | Action::Offload
        | Action::Redact { .. }
        | Action::Unredact { .. }
        | Action::Pin
        | Action::Unpin => {}
        unknown @ Action::Unknown { .. } => unknown.require_known()?,
    }
    let reason = change.reason.map(|reason| text::excerpt(&reason, LONGEST_REASON));
    change.reason = reason.filter(|reason| !reason.is_empty());
    Ok(change)
}

fn require_way(from: &Path, to: &Path) -> Result<()> {
    let is_whole = |path: &Path| path.is_absolute() && path.iter().all(|part| part != "..");
    let why = match to.is_dir() {
        _ if from == to || !(is_whole(from) || is_of_windows(from)) || !is_whole(to) => {
            "it needs two whole paths".into()
        }
        false => format!("there is no folder {}", to.display()),
        true => return Ok(()),
    };
    Err(Error::refused(why).hint("stage the move again"))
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
