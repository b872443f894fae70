//! Moves a session's files to the project of another folder.
//!
//! Gemini CLI finds a folder's project by the mark in it, and then notes that in its registry. So
//! the registry, which every running client rewrites, is left alone.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::locator::{self, Chat, ROOT_MARK};
use super::{PROJECTS, settings_folder};
use crate::session::{Error, Relocation, Result, Session};
use crate::store::files::{self, Moving, Root};
use crate::store::folder_names::hash;
use crate::store::rewriting::Rewrite;

const MEMORY: &str = "memory";
/// It has a folder for each project too.
const HISTORY: &str = "history";

/// `owned` are the session's side files, from the store's folder.
pub fn describe(
    root: &Root,
    moving: &mut Moving,
    session: &Session,
    owned: &[PathBuf],
    relocation: Relocation<'_>,
) -> Result<Rewrite> {
    let (mut rewrite, chats) = (Rewrite::default(), locator::chats_of(session));
    // An older release named a project by a hash of its folder, and recorded nothing else.
    let is_hashed = |chat: &Chat| session.cwd.is_none() && chat.project == hash(relocation.from);
    let hashed = || chats.iter().any(is_hashed).then(|| (relocation.from, relocation.to.into()));
    let Some((old, new)) = relocation.of(session).or_else(hashed) else { return Ok(rewrite) };
    require_markable(&new)?;
    let projects = root.path.join(PROJECTS);
    let project = match moving.projects.get(&new) {
        Some(known) => known.clone(),
        None => project_for(root, &new, |name| moving.projects.values().any(|it| it == name))?,
    };
    let to = projects.join(&project);
    moving.projects.insert(new.clone(), project);

    // Of copies under one name, the one that is read goes.
    let mut taken = HashSet::new();
    for (at, path) in [locator::file_of(session)].iter().chain(owned).enumerate() {
        let (path, below) = (root.path.join(path), PathBuf::from_iter(path.iter().skip(2)));
        if path.symlink_metadata().is_ok() && taken.insert(below.clone()) {
            let go = if at == 0 { Rewrite::rename } else { Rewrite::merge };
            go(&mut rewrite, &path, &to.join(below));
        }
    }
    let mut shared = vec![(to.join(ROOT_MARK), new.as_os_str().as_encoded_bytes().into())];
    if let Some(from) = chats.first().map(|chat| projects.join(&chat.project)) {
        shared.extend(files::copy_memory(&mut rewrite, &from.join(MEMORY), &to.join(MEMORY)));
        let is_shared = |name: &str| name == "logs.json" || name.starts_with("checkpoint");
        if files::entries(&from).unwrap_or_default().iter().any(|(name, _)| is_shared(name)) {
            rewrite.note_of_folder(files::left_behind("prompt history and any checkpoints", &from));
        }
    }
    rewrite.provide(&to, shared);
    let trusted = settings_folder(root).join("trustedFolders.json");
    moving.note_left(&mut rewrite, "trust", &trusted, old);
    Ok(rewrite)
}

/// Gemini CLI trims a project's mark as it reads it, so no project can be such a folder's.
pub fn require_markable(folder: &Path) -> Result<()> {
    if folder.to_string_lossy().ends_with(|c: char| c.is_whitespace() || c == '\u{feff}') {
        let message = "Gemini CLI cannot find the sessions of a folder whose name ends in a space";
        return Err(Error::refused(message).hint("rename the folder, and move its sessions there"));
    }
    Ok(())
}

/// The project in which Gemini CLI, started in `cwd`, looks for sessions; else a name that is free
/// for one, and not `is_reserved`.
pub fn project_for(root: &Root, cwd: &Path, is_reserved: impl Fn(&str) -> bool) -> Result<String> {
    let registry: Value = files::read_json(&root.path.join("projects.json")).unwrap_or_default();
    let registry = registry["projects"].as_object().cloned().unwrap_or_default();
    let is_plain = |name: &&str| Path::new(name).file_name().is_some_and(|it| it == *name);
    let registered = registry.get(&*cwd.to_string_lossy()).and_then(Value::as_str).filter(is_plain);
    let present = if root.path.is_dir() { root.subfolders(PROJECTS)? } else { Vec::new() };
    let mut known = registered.into_iter().chain(present.iter().map(String::as_str));
    if let Some(project) = known.find(|it| locator::cwd_of(root, it).as_deref() == Some(cwd)) {
        return Ok(project.into());
    }
    let is_free = |name: &String| {
        let is_there = |folder| root.path.join(folder).join(name).symlink_metadata().is_ok();
        !is_reserved(name)
            && registry.values().all(|taken| taken != name.as_str())
            && !(is_there(PROJECTS) || is_there(HISTORY))
    };
    let usual = slug(&cwd.file_name().unwrap_or_default().to_string_lossy());
    let numbered = (1..).map(|number| format!("{usual}-{number}"));
    Ok([usual.clone()].into_iter().chain(numbered).find(is_free).unwrap_or_default())
}

fn slug(name: &str) -> String {
    let name = name.to_lowercase();
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let slug = words.collect::<Vec<_>>().join("-");
    if slug.is_empty() { "project".into() } else { slug }
}
