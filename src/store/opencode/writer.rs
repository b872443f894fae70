//! OpenCode's side of the road that every change takes.

use std::collections::HashMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::contents::{self, Contents, Tally};
use super::moving::Move;
use super::relocation::Mover;
use super::{Database, Layout, convert, fork, listing, live, upgrade};
use crate::session::{Error, Fingerprint, Relocation, Result, Session, SessionId, format};
use crate::store::driver::{Decoded, StoreWriter, Task};
use crate::store::operation::{Creation, Flag, Operation, notes};
use crate::store::rewriting::Rewrite;
use crate::store::rows::{self, Column, Reference, Value};
use crate::store::sqlite::{self, Pacer};
use crate::store::{Record, Refusal, Settled, Verdict};

/// A record with a larger body, or more messages, is unpacked only while we hold no lock.
const QUICK_BYTES: usize = 64 << 10;
const QUICK_MESSAGES: i64 = 500;

#[derive(Serialize, Deserialize)]
pub enum Head {
    Set {
        id: SessionId,
        field: Field,
        before: Value,
        after: Value,
    },
    /// The body holds the rows, as [`Contents`].
    Remove(Manifest, Fingerprint),
    Insert(Manifest),
    /// Stands for a delete, so that a copy from the vault can be restored. It is never applied.
    Kept(Manifest),
}

pub fn as_deleted(session: &Session, contents: &Contents, layout: Layout) -> Result<Record> {
    let head = Head::Kept(Manifest::of(&session.id, &session.sub_agents, contents, layout));
    let version = OpenCodeWriter::version_of(&head);
    Ok(Record { version, head: rows::pack(&head)?, body: rows::pack(contents)? })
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
    mover: Mover,
}

impl Head {
    fn notes(&self, database: &Database<'_>) -> Vec<String> {
        match self {
            Self::Set { field: Field::Archived, after: Value::Integer(1..), .. } => {
                vec!["OpenCode's terminal picker lists archived sessions too".into()]
            }
            Self::Set { .. } | Self::Kept(_) => Vec::new(),
            Self::Remove(manifest, _) | Self::Insert(manifest) => {
                [(manifest.sub_agents.len(), "sub-agent"), (manifest.files, "side file")]
                    .into_iter()
                    .filter(|&(count, _)| count > 0)
                    .map(|(count, noun)| format::count(count, noun))
                    .chain(
                        manifest.is_from_before_upgrade(database).then(|| {
                            "it is rewritten for OpenCode 2, without its reasoning".into()
                        }),
                    )
                    .collect()
            }
        }
    }
}

impl Field {
    /// Where the session has it now, which an upgrade changes. `None` if the session has gone.
    fn column(self, database: &Database<'_>, id: &SessionId) -> Result<Option<Column<'static>>> {
        let name = match self {
            Self::Title => "title",
            Self::Archived => "time_archived",
        };
        Ok(database.layout_of(id)?.map(|layout| Column { table: layout.sessions(), name }))
    }

    fn get(self, database: &Database<'_>, id: &SessionId) -> Result<Option<Value>> {
        self.column(database, id)?.map_or(Ok(None), |column| column.get(&database.connection, id))
    }
}

impl Manifest {
    fn of(id: &SessionId, sub_agents: &[SessionId], contents: &Contents, layout: Layout) -> Self {
        Self {
            id: id.clone(),
            sub_agents: sub_agents.into(),
            tally: contents.tally(layout),
            used_columns: contents.used_columns(),
            files: contents.diffs.len(),
        }
    }

    /// That of the store when the rows were saved.
    fn layout(&self) -> Layout {
        match self.used_columns.iter().any(|(table, _)| table == Layout::Two.sessions()) {
            true => Layout::Two,
            false => Layout::One,
        }
    }

    fn is_from_before_upgrade(&self, database: &Database<'_>) -> bool {
        (self.layout(), database.layout) == (Layout::One, Layout::Two)
    }

    /// Whether these sessions have had no message since they were inserted from this.
    fn is_unused(&self, database: &Database<'_>, ids: &[SessionId]) -> Result<bool> {
        if self.is_from_before_upgrade(database) {
            for id in ids {
                if !database.has_old_tables() || upgrade::has_new_messages(database, id)? {
                    return Ok(false);
                }
            }
        }
        Ok(contents::tally(database, self.layout(), ids)? == self.tally)
    }

    /// Ends the new ids of a copy that comes back beside its session. It follows from the copy, so
    /// that the dry run can name it.
    fn suffix(&self) -> String {
        format!("{:04x}", Fingerprint::of(&postcard::to_stdvec(&self.tally).ok()).0 & 0xffff)
    }

    fn set_apart(&self) -> Self {
        let new = |id: &SessionId| SessionId::from(format!("{id}{}", self.suffix()));
        let sub_agents = self.sub_agents.iter().map(new).collect();
        Self { id: new(&self.id), sub_agents, ..self.clone() }
    }

    fn ids(&self) -> Vec<SessionId> {
        [&self.id].into_iter().chain(&self.sub_agents).cloned().collect()
    }
}

impl<'a> OpenCodeWriter<'a> {
    pub fn new(database: Database<'a>) -> Result<Self> {
        let references = rows::references(&database.connection)?;
        Ok(Self { database, references, mover: Mover::default() })
    }

    /// The record of a task. A restore's rows are not among it, as a dry run does not have them.
    fn plan(&self, task: &Task<'_, Head>) -> Result<(Head, Option<Contents>)> {
        let (database, earlier) = (&self.database, task.earlier());
        sqlite::snapshot(&database.connection, || match task.operation {
            Operation::Rename { session, title } => {
                let title = match (title, database.layout_of(&session.id)?) {
                    (Some(title), _) => Value::text(title),
                    (None, Some(Layout::Two)) => Value::Null,
                    (None, _) => Value::text(&listing::placeholder(session.started_at)),
                };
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
            Operation::Create { creation, .. } => {
                let contents = match creation {
                    Creation::Park { .. } => return Err(fork::no_parking()),
                    Creation::Fork { from, at, focus } => {
                        fork::rows(database, task.change, from, at, focus)?
                    }
                    Creation::Carry(history) => {
                        fork::carrying::rows(database, task.change, history)?
                    }
                };
                let manifest = Manifest::of(&task.change.key.id, &[], &contents, database.layout);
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
        let now = field.get(&self.database, &session.id)?.ok_or(Refusal::Gone)?;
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
        if let Some(Head::Insert(inserted)) = earlier {
            if inserted.id != session.id {
                return Err(Refusal::CameBackAs(&inserted.id).into());
            }
            if !inserted.is_unused(&self.database, &ids)? {
                return Err(Refusal::UsedSince.into());
            }
        }
        let contents = Contents::read(&self.database, &self.references, &ids)?;
        let manifest =
            Manifest::of(&session.id, &session.sub_agents, &contents, self.database.layout);
        Ok((Head::Remove(manifest, session.stamp), Some(contents)))
    }

    fn restore(&self, deleted: &Head) -> Result<Head> {
        let is_free = |it: &Manifest| contents::require_ids_free(&self.database, &it.ids()).is_ok();
        let manifest = &match deleted {
            Head::Kept(manifest) if !is_free(manifest) => manifest.set_apart(),
            Head::Remove(manifest, _) | Head::Kept(manifest) => manifest.clone(),
            Head::Set { .. } | Head::Insert(_) => return Err(Refusal::NotInTrash.into()),
        };
        contents::require_ids_free(&self.database, &manifest.ids())?;
        if manifest.is_from_before_upgrade(&self.database) {
            upgrade::require_finished(&self.database)?;
            return Ok(Head::Insert(manifest.clone()));
        }
        for (table, column) in &manifest.used_columns {
            if !rows::columns(&self.database.connection, table)?.contains(column) {
                let message = format!("this store has no place for its {table}.{column} any more");
                return Err(Error::refused(message).hint("its copy is kept"));
            }
        }
        Ok(Head::Insert(manifest.clone()))
    }
}

impl StoreWriter for OpenCodeWriter<'_> {
    type Head = Head;
    /// Version 2 has rows of OpenCode 2, and version 3 copies from the vault.
    const VERSION: u32 = 3;

    fn version_of(head: &Head) -> u32 {
        match head {
            Head::Remove(manifest, _) | Head::Insert(manifest)
                if manifest.layout() == Layout::Two =>
            {
                2
            }
            Head::Set { .. } | Head::Remove(..) | Head::Insert(_) => 1,
            Head::Kept(_) => 3,
        }
    }

    fn holds(&self, flag: Flag, _session: Option<&Session>) -> Result<bool> {
        Ok(match flag {
            Flag::Archived => self.database.has_column(self.database.layout, "time_archived"),
            Flag::Pinned => false,
        })
    }

    fn check(&mut self, tasks: &[Task<'_, Head>]) -> Result<Vec<Verdict>> {
        let verdict = |task: &Task<'_, Head>| {
            let head = self.plan(task)?.0;
            let mut notes = head.notes(&self.database);
            if let (Head::Insert(new), Some(Head::Kept(kept))) = (&head, task.earlier()) {
                notes.extend((new.id != kept.id).then(|| notes::beside(&new.id)));
            }
            if let Operation::Create { creation: Creation::Carry(_), .. } = task.operation {
                notes.extend(fork::carrying::note(&self.database)?);
            }
            Ok(notes)
        };
        Ok(tasks.iter().map(verdict).collect())
    }

    fn prepare(&mut self, task: &Task<'_, Head>, _folder: &Path) -> Result<(Head, Vec<u8>)> {
        let (mut head, mut contents) = self.plan(task)?;
        if let (Operation::Restore { title, .. }, Head::Insert(manifest)) =
            (task.operation, &mut head)
        {
            let mut saved: Contents = rows::unpack(task.trashed()?.body)?;
            if let Some(Head::Kept(kept)) = task.earlier()
                && kept.id != manifest.id
            {
                saved.set_apart(&kept.suffix());
                manifest.tally = saved.tally(manifest.layout());
            }
            if manifest.is_from_before_upgrade(&self.database) {
                saved = convert::to_layout_two(&self.database, saved)?;
                *manifest = Manifest::of(&manifest.id, &manifest.sub_agents, &saved, Layout::Two);
            }
            if let Some(title) = title {
                contents::set(&mut saved.sessions, 0, "title", Value::text(title));
            }
            contents = Some(saved);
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
            if is_slow_to_unpack(record) {
                pacer.finish()?;
            }
            let written = write(
                &database,
                &self.references,
                &record.head,
                &contents_of(record)?,
                &mut pacer,
            )?;
            errors.extend(written.err().map(|error| (at, error)));
        }
        pacer.finish()
    }

    fn settle(&mut self, record: &Decoded<'_, Head>) -> Result<Settled> {
        let (database, head) = (&self.database, &record.head);
        let shows = match head {
            Head::Set { id, field, after, .. } => field.get(database, id)?.as_ref() == Some(after),
            Head::Kept(_) => false,
            Head::Remove(manifest, _) | Head::Insert(manifest) => {
                let (contents, wanted) = (contents_of(record)?, matches!(head, Head::Insert(_)));
                let is_there = contents.is_in(database, &manifest.id)?;
                if !is_there && Move::new(database, &contents).is_sliced() {
                    Move::new(&database.store.open(sqlite::open_to_write)?, &contents).sweep()?;
                }
                if is_there == wanted {
                    contents.place_diffs(database, wanted)?;
                }
                is_there == wanted
            }
        };
        Ok(if shows { Settled::Applied } else { Settled::NotApplied })
    }

    fn relocation(&mut self, session: &Session, relocation: Relocation<'_>) -> Result<Rewrite> {
        self.mover.describe(&self.database, session, relocation)
    }
}

/// The outer error is the pacer's.
fn write(
    database: &Database<'_>,
    references: &[Reference],
    head: &Head,
    contents: &Contents,
    pacer: &mut Pacer<'_>,
) -> Result<Result<()>> {
    match head {
        Head::Set { id, field, before, after } => pacer.piece(|| {
            let column = field.column(database, id)?.ok_or(Refusal::Gone)?;
            let now = column.get(&database.connection, id)?.ok_or(Refusal::Gone)?;
            if !rows::may_set(&now, before, after) {
                return Err(Refusal::Changed.into());
            }
            column.set(&database.connection, id, after)
        }),
        Head::Remove(manifest, stamp) => Move::new(database, contents).remove(pacer, || {
            live::require_idle(database, &manifest.ids())?;
            require_unchanged(database, &manifest.id, *stamp)?;
            match contents.is_current(database, references, &manifest.ids())? {
                true => Ok(()),
                false => Err(Refusal::Changed.into()),
            }
        }),
        Head::Insert(manifest) => Move::new(database, contents).insert(pacer, || {
            if manifest.layout() != database.layout {
                return Err(Refusal::Changed.into());
            }
            contents::require_ids_free(database, &manifest.ids())
        }),
        Head::Kept(_) => Ok(Err(Refusal::Gone.into())),
    }
}

fn is_slow_to_unpack(record: &Decoded<'_, Head>) -> bool {
    let messages = match &record.head {
        Head::Set { .. } | Head::Kept(_) => 0,
        Head::Remove(it, _) | Head::Insert(it) => it.tally.iter().map(|(count, _)| count).sum(),
    };
    record.body.len() > QUICK_BYTES || messages > QUICK_MESSAGES
}

fn contents_of(record: &Decoded<'_, Head>) -> Result<Contents> {
    match record.body {
        [] => Ok(Contents::default()),
        body => rows::unpack(body),
    }
}

fn require_unchanged(database: &Database<'_>, id: &SessionId, stamp: Fingerprint) -> Result<()> {
    listing::session(database, id)?
        .filter(|now| now.stamp == stamp)
        .map(drop)
        .ok_or_else(|| Refusal::Changed.into())
}
