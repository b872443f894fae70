//! Private folders, durable files, locks, and our own SQLite files.

mod draft;
mod sqlite_errors;

use std::ffi::CStr;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};
use rustix::process::{Signal, getpid, kill_process};

pub use self::draft::Draft;
use crate::session::{Error, Result};

/// Makes the folder and its parents, open to the user alone.
pub fn make_folder(path: &Path) -> Result<()> {
    let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
    let new: Vec<&Path> = path.ancestors().take_while(is_missing).collect();
    let made = fs::DirBuilder::new().recursive(true).mode(0o700).create(path);
    made.map_err(|cause| Error::file("create", path, &cause))?;
    // A power cut must not take the folder away from under a file that was synced. Some file
    // systems cannot sync a folder.
    for folder in new {
        let _ = File::open(folder_of(folder)).and_then(|parent| parent.sync_all());
    }
    Ok(())
}

/// Opens a private file, making it and its folder if need be.
pub fn open_private(path: &Path) -> Result<File> {
    make_folder(folder_of(path))?;
    let open = || OpenOptions::new().create(true).append(true).mode(0o600).open(path);
    let opened = if path.exists() { require_plain(path).and_then(|()| open()) } else { open() };
    opened.map_err(|cause| Error::file("open", path, &cause))
}

/// Makes a private file for SQLite. One that exists is not opened, since closing it would drop
/// the locks that SQLite holds on it.
fn make_database(path: &Path) -> Result<()> {
    if !path.exists() {
        make_folder(folder_of(path))?;
        // Not a `Draft`, which is still open for a moment after it has its name.
        let made = tempfile::NamedTempFile::new_in(folder_of(path))
            .and_then(|file| file.into_temp_path().persist_noclobber(path).map_err(|e| e.error));
        match made {
            Err(cause) if !path.exists() => return Err(Error::file("create", path, &cause)),
            _ => {}
        }
    }
    require_plain(path).map_err(|cause| Error::file("open", path, &cause))
}

/// Waits for an exclusive lock, which lasts until the file is dropped or the process ends.
pub fn lock(path: &Path) -> Result<File> {
    let file = open_private(path)?;
    file.lock().map_err(|cause| Error::file("lock", path, &cause))?;
    Ok(file)
}

/// The lock, unless another holds it.
pub fn try_lock(path: &Path) -> Result<Option<File>> {
    let file = open_private(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(fs::TryLockError::WouldBlock) => Ok(None),
        Err(fs::TryLockError::Error(cause)) => Err(Error::file("lock", path, &cause)),
    }
}

/// Replaces a private file whole or not at all.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    place(path, true, |file| file.write_all(bytes))
}

/// The same, with what `fill` writes. If that fails, the file stays as it is.
pub fn replace_with(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    place(path, true, fill)
}

/// Writes a new private file whole or not at all. It fails if the file exists.
pub fn create(path: &Path, bytes: &[u8]) -> Result<()> {
    place(path, false, |file| file.write_all(bytes))
}

/// The same, with what `fill` writes.
pub fn create_with(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    place(path, false, fill)
}

/// Removes what a crash left beside this file, if it came while the file was being written.
pub fn discard_draft(path: &Path) -> Result<()> {
    Draft::discard(path).map_err(|cause| Error::file("clear up beside", path, &cause))
}

/// Copies a file with its time, whole or not at all, giving it `mode`. It fails if `to` exists.
pub fn copy(from: &Path, to: &Path, mode: u32) -> Result<()> {
    place_copy(from, to, false, mode)
}

/// Replaces a private file with a copy of another, and its time.
pub fn copy_over(from: &Path, to: &Path) -> Result<()> {
    place_copy(from, to, true, 0o600)
}

fn place_copy(from: &Path, to: &Path, overwrite: bool, mode: u32) -> Result<()> {
    let mut source = File::open(from).map_err(|cause| Error::file("read", from, &cause))?;
    place(to, overwrite, |file| {
        io::copy(&mut source, file)?;
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode))?;
        file.set_modified(source.metadata()?.modified()?)
    })
}

/// Moves a file or a folder within its file system, durably, and never over another.
pub fn rename(from: &Path, to: &Path) -> Result<()> {
    make_folder(folder_of(to))?;
    let rename = || {
        let mut from = tempfile::TempPath::try_from_path(from)?;
        from.disable_cleanup(true);
        from.persist_noclobber(to).map_err(|failure| failure.error)?;
        File::open(folder_of(to))?.sync_all()
    };
    rename().map_err(|cause| Error::file("move", from, &cause))?;
    fail_point("file-moved");
    Ok(())
}

/// Removes a file or a folder. One that is not there is no error.
pub fn remove(path: &Path) -> Result<()> {
    let is_folder = path.symlink_metadata().is_ok_and(|found| found.is_dir());
    match if is_folder { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
            Err(Error::file("remove", path, &cause))
        }
        _ => Ok(()),
    }
}

/// Whether we may write there. A file with no write bits is left alone even by root.
pub fn is_writable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| found.mode() & 0o222 != 0)
        && rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}

/// Refuses unless we may write there or, if nothing is there yet, in the nearest folder above.
pub fn require_writable(path: &Path) -> Result<()> {
    match path.ancestors().find(|place| place.exists()) {
        Some(place) if !is_writable(place) => {
            Err(Error::refused(format!("{} is read-only", place.display()))
                .hint("check its permissions"))
        }
        _ => Ok(()),
    }
}

/// Opens a file to read. Anything else is refused, since reading a pipe or a device may never end.
pub fn open_plain(path: &Path) -> io::Result<File> {
    require_plain(path)?;
    File::open(path)
}

fn require_plain(path: &Path) -> io::Result<()> {
    // A link to `/dev/null` is a usual way to keep a file empty.
    if path.metadata()?.is_file() || path.canonicalize()? == Path::new("/dev/null") {
        return Ok(());
    }
    Err(io::Error::other("it is not a file; move it aside"))
}

/// The bytes of a small file.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    require_plain(path)?;
    fs::read(path)
}

/// A small text file, less any byte-order mark; `None` if it cannot be read.
pub fn read_text(path: &Path) -> Option<String> {
    let bytes = read(path).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

fn place(
    path: &Path,
    overwrite: bool,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> Result<()> {
    make_folder(folder_of(path))?;
    let write = || {
        let mut draft = Draft::of(path)?;
        fill(draft.file())?;
        if overwrite { draft.replace(path) } else { draft.create([path.into()]).map(drop) }
    };
    write().map_err(|cause| Error::file("write", path, &cause))
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Whether both paths lead to one place, as when one is a link to the other.
pub fn is_same_place(a: &Path, b: &Path) -> bool {
    a == b || a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

const ORDERS: [(&str, Signal); 2] =
    [("LIBRARIAN_STOP_AT", Signal::STOP), ("LIBRARIAN_FAIL_AT", Signal::KILL)];

/// In a debug build, dies here if `LIBRARIAN_FAIL_AT` names this point, as a crash test asks, or
/// stops until it is continued if `LIBRARIAN_STOP_AT` does. `NAME#3` means the third time. The name
/// `any` stands for every point, and has each one that is passed printed.
pub fn fail_point(name: &str) {
    static ARRIVALS: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
    if !cfg!(debug_assertions) {
        return;
    }
    for ((variable, signal), arrivals) in ORDERS.into_iter().zip(&ARRIVALS) {
        let asked = std::env::var(variable).unwrap_or_default();
        let (point, time) = asked.split_once('#').unwrap_or((&asked, "1"));
        if point == "any" {
            eprintln!("fail point {name}");
        }
        if [name, "any"].contains(&point)
            && time.parse() == Ok(arrivals.fetch_add(1, Ordering::Relaxed) + 1)
        {
            let _ = kill_process(getpid(), signal);
        }
    }
}

/// Whether a crash test has named any point.
pub fn has_fail_points() -> bool {
    cfg!(debug_assertions)
        && ORDERS.iter().any(|(variable, _)| std::env::var_os(variable).is_some())
}

/// Opens one of our own SQLite files, which several librarians may be making at once.
pub fn open_database(path: &Path, patience: Duration) -> Result<Connection> {
    open_database_through(c"unix", path, patience)
}

/// The same, with the SQLite VFS of this name.
pub fn open_database_through(vfs: &CStr, path: &Path, patience: Duration) -> Result<Connection> {
    make_database(path)?;
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags_and_vfs(path, flags, vfs)?;
    connection.busy_timeout(patience)?;
    // Left to itself, SQLite would spill our text into files outside our folders.
    connection.execute_batch("PRAGMA temp_store = MEMORY")?;
    Ok(connection)
}

/// Empties the write-ahead log of one of our own files, where deleted text would linger.
pub fn empty_log(connection: &Connection) -> Result<()> {
    match connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
        false => Ok(()),
        true => Err(Error::failed("another librarian is reading it").hint("try again in a moment")),
    }
}

/// Whether `file` begins with all that the file `start` holds.
pub fn starts_with(file: &Path, start: &Path) -> io::Result<bool> {
    let (mut file, mut start) = (File::open(file)?, BufReader::new(File::open(start)?));
    let mut found = Vec::new();
    loop {
        let wanted = start.fill_buf()?;
        found.clear();
        (&mut file).take(wanted.len() as u64).read_to_end(&mut found)?;
        if wanted.is_empty() || found != wanted {
            return Ok(wanted.is_empty());
        }
        start.consume(found.len());
    }
}

/// Each file in a folder and below, with its size. What cannot be read is passed over.
pub fn files_under(path: &Path) -> impl Iterator<Item = (std::path::PathBuf, u64)> + use<> {
    let found = walkdir::WalkDir::new(path).into_iter().flatten();
    let files = found.filter(|entry| entry.file_type().is_file());
    files
        .filter_map(|entry| Some((entry.metadata().ok()?.len(), entry)))
        .map(|(bytes, entry)| (entry.into_path(), bytes))
}

pub fn bytes_under(path: &Path) -> u64 {
    files_under(path).map(|(_, bytes)| bytes).sum()
}
