//! Where a session's files are, and in which folder it ran.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::facts::Facts;
use super::{CHATS, PROJECTS};
use crate::disk;
use crate::session::{ErrorKind, Result, Session};
use crate::store::files::{self, FileState, Progress, Root};

/// In a project's folder, the file that names where its sessions ran.
pub const ROOT_MARK: &str = ".project_root";

/// One file as it was last read. A session's locator is a list of these, the one to read
/// first: the move from an older layout leaves a copy behind.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Chat {
    pub project: String,
    pub name: String,
    pub state: FileState,
    pub progress: Progress<Facts>,
    /// Another session with the same id is in this project, and shares what is named by the id.
    #[serde(default)]
    pub is_crowded: bool,
}

pub fn chats_of(session: &Session) -> Vec<Chat> {
    serde_json::from_str(&session.locator).unwrap_or_default()
}

/// The file that holds the session, from the store's folder.
pub fn file_of(session: &Session) -> PathBuf {
    chats_of(session).first().map(Chat::path).unwrap_or_default()
}

pub fn is_chat(name: &str) -> bool {
    name.starts_with("session-") && (name.ends_with(".jsonl") || name.ends_with(".json"))
}

impl Chat {
    /// From the store's folder.
    pub fn path(&self) -> PathBuf {
        [PROJECTS, &self.project, CHATS, &self.name].iter().collect()
    }

    pub fn facts(&self) -> &Facts {
        &self.progress.facts
    }

    /// As it now is; `None` if it has gone.
    pub fn refreshed(&self, root: &Root) -> Result<Option<Self>> {
        let path = root.path.join(self.path());
        let state = FileState::at(&path).map_err(|cause| files::unreadable(&path, &cause))?;
        let Some(state) = state else { return Ok(None) };
        let mut chat = Self { state, ..self.clone() };
        if state != self.state {
            chat.progress = match Facts::read(&path, chat.progress) {
                Err(error) if error.kind == ErrorKind::NotFound => return Ok(None),
                read => read?,
            };
        }
        Ok(Some(chat))
    }
}

pub fn root_mark(root: &Root, project: &str) -> PathBuf {
    root.path.join(PROJECTS).join(project).join(ROOT_MARK)
}

/// The folder in which the project's sessions ran. An older release recorded only a hash of it.
pub fn cwd_of(root: &Root, project: &str) -> Option<PathBuf> {
    let marked = disk::read_text(&root_mark(root, project));
    let registered = || {
        let registry: Value = files::read_json(&root.path.join("projects.json"))?;
        let mut projects = registry["projects"].as_object()?.iter();
        projects.find(|(_, slug)| *slug == project).map(|(cwd, _)| cwd.into())
    };
    marked.filter(|cwd| !cwd.trim().is_empty()).map(|cwd| cwd.trim().into()).or_else(registered)
}
