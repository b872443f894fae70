//! Checks and prepares renames, archive marks and pins.

use super::HermesWriter;
use crate::session::{Result, Session};
use crate::store::driver::Task;
use crate::store::hermes::cells::Cell;
use crate::store::hermes::record::Head;
use crate::store::hermes::titles::Titles;
use crate::store::hermes::updates;
use crate::store::operation::{Flag, Operation};
use crate::store::{Refusal, Verdict};

impl HermesWriter<'_> {
    /// The cells that take the task's earlier record back, if it has one on these very rows.
    fn reverting(&self, task: &Task<'_, Head>, session: &Session) -> Option<Result<Vec<Cell>>> {
        // After a compression, the cells that count are on another row.
        let Head::Cells(earlier) = task.earlier()? else { return None };
        (session.id == task.change.id).then(|| updates::reverting(&self.database, earlier))
    }

    pub(super) fn rename(
        &self,
        task: &Task<'_, Head>,
        session: &Session,
        title: Option<&str>,
    ) -> Result<Vec<Cell>> {
        self.reverting(task, session).unwrap_or_else(|| {
            if task.reverts.is_some() && session.title != task.change.title {
                return Err(Refusal::RenamedSince(session.title.as_deref()).into());
            }
            updates::for_title(&self.database, session, title)
        })
    }

    pub(super) fn set(
        &self,
        task: &Task<'_, Head>,
        session: &Session,
        flag: Flag,
        on: bool,
    ) -> Result<Vec<Cell>> {
        self.reverting(task, session)
            .unwrap_or_else(|| updates::for_flag(&self.database, session, flag, on))
    }

    /// Renames are checked together, since titles that swap succeed or fail as one.
    pub(super) fn check_renames(
        &self,
        tasks: &[Task<'_, Head>],
        titles: &mut Titles<'_>,
    ) -> Vec<Verdict> {
        let asked = || tasks.iter().filter_map(|task| Some((task, renaming(task)?)));
        let mut renames: Vec<_> =
            asked().map(|(task, (session, title))| self.rename(task, session, title)).collect();
        titles.rename_together(&mut renames);
        let verdict = |((_, (session, title)), cells): ((_, (_, Option<&str>)), Result<_>)| {
            cells.map(|_| Vec::from_iter(title.and_then(|title| titles.captures(title, session))))
        };
        asked().zip(renames).map(verdict).collect()
    }
}

/// The session and its new title, if the task is a rename.
pub(super) fn renaming<'a>(task: &Task<'a, Head>) -> Option<(&'a Session, Option<&'a str>)> {
    let Operation::Rename { session, title } = task.operation else { return None };
    Some((session, title))
}
