//! Sessions follow a folder that has moved.

mod claude;
mod codex;
mod following;
mod gemini;
mod hermes;
mod opencode;
mod orphans;
mod real;
mod staging;

use crate::support::{Home, Run, strings};

/// Makes a folder in the home, and returns its path.
fn folder(home: &Home, name: &str) -> String {
    std::fs::create_dir_all(home.join(name)).unwrap();
    home.join(name).display().to_string()
}

/// Makes a repository with one commit, and returns its path.
fn repository(home: &Home, name: &str, remote: Option<&str>) -> String {
    let path = folder(home, name);
    let git = |words: &[&str]| Run::of(home.program("git").args(words).current_dir(&path)).exits(0);
    git(&["init", "-q"]);
    git(&["-c", "user.name=Test", "-c", "user.email=", "commit", "--allow-empty", "-m", name]);
    remote.map(|url| git(&["remote", "add", "origin", url]));
    path
}

fn cwd(home: &Home, id: &str) -> String {
    home.session(id)["cwd"].as_str().unwrap().into()
}

/// All that the dry run says of the plan's rows.
fn details(home: &Home) -> String {
    let rows = home.json(&["plan"])["changes"].take();
    rows.as_array().unwrap().iter().filter_map(|row| row["detail"].as_str()).collect()
}

fn statuses(home: &Home) -> Vec<String> {
    strings(&home.json(&["plan"])["changes"], "status")
}
