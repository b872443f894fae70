//! A session that is open already is gone to, and not started twice.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::claude::common::{ago, id};
use crate::support::agents::{Mock, write};
use crate::support::pty::Pty;
use crate::support::tmux::{Tmux, wait_until};
use crate::support::{BINARY, Home};

/// It registers as Claude Code does, and counts its starts.
const CLAUDE: &str = r#"#!/bin/sh
id=$(basename "$2" .jsonl)
mkdir -p ~/.claude/sessions
echo "{\"pid\": $$, \"sessionId\": \"$id\", \"status\": \"idle\"}" > ~/.claude/sessions/$$.json
echo "$id" >> ~/starts
echo "ready on $id"
while read -r _; do :; done
"#;

/// With the sessions "Kiln notes" and, older, "Glaze notes".
fn home() -> Home {
    let mut home = Home::new();
    for (number, title) in [(1, "Kiln notes"), (2, "Glaze notes")] {
        let said = json!({"type": "user", "uuid": "a", "parentUuid": null, "sessionId": id(number),
            "cwd": home.path(), "timestamp": ago(number.into()),
            "message": {"role": "user", "content": format!("About {title}")}});
        let named = json!({"type": "custom-title", "customTitle": title, "sessionId": id(number)});
        let path = format!(".claude/projects/-home/{}.jsonl", id(number));
        write(&home, &path, format!("{said}\n{named}\n"));
    }
    write(&home, "bin/claude", CLAUDE);
    std::fs::set_permissions(home.join("bin/claude"), PermissionsExt::from_mode(0o700)).unwrap();
    let path = format!("{}:/usr/local/bin:/usr/bin:/bin", home.join("bin").display());
    home.set("PATH", path);
    home
}

fn starts(home: &Home) -> usize {
    std::fs::read_to_string(home.join("starts")).unwrap_or_default().lines().count()
}

/// Opens "Kiln notes" in a tmux session of its own, and returns its pane.
fn open_kiln(tmux: &Tmux) -> String {
    let pane = tmux.run(&["new-session", "-d", "-s", "other", "-P", "-F", "#{pane_id}", "sh"]);
    tmux.enter(&pane, &format!("claude --resume {}", id(1)));
    tmux.wait_for(&pane, "ready on");
    pane
}

/// A user's terminal, on pane `%0`.
fn attach(home: &Home, tmux: &Tmux) -> Pty {
    let mut command = home.program("tmux");
    command.arg("-S").arg(home.join("tmux.socket")).args(["-u", "attach", "-t", "work"]);
    let client = Pty::run(command.env("TERM", "xterm-256color"), 140, 40);
    wait_until_in_front(tmux, "%0");
    client
}

#[track_caller]
fn wait_until_in_front(tmux: &Tmux, pane: &str) {
    let in_front = || tmux.run(&["list-clients", "-F", "#{pane_id}"]);
    wait_until(&format!("pane {pane} to be in front"), || in_front() == pane);
}

#[test]
#[ignore = "needs tmux"]
fn enter_and_resume_go_to_the_pane_in_another_tmux_session() {
    let home = home();
    let tmux = Tmux::start(&home);
    let (pane, _client) = (open_kiln(&tmux), attach(&home, &tmux));
    home.run(&["list"]).prints("live other:0.0 waiting");

    tmux.enter("%0", &format!("{BINARY} resume Kiln notes"));
    wait_until_in_front(&tmux, &pane);
    tmux.run(&["switch-client", "-t", "%0"]);

    tmux.enter("%0", BINARY);
    tmux.wait_for("%0", "Kiln notes other:0.0 waiting");
    tmux.run(&["send-keys", "-t", "%0", "Enter"]);
    wait_until_in_front(&tmux, &pane);
    tmux.wait_for("%0", "Went to \"Kiln notes\" in pane other:0.0");
    assert_eq!(starts(&home), 1);
}

#[test]
#[ignore = "needs tmux"]
fn a_popup_closes_behind_the_jump() {
    let home = home();
    let tmux = Tmux::start(&home);
    let (pane, mut client) = (open_kiln(&tmux), attach(&home, &tmux));
    let popup = format!("display-popup -E -w 130 -h 30 '{BINARY}; touch ~/closed'");
    // One key, as tmux may drop what is typed while its command prompt opens.
    tmux.run(&["bind-key", "-n", "C-g", &popup]);
    client.send("\x07");
    client.wait_for("Kiln notes other:0.0").send("\r");
    wait_until_in_front(&tmux, &pane);
    wait_until("the popup to close", || home.join("closed").exists());
}

#[test]
#[ignore = "needs tmux"]
fn one_that_runs_out_of_reach_is_asked_about() {
    let home = home();
    let tmux = Tmux::start(&home);
    let mut outside = Pty::run(home.program(home.join("bin/claude")).args(["-r", &id(1)]), 80, 24);
    outside.wait_for("ready on");
    let answer = |keys: &str, shows: &str| {
        let pane = tmux.window(&format!("{BINARY} resume Kiln notes"));
        tmux.wait_for(&pane, "is open in terminal");
        tmux.wait_for(&pane, "[o]pen it anyway");
        tmux.enter(&pane, keys);
        tmux.wait_for(&pane, shows);
    };
    answer("", "nothing was started");
    answer("r", "About Kiln notes");
    tmux.enter("%0", BINARY);
    tmux.wait_for("%0", "Open in  terminal");
    tmux.run(&["send-keys", "-t", "%0", "Enter"]);
    tmux.wait_for("%0", "is open already");
    tmux.run(&["send-keys", "-t", "%0", "Enter"]);
    tmux.wait_for("%0", "/ find");
    assert_eq!(starts(&home), 1);

    answer("f", "ready on");
    assert_eq!(home.list("is:any Kiln").len(), 2);
    answer("o", &format!("ready on {}", id(1)));
    // A script is not asked.
    home.run(&["resume", &id(1)]).exits(0).prints("ready on").warns("it is live");
}

#[test]
#[ignore = "needs tmux"]
fn outside_tmux_its_pane_can_be_attached_to() {
    let home = home();
    let tmux = Tmux::start(&home);
    let pane = open_kiln(&tmux);
    let mut resume = home.command(&["resume", "Kiln notes"]);
    let mut terminal = Pty::run(resume.env("TERM", "xterm-256color"), 120, 30);
    terminal.wait_for("[a]ttach").send("a\r");
    wait_until_in_front(&tmux, &pane);
}

#[test]
fn a_guess_between_this_folders_sessions_is_said_or_left_to_the_user() {
    let home = home();
    home.run(&["resume", "--print"]).prints(&id(1)).warns("a guess among 2");
    let mut terminal = Pty::run(&home.command(&["resume"]), 120, 30);
    terminal.wait_for("2 sessions to choose from").wait_for("Glaze notes").send("\x0e\r");
    terminal.wait_for(&format!("ready on {}", id(2)));
}

mod real {
    use super::*;

    #[test]
    #[ignore = "needs LIBRARIAN_AGENTS, LIBRARIAN_TOOLS and tmux"]
    fn enter_goes_to_each_agent_that_was_started_by_hand() {
        for agent in ["claude", "gemini", "hermes"] {
            let mut home = Home::new();
            let mock = Mock::start(&mut home, &[]);
            mock.configure(&mut home, agent);
            let tmux = Tmux::start(&home);
            let pane = tmux.start_agent(agent);
            tmux.converse(&pane, "Count the kilns");
            let _client = attach(&home, &tmux);
            tmux.enter("%0", BINARY);
            tmux.wait_for("%0", "enter go to it");
            tmux.run(&["send-keys", "-t", "%0", "Enter"]);
            wait_until_in_front(&tmux, &pane);
        }
    }
}
