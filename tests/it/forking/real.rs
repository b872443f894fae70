//! Each real agent lists a session that was carried into its store, resumes it, and sends its
//! provider every message in order.

use std::fs;

use serde_json::json;

use super::{MISTAKABLE, assert_holds_in_order, fork};
use crate::claude::Chat;
use crate::claude::common::resumed;
use crate::codex::real as codex;
use crate::opencode::fixture::OpenCode;
use crate::opencode::real::{self as opencode, Provider, Service};
use crate::support::agents::Mock;
use crate::support::pty::Pty;
use crate::support::{Hermes, Home, Run};

const TITLE: &str = "Tide tables";
const PLAIN: [&str; 4] = [
    "Where is the\ntide table? 潮 🌊",
    "Under `docs/`.",
    "Again,\u{2028}as\u{2029}pasted",
    "The same.",
];

/// A session that has been forked into an agent.
pub struct Carried {
    pub id: String,
    /// The original's messages, and the brief.
    pub said: Vec<String>,
}

/// Forks a session of another agent, which ran in the home's own folder, into `agent`.
pub fn carry_into(home: &Home, agent: &str) -> Carried {
    let cwd = home.path().to_str().unwrap();
    let original = if agent == "opencode" {
        let mut chat = Chat::filed(home, 1, cwd);
        // Older than the last time that the clock of OpenCode's ids began again.
        chat.time = "2026-08-01T12:00:00Z".into();
        chat.user(PLAIN[0]).call("Bash", json!({"command": "ls"})).result("docs", json!({}));
        chat.assistant(PLAIN[1]).user(PLAIN[2]).assistant(PLAIN[3]).title(TITLE).id.clone()
    } else {
        let store = OpenCode::create(&home.join(crate::opencode::fixture::FOLDER));
        store.session("ses_tides", TITLE, &[&PLAIN[..], &MISTAKABLE].concat());
        store.sql(&format!("UPDATE session SET directory = '{cwd}'"));
        "ses_tides".into()
    };
    let id = fork(home, &original, agent, &["--focus", "neaps"])["id"].as_str().unwrap().into();
    Carried { id, said: [home.said(&original), vec!["focus on this: neaps".into()]].concat() }
}

impl Carried {
    /// Checks the turn in which the agent resumed it with the prompt "onward". The mock's log is
    /// `requests.jsonl` in the home.
    #[track_caller]
    pub fn assert_resumed(&self, home: &Home) {
        let log = fs::read_to_string(home.join("requests.jsonl")).unwrap();
        let mut requests = log.lines().map(|line| line.parse::<serde_json::Value>().unwrap());
        let turn = requests.rfind(|request| request["kind"] == "turn").unwrap();
        let history = turn["history"].as_array().unwrap();
        let sent = Vec::from_iter(history.iter().map(|pair| pair[1].as_str().unwrap()));
        assert_holds_in_order(&sent, &[&self.said[..], &["onward".into()]].concat());
        let replies = |pair: &[serde_json::Value]| pair.iter().all(|it| it[0] == "assistant");
        assert!(!history.windows(2).any(replies), "two replies in a row: {history:#?}");
        let all = [&self.said[..], &["onward".into(), "Noted: ".into()]].concat();
        assert_holds_in_order(&home.said(&self.id), &all);
        home.try_undo(&[]).exits(1).mentions("used since");
    }
}

fn with_mock(agent: &str) -> (Home, Mock) {
    let mut home = Home::new();
    let mock = Mock::start(&mut home, &["--log", "requests.jsonl"]);
    mock.configure(&mut home, agent);
    (home, mock)
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn hermes_goes_on_with_another_agents_session() {
    let (home, _mock) = with_mock("hermes");
    let hermes = Hermes::create(&home.join(".hermes"));
    let mut carried = carry_into(&home, "hermes");
    Run::of(home.program("hermes").args(["sessions", "list"])).prints(TITLE).prints(&carried.id);
    Run::of(&mut resumed(&home, &carried.id, &["-Q", "-q", "onward"])).exits(0);
    // Hermes takes such a block out of any message that it loads.
    carried.said.retain(|text| !text.contains("<memory-context>"));
    carried.assert_resumed(&home);
    hermes.check_indexes();
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn claude_code_goes_on_with_another_agents_session() {
    let (home, _mock) = with_mock("claude");
    let carried = carry_into(&home, "claude");
    let mut window = Pty::run(home.program("claude").arg("--resume"), 120, 40);
    window.wait_for(TITLE).send("\r").wait_for("[No reply yet.]").wait_for("shift+tab");
    window.send("onward").wait_for("onward").send("\r").wait_for("Noted: onward");
    window.send("/exit").wait_for("/exit").send("\r").wait_for_exit();
    carried.assert_resumed(&home);
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn codex_goes_on_with_another_agents_session() {
    let (home, _provider) = codex::with_codex();
    codex::exec(&home, &["one"]);
    let carried = carry_into(&home, "codex");
    assert_eq!(codex::listed(&home, json!({}))[0]["name"], TITLE);
    assert_holds_in_order(&codex::on_screen(&home, &carried.id), &carried.said);
    codex::exec(&home, &["resume", &carried.id, "onward"]);
    carried.assert_resumed(&home);

    // We know the git branch, and not the commit that Codex records beside it.
    let mut chat = Chat::filed(&home, 2, home.path().to_str().unwrap());
    chat.user("Which glaze?");
    chat.record(json!({"type": "assistant", "gitBranch": "kiln", "message": {"content": "Ash."}}));
    let made = fork(&home, &chat.id, "codex", &[]);
    assert_eq!(made["branch"], "kiln");
    let id = made["id"].as_str().unwrap();
    codex::exec(&home, &["resume", id, "onward"]);
    assert_holds_in_order(&codex::on_screen(&home, id), &["Which glaze?", "Ash.", "onward"]);
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn gemini_cli_goes_on_with_another_agents_session() {
    let (home, _mock) = with_mock("gemini");
    fs::create_dir(home.join(".gemini/tmp")).unwrap();
    let carried = carry_into(&home, "gemini");
    Run::of(home.program("gemini").arg("--list-sessions")).exits(0).mentions(TITLE);
    Run::of(&mut resumed(&home, &carried.id, &["-p", "onward"])).exits(0);
    carried.assert_resumed(&home);
}

/// Its store has never had a session, so there is no model or project to copy.
fn opencode_goes_on(is_two: bool) {
    let mut home = Home::new();
    let provider = Provider::start(&mut home);
    opencode::configure(&mut home, &provider);
    let _service = is_two.then(|| Service::install(&mut home));
    assert!(opencode::titles(&home).is_empty());
    let carried = carry_into(&home, "opencode");
    assert_eq!(opencode::titles(&home), [TITLE]);
    Run::of(home.program("opencode").args(["run", "--session", &carried.id, "onward"])).exits(0);
    carried.assert_resumed(&home);
    // Its screen shows nothing of a session unless each message has every field that it needs.
    let mut window = Pty::run(home.program("opencode").args(["--session", &carried.id]), 120, 60);
    window.wait_for("called Bash: ls").wait_for("focus on this: neaps");
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn opencode_1_goes_on_with_another_agents_session() {
    opencode_goes_on(false);
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn opencode_2_goes_on_with_another_agents_session() {
    opencode_goes_on(true);
}
