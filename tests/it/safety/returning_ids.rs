//! A restore whose id is in use again loses no message of either side, and nor does its undo.

use std::fs;

use super::UNDO;
use super::stores::{add_large, count_messages, newer};
use crate::claude::Chat;
use crate::claude::common::{id, snapshot, write};
use crate::gemini;
use crate::support::{Hermes, Home, files_under};

const BEGUN: [&str; 2] = ["How hot is the kiln?", "About 1220 C."];

/// What Hermes does with its next message.
fn write_again(hermes: &Hermes, id: &str) {
    hermes.session(id).source("unknown").chat(&["new", "noted"]).set("started_at", hermes.now);
    hermes.edit(id).set("input_tokens", 5);
}

#[test]
fn hermes_gets_one_session_of_old_and_new_messages() {
    for (home, hermes) in [Home::with_hermes(), newer(3)] {
        hermes.session("a").title("Kiln").cwd("/work").chat(&BEGUN).set("input_tokens", 70);
        hermes.edit("a").delegate("sub").user("delegated");
        home.apply(&["delete", "a"]);
        write_again(&hermes, "a");
        home.preview(UNDO).prints("join those that are there");
        home.run(UNDO).exits(0);
        let whole = [&BEGUN[..], &["new", "noted"]].concat();
        let assert_whole = || {
            assert_eq!(home.said("Kiln"), whole);
            assert_eq!(home.find("in:all delegated"), ["a"]);
            let row = "SELECT source || cwd || input_tokens FROM sessions WHERE id = 'a'";
            assert_eq!(hermes.value::<String>(row), "cli/work75");
            hermes.check_indexes();
        };
        assert_whole();

        home.try_undo(&["2"]).exits(0);
        assert_eq!(
            (home.said("a"), hermes.ids()),
            (vec!["new".into(), "noted".into()], vec!["a".into()])
        );
        hermes.check_indexes();
        home.apply(&["trash", "restore", "a"]);
        assert_whole();
        hermes.edit("a").user("newer still");
        home.try_undo(&[]).exits(1).mentions("used since");
    }
}

#[test]
fn a_last_segment_that_came_back_gets_its_earlier_ones_and_the_split_is_exact() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("root").user("one").continuation("tip").title("Kiln").user("two");
    home.apply(&["delete", "tip"]);
    write_again(&hermes, "tip");
    let before = hermes.dump();
    home.undo();
    assert_eq!(home.find("is:any"), ["tip"]);
    assert_eq!(home.said("Kiln"), ["one", "two", "new", "noted"]);
    home.try_undo(&["2"]).exits(0);
    hermes.assert_unchanged(&before);
}

#[test]
fn messages_that_the_window_has_written_anew_are_not_doubled() {
    for (rewritten, sessions) in [("true", 1), ("role = 'user'", 2)] {
        let (home, hermes) = newer(3);
        hermes.session("a").title("Kiln").chat(&BEGUN).delegate("sub").user("delegated");
        let columns = "session_id, role, content, timestamp";
        hermes.sql(&format!(
            "CREATE TABLE memory AS SELECT {columns} FROM messages WHERE session_id = 'a'"
        ));
        home.apply(&["delete", "a"]);
        hermes.session("a").set("started_at", hermes.now);
        hermes.sql(&format!(
            "INSERT INTO messages ({columns}) SELECT * FROM memory WHERE {rewritten}"
        ));
        hermes.edit("a").user("new");
        home.undo();
        let said = home.said("Kiln");
        assert_eq!((home.find("").len(), &said[..2]), (sessions, &BEGUN.map(String::from)[..]));
        assert_eq!(said.len(), if sessions == 1 { 3 } else { 2 });
        assert_eq!(home.find("in:all delegated").len(), 1);
        hermes.check_indexes();
    }
}

#[test]
fn in_a_store_made_anew_the_copy_comes_back_beside_the_new_session() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").title("Kiln").chat(&BEGUN).delegate("sub").user("delegated");
    home.apply(&["delete", "a"]);
    hermes.sql("DELETE FROM sqlite_sequence");
    write_again(&hermes, "a");
    let shown = home.preview(UNDO).prints("a session of its own");
    home.run(UNDO).exits(0);
    assert_eq!(
        (home.said("Kiln"), home.said("a")),
        (BEGUN.map(Into::into).into(), vec!["new".into(), "noted".into()])
    );
    let beside = home.find("in:all delegated").remove(0);
    shown.prints(&beside);
    home.try_undo(&["2"]).exits(1).mentions(&beside);
    hermes.check_indexes();
}

#[test]
fn a_long_join_and_its_undo_are_finished_after_a_kill() {
    for point in ["journalled", "half-moved", "half-moved#2", "applied", "settled"] {
        let (home, hermes) = Home::with_hermes();
        add_large(&hermes);
        let count = || count_messages(&hermes.connect(), "large");
        let old = count();
        home.apply(&["delete", "large"]);
        write_again(&hermes, "large");
        let is_done = point != "journalled";
        home.preview(UNDO);
        home.die_at(point, UNDO);
        home.ok(&["log"]);
        assert_eq!(count(), if is_done { old + 2 } else { 2 }, "{point}");
        if is_done {
            home.ok(&["undo", "2", "--dry-run"]);
            home.die_at(point, &["undo", "2", "--yes"]);
            assert_eq!(home.said("large"), ["new", "noted"], "{point}");
        }
        home.apply(&["trash", "restore", "large"]);
        assert_eq!(count(), old + 2, "{point}");
        hermes.check_indexes();
    }
}

#[test]
fn a_safety_copy_returns_the_rows_that_a_session_has_lost() {
    let (home, hermes) = Home::with_hermes();
    hermes.file("config.yaml", "sessions: {auto_prune: true}");
    hermes.session("a").chat(&["one", "two", "three"]);
    home.ok(&["pin", "a", "--now"]);
    hermes.sql("DELETE FROM messages WHERE content = 'two'");
    hermes.edit("a").assistant("four");
    home.ok(&["trash", "restore", "a", "--now"]);
    assert_eq!(home.said("a"), ["one", "two", "three", "four"]);
    assert_eq!(home.json(&["trash"])["total"], 0);
}

/// Deleted, and then written to by the window that had it open. With the file as it would have been.
fn written_on() -> (Home, Chat, Vec<u8>) {
    let home = Home::new();
    let mut chat = Chat::begun(&home, 1);
    chat.sub_agent("delegated");
    let old = fs::read(&chat.log.path).unwrap();
    home.apply(&["delete", &chat.id]);
    chat.user("new");
    let whole = [old, fs::read(&chat.log.path).unwrap()].concat();
    (home, chat, whole)
}

#[test]
fn claude_code_gets_the_file_that_it_would_have_written() {
    let (home, chat, whole) = written_on();
    let before = snapshot(&home.join(".claude"));
    home.preview(UNDO).prints("join those that are there");
    home.run(UNDO).exits(0);
    assert_eq!(fs::read(&chat.log.path).unwrap(), whole);
    assert_eq!(home.find("in:all delegated"), [id(1)]);
    home.try_undo(&["2"]).exits(0);
    assert_eq!(snapshot(&home.join(".claude")), before);
    home.try_undo(&["3"]).exits(0);
    assert_eq!(fs::read(&chat.log.path).unwrap(), whole);
}

#[test]
fn what_is_written_during_a_join_is_kept_even_through_a_kill() {
    let points = ["journalled", "splice-ready", "spliced", "splice-carried", "settled"];
    for (point, is_killed) in points.into_iter().flat_map(|point| [(point, false), (point, true)]) {
        let (home, mut chat, _) = written_on();
        home.preview(UNDO);
        let undo = home.pause_at(point, UNDO);
        chat.assistant("meanwhile");
        if is_killed {
            drop(undo);
            if home.json(&["trash"])["total"] == 1 {
                home.undo();
            }
        } else {
            undo.resume().exits(0);
        }
        assert_eq!(home.said(&chat.id), [&BEGUN[..], &["new", "meanwhile"]].concat(), "{point}");
        assert_eq!(files_under(&home.join(".claude")).len(), 2, "{point}");
    }
}

#[test]
fn a_line_that_reaches_the_old_file_outlasts_a_kill() {
    let (home, mut chat, _) = written_on();
    let kept_open = home.join("open");
    fs::hard_link(&chat.log.path, &kept_open).unwrap();
    home.preview(UNDO);
    home.die_at("spliced", UNDO);
    chat.log.path = kept_open;
    chat.assistant("late");
    assert_eq!(home.said(&chat.id), [&BEGUN[..], &["new", "late"]].concat());
}

#[test]
fn a_safety_copy_mends_a_file_that_was_cut_short_or_begun_anew() {
    // How many bytes are left, and from which record the agent goes on.
    for (left, parent) in [(0, None), (300, None), (0, Some(None)), (300, Some(Some("record-1")))] {
        let home = Home::new();
        let mut chat = Chat::begun(&home, 1);
        chat.user("And the glaze?").sub_agent("delegated");
        home.ok(&["pin", &chat.id, "--now"]);
        let (mut said, bytes) = (home.said(&chat.id), fs::read(&chat.log.path).unwrap());
        write(&chat.log.path, &bytes[..left]);
        write(&chat.side("subagents/agent-1.jsonl"), "");
        if let Some(parent) = parent {
            chat.last = parent.into();
            chat.user("anew").assistant("noted");
            said.extend(["anew", "noted"].map(Into::into));
        }
        home.ok(&["trash", "restore", &chat.id, "--now"]);
        assert_eq!(home.said(&chat.id), said, "{left} {parent:?}");
        assert_eq!(home.run(&["show", &chat.id]).stderr, "");
        assert_eq!(home.find("in:all delegated"), [id(1)]);
    }
}

#[test]
fn two_deleted_halves_come_back_in_their_order() {
    let home = Home::new();
    let mut chat = Chat::begun(&home, 1);
    home.apply(&["delete", &chat.id]);
    chat.record(serde_json::json!({
        "type": "user", "message": {"content": "new"}, "timestamp": crate::claude::common::ago(1)
    }));
    home.apply(&["delete", &chat.id]);
    home.try_undo(&["1"]).exits(0);
    home.try_undo(&["2"]).exits(0);
    assert_eq!(home.said(&chat.id), [&BEGUN[..], &["new"]].concat());
}

#[test]
fn gemini_cli_gets_its_header_back_or_a_session_beside_the_new_one() {
    let home = Home::new();
    let chat = gemini::Chat::begun(&home, 1, 2);
    home.apply(&["delete", &chat.id]);
    chat.say("3", "user", "new");
    home.undo();
    assert_eq!(home.said(&chat.id), [&BEGUN[..], &["new"]].concat());

    // In one log, the new message would replace the old one that has its id.
    home.apply(&["delete", &chat.id]);
    gemini::Chat::begun(&home, 1, 1).say("3", "user", "other");
    home.undo().to_string().find("a session of its own").unwrap();
    let [old, new] = ["new", "other"].map(|word| home.find(word).remove(0));
    assert_eq!((new, home.said(&old).len()), (id(1), 3));
    assert_ne!(old, id(1));
}

#[test]
fn a_side_file_that_differs_comes_back_beside_the_new_one_or_is_said_to_stay() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    let results = chat.side("tool-results");
    let mut say = |said: &str| {
        chat.user(said);
        write(&chat.side("tool-results/1.txt"), said);
        write(&chat.side("agent.meta.json"), said);
    };
    say("old");
    home.apply(&["delete", &id(1), "--force"]);
    say("new");
    let texts = || {
        let files = fs::read_dir(&results).unwrap();
        let mut texts: Vec<_> =
            files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
        texts.sort();
        texts
    };
    home.preview(UNDO).prints("1.txt.restored-").prints("stay only in the trash");
    home.run(UNDO).exits(0);
    assert_eq!(texts(), ["new", "old"]);
    home.try_undo(&["2"]).exits(0);
    assert_eq!(texts(), ["new"]);
}
