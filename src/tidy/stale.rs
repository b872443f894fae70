//! Sessions that nobody has touched for a long time, and which of them are worth keeping.

use std::collections::HashSet;

use super::proposer::{Proposer, proposal};
use super::{Find, Kind, Rules, Surroundings};
use crate::session::{Action, DAY, Session, TitleOrigin, format};

pub fn propose(proposer: &mut Proposer<'_>, rules: &Rules) {
    let around = proposer.around;
    let parents: HashSet<String> =
        around.library.iter().filter_map(|it| it.forked_from()).collect();
    let spares_useful = !rules.finds.contains(&Find::Stale);
    for at in proposer.staying(|entry| rules.is_stale(entry.session.last_active, around.now)) {
        let session = proposer.session(at);
        let idle = around.now.since(session.last_active).as_secs() / DAY.as_secs();
        let why = format!("no activity for {}", format::count(idle as usize, "day"));
        let change = proposal(session, Action::Archive, Kind::Stale, &why);
        let has_forks = parents.contains(&session.key.to_string());
        match spares_useful.then(|| uses(session, has_forks, around)).flatten() {
            Some(uses) if !session.archived => {
                proposer.spare(at, change, format!("stale, but {uses}"))
            }
            _ => _ = proposer.offer_unless_kept(at, change, None),
        }
    }
}

/// Why a session may be wanted again, if it may.
fn uses(session: &Session, has_forks: bool, around: &Surroundings<'_>) -> Option<String> {
    let measure = session.measure.as_ref()?;
    // An agent takes any title from outside for the user's, a scheduler's and a tidy's too.
    let is_named = session.title.is_some()
        && session.title_origin == TitleOrigin::User
        && session.job.is_none()
        && around.titled.get(&session.key) != session.title.as_ref();
    let uses = [
        (measure.has_decision, "it reached a decision"),
        (measure.has_changed_files, "it changed files"),
        (is_named, "you named it"),
        (has_forks, "it has forks"),
    ];
    let uses: Vec<&str> = uses.into_iter().filter(|(holds, _)| *holds).map(|(_, it)| it).collect();
    (!uses.is_empty()).then(|| uses.join(", and "))
}
