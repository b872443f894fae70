//! The body of a rewrite's record, and the order in which it is carried out.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::edit::{Drafted, Edit};
use super::places::{Provision, Rename};
use super::rows::{self, IfChanged, RowEdit};
use super::tail::Tail;
use crate::disk;
use crate::session::{Error, Result};
use crate::store::{Refusal, Settled};

/// Stored by position: never reorder a field.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Steps {
    pub edits: Vec<Edit>,
    pub tails: Vec<Tail>,
    pub renames: Vec<Rename>,
    pub rows: Vec<RowEdit>,
    pub provided: Vec<Provision>,
    pub withdrawn: Vec<Provision>,
    pub made_folders: BTreeSet<PathBuf>,
    /// Each goes only if it is empty.
    pub removed_folders: BTreeSet<PathBuf>,
}

/// By file, the hashes of the lines that earlier rows of a commit will bring.
pub type ComingLines = HashMap<PathBuf, HashSet<u64>>;

/// One record's steps on their way into the store.
pub struct Run<'a> {
    pub steps: &'a Steps,
    /// Unique to the record. It names the drafts and the receipts.
    pub name: &'a str,
    pub folder: &'a Path,
    pub if_changed: IfChanged,
}

impl Steps {
    pub fn is_empty(&self) -> bool {
        self.edits.is_empty()
            && self.tails.is_empty()
            && self.renames.is_empty()
            && self.rows.is_empty()
            && self.provided.is_empty()
    }

    /// Replaces every path.
    pub fn map_paths(&mut self, map: &dyn Fn(&Path) -> PathBuf) {
        let paths = (self.edits.iter_mut().map(|it| &mut it.path))
            .chain(self.tails.iter_mut().map(|it| &mut it.path))
            .chain(self.renames.iter_mut().flat_map(|it| [&mut it.from, &mut it.to]))
            .chain(self.rows.iter_mut().map(|it| &mut it.row.database))
            .chain(self.provided.iter_mut().chain(&mut self.withdrawn).flat_map(|it| {
                let copied = it.copied.iter_mut().flat_map(|it| [&mut it.from, &mut it.to]);
                copied.chain([&mut it.folder])
            }));
        paths.for_each(|path| *path = map(path));
        for folders in [&mut self.made_folders, &mut self.removed_folders] {
            *folders = folders.iter().map(|folder| map(folder)).collect();
        }
    }

    /// The files that it writes, and the folders in which it moves or makes any.
    pub fn places(&self) -> BTreeSet<PathBuf> {
        let moved = self.renames.iter().flat_map(|it| [&it.from, &it.to]).cloned();
        let made = self.provided.iter().chain(&self.withdrawn).flat_map(Provision::paths);
        (moved.chain(made).map(|path| disk::folder_of(&path).into()))
            .chain(self.edits.iter().map(|it| it.path.clone()))
            .chain(self.tails.iter().map(|it| it.path.clone()))
            .chain(self.rows.iter().map(|it| it.row.database.clone()))
            .collect()
    }

    pub fn note_missing_folders(&mut self) {
        let targets = self.renames.iter().map(|it| it.to.clone());
        for path in targets.chain(self.provided.iter().flat_map(Provision::paths)) {
            let missing = path.ancestors().skip(1).take_while(|it| it.symlink_metadata().is_err());
            self.made_folders.extend(missing.map(Into::into));
        }
    }

    pub fn reversed(self) -> Self {
        let moved = |path: &mut PathBuf| {
            *path = self.renames.iter().find_map(|it| it.place(path)).unwrap_or(path.clone());
        };
        let mut edits = Vec::from_iter(self.edits.into_iter().map(Edit::reversed));
        let mut tails = Vec::from_iter(self.tails.into_iter().map(Tail::reversed));
        edits.iter_mut().for_each(|it| moved(&mut it.path));
        tails.iter_mut().for_each(|it| moved(&mut it.path));
        Self {
            edits,
            tails,
            renames: self.renames.into_iter().rev().map(Rename::reversed).collect(),
            rows: self.rows.into_iter().rev().map(RowEdit::reversed).collect(),
            provided: self.withdrawn,
            withdrawn: self.provided,
            made_folders: self.removed_folders,
            removed_folders: self.made_folders,
        }
    }

    /// Refuses what can be seen to be in the way. `patched` are more files that will be edited.
    pub fn verify<'p>(&self, patched: impl Iterator<Item = &'p PathBuf>) -> Result<()> {
        let patched = patched.filter_map(|path| path.canonicalize().ok());
        for file in self.edits.iter().filter_map(Edit::file).chain(patched) {
            disk::require_writable(disk::folder_of(&file))?;
        }
        self.tails.iter().try_for_each(|tail| disk::require_writable(&tail.path))?;
        for (at, rename) in self.renames.iter().enumerate() {
            rename.verify(&self.renames[..at])?;
        }
        self.provided.iter().try_for_each(|it| disk::require_writable(&it.folder))?;
        rows::require_writable(&self.rows)
    }

    /// How many pieces of files and cells there are, and how many of them have changed since.
    pub fn count_changed(&self, coming: &mut ComingLines) -> Result<(usize, usize)> {
        let cells = self.rows.iter().filter(|it| it.column().is_some()).count();
        let mut changed = rows::count_changed(&self.rows)?;
        for edit in &self.edits {
            changed += edit.count_missing(coming.entry(edit.path.clone()).or_default())?;
        }
        Ok((cells + self.edits.iter().map(Edit::count).sum::<usize>(), changed))
    }
}

impl Run<'_> {
    /// [`Self::settle`] must follow.
    pub fn apply(&self) -> Result<()> {
        let steps = self.steps;
        steps.verify(std::iter::empty())?;
        if !steps.tails.iter().all(Tail::fits) {
            return Err(Refusal::Changed.into());
        }
        // Without this receipt nothing was written, and what looks like ours is another's.
        disk::create(&self.receipt("begun"), &[])?;
        let mut drafts = Vec::new();
        for (edit, name) in self.edits() {
            let drafted = edit.draft(&name)?;
            let is_whole = drafted.as_ref().is_some_and(|it| it.missing == 0);
            if !is_whole && self.if_changed == IfChanged::Refuse {
                return Err(Refusal::Changed.into());
            }
            drafts.push(drafted);
        }
        steps.made_folders.iter().try_for_each(|folder| disk::make_folder(folder))?;
        steps.provided.iter().try_for_each(Provision::make)?;
        steps.tails.iter().try_for_each(Tail::apply)?;
        rows::write(&steps.rows, self.if_changed)?;
        std::fs::rename(self.receipt("begun"), self.receipt("decided"))
            .and_then(|()| std::fs::File::open(self.folder)?.sync_all())
            .map_err(|cause| Error::file("write", self.folder, &cause))?;
        disk::fail_point("rewrite-decided");
        self.finish(drafts)
    }

    /// Finishes a rewrite that was decided, and rolls back one that was not.
    pub fn settle(&self) -> Result<Settled> {
        disk::discard_draft(&self.receipt("begun"))?;
        if self.receipt("decided").exists() {
            self.finish(Vec::new())?;
        }
        if self.receipt("done").exists() {
            return Ok(Settled::Applied);
        }
        if self.receipt("begun").exists() {
            self.roll_back()?;
        }
        Ok(Settled::NotApplied)
    }

    fn finish(&self, drafts: Vec<Option<Drafted>>) -> Result<()> {
        let mut drafts = drafts.into_iter();
        self.edits().try_for_each(|(edit, name)| edit.finish(&name, drafts.next().flatten()))?;
        self.steps.renames.iter().try_for_each(Rename::finish)?;
        clear(&self.steps.withdrawn, &self.steps.removed_folders)?;
        std::fs::rename(self.receipt("decided"), self.receipt("done"))
            .map_err(|cause| Error::file("write", self.folder, &cause))
    }

    fn roll_back(&self) -> Result<()> {
        let steps = self.steps;
        // First, as that frees disk space.
        self.edits().try_for_each(|(edit, name)| edit.discard_draft(&name))?;
        for (at, tail) in steps.tails.iter().enumerate() {
            tail.roll_back(&format!("{}-tail-{at}", self.name))?;
        }
        clear(&steps.provided, &steps.made_folders)?;
        let back: Vec<RowEdit> = steps.rows.iter().rev().cloned().map(RowEdit::reversed).collect();
        rows::write(&back, IfChanged::Leave)?;
        disk::remove(&self.receipt("begun"))
    }

    fn edits(&self) -> impl Iterator<Item = (&Edit, String)> {
        self.steps.edits.iter().enumerate().map(|(at, it)| (it, format!("{}-{at}", self.name)))
    }

    fn receipt(&self, state: &str) -> PathBuf {
        self.folder.join(format!("{}.{state}", self.name))
    }
}

fn clear(provisions: &[Provision], folders: &BTreeSet<PathBuf>) -> Result<()> {
    provisions.iter().try_for_each(Provision::withdraw)?;
    // One that holds something stays.
    folders.iter().rev().for_each(|folder| _ = std::fs::remove_dir(folder));
    Ok(())
}
