//! A scratch home, and the real binary run inside it.
#![allow(dead_code)]

pub mod agents;
pub mod faults;
pub mod hermes;
pub mod pty;
pub mod tmux;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub use hermes::Hermes;

pub const BINARY: &str = env!("CARGO_BIN_EXE_librarian");
pub const CACHE: &str = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
/// An empty list, to compare with.
pub const NONE: [&str; 0] = [];

/// An empty home. Its `bin` folder comes first on the `PATH`.
pub struct Home {
    path: PathBuf,
    variables: Vec<(String, OsString)>,
    /// What `command` runs.
    pub binary: PathBuf,
    _folder: TempDir,
}

impl Home {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().canonicalize().unwrap();
        let variables = vec![
            ("HOME".into(), path.clone().into()),
            ("PATH".into(), format!("{}/bin:/usr/bin:/bin", path.display()).into()),
            ("TZ".into(), "UTC".into()),
        ];
        Self { path, variables, binary: BINARY.into(), _folder: folder }
    }

    /// A home with an empty store in `~/.hermes`.
    pub fn with_hermes() -> (Self, Hermes) {
        let home = Self::new();
        let hermes = Hermes::create(&home.join(".hermes"));
        (home, hermes)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// Deletes the cache folder, which must lose nothing.
    pub fn forget_catalog(&self) {
        std::fs::remove_dir_all(self.join(CACHE)).unwrap();
    }

    /// Sets a variable for every later run.
    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.variables.retain(|(known, _)| known != name);
        self.variables.push((name.into(), value.as_ref().into()));
    }

    /// The whole environment of a run.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &OsStr)> {
        self.variables.iter().map(|(name, value)| (name.as_str(), value.as_os_str()))
    }

    /// Any program, set to run in this home with no input.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.variables()).current_dir(&self.path).stdin(Stdio::null());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(&self.binary);
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// Runs a command that must succeed, and returns its standard output.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        self.run(arguments).exits(0).stdout
    }

    /// Runs a command that must succeed, with `--json`.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        self.run(&[&["--json"], arguments].concat()).exits(0).json()
    }

    /// The current ids of all that a query lists, in order, less its partial matches.
    #[track_caller]
    pub fn list(&self, query: &str) -> Vec<String> {
        let mut sessions = self.json(&["list", "--all", "--", query])["sessions"].take();
        sessions.as_array_mut().unwrap().retain(|session| session["how"] != "partial");
        strings(&sessions, "id")
    }

    /// The same, sorted.
    #[track_caller]
    pub fn find(&self, query: &str) -> Vec<String> {
        let mut ids = self.list(query);
        ids.sort();
        ids
    }

    #[track_caller]
    pub fn session(&self, name: &str) -> Value {
        self.json(&["show", name])["session"].take()
    }

    /// The texts of a session's transcript.
    #[track_caller]
    pub fn said(&self, name: &str) -> Vec<String> {
        strings(&self.json(&["show", name])["messages"], "text")
    }

    /// These fields of each of a session's tool calls.
    #[track_caller]
    pub fn calls(&self, name: &str, fields: &[&str]) -> Vec<Value> {
        let shown = self.json(&["show", name, "--tools"]);
        let pick = |call: &Value| fields.iter().map(|field| call[field].clone()).collect();
        shown["tool_calls"].as_array().unwrap().iter().map(pick).collect()
    }

    /// The pending changes, each as its action and id: "delete a".
    #[track_caller]
    pub fn plan(&self) -> Vec<String> {
        let changes = &self.json(&["plan"])["changes"];
        let pairs = strings(changes, "action").into_iter().zip(strings(changes, "id"));
        pairs.map(|(action, id)| format!("{action} {id}")).collect()
    }

    /// A dry run, then the commit, with `--json`.
    #[track_caller]
    pub fn try_commit(&self) -> Run {
        self.ok(&["commit", "--dry-run"]);
        self.run(&["--json", "commit", "--yes"])
    }

    #[track_caller]
    pub fn commit(&self) -> Value {
        self.try_commit().exits(0).json()
    }

    /// Stages by this command, and commits.
    #[track_caller]
    pub fn apply(&self, staging: &[&str]) -> Value {
        self.ok(staging);
        self.commit()
    }

    /// A dry run of `undo` with these arguments, then the undo, with `--json`.
    #[track_caller]
    pub fn try_undo(&self, arguments: &[&str]) -> Run {
        self.ok(&[&["undo", "--dry-run"], arguments].concat());
        self.run(&[&["--json", "undo", "--yes"], arguments].concat())
    }

    #[track_caller]
    pub fn undo(&self) -> Value {
        self.try_undo(&[]).exits(0).json()
    }
}

/// A finished run. Each check returns it, so that checks can follow one another.
#[derive(Debug)]
pub struct Run {
    pub command: String,
    /// Absent if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let Output { status, stdout, stderr } = command.output().unwrap();
        Self {
            command: format!("{:?}", command.get_args().collect::<Vec<_>>()),
            code: status.code(),
            stdout: String::from_utf8(stdout).unwrap(),
            stderr: String::from_utf8(stderr).unwrap(),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    /// Standard output holds this text.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} on standard output: {self:#?}");
        self
    }

    /// Standard error holds this text.
    #[track_caller]
    pub fn warns(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} on standard error: {self:#?}");
        self
    }

    /// Either stream holds this text.
    #[track_caller]
    pub fn mentions(self, text: &str) -> Self {
        let found = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(found, "no {text:?} in the output: {self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        let parsed = serde_json::from_str(&self.stdout);
        assert!(parsed.is_ok(), "not one JSON document: {self:#?}");
        parsed.unwrap()
    }
}

/// One text field of each object in an array.
#[track_caller]
pub fn strings(array: &Value, field: &str) -> Vec<String> {
    let items = array.as_array().unwrap_or_else(|| panic!("not an array: {array}"));
    let text = |item: &Value| match item[field].as_str() {
        Some(text) => text.to_owned(),
        None => panic!("no text under {field:?} in {item}"),
    };
    items.iter().map(text).collect()
}

/// Every file in or below a folder, sorted.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}
