//! Lays a copy out in a scratch folder, where its agent's own store reads it.

use std::fs::{File, Permissions};
use std::io::{self, BufWriter};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tempfile::TempDir;

use super::Opened;
use super::chunks::{Chunks, incomplete};
use super::format::{DatabaseEntry, FileEntry, FileKindEntry, rows};
use super::index::Indexed;
use crate::disk;
use crate::session::{DAY, Environment, Error, Order, Result, text};
use crate::store::Unpacked;
use crate::store::capture::{CapturedDatabase, Table};

/// Its folder goes when it is dropped.
pub struct UnpackedCopy {
    pub unpacked: Unpacked,
    _folder: TempDir,
}

fn scratch(environment: &Environment) -> PathBuf {
    environment.cache.join("unpacked")
}

/// A private folder that goes when it is dropped.
pub fn scratch_folder(environment: &Environment) -> Result<TempDir> {
    let scratch = scratch(environment);
    disk::make_folder(&scratch)?;
    let made =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir_in(&scratch);
    made.map_err(|cause| Error::file("write in", &scratch, &cause))
}

/// Removes what a librarian that was killed has left: all of it, or what is surely not in use.
pub fn clear_scratch(environment: &Environment, all: bool) -> Result<()> {
    for entry in scratch(environment).read_dir().into_iter().flatten().flatten() {
        let made = entry.metadata().and_then(|found| found.modified());
        if all || made.is_ok_and(|made| made + DAY < SystemTime::now()) {
            disk::remove(&entry.path())?;
        }
    }
    Ok(())
}

impl Opened<'_> {
    pub(super) fn unpack(&self, copy: &Indexed) -> Result<UnpackedCopy> {
        let chunks = self.chunks(copy.machine);
        let manifest = chunks.manifest(copy.copy.manifest)?;
        if let Some(path) = manifest.unsafe_path() {
            let path = text::quoted(&path.to_string_lossy());
            return Err(Error::refused(format!(
                "its copy names {path}, which is outside its store"
            )));
        }
        let folder = scratch_folder(self.environment())?;
        for database in &manifest.databases {
            let path = folder.path().join(&database.path);
            disk::make_folder(disk::folder_of(&path))?;
            read_database(&chunks, &manifest.id, database)?.build(&path)?;
        }
        // Links come last, so that nothing is written through one. Filling a folder sets its time.
        let mut files: Vec<&FileEntry> = manifest.files.iter().rev().collect();
        files.order_by_key(|file| match file.kind {
            FileKindEntry::File { .. } => 0,
            FileKindEntry::Link { .. } => 1,
            FileKindEntry::Folder => 2,
        });
        for file in files {
            let path = folder.path().join(&file.path);
            let written = lay_out(&chunks, &manifest.id, file, &path)?;
            written.map_err(|cause| Error::file("write", &path, &cause))?;
        }
        let agent = copy.copy.store.agent();
        let unpacked = Unpacked::open(self.environment(), agent, folder.path(), &copy.copy.id)?;
        Ok(UnpackedCopy { unpacked, _folder: folder })
    }
}

pub fn read_database(
    chunks: &Chunks<'_>,
    id: &str,
    entry: &DatabaseEntry,
) -> Result<CapturedDatabase> {
    let schema: Vec<String> =
        serde_json::from_slice(&chunks.read(id, &entry.schema)?).map_err(|_| incomplete())?;
    let mut tables = Vec::new();
    for table in &entry.tables {
        let rows = rows::decode(&chunks.read(id, &table.rows)?, table.columns.len());
        let (name, columns) = (table.name.clone(), table.columns.clone());
        tables.push((table.role, Table { name, columns, rows: rows.ok_or_else(incomplete)? }));
    }
    Ok(CapturedDatabase { path: entry.path.clone(), schema: schema.into(), tables })
}

/// The outer error is the vault's.
fn lay_out(chunks: &Chunks<'_>, id: &str, file: &FileEntry, path: &Path) -> Result<io::Result<()>> {
    let make_folder = |path| std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path);
    // We must be able to read it, and to remove it.
    let finish = |made: &File, ours: u32| {
        made.set_modified(
            UNIX_EPOCH + Duration::from_micros(file.modified.0.max(0).unsigned_abs()),
        )?;
        made.set_permissions(Permissions::from_mode(file.mode & 0o777 | ours))
    };
    Ok(match &file.kind {
        FileKindEntry::File { content, .. } => {
            match make_folder(disk::folder_of(path)).and_then(|()| File::create_new(path)) {
                Ok(made) => chunks
                    .write(id, content, BufWriter::with_capacity(1 << 16, &made))?
                    .and_then(|()| finish(&made, 0o400)),
                Err(cause) => Err(cause),
            }
        }
        FileKindEntry::Folder if path.is_symlink() => Err(io::ErrorKind::AlreadyExists.into()),
        FileKindEntry::Folder => make_folder(path).and_then(|()| finish(&File::open(path)?, 0o700)),
        FileKindEntry::Link { target } if stays_inside(&file.path, target) => {
            make_folder(disk::folder_of(path))
                .and_then(|()| std::os::unix::fs::symlink(target, path))
        }
        FileKindEntry::Link { .. } => Ok(()),
    })
}

/// Whether a link at this path of a store leads to another, even by way of other such links.
pub fn stays_inside(link: &Path, target: &Path) -> bool {
    let ups = target.components().take_while(|part| *part == Component::ParentDir).count();
    ups < link.components().count()
        && target.components().skip(ups).all(|part| matches!(part, Component::Normal(_)))
}
