//! What emptying the trash does for a redaction: its record goes, and its secrets are taken out of
//! all our other files.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::naming::Among;
use super::trash::some_of;
use super::{Library, Selector};
use crate::disk;
use crate::handoff::Wanted;
use crate::handoff::places::{EXPORTS, HANDOFFS};
use crate::journal::{self, Forgetting, Step};
use crate::session::secrets::Redactor;
use crate::session::{Change, Error, Key, Result, Session};
use crate::store::Store;
use crate::store::secrets::{Keyring, Scanner, bytes_hold, file_holds};

/// The redactions that emptying the trash makes final.
#[derive(Default)]
pub struct Erasure {
    pub(super) steps: Vec<Step>,
    /// Exports and handoffs in our own folder, in which the secrets are replaced.
    pub files: Vec<PathBuf>,
    /// Those that we wrote elsewhere, which keep them.
    pub files_elsewhere: Vec<PathBuf>,
    /// The sessions whose text the catalog and the vectors may have from before.
    pub(super) keys: HashSet<Key>,
}

impl Erasure {
    pub fn changes(&self) -> impl ExactSizeIterator<Item = &Change> {
        self.steps.iter().map(|step| &step.change)
    }
}

fn files_below(folder: &Path) -> impl Iterator<Item = PathBuf> {
    // A link leads to a folder of the user's own.
    let entries = walkdir::WalkDir::new(folder).follow_root_links(false).sort_by_file_name();
    entries.into_iter().flatten().filter(|it| it.file_type().is_file()).map(|it| it.into_path())
}

impl Library {
    /// How many redactions can still be undone.
    pub fn redactions_in_trash(&self) -> Result<usize> {
        Ok(self.journal.redactions()?.len())
    }

    /// Divides a selection into redactions, and a selector for the copies. A query finds no redactions.
    pub(super) fn select_redactions(&self, selector: &Selector) -> Result<(Vec<Step>, Selector)> {
        let mut steps = self.journal.redactions()?;
        let Selector::Named(references) = selector else {
            steps
                .retain(|_| matches!(selector, Selector::Listed(typed) if typed.trim().is_empty()));
            return Ok((steps, selector.clone()));
        };
        let rows: Vec<&Change> = steps.iter().map(|step| &step.change).collect();
        let (mut keys, mut others) = (HashSet::new(), Vec::new());
        for reference in references {
            let copy = self.key_among(reference, Among::Copies).ok();
            let among = Among::Changes { rows: &rows, place: "the trash" };
            let redacted = || (!rows.is_empty()).then(|| self.key_among(reference, among).ok())?;
            let key = copy.clone().or_else(redacted);
            others.extend((copy.is_some() || key.is_none()).then(|| reference.clone()));
            keys.extend(key);
        }
        steps.retain(|step| keys.contains(&step.change.key));
        Ok((steps, Selector::Named(others)))
    }

    /// Adds to `forgetting` what these redactions need forgotten. Each copy that keeps one of their
    /// secrets gets a warning.
    pub(super) fn erasure(
        &self,
        steps: Vec<Step>,
        forgetting: &mut Forgetting,
        warnings: &mut Vec<String>,
    ) -> Result<Erasure> {
        if steps.is_empty() {
            return Ok(Erasure::default());
        }
        for step in &steps {
            forgetting.secrets.extend(self.journal.secrets_of(step)?);
            forgetting.chains.insert(step.chain);
        }
        let redactor = forgetting.redactor()?;
        let mut keys: HashSet<Key> = steps.iter().map(|step| step.change.key.clone()).collect();
        let view = self.view()?;
        let sessions: Vec<&Arc<Session>> =
            view.sessions.iter().filter(|it| keys.contains(&it.key)).collect();
        for session in &sessions {
            let parts =
                self.store(&session.key.store)?.reader().and_then(|mut it| it.taken_with(session));
            keys.extend(parts.into_iter().flatten().map(|part| part.key));
        }
        for key in &keys {
            for step in self.journal.recorded_steps(key)? {
                if !forgetting.chains.contains(&step.chain)
                    && self.record_holds(&step, &redactor)?
                {
                    forgetting.chains.insert(step.chain);
                }
            }
        }
        let mut files = Vec::new();
        for path in [HANDOFFS, EXPORTS]
            .map(|it| self.environment.data.join(it))
            .iter()
            .flat_map(|it| files_below(it))
        {
            files.extend(file_holds(&path, &redactor)?.then_some(path));
        }
        let listed: Vec<&Session> = sessions.iter().map(|it| &***it).collect();
        let (_, mut files_elsewhere) =
            self.find_written(&Wanted::new(listed.iter()), &listed, warnings)?;
        files_elsewhere.retain(|path| file_holds(path, &redactor).unwrap_or(true));
        warnings.extend(self.copies_left(&keys, forgetting, &redactor)?);
        Ok(Erasure { steps, files, files_elsewhere, keys })
    }

    fn record_holds(&self, step: &Step, redactor: &Redactor) -> Result<bool> {
        let saved = self.journal.saved(step, true)?;
        let mut holds = saved
            .iter()
            .flat_map(|it| [&it.record.head, &it.record.body])
            .any(|it| bytes_hold(it, redactor));
        for path in files_below(&self.journal.folder(&step.folder)) {
            holds = holds || file_holds(&path, redactor).unwrap_or(true);
        }
        Ok(holds)
    }

    /// Names the copies in the trash and the vault that keep a secret. They may hold history that
    /// nothing else has, so only the user can have them go.
    fn copies_left(
        &self,
        keys: &HashSet<Key>,
        forgetting: &Forgetting,
        redactor: &Redactor,
    ) -> Result<Vec<String>> {
        let (mut warnings, trashed) = (Vec::new(), self.journal.trashed()?);
        let mut in_trash = Vec::new();
        for journal::Trashed { session, step, .. } in &trashed {
            if forgetting.copies.contains(&step.id) {
                continue;
            }
            let texts = self.journal.trashed_texts(step.id)?.unwrap_or_default();
            let mut texts = [&texts.said, &texts.tools, &texts.undone]
                .into_iter()
                .flatten()
                .chain(&session.title);
            let holds = texts.any(|it| redactor.is_in(it.as_bytes()))
                || (keys.contains(&session.key) && self.record_holds(step, redactor)?);
            in_trash.extend(holds.then_some(&**session));
        }
        if !in_trash.is_empty() {
            let sessions = some_of(&in_trash);
            warnings.push(format!("a redacted secret stays in the trash's copy of {sessions}; redact each that is in its store, and `librarian trash empty REF` forgets the copies"));
        }
        let keyring = Keyring::open(&self.environment.data)?;
        let holds = |store: &dyn Store, copy: &Session| {
            Scanner::new(store, &keyring)?.holds(copy, redactor)
        };
        // Those that the trash lists either go now, or have just been named.
        let listed = trashed.iter().filter_map(|copy| copy.lineage()).collect();
        for key in
            keys.iter().filter(|key| self.vault.any_own_copy(key, &listed, holds).unwrap_or(true))
        {
            warnings.push(format!(
                "a redacted secret may stay in the vault's fuller copy of {key}; after `librarian vault sync`, `is:vaulted` lists it: delete it, and empty the trash again"
            ));
        }
        let mut machines = BTreeSet::new();
        for key in keys {
            machines.extend(self.vault.other_machines_with(key)?);
        }
        if !machines.is_empty() {
            let machines = Vec::from_iter(machines).join(" and ");
            warnings.push(format!("the vault keeps the copies that {machines} made; redact the session and empty the trash there too"));
        }
        warnings.extend(
            self.vault
                .look()
                .err()
                .map(|it| format!("{}, so the secrets stay there until the next sync", it.message)),
        );
        Ok(warnings)
    }

    /// Takes the secrets out of the plan and our exports. The journal, the catalog and the vault
    /// drop them later, with the rest of the trash.
    pub(super) fn erase(&self, erasure: &Erasure, forgetting: &Forgetting) -> Result<()> {
        if erasure.steps.is_empty() {
            return Ok(());
        }
        let redactor = forgetting.redactor()?;
        self.planner().hide_in_plan(&redactor)?;
        for path in erasure.files.iter().filter(|path| path.exists()) {
            let bytes = disk::read(path).map_err(|cause| Error::file("read", path, &cause))?;
            disk::replace(path, redactor.hide(&String::from_utf8_lossy(&bytes)).as_bytes())?;
        }
        Ok(())
    }
}
