//! Every row that belongs to a session, as a delete saves it.

use serde::{Deserialize, Serialize};

use super::cells::keys;
use super::ledger::{self, Ledger, Slice};
use super::record::{Head, Manifest, RowName, Tally};
use super::side_files::SideFile;
use super::slicing::{ROW_BYTES, cost, slices};
use super::{Database, nul_bytes};
use crate::session::{Error, Order, Result, SessionId};
use crate::store::driver::Decoded;
use crate::store::rows::{self, Reference, SavedRow, Table, Value};

/// Checking and deleting a session's own row costs about as much as this many messages.
const SESSION_ROWS: usize = 10;

/// Part of undo records.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    /// Shared with other sessions, so a delete leaves them. Hermes may sweep them before an undo.
    pub prompts: Table,
    /// In the manifest's order.
    pub sessions: Table,
    pub messages: Table,
    /// Rows that go with these through a foreign key.
    pub dependents: Vec<Table>,
    /// Sessions that outlive their parent here.
    pub children: Vec<RowName>,
    /// Messages that the trigram index holds only up to a NUL byte.
    pub cut_at_nul: Vec<i64>,
    /// Added in a later version of the record, and so packed after the other fields.
    #[serde(skip)]
    pub ledger: Option<Ledger>,
}

impl Contents {
    pub fn pack(&self) -> Result<Vec<u8>> {
        match &self.ledger {
            Some(ledger) => rows::pack(&(self, ledger)),
            None => rows::pack(self),
        }
    }

    pub fn unpack(record: &Decoded<'_, Head>) -> Result<Self> {
        if !record.head.has_ledger() {
            return rows::unpack(record.body);
        }
        let (contents, ledger) = rows::unpack(record.body)?;
        Ok(Self { ledger: Some(ledger), ..contents })
    }

    pub fn read(
        database: &Database<'_>,
        references: &[Reference],
        ids: &[SessionId],
    ) -> Result<Self> {
        let messages = Table::read(&database.connection, "messages", "session_id", &keys(ids))?;
        Self::around(database, references, ids, messages)
    }

    /// The same, with only these of the session's messages.
    pub fn around(
        database: &Database<'_>,
        references: &[Reference],
        ids: &[SessionId],
        messages: Table,
    ) -> Result<Self> {
        let (connection, keys) = (&database.connection, keys(ids));
        let sessions = Table::read(connection, "sessions", "id", &keys)?;
        let handled = |r: &Reference| {
            matches!(
                (&*r.table, &*r.column),
                ("sessions", "parent_session_id") | ("messages", "session_id")
            ) || ledger::is_own(r)
        };
        let dependents =
            rows::dependents(connection, references, &[&sessions, &messages], handled)?;
        let hashes = prompt_hashes(&sessions);
        let prompts = match database.schema.has("system_prompts") {
            true => Table::read(connection, "system_prompts", "hash", &hashes)?,
            false => Table::default(),
        };
        let children =
            children(&Table::read(connection, "sessions", "parent_session_id", &keys)?, ids);
        let cut_at_nul = nul_bytes::find_cut(database, &messages)?;
        Ok(Self { prompts, sessions, messages, dependents, children, cut_at_nul, ledger: None })
    }

    /// Drops these sessions' rows, but keeps their links to the rest and their share of the ledger.
    pub fn leave_out(&mut self, ids: &[SessionId]) {
        let rows = names(&self.sessions).into_iter().filter(|row| ids.contains(&row.id));
        self.children.extend(rows.map(|row| RowName { title: None, ..row }));
        let keys = keys(ids);
        for table in
            [&mut self.sessions, &mut self.messages].into_iter().chain(&mut self.dependents)
        {
            let column = if table.name == "sessions" { "id" } else { "session_id" };
            let mut rows = std::mem::take(&mut table.rows);
            rows.retain(|row| !keys.contains(table.cell(row, column)));
            table.rows = rows;
        }
    }

    pub fn require_no_media(&self) -> Result<()> {
        if !self.messages.values("media_content").is_empty() {
            let message = "Hermes would sweep away its stored media before an undo could need them";
            return Err(Error::refused(message).hint("archive it instead"));
        }
        Ok(())
    }

    pub fn manifest(&self, segments: usize, files: Vec<SideFile>) -> Manifest {
        let tables =
            [&self.prompts, &self.sessions, &self.messages].into_iter().chain(&self.dependents);
        let tables = tables.chain(self.ledger.iter().flat_map(Ledger::tables));
        Manifest {
            rows: names(&self.sessions),
            segments,
            tally: self.tally(&self.messages.rows),
            used_columns: tables
                .filter(|t| !t.rows.is_empty())
                .map(|t| (t.name.clone(), t.used_columns()))
                .collect(),
            files,
            sliced: self.slices().len() > 1 || self.ledger_slices().len() > 1,
        }
    }

    /// Whether these are a fork's messages, which get their ids as they are inserted.
    pub fn is_new(&self) -> bool {
        self.messages.rows.first().is_some_and(|row| row.rowid.is_none())
    }

    pub fn tally(&self, messages: &[SavedRow]) -> Tally {
        let is_active = |row: &&SavedRow| *self.messages.cell(row, "active") != Value::Integer(0);
        Tally {
            rows: messages.len() as i64,
            active: messages.iter().filter(is_active).count() as i64,
            highest_id: messages.iter().filter_map(|row| row.rowid).max().unwrap_or_default(),
        }
    }

    /// Roughly what removing it costs, in bytes of text.
    pub fn weight(&self) -> usize {
        cost(&self.messages.rows) + self.sessions.rows.len() * SESSION_ROWS * ROW_BYTES
    }

    /// The messages in pieces that each fit one hold of the lock. There is always at least one.
    pub fn slices(&self) -> Vec<&[SavedRow]> {
        slices(&self.messages.rows)
    }

    pub fn ledger_slices(&self) -> Vec<Vec<Slice<'_>>> {
        self.ledger.as_ref().map(Ledger::slices).unwrap_or_default()
    }

    /// Whether deleting `now`, which holds one slice, removes nothing but what this holds. Links
    /// to other sessions may have gone since, as those can be deleted in the same commit.
    /// `moved` names the columns that deleting the earlier slices has changed.
    pub fn covers(&self, slice: &[SavedRow], now: &Self, moved: &[&str]) -> bool {
        let same = |table: &Table, saved: &[SavedRow], now: &Table| {
            let same_row = |(saved, now): (&SavedRow, &SavedRow)| {
                let mut cells = saved.values.iter().zip(&now.values).zip(&table.columns);
                cells.all(|((saved, now), column)| {
                    saved == now
                        || moved.contains(&column.as_str())
                        || (column == "parent_session_id" && *now == Value::Null)
                })
            };
            table.columns == now.columns
                && saved.len() == now.rows.len()
                && saved.iter().zip(&now.rows).all(same_row)
        };
        let is_saved = |now: &Table| {
            let saved = || self.dependents.iter().filter(|saved| saved.name == now.name);
            now.rows.iter().all(|row| saved().any(|saved| saved.rows.contains(row)))
        };
        same(&self.sessions, &self.sessions.rows, &now.sessions)
            && same(&self.messages, slice, &now.messages)
            && now.dependents.iter().all(is_saved)
            && now.children.iter().all(|child| self.children.contains(child))
    }
}

/// The keys of these sessions' rows in `system_prompts`.
pub fn prompt_hashes(sessions: &Table) -> Vec<Value> {
    let mut hashes =
        [sessions.values("system_prompt_hash"), sessions.values("tool_names")].concat();
    hashes.order_by(|a, b| a.as_str().cmp(&b.as_str()));
    hashes.dedup();
    hashes
}

/// Of the rows `below` the sessions `ids`, those that are sessions of their own.
pub fn children(below: &Table, ids: &[SessionId]) -> Vec<RowName> {
    let others = names(below).into_iter().filter(|child| !ids.contains(&child.id));
    // They stay in the store, so their words have no place in a copy.
    others.map(|child| RowName { title: None, ..child }).collect()
}

pub fn names(sessions: &Table) -> Vec<RowName> {
    let name = |row| RowName {
        id: sessions.cell(row, "id").as_str().unwrap_or_default().into(),
        started_at: sessions.cell(row, "started_at").clone(),
        title: sessions.cell(row, "title").as_str().map(Into::into),
        parent: sessions.cell(row, "parent_session_id").as_str().map(Into::into),
    };
    sessions.rows.iter().map(name).collect()
}

/// How many messages a fork was made with. They are those no later than its start.
pub fn inherited(database: &Database<'_>, fork: &RowName) -> Result<usize> {
    let sql = "SELECT count(*) FROM messages WHERE session_id = ? AND timestamp <= ?";
    let mut statement = database.connection.prepare_cached(sql)?;
    let count: i64 = statement.query_row((fork.id.as_str(), &fork.started_at), |row| row.get(0))?;
    Ok(count.unsigned_abs() as usize)
}

/// Whether a session whose tally is `now` has only the messages that it was inserted with.
pub fn is_as_inserted(database: &Database<'_>, inserted: &Manifest, now: Tally) -> Result<bool> {
    match inserted.rows.first().filter(|_| inserted.tally.highest_id == 0) {
        Some(fork) => Ok(Tally { highest_id: 0, ..now } == inserted.tally
            && inherited(database, fork)? as i64 == now.rows),
        None => Ok(now == inserted.tally),
    }
}

/// The tally of the messages that the store now has for these rows.
pub fn tally(database: &Database<'_>, rows: &[RowName]) -> Result<Tally> {
    let active = database.schema.messages.or_null("active");
    let mut statement = database.connection.prepare_cached(&format!(
        "SELECT count(*), count(*) FILTER (WHERE {active} IS NOT 0), coalesce(max(id), 0) FROM messages WHERE session_id = ?"
    ))?;
    rows.iter().try_fold(Tally::default(), |sum, row| {
        let (rows, active, highest): (i64, i64, i64) =
            statement.query_row([row.id.as_str()], |row| row.try_into())?;
        Ok(Tally {
            rows: sum.rows + rows,
            active: sum.active + active,
            highest_id: sum.highest_id.max(highest),
        })
    })
}
