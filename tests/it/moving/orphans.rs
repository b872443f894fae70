//! Sessions whose folder is gone: finding them, and what resuming one offers.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::{cwd, folder, repository};
use crate::claude::Chat;
use crate::claude::common::write;
use crate::codex::fixture::{self, A};
use crate::support::Home;
use crate::support::pty::Pty;

fn advice(home: &Home, id: &str) -> String {
    home.run(&["resume", id, "--print"]).warns("is gone").stderr
}

#[test]
fn a_folder_out_of_reach_is_not_gone() {
    let (home, hermes) = Home::with_hermes();
    symlink("/nowhere/disk", home.join("unplugged")).unwrap();
    let here = folder(&home, "here");
    let folders = [
        ("gone", home.join("gone/deep")),
        ("here", here.into()),
        ("linked", home.join("unplugged/app")),
    ];
    for (id, folder) in folders {
        hermes.session(id).cwd(folder).user("hello");
    }
    hermes.session("nowhere").user("hello");
    assert_eq!(home.find("is:orphan"), ["gone"]);
    assert_eq!(home.find("-is:orphan"), ["here", "linked", "nowhere"]);
    folder(&home, "gone/deep");
    assert_eq!(home.find("is:orphan").len(), 0);
}

#[test]
fn the_folder_with_its_files_is_suggested_unless_two_have_them() {
    let home = Home::new();
    let old = home.join("w/billing").display().to_string();
    let mut chat = Chat::filed(&home, 1, &format!("{old}/src"));
    chat.user("Read the rules");
    for name in ["src/tax.rs", "notes.md"] {
        chat.call("Read", json!({"file_path": format!("{old}/{name}")})).result("text", json!({}));
        write(&home.join("w/invoices").join(name), "");
    }
    folder(&home, "w/billing-old/src");
    let new = home.join("w/invoices").display().to_string();
    assert!(advice(&home, &chat.id).contains(&format!("librarian move {old} {new}")));

    for name in ["src/tax.rs", "notes.md"] {
        write(&home.join("w/copy").join(name), "");
    }
    assert!(advice(&home, &chat.id).contains(" NEW`"));
}

#[test]
fn a_similar_name_counts_only_for_a_folder_that_may_be_the_old_one() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").cwd(home.join("w/app")).user("hello").ended("cli_close");
    write(&home.join("w/happy/notes.md"), "");
    folder(&home, "w/app-docs");
    assert!(advice(&home, "a").contains(" NEW`"));
    write(&home.join("w/app-api/notes.md"), "");
    assert!(advice(&home, "a").contains("w/app-api`"));
}

#[test]
fn a_remote_outweighs_a_name() {
    let (home, codex) = fixture::home();
    let old = home.join("w/billing");
    let more = json!({"cwd": old, "git": {"repository_url": "https://example.com/acme/billing"}});
    codex.rollout(A, more, &fixture::turns(&["hello", "Hi."]));
    repository(&home, "w/billing-api", Some("git@example.com:acme/other.git"));
    assert!(advice(&home, A).contains(" NEW`"));
    let new = repository(&home, "w/money", Some("git@example.com:acme/billing.git"));
    assert!(advice(&home, A).contains(&format!("{new}`, as that has the same git remote")));
}

#[test]
fn resuming_offers_the_move_and_starts_the_agent_in_the_new_folder_after_a_yes() {
    let (home, hermes) = Home::with_hermes();
    let (old, new) = (home.join("w/billing"), folder(&home, "w/billing-api"));
    write(&home.join("w/billing-api/notes.md"), "");
    hermes.session("a").title("Kiln").cwd(&old).user("hello").ended("cli_close");
    write(&home.join("bin/hermes"), "#!/bin/sh\necho \"started in $(pwd).\"\n");
    fs::set_permissions(home.join("bin/hermes"), PermissionsExt::from_mode(0o755)).unwrap();
    for (answer, folder) in [("\r", home.path().to_str().unwrap()), ("y\r", &new)] {
        assert_eq!(cwd(&home, "a"), old.to_str().unwrap());
        let mut pty = Pty::run(&home.command(&["resume", "Kiln"]), 200, 40);
        pty.wait_for("Move 1 session there?")
            .send(answer)
            .wait_for(&format!("started in {folder}."));
    }
    assert_eq!((cwd(&home, "a"), home.plan().len()), (new, 0));
}
