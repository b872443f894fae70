//! Where a session's files are.

use std::path::{Path, PathBuf};

use super::PROJECTS;
use crate::session::{Session, SessionId};

/// A session's locator is the project folders that have its file, the one to read first, each
/// followed by a slash; then a NUL and the progress of reading it, if that is kept.
pub fn projects_of(session: &Session) -> impl Iterator<Item = &str> {
    let places = session.locator.split('\0').next().unwrap_or_default();
    places.split_terminator('/')
}

/// From the store's folder. The side folder is the same without the extension.
pub fn file_in(project: &str, id: &SessionId) -> PathBuf {
    Path::new(PROJECTS).join(project).join(format!("{id}.jsonl"))
}

pub fn file_of(session: &Session) -> PathBuf {
    file_in(projects_of(session).next().unwrap_or_default(), &session.id)
}
