//! The trash: what is kept of deleted sessions, and forgetting it for good.

use std::collections::HashSet;
use std::sync::Arc;

use rusqlite::Connection;

use super::log::{self, Means, Step, StepId};
use super::{Journal, damaged, to_json};
use crate::disk;
use crate::session::{
    Action, Change, Error, Key, Measure, Result, Session, Time, Transcript, words,
};

/// What the trash shows and searches of a session, beside the store's own record of it.
pub struct Remains {
    session: Session,
    /// Folded and compressed.
    words: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Trashed {
    pub session: Arc<Session>,
    pub deleted_at: Time,
    /// The delete.
    pub step: Step,
    /// It has been restored since, or was never deleted: the copy is kept against the agent's sweep.
    pub restored: bool,
}

impl Remains {
    pub fn of(session: &Session, transcript: &Transcript) -> Result<Self> {
        let words = zstd::encode_all(words::fold_all(transcript.texts()).as_bytes(), 1);
        let session =
            Session { measure: Some(Measure::of(session, transcript)), ..session.clone() };
        Ok(Self { session, words: words.map_err(|cause| Error::failed(cause.to_string()))? })
    }

    pub fn bytes(&self) -> usize {
        self.words.len()
    }

    pub(super) fn insert(&self, connection: &Connection, step: StepId) -> Result<()> {
        let values =
            (step.0, to_json(&self.session)?, to_json(&self.session.measure)?, &self.words);
        connection.prepare_cached("INSERT INTO remains VALUES (?, ?, ?, ?)")?.execute(values)?;
        Ok(())
    }
}

impl Journal {
    /// Every copy that is kept, newest first.
    pub fn trashed(&self) -> Result<Vec<Trashed>> {
        self.copies("true")
    }

    pub(super) fn copies(&self, filter: &str) -> Result<Vec<Trashed>> {
        self.read(|connection| {
            let mut details = connection.prepare(
                "SELECT listing, measure, (SELECT time FROM commits WHERE number = ?2),
                        ?2 = 0 OR EXISTS (SELECT 1 FROM steps WHERE chain = ?3 AND id > ?1 AND status = 'applied')
                 FROM remains WHERE step = ?1",
            )?;
            let deletes = log::steps(connection, &format!("{filter} AND status = 'applied' AND EXISTS (SELECT 1 FROM remains WHERE step = id)"), [])?;
            let trashed = |step: Step| {
                let (listing, measure, time, restored): (String, String, _, _) =
                    details.query_row((step.id.0, step.commit.0, step.chain.0), |row| row.try_into())?;
                let mut session: Session = serde_json::from_str(&listing).map_err(|_| damaged("an entry of the trash"))?;
                session.key = step.change.key.clone();
                session.measure = serde_json::from_str(&measure).unwrap_or_default();
                let deleted_at = Time(time).max(session.last_active);
                Ok(Trashed { session: Arc::new(session), deleted_at, step, restored })
            };
            deletes.into_iter().rev().map(trashed).collect()
        })
    }

    /// The folded text of a trashed session.
    pub fn trashed_words(&self, step: StepId) -> Result<String> {
        self.read(|connection| {
            let words: Vec<u8> = connection
                .prepare_cached("SELECT words FROM remains WHERE step = ?")?
                .query_row([step.0], |row| row.get(0))?;
            Ok(String::from_utf8_lossy(&zstd::decode_all(&words[..]).unwrap_or_default())
                .into_owned())
        })
    }

    /// Drops the copies of these sessions. Those in `gone` are not in their store, and the log
    /// also forgets their titles and whatever was said about them.
    pub fn empty(&self, keys: &HashSet<Key>, gone: &HashSet<Key>) -> Result<()> {
        let kept_folders: HashSet<String> = self.write(|connection| {
            let ids: HashSet<&str> = gone.iter().map(|key| key.id.as_str()).collect();
            for mut step in log::steps(connection, "true", [])? {
                let is_gone = gone.contains(&step.change.key);
                let holds_copy =
                    matches!(step.change.action, Action::Delete | Action::Restore { .. })
                        || step.change.action.creates();
                let mentions_gone = step
                    .change
                    .keeper
                    .as_ref()
                    .is_some_and(|keeper| gone.contains(keeper))
                    || step.detail.split([' ', ',', ';', '(', ')']).any(|word| ids.contains(word));
                if is_gone || (holds_copy && keys.contains(&step.change.key)) {
                    step.means = Means::Emptied;
                    for table in ["records", "remains"] {
                        connection
                            .prepare_cached(&format!("DELETE FROM {table} WHERE step = ?"))?
                            .execute([step.id.0])?;
                    }
                } else if !mentions_gone {
                    continue;
                }
                if is_gone || mentions_gone {
                    (step.change.reason, step.detail) = (None, String::new());
                }
                if is_gone {
                    forget_words(&mut step.change);
                }
                let values = (to_json(&step.change)?, step.detail, step.means.name(), step.id.0);
                connection
                    .prepare_cached(
                        "UPDATE steps SET change = ?, detail = ?, means = ? WHERE id = ?",
                    )?
                    .execute(values)?;
            }
            for key in gone {
                connection
                    .prepare_cached("DELETE FROM marks WHERE store = ? AND session = ?")?
                    .execute((key.store.token(), key.id.as_str()))?;
            }
            let mut folders = connection
                .prepare("SELECT folder FROM steps WHERE id IN (SELECT step FROM records)")?;
            Ok(folders.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
        })?;
        disk::fail_point("trash-forgotten");
        // This also takes the folders of deletes that never happened.
        let folders = self.trash.read_dir().into_iter().flatten().flatten();
        let prefix = self.folder_prefix()?;
        let is_unused = |name: &str| name.starts_with(&prefix) && !kept_folders.contains(name);
        let mut unused = folders.filter(|folder| is_unused(&folder.file_name().to_string_lossy()));
        unused.try_for_each(|folder| disk::remove(&folder.path()))
    }
}

fn forget_words(change: &mut Change) {
    (change.title, change.label) = (None, change.id.to_string());
    match &mut change.action {
        Action::Rename { new_title } | Action::Restore { new_title } => *new_title = None,
        Action::Tag { name } | Action::Untag { name } => name.clear(),
        Action::Fork { focus, .. } => *focus = None,
        _ => {}
    }
}
