//! How dry runs, commits and the log are described to front ends.

use std::path::PathBuf;

use crate::journal::{CommitNumber, Status};
use crate::session::{Action, Author, Change, Error, ErrorKind, Time, format};

#[derive(Clone, Debug)]
pub struct Row {
    pub change: Change,
    pub status: Status,
    /// Why it is blocked or failed, else what else it touches.
    pub detail: String,
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Absent when nothing was attempted.
    pub commit: Option<CommitNumber>,
    pub rows: Vec<Row>,
    /// How many of the failed rows may be partly made, until the next start settles them.
    pub unsettled: usize,
    pub exported: Vec<PathBuf>,
    /// What went wrong with our own files after the changes were made.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Commit {
    pub number: CommitNumber,
    pub time: Time,
    pub authors: Vec<Author>,
    pub undoes: Option<CommitNumber>,
    /// Everything that it applied has been taken back.
    pub undone: bool,
    pub rows: Vec<Row>,
}

impl Report {
    /// What is left to the user after a redaction.
    pub fn advice(&self) -> Option<&'static str> {
        let has_redacted = |row: &Row| {
            row.status == Status::Applied && matches!(row.change.action, Action::Redact { .. })
        };
        self.rows.iter().any(has_redacted).then_some(
            "Rotate each key or password: its model's provider has seen it, and any backup still has it. Undo works until the trash is emptied, so until then the trash holds the secrets. `librarian trash empty` and then `librarian compact` erase them.",
        )
    }

    /// What to say if the commit may have changed more than its applied rows.
    pub fn unfinished(&self) -> Option<String> {
        let number = self.commit.filter(|_| self.unsettled > 0)?;
        Some(format!(
            "Commit {number} is unfinished: {} may be partly made. Librarian's next start finishes or reverses that, and loses nothing.",
            format::count(self.unsettled, "change")
        ))
    }
}

impl Row {
    pub(super) fn stop(&mut self, error: &Error) {
        self.status =
            if error.kind == ErrorKind::Refused { Status::Blocked } else { Status::Failed };
        self.detail = error.to_string();
    }
}

/// "1 rename · 2 archives".
pub fn tally<'a>(changes: impl IntoIterator<Item = &'a Change>) -> String {
    tally_counts(changes.into_iter().map(|change| (&change.action, 1)))
}

pub(super) fn tally_counts<'a>(actions: impl IntoIterator<Item = (&'a Action, usize)>) -> String {
    let mut counts: Vec<(&str, usize)> = Vec::new();
    for (action, more) in actions {
        match counts.iter_mut().find(|(name, _)| *name == action.name()) {
            Some((_, count)) => *count += more,
            None => counts.push((action.name(), more)),
        }
    }
    counts.iter().map(|&(name, count)| format::count(count, name)).collect::<Vec<_>>().join(" · ")
}
