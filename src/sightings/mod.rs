//! Which session each agent process had open: one small file for each, in the data folder.
//!
//! Hooks write these while their agent waits, so nothing here takes a lock or syncs.

mod sighting;
mod stops;

use std::fs;
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::sighting::{End, EndCause, Sighting, Source, StoreClue, TmuxPane};
pub use self::stops::last_stop;
use crate::disk::{self, Draft};
use crate::session::{DAY, Environment, Error, HOUR, MINUTE, Order, Result, Time};
use crate::system::ProcessId;

const VERSION: u32 = 1;
const MOST_EARLIER: usize = 8;
/// How long the sighting of a process that has stopped is kept, and how many such are.
const LIFE: Duration = DAY.saturating_mul(30);
const MOST_STOPPED: usize = 100;

pub struct Sightings {
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

#[derive(Deserialize)]
struct Anything {}

impl Sightings {
    pub fn new(environment: &Environment) -> Self {
        Self { folder: environment.data.join("sightings") }
    }

    /// Newest first. Files that are damaged, or of a newer version, are passed over.
    pub fn all(&self) -> Vec<Sighting> {
        let files = self.files().filter(|path| path.extension().is_some_and(|it| it == "json"));
        let mut all: Vec<_> = files.filter_map(|path| read(&path)).collect();
        all.order_by_key(|it| std::cmp::Reverse((it.time, it.process.started, it.process.pid)));
        all
    }

    pub fn of(&self, process: &ProcessId) -> Option<Sighting> {
        read(&self.path(process))
    }

    /// Replaces what was known of its process.
    pub fn write(&self, sighting: &Sighting) -> Result<()> {
        let path = self.path(&sighting.process);
        if is_newer(&path) {
            return Ok(());
        }
        let known =
            read(&path).into_iter().flat_map(|it| [it.session].into_iter().chain(it.earlier));
        let earlier = known.filter(|id| *id != sighting.session).take(MOST_EARLIER).collect();
        let sighting = &Sighting { earlier, ..sighting.clone() };
        let write = || {
            let json = serde_json::to_vec(&Versioned { version: VERSION, content: sighting })?;
            fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
            let mut draft = Draft::in_folder(&self.folder)?.synced(false);
            draft.file().write_all(&json)?;
            draft.replace(&path)
        };
        write().map_err(|cause| Error::file("write", &path, &cause))
    }

    /// Writes what we saw ourselves, unless it adds nothing or a hook has just said otherwise.
    pub fn note(&self, seen: &Sighting) -> Result<()> {
        match self.of(&seen.process) {
            None => self.write(seen),
            Some(known) => {
                let is_recent = seen.time.since(known.last_time()) < MINUTE;
                let is_same = known.session == seen.session && known.end.is_none();
                let adds_pane = known.tmux.is_none() && seen.tmux.is_some();
                if is_same && (adds_pane || !is_recent) {
                    let tmux = known.tmux.clone().or_else(|| seen.tmux.clone());
                    self.write(&Sighting { time: seen.time, tmux, ..known })
                } else if is_same || (is_recent && known.source == Source::Hook) {
                    Ok(())
                } else {
                    self.write(seen)
                }
            }
        }
    }

    /// Removes old sightings, and records as quit those whose tmux server has outlived them: once
    /// the server has stopped too, that can no longer be told.
    pub fn prune(&self, now: Time) {
        let stopped = self.all().into_iter().filter(|it| !it.process.is_running());
        for (newer, sighting) in stopped.enumerate() {
            if newer >= MOST_STOPPED || now.since(sighting.last_time()) > LIFE {
                let _ = fs::remove_file(self.path(&sighting.process));
            } else if sighting.end.is_none_or(|end| is_long_interrupted(end, now))
                && sighting.tmux.as_ref().is_some_and(|tmux| tmux.server.is_running())
            {
                let time = sighting.last_time();
                let end = Some(End { time, cause: EndCause::Quit });
                let _ = self.write(&Sighting { end, ..sighting });
            }
        }
        // Drafts of writers that were killed, and files that a power cut has emptied.
        for path in self.files() {
            let Ok(found) = path.metadata() else { continue };
            let is_old = found.modified().is_ok_and(|it| it.elapsed().is_ok_and(|age| age > HOUR));
            if is_old && (found.len() == 0 || path.extension().is_some_and(|it| it == "tmp")) {
                let _ = fs::remove_file(path);
            }
        }
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> + use<> {
        self.folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
    }

    fn path(&self, process: &ProcessId) -> PathBuf {
        let scope = format!("{} {}", process.scope.boot, process.scope.namespace);
        let scope = blake3::hash(scope.as_bytes()).to_hex();
        self.folder.join(format!("{}-{}-{}.json", process.pid, process.started, &scope[..12]))
    }
}

/// When the machine shuts down, tmux may outlive its agents for a moment.
fn is_long_interrupted(end: End, now: Time) -> bool {
    end.cause == EndCause::Interrupted && now.since(end.time) > Duration::from_secs(10)
}

fn read(path: &Path) -> Option<Sighting> {
    let file: Versioned<Sighting> = serde_json::from_slice(&disk::read(path).ok()?).ok()?;
    (file.version == VERSION).then_some(file.content)
}

fn is_newer(path: &Path) -> bool {
    let json = disk::read(path).unwrap_or_default();
    serde_json::from_slice::<Versioned<Anything>>(&json).is_ok_and(|file| file.version > VERSION)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::system::Running;

    fn ours(session: &str, time: Time) -> Sighting {
        Sighting::new(&Running::of(std::process::id()).unwrap(), "kite", session.into(), time)
    }

    #[test]
    fn old_sightings_go_unless_they_run_or_are_of_a_newer_version() {
        let home = tempfile::tempdir().unwrap();
        let sightings = Sightings::new(&Environment::scratch(home.path(), Time(0)));
        let running = ours("a", Time(0));
        let [mut stopped, mut newer] = [running.clone(), running.clone()];
        stopped.process.started += 1;
        newer.process.started += 2;
        sightings.write(&running).unwrap();
        sightings.write(&stopped).unwrap();
        let path = sightings.path(&newer.process);
        fs::write(&path, r#"{"version":2}"#).unwrap();
        sightings.write(&newer).unwrap();
        sightings.prune(Time(0).plus(LIFE));
        assert_eq!(sightings.all(), [stopped, running.clone()]);
        sightings.prune(Time(1).plus(LIFE));
        assert_eq!(sightings.all(), [running]);
        assert_eq!(fs::read(path).unwrap(), br#"{"version":2}"#);
    }

    #[test]
    fn what_we_see_does_not_undo_what_a_hook_has_just_said() {
        let home = tempfile::tempdir().unwrap();
        let sightings = Sightings::new(&Environment::scratch(home.path(), Time(0)));
        let told = Sighting { source: Source::Hook, ..ours("a", Time(0)) };
        sightings.write(&told).unwrap();
        sightings.note(&ours("b", Time(1))).unwrap();
        assert_eq!(sightings.all(), [told]);
        let later = ours("b", Time(0).plus(MINUTE));
        sightings.note(&later).unwrap();
        assert_eq!(sightings.all(), [Sighting { earlier: vec!["a".into()], ..later }]);
    }
}
