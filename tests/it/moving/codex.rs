//! Codex names places in a rollout by their offsets, and its files by their whole paths.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{cwd, details, folder};
use crate::codex::fixture::{self, A, B, Codex, append, based_on, event, turns};
use crate::support::faults::COMMIT;
use crate::support::{Run, files_under};

/// A thread with the fields that today's Codex writes.
fn thread(codex: &Codex) -> PathBuf {
    let roots = json!(["/work/app"]);
    let more = json!({"session_id": A, "runtime_workspace_roots": roots});
    let file = codex.thread(A, None, more, &["Look in /work/app", "Done."]);
    let settings = json!({"cwd": "/work/app", "runtime_workspace_roots": roots});
    append(
        &file,
        &[event(json!({"type": "thread_settings_applied", "thread_settings": settings}))],
    );
    file
}

fn records(file: &Path) -> Vec<Value> {
    fs::read_to_string(file).unwrap().lines().map(|it| serde_json::from_str(it).unwrap()).collect()
}

fn lengths(file: &Path) -> Vec<usize> {
    fs::read_to_string(file).unwrap().lines().map(str::len).collect()
}

#[test]
fn every_record_keeps_its_length_so_a_fork_keeps_its_history() {
    let (home, codex) = fixture::home();
    let file = thread(&codex);
    codex.thread(B, None, based_on(A, &file), &["More", "Yes."]);
    let (new, before, said) = (folder(&home, "shop"), codex.snapshot(), home.said(B));
    let old = lengths(&file);
    home.apply(&["move", "/work/app", &new]);
    let now = records(&file);
    assert_eq!(now[0]["payload"]["cwd"], new);
    assert_eq!(now.last().unwrap()["payload"]["thread_settings"]["cwd"], new);
    assert_eq!((lengths(&file), home.said(B), cwd(&home, B)), (old, said, new));
    home.undo();
    assert_eq!(codex.snapshot(), before);
}

#[test]
fn settings_with_no_room_are_added_and_never_taken_away() {
    let (home, codex) = fixture::home();
    let (file, new) = (thread(&codex), folder(&home, &"long/".repeat(40)));
    let (new, old) = (new.trim_end_matches('/'), lengths(&file));
    home.ok(&["move", "/work/app", new]);
    assert!(details(&home).contains("no room"));
    home.commit();
    let (moved, added) = (lengths(&file), records(&file).pop().unwrap());
    assert_eq!((&moved[..old.len()], &added["ordinal"]), (&old[..], &json!(old.len())));
    assert_eq!(
        [cwd(&home, A).into(), added["payload"]["thread_settings"]["cwd"].clone()],
        [new; 2]
    );
    home.undo();
    assert_eq!(lengths(&file), moved);
    assert_eq!(records(&file).pop().unwrap()["payload"]["thread_settings"]["cwd"], "/work/app");
}

#[test]
fn a_compressed_rollout_stays_compressed() {
    let (home, codex) = fixture::home();
    let (plain, new) = (thread(&codex), folder(&home, "shop"));
    let (packed, text) = (plain.with_added_extension("zst"), fs::read(&plain).unwrap());
    fs::write(&packed, zstd::encode_all(&text[..], 0).unwrap()).unwrap();
    fs::remove_file(&plain).unwrap();
    codex.sql("DELETE FROM threads");
    home.apply(&["move", "/work/app", &new]);
    assert_eq!(cwd(&home, A), new);
    home.undo();
    assert_eq!(zstd::decode_all(&fs::read(packed).unwrap()[..]).unwrap(), text);
}

#[test]
fn a_turn_that_comes_while_its_file_is_replaced_is_kept_across_a_crash() {
    for (pause, crash) in [("edit-drafted", "edit-swapped"), ("edit-ready", "edit-carried")] {
        let (mut home, codex) = fixture::home();
        let (file, new) = (thread(&codex), folder(&home, "shop"));
        home.ok(&["move", "/work/app", &new]);
        home.preview(COMMIT);
        home.set("LIBRARIAN_FAIL_AT", crash);
        let paused = home.pause_at(pause, COMMIT);
        append(&file, &turns(&["late", "Kept."]));
        assert_eq!(paused.resume().code, None);
        home.set("LIBRARIAN_FAIL_AT", "");
        assert_eq!(home.said(A)[2..], ["late", "Kept."]);
        assert_eq!(records(&file)[0]["payload"]["cwd"], new);
        assert_eq!(files_under(&codex.home.join("sessions")), [file]);
    }
}

#[test]
fn a_home_that_was_copied_or_moved_is_mended_to_name_its_own_files() {
    for is_copy in [true, false] {
        let (mut home, codex) = fixture::home();
        thread(&codex);
        codex.sub_agent(B, A, &["Count", "Seven."]);
        let (old, new, before) = (codex.home.clone(), home.join("other"), codex.snapshot());
        drop(codex);
        let (program, flag) = if is_copy { ("cp", "-a") } else { ("mv", "--") };
        Run::of(home.program(program).arg(flag).arg(&old).arg(&new)).exits(0);
        home.set("CODEX_HOME", &new);
        let command = format!("librarian move {} {}", old.display(), new.display());
        home.run(&["resume", A, "--print"]).exits(1).warns(&command);
        home.apply(&command.split(' ').skip(1).collect::<Vec<_>>());
        let own = format!("threads WHERE rollout_path LIKE '{}/%'", new.display());
        assert_eq!((Codex::open(&new).count(&own), cwd(&home, A)), (2, "/work/app".into()));
        home.ok(&["resume", A, "--print"]);
        assert!(!is_copy || Codex::open(&old).snapshot() == before);
        home.undo();
        assert_eq!(Codex::open(&new).count(&own), 0);
    }
}
