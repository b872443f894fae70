//! Safety copies. They are filed as deletes under commit 0, which the log does not show.

use super::log::{self, CommitNumber, Means, NewStep, Status};
use super::{Journal, Remains, Trashed};
use crate::disk;
use crate::session::{Change, Result};
use crate::store::Record;

impl CommitNumber {
    pub const SAFETY_COPIES: Self = Self(0);
}

impl Journal {
    /// Newest first.
    pub fn safety_copies(&self) -> Result<Vec<Trashed>> {
        self.copies("commit_number = 0")
    }

    /// Files a copy in place of the session's last one.
    pub fn keep(
        &self,
        change: &Change,
        folder: &str,
        record: &Record,
        remains: &Remains,
    ) -> Result<()> {
        let replaced = self.write(|connection| {
            connection.execute("INSERT OR IGNORE INTO commits (number, time, finished) VALUES (0, 0, 1)", [])?;
            // A copy that has been restored stays, as the log refers to it.
            let unused = "commit_number = 0 AND store = ? AND session = ? AND NOT EXISTS (SELECT 1 FROM steps later WHERE later.chain = steps.id)";
            let replaced = log::steps(connection, unused, (change.key.store.token(), change.key.id.as_str()))?;
            for step in &replaced {
                for sql in ["DELETE FROM records WHERE step = ?", "DELETE FROM remains WHERE step = ?", "DELETE FROM steps WHERE id = ?"] {
                    connection.execute(sql, [step.id.0])?;
                }
            }
            let (record, remains) = (Some(record), Some(remains));
            let step = NewStep { change, reverses: None, status: Status::Applied, detail: "", means: Means::Store, folder, record, remains };
            log::insert(connection, CommitNumber::SAFETY_COPIES, &step)?;
            Ok(replaced)
        })?;
        replaced.iter().try_for_each(|step| disk::remove(&self.folder(&step.folder)))
    }
}
