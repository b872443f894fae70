//! Text stays text, and what is emptied from the trash leaves our files.

use std::fs;

use rusqlite::Connection;
use serde_json::json;

use crate::support::{Home, files_under};

#[test]
fn no_text_reaches_the_terminal_or_sql_as_anything_else() {
    let (home, hermes) = Home::with_hermes();
    let text = "\x1b]52;c;eA==\x07\x1b[2J\u{9b}31m\r'); DROP TABLE sessions; --\" NEAR(*";
    let id = format!("id{text}");
    let session = hermes.session(&id).title(text).source(text).set("model", text).cwd(text);
    session.user(text).tool(text, json!({"command": text}), text).assistant(text);
    hermes.session("bad\x1b[2J").set("started_at", text);
    let before = hermes.dump();
    let runs: [&[&str]; 11] = [
        &["list", "--summary", "drop"],
        &["list", "--", text],
        &["show", &id],
        &["rename", &id, "'; DELETE FROM messages; --", "--now"],
        &["delete", &id, "--reason", text],
        &["commit", "--dry-run"],
        &["commit", "--yes"],
        &["trash"],
        &["log", "2"],
        &["undo", "--dry-run"],
        &["doctor"],
    ];
    for form in [&[][..], &["--json"]] {
        for arguments in runs {
            let run =
                home.run(&[form, arguments].concat()).exits(i32::from(arguments == ["doctor"]));
            let is_active = |c: char| c.is_control() && c != '\n';
            assert!(!run.stdout.contains(is_active) && !run.stderr.contains(is_active), "{run:#?}");
        }
        home.undo_all();
        hermes.assert_unchanged(&before);
    }
}

#[test]
fn emptying_the_trash_leaves_no_word_in_our_files() {
    let (home, hermes) = Home::with_hermes();
    let words = ["aardwolf", "bandicoot", "capybara", "dugong", "echidna", "fossa", "gerenuk"];
    let session = hermes.session("a").title("aardwolf").user("bandicoot");
    session.tool("terminal", json!({"command": "capybara"}), "").assistant("done");
    hermes.session("b").user("stays");
    hermes.file("sessions/a.jsonl", "dugong");
    let found = || {
        let mut ours = files_under(home.path());
        ours.retain(|file| !file.starts_with(&hermes.home));
        let bytes: Vec<u8> = ours.iter().flat_map(|file| fs::read(file).unwrap()).collect();
        // An index stores a word without the start that it shares with the one before.
        let is_there = |word: &&str| memchr::memmem::find(&bytes, &word.as_bytes()[1..]).is_some();
        words.into_iter().filter(is_there).count()
    };
    assert_eq!(home.list("bandicoot capybara"), ["a"]);
    home.ok(&["rename", "a", "echidna", "--now"]);
    home.ok(&["tag", "gerenuk", "a", "--now"]);
    home.apply(&["delete", "a", "--reason", "fossa"]);
    home.undo();
    home.apply(&["delete", "a"]);
    assert!(found() >= 5);
    home.ok(&["trash", "empty", "--yes"]);
    assert_eq!(found(), 0);
    // Records are compressed, so a search of the bytes would not find them.
    let left = "SELECT (SELECT count(*) FROM records) + (SELECT count(*) FROM remains) + freelist_count FROM pragma_freelist_count";
    let journal = Connection::open(home.data("journal.db")).unwrap();
    assert_eq!(journal.query_row(left, [], |row| row.get::<_, i64>(0)).unwrap(), 0);
    assert_eq!(home.list("stays"), ["b"]);
}
