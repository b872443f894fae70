//! Which sessions need a title, and a title for each that no other has.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::proposer::{Proposer, proposal};
use super::{Kind, vocabulary};
use crate::session::label::twins;
use crate::session::{
    Action, Change, Depth, Key, Result, Session, StoreId, SummaryDraft, prose, text,
};

/// By store, the titles in use, in lower case, each with a session that holds it. "Notes #2" takes
/// "Notes" too, as it would answer to it.
#[derive(Default)]
pub struct TakenTitles<'a>(HashMap<(&'a StoreId, String), &'a Key>);

impl<'a> TakenTitles<'a> {
    pub fn of(library: &'a [Arc<Session>], plan: &'a [Change]) -> Self {
        let mut taken = Self::default();
        for change in plan {
            change.action.new_title().inspect(|title| taken.add(&change.key, title));
        }
        for session in library {
            session.titles().for_each(|title| taken.add(&session.key, title));
        }
        taken
    }

    /// The first of these that no other session has, which is then this one's.
    pub fn claim(
        &mut self,
        key: &'a Key,
        mut titles: impl Iterator<Item = String>,
    ) -> Option<String> {
        let holder = |title: &str| self.0.get(&(&key.store, title.to_lowercase())).copied();
        let title = titles.find(|title| holder(title).is_none_or(|holder| holder == key))?;
        self.add(key, &title);
        Some(title)
    }

    fn add(&mut self, key: &'a Key, title: &str) {
        let title = title.to_lowercase();
        let names = title.match_indices(" #").map(|(at, _)| &title[..at]).chain([&title[..]]);
        self.0.extend(names.map(|name| ((&key.store, name.to_owned()), key)));
    }
}

pub(super) fn propose(proposer: &mut Proposer<'_>) -> Result<()> {
    let around = proposer.around;
    let renames = around.plan.iter().filter(|c| matches!(c.action, Action::Rename { .. }));
    let renamed: HashSet<&Key> = renames.map(|change| &change.key).collect();
    let lacking = proposer.staying(|entry| {
        super::lacks_title(&entry.session) && !renamed.contains(&entry.session.key)
    });
    let mut drafts = Vec::new();
    for (done, &at) in lacking.iter().enumerate() {
        proposer.step("writing titles", done, lacking.len())?;
        drafts.extend(label(proposer, at).map(|label| (at, label)));
    }
    if drafts.is_empty() {
        return Ok(());
    }

    let mut taken = TakenTitles::of(around.library, around.plan);
    let mut counts: HashMap<String, usize> = HashMap::new();
    drafts.iter().for_each(|(_, made)| *counts.entry(made.to_lowercase()).or_default() += 1);
    for (at, made) in &drafts {
        let (at, session) = (*at, proposer.session(*at));
        // Twins that are leaving the list need not be told from it.
        let distinct =
            session.distinct_label.as_deref().filter(|_| counts[&made.to_lowercase()] > 1);
        // The next run of a job will want the same title.
        let lacks_date = session.job.is_some() && distinct.is_none();
        let titles = twins::variants(session, distinct.unwrap_or(made)).skip(lacks_date.into());
        let Some(title) = taken.claim(&session.key, titles) else { continue };
        let why = match &session.title {
            Some(old) => format!("{} says nothing of it", text::quoted(old)),
            None => "it has none".into(),
        };
        let rename = Action::Rename { new_title: Some(title) };
        proposer.offer(at, proposal(session, rename, Kind::Title, &why));
    }
    Ok(())
}

/// The label made for it, if that is worth a title. The catalog has none behind a title that is merely vague.
fn label(proposer: &mut Proposer<'_>, at: usize) -> Option<String> {
    let session = proposer.session(at);
    let made = match session.needs_label() {
        true => session.opening()?.to_owned(),
        false => {
            let summary = SummaryDraft::from(&proposer.read(at, Depth::Said)?);
            summary.label(session.branch.as_deref())?.text
        }
    };
    let is_command = made.starts_with('/') && !made.contains(' ');
    let says_nothing =
        is_command || prose::vocabulary::substance(&made) == 0 || prose::is_bare(&made);
    (!says_nothing && !vocabulary::is_placeholder(&made)).then_some(made)
}
