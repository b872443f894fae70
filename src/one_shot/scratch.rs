//! A private folder that is removed after use, or by the next use if we were killed.

use std::fs::File;
use std::path::Path;

use tempfile::TempDir;

use crate::disk;
use crate::session::{Error, Result};

const LOCK: &str = "lock";

pub struct Scratch {
    folder: TempDir,
    /// Shows that the folder is in use.
    _lock: File,
}

impl Scratch {
    /// `parent` is a folder of our own. Agents read settings from the folders above theirs, so
    /// one that others can write in, such as `/tmp`, will not do.
    pub fn new(parent: &Path) -> Result<Self> {
        let _alone = disk::lock(&parent.join(LOCK))?;
        for entry in parent.read_dir().into_iter().flatten().flatten() {
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if is_folder && matches!(disk::try_lock(&entry.path().join(LOCK)), Ok(Some(_))) {
                let _ = disk::remove(&entry.path());
            }
        }
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let folder =
            tempfile::Builder::new().prefix("run-").permissions(private).tempdir_in(parent);
        let folder = folder.map_err(|cause| Error::file("create a folder in", parent, &cause))?;
        Ok(Self { _lock: disk::lock(&folder.path().join(LOCK))?, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}
