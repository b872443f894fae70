use serde_json::{Value, json};

use super::fixture::{A, B, C, Codex, append, based_on, home, turns};
use crate::support::{Home, files_under};

fn forked() -> (Home, Codex) {
    let (home, codex) = home();
    let original = codex.thread(A, Some("Walk"), Value::Null, &["Plan it", "Planned."]);
    codex.thread(B, Some("Cycle"), based_on(A, &original), &["By bicycle", "One day."]);
    append(&original, &turns(&["Sleep where?", "The inn."]));
    (home, codex)
}

#[test]
fn an_original_is_not_deleted_from_under_its_fork() {
    let (home, _codex) = forked();
    home.apply(&["archive", A]);
    home.ok(&["delete", A]);
    home.try_commit().exits(1).prints(&format!("the fork {B}"));
    assert_eq!(home.said("Cycle"), ["Plan it", "Planned.", "By bicycle", "One day."]);
}

#[test]
fn an_original_and_its_fork_go_and_return_together() {
    for order in [[A, B], [B, A]] {
        let (home, codex) = forked();
        let before = codex.snapshot();
        order.iter().for_each(|id| drop(home.ok(&["delete", id])));
        home.commit();
        assert!(files_under(&codex.home.join("sessions")).is_empty());
        home.try_undo(&["--only", B]).exits(1).mentions("forked from");
        home.undo();
        assert_eq!(codex.snapshot(), before);
    }
}

#[test]
fn a_fork_can_begin_in_inherited_history_and_is_undone_only_while_unused() {
    let (home, codex) = forked();
    home.ok(&["fork", B, "--title", "Early", "--at", "2", "--focus", "boots"]);
    assert_eq!(home.said("Early"), ["Plan it", "Planned.", "From here on, focus on this: boots"]);
    home.undo();
    assert_eq!(home.find("is:any"), [A, B]);
    assert_eq!(codex.count("threads"), 2);

    home.ok(&["fork", B, "--title", "Whole"]);
    assert_eq!(home.said("Whole"), home.said(B));
    let mut later = turns(&["More", "Yes."]);
    later.iter_mut().for_each(|line| line["timestamp"] = json!("2099-01-01T00:00:00Z"));
    append(files_under(&codex.home.join("sessions")).last().unwrap(), &later);
    home.try_undo(&[]).exits(1).mentions("used since");
}

#[test]
fn a_thread_is_parked_with_or_without_a_database() {
    let (home, codex) = home();
    home.ok(&["park", "Later", "--agent", "codex"]);
    assert_eq!(codex.count("threads WHERE name = 'Later'"), 1);
    assert_eq!(home.find("is:parked").len(), 1);

    let early = Home::new();
    std::fs::create_dir(early.join(".codex")).unwrap();
    early.ok(&["park", "Later", "--agent", "codex"]);
    assert_eq!(early.find("is:parked title:later").len(), 1);
    early.undo();
    assert!(files_under(&early.join(".codex/sessions")).is_empty());
}

#[test]
fn an_original_and_its_fork_go_and_return_across_batches() {
    let (home, codex) = home();
    let original = codex.thread(A, None, Value::Null, &["Plan it", "Planned."]);
    let mut later = based_on(A, &original);
    later["timestamp"] = json!("2025-06-15T12:00:00Z");
    codex.thread(B, None, later, &["By bicycle", "One day."]);
    let others: Vec<_> = (0..200).map(|n| format!("{}1{n:03}", &A[..32])).collect();
    for id in &others {
        codex.rollout(id, json!({"timestamp": "2025-06-15T11:00:00Z"}), &turns(&["Hi", "Hello."]));
    }
    let others: Vec<_> = others.iter().map(String::as_str).collect();
    let before = codex.snapshot();
    home.apply(&[&["delete", A], &others[..], &[B]].concat());
    assert!(files_under(&codex.home.join("sessions")).is_empty());
    home.apply(&[&["trash", "restore", B], &others[..], &[A]].concat());
    assert_eq!(codex.snapshot(), before);
}

#[test]
fn an_original_is_not_forgotten_while_its_fork_stays_in_the_trash() {
    let (home, codex) = forked();
    codex.thread(C, Some("Other"), Value::Null, &["Hi", "Hello."]);
    home.apply(&["delete", A, B, C]);
    let empty = |query, answer| home.run(&["trash", "empty", "--where", query, answer]);
    for answer in ["--dry-run", "--yes"] {
        empty("title:walk", answer).exits(1).warns(&format!("the fork codex:{B}"));
    }
    for query in ["title:other", "title:cycle", "title:walk"] {
        empty(query, "--dry-run").exits(0);
        empty(query, "--yes").exits(0);
    }
    assert_eq!(home.json(&["trash"])["total"], 0);
}
