//! Each real agent resumes a session that we redacted, and its provider never sees the secrets
//! again. Nor does any file of the home keep them.

use std::fs;

use serde_json::{Value, json};

use super::{MARKER, PASSWORD, assert_nowhere, erase, key};
use crate::claude::common::id;
use crate::codex::real as codex;
use crate::opencode::real::{self as opencode, Provider, Service};
use crate::support::agents::{Mock, write};
use crate::support::pty::Pty;
use crate::support::{Hermes, Home, Run, files_under};

fn prompt() -> String {
    format!("kiln {} password={PASSWORD}", key(1))
}

fn with_mock(agent: &str) -> (Home, Mock) {
    let mut home = Home::new();
    let step = json!({"thinking": format!("They gave {PASSWORD}"), "text": format!("Noted: {}", prompt())});
    write(&home, "rules.json", json!([{"match": "kiln", "steps": [step]}]));
    let mock = Mock::start(&mut home, &["--log", "requests.jsonl", "--script", "rules.json"]);
    mock.configure(&mut home, agent);
    (home, mock)
}

fn run(home: &Home, program: &str, arguments: &[&str]) {
    Run::of(home.program(program).args(arguments)).exits(0);
}

/// Redacts all, has `resume` say "two", and returns the provider's record of that turn.
#[track_caller]
fn check(home: &Home, resume: impl FnOnce()) -> Value {
    let log =
        files_under(home.path()).into_iter().find(|it| it.ends_with("requests.jsonl")).unwrap();
    fs::write(&log, "").unwrap();
    write(home, "rules.json", "[]");
    home.apply(&["redact", "--force", "--where", "has:secret"]);
    erase(home);
    assert_nowhere(home.path(), &[&key(1), PASSWORD]);
    resume();
    assert_nowhere(home.path(), &[&key(1), PASSWORD]);
    let log = fs::read_to_string(log).unwrap();
    let mut requests = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let turn = requests.rfind(|request| request["kind"] == "turn").unwrap();
    let history = turn["history"].to_string();
    let said = [&format!("kiln {MARKER}"), "Noted: kiln", "two"];
    assert!(said.iter().all(|it| history.contains(it)), "{history}");
    turn
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn claude_code() {
    let ((home, _mock), id) = (with_mock("claude"), &id(1));
    let mut window = Pty::run(home.program("claude").args(["--session-id", id]), 160, 40);
    window
        .wait_for("shift+tab")
        .send(&prompt())
        .wait_for(PASSWORD)
        .send("\r")
        .wait_for("Noted: kiln");
    window.send("/exit").wait_for("/exit").send("\r").wait_for_exit();
    assert!(fs::read_to_string(home.join(".claude/history.jsonl")).unwrap().contains(PASSWORD));
    let turn = check(&home, || run(&home, "claude", &["-p", "two", "--resume", id]));
    let messages = turn["body"]["messages"].as_array().unwrap();
    assert!(
        messages
            .iter()
            .all(|it| it["content"] != json!([]) && !it.to_string().contains("They gave"))
    );
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn gemini_cli() {
    let ((home, _mock), id) = (with_mock("gemini"), &id(1));
    run(&home, "gemini", &["-p", &prompt(), "--session-id", id]);
    check(&home, || run(&home, "gemini", &["-p", "two", "--resume", id]));
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn hermes() {
    let (home, _mock) = with_mock("hermes");
    let chat = |more: &[&str]| {
        run(&home, "hermes", &[&["chat", "-Q", "-t", "context_engine"], more].concat())
    };
    chat(&["-q", &prompt()]);
    check(&home, || chat(&["--resume", &home.find("")[0], "-q", "two"]));
    Hermes::open(&home.join(".hermes")).check_indexes();
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn codex_and_its_fork() {
    let (home, _provider) = codex::with_codex();
    codex::exec(&home, &[&prompt()]);
    let original = &home.find("")[0];
    let forked = codex::ask(&home, &[("thread/fork", json!({"threadId": original}))]);
    let fork = forked["thread"]["id"].as_str().unwrap();
    check(&home, || codex::exec(&home, &["resume", fork, "two"]));
    codex::exec(&home, &["resume", original, "three"]);
    let shown = codex::on_screen(&home, original);
    assert!(shown[0].contains(MARKER) && shown[2] == "three", "{shown:?}");
}

fn check_opencode(is_two: bool) {
    let mut home = Home::new();
    let provider = Provider::start(&mut home);
    opencode::configure(&mut home, &provider);
    let _service = is_two.then(|| Service::install(&mut home));
    let alone = if is_two { &["--standalone"][..] } else { &[] };
    let say = |arguments: &[&str]| run(&home, "opencode", &[&["run"], alone, arguments].concat());
    say(&prompt().split(' ').collect::<Vec<_>>());
    check(&home, || say(&["--session", &home.find("")[0], "two"]));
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
