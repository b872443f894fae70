//! The shell's tables of changes, in terminals and in pipes.

use crate::support::pty::Pty;
use crate::support::{Hermes, Home, strings};

const WIDE: &str = "数据库迁移的计划和回滚步骤，以及上线之前需要逐项确认的全部事项清单";
const NEW: &str =
    "A new title that is far too long to stand beside the old one in any narrow terminal";

fn staged() -> (Home, Hermes) {
    let (home, hermes) = Home::with_hermes();
    for (id, title) in [("one", WIDE), ("two", "Beta"), ("three", "Gamma"), ("four", "Delta")] {
        hermes.session(&format!("20260101_120000_{id}")).title(title).chat(&[id, "noted"]);
    }
    home.ok(&["pin", "Gamma", "--now"]);
    home.ok(&["delete", WIDE, "Beta", "Gamma", "--reason", "shipped"]);
    home.ok(&["rename", "Delta", NEW]);
    (home, hermes)
}

fn on_terminal(home: &Home, arguments: &[&str], columns: u16) -> String {
    let mut terminal = Pty::run(&home.command(arguments), columns, 50);
    terminal.wait_for("changed yet").screen()
}

#[test]
fn a_dry_run_fits_the_terminal_and_cuts_nothing_that_matters() {
    let (home, _hermes) = staged();
    for columns in [60, 80, 120, 200] {
        let screen = on_terminal(&home, &["plan"], columns);
        let lines: Vec<&str> = screen.lines().map(str::trim_end).collect();
        assert_eq!(lines[0], "2 deletes · shipped", "{screen}");
        assert!(lines[1].starts_with("  数据库") && lines[1].contains("2 messages"), "{screen}");
        assert!(lines[2].starts_with("  Beta") && lines[3].is_empty(), "{screen}");
        assert_eq!(lines[1].contains("20260101_120000_one"), columns >= 120, "{screen}");
        let words = screen.split_whitespace().collect::<Vec<_>>().join(" ");
        for whole in [NEW, "1 delete BLOCKED", "it is pinned"] {
            assert!(words.contains(whole), "no {whole} in {screen}");
        }
    }
}

#[test]
fn a_pipe_gets_each_change_whole_on_one_line() {
    let (home, _hermes) = staged();
    let plan = home.ok(&["plan"]);
    let has_line =
        |parts: &[&str]| plan.lines().any(|line| parts.iter().all(|it| line.contains(it)));
    assert!(has_line(&[WIDE, "delete", "2 messages", "20260101_120000_one"]), "{plan}");
    assert!(has_line(&["Gamma", "blocked", "it is pinned"]), "{plan}");
    assert!(has_line(&["Delta", "rename", NEW]), "{plan}");
}

#[test]
fn the_log_and_the_trash_are_grouped_by_reason() {
    let (home, _hermes) = staged();
    home.try_commit();
    home.run(&["log", "2"]).prints("2 deleted · shipped\n").prints("1 delete BLOCKED");
    home.run(&["trash"]).prints("2 sessions · shipped\n");
}

#[test]
fn words_narrow_the_plan() {
    let (home, _hermes) = staged();
    let titles =
        |words: &[&str]| strings(&home.json(&[&["plan"], words].concat())["changes"], "title");
    assert_eq!(titles(&["blocked"]), ["Gamma"]);
    assert_eq!(titles(&["SHIP", "beta"]), ["Beta"]);
    home.run(&["plan", "zebra"]).exits(0).warns("0 of the plan's 4 changes");
    home.run(&["plan", "claer"]).exits(2).warns("plan clear");
}
