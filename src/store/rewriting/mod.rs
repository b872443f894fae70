//! Rewrites what an agent has stored of a session, for a move or a redaction.
//!
//! A store only describes a move, as a [`Rewrite`], in `StoreWriter::relocation`, and
//! `store/secrets/` describes a redaction. Describing reads the store and writes nothing. It is done
//! for the dry run, and again for the commit. Every path is a whole one.
//!
//! | To | Call |
//! |---|---|
//! | replace bytes in a file | [`Rewrite::patch`], with offsets in what [`open`] reads |
//! | add lines to a log | [`Rewrite::append`] |
//! | move a file or a folder | [`Rewrite::rename`], [`Rewrite::merge`] |
//! | make files that sessions share | [`Rewrite::provide`], after [`Rewrite::memory_differs`] for copies |
//! | set a cell, or replace bytes in it | [`Rewrite::set_cell`], [`Rewrite::set_path`], [`Rewrite::patch_cell`] |
//! | add a row | [`Rewrite::insert_row`] |
//! | tell the user something | [`Rewrite::note`], [`Rewrite::note_of_folder`] |
//!
//! The rest is done here. The record's body has the replaced bytes, and its head has none. Files
//! are streamed, and keep their mode and time. A patch is found again by its line, so the file may
//! grow, lose other lines or be compressed, and two sessions may patch one file. Of two that patch one
//! line, the second waits for the next batch. An undo takes back what is still as it was left, and
//! says how much is not.
//!
//! All that needs disk space comes first, and is rolled back if it fails. A receipt in the
//! record's folder then decides the change, and what is left, which is renaming, is finished when
//! it is settled.

mod edit;
mod lines;
mod places;
mod rewriter;
mod rows;
mod steps;
mod tail;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use self::edit::{Edit, Patches};
pub use self::edit::{is_compressed, open};
use self::places::{Provision, Rename};
pub use self::rewriter::{Rewriter, is_record, places_of, wanted};
pub use self::rows::{Cells, RowName};
use self::rows::{RowChange, RowEdit};
use self::steps::Steps;
use self::tail::Tail;
use super::rows::Value;
use crate::disk;
use crate::session::{Relocation, Result};

/// What to change in a store, for one session.
#[derive(Default)]
pub struct Rewrite {
    steps: Steps,
    patches: BTreeMap<PathBuf, Patches>,
    notes: Vec<String>,
    folder_notes: Vec<String>,
    /// Each `from` has memory that its `to` lacks.
    memories: Vec<Rename>,
    is_one_way: bool,
}

impl Rewrite {
    /// Replaces the bytes `old`, which start at offset `at`. Patches may come in any order, and
    /// must not overlap. The file is named by where it lies before any [`Self::rename`].
    pub fn patch(&mut self, file: &Path, at: u64, old: &[u8], new: &[u8]) {
        if old != new {
            self.patches.entry(file.into()).or_default().add(at, old, new);
        }
    }

    /// Adds whole lines to the end of a plain file, in place. Call it once for a file.
    pub fn append(&mut self, file: &Path, lines: &str) -> Result<()> {
        self.steps.tails.push(Tail::of(file, lines)?);
        Ok(())
    }

    /// Moves a file or a folder to a place that is free, or that an earlier call has freed. It does
    /// nothing if `from` is not there.
    pub fn rename(&mut self, from: &Path, to: &Path) {
        let is_listed = self.steps.renames.iter().any(|it| it.from == from);
        let is_same = from.file_name() == to.file_name()
            && disk::is_same_place(disk::folder_of(from), disk::folder_of(to));
        if !is_same && !is_listed && from.symlink_metadata().is_ok() {
            self.steps.renames.push(Rename { from: from.into(), to: to.into() });
        }
    }

    /// Moves as much of a file or a folder as has no namesake at `to`.
    pub fn merge(&mut self, from: &Path, to: &Path) {
        let is_folder = |path: &Path| path.symlink_metadata().is_ok_and(|it| it.is_dir());
        if to.symlink_metadata().is_err() {
            self.rename(from, to);
        } else if from != to && is_folder(from) && is_folder(to) {
            for (name, entry) in super::files::entries(from).unwrap_or_default() {
                self.merge(&entry.path(), &to.join(name));
            }
        }
    }

    /// Makes those of these files below `folder` that are not there. An undo removes them unless
    /// the folder has gained other files, which may need them.
    pub fn provide(&mut self, folder: &Path, files: Vec<(PathBuf, Vec<u8>)>) {
        let copied = self.memories.iter().rfind(|it| it.to.starts_with(folder)).cloned();
        self.steps.provided.extend(Provision::of(folder, files, copied));
    }

    /// Records that the folder `from` has memory which `to` lacks. Files that are then provided in
    /// `to` count as copies, and an undo removes them only while their originals are there.
    pub fn memory_differs(&mut self, from: &Path, to: &Path) {
        self.memories.push(Rename { from: from.into(), to: to.into() });
    }

    /// Sets a cell that holds `before`.
    pub fn set_cell(&mut self, row: &RowName, column: &str, before: Value, after: Value) {
        if before != after {
            self.change_row(row, RowChange::Set { column: column.into(), before, after });
        }
    }

    /// Sets a cell that holds a path in the folder that has moved, and returns the new path.
    pub fn set_path(
        &mut self,
        row: &RowName,
        column: &str,
        now: Value,
        relocation: Relocation<'_>,
    ) -> Option<PathBuf> {
        let new = relocation.place(now.as_str()?)?;
        self.set_cell(row, column, now, Value::text(&new.to_string_lossy()));
        Some(new)
    }

    /// Replaces ranges of a cell that holds the text or blob `now`, and saves only those. Call it
    /// once for a cell.
    pub fn patch_cell(
        &mut self,
        row: &RowName,
        column: &str,
        now: &[u8],
        patches: &[(Range<usize>, &[u8])],
    ) -> Result<()> {
        if !patches.is_empty() {
            self.change_row(row, RowChange::patch(column, now, patches)?);
        }
        Ok(())
    }

    /// Inserts a row, unless one has its key. An undo removes it unless another row refers to it.
    /// `cells` are those beside the key.
    pub fn insert_row(&mut self, row: &RowName, cells: Cells) {
        self.change_row(row, RowChange::Insert(cells));
    }

    /// A phrase for the dry run and the log.
    pub fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// A phrase that holds for every session of the folder, such as what is left behind. Only the
    /// first of them shows it.
    pub fn note_of_folder(&mut self, note: String) {
        self.folder_notes.push(note);
    }

    /// Has the undo of this move described anew, as the agent may come to depend on what it adds.
    pub fn never_reverse(&mut self) {
        self.is_one_way = true;
    }

    pub fn is_empty(&self) -> bool {
        self.patches.is_empty() && self.steps.is_empty()
    }

    fn change_row(&mut self, row: &RowName, change: RowChange) {
        self.steps.rows.push(RowEdit { row: row.clone(), change });
    }

    /// Reads each patched file, to find the lines that its patches are in.
    fn into_steps(self) -> Result<Steps> {
        let mut steps = self.steps;
        for (path, patches) in self.patches {
            steps.edits.push(Edit::of(path, patches)?);
        }
        steps.note_missing_folders();
        Ok(steps)
    }
}
