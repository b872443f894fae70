//! Changes to a thread that stays in the store: its name, its pin, and whether it is archived.
//!
//! An edit moves files, then sets cells, then changes the index. Its first step decides it: once
//! that shows, the rest is finished, and every step is safe to repeat.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::index::{self, Index};
use super::listing::Family;
use super::open_home::OpenHome;
use super::rollout::Name;
use super::state::{PINNED, SECTION, StateDatabase, THREADS};
use crate::disk;
use crate::session::{Error, Result, Session, SessionId};
use crate::store::Refusal;
use crate::store::rows::{Column, Value};

/// Codex leaves this much room between the threads of a section.
const SECTION_STEP: i64 = 1_000_000;

/// Part of undo records.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Edit {
    /// The session, then the sub-agents whose files move with it.
    pub threads: Vec<SessionId>,
    moves: Vec<(Name, Name)>,
    cells: Vec<Cell>,
    added_lines: Vec<String>,
    removed_lines: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Cell {
    thread: SessionId,
    column: String,
    before: Value,
    after: Value,
}

impl Edit {
    pub fn rename(
        open_home: &OpenHome<'_>,
        session: &Session,
        title: Option<&str>,
        earlier: Option<&Self>,
    ) -> Result<Self> {
        let (thread, mut edit) = (&session.id, Self::of(session));
        if let Some((row, state)) = open_home.row(thread)?.zip(open_home.state()?) {
            let title = title.map(Value::text);
            if row.is_paginated
                || state.cell(thread, "name")?.is_some_and(|name| name != Value::Null)
            {
                edit.set(open_home, thread, "name", title.clone().unwrap_or(Value::Null))?;
            }
            if !row.is_paginated {
                let prompt = state.cell(thread, "first_user_message")?;
                edit.set(open_home, thread, "title", title.or(prompt).unwrap_or(Value::text("")))?;
            }
        }
        match (earlier, title) {
            (Some(earlier), _) if earlier.is_last_naming(open_home.index()?) => {
                edit.added_lines.clone_from(&earlier.removed_lines);
                edit.removed_lines.clone_from(&earlier.added_lines);
            }
            (_, Some(title)) => {
                edit.added_lines.push(index::line(
                    thread,
                    title,
                    open_home.store.environment.now(),
                ));
            }
            // Codex passes over a line with an empty name.
            (_, None) => edit.removed_lines = open_home.index()?.lines(thread),
        }
        Ok(edit.restoring(earlier))
    }

    fn is_last_naming(&self, index: &Index) -> bool {
        self.threads.first().is_some_and(|thread| index.lines(thread).ends_with(&self.added_lines))
    }

    pub fn pin(
        open_home: &OpenHome<'_>,
        session: &Session,
        pinned: bool,
        earlier: Option<&Self>,
    ) -> Result<Self> {
        let (thread, mut edit) = (&session.id, Self::of(session));
        let Some((_, state)) = open_home.row(thread)?.zip(open_home.state()?) else {
            return Err(Error::refused("Codex has no row for it that could hold the pin")
                .hint("tag it instead, or open it once in Codex"));
        };
        let in_section = state.cell(thread, SECTION)? == Some(Value::text(PINNED));
        if pinned != in_section && state.has_pins() {
            let sql = format!(
                "SELECT coalesce(max(section_position), 0) FROM {THREADS} WHERE {SECTION} = ?"
            );
            let last: i64 = state.connection.query_row(&sql, [PINNED], |row| row.get(0))?;
            for (column, value) in [
                (SECTION, Value::text(PINNED)),
                ("section_position", Value::Integer(last.saturating_add(SECTION_STEP))),
                (
                    "section_entered_at_ms",
                    Value::Integer(open_home.store.environment.now().0 / 1000),
                ),
            ] {
                edit.set(open_home, thread, column, if pinned { value } else { Value::Null })?;
            }
        }
        // The releases before sections had a flag.
        if !pinned || !state.has_pins() {
            edit.set(open_home, thread, "is_pinned", Value::Integer(pinned.into()))?;
        }
        Ok(edit.restoring(earlier))
    }

    pub fn archive(
        open_home: &OpenHome<'_>,
        family: &Family,
        archived: bool,
        earlier: Option<&Self>,
    ) -> Result<Self> {
        let (store, mut edit) = (open_home.store, Self::default());
        let origin =
            |name: &Name| Some(earlier?.moves.iter().find(|(_, to)| to == name)?.0.clone());
        for (files, thread) in family.threads.iter().zip(family.thread_ids()) {
            // An undo leaves alone a sub-agent that the earlier change did not move.
            if !edit.threads.is_empty()
                && earlier.is_some_and(|edit| !edit.threads.contains(&thread))
            {
                continue;
            }
            let moving = files.iter().filter(|file| file.name.is_archived() != archived);
            let moves: Vec<_> = moving
                .map(|file| {
                    (
                        file.name.clone(),
                        origin(&file.name).unwrap_or_else(|| file.name.placed(archived)),
                    )
                })
                .collect();
            if let Some((_, to)) = moves.first().filter(|(from, _)| *from == files[0].name) {
                let path = to.plain_path(&store.home);
                let now = Value::Integer(store.environment.now().0 / 1_000_000);
                edit.set(open_home, &thread, "archived", Value::Integer(archived.into()))?;
                edit.set(
                    open_home,
                    &thread,
                    "archived_at",
                    if archived { now } else { Value::Null },
                )?;
                edit.set(open_home, &thread, "rollout_path", Value::text(&path.to_string_lossy()))?;
            }
            if !moves.is_empty() || edit.threads.is_empty() {
                edit.threads.push(thread);
            }
            edit.moves.extend(moves);
        }
        store.lock_all(&edit.threads)?;
        for (from, to) in &edit.moves {
            let (from, to) = (store.home.join(from.path()), store.home.join(to.path()));
            if to.symlink_metadata().is_ok() {
                return Err(Error::refused(format!("{} is in the way", to.display()))
                    .hint("remove one of the two copies"));
            }
            disk::require_writable(disk::folder_of(&from))?;
            disk::require_writable(&to)?;
        }
        Ok(edit.restoring(earlier))
    }

    fn of(session: &Session) -> Self {
        Self { threads: vec![session.id.clone()], ..Self::default() }
    }

    /// Does nothing where the thread has no row, or the table no such column.
    fn set(
        &mut self,
        open_home: &OpenHome<'_>,
        thread: &SessionId,
        column: &str,
        after: Value,
    ) -> Result<()> {
        if let Some((_, state)) = open_home.row(thread)?.zip(open_home.state()?)
            && let Some(before) = state.cell(thread, column)?
        {
            self.cells.push(Cell { thread: thread.clone(), column: column.into(), before, after });
        }
        Ok(())
    }

    /// Gives each cell that is as the earlier edit left it the very value that it had before.
    fn restoring(mut self, earlier: Option<&Self>) -> Self {
        for cell in &mut self.cells {
            let is_same = |old: &&Cell| {
                (&old.thread, &old.column, &old.after) == (&cell.thread, &cell.column, &cell.before)
            };
            if let Some(old) = earlier.and_then(|earlier| earlier.cells.iter().find(is_same)) {
                cell.after = old.before.clone();
            }
        }
        self.cells.retain(|cell| cell.before != cell.after);
        self
    }

    pub fn has_cells(&self) -> bool {
        !self.cells.is_empty()
    }

    pub fn moves_files(&self) -> bool {
        !self.moves.is_empty()
    }

    /// Whether it takes the thread out of a section that the user made.
    pub fn leaves_section(&self) -> bool {
        let is_own = |value: &Value| value.as_str().is_some_and(|section| section != PINNED);
        self.cells.iter().any(|cell| cell.column == SECTION && is_own(&cell.before))
    }

    /// Moves the files and sets the cells, under the write lock if there is a database.
    pub fn begin(&self, home: &Path, state: Option<&StateDatabase>) -> Result<()> {
        let is_missing = |(from, _): &(Name, Name)| !home.join(from.path()).exists();
        if self.moves.iter().any(is_missing) || self.unset(state)?.len() < self.cells.len() {
            return Err(Refusal::Changed.into());
        }
        self.set_cells(state)?;
        let moved = move_all(home, self.moves.iter().map(|(from, to)| (from, to)));
        moved.or_else(|error| {
            move_all(home, self.moves.iter().rev().map(|(from, to)| (to, from))).and(Err(error))
        })
    }

    pub fn has_begun(&self, open_home: &OpenHome<'_>) -> Result<bool> {
        if let Some((from, to)) = self.moves.first() {
            let exists = |name: &Name| open_home.store.home.join(name.path()).exists();
            return Ok(exists(to) && !exists(from));
        }
        if let Some(cell) = self.cells.first() {
            let now = open_home.state()?.map(|state| state.cell(&cell.thread, &cell.column));
            return Ok(now.transpose()?.flatten().as_ref() == Some(&cell.after));
        }
        let index = open_home.index()?;
        let lines = self.threads.first().map(|thread| index.lines(thread)).unwrap_or_default();
        Ok(self.added_lines.iter().all(|line| lines.contains(line))
            && !self.removed_lines.iter().any(|line| lines.contains(line)))
    }

    pub fn finish_files(&self, home: &Path) -> Result<()> {
        move_all(home, self.moves.iter().map(|(from, to)| (from, to)))?;
        index::edit(home, &self.added_lines, &self.removed_lines)
    }

    /// Whether some cell is still as it was before.
    pub fn lacks_cells(&self, state: Option<&StateDatabase>) -> Result<bool> {
        Ok(!self.unset(state)?.is_empty())
    }

    fn unset(&self, state: Option<&StateDatabase>) -> Result<Vec<&Cell>> {
        let mut unset = Vec::new();
        for (cell, state) in self.cells.iter().filter_map(|cell| Some((cell, state?))) {
            if state.cell(&cell.thread, &cell.column)?.as_ref() == Some(&cell.before) {
                unset.push(cell);
            }
        }
        Ok(unset)
    }

    pub fn set_cells(&self, state: Option<&StateDatabase>) -> Result<()> {
        for (cell, state) in self.unset(state)?.into_iter().filter_map(|cell| Some((cell, state?)))
        {
            let column = Column { table: THREADS, name: &cell.column };
            column.set(&state.connection, &cell.thread, &cell.after)?;
        }
        Ok(())
    }
}

/// Renames each file that is there to a place that is free. A file keeps its time.
fn move_all<'a>(home: &Path, moves: impl Iterator<Item = (&'a Name, &'a Name)>) -> Result<()> {
    for (from, to) in moves.map(|(from, to)| (home.join(from.path()), home.join(to.path()))) {
        if from.exists() && to.symlink_metadata().is_err() {
            to.parent().map_or(Ok(()), disk::make_folder)?;
            std::fs::rename(&from, &to).map_err(|cause| Error::file("move", &from, &cause))?;
            disk::fail_point("file-moved");
        }
    }
    Ok(())
}
