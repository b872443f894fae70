//! Files and folders that move, and those that are made for them or removed again.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::disk;
use crate::session::{Error, Result};
use crate::store::{Refusal, reach};

/// Part of undo records.
#[derive(Clone, Serialize, Deserialize)]
pub struct Rename {
    pub from: PathBuf,
    pub to: PathBuf,
}

/// Files that the sessions in a folder share. Part of undo records.
#[derive(Clone, Serialize, Deserialize)]
pub struct Provision {
    pub folder: PathBuf,
    /// From the folder.
    files: Vec<(PathBuf, ByteBuf)>,
    /// How many files the folder held without them.
    others: usize,
    /// Which of them are copies, and of what.
    #[serde(default)]
    pub copied: Option<Rename>,
}

fn is_there(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub fn in_the_way(path: &Path) -> Error {
    Error::refused(format!("{} is in the way", path.display()))
        .hint("delete or move one of the two first")
}

impl Rename {
    pub fn reversed(self) -> Self {
        Self { from: self.to, to: self.from }
    }

    /// Where this leaves what is at `path`, if it moves that.
    pub fn place(&self, path: &Path) -> Option<PathBuf> {
        let below = path.strip_prefix(&self.from).ok()?;
        Some(self.to.components().chain(below.components()).collect())
    }

    /// Refuses what would stop it once the change has been decided. The `earlier` ones come first.
    pub fn verify(&self, earlier: &[Self]) -> Result<()> {
        if !is_there(&self.from) {
            return Ok(());
        }
        if is_there(&self.to) && earlier.iter().all(|it| it.from != self.to) {
            return Err(in_the_way(&self.to));
        }
        let [from, to] = [&self.from, &self.to].map(|path| disk::folder_of(path));
        disk::require_writable(from).and(disk::require_writable(to))?;
        // A folder that moves has its entry `..` changed.
        if self.from.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            disk::require_writable(&self.from)?;
        }
        reach::check(to).map_err(|cause| Error::file("read", to, &cause))?;
        let nearest = to.ancestors().find_map(|place| place.metadata().ok());
        if nearest.as_ref().is_some_and(|found| !found.is_dir()) {
            return Err(in_the_way(to));
        }
        if nearest.map(|it| it.dev()) != from.metadata().ok().map(|it| it.dev()) {
            let (from, to) = (from.display(), to.display());
            return Err(Error::refused(format!("{from} and {to} are on different disks"))
                .hint("put them on one, or make the second a link to a folder beside the first"));
        }
        Ok(())
    }

    /// It is safe to repeat.
    pub fn finish(&self) -> Result<()> {
        if !is_there(&self.from) {
            return Ok(());
        }
        disk::make_folder(disk::folder_of(&self.to))?;
        let moved = merge(&self.from, &self.to).and_then(|()| {
            [&self.to, &self.from]
                .iter()
                .try_for_each(|it| File::open(disk::folder_of(it))?.sync_all())
        });
        moved.map_err(|cause| Error::file("move", &self.from, &cause))?;
        disk::fail_point("place-changed");
        Ok(())
    }
}

/// Never over what the agent has put there since a crash: a file whose place is taken stays.
fn merge(from: &Path, to: &Path) -> io::Result<()> {
    let Ok(target) = to.symlink_metadata() else { return fs::rename(from, to) };
    if target.is_dir() && from.symlink_metadata()?.is_dir() {
        for entry in from.read_dir()? {
            let name = entry?.file_name();
            merge(&from.join(&name), &to.join(&name))?;
        }
        let _ = fs::remove_dir(from);
    }
    Ok(())
}

fn files_below(folder: &Path) -> impl Iterator<Item = walkdir::DirEntry> {
    walkdir::WalkDir::new(folder).into_iter().flatten().filter(|it| !it.file_type().is_dir())
}

impl Provision {
    /// `None` if all the files are there.
    pub fn of(
        folder: &Path,
        files: Vec<(PathBuf, Vec<u8>)>,
        copied: Option<Rename>,
    ) -> Option<Self> {
        let missing = files.into_iter().filter(|(path, _)| !is_there(path));
        let below = |(path, bytes): (PathBuf, Vec<u8>)| {
            Some((path.strip_prefix(folder).ok()?.into(), bytes.into()))
        };
        let files: Vec<_> = missing.filter_map(below).collect();
        let others = (!files.is_empty()).then(|| files_below(folder).count())?;
        Some(Self { folder: folder.into(), files, others, copied })
    }

    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.files.iter().map(|(path, _)| self.folder.join(path))
    }

    /// Another record, or the agent, may have made them first.
    pub fn make(&self) -> Result<()> {
        self.paths().zip(&self.files).try_for_each(|(path, (_, bytes))| match disk::read(&path) {
            Ok(found) if found.trim_ascii() == bytes.trim_ascii() => Ok(()),
            Ok(_) => Err(Refusal::Changed.into()),
            Err(_) => disk::create(&path, bytes),
        })
    }

    /// Whether each copy's original still holds the same, and is not a link to that copy.
    pub fn has_originals(&self) -> bool {
        let back = self.copied.clone().map(Rename::reversed);
        self.paths().zip(&self.files).all(|(path, (_, bytes))| {
            back.as_ref().and_then(|it| it.place(&path)).is_none_or(|original| {
                holds(&original, bytes) && original.canonicalize().ok() != path.canonicalize().ok()
            })
        })
    }

    /// Removes them all, unless one has changed or has become the only copy, or the folder has
    /// gained other files.
    pub fn withdraw(&self) -> Result<()> {
        self.paths().try_for_each(|path| disk::discard_draft(&path))?;
        let own: Vec<PathBuf> = self.paths().collect();
        let mut others = files_below(&self.folder).filter(|it| !own.iter().any(|p| p == it.path()));
        let mut present = own.iter().zip(&self.files).filter(|(path, _)| is_there(path));
        let is_as_made = present.clone().all(|(path, (_, bytes))| holds(path, bytes));
        if others.nth(self.others).is_some() || !is_as_made || !self.has_originals() {
            return Ok(());
        }
        present.try_for_each(|(path, _)| disk::remove(path))
    }
}

fn holds(file: &Path, bytes: &[u8]) -> bool {
    disk::read(file).is_ok_and(|found| found == bytes)
}
