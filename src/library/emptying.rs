//! Emptying the trash: the one thing that cannot be undone. It forgets exactly what it listed.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::erasing::Erasure;
use super::naming::Among;
use super::spares::keys_held;
use super::trash::Presence;
use super::{CopyKind, Library, Selector, Trashed};
use crate::handoff::Written;
use crate::journal::{Forgetting, StepId};
use crate::session::{Error, Fingerprint, Key, Result, Session};
use crate::{disk, past_queries};

/// What emptying the trash would do.
pub struct Emptying {
    /// What is forgotten, newest first.
    pub copies: Vec<Trashed>,
    /// What was chosen and stays unless it is named, and why.
    pub spared: Vec<(Trashed, String)>,
    /// Exports and handoffs in our own folder, which go too.
    pub files: Vec<Written>,
    /// Those that we wrote elsewhere, which stay.
    pub files_elsewhere: Vec<PathBuf>,
    pub erasure: Erasure,
    pub warnings: Vec<String>,
    selector: Selector,
    forgetting: Forgetting,
}

impl Emptying {
    /// Changes whenever something else would be forgotten.
    pub fn digest(&self) -> Fingerprint {
        let Forgetting { erased, unmarked, .. } = &self.forgetting;
        let copy = |Trashed { session, stored, kind, .. }: &'_ Trashed| {
            let key = &session.key;
            (key.clone(), stored.step.id, *kind, erased.contains(key), unmarked.contains(key))
        };
        let redactions: Vec<_> = self.erasure.steps.iter().map(|step| step.id).collect();
        let files: Vec<_> = self.files.iter().map(|file| &file.path).collect();
        Fingerprint::of(&(
            self.copies.iter().map(copy).collect::<Vec<_>>(),
            files,
            redactions,
            &self.erasure.files,
        ))
    }
}

impl Library {
    /// The dry run. Only a REF takes a fuller copy, the only copy of a pinned session, or a copy
    /// whose store cannot say that it is spare.
    pub fn emptying(&self, selector: &Selector) -> Result<Emptying> {
        let (contents, list) = (self.trash_contents()?, self.view()?);
        contents.view.require_marks()?;
        let mut warnings = Vec::new();
        let (redactions, of_copies) = self.select_redactions(selector)?;
        let selected = self.select_trashed(&of_copies, Among::Copies, &mut warnings)?;
        let steps: HashSet<StepId> = selected.iter().map(|copy| copy.step()).collect();
        let keys: HashSet<&Key> = selected.iter().map(|copy| &copy.session.key).collect();
        let passed = contents.copies.iter().filter(|copy| !steps.contains(&copy.step()));
        let passed: HashSet<&Key> =
            passed.filter(|copy| copy.kind.is_listed()).map(|copy| &copy.session.key).collect();
        let is_all = matches!(selector, Selector::Listed(typed) if typed.trim().is_empty());
        if !is_all && !matches!(selector, Selector::Named(_)) {
            warnings.extend(contents.unverified.iter().cloned());
        }

        let (mut copies, mut spared, mut staying) = (Vec::new(), Vec::new(), HashSet::new());
        let (mut presences, mut holder_goes) = (HashMap::new(), HashMap::new());
        for copy in &contents.copies {
            let key = &copy.session.key;
            if matches!(copy.kind, CopyKind::Deleted | CopyKind::Swept) {
                let goes = steps.contains(&copy.step());
                holder_goes.extend(keys_held(&copy.session).map(|key| (key, goes)));
            }
            // A copy that is not listed goes with the later one that holds all of it, or else when
            // all its session's listed ones do.
            let all_go = keys.contains(key) && !passed.contains(key);
            let goes_along = holder_goes.get(key).copied().unwrap_or(all_go);
            let follows = is_all || (!copy.kind.is_listed() && goes_along);
            if !follows && !steps.contains(&copy.step()) {
                staying.insert(key);
                continue;
            }
            let presence =
                presences.entry(key).or_insert_with(|| self.presence(&copy.session, &list));
            match why_spared(copy, presence).filter(|_| !matches!(selector, Selector::Named(_))) {
                Some(why) => {
                    staying.insert(key);
                    spared.push((copy.clone(), why));
                }
                None => copies.push(copy.clone()),
            }
        }

        let going: HashSet<StepId> = copies.iter().map(|copy| copy.step()).collect();
        let mut forgetting = Forgetting::default();
        let mut left: Vec<&Session> = Vec::new();
        for Trashed { session, kind, .. } in &copies {
            let key = &session.key;
            let presence = presences.get(key);
            let is_vaulted = matches!(presence, Some(Presence::Vaulted(_)));
            let is_present =
                presence == Some(&Presence::Present) || (is_vaulted && *kind != CopyKind::Swept);
            // A spare copy goes without taking its session out of the log.
            if !staying.contains(key) && (*kind == CopyKind::Deleted || !is_present) {
                let is_new = forgetting.erased.insert(key.clone());
                left.extend((is_new && !is_present).then_some(&**session));
                let has_left = presence == Some(&Presence::Absent) || (is_vaulted && !is_present);
                forgetting.unmarked.extend(has_left.then(|| key.clone()));
            }
            forgetting.keys.insert(key.clone());
        }
        forgetting.copies = going;
        self.require_unneeded(&contents.copies, &forgetting.copies)?;
        let (files, files_elsewhere) = self.written_of(&left, &list, &mut warnings)?;
        warnings.extend(self.vault_remarks_on(&copies)?);
        let erasure = self.erasure(redactions, &mut forgetting, &mut warnings)?;
        let selector = selector.clone();
        Ok(Emptying {
            copies,
            spared,
            files,
            files_elsewhere,
            erasure,
            warnings,
            selector,
            forgetting,
        })
    }

    /// Cannot be undone. It is refused unless it would still do exactly what the dry run `shown` listed.
    pub fn empty_trash(&self, shown: &Emptying) -> Result<()> {
        disk::fail_point("trash-confirmed");
        let _alone = self.journal.lock()?;
        self.refresh()?;
        let Forgetting { keys, erased, .. } = &shown.forgetting;
        let unsettled = self.journal.unsettled()?;
        let is_affected = |key: &Key| keys.contains(key) || shown.erasure.keys.contains(key);
        if let Some((key, commit)) = unsettled.iter().find(|(key, _)| is_affected(key)) {
            return Err(commit.in_the_way(key));
        }
        self.require_as_shown(shown)?;
        // The journal goes last, so that after a fault the trash still shows what is left to do.
        self.unstage(|change| {
            erased.contains(&change.key)
                || change.keeper.as_ref().is_some_and(|keeper| erased.contains(keeper))
        })?;
        for store in self.current() {
            let is_own = |copy: &&Trashed| {
                copy.kind == CopyKind::Deleted && copy.session.key.store == *store.id()
            };
            let mut deleted = shown.copies.iter().filter(is_own).peekable();
            // A store that cannot be changed must not keep the trash from being emptied.
            let Some(Ok(mut writer)) = deleted.peek().map(|_| store.writer()) else { continue };
            for copy in deleted.filter(|copy| erased.contains(&copy.session.key)) {
                let offloads = self.journal.offloads_of(&copy.session.key)?;
                for step in offloads.iter().chain([&copy.stored.step]) {
                    let saved = self.journal.saved(step, false)?;
                    saved.map_or(Ok(()), |saved| writer.forget(&saved))?;
                }
            }
        }
        shown.files.iter().try_for_each(Written::forget)?;
        self.erase(&shown.erasure, &shown.forgetting)?;
        self.forget_safety_copies(&shown.copies)?;
        let forgotten = || shown.copies.iter().filter(|copy| erased.contains(&copy.session.key));
        self.rebuilding_if_damaged(|| {
            self.forget_folders(forgotten().filter_map(|it| it.session.cwd.as_deref()))
        })?;
        let erased = &(erased | &shown.erasure.keys);
        self.rebuilding_if_damaged(|| self.catalog.scrub(erased))?;
        self.meaning.vectors.erase(erased)?;
        if !erased.is_empty() {
            // Past searches may hold their words too.
            past_queries::forget(&self.environment)?;
        }
        self.journal.empty(&shown.forgetting)?;
        self.vault.clear_scratch()?;
        // If the vault is out of reach, the dry run has said so, and the next sync sees to it.
        if self.vault.look().is_ok() { self.vault.follow_trash() } else { Ok(()) }
    }

    fn require_as_shown(&self, shown: &Emptying) -> Result<()> {
        let now = self.emptying(&shown.selector)?;
        if now.digest() == shown.digest() {
            return Ok(());
        }
        let is_new = |copy: &&Trashed| {
            copy.kind == CopyKind::Deleted && !shown.forgetting.copies.contains(&copy.step())
        };
        let why = match now.copies.iter().find(is_new) {
            Some(copy) => format!("{} has just been deleted", copy.session.key),
            None => "the trash has changed since it was listed".into(),
        };
        Err(Error::refused(format!("nothing was emptied, as {why}"))
            .hint("look at the trash again"))
    }

    /// Refuses to forget a session while a fork that cannot be restored without it stays in the trash.
    fn require_unneeded(&self, copies: &[Trashed], going: &HashSet<StepId>) -> Result<()> {
        for store in &self.stores {
            let (going, staying): (Vec<_>, Vec<_>) = copies
                .iter()
                .filter(|copy| copy.kind.is_listed() && copy.session.key.store == *store.id())
                .partition(|copy| going.contains(&copy.step()));
            let is_split = !going.is_empty() && !staying.is_empty();
            let Some(Ok(writer)) = is_split.then(|| store.writer()) else { continue };
            // A copy that cannot be understood must not keep the trash from being emptied.
            let sharing = |copy: &Trashed| -> Result<_> {
                let saved = self.journal.saved(&copy.stored.step, false)?;
                Ok(saved.and_then(|saved| writer.sharing(&saved).ok()).unwrap_or_default())
            };
            let mut needed = HashMap::new();
            for fork in staying {
                needed.extend(sharing(fork)?.needs.into_iter().map(|piece| (piece, fork)));
            }
            for original in going.into_iter().filter(|_| !needed.is_empty()) {
                if let Some(fork) = sharing(original)?.has.iter().find_map(|has| needed.get(has)) {
                    let message = format!(
                        "nothing was emptied, as the fork {} could not be restored without {}",
                        fork.session.key, original.session.key
                    );
                    return Err(Error::refused(message)
                        .hint("empty the fork with it or before it, or restore both"));
                }
            }
        }
        Ok(())
    }
}

fn why_spared(copy: &Trashed, presence: &Presence) -> Option<String> {
    match (copy.kind, presence) {
        (CopyKind::Fuller, _) => Some("it holds history that the session has lost".into()),
        (CopyKind::Unverified, Presence::Unknown(why)) => {
            Some(format!("it may be the only copy, as {why}"))
        }
        (CopyKind::Unverified, _) => Some("it may be the only copy".into()),
        (_, Presence::Present) | (CopyKind::Spare, Presence::Vaulted(_)) => None,
        _ => copy.session.pinned.then(|| "it is the only copy of a pinned session".into()),
    }
}
