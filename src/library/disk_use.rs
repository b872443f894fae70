//! Measures the agents' files and ours.

use std::collections::HashSet;

use super::Library;
use crate::disk;
use crate::handoff::places::{EXPORTS, HANDOFFS};
use crate::session::Order;
use crate::store::compacting::{self, Size};
use crate::tidy::stats::{DiskUse, UseKind};

const OURS: &str = "librarian";

impl Library {
    pub fn disk_use(&self) -> DiskUse {
        let (mut found, mut measured) = (DiskUse::default(), HashSet::new());
        let databases = compacting::databases_of(self.current(), self.is_demo());
        for store in self.current() {
            let (owner, start) = (store.id().to_string(), found.0.len());
            for folder in store.folders().iter().filter(|it| measured.insert(it.path.clone())) {
                for (file, bytes) in disk::files_under(&folder.path) {
                    let is_session = file.strip_prefix(&folder.path).is_ok_and(folder.is_session);
                    found.add(
                        &owner,
                        if is_session { UseKind::Sessions } else { UseKind::SideFiles },
                        bytes,
                    );
                }
            }
            for (_, database) in databases.iter().filter(|(of, _)| of.id() == store.id()) {
                let Size { bytes, free } = database.size_or_length();
                found.add(&owner, UseKind::Databases, bytes - free);
                found.add(&owner, UseKind::FreePages, free);
            }
            found.0[start..].order_by_key(|it| it.kind);
        }
        let (cache, journal) = (&self.environment.cache, &self.journal);
        let vectors = compacting::bytes_of(&cache.join("vectors.db"));
        let written = [EXPORTS, HANDOFFS].map(|name| self.environment.data.join(name));
        for (kind, bytes) in [
            (UseKind::Catalog, disk::bytes_under(cache).saturating_sub(vectors)),
            (UseKind::Vectors, vectors),
            (UseKind::Model, disk::bytes_under(&self.meaning.folder)),
            (
                UseKind::Trash,
                compacting::bytes_of(journal.path()) + disk::bytes_under(&journal.folder("")),
            ),
            (UseKind::Exports, written.iter().map(|folder| disk::bytes_under(folder)).sum()),
            (UseKind::Vault, self.vault_status().map_or(0, |status| status.bytes)),
        ] {
            found.add(OURS, kind, bytes);
        }
        found
    }
}
