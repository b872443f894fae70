//! A cache of what the vault's files hold, so that a look need read only their names. Deleting it
//! loses nothing.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, Params, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::format::pack::Header;
use super::format::{Copy, FileKind, Hash, Line, MachineId, VaultFile, Withdrawal};
use crate::disk;
use crate::session::{
    Error, ErrorKind, Fingerprint, Lineage, Result, Session, SessionId, StoreId, Time,
};

const VERSION: i64 = 1;
const PATIENCE: Duration = Duration::from_secs(120);

/// A copy's `whole` is null until all its chunks have been looked for.
const TABLES: &str = "
    CREATE TABLE state (files INTEGER, generation INTEGER NOT NULL, stores TEXT NOT NULL);
    INSERT INTO state VALUES (NULL, random() / 2, '[]');
    CREATE TABLE files (
        number INTEGER PRIMARY KEY AUTOINCREMENT, machine BLOB, is_log, name BLOB, bytes,
        is_damaged DEFAULT 0
    );
    CREATE TABLE chunks (hash BLOB, file, block, PRIMARY KEY (hash, file, block)) WITHOUT ROWID;
    CREATE TABLE copies (
        row INTEGER PRIMARY KEY, file, machine BLOB, number, agent, id, lineage, whole,
        started_at, copy
    );
    CREATE INDEX copies_by_id ON copies (agent, id);
    CREATE INDEX unchecked_copies ON copies (row) WHERE whole IS NULL;
    CREATE TABLE listings (row INTEGER PRIMARY KEY, listing);
    CREATE INDEX copies_by_lineage ON copies (lineage);
    CREATE TABLE withdrawals (file, machine BLOB, number, withdrawal);
    CREATE TABLE numbers (machine BLOB PRIMARY KEY, highest) WITHOUT ROWID;
    CREATE TABLE notes (name TEXT PRIMARY KEY, note BLOB);";

pub struct Index {
    path: PathBuf,
    connection: Mutex<Option<Connection>>,
}

/// The vault's folder as it was when last read.
#[derive(Clone, Default)]
pub struct FolderState {
    /// A fingerprint of the files' names and sizes.
    pub files: Option<Fingerprint>,
    /// Changes whenever other sessions may be only in the vault.
    pub generation: i64,
    /// Each store that a machine has kept sessions of.
    pub stores: Vec<(MachineId, StoreId)>,
}

/// A copy, and what the index knows of it.
#[derive(Clone, Debug)]
pub struct Indexed {
    pub copy: Copy,
    pub machine: MachineId,
    /// All its chunks are there. They have not been read.
    pub is_whole: bool,
    pub(super) row: i64,
}

/// A block that holds a chunk.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Location {
    pub pack: Hash,
    pub block: u64,
    file: i64,
}

/// The index, for the length of one use.
pub struct Tables<'a>(&'a Connection);

impl Index {
    pub fn new(cache: &Path) -> Self {
        Self { path: cache.join("vault.db"), connection: Mutex::default() }
    }

    pub fn read<T>(&self, read: impl FnOnce(&Tables<'_>) -> Result<T>) -> Result<T> {
        self.with(TransactionBehavior::Deferred, read)
    }

    pub fn write<T>(&self, write: impl FnOnce(&Tables<'_>) -> Result<T>) -> Result<T> {
        self.with(TransactionBehavior::Immediate, write)
    }

    /// A damaged index is thrown away, so that the next look makes it anew.
    fn with<T>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Tables<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut slot = self.connection.lock();
        let done = self.begin(&mut slot, behavior).and_then(|transaction| {
            let done = work(&Tables(&transaction))?;
            transaction.commit()?;
            Ok(done)
        });
        done.map_err(|error| self.discard_if_damaged(&mut slot, error))
    }

    fn begin<'a>(
        &self,
        slot: &'a mut Option<Connection>,
        behavior: TransactionBehavior,
    ) -> Result<rusqlite::Transaction<'a>> {
        let connection = slot.take().map_or_else(|| self.open(), Ok)?;
        Ok(slot.insert(connection).transaction_with_behavior(behavior)?)
    }

    fn discard_if_damaged(&self, slot: &mut Option<Connection>, error: Error) -> Error {
        if error.kind != ErrorKind::Damaged {
            return error;
        }
        *slot = None;
        disk::remove(&self.path).err().unwrap_or_else(|| {
            Error::failed("the vault's index was damaged, and has been thrown away")
                .hint("try again")
        })
    }

    fn open(&self) -> Result<Connection> {
        let mut connection = disk::open_database(&self.path, PATIENCE)?;
        // Overwriting what is deleted keeps a forgotten session's title out of the file.
        connection.execute_batch("PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL")?;
        let version = |connection: &Connection| {
            connection.query_row("PRAGMA user_version", [], |row| row.get::<_, i64>(0))
        };
        if version(&connection)? != VERSION {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            match version(&transaction)? {
                0 => transaction
                    .execute_batch(&format!("{TABLES} PRAGMA user_version = {VERSION}"))?,
                VERSION => {}
                _ => return Err(damaged()),
            }
            transaction.commit()?;
        }
        Ok(connection)
    }
}

impl Tables<'_> {
    fn run(&self, sql: &str, values: impl Params) -> Result<()> {
        Ok(self.0.prepare_cached(sql)?.execute(values).map(drop)?)
    }

    fn rows<T>(
        &self,
        sql: &str,
        values: impl Params,
        each: impl Fn(&rusqlite::Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.0.prepare_cached(sql)?.query_and_then(values, each)?.collect()
    }

    pub fn state(&self) -> Result<FolderState> {
        let state = |row: &rusqlite::Row<'_>| {
            let files = row.get::<_, Option<i64>>(0)?.map(Fingerprint);
            Ok(FolderState { files, generation: row.get(1)?, stores: parsed(row, 2)? })
        };
        self.rows("SELECT files, generation, stores FROM state", [], state)?
            .pop()
            .ok_or_else(damaged)
    }

    pub fn set_state(&self, state: &FolderState) -> Result<()> {
        let values = (state.files.map(|it| it.0), state.generation, json(&state.stores)?);
        self.run("UPDATE state SET files = ?, generation = ?, stores = ?", values)
    }

    /// Each with its number, and whether it has been found damaged.
    pub fn files(&self) -> Result<HashMap<VaultFile, (i64, bool)>> {
        let file = |row: &rusqlite::Row<'_>| {
            let (number, machine, is_log, name, bytes, is_damaged): (_, _, bool, _, i64, _) =
                row.try_into()?;
            let kind = if is_log { FileKind::Log } else { FileKind::Pack };
            let (machine, name) = (MachineId(Hash(machine)), Hash(name));
            Ok((
                VaultFile { machine, kind, name, bytes: bytes.unsigned_abs() },
                (number, is_damaged),
            ))
        };
        Ok(self.rows("SELECT * FROM files", [], file)?.into_iter().collect())
    }

    pub fn add_file(&self, file: &VaultFile) -> Result<i64> {
        let sql = "INSERT INTO files (machine, is_log, name, bytes) VALUES (?, ?, ?, ?)";
        let is_log = file.kind == FileKind::Log;
        self.run(sql, (file.machine.0.0, is_log, file.name.0, file.bytes.cast_signed()))?;
        Ok(self.0.last_insert_rowid())
    }

    /// Has the next look read these files again.
    pub fn reread(&self, numbers: &[i64]) -> Result<()> {
        self.remove_files(numbers)?;
        self.run("UPDATE state SET files = NULL", [])
    }

    pub fn remove_files(&self, numbers: &[i64]) -> Result<()> {
        let (list, them) = (json(&numbers)?, "(SELECT value FROM json_each(?))");
        let copies = format!("(SELECT row FROM copies WHERE file IN {them})");
        self.run(&format!("DELETE FROM listings WHERE row IN {copies}"), [&list])?;
        for table in ["chunks", "copies", "withdrawals"] {
            self.run(&format!("DELETE FROM {table} WHERE file IN {them}"), [&list])?;
        }
        self.run(&format!("DELETE FROM files WHERE number IN {them}"), [&list])
    }

    pub fn add_block(&self, file: i64, header: &Header) -> Result<()> {
        let mut add = self.0.prepare_cached("INSERT OR IGNORE INTO chunks VALUES (?, ?, ?)")?;
        for (hash, _) in &header.chunks {
            add.execute((hash.0, file, header.start.cast_signed()))?;
        }
        Ok(())
    }

    /// A copy that is not known to be whole is left to be checked.
    pub fn add_line(
        &self,
        file: i64,
        machine: MachineId,
        line: &Line,
        is_whole: bool,
    ) -> Result<()> {
        let machine = machine.0.0;
        let number = match line {
            Line::Copy { copy, listing } => {
                let sql = "INSERT INTO copies VALUES (NULL, ?, ?, ?, ?, ?, ?, nullif(?, 0), ?, ?)";
                let (agent, id, lineage) = (copy.store.agent(), copy.id.as_str(), &*copy.lineage.0);
                self.run(
                    sql,
                    (
                        file,
                        machine,
                        copy.number,
                        agent,
                        id,
                        lineage,
                        is_whole,
                        listing.started_at.0,
                        json(copy)?,
                    ),
                )?;
                self.run(
                    "REPLACE INTO listings VALUES (last_insert_rowid(), ?)",
                    [json(listing)?],
                )?;
                copy.number
            }
            Line::Withdrawal(it) => {
                let sql = "INSERT INTO withdrawals VALUES (?, ?, ?, ?)";
                self.run(sql, (file, machine, it.number, json(it)?)).map(|()| it.number)?
            }
        };
        let sql = "INSERT INTO numbers VALUES (?1, ?2) ON CONFLICT DO UPDATE SET highest = max(highest, ?2)";
        self.run(sql, (machine, number))
    }

    pub fn highest_number(&self, machine: MachineId) -> Result<i64> {
        let sql = "SELECT highest FROM numbers WHERE machine = ?";
        Ok(self.0.query_row(sql, [machine.0.0], |row| row.get(0)).optional()?.unwrap_or(0))
    }

    /// A machine's copies refer only to its own packs.
    pub fn locations(&self, machine: MachineId, chunk: Hash) -> Result<Vec<Location>> {
        let sql = "SELECT name, block, file FROM chunks CROSS JOIN files ON number = file
                   WHERE hash = ? AND machine = ?";
        self.rows(sql, (chunk.0, machine.0.0), |row| {
            let (pack, block, file): (_, i64, _) = row.try_into()?;
            Ok(Location { pack: Hash(pack), block: block.unsigned_abs(), file })
        })
    }

    /// Notes that a chunk is not where its header says, so that the next sync stores it again.
    pub fn lose(&self, machine: MachineId, chunk: Hash, place: Location) -> Result<()> {
        let sql = "DELETE FROM chunks WHERE (hash, file, block) = (?, ?, ?)";
        self.run(sql, (chunk.0, place.file, place.block.cast_signed()))?;
        self.mark_damaged(place.file)?;
        self.run("UPDATE state SET files = NULL", [])?;
        self.doubt(machine, true)
    }

    pub fn mark_damaged(&self, file: i64) -> Result<()> {
        self.run("UPDATE files SET is_damaged = 1 WHERE number = ?", [file])
    }

    /// Has the machine's copies that were whole, or those that were not, checked again.
    pub fn doubt(&self, machine: MachineId, were_whole: bool) -> Result<()> {
        let sql = "UPDATE copies SET whole = NULL WHERE whole = ? AND machine = ?";
        self.run(sql, (were_whole, machine.0.0))
    }

    pub fn set_whole(&self, copy: &Indexed, is_whole: bool) -> Result<()> {
        self.run("UPDATE copies SET whole = ? WHERE row = ?", (is_whole, copy.row))
    }

    pub fn unchecked_copies(&self) -> Result<Vec<Indexed>> {
        self.copies("whole IS NULL", [])
    }

    pub fn copies_in(&self, lineage: &Lineage) -> Result<Vec<Indexed>> {
        self.copies("lineage = ?", [&*lineage.0])
    }

    pub fn all_copies(&self) -> Result<Vec<Indexed>> {
        self.copies("true", [])
    }

    pub fn copies_of(&self, agent: &str, id: &SessionId) -> Result<Vec<Indexed>> {
        self.copies("agent = ? AND id = ?", (agent, id.as_str()))
    }

    fn copies(&self, filter: &str, values: impl Params) -> Result<Vec<Indexed>> {
        let sql = format!("SELECT copy, machine, whole, row FROM copies WHERE {filter}");
        self.rows(&sql, values, |row| {
            let is_whole = row.get::<_, Option<bool>>(2)? == Some(true);
            let machine = MachineId(Hash(row.get(1)?));
            Ok(Indexed { copy: parsed(row, 0)?, machine, is_whole, row: row.get(3)? })
        })
    }

    /// The id of each session of the agent that has a copy. If its copies are all of one lineage
    /// of this machine's, with when they say that it began.
    pub fn ids(&self, agent: &str, own: MachineId) -> Result<Vec<(SessionId, Option<Time>)>> {
        let sql = "SELECT id, iif(min(lineage) = max(lineage) AND min(machine = ?), max(started_at), NULL)
                   FROM copies WHERE agent = ? GROUP BY id";
        self.rows(sql, (own.0.0, agent), |row| {
            Ok((row.get::<_, String>(0)?.into(), row.get::<_, Option<i64>>(1)?.map(Time)))
        })
    }

    pub fn listing(&self, copy: &Indexed) -> Result<Session> {
        let sql = "SELECT listing FROM listings WHERE row = ?";
        let listing = self.rows(sql, [copy.row], |row| parsed(row, 0))?.pop();
        listing.ok_or_else(|| Error::failed("the vault has just changed").hint("try again"))
    }

    /// Of each machine and lineage, the one that counts.
    pub fn withdrawals(&self) -> Result<Vec<(MachineId, Withdrawal)>> {
        let sql = "SELECT machine, withdrawal FROM withdrawals ORDER BY number DESC";
        let each = |row: &rusqlite::Row<'_>| Ok((MachineId(Hash(row.get(0)?)), parsed(row, 1)?));
        let (mut all, mut seen): (Vec<(_, Withdrawal)>, _) =
            (self.rows(sql, [], each)?, HashSet::new());
        all.retain(|(machine, it)| seen.insert((*machine, it.lineage.clone())));
        Ok(all)
    }

    /// Something worked out earlier, which costs only time if it is lost.
    pub fn note<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let note =
            |row: &rusqlite::Row<'_>| Ok(postcard::from_bytes(&row.get::<_, Vec<u8>>(0)?).ok());
        Ok(self.rows("SELECT note FROM notes WHERE name = ?", [name], note)?.pop().flatten())
    }

    pub fn set_note(&self, name: &str, note: &impl Serialize) -> Result<()> {
        let note = postcard::to_stdvec(note).map_err(|cause| Error::failed(cause.to_string()))?;
        self.run("REPLACE INTO notes VALUES (?, ?)", (name, note))
    }

    pub fn forget_notes(&self) -> Result<()> {
        self.run("DELETE FROM notes", [])
    }
}

fn damaged() -> Error {
    Error::new(ErrorKind::Damaged, "the vault's index is damaged")
}

fn json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|cause| Error::failed(cause.to_string()))
}

fn parsed<T: DeserializeOwned>(row: &rusqlite::Row<'_>, column: usize) -> Result<T> {
    let text = row.get_ref(column)?.as_str().map_err(|_| damaged())?;
    serde_json::from_str(text).map_err(|_| damaged())
}
