//! Collects the proposals of one tidy, and knows which sessions must be left alone.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::naming::{Naming, naming};
use super::{IndexedSession, Kind, Proposals, Surroundings};
use crate::session::{
    Action, Author, Change, Depth, Error, Key, Order, Result, Session, Time, Transcript, format,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Open,
    /// It stays in the list, as a keeper or as one of a job's last runs.
    Kept,
    /// The plan archives or deletes it.
    Leaving,
    Unreadable,
}

pub struct Proposer<'a> {
    /// The best keeper first.
    pub entries: &'a [IndexedSession],
    pub around: &'a Surroundings<'a>,
    /// In step with `entries`.
    pub fates: Vec<Fate>,
    /// By session, a row that somebody else staged.
    claimed: HashMap<&'a Key, &'a Change>,
    spared: HashSet<usize>,
    proposals: Proposals,
}

/// Sorts the best keeper first: pinned, then named, then longest, then most recent.
/// A staged pin or rename counts.
pub fn rank(entries: &mut [IndexedSession], plan: &[Change]) {
    let staged = |which: fn(&Change) -> bool| -> HashSet<&Key> {
        plan.iter().filter(|change| which(change)).map(|change| &change.key).collect()
    };
    let pinned = staged(|change| change.action == Action::Pin);
    let named = staged(|c| c.author == Author::User && c.action.new_title().is_some());
    entries.order_by_key(|IndexedSession { session, min_hash, .. }| {
        Reverse((
            session.pinned || pinned.contains(&session.key),
            if named.contains(&session.key) { Naming::Chosen } else { naming(session) }
                .max(Naming::Automatic),
            (min_hash.words, min_hash.tool_calls),
            session.last_active,
            session.key.id.clone(),
        ))
    });
}

pub fn proposal(session: &Session, action: Action, kind: Kind, rest: &str) -> Change {
    Change {
        kind: Some(kind),
        reason: Some(kind.reason(rest)),
        author: Author::Tidy,
        ..Change::new(session, action)
    }
}

fn removes(change: &Change) -> bool {
    matches!(change.action, Action::Archive | Action::Delete)
}

impl<'a> Proposer<'a> {
    pub fn new(entries: &'a [IndexedSession], around: &'a Surroundings<'a>) -> Self {
        let plan = || around.plan.iter();
        let leaving: HashSet<&Key> = plan().filter(|c| removes(c)).map(|c| &c.key).collect();
        let keepers: HashSet<&Key> = plan().filter_map(|change| change.keeper.as_ref()).collect();
        let fate = |IndexedSession { session, .. }: &IndexedSession| match &session.key {
            key if leaving.contains(key) => Fate::Leaving,
            key if keepers.contains(key) => Fate::Kept,
            _ => Fate::Open,
        };
        Self {
            fates: entries.iter().map(fate).collect(),
            claimed: plan().filter(|c| c.author != Author::Tidy).map(|c| (&c.key, c)).collect(),
            entries,
            around,
            spared: HashSet::new(),
            proposals: Proposals::default(),
        }
    }

    pub fn session(&self, at: usize) -> &'a Session {
        &self.entries[at].session
    }

    pub fn stays(&self, at: usize) -> bool {
        matches!(self.fates[at], Fate::Open | Fate::Kept)
    }

    /// Those that stay in the list and pass the test.
    pub fn staying(&self, test: impl Fn(&IndexedSession) -> bool) -> Vec<usize> {
        (0..self.entries.len()).filter(|&at| self.stays(at) && test(&self.entries[at])).collect()
    }

    /// Proposes the change unless its session is to be left alone, and says whether it did.
    pub fn offer(&mut self, at: usize, change: Change) -> bool {
        let session = self.session(at);
        let is_settled = change.action == Action::Archive && session.archived;
        if !self.stays(at) || is_settled || (removes(&change) && self.fates[at] == Fate::Kept) {
            return false;
        }
        let claimed = self.claimed.get(&session.key).map(|row| {
            format!("the plan has a {} of it, staged by {}", row.action.name(), row.author)
        });
        if let Some(why) = (self.around.spare)(session).or(claimed) {
            self.spare(at, change, why);
            return false;
        }
        if removes(&change) {
            self.fates[at] = Fate::Leaving;
        }
        self.proposals.changes.push(change);
        true
    }

    /// As `offer`, but a commit's keeper stays in the list, unless its own keeper has been active
    /// since. Otherwise each tidy would put aside what the last one promised to keep.
    pub fn offer_unless_kept(
        &mut self,
        at: usize,
        change: Change,
        keeper_active: Option<Time>,
    ) -> bool {
        let session = self.session(at);
        let is_at_stake =
            change.action == Action::Archive && self.fates[at] == Fate::Open && !session.archived;
        let kept = self.around.kept.get(&session.key);
        let Some(&kept) = kept.filter(|&&kept| is_at_stake && keeper_active < Some(kept)) else {
            return self.offer(at, change);
        };
        let why = format!("it was a duplicate's keeper {}", format::ago(kept, self.around.now));
        self.spare(at, change, why);
        false
    }

    pub fn spare(&mut self, at: usize, change: Change, why: String) {
        self.proposals.spared.extend(self.spared.insert(at).then_some((change, why)));
    }

    /// A session that cannot be read costs a warning, and nothing is proposed for it.
    pub fn read(&mut self, at: usize, depth: Depth) -> Option<Transcript> {
        let session = self.session(at);
        let read = (self.around.read)(session, depth).inspect_err(|error| {
            self.proposals.warnings.push(format!("{} was left alone: {error}", session.key));
            self.fates[at] = Fate::Unreadable;
        });
        read.ok()
    }

    pub fn step(&self, doing: &str, done: usize, total: usize) -> Result<()> {
        if done.is_multiple_of(64) {
            self.around.progress.report(doing, done, total);
        }
        match self.around.progress.is_cancelled() {
            true => Err(Error::refused("cancelled; nothing was staged")),
            false => Ok(()),
        }
    }

    /// The proposals, with similar reasons next to each other.
    pub fn finish(mut self) -> Proposals {
        self.proposals.changes.order_by_key(|change| change.kind);
        self.proposals
    }
}
