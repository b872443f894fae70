//! Noticing that an agent has moved on to a release or a format that we do not know.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::claude::common::{Log, ago, write};
use crate::codex::fixture::{A, Codex, line};
use crate::resuming::install;
use crate::safety::stores::{RUNTIME, newer};
use crate::support::{Home, Run, files_under};
use crate::{claude, gemini};

const WARNING: &str = "shows nothing that new";

#[track_caller]
fn assert_quiet(home: &Home) {
    assert_eq!(home.run(&["list"]).exits(0).stderr, "");
}

#[track_caller]
fn assert_warned(home: &Home, place: &str) {
    for _ in 0..2 {
        home.run(&["list"]).exits(0).warns(WARNING).warns(place);
    }
    home.run(&["doctor"]).exits(1).prints(WARNING);
}

fn backdate(top: &Path) {
    for entry in walkdir::WalkDir::new(top).into_iter().flatten() {
        let time = SystemTime::now() - Duration::from_secs(2 * 86_400);
        File::open(entry.path()).unwrap().set_modified(time).unwrap();
    }
}

#[test]
fn doctor_counts_unknown_tables_and_record_types_and_calls_them_no_problem() {
    let (home, hermes) = newer(3);
    hermes.sql(RUNTIME);
    let session = hermes.session("a").user("hello");
    let claude = claude::Chat::begun(&home, 1);
    let gemini = gemini::Chat::begun(&home, 2, 2);
    let codex = Codex::create(&home.join(".codex"));
    let rollout = Log::new(codex.thread(A, None, Value::Null, &["How?", "So."]));
    assert!(!home.ok(&["doctor"]).contains("does not know"));

    hermes.sql("CREATE TABLE gauges (x); INSERT INTO gauges VALUES (1), (2)");
    session.message("oracle", "hm");
    codex.sql("CREATE TABLE dials (x)");
    (0..3).for_each(|_| claude.log.add(&json!({"type": "weather"})));
    rollout.add(&line("event_msg", json!({"type": "hiccup"})));
    gemini.log.add(&json!({"$fold": 1}));
    let report = home.ok(&["doctor"]);
    for named in [
        "gauges (2)",
        "oracle (1)",
        "dials (0)",
        "weather (3)",
        "event_msg/hiccup (1)",
        "$fold (1)",
    ] {
        assert!(report.contains(&format!("does not know: {named}\n")), "{named}: {report}");
    }
}

#[test]
fn only_doctor_asks_for_versions_and_in_another_home() {
    let (home, _hermes) = Home::with_hermes();
    let asked = home.join("asked");
    let agent = |name: &str, answer: &str| {
        let traces = r#"touch "$HOME/trace" trace"#;
        install(
            &home,
            name,
            &format!("echo {name} $* >> '{}'; {traces}; {answer}", asked.display()),
        );
    };
    agent("claude", "echo '9.0.1 (Claude Code)'");
    agent("opencode", "echo 1.0.0");
    agent("codex", "exit 3");
    agent("hermes", "echo v7.7");
    write(&home.join("lib/python3.12/site-packages/hermes_agent-0.22.2.dist-info/METADATA"), "");
    agent("gemini", "echo 7.7");
    let package = home.join("lib/node_modules/@google/gemini-cli");
    write(&package.join("package.json"), r#"{"version": "0.1.9"}"#);
    fs::rename(home.join("bin/gemini"), package.join("main.js")).unwrap();
    std::os::unix::fs::symlink(package.join("main.js"), home.join("bin/gemini")).unwrap();
    home.ok(&["list"]);
    assert!(!asked.exists());
    let report = home.ok(&["doctor"]);
    let said_of = |start: &str| {
        let found = report.lines().find_map(|line| Some(line.split_once(start)?.1));
        found.unwrap_or_else(|| panic!("no {start}: {report}"))
    };
    assert!(said_of("9.0.1 is installed; librarian was tested with ").ends_with("is newer"));
    assert!(said_of("0.22.2 is installed").ends_with("is newer"));
    let opencode = said_of("1.0.0 is installed; librarian was tested with ");
    assert!(opencode.starts_with("1.") && !opencode.contains("newer"), "{opencode}");
    said_of("0.1.9 is installed");
    said_of("gave no version");
    let mut asked: Vec<_> = fs::read_to_string(asked).unwrap().lines().map(String::from).collect();
    asked.sort();
    assert_eq!(asked, ["claude --version", "codex --version", "opencode --version"]);
    assert!(files_under(home.path()).iter().all(|file| !file.ends_with("trace")));
}

#[test]
fn an_agent_that_never_answers_is_given_up() {
    let (home, _hermes) = Home::with_hermes();
    install(&home, "gemini", "sleep 600");
    home.run(&["doctor"]).exits(0).prints("did not give its version in time");
}

#[test]
fn later_conversation_in_a_table_that_we_do_not_read_is_a_warning() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").chat(&["one", "two"]).days_old(3);
    hermes.session("b").chat(&["one", "two"]).days_old(9);
    let (now, then) = (hermes.now, hermes.now - 3.0 * 86_400.0);
    // An agent that was merely opened, and has copied the old turns.
    hermes.sql(&format!(
        "CREATE TABLE leases (session_id, taken_at); INSERT INTO leases VALUES ('a', {now});
         CREATE TABLE turns (session_id, body, created_at); INSERT INTO turns VALUES ('a', 'two', {then})"
    ));
    home.apply(&["rename", "b", "Kiln"]);
    hermes.sql("PRAGMA wal_checkpoint(TRUNCATE)");
    assert_quiet(&home);
    hermes.sql(&format!("INSERT INTO turns VALUES ('a', 'three', {now} * 1000)"));
    assert_warned(&home, "the table turns");
    hermes.session("c").user("three").seconds_old(1);
    assert_quiet(&home);
}

#[test]
fn an_exchange_of_unknown_records_at_the_end_of_the_newest_file_is_a_warning() {
    let files: [fn(&Home) -> Log; 3] = [
        |home| claude::Chat::begun(home, 1).log,
        |home| gemini::Chat::begun(home, 1, 2).log,
        |home| {
            Log::new(Codex::create(&home.join(".codex")).thread(
                A,
                None,
                Value::Null,
                &["How?", "So."],
            ))
        },
    ];
    for begin in files {
        let home = Home::new();
        let log = begin(&home);
        (0..3).for_each(|_| log.add(&json!({"type": "opened", "timestamp": ago(0)})));
        assert_quiet(&home);
        for role in ["user", "assistant"] {
            log.add(&json!({"type": "utterance", "timestamp": ago(0), "said": {"role": role}}));
        }
        assert_warned(&home, log.path.to_str().unwrap());
    }
}

#[test]
fn a_typed_prompt_that_reached_no_session_is_a_warning_and_a_deleted_one_is_none() {
    let home = Home::new();
    let (root, chat) = (home.join(".claude"), claude::Chat::begun(&home, 1));
    claude::Chat::begun(&home, 2);
    backdate(&root);
    let (log, now) = (Log::new(root.join("history.jsonl")), chrono::Utc::now());
    log.add(&json!({"display": "/model opus", "timestamp": now.timestamp_millis()}));
    assert_quiet(&home);
    log.add(&json!({"display": "How hot?", "timestamp": now.timestamp_millis()}));
    assert_warned(&home, "history.jsonl");
    home.apply(&["delete", &chat.id]);
    assert_quiet(&home);

    let codex = Codex::create(&home.join(".codex"));
    codex.thread(A, None, Value::Null, &["How?", "So."]);
    backdate(&codex.home.join("sessions"));
    Log::new(codex.home.join("history.jsonl"))
        .add(&json!({"text": "How hot?", "ts": now.timestamp()}));
    assert_warned(&home, ".codex/history.jsonl");
}

#[test]
fn a_fresh_copy_of_an_old_home_is_no_warning() {
    let (old, hermes) = Home::with_hermes();
    hermes.session("a").chat(&["one", "two"]).days_old(9);
    claude::Chat::begun(&old, 1);
    gemini::Chat::begun(&old, 2, 9);
    let typed = json!({"display": "How hot?", "timestamp": (hermes.now - 2.0 * 86_400.0) * 1e3});
    Log::new(old.join(".claude/history.jsonl")).add(&typed);
    let new = Home::new();
    Run::of(old.program("cp").args(["-R", "."]).arg(new.path())).exits(0);
    assert_eq!(new.list("").len(), 3);
    assert_quiet(&new);
}

#[test]
fn opencode_is_watched_for_such_a_table_too() {
    let (home, store) = crate::opencode::fixture::home();
    store.sql("CREATE TABLE entry (session_id, data, time_created)");
    assert_quiet(&home);
    store.sql("INSERT INTO entry VALUES ('a', '{}', unixepoch() * 1000)");
    assert_warned(&home, "the table entry");
}
