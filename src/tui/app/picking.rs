//! The picker: the same screen, always typing, where Enter chooses sessions for the caller.

use std::collections::HashMap;
use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::{App, Exit, Pane};
use crate::library::{Library, OutOfView, Query, Ranking, Results, Sort};
use crate::session::{Progress, Result, Session};
use crate::tui::jobs::Lane;
use crate::tui::keys::Command;
use crate::tui::layout::Motion;

pub enum Picking {
    /// From the whole library. The marked ones are kept in the order of marking.
    Several { marked: Vec<Arc<Session>> },
    /// From a few candidates.
    OneOf { about: String, sessions: Arc<[Arc<Session>]> },
}

/// What the list is drawn from.
pub(super) enum Source {
    Library,
    Candidates(Arc<[Arc<Session>]>),
}

impl Source {
    pub fn search(
        &self,
        library: &Library,
        text: &str,
        ranking: Ranking,
        sort: Sort,
        progress: &Progress,
    ) -> Result<Results> {
        let environment = library.environment();
        let query = Query::parse(text, environment)?;
        let Self::Candidates(candidates) = self else {
            return library.search_by(ranking, &query, sort, progress);
        };
        let query = query.and("is", "any", environment)?.and("profile", "*", environment)?;
        let results = library.search_by(ranking, &query, sort, progress)?;
        let found: HashMap<_, _> = results.hits.iter().map(|hit| (&hit.session.key, hit)).collect();
        let hits =
            candidates.iter().filter_map(|it| Some((*found.get(&it.key)?).clone())).collect();
        Ok(Results {
            hits,
            in_scope: candidates.len(),
            out_of_view: OutOfView::default(),
            ..results
        })
    }
}

/// The keys that pickers such as fzf have taught, where the keymap has no use for them.
pub(super) fn customary(key: KeyEvent) -> Option<Command> {
    match (key.modifiers, key.code) {
        (KeyModifiers::CONTROL, KeyCode::Char('j')) => Some(Command::Accept),
        (KeyModifiers::CONTROL, KeyCode::Char('g')) => Some(Command::Cancel),
        (_, KeyCode::BackTab) => Some(Command::PreviousPane),
        _ => None,
    }
}

impl App {
    pub(super) fn source(&self) -> Source {
        match &self.picking {
            Some(Picking::OneOf { sessions, .. }) => Source::Candidates(Arc::clone(sessions)),
            Some(Picking::Several { .. }) | None => Source::Library,
        }
    }

    pub fn has_candidates(&self) -> bool {
        matches!(self.picking, Some(Picking::OneOf { .. }))
    }

    /// Runs a command that means something else in the picker, and says whether it was one.
    pub(super) fn run_in_picker(&mut self, command: Command) -> bool {
        match command {
            _ if self.picking.is_none() => return false,
            Command::Accept => self.choose_sessions(),
            Command::Cancel => self.leave(Exit::Quit),
            Command::Complete => self.mark_and_move(1),
            Command::PreviousPane => self.mark_and_move(-1),
            _ => return false,
        }
        true
    }

    /// Whether the command needs rows that may still come.
    pub(super) fn picker_waits(&self, command: Command) -> bool {
        let list = &self.list;
        let may_yet_match = list.hits.is_empty()
            && list.is_partly_indexed()
            && list.query.needs_index()
            && [Lane::Index, Lane::Search].iter().any(|&lane| self.jobs.is_pending(lane));
        self.picking.is_some()
            && matches!(command, Command::Accept | Command::Complete | Command::PreviousPane)
            && (self.is_awaiting_rows() || (may_yet_match && self.marks.is_empty()))
    }

    fn choose_sessions(&mut self) {
        let chosen: Vec<_> = match &self.picking {
            Some(Picking::Several { marked }) if !marked.is_empty() => marked.clone(),
            _ => self.list.current().cloned().into_iter().collect(),
        };
        if !chosen.is_empty() {
            self.leave(Exit::Chosen(chosen));
        }
    }

    fn mark_and_move(&mut self, rows: isize) {
        let (row, current) = (self.list.cursor.index, self.list.current().cloned());
        if let (Some(Picking::Several { marked }), Some(session)) = (&mut self.picking, current) {
            match self.marks.contains(&session.key) {
                true => marked.retain(|it| it.key != session.key),
                false => marked.push(session),
            }
            self.toggle_mark();
            self.list.cursor.index = row;
        }
        self.go(Pane::List, Motion::Rows(rows));
    }
}
