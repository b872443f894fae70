//! The agents themselves, started by hand in two panes of one folder.

use std::time::Duration;

use super::places;
use crate::support::agents::Mock;
use crate::support::tmux::{Tmux, wait_until};
use crate::support::{BINARY, Home};

struct Agent {
    name: &'static str,
    clear: &'static str,
    quit: &'static str,
}

const CLAUDE: Agent = Agent { name: "claude", clear: "/clear", quit: "/exit" };
const GEMINI: Agent = Agent { name: "gemini", clear: "/clear", quit: "/quit" };
const HERMES: Agent = Agent { name: "hermes", clear: "/new now", quit: "/exit" };

#[derive(PartialEq)]
enum Hook {
    Connected,
    None,
}

/// Returns the session in which it was said.
fn say(home: &Home, server: &Tmux<'_>, pane: &str, word: &str) -> String {
    server.converse(pane, word);
    wait_until("the turn to be saved", || !home.find(word).is_empty());
    home.find(word).remove(0)
}

fn two_panes(agent: &Agent, hook: Hook) {
    let mut home = Home::new();
    let mock = Mock::start(&mut home, &[]);
    mock.configure(&mut home, agent.name);
    home.set("L", BINARY);
    home.set("HERMES_ACCEPT_HOOKS", "1");
    if hook == Hook::Connected {
        home.ok(&["connect", agent.name, "--yes"]);
    }
    let server = Tmux::start(&home);
    // One after the other, as Gemini CLI deletes another window's empty session when it starts.
    let [(one, first), (two, second)] = ["apples", "pears"].map(|word| {
        let pane = server.window(&format!("{}; echo left-$((6*7))", agent.name));
        server.wait_for_prompt(&pane, agent.name);
        let id = say(&home, &server, &pane, word);
        (pane, id)
    });
    let (panes, mut ids) = ([one, two], [first, second]);
    let expect = |ids: &[String; 2]| {
        let mut expected: Vec<_> = ids.iter().cloned().zip(panes.clone()).collect();
        expected.sort();
        assert_eq!(places(&home), expected);
    };
    expect(&ids);
    // Nothing but its hook says in which of two windows Gemini CLI was cleared.
    if agent.name != GEMINI.name || hook == Hook::Connected {
        server.say(&panes[0], agent.clear);
        std::thread::sleep(Duration::from_secs(5));
        let cleared = say(&home, &server, &panes[0], "plums");
        assert_ne!(std::mem::replace(&mut ids[0], cleared), ids[0]);
        expect(&ids);
    }
    if agent.name == CLAUDE.name {
        let is_waiting = || home.session(&ids[0])["open_in"]["activity"] == "waiting";
        wait_until("it to wait", is_waiting);
    }
    for pane in &panes {
        server.say(pane, agent.quit);
        server.wait_for(pane, "left-42");
    }
    assert_eq!(places(&home), []);
    assert_eq!(panes.each_ref().map(|pane| server.remembered(pane)), ids.map(Some));
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS, LIBRARIAN_TOOLS and tmux"]
fn claude_code_with_no_hook() {
    two_panes(&CLAUDE, Hook::None);
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS, LIBRARIAN_TOOLS and tmux"]
fn claude_code_with_the_hook() {
    two_panes(&CLAUDE, Hook::Connected);
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS, LIBRARIAN_TOOLS and tmux"]
fn gemini_cli_with_no_hook() {
    two_panes(&GEMINI, Hook::None);
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS, LIBRARIAN_TOOLS and tmux"]
fn gemini_cli_with_the_hook() {
    two_panes(&GEMINI, Hook::Connected);
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS, LIBRARIAN_TOOLS and tmux"]
fn hermes_with_no_hook() {
    two_panes(&HERMES, Hook::None);
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS, LIBRARIAN_TOOLS and tmux"]
fn hermes_with_the_hook() {
    two_panes(&HERMES, Hook::Connected);
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS, LIBRARIAN_TOOLS and tmux"]
fn copilot_cli_with_the_hook() {
    two_panes(&Agent { name: "copilot", clear: "/clear", quit: "/exit" }, Hook::Connected);
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS, LIBRARIAN_TOOLS and tmux"]
fn pi_with_the_hook() {
    two_panes(&Agent { name: "pi", clear: "/new", quit: "/quit" }, Hook::Connected);
}
