//! The vault on the screen: its switch, the sync behind the screen, and restoring from it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::prompt::Purpose;
use super::staging::Targets;
use super::{App, MenuItem, Page, Tone};
use crate::library::vault::{Synced, VaultStatus, Verification, wording};
use crate::library::{Library, Selection, Staged};
use crate::session::{Error, FolderMap, Progress, Result, Session};
use crate::tui::jobs::Lane;
use crate::tui::keys::Command;
use crate::tui::layout::{Rich, Sheet};

const SYNC_INTERVAL: Duration = Duration::from_secs(180);

#[derive(Default)]
pub struct Syncing {
    /// As of the last look.
    pub is_on: bool,
    /// When the last sync ended.
    synced_at: Option<Instant>,
    /// The user has asked for the sync that is under way, and is told how it went.
    is_awaited: bool,
    /// What the last one could not keep, which is said once.
    failures: Vec<String>,
}

impl App {
    /// It follows each look at the stores.
    pub(super) fn sync_if_due(&mut self) {
        self.vault.is_on = self.jobs.library.is_vault_on();
        let is_due = self.vault.synced_at.is_none_or(|at| at.elapsed() >= SYNC_INTERVAL);
        if self.vault.is_on && is_due && self.picking.is_none() && !self.jobs.is_pending(Lane::Sync)
        {
            self.sync();
        }
    }

    pub(super) fn sync_now(&mut self) {
        self.vault.is_awaited = true;
        self.say(Tone::Plain, "Bringing the vault up to date…");
        if !self.jobs.is_pending(Lane::Sync) {
            self.sync();
        }
    }

    fn sync(&mut self) {
        if !self.is_winding_down() && !self.is_compacting() {
            let work = |library: &Library, progress: &Progress| {
                (library.sync_vault(progress), library.expiring())
            };
            self.jobs.run(Lane::Sync, work, Self::synced);
        }
    }

    fn synced(&mut self, (synced, expiring): (Result<Synced>, Vec<Arc<Session>>)) {
        self.expiring = expiring;
        // The sync's own look at the stores may have been the one to see a change.
        self.reload_what_is_open();
        self.search_again();
        self.index();
        if synced.as_ref().is_ok_and(|it| it.is_cancelled) {
            return;
        }
        self.vault.synced_at = Some(Instant::now());
        if std::mem::take(&mut self.vault.is_awaited) {
            if let Some(synced) = self.checked(synced) {
                let tone = if synced.failures.is_empty() { Tone::Plain } else { Tone::Warning };
                self.say(tone, wording::synced(&synced));
                self.note_failures(synced.failures);
            }
        } else {
            let failed = |error: Error| vec![format!("the vault is not up to date: {error}")];
            self.note_failures(synced.map_or_else(failed, |it| it.failures));
        }
    }

    fn note_failures(&mut self, failures: Vec<String>) {
        self.unread.retain(|note| failures.contains(note) || !self.vault.failures.contains(note));
        self.unread.extend(failures.iter().filter(|it| !self.vault.failures.contains(it)).cloned());
        self.vault.failures = failures;
    }

    pub(super) fn turn_vault_on(&mut self, folder: Option<PathBuf>) {
        // A shared vault may have sessions of an agent that has no store here.
        let work = move |library: &Library, _: &_| -> Result<_> {
            let notes = library.turn_vault_on(folder.as_deref(), None)?;
            let place = library.environment().abbreviate(&library.vault_status()?.folder);
            Ok((notes, place, folder.map(|_| library.reopened()).transpose()?))
        };
        self.jobs.run(Lane::Change, work, |app, outcome| {
            let Some((notes, place, anew)) = app.checked(outcome).filter(|_| app.exit.is_none())
            else {
                return;
            };
            app.prompt.take_if(|it| matches!(it.purpose, Purpose::VaultFolder));
            anew.into_iter().for_each(|library| app.use_library(library));
            app.vault.synced_at = None;
            app.sync_if_due();
            let key = app.keymap.label(Command::Vault);
            let outcome = format!(
                "The vault is on: every session is kept in {place}, not encrypted. {key} shows it"
            );
            app.say_with_notes(outcome, &notes);
        });
    }

    pub(super) fn turn_vault_off(&mut self) {
        self.jobs.cancel(Lane::Sync);
        self.jobs.run(
            Lane::Change,
            |library, _| library.turn_vault_off(),
            |app, outcome| {
                if app.checked(outcome).is_some() {
                    app.vault = Syncing::default();
                    app.say(Tone::Plain, "The vault is off. What it holds stays, and stays listed");
                    app.look();
                }
            },
        );
    }

    pub(super) fn show_vault(&mut self) {
        self.start_task(
            "Looking at the vault",
            |library, _| library.vault_status(),
            Self::offer_vault,
        );
    }

    fn offer_vault(&mut self, status: VaultStatus) {
        let entry = |text: &str, about: &str, command| {
            MenuItem::doing(text, about, move |app| app.run(command, None))
        };
        let mut entries = match status.is_on {
            true => vec![entry("Sync now", "it also syncs every few minutes", Command::VaultSync)],
            false => {
                vec![entry("Turn it on", "private to you, and not encrypted", Command::VaultOn)]
            }
        };
        entries.push(MenuItem::doing(
            "Keep it in another folder…",
            "such as one that machines share",
            |app| {
                app.ask(Purpose::VaultFolder, "");
            },
        ));
        if !status.machines.is_empty() {
            entries.push(MenuItem::doing("List what only it has", "is:vaulted", |app| {
                app.set_query("is:vaulted")
            }));
            entries.push(entry("Verify", "check every byte", Command::VaultVerify));
        }
        entries.extend(
            status.is_on.then(|| entry("Turn it off", "what it holds stays", Command::VaultOff)),
        );
        entries.push(entry(
            "Compact the agents' databases…",
            "gives free pages back",
            Command::Compact,
        ));
        let intro = wording::status(&status, self.jobs.library.environment());
        self.offer("Vault", entries, Vec::from_iter(status.problem.map(|it| it.to_string())));
        self.menu().into_iter().for_each(|menu| menu.intro.clone_from(&intro));
    }

    pub(super) fn verify_vault(&mut self) {
        let work = |library: &Library, progress: &Progress| library.verify_vault(progress);
        self.start_task("Checking the vault", work, |app, found: Verification| {
            let (theme, mut sheet) = (app.theme, Sheet::new(app.theme));
            let style = if found.is_sound() { theme.strong } else { theme.danger };
            sheet.paragraph(Rich::new(&wording::verified(&found), style));
            for line in found.warnings.iter().chain(&wording::damage(&found)) {
                sheet.entry(Rich::new("• ", theme.dim), Rich::new(line, theme.plain));
            }
            if !found.is_sound() {
                sheet.paragraph(Rich::new(wording::AFTER_DAMAGE, theme.plain));
            }
            app.show_page(Page::new("The vault's check", sheet));
            app.look();
        });
    }

    /// For one session whose folder is not here, it asks for the folder first.
    pub(super) fn restore_vaulted(&mut self) {
        let Targets { mut sessions, selection, .. } = self.targets();
        sessions.retain(|session| session.vaulted.is_some());
        if sessions.is_empty() {
            return self.say(
                Tone::Warning,
                "Only a session that is just in the vault can be restored from it",
            );
        }
        self.marks.clear();
        let work = move |library: &Library| {
            if let [only] = &sessions[..]
                && let Some(gone) = only.cwd.as_ref().filter(|cwd| !cwd.is_dir())
            {
                return Ok(Restoring::Ask(
                    Arc::clone(only),
                    library.environment().abbreviate(gone),
                ));
            }
            let changes = sessions.iter().map(|session| library.restoring(session, &[]));
            library.stage(changes.collect::<Result<_>>()?, selection).map(Restoring::Staged)
        };
        self.edit_plan(work, |app, restoring| match restoring {
            Restoring::Staged(staged) => app.staged(staged, None),
            Restoring::Ask(session, folder) => app.ask(Purpose::RestoreTo(session), &folder),
        });
    }

    pub(super) fn restore_to(&mut self, session: Arc<Session>, folder: String) {
        let work = move |library: &Library| {
            let to = library.environment().expand(&folder);
            let map = Vec::from_iter(session.cwd.clone().map(|from| FolderMap { from, to }));
            library.stage(vec![library.restoring(&session, &map)?], Selection::Named)
        };
        self.edit_plan(work, |app, staged| {
            app.prompt = None;
            app.staged(staged, None);
        });
    }
}

enum Restoring {
    Staged(Staged),
    /// With its folder, which is not here.
    Ask(Arc<Session>, String),
}
