use std::fs::{self, File};
use std::path::PathBuf;

use rusqlite::Connection;
use serde_json::Value;

use super::fixture::{A, B, C, Codex, append, home, turns};
use crate::support::{Home, NONE, Run, files_under};

fn family() -> (Home, Codex) {
    let (home, codex) = home();
    codex.thread(A, Some("Ferries"), Value::Null, &["Count the stops", "Seven."]);
    codex.sub_agent(B, A, &["Harbour route", "Done."]);
    codex.sql(&format!("INSERT INTO thread_dynamic_tools VALUES ('{A}', 'ruler')"));
    (home, codex)
}

fn copy_of(home: &Home, codex: &Codex, shares_the_database: bool) -> PathBuf {
    let copy = home.join("copy");
    Run::of(home.program("cp").arg("-R").args([&codex.home, &copy])).exits(0);
    if shares_the_database {
        fs::write(copy.join("config.toml"), format!("sqlite_home = {:?}", codex.home)).unwrap();
    }
    copy
}

#[test]
fn a_name_a_pin_and_the_archive_are_codexs_own_and_are_undone_exactly() {
    let (home, codex) = family();
    let (before, active) = (codex.snapshot(), home.session(A)["last_active"].clone());
    home.ok(&["rename", A, "Boats"]);
    home.ok(&["pin", A]);
    home.apply(&["archive", A]);
    assert_eq!(codex.count("threads WHERE name = 'Boats' AND thread_section_id NOT NULL"), 1);
    assert_eq!(
        codex.count("threads WHERE archived AND rollout_path LIKE '%/archived_sessions/%'"),
        2
    );
    assert_eq!(files_under(&codex.home.join("archived_sessions")).len(), 2);
    assert_eq!(home.find("is:archived is:pinned title:boats"), [A]);
    assert_eq!(home.session(A)["last_active"], active);
    home.undo();
    assert_eq!(codex.snapshot(), before);
}

#[test]
fn an_undo_keeps_a_newer_name() {
    let (home, codex) = family();
    home.apply(&["rename", A, "Boats"]);
    codex.sql("UPDATE threads SET name = 'Ships'");
    home.try_undo(&[]).exits(1).mentions("renamed since");
    assert_eq!(home.session(A)["title"], "Ships");
}

#[test]
fn a_delete_takes_files_and_rows_and_undo_returns_them() {
    let (home, codex) = family();
    codex.rollout(C, Value::Null, &turns(&["No row", "None."]));
    fs::write(codex.home.join("history.jsonl"), "").unwrap();
    let before = codex.snapshot();
    home.ok(&["delete", A, C]);
    home.run(&["commit", "--dry-run"]).prints("sub-agent").prints("history.jsonl");
    home.commit();
    assert!(files_under(&codex.home.join("sessions")).is_empty());
    assert_eq!(
        ["threads", "thread_dynamic_tools", "thread_spawn_edges"].map(|t| codex.count(t)),
        [0; 3]
    );
    home.undo();
    assert_eq!(codex.snapshot(), before);
}

#[test]
fn emptying_the_trash_removes_what_codex_derived() {
    let (home, codex) = family();
    codex.thread(C, None, Value::Null, &["Stay", "Staying."]);
    let history = Connection::open(codex.home.join("thread_history_1.sqlite")).unwrap();
    let rows = format!(
        "CREATE TABLE thread_items (thread_id); INSERT INTO thread_items VALUES ('{A}'), ('{B}'), ('{C}')"
    );
    history.execute_batch(&rows).unwrap();
    home.apply(&["rename", A, "Boats"]);
    home.apply(&["delete", A]);
    home.ok(&["trash", "empty", "--dry-run"]);
    home.ok(&["trash", "empty", "--yes"]);
    let left =
        history.query_row("SELECT group_concat(thread_id) FROM thread_items", [], |row| row.get(0));
    assert_eq!(left, Ok(C.to_owned()));
    assert_eq!(fs::read_to_string(codex.home.join("session_index.jsonl")).unwrap(), "");
}

#[test]
fn a_thread_whose_lock_is_held_is_neither_moved_nor_deleted() {
    let (home, codex) = family();
    fs::create_dir(codex.home.join("thread-writer-locks")).unwrap();
    let lock = File::create(codex.home.join(format!("thread-writer-locks/{B}.lock"))).unwrap();
    assert_eq!(home.find("is:live"), NONE);
    lock.lock().unwrap();
    assert_eq!(home.find("is:live"), [A]);
    let before = codex.snapshot();
    for change in [&["archive", A][..], &["delete", "--force", A]] {
        home.run(change);
        home.try_commit().exits(1).mentions("it is live");
    }
    assert_eq!(codex.snapshot(), before);
}

#[test]
fn a_sub_agents_new_message_stops_a_delete() {
    let (home, codex) = family();
    home.ok(&["delete", A]);
    home.ok(&["commit", "--dry-run"]);
    append(&codex.path(B), &turns(&["Late", "Later."]));
    home.run(&["commit", "--yes"]).exits(1).mentions("changed since");
    assert_eq!(home.find("in:all later"), [A]);
}

#[test]
fn changes_to_a_copy_leave_the_original_alone() {
    for shares_the_database in [false, true] {
        let (mut home, codex) = family();
        let copy = copy_of(&home, &codex, shares_the_database);
        home.set("CODEX_HOME", &copy);
        let before = codex.snapshot();
        home.ok(&["rename", A, "Boats"]);
        home.apply(&["archive", A]);
        assert_eq!(home.find("is:archived title:boats"), [A]);
        home.apply(&["delete", A]);
        assert!(files_under(&copy.join("archived_sessions")).is_empty());
        assert_eq!(codex.snapshot(), before);
    }
}

#[test]
fn a_copy_is_not_resumed_while_its_rows_lead_to_the_original() {
    for shares_the_database in [false, true] {
        let (mut home, codex) = family();
        let copy = copy_of(&home, &codex, shares_the_database);
        home.ok(&["resume", A, "--print"]);
        home.set("CODEX_HOME", &copy);
        let run = home.run(&["resume", A, "--print"]).exits(1);
        run.warns("is a copy").warns(codex.path(A).to_str().unwrap());
    }
}

#[test]
fn a_home_that_was_moved_is_resumed_once_a_link_leads_from_its_old_place() {
    let (mut home, codex) = family();
    let (old, new) = (codex.home.clone(), home.join("moved"));
    drop(codex);
    fs::rename(&old, &new).unwrap();
    home.set("CODEX_HOME", &new);
    let advice = format!("librarian move {} {}", old.display(), new.display());
    home.run(&["resume", A, "--print"]).exits(1).warns("was moved").warns(&advice);
    assert!(!home.run(&["doctor"]).exits(1).prints(&advice).stdout.contains("original"));
    std::os::unix::fs::symlink(&new, &old).unwrap();
    home.ok(&["resume", A, "--print"]);
    home.ok(&["doctor"]);
}

#[test]
fn a_thread_with_no_row_is_pinned_by_a_mark() {
    let (home, codex) = family();
    codex.rollout(C, Value::Null, &turns(&["No row", "None."]));
    let before = codex.snapshot();
    home.run(&["pin", C, "--now"]).exits(0).mentions("librarian's alone");
    assert_eq!(home.find("is:pinned"), [C]);
    assert_eq!(codex.snapshot(), before);
    home.undo();
    assert_eq!(home.find("is:pinned"), NONE);
}

#[test]
fn a_successor_of_the_table_of_threads_stops_every_change() {
    let (home, codex) = family();
    codex.sql("CREATE TABLE threads_v2 AS SELECT * FROM threads");
    let before = codex.snapshot();
    home.run(&["list"]).prints("Ferries").warns("threads_v2");
    home.ok(&["delete", A]);
    home.try_commit().exits(1).prints("threads_v2");
    assert_eq!(codex.snapshot(), before);
}
