//! Stores one session's capture, reading only what the last copy of it lacks.

use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Cursor, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::Arc;

use super::chunks::{Chunks, if_whole};
use super::format::{
    DatabaseEntry, FileEntry, FileKindEntry, Hash, Manifest, Seen, Stored, TableEntry, rows,
};
use super::packing::Packer;
use crate::disk;
use crate::session::{Error, Result, Time};
use crate::store::capture::{Capture, CapturedDatabase, CapturedFile, Content, Role};

/// A smaller file is always compared whole.
const LARGE_BYTES: u64 = 1 << 20;
/// How much of each end of a large file stands for it.
const END_BYTES: u64 = 4096;

/// How far the last copy is trusted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Care {
    /// A large file whose ends are as they were has only grown.
    Usual,
    /// Every byte is compared.
    Thorough,
}

/// How a new copy stands to the last one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Growth {
    /// All history that it had is still there, byte for byte.
    Grown,
    /// Its conversation was written anew, so only their transcripts can tell.
    Rewritten,
    /// An attachment has gone, or is no longer as it was.
    Shrunk,
}

pub struct Copier<'a> {
    pub packer: Packer<'a>,
    chunks: &'a Chunks<'a>,
    care: Care,
    /// The last one, which most sessions share.
    schema: Option<(Arc<[String]>, Stored)>,
}

/// The last copy, and which of its parts the new one has been found to begin with.
struct Last<'m> {
    id: &'m str,
    manifest: Option<&'m Manifest>,
    held: Vec<&'m Stored>,
}

impl<'a> Copier<'a> {
    pub fn new(packer: Packer<'a>, chunks: &'a Chunks<'a>, care: Care) -> Self {
        Self { packer, chunks, care, schema: None }
    }

    /// `id` is the session's, and is best the same for each copy of it.
    pub fn copy(
        &mut self,
        id: &str,
        capture: &Capture,
        last: Option<&Manifest>,
    ) -> Result<(Manifest, Growth)> {
        let id = last.map_or(id, |last| &last.id);
        let mut last = Last { id, manifest: last, held: Vec::new() };
        let mut manifest = Manifest { id: id.into(), ..Manifest::default() };
        for file in &capture.files {
            manifest.files.extend(self.file(file, &mut last)?);
        }
        for database in &capture.databases {
            manifest.databases.push(self.database(database, &mut last)?);
        }
        let parts = last.manifest.into_iter().flat_map(Manifest::parts);
        let lost = parts.filter(|(.., old)| old.bytes > 0 && !last.held.contains(old));
        let growth = lost.fold(Growth::Grown, |growth, (_, role, _)| match role {
            Role::Attachment => Growth::Shrunk,
            Role::Conversation if growth == Growth::Grown => Growth::Rewritten,
            Role::Conversation | Role::State => growth,
        });
        Ok((manifest, growth))
    }

    /// `None` if the agent has just pruned it.
    fn file(&mut self, file: &CapturedFile, last: &mut Last<'_>) -> Result<Option<FileEntry>> {
        let entry = |found: Option<&Metadata>, kind| FileEntry {
            path: file.path.clone(),
            role: file.role,
            mode: found.map_or(0o600, |found| found.mode() & 0o777),
            modified: found.and_then(|it| it.modified().ok()).map(Time::from).unwrap_or_default(),
            kind,
        };
        let old = last.file(&file.path);
        let (source, read) = match &file.content {
            Content::Link(target) => {
                return Ok(Some(entry(None, FileKindEntry::Link { target: target.clone() })));
            }
            Content::Excerpt(bytes) => {
                let content = self.bytes(bytes, old.map(|(content, _)| content), last)?;
                return Ok(Some(entry(None, FileKindEntry::File { content, seen: None })));
            }
            Content::Folder(source) => {
                (source, source.metadata().map(|found| entry(Some(&found), FileKindEntry::Folder)))
            }
            Content::File(source) => {
                let stored = self.plain_file(source, old, last)?;
                (source, stored.map(|(found, kind)| entry(Some(&found), kind)))
            }
        };
        match read {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound && file.role == Role::State => {
                Ok(None)
            }
            read => read.map(Some).map_err(|cause| Error::file("read", source, &cause)),
        }
    }

    /// The outer error is the vault's.
    fn plain_file<'m>(
        &mut self,
        path: &Path,
        old: Option<(&'m Stored, Option<Seen>)>,
        last: &mut Last<'m>,
    ) -> Result<io::Result<(Metadata, FileKindEntry)>> {
        let opened = disk::open_plain(path).and_then(|file| Ok((file.metadata()?, file)));
        let (found, file) = match opened {
            Ok(opened) => opened,
            Err(cause) => return Ok(Err(cause)),
        };
        let has_only_grown = |(old, then): (&Stored, Option<Seen>)| {
            let now = then.and_then(|_| seen(&file, &found, old.bytes));
            let is_longer = found.len() > old.bytes;
            now.zip(then)
                .is_some_and(|(now, then)| now == then || (is_longer && now.ends == then.ends))
        };
        let is_known = self.care == Care::Usual && old.is_some_and(has_only_grown);
        let stored = self.source(BufReader::new(&file), old.map(|it| it.0), is_known, last)?;
        Ok(stored.map(|content| {
            let seen = seen(&file, &found, content.bytes);
            (found, FileKindEntry::File { content, seen })
        }))
    }

    fn database(
        &mut self,
        database: &CapturedDatabase,
        last: &mut Last<'_>,
    ) -> Result<DatabaseEntry> {
        let known = self.schema.take().filter(|(known, _)| *known == database.schema);
        let schema = match known {
            Some((_, stored)) => stored,
            None => {
                let json = serde_json::Value::from(database.schema.to_vec()).to_string();
                // Under no id, so that it is the same for every session.
                self.bytes(
                    json.as_bytes(),
                    None,
                    &mut Last { id: "", manifest: None, held: vec![] },
                )?
            }
        };
        self.schema = Some((database.schema.clone(), schema.clone()));
        let mut tables: Vec<TableEntry> = Vec::new();
        for (role, table) in &database.tables {
            let earlier = tables.iter().filter(|it| it.name == table.name).count();
            let old = last.table(&database.path, &table.name, earlier);
            let rows = self.bytes(&rows::encode(&table.rows)?, old, last)?;
            let (name, columns) = (table.name.clone(), table.columns.clone());
            tables.push(TableEntry { name, columns, role: *role, rows });
        }
        Ok(DatabaseEntry { path: database.path.clone(), schema, tables })
    }

    fn bytes<'m>(
        &mut self,
        bytes: &[u8],
        old: Option<&'m Stored>,
        last: &mut Last<'m>,
    ) -> Result<Stored> {
        if bytes.is_empty() {
            return Ok(Stored::default());
        }
        self.source(Cursor::new(bytes), old, false, last)?
            .map_err(|it| Error::failed(it.to_string()))
    }

    /// `is_known` if the source surely begins with `old`. The outer error is the vault's.
    fn source<'m>(
        &mut self,
        mut source: impl BufRead + Seek,
        old: Option<&'m Stored>,
        is_known: bool,
        last: &mut Last<'m>,
    ) -> Result<io::Result<Stored>> {
        let mut start = None;
        if let Some(old) = old
            && (is_known
                || if_whole(self.chunks.is_start_of(last.id, old, &mut source))? == Some(true))
        {
            last.held.push(old);
            start = Some((self.chunks, old));
        }
        match source.seek(SeekFrom::Start(start.map_or(0, |(_, old)| old.bytes))) {
            Ok(_) => self.packer.store(last.id, start, source),
            Err(cause) => Ok(Err(cause)),
        }
    }
}

impl<'m> Last<'m> {
    /// By its path, or else by its name, since its folder can be renamed.
    fn file(&self, path: &Path) -> Option<(&'m Stored, Option<Seen>)> {
        let files = &self.manifest?.files;
        let moved = || files.iter().find(|file| file.path.file_name() == path.file_name());
        match &files.iter().find(|file| file.path == path).or_else(moved)?.kind {
            FileKindEntry::File { content, seen } => Some((content, *seen)),
            FileKindEntry::Folder | FileKindEntry::Link { .. } => None,
        }
    }

    /// A capture can have one table in several pieces.
    fn table(&self, database: &Path, name: &str, piece: usize) -> Option<&'m Stored> {
        let database = self.manifest?.databases.iter().find(|it| it.path == database)?;
        database.tables.iter().filter(|table| table.name == name).nth(piece).map(|it| &it.rows)
    }
}

/// Of a file's first `bytes` bytes, if they are many.
fn seen(file: &File, found: &Metadata, bytes: u64) -> Option<Seen> {
    let last = bytes.checked_sub(END_BYTES).filter(|_| bytes >= LARGE_BYTES)?;
    let born = found.created().map(Time::from).unwrap_or_default();
    let mut hasher = blake3::Hasher::new();
    hasher.update(&found.ino().to_le_bytes()).update(&born.0.to_le_bytes());
    for at in [0, last] {
        let mut end = [0; END_BYTES as usize];
        file.read_exact_at(&mut end, at).ok()?;
        hasher.update(&end);
    }
    let changed = found.ctime().saturating_mul(1_000_000).saturating_add(found.ctime_nsec() / 1000);
    Some(Seen { ends: Hash::from(hasher.finalize()), changed: Time(changed) })
}
