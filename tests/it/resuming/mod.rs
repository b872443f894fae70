//! Resuming, parking, forking and splitting.

mod forking;
mod hermes;
mod labels;
mod naming;
mod parking;
mod real;
mod terminals;

use std::os::unix::fs::PermissionsExt;

use crate::support::{Hermes, Home, strings};

/// Puts a shell script on the home's `PATH`.
pub fn install(home: &Home, name: &str, script: &str) {
    let path = home.join("bin").join(name);
    std::fs::create_dir_all(home.join("bin")).unwrap();
    // Written by another process, as a file that this one held open could be busy when it is run.
    let write = ["-c", r#"printf '#!/bin/sh\n%s\n' "$1" > "$0""#, path.to_str().unwrap(), script];
    assert!(home.program("sh").args(write).status().unwrap().success());
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
}

/// A few sessions, the last the newest, and a `hermes` that says how it was run.
fn library() -> (Home, Hermes) {
    let (home, hermes) = Home::with_hermes();
    install(&home, "hermes", r#"echo "ran $* in $PWD""#);
    for (id, title) in
        [("redis", "Redis debug"), ("q3", "Q3 pricing"), ("retro", "Q3 pricing retro")]
    {
        hermes.session(&format!("id-{id}")).title(title).chat(&["question", "answer"]);
    }
    (home, hermes)
}

/// The id of the session that a command made or found.
#[track_caller]
fn made(home: &Home, arguments: &[&str]) -> String {
    home.json(arguments)["session"]["id"].as_str().unwrap().into()
}

#[track_caller]
fn titles(home: &Home, query: &str) -> Vec<String> {
    let mut titles = strings(&home.json(&["list", "--all", query])["sessions"], "title");
    titles.sort();
    titles
}
