//! A session's files under `sessions/`: old transcripts, snapshots and debug dumps.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::disk;
use crate::session::{Order, Result, SessionId};
use crate::store::reach;

/// Part of undo records.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SideFile {
    name: String,
    mode: u32,
}

impl SideFile {
    /// From the profile's folder.
    pub fn path(&self) -> PathBuf {
        Path::new(FOLDER).join(&self.name)
    }
}

const FOLDER: &str = "sessions";

pub struct SideFolder {
    path: PathBuf,
    /// Debug dumps have a time in their name, so they are found by listing, once.
    dumps: std::cell::OnceCell<Vec<String>>,
}

impl SideFolder {
    pub fn new(home: &Path) -> Self {
        Self { path: home.join(FOLDER), dumps: std::cell::OnceCell::new() }
    }

    pub fn find(&self, ids: &[SessionId]) -> Vec<SideFile> {
        let dumps = self.dumps.get_or_init(|| {
            let names = self
                .path
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .filter_map(|entry| entry.file_name().into_string().ok());
            let mut dumps: Vec<String> = names
                .filter(|name| name.starts_with("request_dump_") && name.ends_with(".json"))
                .collect();
            dumps.order();
            dumps
        });
        let mut names = Vec::new();
        // `sessions.json` is the gateway's routing table, whatever a session is called.
        for id in ids.iter().filter(|id| id.is_file_safe() && id.as_str() != "sessions") {
            names.extend([
                format!("{id}.json"),
                format!("{id}.jsonl"),
                format!("session_{id}.json"),
            ]);
            let prefix = format!("request_dump_{id}_");
            let is_own = |name: &&String| {
                name.strip_prefix(&prefix)
                    .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
            };
            let from = dumps[dumps.partition_point(|name| *name < prefix)..].iter();
            names.extend(from.take_while(|it| it.starts_with(&prefix)).filter(is_own).cloned());
        }
        let file = |name: String| {
            let found =
                self.path.join(&name).symlink_metadata().ok().filter(std::fs::Metadata::is_file)?;
            Some(SideFile { name, mode: found.mode() & 0o777 })
        };
        names.into_iter().filter_map(file).collect()
    }

    /// Copies the files into the trash, over any copy that has since gone stale.
    pub fn save(&self, files: &[SideFile], trash: &Path) -> Result<()> {
        let state =
            |path: &Path| path.metadata().ok().map(|found| (found.len(), found.modified().ok()));
        for file in files {
            let (from, to) = (self.path.join(&file.name), trash.join(&file.name));
            if reach::may_exist(&from) && state(&from) != state(&to) {
                disk::copy_over(&from, &to)?;
            }
        }
        Ok(())
    }

    pub fn remove(&self, files: &[SideFile], trash: &Path) -> Result<()> {
        self.save(files, trash)?;
        files.iter().try_for_each(|file| disk::remove(&self.path.join(&file.name)))
    }

    /// Leaves alone any file that Hermes has written since.
    pub fn restore(&self, files: &[SideFile], trash: &Path) -> Result<()> {
        for file in files {
            let (from, to) = (trash.join(&file.name), self.path.join(&file.name));
            disk::discard_draft(&to)?;
            if reach::may_exist(&from) && to.symlink_metadata().is_err() {
                disk::copy(&from, &to, file.mode)?;
            }
        }
        Ok(())
    }
}
