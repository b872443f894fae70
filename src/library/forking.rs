//! Forking a session, in its own store or into another agent's.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::new_session::{Made, creation, first_free};
use super::{DryRun, Library, Status};
use crate::handoff;
use crate::resume::titles;
use crate::session::{
    Action, Author, Depth, Error, History, Result, Session, StoreId, Transcript, text,
};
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
    /// "\"Pricing\" in Codex: 4 messages; not carried: …"
    pub fn summary(&self) -> String {
        let row = &self.dry_run.rows[0];
        let detail = if row.detail.is_empty() { "" } else { ": " };
        let (title, place) = (text::quoted(&row.change.shown_label()), name(&row.change.key.store));
        format!("{title} in {place}{detail}{}", row.detail)
    }
}

/// A store as a sentence names it: "Codex", or "Claude Code (claude@work)".
pub fn name(store: &StoreId) -> String {
    match store.alias() {
        Some(_) => format!("{} ({store})", store::title_of(store)),
        None => store::title_of(store).into(),
    }
}

/// A fork to start at once. Its latest time is that of its making, which is no sign that it is open.
pub fn unused(fork: &Session) -> Session {
    Session { started_at: fork.last_active, ..fork.clone() }
}

impl Library {
    /// Makes a follow-up that carries the session's history. The original is not touched.
    pub fn fork(&self, original: &Session, fork: &Fork, author: &Author) -> Result<Made> {
        let _alone = self.lock_creation()?;
        self.make_fork(&self.propose_fork(original, fork, author)?)
    }

    /// The dry run of [`Self::fork`]. One that would be blocked is an error.
    pub fn propose_fork(
        &self,
        original: &Session,
        fork: &Fork,
        author: &Author,
    ) -> Result<Proposal> {
        let store = self.target(original, fork.to.as_deref())?;
        let is_carried = *store.id() != original.key.store;
        let depth = if is_carried { Depth::Everything } else { Depth::Said };
        let transcript = self.transcript(original, depth)?;
        require_history(original, &transcript, fork.at)?;
        let (from, at) = (original.key.clone(), fork.at);
        let focus = fork.focus.as_deref().map(str::trim).filter(|focus| !focus.is_empty());
        let (mut account, mut notes) = (String::new(), Vec::new());
        let action = if is_carried {
            let moved = self.with_moves(original);
            let carried = handoff::carry(&moved, transcript, at, focus, &self.environment);
            (account, notes) = (carried.account, carried.notes);
            let cwd = self.folder_for(original, &mut notes);
            notes.extend(original.live_sign.as_ref().filter(|_| at.is_none()).map(|sign| {
                format!("the original is live ({sign}), and what is said there later stays there")
            }));
            let history = Some(Arc::new(History { cwd, messages: carried.messages }));
            Action::Carry { from, at, focus: focus.map(Into::into), history }
        } else {
            Action::Fork { from, at, focus: focus.map(Into::into) }
        };
        self.refresh()?;
        let title = self.title_for(original, fork, store)?;
        let mut dry_run = self.dry_run_of(creation(store, title, action, author)?)?;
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
    pub fn make_fork(&self, proposal: &Proposal) -> Result<Made> {
        let made = self.make_as_shown(&proposal.dry_run)?;
        Ok(Made { notes: [proposal.notes.clone(), made.notes].concat(), ..made })
    }

    /// The stores other than its own that a session can be forked into.
    pub fn fork_targets(&self, original: &Session) -> Vec<StoreId> {
        let is_target = |id: &StoreId| {
            let named = self.target(original, Some(&id.to_string()));
            *id != original.key.store
                && named.is_ok_and(|it| it.id() == id && it.access() == Access::Current)
        };
        self.stores.iter().map(|store| store.id().clone()).filter(is_target).collect()
    }

    fn target(&self, original: &Session, to: Option<&str>) -> Result<&dyn Store> {
        let own = self.store(&original.key.store)?;
        let Some(to) = to else { return Ok(own) };
        if to == own.id().agent() && own.access() == Access::Current {
            return Ok(own);
        }
        if !to.contains(['@', '/']) {
            return self.store_for_new(Some(to));
        }
        let names = || self.stores.iter().map(|store| (store.id().to_string(), &**store));
        names().find(|(name, _)| name == to).map(|(_, store)| store).ok_or_else(|| {
            let known = Vec::from_iter(names().map(|(name, _)| name)).join(", ");
            Error::usage(format!("there is no store {}", text::quoted(to)))
                .hint(format!("use one of {known}"))
        })
    }

    fn title_for(&self, original: &Session, fork: &Fork, store: &dyn Store) -> Result<String> {
        if let Some(title) = &fork.title {
            return store.clean_title(title);
        }
        let label = titles::unnumbered(original);
        if *store.id() == original.key.store {
            let stem = fork.focus.as_deref().filter(|_| original.title.is_none()).unwrap_or(label);
            return first_free(store, titles::for_fork(stem), &self.titles_in(store)?);
        }
        let taken =
            if store.needs_unique_titles() { self.titles_in(store)? } else { HashSet::new() };
        let whole = store.clean_title(&text::one_line(label)).ok();
        first_free(store, whole.into_iter().chain(titles::for_item(label)), &taken)
    }

    /// The folder in which a carried session goes on, as an agent that is started there sees it.
    fn folder_for(&self, original: &Session, notes: &mut Vec<String>) -> Option<PathBuf> {
        let Some(cwd) = original.cwd.as_ref().filter(|cwd| cwd.is_absolute()) else {
            let here = &self.environment.cwd;
            notes.push(format!("the original names no folder here, so it gets {}", here.display()));
            return Some(here.canonicalize().unwrap_or_else(|_| here.clone()));
        };
        if !cwd.is_dir() && !self.is_demo() {
            notes.push(format!(
                "its folder {} is not there; if that has moved, see `librarian move`",
                cwd.display()
            ));
        }
        Some(cwd.canonicalize().unwrap_or_else(|_| cwd.clone()))
    }
}

/// Refuses a session that has nothing to fork, or no message `at`.
pub(super) fn require_history(
    original: &Session,
    transcript: &Transcript,
    at: Option<usize>,
) -> Result<()> {
    let (name, length) = (text::quoted(original.label()), transcript.messages.len());
    if length == 0 && transcript.is_partial() {
        return Err(Error::refused(format!("cannot fork {name}: its messages cannot be read"))
            .hint("fork it in its agent, or upgrade librarian"));
    }
    if length == 0 {
        return Err(Error::refused(format!("{name} has no history to fork"))
            .hint("`librarian park TITLE` makes an empty session"));
    }
    if let Some(at) = at.filter(|at| !(1..=length).contains(at)) {
        return Err(Error::refused(format!("{name} has no message {at}"))
            .hint(format!("use a number from 1 to {length}, as `librarian show` has them")));
    }
    Ok(())
}
