//! Checks and prepares a delete.

use std::path::Path;

use super::HermesWriter;
use crate::session::{Error, Result, Session, format, text};
use crate::store::driver::Task;
use crate::store::hermes::contents::{self, Contents};
use crate::store::hermes::ledger::Ledger;
use crate::store::hermes::record::{Head, Manifest, Parts};
use crate::store::hermes::titles::Titles;
use crate::store::hermes::{conversation, gateway, guards, listing};
use crate::store::operation::notes;
use crate::store::{Refusal, Verdict, sqlite};

/// What deleting a session removes.
struct Doomed {
    manifest: Manifest,
    contents: Contents,
    parts: Parts,
    /// The earlier parts of its conversation.
    earlier: Vec<Session>,
    /// Why it must stay. A safety copy can still be made, of its own rows.
    obstacle: Option<Error>,
}

impl HermesWriter<'_> {
    fn doomed(&self, task: &Task<'_, Head>, session: &Session) -> Result<Doomed> {
        let family = listing::family(&self.database, &session.key.id)?
            .filter(|now| now.session.stamp == session.stamp)
            .ok_or(Refusal::Changed)?;
        guards::require_deletes(&self.database)?;
        let (earlier, obstacle) = match conversation::earlier_parts(&self.database, &family)? {
            Ok(earlier) => (earlier, None),
            Err(obstacle) => (Vec::new(), Some(obstacle)),
        };
        let others = Vec::from_iter(earlier.iter().flat_map(|part| part.ids.iter().cloned()));
        let parts = Parts { sessions: earlier.len(), rows: others.len() };
        let ids = [family.ids, others].concat();
        guards::require_movable(&self.database, &ids)?;
        let mut contents = Contents::read(&self.database, self.references(), &ids)?;
        contents.require_no_media()?;
        if obstacle.is_none() {
            contents.ledger = Ledger::read(&self.database, self.references(), &ids)?;
        }
        let manifest = contents.manifest(session.earlier.len() + 1, self.side_folder.find(&ids));
        let is_used = match task.earlier() {
            Some(Head::Insert(inserted) | Head::Reinstate(inserted)) => match inserted.rows.first()
            {
                Some(root) if root.id != session.key.id => {
                    return Err(Refusal::CameBackAs(&root.id).into());
                }
                _ => !contents::is_as_inserted(&self.database, inserted, manifest.tally)?,
            },
            Some(Head::Join(_, join)) => {
                manifest.tally.highest_id > join.highest_id || contents.ledger.is_some()
            }
            Some(Head::Cells(_) | Head::Remove(_) | Head::Split(..) | Head::Retire(..)) | None => {
                false
            }
        };
        if is_used {
            return Err(Refusal::UsedSince.into());
        }
        let earlier = earlier.into_iter().map(|part| part.session).collect();
        Ok(Doomed { manifest, contents, parts, earlier, obstacle })
    }

    pub(super) fn check_delete(
        &self,
        task: &Task<'_, Head>,
        session: &Session,
        titles: &mut Titles<'_>,
    ) -> Verdict {
        let Doomed { manifest, contents, parts, earlier, obstacle } = self.doomed(task, session)?;
        obstacle.map_or(Ok(()), Err)?;
        if let Some(Head::Join(..)) = task.earlier() {
            return Ok(vec![notes::SPLITS.into()]);
        }
        if let Some(ledger) = &contents.ledger {
            // First, as only a running gateway can clear a lost turn.
            ledger.require_removable(&self.database)?;
            gateway::require_stopped(self.database.store, gateway::OR_ARCHIVE)?;
        }
        manifest
            .rows
            .iter()
            .filter_map(|row| row.title.as_deref())
            .for_each(|title| titles.release(title));
        let mut notes = extent(&manifest, parts);
        let name = |part: &Session| match part.titles().last() {
            Some(title) => format!("{} {}", part.id, text::quoted(title)),
            None => part.id.to_string(),
        };
        if !earlier.is_empty() {
            let names = Vec::from_iter(earlier.iter().map(name)).join(", ");
            notes.push(format!("the whole conversation goes, and so does {names}"));
        }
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
        let Doomed { manifest, contents, parts, .. } =
            sqlite::snapshot(&self.database.connection, || self.doomed(task, session))?;
        self.side_folder.save(&manifest.files, folder)?;
        let head = match task.earlier() {
            Some(Head::Join(_, join)) => Head::Split(manifest, join.clone()),
            _ if contents.ledger.is_some() => Head::Retire(manifest, parts),
            _ => Head::Remove(manifest),
        };
        Ok((head, contents.pack()?))
    }
}

pub(super) fn extent(manifest: &Manifest, earlier: Parts) -> Vec<String> {
    let parts = [
        (manifest.segments, 2, "segment"),
        (manifest.rows.len().saturating_sub(manifest.segments + earlier.rows), 1, "sub-agent"),
        (earlier.sessions, 1, "earlier part"),
        (manifest.files.len(), 1, "side file"),
    ];
    parts
        .into_iter()
        .filter(|(count, least, _)| count >= least)
        .map(|(count, _, noun)| format::count(count, noun))
        .collect()
}
