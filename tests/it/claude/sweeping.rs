//! What Claude Code removes by itself, and what a delete takes beside the transcript.

use std::fs;

use serde_json::json;

use super::Chat;
use super::common::{snapshot, write};
use crate::support::{Home, NONE, files_under};

#[test]
fn managed_settings_come_before_the_users() {
    let mut home = Home::new();
    home.set("CLAUDE_CODE_MANAGED_SETTINGS_PATH", home.join("policy"));
    let chat = Chat::begun(&home, 1);
    let set = |file: &str, days: u32| {
        write(&home.join(file), json!({"cleanupPeriodDays": days}).to_string())
    };
    set(".claude/settings.json", 400);
    assert_eq!(home.find("is:expiring"), NONE);
    for (file, days) in [
        ("policy/managed-settings.json", 3),
        ("policy/managed-settings.d/10-a.json", 4),
        ("policy/managed-settings.d/20-b.json", 5),
        (".claude/remote-settings.json", 6),
    ] {
        set(file, days);
        assert_eq!(home.find("is:expiring"), [&*chat.id]);
        home.run(&["doctor"]).prints(&format!("idle for {days} days")).prints("managed settings");
    }
}

#[test]
fn a_session_last_continued_in_the_desktop_app_is_spared_unless_settings_are_managed() {
    let home = Home::new();
    let begun = |number, sources: &[&str]| {
        let mut chat = Chat::new(&home, number);
        for source in sources {
            chat.record(
                json!({"type": "user", "entrypoint": source, "message": {"content": "Hot?"}}),
            );
        }
        chat.log.backdate(28);
        chat.id
    };
    begun(1, &["cli", "claude-desktop"]);
    begun(2, &["claude-desktop", "cli"]);
    let back = begun(3, &["cli", "claude-desktop", "cli"]);
    assert_eq!(home.find("is:expiring"), [back]);
    write(&home.join(".claude/remote-settings.json"), r#"{"cleanupPeriodDays": 30}"#);
    assert_eq!(home.find("is:expiring").len(), 3);
}

#[test]
fn earlier_transcripts_and_uploads_go_are_counted_and_come_back() {
    let home = Home::new();
    let (chat, root) = (Chat::begun(&home, 1), home.join(".claude"));
    let (file, id) = (&chat.log.path, &chat.id);
    let orphan = file.with_extension("orphaned-1-ab.jsonl");
    fs::copy(file, &orphan).unwrap();
    fs::copy(file, file.with_extension("jsonl.superseded-17")).unwrap();
    for folder in ["uploads", "image-cache", "dev-mods"] {
        write(&root.join(folder).join(id).join("a.txt"), folder);
    }
    assert_eq!(home.run(&["list"]).exits(0).stderr, "");
    let before = snapshot(&root);
    home.ok(&["delete", id]);
    let dry_run = home.run(&["commit", "--dry-run"]);
    dry_run.prints("3 side files").prints("2 earlier transcripts with 4 messages");
    home.commit();
    assert!(files_under(&root).is_empty());
    home.undo();
    assert_eq!(snapshot(&root), before);
    // With no session to go with, it is a conversation that nothing shows.
    fs::remove_file(file).unwrap();
    home.run(&["list"]).warns(orphan.to_str().unwrap());
}

#[test]
fn doctor_names_settings_that_cannot_be_parsed() {
    let mut home = Home::new();
    home.set("CLAUDE_CODE_MANAGED_SETTINGS_PATH", home.join("policy"));
    Chat::begun(&home, 1);
    for file in ["policy/managed-settings.json", ".claude/settings.json"] {
        write(&home.join(file), r#"{"cleanupPeriodDays": 3"#);
        home.run(&["doctor"]).prints(&format!("{file} cannot be parsed"));
        write(&home.join(file), "{}");
        assert!(!home.run(&["doctor"]).stdout.contains("cannot be parsed"));
    }
}
