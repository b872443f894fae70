//! Reads every byte of the vault, and finds the sessions that any damage touches.

use std::collections::HashSet;
use std::path::PathBuf;

use super::Opened;
use super::chunks::if_whole;
use super::format::{FileKind, Line, VaultFile, pack, read_log};
use super::lineages::heads;
use super::looking::Changes;
use crate::disk;
use crate::journal::Step;
use crate::session::{Error, Key, Order, Progress, Result, text};

#[derive(Default)]
pub struct Verification {
    pub files: usize,
    pub bytes: u64,
    pub sessions: usize,
    /// Those that are not what their names say: damaged, or still being copied.
    pub damaged_files: Vec<PathBuf>,
    pub touched: Vec<Touched>,
    /// What is wrong that names no file and no session.
    pub warnings: Vec<String>,
}

/// A session whose latest copy cannot be read whole.
pub struct Touched {
    /// Its REF on the machine that made the copy, as far as that can be read.
    pub reference: String,
    pub title: Option<String>,
    pub machine: String,
    /// An earlier copy of it is whole.
    pub has_earlier: bool,
}

impl Verification {
    pub fn is_sound(&self) -> bool {
        self.damaged_files.is_empty() && self.touched.is_empty() && self.warnings.is_empty()
    }
}

impl Opened<'_> {
    pub(super) fn verify(&self, progress: &Progress) -> Result<Verification> {
        // The index is made anew, as a file may have been damaged or mended since it was read.
        self.index.write(|tables| {
            tables.reread(&Vec::from_iter(tables.files()?.values().map(|it| it.0)))
        })?;
        self.look(Changes::ByAnyone)?;
        let known = self.index.read(|tables| tables.files())?;
        let (mut files, mut found) = (Vec::from_iter(known.keys()), Verification::default());
        files.order();
        for (done, &file) in files.iter().enumerate() {
            progress.report("checking", done, files.len());
            if progress.is_cancelled() {
                return Err(Error::refused("it was cancelled"));
            }
            (found.files, found.bytes) = (found.files + 1, found.bytes + file.bytes);
            if !self.verify_file(file, &mut found.touched)? {
                self.index.write(|tables| tables.mark_damaged(known[file].0))?;
                found.damaged_files.push(self.folder.path_of(file));
            }
        }
        self.look(Changes::ByAnyone)?;
        let (copies, hidden) = (self.index.read(|tables| tables.all_copies())?, self.hidden()?);
        let logged: HashSet<_> =
            files.iter().filter(|it| it.kind == FileKind::Log).map(|it| it.machine).collect();
        for machine in
            HashSet::<_>::from_iter(files.iter().map(|it| it.machine)).difference(&logged)
        {
            let log = self.folder.folder_of(*machine, FileKind::Log);
            found.warnings.push(format!("a machine has packs, and nothing in {}", log.display()));
        }
        for head in heads(copies).into_iter().filter(|head| !hidden.hides(&head.copy)) {
            found.sessions += 1;
            if head.is_behind {
                let (it, copy) = (&head.copy, &head.copy.copy);
                found.touched.push(Touched {
                    reference: Key { store: copy.store.clone(), id: copy.id.clone() }.to_string(),
                    title: self.index.read(|tables| tables.listing(it))?.title,
                    machine: copy.machine.clone(),
                    has_earlier: it.is_whole,
                });
            }
        }
        let withdrawals = self.own_withdrawals()?;
        // A file of the log that is missing shows nowhere else.
        for Step { change, .. } in self.vault.journal.standing_offloads()? {
            let offloaded = change.vault.and_then(|it| it.last_active);
            let copies = self
                .index
                .read(|tables| tables.copies_of(change.key.store.agent(), &change.key.id))?;
            let is_forgotten = withdrawals.values().any(|it| Some(it.until) == offloaded);
            if !is_forgotten && copies.iter().all(|it| Some(it.copy.last_active) < offloaded) {
                let (reference, machine) = (change.key.to_string(), self.membership.name.clone());
                found.touched.push(Touched {
                    reference,
                    title: change.title,
                    machine,
                    has_earlier: !copies.is_empty(),
                });
            }
        }
        Ok(found)
    }

    /// Says whether it is sound. The index learns which chunks are lost.
    fn verify_file(&self, file: &VaultFile, touched: &mut Vec<Touched>) -> Result<bool> {
        let path = self.folder.path_of(file);
        let failed = |cause| Error::file("read", &path, &cause);
        let mut is_sound = self.folder.has_sound(file)?;
        if file.kind == FileKind::Log {
            let before = touched.len();
            let damaged = read_log(&path)?.into_iter().filter(|text| Line::decode(text).is_none());
            touched.extend(damaged.map(|text| named_in(&text)));
            return Ok(is_sound && touched.len() == before);
        }
        let (chunks, opened) =
            (self.chunks(file.machine), disk::open_plain(&path).map_err(failed)?);
        for header in pack::headers(&opened).map_err(failed)? {
            let sound = header.sound_chunks(&opened).map_err(failed)?;
            for &(hash, _) in header.chunks.iter().filter(|_| sound.len() < header.chunks.len()) {
                is_sound = false;
                if_whole(chunks.get(hash))?;
            }
        }
        Ok(is_sound)
    }
}

/// As much as a damaged line still tells of its session.
fn named_in(line: &str) -> Touched {
    let field = |name: &str| {
        let (_, rest) = line.split_once(&format!("\"{name}\":\""))?;
        Some(text::one_line(rest.split('"').next()?))
    };
    let [agent, id, machine] = ["agent", "id", "machine"].map(|it| field(it).unwrap_or("?".into()));
    Touched {
        reference: format!("{agent}:{id}"),
        title: field("title"),
        machine,
        has_earlier: false,
    }
}
