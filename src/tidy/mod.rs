//! Proposes a cleanup. It changes nothing, and reads a transcript only to be sure of a proposal.

mod candidates;
mod clutter;
mod comparison;
mod duplicates;
mod identical;
mod large;
mod likeness;
mod naming;
mod proposer;
mod runs;
mod stale;
pub mod stats;
mod titles;
mod vocabulary;

use std::collections::HashMap;
use std::sync::Arc;

pub use comparison::{Comparison, Side};
pub use duplicates::against;
use proposer::Proposer;
pub use runs::{Job, group_runs};
pub use titles::TakenTitles;

use crate::catalog::MinHash;
use crate::session::{
    Change, DAY, Depth, Key, Kind, Progress, Result, Session, Settings, Time, Transcript,
};

/// What a tidy looks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Find {
    Duplicates,
    Empty,
    Trivial,
    Stale,
    /// The stale sessions, but for those that may be wanted again.
    StaleClutter,
    Titles,
    /// Large, old sessions, to offload.
    Large,
}

impl Find {
    /// What is looked for when nothing is named.
    pub const USUAL: [Self; 6] = [
        Self::Duplicates,
        Self::Empty,
        Self::Trivial,
        Self::StaleClutter,
        Self::Titles,
        Self::Large,
    ];
    /// Those that can be named.
    pub const ALL: [Self; 6] =
        [Self::Duplicates, Self::Empty, Self::Trivial, Self::Stale, Self::Titles, Self::Large];

    pub fn name(self) -> &'static str {
        match self {
            Self::Duplicates => "duplicates",
            Self::Empty => "empty",
            Self::Trivial => "trivial",
            Self::Stale | Self::StaleClutter => "stale",
            Self::Titles => "titles",
            Self::Large => "large",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Rules {
    pub finds: Vec<Find>,
    pub stale_days: u32,
    /// Of each scheduled job, leave this many runs in the list and archive the rest.
    pub keep_last: Option<usize>,
}

impl Rules {
    /// All that a tidy looks for unless it is told otherwise.
    pub fn usual(settings: &Settings) -> Self {
        Self { finds: Find::USUAL.into(), stale_days: settings.stale_days, keep_last: None }
    }

    pub fn finds_stale(&self) -> bool {
        self.finds.iter().any(|find| matches!(find, Find::Stale | Find::StaleClutter))
    }

    /// Whether what last happened at this time is stale by now.
    pub fn is_stale(&self, time: Time, now: Time) -> bool {
        now.since(time) >= DAY * self.stale_days
    }
}

/// A session with what the catalog knows of its text.
pub struct IndexedSession {
    pub session: Arc<Session>,
    pub min_hash: MinHash,
    /// The start of its opening request.
    pub goal: Option<String>,
}

/// What a tidy works with, beside the sessions that it is asked about.
pub struct Surroundings<'a> {
    /// Every session, for titles that are taken and for who forked from whom.
    pub library: &'a [Arc<Session>],
    /// Those that may be offloaded, archived ones included.
    pub offloadable: &'a [Arc<Session>],
    pub plan: &'a [Change],
    /// The keepers of recent commits, and when each was last kept.
    pub kept: &'a HashMap<Key, Time>,
    /// The titles that earlier tidies gave.
    pub titled: &'a HashMap<Key, String>,
    pub now: Time,
    pub read: &'a dyn Fn(&Session, Depth) -> Result<Transcript>,
    /// Why a bulk archive passes over a session, if it does.
    pub spare: &'a dyn Fn(&Session) -> Option<String>,
    pub progress: &'a Progress,
}

#[derive(Default)]
pub struct Proposals {
    pub changes: Vec<Change>,
    /// Not proposed after all, and why.
    pub spared: Vec<(Change, String)>,
    /// One for each session that could not be read, and so was left alone.
    pub warnings: Vec<String>,
}

pub fn propose(
    mut entries: Vec<IndexedSession>,
    rules: &Rules,
    around: &Surroundings<'_>,
) -> Result<Proposals> {
    proposer::rank(&mut entries, around.plan);
    let mut proposer = Proposer::new(&entries, around);
    let wants = |find| rules.finds.contains(&find);
    // What goes on its own account goes before duplicates are sought, so that it is no keeper.
    if let Some(kept) = rules.keep_last {
        runs::keep_last(&mut proposer, kept);
    }
    clutter::empty_and_trivial(&mut proposer, wants(Find::Empty), wants(Find::Trivial))?;
    if wants(Find::Duplicates) {
        duplicates::find(&mut proposer, rules)?;
    }
    if rules.finds_stale() {
        stale::propose(&mut proposer, rules);
    }
    if wants(Find::Titles) {
        titles::propose(&mut proposer)?;
    }
    let mut proposals = proposer.finish();
    large::propose(rules, around, &mut proposals);
    Ok(proposals)
}

/// Whether a tidy would give the session a title.
pub fn lacks_title(session: &Session) -> bool {
    session.vaulted.is_none() && naming::naming(session) == naming::Naming::Lacking
}
