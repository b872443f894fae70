//! Finds the secrets in all that an agent stores of a session, and describes their replacement.
//! Both go by the session's capture, and by what [`Traces`] adds to that.

mod json;
mod keyring;
mod redaction;
mod scanning;
mod texts;
mod windows;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use self::keyring::Keyring;
pub(super) use self::redaction::describe;
pub use self::scanning::{Found, Scanner};
pub use self::windows::{bytes_hold, file_holds};
use super::files;

/// Where a store keeps the text of sessions outside their captures. A place need not exist.
#[derive(Default)]
pub struct Traces {
    pub files: BTreeMap<PathBuf, FileKind>,
    pub rows: Vec<SharedRows>,
    /// The folder of the captured databases, if the store's path is neither that nor the database.
    pub database_folder: Option<PathBuf>,
    /// Other records point into its files by offset, so a marker must be as long as its secret.
    pub keeps_offsets: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    /// JSON records, each of which names its session in this member.
    Owned(&'static str),
    /// It does not say whose text is whose, so a secret is replaced throughout.
    Mixed,
    /// Settings or notes, which may need the secret. The dry run names it, and it is left alone.
    Foreign,
}

/// The rows, in any table of a database, whose `column` holds a session's id after a prefix.
pub struct SharedRows {
    pub database: PathBuf,
    pub column: &'static str,
    pub prefixes: &'static [&'static str],
}

impl Traces {
    pub fn file(mut self, path: PathBuf, kind: FileKind) -> Self {
        self.files.entry(path).or_insert(kind);
        self
    }

    /// Every file directly in `folder` that has not been named yet.
    pub fn folder(self, folder: &Path, kind: FileKind) -> Self {
        paths_in(folder).filter(|path| path.is_file()).fold(self, |all, path| all.file(path, kind))
    }
}

/// What a folder holds, if it can be read.
pub fn paths_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    files::entries(folder).unwrap_or_default().into_iter().map(|(_, entry)| entry.path())
}
