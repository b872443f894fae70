//! Whether a gateway runs on a store. That of the unified runtime keeps its sessions in memory.

use std::fs::{File, TryLockError};

use super::{Hermes, home};
use crate::disk;
use crate::session::{Error, Result};
use crate::store::{files, process, reach};

const PID: &str = "gateway.pid";
/// A gateway locks this in each profile that it serves, before it writes its pid file.
const LOCK: &str = "gateway.lock";

/// How a refusal's advice ends, for a delete and for a restore.
pub const OR_ARCHIVE: &str = "or archive the session instead";
pub const AND_RETRY: &str = "and try again";

/// The running process that the pid file names, as a bare number or in a record.
pub fn process(store: &Hermes) -> Result<Option<i64>> {
    let record = files::read_sign(&store.home.join(PID))?;
    Ok(record.as_i64().or(record["pid"].as_i64()).filter(|&pid| process::exists(pid)))
}

pub fn is_surely_stopped(store: &Hermes) -> bool {
    require_stopped(store, AND_RETRY).is_ok()
}

/// Refuses unless the gateway has surely stopped. None starts while the returned file is kept.
pub fn require_stopped(store: &Hermes, instead: &str) -> Result<Option<File>> {
    let profile = store.id.profile().filter(|name| *name != home::DEFAULT_PROFILE);
    let flag = profile.map(|name| format!(" -p {name}")).unwrap_or_default();
    let refuse = |message: String| {
        let hint = format!("stop it with `hermes{flag} gateway stop`, {instead}");
        Err(Error::refused(message).hint(hint))
    };
    let unknown = |error: Error| refuse(format!("Hermes's gateway may be running: {error}"));
    let runs = "Hermes's gateway is running, and keeps its sessions in memory";
    match process(store) {
        Ok(None) => {}
        Ok(Some(pid)) => return refuse(format!("{runs} (process {pid}, says {PID})")),
        Err(error) => return unknown(error),
    }
    let path = store.home.join(LOCK);
    match disk::open_plain(&path) {
        // Shared, so that one librarian does not take another for a gateway.
        Ok(file) => match file.try_lock_shared() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => refuse(runs.into()),
            Err(TryLockError::Error(cause)) => unknown(Error::file("test", &path, &cause)),
        },
        Err(cause) if reach::is_absent(&cause) => Ok(None),
        Err(cause) => unknown(Error::file("test", &path, &cause)),
    }
}
