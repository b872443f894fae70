//! Protects an agent's configuration from the way in which the agent itself saves it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{NAME, Setup, syntax, words};
use crate::disk;
use crate::session::{Error, Result, secrets, text};

/// What the agent's `mcp` commands do to the rest of its file.
#[derive(Clone, Copy)]
pub enum Saving {
    KeepsTheRest,
    /// They write it anew from what the agent read: no comments, and nothing at all if it could not
    /// parse the file. The top-level keys in `moves` go under another key.
    Rewrites {
        moves: &'static [&'static str],
    },
}

impl Setup {
    /// Where the file is copied first, if the agent rewrites it and no earlier copy is the same.
    pub fn copy(&self) -> Option<PathBuf> {
        let Saving::Rewrites { .. } = self.saving else { return None };
        let file = self.file();
        let bytes = disk::read(&file).ok().filter(|bytes| !bytes.is_empty())?;
        let endings = (2..).map(|number| format!("before-{NAME}-{number}"));
        std::iter::once(format!("before-{NAME}"))
            .chain(endings)
            .map(|ending| file.with_added_extension(ending))
            .take_while(|copy| !disk::read(copy).is_ok_and(|copied| copied == bytes))
            .find(|copy| copy.symlink_metadata().is_err())
    }

    /// Puts `source` back, and fails, if the agent has saved the file without one of its settings.
    pub(super) fn require_settings_of(&self, source: &str) -> Result<()> {
        let Saving::Rewrites { moves } = self.saving else { return Ok(()) };
        let file = self.file();
        let keys = |mut settings: Value| -> Vec<String> {
            for table in self.tables {
                let servers = settings.get_mut(table).and_then(Value::as_object_mut);
                servers.map(|servers| servers.remove(NAME));
            }
            let settings = syntax::without_empty_parts(settings).unwrap_or_default();
            settings.as_object().into_iter().flatten().map(|(key, _)| key.clone()).collect()
        };
        let (before, after) =
            (keys(self.syntax.parse(&file, source)?), keys(self.syntax.read(&file)?));
        let is_lost = |key: &&String| !after.contains(key) && !moves.contains(&key.as_str());
        let Some(lost) = before.iter().find(is_lost) else { return Ok(()) };
        // Even if it is read-only, since that did not stop the agent.
        syntax::overwrite(&file, source).map_err(|error| {
            error.hint(format!("it has lost settings: take them from its before-{NAME} copy"))
        })?;
        Err(Error::failed(format!(
            "{} saved {} without its setting {}, so the file was put back as it was",
            self.program[0],
            file.display(),
            text::quoted(&secrets::mask(lost).0)
        ))
        .hint(format!(
            "it probably cannot parse the file; `{}` should say why",
            self.command(words(&["mcp", "list"])).line()
        )))
    }
}

/// Gemini CLI saves by replacing its file, which would cut a link to a folder of dotfiles, and
/// open a private file to everyone.
pub fn keeping_link_and_mode<T>(file: &Path, run: impl FnOnce() -> T) -> Result<T> {
    let link = file.read_link().ok().zip(file.canonicalize().ok());
    let mode = file.metadata().map(|found| found.permissions());
    // A link to a read-only file cannot both stay and take the change.
    let is_frozen = link.as_ref().is_some_and(|(_, real)| !disk::is_writable(real));
    let outcome = run();
    if is_frozen {
        return Ok(outcome);
    }
    let failed = |cause| Error::file("restore", file, &cause);
    if let Some((target, real)) = link.filter(|_| file.is_file() && !file.is_symlink()) {
        syntax::save(&real, &syntax::source(file)?)?;
        fs::remove_file(file).and_then(|()| symlink(target, file)).map_err(failed)?;
    }
    if let (Ok(old), Ok(new)) = (mode, file.metadata())
        && old != new.permissions()
    {
        fs::set_permissions(file, old).map_err(failed)?;
    }
    Ok(outcome)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_file_that_the_agent_replaces_keeps_its_link_and_its_mode() {
        let folder = tempfile::tempdir().unwrap();
        let [link, real, draft] = ["link", "real", "draft"].map(|name| folder.path().join(name));
        disk::create(&real, b"old").unwrap();
        symlink("real", &link).unwrap();
        for (file, text) in [(&link, "through the link"), (&real, "in place")] {
            let replace = || fs::write(&draft, text).and_then(|()| fs::rename(&draft, file));
            keeping_link_and_mode(file, replace).unwrap().unwrap();
            assert!(link.is_symlink());
            assert_eq!(fs::read_to_string(&real).unwrap(), text);
            assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        }
    }
}
