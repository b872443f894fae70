//! The demo library.

use crate::support::{Hermes, Home, NONE, files_under, strings};

fn listed(home: &Home, query: &str, field: &str) -> Vec<String> {
    strings(&home.json(&["--demo", "list", "--limit", "30", "--", query])["sessions"], field)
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
    assert_eq!(listed(&home, "newer:1h -is:live", "id").len(), 1);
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
    home.ok(&["--demo", "commit", "--dry-run"]);
    home.ok(&["--demo", "commit", "--yes"]);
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
    let store = files_under(home.path()).into_iter().find(|file| file.ends_with("state.db"));
    let hermes = Hermes::open(store.unwrap().parent().unwrap());
    let before = hermes.dump();
    for (verb, parked_only) in [("commit", true), ("undo", false)] {
        home.ok(&["--demo", verb, "--dry-run"]);
        home.ok(&["--demo", verb, "--yes"]);
        assert_eq!(hermes.ids().len() == 2, parked_only);
    }
    hermes.assert_unchanged(&before);
}
