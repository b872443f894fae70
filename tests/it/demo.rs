//! The demo library.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Hermes, Home, NONE, files_under, strings};

fn listed(home: &Home, query: &str, field: &str) -> Vec<String> {
    strings(&home.json(&["--demo", "list", "--limit", "30", "--", query])["sessions"], field)
}

fn commit(home: &Home, verb: &str) {
    home.ok(&["--demo", verb, "--dry-run"]);
    home.ok(&["--demo", verb, "--yes"]);
}

fn shown(home: &Home, name: &str) -> Value {
    home.json(&["--demo", "show", name, "--tools"])
}

/// The folder that holds the demo's stores.
fn folder(home: &Home) -> PathBuf {
    let store = files_under(home.path()).into_iter().find(|it| it.ends_with("hermes/state.db"));
    store.unwrap().ancestors().nth(2).unwrap().into()
}

fn contents(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    files_under(folder).into_iter().map(|it| (it.clone(), std::fs::read(it).unwrap())).collect()
}

#[test]
fn it_holds_every_kind_of_session() {
    let home = Home::new();
    assert!(home.json(&["--demo", "list"])["total"].as_u64() > Some(250));
    let kinds = [
        "is:archived",
        "is:hidden",
        "is:parked",
        "is:empty is:untitled",
        "older:300d",
        "Q3 pricing",
        "定价",
        "請求書",
        "kundigung",
        "file:src/main.py",
        "cost:>1",
    ];
    for query in kinds {
        assert_ne!(listed(&home, query, "id"), NONE, "{query}");
    }
    assert_eq!(listed(&home, "newer:1h -is:live", "id").len(), 2);
    assert_eq!(listed(&home, "is:live", "id"), NONE);
    let sources = listed(&home, "", "source");
    assert!(sources.iter().filter(|source| *source == "cron").count() <= 4, "{sources:?}");

    for (title, kind, messages) in [
        ("MySQL to Postgres migration", "replayed", 16),
        ("E-invoicing: XRechnung export", "summary", 14),
        ("redis debug", "undone", 6),
    ] {
        let shown = home.json(&["--demo", "show", title]);
        assert!(shown["dropped"][kind].as_u64() > Some(0), "{title}");
        assert_eq!(shown["session"]["messages"], messages, "{title}");
    }
}

#[test]
fn it_opens_on_several_agents_and_projects_and_nothing_is_amiss() {
    let home = Home::new();
    let first = &home.json(&["--demo", "list", "--limit", "10"])["sessions"];
    let distinct = |field: &str| {
        let values = first.as_array().unwrap().iter().filter_map(|it| it[field].as_str());
        values.collect::<BTreeSet<_>>().len()
    };
    assert_eq!((distinct("agent"), distinct("project")), (3, 4));
    assert_eq!(listed(&home, "is:expiring", "agent"), ["claude"; 2]);
    home.run(&["--demo", "doctor"]).exits(0);
}

#[test]
fn each_agent_shows_its_work() {
    let home = Home::new();
    for (title, removed, hash) in [
        ("Split a payment across invoices", "-    invoice.paid += payment.amount", "7c41e9a"),
        ("Draft conflicts between two tabs", "-  const response = await put(", "a4f7d19"),
        ("Show the moon's phase", "-    format!(", "4c19d7e"),
    ] {
        let shown = shown(&home, title);
        let calls = shown["tool_calls"].as_array().unwrap();
        assert!(calls.iter().filter_map(|it| it["diff"].as_str()).any(|it| it.contains(removed)));
        let is_test =
            |call: &&Value| call["command"].as_str().is_some_and(|it| it.contains("test"));
        let failed: Vec<_> = calls.iter().filter(is_test).map(|it| &it["failed"]).collect();
        assert_eq!(failed, [true, false], "{title}");
        assert_eq!(listed(&home, &format!("commit:{hash}"), "title"), [title]);
        assert!(shown["session"]["tokens"].as_u64() > Some(0), "{title}");
    }
    let split = shown(&home, "Split a payment across invoices");
    assert_eq!(split["sub_agents"].as_array().unwrap().len(), 1);
    for (child, parent) in [
        ("Try SQLite for the station cache", "Cache station data on disk"),
        ("Draft conflicts between two tabs", "Autosave for invoice drafts"),
    ] {
        assert_eq!(
            shown(&home, child)["session"]["parent"],
            shown(&home, parent)["session"]["ref"]
        );
    }
}

#[test]
fn coding_sessions_are_changed_forked_and_handed_off() {
    let home = Home::new();
    for title in ["Split a payment across invoices", "JSON output for scripts"] {
        let before = shown(&home, title);
        let name = before["session"]["ref"].as_str().unwrap();
        home.ok(&["--demo", "rename", name, "Walrus"]);
        home.ok(&["--demo", "archive", name]);
        commit(&home, "commit");
        assert_eq!(listed(&home, "Walrus is:archived", "ref"), [name]);
        commit(&home, "undo");
        assert_eq!(shown(&home, name), before);

        home.ok(&["--demo", "fork", name]);
        let parent = home.json(&["--demo", "list", "--limit", "1"])["sessions"][0]["parent"].take();
        assert_eq!(parent, name);
        home.run(&["--demo", "handoff", name]).exits(0).mentions("demo/");
        home.run(&["--demo", "resume", name]).exits(1).warns("made up");
    }
}

#[test]
fn a_demo_with_only_its_hermes_store_gains_the_others_and_keeps_its_plan_and_log() {
    let home = Home::new();
    home.ok(&["--demo", "rename", "redis debug", "Walrus", "--now"]);
    home.ok(&["--demo", "archive", "Walrus"]);
    for agent in ["claude", "codex"] {
        std::fs::remove_dir_all(folder(&home).join(agent)).unwrap();
    }
    home.forget_catalog();
    assert_ne!(listed(&home, "agent:claude", "id"), NONE);
    assert_eq!(strings(&home.json(&["--demo", "plan"])["changes"], "title"), ["Walrus"]);
    commit(&home, "undo");
    home.ok(&["--demo", "show", "redis debug"]);
}

#[test]
fn no_variable_leads_it_to_another_home() {
    let other = Home::new();
    other.ok(&["--demo", "rename", "JSON output for scripts", "Walrus", "--now"]);
    other.ok(&["--demo", "rename", "Cache station data on disk", "Walrus", "--now"]);
    let theirs = folder(&other);
    std::fs::write(theirs.join("managed-settings.json"), r#"{"cleanupPeriodDays": 1}"#).unwrap();
    std::fs::write(theirs.join("state_5.sqlite"), "not a database").unwrap();
    let before = contents(&theirs);

    let mut home = Home::new();
    home.set("CLAUDE_CONFIG_DIR", theirs.join("claude"));
    home.set("CLAUDE_CODE_MANAGED_SETTINGS_PATH", &theirs);
    home.set("CODEX_HOME", theirs.join("codex"));
    home.set("CODEX_SQLITE_HOME", &theirs);
    assert_eq!(listed(&home, "Walrus is:any", "id"), NONE);
    assert_eq!(listed(&home, "is:expiring", "id").len(), 2);
    home.ok(&["--demo", "delete", "--where", "agent:claude,codex"]);
    commit(&home, "commit");
    assert_eq!(listed(&home, "agent:claude,codex", "id"), NONE);
    assert!(contents(&theirs) == before);
}

#[test]
fn changes_last_until_a_reset() {
    let home = Home::new();
    home.ok(&["--demo", "rename", "redis debug", "Walrus", "--now"]);
    home.ok(&["--demo", "show", "Walrus"]);
    home.ok(&["--demo", "--demo-reset", "show", "redis debug"]);
    home.run(&["--demo", "show", "Walrus"]).exits(1);
    home.run(&["--demo", "undo", "--dry-run"]).exits(1);
}

#[test]
fn it_never_mixes_with_real_data() {
    let (mut home, hermes) = Home::with_hermes();
    home.set("HERMES_HOME", &hermes.home);
    hermes.session("real").title("redis debug").user("walrus");
    let before = hermes.dump();
    home.ok(&["archive", "real"]);

    assert_eq!(listed(&home, "walrus is:any profile:*", "id"), NONE);
    home.ok(&["--demo", "delete", "redis debug"]);
    commit(&home, "commit");
    home.ok(&["--demo", "--demo-reset", "list"]);

    hermes.assert_unchanged(&before);
    assert_eq!(home.list("is:any profile:*"), ["real"]);
    assert_eq!(home.plan(), ["archive real"]);
    home.run(&["undo", "--dry-run"]).exits(1);
}

#[test]
fn all_of_it_can_be_deleted_and_brought_back_exactly() {
    let home = Home::new();
    home.ok(&["--demo", "delete", "--where", "is:any"]);
    let hermes = Hermes::open(&folder(&home).join("hermes"));
    let files = || ["claude", "codex"].map(|agent| contents(&folder(&home).join(agent)));
    let (rows, before) = (hermes.dump(), files());
    commit(&home, "commit");
    assert_eq!(hermes.ids().len(), 2, "only the parked ones stay");
    assert_eq!(listed(&home, "agent:claude,codex is:any", "id"), NONE);
    commit(&home, "undo");
    hermes.assert_unchanged(&rows);
    // Codex's index of names gets its lines back in another order.
    let transcripts = |files: [Vec<(PathBuf, Vec<u8>)>; 2]| {
        files.concat().into_iter().filter(|(path, _)| !path.ends_with("session_index.jsonl"))
    };
    assert!(transcripts(files()).eq(transcripts(before)));
}
