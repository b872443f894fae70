//! Tells a folder that is gone from one that is only out of reach.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use parking_lot::Mutex;

use crate::session::is_of_windows;

/// A folder that takes longer than this to look at is taken to be on a dead mount.
const PATIENCE: Duration = Duration::from_secs(2);
/// Where disks appear while they are plugged in.
const MOUNTS: [&str; 4] = ["/Volumes", "/mnt", "/media", "/run/media"];

/// The answers so far. Each folder is looked for once.
#[derive(Clone, Debug, Default)]
pub struct Absences(Arc<Mutex<Answers>>);

#[derive(Debug, Default)]
struct Answers {
    /// Whether each is gone, if that can be told.
    gone: HashMap<PathBuf, Option<bool>>,
    silent: Vec<PathBuf>,
}

/// Any two answer alike.
impl PartialEq for Absences {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Absences {
    /// False for a folder of which that cannot be told.
    pub fn is_gone(&self, folder: &Path) -> bool {
        self.ask(folder) == Some(true)
    }

    pub fn is_there(&self, folder: &Path) -> bool {
        self.ask(folder) == Some(false)
    }

    fn ask(&self, folder: &Path) -> Option<bool> {
        let mut answers = self.0.lock();
        if let Some(&is_gone) = answers.gone.get(folder) {
            return is_gone;
        }
        if answers.silent.iter().any(|silent| may_share_a_mount(silent, folder)) {
            return None;
        }
        let ((sender, answer), asked) = (mpsc::channel(), folder.to_owned());
        // The thread is never joined, as a call on a dead mount cannot be interrupted.
        let _ = std::thread::Builder::new().spawn(move || sender.send(look(&asked)));
        let is_gone = answer.recv_timeout(PATIENCE).unwrap_or_else(|_| {
            answers.silent.push(folder.into());
            None
        });
        answers.gone.insert(folder.into(), is_gone);
        is_gone
    }
}

/// Whether both lie below one folder such as `/mnt/nas`. Asking which mount they are on could hang.
pub fn may_share_a_mount(one: &Path, other: &Path) -> bool {
    one.components().take(3).eq(other.components().take(3))
}

fn look(folder: &Path) -> Option<bool> {
    if folder.is_relative() {
        return is_of_windows(folder).then_some(true);
    }
    for place in folder.ancestors() {
        match place.symlink_metadata() {
            Err(cause)
                if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
            Err(_) => return None,
            // A link to nothing may lead to a disk that is unplugged.
            Ok(_) if !place.exists() => return None,
            Ok(_) if place == folder => return Some(!folder.is_dir()),
            Ok(_) => return (!may_be_unplugged(place)).then_some(true),
        }
    }
    None
}

/// Whether what is missing below this folder may be a disk: `/Volumes`, `/media/USER`, or an empty
/// `/mnt/disk`.
fn may_be_unplugged(nearest: &Path) -> bool {
    let is_empty = || nearest.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    MOUNTS.iter().any(|mounts| {
        let is_within = nearest.parent() == Some(Path::new(mounts));
        nearest == Path::new(mounts) || (is_within && (mounts.ends_with("media") || is_empty()))
    })
}
