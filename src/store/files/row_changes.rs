//! What each change of a session's files means for its rows in a [`SharedDatabase`].
//!
//! The files decide the change. The rows are saved in the record's body, and follow when the change
//! is settled, as side files do. That is tried once beforehand and rolled back, so that a database
//! which is locked or damaged blocks the change rather than leave it half done.

use std::cell::OnceCell;
use std::path::Path;

use super::record::Head;
use super::shared_database::{Direction, SavedRows, SessionRows, SharedDatabase};
use crate::session::{Result, SessionId};
use crate::store::driver::Decoded;

/// It does nothing if the agent has no such database, or the file is not there.
pub struct RowChanges<'a> {
    database: Option<&'static SharedDatabase>,
    root: &'a Path,
    /// Opened at the first need, as a rename has none.
    opened: OnceCell<SessionRows>,
}

fn direction(head: &Head) -> Option<Direction> {
    match head {
        Head::Remove { .. } | Head::Split(..) => Some(Direction::Out),
        Head::Put(_) | Head::Join(_) | Head::PutBeside(..) => Some(Direction::In),
        Head::Title { .. } | Head::Archive { .. } | Head::Kept(_) => None,
    }
}

impl<'a> RowChanges<'a> {
    pub fn new(database: Option<&'static SharedDatabase>, root: &'a Path) -> Self {
        Self { database, root, opened: OnceCell::new() }
    }

    fn rows(&self) -> Result<Option<&SessionRows>> {
        let Some(database) = self.database.filter(|_| self.opened.get().is_none()) else {
            return Ok(self.opened.get());
        };
        Ok(database.open_to_write(self.root)?.map(|rows| self.opened.get_or_init(|| rows)))
    }

    /// What the dry run says of deleting the session's rows, or why that cannot be done.
    pub fn check(&self, id: &SessionId) -> Result<Option<String>> {
        let Some((rows, database)) = self.rows()?.zip(self.database) else { return Ok(None) };
        rows.require_plain()?;
        Ok(rows.of(id)?.describe(database))
    }

    /// The body of a record with this head. `earlier` is that of the record which it takes back.
    pub fn body(&self, head: &Head, earlier: &[u8]) -> Result<Vec<u8>> {
        match head {
            Head::Remove { id, .. } => self.rows()?.map_or(Ok(Vec::new()), |it| it.of(id)?.pack()),
            Head::Put(_) | Head::Split(..) => Ok(earlier.into()),
            Head::PutBeside(id, _) => SavedRows::unpack(earlier)?.under(id).pack(),
            // Its undo takes out only what it has added.
            Head::Join(_) => match self.rows()? {
                Some(rows) => rows.missing(&SavedRows::unpack(earlier)?)?.pack(),
                None => Ok(earlier.into()),
            },
            Head::Title { .. } | Head::Archive { .. } | Head::Kept(_) => Ok(Vec::new()),
        }
    }

    /// Before the files are changed: fails unless the rows could follow them.
    pub fn rehearse(&self, record: &Decoded<'_, Head>) -> Result<()> {
        if let Head::Remove { id, .. } = &record.head
            && let Some(rows) = self.rows()?
        {
            rows.require_all_in(&SavedRows::unpack(record.body)?, id)?;
        }
        self.with_saved(record, SessionRows::rehearse)
    }

    /// Once the files have been changed. It is safe to repeat.
    pub fn follow(&self, record: &Decoded<'_, Head>) -> Result<()> {
        self.with_saved(record, SessionRows::follow)
    }

    fn with_saved(
        &self,
        record: &Decoded<'_, Head>,
        work: fn(&SessionRows, &SavedRows, Direction) -> Result<()>,
    ) -> Result<()> {
        let Some(direction) = direction(&record.head).filter(|_| !record.body.is_empty()) else {
            return Ok(());
        };
        self.rows()?.map_or(Ok(()), |rows| work(rows, &SavedRows::unpack(record.body)?, direction))
    }
}
