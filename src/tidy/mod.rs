//! Proposes a cleanup. It changes nothing, and reads a transcript only to be sure of a proposal.

mod candidates;
mod clutter;
mod comparison;
mod duplicates;
mod headline;
mod identical;
mod likeness;
mod runs;
pub mod stats;
mod survey;
mod titles;
mod vocabulary;

use std::collections::HashMap;
use std::sync::Arc;

pub use comparison::{Comparison, Side};
pub use duplicates::against;
pub use runs::{Job, group_runs};
use survey::Survey;

use crate::catalog::Sketch;
use crate::session::{Change, DAY, Depth, Key, Kind, Progress, Result, Session, Time, Transcript};

/// What a tidy looks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Find {
    Duplicates,
    Empty,
    Trivial,
    Stale,
    Titles,
}

impl Find {
    pub const ALL: [Self; 5] =
        [Self::Duplicates, Self::Empty, Self::Trivial, Self::Stale, Self::Titles];

    pub fn name(self) -> &'static str {
        match self {
            Self::Duplicates => "duplicates",
            Self::Empty => "empty",
            Self::Trivial => "trivial",
            Self::Stale => "stale",
            Self::Titles => "titles",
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
    /// Whether what last happened at this time is stale by now.
    pub fn is_stale(&self, time: Time, now: Time) -> bool {
        now.since(time) >= DAY * self.stale_days
    }
}

/// A session with what the catalog knows of its text.
pub struct Entry {
    pub session: Arc<Session>,
    pub sketch: Sketch,
    /// The start of its opening request.
    pub goal: Option<String>,
}

/// What a tidy works with, beside the sessions that it is asked about.
pub struct Surroundings<'a> {
    /// Every session, for titles that are taken and for who forked from whom.
    pub library: &'a [Arc<Session>],
    pub plan: &'a [Change],
    /// The keepers of recent commits, and when each was last kept.
    pub kept: &'a HashMap<Key, Time>,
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
    mut entries: Vec<Entry>,
    rules: &Rules,
    around: &Surroundings<'_>,
) -> Result<Proposals> {
    survey::rank(&mut entries, around.plan);
    let mut survey = Survey::new(&entries, around);
    let wants = |find| rules.finds.contains(&find);
    // What goes on its own account goes before duplicates are sought, so that it is no keeper.
    if let Some(kept) = rules.keep_last {
        runs::keep_last(&mut survey, kept);
    }
    clutter::empty_and_trivial(&mut survey, wants(Find::Empty), wants(Find::Trivial))?;
    if wants(Find::Duplicates) {
        duplicates::find(&mut survey, rules)?;
    }
    if wants(Find::Stale) {
        clutter::stale(&mut survey, rules);
    }
    if wants(Find::Titles) {
        titles::propose(&mut survey)?;
    }
    Ok(survey.finish())
}

/// Whether a tidy would give the session a title.
pub fn lacks_title(session: &Session) -> bool {
    titles::naming(session) == titles::Naming::Lacking
}
