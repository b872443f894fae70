//! Every sign that a session is in use, before the dry run and up to the very write.

use serde_json::json;

use super::COMMIT;
use super::stores::{RUNTIME, add_large, count_messages, newer};
use crate::runtime::store::{admit, work};
use crate::support::{Hermes, Home, NONE};

/// No process has this number.
const DEAD: u32 = 0x7fff_fff0;

/// Makes a sign, on behalf of this process, for a row of the session from [`chain`].
type Sign = fn(&Hermes, u32);

const SIGNS: [(Sign, &str); 5] = [
    (
        |hermes, pid| {
            let registry =
                json!({"entries": [{"session_id": "tip", "pid": pid, "process_start_time": null}]});
            hermes.file("runtime/active_sessions.json", &registry.to_string());
        },
        "open in Hermes",
    ),
    (|hermes, pid| lease(hermes, "session_turn_leases", "root", pid, 300), "a turn is running"),
    (|hermes, pid| lease(hermes, "compression_locks", "sub", pid, 300), "being compressed"),
    (
        |hermes, pid| {
            hermes.file("gateway.pid", &pid.to_string());
            hermes.file("sessions/sessions.json", r#"{"chat": {"session_id": "tip"}}"#);
        },
        "gateway",
    ),
    (
        |hermes, pid| {
            hermes.file("gateway.pid", &json!({"pid": pid}).to_string());
            hermes.sql(
                r#"INSERT INTO gateway_routing VALUES ('', 'chat', '{"session_id": "tip"}', 0)"#,
            );
        },
        "gateway",
    ),
];

fn lease(hermes: &Hermes, table: &str, id: &str, pid: u32, seconds: i32) {
    hermes.sql(&format!(
        "INSERT INTO {table} VALUES ('{id}', 'pid={pid}:tid=1', 0, {} + {seconds})",
        hermes.now
    ));
}

/// A session of three rows, staged for deletion.
fn chain() -> (Home, Hermes) {
    let (home, hermes) = newer(3);
    hermes
        .session("root")
        .user("one")
        .continuation("tip")
        .user("two")
        .delegate("sub")
        .user("three");
    home.ok(&["delete", "tip", "--force"]);
    home.preview(COMMIT);
    (home, hermes)
}

/// Acts after the last look that comes before the write lock.
#[track_caller]
fn assert_stops_the_delete(act: impl FnOnce(&Hermes), reason: &str) -> Home {
    let (home, hermes) = chain();
    let commit = home.pause_at("journalled", COMMIT);
    act(&hermes);
    let before = hermes.dump();
    commit.resume().exits(1).prints(reason);
    hermes.assert_unchanged(&before);
    assert_eq!(home.plan().len(), 1);
    home
}

#[test]
fn each_firm_sign_counts_up_to_the_write() {
    for (sign, phrase) in SIGNS {
        let home = assert_stops_the_delete(|hermes| sign(hermes, std::process::id()), phrase);
        assert_eq!(home.list("is:live"), ["tip"]);
        home.preview(COMMIT).prints("blocked").prints(phrase);
    }
}

#[test]
fn signs_of_dead_processes_and_expired_leases_do_not_count() {
    let (home, hermes) = chain();
    SIGNS.iter().for_each(|(sign, _)| sign(&hermes, DEAD));
    let pid = std::process::id();
    lease(&hermes, "compression_locks", "tip", pid, -1);
    let reused = json!([{"session_id": "tip", "pid": pid, "process_start_time": 1000}]);
    hermes.file("runtime/active_sessions.json", &reused.to_string());
    home.run(COMMIT).exits(0);
    assert_eq!(hermes.ids(), NONE);
}

#[test]
fn the_runtimes_unfinished_work_and_a_heartbeat_count() {
    let (home, hermes) = newer(3);
    hermes.sql(RUNTIME);
    for id in ["queued", "working", "beating", "done"] {
        hermes.session(id).user("x");
    }
    hermes.edit("beating").set("last_activity_at", hermes.now);
    hermes.file("gateway.pid", &std::process::id().to_string());
    admit(&hermes, "queued", "x", "queued");
    admit(&hermes, "done", "x", "terminal");
    work(&hermes, "working", "x", 1);
    hermes.sql("UPDATE worker_executions SET status = 'running'");
    assert_eq!(home.find("is:live"), ["beating", "queued", "working"]);
}

#[test]
fn any_write_to_it_counts_up_to_the_write() {
    let changed = "changed since the dry run";
    assert_stops_the_delete(|hermes| drop(hermes.edit("root").set("pinned", 1)), "pinned");
    assert_stops_the_delete(|hermes| drop(hermes.edit("sub").user("more")), changed);
    assert_stops_the_delete(|hermes| drop(hermes.edit("tip").with("reasoning", "edited")), changed);
    assert_stops_the_delete(|hermes| drop(hermes.edit("tip").title("Named")), changed);
    assert_stops_the_delete(|hermes| drop(hermes.edit("tip").continuation("next")), changed);
    assert_stops_the_delete(|hermes| drop(hermes.edit("tip").branch("twig")), changed);
}

#[test]
fn a_write_between_two_slices_brings_the_whole_session_back() {
    let writes = [
        "INSERT INTO messages (session_id, role, content, timestamp) VALUES ('large', 'user', 'new', 1)",
        "UPDATE messages SET content = 'new' WHERE id = 1400",
        "UPDATE sessions SET title = 'new' WHERE id = 'large'",
        "UPDATE session_model_usage SET model = 'new'",
    ];
    for write in writes {
        let (home, hermes) = Home::with_hermes();
        add_large(&hermes);
        home.ok(&["delete", "large"]);
        home.preview(COMMIT);
        let commit = home.pause_at("half-moved", COMMIT);
        hermes.sql(write);
        // A commit whose librarian still runs is not recovered by another.
        assert!(!home.run(&["log"]).stderr.contains("interrupted"));
        commit.resume().exits(1).prints("changed since the dry run");
        assert!(count_messages(&hermes.connect(), "large") > 1500, "{write}");
        assert!(format!("{:?}", hermes.dump()).contains(r#"\"new\""#), "{write}");
        assert_eq!(home.find(""), ["large", "twig"]);
        hermes.check_indexes();
    }
}
