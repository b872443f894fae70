//! The vault: keeping sessions, giving them back, sharing them, and forgetting them.

mod damage;
mod forgetting;
mod frozen;
mod keeping;
mod machines;
mod real;
mod resuming;
mod showing;
mod stores;

use std::fs;
use std::path::{Path, PathBuf};

use crate::claude::Chat;
use crate::claude::common::write;
use crate::support::{Home, files_under};

/// A home whose vault is on, with a session that has a sub-agent and a tool's saved output.
pub fn kept() -> (Home, Chat) {
    let home = Home::new();
    let mut chat = Chat::begun(&home, 1);
    chat.title("Kiln").sub_agent("delegated");
    write(&chat.side("tool-results/1.txt"), "a long output");
    home.ok(&["vault", "on"]);
    (home, chat)
}

/// Removes a session as its agent's sweep does.
pub fn sweep(chat: &Chat) {
    fs::remove_file(&chat.log.path).unwrap();
    let _ = fs::remove_dir_all(chat.log.path.with_extension(""));
}

pub fn files(vault: &Path, extension: &str) -> Vec<PathBuf> {
    let mut files = files_under(vault);
    files.retain(|file| file.extension().is_some_and(|it| it == extension));
    files
}

pub fn size(vault: &Path) -> u64 {
    files_under(vault).iter().map(|file| file.metadata().unwrap().len()).sum()
}

/// Whether any file below the folder has these words, compressed or not.
pub fn mentions(folder: &Path, words: &str) -> bool {
    files_under(folder).iter().any(|file| {
        let bytes = fs::read(file).unwrap();
        let plain = zstd::decode_all(&bytes[..]).unwrap_or(bytes);
        memchr::memmem::find(&plain, words.as_bytes()).is_some()
    })
}

/// Text that does not compress, the same for the same seed.
pub fn noise(seed: u64, length: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    std::iter::repeat_with(|| random.alphanumeric()).take(length).collect()
}
