//! Making sessions: park, fork and split. Each is a change like any other, logged and open to undo.

mod forking;
mod parking;
mod splitting;

use std::collections::HashSet;

pub use self::forking::{
    Fork, Proposal, fork, fork_targets, make_fork, propose_fork, store_name, unused,
};
pub use self::parking::{Park, SKIP_VERIFYING, find_or_park, park};
pub use self::splitting::{split, tickets};
use crate::library::Library;
use crate::session::{Action, Author, Change, Error, Key, Result, Session, Transcript, text};
use crate::store::{Access, Store};
use crate::{connect, disk};

/// Held from looking for a title until it is taken, so that concurrent calls make one session.
fn lock_creation(library: &Library) -> Result<std::fs::File> {
    disk::lock(&library.environment().data.join("creating.lock"))
}

/// The titles that the store has, or that the plan would give it.
fn titles_in(library: &Library, store: &dyn Store) -> Result<HashSet<String>> {
    let (view, plan) = (library.view()?, library.plan()?);
    let own = view.sessions.iter().filter(|session| session.key.store == *store.id());
    let staged = plan.iter().filter(|change| change.key.store == *store.id());
    let staged = staged.filter_map(|change| change.action.new_title().or(change.title.as_deref()));
    Ok(own.flat_map(|session| session.titles()).chain(staged).map(Into::into).collect())
}

/// The agent's store that may be written to. With no agent, the first such store.
fn store_for_new<'a>(library: &'a Library, agent: Option<&str>) -> Result<&'a dyn Store> {
    agent.map(connect::agent_named).transpose()?;
    let fits = |store: &&dyn Store| {
        store.access() == Access::Current && agent.is_none_or(|a| a == store.id().agent())
    };
    library.stores().find(fits).ok_or_else(|| {
        Error::unreadable(format!("no store of {} was found", agent.unwrap_or("any agent")))
            .hint("run the agent once, so that it makes one")
    })
}

/// The change that makes a session with this title, under a new id.
fn creation(store: &dyn Store, title: String, action: Action, author: &Author) -> Result<Change> {
    let id = store.new_id(&action)?;
    let key = Key { store: store.id().clone(), id: id.clone() };
    let session = Session { key, id, title: Some(title), ..Session::default() };
    Ok(Change { author: author.clone(), ..Change::new(&session, action) })
}

fn first_free(
    store: &dyn Store,
    candidates: impl Iterator<Item = String>,
    taken: &HashSet<String>,
) -> Result<String> {
    let mut cleaned = candidates.map(|title| store.clean_title(&title));
    let free = cleaned.find(|title| !title.as_ref().is_ok_and(|title| taken.contains(title)));
    free.unwrap_or_else(|| Err(Error::refused("no title is free")))
}

/// Refuses a session that has nothing to fork, or no message `at`.
fn require_history(original: &Session, transcript: &Transcript, at: Option<usize>) -> Result<()> {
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
