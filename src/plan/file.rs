//! The pending plan on disk. Every later release must open what this one writes.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::disk;
use crate::session::{Change, Error, Result, Stamp};

const VERSION: u32 = 1;
const MOST_CHANGES: usize = 250_000;
const MOST_BYTES: u64 = 512 * 1024 * 1024;

pub struct PlanFile {
    path: PathBuf,
    /// The user named it, and may have made it empty, as `mktemp` does.
    named: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    version: u32,
    pub changes: Vec<Change>,
    /// What the last `commit --dry-run` showed.
    #[serde(default)]
    pub shown: Option<Shown>,
    /// What the last dry run of an undo, or of emptying the trash, showed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    previews: BTreeMap<Preview, Stamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shown {
    /// Of the changes.
    pub digest: Stamp,
    /// For each change in the order of a commit, its session's state if it was ready.
    pub states: Vec<Option<Stamp>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Preview {
    Undo,
    EmptyTrash,
}

impl PlanFile {
    /// Notes what a dry run showed. A damaged plan must not stand in the way of an undo.
    pub fn note_preview(&self, of: Preview, shown: Stamp) {
        let _ = self.edit(|plan| Ok(plan.previews.insert(of, shown)));
    }

    /// Refuses if a dry run came before this yes, and showed something else.
    pub fn answer_preview(&self, of: Preview, meant: Stamp) -> Result<()> {
        match self.read().ok().and_then(|plan| plan.previews.get(&of).copied()) {
            Some(shown) if shown != meant => {
                Err(Error::refused("that is no longer what the last dry run showed")
                    .hint("run it with --dry-run again"))
            }
            Some(_) => self.edit(|plan| Ok(plan.previews.remove(&of))).map(drop),
            None => Ok(()),
        }
    }

    pub fn shared(folder: &Path) -> Self {
        Self { path: folder.join("plan.json"), named: false }
    }

    pub fn named(path: PathBuf) -> Self {
        Self { path, named: true }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn read(&self) -> Result<Plan> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let empty =
            Plan { version: VERSION, changes: Vec::new(), shown: None, previews: BTreeMap::new() };
        let unusable = |why: String| {
            Error::failed(format!("cannot use the plan {}: {why}", self.path.display()))
        };
        let damaged = |why: String| {
            unusable(why)
                .hint("it has been left as it is: mend it, or move it aside to start a new plan")
        };
        if self.path.metadata().is_ok_and(|found| found.len() > MOST_BYTES) {
            return Err(damaged("it is far too large to be one".into()));
        }
        let bytes = match disk::read(&self.path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(empty),
            Ok(bytes) if bytes.is_empty() && self.named => return Ok(empty),
            read => read.map_err(|cause| Error::file("read", &self.path, &cause))?,
        };
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        match serde_json::from_slice::<Plan>(bytes) {
            Ok(plan) if plan.version <= VERSION => Ok(plan),
            parsed => match serde_json::from_slice(bytes) {
                Ok(Versioned { version }) if version > VERSION => Err(unusable(format!(
                    "a newer librarian wrote it (format {version}; this one reads {VERSION})"
                ))
                .hint("upgrade librarian")),
                _ => parsed.map_err(|cause| damaged(format!("it is damaged ({cause})"))),
            },
        }
    }

    /// Edits the plan under a lock. An edit that fails changes nothing.
    pub fn edit<T>(&self, edit: impl FnOnce(&mut Plan) -> Result<T>) -> Result<T> {
        let mut lock = self.path.clone().into_os_string();
        lock.push(".lock");
        let _alone = disk::lock(Path::new(&lock))?;
        let before = self.read()?;
        let mut plan = before.clone();
        let edited = edit(&mut plan)?;
        if plan.changes.len() > MOST_CHANGES.max(before.changes.len()) {
            return Err(Error::refused(format!("a plan holds at most {MOST_CHANGES} changes"))
                .hint("commit some of them first"));
        }
        if plan != before {
            let json =
                serde_json::to_vec(&plan).map_err(|cause| Error::failed(cause.to_string()))?;
            disk::replace(&self.path, &json)?;
        }
        Ok(edited)
    }
}

impl Plan {
    /// In the order of a commit.
    pub fn ordered(mut self) -> Vec<Change> {
        self.changes.sort_by_key(|change| change.action.order());
        self.changes
    }
}
