//! Where an agent may have files written, and the handoff for which it writes the router.

use std::path::{Path, PathBuf};

use crate::handoff::{Authored, Export};
use crate::library::Library;
use crate::library::exporting::{Handoff, HandoffOptions};
use crate::library::written::{EXPORTS, HANDOFFS};
use crate::session::{Author, Depth, Error, Result, Session};

impl Library {
    /// Where `folder` really is, if that is under the archive root or one of the sessions'
    /// workspaces. A relative one starts from the first workspace, else from the archive root.
    pub fn permitted_folder(&self, folder: &Path, sessions: &[&Session]) -> Result<PathBuf> {
        let workspaces = sessions.iter().filter_map(|session| self.real_workspace(session));
        let mut roots: Vec<PathBuf> = workspaces.collect();
        roots.dedup();
        roots.extend(self.archive_root().and_then(real));
        let start = roots.first().filter(|_| !folder.starts_with("~"));
        let asked = self.environment.expand(start.map_or(folder.into(), |root| root.join(folder)));
        // A workspace may be the home folder, where hidden folders hold what programs obey.
        let is_open =
            |rest: &Path| rest.iter().all(|part| !part.as_encoded_bytes().starts_with(b"."));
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

    /// The archive root. Unless one is configured, it is in our own folder.
    pub fn export_folder(&self) -> PathBuf {
        self.archive_root().map_or_else(|| self.environment.data.join(EXPORTS), Into::into)
    }

    /// A workspace's `handoffs` may be a link to anywhere.
    pub fn check_handoff_folder(&self, session: &Session) -> Result<()> {
        if self.archive_root().is_none() && self.real_workspace(session).is_some() {
            self.permitted_folder(Path::new(HANDOFFS), &[session])?;
        }
        Ok(())
    }

    /// A handoff with this router. Nothing is written unless the router passes its checks.
    pub fn hand_off_with(
        &self,
        session: &Session,
        options: &HandoffOptions,
        router: &str,
        author: &Author,
    ) -> Result<Handoff> {
        let transcript = self.transcript(session, Depth::Everything)?;
        let export = Export::new(session, &transcript, options.shaping);
        let router = Authored::check(router, author, &export).map_err(|faults| {
            Error::refused(format!("nothing was written, as the router has {faults}"))
                .hint("mend it and call again, or leave it out to have one extracted")
        })?;
        self.write_authored(&export, options, &router)
    }

    fn archive_root(&self) -> Option<&Path> {
        self.environment.settings.archive_root.as_deref().filter(|_| !self.is_demo())
    }

    fn real_workspace(&self, session: &Session) -> Option<PathBuf> {
        let cwd = session.cwd.as_ref().filter(|cwd| cwd.is_absolute() && !self.is_demo())?;
        cwd.canonicalize().ok()
    }
}

/// The path with its links followed, as far as it exists. A link that leads nowhere has none.
fn real(path: &Path) -> Option<PathBuf> {
    let existing = path.ancestors().find(|above| above.symlink_metadata().is_ok())?;
    let mut found = existing.canonicalize().ok()?;
    found.extend(path.strip_prefix(existing).ok()?);
    Some(found)
}
