//! Which other processes have a database open.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use super::files_of;
use crate::session::{Error, Result, text};
use crate::store::{Store, title_of};
use crate::system;

/// Long enough for another librarian to finish a look at the store.
const SECOND_LOOK: Duration = Duration::from_millis(300);

/// Refuses if another process has the file open, or if that cannot be ruled out. `has_log` says
/// that it has a write-ahead log, where SQLite's lock will show a holder that is hidden from us.
pub fn require_none(path: &Path, store: &dyn Store, has_log: bool) -> Result<()> {
    let unknown =
        |why: String| Error::refused(format!("it cannot be told whether it is open: {why}"));
    if system::is_remote(path) {
        return Err(unknown("it is on a network mount".into())
            .hint("run librarian on the machine that holds it"));
    }
    let file = path.canonicalize().map_err(|cause| Error::file("find", path, &cause))?;
    let files: Vec<_> = files_of(&file).into_iter().filter(|file| file.exists()).collect();
    let mut holders = system::holders(&files);
    if holders.as_ref().is_ok_and(|holders| !holders.known.is_empty()) {
        std::thread::sleep(SECOND_LOOK);
        holders = system::holders(&files);
    }
    let holders =
        holders.map_err(|cause| unknown(format!("open files cannot be listed ({cause})")))?;
    let quit =
        format!("quit {}, with any gateway or service of it, and try again", title_of(store.id()));
    if let Some((pid, name)) = holders.known.first() {
        return Err(Error::refused(format!(
            "{} (process {pid}) has it open",
            text::one_line(name)
        ))
        .hint(quit));
    }
    if holders.hidden.is_empty() {
        return Ok(());
    }
    let windows = store.windows().map_err(|error| unknown(error.message))?;
    let owner = file.metadata().map_err(|cause| Error::file("read", path, &cause))?.uid();
    let is_anothers = owner != rustix::process::getuid().as_raw();
    let may_hold = |&&(pid, user): &&(u32, u32)| {
        windows.iter().any(|window| window.pid == pid) || (!has_log && is_anothers && user == owner)
    };
    match holders.hidden.iter().find(may_hold) {
        Some((pid, _)) => Err(unknown(format!("process {pid} hides its files")).hint(quit)),
        None => Ok(()),
    }
}
