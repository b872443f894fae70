//! Where OpenCode keeps its databases. Builds from other release channels each have their own.

use std::path::{Path, PathBuf};

use crate::session::{Environment, Order};
use crate::store::reach;

pub const DATABASE: &str = "opencode.db";
/// Any other name may be the user's backup. `next` is left out: the previews of OpenCode 2 wrote
/// that file, and the upgrade copies it into the usual one.
const CHANNELS: [&str; 6] = ["latest", "prod", "beta", "dev", "local", "stable"];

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

/// Every `opencode-*.db`, the last written first.
pub fn named_like_channels(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    files.retain(|file| channel(file).is_some());
    files.order_by_key(|path| {
        std::cmp::Reverse(path.metadata().and_then(|found| found.modified()).ok())
    });
    files
}

/// The usual one and then those of release channels. Without the usual one, the last written, as
/// a build may call its channel anything.
pub fn databases_in(folder: &Path) -> Vec<PathBuf> {
    let (usual, others) = (folder.join(DATABASE), named_like_channels(folder).into_iter());
    if !reach::may_exist(&usual) {
        return others.take(1).collect();
    }
    let channels = others.filter(|it| channel(it).is_some_and(|name| CHANNELS.contains(&name)));
    [usual].into_iter().chain(channels).collect()
}

pub fn has_old_layout(folder: &Path, database: &Path) -> bool {
    !reach::may_exist(database) && folder.join("storage/session").is_dir()
}
