//! The distinct folders that sessions ran in, each with its project.

use std::collections::hash_map::Entry;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior};

use super::Catalog;
use super::database::encode;
use crate::project::{self, Evidence};
use crate::session::{Project, Result, Session, Time};

pub struct Folder {
    pub path: String,
    pub evidence: Evidence,
    /// When the disk should next be asked about it.
    pub due_at: Option<Time>,
    pub project: Project,
}

/// Gives sessions their projects, reading each folder's once.
pub(super) struct Projects<'a> {
    connection: &'a Connection,
    read: HashMap<Box<str>, Arc<Project>>,
}

impl<'a> Projects<'a> {
    pub fn new(connection: &'a Connection) -> Self {
        Self { connection, read: HashMap::default() }
    }

    pub fn lay_over(&mut self, session: &mut Session) -> Result<()> {
        let Some(path) = path_of(session) else { return Ok(()) };
        let project = match self.read.get(path) {
            Some(project) => project.clone(),
            None => {
                let sql = "SELECT root, name FROM folders WHERE path = ?";
                let found = self.connection.prepare_cached(sql)?.query_row([path], project_in);
                let project = Arc::new(found.optional()?.unwrap_or_else(|| project::alone(path)));
                self.read.insert(path.into(), project.clone());
                project
            }
        };
        session.project = Some(project);
        Ok(())
    }
}

fn path_of(session: &Session) -> Option<&str> {
    session.cwd.as_deref().and_then(Path::to_str).filter(|path| !path.is_empty())
}

fn project_in(row: &rusqlite::Row<'_>) -> rusqlite::Result<Project> {
    Ok(Project { root: row.get(0)?, name: row.get::<_, String>(1)?.into() })
}

fn evidence_in(blob: &[u8]) -> Evidence {
    postcard::from_bytes(blob).unwrap_or_default()
}

/// Notes the folders of sessions that have changed. One that has a new session is due to be looked
/// at again, as it may be another repository's by now.
pub(super) fn note(connection: &Connection, sessions: &[Session]) -> Result<()> {
    let mut select = connection.prepare("SELECT evidence, newest FROM folders WHERE path = ?")?;
    let mut folders: HashMap<&str, (Evidence, Option<i64>, bool)> = HashMap::default();
    for (path, session) in sessions.iter().filter_map(|it| Some((path_of(it)?, it))) {
        let (evidence, newest, is_due) = match folders.entry(path) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => {
                let saved: Option<(Vec<u8>, i64)> =
                    select.query_row([path], |row| row.try_into()).optional()?;
                let (evidence, newest) = saved.unzip();
                slot.insert((evidence_in(&evidence.unwrap_or_default()), newest, false))
            }
        };
        let started = Some(session.started_at.0);
        *is_due |= evidence.note(session) || started > *newest;
        *newest = started.max(*newest);
    }
    let mut save = connection.prepare(
        "INSERT INTO folders (path, evidence, newest, due_at, root, name) VALUES (?1, ?2, ?3, 0, ?4, ?5)
         ON CONFLICT (path) DO UPDATE SET (evidence, newest, due_at) = (?2, ?3, 0)",
    )?;
    for (path, (evidence, newest, _)) in folders.iter().filter(|(_, (.., is_due))| *is_due) {
        let Project { root, name } = project::alone(path);
        save.execute((path, encode(evidence)?, newest, root, name.as_str()))?;
    }
    Ok(())
}

impl Catalog {
    pub fn due_folders(&self, now: Time) -> Result<Vec<String>> {
        self.read(|connection| {
            let mut select =
                connection.prepare_cached("SELECT path FROM folders WHERE due_at <= ?")?;
            Ok(select.query_map([now.0], |row| row.get(0))?.collect::<Result<_, _>>()?)
        })
    }

    /// For sessions that are not in the listing.
    pub fn lay_projects_over<'a>(
        &self,
        mut sessions: impl Iterator<Item = &'a mut Session>,
    ) -> Result<()> {
        self.read(|connection| {
            let mut projects = Projects::new(connection);
            sessions.try_for_each(|session| projects.lay_over(session))
        })
    }

    /// Lets `revise` change or remove folders, while no other librarian can.
    pub fn revise_folders(
        &self,
        revise: impl FnOnce(&mut Vec<Folder>) -> Result<()>,
    ) -> Result<()> {
        self.write(|connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let mut folders = all(&transaction)?;
            let state = |it: &Folder| (it.evidence.clone(), it.due_at, it.project.clone());
            let mut before: HashMap<_, _> =
                folders.iter().map(|folder| (folder.path.clone(), state(folder))).collect();
            revise(&mut folders)?;
            let mut is_regrouped = false;
            for folder in &folders {
                let Folder { path, evidence, due_at, project } = folder;
                let Some((.., old)) = before.remove(path).filter(|old| *old != state(folder)) else {
                    continue;
                };
                is_regrouped |= old != *project;
                let sql = "UPDATE folders SET (evidence, due_at, root, name) = (?, ?, ?, ?) WHERE path = ?";
                let due_at = due_at.map(|time| time.0);
                let values = (encode(evidence)?, due_at, &project.root, project.name.as_str(), path);
                transaction.prepare_cached(sql)?.execute(values)?;
            }
            for path in before.keys() {
                transaction.execute("DELETE FROM folders WHERE path = ?", [path])?;
            }
            if is_regrouped {
                // Whoever holds the listing in memory then loads it anew.
                transaction.execute("UPDATE stores SET removals = removals + 1", [])?;
            }
            Ok(transaction.commit()?)
        })
    }
}

fn all(connection: &Connection) -> Result<Vec<Folder>> {
    let mut select =
        connection.prepare("SELECT root, name, path, evidence, due_at FROM folders")?;
    let folders = select.query_map([], |row| {
        Ok(Folder {
            project: project_in(row)?,
            path: row.get(2)?,
            evidence: evidence_in(&row.get::<_, Vec<u8>>(3)?),
            due_at: row.get::<_, Option<i64>>(4)?.map(Time),
        })
    })?;
    Ok(folders.collect::<Result<_, _>>()?)
}
