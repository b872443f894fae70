//! Says whether the store shows a change, first finishing or reversing what is half done.

use super::HermesWriter;
use crate::disk;
use crate::session::Result;
use crate::store::driver::Decoded;
use crate::store::hermes::contents::Contents;
use crate::store::hermes::joining::Joining;
use crate::store::hermes::record::{Head, Join, Manifest};
use crate::store::hermes::removal::{self, Rows, UNDER_WAY};
use crate::store::hermes::updates;
use crate::store::sqlite::Pacer;
use crate::store::{Settled, rows};

impl HermesWriter<'_> {
    pub(super) fn settle_record(&mut self, record: &Decoded<'_, Head>) -> Result<Settled> {
        let manifest = match &record.head {
            Head::Cells(cells) => return updates::settle(&self.database, cells),
            Head::Remove(manifest)
            | Head::Retire(manifest, _)
            | Head::Insert(manifest)
            | Head::Reinstate(manifest) => manifest,
            Head::Join(manifest, join) | Head::Split(manifest, join) => {
                return self.settle_join(record, manifest, join);
            }
        };
        let is_present = manifest
            .rows
            .first()
            .map_or(Ok(false), |root| removal::is_present(&self.database, root))?;
        if manifest.sliced {
            if is_present {
                self.mend(record, manifest)?;
            }
            disk::remove(&record.folder.join(UNDER_WAY))?;
        }
        match (&record.head, is_present) {
            (Head::Remove(_) | Head::Retire(..), false) => {
                // If Hermes has made the id again, the files are that session's now.
                let is_reused = removal::require_ids_free(&self.database, &manifest.rows).is_err();
                if !is_reused {
                    self.side_folder.remove(&manifest.files, record.folder)?;
                }
            }
            (Head::Insert(_) | Head::Reinstate(_), true) => {
                self.side_folder.restore(&manifest.files, record.folder)?
            }
            _ => return Ok(Settled::NotApplied),
        }
        Ok(Settled::Applied)
    }

    /// Finishes a join or a split that has begun.
    fn settle_join(
        &mut self,
        record: &Decoded<'_, Head>,
        manifest: &Manifest,
        join: &Join,
    ) -> Result<Settled> {
        self.make_writable()?;
        let (contents, joins) =
            (&rows::unpack(record.body)?, matches!(record.head, Head::Join(..)));
        let rows = Rows { database: &self.database, manifest, contents, folder: record.folder };
        let joining = Joining { rows, join };
        if joining.is_joined()? == Some(!joins) {
            return Ok(Settled::NotApplied);
        }
        let mut pacer = Pacer::new(&self.database.connection);
        if joins {
            joining.finish_join(&mut pacer)?;
            self.side_folder.restore(&manifest.files, record.folder)?;
        } else {
            joining.finish_split(&mut pacer)?;
        }
        pacer.finish().map(|()| Settled::Applied)
    }

    /// Makes a session whole if it was left half moved.
    fn mend(&mut self, record: &Decoded<'_, Head>, manifest: &Manifest) -> Result<()> {
        self.make_writable()?;
        let contents = &Contents::unpack(record)?;
        let rows = Rows { database: &self.database, manifest, contents, folder: record.folder };
        if rows.is_half_moved()? {
            let mut pacer = Pacer::new(&self.database.connection);
            rows.make_whole(&mut pacer)??;
            pacer.finish()?;
        }
        Ok(())
    }
}
