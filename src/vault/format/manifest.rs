//! What one copy consists of. It is stored as one chunk of JSON. Never rename a field.

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Hash;
use crate::session::{SessionId, Time};
use crate::store::capture::Role;

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// What the mark for the session's id stands for in each frame.
    pub id: String,
    pub files: Vec<FileEntry>,
    pub databases: Vec<DatabaseEntry>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct FileEntry {
    /// From the store's folder.
    pub path: PathBuf,
    pub role: Role,
    pub mode: u32,
    pub modified: Time,
    #[serde(flatten)]
    pub kind: FileKindEntry,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum FileKindEntry {
    File {
        content: Stored,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        seen: Option<Seen>,
    },
    Folder,
    Link {
        target: PathBuf,
    },
}

/// How the next sync on the same machine tells, without reading a large file, that it has at most
/// grown.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    /// Of the file's identity, and of its first and last bytes.
    pub ends: Hash,
    /// When anything about it last changed.
    pub changed: Time,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct DatabaseEntry {
    pub path: PathBuf,
    /// A JSON list of statements.
    pub schema: Stored,
    pub tables: Vec<TableEntry>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct TableEntry {
    pub name: String,
    pub columns: Vec<String>,
    pub role: Role,
    pub rows: Stored,
}

/// Some bytes, as the two streams that [`super::split`] makes of them.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stored {
    pub bytes: u64,
    pub frame: Stream,
    pub text: Stream,
}

/// The chunks that the pages name, and then `chunks`.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Stream {
    /// Each is a chunk that holds hashes, so that a long stream's list stays short.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pages: Vec<Hash>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub chunks: Vec<Hash>,
    /// The last chunk ends only because the stream does, so it is cut anew when the stream grows.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub open: bool,
}

impl FileEntry {
    pub fn content(&self) -> Option<&Stored> {
        let FileKindEntry::File { content, .. } = &self.kind else { return None };
        Some(content)
    }
}

impl Manifest {
    /// The id in a session's key, as its files have it.
    pub fn id_for(key: &SessionId) -> &str {
        key.as_str().split('@').next().unwrap_or_default()
    }

    /// Each file and table, with a name that it keeps when its folder is renamed.
    pub fn parts(&self) -> impl Iterator<Item = (String, Role, &Stored)> {
        let files = self.files.iter().filter_map(|file| {
            Some((file.path.file_name()?.to_string_lossy().into(), file.role, file.content()?))
        });
        let tables = self.databases.iter().flat_map(|database| &database.tables);
        files.chain(tables.map(|table| (table.name.clone(), table.role, &table.rows)))
    }

    pub fn streams(&self) -> impl Iterator<Item = &Stream> {
        let schemas = self.databases.iter().map(|database| &database.schema);
        let all = self.parts().map(|(.., stored)| stored).chain(schemas);
        all.flat_map(|stored| [&stored.frame, &stored.text])
    }

    pub fn bytes(&self) -> u64 {
        self.parts().fold(0, |sum, (.., stored)| sum.saturating_add(stored.bytes))
    }

    pub fn history(&self) -> Hash {
        let parts = self.parts().filter(|(_, role, _)| *role != Role::State);
        let parts: Vec<_> = parts.map(|(name, _, stored)| (name, stored)).collect();
        Hash::of(&serde_json::to_vec(&parts).unwrap_or_default())
    }

    /// The first of its paths that could lead out of the folder that it is unpacked in.
    pub fn unsafe_path(&self) -> Option<&Path> {
        let is_link = |file: &&FileEntry| matches!(file.kind, FileKindEntry::Link { .. });
        let links: Vec<_> = self.files.iter().filter(is_link).map(|file| &file.path).collect();
        let is_safe = |path: &Path| {
            path.file_name().is_some()
                && path.components().all(|part| matches!(part, Component::Normal(_)))
                && !links.iter().any(|link| path != *link && path.starts_with(link))
        };
        let paths = self.files.iter().map(|file| &*file.path);
        paths.chain(self.databases.iter().map(|it| &*it.path)).find(|path| !is_safe(path))
    }
}
