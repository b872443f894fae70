//! The repository that each folder was in when it was last seen, kept for when it is gone.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::git::{Found, OnDisk};
use crate::disk;
use crate::session::{Error, Relocation, Remote, Result};

const VERSION: u32 = 1;

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Learnt {
    version: u32,
    pub(super) folders: BTreeMap<String, Found>,
    #[serde(skip)]
    is_changed: bool,
}

fn file(data: &Path) -> PathBuf {
    data.join("repositories.json")
}

impl Learnt {
    /// A missing or damaged file starts afresh.
    pub fn load(data: &Path) -> Self {
        serde_json::from_str(&disk::read_text(&file(data)).unwrap_or_default()).unwrap_or_default()
    }

    pub fn note(&mut self, folder: &str, on_disk: &OnDisk) {
        if let Some(found) = on_disk.repository.as_ref().filter(|_| on_disk.exists) {
            self.is_changed |=
                self.folders.insert(folder.into(), found.clone()).as_ref() != Some(found);
        }
    }

    pub fn remote_of(&self, folder: &Path) -> Option<&Remote> {
        self.folders.get(folder.to_str()?)?.remote.as_ref()
    }

    pub fn follow(&mut self, relocation: Relocation<'_>) {
        self.folders.values_mut().for_each(|found| super::follow(&mut found.root, relocation));
        self.is_changed = true;
    }

    pub fn forget(&mut self, folder: &str) {
        self.is_changed |= self.folders.remove(folder).is_some();
    }

    /// A file that a newer librarian wrote is left as it is.
    pub fn save(&mut self, data: &Path) -> Result<()> {
        if !self.is_changed || self.version > VERSION {
            return Ok(());
        }
        self.version = VERSION;
        let json = serde_json::to_vec(self).map_err(|cause| Error::failed(cause.to_string()))?;
        disk::replace(&file(data), &json)
    }
}
