//! A session's files and folders on their way into the trash and back.
//!
//! The first file stands for the session: moving it is the one step that decides a change, and
//! the rest follow when the change is settled.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::{FileState, unreadable};
use crate::disk;
use crate::session::{Error, Result, Time};
use crate::store::{Refusal, Settled, reach};

/// Part of undo records.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bundle {
    main: BundledFile,
    /// Each folder comes before what it holds.
    rest: Vec<BundledFile>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct BundledFile {
    /// From the store's root.
    path: OsString,
    kind: Kind,
    mode: u32,
    state: FileState,
    /// Its name in the trash folder, which records that revert one another share.
    copy: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Kind {
    File,
    Folder,
    Link(OsString),
}

impl Bundle {
    /// The file `main`, and whatever is at or below each of `others`. Links are not followed.
    pub fn find(root: &Path, main: &Path, others: &[PathBuf]) -> Result<Self> {
        let main =
            BundledFile::at(root, &root.join(main))?.filter(|entry| entry.kind == Kind::File);
        let main = main.ok_or_else(|| {
            Error::refused("its file is a link to another place").hint("archive it instead")
        })?;
        let mut rest = Vec::new();
        let is_absent = |path: &Path| path.symlink_metadata().is_err_and(|e| reach::is_absent(&e));
        for top in others.iter().map(|path| root.join(path)).filter(|path| !is_absent(path)) {
            for found in walkdir::WalkDir::new(&top).follow_root_links(false).sort_by_file_name() {
                let found = found.map_err(|cause| unreadable(&top, &cause.into()))?;
                rest.extend(BundledFile::at(root, found.path())?.filter(|it| it.path != main.path));
            }
        }
        Ok(Self { main, rest })
    }

    /// Finds and saves the files of a copy from the vault. The same copy gets the same names each
    /// time, so that a dry run and its commit give it the same new id if it needs one.
    pub fn keep(root: &Path, main: &Path, others: &[PathBuf], trash: &Path) -> Result<Self> {
        let mut bundle = Self::find(root, main, others)?;
        for entry in [&mut bundle.main].into_iter().chain(&mut bundle.rest) {
            let mut hasher = blake3::Hasher::new();
            hasher.update(entry.path.as_encoded_bytes());
            if entry.kind == Kind::File {
                let path = root.join(&entry.path);
                let read = File::open(&path).and_then(|file| hasher.update_reader(file).map(drop));
                read.map_err(|cause| unreadable(&path, &cause))?;
            }
            entry.copy = format!("{:.32}", hasher.finalize().to_hex().as_str());
            disk::remove(&trash.join(&entry.copy))?;
        }
        bundle.save(root, trash).map(|()| bundle)
    }

    /// A file that is not yet in the store, written into the trash folder to be put at `path`.
    pub fn draft(
        path: &Path,
        trash: &Path,
        now: Time,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Self> {
        let state = FileState { bytes: 0, modified: now };
        let main =
            BundledFile { path: path.into(), kind: Kind::File, mode: 0o600, state, copy: name() };
        let copy = trash.join(&main.copy);
        let mut file = BufWriter::new(disk::open_private(&copy)?);
        let written = fill(&mut file).and_then(|()| file.into_inner()?.sync_all());
        written.map_err(|cause| Error::file("write", &copy, &cause))?;
        sync_folder(trash)?;
        trash.parent().map_or(Ok(()), sync_folder)?;
        Ok(Self { main, rest: Vec::new() })
    }

    /// Has the files of `other` come with this one's.
    pub fn add(&mut self, other: Self) {
        self.rest.extend([other.main].into_iter().chain(other.rest));
    }

    /// From the store's root.
    pub fn main(&self) -> &Path {
        self.main.path.as_ref()
    }

    pub fn main_copy(&self, trash: &Path) -> PathBuf {
        trash.join(&self.main.copy)
    }

    /// Each plain file's path from the store's root, with its copy. The first file comes first.
    pub fn copies(&self, trash: &Path) -> Vec<(PathBuf, PathBuf)> {
        let files = self.entries().filter(|entry| entry.kind == Kind::File);
        files.map(|entry| ((&entry.path).into(), trash.join(&entry.copy))).collect()
    }

    /// Has everything come back at the path that `place` gives for its old one.
    pub fn relocate(&mut self, place: impl Fn(&Path) -> PathBuf) {
        for entry in [&mut self.main].into_iter().chain(&mut self.rest) {
            entry.path = place(entry.path.as_ref()).into();
        }
    }

    pub fn modified(&self) -> Time {
        self.main.state.modified
    }

    /// Each file's path from the store's root.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.entries().filter(|entry| entry.kind != Kind::Folder).map(|entry| entry.path.as_ref())
    }

    fn entries(&self) -> impl DoubleEndedIterator<Item = &BundledFile> {
        [&self.main].into_iter().chain(&self.rest)
    }

    /// Fails if its folder is out of reach, where a missing file proves nothing.
    fn require_reach(&self, root: &Path) -> Result<()> {
        reach::require_files(root, self.main().parent())
    }

    /// Refuses unless every folder that it lies in can be changed.
    pub fn require_movable(&self, root: &Path) -> Result<()> {
        self.require_reach(root)?;
        let mut paths = self.entries().map(|entry| root.join(&entry.path));
        paths.try_for_each(|path| disk::require_writable(disk::folder_of(&path)))
    }

    /// Copies the files into the trash, durably, and leaves the store as it is.
    pub fn save(&self, root: &Path, trash: &Path) -> Result<()> {
        for entry in self.entries().filter(|entry| entry.kind == Kind::File) {
            disk::copy(&root.join(&entry.path), &trash.join(&entry.copy), 0o600)?;
        }
        trash.parent().map_or(Ok(()), sync_folder)
    }

    /// Has `edit` change a new copy of one saved file, which then comes back in its stead.
    pub fn amend(
        &mut self,
        path: &Path,
        trash: &Path,
        edit: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<()> {
        self.copy_anew(path, trash)?.map_or(Ok(()), |copy| edit(&copy))
    }

    fn copy_anew(&mut self, path: &Path, trash: &Path) -> Result<Option<PathBuf>> {
        let mut entries = [&mut self.main].into_iter().chain(&mut self.rest);
        let Some(entry) = entries.find(|e| e.path == path && e.kind == Kind::File) else {
            return Ok(None);
        };
        let original = std::mem::replace(&mut entry.copy, name());
        disk::copy(&trash.join(original), &trash.join(&entry.copy), 0o600)?;
        Ok(Some(trash.join(&entry.copy)))
    }

    /// Has everything come back with this modification time.
    pub fn touch(&mut self, now: Time) {
        [&mut self.main].into_iter().chain(&mut self.rest).for_each(|e| e.state.modified = now);
    }

    /// Takes the first file out of the store, unless a file has changed since it was found.
    /// [`Self::settle_removal`] must follow.
    pub fn remove(&self, root: &Path, trash: &Path) -> Result<()> {
        let changed = || Error::from(Refusal::Changed);
        let mut files = self.entries().filter(|entry| entry.kind == Kind::File);
        if !files.all(|entry| entry.is_unchanged(&root.join(&entry.path))) {
            return Err(changed());
        }
        // Under another name the agent cannot open it, so the second look is the last word.
        let (path, aside) = (root.join(self.main()), self.aside(root));
        fs::rename(&path, &aside).map_err(|cause| Error::file("remove", &path, &cause))?;
        disk::fail_point("file-set-aside");
        if !self.main.is_unchanged(&aside) {
            return Err(changed());
        }
        disk::create(&self.receipt(trash), &[])
    }

    /// Finishes a removal that was decided, or puts back the file of one that was not.
    pub fn settle_removal(&self, root: &Path, trash: &Path) -> Result<Settled> {
        self.require_reach(root)?;
        let (path, aside) = (root.join(self.main()), self.aside(root));
        if !self.receipt(trash).exists() {
            if aside.exists() && !path.exists() {
                disk::rename(&aside, &path)?;
            }
            if !aside.exists() && path.exists() {
                return Ok(Settled::NotApplied);
            }
            // The agent has swept the file away or begun it anew, so ours is the only history.
            disk::create(&self.receipt(trash), &[])?;
        }
        self.main.take(&aside, trash)?;
        disk::fail_point("file-removed");
        for entry in self.rest.iter().rev() {
            entry.take(&root.join(&entry.path), trash)?;
        }
        path.parent().filter(|folder| folder.exists()).map_or(Ok(()), sync_folder)?;
        Ok(Settled::Applied)
    }

    /// Puts the first file in the store, never over another. [`Self::settle_return`] must follow.
    pub fn put(&self, root: &Path, trash: &Path) -> Result<()> {
        self.main.put(&root.join(self.main()), trash)?;
        disk::fail_point("file-returned");
        Ok(())
    }

    /// If the first file is there, brings back those of the rest whose places are free.
    pub fn settle_return(&self, root: &Path, trash: &Path) -> Result<Settled> {
        self.require_reach(root)?;
        self.entries().try_for_each(|entry| disk::discard_draft(&root.join(&entry.path)))?;
        let path = root.join(self.main());
        let is_ours = path.exists()
            && disk::starts_with(&path, &self.main_copy(trash))
                .map_err(|e| unreadable(&path, &e))?;
        if !is_ours {
            return Ok(Settled::NotApplied);
        }
        let is_free = |entry: &&BundledFile| root.join(&entry.path).symlink_metadata().is_err();
        let missing: Vec<&BundledFile> = self.rest.iter().filter(is_free).collect();
        missing.iter().try_for_each(|entry| entry.put(&root.join(&entry.path), trash))?;
        // The session's own folder was made for the first file.
        let own = self.rest.iter().find(|it| Some(it.path.as_ref()) == self.main().parent());
        // Last, since filling a folder sets its time.
        for entry in missing.into_iter().rev().chain(own).filter(|it| it.kind == Kind::Folder) {
            let path = root.join(&entry.path);
            let restored = File::open(&path).and_then(|folder| entry.set_time_and_mode(&folder));
            restored.map_err(|cause| Error::file("restore", &path, &cause))?;
        }
        Ok(Settled::Applied)
    }

    /// A name beside the first file that no agent takes for a session's.
    fn aside(&self, root: &Path) -> PathBuf {
        root.join(self.main()).with_file_name(format!(".librarian-{}", self.main.copy))
    }

    /// Once this exists the removal has happened, even if the agent makes the file again.
    fn receipt(&self, trash: &Path) -> PathBuf {
        trash.join(format!("{}.removed", self.main.copy))
    }
}

impl BundledFile {
    /// `None` for a socket or the like, which holds nothing to save.
    fn at(root: &Path, path: &Path) -> Result<Option<Self>> {
        let found = path.symlink_metadata().map_err(|cause| unreadable(path, &cause))?;
        let kind = match found.file_type() {
            kind if kind.is_file() => Kind::File,
            kind if kind.is_dir() => Kind::Folder,
            kind if kind.is_symlink() => {
                Kind::Link(path.read_link().map_err(|cause| unreadable(path, &cause))?.into())
            }
            _ => return Ok(None),
        };
        let path = path.strip_prefix(root).unwrap_or(path).into();
        let (mode, state) = (found.mode() & 0o777, FileState::of(&found));
        Ok(Some(Self { path, kind, mode, state, copy: name() }))
    }

    fn is_unchanged(&self, path: &Path) -> bool {
        path.symlink_metadata().is_ok_and(|found| FileState::of(&found) == self.state)
    }

    /// Removes it from the store, first saving again a file that has changed.
    fn take(&self, path: &Path, trash: &Path) -> Result<()> {
        let Ok(found) = path.symlink_metadata() else { return Ok(()) };
        match self.kind {
            Kind::File if found.is_file() => {
                if FileState::of(&found) != self.state {
                    disk::copy_over(path, &trash.join(&self.copy))?;
                }
                disk::remove(path)
            }
            Kind::Link(_) if found.is_symlink() => disk::remove(path),
            // One that holds something new stays, as we have no copy of that.
            Kind::Folder if found.is_dir() => match fs::remove_dir(path) {
                Err(cause) if cause.kind() != io::ErrorKind::DirectoryNotEmpty => {
                    Err(Error::file("remove", path, &cause))
                }
                _ => Ok(()),
            },
            _ => Ok(()),
        }
    }

    fn put(&self, path: &Path, trash: &Path) -> Result<()> {
        let make = |make: &dyn Fn() -> io::Result<()>| {
            disk::make_folder(disk::folder_of(path))?;
            make().map_err(|cause| Error::file("write", path, &cause))?;
            sync_folder(disk::folder_of(path))
        };
        match &self.kind {
            // No more open than it was, even if a crash comes before it is filled.
            Kind::Folder => make(&|| fs::DirBuilder::new().mode(self.mode | 0o700).create(path)),
            Kind::Link(target) => make(&|| std::os::unix::fs::symlink(target, path)),
            // It has its time before it has its name, so a sweep never sees an older one.
            Kind::File => {
                let copy = trash.join(&self.copy);
                let mut copy = File::open(&copy).map_err(|e| Error::file("read", &copy, &e))?;
                disk::create_with(path, |file| {
                    io::copy(&mut copy, file)?;
                    self.set_time_and_mode(file)
                })
            }
        }
    }

    fn set_time_and_mode(&self, file: &File) -> io::Result<()> {
        let micros = self.state.modified.0.max(0).unsigned_abs();
        file.set_modified(UNIX_EPOCH + Duration::from_micros(micros))?;
        file.set_permissions(Permissions::from_mode(self.mode))
    }
}

fn name() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

fn sync_folder(folder: &Path) -> Result<()> {
    let synced = File::open(folder).and_then(|folder| folder.sync_all());
    synced.map_err(|cause| Error::file("write", folder, &cause))
}
