//! A deleted session is not listed from the vault, and an emptied one is not in it.

use std::fs;

use serde_json::json;

use super::{kept, mentions, noise, sweep};
use crate::claude::Chat;
use crate::claude::common::obstacle;
use crate::support::Home;

#[test]
fn emptying_removes_every_version_and_spares_what_a_fork_shares() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    chat.user(noise(1, 100_000)).assistant("Read.").title("Quince");
    let fork = crate::claude::common::fork(&home, &chat.id, &["--title", "Other"]);
    home.ok(&["vault", "on"]);
    for said in ["marmalade", "gooseberry"] {
        chat.user(said);
        home.ok(&["vault", "sync"]);
    }
    home.apply(&["delete", &chat.id]);
    assert_eq!(home.find("is:any"), [fork.as_str()]);
    assert!(mentions(&home.data("vault"), "marmalade"));
    home.ok(&["trash", "empty", "--yes"]);
    for words in ["marmalade", "gooseberry"] {
        assert!(!mentions(home.path(), words), "{words}");
    }
    fs::remove_dir_all(home.join(".claude/projects")).unwrap();
    home.ok(&["vault", "verify"]);
    assert_eq!(home.find("is:any"), [fork.as_str()]);
    assert_eq!(home.said(&fork)[0], noise(1, 100_000));
}

#[test]
fn a_vaulted_session_is_deleted_restored_and_forgotten() {
    let (home, chat) = kept();
    sweep(&chat);
    home.apply(&["delete", &chat.id]);
    assert!(home.find("is:any").is_empty());
    home.run(&["trash", "1220"]).prints("Kiln");
    home.apply(&["trash", "restore", &chat.id]);
    home.ok(&["trash", "empty", "--yes"]);
    assert_eq!(home.said(&chat.id).len(), 2);
    assert!(!chat.log.path.exists());
    home.apply(&["delete", &chat.id]);
    home.ok(&["trash", "empty", "--yes"]);
    assert!(!mentions(home.path(), "1220") && !mentions(home.path(), "Kiln"));
}

#[test]
fn a_spare_copy_in_the_trash_does_not_take_the_vault_s_with_it() {
    for offload in [true, false] {
        let (home, chat) = kept();
        home.apply(&["delete", &chat.id]);
        home.undo();
        if offload {
            drop(home.apply(&["offload", &chat.id]))
        } else {
            sweep(&chat)
        }
        home.ok(&["trash", "empty", "--yes"]);
        assert_eq!(home.said(&chat.id).len(), 2);
    }
}

#[test]
fn deleting_a_session_that_was_cut_leaves_the_history_that_it_lost() {
    let (home, mut chat) = kept();
    fs::write(&chat.log.path, "").unwrap();
    chat.last = json!(null);
    chat.user("a stub");
    home.apply(&["delete", &chat.id]);
    home.run(&["trash", "empty", "--yes"]).exits(0).warns("stays listed until you delete it too");
    assert_eq!(home.find("1220"), [chat.id.as_str()]);
}

#[test]
fn an_unplugged_vault_warns_blocks_offloads_and_forgets_once_it_is_back() {
    let home = Home::new();
    let [gone, staying, offloaded] = [1, 2, 3].map(|number| Chat::begun(&home, number));
    gone.sub_agent("marmalade");
    home.ok(&["vault", "on", "disk"]);
    home.apply(&["offload", &offloaded.id]);
    home.ok(&["list"]);
    fs::rename(home.join("disk"), home.join("away")).unwrap();
    fs::create_dir(home.join("disk")).unwrap();

    home.run(&["list"]).exits(0).warns("cannot be reached").prints("3 sessions");
    home.run(&["show", &offloaded.id]).warns("cannot be reached");
    for command in ["sync", "on", "verify"] {
        home.run(&["vault", command]).exits(1).warns("cannot be reached");
    }
    home.ok(&["offload", &staying.id]);
    assert!(obstacle(&home).contains("cannot be reached"));
    home.ok(&["plan", "clear"]);
    home.apply(&["delete", &gone.id]);
    home.run(&["trash", "empty", "--yes"]).exits(0).warns("until the next sync");

    fs::remove_dir(home.join("disk")).unwrap();
    fs::rename(home.join("away"), home.join("disk")).unwrap();
    assert_eq!(home.find("is:any").len(), 2);
    home.ok(&["vault", "sync"]);
    assert!(!mentions(&home.join("disk"), "marmalade"));
}
