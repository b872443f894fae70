//! A folder in which each of an agent's processes says what it has open, in a file named after its
//! process id. The entry follows the process from session to session.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::files::{self, FileState, Root};
use super::process::{self, Process, Program};
use super::tracking::{Flags, Occupant, ProcessTable};
use super::window::Window;
use crate::session::{Activity, Error, Result, SessionId, Time};
use crate::system;

pub struct Registry {
    /// The agent's name, as its makers write it.
    pub title: &'static str,
    pub folder: fn(&Root) -> PathBuf,
    pub program: Program,
    pub flags: Flags,
    /// Whether a process that has not registered may be using the store.
    pub uses: fn(&Process, &Root) -> bool,
}

/// What one file says.
enum Registered {
    Running(u32, SessionId, Option<Activity>),
    /// In a container, where we cannot tell whether it still runs.
    OutOfSight(u32, SessionId),
    Ended,
}

impl Registry {
    /// As `Store::live_signs`.
    pub fn signs(&self, store: &Root) -> HashMap<SessionId, String> {
        let sign = |(pid, id, _)| (id, format!("open in {}, process {pid}", self.title));
        self.running(store).into_iter().map(sign).collect()
    }

    /// The processes that have no entry, and those that are out of sight.
    pub fn windows(&self, store: &Root) -> Result<Vec<Window>> {
        let mut processes = without_launchers(self.program.running(&store.environment)?, &[]);
        let mut windows = Vec::new();
        for registered in read(&(self.folder)(store))? {
            match registered? {
                Registered::Running(pid, ..) => processes.retain(|it| it.pid != pid),
                Registered::OutOfSight(pid, id) => {
                    windows.push(Window { pid, ids: [id].into(), ..Window::default() });
                }
                Registered::Ended => {}
            }
        }
        processes.retain(|process| (self.uses)(process, store));
        windows.extend(processes.iter().map(|process| Window {
            picker: process.picker(),
            since: Some(process.started),
            ..process.window()
        }));
        Ok(windows)
    }

    /// As `Tracking::occupants`.
    pub fn occupants(&self, store: &Root, table: &ProcessTable) -> Vec<Occupant> {
        let entries = self.running(store);
        let pids = Vec::from_iter(entries.iter().map(|(pid, ..)| *pid));
        let occupant = |process: Process| {
            let own = Vec::from_iter(entries.iter().filter(|(pid, ..)| *pid == process.pid));
            (!own.is_empty() || (self.uses)(&process, store)).then(|| Occupant {
                holds: own.iter().map(|(_, id, _)| id.clone()).collect(),
                activity: own.iter().find_map(|(.., activity)| *activity),
                ..self.flags.occupant(process)
            })
        };
        let processes = table.find(&self.program, &pids, &store.environment);
        without_launchers(processes, &pids).into_iter().filter_map(occupant).collect()
    }

    /// What cannot be read is no firm sign. [`Self::windows`] reports it.
    fn running(&self, store: &Root) -> Vec<(u32, SessionId, Option<Activity>)> {
        let running = |registered| match registered {
            Registered::Running(pid, id, activity) => Some((pid, id, activity)),
            Registered::OutOfSight(..) | Registered::Ended => None,
        };
        let entries = read(&(self.folder)(store)).unwrap_or_default();
        entries.into_iter().flatten().filter_map(running).collect()
    }
}

/// An agent may start itself again with other options for its interpreter, and then only wait.
/// A process that has registered has a session of its own, whatever it has started.
fn without_launchers(mut processes: Vec<Process>, registered: &[u32]) -> Vec<Process> {
    let is_launcher = |it: &&Process| {
        let is_started = |child: &Process| child.parent == Some(it.pid);
        processes.iter().any(|child| is_started(child) && child.arguments == it.arguments)
    };
    let launchers: HashSet<u32> = processes.iter().filter(is_launcher).map(|it| it.pid).collect();
    processes.retain(|it| registered.contains(&it.pid) || !launchers.contains(&it.pid));
    processes
}

fn read(folder: &Path) -> Result<Vec<Result<Registered>>> {
    let entries = files::entries(folder).map_err(|cause| Error::file("read", folder, &cause))?;
    // The keys that lie beside these files are never opened.
    let read = |(name, entry): &(String, std::fs::DirEntry)| {
        // A process with several sessions has a file `PID-SLOT.json` for each.
        let named = name.strip_suffix(".json")?.split('-').next()?.parse().ok();
        let written = FileState::of_entry(entry).ok().flatten().map(|state| state.modified);
        Some(match files::read_sign(&entry.path()) {
            Ok(entry) => Ok(registered(&entry, written)),
            Err(error) if named.is_some_and(process::exists) => Err(error),
            Err(_) => Ok(Registered::Ended),
        })
    };
    Ok(entries.iter().filter_map(read).collect())
}

fn registered(entry: &Value, written: Option<Time>) -> Registered {
    let pid = entry["pid"].as_u64().and_then(|pid| u32::try_from(pid).ok());
    match pid.zip(entry["sessionId"].as_str()) {
        Some((pid, id)) if is_running(pid, &entry["procStart"], written) => {
            let activity = match entry["status"].as_str() {
                Some("busy") => Some(Activity::Working),
                Some("idle" | "waiting") => Some(Activity::Waiting),
                _ => None,
            };
            Registered::Running(pid, id.into(), activity)
        }
        Some((pid, id)) if is_elsewhere(entry) => Registered::OutOfSight(pid, id.into()),
        Some(_) | None => Registered::Ended,
    }
}

/// Whether the entry names another namespace of process ids than ours.
fn is_elsewhere(entry: &Value) -> bool {
    let numbered = entry["pidNs"].as_u64().map(|number| format!("pid:[{number}]"));
    let named = entry["pidDomain"].as_str().filter(|domain| domain.contains("pid:["));
    named
        .or(numbered.as_deref())
        .is_some_and(|theirs| !system::pid_namespace().is_some_and(|ours| theirs.ends_with(&ours)))
}

/// Whether the process exists, and is no later one that took its number.
/// `start` is in ticks since the boot, and may come after the boot's id and a colon.
fn is_running(pid: u32, start: &Value, written: Option<Time>) -> bool {
    // A date, as macOS gives, has spaces.
    let ticks = start.as_str().filter(|it| !it.contains(' ')).and_then(|it| it.rsplit(':').next());
    let told = start.as_u64().or_else(|| ticks?.parse().ok());
    process::exists(pid.into()) && !system::is_later_process(pid, told, written)
}
