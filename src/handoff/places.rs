//! The folders that exports and handoffs go to, and those in which an agent may have them written.

use std::path::{Path, PathBuf};

use crate::session::{Environment, Error, Result, Session};

/// Below our data folder, and below a workspace.
pub const HANDOFFS: &str = "handoffs";
pub const EXPORTS: &str = "exports";

/// Where `folder` really is, if that is under the archive root or one of the sessions'
/// workspaces. A relative one starts from the first workspace, else from the archive root.
pub fn permitted_folder(
    environment: &Environment,
    folder: &Path,
    sessions: &[&Session],
) -> Result<PathBuf> {
    let workspaces = sessions.iter().filter_map(|session| real_workspace(environment, session));
    let mut roots: Vec<PathBuf> = workspaces.collect();
    roots.dedup();
    roots.extend(archive_root(environment).and_then(real));
    let start = roots.first().filter(|_| !folder.starts_with("~"));
    let asked = environment.expand(start.map_or(folder.into(), |root| root.join(folder)));
    // A workspace may be the home folder, where hidden folders hold what programs obey.
    let is_open = |rest: &Path| rest.iter().all(|part| !part.as_encoded_bytes().starts_with(b"."));
    let is_permitted =
        |found: &PathBuf| roots.iter().any(|root| found.strip_prefix(root).is_ok_and(is_open));
    real(&asked).filter(is_permitted).ok_or_else(|| {
        let roots: Vec<_> = roots.iter().take(3).map(|root| root.display().to_string()).collect();
        Error::refused(format!(
            "nothing was written: {} is hidden, or leads out of the archive root and the workspace",
            asked.display()
        ))
        .hint(match roots.is_empty() {
            true => "leave out `out`, as there is neither".into(),
            false => format!("name a folder under {}", roots.join(" or ")),
        })
    })
}

/// Where an agent's exports go: the archive root, else our own folder.
pub fn agent_exports_folder(environment: &Environment) -> PathBuf {
    archive_root(environment).map_or_else(|| exports_folder(environment), Into::into)
}

/// Refuses if the workspace's `handoffs` is a link that leads out of it.
pub fn check_handoff_folder(environment: &Environment, session: &Session) -> Result<()> {
    if archive_root(environment).is_none() && real_workspace(environment, session).is_some() {
        permitted_folder(environment, Path::new(HANDOFFS), &[session])?;
    }
    Ok(())
}

fn archive_root(environment: &Environment) -> Option<&Path> {
    environment.settings.archive_root.as_deref().filter(|_| !environment.is_demo)
}

fn real_workspace(environment: &Environment, session: &Session) -> Option<PathBuf> {
    let cwd = session.cwd.as_ref().filter(|cwd| cwd.is_absolute() && !environment.is_demo)?;
    cwd.canonicalize().ok()
}

/// The session's folder, if it is there to work in.
pub fn workspace<'a>(environment: &Environment, session: &'a Session) -> Option<&'a Path> {
    session.cwd.as_deref().filter(|cwd| cwd.is_absolute() && cwd.is_dir() && !environment.is_demo)
}

/// Where the screen saves exports and backups, unless it is told of another folder.
pub fn exports_folder(environment: &Environment) -> PathBuf {
    environment.data.join(EXPORTS)
}

/// The path with its links followed, as far as it exists. A link that leads nowhere has none.
fn real(path: &Path) -> Option<PathBuf> {
    let existing = path.ancestors().find(|above| above.symlink_metadata().is_ok())?;
    let mut found = existing.canonicalize().ok()?;
    found.extend(path.strip_prefix(existing).ok()?);
    Some(found)
}
