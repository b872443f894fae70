use std::fs;

use serde_json::json;

use super::fixture::{FOLDER, OpenCode, home, text};
use crate::support::{Home, NONE};

#[test]
fn only_what_was_said_is_shown() {
    let (home, store) = home();
    store.session("ses_a", "New session - 2025-06-15T15:06:40.000Z", &[]);
    let injected = json!({"type": "text", "text": "injected", "synthetic": true});
    let user = json!({"role": "user", "summary": {"diffs": []}});
    store.message("ses_a", user.clone(), &[text("Fire the kiln"), injected]);
    let tool = json!({"type": "tool", "tool": "read", "state": {"input": {"filePath": "src/glaze.rs"}, "output": "celadon"}});
    let reasoning = json!({"type": "reasoning", "text": "hmm"});
    store.message("ses_a", json!({"role": "assistant"}), &[reasoning, text("Fired."), tool]);
    store.message("ses_a", user.clone(), &[json!({"type": "compaction"})]);
    store.message("ses_a", json!({"role": "assistant", "summary": true}), &[text("summary")]);
    let undone = store.message("ses_a", user, &[text("Smash it")]);
    assert_eq!(home.find("smash"), ["ses_a"]);
    store.sql(&format!("UPDATE session SET revert = '{}'", json!({"messageID": undone})));

    assert_eq!(home.said("opencode:ses_a"), ["Fire the kiln", "Fired."]);
    assert_eq!(home.session("ses_a")["title"], json!(null));
    assert_eq!(home.find("file:src/glaze.rs"), ["ses_a"]);
    assert_eq!(home.find("smash OR celadon OR summary"), NONE);
    assert_eq!(home.find("in:all celadon"), ["ses_a"]);
    assert!(crate::exporting::quotes_summary(&home, "ses_a", "summary"));
}

#[test]
fn sub_agents_belong_to_their_session() {
    let (home, store) = home();
    store.session("ses_a", "Ferries", &["Count the stops"]);
    store.session("ses_b", "Count (@general subagent)", &["Harbour route"]);
    store.session("ses_c", "Deeper (@general subagent)", &["Gull Point"]);
    store.sql(
        "UPDATE session SET parent_id = iif(id = 'ses_b', 'ses_a', 'ses_b') WHERE id != 'ses_a'",
    );
    assert_eq!(home.find("is:any"), ["ses_a"]);
    assert_eq!(home.find("in:all gull"), ["ses_a"]);
}

#[test]
fn a_rename_in_opencode_is_no_activity() {
    let (home, store) = home();
    store.session("ses_a", "Old", &["one", "two"]);
    let before = home.session("ses_a")["last_active"].clone();
    store.sql("UPDATE session SET title = 'New', time_updated = time_updated + 86400000");
    assert_eq!(home.session("New")["last_active"], before);
}

#[test]
fn bad_records_are_counted_and_the_rest_is_shown() {
    let (home, store) = home();
    store.session("ses_a", "Odd", &["first", "torn", "half", "bytes", "last"]);
    store.message("ses_a", json!({"role": "user"}), &[json!({"type": "hologram", "text": 5})]);
    store.sql(
        r#"UPDATE part SET data = '{"type":"te' WHERE data LIKE '%torn%';
           UPDATE part SET data = '{"type":"text","text":"half \ud83c"}' WHERE data LIKE '%half%';
           UPDATE part SET data = '{"type":"text","text":"a' || x'ff' || '"}' WHERE data LIKE '%bytes%'"#,
    );
    let said = home.said("ses_a");
    assert_eq!([&said[0], &said[2], &said[3]], ["first", "a\u{fffd}", "last"]);
    assert!(said[1].starts_with("half \u{fffd}"), "{said:?}");
    assert_eq!(home.json(&["show", "ses_a"])["dropped"]["unreadable"], 1);
}

#[test]
fn forms_that_cannot_be_read_are_named() {
    let (home, store) = home();
    store.session("ses_a", "Newer", &[]);
    store.sql("INSERT INTO session_message VALUES ('m', 'ses_a', '{}')");
    home.run(&["show", "ses_a"]).mentions("session_message");

    let old = Home::new();
    fs::create_dir_all(old.join(FOLDER).join("storage/session")).unwrap();
    old.run(&["list"]).warns("start a recent OpenCode once");
}

#[test]
fn the_store_is_found_as_opencode_finds_it() {
    let mut home = Home::new();
    OpenCode::create(&home.join("data/opencode")).session("ses_a", "Data", &["hello"]);
    OpenCode::create(&home.join("other")).session("ses_b", "Other", &["hello"]);
    home.set("XDG_DATA_HOME", home.join("data"));
    assert_eq!(home.find(""), ["ses_a"]);
    home.set("OPENCODE_DB", home.join("other/opencode.db"));
    assert_eq!(home.find(""), ["ses_b"]);
}

#[test]
fn files_are_counted_in_prompts_and_in_output() {
    let (home, store) = home();
    let file = json!({"type": "file", "url": "data:image/png;base64,QUJD"});
    let call = json!({"type": "tool", "tool": "read", "state": {"attachments": [file]}});
    store.session("ses_a", "Photos", &[]);
    store.message("ses_a", json!({"role": "user"}), &[text("Look"), file]);
    store.message("ses_a", json!({"role": "assistant"}), &[call]);
    assert_eq!(home.json(&["show", "ses_a"])["dropped"]["attachment"], 2);
}
