//! A dry run's result: its rows, and what a commit needs to know of each.

use super::report::{Commit, Row};
use crate::journal::{Backend, Status, Step};
use crate::session::{Action, Change, Error, Fingerprint, Session, StoreId};

/// Whether deletes go ahead on sessions that are only perhaps open. It belongs to one dry run and
/// its commit, and is never written into the plan's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Force {
    No,
    Deletes,
}

#[derive(Clone, Debug)]
pub struct DryRun {
    pub rows: Vec<Row>,
    /// The commit that this would undo.
    pub undoes: Option<Commit>,
    /// In step with `rows`.
    pub(super) items: Vec<Item>,
    pub(super) from_plan: bool,
    pub force: Force,
}

/// What a commit needs to know of one row.
#[derive(Clone, Debug)]
pub(super) struct Item {
    /// As the plan has it. The row's copy shows the session as it now is.
    pub staged: Change,
    /// The step that it takes back.
    pub reverses: Option<Step>,
    /// A fingerprint of the session's state. A commit applies the row only if it still matches.
    pub state: Option<Fingerprint>,
    pub backend: Backend,
    /// As its store has it.
    pub session: Option<Session>,
    /// The sessions that its delete takes along.
    pub others: Vec<Session>,
    /// It undoes the restore of a pin's own safety copy, so that pin does not hold it back.
    pub despite_pin: bool,
    pub has_content: bool,
    pub guessed_live: bool,
    pub refused_by_store: bool,
}

impl Item {
    pub fn new(staged: Change, reverses: Option<Step>) -> Self {
        Self {
            staged,
            reverses,
            state: None,
            backend: Backend::Nothing,
            session: None,
            others: Vec::new(),
            despite_pin: false,
            has_content: false,
            guessed_live: false,
            refused_by_store: false,
        }
    }
}

impl DryRun {
    pub(super) fn new(items: Vec<Item>, from_plan: bool) -> Self {
        let rows = items.iter().map(|item| Row {
            change: item.staged.clone(),
            status: Status::Ready,
            detail: String::new(),
        });
        Self { rows: rows.collect(), undoes: None, items, from_plan, force: Force::No }
    }

    pub fn ready(&self) -> usize {
        self.rows.iter().filter(|row| row.status == Status::Ready).count()
    }

    /// Whether a ready delete takes anything that was said.
    pub fn deletes_content(&self) -> bool {
        self.doomed().any(|item| item.has_content)
    }

    /// Whether a delete is blocked by nothing firmer than a guess that its session is open.
    pub fn has_live_guess(&self) -> bool {
        self.items.iter().any(|item| item.guessed_live)
    }

    /// The sessions that ready deletes would take.
    pub fn doomed_sessions(&self) -> impl Iterator<Item = &Session> {
        self.doomed().flat_map(|item| item.session.iter().chain(&item.others))
    }

    /// The changes as the plan has them, with their rows.
    pub fn staged(&self) -> impl Iterator<Item = (&Change, &Row)> {
        self.items.iter().map(|item| &item.staged).zip(&self.rows)
    }

    pub(super) fn doomed(&self) -> impl Iterator<Item = &Item> {
        let ready =
            self.items.iter().zip(&self.rows).filter(|(_, row)| row.status == Status::Ready);
        ready.map(|(item, _)| item).filter(|item| item.staged.action == Action::Delete)
    }

    pub(super) fn forced(mut self, force: Force) -> Self {
        let deletes = self.rows.iter_mut().filter(|row| row.change.action.needs_closed_session());
        deletes.for_each(|row| row.change.force |= force == Force::Deletes);
        Self { force, ..self }
    }

    /// The stores that ready rows touch, each with those rows' positions.
    pub(super) fn ready_by_store(&self) -> Vec<(StoreId, Vec<usize>)> {
        let mut stores: Vec<(StoreId, Vec<usize>)> = Vec::new();
        for (at, row) in self.rows.iter().enumerate().filter(|(_, row)| row.status == Status::Ready)
        {
            match stores.iter_mut().find(|(store, _)| *store == row.change.key.store) {
                Some((_, positions)) => positions.push(at),
                None => stores.push((row.change.key.store.clone(), vec![at])),
            }
        }
        stores
    }

    pub(super) fn block(&mut self, at: usize, error: &Error) {
        (self.rows[at].status, self.rows[at].detail) = (Status::Blocked, error.to_string());
    }
}
