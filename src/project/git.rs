//! Finds a folder's repository from the `.git` in or above it.

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::disk;
use crate::session::Remote;

/// A folder that takes longer than this to look at is taken to be on a dead mount.
const PATIENCE: Duration = Duration::from_millis(300);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OnDisk {
    pub exists: bool,
    /// Of a folder that is gone: the repository around the place where it was.
    pub repository: Option<Found>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Found {
    pub root: String,
    pub remote: Option<Remote>,
}

/// Looks at the folders in order, on another thread. The answers end before the first folder that
/// does not answer in time.
pub fn look_at_all(folders: Vec<PathBuf>, home: &Path) -> Vec<OnDisk> {
    let ((sender, answers), home) = (mpsc::channel(), home.to_owned());
    // The thread is never joined, as a call on a dead mount cannot be interrupted.
    let _ = thread::Builder::new()
        .spawn(move || folders.iter().try_for_each(|folder| sender.send(look(folder, &home))));
    std::iter::from_fn(|| answers.recv_timeout(PATIENCE).ok()).collect()
}

pub fn look(folder: &Path, home: &Path) -> OnDisk {
    let mut places = folder.ancestors().filter(|place| place.is_absolute());
    let Some((nearest, real)) = places.find_map(|it| Some((it, it.canonicalize().ok()?))) else {
        return OnDisk::default();
    };
    // A repository of dotfiles must not take in every folder of the home.
    let home = home.canonicalize().unwrap_or_else(|_| home.into());
    let repository = real.ancestors().take_while(|it| !home.starts_with(it)).find_map(repository);
    OnDisk { exists: nearest == folder, repository }
}

/// The repository of which `folder` is a working tree.
fn repository(folder: &Path) -> Option<Found> {
    let entry = folder.join(".git");
    let (root, git) = if entry.is_dir() {
        (folder.to_owned(), entry)
    } else {
        let own = folder.join(disk::read_text(&entry)?.strip_prefix("gitdir:")?.trim());
        match shared_folder(&own) {
            Some(shared) => (main_tree(&shared), shared),
            // A submodule is a repository of its own.
            None => (folder.to_owned(), own),
        }
    };
    let remote = disk::read_text(&git.join("config")).and_then(|config| origin(&config));
    Some(Found { root: root.to_str()?.into(), remote })
}

/// The git folder that a linked worktree shares with the main one, which may be gone.
fn shared_folder(own: &Path) -> Option<PathBuf> {
    let named = disk::read_text(&own.join("commondir")).map(|path| own.join(path.trim()));
    let usual = || own.parent().filter(|it| it.ends_with("worktrees"))?.parent();
    let real = |path: &Path| path.canonicalize().ok();
    named.as_deref().and_then(real).or_else(|| usual().map(|it| real(it).unwrap_or(it.into())))
}

/// The folder around `.git` or `.bare`; a bare `shop.git` stands for itself.
fn main_tree(git: &Path) -> PathBuf {
    let is_hidden = git.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    git.parent().filter(|_| is_hidden).unwrap_or(git).into()
}

fn origin(config: &str) -> Option<Remote> {
    let lines = config.lines().map(str::trim).skip_while(|line| *line != "[remote \"origin\"]");
    let settings = lines.skip(1).take_while(|line| !line.starts_with('['));
    let (_, url) =
        settings.filter_map(|line| line.split_once('=')).find(|(name, _)| name.trim() == "url")?;
    Remote::parse(url)
}
