//! Links to a disk that is unplugged: out of reach is not gone.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::claude::common::{Log, ago, id};
use crate::codex::fixture::{A, Codex};
use crate::support::{Home, Run};

const CLAUDE_FILE: &str = ".claude/projects/-kiln/00000001-0000-4000-8000-000000000000.jsonl";
const GEMINI_FILE: &str = ".gemini/tmp/kiln/chats/session-2026-01-01T00-00-00000001.jsonl";

fn claude(home: &Home, file: &str) {
    let message = json!({"content": "How hot?"});
    Log::new(home.join(file))
        .add(&json!({"type": "user", "timestamp": ago(2), "message": message}));
}

fn gemini(home: &Home) {
    let log = Log::new(home.join(GEMINI_FILE));
    log.add(&json!({"sessionId": id(1), "startTime": ago(2), "lastUpdated": ago(2)}));
    log.add(&json!({"id": "1", "timestamp": ago(2), "type": "user", "content": "How hot?"}));
}

/// Moves this to a disk, and leaves a link.
fn move_to_disk(home: &Home, path: &str) {
    fs::create_dir(home.join("disk")).unwrap();
    fs::rename(home.join(path), home.join("disk/moved")).unwrap();
    symlink(home.join("disk/moved"), home.join(path)).unwrap();
}

fn unplug(home: &Home) {
    fs::rename(home.join("disk"), home.join("drawer")).unwrap();
}

/// Tries each folder on the way to `file`, and the file.
fn stays_listed(file: &str, session: &str, fill: impl Fn(&Home)) {
    for (end, _) in file.match_indices('/').chain([(file.len(), "")]) {
        let home = Home::new();
        fill(&home);
        move_to_disk(&home, &file[..end]);
        home.ok(&["rename", session, "Firing"]);
        unplug(&home);

        let listed = home.run(&["list"]).warns("cannot be reached").warns(&file[..end]);
        listed.prints(session);
        let refused = home.run(&["commit", "--dry-run"]).mentions("cannot be reached");
        assert!(!refused.stdout.contains("no longer"), "{refused:#?}");
        home.run(&["doctor"]).prints("cannot be reached");

        fs::rename(home.join("drawer"), home.join("disk")).unwrap();
        assert_eq!(home.run(&["list"]).exits(0).prints(session).stderr, "");
    }
}

#[test]
fn claude_codes_sessions_stay_listed() {
    stays_listed(CLAUDE_FILE, &id(1), |home| claude(home, CLAUDE_FILE));
}

#[test]
fn gemini_clis_sessions_stay_listed() {
    stays_listed(GEMINI_FILE, &id(1), gemini);
}

#[test]
fn codexs_sessions_stay_listed() {
    let file = format!(".codex/sessions/2025/06/15/rollout-2025-06-15T10-00-00-{A}.jsonl");
    stays_listed(&file, A, |home| {
        Codex::create(&home.join(".codex")).thread(A, None, Value::Null, &["How hot?", "Very."]);
    });
}

#[test]
fn a_store_behind_a_link_to_nothing_is_reported() {
    let stores = [".claude", ".gemini", ".codex", ".hermes", ".hermes/profiles/work"];
    for path in stores.into_iter().chain([".local/share/opencode"]) {
        let home = Home::new();
        fs::create_dir_all(home.join(path)).unwrap();
        move_to_disk(&home, path);
        unplug(&home);
        home.run(&["list"]).warns(&format!("{path} cannot be reached"));
    }
}

#[test]
fn the_other_projects_can_still_be_changed() {
    let home = Home::new();
    claude(&home, CLAUDE_FILE);
    claude(&home, &format!(".claude/projects/-glaze/{}.jsonl", id(2)));
    move_to_disk(&home, ".claude/projects/-kiln");
    home.ok(&["list"]);
    unplug(&home);
    home.apply(&["delete", &id(2)]);
    home.undo();
    home.ok(&["fork", &id(2)]);
    assert_eq!(home.find("").len(), 3);
}

#[test]
fn recovery_and_undo_wait_for_the_disk() {
    let home = Home::new();
    claude(&home, CLAUDE_FILE);
    move_to_disk(&home, ".claude/projects/-kiln");
    let plug_in = || fs::rename(home.join("drawer"), home.join("disk")).unwrap();
    home.ok(&["delete", &id(1)]);
    home.ok(&["commit", "--dry-run"]);
    let killed =
        Run::of(home.command(&["commit", "--yes"]).env("LIBRARIAN_FAIL_AT", "file-set-aside"));
    assert_eq!(killed.code, None);
    unplug(&home);
    home.run(&["log"]).mentions("cannot be reached");
    plug_in();
    assert_eq!(home.said(&id(1)), ["How hot?"]);

    home.apply(&["delete", &id(1)]);
    unplug(&home);
    home.run(&["undo", "--dry-run"]).prints("blocked").prints("cannot be reached");
    plug_in();
    home.undo();
    assert_eq!(home.said(&id(1)), ["How hot?"]);
}
