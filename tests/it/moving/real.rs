//! The agents themselves list a moved session in its new folder, and resume it there.

use std::fs;
use std::process::Command;

use serde_json::json;

use super::{folder, repository};
use crate::claude::common::{id, resumed};
use crate::codex::real as codex;
use crate::opencode::real::{self as opencode, Provider, Service};
use crate::support::agents::Mock;
use crate::support::pty::Pty;
use crate::support::{Home, Run, strings};

fn within(home: &Home, folder: &str, words: &[&str]) -> Command {
    let mut command = home.program(words[0]);
    command.args(&words[1..]).current_dir(home.join(folder)).env("PWD", home.join(folder));
    command
}

fn run(home: &Home, folder: &str, words: &[&str]) -> Run {
    Run::of(&mut within(home, folder, words)).exits(0)
}

/// Moves the folder, and then its sessions. Returns its new path.
fn rename(home: &Home, old: &str, new: &str) -> String {
    fs::create_dir_all(home.join(new).parent().unwrap()).unwrap();
    fs::rename(home.join(old), home.join(new)).unwrap();
    home.apply(&["move", old, new, "--force"]);
    home.join(new).display().to_string()
}

/// Moves the folder back, and undoes the move of its sessions.
fn take_back(home: &Home, old: &str, new: &str) {
    fs::rename(home.join(new), home.join(old)).unwrap();
    home.undo();
}

/// A home with this agent set up, whose provider notes what it is sent.
fn with(agent: &str) -> (Home, Mock) {
    let mut home = Home::new();
    let mock = Mock::start(&mut home, &["--log", "requests.jsonl"]);
    mock.configure(&mut home, agent);
    folder(&home, "billing");
    (home, mock)
}

fn last_turn(home: &Home) -> String {
    let log = fs::read_to_string(home.join("requests.jsonl")).unwrap();
    let requests = log.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    requests.rev().find(|request| request["kind"] == "turn").unwrap()["body"].to_string()
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn claude_code_lists_and_resumes_it_there() {
    let ((home, _mock), id) = (with("claude"), id(1));
    let trust = |folder: &str| {
        let path = home.join(".claude.json");
        let mut settings: serde_json::Value =
            serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        settings["projects"][folder] = json!({"hasTrustDialogAccepted": true});
        fs::write(path, settings.to_string()).unwrap();
    };
    // The picker leaves out a session that `-p` began.
    let chat = home.join("billing").display().to_string();
    trust(&chat);
    let mut window = Pty::run(&within(&home, "billing", &["claude", "--session-id", &id]), 120, 40);
    window.wait_for("❯").send("apples").wait_for("apples").send("\r").wait_for("Noted: apples");
    window.send("/exit").wait_for("/exit").send("\r").wait_for_exit();

    // Past 200 characters, its project's name ends with a hash.
    let long = format!("{}/é{}", "a".repeat(120), "b".repeat(100));
    for (old, new) in [("billing", "billing-api"), ("billing-api", &long)] {
        trust(&rename(&home, old, new));
        let mut picker = Pty::run(&within(&home, new, &["claude", "--resume"]), 120, 40);
        picker.wait_for("apples").send("\r").wait_for("Noted: apples");
        picker.send("/exit").wait_for("/exit").send("\r").wait_for_exit();
    }
    run(&home, &long, &["claude", "-p", "pears", "--continue"]);
    assert!(
        last_turn(&home).contains("Noted: apples") && last_turn(&home).contains(&"b".repeat(100))
    );
    take_back(&home, "billing-api", &long);
    Run::of(&mut resumed(&home, &id, &["-p", "plums"])).exits(0);
    assert!(last_turn(&home).contains("Noted: pears"));
    assert_eq!(home.find("dir:./billing-api"), [id]);
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn gemini_cli_lists_and_resumes_it_there() {
    let ((home, _mock), id) = (with("gemini"), id(1));
    run(&home, "billing", &["gemini", "-p", "apples", "--session-id", &id]);
    // The old project has the new folder's name.
    rename(&home, "billing", "work/billing");
    run(&home, "work/billing", &["gemini", "--list-sessions"]).mentions(&id);
    Run::of(&mut resumed(&home, &id, &["-p", "pears"])).exits(0);
    assert!(last_turn(&home).contains("Noted: apples"));
    take_back(&home, "billing", "work/billing");
    run(&home, "billing", &["gemini", "--resume", &id, "-p", "plums"]);
    assert!(last_turn(&home).contains("Noted: pears"));
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn hermes_lists_and_resumes_it_there() {
    let (home, _mock) = with("hermes");
    run(&home, "billing", &["hermes", "chat", "-Q", "-q", "apples"]);
    let (id, new) = (&home.find("")[0], rename(&home, "billing", "invoices"));
    run(&home, "invoices", &["hermes", "sessions", "list", "--workspace", "invoices"]).prints(id);
    run(&home, "", &["hermes", "chat", "--resume", id, "-Q", "-q", "pears"]).mentions(&new);
    let sent = last_turn(&home);
    assert!(sent.contains("Noted: apples") && sent.contains(&format!("working directory: {new}")));
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn codex_lists_and_resumes_it_there_and_in_a_home_that_was_moved() {
    let (mut home, provider) = codex::with_codex();
    folder(&home, "billing");
    let exec = ["codex", "exec", "--skip-git-repo-check"];
    run(&home, "billing", &[&exec[..], &["one"]].concat());
    let id = &home.find("")[0];
    let fork =
        codex::ask(&home, &[("thread/fork", json!({"threadId": id}))])["thread"]["id"].take();
    let fork = fork.as_str().unwrap();
    run(&home, "billing", &[&exec[..], &["resume", fork, "two"]].concat());

    // The second has no room in the records, so only the database lists it.
    let longer = "billing-api-with-a-name-that-needs-most-of-the-room-that-there-is";
    let long = "long/".repeat(50) + "billing";
    for (old, new) in [("billing", longer), (longer, &*long)] {
        let path = rename(&home, old, new);
        for from_database in [new == long, true] {
            let listed =
                codex::listed(&home, json!({"cwd": path, "useStateDbOnly": from_database}));
            assert!(strings(&listed, "id").contains(id), "{listed:#}");
        }
        assert_eq!(codex::ask(&home, &[("thread/resume", json!({"threadId": id}))])["cwd"], path);
        assert_eq!(codex::on_screen(&home, fork), ["one", "Noted: one", "two", "Noted: two"]);
        assert_eq!(home.find(&format!("dir:{path}")).len(), 2);
    }
    take_back(&home, longer, &long);

    fs::rename(home.join(".codex"), home.join("codex")).unwrap();
    home.set("CODEX_HOME", home.join("codex"));
    home.apply(&["move", ".codex", "codex", "--force"]);
    run(&home, "", &[&exec[..], &["resume", fork, "three"]].concat());
    assert_eq!(provider.history(), ["one", "Noted: one", "two", "Noted: two", "three"]);
    assert_eq!(codex::on_screen(&home, fork).len(), 6);
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn codexs_picker_shows_it_there() {
    let (home, _provider) = codex::with_codex();
    folder(&home, "billing");
    run(&home, "billing", &["codex", "exec", "--skip-git-repo-check", "apples"]);
    let new = rename(&home, "billing", "billing-api");
    let config = fs::read_to_string(home.join(".codex/config.toml")).unwrap();
    let trusted = format!("{config}\n[projects.\"{new}\"]\ntrust_level = \"trusted\"\n");
    fs::write(home.join(".codex/config.toml"), trusted).unwrap();
    let picker = within(&home, "billing-api", &["codex", "resume", "--include-non-interactive"]);
    Pty::run(&picker, 120, 40).wait_for("apples").send("\r").wait_for("Noted: apples");
}

/// From a plain folder to another, into a repository, and with that to a new place.
fn opencode_follows(home: &Home, provider: &Provider) {
    folder(home, "billing");
    repository(home, "shop", Some("git@example.com:Acme/Shop.git"));
    run(home, "billing", &["opencode", "run", "--title", "Kiln", "turn0"]);
    let (id, mut said) = (&home.find("")[0], vec!["turn0".to_owned()]);
    let moves = [
        ("billing", "billing-api", "billing-api"),
        ("billing-api", "shop/billing", "shop/billing"),
        ("shop", "store", "store/billing"),
    ];
    for (turn, (old, new, own)) in (1..).zip(moves) {
        rename(home, old, new);
        let listed = run(home, own, &["opencode", "session", "list", "--format", "json"]).json();
        assert_eq!(strings(&listed, "directory"), [home.join(own).display().to_string()]);
        run(home, own, &["opencode", "run", "--continue", &format!("turn{turn}")]);
        said.extend([format!("Noted: turn{}", turn - 1), format!("turn{turn}")]);
        assert_eq!(
            provider.history().into_iter().filter(|it| it.contains("turn")).collect::<Vec<_>>(),
            said
        );
    }
    let mut window = Pty::run(&within(home, "store/billing", &["opencode"]), 120, 40);
    window
        .wait_for("Ask anything")
        .send("/sessions")
        .wait_for("/sessions")
        .send("\r")
        .wait_for("Kiln");
    drop(window);
    take_back(home, "shop", "store");
    run(home, "shop/billing", &["opencode", "run", "--session", id, "back"]);
    assert_eq!(home.said(id).len(), 10);
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn opencode_lists_and_resumes_it_there() {
    let mut home = Home::new();
    let provider = Provider::start(&mut home);
    opencode::configure(&mut home, &provider);
    opencode_follows(&home, &provider);
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn opencode_2_lists_and_resumes_it_there() {
    let mut home = Home::new();
    let provider = Provider::start(&mut home);
    opencode::configure(&mut home, &provider);
    let _service = Service::install(&mut home);
    opencode_follows(&home, &provider);
}
