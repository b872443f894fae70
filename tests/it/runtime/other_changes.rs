//! What needs no stopped gateway, and leaves the ledger alone.

use super::store::{self, admit, bind, conversation, count, retired};
use crate::safety::stores::RUNTIME;
use crate::support::{Home, NONE};

#[test]
fn forks_parks_renames_and_pins_work_beside_a_gateway() {
    let (home, hermes) = conversation();
    hermes.file("config.yaml", "model: {default: test-model}");
    hermes.file("gateway.pid", &std::process::id().to_string());
    let before = hermes.dump();
    home.ok(&["fork", "three", "--title", "Fork"]);
    home.ok(&["park", "Later", "--no-verify"]);
    home.ok(&["rename", "three", "Locks"]);
    home.apply(&["pin", "three"]);
    assert_eq!(home.said("Fork"), ["otter after", "otter on"]);
    assert_eq!(home.list("is:pinned title:Locks"), ["three"]);
    // The runtime takes up only a local row that has no route yet.
    let unrouted = "SELECT title FROM sessions WHERE source = 'cli'
        AND coalesce(session_key, chat_id, user_id, origin_json) IS NULL ORDER BY title";
    assert_eq!(hermes.values::<String>(unrouted), ["Fork", "Later"]);
    for table in ["state_meta", "gateway_routing", "session_admissions"] {
        assert_eq!(hermes.dump()[table], before[table]);
    }
    home.undo_all();
    hermes.assert_unchanged(&before);
}

#[test]
fn undoing_a_fork_that_hermes_has_opened_takes_its_receipt() {
    let (home, hermes) = conversation();
    home.ok(&["fork", "three", "--title", "Fork"]);
    let fork: String = hermes.value("SELECT id FROM sessions WHERE title = 'Fork'");
    bind(&hermes, &[&fork]);
    home.undo();
    assert_eq!((retired(&hermes), count(&hermes, &fork)), (vec![fork], 1));
}

#[test]
fn a_safety_copy_is_made_beside_a_gateway_and_outlasts_hermess_own_delete() {
    let (home, hermes) = Home::with_hermes();
    hermes.file("config.yaml", "sessions: {auto_prune: true}");
    hermes.sql(RUNTIME);
    hermes.session("one").user("before");
    store::reset(&hermes, "one", "two");
    hermes.edit("two").user("after").ended("cli_close");
    bind(&hermes, &["one", "two"]);
    admit(&hermes, "one", "before", "terminal");
    admit(&hermes, "one", "after", "terminal");
    let gateway = hermes.file("gateway.pid", &std::process::id().to_string());
    home.apply(&["pin", "two"]);
    assert_eq!(home.run(&["list"]).exits(0).stderr, "");
    let routes = hermes.dump()["gateway_routing"].clone();
    // The first turn gets a tombstone. That of the second has aged out.
    hermes.sql(
        "INSERT INTO state_meta SELECT 'gateway.terminal_admission.v1.' || admission_id, '{}'
         FROM session_admissions WHERE seq = 1;
         INSERT INTO state_meta SELECT 'gateway.retired_session.v1.' || id, '{\"retired_at\": 1}' FROM sessions;
         DELETE FROM state_meta WHERE key GLOB 'gateway.local_policy.*'; DELETE FROM gateway_routing;
         DELETE FROM session_admissions; DELETE FROM messages; DELETE FROM sessions",
    );
    std::fs::remove_file(gateway).unwrap();
    home.apply(&["trash", "restore", "two"]);
    assert_eq!([home.said("one"), home.said("two")], [["before"], ["after"]]);
    assert_eq!(home.list(""), ["two"]);
    assert_eq!(retired(&hermes), NONE);
    assert_eq!(hermes.dump()["gateway_routing"], routes);
    assert_eq!(hermes.values::<i64>("SELECT seq FROM session_admissions"), [2]);
}

#[test]
fn resuming_an_earlier_part_says_which_opens() {
    let (home, _) = conversation();
    let notes = |name| home.run(&["resume", "--print", name]).exits(0).stderr.clone();
    assert!(notes("Weirs").contains("opens the newest part, three, instead"));
    assert!(!notes("three").contains("newest part"));
}

#[test]
fn a_session_whose_only_turn_was_lost_is_not_empty() {
    let (home, hermes) = conversation();
    hermes.session("crashed").title("Crashed").ended("cli_close");
    bind(&hermes, &["crashed"]);
    assert_eq!(home.find("is:parked"), ["crashed"]);
    admit(&hermes, "crashed", "where do eels spawn", "unknown");
    assert_eq!([home.find("is:parked"), home.find("is:empty")], [NONE, NONE]);
    home.run(&["show", "crashed"]).prints("where do eels spawn").warns("lost in a crash");
    assert!(!home.run(&["tidy"]).exits(0).stdout.contains("Crashed"));
    // It is filed under the first part, and belongs to the last.
    admit(&hermes, "one", "otter lost", "unknown");
    home.run(&["show", "three"]).warns("otter lost");
    assert_eq!(home.said("three"), ["otter after", "otter on"]);
}

#[test]
fn a_lone_letter_is_no_boolean() {
    let (home, hermes) = conversation();
    for (word, prunes) in [("n", true), ("N", true), ("no", false), ("off", false)] {
        hermes.file("config.yaml", &format!("other: y\nsessions: {{auto_prune: {word}}}"));
        assert_eq!(home.run(&["doctor"]).stdout.contains("deletes an ended"), prunes, "{word}");
    }
}
