//! Brings the index up to date with the vault's folder, whoever has added to it.

use std::collections::{HashMap, HashSet};

use super::Opened;
use super::chunks::{Chunks, Lookup, if_whole};
use super::format::{FileKind, Line, VaultFile, pack, read_log};
use super::index::{FolderState, Tables};
use crate::disk;
use crate::session::{Error, Fingerprint, Result};

/// Who may have changed the folder since the last look.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Changes {
    ByAnyone,
    /// We have just added copies of sessions that are in their stores.
    Ours,
}

impl Opened<'_> {
    pub(super) fn look(&self, changes: Changes) -> Result<FolderState> {
        self.folder.require_reach()?;
        let state = self.index.read(|tables| tables.state())?;
        let state = match state.files == Some(Fingerprint::of(&self.folder.files()?)) {
            true => state,
            false => self.index.write(|tables| self.take_in(tables, changes))?,
        };
        self.vault.note_state(&state);
        Ok(state)
    }

    fn take_in(&self, tables: &Tables<'_>, changes: Changes) -> Result<FolderState> {
        // Listed under the lock, so that a slower librarian cannot put an older listing back.
        let (files, mut known, mut state) =
            (self.folder.files()?, tables.files()?, tables.state()?);
        let new: Vec<&VaultFile> = files.iter().filter(|it| known.remove(it).is_none()).collect();
        let mut matters = changes == Changes::ByAnyone || state.files.is_none();
        if !known.is_empty() {
            tables.remove_files(&Vec::from_iter(known.values().map(|&(number, _)| number)))?;
            matters = true;
        }
        // What we have just written is whole, unless a chunk has been lost meanwhile.
        let is_vouched_for = !matters;
        for (files, were_whole) in [(known.keys().collect(), true), (new.clone(), false)] {
            let packs = files.into_iter().filter(|file| file.kind == FileKind::Pack);
            for machine in packs.map(|file| file.machine).collect::<HashSet<_>>() {
                tables.doubt(machine, were_whole)?;
            }
        }
        for file in new {
            matters |= self.take_in_file(tables, file, is_vouched_for, &mut state)?;
        }
        // Any of our own copies may now be lacking, so the next sync looks at all sessions.
        let is_own = |file: &VaultFile| file.machine == self.membership.machine;
        if state.files.is_none() || known.keys().any(is_own) {
            tables.forget_notes()?;
        }
        self.check_copies(tables)?;
        state.files = Some(Fingerprint::of(&files));
        state.generation += i64::from(matters);
        tables.set_state(&state).map(|()| state)
    }

    /// Says whether it can change which sessions are only in the vault.
    fn take_in_file(
        &self,
        tables: &Tables<'_>,
        file: &VaultFile,
        is_vouched_for: bool,
        state: &mut FolderState,
    ) -> Result<bool> {
        let (number, path) = (tables.add_file(file)?, self.folder.path_of(file));
        let mut matters = file.machine != self.membership.machine;
        if file.kind == FileKind::Pack {
            let headers = disk::open_plain(&path).and_then(|pack| pack::headers(&pack));
            for header in headers.map_err(|cause| Error::file("read", &path, &cause))? {
                tables.add_block(number, &header)?;
            }
            return Ok(matters);
        }
        for text in read_log(&path)? {
            let Some(line) = Line::decode(&text) else {
                tables.mark_damaged(number)?;
                continue;
            };
            if let Line::Copy { copy, .. } = &line {
                let store = (file.machine, copy.store.clone());
                state.stores.extend((!state.stores.contains(&store)).then_some(store));
                matters = matters || {
                    let others = tables.copies_of(copy.store.agent(), &copy.id)?;
                    others.iter().any(|other| other.copy.lineage != copy.lineage)
                };
            } else {
                matters = true;
            }
            let is_whole = is_vouched_for && file.machine == self.membership.machine;
            tables.add_line(number, file.machine, &line, is_whole)?;
        }
        Ok(matters)
    }

    fn check_copies(&self, tables: &Tables<'_>) -> Result<()> {
        let mut readers = HashMap::new();
        let mut verdicts = Vec::new();
        for copy in tables.unchecked_copies()? {
            let open = || Chunks::new(&self.folder, Lookup::Open(tables), copy.machine);
            let chunks = readers.entry(copy.machine).or_insert_with(open);
            let all = if_whole(chunks.all_of(copy.copy.manifest))?;
            let mut is_whole = all.is_some();
            for hash in all.into_iter().flatten() {
                is_whole = is_whole && chunks.has(hash)?;
            }
            verdicts.push((copy, is_whole));
        }
        verdicts.iter().try_for_each(|(copy, is_whole)| tables.set_whole(copy, *is_whole))
    }
}
