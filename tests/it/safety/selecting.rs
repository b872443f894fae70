//! A query means the same in the list and in the trash, and what could select too much is refused.

use std::fs;

use fastrand::Rng;
use rusqlite::Connection;
use serde_json::{Value, json};

use super::COMMIT;
use crate::assisting::Client;
use crate::claude::Chat;
use crate::claude::common::id;
use crate::codex::fixture::Codex;
use crate::gemini;
use crate::opencode::fixture::{FOLDER, OpenCode};
use crate::support::{Hermes, Home, NONE, strings};

const WORDS: [&str; 10] =
    ["kiln", "kilns", "glaze", "Glacier", "clay", "café", "定价", "c++", "wheel", "->"];

fn sorted(sessions: &Value) -> Vec<String> {
    let mut references = strings(sessions, "ref");
    references.sort();
    references
}

fn pick<'a>(rng: &mut Rng, among: &[&'a str]) -> &'a str {
    among[rng.usize(..among.len())]
}

fn some_words(rng: &mut Rng) -> String {
    format!("{} {}", pick(rng, &WORDS), pick(rng, &WORDS))
}

/// Four sessions of each agent, with words in every place that a query can reach, and marks.
fn furnish(rng: &mut Rng) -> (Home, Vec<String>) {
    let (home, hermes) = Home::with_hermes();
    let (codex, opencode) =
        (Codex::create(&home.join(".codex")), OpenCode::create(&home.join(FOLDER)));
    for number in 1..=4 {
        let mut say = || some_words(rng);
        let path = |words: String| format!("src/{}.rs", words.replace(' ', "/"));
        let session = hermes.session(&format!("2026_000{number}_beef"));
        let session = session.title(&format!("{} {number}", say())).chat(&[&say(), &say()]);
        let arguments = json!({"path": path(say()), "command": say(), "note": say()});
        let session = session.tool("edit", arguments, &say()).days_old(number * 10);
        match number {
            1 => drop(session.delegate("helper").user(&say())),
            2 => drop(session.source("tool")),
            3 => drop(session.continuation("2026_0009_f00d").title(&say()).user(&say())),
            _ => {}
        }

        let mut chat = Chat::filed(&home, number, &format!("/work/app{}", number % 2));
        let input = json!({"file_path": path(say()), "content": say()});
        let call = json!({"type": "tool_use", "id": "t", "name": "Write", "input": input});
        chat.user(say()).block("reply", call);
        chat.user(json!([{"type": "tool_result", "tool_use_id": "t", "content": say()}]));
        chat.assistant(&say()).sub_agent(&say());
        if number > 2 {
            chat.title(&say());
        }

        gemini::Chat::begun(&home, 10 + number, 3).say("3", "user", &say());
        codex.thread(&id(20 + number), Some(&say()), Value::Null, &[&say(), &say()]);
        opencode.session(&format!("ses_000{number}"), &say(), &[&say(), &say()]);
    }
    let all = sorted(&home.json(&["list", "--all", "is:any"])["sessions"]);
    assert_eq!(all.len(), 20);
    for verb in [&["tag", "keep"][..], &["tag", "Old"], &["archive"]] {
        let marked = all.iter().map(String::as_str).filter(|_| rng.u8(..3) == 0);
        home.ok(&verb.iter().copied().chain(marked).chain(["--now"]).collect::<Vec<_>>());
    }
    (home, all)
}

fn query(rng: &mut Rng) -> String {
    let filters = "tag:keep tag:old is:archived is:hidden is:untitled is:pinned is:empty \
        agent:claude agent:hermes source:tool dir:app1 messages:>2 size:>600 older:15d id:ses_ \
        2026_0003_beef 2026_0009_f00d 0002_beef 00000002 kil gla glzr";
    let filters: Vec<&str> = filters.split_whitespace().collect();
    let mut typed = if rng.u8(..4) == 0 { "in:all".to_owned() } else { String::new() };
    for at in 0..rng.usize(1..=3) {
        typed += if at > 0 && rng.u8(..3) == 0 { " OR " } else { " " };
        typed += if rng.u8(..3) == 0 { "-" } else { "" };
        typed += &match rng.u8(..8) {
            0 | 1 => pick(rng, &WORDS).into(),
            2 => format!("\"{}\"", some_words(rng)),
            3 => format!("title:{}", pick(rng, &WORDS[..9])),
            4 => format!("file:{}", pick(rng, &WORDS[..9])),
            _ => pick(rng, &filters).into(),
        };
    }
    typed
}

#[test]
fn any_query_selects_the_same_sessions_in_the_trash_as_it_did_in_the_list() {
    for seed in [1, 2] {
        let mut rng = Rng::with_seed(seed);
        let (home, all) = furnish(&mut rng);
        let queries: Vec<String> = (0..50).map(|_| query(&mut rng)).collect();
        // What a strict selection takes, or `None` if it is refused.
        let strictly = |arguments: &[&str], field: &str| {
            let run = home.run(&[&["--json"], arguments].concat());
            (run.code != Some(2)).then(|| sorted(&run.exits(0).json()[field]))
        };
        let in_list = |typed: &String| {
            let typed = format!("is:any {typed}");
            let mut listed = home.json(&["list", "--all", "--", &typed]);
            let is_next_best =
                |hit: &serde_json::Value| hit["how"] == "spelling" || hit["how"] == "partial";
            listed["sessions"].as_array_mut().unwrap().retain(|hit| !is_next_best(hit));
            let staging = ["--plan", "probe.json", "tag", "probe", "--where", &typed];
            (sorted(&listed["sessions"]), strictly(&staging, "changes"))
        };
        let before: Vec<_> = queries.iter().map(in_list).collect();
        let telling = before.iter().filter(|(listed, _)| (1..all.len()).contains(&listed.len()));
        assert!(telling.count() > queries.len() / 3);

        let named = all.iter().map(String::as_str);
        home.apply(&["delete", "--force"].into_iter().chain(named).collect::<Vec<_>>());
        for (typed, before) in queries.iter().zip(before) {
            let listed = sorted(&home.json(&["trash", "--", typed])["sessions"]);
            let emptying = ["trash", "empty", "--dry-run", "--where", typed];
            assert_eq!((listed, strictly(&emptying, "sessions")), before, "seed {seed}: {typed}");
        }
    }
}

/// `reads` touched a file, `talks` only mentions it, and both are in the trash.
fn trashed() -> (Home, Connection) {
    let (home, hermes) = Home::with_hermes();
    hermes.session("reads").user("look").tool("read", json!({"path": "notes.txt"}), "walrus");
    hermes.session("talks").user("what of notes.txt?");
    hermes.session("other").user("something else");
    home.ok(&["tag", "keep", "reads", "--now"]);
    home.apply(&["delete", "reads", "talks", "other"]);
    let journal = Connection::open(home.data("journal.db")).unwrap();
    (home, journal)
}

fn in_trash(home: &Home) -> Vec<String> {
    let mut ids = strings(&home.json(&["trash"])["sessions"], "id");
    ids.sort();
    ids
}

#[test]
fn emptying_all_but_a_tag_or_a_file_keeps_those() {
    for query in ["--where=-tag:keep", "--where=-file:notes.txt", "--where=in:all -walrus"] {
        let (home, _) = trashed();
        home.ok(&["trash", "empty", query, "--yes"]);
        assert_eq!(in_trash(&home), ["reads"], "{query}");
    }
}

#[test]
fn what_the_first_release_did_not_keep_is_unknown_and_left_alone() {
    let (home, journal) = trashed();
    journal.execute("UPDATE remains SET files = NULL, texts = NULL", []).unwrap();
    let empty = |query| home.run(&["trash", "empty", "--where", query, "--yes"]).exits(0);
    empty("in:all -walrus").warns("left out 3 sessions");
    empty("file:notes.txt").warns("left out 2 sessions");
    assert_eq!(in_trash(&home), ["other", "reads", "talks"]);
    home.run(&["trash", "in:all look"]).prints("reads").warns("left out 2 sessions");
    empty("-file:notes.txt").warns("default/talks");
    assert_eq!(in_trash(&home), ["reads", "talks"]);
}

#[test]
fn a_damaged_text_or_length_is_unknown_too() {
    for (damage, query) in
        [("words = x'00ff'", "-look"), ("words = x''", "-look"), ("measure = 'x'", "-messages:>0")]
    {
        let (home, journal) = trashed();
        journal.execute(&format!("UPDATE remains SET {damage}"), []).unwrap();
        home.run(&["trash", "empty", "--where", query, "--yes"]).warns("left out 3 sessions");
        assert_eq!(in_trash(&home).len(), 3);
    }
}

#[test]
fn a_deleted_session_with_an_unreadable_record_is_not_taken_to_lack_a_word() {
    let home = Home::new();
    let mut chat = Chat::begun(&home, 1);
    chat.log.raw("{\"type\": \"user\", \"message\": walrus}\n");
    chat.user("And the glaze?");
    home.apply(&["delete", "--where", "glaze"]);
    for query in ["-walrus", "in:all -walrus", "messages:<4"] {
        home.run(&["trash", "empty", "--where", query, "--yes"]).warns("left out 1 session");
    }
    assert_eq!(in_trash(&home), [chat.id]);
}

/// Each command that changes what a query selects.
const BULK: [&[&str]; 5] = [
    &["delete", "--where"],
    &["archive", "--now", "--where"],
    &["tidy", "--"],
    &["trash", "restore", "--where"],
    &["trash", "empty", "--yes", "--where"],
];

fn one_listed_and_one_trashed() -> (Home, Hermes) {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("one");
    hermes.session("b").user("two");
    home.ok(&["tag", "keep", "a", "b", "--now"]);
    home.apply(&["delete", "b"]);
    (home, hermes)
}

#[track_caller]
fn assert_refused_everywhere(home: &Home, query: &str, code: i32, saying: &str) {
    for command in BULK {
        home.run(&[command, &[query]].concat()).exits(code).warns(saying);
    }
    let staging = json!({"action": "delete", "query": query, "reason": "old"});
    Client::of(home).refuses("stage", staging, saying);
    Client::of(home).refuses("tidy", json!({"query": query}), saying);
    assert_eq!((home.plan(), in_trash(home)), (vec![], vec!["b".into()]));
}

#[test]
fn a_slip_in_a_query_is_refused_by_every_command() {
    let (home, _) = one_listed_and_one_trashed();
    assert_refused_everywhere(&home, "-tga:keep", 2, "did you mean `tag:`");
    assert_refused_everywhere(&home, "is:any - one", 2, "stray");
}

#[test]
fn nothing_is_selected_to_change_while_a_store_is_unreadable() {
    let (home, _) = one_listed_and_one_trashed();
    fs::create_dir_all(home.join(FOLDER)).unwrap();
    fs::write(home.join(FOLDER).join("opencode.db"), "not a database").unwrap();
    assert_refused_everywhere(&home, "is:any", 3, "a store could not be read");
    home.run(&["export", "--where", "is:any"]).exits(3).prints("one");
}

#[test]
fn a_journal_that_cannot_be_reached_is_not_taken_for_none() {
    let (home, _) = one_listed_and_one_trashed();
    let data = home.data("journal.db").parent().unwrap().to_owned();
    fs::rename(&data, home.join("aside")).unwrap();
    std::os::unix::fs::symlink(&data, &data).unwrap();
    home.run(&["list"]).exits(0).prints("One").warns("journal.db");
    let staging = ["--plan", "own.json", "delete", "--where=-tag:keep"];
    home.run(&staging).exits(1).warns("are not known");
}

#[test]
fn marks_that_cannot_be_read_are_not_taken_for_none() {
    let (home, hermes) = one_listed_and_one_trashed();
    let journal = Connection::open(home.data("journal.db")).unwrap();
    let mut client = Client::of(&home);
    journal.execute_batch("ALTER TABLE marks RENAME TO aside").unwrap();
    home.run(&["list"]).exits(0).prints("One").warns("journal.db");
    assert_refused_everywhere(&home, "is:any", 1, "are not known");
    for reading in [&["list"][..], &["trash"], &["export", "--where"]] {
        home.run(&[reading, &["is:any -tag:keep"]].concat()).exits(1).warns("are not known");
    }
    home.run(&["trash", "empty", "--yes"]).exits(1);
    client.refuses("search", json!({"query": "tag:keep"}), "are not known");

    // A librarian that stays open reads them again.
    journal.execute_batch("ALTER TABLE aside RENAME TO marks").unwrap();
    assert_eq!(client.call("search", json!({"query": "tag:keep"}))["total"], 1);
    home.ok(&["delete", "--where=-tag:keep"]);
    home.run(COMMIT);
    assert_eq!((home.plan(), hermes.ids()), (NONE.map(String::from).into(), vec!["a".into()]));
}
