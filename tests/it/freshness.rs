//! A catalog that has followed a store says what a new one would.

use std::sync::atomic::{AtomicBool, Ordering};

use proptest::prelude::*;
use serde_json::Value;

use crate::support::{CACHE, Hermes, Home};

/// What Hermes, or a person with `sqlite3`, might do to the row `ID`. Most touch no count.
const EDITS: [&str; 12] = [
    "INSERT INTO messages (session_id, role, content, timestamp) SELECT id, 'user', 'late ' || id, started_at + 900 FROM sessions WHERE id = ID",
    "UPDATE messages SET active = 0 WHERE id = (SELECT max(id) FROM messages WHERE session_id = ID AND active)",
    "UPDATE messages SET active = 1 WHERE session_id = ID",
    "DELETE FROM messages WHERE id = (SELECT min(id) FROM messages WHERE session_id = ID)",
    "UPDATE messages SET timestamp = timestamp + 5000 WHERE session_id = ID",
    "UPDATE messages SET timestamp = 9e18 WHERE session_id = ID",
    "UPDATE sessions SET title = iif(title IS NULL, 'Title ' || id, NULL) WHERE id = ID",
    "UPDATE sessions SET archived = NOT archived, input_tokens = input_tokens + 1 WHERE id = ID",
    "UPDATE sessions SET end_reason = iif(end_reason IS 'compression', NULL, 'compression') WHERE id = ID",
    "UPDATE sessions SET parent_session_id = iif(parent_session_id IS NULL, 'root', NULL) WHERE id = ID",
    "PRAGMA foreign_keys = OFF; DELETE FROM messages WHERE session_id = ID; DELETE FROM sessions WHERE id = ID",
    "INSERT OR IGNORE INTO sessions (id, source, started_at) VALUES (ID, 'cli', 1700000000)",
];

fn answers(home: &Home) -> [Value; 3] {
    [&["list", "-n", "2"][..], &["list", "is:any", "--all"], &["list", "late", "is:any", "--all"]]
        .map(|arguments| home.json(arguments))
}

fn assert_fresh(home: &Home) {
    let mut both = [(); 2].map(|()| {
        let answers = answers(home);
        home.forget_catalog();
        answers
    });
    // The top of the list comes before the sessions that its labels must be told from are read.
    for [top, ..] in &mut both {
        top["sessions"].as_array_mut().unwrap().iter_mut().for_each(|it| it["label"] = Value::Null);
    }
    assert_eq!(both[0], both[1]);
}

fn edit(hermes: &Hermes, edit: &str, id: &str) {
    hermes.sql(&edit.replace("ID", &format!("'{id}'")));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, max_shrink_time: 20_000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn after_any_edits(
        rounds in prop::collection::vec(prop::collection::vec((
            prop::sample::select(&EDITS),
            prop::sample::select(&["plain", "root", "tip", "sub", "twig", "new"]),
        ), 1..4), 1..5),
    ) {
        let (home, hermes) = Home::with_hermes();
        hermes.session("plain").chat(&["a", "b"]);
        hermes.session("root").title("Chain").chat(&["q", "s"]).continuation("tip").user("r").delegate("sub");
        hermes.edit("tip").branch("twig").title("Twig");
        for round in rounds {
            home.ok(&["list"]);
            round.iter().for_each(|(sql, id)| edit(&hermes, sql, id));
        }
        assert_fresh(&home);
    }
}

/// Enough rows for several pages and threads.
fn many() -> (Home, Hermes) {
    let (home, hermes) = Home::with_hermes();
    hermes.sql(
        "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2100)
         INSERT INTO sessions (id, source, started_at) SELECT 's' || i, 'cli', 1700000000 + i FROM n;
         INSERT INTO messages (session_id, role, content, timestamp)
         SELECT id, 'user', 'early', started_at FROM sessions",
    );
    (home, hermes)
}

#[test]
fn after_each_edit_of_one_session_among_many() {
    let (home, hermes) = many();
    for (at, sql) in EDITS.iter().enumerate().filter(|(at, _)| *at != 5 && *at != 9) {
        home.ok(&["list"]);
        edit(&hermes, sql, &format!("s{}", at * 170 + 1));
    }
    assert_fresh(&home);
    assert_eq!(home.list("late"), ["s1"]);
}

#[test]
fn after_librarians_have_overtaken_each_other() {
    let ((home, hermes), done) = (many(), AtomicBool::new(false));
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                while !done.load(Ordering::Relaxed) {
                    home.ok(&["list"]);
                }
            });
        }
        for round in 0..60 {
            edit(&hermes, EDITS[[0, 6, 10, 11][round % 4]], &format!("s{}", round % 7 + 1));
            std::thread::sleep(std::time::Duration::from_millis(40));
        }
        done.store(true, Ordering::Relaxed);
    });
    assert_fresh(&home);
}

#[test]
fn a_catalog_that_lacks_a_column_or_a_table_is_rebuilt() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("s").user("word");
    for damage in ["ALTER TABLE stores RENAME stamp TO stomp", "DROP TABLE pages"] {
        assert_eq!(home.list("word"), ["s"]);
        let catalog = rusqlite::Connection::open(home.join(CACHE).join("librarian/catalog.db"));
        catalog.unwrap().execute_batch(damage).unwrap();
    }
    assert_eq!(home.list("word"), ["s"]);
}
