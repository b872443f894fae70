//! Replaces a file that its agent may write at any moment, and that has no lock.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::unreadable;
use crate::disk;
use crate::session::{Error, Result};

const ATTEMPTS: usize = 5;

/// Replaces the file with what `edit` makes of its bytes, keeping its mode and time. If the agent
/// writes meanwhile, `edit` is given the agent's bytes in turn.
pub fn rewrite(path: &Path, edit: impl Fn(&[u8]) -> Result<Vec<u8>>) -> Result<()> {
    let failed = |cause| unreadable(path, &cause);
    let path = &path.canonicalize().map_err(failed)?;
    // What the agent wrote to the old file in the instant between the check and the rename.
    let mut overtaken: Option<Vec<u8>> = None;
    for _ in 0..ATTEMPTS {
        let old = disk::open_plain(path).map_err(failed)?;
        let (about, before) = (old.metadata().map_err(failed)?, contents(&old).map_err(failed)?);
        let after = edit(overtaken.as_deref().unwrap_or(&before))?;
        if after == before {
            return Ok(());
        }
        let mut has_changed = false;
        let replaced = disk::replace_with(path, |new| {
            new.write_all(&after)?;
            new.set_permissions(about.permissions())?;
            new.set_modified(about.modified()?)?;
            // The slow step comes before the check, so that the rename follows at once.
            new.sync_all()?;
            disk::fail_point("rewrite-ready");
            has_changed = contents(&old)? != before || path.metadata()?.ino() != about.ino();
            if has_changed {
                return Err(io::Error::other("it has changed"));
            }
            disk::fail_point("rewrite-checked");
            Ok(())
        });
        if has_changed {
            overtaken = None;
            continue;
        }
        replaced?;
        overtaken = Some(contents(&old).map_err(failed)?).filter(|late| *late != before);
        // Once the agent has written the new file too, that one is not to be replaced.
        if overtaken.is_none() || disk::read(path).map_err(failed)? != after {
            return Ok(());
        }
    }
    Err(Error::failed(format!("its agent keeps writing {}", path.display()))
        .hint("try again when it is idle"))
}

/// Removes what a crash in the middle of [`rewrite`] left. That is beside a link's target.
pub fn discard_rewrite(path: &Path) -> Result<()> {
    disk::discard_draft(path.canonicalize().as_deref().unwrap_or(path))
}

fn contents(mut file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
