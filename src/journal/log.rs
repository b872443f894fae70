//! Commits and their steps.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OptionalExtension, Params};

use super::{Journal, TrashEntry, damaged, marks, stores, to_json};
use crate::session::{Action, Change, Error, FolderMap, Key, Result, Session, Time};
use crate::store::{Record, Saved};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CommitNumber(pub i64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StepId(pub(super) i64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ready,
    Blocked,
    /// Recorded, and not yet known to have reached the store.
    Pending,
    Applied,
    Failed,
}

/// Where a step makes its change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Store,
    /// A mark in the journal.
    Mark,
    /// Things already were as it asked, or it did not get that far.
    Nothing,
    /// Its record went when the trash was emptied.
    Emptied,
}

/// One commit in the log.
#[derive(Clone, Debug)]
pub struct LogEntry {
    pub number: CommitNumber,
    pub time: Time,
    pub undoes: Option<CommitNumber>,
    /// The plan that it was committed from.
    pub plan: Option<PathBuf>,
    pub steps: Vec<Step>,
}

/// One change in a commit.
#[derive(Clone, Debug)]
pub struct Step {
    pub id: StepId,
    pub commit: CommitNumber,
    /// The first step of the change that this undoes or redoes, else itself.
    pub chain: StepId,
    pub forward: bool,
    pub change: Change,
    pub status: Status,
    pub detail: String,
    pub backend: Backend,
    pub folder: String,
}

pub struct NewStep<'a> {
    pub change: &'a Change,
    pub reverses: Option<&'a Step>,
    pub status: Status,
    pub detail: &'a str,
    pub backend: Backend,
    pub folder: &'a str,
    pub record: Option<&'a Record>,
    pub trash_entry: Option<&'a TrashEntry>,
}

impl Status {
    const ALL: [Self; 5] = [Self::Ready, Self::Blocked, Self::Pending, Self::Applied, Self::Failed];

    pub fn name(self) -> &'static str {
        match self {
            Self::Ready => "ready",
            Self::Blocked => "blocked",
            Self::Pending => "pending",
            Self::Applied => "applied",
            Self::Failed => "failed",
        }
    }
}

impl Backend {
    const ALL: [Self; 4] = [Self::Store, Self::Mark, Self::Nothing, Self::Emptied];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Store => "store",
            Self::Mark => "mark",
            Self::Nothing => "nothing",
            Self::Emptied => "emptied",
        }
    }
}

impl CommitNumber {
    /// The error for changing a session on which this commit still has a pending step.
    pub fn in_the_way(self, key: &Key) -> Error {
        Error::refused(format!("commit {self} has not finished with {key}"))
            .hint("try again in a moment, or see `librarian doctor`")
    }
}

impl fmt::Display for CommitNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Journal {
    /// Records steps, opening their commit first if `number` is still absent. A mark takes effect
    /// here; a pending step waits for [`Self::conclude`].
    pub fn record(
        &self,
        number: &mut Option<CommitNumber>,
        opening: (Time, Option<CommitNumber>, Option<&Path>),
        steps: &[NewStep<'_>],
    ) -> Result<Vec<StepId>> {
        let (commit, ids) = self.write(|connection| {
            let commit = match *number {
                Some(number) => number,
                None => {
                    let (time, undoes, plan) = opening;
                    let values =
                        (time.0, undoes.map(|number| number.0), plan.and_then(Path::to_str));
                    connection.execute(
                        "INSERT INTO commits (time, undoes, plan) VALUES (?, ?, ?)",
                        values,
                    )?;
                    CommitNumber(connection.last_insert_rowid())
                }
            };
            Ok((
                commit,
                steps.iter().map(|step| insert(connection, commit, step)).collect::<Result<_>>()?,
            ))
        })?;
        *number = Some(commit);
        Ok(ids)
    }

    /// Says how pending steps ended. The record of one that was not applied is dropped. It can
    /// close their commit too.
    pub fn conclude(
        &self,
        ends: &[(StepId, &Change, Status, &str)],
        closing: Option<CommitNumber>,
    ) -> Result<()> {
        self.write(|connection| {
            for &(step, change, status, detail) in ends {
                connection
                    .prepare_cached("UPDATE steps SET status = ?, detail = ? WHERE id = ?")?
                    .execute((status.name(), detail, step.0))?;
                if status != Status::Applied {
                    connection
                        .prepare_cached("DELETE FROM records WHERE step = ?")?
                        .execute([step.0])?;
                    connection
                        .prepare_cached("DELETE FROM remains WHERE step = ?")?
                        .execute([step.0])?;
                } else if matches!(change.action, Action::Unpin | Action::Unarchive) {
                    // The mark may date from before the agent had the notion.
                    marks::apply(connection, change)?;
                } else if change.action == Action::Offload {
                    // The vault has the bytes. The head tells what the agent was left with.
                    for sql in [
                        "UPDATE records SET body = x'' WHERE step = ?",
                        "UPDATE steps SET folder = folder || '.none' WHERE id = ?",
                    ] {
                        connection.prepare_cached(sql)?.execute([step.0])?;
                    }
                } else if change.action.relocation().is_some() {
                    super::moves::unmark(connection, &change.key)?;
                } else if let Some(from) = change.action.original() {
                    marks::note_parent(connection, &change.key, from)?;
                }
            }
            closing.map_or(Ok(()), |number| close(connection, number))
        })
    }

    /// Closes a commit, unless one of its steps is still pending.
    pub fn close(&self, number: CommitNumber) -> Result<()> {
        self.write(|connection| close(connection, number))
    }

    /// Every commit, oldest first.
    pub fn entries(&self) -> Result<Vec<LogEntry>> {
        self.read(|connection| entries(connection, "WHERE number > 0"))
    }

    pub fn newest_commit(&self) -> Result<Option<CommitNumber>> {
        let sql = "SELECT max(number) FROM commits WHERE number > 0";
        let number: Option<i64> =
            self.read(|connection| Ok(connection.query_row(sql, [], |row| row.get(0))?))?;
        Ok(number.map(CommitNumber))
    }

    /// Commits that are under way, or were interrupted.
    pub fn unfinished(&self) -> Result<Vec<LogEntry>> {
        self.read(|connection| entries(connection, "WHERE NOT finished"))
    }

    /// The sessions with a pending step. Until it is settled, its record may be their only copy.
    pub fn unsettled(&self) -> Result<HashMap<Key, CommitNumber>> {
        let filter = "status = 'pending' AND commit_number IN (SELECT number FROM commits WHERE NOT finished)";
        let pending = self.read(|connection| steps(connection, filter, []))?;
        Ok(pending.into_iter().map(|step| (step.change.key, step.commit)).collect())
    }

    /// A step's record, with or without its body.
    pub fn saved(&self, step: &Step, with_body: bool) -> Result<Option<Saved>> {
        let sql =
            "SELECT version, head, CASE WHEN ? THEN body ELSE x'' END FROM records WHERE step = ?";
        let record = self.read(|connection| {
            let record = |row: &rusqlite::Row<'_>| {
                Ok(Record { version: row.get(0)?, head: row.get(1)?, body: row.get(2)? })
            };
            Ok(connection
                .prepare_cached(sql)?
                .query_row((with_body, step.id.0), record)
                .optional()?)
        })?;
        Ok(record.map(|record| Saved { record, folder: self.folder(&step.folder) }))
    }

    /// The moves of one session, or of all, oldest first. An undo counts as a move back.
    pub fn moves(&self, of: Option<&Key>) -> Result<Vec<FolderMap>> {
        let filter = "status = 'applied' AND (?1 IS NULL OR (store = ?1 AND session = ?2))
                      AND change ->> 'action' IN ('move', 'restore')";
        let values = (of.map(|key| key.store.token()), of.map(|key| key.id.as_str()));
        let steps = self.read(|connection| steps(connection, filter, values))?;
        let mut moves = Vec::new();
        for change in steps.into_iter().map(|step| step.change) {
            moves.extend(change.vault.into_iter().flat_map(|restored| restored.map));
            if let Action::Move { from, to } = change.action {
                moves.push(FolderMap { from, to });
            }
        }
        moves.retain(|it| it.from != it.to);
        moves.dedup();
        Ok(moves)
    }
}

pub(super) fn insert(
    connection: &Connection,
    commit: CommitNumber,
    step: &NewStep<'_>,
) -> Result<StepId> {
    let key = &step.change.key;
    let sql = "INSERT INTO steps (commit_number, chain, forward, store, session, change, status, detail, means, folder)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    let (chain, forward) =
        (step.reverses.map(|s| s.chain.0), step.reverses.is_none_or(|s| !s.forward));
    let id = connection.prepare_cached(sql)?.insert((
        commit.0,
        chain,
        forward,
        key.store.token(),
        key.id.as_str(),
        to_json(step.change)?,
        step.status.name(),
        step.detail,
        step.backend.name(),
        step.folder,
    ))?;
    stores::note(connection, &key.store)?;
    if let Some(record) = step.record {
        connection.prepare_cached("INSERT INTO records VALUES (?, ?, ?, ?)")?.execute((
            id,
            record.version,
            &record.head,
            &record.body,
        ))?;
    }
    if let Some(trash_entry) = step.trash_entry {
        trash_entry.insert(connection, StepId(id))?;
    }
    if step.backend == Backend::Mark && step.status == Status::Applied {
        marks::apply(connection, step.change)?;
    }
    Ok(StepId(id))
}

fn close(connection: &Connection, number: CommitNumber) -> Result<()> {
    let sql = "UPDATE commits SET finished = 1 WHERE number = ?1
               AND NOT EXISTS (SELECT 1 FROM steps WHERE commit_number = ?1 AND status = 'pending')";
    Ok(connection.execute(sql, [number.0]).map(drop)?)
}

fn entries(connection: &Connection, filter: &str) -> Result<Vec<LogEntry>> {
    let mut statement = connection.prepare_cached(&format!(
        "SELECT number, time, undoes, plan FROM commits {filter} ORDER BY number"
    ))?;
    let commits =
        statement.query_map([], |row| <(i64, i64, Option<i64>, Option<String>)>::try_from(row))?;
    let entry = |(number, time, undoes, plan): (i64, i64, Option<i64>, Option<String>)| {
        let steps = steps(connection, "commit_number = ?", [number])?;
        Ok(LogEntry {
            number: CommitNumber(number),
            time: Time(time),
            undoes: undoes.map(CommitNumber),
            plan: plan.map(Into::into),
            steps,
        })
    };
    commits.map(|commit| entry(commit?)).collect()
}

pub(super) fn steps(
    connection: &Connection,
    filter: &str,
    values: impl Params,
) -> Result<Vec<Step>> {
    let mut statement = connection.prepare_cached(&format!(
        "SELECT id, commit_number, coalesce(chain, id), forward, change, status, detail, means, folder
         FROM steps WHERE {filter} ORDER BY id"
    ))?;
    let mut rows = statement.query(values)?;
    let mut steps = Vec::new();
    while let Some(row) = rows.next()? {
        let commit = CommitNumber(row.get(1)?);
        let step = decode(row, commit)?;
        steps.push(step.ok_or_else(|| damaged(&format!("a step of commit {commit}")))?);
    }
    Ok(steps)
}

/// A step with anything in it that this release does not know gets an unknown action.
fn decode(row: &rusqlite::Row<'_>, commit: CommitNumber) -> Result<Option<Step>> {
    let (json, status, backend): (String, String, String) = (row.get(4)?, row.get(5)?, row.get(7)?);
    let status = Status::ALL.into_iter().find(|known| known.name() == status);
    let backend = Backend::ALL.into_iter().find(|known| known.name() == backend);
    let known = serde_json::from_str(&json).ok().filter(|_| status.and(backend).is_some());
    let Some(change): Option<Change> = known.or_else(|| later_change(&json)) else {
        return Ok(None);
    };
    let unknown = change.action.require_known().err();
    Ok(Some(Step {
        id: StepId(row.get(0)?),
        commit,
        chain: StepId(row.get(2)?),
        forward: row.get(3)?,
        change,
        // Until it is known how the step ended, its session is left alone.
        status: status.unwrap_or(Status::Pending),
        detail: unknown.map_or_else(|| row.get(6), |error| Ok(error.to_string()))?,
        backend: backend.unwrap_or(Backend::Store),
        folder: row.get(8)?,
    }))
}

/// Reads a later release's change, keeping only the fields that every release writes.
fn later_change(json: &str) -> Option<Change> {
    #[derive(serde::Deserialize)]
    struct Common {
        key: Key,
        action: String,
        title: Option<String>,
    }
    let Common { key, action, title } = serde_json::from_str(json).ok()?;
    let session = Session { id: key.id.clone(), key, title, ..Session::default() };
    Some(Change::new(&session, Action::Unknown { action }))
}
