//! The agents themselves run the hook that `connect` installs, and come back after tmux is killed.

use serde_json::Value;

use super::{sightings, wait_until_all_have_stopped};
use crate::support::agents::Mock;
use crate::support::tmux::{Tmux, wait_until};
use crate::support::{Home, strings};

/// `clear` and `quit` are the agent's commands. `consent` answers what it asks at its first start.
fn check(agent: &str, clear: &str, quit: &str, consent: fn(&Home, &Tmux<'_>, &str)) {
    let mut home = Home::new();
    let mock = Mock::start(&mut home, &[]);
    mock.configure(&mut home, agent);
    home.ok(&["connect", agent, "--yes"]);
    let in_pane = |pane: &str| {
        let mut all = sightings(&home).into_iter();
        all.rfind(|it| it["tmux"]["pane"] == pane && it["source"] == "hook").unwrap_or_default()
    };
    let id_of = |word| match &home.list(word)[..] {
        [id] => Value::from(id.as_str()),
        _ => panic!("not one session with {word}: {}", home.ok(&["list", "is:any"])),
    };

    let tmux = Tmux::start(&home);
    let kept = tmux.window(agent);
    consent(&home, &tmux, &kept);
    tmux.wait_for_prompt(&kept, agent);
    // First, since a second Gemini CLI can cost a session with no messages its header.
    tmux.converse(&kept, "walrus");
    let left = tmux.start_agent(agent);
    tmux.converse(&left, "heron");
    let first = in_pane(&kept)["session"].take();
    tmux.say(&kept, clear);
    wait_until("the new session", || in_pane(&kept)["session"] != first);
    // Gemini CLI drops what is typed until it has drawn its screen anew.
    if agent == "gemini" {
        wait_until("a clear screen", || !tmux.screen(&kept).contains("walrus"));
        std::thread::sleep(std::time::Duration::from_secs(3));
    }
    tmux.converse(&kept, "badger");
    tmux.say(&left, quit);
    wait_until("the end", || in_pane(&left)["end"]["cause"] == "quit");
    assert_eq!([first, in_pane(&left)["session"].take()], [id_of("walrus"), id_of("heron")]);
    assert_eq!(in_pane(&kept)["session"], id_of("badger"));
    drop(tmux);
    wait_until_all_have_stopped(&home);

    let tmux = Tmux::start(&home);
    let done = tmux.librarian(&["--json", "reopen", "--yes"]).exits(0).json()["sessions"].take();
    assert_eq!(strings(&done, "status"), ["reopened"]);
    assert_eq!(done[0]["id"], id_of("badger"));
    tmux.wait_for("%1", "Noted: badger");
}

#[test]
#[ignore = "runs Claude Code"]
fn claude() {
    check("claude", "/clear", "/exit", |_, _, _| ());
}

#[test]
#[ignore = "runs Gemini CLI"]
fn gemini() {
    check("gemini", "/clear", "/quit", |_, _, _| ());
}

#[test]
#[ignore = "runs Hermes"]
fn hermes() {
    check("hermes", "/new now", "/exit", |home, tmux, pane| {
        home.run(&["connect", "hermes"]).warns("Allow this hook to run?");
        for question in 1..=4 {
            let asked = || tmux.screen(pane).matches("Allow this hook to run?").count();
            wait_until("the question", || asked() == question);
            tmux.enter(pane, "y");
        }
        tmux.wait_for_prompt(pane, "hermes");
        assert!(!home.run(&["connect", "hermes"]).stderr.contains("Allow"));
    });
}
