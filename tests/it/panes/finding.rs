//! The process, terminal and pane of a live session.

use chrono::Utc;
use serde_json::json;

use super::{at, claude_home, gemini_turn, now, places, with_fakes};
use crate::claude::common::{id, write};
use crate::codex::fixture::{A, B};
use crate::resuming::install;
use crate::support::pty::Pty;
use crate::support::tmux::Tmux;
use crate::support::{Home, Run};
use crate::{codex, opencode};

#[test]
fn without_tmux_a_session_has_a_terminal_and_tmux_is_not_asked() {
    let home = claude_home();
    install(&home, "tmux", "touch ~/asked");
    assert_eq!(home.session(&id(1))["open_in"], json!(null));
    let mut pty = Pty::run(home.program("sh").arg("fake/claude"), 100, 20);
    pty.send(&format!("enter {} busy; echo in $(tty) as $$.\n", id(1))).wait_for("in /dev/");
    let session = home.session(&id(1));
    let place = &session["open_in"];
    pty.wait_for(&format!("in {} as {}.", place["terminal"].as_str().unwrap(), place["pid"]));
    assert_eq!((&session["pane"], &place["activity"]), (&json!(null), &json!("working")));
    assert!(!home.join("asked").exists());
    home.apply(&["archive", &id(1)]);
    assert_eq!((home.find("is:live"), home.find("")), (vec![id(1)], vec![id(2), id(3)]));
}

#[test]
#[ignore = "needs tmux"]
fn claude_code_is_found_in_any_server_and_followed() {
    let home = claude_home();
    let elsewhere = Home::new();
    let (work, play) = (Tmux::start(&home), Tmux::start(&elsewhere));
    play.run(&["rename-session", "plåy"]);
    let one = work.fake("claude");
    let two = play.window(&format!("HOME={0} sh {0}/fake/claude", home.path().display()));
    work.finish(&one, &format!("enter {} busy", id(1)));
    play.finish(&two, &format!("enter {} idle", id(2)));
    assert_eq!(places(&home), [at(id(1), &one), at(id(2), &two)]);
    let socket = |server: &Tmux<'_>| server.run(&["display", "-p", "#{socket_path}"]);
    let told = |number| {
        let place = &home.session(&id(number))["open_in"];
        json!([place["socket"], place["name"], place["activity"]])
    };
    assert_eq!(told(1), json!([socket(&work), "work:1.0", "working"]));
    assert_eq!(told(2), json!([socket(&play), "plåy:1.0", "waiting"]));

    work.run(&["move-window", "-s", &one, "-t", "7"]);
    work.finish(&one, &format!("enter {} novel", id(3)));
    assert_eq!(told(3), json!([socket(&work), "work:7.0", null]));
    play.quit_fake(&two);
    assert_eq!(places(&home), [at(id(3), &one)]);
}

#[test]
#[ignore = "needs tmux"]
fn a_nested_or_headless_agent_has_no_pane() {
    let home = claude_home();
    let server = Tmux::start(&home);
    let (pane, headless) = (server.fake("claude"), server.fake("claude -p"));
    server.finish(&pane, &format!("enter {} busy", id(1)));
    server.start_fake(&pane, "claude");
    server.finish(&pane, &format!("enter {} busy", id(2)));
    server.finish(&headless, &format!("enter {} busy", id(3)));
    assert_eq!(places(&home), [at(id(1), &pane), at(id(2), "none"), at(id(3), "none")]);
    server.quit_fake(&pane);
    server.quit_fake(&pane);
    server.quit_fake(&headless);
    assert_eq!((server.remembered(&pane), server.remembered(&headless)), (Some(id(1)), None));
}

#[test]
#[ignore = "needs tmux"]
fn inherited_variables_give_no_pane() {
    let home = claude_home();
    let server = Tmux::start(&home);
    let variable = server.run(&["display", "-p", "#{socket_path},#{pid},0"]);
    let mut agent = home.program("sh");
    agent.arg("fake/claude").env("TMUX", variable).env("TMUX_PANE", "%0");
    let mut pty = Pty::run(&agent, 100, 20);
    pty.send(&format!("enter {} busy; echo $((6*7))!\n", id(1))).wait_for("42!");
    assert_eq!(places(&home), [at(id(1), "none")]);
}

#[test]
#[ignore = "needs tmux"]
fn a_stopped_server_is_given_up_on() {
    let home = claude_home();
    let server = Tmux::start(&home);
    let (pane, pid) = (server.fake("claude"), server.run(&["display", "-p", "#{pid}"]));
    server.finish(&pane, &format!("enter {} busy", id(1)));
    let signal = |name| Run::of(home.program("sh").args(["-c", &format!("kill -{name} {pid}")]));
    signal("STOP").exits(0);
    let listed = home.run(&["list", "--json", "is:live"]);
    signal("CONT").exits(0);
    let session = &listed.exits(0).json()["sessions"][0];
    assert!(session["pane"].is_null() && session["open_in"]["terminal"].is_string(), "{session}");
    assert_eq!(places(&home), [at(id(1), &pane)]);
}

#[test]
#[ignore = "needs tmux"]
fn gemini_cli_is_told_apart_by_its_start_until_it_may_have_switched() {
    let home = with_fakes(Home::new());
    let server = Tmux::start(&home);
    let one = server.fake("gemini");
    // Its launcher, then the agent itself.
    server.start_fake(&one, "gemini");
    gemini_turn(&home, 1);
    let two = server.fake("gemini");
    gemini_turn(&home, 2);
    assert_eq!(places(&home), [at(id(1), &one), at(id(2), &two)]);
    // Either may have run `/clear`.
    gemini_turn(&home, 3);
    assert_eq!(places(&home), []);
    gemini_turn(&home, 2);
    assert_eq!(places(&home), [at(id(2), &two)]);
}

#[test]
#[ignore = "needs tmux"]
fn two_that_start_together_are_not_guessed_at() {
    let home = with_fakes(Home::new());
    let server = Tmux::start(&home);
    gemini_turn(&home, 1);
    let _panes = [server.fake("gemini"), server.fake("gemini")];
    gemini_turn(&home, 2);
    gemini_turn(&home, 3);
    assert_eq!(places(&home), []);
    let named = server.fake(&format!("gemini --resume {}", id(1)));
    assert_eq!(places(&home), [at(id(1), &named)]);
}

#[test]
#[ignore = "needs tmux"]
fn a_hook_follows_clear_and_leaves_the_other_pane_alone() {
    let home = with_fakes(Home::new());
    let server = Tmux::start(&home);
    gemini_turn(&home, 9);
    let (one, two) = (server.fake("gemini"), server.fake("gemini"));
    let begin = |pane: &str, number| {
        gemini_turn(&home, number);
        server.finish(pane, &format!("tell gemini SessionStart {}", id(number)));
    };
    begin(&one, 1);
    begin(&two, 2);
    gemini_turn(&home, 1);
    begin(&one, 3);
    assert_eq!(places(&home), [at(id(2), &two), at(id(3), &one)]);
    // Its own `/resume` runs no hook, so either may now be in the old session.
    std::thread::sleep(std::time::Duration::from_millis(2100));
    gemini_turn(&home, 9);
    assert_eq!(places(&home), []);
}

#[test]
#[ignore = "needs tmux"]
fn hermes_is_followed_from_the_session_with_which_it_started() {
    let (home, hermes) = Home::with_hermes();
    let home = with_fakes(home);
    let server = Tmux::start(&home);
    hermes.session("first").user("one");
    hermes.session("named").user("one");
    let (pane, other) = (server.fake("hermes"), server.fake("hermes chat -r named"));
    let registry = r#"[{\"pid\": $$, \"session_id\": \"first\"}]"#;
    hermes.file("runtime/active_sessions.json", "[]");
    server.finish(&pane, &format!("echo \"{registry}\" > .hermes/runtime/active_sessions.json"));
    assert_eq!(places(&home), [at("first", &pane), at("named", &other)]);

    let end = |id, reason| hermes.edit(id).set("ended_at", now()).set("end_reason", reason);
    end("first", "new_session");
    let ended: f64 = hermes.value("SELECT ended_at FROM sessions WHERE id = 'first'");
    hermes.session("second").user("two").set("started_at", ended + 0.01);
    end("named", "resumed_other");
    assert_eq!(places(&home), [at("second", &pane)]);
    server.quit_fake(&pane);
    assert_eq!(server.remembered(&pane).unwrap(), "second");
}

#[test]
#[ignore = "needs tmux"]
fn hermes_is_known_by_the_time_in_its_id() {
    let (home, hermes) = Home::with_hermes();
    let home = with_fakes(home);
    let server = Tmux::start(&home);
    let open = || {
        let pane = server.fake("hermes");
        let id = Utc::now().format("%Y%m%d_%H%M%S_abcdef").to_string();
        std::thread::sleep(std::time::Duration::from_millis(1200));
        at(id, &pane)
    };
    let opened = [open(), open()];
    // Its row waits for the first prompt.
    for (id, _) in opened.iter().rev() {
        hermes.session(id).user("one").cwd(home.path()).set("started_at", now());
    }
    assert_eq!(places(&home), opened);
}

#[test]
#[ignore = "needs tmux"]
fn codex_is_known_by_the_file_that_it_writes() {
    let (home, codex) = codex::fixture::home();
    let home = with_fakes(home);
    let [written, read] = [A, B].map(|id| codex.thread(id, None, json!({}), &["one", "Yes."]));
    let server = Tmux::start(&home);
    let (pane, daemon) = (server.fake("codex"), server.fake("codex app-server"));
    server.finish(&pane, &format!("exec 3>>{} 4<{}", written.display(), read.display()));
    server.finish(&daemon, &format!("exec 3>>{}", read.display()));
    assert_eq!(places(&home), [at(A, &pane)]);

    // Where there are locks, an argument counts only while the thread's is held.
    let lock = codex.home.join(format!("thread-writer-locks/{B}.lock"));
    write(&lock, "");
    let named = server.fake(&format!("codex resume {B}"));
    assert_eq!(places(&home), [at(A, &pane)]);
    let held = std::fs::File::open(lock).unwrap();
    held.lock().unwrap();
    assert_eq!(places(&home), [at(A, &pane), at(B, &named)]);
}

#[test]
#[ignore = "needs tmux"]
fn opencode_is_known_by_its_arguments() {
    let (home, store) = opencode::fixture::home();
    let home = with_fakes(home);
    store.session("ses_a", "One", &["one"]);
    store.session("ses_b", "Two", &["two"]);
    let server = Tmux::start(&home);
    let pane = server.fake("opencode -s ses_a");
    server.fake("opencode --session ses_b --fork");
    server.fake("opencode");
    assert_eq!(places(&home), [at("ses_a", &pane)]);
}
