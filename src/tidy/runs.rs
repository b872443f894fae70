//! The runs of scheduled jobs, which can outnumber real sessions ten to one.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::Hash;

use compact_str::CompactString;

use super::Kind;
use super::proposer::{Fate, Proposer, proposal};
use crate::session::{Action, Order, Session, StoreId, format};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Job {
    pub store: StoreId,
    /// As in `job:ID`.
    pub id: CompactString,
}

impl Job {
    pub fn of(session: &Session) -> Option<Self> {
        Some(Self { id: session.job.clone()?, store: session.key.store.clone() })
    }
}

/// The positions of the items, those with one key together and in the place of the first. An item
/// with no key stands alone.
pub fn group_runs<K: Eq + Hash>(keys: impl IntoIterator<Item = Option<K>>) -> Vec<Vec<usize>> {
    let (mut groups, mut places): (Vec<Vec<usize>>, _) = (Vec::new(), HashMap::new());
    for (at, key) in keys.into_iter().enumerate() {
        let place = key.map_or(groups.len(), |key| *places.entry(key).or_insert(groups.len()));
        match groups.get_mut(place) {
            Some(group) => group.push(at),
            None => groups.push(vec![at]),
        }
    }
    groups
}

pub(super) fn keep_last(proposer: &mut Proposer<'_>, kept: usize) {
    let mut runs = proposer.staying(|entry| entry.session.job.is_some() && !entry.session.archived);
    runs.order_by_key(|&at| Reverse(proposer.session(at).started_at));
    let why = match kept {
        0 => "no run of its job is to be kept".into(),
        1 => "not its job's last run".into(),
        _ => format!("not among its job's last {}", format::count(kept, "run")),
    };
    for job in group_runs(runs.iter().map(|&at| Job::of(proposer.session(at)))) {
        for (age, at) in job.into_iter().map(|run| runs[run]).enumerate() {
            if age < kept {
                proposer.fates[at] = Fate::Kept;
            } else {
                proposer
                    .offer(at, proposal(proposer.session(at), Action::Archive, Kind::OldRun, &why));
            }
        }
    }
}
