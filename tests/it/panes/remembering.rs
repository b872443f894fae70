//! Each terminal remembers its session, however the agent was started.

use super::{claude_home, gemini_turn, now, places, with_fakes};
use crate::claude::common::id;
use crate::resuming::install;
use crate::support::pty::Pty;
use crate::support::tmux::Tmux;
use crate::support::{BINARY, Home, files_under};

#[test]
fn a_terminal_with_no_tmux_remembers_what_was_seen_in_it() {
    let home = claude_home();
    let script = "sh fake/claude; echo back: $($L resume --print)";
    let mut terminals = [1, 2].map(|number| {
        let mut pty = Pty::run(home.program("sh").args(["-c", script]), 300, 20);
        pty.send(&format!("enter {} idle; echo $((6*7))!\n", id(number))).wait_for("42!");
        (pty, number)
    });
    home.ok(&["list"]);
    for (pty, number) in &mut terminals {
        pty.send("exit\n").wait_for(&format!("--resume {}", id(*number)));
    }
}

#[test]
#[ignore = "needs tmux"]
fn the_newest_of_sightings_and_breadcrumbs_wins() {
    let home = claude_home();
    install(&home, "claude", "true");
    let server = Tmux::start(&home);
    let pane = server.shell();
    server.finish(&pane, &format!("$L resume {}", id(1)));
    assert_eq!(server.remembered(&pane), Some(id(1)));
    server.start_fake(&pane, "claude");
    for number in [3, 2] {
        server.finish(&pane, &format!("tell claude SessionStart {}", id(number)));
    }
    // As after `/clear`: a session in which nothing is said is never saved.
    server.finish(&pane, &format!("tell claude SessionStart {}", id(9)));
    server.quit_fake(&pane);
    assert_eq!(server.remembered(&pane), Some(id(2)));
    server.finish(&pane, "$L handoff --out handed");
    let handed = files_under(&home.join("handed"));
    assert!(handed.iter().any(|it| std::fs::read_to_string(it).unwrap().contains(&id(2))));
    server.finish(&pane, &format!("$L resume {}", id(1)));
    assert_eq!(server.remembered(&pane), Some(id(1)));
}

#[test]
#[ignore = "needs tmux"]
fn a_new_server_does_not_inherit_the_old_ones_panes() {
    let home = claude_home();
    let server = Tmux::start(&home);
    let pane = server.fake("claude");
    server.finish(&pane, &format!("enter {} idle", id(1)));
    assert_eq!(places(&home).len(), 1);
    drop(server);
    let server = Tmux::start(&home);
    assert_eq!(server.shell(), pane);
    assert_eq!(server.remembered(&pane), None);
}

#[test]
#[ignore = "needs tmux"]
fn a_guess_passes_over_what_is_open_elsewhere() {
    let home = claude_home();
    let server = Tmux::start(&home);
    let (shell, pane) = (server.shell(), server.fake("claude"));
    let (latest, _) = server.resumed(&shell);
    server.finish(&pane, &format!("enter {latest} idle"));
    assert_ne!(server.resumed(&shell).0, latest);
}

#[test]
#[ignore = "needs tmux"]
fn a_clear_that_nobody_saw_makes_it_a_guess() {
    let home = with_fakes(Home::new());
    let server = Tmux::start(&home);
    let pane = server.fake("gemini");
    gemini_turn(&home, 1);
    assert_eq!(places(&home).len(), 1);
    gemini_turn(&home, 2);
    server.quit_fake(&pane);
    assert_eq!((server.resumed(&pane).0, server.remembered(&pane)), (id(1), None));
}

#[test]
fn a_breadcrumb_from_before_the_terminal_opened_is_anothers() {
    let (mut home, hermes) = Home::with_hermes();
    hermes.session("old").user("one");
    hermes.session("latest").user("two");
    home.set("L", BINARY);
    std::fs::create_dir(hermes.home.join("terminal-sessions")).unwrap();
    for (age, expected) in [(3600.0, "latest"), (-60.0, "old")] {
        let record = serde_json::json!({"session_id": "old", "ts": now() - age});
        let name = "tty$(tty | tr / -)";
        let script =
            format!("echo '{record}' > .hermes/terminal-sessions/{name}; $L resume --print");
        let mut pty = Pty::run(home.program("sh").args(["-c", &script]), 300, 20);
        pty.wait_for(&format!("--resume {expected}"));
    }
}
