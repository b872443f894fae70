//! What the shell, the screen and `doctor` say of the vault.

use super::{Synced, VaultStatus, Verification};
use crate::session::{Environment, format, text};

pub const AFTER_DAMAGE: &str = "If the vault is still being copied, wait. If not, \
    `librarian vault sync` keeps again what this machine's agents still have; take other files \
    from a backup.";

/// Whether it is on, and then a line for each machine.
pub fn status(status: &VaultStatus, environment: &Environment) -> Vec<String> {
    let (folder, size) = (environment.abbreviate(&status.folder), format::size(status.bytes));
    let mut lines = vec![match (status.is_on, status.machines.is_empty()) {
        (true, _) => format!("The vault is on: {size} in {folder}."),
        (false, false) => format!("The vault is off, and still has {size} in {folder}."),
        (false, true) => "The vault is off. `librarian vault on` keeps every session.".into(),
    }];
    for it in &status.machines {
        let this = if it.is_this { " (this machine)" } else { "" };
        let (count, size) = (format::count(it.sessions, "session"), format::size(it.session_bytes));
        let incomplete = (it.incomplete > 0).then(|| format!("; {} incomplete", it.incomplete));
        lines.push(format!(
            "  {}{this}: {count} of {size}{}",
            it.name,
            incomplete.unwrap_or_default()
        ));
    }
    lines
}

pub fn synced(Synced { kept, removed, failures, .. }: &Synced) -> String {
    let said = match (kept, failures.len()) {
        (0, 0) => "The vault is up to date.".into(),
        (_, 0) => format!("Kept {}.", format::count(*kept, "session")),
        (_, failed) => format!(
            "Kept {}, with {}.",
            format::count(*kept, "session"),
            format::count(failed, "failure")
        ),
    };
    match removed {
        0 => said,
        _ => format!("{said} Removed {} that you leave out.", format::count(*removed, "session")),
    }
}

pub fn verified(found: &Verification) -> String {
    let (size, sessions) = (format::size(found.bytes), format::count(found.sessions, "session"));
    match found.is_sound() {
        true => format!("Checked {size}: {sessions}, all whole."),
        false => format!("Checked {size}: {} of {sessions} not whole.", found.touched.len()),
    }
}

/// A line for each damaged file, and for each session that is not whole.
pub fn damage(found: &Verification) -> Vec<String> {
    let files = found.damaged_files.iter().map(|it| format!("damaged file: {}", it.display()));
    let sessions = found.touched.iter().map(|it| {
        let title =
            it.title.as_deref().map(|it| format!(" {}", text::quoted(it))).unwrap_or_default();
        let earlier = if it.has_earlier { "; an earlier copy is whole" } else { "" };
        format!("not whole: {}{title}, from {}{earlier}", it.reference, it.machine)
    });
    files.chain(sessions).map(|line| text::one_line(&line)).collect()
}
