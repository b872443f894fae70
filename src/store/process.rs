//! The process table: which of an agent's processes run, and on which store.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rustix::process::{Pid, getuid, test_kill_process};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::window::{Picker, Window};
use crate::session::{Environment, Error, Order, Result, Time};
use crate::system;

/// Start times are derived from the boot time, which drifts.
const START_SLACK_SECONDS: f64 = 3.0;

/// Their first argument that is no flag is the program.
const INTERPRETERS: [&str; 7] = ["node", "nodejs", "bun", "python", "sh", "bash", "dash"];

/// How to know an agent in the process table.
pub struct Program {
    /// Of its executables, scripts and Python modules, less any `.js` or `.exe`.
    pub names: &'static [&'static str],
    /// Parts of a path that give it away where its file's name does not.
    pub paths: &'static [&'static str],
    /// Subcommands that hold no session open, between spaces. Any other counts as a window.
    pub other_commands: &'static str,
}

pub struct Process {
    pub pid: u32,
    pub parent: Option<u32>,
    /// No later than its true start.
    pub started: Time,
    /// Those after the program.
    pub arguments: Vec<String>,
    pub folder: Option<PathBuf>,
    /// As it was started. Absent if that cannot be read, or the process has written over it.
    pub environment: Option<Environment>,
}

impl Program {
    /// Its processes, less those of other users that we cannot look into.
    pub fn running(&self, ours: &Environment) -> Result<Vec<Process>> {
        let unreadable = || Error::failed("the table of processes cannot be read");
        let mut system = System::new().map_err(|_| unreadable())?;
        let brief = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, brief);
        system.process(sysinfo::Pid::from_u32(std::process::id())).ok_or_else(unreadable)?;
        let arguments = |found: &sysinfo::Process| {
            self.arguments(&found.name().to_string_lossy(), &command_line(found))
        };
        let matching = system.processes().iter().filter(|(_, found)| arguments(found).is_some());
        let mut pids: Vec<_> = matching.map(|(&pid, _)| pid).collect();
        pids.order();
        Ok(describe(&mut system, &pids, ours, arguments))
    }

    /// The arguments after the program, if this is a command line of one of its windows.
    pub(super) fn arguments(&self, name: &str, words: &[String]) -> Option<Vec<String>> {
        let is_program = |word: &str| {
            let name = file_name(word).trim_end_matches(".exe").trim_end_matches(".js");
            self.names.contains(&name) || self.paths.iter().any(|part| word.contains(part))
        };
        let is_interpreted = words.first().is_some_and(|word| {
            let name = file_name(word).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
            INTERPRETERS.contains(&name.to_lowercase().as_str())
        });
        let script = words.iter().skip(1).position(|word| !word.starts_with('-')).map(|at| at + 1);
        // `sh -c "agent"` has the agent as a process of its own.
        let at = script.filter(|&at| is_interpreted && words[at - 1] != "-c").unwrap_or(0);
        if !words.get(at).is_some_and(|word| is_program(word)) && !is_program(name) {
            return None;
        }
        let arguments = words.get(at + 1..).unwrap_or_default();
        (!self.is_other_command(arguments)).then(|| arguments.into())
    }

    /// Only the first argument is judged, as a later one could be the value of a flag.
    pub fn is_other_command(&self, arguments: &[String]) -> bool {
        let mut commands = self.other_commands.split_whitespace();
        arguments.first().is_some_and(|first| commands.any(|command| command == first))
    }
}

pub(super) fn command_line(process: &sysinfo::Process) -> Vec<String> {
    process.cmd().iter().map(|word| word.to_string_lossy().into()).collect()
}

/// Those of these processes that still run, and for which `arguments` has an answer.
pub(super) fn describe(
    system: &mut System,
    pids: &[sysinfo::Pid],
    ours: &Environment,
    arguments: impl Fn(&sysinfo::Process) -> Option<Vec<String>>,
) -> Vec<Process> {
    let whole = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cmd(UpdateKind::Always)
        .with_environ(UpdateKind::OnlyIfNotSet)
        .with_cwd(UpdateKind::OnlyIfNotSet)
        .with_user(UpdateKind::OnlyIfNotSet);
    // A process that is just starting or ending shows no environment. The second look tells
    // it from one that hides it.
    for _ in 0..2 {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(pids), true, whole);
    }
    let process = |&pid: &sysinfo::Pid| {
        let found = system.process(pid)?;
        let has_ended = found.status() == ProcessStatus::Zombie
            || (!system::HIDES_COMMAND_LINES && found.cmd().is_empty());
        let environment = environment_of(found.environ(), found.cwd(), ours);
        let is_anothers = found.user_id().is_some_and(|user| **user != getuid().as_raw());
        if has_ended || (environment.is_none() && is_anothers) {
            return None;
        }
        let started = Time::from_seconds(found.start_time() as f64 - START_SLACK_SECONDS);
        Some(Process {
            pid: pid.as_u32(),
            parent: found.parent().map(|parent| parent.as_u32()),
            started: started.unwrap_or_default(),
            arguments: arguments(found)?,
            folder: found.cwd().map(Into::into),
            environment,
        })
    };
    pids.iter().filter_map(process).collect()
}

fn file_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

fn environment_of(
    variables: &[OsString],
    cwd: Option<&Path>,
    ours: &Environment,
) -> Option<Environment> {
    let pairs = variables.iter().filter_map(|variable| variable.to_str()?.split_once('='));
    let vars: HashMap<String, String> =
        pairs.map(|(name, value)| (name.into(), value.into())).collect();
    let home = PathBuf::from(vars.get("HOME").filter(|home| !home.is_empty())?);
    Some(Environment { cwd: cwd.unwrap_or(&home).into(), home, vars, ..ours.clone() })
}

impl Process {
    /// Whether it may be using the store at `path`. `place` says where an agent with a given
    /// environment has its store.
    pub fn uses(&self, path: &Path, place: impl FnOnce(&Environment) -> Option<PathBuf>) -> bool {
        let identity = |path: &Path| system::identity(path).ok();
        let (Some(environment), Some(store)) = (&self.environment, identity(path)) else {
            return true;
        };
        let root = system::root_of(self.pid);
        let as_it_sees = |place: PathBuf| root.join(place.strip_prefix("/").unwrap_or(&place));
        // What it has open settles it where a setting has changed since it started.
        place(environment).is_some_and(|place| identity(&as_it_sees(place)) == Some(store))
            || (path.is_file() && system::has_open(self.pid, store))
    }

    /// A window that holds only what its arguments name.
    pub fn window(&self) -> Window {
        Window { pid: self.pid, arguments: self.arguments.clone(), ..Window::default() }
    }

    /// For an agent that offers the sessions of the folder in which it runs.
    pub fn picker(&self) -> Picker {
        self.folder.clone().map_or(Picker::Anywhere, Picker::In)
    }
}

pub fn exists(pid: i64) -> bool {
    let pid = i32::try_from(pid).ok().filter(|&pid| pid > 0).and_then(Pid::from_raw);
    pid.is_some_and(|pid| test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
}

/// Whether `pid` exists and is not a later process that took the same number.
pub fn exists_since(pid: i64, started_seconds: Option<f64>) -> bool {
    let started_as_told = |told: f64| {
        let pid = sysinfo::Pid::from_u32(u32::try_from(pid).ok()?);
        let mut system = System::new().ok()?;
        system.refresh_processes_specifics(
            ProcessesToUpdate::Some(&[pid]),
            true,
            ProcessRefreshKind::nothing(),
        );
        Some((system.process(pid)?.start_time() as f64 - told).abs() <= START_SLACK_SECONDS)
    };
    exists(pid) && started_seconds.and_then(started_as_told).unwrap_or(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROGRAM: Program = Program {
        names: &["kite", "kite.main"],
        paths: &["/kite-cli/"],
        other_commands: "mcp log",
    };

    #[test]
    fn an_agent_is_known_however_it_was_started() {
        let arguments = |name, line: &str| {
            let words: Vec<String> = line.split(' ').map(Into::into).collect();
            PROGRAM.arguments(name, &words).map(|arguments| arguments.join(" "))
        };
        for (name, line) in [
            ("kite", "kite -r x"),
            ("kite.exe", "/opt/kite.exe -r x"),
            ("node", "/usr/bin/node --max-old-space-size=9 /bin/kite.js -r x"),
            ("node", "node /lib/kite-cli/index.js -r x"),
            ("Python", "/venv/Python3.12 -u -m kite.main -r x"),
            ("kite", "/venv/python /bin/renamed -r x"),
        ] {
            assert_eq!(arguments(name, line).as_deref(), Some("-r x"), "{line}");
        }
        for line in ["vim kite", "sh -c kite", "node app.js kite", "kite mcp", "kites", "python"] {
            assert_eq!(arguments("other", line), None, "{line}");
        }
    }

    // Not among the tests of the binary, where such a process would count for every test's home.
    #[test]
    fn a_process_whose_environment_is_unknown_may_use_any_store() {
        let folder = tempfile::tempdir().unwrap();
        let ours = Environment::scratch(folder.path(), Time::default());
        let uses = |variables: &[OsString]| {
            let environment = environment_of(variables, None, &ours);
            let (pid, parent, started, arguments) = Default::default();
            let process = Process { pid, parent, started, arguments, folder: None, environment };
            process.uses(folder.path(), |theirs| Some(theirs.home.clone()))
        };
        assert!(uses(&[]));
        assert!(uses(&[format!("HOME={}", folder.path().display()).into()]));
        assert!(!uses(&["HOME=/elsewhere".into()]));
    }
}
