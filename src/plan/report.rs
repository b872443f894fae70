//! How dry runs, commits and the log are described to front ends.

use std::path::PathBuf;

use crate::journal::{CommitNumber, Status};
use crate::session::{Author, Change, Error, ErrorKind, Time, format};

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

impl Row {
    pub(super) fn stop(&mut self, error: &Error) {
        self.status =
            if error.kind == ErrorKind::Refused { Status::Blocked } else { Status::Failed };
        self.detail = error.to_string();
    }
}

/// "1 rename · 2 archives".
pub fn tally<'a>(changes: impl IntoIterator<Item = &'a Change>) -> String {
    let mut counts: Vec<(&str, usize)> = Vec::new();
    for name in changes.into_iter().map(|change| change.action.name()) {
        match counts.iter_mut().find(|(counted, _)| *counted == name) {
            Some((_, count)) => *count += 1,
            None => counts.push((name, 1)),
        }
    }
    counts.iter().map(|&(name, count)| format::count(count, name)).collect::<Vec<_>>().join(" · ")
}
