//! Reading a growing file on from where the last reading stopped.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Count, Keep, read_lines, unreadable};
use crate::session::{Fingerprint, Result};

/// How much of what was read must still be there.
const WITNESS_BYTES: u64 = 1024;

/// The facts gathered from the start of a file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Progress<Facts> {
    pub facts: Facts,
    offset: u64,
    witness: Fingerprint,
}

impl<Facts: Default> Progress<Facts> {
    /// Shows `visit` the lines that are new, or all of them if the file has not simply grown.
    pub fn read_on(
        mut self,
        path: &Path,
        mut visit: impl FnMut(&mut Facts, &str) -> bool,
    ) -> Result<Self> {
        let read = || {
            let mut file = File::open(path)?;
            let has_grown = (1..file.metadata()?.len()).contains(&self.offset);
            if has_grown && witness(&file, self.offset)? == self.witness {
                file.seek(SeekFrom::Start(self.offset))?;
            } else {
                self = Self::default();
            }
            let facts = &mut self.facts;
            self.offset += read_lines(&file, Keep::Start, |line| visit(facts, line))?.consumed;
            self.witness = witness(&file, self.offset)?;
            Ok(self)
        };
        read().map_err(|cause| unreadable(path, &cause))
    }
}

/// The tokens of a session's replies. Each record of one reply repeats its usage so far.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    earlier: u64,
    latest: (Fingerprint, u64),
}

impl Tally {
    pub fn note(&mut self, reply: &str, counts: &[Count]) {
        let reply = Fingerprint::of(reply);
        if reply != self.latest.0 {
            self.earlier = self.total();
        }
        self.latest = (reply, counts.iter().fold(0, |sum, count| count.0.saturating_add(sum)));
    }

    pub fn total(self) -> u64 {
        self.earlier.saturating_add(self.latest.1)
    }
}

/// A digest of the file's identity and of the bytes before `offset`.
pub(super) fn witness(file: &File, offset: u64) -> io::Result<Fingerprint> {
    let length = offset.min(WITNESS_BYTES);
    let mut bytes = vec![0; length as usize];
    file.read_exact_at(&mut bytes, offset - length)?;
    Ok(Fingerprint::of(&(file.metadata()?.ino(), bytes)))
}
