//! Takes a session's rows out of the store, and puts them back.
//!
//! The index triggers look a message's session up, so a session's row is inserted before its
//! messages and deleted after them. A session too large for one hold of the write lock is hidden
//! and then moved a slice at a time. If that is interrupted, it is made whole again. The runtime's
//! ledger moves in the same slices.

use std::collections::HashSet;
use std::path::Path;

use super::contents::{self, Contents};
use super::record::{Manifest, RowName};
use super::{Database, cells, gateway, ledger, live, nul_bytes, renumber, titles};
use crate::disk;
use crate::session::{Error, Order, Result, SessionId, format};
use crate::store::Refusal;
use crate::store::rows::{Clash, Reference, SavedRow, Table, Value};
use crate::store::sqlite::{Pacer, quote};

/// Triggers fill these in on insert. Setting them again fires nothing.
const FILLED_IN: [&str; 3] = ["message_uid", "display_order", "display_identity"];

/// Ledger rows are quick to write, so without a limit a transaction could take too long to flush.
const SLICES_TO_A_COMMIT: usize = 16;

const PARENT: &str = "parent_session_id";
const REVISION: &str = "transcript_revision";
/// This file is in a record's folder for as long as its session may be half moved. The store alone
/// cannot tell, since Hermes may rewrite the half that it sees.
pub const UNDER_WAY: &str = "under-way";

pub struct Rows<'a> {
    pub database: &'a Database<'a>,
    pub manifest: &'a Manifest,
    pub contents: &'a Contents,
    pub folder: &'a Path,
}

/// Whether the store has this row, and not another with the same id.
pub fn is_present(database: &Database<'_>, row: &RowName) -> Result<bool> {
    Ok(cells::read(database, &row.id, "id")?
        .is_some_and(|(started_at, _)| started_at == row.started_at))
}

/// Refuses if Hermes has a row by one of these ids, and says what that row holds.
pub fn require_ids_free(database: &Database<'_>, rows: &[RowName]) -> Result<()> {
    for row in rows {
        if let Some((_, source)) = cells::read(database, &row.id, "source")? {
            let held =
                contents::tally(database, std::slice::from_ref(row))?.rows.unsigned_abs() as usize;
            let (source, held) =
                (source.as_str().unwrap_or("unknown"), format::count(held, "message"));
            let message =
                format!("Hermes has a session {} again, from source {source}, with {held}", row.id);
            return Err(Error::refused(message).hint("try again"));
        }
    }
    Ok(())
}

/// Removes several small sessions or none. Hermes's indexes write a segment for every statement,
/// and merging those is most of what a delete costs.
pub fn remove_together(sessions: &[Rows<'_>], references: &[Reference]) -> Result<()> {
    let whole: Vec<_> =
        sessions.iter().map(|rows| (rows, &rows.contents.messages.rows[..])).collect();
    whole.iter().try_for_each(|(rows, all)| rows.require_removable(references, all, all, false))?;
    delete_messages(&whole)?;
    sessions.iter().try_for_each(Rows::delete_sessions)
}

/// Puts back several small sessions or none, for the same reason. Their messages have the same
/// columns, and they have no ledger.
pub fn insert_together(sessions: &[Rows<'_>]) -> Result<()> {
    let Some(first) = sessions.first() else { return Ok(()) };
    sessions.iter().try_for_each(Rows::insert_sessions)?;
    let all = sessions.iter().flat_map(|rows| &rows.contents.messages.rows);
    let mut messages: Vec<_> = all.cloned().collect();
    // The indexes also start a segment whenever an id is lower than the one before.
    messages.order_by_key(|row| row.rowid);
    first.contents.messages.insert(&first.database.connection, &messages, Clash::Fail)?;
    sessions.iter().try_for_each(|rows| {
        rows.cut_again(&rows.contents.messages.rows)?;
        rows.finish_insert()
    })
}

pub fn delete_messages(parts: &[(&Rows<'_>, &[SavedRow])]) -> Result<()> {
    let Some((Rows { database, .. }, _)) = parts.first() else { return Ok(()) };
    let mut cut = parts.iter().flat_map(|(rows, messages)| rows.cut_among(messages));
    cut.try_for_each(|id| nul_bytes::before_delete(database, id))?;
    let ids = parts.iter().flat_map(|(_, messages)| messages.iter().filter_map(|row| row.rowid));
    let sql = "DELETE FROM messages WHERE id IN (SELECT value FROM json_each(?))";
    database
        .connection
        .prepare_cached(sql)?
        .execute([serde_json::Value::from_iter(ids).to_string()])?;
    Ok(())
}

impl Rows<'_> {
    /// The outer error is the pacer's.
    pub fn remove(&self, pacer: &mut Pacer<'_>, references: &[Reference]) -> Result<Result<()>> {
        let slices = self.contents.slices();
        let mut turns = self.contents.ledger_slices();
        if let Some(Err(refusal)) =
            self.contents.ledger.as_ref().map(|ledger| ledger.require_removable(self.database))
        {
            return Ok(Err(refusal));
        }
        let (mut left, pieces) = (&self.contents.messages.rows[..], slices.len().max(turns.len()));
        for at in 0..pieces {
            let slice = slices.get(at).copied().unwrap_or_default();
            let done = pacer.piece(|| {
                self.require_removable(references, slice, left, at > 0)?;
                if at == 0 && self.manifest.sliced {
                    self.begin_slices()?;
                }
                delete_messages(&[(self, slice)])?;
                ledger::delete(self.database, &turns.pop().unwrap_or_default())?;
                if at + 1 == pieces { self.delete_sessions() } else { Ok(()) }
            })?;
            if done.is_err() {
                return Ok(done);
            }
            left = &left[slice.len()..];
            self.between_slices(pacer, at)?;
        }
        Ok(Ok(()))
    }

    /// `is_begun` says that earlier slices have gone.
    pub fn require_removable(
        &self,
        references: &[Reference],
        slice: &[SavedRow],
        left: &[SavedRow],
        is_begun: bool,
    ) -> Result<()> {
        let ids = self.manifest.ids();
        self.require_idle(&ids)?;
        self.require_no_gateway(gateway::OR_ARCHIVE)?;
        let is_taken_up = self.contents.ledger.is_none() && ledger::holds(self.database, &ids)?;
        if is_taken_up || !self.is_as_saved(references, &ids, slice, left, is_begun)? {
            return Err(Refusal::Changed.into());
        }
        Ok(())
    }

    /// Compares one slice at a time, as comparing them all would hold the lock for too long.
    fn is_as_saved(
        &self,
        references: &[Reference],
        ids: &[SessionId],
        slice: &[SavedRow],
        left: &[SavedRow],
        is_begun: bool,
    ) -> Result<bool> {
        let numbers: Vec<_> =
            slice.iter().filter_map(|row| row.rowid.map(Value::Integer)).collect();
        let messages = Table::read(&self.database.connection, "messages", "id", &numbers)?;
        let now = Contents::around(self.database, references, ids, messages)?;
        let mut moved = FILLED_IN.to_vec();
        if is_begun {
            moved.extend(self.hiding_column().into_iter().chain([REVISION]));
        }
        Ok(contents::tally(self.database, &self.manifest.rows)? == self.contents.tally(left)
            && self.contents.covers(slice, &now, &moved))
    }

    /// The outer error is the pacer's.
    pub fn insert(&self, pacer: &mut Pacer<'_>) -> Result<Result<()>> {
        let opened = pacer.piece(|| {
            self.require_no_gateway(gateway::AND_RETRY)?;
            self.insert_sessions()?;
            if let Some(ledger) = &self.contents.ledger {
                // An earlier part may have come back by itself, and still be marked as retired.
                let mut ids = self.manifest.ids();
                for row in &self.contents.children {
                    ids.extend(is_present(self.database, row)?.then(|| row.id.clone()));
                }
                ledger.reinstate(self.database, &ids)?;
            }
            if self.manifest.sliced {
                if self.count_messages("true")? > 0 {
                    return Err(Error::failed("newer messages have taken its messages' ids")
                        .hint("try again"));
                }
                renumber::reserve(&self.database.connection, self.manifest.tally.highest_id)?;
                return self.begin_slices();
            }
            self.insert_messages(&self.contents.messages.rows)?;
            self.finish_insert()
        })?;
        if opened.is_err() || !self.manifest.sliced {
            return Ok(opened);
        }
        self.make_whole(pacer)
    }

    /// What follows the messages of a session that is inserted in one piece.
    fn finish_insert(&self) -> Result<()> {
        self.undo_filling_in(&self.contents.messages.rows)?;
        ledger::insert(self.database, &self.contents.ledger_slices().concat())?;
        self.reattach()?;
        self.undo_triggers()
    }

    /// Inserts whichever messages and turns are missing, and shows the session again.
    pub fn make_whole(&self, pacer: &mut Pacer<'_>) -> Result<Result<()>> {
        let mut before = 0;
        for (at, slice) in self.contents.slices().into_iter().enumerate() {
            let done = pacer.piece(|| {
                if self.contents.is_new() {
                    let held = contents::inherited(self.database, &self.manifest.rows[0])?;
                    let rest = slice.get(held.saturating_sub(before)..);
                    return self.insert_messages(rest.unwrap_or_default());
                }
                if at == 0 {
                    // Hermes may have pruned a sub-agent's row meanwhile.
                    let sessions = &self.contents.sessions;
                    sessions.insert(&self.database.connection, &sessions.rows[1..], Clash::Skip)?;
                }
                let mut missing = Vec::new();
                for row in slice {
                    if !self.has_message(row)? {
                        missing.push(row.clone());
                    }
                }
                self.insert_messages(&missing)?;
                self.undo_filling_in(slice)
            })?;
            before += slice.len();
            if done.is_err() {
                return Ok(done);
            }
            self.between_slices(pacer, at)?;
        }
        for (at, slice) in self.contents.ledger_slices().into_iter().enumerate() {
            let done = pacer.piece(|| ledger::insert(self.database, &slice))?;
            if done.is_err() {
                return Ok(done);
            }
            self.between_slices(pacer, at)?;
        }
        pacer.piece(|| {
            self.reattach()?;
            self.undo_triggers()?;
            let (sessions, root) = (&self.contents.sessions, &self.manifest.rows[0]);
            let show = |column| {
                cells::write(
                    self.database,
                    &root.id,
                    column,
                    sessions.cell(&sessions.rows[0], column),
                )
            };
            self.hiding_column().map_or(Ok(()), show)
        })
    }

    /// Whether a move by slices was left unfinished. Hermes's own rewrites take every message.
    pub fn is_half_moved(&self) -> Result<bool> {
        let own = "session_id IN (SELECT value FROM json_each(?1, '$.rows'))";
        Ok(self.folder.join(UNDER_WAY).exists()
            || (1..self.manifest.tally.rows).contains(&self.count_messages(own)?))
    }

    /// How many messages under the saved ids pass this test.
    fn count_messages(&self, test: &str) -> Result<i64> {
        let messages: Vec<_> = self.contents.messages.rows.iter().map(|row| row.rowid).collect();
        let rows: Vec<_> = self.manifest.rows.iter().map(|row| &row.id).collect();
        let lists = serde_json::json!({ "messages": messages, "rows": rows }).to_string();
        let sql = format!(
            "SELECT count(*) FROM messages
             WHERE id IN (SELECT value FROM json_each(?1, '$.messages')) AND {test}"
        );
        Ok(self.database.connection.query_row(&sql, [lists], |row| row.get(0))?)
    }

    pub fn between_slices(&self, pacer: &mut Pacer<'_>, at: usize) -> Result<()> {
        if (at + 1).is_multiple_of(SLICES_TO_A_COMMIT) {
            pacer.finish()?;
        }
        // Two commits early on let a crash test stop a move, and then its recovery.
        if self.manifest.sliced && at < 2 && disk::has_fail_points() {
            pacer.finish()?;
            disk::fail_point("half-moved");
        }
        Ok(())
    }

    fn require_no_gateway(&self, instead: &str) -> Result<()> {
        match self.contents.ledger {
            Some(_) => gateway::require_stopped(self.database.store, instead).map(drop),
            None => Ok(()),
        }
    }

    fn require_idle(&self, ids: &[SessionId]) -> Result<()> {
        let signs = live::signs(self.database)?;
        if let Some(sign) = ids.iter().find_map(|id| signs.get(id)) {
            return Err(Refusal::Live(sign).into());
        }
        for id in ids {
            if cells::read(self.database, id, "pinned")?
                .is_some_and(|(_, pinned)| pinned == Value::Integer(1))
            {
                return Err(Refusal::Pinned.into());
            }
        }
        Ok(())
    }

    pub fn has_message(&self, row: &SavedRow) -> Result<bool> {
        Ok(self
            .database
            .connection
            .prepare_cached("SELECT 1 FROM messages WHERE id = ? AND session_id = ?")?
            .exists((row.rowid, self.contents.messages.cell(row, "session_id")))?)
    }

    fn hiding_column(&self) -> Option<&'static str> {
        ["hidden", "archived"]
            .into_iter()
            .find(|column| self.contents.sessions.position(column).is_some())
    }

    fn begin_slices(&self) -> Result<()> {
        disk::replace(&self.folder.join(UNDER_WAY), b"")?;
        let hide = |column| {
            cells::write(self.database, &self.manifest.rows[0].id, column, &Value::Integer(1))
        };
        self.hiding_column().map_or(Ok(()), hide)
    }

    fn cut_among<'r>(&'r self, rows: &'r [SavedRow]) -> impl Iterator<Item = i64> + 'r {
        rows.iter().filter_map(|row| row.rowid).filter(|id| self.contents.cut_at_nul.contains(id))
    }

    fn delete_sessions(&self) -> Result<()> {
        let connection = &self.database.connection;
        if let Some(ledger) = &self.contents.ledger {
            ledger.retire(self.database, &self.manifest.ids())?;
        }
        let detach =
            "UPDATE sessions SET parent_session_id = NULL WHERE id = ? AND parent_session_id = ?";
        for row in self.contents.children.iter().chain(&self.manifest.rows) {
            connection
                .prepare_cached(detach)?
                .execute((row.id.as_str(), row.parent.as_ref().map(SessionId::as_str)))?;
        }
        for row in self.manifest.rows.iter().rev() {
            connection
                .prepare_cached("DELETE FROM sessions WHERE id = ?")?
                .execute([row.id.as_str()])?;
        }
        Ok(())
    }

    fn insert_sessions(&self) -> Result<()> {
        let Contents { prompts, sessions, .. } = self.contents;
        let connection = &self.database.connection;
        require_ids_free(self.database, &self.manifest.rows)?;
        self.manifest
            .rows
            .iter()
            .filter_map(|row| row.title.as_deref())
            .try_for_each(|title| titles::require_free(self.database, title))?;
        if !prompts.rows.is_empty() {
            prompts.insert(connection, &prompts.rows, Clash::Skip)?;
        }
        let (mut rows, mut to_link) = (sessions.rows.clone(), Vec::new());
        let mut to_come: HashSet<_> = self.manifest.rows.iter().map(|row| &row.id).collect();
        let own = to_come.clone();
        for (name, row) in self.manifest.rows.iter().zip(&mut rows) {
            if let Some((parent, at)) = name.parent.as_ref().zip(sessions.position(PARENT)) {
                if to_come.contains(parent) {
                    to_link.push((&name.id, std::mem::replace(&mut row.values[at], Value::Null)));
                } else if !own.contains(parent)
                    && cells::read(self.database, parent, "id")?.is_none()
                {
                    // Under a parent that is gone, Hermes would not list it.
                    row.values[at] = Value::Null;
                }
            }
            to_come.remove(&name.id);
        }
        sessions.insert(connection, &rows, Clash::Fail)?;
        to_link.iter().try_for_each(|(id, parent)| cells::write(self.database, id, PARENT, parent))
    }

    pub fn insert_messages(&self, rows: &[SavedRow]) -> Result<()> {
        let messages = &self.contents.messages;
        messages.insert(&self.database.connection, rows, Clash::Fail)?;
        if self.contents.is_new() {
            return match self.contents.cut_at_nul.is_empty() {
                true => Ok(()),
                false => nul_bytes::after_copying(self.database, &self.contents.messages, rows),
            };
        }
        self.cut_again(rows)
    }

    /// Cuts the index entries of these restored messages at their NUL, if they were cut before.
    fn cut_again(&self, rows: &[SavedRow]) -> Result<()> {
        self.cut_among(rows).try_for_each(|id| nul_bytes::after_insert(self.database, id))
    }

    pub fn undo_filling_in(&self, rows: &[SavedRow]) -> Result<()> {
        let messages = &self.contents.messages;
        if self.contents.is_new() {
            return Ok(());
        }
        for column in FILLED_IN
            .iter()
            .filter(|c| messages.position(c).is_some() && self.database.schema.messages.has(c))
        {
            let sql = format!(
                "UPDATE messages SET {0} = ?1 WHERE id = ?2 AND {0} IS NOT ?1",
                quote(column)
            );
            let mut statement = self.database.connection.prepare_cached(&sql)?;
            for row in rows {
                statement.execute((messages.cell(row, column), row.rowid))?;
            }
        }
        Ok(())
    }

    /// Brings back dependent rows and the children's links, where nothing newer has their place.
    pub fn reattach(&self) -> Result<()> {
        let connection = &self.database.connection;
        for table in &self.contents.dependents {
            let first = table.columns.first().map_or("", String::as_str);
            let mut keys = table.values(first);
            keys.dedup();
            let present = Table::read(connection, &table.name, first, &keys)?.rows;
            let missing: Vec<SavedRow> =
                table.rows.iter().filter(|row| !present.contains(row)).cloned().collect();
            table.insert(connection, &missing, Clash::Skip)?;
        }
        let relink = "UPDATE sessions SET parent_session_id = ? WHERE id = ? AND started_at = ? AND parent_session_id IS NULL";
        for child in &self.contents.children {
            let parent = child.parent.as_ref().map(SessionId::as_str);
            connection.prepare_cached(relink)?.execute((
                parent,
                child.id.as_str(),
                &child.started_at,
            ))?;
        }
        Ok(())
    }

    /// Inserting messages raises a counter on their session. It is put back unless Hermes has
    /// written to the session meanwhile.
    fn undo_triggers(&self) -> Result<()> {
        let sessions = &self.contents.sessions;
        if sessions.position(REVISION).is_some()
            && contents::tally(self.database, &self.manifest.rows)? == self.manifest.tally
        {
            for (name, row) in self.manifest.rows.iter().zip(&sessions.rows) {
                cells::write(self.database, &name.id, REVISION, sessions.cell(row, REVISION))?;
            }
        }
        Ok(())
    }
}
