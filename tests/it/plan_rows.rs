//! What a plan's rows are, and what binds a yes to them.

use std::fs;

use serde_json::Value;

use crate::support::{Hermes, Home, NONE, strings};

fn three() -> (Home, Hermes) {
    let (home, hermes) = Home::with_hermes();
    for (id, title) in [("a", "Alpha"), ("b", "Beta"), ("c", "Gamma")] {
        hermes.session(id).title(title).chat(&[title, "noted"]);
    }
    (home, hermes)
}

fn edit_plan(home: &Home, edit: impl FnOnce(&mut Vec<Value>)) {
    let path = home.data("plan.json");
    let mut plan: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    edit(plan["changes"].as_array_mut().unwrap());
    fs::write(path, format!("\u{feff}{plan:#}").replace('\n', "\r\n")).unwrap();
}

#[test]
fn marks_staged_before_a_restore_are_marks() {
    let (home, hermes) = three();
    hermes.edit("a").archived();
    home.ok(&["pin", "a"]);
    home.ok(&["tag", "keep", "a"]);
    for step in [&["delete", "a"][..], &["commit", "--dry-run"], &["commit", "--yes"]] {
        home.ok(&[&["--plan", "other.json"], step].concat());
    }
    home.apply(&["trash", "restore", "a"]);
    assert_eq!(home.list("is:archived is:pinned tag:keep"), ["a"]);
}

#[test]
fn a_row_that_waits_for_a_blocked_restore_is_blocked() {
    let (home, hermes) = three();
    home.ok(&["tag", "keep", "a"]);
    for step in [&["delete", "a"][..], &["commit", "--dry-run"], &["commit", "--yes"]] {
        home.ok(&[&["--plan", "other.json"], step].concat());
    }
    hermes.edit("b").title("Alpha");
    home.ok(&["trash", "restore", "a"]);
    assert_eq!(strings(&home.try_commit().exits(1).json()["changes"], "status"), ["blocked"; 2]);
}

#[test]
fn force_lasts_for_one_dry_run_and_its_commit() {
    let (home, hermes) = three();
    hermes.edit("a").seconds_old(30);
    home.ok(&["delete", "a"]);
    let status = || home.json(&["plan"])["changes"][0]["status"].take();
    home.run(&["commit", "--force"]).exits(1).warns("nothing was changed");
    assert_eq!(status(), "blocked");
    home.ok(&["commit", "--dry-run"]);
    home.run(&["commit", "--yes", "--force"]).exits(1).warns("without --force");
    assert_eq!(status(), "blocked");
    home.ok(&["commit", "--dry-run", "--force"]);
    assert_eq!(status(), "blocked");
    home.ok(&["commit", "--yes"]);
    assert_eq!(hermes.ids(), ["b", "c"]);
}

#[test]
fn a_dry_run_of_an_undo_is_forgotten_at_the_next_commit() {
    let (home, _hermes) = three();
    home.ok(&["archive", "a", "--now"]);
    home.ok(&["undo", "--dry-run"]);
    home.ok(&["archive", "b", "--now"]);
    home.ok(&["undo", "--yes"]);
    assert_eq!(home.list("is:archived"), ["a"]);
}

#[test]
fn an_undo_is_refused_if_it_now_means_an_older_commit() {
    let (home, _hermes) = three();
    home.ok(&["archive", "a", "--now"]);
    home.apply(&["delete", "b"]);
    home.ok(&["undo", "--dry-run"]);
    home.ok(&["trash", "empty", "--yes"]);
    home.run(&["undo", "--yes"]).exits(1).warns("--dry-run");
    assert_eq!(home.list("is:archived"), ["a"]);
}

#[test]
fn a_kind_is_not_read_from_the_reason() {
    let (home, hermes) = three();
    hermes.edit("b").days_old(900);
    let own = home.json(&["archive", "a", "--reason", "stale: mine"]);
    assert_eq!(own["changes"][0]["kind"], Value::Null);
    assert_eq!(strings(&home.json(&["tidy", "--only", "stale"])["changes"], "kind"), ["stale"]);
    home.ok(&["plan", "drop", "--reason", "stale"]);
    assert_eq!(home.plan(), ["archive a"]);
}

#[test]
fn rows_that_were_written_by_hand_are_vetted() {
    let (home, hermes) = three();
    let before = hermes.dump();
    home.ok(&["rename", "a", "Fine"]);
    home.ok(&["tag", "fine", "a"]);
    home.ok(&["archive", "b"]);
    edit_plan(&home, |rows| {
        rows[0]["new_title"] = "x".repeat(5000).into();
        rows[1]["name"] = "two words".into();
        for action in ["unarchive", "teleport"] {
            let mut row = rows[2].clone();
            (row["action"], row["to"]) = (action.into(), "the moon".into());
            rows.push(row);
        }
    });
    let report = home.try_commit().exits(1).prints("later release").prints("contradicts").json();
    assert_eq!(strings(&report["changes"], "status"), ["blocked"; 5]);
    hermes.assert_unchanged(&before);
    assert!(fs::read_to_string(home.data("plan.json")).unwrap().contains("the moon"));
    home.ok(&["plan", "drop", "--blocked"]);
    assert_eq!(home.plan(), NONE);
}

#[test]
fn a_staged_row_is_judged_beside_the_rows_that_bear_on_it() {
    let (home, _hermes) = three();
    let status = |arguments: &[&str]| home.json(arguments)["changes"][0]["status"].take();
    assert_eq!(status(&["rename", "c", "Delta"]), "ready");
    assert_eq!(status(&["rename", "b", "Gamma"]), "ready");
    assert_eq!(status(&["rename", "a", "Beta"]), "ready");
    assert_eq!(status(&["rename", "a", "Delta"]), "blocked");
    home.run(&["pin", "b"]).warns("holds 3 renames · 1 pin");
    assert_eq!(home.plan(), ["rename c", "rename b", "rename a", "pin b"]);
}

#[test]
fn a_later_release_s_step_is_shown_and_the_rest_works() {
    for (column, value) in
        [("change", "json_set(change, '$.action', 'translate')"), ("means", "'vault'")]
    {
        let (home, hermes) = three();
        home.ok(&["archive", "a", "--now"]);
        home.apply(&["delete", "b"]);
        home.apply(&["delete", "c"]);
        let journal = rusqlite::Connection::open(home.data("journal.db")).unwrap();
        let sql = format!("UPDATE steps SET {column} = {value} WHERE commit_number = 2");
        journal.execute_batch(&sql).unwrap();
        home.run(&["log", "2"]).exits(0).prints("later release");
        home.try_undo(&["2"]).exits(1).prints("later release");
        home.run(&["doctor"]).exits(0);
        home.ok(&["trash", "empty", "--yes"]);
        home.try_undo(&["1"]).exits(0);
        assert_eq!((hermes.ids(), home.list("")), (vec!["a".to_owned()], vec!["a".to_owned()]));
        let kept = "SELECT count(*) FROM records, steps WHERE step = id AND commit_number = 2";
        assert_eq!(journal.query_row(kept, [], |row| row.get::<_, i64>(0)).unwrap(), 1);
    }
}

#[test]
fn a_delete_drops_no_staged_mark_in_silence() {
    let (home, hermes) = three();
    home.ok(&["tag", "keep", "a"]);
    home.ok(&["pin", "b", "c"]);
    home.run(&["delete", "--where", "noted"]).exits(0).warns("the plan pins it");
    home.run(&["delete", "c"]).exits(0).warns("in place of 1 pin");
    home.commit();
    assert_eq!(hermes.ids(), ["b"]);
    assert_eq!(strings(&home.json(&["trash", "tag:keep"])["sessions"], "id"), ["a"]);
    home.undo();
    assert_eq!(home.find("-tag:keep -is:pinned"), ["a", "b", "c"]);
}
