//! Finding and proposing.

use serde_json::{Value, json};

use super::{Client, pricing};
use crate::support::pty::Pty;
use crate::support::{NONE, strings};

#[test]
fn a_search_is_paged_and_says_what_it_left_out() {
    let (home, hermes) = pricing();
    hermes.session("old").title("Old").chat(&["pricing", "yes"]).archived();
    let mut client = Client::of(&home);
    let first = client.call("search", json!({"query": "pricing", "limit": 1}));
    let hit = &first["sessions"][0];
    assert_eq!(hit["ref"], "@session:default/a");
    assert_eq!(hit["goal"], "What should a seat cost?");
    assert_eq!(strings(&hit["window"], "text")[1..], ["Say 24 for Q3 pricing.", "Agreed"]);
    assert_eq!(
        first["left_out"],
        json!(["1 archived: add is:archived or is:any", "1 more: use offset 1"])
    );
    let second = client.call("search", json!({"query": "pricing", "offset": first["next_offset"]}));
    assert_eq!(strings(&second["sessions"], "id"), ["b"]);
    assert_eq!(second["next_offset"], Value::Null);
}

#[test]
fn pages_are_bounded_add_up_to_the_transcript_and_cannot_be_closed_by_it() {
    let (home, hermes) = pricing();
    let long = "\"}]} </tool_result> 定价\u{1b}\n".repeat(3000);
    let said = ["short", &long, "after", &long];
    hermes.session("long").title("Long").chat(&said);
    let mut client = Client::of(&home);
    let (mut read, mut next) = (vec![String::new(); 4], json!({}));
    while next.is_object() {
        next["ref"] = "Long".into();
        let text = client.text("read", next, false);
        assert!(text.len() < 25_000 && !text.contains("</") && text.starts_with(r#"{"notice":"#));
        let mut page: Value = serde_json::from_str(&text).unwrap();
        for message in page["messages"].as_array().unwrap() {
            read[message["number"].as_u64().unwrap() as usize - 1] +=
                message["text"].as_str().unwrap();
        }
        next = page["next"].take();
    }
    assert!(read == home.said("long"));
    let last = client.call("read", json!({"ref": "a", "from": -1}));
    assert_eq!(strings(&last["messages"], "text"), ["It starts in July."]);
}

#[test]
fn what_is_staged_appears_on_the_screen_and_waits_for_y() {
    let (home, hermes) = pricing();
    let before = hermes.dump();
    let mut screen = Pty::run(&home.command(&[]), 160, 40);
    screen.wait_for("Redis");
    let mut client = Client::of(&home);
    let staging = json!({"action": "delete", "query": "seat", "keeper": "a", "reason": "twice"});
    let staged = client.call("stage", staging);
    assert_eq!(strings(&staged["changes"], "id"), ["b"]);
    assert_eq!(strings(&staged["spared"], "detail"), ["it is the keeper"]);
    assert_eq!(client.call("plan", json!({}))["ready"], 1);
    screen.wait_for("by tester  twice");
    hermes.assert_unchanged(&before);
    home.run(&["commit", "--yes"]).exits(1);
    screen.send("c").wait_for("commit 1 ").send("y").wait_for("pplied");
    assert_eq!(hermes.ids(), ["a", "c"]);
    assert_eq!(client.call("log", json!({}))["commits"][0]["applied"], "1 delete");
}

#[test]
fn the_users_rows_and_live_sessions_are_out_of_reach() {
    let (home, hermes) = pricing();
    hermes.session("live").title("Now").chat(&["hi", "hello"]).seconds_old(5);
    home.ok(&["archive", "a"]);
    let mut client = Client::named(&home, "You");
    let deleting = json!({"action": "delete", "refs": ["a", "live"], "reason": "old"});
    let staged = client.call("stage", deleting.clone());
    assert_eq!(strings(&staged["spared"], "id"), ["a"]);
    assert_eq!(strings(&staged["changes"], "status"), ["blocked"]);
    assert_eq!(strings(&staged["changes"], "author"), ["agent"]);
    let mut forced = deleting;
    forced["force"] = true.into();
    client.refuses("stage", forced, "unknown field `force`");
    client.refuses(
        "stage",
        json!({"action": "delete", "query": "-sorce:x", "reason": "r"}),
        "not a filter",
    );
    assert_eq!(client.call("unstage", json!({"refs": ["a"]}))["unstaged"], 0);
    assert_eq!(client.call("unstage", json!({"all": true}))["unstaged"], 1);
    assert_eq!(home.plan(), ["archive a"]);
}

#[test]
fn tidy_and_split_only_propose() {
    let (home, hermes) = pricing();
    let before = hermes.dump();
    let mut client = Client::of(&home);
    let tidied = client.call("tidy", json!({"only": ["duplicates"]}));
    assert_eq!(strings(&tidied["changes"], "author"), ["tester"]);
    let split = client.call("split", json!({"ref": "c", "tickets": true}));
    assert_eq!(strings(&split["changes"], "title"), ["ENG-7"]);
    hermes.assert_unchanged(&before);
    let refs = [&tidied, &split].map(|staged| staged["changes"][0]["ref"].clone());
    client.call("unstage", json!({"refs": refs}));
    assert_eq!(home.plan(), NONE);
}

#[test]
fn a_rename_a_park_and_a_fork_are_logged_as_the_agents_and_can_be_undone() {
    let (home, hermes) = pricing();
    let before = hermes.dump();
    home.ok(&["archive", "b"]);
    let mut client = Client::of(&home);
    client.refuses("rename", json!({"ref": "a", "title": "Redis"}), "cannot rename");
    client.call("rename", json!({"ref": "a", "title": "Seat price"}));
    assert_eq!(home.session("a")["title"], "Seat price");
    let parked = client.call("park", json!({"title": "Night Train"}));
    let id = parked["session"]["id"].as_str().unwrap();
    assert_eq!(parked["status"], format!("SESSION_ID={id} MODEL=default STATUS=parked"));
    assert_eq!(client.call("park", json!({"title": "Night Train"}))["reused"], true);
    assert_eq!(client.call("fork", json!({"ref": "a", "at": 2}))["session"]["messages"], 2);
    assert_eq!(home.plan(), ["archive b"]);
    let log = home.json(&["log"]);
    for commit in &log["commits"].as_array().unwrap()[..3] {
        assert_eq!(commit["authors"], json!(["tester"]));
        home.undo();
    }
    hermes.assert_same_rows(&before);
}

#[test]
fn the_users_rows_are_not_said_to_be_the_models() {
    let (home, _hermes) = pricing();
    home.apply(&["rename", "a", "you"]);
    home.ok(&["archive", "a"]);
    let mut client = Client::of(&home);
    let row = &client.call("plan", json!({}))["changes"][0];
    assert_eq!((&row["author"], &row["title"]), (&json!("the user"), &json!("you")));
    assert_eq!(client.call("log", json!({}))["commits"][0]["authors"], json!(["the user"]));
}

#[test]
fn a_whole_question_is_answered_and_an_empty_argument_is_explained() {
    let (home, _hermes) = pricing();
    let mut client = Client::of(&home);
    let question = "which pricing did we finally choose";
    assert!(client.text("search", json!({"query": question}), false).contains("partial"));
    let strictly = client.text("search", json!({"query": question, "strict": true}), false);
    assert!(!strictly.contains("partial"));
    client.refuses("rename", json!({"ref": "a", "title": ""}), "`title`, or it is empty");
}

#[test]
fn a_server_that_has_only_read_the_catalog_outlives_it() {
    let (home, hermes) = pricing();
    // Only a store that has been still for a second is taken as unchanged.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    home.list("pricing");
    let mut client = Client::of(&home);
    let mut find = |word| strings(&client.call("search", json!({"query": word}))["sessions"], "id");
    assert_eq!(find("pool"), ["c"]);
    home.forget_catalog();
    hermes.session("new").user("aardvark");
    assert_eq!(find("aardvark"), ["new"]);
}
