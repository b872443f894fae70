//! A pin's safety copy is replaced only by one that holds all of it.

use std::fs;

use rusqlite::Connection;
use serde_json::json;

use crate::claude::Chat;
use crate::claude::common::{ago, write};
use crate::gemini;
use crate::support::{Hermes, Home, strings};

fn journal(home: &Home) -> Connection {
    Connection::open(home.data("journal.db")).unwrap()
}

/// How many copies the journal holds, after a look at the stores.
fn copies(home: &Home) -> i64 {
    home.ok(&["list"]);
    journal(home).query_row("SELECT count(*) FROM remains", [], |row| row.get(0)).unwrap()
}

/// A pinned session of 40 messages, with a sub-agent and a tool's saved output.
fn pinned() -> (Home, Chat) {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    for turn in 0..20 {
        chat.user(format!("question {turn}")).assistant(&format!("answer {turn}"));
    }
    chat.sub_agent("delegated");
    write(&chat.side("tool-results/1.txt"), "a long output");
    home.ok(&["pin", &chat.id, "--now"]);
    (home, chat)
}

/// Hermes with its sweep switched on, which knows no pins.
fn pinned_in_hermes() -> (Home, Hermes) {
    let (home, hermes) = Home::with_hermes();
    hermes.file("config.yaml", "sessions: {auto_prune: true}");
    let session = hermes.session("a").chat(&["one", "two"]);
    session.tool("terminal", json!({"command": "ls"}), "notes").chat(&["three", "four"]);
    home.ok(&["pin", "a", "--now"]);
    (home, hermes)
}

/// The loss is reported, and the fuller copy outlasts a plain emptying.
#[track_caller]
fn assert_fuller_copy(home: &Home, messages: usize) {
    home.run(&["list"]).exits(0).warns("fuller copy");
    home.ok(&["trash", "empty", "--yes"]);
    let trash = home.json(&["trash"]);
    assert_eq!((&trash["total"], &trash["sessions"][0]["messages"]), (&json!(1), &json!(messages)));
}

fn restore_in_place_of(home: &Home, id: &str) {
    home.ok(&["unpin", id]);
    home.apply(&["delete", id, "--force"]);
    home.ok(&["trash", "restore", id, "--now"]);
}

#[test]
fn a_file_cut_to_nothing_leaves_the_copy() {
    let (home, chat) = pinned();
    let said = home.said(&chat.id);
    fs::write(&chat.log.path, "").unwrap();
    assert_fuller_copy(&home, 40);
    restore_in_place_of(&home, &chat.id);
    assert_eq!(home.said(&chat.id), said);
}

#[test]
fn a_session_begun_anew_gets_a_copy_beside_the_old_one_however_long_it_grows() {
    let (home, chat) = pinned();
    let said = home.said(&chat.id);
    fs::remove_file(&chat.log.path).unwrap();
    let mut anew = Chat::new(&home, 1);
    for turn in 0..30 {
        anew.user(format!("another question {turn}")).assistant("and a longer answer to it");
    }
    assert_fuller_copy(&home, 40);
    anew.user("the last word");
    assert_eq!(copies(&home), 2);

    fs::remove_file(&chat.log.path).unwrap();
    home.run(&["trash", "last word"]).prints(&chat.id);
    home.ok(&["trash", "restore", &chat.id, "--now"]);
    assert_fuller_copy(&home, 61);
    assert_eq!(home.said(&chat.id), said);
}

#[test]
fn a_lost_side_file_leaves_the_copy() {
    for name in ["subagents/agent-1.jsonl", "tool-results/1.txt"] {
        let (home, mut chat) = pinned();
        let bytes = fs::read(chat.side(name)).unwrap();
        fs::remove_file(chat.side(name)).unwrap();
        write(&chat.side("tool-results/2.txt"), "a file in its stead");
        chat.user("more words than were lost ".repeat(50));
        assert_fuller_copy(&home, 40);
        restore_in_place_of(&home, &chat.id);
        assert_eq!(fs::read(chat.side(name)).unwrap(), bytes);
    }
}

#[test]
fn a_session_that_gets_its_history_back_needs_one_copy_again() {
    let (home, mut chat) = pinned();
    let bytes = fs::read(&chat.log.path).unwrap();
    fs::write(&chat.log.path, "").unwrap();
    assert_eq!(copies(&home), 2);
    fs::write(&chat.log.path, bytes).unwrap();
    chat.user("and on");
    assert_eq!(copies(&home), 1);
}

#[test]
fn lost_rows_leave_the_copy() {
    for lost in ["content = 'two'", "role = 'tool'"] {
        let (home, hermes) = pinned_in_hermes();
        hermes.sql(&format!("DELETE FROM messages WHERE {lost}"));
        hermes.edit("a").user("a message that is longer than the lost one");
        assert_fuller_copy(&home, 4);
        restore_in_place_of(&home, "a");
        assert_eq!(home.said("a"), ["one", "two", "three", "four"]);
    }
}

#[test]
fn a_copy_from_the_first_release_is_compared_by_its_words() {
    let (home, hermes) = pinned_in_hermes();
    let make_old = || journal(&home).execute("UPDATE remains SET files = NULL, texts = NULL", []);
    make_old().unwrap();
    hermes.edit("a").user("five");
    assert_eq!(copies(&home), 1);
    make_old().unwrap();
    hermes.sql("DELETE FROM messages WHERE content = 'two'");
    hermes.edit("a").user("a message that is longer than the lost one");
    assert_fuller_copy(&home, 5);
}

#[test]
fn growth_renames_rewinds_and_compactions_pile_up_no_copies() {
    let (home, mut chat) = pinned();
    let before = chat.last.clone();
    let call = json!({"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "ls"}});
    let task = home.join(&format!(".claude/tasks/{}/1.json", chat.id));
    write(&task, "{}");
    chat.user("try this").block("reply", call).title("A long title to begin with");
    assert_eq!(copies(&home), 1);
    fs::remove_file(task).unwrap();
    chat.last = before;
    chat.user("no, this").title("Short");
    assert_eq!(copies(&home), 1);
    chat.record(json!({"type": "system", "subtype": "compact_boundary"})).user("go on");
    assert_eq!(copies(&home), 1);
    assert_eq!(home.json(&["vault"])["sessions"], 1);

    let (home, hermes) = pinned_in_hermes();
    hermes.edit("a").user("five").tool("terminal", json!({"command": "pwd"}), "/work");
    assert_eq!(copies(&home), 1);
    hermes.edit("a").undo(3).user("six");
    assert_eq!(copies(&home), 1);
    hermes.edit("a").compact(1, 1).user("seven");
    assert_eq!(copies(&home), 1);
    hermes.edit("a").compress("b", 1, 1).user("eight");
    assert_eq!(copies(&home), 1);

    let home = Home::new();
    let chat = gemini::Chat::begun(&home, 1, 2);
    chat.say("3", "user", "And the glaze?");
    home.ok(&["pin", &chat.id, "--now"]);
    chat.compact("copy", "And the glaze?", &["1", "2", "3"]);
    assert_eq!(copies(&home), 1);
    chat.log.add(&json!({"$rewindTo": "copy"}));
    assert_eq!(copies(&home), 1);
}

#[test]
fn a_side_file_that_is_cut_or_overwritten_leaves_the_copy() {
    for now in ["", "a long", "something else, and longer"] {
        let (home, mut chat) = pinned();
        write(&chat.side("tool-results/1.txt"), now);
        chat.user("and on");
        assert_fuller_copy(&home, 40);
    }
    let (home, mut chat) = pinned();
    for title in ["A long title", "Short"] {
        write(&chat.side("custom-title.json"), json!({"customTitle": title}).to_string());
        chat.user("and on");
        assert_eq!(copies(&home), 1);
    }
}

#[test]
fn marks_follow_a_chain_whose_first_segments_are_swept() {
    let (home, hermes) = pinned_in_hermes();
    home.ok(&["tag", "keep", "a", "--now"]);
    hermes.edit("a").continuation("b").user("five").continuation("c").user("six");
    home.ok(&["list"]);
    hermes.sql(
        "UPDATE sessions SET parent_session_id = NULL;
         DELETE FROM messages WHERE session_id != 'c'; DELETE FROM sessions WHERE id != 'c'",
    );
    assert_eq!(copies(&home), 2);
    // The vault still has the chain as it was.
    assert_eq!(home.find("is:pinned tag:keep"), ["a", "c"]);
    assert_eq!((home.said("a").len(), home.said("c").len()), (6, 1));
    home.run(&["trash", "empty", "--yes"]).warns("only copy of a pinned session");
    home.ok(&["unpin", "c", "--now"]);
    home.ok(&["untag", "keep", "c", "--now"]);
    home.forget_catalog();
    assert_eq!(home.find("-is:pinned -tag:keep"), ["c"]);
}

#[test]
fn marks_follow_a_last_segment_that_is_joined_to_its_earlier_ones() {
    let (home, hermes) = Home::with_hermes();
    hermes.file("config.yaml", "sessions: {auto_prune: true}");
    hermes.session("root").user("one").continuation("tip").user("two");
    home.apply(&["delete", "tip"]);
    hermes.session("tip").source("unknown").chat(&["new", "noted"]).set("started_at", hermes.now);
    home.ok(&["pin", "tip", "--now"]);
    home.ok(&["tag", "keep", "tip", "--now"]);
    home.try_undo(&["1"]).exits(0);
    assert_eq!(home.find("one is:pinned tag:keep"), ["tip"]);
    assert_eq!(home.json(&["trash"])["total"], 0);
    home.ok(&["unpin", "tip", "--now"]);
    home.ok(&["untag", "keep", "tip", "--now"]);
    assert_eq!(home.find("-is:pinned -tag:keep"), ["tip"]);
}

/// Replaces the session with a new conversation of one prompt.
fn begin_anew(home: &Home, prompt: &str) {
    fs::remove_dir_all(home.join(".claude/projects")).unwrap();
    // Its record must not share an id with one of the old.
    let chat = Chat::new(home, 1);
    let record = json!({
        "type": "user", "uuid": "anew", "parentUuid": null, "sessionId": chat.id, "cwd": "/work/app",
        "timestamp": ago(1), "message": {"role": "user", "content": prompt},
    });
    chat.log.raw(format!("{record}\n"));
}

#[test]
fn a_copy_is_spare_only_if_its_session_holds_all_of_it() {
    let unpinned_unseen = |home: &Home, id: &str| {
        begin_anew(home, "afresh");
        home.ok(&["unpin", id, "--now"]);
    };
    let restored = |home: &Home, id: &str| {
        home.ok(&["unpin", id]);
        home.apply(&["delete", id]);
        home.undo();
        begin_anew(home, "afresh");
    };
    let deleted_again = |home: &Home, id: &str| {
        unpinned_unseen(home, id);
        home.apply(&["delete", id]);
    };
    for lose in [&unpinned_unseen as &dyn Fn(&Home, &str), &restored, &deleted_again] {
        let (home, chat) = pinned();
        lose(&home, &chat.id);
        home.run(&["trash", "empty", "--yes"]).exits(0).mentions("has lost");
        home.ok(&["trash", "restore", &chat.id, "--now"]);
        assert!(home.said(&chat.id).contains(&"answer 19".to_owned()));
    }
}

#[test]
fn a_spare_copy_goes_with_the_copy_that_holds_it_though_a_fuller_one_stays() {
    let (home, chat) = pinned();
    begin_anew(&home, "afresh");
    home.ok(&["unpin", &chat.id]);
    home.apply(&["delete", &chat.id]);
    home.ok(&["trash", "empty", "--where", "afresh", "--yes"]);
    assert_eq!(strings(&home.json(&["trash"])["sessions"], "copy"), ["fuller"]);
}

#[test]
fn the_restore_of_a_pinned_session_s_own_copy_can_be_undone() {
    let (home, chat) = pinned();
    begin_anew(&home, "afresh");
    home.apply(&["trash", "restore", &chat.id]);
    assert_eq!(home.said(&chat.id).len(), 41);
    home.undo();
    assert_eq!(home.said(&chat.id), ["afresh"]);
}

#[test]
fn a_restore_brings_back_the_copy_that_was_chosen() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").chat(&["long", "story"]);
    home.apply(&["delete", "a"]);
    hermes.session("a").user("stub");
    home.apply(&["delete", "a"]);
    home.apply(&["trash", "restore", "--where", "stub"]);
    assert_eq!(home.said("a"), ["stub"]);
    home.undo();
    home.apply(&["trash", "restore", "a"]);
    assert_eq!(home.said("a"), ["long", "story"]);
}

#[test]
fn lost_history_is_reported_until_it_is_restored() {
    let (home, chat) = pinned();
    begin_anew(&home, "afresh");
    for _ in 0..2 {
        home.run(&["list"]).exits(0).warns("has lost part of its history");
    }
    home.run(&["doctor"]).exits(1).prints("history that is missing");
    home.apply(&["trash", "restore", &chat.id]);
    assert_eq!(home.run(&["list"]).exits(0).stderr, "");
}
