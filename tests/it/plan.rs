//! Staging, the dry run, and what a yes approves.

use crate::support::{Hermes, Home, NONE, strings};

fn three_sessions() -> (Home, Hermes) {
    let (home, hermes) = Home::with_hermes();
    for (id, title) in [("a", "Alpha"), ("b", "Beta"), ("c", "Gamma")] {
        hermes.session(id).title(title).chat(&["walrus", "noted"]);
    }
    (home, hermes)
}

#[test]
fn staging_and_the_dry_run_write_nothing() {
    let (home, hermes) = three_sessions();
    let before = hermes.dump();
    home.ok(&["rename", "a", "First"]);
    home.ok(&["archive", "b", "--reason", "stale"]);
    home.ok(&["delete", "c"]);
    for command in [&["plan"][..], &["commit", "--dry-run"]] {
        home.run(command).exits(0).prints("First").prints("stale").prints("Gamma");
    }
    assert_eq!(home.find(""), ["a", "b", "c"]);
    hermes.assert_unchanged(&before);
}

#[test]
fn yes_needs_a_dry_run_of_this_very_plan() {
    let (home, hermes) = three_sessions();
    let before = hermes.dump();
    home.ok(&["delete", "a"]);
    home.run(&["commit", "--yes"]).exits(1).warns("--dry-run");
    home.ok(&["commit", "--dry-run"]);
    home.ok(&["delete", "b"]);
    home.run(&["commit", "--yes"]).exits(1).warns("--dry-run");
    hermes.assert_unchanged(&before);
    home.commit();
    assert_eq!(hermes.ids(), ["c"]);
    assert_eq!(home.plan(), NONE);
}

#[test]
fn with_no_terminal_nothing_is_committed_unasked() {
    let (home, hermes) = three_sessions();
    home.ok(&["delete", "a"]);
    home.ok(&["commit", "--dry-run"]);
    let run = home.run(&["commit"]).mentions("--yes");
    assert_ne!(run.code, Some(0));
    assert_eq!(hermes.ids(), ["a", "b", "c"]);
}

#[test]
fn an_empty_plan_commits_nothing_and_succeeds() {
    let (home, _) = three_sessions();
    home.run(&["commit", "--yes"]).exits(0);
    home.run(&["undo", "--dry-run"]).exits(1);
}

#[test]
fn a_session_holds_one_change_per_field() {
    let (home, _) = three_sessions();
    home.ok(&["rename", "a", "One"]);
    home.ok(&["rename", "a", "Two"]);
    assert_eq!(strings(&home.json(&["plan"])["changes"], "new_title"), ["Two"]);
    home.ok(&["archive", "a"]);
    assert_eq!(home.plan().len(), 2);
    home.ok(&["delete", "a"]);
    assert_eq!(home.plan(), ["delete a"]);
}

#[test]
fn rows_can_be_dropped_and_the_plan_cleared() {
    let (home, _) = three_sessions();
    home.ok(&["archive", "a", "b", "c"]);
    home.ok(&["plan", "drop", "Beta"]);
    assert_eq!(home.plan(), ["archive a", "archive c"]);
    home.ok(&["plan", "clear"]);
    assert_eq!(home.plan(), NONE);
}

#[test]
fn a_blocked_row_stays_and_holds_up_no_other() {
    let (home, hermes) = three_sessions();
    home.ok(&["rename", "a", "Taken later"]);
    home.ok(&["archive", "b"]);
    hermes.edit("c").title("Taken later");
    let report = home.try_commit().exits(1).json();
    let mut statuses = strings(&report["changes"], "status");
    statuses.sort();
    assert_eq!(statuses, ["applied", "blocked"]);
    assert_eq!(home.list("is:archived"), ["b"]);
    assert_eq!(home.plan(), ["rename a"]);
    home.ok(&["pin", "c"]);
    home.ok(&["plan", "drop", "--blocked"]);
    assert_eq!(home.plan(), ["pin c"]);
}

#[test]
fn a_row_whose_session_has_gone_is_blocked_and_can_be_dropped() {
    let (home, hermes) = three_sessions();
    home.ok(&["archive", "a"]);
    hermes.sql("DELETE FROM messages WHERE session_id = 'a'; DELETE FROM sessions WHERE id = 'a'");
    assert_eq!(home.json(&["plan"])["changes"][0]["status"], "blocked");
    home.ok(&["plan", "drop", "a"]);
    assert_eq!(home.plan(), NONE);
}

#[test]
fn a_change_follows_its_session_through_compression() {
    let (home, hermes) = three_sessions();
    home.ok(&["rename", "a", "Renamed"]);
    hermes.edit("a").continuation("a2").user("more");
    home.commit();
    assert_eq!(hermes.value::<String>("SELECT id FROM sessions WHERE title = 'Renamed'"), "a2");
}

#[test]
fn now_commits_one_change_and_leaves_the_plan_alone() {
    let (home, hermes) = three_sessions();
    home.ok(&["delete", "a"]);
    home.ok(&["archive", "b", "--now"]);
    assert_eq!(home.list("is:archived"), ["b"]);
    assert_eq!(home.plan(), ["delete a"]);
    home.run(&["delete", "c", "--now"]).exits(2);
    assert_eq!(hermes.ids(), ["a", "b", "c"]);
}

#[test]
fn a_private_plan_is_apart_from_the_shared_one() {
    let (home, hermes) = three_sessions();
    home.ok(&["delete", "a"]);
    for command in [&["delete", "b"][..], &["commit", "--dry-run"], &["commit", "--yes"]] {
        home.ok(&[&["--plan", "mine.json"], command].concat());
    }
    assert_eq!(hermes.ids(), ["a", "c"]);
    assert_eq!(home.plan(), ["delete a"]);
    home.run(&["commit", "--yes"]).exits(1);
}

#[test]
fn one_bad_name_stages_nothing_and_no_name_is_fuzzy() {
    let (home, _) = three_sessions();
    for name in ["Alph", "Alpah", ""] {
        assert_ne!(home.run(&["delete", "b", name]).code, Some(0));
    }
    assert_eq!(home.plan(), NONE);
}

#[test]
fn the_report_says_what_happened_and_how_to_undo() {
    let (home, _) = three_sessions();
    home.ok(&["archive", "a"]);
    home.ok(&["delete", "b"]);
    home.run(&["commit", "--dry-run"]).exits(0).mentions("--export");
    let report = home.run(&["commit", "--yes"]).exits(0).mentions("undo").stdout.to_lowercase();
    for (verb, title) in [("archived", "alpha"), ("deleted", "beta")] {
        assert!(report.lines().any(|line| line.contains(verb) && line.contains(title)), "{report}");
    }
}
