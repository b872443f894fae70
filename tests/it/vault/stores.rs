//! What is particular to one agent's store, when its sessions are kept and restored.

use std::fs;

use rusqlite::Connection;
use serde_json::{Value, json};

use super::mentions;
use crate::claude::common::{Log, ago, id, write};
use crate::codex::fixture::{self as codex, A, B, C, append, based_on, turns};
use crate::runtime::store as runtime;
use crate::support::{Hermes, Home, NONE, files_under};

const FORK: [&str; 4] = ["Plan it", "Planned.", "By bicycle", "One day."];

/// `B` is a fork of `A`, which went on after that.
fn forked() -> (Home, codex::Codex) {
    let (home, codex) = codex::home();
    let original = codex.thread(A, Some("Walk"), Value::Null, &FORK[..2]);
    codex.thread(B, Some("Cycle"), based_on(A, &original), &FORK[2..]);
    append(&original, &turns(&["Sleep where?", "Heronsgate"]));
    (home, codex)
}

/// A second machine, which has only the vault of the first.
fn elsewhere(home: &Home) -> Home {
    let (other, vault) = (Home::new(), home.join("shared"));
    home.ok(&["vault", "on", vault.to_str().unwrap(), "--machine", "desk"]);
    other.ok(&["vault", "on", vault.to_str().unwrap(), "--machine", "laptop"]);
    other
}

#[test]
fn a_codex_fork_is_kept_with_only_what_it_inherits() {
    let (home, codex) = forked();
    home.ok(&["vault", "on", "kept"]);
    home.apply(&["offload", B]);
    home.apply(&["delete", A]);
    home.ok(&["trash", "empty", "--yes"]);
    assert!(
        mentions(&home.join("kept"), "Planned.") && !mentions(&home.join("kept"), "Heronsgate")
    );
    assert_eq!(home.said(B), FORK);

    home.apply(&["restore", B]);
    assert_eq!(home.find("is:any -is:vaulted"), [B]);
    assert_eq!(home.said(B), FORK);
    assert_eq!(files_under(&codex.home.join("sessions")), [codex.path(B)]);
}

#[test]
fn a_codex_fork_and_its_original_come_back_together_as_they_were() {
    for order in [[A, B], [B, A]] {
        let (home, codex) = forked();
        let before = codex.snapshot();
        home.ok(&["vault", "on"]);
        home.apply(&["offload", A, B]);
        home.apply(&["restore", order[0], order[1]]);
        assert_eq!(codex.snapshot(), before);
    }
}

#[test]
fn a_rewound_codex_fork_stands_alone_too() {
    let (home, codex) = forked();
    let rewound =
        codex.rollout(&format!("{B}_{C}"), based_on(B, &codex.path(B)), &turns(&["Or?", "No."]));
    append(&codex.path(B), &turns(&["Left behind", "Yes."]));
    codex.sql(&format!(
        "UPDATE threads SET rollout_path = '{}' WHERE id = '{B}'",
        rewound.display()
    ));
    let other = elsewhere(&home);
    other.apply(&["restore", B]);
    assert_eq!(other.find("-is:vaulted"), [B]);
    assert_eq!(other.said(B), [&FORK[..], &["Or?", "No."]].concat());
}

#[test]
fn what_codex_derived_from_a_thread_goes_and_comes_back_with_it() {
    let (home, codex) = forked();
    let goals = Connection::open(codex.home.join("goals_1.sqlite")).unwrap();
    let rows = format!("('{A}', 'Heronsgate by noon'), ('{B}', 'No punctures')");
    let sql = format!(
        "CREATE TABLE goals (thread_id PRIMARY KEY, goal); INSERT INTO goals VALUES {rows}"
    );
    goals.execute_batch(&sql).unwrap();
    let other = elsewhere(&home);
    other.apply(&["restore", B]);
    let goals = Connection::open(other.join(".codex/goals_1.sqlite")).unwrap();
    let all = goals.query_row("SELECT group_concat(goal) FROM goals", [], |row| row.get(0));
    assert_eq!(all, Ok(String::from("No punctures")));
}

#[test]
fn a_hermes_conversation_comes_back_whole_from_its_last_part_or_from_all() {
    for named in [&["three"][..], &["three", "one"], &["one", "three"]] {
        let (home, hermes) = runtime::conversation();
        let before = hermes.dump();
        home.ok(&["vault", "on"]);
        home.apply(&["offload", "three"]);
        assert_eq!(runtime::count(&hermes, "otter"), 0);
        home.apply(&[&["restore"], named].concat());
        hermes.assert_same_rows(&before);
    }
}

#[test]
fn hermes_does_not_sweep_what_was_just_restored() {
    for (home, hermes) in [Home::with_hermes(), crate::safety::stores::newer(3)] {
        hermes.file("config.yaml", "sessions: {auto_prune: true, retention_days: 30}");
        let root = hermes.session("root").days_old(90).chat(&["How hot?", "1220 C."]);
        root.continuation("tip").chat(&["How long?", "Nine hours."]).ended("cli_close");
        let said = home.said("tip");
        assert_eq!(home.list("is:expiring"), ["tip"]);
        home.ok(&["vault", "on"]);
        hermes.sql("DELETE FROM messages; DELETE FROM sessions");
        home.apply(&["restore", "tip"]);
        assert_eq!((home.list("-is:vaulted"), home.said("tip")), (vec!["tip".to_owned()], said));
        assert_eq!(home.list("is:expiring"), NONE);
    }
}

#[test]
fn hermes_messages_whose_numbers_are_taken_get_new_ones() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("kiln").chat(&["How hot?", "1220 C."]);
    let other = elsewhere(&home);
    let theirs = Hermes::create(&other.join(".hermes"));
    theirs.session("ferry").chat(&["How far?", "A mile."]);
    other.apply(&["restore", "kiln"]);
    assert_eq!(
        [other.said("kiln"), other.said("ferry")],
        [["How hot?", "1220 C."], ["How far?", "A mile."]]
    );
    theirs.check_indexes();
}

#[test]
fn a_gemini_session_never_lands_in_another_folder_s_project() {
    let home = Home::new();
    write(&home.join(".gemini/tmp/app/.project_root"), "/work/app");
    let log = Log::new(home.join(".gemini/tmp/app/chats/session-2026-01-01T00-00-00000001.jsonl"));
    log.add(&json!({"sessionId": id(1), "projectHash": "f00", "lastUpdated": ago(2)}));
    log.add(&json!({"id": "1", "timestamp": ago(2), "type": "user", "content": "How hot?"}));
    let other = elsewhere(&home);
    write(&other.join(".gemini/tmp/app/.project_root"), "/play/app");
    other.apply(&["restore", &id(1)]);
    assert_eq!(other.list("-is:vaulted"), [id(1)]);
    assert_eq!(other.session(&id(1))["cwd"], "/work/app");
    assert_eq!(fs::read(other.join(".gemini/tmp/app/.project_root")).unwrap(), b"/play/app");
}
