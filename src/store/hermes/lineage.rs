//! Groups rows of `sessions` into sessions: chains of segments, with their delegates.

use std::hash::{Hash, Hasher};
use std::path::PathBuf;

use compact_str::CompactString;
use foldhash::HashMap;

use crate::session::{Fingerprint, Order, SessionId, Time, TitleOrigin};

const RESETS: [&str; 6] =
    ["session_reset", "session_switch", "idle", "daily", "suspended", "resume_pending_expired"];

/// One row of `sessions`, with what its messages add.
#[derive(Clone, Debug, Default, Hash)]
pub struct Row {
    pub id: SessionId,
    pub parent: Option<SessionId>,
    pub source: CompactString,
    pub started_at: Time,
    pub ended_at: Option<Time>,
    pub end_reason: Option<CompactString>,
    pub markers: Markers,
    /// The row that follows this one in a receipt of the unified runtime.
    pub successor: Option<SessionId>,
    pub session_key: Option<CompactString>,
    pub title: Option<String>,
    pub title_origin: TitleOrigin,
    pub model: Option<CompactString>,
    pub cwd: Option<PathBuf>,
    pub archived: bool,
    pub pinned: bool,
    pub hidden: bool,
    pub branch: Option<CompactString>,
    pub repository: Option<CompactString>,
    pub tokens: u64,
    pub cached_tokens: u64,
    pub cost: Option<Cost>,
    pub last_activity: Option<Time>,
    /// Changes with the row's messages.
    pub stamp: Fingerprint,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Cost(pub f64);

impl Hash for Cost {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}

#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct Markers {
    pub branch: bool,
    pub reset: bool,
    pub delegate: bool,
}

/// The rows of one session, by position.
pub struct Lineage {
    /// From the root to the tip. Never empty.
    pub segments: Vec<usize>,
    /// Delegates at any depth, and continuations that lost to a sibling. Parents come first.
    pub owned: Vec<usize>,
    /// Whether Hermes's own list has a place for it.
    pub listed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// The first segment of a session.
    Root {
        listed: bool,
    },
    Continuation,
    Delegate,
}

pub struct Forest {
    pub rows: Vec<Row>,
    parents: Vec<Option<usize>>,
    children: HashMap<usize, Vec<usize>>,
    kinds: Vec<Kind>,
}

impl Row {
    pub fn last_active(&self) -> Time {
        self.last_activity.unwrap_or(self.started_at)
    }

    /// The runtime has reset this conversation, and lists only what came after.
    pub fn is_superseded(&self) -> bool {
        self.successor.is_some() && self.ended("session_reset")
    }

    fn ended(&self, reason: &str) -> bool {
        self.end_reason.as_deref() == Some(reason)
    }

    /// Whether this row, a child of `parent`, needs that row in order to be what it is.
    pub fn belongs_to(&self, parent: &Self) -> bool {
        !matches!(self.kind(Some(parent)), Kind::Root { .. })
    }

    fn kind(&self, parent: Option<&Self>) -> Kind {
        let Markers { branch, reset, delegate } = self.markers;
        let Some(parent) = parent else {
            return Kind::Root { listed: !delegate && (self.parent.is_none() || branch || reset) };
        };
        let after_parent = parent.ended_at.is_some_and(|end| self.started_at >= end);
        let same_chat = self.session_key.is_some() && self.session_key == parent.session_key;
        if parent.successor.as_ref() == Some(&self.id) {
            if parent.is_superseded() { Kind::Root { listed: true } } else { Kind::Continuation }
        } else if delegate {
            Kind::Delegate
        } else if branch
            || reset
            || (parent.ended("branched") && after_parent)
            || (same_chat && RESETS.iter().any(|reason| parent.ended(reason)))
        {
            Kind::Root { listed: true }
        } else if parent.ended("compression") && self.source != "tool" {
            Kind::Continuation
        } else if self.title.is_some() && self.source != "subagent" {
            // An old branch that Hermes lost track of. Delegates have no title, and this must
            // not be deleted with its parent.
            Kind::Root { listed: false }
        } else {
            Kind::Delegate
        }
    }
}

impl Forest {
    pub fn new(rows: Vec<Row>) -> Self {
        // Most rows are nobody's parent.
        let mut positions: HashMap<&SessionId, Option<usize>> =
            rows.iter().filter_map(|row| Some((row.parent.as_ref()?, None))).collect();
        for (at, row) in rows.iter().enumerate() {
            positions.entry(&row.id).and_modify(|position| *position = Some(at));
        }
        let mut parents: Vec<_> =
            rows.iter().map(|row| *positions.get(row.parent.as_ref()?)?).collect();
        break_cycles(&rows, &mut parents);
        let kinds = rows
            .iter()
            .zip(&parents)
            .map(|(row, parent)| row.kind(parent.map(|at| &rows[at])))
            .collect();
        let mut children: HashMap<usize, Vec<usize>> = HashMap::default();
        for (child, parent) in parents.iter().enumerate() {
            if let Some(parent) = parent {
                children.entry(*parent).or_default().push(child);
            }
        }
        for siblings in children.values_mut() {
            siblings.order_by_key(|&at| (rows[at].started_at, &rows[at].id));
        }
        Self { rows, parents, children, kinds }
    }

    /// The session that starts at this row, if one does.
    pub fn lineage(&self, root: usize) -> Option<Lineage> {
        let Kind::Root { listed } = self.kinds[root] else { return None };
        let segments: Vec<usize> =
            std::iter::successors(Some(root), |&at| self.continuation(at)).collect();
        let mut family = segments.clone();
        let mut next = 0;
        while let Some(&at) = family.get(next) {
            let successor = segments.get(next + 1);
            let is_owned = |child: &usize| {
                !matches!(self.kinds[*child], Kind::Root { .. }) && Some(child) != successor
            };
            family.extend(self.children_of(at).filter(is_owned));
            next += 1;
        }
        Some(Lineage { owned: family.split_off(segments.len()), segments, listed })
    }

    /// Of all that the forest says of a session.
    pub fn digest(&self, Lineage { segments, owned, listed }: &Lineage) -> Fingerprint {
        let origin = self.origin(segments[0]).map(|row| &row.id);
        let shape = Fingerprint::of(&(segments.len(), listed, origin));
        segments
            .iter()
            .chain(owned)
            .fold(shape, |digest, &at| Fingerprint::of(&(digest, &self.rows[at])))
    }

    /// The first row of the session that this root was branched from.
    pub fn origin(&self, root: usize) -> Option<&Row> {
        let mut ancestors = std::iter::successors(self.parents[root], |&at| self.parents[at]);
        let origin = ancestors.find(|&at| matches!(self.kinds[at], Kind::Root { .. }))?;
        Some(&self.rows[origin])
    }

    fn children_of(&self, at: usize) -> impl Iterator<Item = usize> {
        self.children.get(&at).into_iter().flatten().copied()
    }

    fn continuation(&self, at: usize) -> Option<usize> {
        let parent_end = self.rows[at].ended_at;
        self.children_of(at).filter(|&child| self.kinds[child] == Kind::Continuation).max_by_key(
            |&child| {
                let row = &self.rows[child];
                // Old versions do not mark delegates: one is over before its parent is compressed.
                let outlived_parent =
                    parent_end.is_none_or(|end| row.last_active().max(row.started_at) >= end);
                (
                    self.rows[at].successor.as_ref() == Some(&row.id),
                    row.ended("compression"),
                    outlived_parent,
                    row.ended_at.is_none(),
                    row.last_active(),
                    row.started_at,
                    &row.id,
                )
            },
        )
    }
}

/// Cuts each loop of parents above its earliest row, so that every row has a root.
fn break_cycles(rows: &[Row], parents: &mut [Option<usize>]) {
    let mut reached_from = vec![usize::MAX; rows.len()];
    for start in 0..rows.len() {
        let mut at = Some(start);
        while let Some(row) = at.filter(|&row| reached_from[row] == usize::MAX) {
            reached_from[row] = start;
            at = parents[row];
        }
        if let Some(entry) = at.filter(|&row| reached_from[row] == start) {
            let members =
                std::iter::successors(Some(entry), |&row| parents[row].filter(|&up| up != entry));
            let earliest = members.min_by_key(|&row| (rows[row].started_at, &rows[row].id));
            parents[earliest.unwrap_or(entry)] = None;
        }
    }
}
