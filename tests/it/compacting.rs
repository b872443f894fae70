//! `compact`. The conformance suite has its kills and full disks.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::agents::write;
use crate::support::hermes::Hermes;
use crate::support::{Home, files_under, strings};

const COMPACT: &[&str] = &["compact", "--yes"];

fn bytes(home: &Home) -> Vec<u8> {
    files_under(&home.join(".hermes")).iter().flat_map(|file| fs::read(file).unwrap()).collect()
}

fn holds(home: &Home, word: &str) -> bool {
    String::from_utf8_lossy(&bytes(home)).contains(word)
}

/// A store in which the word "zqxjkv" has been overwritten.
fn with_overwritten_text() -> (Home, Hermes) {
    let (home, hermes) = Home::with_hermes();
    hermes.session("s1").chat(&["the key is zqxjkv", "Noted."]).days_old(9);
    hermes.sql("UPDATE messages SET content = 'the key is gone' WHERE role = 'user'");
    assert!(holds(&home, "zqxjkv"));
    (home, hermes)
}

#[test]
fn deleting_most_sessions_and_compacting_makes_the_folder_much_smaller() {
    let (home, hermes) = Home::with_hermes();
    let mut random = fastrand::Rng::with_seed(1);
    for number in 0..42 {
        let text: String =
            (0..8000).map(|at| if at % 7 == 0 { ' ' } else { random.lowercase() }).collect();
        let source = if number < 39 { "cron" } else { "cli" };
        hermes.session(&format!("s{number}")).source(source).chat(&["go", &text]).days_old(9);
    }
    let (whole, before) = (hermes.dump(), bytes(&home).len());
    home.apply(&["delete", "--where", "source:cron"]);
    let deleted = hermes.dump();

    home.run(&["compact"]).exits(1).prints("ready").warns("compact --yes");
    let dry_run = home.json(&["compact", "--dry-run"]);
    assert_eq!(strings(&dry_run["databases"], "status"), ["ready"]);
    assert!(bytes(&home).len() > before / 2);

    let report = home.json(COMPACT);
    assert!(report["freed"].as_u64() >= dry_run["databases"][0]["free"].as_u64());
    assert!(bytes(&home).len() < before / 4, "{before} {report:#}");
    hermes.assert_unchanged(&deleted);
    home.undo();
    hermes.assert_same_rows(&whole);
    hermes.check_indexes();
}

#[test]
fn overwritten_text_goes_in_either_journal_mode() {
    for mode in ["wal", "delete"] {
        let (home, hermes) = with_overwritten_text();
        assert_eq!(hermes.value::<String>(&format!("PRAGMA journal_mode = {mode}")), mode);
        home.ok(COMPACT);
        assert!(!holds(&home, "zqxjkv") && !holds(&home, "qxj"));
        assert_eq!(hermes.value::<String>("PRAGMA journal_mode"), mode);
        assert_eq!(hermes.value::<i64>("SELECT count(*) FROM messages_fts('gone')"), 1);
        hermes.check_indexes();
    }
}

#[test]
fn a_database_that_is_open_is_left_alone_even_without_a_lock() {
    let (home, hermes) = with_overwritten_text();
    let idle = fs::File::open(hermes.path()).unwrap();
    home.run(COMPACT).exits(1).prints(&format!("(process {}) has it open", std::process::id()));
    assert!(holds(&home, "zqxjkv"));
    drop(idle);
    home.ok(COMPACT);
}

#[test]
fn nobody_gets_in_while_it_is_compacted() {
    let (home, hermes) = with_overwritten_text();
    let paused = home.pause_at("index-merged", COMPACT);
    let other = rusqlite::Connection::open(hermes.path()).unwrap();
    other.busy_timeout(std::time::Duration::ZERO).unwrap();
    assert!(other.execute_batch("SELECT 1 FROM sessions").is_err());
    drop(other);
    paused.resume().exits(0);
}

#[test]
fn rows_that_an_index_knows_by_their_implicit_rowids_are_not_renumbered() {
    let (home, hermes) = with_overwritten_text();
    hermes.sql(
        "CREATE TABLE notes (body); INSERT INTO notes (rowid, body) VALUES (7, 'late');
         CREATE VIRTUAL TABLE lookup USING fts5(body, content = 'notes')",
    );
    home.run(COMPACT).exits(1).prints("renumber the rows of notes");
    // With an index, a table keeps its rowids.
    hermes.sql("CREATE INDEX by_body ON notes (body)");
    home.ok(COMPACT);
    assert_eq!(hermes.value::<i64>("SELECT rowid FROM notes"), 7);
}

#[test]
fn an_index_with_an_unknown_tokenizer_is_named() {
    let (home, hermes) = with_overwritten_text();
    hermes.sql(
        "CREATE VIRTUAL TABLE messages_fts_cjk USING fts5(content, tokenize = 'ascii');
         PRAGMA writable_schema = ON;
         UPDATE sqlite_schema SET sql = replace(sql, 'ascii', 'cjk_unicode61') WHERE name = 'messages_fts_cjk'",
    );
    home.run(COMPACT).exits(0).prints("messages_fts_cjk needs its agent's own tokenizer");
    assert!(!holds(&home, "zqxjkv"));
}

#[test]
fn hermes_is_run_only_on_its_own_schema_and_is_not_taken_at_its_word() {
    for is_same_schema in [true, false] {
        let (mut home, hermes) = with_overwritten_text();
        let version =
            hermes.value::<u32>("SELECT version FROM schema_version") + u32::from(!is_same_schema);
        let source = format!("SCHEMA_VERSION = {version}\n");
        write(&home, "venv/lib/python3/site-packages/hermes_state.py", source);
        write(
            &home,
            "venv/bin/hermes",
            "#!/bin/sh\necho \"$@\" > \"$HOME/called\"\necho Database size:",
        );
        fs::set_permissions(home.join("venv/bin/hermes"), PermissionsExt::from_mode(0o755))
            .unwrap();
        home.set("PATH", home.join("venv/bin"));

        assert!(home.json(COMPACT)["databases"][0]["command"].is_null());
        assert!(!holds(&home, "zqxjkv"));
        let called = fs::read_to_string(home.join("called")).ok();
        assert_eq!(called.as_deref(), is_same_schema.then_some("-p default sessions optimize\n"));
    }
}
