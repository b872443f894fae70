//! Breadcrumbs, the picker and new windows.

use serde_json::{Value, json};

use super::{install, library};
use crate::support::pty::Pty;
use crate::support::{BINARY, Home, Run};

const CRUMB: &str = "terminal-sessions/tmux_pane--7";

/// A terminal that runs a script, in which `$L` is the binary.
fn terminal(home: &Home, script: &str) -> Pty {
    Pty::run(home.program("sh").args(["-c", script]).env("L", BINARY), 100, 20)
}

#[test]
fn two_terminals_each_go_home() {
    let (home, _hermes) = library();
    let script = |name| format!("$L resume {name}; read go; echo back: $($L resume)");
    let (mut one, mut two) = (terminal(&home, &script("redis")), terminal(&home, &script("id-q3")));
    one.wait_for("--resume id-redis");
    two.wait_for("--resume id-q3");
    one.send("\n").wait_for("back: ran -p default chat --resume id-redis");
    two.send("\n").wait_for("back: ran -p default chat --resume id-q3");
}

#[test]
fn a_reused_device_does_not_inherit_another_panes_session() {
    let (home, _hermes) = library();
    let script = "TMUX_PANE=%1 $L resume id-redis; echo new: $(TMUX_PANE=%2 $L resume)";
    terminal(&home, script)
        .wait_for("has no session")
        .wait_for("new: ran -p default chat --resume id-retro");
}

#[test]
fn enter_on_the_screen_leaves_a_breadcrumb() {
    let (home, _hermes) = library();
    let mut pty = terminal(&home, "$L browse redis; echo back: $($L resume)");
    pty.wait_for("Redis debug").send("\r").wait_for("back: ran -p default chat --resume id-redis");
}

#[test]
fn the_newer_of_our_breadcrumb_and_hermess_wins() {
    let (mut home, hermes) = library();
    home.set("TMUX_PANE", "%7");
    home.ok(&["resume", "id-redis"]);
    let written: Value =
        serde_json::from_slice(&std::fs::read(hermes.home.join(CRUMB)).unwrap()).unwrap();
    assert_eq!(written["session_id"], "id-redis");
    let now = written["ts"].as_f64().unwrap();
    hermes.edit("id-q3").continuation("tip").user("more").days_old(3);
    for (id, time, expected) in [
        ("id-q3", now - 5.0, "id-redis"),
        ("id-q3", now + 5.0, "tip"),
        ("gone", now + 5.0, "id-redis"),
    ] {
        hermes.file(CRUMB, &json!({"session_id": id, "cwd": "/", "ts": time}).to_string());
        assert_eq!(home.json(&["resume", "--print"])["session"]["id"], expected);
    }
}

#[test]
fn without_a_breadcrumb_it_takes_the_latest_and_says_so() {
    let (mut home, hermes) = library();
    hermes.session("cron_job_20260101_000000").source("cron").user("tick");
    home.ok(&["resume", "id-redis"]);
    home.run(&["resume"]).warns("latest of any folder").prints("id-retro");
    hermes.edit("id-q3").cwd(home.path());
    home.set("TMUX_PANE", "%7");
    let old = json!({"session_id": "id-redis", "ts": hermes.now - 31.0 * 86_400.0});
    hermes.file(CRUMB, &old.to_string());
    let stale = hermes.file("terminal-sessions/tty-old", "{}");
    std::fs::File::open(&stale).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    home.run(&["resume"]).warns("latest of this folder").prints("id-q3");
    assert!(!stale.exists());
}

#[test]
fn a_breadcrumb_that_cannot_be_written_stops_nothing() {
    let (mut home, hermes) = library();
    home.set("TMUX_PANE", "%7");
    hermes.file("terminal-sessions", "a file in the folder's place");
    home.run(&["resume", "id-redis"]).exits(0).prints("id-redis");
    home.run(&["resume"]).exits(0).prints("id-redis");
}

#[test]
fn several_fuzzy_matches_open_the_picker() {
    let (home, _hermes) = library();
    let mut pty = terminal(&home, "$L resume pricing; read go");
    pty.wait_for("2 sessions like")
        .send("\x1b[B\r")
        .wait_for("--resume id-q3")
        .wait_until_restored();
}

#[test]
fn pick_prints_only_what_was_chosen() {
    let (home, _hermes) = library();
    let script = r#"for n in 1 2 3; do echo "$n got" $($L pick; echo "exit $?"); read go; done"#;
    let mut pty = terminal(&home, script);
    pty.wait_for("3 sessions").send("rdsdbg\r").wait_for("1 got @session:default/id-redis exit 0");
    pty.send("\n").wait_for("3 sessions").send("\t\t").wait_for("2 marked").send("\r");
    pty.wait_for("2 got @session:default/id-retro @session:default/id-q3 exit 0");
    pty.send("\n").wait_for("3 sessions").send("older:x").wait_for("bad filter").send("\x03");
    pty.wait_for("3 got exit 1").wait_until_restored();
}

#[test]
fn a_new_window_gets_the_title_as_text_and_a_breadcrumb_of_its_own() {
    let (mut home, hermes) = library();
    hermes.edit("id-q3").title("#(date);");
    install(&home, "tmux", r#"printf '%s\n' "$@" > "$HOME/told"; echo /dev/pts/99 %9"#);
    home.run(&["resume", "id-q3", "--window"]).exits(1).warns("needs tmux");
    home.set("TMUX", "socket,1,0");
    Run::of(&mut home.command(&["resume", "id-q3", "--window"])).exits(0);
    let told = std::fs::read_to_string(home.join("told")).unwrap();
    assert!(told.contains("\n##(date)\\;\n") && told.ends_with("--resume\nid-q3\n"), "{told}");
    assert!(hermes.home.join("terminal-sessions/tty-dev-pts-99").exists());
}
