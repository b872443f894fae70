//! Where OpenCode keeps its databases. Builds from other release channels each have their own.

use std::path::{Path, PathBuf};

use crate::session::Environment;
use crate::store::reach;

pub const DATABASE: &str = "opencode.db";
/// The previews of OpenCode 2 wrote this one, and the upgrade copies it into the usual file.
const PREVIEW_CHANNEL: &str = "next";

pub fn data_folder(environment: &Environment) -> PathBuf {
    environment
        .expand(environment.var("XDG_DATA_HOME").unwrap_or("~/.local/share"))
        .join("opencode")
}

/// The database that the user has named, if any.
pub fn named_database(environment: &Environment) -> Option<PathBuf> {
    environment.var("OPENCODE_DB").map(|name| data_folder(environment).join(name))
}

/// "stable", for `opencode-stable.db`.
pub fn channel(database: &Path) -> Option<&str> {
    database.file_name()?.to_str()?.strip_prefix("opencode-")?.strip_suffix(".db")
}

/// The usual one first, and then the last written.
pub fn databases_in(folder: &Path) -> Vec<PathBuf> {
    let usual = Some(folder.join(DATABASE)).filter(|usual| reach::may_exist(usual));
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut others: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    others.retain(|it| channel(it).is_some_and(|name| usual.is_none() || name != PREVIEW_CHANNEL));
    others.sort_by_cached_key(|path| {
        std::cmp::Reverse(path.metadata().and_then(|found| found.modified()).ok())
    });
    usual.into_iter().chain(others).collect()
}

pub fn has_old_layout(folder: &Path, database: &Path) -> bool {
    !reach::may_exist(database) && folder.join("storage/session").is_dir()
}
