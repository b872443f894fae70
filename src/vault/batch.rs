//! Adds packs to this machine's folder, and then the lines of its log that refer to them. Whoever
//! uses it holds the commit lock.

use std::collections::HashSet;
use std::io::{self, Write};

use parking_lot::Mutex;

use super::Opened;
use super::format::{FileKind, Hash};
use crate::disk::{self, Draft};
use crate::session::{Error, Result};

/// Small enough to be copied or rewritten in a moment.
const PACK_BYTES: usize = 16 << 20;

pub struct Batch<'a> {
    vault: &'a Opened<'a>,
    pub writer: Hash,
    pack: Mutex<Option<PackDraft>>,
    /// The chunks that it has or is about to get.
    claimed: Mutex<HashSet<Hash>>,
    /// After a failed write, a chunk that was claimed may be in no pack.
    failure: Mutex<Option<Error>>,
    written: Mutex<Vec<Hash>>,
}

struct PackDraft {
    draft: Draft,
    hasher: blake3::Hasher,
    bytes: usize,
}

impl<'a> Batch<'a> {
    pub fn new(vault: &'a Opened<'a>) -> Result<Self> {
        vault.folder.require_reach()?;
        for kind in FileKind::ALL {
            let folder = vault.folder.folder_of(vault.membership.machine, kind);
            disk::make_folder(&folder)?;
            Draft::discard_all(&folder)
                .map_err(|cause| Error::file("clear up", &folder, &cause))?;
        }
        let (pack, claimed, failure, written) = Default::default();
        Ok(Self { vault, writer: vault.writer_id()?, pack, claimed, failure, written })
    }

    /// Whether the caller must add this chunk, as nothing else has or will.
    pub fn claim(&self, hash: Hash) -> Result<bool> {
        if !self.claimed.lock().insert(hash) {
            return Ok(false);
        }
        let machine = self.vault.membership.machine;
        let found = self.vault.index.read(|tables| tables.locations(machine, hash));
        self.noting(found.map(|places| places.is_empty()))
    }

    pub fn add_block(&self, block: io::Result<Vec<u8>>) -> Result<()> {
        let folder = || self.vault.folder.folder_of(self.vault.membership.machine, FileKind::Pack);
        let add = || {
            let (block, mut slot) = (block?, self.pack.lock());
            if block.is_empty() {
                return Ok(());
            }
            let mut pack = slot.take().map_or_else(|| PackDraft::new(&folder()), Ok)?;
            pack.draft.file().write_all(&block)?;
            pack.hasher.update(&block);
            pack.bytes += block.len();
            if pack.bytes < PACK_BYTES {
                *slot = Some(pack);
                return Ok(());
            }
            drop(slot);
            self.place(pack)
        };
        self.noting(add().map_err(|cause| Error::file("write in", &folder(), &cause)))
    }

    fn place(&self, pack: PackDraft) -> io::Result<()> {
        let name = pack.hasher.finalize().into();
        let machine = self.vault.membership.machine;
        pack.draft.replace(&self.vault.folder.path(machine, FileKind::Pack, name))?;
        self.written.lock().push(name);
        Ok(())
    }

    fn noting<T>(&self, done: Result<T>) -> Result<T> {
        done.inspect_err(|error| _ = self.failure.lock().get_or_insert_with(|| error.clone()))
    }

    pub fn has_failed(&self) -> bool {
        self.failure.lock().is_some()
    }

    /// `log` is whole lines. It is all durable once this returns, with the names of the new files.
    pub fn finish(self, log: &str) -> Result<Vec<Hash>> {
        self.failure.lock().take().map_or(Ok(()), Err)?;
        let (folder, machine) = (&self.vault.folder, self.vault.membership.machine);
        if let Some(pack) = self.pack.lock().take() {
            let packs = folder.folder_of(machine, FileKind::Pack);
            self.place(pack).map_err(|cause| Error::file("write in", &packs, &cause))?;
        }
        disk::fail_point("vault-packed");
        let mut written = self.written.into_inner();
        if !log.is_empty() {
            let name = Hash::of(log.as_bytes());
            disk::replace(&folder.path(machine, FileKind::Log, name), log.as_bytes())?;
            written.push(name);
        }
        disk::fail_point("vault-logged");
        // A file that was written again under the name of a damaged one has to be read again.
        let files = self.vault.index.read(|tables| tables.files())?.into_iter();
        let mended =
            files.filter(|(file, (_, is_damaged))| *is_damaged && written.contains(&file.name));
        let mended: Vec<i64> = mended.map(|(_, (number, _))| number).collect();
        if !mended.is_empty() {
            self.vault.index.write(|tables| tables.reread(&mended))?;
        }
        Ok(written)
    }
}

impl PackDraft {
    fn new(folder: &std::path::Path) -> io::Result<Self> {
        Ok(Self { draft: Draft::in_folder(folder)?, hasher: blake3::Hasher::new(), bytes: 0 })
    }
}
