//! OpenCode's side of the road that every change takes. Each change is one piece of a transaction.

use std::collections::HashMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::contents::{self, Contents, Tally};
use super::{Database, fork, listing};
use crate::session::{Error, Result, Session, SessionId, Stamp, format};
use crate::store::driver::{Decoded, StoreWriter, Task};
use crate::store::operation::{Creation, Flag, Operation};
use crate::store::rows::{self, Column, Reference, Value};
use crate::store::sqlite::{self, Pacer};
use crate::store::{Refusal, Settled, Verdict};

#[derive(Serialize, Deserialize)]
pub enum Head {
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
pub enum Field {
    Title,
    Archived,
}

/// What a dry run needs to know of saved rows.
#[derive(Clone, Serialize, Deserialize)]
pub struct Manifest {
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
    fn column(self) -> Column<'static> {
        let name = match self {
            Self::Title => "title",
            Self::Archived => "time_archived",
        };
        Column { table: "session", name }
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

    /// The record of a task. A restore's rows are not among it, as a dry run does not have them.
    fn plan(&self, task: &Task<'_, Head>) -> Result<(Head, Option<Contents>)> {
        let (database, earlier) = (&self.database, task.earlier());
        sqlite::snapshot(&database.connection, || match task.operation {
            Operation::Rename { session, title } => {
                let untitled = listing::placeholder(session.started_at);
                let title = Value::text(title.unwrap_or(&untitled));
                Ok((self.set(session, Field::Title, title, earlier)?, None))
            }
            Operation::Set { session, flag: Flag::Archived, on } => {
                let now = Value::Integer(database.store.environment.now().0 / 1000);
                let time = if on { now } else { Value::Null };
                Ok((self.set(session, Field::Archived, time, earlier)?, None))
            }
            Operation::Set { flag: flag @ Flag::Pinned, .. } => Err(flag.not_held()),
            Operation::Delete { session } => self.delete(session, earlier),
            Operation::Restore { .. } => Ok((self.restore(&task.trashed()?.head)?, None)),
            Operation::Create { creation: Creation::Park { .. }, .. } => Err(fork::no_parking()),
            Operation::Create { creation: Creation::Fork { from, at, focus }, .. } => {
                let (contents, tally) = fork::rows(database, task.change, from, at, focus)?;
                let manifest = Manifest {
                    id: task.change.key.id.clone(),
                    sub_agents: Vec::new(),
                    tally,
                    used_columns: Vec::new(),
                    files: 0,
                };
                Ok((Head::Insert(manifest), Some(contents)))
            }
        })
    }

    fn set(
        &self,
        session: &Session,
        field: Field,
        wanted: Value,
        earlier: Option<&Head>,
    ) -> Result<Head> {
        let now = field.column().get(&self.database.connection, &session.id)?;
        let now = now.ok_or(Refusal::Gone)?;
        let after = match earlier {
            Some(Head::Set { before, after, .. }) if rows::may_set(&now, after, before) => {
                before.clone()
            }
            Some(_) if field == Field::Title => {
                return Err(Refusal::RenamedSince(now.as_str()).into());
            }
            Some(_) | None => wanted,
        };
        Ok(Head::Set { id: session.id.clone(), field, before: now, after })
    }

    fn delete(
        &self,
        session: &Session,
        earlier: Option<&Head>,
    ) -> Result<(Head, Option<Contents>)> {
        require_unchanged(&self.database, &session.id, session.stamp)?;
        let ids: Vec<SessionId> = session.ids().chain(&session.sub_agents).cloned().collect();
        let tally = contents::tally(&self.database, &ids)?;
        if matches!(earlier, Some(Head::Insert(inserted)) if inserted.tally != tally) {
            return Err(Refusal::UsedSince.into());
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

    fn restore(&self, deleted: &Head) -> Result<Head> {
        let Head::Remove(manifest, _) = deleted else { return Err(Refusal::NotInTrash.into()) };
        contents::require_ids_free(&self.database, &manifest.ids())?;
        for (table, column) in &manifest.used_columns {
            if !rows::columns(&self.database.connection, table)?.contains(column) {
                let message = format!("this store has no place for its {table}.{column} any more");
                return Err(Error::refused(message).hint("its copy stays in the trash"));
            }
        }
        Ok(Head::Insert(manifest.clone()))
    }
}

impl StoreWriter for OpenCodeWriter<'_> {
    type Head = Head;
    const VERSION: u32 = 1;

    fn holds(&self, flag: Flag, _session: Option<&Session>) -> Result<bool> {
        Ok(match flag {
            Flag::Archived => self.database.has_column(self.database.layout, "time_archived"),
            Flag::Pinned => false,
        })
    }

    fn check(&mut self, tasks: &[Task<'_, Head>]) -> Result<Vec<Verdict>> {
        Ok(tasks.iter().map(|task| Ok(self.plan(task)?.0.notes())).collect())
    }

    fn prepare(&mut self, task: &Task<'_, Head>, _folder: &Path) -> Result<(Head, Vec<u8>)> {
        let (head, mut contents) = self.plan(task)?;
        if let Operation::Restore { title, .. } = task.operation {
            let contents = contents.insert(rows::unpack(task.trashed()?.body)?);
            if let Some(title) = title {
                contents::set(&mut contents.sessions, 0, "title", Value::text(title));
            }
        }
        Ok((head, contents.as_ref().map(rows::pack).transpose()?.unwrap_or_default()))
    }

    fn apply(
        &mut self,
        batch: &[Decoded<'_, Head>],
        errors: &mut HashMap<usize, Error>,
    ) -> Result<()> {
        let database = self.database.store.open(sqlite::open_to_write)?;
        let mut pacer = Pacer::new(&database.connection);
        for (at, record) in batch.iter().enumerate() {
            let contents = contents_of(record)?;
            let written = pacer.piece(|| write(&database, &record.head, &contents))?;
            errors.extend(written.err().map(|error| (at, error)));
        }
        pacer.finish()
    }

    fn settle(&mut self, record: &Decoded<'_, Head>) -> Result<Settled> {
        let (database, head) = (&self.database, &record.head);
        let shows = match head {
            Head::Set { id, field, after, .. } => {
                field.column().get(&database.connection, id)?.as_ref() == Some(after)
            }
            Head::Remove(manifest, _) | Head::Insert(manifest) => {
                let wanted = matches!(head, Head::Insert(_));
                let shows = listing::exists(database, &manifest.id)? == wanted;
                if shows && manifest.files > 0 {
                    contents_of(record)?.place_diffs(database, wanted)?;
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
            let now = field.column().get(&database.connection, id)?.ok_or(Refusal::Gone)?;
            if !rows::may_set(&now, before, after) {
                return Err(Refusal::Changed.into());
            }
            field.column().set(&database.connection, id, after)
        }
        Head::Remove(manifest, stamp) => {
            require_unchanged(database, &manifest.id, *stamp)?;
            contents::require_unshared(database, &manifest.ids())?;
            if contents::session_rows(database, &manifest.ids())? != contents.sessions {
                return Err(Refusal::Changed.into());
            }
            contents.remove(database)
        }
        Head::Insert(manifest) => {
            contents::require_ids_free(database, &manifest.ids())?;
            contents.insert(database)
        }
    }
}

fn contents_of(record: &Decoded<'_, Head>) -> Result<Contents> {
    match record.body {
        [] => Ok(Contents::default()),
        body => rows::unpack(body),
    }
}

fn require_unchanged(database: &Database<'_>, id: &SessionId, stamp: Stamp) -> Result<()> {
    listing::session(database, id)?
        .filter(|now| now.stamp == stamp)
        .map(drop)
        .ok_or_else(|| Refusal::Changed.into())
}
