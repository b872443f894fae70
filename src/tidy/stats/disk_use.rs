//! What is on the disk, by whose it is and by kind.

use crate::session::format;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UseKind {
    Sessions,
    SideFiles,
    /// The pages in use.
    Databases,
    /// With the write-ahead logs.
    FreePages,
    Catalog,
    Vectors,
    Model,
    /// With the log of commits.
    Trash,
    Exports,
    Vault,
}

#[derive(Clone, Debug)]
pub struct Use {
    /// A store, or "librarian".
    pub owner: String,
    pub kind: UseKind,
    pub bytes: u64,
}

/// Of the whole library, whatever the query.
#[derive(Clone, Debug, Default)]
pub struct DiskUse(pub Vec<Use>);

impl UseKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sessions => "sessions",
            Self::SideFiles => "side_files",
            Self::Databases => "databases",
            Self::FreePages => "free_pages",
            Self::Catalog => "catalog",
            Self::Vectors => "vectors",
            Self::Model => "model",
            Self::Trash => "trash",
            Self::Exports => "exports",
            Self::Vault => "vault",
        }
    }
}

impl DiskUse {
    pub fn add(&mut self, owner: &str, kind: UseKind, bytes: u64) {
        match self.0.iter_mut().find(|it| it.owner == owner && it.kind == kind) {
            Some(known) => known.bytes += bytes,
            None if bytes > 0 => self.0.push(Use { owner: owner.into(), kind, bytes }),
            None => {}
        }
    }

    pub fn total(&self) -> u64 {
        self.0.iter().map(|it| it.bytes).sum()
    }

    /// What compacting would free at least.
    pub fn free_pages(&self) -> u64 {
        self.0.iter().filter(|it| it.kind == UseKind::FreePages).map(|it| it.bytes).sum()
    }

    /// Each row's label and size, and their sum last.
    pub fn rows(&self) -> Vec<(String, [String; 1])> {
        let row =
            |it: &Use| (format!("{}: {}", it.owner, it.kind.name().replace('_', " ")), it.bytes);
        let rows = self.0.iter().map(row).chain([("In all".into(), self.total())]);
        rows.map(|(label, bytes)| (label, [format::size(bytes)])).collect()
    }
}
