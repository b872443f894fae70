//! Checks and prepares a restore from the trash.

use super::HermesWriter;
use super::deleting::extent;
use crate::session::{Error, Result, SessionId};
use crate::store::driver::Task;
use crate::store::hermes::contents::Contents;
use crate::store::hermes::record::{Head, Manifest, Parts};
use crate::store::hermes::titles::{self, Titles};
use crate::store::hermes::{cells, gateway, guards, joining, ledger};
use crate::store::operation::notes;
use crate::store::rows::{self, Value};
use crate::store::{Refusal, Verdict};

impl HermesWriter<'_> {
    /// `returning` holds the ids that this commit restores.
    pub(super) fn check_restore(
        &self,
        task: &Task<'_, Head>,
        title: Option<&str>,
        titles: &mut Titles<'_>,
        returning: &[SessionId],
    ) -> Verdict {
        let (manifest, mut parts) = deleted(task)?;
        let (mut manifest, has_ledger) = (manifest.clone(), task.trashed()?.head.has_ledger());
        let is_anothers = |id: &SessionId| returning.iter().filter(|it| *it == id).count() > 1;
        let apart = earlier_rows(&manifest, parts, is_anothers);
        manifest.rows.retain(|row| !apart.contains(&row.id));
        parts.rows -= apart.len();
        guards::require_indexes(
            &self.database,
            "run Hermes once without its CJK library, and try again",
        )?;
        for (table, used) in &manifest.used_columns {
            let present = rows::columns(&self.database.connection, table)?;
            if let Some(lost) = used.iter().find(|column| !present.contains(column)) {
                let message = format!(
                    "the store no longer has the column {table}.{lost}, which this session needs"
                );
                return Err(Error::refused(message).hint("its copy is kept"));
            }
        }
        if joining::is_needed(&self.database, &manifest)? {
            return self.check_join(task, &manifest, title, titles);
        }
        if has_ledger {
            gateway::require_stopped(self.database.store, gateway::AND_RETRY)?;
        }
        retitle(&mut manifest, title, |title| titles.require_free(title).is_ok());
        let titled =
            || manifest.rows.iter().filter_map(|row| row.title.as_deref().zip(Some(&row.id)));
        for (title, _) in titled() {
            let command = if task.change.vault.is_some() { "restore" } else { "trash restore" };
            let hint = format!(
                "rename that one, or use `librarian {command} {} --title NEW`",
                task.change.id
            );
            titles.require_free(title).map_err(|error| error.hint(hint))?;
        }
        titled().for_each(|(title, id)| titles.claim(title, id));
        let mut notes = extent(&manifest, parts);
        let oldest =
            if parts.rows > 0 { manifest.rows.len().saturating_sub(parts.rows) } else { 0 };
        if let Some(parent) = manifest.rows.get(oldest).and_then(|root| root.parent.as_ref())
            && !returning.contains(parent)
            && cells::read(&self.database, parent, "id")?.is_none()
        {
            notes.push(format!("its parent {parent} is gone, so it comes back without that link"));
        }
        if !has_ledger && ledger::is_retired(&self.database, &task.change.id)? {
            notes.push(
                "Hermes has retired its id, so it can be read and forked but not resumed".into(),
            );
        }
        Ok(notes)
    }

    /// A saved title that is taken is left out, as the session has another or can be given one.
    fn check_join(
        &self,
        task: &Task<'_, Head>,
        manifest: &Manifest,
        title: Option<&str>,
        titles: &mut Titles<'_>,
    ) -> Verdict {
        if let Some(title) = title {
            titles.require_free(title).map_err(|error| error.hint("choose another"))?;
            titles.claim(title, &task.change.id);
        }
        let beside = || notes::beside(&joining::id_beside(manifest, &task.change.id));
        let note = match task.trashed()?.body {
            _ if task.trashed()?.head.has_ledger() => beside(),
            // Only a later segment's id is in use.
            [] => format!("{}, or else stand beside them", notes::JOINS),
            body => {
                let saved = rows::unpack::<Contents>(body)?.messages;
                match joining::missing(&self.database, manifest, &saved)? {
                    Some(_) => notes::JOINS.into(),
                    None => beside(),
                }
            }
        };
        Ok([extent(manifest, deleted(task)?.1), vec![note]].concat())
    }

    pub(super) fn prepare_restore(
        &mut self,
        task: &Task<'_, Head>,
        title: Option<&str>,
    ) -> Result<(Head, Vec<u8>)> {
        let (mut manifest, parts) = deleted(task).map(|(it, parts)| (it.clone(), parts))?;
        let mut contents = Contents::unpack(task.trashed()?)?;
        let apart = earlier_rows(&manifest, parts, |id| self.restored.contains(id));
        if !apart.is_empty() {
            contents.leave_out(&apart);
            manifest = contents.manifest(manifest.segments, manifest.files);
        }
        self.load_references(true)?;
        let references = self.references.as_deref().unwrap_or_default();
        if joining::is_needed(&self.database, &manifest)? {
            if contents.ledger.is_none()
                && let Some(missing) =
                    joining::missing(&self.database, &manifest, &contents.messages)?
            {
                let join = joining::plan(&self.database, &manifest, &mut contents, missing, title)?;
                return Ok((Head::Join(manifest, join), rows::pack(&contents)?));
            }
            joining::set_apart(references, &manifest, &mut contents);
            // The side files are named by the old ids.
            manifest = contents.manifest(manifest.segments, Vec::new());
            for row in &mut manifest.rows {
                row.title.take_if(|old| titles::require_free(&self.database, old).is_err());
            }
        }
        self.numbers.make_room(&self.database.connection, references, &mut contents)?;
        manifest.tally = contents.tally(&contents.messages.rows);
        retitle(&mut manifest, title, |title| titles::require_free(&self.database, title).is_ok());
        let columns = ["title", "title_source"].map(|column| contents.sessions.position(column));
        for (name, row) in manifest.rows.iter().zip(&mut contents.sessions.rows) {
            if let Some(at) =
                columns[0].filter(|&at| row.values[at].as_str() != name.title.as_deref())
            {
                row.values[at] = name.title.as_deref().map_or(Value::Null, Value::text);
                if let Some(at) = columns[1] {
                    row.values[at] =
                        name.title.as_ref().map_or(Value::Null, |_| Value::text("user"));
                }
            }
        }
        self.restored.extend(manifest.ids());
        let head = match &mut contents.ledger {
            Some(ledger) => ledger.fit(&self.database).map(|()| Head::Reinstate(manifest))?,
            None => Head::Insert(manifest),
        };
        Ok((head, contents.pack()?))
    }
}

/// What the delete that this task takes back removed.
pub(super) fn deleted<'t>(task: &'t Task<'_, Head>) -> Result<(&'t Manifest, Parts)> {
    let removed = match &task.trashed()?.head {
        Head::Remove(manifest) | Head::Split(manifest, _) => Some((manifest, Parts::default())),
        Head::Retire(manifest, parts) => Some((manifest, *parts)),
        Head::Insert(_) | Head::Reinstate(_) | Head::Join(..) | Head::Cells(_) => None,
    };
    Ok(removed.filter(|(manifest, _)| !manifest.rows.is_empty()).ok_or(Refusal::NotInTrash)?)
}

/// Those rows of a conversation's earlier parts that pass the test. The vault has a copy of each
/// part by itself too, and one commit may restore both.
fn earlier_rows(
    manifest: &Manifest,
    parts: Parts,
    test: impl Fn(&SessionId) -> bool,
) -> Vec<SessionId> {
    let earlier = manifest.rows.iter().rev().take(parts.rows);
    earlier.map(|row| row.id.clone()).filter(test).collect()
}

/// A restore under another title gives that to the tip, and other rows give up theirs if taken.
fn retitle(manifest: &mut Manifest, new_title: Option<&str>, is_free: impl Fn(&str) -> bool) {
    let Some(new_title) = new_title else { return };
    for (at, row) in manifest.rows.iter_mut().enumerate() {
        if at + 1 == manifest.segments {
            row.title = Some(new_title.into());
        } else {
            row.title.take_if(|title| title == new_title || !is_free(title));
        }
    }
}
