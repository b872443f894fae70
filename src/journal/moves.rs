//! Moves that are kept as marks, because a session that only the vault has cannot be rewritten.

use std::sync::Arc;

use rusqlite::Connection;

use super::to_json;
use crate::session::{FolderMap, Key, Project, Result, Session, after_moves};

/// The kind of such a mark. Its name is its number, a space, and the move as JSON.
pub(super) const MARK: &str = "moved";

pub(super) fn mark(connection: &Connection, key: &Key, step: FolderMap) -> Result<()> {
    let sql = "INSERT INTO marks SELECT ?1, ?2, ?3, format('%06d %s', count(*), ?4)
               FROM marks WHERE (store, session, kind) = (?1, ?2, ?3)";
    let values = (key.store.token(), key.id.as_str(), MARK, to_json(&step)?);
    Ok(connection.prepare_cached(sql)?.execute(values).map(drop)?)
}

/// Drops a session's moves, once its agent's store has it and knows its folder.
pub(super) fn unmark(connection: &Connection, key: &Key) -> Result<()> {
    let sql = "DELETE FROM marks WHERE (store, session, kind) = (?, ?, ?)";
    let values = (key.store.token(), key.id.as_str(), MARK);
    Ok(connection.prepare_cached(sql)?.execute(values).map(drop)?)
}

pub(super) fn from_mark(name: &str) -> Option<FolderMap> {
    serde_json::from_str(name.split_once(' ')?.1).ok()
}

pub(super) fn lay_over(moves: &[FolderMap], session: &mut Session) {
    let moved = session.cwd.clone().map(|cwd| after_moves(moves, cwd));
    let Some(cwd) = moved.filter(|cwd| Some(cwd) != session.cwd.as_ref()) else { return };
    if let Some(project) = &mut session.project {
        let root = after_moves(moves, project.root.clone().into());
        let root = if cwd.starts_with(&root) { &root } else { &cwd };
        if root.as_os_str() != project.root.as_str() {
            let name = root.file_name().unwrap_or_default().to_string_lossy().into();
            *project = Arc::new(Project { root: root.to_string_lossy().into(), name });
        }
    }
    session.cwd = Some(cwd);
}
