//! The JSON that scripts depend on.

use serde_json::{Value, json};

use crate::support::Home;

/// Each field of `expected` is present in `actual`, with that value.
#[track_caller]
fn assert_fields(actual: &Value, expected: Value) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(actual.get(name), Some(value), "{name} in {actual:#}");
    }
}

#[track_caller]
fn seconds(time: &Value) -> i64 {
    chrono::DateTime::parse_from_rfc3339(time.as_str().unwrap()).unwrap().timestamp()
}

#[test]
fn a_session_has_every_field() {
    let (home, hermes) = Home::with_hermes();
    let talk = ["Settle the price", "We chose 24 a seat."];
    hermes.session("a").title("Pricing").cwd("/srv/app").chat(&talk).active_at(1_700_000_002.0);
    let list = home.json(&["list"]);
    assert_fields(&list, json!({"total": 1, "warnings": []}));
    let shown = home.json(&["show", "a"]);
    for session in [&list["sessions"][0], &shown["session"]] {
        assert_fields(
            session,
            json!({
                "ref": "@session:default/a", "id": "a", "agent": "hermes", "profile": "default",
                "title": "Pricing", "source": "cli", "model": "test-model", "cwd": "/srv/app",
                "messages": 2, "archived": false, "pinned": false, "live": false, "tags": [],
                "goal": talk[0], "outcome": talk[1],
            }),
        );
        assert_eq!(seconds(&session["started_at"]), 1_700_000_000);
        assert_eq!(seconds(&session["last_active"]), 1_700_000_002);
    }
    assert_fields(&shown["messages"][1], json!({"role": "assistant", "text": talk[1]}));
    assert_eq!(seconds(&shown["messages"][0]["time"]), 1_700_000_001);
    assert!(shown["dropped"].is_object());

    let hit = &home.json(&["list", "seat"])["sessions"][0];
    assert_eq!(hit["match"], "content");
    assert!(hit["snippet"].as_str().unwrap().contains("24 a seat"));
}

#[test]
fn absent_values_are_null() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").set("model", None::<&str>);
    let nulls = json!({"title": null, "model": null, "cwd": null, "goal": null, "outcome": null});
    assert_fields(&home.session("a"), nulls);
    assert_fields(&home.json(&["list", "walrus"]), json!({"total": 0, "sessions": []}));
    assert_fields(&home.json(&["plan"]), json!({"changes": []}));
}

#[test]
fn a_change_reads_the_same_from_staging_to_commit() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("hello").continuation("b").title("Old");
    let steps: [(&[&str], &str); 4] = [
        (&["rename", "a", "New", "--reason", "clearer"], "ready"),
        (&["plan"], "ready"),
        (&["commit", "--dry-run"], "ready"),
        (&["commit", "--yes"], "applied"),
    ];
    for (command, status) in steps {
        let change = &home.json(command)["changes"][0];
        assert_fields(
            change,
            json!({
                "action": "rename", "ref": "@session:default/a", "id": "b", "title": "Old",
                "new_title": "New", "reason": "clearer", "keeper": null, "status": status,
            }),
        );
        assert!(change.get("detail").is_some());
    }
    let undone = home.undo();
    assert_eq!(undone["commit"], 2);
    assert_fields(&undone["changes"][0], json!({"new_title": "Old", "status": "applied"}));
}

#[test]
fn the_log_and_the_trash_are_json_too() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").title("Alpha").user("hello");
    assert_eq!(home.apply(&["delete", "a"])["commit"], 1);
    for command in ["log", "trash"] {
        assert!(home.json(&[command]).to_string().contains("Alpha"));
    }
}
