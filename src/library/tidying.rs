//! Tidying and statistics.

mod amending;

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry as Slot;
use std::sync::Arc;

use super::reading::unreadable;
use super::{Library, Purpose, Selected, Selection, Selector, Staged, Status};
use crate::session::{Action, Author, Change, Error, Key, Progress, Result, Session, Time};
use crate::store::Access;
pub use crate::tidy::stats::{Group, Period, Stats, StatsTable, Totals};
use crate::tidy::{self, IndexedSession, Proposals, Surroundings};
pub use crate::tidy::{Comparison, Find, Job, Rules, Side, group_runs};

#[derive(Clone)]
pub struct Tidied {
    /// How many sessions the query selected.
    pub examined: usize,
    pub staged: Staged,
    pub warnings: Vec<String>,
}

impl Library {
    /// Stages a cleanup of what the query selects, or with none of all that is listed. If it is
    /// cancelled, nothing is staged.
    pub fn tidy(&self, typed: &str, rules: &Rules, progress: &Progress) -> Result<Tidied> {
        let Selected { sessions, warnings: selection_warnings, .. } =
            self.select(&Selector::Listed(typed.into()), Purpose::Change, progress)?;
        let offloadable = match rules.finds.contains(&Find::Large) && self.is_vault_on() {
            true => self.offloadable(typed, progress)?,
            false => Vec::new(),
        };
        let Proposals { changes, mut spared, warnings } =
            self.proposals((&sessions, &offloadable), rules, &self.plan()?, progress)?;
        let mut staged = self.stage(changes, Selection::Bulk)?;
        staged.spared.append(&mut spared);
        Ok(Tidied {
            examined: sessions.len(),
            staged,
            warnings: [selection_warnings, warnings].concat(),
        })
    }

    /// Archived and hidden sessions count too, as they take space. It stages nothing.
    pub fn stats(&self, typed: &str, progress: &Progress) -> Result<Stats> {
        let selector = Selector::Listed(typed.into());
        let Selected { sessions, warnings: selection_warnings, .. } =
            self.select(&selector, Purpose::Count, progress)?;
        let mut rules = Rules::usual(&self.environment.settings);
        rules.finds.retain(|&find| find != Find::Titles);
        let mut tidied = self.select(&selector, Purpose::Read, progress)?.sessions;
        tidied.retain(|session| self.planner().vet(Change::new(session, Action::Archive)).is_ok());
        let offloadable = self.offloadable(typed, progress)?;
        let Proposals { changes, warnings, .. } =
            self.proposals((&tidied, &offloadable), &rules, &[], progress)?;
        Ok(Stats {
            warnings: [selection_warnings, warnings].concat(),
            is_vault_on: self.is_vault_on(),
            disk: self.disk_use(),
            ..Stats::of(&sessions, &changes, &self.environment)
        })
    }

    /// For each change, the scheduled job that its session is a run of.
    pub fn jobs_of<'a>(&self, changes: impl Iterator<Item = &'a Change>) -> Vec<Option<Job>> {
        // Without the catalog, a plan is merely shown row by row.
        let view = self.view().ok();
        changes.map(|change| Job::of(view.as_ref()?.get(&change.key)?.0)).collect()
    }

    /// The sessions that could be offloaded to the vault, archived ones too.
    fn offloadable(&self, typed: &str, progress: &Progress) -> Result<Vec<Arc<Session>>> {
        self.index(progress)?;
        let mut sessions =
            self.select(&Selector::Listed(typed.into()), Purpose::Count, progress)?.sessions;
        sessions
            .retain(|it| self.store(&it.key.store).is_ok_and(|it| it.access() == Access::Current));
        let left_out = self.left_out(progress)?;
        sessions.retain(|session| !left_out.has(session));
        Ok(sessions)
    }

    fn proposals(
        &self,
        (sessions, offloadable): (&[Arc<Session>], &[Arc<Session>]),
        rules: &Rules,
        plan: &[Change],
        progress: &Progress,
    ) -> Result<Proposals> {
        let entries = self.rebuilding_if_damaged(|| self.entries(sessions, progress))?;
        let unread = sessions.len() - entries.len();
        let (view, readers) = (self.view()?, RefCell::new(HashMap::new()));
        let read = |session: &Session, depth| {
            let store = self.store(&session.key.store)?;
            let mut readers = readers.borrow_mut();
            let reader = match readers.entry(store.id()) {
                Slot::Occupied(open) => open.into_mut(),
                Slot::Vacant(slot) => slot.insert(store.reader()?),
            };
            reader.transcript(session, depth).map_err(|cause| unreadable(store, cause))
        };
        let planner = self.planner();
        let (kept, titled) = self.earlier_tidies(rules);
        let around = Surroundings {
            library: &view.sessions,
            offloadable,
            plan,
            kept: &kept,
            titled: &titled,
            now: self.now(),
            read: &read,
            spare: &|session| planner.spare(session, &Change::new(session, Action::Archive)),
            progress,
        };
        let mut proposals = tidy::propose(entries, rules, &around)?;
        if progress.is_cancelled() {
            return Err(Error::refused("cancelled; nothing was staged"));
        }
        if unread > 0 {
            let unread = crate::session::format::count(unread, "session");
            proposals.warnings.push(format!("left alone, as not yet read: {unread}"));
        }
        Ok(proposals)
    }

    /// When recent tidies chose each session over its duplicates, and the titles that tidies gave.
    /// Being chosen counts as activity, so such a session is not called stale soon afterwards.
    fn earlier_tidies(&self, rules: &Rules) -> (HashMap<Key, Time>, HashMap<Key, String>) {
        let (mut kept, mut titled) = (HashMap::new(), HashMap::new());
        // A damaged journal has been reported, and stops any commit.
        let oldest_first = self.log().unwrap_or_default().into_iter().rev();
        for commit in oldest_first.filter(|commit| commit.undoes.is_none() && !commit.undone) {
            let is_recent = !rules.is_stale(commit.time, self.now());
            for row in commit.rows.into_iter().filter(|row| row.status == Status::Applied) {
                let Change { key, action, keeper, author, .. } = row.change;
                kept.extend(keeper.filter(|_| is_recent).map(|keeper| (keeper, commit.time)));
                let title = action.new_title().filter(|_| author == Author::Tidy);
                titled.extend(title.map(|title| (key, title.to_owned())));
            }
        }
        (kept, titled)
    }

    /// Those sessions whose text the catalog holds as it now is.
    fn entries(
        &self,
        sessions: &[Arc<Session>],
        progress: &Progress,
    ) -> Result<Vec<IndexedSession>> {
        self.index(progress)?;
        let view = self.view()?;
        let listed = sessions.iter().filter_map(|session| view.get(&session.key));
        let (sessions, numbers): (Vec<_>, Vec<_>) = listed.filter(|(s, _)| s.is_indexed()).unzip();
        let hashed = sessions.into_iter().zip(self.catalog.min_hashes(&numbers)?);
        let entry = |(session, found): (&Arc<Session>, Option<_>)| {
            found.map(|(min_hash, goal)| IndexedSession {
                session: session.clone(),
                min_hash,
                goal,
            })
        };
        Ok(hashed.filter_map(entry).collect())
    }
}
