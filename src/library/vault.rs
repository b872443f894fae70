//! Turning the vault on, bringing it up to date, and staging what comes back from it.

mod syncing;
pub mod wording;

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::time::Duration;

pub use self::syncing::Synced;
use super::{CopyKind, Library, Report, Row, Status, Trashed, locked};
use crate::disk;
use crate::session::{
    Action, Change, Error, FolderMap, FromVault, Progress, Result, Session, format,
};
pub use crate::vault::{Status as VaultStatus, Verification};

/// A refresh this soon after opening the library does not read the vault's folder again.
const JUST_NOW: Duration = Duration::from_millis(100);

impl Library {
    pub fn is_vault_on(&self) -> bool {
        self.vault.is_on()
    }

    pub fn vault_status(&self) -> Result<VaultStatus> {
        self.vault.status()
    }

    /// Nothing is copied until a sync. Returns what the user should hear. The sessions of an agent that has no
    /// store here are listed once the library is opened anew.
    pub fn turn_vault_on(
        &self,
        folder: Option<&Path>,
        machine: Option<&str>,
    ) -> Result<Vec<String>> {
        if self.is_demo() && folder.is_some() {
            return Err(
                Error::usage("the demo's vault stays in the demo's folder").hint("name no folder")
            );
        }
        self.exclusions()?;
        let _alone = self.journal.lock()?;
        self.vault.turn_on(folder.map(|it| self.environment.expand(it)).as_deref(), machine)
    }

    pub fn turn_vault_off(&self) -> Result<()> {
        let _alone = self.journal.lock()?;
        self.vault.turn_off()
    }

    pub fn verify_vault(&self, progress: &Progress) -> Result<Verification> {
        // So that no file is merged away while it is read.
        let _alone = self.journal.lock()?;
        self.vault.verify(progress)
    }

    /// The change that brings a vaulted session back. Its folder is the one that it is listed with,
    /// unless one of `map` applies to that, or to the folder that it had on its own machine.
    pub fn restoring(&self, session: &Session, map: &[FolderMap]) -> Result<Change> {
        let Some(vaulted) = &session.vaulted else {
            return Err(Error::refused(format!("{} is in its agent's store", session.key))
                .hint("`librarian list is:vaulted` lists what can be restored"));
        };
        // The longest folder that fits is the one that was meant.
        let mapped = |cwd: &Path| {
            let fitting = map.iter().filter(|map| cwd.starts_with(&map.from));
            fitting.max_by_key(|map| map.from.components().count())?.apply(cwd)
        };
        let named = [&vaulted.cwd, &session.cwd].into_iter().flatten().find_map(|cwd| mapped(cwd));
        let moved = vaulted.cwd.clone().zip(named.or_else(|| session.cwd.clone()));
        let map = moved.map(|(from, to)| FolderMap { from, to }).into_iter().collect();
        Ok(Change {
            key: session.vault_key(),
            vault: Some(FromVault {
                lineage: Some(vaulted.lineage.clone()),
                map,
                last_active: None,
            }),
            ..Change::new(session, Action::Restore { new_title: None })
        })
    }

    pub(super) fn look_at_vault(&self) -> Result<()> {
        let is_seen = locked(&self.vault_seen_at).take().is_some_and(|at| at.elapsed() < JUST_NOW);
        if is_seen { Ok(()) } else { self.vault.look() }
    }

    /// Blocks each offload of a session that the configuration keeps out of the vault.
    pub(super) fn block_left_out(&self, rows: &mut [Row]) -> Result<()> {
        let is_offload =
            |row: &Row| row.status == Status::Ready && row.change.action == Action::Offload;
        if !rows.iter().any(is_offload) {
            return Ok(());
        }
        let (left_out, view) = (self.left_out(&Progress::default())?, self.view()?);
        for row in rows.iter_mut().filter(|row| is_offload(row)) {
            if view
                .get(&row.change.key)
                .is_some_and(|(it, _)| it.vaulted.is_none() && left_out.has(it))
            {
                row.status = Status::Blocked;
                row.detail =
                    "the configuration leaves it out of the vault; archive it instead".into();
            }
        }
        Ok(())
    }

    /// Lets other machines see a commit's deletes. If it cannot, the next sync does.
    pub(super) fn tell_vault_of(&self, report: &Report) -> Result<()> {
        let mut applied = report.rows.iter().filter(|row| row.status == Status::Applied);
        let matters = |change: &Change| {
            !change.withdraws.is_empty()
                || change.action.adds_session()
                || change.action == Action::Offload
        };
        if !applied.any(|row| matters(&row.change)) || self.vault.look().is_err() {
            return Ok(());
        }
        disk::try_lock(&self.journal.lock_path())?
            .map_or(Ok(()), |_alone| self.vault.follow_trash())
    }

    /// What emptying the trash of these copies leaves in the vault.
    pub(super) fn vault_remarks_on(&self, copies: &[Trashed]) -> Result<Vec<String>> {
        let (mut machines, mut sessions) = (BTreeSet::new(), Vec::new());
        for copy in copies.iter().filter(|copy| copy.kind.is_listed()) {
            let session = &*copy.session;
            let others = self.vault.other_machines_with(&session.vault_key())?;
            sessions.extend((!others.is_empty()).then_some(session));
            machines.extend(others);
        }
        let mut remarks = Vec::new();
        if !sessions.is_empty() {
            let (sessions, machines) = (super::trash::some_of(&sessions), Vec::from_iter(machines));
            remarks.push(format!(
                "another machine's copy of {sessions} remains in the vault; to remove that, delete it and empty the trash on {}",
                machines.join(" and ")
            ));
        }
        let list = self.view()?;
        let is_still_listed = |copy: &&Trashed| {
            let listed = list.get(&copy.session.key);
            copy.kind == CopyKind::Deleted && listed.is_some_and(|(it, _)| it.vaulted.is_some())
        };
        let fuller: Vec<&Session> =
            copies.iter().filter(is_still_listed).map(|it| &*it.session).collect();
        remarks.extend((!fuller.is_empty()).then(|| {
            format!(
                "the vault has another copy of {}, with history that the deleted one lacked; it stays listed until you delete it too",
                super::trash::some_of(&fuller)
            )
        }));
        let withdrawn = copies.iter().filter(|copy| !copy.change().withdraws.is_empty()).count();
        if let Some(error) = (withdrawn > 0).then(|| self.vault.look().err()).flatten() {
            let count = format::count(withdrawn, "session");
            remarks
                .push(format!("{}, so {count} will stay there until the next sync", error.message));
        }
        Ok(remarks)
    }

    /// Erases the bytes of the safety copies among these, unless the vault keeps them for its own
    /// sake or for another safety copy. The caller holds the commit lock.
    pub(super) fn forget_safety_copies(&self, copies: &[Trashed]) -> Result<()> {
        if copies.iter().all(|copy| copy.stored.lineage().is_none()) {
            return Ok(());
        }
        let going: HashSet<_> = copies.iter().map(Trashed::step).collect();
        let mut staying = self.journal.safety_copies()?;
        staying.retain(|copy| !going.contains(&copy.step.id));
        let staying: HashSet<_> = staying.iter().filter_map(|copy| copy.lineage()).collect();
        let for_pins =
            if self.vault.is_on() { HashSet::new() } else { self.vault.made_for_pins()? };
        let list = self.view()?;
        let lineages = copies.iter().filter_map(|copy| {
            let lineage = copy.stored.lineage().filter(|lineage| !staying.contains(lineage))?;
            let listed = list.get(&copy.session.key).map(|(session, _)| session);
            let is_spare =
                for_pins.contains(lineage) && listed.is_none_or(|it| it.vaulted.is_none());
            (copy.kind != CopyKind::Spare || is_spare).then(|| lineage.clone())
        });
        self.vault.forget(&lineages.collect())
    }
}
