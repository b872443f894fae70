//! A file that is written under a temporary name, so that it appears whole or not at all.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::{fail_point, folder_of};

/// No agent takes a file with such a name for one of its own.
const PREFIX: &str = ".librarian-";
const SUFFIX: &str = ".tmp";
const ATTEMPTS: usize = 5;

/// It is private, and is removed if it is dropped.
pub struct Draft {
    file: NamedTempFile,
    is_synced: bool,
}

impl Draft {
    /// For a file whose name is not known yet.
    pub fn in_folder(folder: &Path) -> io::Result<Self> {
        let file = tempfile::Builder::new().prefix(PREFIX).suffix(SUFFIX).tempfile_in(folder)?;
        Ok(Self { file, is_synced: true })
    }

    /// For the file at `path`. Its temporary name follows from that, so that [`Self::discard`] can
    /// find what a crash leaves, and it is locked, so that one in use is not taken for such.
    pub fn of(path: &Path) -> io::Result<Self> {
        let name = temporary_name(path);
        for _ in 0..ATTEMPTS {
            match tempfile::Builder::new().prefix(&name).rand_bytes(0).tempfile_in(folder_of(path))
            {
                Ok(file) if lock_as(file.as_file(), file.path()) => {
                    return Ok(Self { file, is_synced: true });
                }
                // Another librarian removed it before it was locked, and may now have the name.
                Ok(mut lost) => lost.disable_cleanup(true),
                Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Self::discard(path)?,
                Err(cause) => return Err(cause),
            }
        }
        Self::in_folder(folder_of(path))
    }

    /// Removes the draft of `path` that a crash has left, if there is one.
    pub fn discard(path: &Path) -> io::Result<()> {
        let draft = folder_of(path).join(temporary_name(path));
        if !draft.symlink_metadata().is_ok_and(|found| found.is_file()) {
            return Ok(());
        }
        let opened = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(&draft);
        match &opened {
            Ok(file) if !lock_as(file, &draft) => return Ok(()),
            // Its writer has just finished, and whatever has the name now is another's.
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
            Ok(_) | Err(_) => {}
        }
        match fs::remove_file(&draft) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(cause),
            _ => Ok(()),
        }
    }

    /// Removes every draft in a folder to which nothing else is being written.
    pub fn discard_all(folder: &Path) -> io::Result<()> {
        for entry in folder.read_dir()? {
            let entry = entry?;
            if entry
                .file_name()
                .to_str()
                .is_some_and(|it| it.starts_with(PREFIX) && it.ends_with(SUFFIX))
            {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }

    /// Whether it must outlast a power cut, as by default. Syncing takes far longer than writing.
    pub fn synced(self, is_synced: bool) -> Self {
        Self { is_synced, ..self }
    }

    pub fn file(&mut self) -> &mut File {
        self.file.as_file_mut()
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// Gives it this name, in place of any file that has it.
    pub fn replace(self, path: &Path) -> io::Result<()> {
        self.finish(|file| Ok(file.persist(path).map(|_| path.into())?)).map(drop)
    }

    /// Gives it the first of these names that no file has.
    pub fn create(self, paths: impl IntoIterator<Item = PathBuf>) -> io::Result<PathBuf> {
        self.finish(|mut file| {
            for path in paths {
                match file.persist_noclobber(&path) {
                    Ok(_) => return Ok(path),
                    Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => {
                        file = taken.file;
                    }
                    Err(other) => return Err(other.error),
                }
            }
            Err(io::ErrorKind::AlreadyExists.into())
        })
    }

    fn finish(
        self,
        name: impl FnOnce(NamedTempFile) -> io::Result<PathBuf>,
    ) -> io::Result<PathBuf> {
        if self.is_synced {
            self.file.as_file().sync_all()?;
        }
        fail_point("file-drafted");
        let path = name(self.file)?;
        if self.is_synced {
            File::open(folder_of(&path))?.sync_all()?;
        }
        Ok(path)
    }
}

/// A later release must derive the same name, to clear up after a crash of this one.
fn temporary_name(path: &Path) -> String {
    let hash = blake3::hash(path.file_name().unwrap_or_default().as_encoded_bytes());
    format!("{PREFIX}{}{SUFFIX}", &hash.to_hex()[..16])
}

/// Waits for the file's lock, and says whether the file still has this name.
fn lock_as(file: &File, path: &Path) -> bool {
    // Where there are no locks, only two librarians that write one file at once could clash.
    let _ = file.lock();
    let inode = |found: io::Result<fs::Metadata>| found.ok().map(|found| found.ino());
    inode(file.metadata()) == inode(path.symlink_metadata())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::disk;

    #[test]
    fn writers_of_one_file_never_mix_their_bytes_or_leave_a_draft() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("shared");
        std::thread::scope(|scope| {
            for byte in 0..4 {
                scope.spawn(move || {
                    for _ in 0..50 {
                        disk::replace(path, &[byte; 20_000]).unwrap();
                        Draft::discard(path).unwrap();
                        let found = fs::read(path).unwrap();
                        assert!(found == [found[0]; 20_000]);
                    }
                });
            }
        });
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn a_draft_left_as_a_second_link_to_its_file_is_not_written_through() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("history");
        fs::write(&path, "kept").unwrap();
        fs::hard_link(&path, folder.path().join(temporary_name(&path))).unwrap();
        assert!(disk::create(&path, b"other").is_err());
        assert_eq!(fs::read(&path).unwrap(), b"kept");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
