//! Past a limit, a clear refusal or a marked cut, under a cap on memory and processor time.

use crate::support::{Home, Run};

use super::stores::dropping;

fn capped(home: &Home, arguments: &[&str]) -> Run {
    home.run_limited("ulimit -t 20; ulimit -d 100000", arguments)
}

#[test]
fn a_huge_message_is_marked_and_never_loaded() {
    let (home, hermes) = Home::with_hermes();
    hermes.sql(&(dropping("messages_fts") + &dropping("messages_fts_trigram")));
    hermes.session("a").chat(&["before", "huge", "after"]);
    hermes.sql("UPDATE messages SET content = zeroblob(120000000) WHERE content = 'huge'");
    capped(&home, &["show", "a"]).exits(0).prints("[120.0 MB left out").prints("after");
    capped(&home, &["list", "after"]).exits(0).prints("Before");
    capped(&home, &["delete", "a"])
        .exits(0)
        .prints("over the 16.0 MB")
        .prints("archive it instead");
    capped(&home, &["archive", "a", "--now"]).exits(0);
}

#[test]
fn json_nested_too_deeply_is_kept_as_text() {
    let (home, hermes) = Home::with_hermes();
    let deep = format!("{}\"_from needle\"{}", "[".repeat(20_000), "]".repeat(20_000));
    let session = hermes.session("a").set("model_config", &deep).user(&format!("\0json:{deep}"));
    session.assistant("calling").with("tool_calls", &deep);
    hermes.file("runtime/active_sessions.json", &deep);
    hermes.file("config.yaml", &format!("sessions: {deep}"));
    capped(&home, &["show", "a"]).exits(0).prints("needle").mentions("nested too deeply");
    assert!(!capped(&home, &["export", "a"]).exits(0).stdout.contains("Incomplete"));
    capped(&home, &["export", "a", "--tools"]).prints("- Incomplete: ");
}

#[test]
fn a_huge_query_or_plan_is_refused() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("hello");
    capped(&home, &["list", &"word ".repeat(20_000)]).exits(2).warns("query");
    std::fs::File::create(home.join("plan")).unwrap().set_len(1 << 30).unwrap();
    capped(&home, &["--plan", "plan", "archive", "a"]).exits(1).warns("too large");
}
