//! The pending plan on disk: reading it, and editing it under a lock.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::rows::{Layout, Plan, Preview, VERSION};
use crate::disk;
use crate::session::{Error, Fingerprint, Result};

const MOST_CHANGES: usize = 250_000;
const MOST_BYTES: u64 = 512 * 1024 * 1024;

type Edit<'a> = Box<dyn FnOnce(&mut Plan) -> Result<()> + 'a>;

pub struct PlanFile {
    path: PathBuf,
    /// The user named it, and may have made it empty, as `mktemp` does.
    named: bool,
}

impl PlanFile {
    pub fn shared(folder: &Path) -> Self {
        Self { path: folder.join("plan.json"), named: false }
    }

    pub fn named(path: PathBuf) -> Self {
        Self { path, named: true }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Notes what a dry run showed. A damaged plan must not stand in the way of an undo.
    pub fn note_preview(&self, of: Preview, shown: Fingerprint) {
        let _ = self.edit_some(|_| false, |plan| Ok(plan.notes.previews.insert(of, shown)));
    }

    /// Refuses if a dry run came before this yes, and showed something else.
    pub fn answer_preview(&self, of: Preview, meant: Fingerprint) -> Result<()> {
        match self.read().ok().and_then(|plan| plan.notes.previews.get(&of).copied()) {
            Some(shown) if shown != meant => {
                Err(Error::refused("that is no longer what the last dry run showed")
                    .hint("run it with --dry-run again"))
            }
            Some(_) => self.edit(|plan| Ok(plan.notes.previews.remove(&of))).map(drop),
            None => Ok(()),
        }
    }

    pub fn read(&self) -> Result<Plan> {
        Ok(self.decode(self.text()?.as_deref(), &|_| true)?.0)
    }

    /// Edits the plan under a lock. An edit that fails changes nothing.
    pub fn edit<T>(&self, edit: impl FnOnce(&mut Plan) -> Result<T>) -> Result<T> {
        self.edit_some(|_| true, edit)
    }

    /// The same, but `edit` may be shown only the rows whose JSON `is_wanted` accepts.
    pub(super) fn edit_some<T>(
        &self,
        is_wanted: impl Fn(&str) -> bool,
        edit: impl FnOnce(&mut Plan) -> Result<T>,
    ) -> Result<T> {
        let mut edited = None;
        self.rewrite(&is_wanted, Box::new(|plan| edit(plan).map(|it| edited = Some(it))))?;
        Ok(edited.expect("the edit has succeeded"))
    }

    fn rewrite(&self, is_wanted: &dyn Fn(&str) -> bool, edit: Edit<'_>) -> Result<()> {
        let _alone = disk::lock(&self.path.with_added_extension("lock"))?;
        let before = self.text()?;
        let (mut plan, layout) = self.decode(before.as_deref(), is_wanted)?;
        let encode = |plan: &Plan| plan.encode(&layout).map_err(|it| Error::failed(it.to_string()));
        let size = plan.size();
        let empty = before.is_none().then(|| encode(&plan)).transpose()?;
        edit(&mut plan)?;
        if plan.size() > MOST_CHANGES.max(size) {
            return Err(Error::refused(format!("a plan holds at most {MOST_CHANGES} changes"))
                .hint("commit some of them first"));
        }
        let after = encode(&plan)?;
        if before.as_ref().or(empty.as_ref()) != Some(&after) {
            disk::replace(&self.path, after.as_bytes())?;
        }
        Ok(())
    }

    /// `None` if there is no plan yet.
    fn text(&self) -> Result<Option<String>> {
        if self.path.metadata().is_ok_and(|found| found.len() > MOST_BYTES) {
            return Err(self.damaged("it is far too large to be one"));
        }
        match disk::read(&self.path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(Error::file("read", &self.path, &cause)),
            Ok(bytes) if bytes.is_empty() && self.named => Ok(None),
            Ok(bytes) => String::from_utf8(bytes)
                .map(Some)
                .map_err(|cause| self.damaged(&format!("it is damaged ({cause})"))),
        }
    }

    fn decode<'a>(
        &self,
        text: Option<&'a str>,
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> Result<(Plan, Layout<'a>)> {
        let Some(text) = text else { return Ok(Default::default()) };
        match Plan::decode(text.trim_start_matches('\u{feff}'), is_wanted) {
            Ok(Some(decoded)) => Ok(decoded),
            Ok(None) => Err(self
                .unusable(&format!("a newer librarian wrote it (this one reads format {VERSION})"))
                .hint("upgrade librarian")),
            Err(cause) => Err(self.damaged(&format!("it is damaged ({cause})"))),
        }
    }

    fn unusable(&self, why: &str) -> Error {
        Error::failed(format!("cannot use the plan {}: {why}", self.path.display()))
    }

    fn damaged(&self, why: &str) -> Error {
        self.unusable(why)
            .hint("it has been left as it is: mend it, or move it aside to start a new plan")
    }
}
