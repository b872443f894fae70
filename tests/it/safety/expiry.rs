//! Before Hermes deletes by itself.

use super::stores::{RUNTIME, newer};
use super::{COMMIT, UNDO};
use crate::support::{Hermes, Home, NONE};

fn add_ages(hermes: &Hermes) {
    for (id, days) in [("fresh", 5), ("month", 30), ("soon", 86), ("overdue", 200)] {
        hermes.session(id).user("hello").ended("cli_close").days_old(days);
    }
    hermes.session("open").user("hello").days_old(100);
}

#[test]
fn newer_hermes_prunes_by_default_and_spares_pins() {
    let (home, hermes) = newer(3);
    add_ages(&hermes);
    hermes.session("long-open").user("x").days_old(179);
    hermes.session("pinned").user("x").ended("cli_close").days_old(200).set("pinned", 1);
    hermes
        .session("old-root")
        .user("x")
        .days_old(200)
        .continuation("recent-tip")
        .user("y")
        .ended("cli_close")
        .days_old(1);
    assert_eq!(home.find("is:expiring"), ["long-open", "overdue", "soon"]);
    home.run(&["list", "is:expiring"]).prints("expiring");
    home.ok(&["pin", "overdue", "--now"]);
    assert_eq!(home.find("is:expiring"), ["long-open", "soon"]);
}

#[test]
fn the_configuration_is_read_as_hermes_reads_it() {
    let (home, hermes) = newer(3);
    add_ages(&hermes);
    let usual = &["overdue", "soon"][..];
    for (yaml, expiring) in [
        ("sessions:\n  auto_prune: false\n", &[][..]),
        ("\u{feff}model: x\r\nsessions: {auto_prune: no}  # keep\r\n", &[]),
        ("sessions: {auto_prune: true}\nsessions: {auto_prune: off}", usual),
        ("chats: {-100: {a: .inf}, true: ~}\nsessions: {auto_prune: off}", &[]),
        ("sessions: {retention_days: -1}", &[]),
        ("sessions: {retention_days: 1e300}", &[]),
        ("sessions: {retention_days: 10_000}", &[]),
        ("owner: 112233445566778899001\nsessions: {auto_prune: false}", &[]),
        ("sessions: {retention_days: '30'}", &["month", "open", "overdue", "soon"]),
        ("sessions: {auto_prune: 'false'}", usual),
        ("sessions:\n", usual),
        ("sessions: [unclosed", usual),
    ] {
        hermes.file("config.yaml", yaml);
        assert_eq!(home.find("is:expiring"), expiring, "{yaml}");
    }
    home.run(&["doctor"]).exits(1).prints("config.yaml cannot be parsed");
    let with_days = |days| {
        hermes.file("config.yaml", &format!("sessions: {{retention_days: {days}}}"));
        home.find("is:expiring")
    };
    assert_eq!(with_days("off"), with_days("0"));
    assert_ne!(with_days("off"), usual);
    let latin_1 = b"# caf\xe9\nsessions: {auto_prune: false}";
    std::fs::write(home.join(".hermes/config.yaml"), latin_1).unwrap();
    assert_eq!(home.find("is:expiring"), usual);
    home.run(&["doctor"]).exits(1).prints("it is not UTF-8 text");
}

#[test]
fn older_hermes_prunes_only_if_asked_and_goes_by_the_start() {
    let (home, hermes) = Home::with_hermes();
    add_ages(&hermes);
    hermes.edit("fresh").set("started_at", hermes.now - 100.0 * 86_400.0);
    assert_eq!(home.find("is:expiring"), NONE);
    hermes.file("config.yaml", "sessions:\n  auto_prune: true\n");
    assert_eq!(home.find("is:expiring"), ["fresh", "overdue", "soon"]);
}

#[test]
fn archiving_and_restoring_say_that_only_a_pin_keeps_it() {
    let (home, hermes) = newer(3);
    add_ages(&hermes);
    home.ok(&["archive", "soon"]);
    home.preview(COMMIT)
        .prints("may delete it by itself from 2")
        .prints("a pin or the vault will keep it");
    home.apply(&["delete", "overdue"]);
    home.preview(UNDO).prints("at its next start; a pin or the vault will keep it");
    hermes.file("config.yaml", "sessions: {auto_prune: false}");
    assert!(!home.ok(&["archive", "month"]).contains("pin"));
}

#[test]
fn a_pin_that_hermes_does_not_know_keeps_a_safety_copy() {
    let (home, hermes) = Home::with_hermes();
    add_ages(&hermes);
    hermes.file("config.yaml", "sessions: {auto_prune: true}");
    let ended = hermes.now - 200.0 * 86_400.0;
    hermes.edit("overdue").set("ended_at", ended);
    let before = hermes.dump();
    home.ok(&["pin", "overdue", "open"]);
    home.preview(COMMIT).prints("this pin will not stop that");
    home.run(COMMIT).exits(0);
    hermes.sql(
        "DELETE FROM messages WHERE session_id LIKE 'o%'; DELETE FROM sessions WHERE id LIKE 'o%'",
    );
    home.ok(&["trash", "restore", "overdue", "open", "--now"]);
    // It comes back as not ended, so that Hermes does not prune it again at once.
    assert!(!home.find("is:expiring").contains(&"overdue".into()));
    hermes.sql(&format!(
        "UPDATE sessions SET end_reason = 'cli_close', ended_at = {ended} WHERE id = 'overdue'"
    ));
    hermes.assert_unchanged(&before);
}

#[test]
fn a_row_left_open_is_first_ended_and_its_days_count_from_then() {
    let (home, hermes) = newer(3);
    for (id, days) in [("reaped-lately", 10.0), ("reaped-long-ago", 88.0)] {
        let session = hermes.session(id).user("x").ended("startup_orphan_reap").days_old(300);
        session.set("ended_at", hermes.now - days * 86_400.0);
    }
    for source in ["cron", "acp", "telegram"] {
        hermes.session(source).source(source).user("x").days_old(179);
    }
    assert_eq!(home.find("is:expiring is:any"), ["acp", "cron", "reaped-long-ago"]);
}

#[test]
fn the_unified_runtime_prunes_only_if_asked() {
    let (home, hermes) = newer(3);
    hermes.sql(RUNTIME);
    add_ages(&hermes);
    assert_eq!(home.find("is:expiring"), NONE);
    home.run(&["doctor"]).prints("deletes nothing by itself");
    hermes.file("config.yaml", "sessions: {auto_prune: true}");
    assert_eq!(home.find("is:expiring"), ["overdue", "soon"]);
}
