//! Checks and prepares a park or a fork.

use super::HermesWriter;
use crate::session::{Change, Result, Session};
use crate::store::hermes::contents::Contents;
use crate::store::hermes::titles::Titles;
use crate::store::hermes::{creation, guards, removal};
use crate::store::operation::Creation;
use crate::store::{Verdict, sqlite};

impl HermesWriter<'_> {
    pub(super) fn created(
        &self,
        change: &Change,
        creation: Creation<'_>,
    ) -> Result<(Contents, Vec<String>)> {
        let created = sqlite::snapshot(&self.database.connection, || {
            creation::rows(&self.database, change, creation)
        })?;
        if !created.0.messages.rows.is_empty() {
            guards::require_indexes(&self.database, "use /branch in Hermes instead")?;
        }
        Ok(created)
    }

    pub(super) fn check_creation(
        &self,
        change: &Change,
        creation: Creation<'_>,
        titles: &mut Titles<'_>,
    ) -> Verdict {
        let (contents, mut notes) = self.created(change, creation)?;
        let rows = contents.manifest(1, Vec::new()).rows;
        removal::require_ids_free(&self.database, &rows)?;
        for (title, id) in rows.iter().filter_map(|row| row.title.as_deref().zip(Some(&row.id))) {
            titles.require_free(title).map_err(|error| error.hint("choose another"))?;
            titles.claim(title, id);
            notes.extend(titles.captures(title, &Session { id: id.clone(), ..Session::default() }));
        }
        Ok(notes)
    }
}
