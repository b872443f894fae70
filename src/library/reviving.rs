//! Resuming a session that only the vault has: it is first restored, as a commit of its own.

use std::sync::Arc;

use super::{Launch, Library};
use crate::session::{Error, FolderMap, Result, Session, text};
use crate::store::Access;

impl Library {
    /// The session as its agent has it, and what the user should hear. Nothing is restored for an
    /// agent that could not then be started on it.
    pub fn revive(
        &self,
        session: &Session,
        map: &[FolderMap],
    ) -> Result<(Arc<Session>, Vec<String>)> {
        if session.vaulted.is_none() {
            return Ok((Arc::new(session.clone()), Vec::new()));
        }
        self.environment.require_real()?;
        let (change, label) = (self.restoring(session, map)?, text::quoted(session.label()));
        let agent = Launch {
            argv: self.environment.command(session.key.store.agent()),
            ..Launch::default()
        };
        agent.require_program(&self.environment).map_err(|error| {
            error.hint(format!(
                "install it first; `librarian show {}` reads the session",
                session.key
            ))
        })?;
        let cwd = change.vault.iter().flat_map(|it| &it.map).map(|map| &map.to).next();
        if let Some(gone) =
            cwd.filter(|cwd| !cwd.is_dir() && self.needs_folder(session) == Ok(true))
        {
            let gone = gone.display();
            return Err(Error::not_found(format!(
                "{label} was not restored, as its folder {gone} is not here"
            ))
            .hint(format!("make that folder, or name another with `--map {gone}=NEW`")));
        }
        let made = self.commit_one(&self.dry_run_of(change)?)?;
        let commit = made.commit.map(|number| format!(", as commit {number}")).unwrap_or_default();
        let detail =
            if made.detail.is_empty() { String::new() } else { format!(": {}", made.detail) };
        let restored = format!("restored {label} from the vault{commit}{detail}");
        Ok((made.session, [vec![restored], made.notes].concat()))
    }

    /// The agent's own command would not find the session, so this is the one that restores it first.
    pub fn reviving_command(
        &self,
        session: &Session,
        map: &[FolderMap],
        extra: &[String],
    ) -> Result<Launch> {
        self.environment.require_real()?;
        let store = self.store(&session.key.store)?;
        let mut argv = vec!["librarian".to_owned()];
        let is_unusual = |name: &&str| {
            store.access() == Access::OtherProfile || self.given.1.profile.as_deref() == Some(name)
        };
        argv.extend(
            store
                .id()
                .profile()
                .filter(is_unusual)
                .into_iter()
                .flat_map(|name| ["-p".into(), name.into()]),
        );
        argv.extend(["resume".into(), session.key.to_string()]);
        argv.extend(
            map.iter().map(|it| format!("--map={}={}", it.from.display(), it.to.display())),
        );
        argv.extend(
            (!extra.is_empty()).then(|| "--".into()).into_iter().chain(extra.iter().cloned()),
        );
        let notes = vec![
            "it is only in the vault, so this command restores it and then starts its agent".into(),
        ];
        Ok(Launch { argv, notes, ..Launch::default() })
    }
}
