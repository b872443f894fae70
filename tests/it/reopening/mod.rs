//! `hook` and `reopen`.

mod hook;
mod real;
mod stops;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::support::tmux::wait_until;
use crate::support::{Home, agents, files_under};

const DATA: &str =
    if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/share" };

fn write_program(home: &Home, name: &str, script: &str) {
    agents::write(home, name, script);
    fs::set_permissions(home.join(name), fs::Permissions::from_mode(0o755)).unwrap();
}

/// Oldest first.
fn sightings(home: &Home) -> Vec<Value> {
    let files = files_under(&home.join(DATA).join("librarian/sightings"));
    let files = files.iter().filter(|file| file.extension().is_some_and(|it| it == "json"));
    let read = |file| serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    let mut all: Vec<Value> = files.map(read).collect();
    all.sort_by_key(|it| (it["process"]["started"].as_u64(), it["process"]["pid"].as_u64()));
    all
}

fn wait_until_all_have_stopped(home: &Home) {
    let runs = |process: &Value| {
        let shown =
            home.program("ps").args(["-o", "stat=", "-p", &process["pid"].to_string()]).output();
        shown.unwrap().stdout.trim_ascii().first().is_some_and(|&state| state != b'Z')
    };
    let has_stopped = |it: &Value| !runs(&it["process"]) && !runs(&it["tmux"]["server"]);
    wait_until("the agents to stop", || sightings(home).iter().all(has_stopped));
}
