//! The sessions that a running Claude Code has registered, and the windows that have not.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;

use super::Claude;
use crate::disk;
use crate::session::{Activity, Error, Result, SessionId, Window};
use crate::store::files::{self, Root};
use crate::store::process::{self, Process, Program};
use crate::store::tracking::{Flags, Occupant, ProcessTable, Start, Tracking};

pub const FOLDER: &str = "sessions";

const PROGRAM: Program = Program {
    names: &["claude"],
    paths: &["/claude-code/cli.js", "/claude/versions/"],
    other_commands: "agents attach auth daemon doctor gateway install logs mcp plugin plugins \
        setup-token update --chrome-native-host --ripgrep",
};

const FLAGS: Flags = Flags { resume: "", obscure: "", headless: "-p --print" };

/// A file of the registry.
enum Registered {
    Running(i64, SessionId, Option<Activity>),
    /// In a container, where we cannot tell whether it still runs.
    OutOfSight(i64, SessionId),
    Ended,
}

pub fn signs(root: &Path) -> HashMap<SessionId, String> {
    // What cannot be read is no firm sign. `windows` reports it.
    let registered = registry(root).unwrap_or_default().into_iter().flatten();
    let sign = |registered| match registered {
        Registered::Running(pid, id, _) => {
            Some((id, format!("open in Claude Code, process {pid}")))
        }
        Registered::OutOfSight(..) | Registered::Ended => None,
    };
    registered.filter_map(sign).collect()
}

/// A process's entry follows it from session to session. Early releases make none.
pub fn windows(root: &Root) -> Result<Vec<Window>> {
    let (mut processes, mut windows) = (PROGRAM.running(&root.environment)?, Vec::new());
    for registered in registry(&root.path)? {
        match registered? {
            Registered::Running(pid, ..) => processes.retain(|it| i64::from(it.pid) != pid),
            Registered::OutOfSight(pid, id) => {
                let pid = pid.try_into().unwrap_or_default();
                windows.push(Window { pid, ids: [id].into(), ..Window::default() });
            }
            Registered::Ended => {}
        }
    }
    processes.retain(|process| uses(process, root));
    windows.extend(processes.iter().map(|process| Window {
        picker: process.picker(),
        since: Some(process.started),
        ..process.window()
    }));
    Ok(windows)
}

fn uses(process: &Process, root: &Root) -> bool {
    process.uses(&root.path, |theirs| Some(super::root(theirs)))
}

impl Tracking for Claude {
    fn occupants(&self, table: &ProcessTable) -> Vec<Occupant> {
        let running = |registered| match registered {
            Registered::Running(pid, id, activity) => Some((pid.try_into().ok()?, (id, activity))),
            Registered::OutOfSight(..) | Registered::Ended => None,
        };
        let entries = registry(&self.0.path).unwrap_or_default().into_iter().flatten();
        let mut entries: HashMap<u32, _> = entries.filter_map(running).collect();
        let pids: Vec<_> = entries.keys().copied().collect();
        let occupant = |process: Process| {
            let (id, activity) = entries.remove(&process.pid).unzip();
            (id.is_some() || uses(&process, &self.0)).then(|| Occupant {
                holds: Vec::from_iter(id),
                activity: activity.flatten(),
                // Some releases give a resumed session a new id.
                start: Start::Unknown,
                ..FLAGS.occupant(process)
            })
        };
        table.find(&PROGRAM, &pids, &self.0.environment).into_iter().filter_map(occupant).collect()
    }

    fn hook_tells_every_switch(&self) -> bool {
        true
    }
}

fn registry(root: &Path) -> Result<Vec<Result<Registered>>> {
    let folder = root.join(FOLDER);
    let entries = files::entries(&folder).map_err(|cause| Error::file("read", &folder, &cause))?;
    // The keys that lie beside these files are never opened.
    let read = |(name, entry): &(String, std::fs::DirEntry)| {
        let named = name.strip_suffix(".json")?.parse().ok();
        Some(match files::read_sign(&entry.path()) {
            Ok(entry) => Ok(registered(&entry)),
            Err(error) if named.is_some_and(process::exists) => Err(error),
            Err(_) => Ok(Registered::Ended),
        })
    };
    Ok(entries.iter().filter_map(read).collect())
}

fn registered(entry: &Value) -> Registered {
    let is_elsewhere = |domain: &str| {
        let ours = std::fs::read_link("/proc/self/ns/pid");
        domain.contains("pid:[") && !ours.is_ok_and(|it| domain.ends_with(&*it.to_string_lossy()))
    };
    match entry["pid"].as_i64().zip(entry["sessionId"].as_str()) {
        Some((pid, id)) if process::exists(pid) && !is_another(pid, &entry["procStart"]) => {
            let activity = match entry["status"].as_str() {
                Some("busy") => Some(Activity::Working),
                Some("idle" | "waiting") => Some(Activity::Waiting),
                _ => None,
            };
            Registered::Running(pid, id.into(), activity)
        }
        Some((pid, id)) if entry["pidDomain"].as_str().is_some_and(is_elsewhere) => {
            Registered::OutOfSight(pid, id.into())
        }
        Some(_) | None => Registered::Ended,
    }
}

/// Whether a later process has taken the number. Only Linux tells.
fn is_another(pid: i64, told: &Value) -> bool {
    let started = || {
        let status = disk::read_text(format!("/proc/{pid}/stat").as_ref())?;
        // Field 22, counted from after the name, which can hold spaces.
        status.rsplit_once(')')?.1.split_whitespace().nth(19)?.parse::<u64>().ok()
    };
    let told = told.as_u64().or_else(|| told.as_str()?.parse().ok());
    told.zip(started()).is_some_and(|(told, started)| told != started)
}
