//! The screen, driven through a pseudo-terminal.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use crate::support::pty::Pty;
use crate::support::{BINARY, Hermes, Home};

fn home() -> (Home, Hermes) {
    let (home, hermes) = Home::with_hermes();
    hermes.session("price").title("Q3 pricing").chat(&["What price for teams?", "24 a seat"]);
    hermes.session("redis").title("Redis debug").chat(&["Why the timeout?", "The pool is small"]);
    (home, hermes)
}

fn browse(home: &Home) -> Pty {
    let mut terminal = Pty::run(&home.command(&[]), 120, 30);
    terminal.wait_for("The pool is small").wait_until_taken_over();
    terminal
}

#[test]
fn from_search_to_undo_across_a_restart() {
    let (home, hermes) = home();
    let before = hermes.dump();
    let mut terminal = browse(&home);
    terminal.send("/seat").wait_for("1 of 2").send("\rd").wait_for("Plan · 1 delete");
    terminal.send("cy").wait_for("Nothing was committed").wait_for("y  commit 1 delete");
    terminal.send("\r").paste("y").send("b").wait_for("[x] back up");
    hermes.assert_unchanged(&before);
    terminal.send("y").wait_for("Applied 1 delete").send("\x03");
    assert!(terminal.wait_for_exit().success());
    assert_eq!(hermes.ids(), ["redis"]);

    let mut terminal = browse(&home);
    terminal.send("u").wait_for("Commit 1 by you").send("y").wait_for("restored");
    terminal.send("q").wait_for("2 of 2");
    hermes.assert_unchanged(&before);
}

#[test]
fn with_search_a_word_typed_at_once_is_a_search() {
    let (home, _hermes) = home();
    let mut terminal = Pty::run(&home.command(&["browse", "--search"]), 120, 30);
    terminal.wait_until_taken_over().send("pricing").wait_for("1 of 2").wait_for("24 a seat");
    assert!(terminal.send("\x03").wait_for_exit().success());
    assert_eq!(home.plan(), [""; 0]);
}

#[test]
fn it_follows_the_store_and_the_plan() {
    let (home, hermes) = home();
    let mut terminal = browse(&home);
    hermes.session("new").title("Written meanwhile").user("Hello");
    terminal.wait_for("Written meanwhile");
    home.ok(&["archive", "price", "--reason", "settled long ago"]);
    terminal.wait_for("settled long ago");
    home.ok(&["tag", "urgent", "redis", "--now"]);
    terminal.wait_for("#urgent");
}

#[test]
fn quitting_restores_the_terminal_and_keeps_the_plan() {
    for quit in ["q", "\x03"] {
        let (home, _hermes) = home();
        let mut terminal = browse(&home);
        assert!(terminal.send(&format!("a{quit}")).wait_until_restored().wait_for_exit().success());
        assert_eq!(home.plan(), ["archive redis"]);
    }
}

#[test]
fn a_signal_restores_the_terminal() {
    let (home, _hermes) = home();
    for signal in [Signal::TERM, Signal::HUP, Signal::INT] {
        let status = browse(&home).signal(signal).wait_until_restored().wait_for_exit();
        assert!(status.signal().is_some(), "{status}");
    }
}

#[test]
fn ctrl_z_gives_the_terminal_to_the_shell_and_fg_takes_it_back() {
    let (home, _hermes) = home();
    let mut terminal = Pty::run(home.program("/bin/sh").arg("-i"), 120, 30);
    terminal.send(&format!("'{BINARY}'\r")).wait_for("The pool is small");
    terminal.send("\x1a").wait_for("Stopped").wait_until_restored();
    terminal.send("fg\r").wait_until_taken_over().wait_for("Redis debug");
    terminal.send("j").wait_for("24 a seat").send("q").wait_until_restored();
}

#[test]
fn enter_hands_the_agent_a_restored_terminal_and_every_key() {
    let (home, _hermes) = home();
    let agent = home.join("bin/hermes");
    std::fs::create_dir(home.join("bin")).unwrap();
    std::fs::write(&agent, "#!/bin/sh\necho \"started: $*\"\nread line\necho \"heard: $line\"\n")
        .unwrap();
    std::fs::set_permissions(&agent, PermissionsExt::from_mode(0o755)).unwrap();

    let mut terminal = browse(&home);
    terminal.send("j\r").wait_for("started: -p default").wait_for("--resume price");
    terminal.wait_until_restored().send("hello\r").wait_for("heard: hello");
}

#[test]
fn escape_sequences_in_a_session_never_reach_the_terminal() {
    let (home, hermes) = Home::with_hermes();
    hermes
        .session("a")
        .title("Bad\x1b[?1049l title")
        .chat(&["\x1b[?2004l\x1b[2J", "The pool is small"]);
    browse(&home)
        .wait_for("Bad␛[?1049l title")
        .send("v")
        .wait_for("␛[?2004l")
        .wait_until_taken_over();
}

#[test]
fn a_handoffs_prompt_reaches_the_clipboard_and_names_real_files() {
    let (home, _hermes) = home();
    let mut terminal = browse(&home);
    terminal.send("H").wait_for("Restart prompt").send("c").wait_for("Sent to the clipboard");
    let prompt = terminal.clipboard().unwrap();
    assert!(prompt.contains("Why the timeout?"), "{prompt}");
    let words = prompt.split_whitespace().map(|word| word.trim_matches(['`', ',', '.', ':', ';']));
    assert!(words.filter(|word| std::path::Path::new(word).is_file()).count() >= 2, "{prompt}");
}

#[test]
fn the_session_last_resumed_in_this_terminal_is_marked() {
    let (home, _hermes) = home();
    let agent = home.join("bin/hermes");
    std::fs::create_dir(home.join("bin")).unwrap();
    std::fs::write(&agent, "#!/bin/sh\n").unwrap();
    std::fs::set_permissions(&agent, PermissionsExt::from_mode(0o755)).unwrap();
    let script = format!("'{BINARY}' resume price; '{BINARY}'");
    let mut terminal = Pty::run(home.program("/bin/sh").args(["-c", &script]), 120, 30);
    terminal.wait_for("» Q3 pricing").send("q").wait_for_exit();
}

#[test]
fn a_long_rename_is_whole_in_a_pipe_and_wraps_in_a_narrow_terminal() {
    let (home, hermes) = Home::with_hermes();
    let id = "3f2b8c1e-7695-4da0-a41a-9b071a2d7164";
    hermes.session(id).title("Plan a three-day walk along the canal").chat(&["Go", "Yes"]);
    let title = "Suppose we cycle along the canal instead, and come home by the evening train";
    home.ok(&["rename", id, title]);
    let piped = home.ok(&["plan"]);
    assert!(piped.lines().any(|line| line.contains(title) && line.contains(id)), "{piped}");

    let mut narrow = Pty::run(&home.command(&["plan"]), 60, 15);
    let screen = narrow.wait_for("1 ready").screen();
    let rows: Vec<_> = screen.lines().map(str::trim_end).skip(1).take(3).collect();
    assert_eq!(
        rows,
        [
            "  Plan a three-day walk along the canal",
            "    → Suppose we cycle along the canal instead, and come",
            "    home by the evening train",
        ]
    );
}
