//! The question on a terminal, the screen, and MCP.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{said, two_agents};
use crate::assisting::Client;
use crate::claude::common::write;
use crate::support::pty::Pty;
use crate::support::{Home, NONE};

/// One session in Hermes, and a `claude` that says how it was started.
fn ready() -> Home {
    let (home, hermes) = two_agents();
    hermes.session("a").title("Ferries").chat(&["Count the stops", "Seven.", "Which?", "Porto."]);
    write(&home.join("bin/claude"), "#!/bin/sh\necho \"started with $1\"\n");
    fs::set_permissions(home.join("bin/claude"), PermissionsExt::from_mode(0o700)).unwrap();
    home
}

#[test]
fn on_a_terminal_it_offers_to_start_the_agent() {
    let home = ready();
    let command = ["fork", "a", "--to", "claude"];
    let mut declining = Pty::run(&home.command(&command), 100, 30);
    assert!(
        declining.wait_for("Start Claude Code on it now?").send("\r").wait_for_exit().success()
    );
    assert!(!declining.screen().contains("started with"));
    let mut accepting = Pty::run(&home.command(&command), 100, 30);
    accepting.wait_for("on it now?").send("y\r").wait_for("started with --resume");
    assert!(!home.run(&command).exits(0).stderr.contains("on it now?"));
    assert_eq!(home.list("is:fork").len(), 3);
}

#[test]
fn the_screen_shows_the_dry_run_then_makes_it_and_puts_it_under_its_parent() {
    let home = ready();
    let mut screen = Pty::run(&home.command(&[]), 140, 30);
    screen.wait_for("Porto.").send("i").wait_for("into which agent?").send("\r");
    screen.wait_for("4 messages; not carried");
    assert_eq!(home.list("is:fork"), NONE);
    screen.send("\r").wait_for("Made the fork \"Ferries\" in claude").wait_for("From");
    screen.send("F").wait_for("└");

    screen.send("g").send("v").wait_for("fork here").wait_for("Porto.").send("\t");
    screen.send("i").wait_for("up to message 2").send("\r").wait_for("2 later messages");
    screen.send("j\r").wait_for("started with --resume");
    assert_eq!(home.said(&home.list("is:fork")[0]), ["Count the stops", "Seven."]);
}

#[test]
fn an_agent_sees_the_dry_run_and_forks_through_mcp() {
    let home = ready();
    let mut client = Client::of(&home);
    let shown = client.call("fork", json!({"ref": "a", "to": "claude", "at": 2, "dry_run": true}));
    assert_eq!(home.list("is:fork"), NONE);
    let made = client.call("fork", json!({"ref": "a", "to": "claude", "at": 2}));
    assert_eq!(made["detail"], "2 messages; not carried: 2 later messages, any reasoning");
    assert_eq!(made["detail"], shown["changes"][0]["detail"]);
    assert_eq!(said(&home, &made["session"]), ["Count the stops", "Seven."]);
    client.refuses("fork", json!({"ref": "a", "to": "nobody"}), "there is no agent");
}
