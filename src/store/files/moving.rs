//! What an agent keeps for a folder rather than for one session, and a move does not take along.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::disk;
use crate::store::rewriting::Rewrite;

/// More than this is not notes that an agent wrote.
const MOST_MEMORY_BYTES: u64 = 4 * 1024 * 1024;

/// What has been learnt while the moves of one plan are described.
#[derive(Default)]
pub struct Moving {
    /// Whether a shared file names a folder.
    named: HashMap<(PathBuf, PathBuf), bool>,
    /// The agent's name for each folder that sessions go to, which may be yet to be made.
    pub projects: HashMap<PathBuf, String>,
}

impl Moving {
    /// Says that `what` stays in `file`, if that has the folder's path as a string. A running
    /// agent rewrites such files from memory, so we never do.
    pub fn note_left(&mut self, rewrite: &mut Rewrite, what: &str, file: &Path, folder: &Path) {
        let names_it = || {
            let quoted = serde_json::Value::from(folder.to_string_lossy()).to_string();
            disk::read(file).is_ok_and(|it| memchr::memmem::find(&it, quoted.as_bytes()).is_some())
        };
        if *self.named.entry((file.into(), folder.into())).or_insert_with(names_it) {
            rewrite.note_of_folder(left_behind(what, file));
        }
    }
}

pub fn left_behind(what: &str, place: &Path) -> String {
    format!("left behind: the old folder's {what}, in {}", place.display())
}

/// Copies of the notes in the folder `from`, to go in `to`. The originals stay, as other sessions
/// may use them. Notes that are in `to` already are never mixed with them.
pub fn copy_memory(rewrite: &mut Rewrite, from: &Path, to: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let files_in = |folder: &Path| {
        let found = walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
        found.flatten().filter(|it| !it.file_type().is_dir()).collect::<Vec<_>>()
    };
    let files = files_in(from);
    if from == to || files.is_empty() {
        return Vec::new();
    }
    let bytes: u64 = files.iter().filter_map(|it| Some(it.metadata().ok()?.len())).sum();
    let copy = |file: &walkdir::DirEntry| {
        let is_fit = file.file_type().is_file() && bytes <= MOST_MEMORY_BYTES;
        let content = is_fit.then(|| disk::read(file.path()).ok())??;
        Some((to.join(file.path().strip_prefix(from).ok()?), content))
    };
    let copies: Option<Vec<_>> = files.iter().map(copy).collect();
    let is_copy =
        |(path, bytes): &(PathBuf, Vec<u8>)| disk::read(path).is_ok_and(|it| it == *bytes);
    if copies.as_ref().is_some_and(|copies| copies.iter().all(is_copy)) {
        return Vec::new();
    }
    rewrite.memory_differs(from, to);
    match copies {
        Some(copies) if files_in(to).is_empty() => {
            rewrite
                .note_of_folder(format!("the old folder's memory is copied to {}", to.display()));
            return copies;
        }
        Some(_) => {
            rewrite.note_of_folder(left_behind("memory", from) + ", as the new one has its own")
        }
        None => rewrite.note_of_folder(left_behind("memory", from)),
    }
    Vec::new()
}
