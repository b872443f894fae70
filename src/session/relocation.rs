//! A folder that has moved.

use std::path::{Path, PathBuf};

use super::{FolderMap, Session, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation<'a> {
    pub from: &'a Path,
    pub to: &'a Path,
}

impl Relocation<'_> {
    /// Where `path` is now, if it was the folder or below it. Whole names are compared, so
    /// `billing-api` is not below `billing`.
    pub fn place(self, path: impl AsRef<Path>) -> Option<PathBuf> {
        let plain = |path: &Path| PathBuf::from(path.to_string_lossy().replace('\\', "/"));
        let below = match is_of_windows(self.from) {
            true => plain(path.as_ref()).strip_prefix(plain(self.from)).ok()?.to_owned(),
            false => path.as_ref().strip_prefix(self.from).ok()?.to_owned(),
        };
        Some(self.to.components().chain(below.components()).collect())
    }

    /// What stages it, as a shell takes it.
    pub fn command(self) -> String {
        let [from, to] = [self.from, self.to].map(|path| {
            let path = text::inert(&path.to_string_lossy()).to_string();
            shlex::try_quote(&path).map_or_else(|_| path.clone(), Into::into)
        });
        format!("librarian move {from} {to}")
    }

    /// The session's folder and where that is now, if it has moved.
    pub fn of(self, session: &Session) -> Option<(&Path, PathBuf)> {
        let old = session.cwd.as_deref()?;
        Some((old, self.place(old)?))
    }
}

/// Whether it starts with a drive, as the folder of a session that was copied from Windows does.
pub fn is_of_windows(path: &Path) -> bool {
    matches!(path.as_os_str().as_encoded_bytes(), [drive, b':', b'\\' | b'/', ..] if drive.is_ascii_alphabetic())
}

/// Where these moves take a path that was written at any time between them.
pub fn after_moves(moves: &[FolderMap], written: PathBuf) -> PathBuf {
    moves.iter().fold(written, |path, step| {
        let has_arrived = step.to.starts_with(&step.from) && path.starts_with(&step.to);
        step.apply(&path).filter(|_| !has_arrived).unwrap_or(path)
    })
}
