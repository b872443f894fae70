//! What `doctor` reports.

use serde_json::Value;

use super::stores::{RUNTIME, newer, rollback_journal};
use crate::support::Home;

fn finding<'a>(report: &'a Value, section: &str, topic: &str) -> &'a str {
    let named =
        |list: &'a Value, field, name| list.as_array()?.iter().find(|item| item[field] == name);
    let found = named(&report["sections"], "name", section)
        .and_then(|section| named(&section["findings"], "topic", topic));
    found.unwrap_or_else(|| panic!("no {topic} under {section}: {report:#}"))["text"]
        .as_str()
        .unwrap()
}

#[test]
fn a_sound_library_is_described() {
    let (home, hermes) = rollback_journal();
    hermes.session("a").user("hello");
    hermes.session("b").user("hello");
    hermes.profile("work");
    home.apply(&["delete", "a"]);
    home.ok(&["archive", "b"]);
    let before = hermes.dump();
    let report = home.json(&["doctor"]);
    assert_eq!(report["problems"], 0);
    for (section, topic, text) in [
        ("hermes/default", "sessions", "1"),
        ("hermes/default", "schema", "version 22"),
        ("hermes/default", "journal mode", "rollback"),
        ("hermes/default", "changes", "rename, archive in the store; pin, tag in librarian alone"),
        ("hermes/default", "pruning", "off"),
        ("hermes/work", "changes", "none"),
        ("journal", "trash", "1 session"),
        ("journal", "plan", "1 archive"),
    ] {
        assert!(finding(&report, section, topic).starts_with(text), "{topic}: {report:#}");
    }
    home.run(&["doctor"]).exits(0).prints("~/.hermes/state.db").prints("No problems");
    hermes.assert_unchanged(&before);
}

#[test]
fn each_problem_comes_with_what_to_do() {
    Home::new().run(&["doctor"]).exits(1).prints("none was found").prints("--demo");
    let (home, hermes) = newer(3);
    hermes.sql(RUNTIME);
    hermes.file("config.yaml", "sessions: {auto_prune: true}");
    hermes.session("old").user("x").ended("cli_close").days_old(100);
    hermes.file("profiles/broken/state.db", "not a database at all");
    let run = home.run(&["--json", "doctor"]).exits(1).prints("is:expiring");
    let report = run.json();
    assert_eq!(report["problems"], 2);
    assert!(finding(&report, "hermes/default", "deletes").contains("ledger"));
    assert!(finding(&report, "hermes/broken", "reading").contains("not a SQLite database"));
}
