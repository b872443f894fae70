//! What the tests of the agents that keep sessions in files have in common.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::{Duration, SystemTime};

use chrono::{DateTime, SecondsFormat, Utc};
use serde_json::Value;

use crate::support::{Home, files_under, strings};

/// A UUID that differs from the others in its first eight digits.
pub fn id(number: u32) -> String {
    format!("{number:08x}-0000-4000-8000-000000000000")
}

fn before(days: u64) -> SystemTime {
    SystemTime::now() - Duration::from_secs(days * 86_400)
}

pub fn ago(days: u64) -> String {
    DateTime::<Utc>::from(before(days)).to_rfc3339_opts(SecondsFormat::Millis, true)
}

pub fn write(path: &Path, text: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// A file that is only added to.
pub struct Log {
    pub path: PathBuf,
}

impl Log {
    pub fn new(path: PathBuf) -> Self {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        Self { path }
    }

    pub fn raw(&self, bytes: impl AsRef<[u8]>) {
        let mut file = File::options().create(true).append(true).open(&self.path).unwrap();
        file.write_all(bytes.as_ref()).unwrap();
    }

    pub fn add(&self, record: &Value) {
        self.raw(format!("{record}\n"));
    }

    pub fn backdate(&self, days: u64) {
        File::open(&self.path).unwrap().set_modified(before(days)).unwrap();
    }

    pub fn modified(&self) -> SystemTime {
        self.path.metadata().unwrap().modified().unwrap()
    }
}

/// Each file's text, mode and second of modification.
pub fn snapshot(folder: &Path) -> BTreeMap<PathBuf, (String, u32, i64)> {
    let described = |path: PathBuf| {
        let (found, text) = (path.metadata().unwrap(), fs::read_to_string(&path).unwrap());
        (path, (text, found.mode(), found.mtime()))
    };
    files_under(folder).into_iter().map(described).collect()
}

/// Why the one pending change is blocked.
#[track_caller]
pub fn obstacle(home: &Home) -> String {
    strings(&home.try_commit().exits(1).json()["changes"], "detail").concat()
}

/// Makes a fork with these further arguments, and returns its id.
#[track_caller]
pub fn fork(home: &Home, id: &str, arguments: &[&str]) -> String {
    home.json(&[&["fork", id], arguments].concat())["session"]["id"].as_str().unwrap().into()
}

fn variable(name: &str) -> PathBuf {
    std::env::var_os(name).unwrap_or_else(|| panic!("set {name}")).into()
}

/// Checks a copy of a sample home against what its agent reported, then deletes all and undoes that.
pub fn check_sample(name: &str, folder: &str) {
    let (home, sample) = (Home::new(), variable("LIBRARIAN_SAMPLES").join(name));
    for file in files_under(&sample) {
        write(&home.path().join(file.strip_prefix(&sample).unwrap()), fs::read(&file).unwrap());
    }
    let expected: Value =
        serde_json::from_slice(&fs::read(home.join("expected.json")).unwrap()).unwrap();
    let mut ids = strings(&expected["conversations"], "id");
    ids.sort();
    assert_eq!(home.find("is:any"), ids);
    assert!(!home.run(&["doctor"]).prints("sweep").stdout.contains("does not know"));
    for expected in expected["conversations"].as_array().unwrap() {
        let (id, case) = (expected["id"].as_str().unwrap(), &expected["case"]);
        let shown = home.json(&["show", id]);
        for field in ["title", "cwd", "archived"] {
            assert_eq!(shown["session"][field], expected[field], "{field} of {case}");
        }
        for field in ["role", "text"] {
            let [said, wanted] = [&shown, expected].map(|s| strings(&s["messages"], field));
            assert_eq!(said, wanted, "{case}");
        }
        assert_eq!(home.said(&fork(&home, id, &[])), home.said(id), "a fork of {case}");
        home.undo();
    }
    for marker in ["reasoning-marker", "tool-output-marker", "MOCK-SUMMARY", "Abandoned"] {
        assert_eq!(home.json(&["list", &format!("is:any \"{marker}\"")])["total"], 0, "{marker}");
    }
    // A restore renews an old session, so a sample that has aged comes back with more.
    write(&home.join(folder).join("settings.json"), NO_SWEEP);
    let before = snapshot(&home.join(folder));
    let ids: Vec<&str> = ids.iter().map(String::as_str).collect();
    home.apply(&[&["delete", "--force"], &ids[..]].concat());
    let left = files_under(&home.join(folder));
    let is_shared = |file: &PathBuf| {
        let shared =
            ["history.jsonl", "settings.json", "projects.json", "logs.json", ".project_root"];
        shared.iter().any(|name| file.ends_with(name))
    };
    assert!(left.iter().all(is_shared), "{left:#?}");
    home.undo();
    assert_eq!(snapshot(&home.join(folder)), before);
}

/// Settings with which neither agent sweeps.
pub const NO_SWEEP: &str =
    r#"{"cleanupPeriodDays": 99999, "general": {"sessionRetention": {"enabled": false}}}"#;

/// A scripted model provider on loopback.
pub struct Provider {
    pub url: String,
    log: PathBuf,
    process: Child,
}

impl Provider {
    /// Also puts the real agents on the home's `PATH`.
    pub fn start(home: &mut Home) -> Self {
        home.set("PATH", format!("{}:/usr/bin:/bin", variable("LIBRARIAN_AGENTS").display()));
        let log = home.join("requests.jsonl");
        let mut command = home.program(variable("LIBRARIAN_TOOLS").join("mock-providers"));
        command.args(["--port", "0", "--log"]).arg(&log).stdout(Stdio::piped());
        write(&home.join("rules.json"), r#"[{"match": "PARKED", "steps": [{"text": "PARKED"}]}]"#);
        command.args(["--script", "rules.json"]);
        let (mut process, mut line) = (command.spawn().unwrap(), String::new());
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let port = line.split_whitespace().last().expect("the provider did not start");
        Self { url: format!("http://127.0.0.1:{port}"), log, process }
    }

    pub fn last_turn(&self) -> Value {
        let log = fs::read_to_string(&self.log).unwrap();
        let mut requests = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        requests.rfind(|request| request["kind"] == "turn").expect("no turn was asked for")
    }

    /// How often the history of the last turn holds each of these texts.
    pub fn heard<const N: usize>(&self, texts: [&str; N]) -> [usize; N] {
        let history = self.last_turn()["history"].to_string();
        texts.map(|text| history.matches(text).count())
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Runs the command that `resume` would, with further arguments.
pub fn resumed(home: &Home, name: &str, arguments: &[&str]) -> std::process::Command {
    let launch = home.json(&["resume", "--print", name]);
    let mut argv = launch["argv"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
    let mut command = home.program(argv.next().unwrap());
    command.args(argv).args(arguments).current_dir(launch["cwd"].as_str().unwrap_or("/"));
    command
}
