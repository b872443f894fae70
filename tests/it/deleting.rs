//! What a delete takes, what it spares, and that its undo is exact.

use std::fs;

use serde_json::json;

use crate::support::{Home, NONE, files_under, strings};

#[test]
fn a_chain_goes_whole_and_its_branch_survives() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("root").title("Billing").chat(&["q", "a"]).usage(10, 0.5).continuation("middle");
    hermes.edit("middle").user("more").branch("branch").user("aside");
    hermes.edit("middle").delegate("sub").user("look").delegate("sub-sub").user("deeper");
    hermes.edit("middle").continuation("tip").user("last");
    let before = hermes.dump();

    home.ok(&["delete", "Billing"]);
    home.run(&["commit", "--dry-run"]).prints("3 segments").prints("2 sub-agents");
    home.commit();
    assert_eq!(hermes.ids(), ["branch"]);
    assert_eq!(home.list("is:any"), ["branch"]);
    assert_eq!(home.said("branch"), ["more", "aside"]);
    assert_eq!(hermes.value::<Option<String>>("SELECT parent_session_id FROM sessions"), None);
    assert_eq!(hermes.values::<String>("SELECT DISTINCT session_id FROM messages"), ["branch"]);
    assert_eq!(hermes.values::<String>("SELECT session_id FROM session_model_usage"), NONE);
    hermes.check_indexes();

    home.undo();
    hermes.assert_unchanged(&before);
    assert_eq!(home.find(""), ["branch", "tip"]);
}

#[test]
fn a_parent_and_its_branch_go_and_return_together() {
    for order in [["parent", "branch"], ["branch", "parent"]] {
        let (home, hermes) = Home::with_hermes();
        hermes.session("parent").user("q").branch("branch").branch("twig");
        let before = hermes.dump();
        home.apply(&["delete", order[0], order[1]]);
        assert_eq!(hermes.ids(), ["twig"]);
        home.undo();
        hermes.assert_unchanged(&before);
    }
}

#[test]
fn a_session_that_cannot_return_does_not_keep_the_others_out() {
    let (home, hermes) = Home::with_hermes();
    for id in ["a", "b", "c"] {
        hermes.session(id).chat(&["q", "a"]);
    }
    // Their messages' ids now interleave.
    hermes.edit("a").user("later");
    let before = hermes.dump();
    home.apply(&["delete", "a", "b", "c"]);
    hermes.sql(
        "CREATE TRIGGER refuse BEFORE INSERT ON messages WHEN new.session_id = 'b'
         BEGIN SELECT raise(ABORT, 'not now'); END",
    );
    home.run(&["undo", "--yes"]).exits(1).prints("not now");
    assert_eq!(hermes.ids(), ["a", "c"]);
    hermes.check_indexes();
    hermes.sql("DROP TRIGGER refuse");
    home.apply(&["trash", "restore", "b"]);
    hermes.assert_unchanged(&before);
}

#[test]
fn undo_restores_every_cell_with_its_type() {
    let (home, hermes) = Home::with_hermes();
    hermes
        .sql("ALTER TABLE sessions ADD \"from the future\"; ALTER TABLE messages ADD digest BLOB");
    hermes
        .session("a")
        .set("\"from the future\"", 0.1 + 0.2)
        .set("input_tokens", i64::MAX)
        .user("\0json:[{\"type\": \"text\", \"text\": \"an image\"}]")
        .with("digest", vec![0_u8, 255])
        .tool("terminal", json!({"command": "ls"}), "定价")
        .chat(&["undone", ""])
        .undo(2);
    hermes.sql("UPDATE messages SET reasoning = CAST(x'66ff67' AS TEXT), token_count = 'many'");
    hermes.session("b").user("stays");
    let before = hermes.dump();
    home.apply(&["delete", "a"]);
    hermes.check_indexes();
    home.forget_catalog();
    home.undo();
    hermes.assert_unchanged(&before);
    let found = "SELECT count(*) FROM messages_fts WHERE messages_fts MATCH 'undone'";
    assert_eq!(hermes.value::<i64>(found), 1);
}

#[test]
fn the_backup_and_the_undo_hold_compacted_turns() {
    let (home, hermes) = Home::with_hermes();
    let talk: Vec<_> =
        (1..=6).flat_map(|n| [format!("question {n}"), format!("answer {n}")]).collect();
    let talk: Vec<_> = talk.iter().map(String::as_str).collect();
    hermes.session("a").title("../../Six").chat(&talk[..10]).compact(0, 0).chat(&talk[10..]);
    let before = hermes.dump();
    home.ok(&["delete", "a"]);
    home.ok(&["commit", "--dry-run"]);
    home.run(&["commit", "--yes", "--export", "backup"]).exits(0).mentions("backup");
    let files = files_under(&home.join("backup"));
    assert_eq!(files.len(), 1);
    let backup = fs::read_to_string(&files[0]).unwrap();
    assert!(talk.iter().all(|text| backup.contains(text)), "{backup}");
    assert_eq!(hermes.ids(), NONE);
    home.undo();
    hermes.assert_unchanged(&before);
}

#[test]
fn nothing_is_deleted_if_the_backup_fails() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("hello");
    fs::write(home.join("file"), "").unwrap();
    home.ok(&["delete", "a"]);
    home.ok(&["commit", "--dry-run"]);
    home.run(&["commit", "--yes", "--export", "file/backup"]).exits(1).mentions("file/backup");
    assert_eq!(hermes.ids(), ["a"]);
}

#[test]
fn side_files_go_with_their_session_and_come_back() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("one").continuation("b");
    hermes.session("ab").user("other");
    let write = |name: &str| hermes.file(&format!("sessions/{name}"), name);
    let own = ["a.json", "b.jsonl", "request_dump_a_1.json", "session_a.json"].map(write);
    let others = ["ab.json", "request_dump_ab_1.json", "sessions.json"].map(write);
    home.apply(&["delete", "b"]);
    assert_eq!(files_under(&hermes.home.join("sessions")), others);
    home.undo();
    for file in own {
        assert_eq!(fs::read_to_string(&file).unwrap().as_str(), file.file_name().unwrap());
    }
}

#[test]
fn an_odd_id_reaches_no_file_that_is_not_its_own() {
    let (home, hermes) = Home::with_hermes();
    let ids = ["../auth", "sessions", "*"];
    for id in ids {
        hermes.session(id).user("hello");
    }
    let files =
        ["auth.json", "sessions/sessions.json", "sessions/x.json"].map(|f| hermes.file(f, "{}"));
    home.apply(&[&["delete"], &ids[..]].concat());
    assert_eq!(hermes.ids(), NONE);
    for file in files {
        assert!(file.exists(), "{} was taken", file.display());
    }
}

#[test]
fn a_bulk_delete_spares_the_pinned_live_and_parked_and_says_so() {
    let (home, hermes) = Home::with_hermes();
    for id in ["old-1", "old-2"] {
        hermes.session(id).user("x").days_old(60);
    }
    hermes.session("kept").title("Keep me").user("x").days_old(60);
    hermes.session("busy").title("Being written").user("x").seconds_old(5);
    hermes.session("later").title("For later");
    home.ok(&["pin", "kept", "--now"]);
    for verb in ["archive", "delete"] {
        let run = home.run(&[verb, "--where", "source:cli"]).exits(0);
        let output = run.stdout + &run.stderr;
        for (title, why) in
            [("Keep me", "pinned"), ("Being written", "live"), ("For later", "parked")]
        {
            assert!(
                output.lines().any(|line| line.contains(title) && line.contains(why)),
                "{output}"
            );
        }
        let mut plan = home.plan();
        plan.sort();
        assert_eq!(plan, [format!("{verb} old-1"), format!("{verb} old-2")]);
    }
}

#[test]
fn a_pinned_session_is_deleted_only_with_an_unpin() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("hello");
    home.ok(&["pin", "a", "--now"]);
    home.ok(&["delete", "a", "--force"]);
    home.try_commit().exits(1).prints("pinned");
    assert_eq!(hermes.ids(), ["a"]);
    home.ok(&["plan", "clear"]);
    home.ok(&["unpin", "a"]);
    home.apply(&["delete", "a"]);
    assert_eq!(hermes.ids(), NONE);
    home.undo();
    assert_eq!(home.list("is:pinned"), ["a"]);
}

#[test]
fn force_overrides_a_guess_but_not_a_firm_sign() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("recent").user("x").seconds_old(60);
    hermes.session("locked").user("x").days_old(3);
    let (pid, now) = (std::process::id(), hermes.now);
    hermes.sql(&format!(
        "INSERT INTO compression_locks VALUES ('locked', 'pid={pid}:tid=1', {now}, {now} + 300)"
    ));
    let dry_run = home.json(&["delete", "recent", "locked"]);
    assert_eq!(strings(&dry_run["changes"], "status"), ["blocked", "blocked"]);
    home.run(&["commit", "--dry-run"]).mentions("guess").mentions("--force");
    home.ok(&["delete", "recent", "locked", "--force"]);
    home.try_commit().exits(1);
    assert_eq!(hermes.ids(), ["locked"]);
}

#[test]
fn a_message_since_the_dry_run_stops_the_delete() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("one").days_old(30);
    home.ok(&["delete", "a"]);
    home.ok(&["commit", "--dry-run"]);
    hermes.edit("a").user("two");
    home.run(&["commit", "--yes"]).exits(1);
    assert_eq!(home.said("a"), ["one", "two"]);
    assert_eq!(home.plan(), ["delete a"]);
}
