//! With the real model, whose folder `LIBRARIAN_MODEL` names.

use std::fs;

use super::{library, model_folder, vectors_file};
use crate::support::pty::Pty;
use crate::support::{Hermes, Home, NONE};

/// It shares no word with the sessions.
const QUESTION: &str = "login without a password";

fn turn_on(home: &Home) {
    home.ok(&["meaning", "on", "--from", &std::env::var("LIBRARIAN_MODEL").unwrap()]);
}

fn filled() -> (Home, Hermes) {
    let (home, hermes) = library();
    turn_on(&home);
    home.ok(&["meaning", "fill"]);
    (home, hermes)
}

fn embedded(home: &Home) -> u64 {
    home.json(&["meaning"])["embedded"].as_u64().unwrap()
}

/// Each session's vectors, as they are stored.
fn stored(home: &Home) -> Vec<Vec<u8>> {
    let connection = rusqlite::Connection::open(vectors_file(home)).unwrap();
    let mut statement = connection.prepare("SELECT passages FROM sessions").unwrap();
    statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

#[test]
#[ignore = "needs the model"]
fn vectors_outlive_the_catalog_and_only_new_passages_are_embedded() {
    let (home, hermes) = filled();
    fs::remove_file(vectors_file(&home).with_file_name("catalog.db")).unwrap();
    assert_eq!(embedded(&home), 2);
    let file = String::from_utf8_lossy(&fs::read(vectors_file(&home)).unwrap()).to_lowercase();
    assert!(!file.contains("passkeys") && !file.contains("loaf"));

    // The title's vector comes first. This mark on it is lost if it is embedded again.
    let mark = "UPDATE sessions SET passages =
        CAST(substr(passages, 1, 4) || zeroblob(48) || substr(passages, 53) AS BLOB)";
    rusqlite::Connection::open(vectors_file(&home)).unwrap().execute_batch(mark).unwrap();
    let before = stored(&home).concat().len();
    hermes.edit("loaf").user(&"What about rye flour? ".repeat(40));
    assert_eq!(embedded(&home), 1);
    assert_eq!(home.json(&["meaning", "fill"])["embedded"], 2);
    assert!(stored(&home).concat().len() > before);
    assert!(stored(&home).iter().all(|passages| passages[4..52] == [0; 48]));
}

#[test]
#[ignore = "needs the model"]
fn emptying_the_trash_removes_a_sessions_vectors() {
    let (home, _hermes) = filled();
    let before = stored(&home);
    home.apply(&["delete", "loaf"]);
    home.ok(&["trash", "empty", "--dry-run"]);
    home.ok(&["trash", "empty", "--yes"]);
    let file = fs::read(vectors_file(&home)).unwrap();
    let is_left = |passages: &&Vec<u8>| memchr::memmem::find(&file, passages).is_some();
    assert_eq!((before.len(), before.iter().filter(is_left).count()), (2, 1));
    assert_eq!(embedded(&home), 1);
}

#[test]
#[ignore = "needs the model"]
fn one_wrong_bit_in_the_model_is_noticed_and_mended_without_losing_vectors() {
    let (home, _hermes) = filled();
    let path = model_folder(&home).join("model_quantized.onnx");
    let mut weights = fs::read(&path).unwrap();
    weights[9_000_000] ^= 1;
    fs::write(&path, weights).unwrap();
    home.run(&["doctor"]).exits(1).prints("wrong hash");
    turn_on(&home);
    assert_eq!(embedded(&home), 2);
}

#[test]
#[ignore = "needs the model"]
fn the_screen_embeds_the_newest_first_and_shows_how_far_it_is() {
    let (home, hermes) = library();
    let long: String = (0..50_000).map(|line| format!("This is line {line} of a log.\n")).collect();
    hermes.session("long").days_old(10).user(&long);
    turn_on(&home);
    let mut screen = Pty::run(&home.command(&[]), 140, 30);
    screen.wait_for("embedding 33%").send("q");
    assert!(screen.wait_for_exit().success());
    assert_eq!(embedded(&home), 1);
}

#[test]
#[ignore = "needs the model"]
fn a_session_is_found_by_what_it_means_and_marked() {
    assert_eq!(library().0.list(QUESTION), NONE);
    let (home, _hermes) = filled();
    for (query, id) in [(QUESTION, "keys"), ("baking bread", "loaf")] {
        assert_eq!(home.list(query), [id]);
        let hit = &home.json(&["list", query])["sessions"][0];
        assert_eq!([&hit["match"], &hit["how"]], ["fuzzy", "meaning"]);
    }
    assert_eq!(home.list("how far away are the moons of Jupiter"), NONE);
    assert_eq!(home.list(&format!("{QUESTION} -phishing")), NONE);
    assert_eq!(home.list(&format!("{QUESTION} newer:7d")), NONE);
}

#[test]
#[ignore = "needs the model"]
fn meaning_never_selects() {
    let (home, _hermes) = filled();
    assert_eq!(home.json(&["list", "--strict", QUESTION])["total"], 0);
    home.run(&["delete", "--where", QUESTION]);
    assert_eq!(home.plan(), NONE);
}

/// A session on several things, of which one in the middle is a sick dog.
fn add_errands(hermes: &Hermes) {
    let tax =
        "The quarterly tax return needs every invoice and receipt listed by date. ".repeat(60);
    let dog = "My puppy keeps vomiting and will not eat, so I rang the veterinarian. ".repeat(4);
    hermes.session("errands").title("Errands").chat(&[&tax, &dog, &tax]);
}

#[test]
#[ignore = "needs the model"]
fn the_snippet_and_the_preview_are_at_the_closest_passage() {
    let (home, hermes) = filled();
    add_errands(&hermes);
    home.ok(&["meaning", "fill"]);
    home.run(&["list", "what to do about a sick dog"]).exits(0).prints("My puppy");
    let mut screen = Pty::run(&home.command(&[]), 140, 20);
    screen.wait_for("3 of 3").send("/what to do about a sick dog").wait_for("1 of 3");
    screen.wait_for("My puppy").wait_for("meaning");
    Pty::run(&home.command(&["pick", QUESTION]), 140, 20).wait_for("Passkeys or magic links");
}

#[test]
#[ignore = "needs the model"]
fn like_finds_a_session_on_the_same_thing_in_other_words() {
    let (home, hermes) = filled();
    hermes.session("bake").user("Why is this bread so heavy? It hardly puffed up when I baked it.");
    assert_eq!(home.list("like:bake"), ["loaf"]);
}

#[test]
#[ignore = "needs the model"]
fn a_search_embeds_only_the_best_few_passages_of_its_best_matches() {
    let (home, hermes) = library();
    let ledger: String =
        (0..3_000).map(|row| format!("This is row {row} of a ledger.\n")).collect();
    let dog = "The puppy is sick. What should I do when he vomits and will not eat? ".repeat(7);
    hermes.session("long").chat(&[&ledger, &dog, &ledger]);
    turn_on(&home);
    let run = home.run(&["--json", "list", "what to do about a sick dog"]).warns("to be embedded");
    assert_eq!(run.json()["sessions"][0]["how"], "meaning");
    assert_eq!(stored(&home).concat().len(), 8 * 52);
}
