//! Tells what has gone from what cannot be reached, such as a link to an unplugged disk.

use std::fs::File;
use std::io;
use std::path::Path;

use crate::session::{Error, Result};

const ADVICE: &str = "plug in its disk, or remove the link if that has gone for good";

pub fn is_absent(cause: &io::Error) -> bool {
    matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Fails unless the path is surely there or surely not.
pub fn check(path: &Path) -> io::Result<()> {
    for place in path.ancestors() {
        match place.symlink_metadata() {
            Ok(found) if found.is_symlink() && place.metadata().is_err_and(|e| is_absent(&e)) => {
                let (link, target) = (place.display(), place.read_link()?);
                return Err(io::Error::other(format!(
                    "{link} cannot be reached, as it links to {}, which is not there; {ADVICE}",
                    target.display()
                )));
            }
            Ok(_) => return place.metadata().map(drop),
            Err(cause) if is_absent(&cause) => {}
            Err(cause) => return Err(cause),
        }
    }
    Ok(())
}

/// Whether something is at this path, or may be.
pub fn may_exist(path: &Path) -> bool {
    path.exists() || check(path).is_err()
}

/// Whether a folder is at this path, or may be.
pub fn may_be_folder(path: &Path) -> bool {
    path.is_dir() || check(path).is_err()
}

/// Fails unless the store's own file or folder is there.
pub fn require_store(path: &Path) -> Result<()> {
    check(path).and_then(|()| path.metadata()).map(drop).map_err(|cause| failure(path, &cause))
}

/// Fails unless a scan would find each of these files of a store, if it is still there.
pub fn require_files(root: &Path, files: impl IntoIterator<Item: AsRef<Path>>) -> Result<()> {
    require_store(root)?;
    files.into_iter().try_for_each(|file| {
        let path = root.join(file);
        let look = || {
            check(&path)?;
            if path.is_file() {
                path.parent().map(Path::read_dir).transpose()?;
                File::open(&path)?;
            }
            Ok(())
        };
        look().map_err(|cause| failure(&path, &cause))
    })
}

fn failure(path: &Path, cause: &io::Error) -> Error {
    Error::unreadable(format!("cannot read {}: {cause}", path.display()))
}
