//! Where exports and handoffs were written, so that emptying the trash can find them again.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::io::{ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Library;
use crate::disk;
use crate::handoff::places::{EXPORTS, HANDOFFS};
use crate::handoff::{Wanted, Written};
use crate::search::View;
use crate::session::{Error, Result, Session};

impl Library {
    /// Remembers a folder that was written in. Returns a warning if it could not.
    pub(super) fn note_written(&self, folder: &Path) -> Option<String> {
        let path = self.written_folders_path();
        let note = || -> Result<()> {
            if self.written_folders()?.iter().any(|known| known == folder) {
                return Ok(());
            }
            let entry = [folder.as_os_str().as_bytes(), b"\0"].concat();
            let written = disk::open_private(&path)?.write_all(&entry);
            written.map_err(|cause| Error::file("write", &path, &cause))
        };
        note().err().map(|error| format!("`trash empty` may not name these files: {error}"))
    }

    /// The files that hold these sessions: those in our own folder, and those elsewhere.
    pub(super) fn written_of(
        &self,
        sessions: &[&Session],
        list: &View,
        warnings: &mut Vec<String>,
    ) -> Result<(Vec<Written>, Vec<PathBuf>)> {
        if sessions.is_empty() {
            return Ok(Default::default());
        }
        // A file names its session by a link, which two homes of one agent can share.
        let ids: HashSet<_> = sessions.iter().map(|session| &session.key.id).collect();
        let namesakes = list.sessions.iter().filter(|session| ids.contains(&session.key.id));
        let taken: HashSet<String> = namesakes.map(|session| session.key.to_string()).collect();
        let wanted = Wanted::new(sessions.iter().filter(|it| !taken.contains(&it.key.to_string())));
        self.find_written(&wanted, sessions, warnings)
    }

    /// The same, of all the `wanted` sessions, looking in the workspaces of these.
    pub(super) fn find_written(
        &self,
        wanted: &Wanted,
        sessions: &[&Session],
        warnings: &mut Vec<String>,
    ) -> Result<(Vec<Written>, Vec<PathBuf>)> {
        let real = |folder: PathBuf| folder.canonicalize().unwrap_or(folder);
        // If one of these is a link, it leads to a folder of the user's own.
        let own = [HANDOFFS, EXPORTS].map(|name| real(self.environment.data.clone()).join(name));
        let workspaces = sessions.iter().filter_map(|session| session.cwd.as_deref());
        let mut folders: BTreeSet<PathBuf> =
            workspaces.filter(|cwd| cwd.is_absolute()).map(|cwd| cwd.join(HANDOFFS)).collect();
        let archive_root = self.environment.settings.archive_root.as_ref();
        folders.extend(archive_root.map(|root| self.environment.expand(root)));
        folders.extend(own.clone());
        match self.written_folders() {
            Ok(noted) => folders.extend(noted),
            Err(error) => warnings.push(format!("some exports may not be named: {error}")),
        }
        let (mut ours, mut elsewhere) = (Vec::new(), Vec::new());
        for folder in folders.into_iter().map(real).collect::<BTreeSet<_>>() {
            match (own.iter().any(|own| folder.starts_with(own)), wanted.find_in(&folder)) {
                (true, found) => ours.extend(found?),
                (false, Ok(found)) => elsewhere.extend(found.into_iter().map(|file| file.path)),
                (false, Err(error)) => {
                    warnings.push(format!("some exports may not be named: {error}"))
                }
            }
        }
        Ok((ours, elsewhere))
    }

    fn written_folders(&self) -> Result<Vec<PathBuf>> {
        let path = self.written_folders_path();
        let bytes = match disk::read(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Vec::new(),
            read => read.map_err(|cause| Error::file("read", &path, &cause))?,
        };
        let entries = bytes.split(|&byte| byte == 0).filter(|entry| !entry.is_empty());
        Ok(entries.map(|entry| OsStr::from_bytes(entry).into()).collect())
    }

    /// Each path ends with a NUL byte.
    fn written_folders_path(&self) -> PathBuf {
        self.environment.data.join("export-folders")
    }
}
