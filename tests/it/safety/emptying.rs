//! Emptying the trash forgets what it listed, and all that we hold of it.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::assisting::Client;
use crate::claude::Chat;
use crate::support::{Home, NONE, files_under, strings};

const EMPTY: &[&str] = &["trash", "empty", "--yes"];

fn kinds(document: &Value, field: &str) -> Vec<String> {
    strings(&document[field], "copy")
}

fn pinned_and_tagged(home: &Home) -> Chat {
    let chat = Chat::begun(home, 1);
    home.ok(&["pin", &chat.id, "--now"]);
    home.ok(&["tag", "keep", &chat.id, "--now"]);
    chat
}

#[test]
fn the_only_copy_of_a_pinned_session_goes_only_if_it_is_named() {
    let home = Home::new();
    let chat = pinned_and_tagged(&home);
    fs::remove_file(&chat.log.path).unwrap();
    let naming = format!("librarian trash empty claude:{}", chat.id);
    home.run(EMPTY).exits(0).warns("only copy of a pinned session").warns(&naming);
    let emptied = home.json(&[EMPTY, &["--where", "is:pinned tag:keep"]].concat());
    assert_eq!((&emptied["total"], kinds(&emptied, "spared")), (&json!(0), vec!["swept".into()]));
    home.run(&["trash"]).prints("swept by its agent");

    home.run(&[EMPTY, &[&chat.id]].concat()).exits(0).prints("Forgot 1 session");
    assert_eq!(files_under(&home.data("trash")).len(), 0);
    Chat::begun(&home, 1);
    assert_eq!(home.list("is:pinned OR tag:keep"), NONE);
}

#[test]
fn a_fuller_copy_goes_only_if_it_is_named_and_the_pin_keeps_its_own() {
    let home = Home::new();
    let chat = pinned_and_tagged(&home);
    fs::remove_file(&chat.log.path).unwrap();
    Chat::new(&home, 1).user("anew");
    home.ok(&["list"]);
    home.run(&["trash"]).prints("fuller copy").warns("lost history");
    assert_eq!(kinds(&home.json(&[EMPTY, &["--where", "is:any"]].concat()), "spared"), ["fuller"]);
    assert_eq!(kinds(&home.json(&[EMPTY, &[&chat.id]].concat()), "sessions"), ["fuller"]);
    fs::remove_file(&chat.log.path).unwrap();
    home.ok(&["trash", "restore", &chat.id, "--now"]);
    assert_eq!(home.said(&chat.id), ["anew"]);
    assert_eq!(home.list("is:pinned tag:keep"), [chat.id]);
}

#[test]
fn a_copy_whose_store_is_not_found_is_reported_and_kept() {
    let mut home = Home::new();
    let (chat, folder) = (Chat::begun(&home, 1), home.join("elsewhere"));
    fs::rename(home.join(".claude"), &folder).unwrap();
    home.set("CLAUDE_CONFIG_DIR", &folder);
    home.ok(&["pin", &chat.id, "--now"]);
    fs::remove_dir_all(folder.join("projects/-work-app")).unwrap();

    home.set("CLAUDE_CONFIG_DIR", "");
    home.run(&["trash"]).prints("0 sessions").warns(&chat.id).warns("was not found");
    home.run(EMPTY).exits(0).warns("may be the only copy");
    home.set("CLAUDE_CONFIG_DIR", &folder);
    home.ok(&["trash", "restore", &chat.id, "--now"]);
    assert_eq!(home.list("is:pinned"), [chat.id]);
}

#[test]
fn a_session_on_an_unplugged_disk_is_not_swept() {
    for forgets_catalog in [false, true] {
        let home = Home::new();
        let (chat, restored) = (pinned_and_tagged(&home), Chat::begun(&home, 2));
        home.ok(&["tag", "keep", &restored.id, "--now"]);
        home.apply(&["delete", &restored.id, "--force"]);
        home.undo();
        let (project, disk) = (chat.log.path.parent().unwrap(), home.join("disk"));
        fs::rename(project, &disk).unwrap();
        symlink(&disk, project).unwrap();
        fs::rename(&disk, home.join("drawer")).unwrap();
        if forgets_catalog {
            home.forget_catalog();
        }
        let kept = files_under(&home.data("trash"));
        home.run(&["trash"]).prints("0 sessions").warns("cannot be reached");
        home.run(EMPTY).exits(0).warns("may be the only copy");
        assert_eq!(files_under(&home.data("trash")), kept);

        fs::rename(home.join("drawer"), &disk).unwrap();
        assert_eq!(home.list("is:pinned"), [chat.id]);
        assert_eq!(home.list("tag:keep").len(), 2);
    }
}

#[test]
fn a_spare_copy_is_listed_and_is_kept_while_its_store_is_unreadable() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").title("Alpha").user("one");
    home.apply(&["delete", "a"]);
    home.undo();
    home.run(&["trash", "empty", "--dry-run"]).prints("Alpha").prints("1 spare copy");
    let sound = fs::read(hermes.path()).unwrap();
    fs::write(hermes.path(), "not a database").unwrap();
    home.run(EMPTY).exits(1).warns("--dry-run");
    let shown = home.json(&["trash", "empty", "--dry-run"]);
    assert_eq!((&shown["total"], kinds(&shown, "spared")), (&json!(0), vec!["unverified".into()]));
    home.ok(EMPTY);
    fs::write(hermes.path(), sound).unwrap();
    assert_eq!(kinds(&home.json(EMPTY), "sessions"), ["spare"]);
}

#[test]
fn a_spare_copy_that_becomes_the_only_one_after_the_listing_stays() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("one");
    home.apply(&["delete", "a"]);
    home.undo();
    let emptying = home.pause_at("trash-confirmed", EMPTY);
    hermes.sql("DELETE FROM messages; DELETE FROM sessions");
    emptying.resume().exits(1).warns("has changed since it was listed");
    home.ok(&["trash", "restore", "a", "--now"]);
}

#[test]
fn an_id_that_came_back_keeps_its_marks() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").user("one");
    home.apply(&["delete", "a"]);
    hermes.session("a").user("two");
    home.ok(&["tag", "keep", "a", "--now"]);
    home.run(EMPTY).prints("Forgot 1 session");
    assert_eq!(home.list("tag:keep"), ["a"]);
}

#[test]
fn our_own_handoffs_and_exports_go_too_and_those_elsewhere_are_named() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").title("Aardwolf").cwd("/no/such/folder").chat(&["bandicoot", "noted"]);
    hermes.session("a-2").title("Stays").cwd("/no/such/folder").chat(&["capybara", "noted"]);
    let mut client = Client::of(&home);
    for format in ["md", "jsonl", "html"] {
        client.call("export", json!({"refs": ["a"], "format": format}));
        client.call("export", json!({"refs": ["a", "a-2"], "format": format}));
    }
    home.ok(&["handoff", "a"]);
    home.ok(&["handoff", "a-2"]);
    // The first release kept no note of where it wrote.
    fs::remove_file(home.data("export-folders")).unwrap();
    home.ok(&["handoff", "a", "--out", "shared"]);
    home.ok(&["export", "a", "a-2", "--out", "saved"]);
    home.ok(&["delete", "a"]);
    home.ok(&["commit", "--dry-run"]);
    home.ok(&["commit", "--yes", "--export", "backup"]);
    let holding = |word: &str| {
        let mut files = files_under(&home.data(""));
        let text = |file: &_| String::from_utf8_lossy(&fs::read(file).unwrap()).to_lowercase();
        files.retain(|file| text(file).contains(word));
        files
    };
    let others = holding("capybara");

    let shown = home.json(&["trash", "empty", "--dry-run"]);
    let count = |field: &str| shown[field].as_array().unwrap().len();
    assert_eq!((count("files"), count("files_elsewhere")), (8, 4), "{shown:#}");
    let report = home.run(EMPTY).exits(0).prints("handoffs/a-aardwolf.router.md").stdout;
    for file in shown["files_elsewhere"].as_array().unwrap().iter().flat_map(Value::as_str) {
        assert!(report.contains(file) && fs::exists(file).unwrap());
    }
    assert_eq!((holding("aardwolf"), holding("bandicoot")), (vec![], vec![]));
    assert_eq!(holding("capybara"), others);
}
