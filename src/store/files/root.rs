//! The folder that is a store, and what any agent with one does alike.

use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use super::entries;
use crate::disk;
use crate::session::{Environment, Error, Home, Order, Result, Session, StoreId, Time};
use crate::store::{Access, Finding, Launch, Unpacked, Watched, identify, reach};

#[derive(Clone)]
pub struct Root {
    pub id: StoreId,
    pub path: PathBuf,
    pub access: Access,
    pub environment: Environment,
}

impl Root {
    pub fn new(
        environment: &Environment,
        agent: &str,
        path: PathBuf,
        added: Option<&Home>,
    ) -> Self {
        let (id, access) = identify(environment, agent, &path, added);
        Self { id, path, access, environment: environment.clone() }
    }

    pub fn of_copy(copy: &Unpacked) -> Self {
        Self::new(&copy.sealed, &copy.home.agent, copy.home.path.clone(), Some(&copy.home))
    }

    /// The JSON files of the root itself, and all that are below `sessions`.
    pub fn watched(&self, sessions: &str) -> Vec<Watched> {
        [(self.path.join(sessions), true), (self.path.clone(), false)]
            .map(|(folder, recursive)| Watched { folder, recursive, matters: is_json })
            .into()
    }

    /// The names in one of its folders, less those that are links to another of them.
    pub fn subfolders(&self, name: &str) -> Result<Vec<String>> {
        if !self.path.is_dir() {
            let why = reach::check(&self.path).err().map(|cause| cause.to_string());
            return Err(Error::unreadable(why.unwrap_or("there is no such folder".into())));
        }
        let folder = self.path.join(name);
        let is_alias = |entry: &DirEntry| {
            let target = || entry.path().canonicalize().ok().zip(folder.canonicalize().ok());
            entry.file_type().is_ok_and(|kind| kind.is_symlink())
                && target().is_some_and(|(target, folder)| target.parent() == Some(&folder))
        };
        let found = entries(&folder).map_err(|cause| Error::unreadable(cause.to_string()))?;
        let mut names: Vec<String> =
            found.into_iter().filter(|(_, entry)| !is_alias(entry)).map(|(name, _)| name).collect();
        names.order();
        Ok(names)
    }

    /// The agent with these arguments, and with `variable` set to `home` if it needs telling.
    pub fn command(
        &self,
        agent: &str,
        arguments: &[&str],
        variable: &str,
        home: Option<&Path>,
    ) -> Launch {
        let mut launch = Launch { argv: self.environment.command(agent), ..Launch::default() };
        launch.argv.extend(arguments.iter().map(ToString::to_string));
        // Set needlessly, it could make the agent look elsewhere for its login.
        if self.id.alias().is_some() || self.environment.var(variable).is_some() {
            launch.env.extend(home.map(|home| (variable.into(), home.display().to_string())));
        }
        if self.access == Access::ReadOnly {
            launch.notes.push("the agent will write to that home, and may sweep it".into());
        }
        launch
    }

    /// Whether a session that may be swept at this time counts as expiring.
    pub fn is_soon(&self, expires_at: Option<Time>) -> bool {
        Session { expires_at, ..Session::default() }.is_expiring(self.environment.now())
    }

    /// For `doctor`: what keeps the sessions below `sessions` from being changed.
    pub fn examine_access(&self, sessions: &str) -> Option<Finding> {
        examine_access(&self.path.join(sessions)).filter(|_| self.access != Access::ReadOnly)
    }
}

/// For `doctor`: a fault, if the sessions in this folder cannot be changed.
pub fn examine_access(folder: &Path) -> Option<Finding> {
    (folder.exists() && !disk::is_writable(folder)).then(|| Finding {
        topic: "changes",
        text: format!("{} is read-only", folder.display()),
        advice: Some("check its permissions".into()),
    })
}

pub fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "jsonl" || extension == "json")
}
