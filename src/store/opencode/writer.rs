//! OpenCode's side of the road that every change takes. Each change is one piece of a transaction.

use std::collections::HashMap;
use std::path::Path;

use rusqlite::OptionalExtension;
use serde::{Deserialize, Serialize};

use super::contents::{self, Contents, Tally};
use super::{Database, fork, listing};
use crate::session::{Action, Error, Result, Session, SessionId, Stamp, format, text};
use crate::store::rows::{self, Reference, Value};
use crate::store::sqlite::{self, Pacer};
use crate::store::{Applied, Record, Request, Saved, Settled, Verdict, Writer};

const VERSION: u32 = 1;

/// The journal holds these in a positional format: never reorder a field or a variant.
#[derive(Serialize, Deserialize)]
enum Head {
    Set {
        id: SessionId,
        field: Field,
        before: Value,
        after: Value,
    },
    /// The body holds the rows, as [`Contents`].
    Remove(Manifest, Stamp),
    Insert(Manifest),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Field {
    Title,
    Archived,
}

/// What a dry run needs to know of saved rows.
#[derive(Serialize, Deserialize)]
struct Manifest {
    id: SessionId,
    sub_agents: Vec<SessionId>,
    tally: Tally,
    used_columns: Vec<(String, String)>,
    files: usize,
}

pub struct OpenCodeWriter<'a> {
    /// Read-only.
    database: Database<'a>,
    references: Vec<Reference>,
}

impl Head {
    fn of(saved: &Saved) -> Result<Self> {
        saved.record.require_version(VERSION)?;
        rows::unpack(&saved.record.head)
    }

    fn notes(&self) -> Vec<String> {
        match self {
            Self::Set { field: Field::Archived, after: Value::Integer(1..), .. } => {
                vec!["OpenCode's terminal picker lists archived sessions too".into()]
            }
            Self::Set { .. } => Vec::new(),
            Self::Remove(manifest, _) | Self::Insert(manifest) => {
                [(manifest.sub_agents.len(), "sub-agent"), (manifest.files, "side file")]
                    .into_iter()
                    .filter(|&(count, _)| count > 0)
                    .map(|(count, noun)| format::count(count, noun))
                    .collect()
            }
        }
    }
}

impl Field {
    fn column(self) -> &'static str {
        match self {
            Self::Title => "title",
            Self::Archived => "time_archived",
        }
    }

    fn read(self, database: &Database<'_>, id: &SessionId) -> Result<Option<Value>> {
        let sql = format!("SELECT {} FROM session WHERE id = ?", self.column());
        let mut statement = database.connection.prepare_cached(&sql)?;
        Ok(statement.query_row([id.as_str()], |row| row.get(0)).optional()?)
    }
}

impl Manifest {
    fn ids(&self) -> Vec<SessionId> {
        [&self.id].into_iter().chain(&self.sub_agents).cloned().collect()
    }
}

impl<'a> OpenCodeWriter<'a> {
    pub fn new(database: Database<'a>) -> Result<Self> {
        Ok(Self { references: rows::references(&database.connection)?, database })
    }

    /// The record of a request. A restore's rows are not among it, as a dry run does not have them.
    fn plan(&self, request: &Request<'_>) -> Result<(Head, Option<Contents>)> {
        let (database, change) = (&self.database, request.change);
        let earlier = request.reverts.map(Head::of).transpose()?;
        let present = || request.session.ok_or_else(gone);
        sqlite::snapshot(&database.connection, || match &change.action {
            Action::Delete => self.delete(present()?, earlier),
            Action::Restore { .. } => Ok((self.restore(earlier)?, None)),
            Action::Park { .. } => Err(fork::no_parking()),
            Action::Fork { from, at, focus } => {
                let (contents, tally) = fork::rows(database, change, from, *at, focus.as_deref())?;
                let manifest = Manifest {
                    id: change.key.id.clone(),
                    sub_agents: Vec::new(),
                    tally,
                    used_columns: Vec::new(),
                    files: 0,
                };
                Ok((Head::Insert(manifest), Some(contents)))
            }
            action => Ok((self.set(present()?, action, earlier)?, None)),
        })
    }

    fn set(&self, session: &Session, action: &Action, earlier: Option<Head>) -> Result<Head> {
        let (field, wanted) = match action {
            Action::Rename { new_title } => {
                let untitled = || listing::placeholder(session.started_at);
                (Field::Title, Value::text(&new_title.clone().unwrap_or_else(untitled)))
            }
            Action::Archive => {
                (Field::Archived, Value::Integer(self.database.store.environment.now().0 / 1000))
            }
            _ => (Field::Archived, Value::Null),
        };
        let now = field.read(&self.database, &session.id)?.ok_or_else(gone)?;
        let after = match earlier {
            Some(Head::Set { before, after, .. }) if now == after || now == before => before,
            Some(_) if field == Field::Title => {
                let title = text::quoted(now.as_str().unwrap_or_default());
                return Err(Error::refused(format!("it has been renamed since, to {title}"))
                    .hint("rename it yourself if you want the old title back"));
            }
            _ => wanted,
        };
        Ok(Head::Set { id: session.id.clone(), field, before: now, after })
    }

    fn delete(&self, session: &Session, earlier: Option<Head>) -> Result<(Head, Option<Contents>)> {
        require_unchanged(&self.database, &session.id, session.stamp)?;
        let ids: Vec<SessionId> = session.ids().chain(&session.sub_agents).cloned().collect();
        let tally = contents::tally(&self.database, &ids)?;
        if matches!(earlier, Some(Head::Insert(inserted)) if inserted.tally != tally) {
            return Err(Error::refused("it has been used since")
                .hint("stage a delete if it should go all the same"));
        }
        let contents = Contents::read(&self.database, &self.references, &ids)?;
        let manifest = Manifest {
            id: session.id.clone(),
            sub_agents: session.sub_agents.clone(),
            tally,
            used_columns: contents.used_columns(),
            files: contents.diffs.len(),
        };
        Ok((Head::Remove(manifest, session.stamp), Some(contents)))
    }

    fn restore(&self, earlier: Option<Head>) -> Result<Head> {
        let Some(Head::Remove(manifest, _)) = earlier else {
            return Err(Error::refused("it is not in the trash"));
        };
        contents::require_ids_free(&self.database, &manifest.ids())?;
        for (table, column) in &manifest.used_columns {
            if !rows::columns(&self.database.connection, table)?.contains(column) {
                let message = format!("this store has no place for its {table}.{column} any more");
                return Err(Error::refused(message).hint("its copy stays in the trash"));
            }
        }
        Ok(Head::Insert(manifest))
    }

    fn apply_all(&self, batch: &[Saved], errors: &mut HashMap<usize, Error>) -> Result<()> {
        let database = self.database.store.open(sqlite::open_to_write)?;
        let mut pacer = Pacer::new(&database.connection);
        for (at, saved) in batch.iter().enumerate() {
            let (head, contents) = (Head::of(saved)?, contents_of(saved)?);
            errors
                .extend(pacer.piece(|| write(&database, &head, &contents))?.err().map(|e| (at, e)));
        }
        pacer.finish()
    }
}

impl Writer for OpenCodeWriter<'_> {
    fn holds(&self, action: &Action, _session: Option<&Session>) -> bool {
        match action {
            Action::Archive | Action::Unarchive => self.database.has_column("time_archived"),
            Action::Pin | Action::Unpin | Action::Tag { .. } | Action::Untag { .. } => false,
            _ => true,
        }
    }

    fn check(&mut self, requests: &[Request<'_>]) -> Result<Vec<Verdict>> {
        Ok(requests.iter().map(|request| Ok(self.plan(request)?.0.notes())).collect())
    }

    fn prepare(&mut self, request: &Request<'_>, _folder: &Path) -> Result<Record> {
        let (head, mut contents) = self.plan(request)?;
        if let (Action::Restore { new_title }, Some(saved)) =
            (&request.change.action, request.reverts)
        {
            let contents = contents.insert(rows::unpack(&saved.record.body)?);
            if let Some(title) = new_title {
                contents::set(&mut contents.sessions, 0, "title", Value::text(title));
            }
        }
        let body = contents.as_ref().map(rows::pack).transpose()?.unwrap_or_default();
        Ok(Record { version: VERSION, head: rows::pack(&head)?, body })
    }

    fn apply(&mut self, batch: &[Saved]) -> Applied {
        let mut applied = Applied::default();
        applied.failure = self.apply_all(batch, &mut applied.errors).err();
        applied
    }

    fn settle(&mut self, saved: &Saved) -> Result<Settled> {
        let (database, head) = (&self.database, Head::of(saved)?);
        let shows = match &head {
            Head::Set { id, field, after, .. } => field.read(database, id)?.as_ref() == Some(after),
            Head::Remove(manifest, _) | Head::Insert(manifest) => {
                let wanted = matches!(head, Head::Insert(_));
                let shows = listing::exists(database, &manifest.id)? == wanted;
                if shows && manifest.files > 0 {
                    contents_of(saved)?.place_diffs(database, wanted)?;
                }
                shows
            }
        };
        Ok(if shows { Settled::Applied } else { Settled::NotApplied })
    }
}

/// Runs under the write lock.
fn write(database: &Database<'_>, head: &Head, contents: &Contents) -> Result<()> {
    match head {
        Head::Set { id, field, before, after } => {
            let sql =
                format!("UPDATE session SET {0} = ? WHERE id = ? AND {0} IS ?", field.column());
            match database.connection.prepare_cached(&sql)?.execute((after, id.as_str(), before))? {
                0 => Err(changed()),
                _ => Ok(()),
            }
        }
        Head::Remove(manifest, stamp) => {
            require_unchanged(database, &manifest.id, *stamp)?;
            contents::require_unshared(database, &manifest.ids())?;
            if contents::session_rows(database, &manifest.ids())? != contents.sessions {
                return Err(changed());
            }
            contents.remove(database)
        }
        Head::Insert(manifest) => {
            contents::require_ids_free(database, &manifest.ids())?;
            contents.insert(database)
        }
    }
}

fn contents_of(saved: &Saved) -> Result<Contents> {
    match &saved.record.body[..] {
        [] => Ok(Contents::default()),
        body => rows::unpack(body),
    }
}

fn require_unchanged(database: &Database<'_>, id: &SessionId, stamp: Stamp) -> Result<()> {
    listing::session(database, id)?.filter(|now| now.stamp == stamp).map(drop).ok_or_else(changed)
}

fn changed() -> Error {
    Error::refused("it has changed since the dry run")
}

fn gone() -> Error {
    Error::refused("it is no longer in the store")
}
