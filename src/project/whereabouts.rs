//! Guesses where a folder that is gone has been moved to.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::git;
use crate::session::{Remote, Time};

/// Of the files that a session touched, this many are looked for.
const MOST_FILES: usize = 30;
/// Of the folders in one folder, this many are looked at.
const MOST_NEIGHBOURS: usize = 500;
/// A shorter name is part of too many others, unless it is a whole word of theirs.
const SHORTEST_NAME: usize = 4;

/// What is known of a session whose folder is gone.
pub struct Orphan<'a> {
    pub cwd: &'a Path,
    pub remote: Option<&'a Remote>,
    /// Whole paths of the files that it read or changed.
    pub files: &'a [PathBuf],
    pub last_active: Time,
}

pub struct Guess {
    pub from: PathBuf,
    pub to: PathBuf,
    /// A phrase: "that has the same git remote".
    pub why: String,
}

/// The evidence for one guess, the strongest kind first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Signs {
    has_remote: bool,
    has_files: bool,
    has_name: bool,
    has_like_name: bool,
}

/// The one folder that the evidence favours above all others, if there is one. `used` are the
/// folders of other sessions, each with the time at which one of those began.
pub fn guess(
    orphan: &Orphan<'_>,
    used: &[(&Path, Time)],
    here: &Path,
    home: &Path,
) -> Option<Guess> {
    let missing: Vec<&Path> = orphan.cwd.ancestors().take_while(|it| !it.exists()).collect();
    let nearest = missing.last()?.parent()?;
    let mut places: BTreeSet<PathBuf> = folders_in(nearest).collect();
    // A folder that was put into one of its neighbours.
    let name = missing.last()?.file_name()?;
    places.extend(folders_in(nearest).map(|it| it.join(name)));
    places.extend(here.ancestors().map(Into::into));
    places.extend(used.iter().map(|(folder, _)| folder.into()));
    places.retain(|it| !home.starts_with(it) && !nearest.starts_with(it) && it.is_dir());
    let places: BTreeSet<PathBuf> = places.iter().filter_map(|it| it.canonicalize().ok()).collect();

    let mut found = Vec::new();
    // The outermost folder first, as that takes the most sessions along.
    for &from in missing.iter().rev() {
        let below = orphan.cwd.strip_prefix(from).ok()?;
        let files = orphan.files.iter().filter_map(|file| file.strip_prefix(from).ok());
        let files: Vec<&Path> =
            files.filter(|it| it.file_name().is_some()).take(MOST_FILES).collect();
        for to in places.iter().filter(|to| to.join(below).is_dir()) {
            let present = files.iter().filter(|file| to.join(file).exists()).count();
            let signs = weigh(orphan, (from, to), (present, files.len()), used, home);
            let why = match signs {
                Signs { has_remote: true, .. } => "that has the same git remote".into(),
                Signs { has_files: true, .. } => {
                    format!(
                        "{present} of the {} files that the session used are there",
                        files.len()
                    )
                }
                Signs { has_name: true, .. } => "that has the same name".into(),
                Signs { has_like_name: true, .. } => {
                    "that is its only neighbour with a similar name".into()
                }
                _ => continue,
            };
            found.push((signs, to.join(below), Guess { from: from.into(), to: to.clone(), why }));
        }
    }
    let best = found.iter().map(|(signs, ..)| *signs).max()?;
    let mut equals = found.into_iter().filter(|(signs, ..)| *signs == best);
    let (_, cwd, guess) = equals.next()?;
    equals.all(|(_, other, _)| other == cwd).then_some(guess)
}

fn weigh(
    orphan: &Orphan<'_>,
    (from, to): (&Path, &Path),
    (present, files): (usize, usize),
    used: &[(&Path, Time)],
    home: &Path,
) -> Signs {
    let repository = orphan.remote.and_then(|_| git::look(to, home).repository);
    let remote = repository.as_ref().and_then(|it| it.remote.as_ref());
    let is_top = repository.as_ref().is_some_and(|it| Path::new(&it.root) == to);
    let has_remote = is_top && remote == orphan.remote;
    let is_refuted = (remote.is_some() && remote != orphan.remote) || (files > 0 && present == 0);
    if is_refuted && !has_remote {
        return Signs::default();
    }
    let first_used = used.iter().filter(|(folder, _)| folder.starts_with(to)).map(|it| it.1).min();
    // A folder that was in use beside the session's own is not that folder.
    let is_later = first_used.is_none_or(|first| first > orphan.last_active);
    let [old, new] =
        [from, to].map(|it| it.file_name().unwrap_or_default().to_string_lossy().to_lowercase());
    Signs {
        has_remote,
        has_files: is_later && present >= 2 && present * 3 >= files * 2,
        has_name: is_later && old == new,
        has_like_name: first_used.is_none()
            && from.parent() == to.parent()
            && (is_part(&old, &new) || is_part(&new, &old))
            && may_be_renamed(to, orphan.last_active),
    }
}

fn is_part(part: &str, name: &str) -> bool {
    match part.len() {
        SHORTEST_NAME.. => name.contains(part),
        _ => name.split(|c: char| !c.is_alphanumeric()).any(|word| word == part),
    }
}

/// A project has something in it, and renaming a folder sets its time of change.
fn may_be_renamed(folder: &Path, since: Time) -> bool {
    folder.read_dir().is_ok_and(|mut entries| entries.next().is_some())
        && folder.metadata().is_ok_and(|it| it.ctime() >= since.0 / 1_000_000)
}

fn folders_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let open = entries.filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
    open.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()))
        .map(|it| it.path())
        .take(MOST_NEIGHBOURS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_has_not_changed_since_the_session_was_not_renamed() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("notes.md"), "").unwrap();
        let changed = folder.path().metadata().unwrap().ctime();
        let since = |seconds: i64| may_be_renamed(folder.path(), Time(seconds * 1_000_000));
        assert_eq!([changed - 60, changed + 60].map(since), [true, false]);
    }
}
