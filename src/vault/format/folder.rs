//! Where things lie in the vault's folder.

use std::fmt;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Hash;
use crate::disk;
use crate::session::{Error, Order, Result};

const VERSION: u32 = 1;
const MARKER: &str = "format";
const MARKER_START: &str = "librarian vault ";
const MACHINES: &str = "machines";

/// The name of a machine's own folder, to which no other machine writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct MachineId(pub Hash);

#[derive(Clone, Debug, PartialEq)]
pub struct Folder(pub PathBuf);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FileKind {
    Pack,
    Log,
}

/// A file that is named by its content, and never changes. Its size does while it is being copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VaultFile {
    pub machine: MachineId,
    pub kind: FileKind,
    pub name: Hash,
    pub bytes: u64,
}

impl FileKind {
    pub const ALL: [Self; 2] = [Self::Pack, Self::Log];

    fn folder_and_extension(self) -> (&'static str, &'static str) {
        match self {
            Self::Pack => ("packs", ".pack"),
            Self::Log => ("log", ".log"),
        }
    }
}

impl Folder {
    /// Whether a vault has been made here. One of a later format is an error.
    pub fn is_made(&self) -> Result<bool> {
        let path = self.0.join(MARKER);
        let text = match disk::read(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(false),
            read => read.map_err(|cause| Error::file("read", &path, &cause))?,
        };
        let text = String::from_utf8_lossy(&text);
        let version = text.split_once(MARKER_START).and_then(|(_, it)| it.trim().parse().ok());
        match version {
            Some(VERSION) => Ok(true),
            Some(newer @ 2..) => Err(Error::refused(format!(
                "a newer librarian wrote the vault in {} (format {newer}; this one reads {VERSION})",
                self.0.display()
            ))
            .hint("upgrade librarian")),
            _ => Err(Error::unreadable(format!("{} is damaged", path.display()))
                .hint(format!("it should hold the one line `{MARKER_START}{VERSION}`"))),
        }
    }

    /// Fails unless the vault is there. A missing one is never made anew unasked, as the place of
    /// an unplugged disk can look like an empty folder.
    pub fn require_reach(&self) -> Result<()> {
        if self.is_made()? {
            return Ok(());
        }
        Err(Error::refused(format!("the vault in {} cannot be reached", self.0.display()))
            .hint("plug in its disk, or say where it is now with `librarian vault on DIR`"))
    }

    pub fn make(&self) -> Result<()> {
        if self.is_made()? {
            return Ok(());
        }
        disk::replace(&self.0.join(MARKER), format!("{MARKER_START}{VERSION}\n").as_bytes())?;
        // The user may have made it. Some file systems have no modes.
        let _ = std::fs::set_permissions(&self.0, std::fs::Permissions::from_mode(0o700));
        Ok(())
    }

    /// Whether it holds nothing but what a vault does, or what a system or a sync tool hides there.
    pub fn is_free(&self) -> bool {
        let is_ours =
            |name: &str| name.starts_with('.') || [MACHINES, "lost+found"].contains(&name);
        let mut entries = self.0.read_dir().into_iter().flatten().flatten();
        entries.all(|entry| is_ours(&entry.file_name().to_string_lossy()))
    }

    pub fn folder_of(&self, machine: MachineId, kind: FileKind) -> PathBuf {
        self.0.join(MACHINES).join(machine.to_string()).join(kind.folder_and_extension().0)
    }

    pub fn path(&self, machine: MachineId, kind: FileKind, name: Hash) -> PathBuf {
        self.folder_of(machine, kind).join(format!("{name}{}", kind.folder_and_extension().1))
    }

    pub fn path_of(&self, file: &VaultFile) -> PathBuf {
        self.path(file.machine, file.kind, file.name)
    }

    /// Gives one machine all the files of another. None is removed until all have been copied.
    pub fn merge_machines(&self, from: MachineId, into: MachineId) -> Result<()> {
        let files: Vec<_> = self.files()?.into_iter().filter(|file| file.machine == from).collect();
        for file in &files {
            disk::copy_over(
                &self.path_of(file),
                &self.path_of(&VaultFile { machine: into, ..*file }),
            )?;
        }
        disk::remove(&self.0.join(MACHINES).join(from.to_string()))
    }

    /// Whether the file is there, and is what its name says.
    pub fn has_sound(&self, file: &VaultFile) -> Result<bool> {
        let (path, mut hasher) = (self.path_of(file), blake3::Hasher::new());
        match disk::open_plain(&path).and_then(|opened| hasher.update_reader(opened)) {
            Ok(hasher) => Ok(Hash::from(hasher.finalize()) == file.name),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(cause) => Err(Error::file("read", &path, &cause)),
        }
    }

    /// In order. Other names, such as a sync tool's unfinished copies, are passed over.
    pub fn files(&self) -> Result<Vec<VaultFile>> {
        let mut files = Vec::new();
        for (machine, _) in named(&self.0.join(MACHINES), "")? {
            let machine = MachineId(machine);
            for kind in FileKind::ALL {
                let extension = kind.folder_and_extension().1;
                for (name, entry) in named(&self.folder_of(machine, kind), extension)? {
                    let found = entry.metadata().ok().filter(|found| found.is_file());
                    files.extend(found.map(|it| VaultFile {
                        machine,
                        kind,
                        name,
                        bytes: it.len(),
                    }));
                }
            }
        }
        files.order();
        Ok(files)
    }
}

/// What in `folder` is named by a hash and this extension.
fn named(folder: &Path, extension: &str) -> Result<Vec<(Hash, std::fs::DirEntry)>> {
    let entries: Vec<_> = match folder.read_dir().and_then(Iterator::collect) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
        listed => listed.map_err(|cause| Error::file("read", folder, &cause))?,
    };
    let hashed = |entry: std::fs::DirEntry| {
        Some((Hash::parse(entry.file_name().to_str()?.strip_suffix(extension)?)?, entry))
    };
    Ok(entries.into_iter().filter_map(hashed).collect())
}

impl fmt::Display for MachineId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
