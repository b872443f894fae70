//! The trash: what is kept of deleted sessions, and forgetting it for good.

use std::collections::HashSet;
use std::sync::Arc;

use super::log::{self, Backend, CommitNumber, Step, StepId};
use super::{Journal, damaged, to_json};
use crate::disk;
use crate::session::secrets::Redactor;
use crate::session::{Action, Change, CopyId, Error, Key, Lineage, Result, Session, Time};
use crate::store;

#[derive(Clone, Debug)]
pub struct Trashed {
    pub session: Arc<Session>,
    pub deleted_at: Time,
    /// The delete.
    pub step: Step,
    /// It has been restored since, or was never deleted: the copy is kept against the agent's sweep.
    pub restored: bool,
    /// It holds something which its session has lost. It does not count as restored.
    pub is_fuller: bool,
    /// It holds a second file of its id, which the first release took for a copy without reading it.
    pub has_unread_file: bool,
    /// Its session has since been redacted, or that undone, which its stamp need not show.
    pub is_redacted_since: bool,
}

/// What emptying the trash takes out of the journal.
#[derive(Clone, Default)]
pub struct Forgetting {
    /// The deletes and safety copies. No other copy is dropped.
    pub copies: HashSet<StepId>,
    /// Their sessions.
    pub keys: HashSet<Key>,
    /// Those of which no copy stays: the log forgets their titles and what was said about them.
    pub erased: HashSet<Key>,
    /// Those that have surely left their store too, whose marks go.
    pub unmarked: HashSet<Key>,
    /// Redactions, and the other changes whose records hold their secrets. None can be undone after.
    pub chains: HashSet<StepId>,
    /// Those secrets, which are taken out of all that the log says.
    pub secrets: Vec<String>,
}

impl Forgetting {
    pub fn redactor(&self) -> Result<Redactor> {
        Redactor::new(self.secrets.iter().map(String::as_str))
    }
}

impl Trashed {
    /// Where the vault has its bytes, if it is a safety copy.
    pub fn lineage(&self) -> Option<&Lineage> {
        self.step.safety_copy()?.lineage.as_ref()
    }

    /// Ranks the copies of one session. A restore that names no copy takes the highest.
    pub fn merit(&self) -> impl Ord + use<> {
        (!self.restored).then(|| (self.is_fuller, self.session.messages()))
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
                        (SELECT than FROM fuller WHERE step = ?1),
                        (SELECT max(id) FROM steps WHERE chain = ?3 AND status = 'applied'),
                        typeof(texts) = 'null',
                        EXISTS (SELECT 1 FROM steps WHERE session = ?4 AND id > ?1 AND status = 'applied'
                                AND change ->> '$.action' IN ('redact', 'unredact'))
                 FROM remains WHERE step = ?1",
            )?;
            let deletes = log::steps(connection, &format!("{filter} AND status = 'applied' AND EXISTS (SELECT 1 FROM remains WHERE step = id)"), [])?;
            let trashed = |step: Step| {
                let (listing, measure, time, than, last, is_old, is_redacted_since): (String, String, _, Option<i64>, _, bool, _) =
                    details.query_row((step.id.0, step.commit.0, step.chain.0, step.change.key.id.as_str()), |row| row.try_into())?;
                let mut session: Session = serde_json::from_str(&listing).map_err(|_| damaged("an entry of the trash"))?;
                (session.key, session.copy) = (step.change.key.clone(), Some(CopyId(step.id.0)));
                // A delete follows an unpin, and a safety copy's pin is among the marks.
                session.pinned = false;
                session.measure = serde_json::from_str(&measure).unwrap_or_default();
                let is_fuller = than > last;
                let is_safety_copy = step.commit == CommitNumber::SAFETY_COPIES;
                let restored = !is_fuller && (is_safety_copy || last > Some(step.id.0));
                let deleted_at = Time(time).max(session.last_active);
                let has_unread_file = is_old && store::has_second_file(&session);
                Ok(Trashed { session: Arc::new(session), deleted_at, step, restored, is_fuller, has_unread_file, is_redacted_since })
            };
            deletes.into_iter().rev().filter(is_known).map(trashed).collect()
        })
    }

    pub fn empty(&self, forgetting: &Forgetting) -> Result<()> {
        let Forgetting { copies, keys, erased: gone, unmarked, chains, .. } = forgetting;
        let redactor = forgetting.redactor()?;
        let kept_folders: HashSet<String> = self.write(|connection| {
            let ids: HashSet<&str> = gone.iter().map(|key| key.id.as_str()).collect();
            let mut all = connection.prepare("SELECT step FROM remains")?;
            let all = all.query_map([], |row| row.get(0).map(StepId))?;
            let staying = &all.collect::<Result<HashSet<_>, _>>()? - copies;
            for mut step in log::steps(connection, "true", [])?.into_iter().filter(is_known) {
                let before = (step.change.clone(), step.detail.clone());
                step.change.hide(&redactor);
                redactor.hide_in_place(&mut step.detail);
                let was_hidden = (&step.change, &step.detail) != (&before.0, &before.1);
                let stays = staying.contains(&step.id) && keys.contains(&step.change.key);
                let is_gone = !stays && gone.contains(&step.change.key);
                let holds_copy =
                    matches!(step.change.action, Action::Delete | Action::Restore { .. })
                        || step.change.action.creates();
                let mentions_gone = step
                    .change
                    .keeper
                    .as_ref()
                    .is_some_and(|keeper| gone.contains(keeper))
                    || step.detail.split([' ', ',', ';', '(', ')']).any(|word| ids.contains(word));
                let mentions_gone = mentions_gone && !stays;
                let is_copy = holds_copy && !stays && keys.contains(&step.change.key);
                if is_gone || is_copy || chains.contains(&step.chain) {
                    step.backend = Backend::Emptied;
                    step.change.action.forget_secrets();
                    for table in ["records", "remains", "fuller"] {
                        connection
                            .prepare_cached(&format!("DELETE FROM {table} WHERE step = ?"))?
                            .execute([step.id.0])?;
                    }
                } else if !mentions_gone && !was_hidden {
                    continue;
                }
                if is_gone || mentions_gone {
                    (step.change.reason, step.detail) = (None, String::new());
                }
                if is_gone {
                    forget_words(&mut step.change);
                }
                let values = (to_json(&step.change)?, step.detail, step.backend.name(), step.id.0);
                connection
                    .prepare_cached(
                        "UPDATE steps SET change = ?, detail = ?, means = ? WHERE id = ?",
                    )?
                    .execute(values)?;
            }
            for key in unmarked {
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
        let folders = match self.trash.read_dir().and_then(Iterator::collect) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Vec::new(),
            listed => listed.map_err(|cause| Error::file("read", &self.trash, &cause))?,
        };
        let prefix = self.folder_prefix()?;
        let is_unused = |name: &str| name.starts_with(&prefix) && !kept_folders.contains(name);
        let mut unused =
            folders.iter().filter(|folder| is_unused(&folder.file_name().to_string_lossy()));
        unused.try_for_each(|folder| disk::remove(&folder.path()))
    }
}

/// A later release's step is left whole, as we cannot tell what its record is for.
fn is_known(step: &Step) -> bool {
    step.change.action.require_known().is_ok()
}

fn forget_words(change: &mut Change) {
    (change.title, change.label) = (None, change.id.to_string());
    match &mut change.action {
        Action::Rename { new_title } | Action::Restore { new_title } => *new_title = None,
        Action::Tag { name } | Action::Untag { name } => name.clear(),
        Action::Fork { focus, .. } | Action::Carry { focus, .. } => *focus = None,
        Action::Archive
        | Action::Unarchive
        | Action::Delete
        | Action::Offload
        | Action::Move { .. }
        | Action::Redact { .. }
        | Action::Unredact { .. }
        | Action::Pin
        | Action::Unpin
        | Action::Park { .. }
        | Action::Unknown { .. } => {}
    }
}
