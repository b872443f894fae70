//! Gives a session another folder, and the project that OpenCode's picker looks for there.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::convert::sha1;
use super::{Database, Layout};
use crate::disk;
use crate::session::{Relocation, Result, Session, Time};
use crate::store::rewriting::{Rewrite, RowName};
use crate::store::rows::{self, Value};
use crate::store::{files, reach};

/// OpenCode 1's project for all that is outside a repository, and either's for one with no commit.
const GLOBAL: &str = "global";

/// It asks Git about each folder once.
#[derive(Default)]
pub struct Mover(HashMap<PathBuf, Option<Repository>>);

struct Repository {
    /// Of the working tree.
    top: PathBuf,
    /// The ids that OpenCode would give its project, the likeliest first.
    ids: Vec<String>,
}

pub struct Project {
    pub id: String,
    /// What a session's `path` starts from.
    pub top: PathBuf,
    is_repository: bool,
}

impl Mover {
    pub fn describe(
        &mut self,
        database: &Database<'_>,
        session: &Session,
        relocation: Relocation<'_>,
    ) -> Result<Rewrite> {
        let mut rewrite = Rewrite::default();
        if relocation.of(session).is_none() {
            return Ok(rewrite);
        }
        for id in session.ids().chain(&session.sub_agents) {
            let Some(layout) = database.layout_of(id)? else { continue };
            let row = RowName::new(&database.store.database, layout.sessions(), "id", id.as_str());
            let cell = |column| row.get(&database.connection, column);
            let directory = cell("directory")?.unwrap_or(Value::Null);
            let Some(cwd) = rewrite.set_path(&row, "directory", directory, relocation) else {
                continue;
            };
            let Some(own) = cell("project_id")?.filter(|_| database.has_worktrees) else {
                continue;
            };
            let own_id = own.as_str().unwrap_or_default();
            let snapshots = disk::folder_of(&database.store.database).join("snapshot").join(own_id);
            if !own_id.is_empty() && snapshots.exists() {
                rewrite
                    .note_of_folder(files::left_behind("snapshots for undoing edits", &snapshots));
            }
            let Some(project) = self.project_for(database, layout, &cwd, own_id)? else { continue };
            project.provide(&mut rewrite, database, relocation)?;
            rewrite.set_cell(&row, "project_id", own.clone(), Value::text(&project.id));
            if let Some((path, below)) = cell("path")?.zip(cwd.strip_prefix(&project.top).ok()) {
                rewrite.set_cell(&row, "path", path, Value::text(&below.to_string_lossy()));
            }
        }
        Ok(rewrite)
    }

    /// `None` if the session should keep its own: that is a repository's, and the folder is yet to
    /// be cloned or Git cannot tell us about it.
    fn project_for(
        &mut self,
        database: &Database<'_>,
        layout: Layout,
        cwd: &Path,
        own: &str,
    ) -> Result<Option<Project>> {
        let repository = self.0.entry(cwd.into()).or_insert_with(|| look(cwd));
        if let Some(repository) = repository {
            return Project::of_repository(database, repository).map(Some);
        }
        let is_plain = cwd.is_dir() && !cwd.ancestors().any(is_top);
        let vcs = project_row(database, own).get(&database.connection, "vcs")?;
        let was_plain = own == GLOBAL || vcs.is_none_or(|vcs| vcs == Value::Null);
        Ok((is_plain || was_plain).then(|| Project::of_plain_folder(layout, cwd)))
    }
}

fn is_top(folder: &Path) -> bool {
    [".git", ".hg"].iter().any(|name| folder.join(name).exists())
}

fn project_row(database: &Database<'_>, id: &str) -> RowName {
    RowName::new(&database.store.database, "project", "id", id)
}

impl Project {
    /// That of a new session in this folder.
    pub fn of(database: &Database<'_>, cwd: &Path) -> Result<Self> {
        match look(cwd) {
            Some(repository) => Self::of_repository(database, &repository),
            None => Ok(Self::of_plain_folder(database.layout, cwd)),
        }
    }

    fn of_repository(
        database: &Database<'_>,
        Repository { top, ids }: &Repository,
    ) -> Result<Self> {
        // OpenCode carries a project over from an earlier id by itself.
        let mut id = ids.first().map_or(GLOBAL, String::as_str);
        for known in ids.iter().rev() {
            if project_row(database, known).get(&database.connection, "id")?.is_some() {
                id = known;
            }
        }
        Ok(Self { id: id.into(), top: top.clone(), is_repository: true })
    }

    fn of_plain_folder(layout: Layout, cwd: &Path) -> Self {
        let (id, top) = match layout {
            Layout::One => (GLOBAL.into(), "/".into()),
            Layout::Two => (sha1(&format!("directory:{}", cwd.display())), cwd.into()),
        };
        Self { id, top, is_repository: false }
    }

    /// Its row, if that is yet to be made. A store may lack some of the columns.
    pub fn cells(&self, now: Time) -> [(&'static str, Value); 6] {
        [
            ("id", Value::text(&self.id)),
            ("worktree", Value::text(&self.top.to_string_lossy())),
            ("vcs", if self.is_repository { Value::text("git") } else { Value::Null }),
            ("time_created", Value::Integer(now.0 / 1000)),
            ("time_updated", Value::Integer(now.0 / 1000)),
            ("sandboxes", Value::text("[]")),
        ]
    }

    /// Makes its row, or has that name the place to which its repository has moved.
    fn provide(
        &self,
        rewrite: &mut Rewrite,
        database: &Database<'_>,
        relocation: Relocation<'_>,
    ) -> Result<()> {
        let row = project_row(database, &self.id);
        if let Some(worktree) = row.get(&database.connection, "worktree")? {
            if worktree.as_str().is_some_and(|old| !reach::may_exist(old.as_ref())) {
                rewrite.set_path(&row, "worktree", worktree, relocation);
            }
            return Ok(());
        }
        let [_id, cells @ ..] = self.cells(database.store.environment.now());
        let columns = rows::columns(&database.connection, "project")?;
        let cells = cells.into_iter().map(|(name, value)| (name.to_owned(), value));
        rewrite.insert_row(&row, cells.filter(|(name, _)| columns.contains(name)).collect());
        Ok(())
    }
}

/// OpenCode names a repository by its remote, else by the id that it noted in it, else by its
/// first commit.
fn look(folder: &Path) -> Option<Repository> {
    let git = |arguments: &[&str]| {
        let mut command = Command::new("git");
        command.args(arguments).current_dir(folder).stdin(Stdio::null());
        let output = command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").output().ok()?;
        let text = String::from_utf8(output.stdout).ok().filter(|_| output.status.success())?;
        Some(text.trim_end_matches('\n').to_owned())
    };
    folder.ancestors().find(|it| is_top(it))?;
    let top = git(&["rev-parse", "--show-toplevel"])?.into();
    let remote = git(&["remote", "get-url", "origin"]).and_then(|url| remote_name(&url));
    let noted = git(&["rev-parse", "--git-common-dir"])
        .and_then(|shared| disk::read_text(&folder.join(shared).join("opencode")));
    let ids =
        [remote.map(|it| sha1(&format!("git-remote:{it}"))), noted.map(|it| it.trim().into())];
    let mut ids: Vec<String> = ids.into_iter().flatten().filter(|id| !id.is_empty()).collect();
    if ids.is_empty() {
        let roots = git(&["rev-list", "--max-parents=0", "HEAD"]).unwrap_or_default();
        ids.extend(roots.lines().min().map(Into::into));
    }
    Some(Repository { top, ids })
}

/// The host and the path, which keeps its case.
fn remote_name(url: &str) -> Option<String> {
    let (host, path) = match url.split_once("://") {
        Some(("file", _)) => return None,
        Some((_, rest)) => rest.split_once('/')?,
        None => url.split_once(':').filter(|(host, _)| !host.contains('/'))?,
    };
    let host = host.rsplit('@').next()?.split(':').next()?.to_lowercase();
    let path = path.trim_matches('/');
    let path = path.strip_suffix(".git").unwrap_or(path);
    (!host.is_empty() && !path.is_empty()).then(|| format!("{host}/{path}"))
}
