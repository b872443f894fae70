//! Forking a session, in its own store or into another agent's.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{creation, first_free, lock_creation, require_history, store_for_new, titles_in};
use crate::handoff;
use crate::library::{DryRun, Library, Made, Status};
use crate::resume::titles;
use crate::session::{Action, Author, Depth, Error, History, Result, Session, StoreId, text};
use crate::store::{self, Access, Store};

#[derive(Clone, Debug, Default)]
pub struct Fork {
    /// Without one, the original's: with "(fork)" after it, if it stays in its store.
    pub title: Option<String>,
    /// The last message to carry, counting from 1.
    pub at: Option<usize>,
    pub focus: Option<String>,
    /// An agent, or one of its stores as that is shown: "claude@work".
    pub to: Option<String>,
}

/// A fork that its store has checked. Nothing has been written.
#[derive(Clone)]
pub struct Proposal {
    /// It has one row, which is ready.
    pub dry_run: DryRun,
    /// What the user should hear besides.
    pub notes: Vec<String>,
}

impl Proposal {
    pub fn json(&self) -> Value {
        json!({"changes": crate::library::json::rows(&self.dry_run.rows), "notes": self.notes})
    }

    /// "\"Pricing\" in Codex: 4 messages; not carried: …"
    pub fn summary(&self) -> String {
        let row = &self.dry_run.rows[0];
        let detail = if row.detail.is_empty() { "" } else { ": " };
        let (title, place) =
            (text::quoted(&row.change.shown_label()), store_name(&row.change.key.store));
        format!("{title} in {place}{detail}{}", row.detail)
    }
}

/// A store as a sentence names it: "Codex", or "Claude Code (claude@work)".
pub fn store_name(store: &StoreId) -> String {
    match store.alias() {
        Some(_) => format!("{} ({store})", store::title_of(store)),
        None => store::title_of(store).into(),
    }
}

/// A fork that has just been made, dated so that resuming it does not warn that it may be live.
pub fn unused(fork: &Session) -> Session {
    Session { started_at: fork.last_active, ..fork.clone() }
}

/// Makes a follow-up that carries the session's history. The original is not touched.
pub fn fork(library: &Library, original: &Session, fork: &Fork, author: &Author) -> Result<Made> {
    let _alone = lock_creation(library)?;
    make_fork(library, &propose_fork(library, original, fork, author)?)
}

/// The dry run of [`fork`]. One that would be blocked is an error.
pub fn propose_fork(
    library: &Library,
    original: &Session,
    fork: &Fork,
    author: &Author,
) -> Result<Proposal> {
    let store = target(library, original, fork.to.as_deref())?;
    let is_carried = *store.id() != original.key.store;
    let depth = if is_carried { Depth::Everything } else { Depth::Said };
    let transcript = library.transcript(original, depth)?;
    require_history(original, &transcript, fork.at)?;
    let (from, at) = (original.key.clone(), fork.at);
    let focus = fork.focus.as_deref().map(str::trim).filter(|focus| !focus.is_empty());
    let (mut account, mut notes) = (String::new(), Vec::new());
    let action = if is_carried {
        let moved = library.with_moves(original);
        let carried = handoff::carry(&moved, transcript, at, focus, library.environment());
        (account, notes) = (carried.account, carried.notes);
        let cwd = folder_for(library, original, &mut notes);
        notes.extend(original.live_sign.as_ref().filter(|_| at.is_none()).map(|sign| {
            format!("the original is live ({sign}), and what is said there later stays there")
        }));
        // Only the last branch is known, and an earlier message may have been said on another.
        let branch = original.branch.as_deref().filter(|_| at.is_none()).map(Into::into);
        let history = Some(Arc::new(History { cwd, branch, messages: carried.messages }));
        Action::Carry { from, at, focus: focus.map(Into::into), history }
    } else {
        Action::Fork { from, at, focus: focus.map(Into::into) }
    };
    library.refresh()?;
    let title = title_for(library, original, fork, store)?;
    let mut dry_run = library.dry_run_of(creation(store, title, action, author)?)?;
    for row in &mut dry_run.rows {
        if row.status != Status::Ready {
            let label = text::quoted(original.label());
            return Err(Error::refused(format!("cannot fork {label}: {}", row.detail)));
        }
        let between = if account.is_empty() || row.detail.is_empty() { "" } else { "; " };
        row.detail = format!("{account}{between}{}", row.detail);
    }
    Ok(Proposal { dry_run, notes })
}

/// Writes the history as it was proposed, whatever the original has said since.
pub fn make_fork(library: &Library, proposal: &Proposal) -> Result<Made> {
    let made = library.commit_one(&proposal.dry_run)?;
    Ok(Made { notes: [proposal.notes.clone(), made.notes].concat(), ..made })
}

/// The stores other than its own that a session can be forked into.
pub fn fork_targets(library: &Library, original: &Session) -> Vec<StoreId> {
    let is_target = |id: &StoreId| {
        let named = target(library, original, Some(&id.to_string()));
        *id != original.key.store
            && named.is_ok_and(|it| it.id() == id && it.access() == Access::Current)
    };
    library.stores().map(|store| store.id().clone()).filter(is_target).collect()
}

fn target<'a>(library: &'a Library, original: &Session, to: Option<&str>) -> Result<&'a dyn Store> {
    let own = library.store(&original.key.store)?;
    let Some(to) = to else { return Ok(own) };
    if to == own.id().agent() && own.access() == Access::Current {
        return Ok(own);
    }
    if !to.contains(['@', '/']) {
        return store_for_new(library, Some(to));
    }
    let names = || library.stores().map(|store| (store.id().to_string(), store));
    names().find(|(name, _)| name == to).map(|(_, store)| store).ok_or_else(|| {
        let known = Vec::from_iter(names().map(|(name, _)| name)).join(", ");
        Error::usage(format!("there is no store {}", text::quoted(to)))
            .hint(format!("use one of {known}"))
    })
}

fn title_for(
    library: &Library,
    original: &Session,
    fork: &Fork,
    store: &dyn Store,
) -> Result<String> {
    if let Some(title) = &fork.title {
        return store.clean_title(title);
    }
    let label = titles::unnumbered(original);
    if *store.id() == original.key.store {
        let stem = fork.focus.as_deref().filter(|_| original.title.is_none()).unwrap_or(label);
        return first_free(store, titles::for_fork(stem), &titles_in(library, store)?);
    }
    let taken =
        if store.needs_unique_titles() { titles_in(library, store)? } else { HashSet::new() };
    let whole = store.clean_title(&text::one_line(label)).ok();
    first_free(store, whole.into_iter().chain(titles::for_item(label)), &taken)
}

/// The folder in which a carried session goes on, as an agent that is started there sees it.
fn folder_for(library: &Library, original: &Session, notes: &mut Vec<String>) -> Option<PathBuf> {
    let Some(cwd) = original.cwd.as_ref().filter(|cwd| cwd.is_absolute()) else {
        let here = &library.environment().cwd;
        notes.push(format!("the original names no folder here, so it gets {}", here.display()));
        return Some(here.canonicalize().unwrap_or_else(|_| here.clone()));
    };
    if !cwd.is_dir() && !library.is_demo() {
        notes.push(format!(
            "its folder {} is not there; if that has moved, see `librarian move`",
            cwd.display()
        ));
    }
    Some(cwd.canonicalize().unwrap_or_else(|_| cwd.clone()))
}
