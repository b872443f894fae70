//! Compacting the agents' databases: the dry run, and the work.

use std::io::{Read, Seek};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use crate::disk;
use crate::library::{Library, Status};
use crate::one_shot::process::{self, Ending};
use crate::session::{Error, Progress, Result, StoreId, format};
use crate::store::compacting::{self, Database, OwnCommand, Size};
use crate::store::{self, Access, Store};

/// An agent's command that takes longer is ended, and its work is done here.
const COMMAND_PATIENCE: Duration = Duration::from_secs(3600);

/// One database, before compacting or after it.
#[derive(Clone, Debug)]
pub struct Compaction {
    pub store: StoreId,
    pub path: PathBuf,
    /// As it was before.
    pub size: Size,
    pub bytes_after: Option<u64>,
    /// The agent's own command, if that is to do it or has done it.
    pub command: Option<String>,
    pub status: Status,
    /// Why it is blocked or failed, or what was left in it.
    pub detail: String,
}

impl Compaction {
    pub fn freed(&self) -> u64 {
        self.bytes_after.map_or(0, |after| self.size.bytes.saturating_sub(after))
    }

    /// "Hermes state.db: 31 MB, of which 28 MB is free".
    pub fn describe(&self) -> String {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let (size, free) = (format::size(self.size.bytes), format::size(self.size.free));
        let sizes = match self.bytes_after {
            Some(after) => format!("{size} → {}", format::size(after)),
            None => format!("{size}, of which {free} is free"),
        };
        let by = self.command.as_ref().map(|command| format!(", with `{command}`"));
        format!("{} {name}: {sizes}{}", store::title_of(&self.store), by.unwrap_or_default())
    }

    pub fn json(&self) -> Value {
        json!({
            "agent": self.store.agent(),
            "store": self.store.to_string(),
            "path": self.path.to_string_lossy(),
            "bytes": self.size.bytes,
            "free": self.size.free,
            "bytes_after": self.bytes_after,
            "freed": self.freed(),
            "command": self.command,
            "status": self.status.name(),
            "detail": self.detail,
        })
    }
}

/// One sentence on a dry run, or on what was done.
pub fn summary(rows: &[Compaction]) -> String {
    let with = |status| rows.iter().filter(move |row| row.status == status);
    let (ready, done) = (with(Status::Ready).count(), with(Status::Applied).count());
    let left = match rows.len() - ready - done {
        0 => String::new(),
        left if ready > 0 => format!("; {left} blocked"),
        left => format!("; {left} skipped"),
    };
    if rows.is_empty() {
        "No agent here keeps a database that can be compacted.".into()
    } else if ready > 0 {
        let free = format::size(with(Status::Ready).map(|row| row.size.free).sum());
        let ready = format::count(ready, "database");
        format!("{ready} ready, to free {free} and what search indexes hold of deleted text{left}.")
    } else if done > 0 {
        let freed = format::size(rows.iter().map(Compaction::freed).sum());
        format!("Compacted {}, which freed {freed}{left}.", format::count(done, "database"))
    } else {
        "No database could be compacted.".into()
    }
}

/// What compacting would do now. A database with no free page is included, as its pages may
/// still hold overwritten text.
pub fn dry_run(library: &Library) -> Vec<Compaction> {
    let stores = library.stores().filter(|store| store.access() == Access::Current);
    let row = |(store, database): (&dyn Store, Database)| {
        let checked = database.check(store);
        Compaction {
            store: store.id().clone(),
            size: database.size_or_length(),
            bytes_after: None,
            command: database.command.filter(|_| checked.is_ok()).map(|it| it.launch.line()),
            path: database.path,
            status: if checked.is_ok() { Status::Ready } else { Status::Blocked },
            detail: checked.err().map(|error| error.to_string()).unwrap_or_default(),
        }
    };
    compacting::databases_of(stores, library.is_demo()).into_iter().map(row).collect()
}

/// Compacts those that were ready, checking each again.
pub fn run(
    library: &Library,
    dry_run: &[Compaction],
    progress: &Progress,
) -> Result<Vec<Compaction>> {
    let _lock = library.own_files().journal.lock()?;
    let mut rows = dry_run.to_vec();
    let total = rows.len();
    for (at, row) in rows.iter_mut().enumerate().filter(|(_, it)| it.status == Status::Ready) {
        progress.report("Compacting", at, total);
        (row.status, row.detail) = match compact_one(library, row, progress) {
            Ok(notes) => (Status::Applied, notes.join("; ")),
            Err(_) if progress.is_cancelled() => (Status::Failed, "it was cancelled".into()),
            Err(error) => (Status::Failed, error.to_string()),
        };
    }
    Ok(rows)
}

fn compact_one(
    library: &Library,
    row: &mut Compaction,
    progress: &Progress,
) -> Result<Vec<String>> {
    let store = library.store(&row.store)?;
    let was_shown = row.command.take().is_some();
    let found = store.databases().into_iter().find(|database| database.path == row.path);
    let database = found.filter(|_| !progress.is_cancelled());
    let database = database.ok_or_else(|| Error::not_found("it is no longer there"))?;
    database.check(store)?;
    row.size = database.size()?;
    let mut locked = database.lock()?;
    let notes = locked.purge_indexes(progress)?;
    if let Some(command) = database.command.as_ref().filter(|_| was_shown) {
        let generation = locked.generation()?;
        drop(locked);
        let succeeded = succeeds(command, &database, progress);
        database.check(store)?;
        locked = database.lock()?;
        let is_done = succeeded && locked.is_vacuumed_since(generation)?;
        row.command = is_done.then(|| command.launch.line());
    }
    if row.command.is_none() {
        locked.vacuum(progress)?;
    }
    locked.empty_log()?;
    drop(locked);
    row.bytes_after = Some(compacting::bytes_of(&database.path));
    Ok(notes)
}

fn succeeds(own: &OwnCommand, database: &Database, progress: &Progress) -> bool {
    let run = || {
        let (mut command, mut output) = (own.launch.command().ok()?, tempfile::tempfile().ok()?);
        let folder = disk::folder_of(&database.path);
        command.current_dir(folder).env("SQLITE_TMPDIR", folder);
        command.stdin(Stdio::null()).stdout(output.try_clone().ok()?).stderr(Stdio::null());
        let ending = process::run(&mut command, COMMAND_PATIENCE, &[], progress).ok()?;
        let mut printed = Vec::new();
        output.rewind().and_then(|()| output.read_to_end(&mut printed)).ok()?;
        Some(
            matches!(ending, Ending::Exited(status) if status.success())
                && String::from_utf8_lossy(&printed).contains(own.success),
        )
    };
    run().unwrap_or(false)
}
