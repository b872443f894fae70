//! Safety copies. They are filed as deletes under commit 0, which the log does not show.
//! The vault has their bytes, and each names its lineage there. Earlier releases gave each a record.

use std::collections::HashSet;

use super::log::{self, Backend, CommitNumber, NewStep, Status, Step, StepId};
use super::{Journal, Texts, TrashEntry, Trashed, to_json};
use crate::disk;
use crate::session::{Change, FromVault, Key, Lineage, Result, Session};

impl CommitNumber {
    pub const SAFETY_COPIES: Self = Self(0);
}

/// A new safety copy, and how it compares with the session's earlier ones.
pub struct SafetyCopy<'a> {
    pub change: Change,
    pub folder: String,
    pub trash_entry: TrashEntry,
    /// The earlier copies of which it holds everything.
    pub replaces: Vec<&'a Trashed>,
    /// The earlier copies that hold something which it lacks.
    pub fuller: Vec<&'a Trashed>,
}

impl Journal {
    /// Newest first.
    pub fn safety_copies(&self) -> Result<Vec<Trashed>> {
        self.copies("commit_number = 0")
    }

    /// Those that still have a record, which no restore has used and the vault has not refused.
    /// Oldest first.
    pub fn safety_copies_with_records(&self) -> Result<Vec<Trashed>> {
        let filter = "commit_number = 0 AND NOT instr(change, '\"vault\":') AND EXISTS (SELECT 1 FROM records WHERE step = id)
                      AND NOT EXISTS (SELECT 1 FROM steps later WHERE later.chain = steps.id)";
        Ok(self.copies(filter)?.into_iter().rev().collect())
    }

    /// Has a safety copy name its bytes in the vault, and drops its own. With no lineage it keeps
    /// them, and is not offered to the vault again.
    pub fn hand_to_vault(&self, step: &Step, lineage: Option<Lineage>) -> Result<()> {
        let is_taken = lineage.is_some();
        let change = Change {
            vault: Some(FromVault { lineage, ..FromVault::default() }),
            ..step.change.clone()
        };
        self.write(|connection| {
            let sql = "UPDATE steps SET change = ? WHERE id = ?";
            connection.execute(sql, (to_json(&change)?, step.id.0))?;
            Ok(connection
                .execute("DELETE FROM records WHERE step = ? AND ?", (step.id.0, is_taken))?)
        })?;
        self.remove_folders(is_taken.then_some(&step.folder))
    }

    /// The lineages in the vault that the trash lists as fuller copies.
    pub fn fuller_lineages(&self) -> Result<HashSet<Lineage>> {
        let flagged = self.copies("id IN (SELECT step FROM fuller)")?;
        Ok(flagged
            .iter()
            .filter(|copy| copy.is_fuller)
            .filter_map(|copy| copy.lineage().cloned())
            .collect())
    }

    /// The sessions of which a fuller copy is kept.
    pub fn with_fuller_copies(&self) -> Result<Vec<Key>> {
        let flagged = self.copies("id IN (SELECT step FROM fuller)")?.into_iter();
        let mut seen = HashSet::new();
        let keys = flagged.filter(|copy| copy.is_fuller).map(|copy| copy.session.key.clone());
        Ok(keys.filter(|key| seen.insert(key.clone())).collect())
    }

    /// Files all the copies or none. Returns the folders of those that they replaced, which the
    /// caller removes with [`Self::remove_folders`].
    pub fn keep(&self, copies: &[SafetyCopy<'_>]) -> Result<Vec<String>> {
        self.write(|connection| {
            let open = "INSERT OR IGNORE INTO commits (number, time, finished) VALUES (0, 0, 1)";
            connection.execute(open, [])?;
            let mut flag =
                connection.prepare_cached("REPLACE INTO fuller (step, than) VALUES (?, ?)")?;
            let mut unused = Vec::new();
            for copy in copies {
                let step = NewStep {
                    change: &copy.change,
                    reverses: None,
                    status: Status::Applied,
                    detail: "",
                    backend: Backend::Store,
                    folder: &copy.folder,
                    record: None,
                    trash_entry: Some(&copy.trash_entry),
                };
                let new = log::insert(connection, CommitNumber::SAFETY_COPIES, &step)?;
                for Trashed { step, .. } in &copy.fuller {
                    flag.execute((step.id.0, new.0))?;
                }
                for Trashed { step, .. } in &copy.replaces {
                    let run = |sql| connection.prepare_cached(sql)?.execute([step.id.0]);
                    run("DELETE FROM fuller WHERE step = ?")?;
                    // A copy that has been restored stays, as the log refers to it.
                    let mut uses =
                        connection.prepare_cached("SELECT 1 FROM steps WHERE chain = ?")?;
                    if !uses.exists([step.id.0])? {
                        run("DELETE FROM records WHERE step = ?")?;
                        run("DELETE FROM remains WHERE step = ?")?;
                        run("DELETE FROM steps WHERE id = ?")?;
                        unused.push(step.folder.clone());
                    }
                }
            }
            Ok(unused)
        })
    }

    /// Whether a session with these texts has all that was said and done in `old`. If that cannot
    /// be told, it has not.
    pub fn is_held(&self, old: &Trashed, session: &Session, texts: &Texts<&str>) -> Result<bool> {
        if !old.session.sub_agents.iter().all(|id| session.sub_agents.contains(id)) {
            return Ok(false);
        }
        Ok(match self.trashed_texts(old.step.id)? {
            Some(earlier) => texts.include(&earlier.borrowed().redacted_as(texts)),
            None => self.trashed_words(old.step.id)?.is_some_and(|it| texts.include_words(&it)),
        })
    }

    /// Whether a later copy has all of `old`. A copy from the first release is judged by size alone.
    pub fn is_held_by_copy(&self, old: &Trashed, later: &Trashed) -> Result<bool> {
        if old.session.stamp == later.session.stamp && old.session.measure == later.session.measure
        {
            return Ok(true);
        }
        let size = |copy: &Trashed| copy.session.measure.as_ref().map(|it| (it.messages, it.bytes));
        let Some((had, has)) = size(old).zip(size(later)) else { return Ok(false) };
        match self.trashed_texts(later.step.id)? {
            Some(texts) => self.is_held(old, &later.session, &texts.borrowed()),
            None => Ok(had.0 <= has.0 && had.1 <= has.1),
        }
    }

    /// Flags these copies as holding something that their session has lost, until they are restored.
    pub fn flag_fuller(&self, copies: &[StepId]) -> Result<()> {
        let sql = "REPLACE INTO fuller (step, than) SELECT ?, max(id) + 1 FROM steps";
        self.write(|connection| {
            copies.iter().try_for_each(|step| Ok(connection.execute(sql, [step.0]).map(drop)?))
        })
    }

    pub fn remove_folders<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Result<()> {
        names.into_iter().try_for_each(|name| disk::remove(&self.folder(name)))
    }
}
