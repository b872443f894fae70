//! Keeps two histories out of one lineage, where the later would replace the other.
//!
//! That could happen if this machine's data were cloned, or if part of its log were missing for a
//! while. Either gives it a new id as a writer, and it adds only to lineages with its present id.

use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Opened;
use super::format::{FileKind, Hash};
use crate::disk::{self, Draft};
use crate::session::{Error, Result, Time};

const VERSION: u32 = 1;

/// If it is lost, the writer just gets a new id.
#[derive(Serialize, Deserialize)]
struct Note {
    version: u32,
    id: Hash,
    /// When the data folder was made, which a copy of it does not share.
    born: Option<Time>,
    /// The files that this machine's log had when it last wrote.
    log: Vec<Hash>,
}

impl Opened<'_> {
    fn note_path(&self) -> PathBuf {
        self.environment().data.join("vault-writer.json")
    }

    fn note_now(&self, id: Hash) -> Result<Note> {
        let files = self.folder.files()?.into_iter();
        let own =
            files.filter(|it| (it.machine, it.kind) == (self.membership.machine, FileKind::Log));
        let born = self.environment().data.metadata().and_then(|found| found.created());
        Ok(Note {
            version: VERSION,
            id,
            born: born.ok().map(Time::from),
            log: own.map(|it| it.name).collect(),
        })
    }

    /// Ask before writing, and give the answer to [`Self::keep_writer_id`] afterwards.
    pub(super) fn writer_id(&self) -> Result<Hash> {
        let now = self.note_now(Hash(uuid::Uuid::new_v4().into_bytes()))?;
        let then = disk::read(&self.note_path()).ok();
        let then = then.and_then(|bytes| serde_json::from_slice::<Note>(&bytes).ok());
        let still_holds = |then: &Note| {
            (then.version, then.born) == (VERSION, now.born)
                && then.log.iter().all(|name| now.log.contains(name))
        };
        Ok(then.filter(still_holds).map_or(now.id, |then| then.id))
    }

    pub(super) fn keep_writer_id(&self, id: Hash) -> Result<()> {
        let (path, note) = (self.note_path(), self.note_now(id)?);
        let write = || {
            let mut draft = Draft::of(&path)?.synced(false);
            draft.file().write_all(&serde_json::to_vec(&note)?)?;
            draft.replace(&path)
        };
        write().map_err(|cause| Error::file("write", &path, &cause))
    }
}
