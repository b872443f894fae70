//! Each real agent lists and resumes a session that the vault has restored, in a home at another
//! path where it has never run.

use std::fs;

use serde_json::json;

use crate::claude::common::{self, id, resumed};
use crate::codex::real as codex;
use crate::opencode::real::{self as opencode, Provider, Service};
use crate::support::agents::Mock;
use crate::support::pty::Pty;
use crate::support::{Home, NONE, Run};

const SAID: [&str; 5] = ["one", "Noted: one", "two", "Noted: two", "three"];

/// Keeps the sessions of `home`, wipes its store, and restores these into `other`.
fn carry(home: &Home, store: &str, other: &Home, ids: &[&str]) {
    let vault = home.join("shared");
    home.ok(&["vault", "on", vault.to_str().unwrap(), "--machine", "desk"]);
    fs::remove_dir_all(home.join(store)).unwrap();
    other.ok(&["vault", "on", vault.to_str().unwrap(), "--machine", "laptop"]);
    other.apply(&[&["restore"], ids].concat());
    for id in ids {
        assert!(!other.list("is:vaulted").contains(&id.to_string()));
    }
}

/// A home with this agent set up, and what the mock is sent from it.
fn with_mock(agent: &str) -> (Home, Mock) {
    let mut home = Home::new();
    let mock = Mock::start(&mut home, &["--log", "requests.jsonl"]);
    mock.configure(&mut home, agent);
    (home, mock)
}

/// The last turn had all that was said, once each and in order.
#[track_caller]
fn assert_heard_all(home: &Home) {
    let log = fs::read_to_string(home.join("requests.jsonl")).unwrap();
    let mut requests =
        log.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let turn = requests.rfind(|request| request["kind"] == "turn").unwrap();
    let texts = turn["history"].as_array().unwrap().iter().filter(|pair| pair[0] != "system");
    let lines = texts.flat_map(|pair| pair[1].as_str().unwrap().lines());
    assert_eq!(Vec::from_iter(lines.filter(|line| SAID.contains(line))), SAID);
}

fn run(home: &Home, program: &str, arguments: &[&str]) -> Run {
    Run::of(home.program(program).args(arguments)).exits(0)
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn claude_code() {
    let [(home, _mock), (other, _other)] = ["claude"; 2].map(with_mock);
    let id = &id(1);
    run(&home, "claude", &["-p", "one", "--session-id", id]);
    run(&home, "claude", &["-p", "two", "--resume", id]);
    // The picker passes over a session that was not interactive, but not over our fork of one.
    let fork = &common::fork(&home, id, &["--title", "Orchard"]);
    fs::remove_dir_all(other.join(".claude")).unwrap();
    carry(&home, ".claude", &other, &[id, fork]);

    Pty::run(other.program("claude").arg("--resume"), 120, 40).wait_for("Orchard");
    Run::of(&mut resumed(&other, id, &["-p", "three"])).exits(0);
    assert_heard_all(&other);
    assert_eq!(other.said(id).len(), 6);
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn gemini_cli() {
    let [(home, _mock), (other, _other)] = ["gemini"; 2].map(with_mock);
    let id = &id(1);
    run(&home, "gemini", &["-p", "one", "--session-id", id]);
    run(&home, "gemini", &["-p", "two", "--resume", id]);
    carry(&home, ".gemini", &other, &[id]);

    run(&other, "gemini", &["--list-sessions"]).mentions(id);
    Run::of(&mut resumed(&other, id, &["-p", "three"])).exits(0);
    assert_heard_all(&other);
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn hermes() {
    let [(home, _mock), (other, _other)] = ["hermes"; 2].map(with_mock);
    let chat = |home, arguments: &[&str]| {
        run(home, "hermes", &[&["chat", "-Q", "-t", "context_engine"], arguments].concat())
    };
    chat(&home, &["-q", "one"]);
    let id = &home.find("")[0];
    chat(&home, &["--resume", id, "-q", "two"]);
    carry(&home, ".hermes", &other, &[id]);

    run(&other, "hermes", &["sessions", "list"]).prints(id);
    chat(&other, &["--resume", id, "-q", "three"]);
    assert_heard_all(&other);
    crate::support::Hermes::open(&other.join(".hermes")).check_indexes();
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn codex() {
    let [(home, _mock), (other, provider)] = [(); 2].map(|()| codex::with_codex());
    codex::exec(&home, &["one"]);
    let id = &home.find("")[0];
    codex::exec(&home, &["resume", id, "two"]);
    home.apply(&["rename", id, "Kiln"]);
    carry(&home, ".codex", &other, &[id]);

    assert_eq!(codex::names(&other, json!({"cwd": other.path()})), ["Kiln"]);
    assert_eq!(codex::on_screen(&other, id), SAID[..4]);
    codex::exec(&other, &["resume", id, "three"]);
    assert_eq!(provider.history(), SAID);
    assert_eq!(codex::on_screen(&other, id)[..5], SAID);
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn codex_with_a_fork_that_has_no_original_and_a_copy_beside_its_thread() {
    let [(home, provider), (other, other_provider)] = [(); 2].map(|()| codex::with_codex());
    codex::exec(&home, &["one"]);
    let original = &home.find("")[0];
    let forked = codex::ask(&home, &[("thread/fork", json!({"threadId": original}))]);
    let fork = forked["thread"]["id"].as_str().unwrap();
    codex::exec(&home, &["resume", fork, "two"]);
    let vault = home.join("shared");
    home.ok(&["vault", "on", vault.to_str().unwrap(), "--machine", "desk"]);
    other.ok(&["vault", "on", vault.to_str().unwrap(), "--machine", "laptop"]);
    other.apply(&["restore", fork]);
    assert_eq!(codex::on_screen(&other, fork), SAID[..4]);
    codex::exec(&other, &["resume", fork, "three"]);
    assert_eq!(other_provider.history(), SAID);

    other.ok(&["vault", "sync"]);
    home.apply(&["restore", &home.list("is:vaulted")[0]]);
    let beside = &home.list("three -is:vaulted")[0];
    assert_ne!(beside, fork);
    assert_eq!(codex::on_screen(&home, beside)[..5], SAID);
    codex::exec(&home, &["resume", beside, "four"]);
    assert_eq!(provider.history()[..5], SAID);
    assert_eq!(home.said(fork), SAID[..4]);
}

/// Also sends the session back, longer, to stand beside the one that is there.
fn check_opencode(is_two: bool) {
    let [(home, provider, _service), (other, other_provider, _other)] = [(); 2].map(|()| {
        let mut home = Home::new();
        let provider = Provider::start(&mut home);
        opencode::configure(&mut home, &provider);
        let service = is_two.then(|| Service::install(&mut home));
        (home, provider, service)
    });
    let alone = if is_two { &["--standalone"][..] } else { &[] };
    let prompt =
        |home, arguments: &[&str]| run(home, "opencode", &[&["run"], alone, arguments].concat());
    prompt(&home, &["--title", "Kiln", "one"]);
    let id = &home.find("")[0];
    prompt(&home, &["--session", id, "two"]);
    let _ = fs::remove_dir_all(other.join(".local/share/opencode"));
    carry(&home, ".local/share/opencode", &other, &[id]);
    home.apply(&["restore", id]);

    assert_eq!(opencode::titles(&other), ["Kiln"]);
    prompt(&other, &["--session", id, "three"]);
    assert_eq!(other_provider.history(), SAID);

    other.ok(&["vault", "sync"]);
    home.apply(&["restore", &home.list("is:vaulted")[0]]);
    assert_eq!(home.list("is:vaulted"), NONE);
    assert_eq!(opencode::titles(&home), ["Kiln", "Kiln"]);
    prompt(&home, &["--session", &home.list("three")[0], "four"]);
    assert_eq!(provider.history()[..5], SAID);
    assert_eq!(home.said(id), SAID[..4]);
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn opencode() {
    check_opencode(false);
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn opencode_2() {
    check_opencode(true);
}
