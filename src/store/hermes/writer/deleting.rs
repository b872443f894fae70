//! Checks and prepares a delete.

use std::path::Path;

use super::HermesWriter;
use crate::session::{Result, Session, format};
use crate::store::driver::Task;
use crate::store::hermes::contents::{self, Contents};
use crate::store::hermes::record::{Head, Manifest};
use crate::store::hermes::titles::Titles;
use crate::store::hermes::{guards, listing};
use crate::store::operation::notes;
use crate::store::{Refusal, Verdict, rows, sqlite};

impl HermesWriter<'_> {
    /// What deleting the session removes, or why it may not be deleted.
    fn doomed(&self, task: &Task<'_, Head>, session: &Session) -> Result<(Manifest, Contents)> {
        let family = listing::family(&self.database, &session.key.id)?
            .filter(|now| now.session.stamp == session.stamp);
        let ids = family.ok_or(Refusal::Changed)?.ids;
        guards::require_deletes(&self.database)?;
        guards::require_outside_runtime(&self.database, &ids)?;
        guards::require_movable(&self.database, &ids)?;
        let contents = Contents::read(&self.database, self.references(), &ids)?;
        let manifest = contents.manifest(session.earlier.len() + 1, self.side_folder.find(&ids));
        let is_used = match task.earlier() {
            Some(Head::Insert(inserted)) => match inserted.rows.first() {
                Some(root) if root.id != session.key.id => {
                    return Err(Refusal::CameBackAs(&root.id).into());
                }
                _ => !contents::is_as_inserted(&self.database, inserted, manifest.tally)?,
            },
            Some(Head::Join(_, join)) => manifest.tally.highest_id > join.highest_id,
            Some(Head::Cells(_) | Head::Remove(_) | Head::Split(..)) | None => false,
        };
        if is_used { Err(Refusal::UsedSince.into()) } else { Ok((manifest, contents)) }
    }

    pub(super) fn check_delete(
        &self,
        task: &Task<'_, Head>,
        session: &Session,
        titles: &mut Titles<'_>,
    ) -> Verdict {
        let (manifest, contents) = self.doomed(task, session)?;
        if let Some(Head::Join(..)) = task.earlier() {
            return Ok(vec![notes::SPLITS.into()]);
        }
        manifest
            .rows
            .iter()
            .filter_map(|row| row.title.as_deref())
            .for_each(|title| titles.release(title));
        let mut notes = extent(&manifest);
        if !contents.children.is_empty() {
            let ids: Vec<&str> = contents.children.iter().map(|child| child.id.as_str()).collect();
            notes.push(format!(
                "{} will stay, without a parent: {}",
                format::count(ids.len(), "branch"),
                ids.join(", ")
            ));
        }
        Ok(notes)
    }

    pub(super) fn prepare_delete(
        &mut self,
        task: &Task<'_, Head>,
        session: &Session,
        folder: &Path,
    ) -> Result<(Head, Vec<u8>)> {
        self.load_references(true)?;
        let (manifest, contents) =
            sqlite::snapshot(&self.database.connection, || self.doomed(task, session))?;
        self.side_folder.save(&manifest.files, folder)?;
        let head = match task.earlier() {
            Some(Head::Join(_, join)) => Head::Split(manifest, join.clone()),
            _ => Head::Remove(manifest),
        };
        Ok((head, rows::pack(&contents)?))
    }
}

pub(super) fn extent(manifest: &Manifest) -> Vec<String> {
    let parts = [
        (manifest.segments, 2, "segment"),
        (manifest.rows.len().saturating_sub(manifest.segments), 1, "sub-agent"),
        (manifest.files.len(), 1, "side file"),
    ];
    parts
        .into_iter()
        .filter(|(count, least, _)| count >= least)
        .map(|(count, _, noun)| format::count(count, noun))
        .collect()
}
