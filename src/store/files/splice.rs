//! Replaces the start of a log that its agent may be adding to, and keeps whatever follows.
//!
//! The old file keeps a second name until the splice is settled, so that a line which the agent
//! adds to it at the last moment is carried over, after a crash too.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::{append, unreadable};
use crate::disk;
use crate::session::{Error, Result, Time};
use crate::store::{Refusal, Settled, reach};

/// An agent that had opened the old file has written to it by then.
const GRACE: Duration = Duration::from_millis(50);

/// Part of undo records.
#[derive(Clone, Serialize, Deserialize)]
pub struct Splice {
    /// From the store's root.
    pub path: PathBuf,
    /// The two starts are in the trash folder, under names that begin with this.
    name: String,
    /// The file is left no older than this.
    modified: Time,
}

impl Splice {
    pub fn new(path: &Path, from: &[u8], to: &[u8], modified: Time, trash: &Path) -> Result<Self> {
        let splice =
            Self { path: path.into(), name: uuid::Uuid::new_v4().simple().to_string(), modified };
        disk::create(&splice.file(trash, "from"), from)?;
        disk::create(&splice.file(trash, "to"), to)?;
        Ok(splice)
    }

    pub fn reversed(&self, trash: &Path) -> Result<Self> {
        let (from, to) = self.starts(trash)?;
        Self::new(&self.path, &to, &from, Time::default(), trash)
    }

    /// [`Self::settle`] must follow.
    pub fn apply(&self, root: &Path, trash: &Path) -> Result<()> {
        let (path, (from, mut to)) = (root.join(&self.path), self.starts(trash)?);
        let about = path.symlink_metadata().map_err(|cause| unreadable(&path, &cause))?;
        let now = read(&path)?;
        let rest = whole_lines(now.strip_prefix(&from[..]).ok_or(Refusal::Changed)?);
        if !rest.is_empty() {
            end_line(&mut to);
        }
        let aside = self.aside(root);
        disk::replace_with(&path, |file| {
            file.write_all(&[&to, rest].concat())?;
            file.set_permissions(about.permissions())?;
            let least = UNIX_EPOCH + Duration::from_micros(self.modified.0.max(0).unsigned_abs());
            file.set_modified(about.modified()?.max(least))?;
            file.sync_all()?;
            fs::hard_link(&path, &aside)?;
            disk::fail_point("splice-ready");
            if aside.symlink_metadata()?.ino() != about.ino() {
                return Err(io::Error::other("its agent has replaced it"));
            }
            Ok(())
        })?;
        disk::fail_point("spliced");
        Ok(())
    }

    pub fn settle(&self, root: &Path, trash: &Path) -> Result<Settled> {
        reach::require_files(root, [&self.path])?;
        let (path, aside) = (root.join(&self.path), self.aside(root));
        let receipt = self.file(trash, "spliced");
        disk::discard_draft(&path)?;
        if let Ok(old) = aside.symlink_metadata() {
            let (from, to) = self.starts(trash)?;
            let is_replaced = path.symlink_metadata().is_ok_and(|new| new.ino() != old.ino());
            if is_replaced && read(&path)?.starts_with(&to) {
                disk::replace(&receipt, &[])?;
                std::thread::sleep(GRACE);
                let (old, new) = (read(&aside)?, read(&path)?);
                let carried = new.get(to.len()..).unwrap_or_default();
                let late = lines_beyond(old.get(from.len()..).unwrap_or_default(), carried);
                if !late.is_empty() {
                    append::append_lines(&path, &join_lines(&late))?;
                }
                disk::fail_point("splice-carried");
            }
            disk::remove(&aside)?;
        }
        Ok(if receipt.exists() { Settled::Applied } else { Settled::NotApplied })
    }

    fn starts(&self, trash: &Path) -> Result<(Vec<u8>, Vec<u8>)> {
        Ok((read(&self.file(trash, "from"))?, read(&self.file(trash, "to"))?))
    }

    fn file(&self, trash: &Path, kind: &str) -> PathBuf {
        trash.join(format!("{}.{kind}", self.name))
    }

    /// A name beside the file that no agent takes for a session's.
    fn aside(&self, root: &Path) -> PathBuf {
        root.join(&self.path).with_file_name(format!(".librarian-{}", self.name))
    }
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    disk::read(path).map_err(|cause| Error::file("read", path, &cause))
}

/// Without their ends, and without empty ones.
pub fn lines(bytes: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    bytes.split(|&byte| byte == b'\n').filter(|line| !line.is_empty())
}

pub fn join_lines(lines: &[impl AsRef<[u8]>]) -> Vec<u8> {
    lines.iter().flat_map(|line| [line.as_ref(), b"\n"]).collect::<Vec<_>>().concat()
}

/// The lines of `bytes`, less one for each equal line of `known`.
pub fn lines_beyond<'a>(bytes: &'a [u8], known: &[u8]) -> Vec<&'a [u8]> {
    let mut counts: HashMap<&[u8], usize> = HashMap::new();
    lines(known).for_each(|line| *counts.entry(line).or_default() += 1);
    let mut is_known = |line: &[u8]| {
        counts.get_mut(line).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    };
    lines(bytes).filter(|line| !is_known(line)).collect()
}

/// Up to the last line's end. What follows may still be being written.
pub fn whole_lines(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memrchr(b'\n', bytes).map_or(0, |at| at + 1)]
}

pub fn end_line(bytes: &mut Vec<u8>) {
    if bytes.last().is_some_and(|&last| last != b'\n') {
        bytes.push(b'\n');
    }
}
