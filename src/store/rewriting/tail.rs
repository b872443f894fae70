//! Lines that are added to the end of a log, or taken off it again, without copying the log.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::edit::{Edit, Patches};
use crate::disk;
use crate::session::{Error, Result};
use crate::store::{Refusal, files};

/// Part of undo records.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tail {
    pub path: PathBuf,
    /// The file's length without the lines.
    at: u64,
    lines: String,
    /// Else it takes them off.
    adds: bool,
    modified: SystemTime,
}

/// What a file has at the place of the lines.
#[derive(PartialEq)]
enum Found {
    End,
    /// The lines, or as many of their bytes as a write that failed has left.
    Last {
        is_whole: bool,
    },
    /// The lines, and then more.
    Followed,
    Other,
}

impl Tail {
    pub fn of(path: &Path, lines: &str) -> Result<Self> {
        let read = || {
            let file = disk::open_plain(path)?;
            let (found, mut last) = (file.metadata()?, [b'\n']);
            if let Some(at) = found.len().checked_sub(1) {
                file.read_exact_at(&mut last, at)?;
            }
            let lines = format!("{}{lines}", if last == [b'\n'] { "" } else { "\n" });
            let (at, modified) = (found.len(), found.modified()?);
            Ok(Self { path: path.into(), at, lines, adds: true, modified })
        };
        read().map_err(|cause| files::unreadable(path, &cause))
    }

    pub fn reversed(self) -> Self {
        Self { adds: !self.adds, ..self }
    }

    fn look(&self) -> Found {
        let look = || -> io::Result<Found> {
            let (file, lines) = (disk::open_plain(&self.path)?, self.lines.as_bytes());
            let Some(rest) = file.metadata()?.len().checked_sub(self.at) else {
                return Ok(Found::Other);
            };
            let mut found = vec![0; rest.min(lines.len() as u64) as usize];
            file.read_exact_at(&mut found, self.at)?;
            Ok(match rest {
                0 => Found::End,
                _ if !lines.starts_with(&found) => Found::Other,
                _ if rest > lines.len() as u64 => Found::Followed,
                _ => Found::Last { is_whole: found == lines },
            })
        };
        look().unwrap_or(Found::Other)
    }

    /// Whether the file ends as it must for this to be applied.
    pub fn fits(&self) -> bool {
        self.look() == if self.adds { Found::End } else { Found::Last { is_whole: true } }
    }

    pub fn apply(&self) -> Result<()> {
        if !self.fits() {
            return Err(Refusal::Changed.into());
        }
        if self.adds { self.add() } else { self.cut() }
    }

    /// Takes back as much as [`Self::apply`] has done. Any draft has a name that begins with `name`.
    pub fn roll_back(&self, name: &str) -> Result<()> {
        match (self.adds, self.look()) {
            (true, Found::Last { .. }) => self.cut(),
            (true, Found::Followed) => {
                let mut patches = Patches::default();
                // The line break that mended a torn last line now parts it from the agent's next.
                let lines = self.lines.trim_start_matches('\n');
                let at = self.at + (self.lines.len() - lines.len()) as u64;
                patches.add(at, lines.as_bytes(), b"");
                Edit::of(self.path.clone(), patches)?.finish(name, None)
            }
            (false, Found::End) => self.add(),
            (false, Found::Last { is_whole: false }) => self.cut().and_then(|()| self.add()),
            (false, Found::Other) if self.path.is_file() => {
                files::append_lines(&self.path, self.lines.trim_start_matches('\n').as_bytes())
            }
            _ => Ok(()),
        }
    }

    fn add(&self) -> Result<()> {
        let end = self.at + self.lines.len() as u64;
        self.write(end, |mut file| file.write_all(self.lines.as_bytes()))
    }

    fn cut(&self) -> Result<()> {
        self.write(self.at, |file| file.set_len(self.at))
    }

    fn write(&self, end: u64, change: impl FnOnce(&File) -> io::Result<()>) -> Result<()> {
        let write = || {
            let file = File::options().append(true).open(&self.path)?;
            change(&file)?;
            // If the agent wrote meanwhile, the time is the agent's.
            if file.metadata()?.len() == end {
                file.set_modified(self.modified)?;
            }
            file.sync_all()
        };
        write().map_err(|cause| Error::file("write", &self.path, &cause))?;
        disk::fail_point("tail-written");
        Ok(())
    }
}
