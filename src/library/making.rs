//! Committing one change that makes a session or brings one back, and finding that session.

use std::sync::Arc;

use super::{CommitNumber, DryRun, Library, Status};
use crate::session::{Error, Key, Progress, Result, Session, text};

/// A session as its store now lists it.
pub struct Made {
    pub session: Arc<Session>,
    /// Absent if it was there already.
    pub commit: Option<CommitNumber>,
    /// What the dry run said of it, such as how much a fork carries.
    pub detail: String,
    /// What did not go quite as asked.
    pub notes: Vec<String>,
}

impl Library {
    /// Commits the one change of a dry run, and confirms it by listing the store again.
    pub fn commit_one(&self, dry_run: &DryRun) -> Result<Made> {
        let change = &dry_run.rows[0].change;
        let (key, verb) = (&change.key, change.action.name());
        // A fork's own label is that of a session which may never be made.
        let original = change.action.original().map_or(Ok(None), |from| self.session(from))?;
        let report = self.commit(dry_run, None, &Progress::default())?;
        if let Some(row) = report.rows.iter().find(|row| row.status != Status::Applied) {
            let label = text::quoted(original.as_ref().map_or(&row.change.label, |it| it.label()));
            return Err(Error::refused(format!("cannot {verb} {label}: {}", row.detail)));
        }
        let detail = report.rows.into_iter().map(|row| row.detail).collect();
        Ok(Made {
            session: self.relisted(key)?,
            commit: report.commit,
            detail,
            notes: report.warnings,
        })
    }

    /// A session that has just been written, as its store now lists it.
    pub fn relisted(&self, key: &Key) -> Result<Arc<Session>> {
        self.refresh()?;
        self.session(key)?.ok_or_else(|| {
            Error::failed(format!("{key} was written, but its store does not list it"))
                .hint("`librarian doctor` looks at the store")
        })
    }
}
