//! Going back into a session that only the vault has, and the sync that a session's end starts.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use super::{files, kept, sweep};
use crate::claude::Chat;
use crate::claude::common::id;
use crate::resuming::install;
use crate::support::tmux::wait_until;
use crate::support::{Home, NONE};

/// It says what it has of the session.
const AGENT: &str = r#"echo "ran $* in $PWD"; cat "$HOME"/.claude/projects/*/*.jsonl"#;

#[test]
fn resuming_restores_it_as_a_commit_and_starts_the_agent() {
    let (home, chat) = kept();
    sweep(&chat);
    home.run(&["resume", "Kiln"]).exits(1).warns("not on your PATH");
    install(&home, "claude", AGENT);
    home.run(&["resume", "Kiln", "--window"]).exits(1).warns("needs tmux");
    assert!(!chat.log.path.exists());

    let run = home.run(&["resume", "Kiln"]).exits(0).warns("from the vault, as commit 1");
    run.prints("ran --resume").prints("About 1220 C.");
    assert_eq!(home.find("is:vaulted"), NONE);
    assert_eq!(home.json(&["log"])["commits"][0]["changes"][0]["action"], "restore");
}

#[test]
fn the_printed_command_is_one_that_works_and_printing_restores_nothing() {
    let (home, chat) = kept();
    install(&home, "claude", AGENT);
    install(&home, "librarian", &format!("exec '{}' \"$@\"", crate::support::BINARY));
    fs::create_dir(home.join("my app")).unwrap();
    sweep(&chat);
    let line =
        home.ok(&["resume", "Kiln", "--print", "--map", "/work/app=my app", "--", "-p", "it's"]);
    assert!(!chat.log.path.exists());
    assert_eq!(home.json(&["log"])["commits"], json!([]));

    let run = crate::support::Run::of(home.program("sh").args(["-c", &line])).exits(0);
    run.prints(&format!("-p it's in {}", home.join("my app").display())).prints("About 1220 C.");
}

#[test]
fn a_fork_of_it_says_to_restore_it() {
    let (home, chat) = kept();
    sweep(&chat);
    home.run(&["fork", "Kiln"]).exits(1).warns("librarian restore");
}

fn tell(home: &Home, event: &str) {
    let mut command = home.command(&["hook", "claude"]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut hook = command.spawn().unwrap();
    let message = json!({"hook_event_name": event, "session_id": id(2), "reason": "other"});
    hook.stdin.take().unwrap().write_all(message.to_string().as_bytes()).unwrap();
    assert!(hook.wait_with_output().unwrap().status.success());
}

#[test]
fn the_end_of_a_session_starts_a_sync_that_the_agent_does_not_wait_for() {
    let (home, _) = kept();
    Chat::begun(&home, 2);
    // While this is held, a sync cannot end, and so nor could a hook that waited for one.
    let lock = fs::File::open(home.data("commit.lock")).unwrap();
    lock.lock().unwrap();
    let logs = files(&home.data("vault"), "log");
    tell(&home, "SessionEnd");
    assert_eq!(files(&home.data("vault"), "log"), logs);
    drop(lock);
    wait_until("the sync", || home.json(&["vault"])["sessions"] == 2);
}

#[test]
fn the_hook_makes_no_vault() {
    let home = Home::new();
    Chat::begun(&home, 2);
    tell(&home, "SessionEnd");
    assert_eq!(home.json(&["vault"])["sessions"], 0);
    assert!(!home.data("vault").exists());
}
