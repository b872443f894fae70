//! Large sessions that nobody has touched for a long time, which the vault can hold in less room.

use std::collections::HashSet;

use super::proposer::proposal;
use super::{Kind, Proposals, Rules, Surroundings};
use crate::session::{Action, Author, Change, DAY, Key, format};

const LARGE_BYTES: u64 = 1_000_000;

/// Adds to what the other rules have proposed. An offload goes with an archive or a title, but not
/// with a delete, nor for a session that is kept in place of its duplicate.
pub fn propose(rules: &Rules, around: &Surroundings<'_>, proposals: &mut Proposals) {
    let rows = || around.plan.iter().chain(&proposals.changes);
    let is_settled = |row: &&Change| row.action.removes_session() || row.author != Author::Tidy;
    let keepers = rows().filter_map(|row| row.keeper.clone());
    let settled: HashSet<Key> =
        rows().filter(is_settled).map(|row| row.key.clone()).chain(keepers).collect();
    for session in
        around.offloadable.iter().filter(|it| it.vaulted.is_none() && !settled.contains(&it.key))
    {
        let bytes = session.measure.as_ref().map_or(0, |measure| measure.bytes);
        if bytes < LARGE_BYTES || !rules.is_stale(session.last_active, around.now) {
            continue;
        }
        let idle = around.now.since(session.last_active).as_secs() / DAY.as_secs();
        let why = format!(
            "{}, and no activity for {}",
            format::size(bytes),
            format::count(idle as usize, "day")
        );
        let change = proposal(session, Action::Offload, Kind::Large, &why);
        match (around.spare)(session) {
            None => proposals.changes.push(change),
            Some(_) if proposals.spared.iter().any(|(it, _)| it.key == session.key) => {}
            Some(why) => proposals.spared.push((change, why)),
        }
    }
}
