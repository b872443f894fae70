//! Files a session under another folder, as Claude Code does when a session changes its own.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::{HISTORY, PROJECTS, locator, project_of};
use crate::disk;
use crate::session::{Relocation, Result, Session};
use crate::store::files::{self, Moving, Root};
use crate::store::rewriting::Rewrite;

const MEMORY: &str = "memory";
const SETTINGS: &str = ".claude.json";

/// `owned` are the session's side files, from the store's folder.
pub fn describe(
    root: &Root,
    moving: &mut Moving,
    session: &Session,
    owned: &[PathBuf],
    relocation: Relocation<'_>,
) -> Result<Rewrite> {
    let mut rewrite = Rewrite::default();
    let Some((old, new)) = relocation.of(session) else { return Ok(rewrite) };
    let (file, cwd) = (root.path.join(locator::file_of(session)), new.to_string_lossy());
    // Two folders can share a project, so this record alone tells whose the session is.
    let record = json!({"type": "relocated", "sessionId": session.id, "relocatedCwd": cwd});
    rewrite.append(&file, &format!("{record}\n"))?;

    let (from, project) = (disk::folder_of(&file), project_of(&cwd));
    let to = root.path.join(PROJECTS).join(&project);
    if !disk::is_same_place(from, &to) {
        let target = root.path.join(locator::file_in(&project, &session.id));
        if locator::projects_of(session).any(|own| own == project) {
            // That copy holds nothing more, and Claude Code sets one aside under such a name.
            let millis = root.environment.now().0 / 1000;
            rewrite.rename(&target, &target.with_added_extension(format!("superseded-{millis}")));
        }
        rewrite.rename(&file, &target);
        for side in owned.iter().map(|side| root.path.join(side)) {
            if let Ok(name) = side.strip_prefix(from) {
                rewrite.merge(&side, &to.join(name));
            }
        }
        copy_memory(&mut rewrite, from, &to);
    }
    // A repository's memory is in the project of its top folder, which may have no session.
    for (old, new) in old.ancestors().skip(1).map_while(|it| Some((it, relocation.place(it)?))) {
        let project = |folder: &Path| project_of(&folder.to_string_lossy());
        let [from, to] = [old, &new].map(|folder| root.path.join(PROJECTS).join(project(folder)));
        copy_memory(&mut rewrite, &from, &to);
    }
    let beside = root.path.parent().filter(|_| root.path.ends_with(".claude"));
    for folder in [Some(&*root.path), beside].into_iter().flatten() {
        let what = "trust, allowed tools and MCP servers";
        moving.note_left(&mut rewrite, what, &folder.join(SETTINGS), old);
    }
    moving.note_left(&mut rewrite, "prompt history", &root.path.join(HISTORY), old);
    Ok(rewrite)
}

/// From one project to another.
fn copy_memory(rewrite: &mut Rewrite, from: &Path, to: &Path) {
    let copies = files::copy_memory(rewrite, &from.join(MEMORY), &to.join(MEMORY));
    rewrite.provide(to, copies);
}
