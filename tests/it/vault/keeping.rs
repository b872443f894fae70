//! What a sync keeps, what that costs, and how a session comes back.

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde_json::json;

use super::{files, kept, mentions, noise, size, sweep};
use crate::claude::Chat;
use crate::claude::common::{obstacle, snapshot, write};
use crate::support::{Home, files_under, strings};

#[test]
fn it_is_off_until_it_is_asked_for() {
    let home = Home::new();
    let chat = Chat::begun(&home, 1);
    home.ok(&["list"]);
    assert_eq!(home.json(&["vault"])["on"], false);
    home.run(&["vault", "sync"]).exits(1).warns("vault on");
    home.ok(&["offload", &chat.id]);
    assert!(obstacle(&home).contains("the vault is off"));
    assert!(!home.data("vault").exists());
}

#[test]
fn a_swept_session_is_listed_searched_read_and_restored_exactly() {
    let (home, chat) = kept();
    home.ok(&["tag", "pots", &chat.id, "--now"]);
    let (said, before) = (home.said(&chat.id), snapshot(&home.join(".claude")));
    sweep(&chat);
    for _ in 0..2 {
        assert_eq!(home.find("1220 tag:pots"), [chat.id.as_str()]);
        assert_eq!(home.find("in:all delegated"), [chat.id.as_str()]);
        assert_eq!(home.said(&chat.id), said);
        home.forget_catalog();
    }
    home.apply(&["restore", &chat.id]);
    assert_eq!(snapshot(&home.join(".claude")), before);
    assert!(files_under(&home.data("trash")).is_empty());
    home.run(&["restore", &chat.id]).exits(1).warns("in its agent's store");
    home.undo();
    assert!(!chat.log.path.exists());
    assert_eq!(home.said(&chat.id), said);
}

#[test]
fn a_store_that_has_gone_is_made_again() {
    let (home, chat) = kept();
    let before = snapshot(&home.join(".claude"));
    fs::remove_dir_all(home.join(".claude")).unwrap();
    assert_eq!(home.find("kiln"), [chat.id.as_str()]);
    home.ok(&["restore", &chat.id]);
    home.ok(&["commit", "--dry-run"]);
    assert!(!home.join(".claude").exists());
    home.commit();
    assert_eq!(snapshot(&home.join(".claude")), before);
}

#[test]
fn an_offload_frees_the_disk_and_is_undone() {
    let (home, mut chat) = kept();
    chat.user("said since the last sync");
    let before = snapshot(&home.join(".claude"));
    home.apply(&["offload", &chat.id]);
    assert!(files_under(&home.join(".claude")).is_empty());
    assert!(!mentions(&home.data("trash"), "kiln"));
    home.ok(&["trash", "empty", "--yes"]);
    home.ok(&["vault", "off"]);
    assert_eq!(home.said(&chat.id).len(), 3);
    home.undo();
    assert_eq!(snapshot(&home.join(".claude")), before);
}

#[test]
fn an_offload_has_the_rules_of_a_delete_and_follows_other_changes() {
    let (home, chat) = kept();
    home.ok(&["pin", &chat.id, "--now"]);
    home.ok(&["offload", &chat.id]);
    assert!(obstacle(&home).contains("pinned"));
    home.ok(&["unpin", &chat.id]);
    home.ok(&["rename", &chat.id, "Firing"]);
    home.commit();
    assert!(!chat.log.path.exists());
    assert_eq!(home.session(&chat.id)["title"], "Firing");
    home.ok(&["trash", "empty", "--yes"]);
    home.run(&["rename", &chat.id, "Other", "--now"]).exits(1).mentions("restore it first");
    home.undo();
    assert_eq!(home.find("is:pinned title:kiln"), [chat.id.as_str()]);
    assert!(chat.log.path.exists());
}

#[test]
fn a_longer_history_is_never_replaced_by_a_shorter() {
    let (home, chat) = kept();
    let (said, whole) = (home.said(&chat.id), fs::read(&chat.log.path).unwrap());
    fs::write(&chat.log.path, "").unwrap();
    Chat::new(&home, 1)
        .record(json!({"type": "user", "uuid": "a", "message": {"content": "anew"}}));
    home.ok(&["vault", "sync"]);
    let second = home.find("1220").concat();
    assert!(second.starts_with(&format!("{}@", chat.id)), "{second}");
    assert_eq!((home.said(&second), home.said(&chat.id).len()), (said, 1));

    home.apply(&["restore", &second]);
    assert_eq!(home.said(&chat.id).len(), 3);
    assert!(fs::read(&chat.log.path).unwrap().starts_with(&whole));
    home.ok(&["vault", "sync"]);
    assert_eq!(home.find("is:any"), [chat.id.as_str()]);
}

#[test]
fn forks_images_and_new_messages_cost_little() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    (0..1500).for_each(|seed| _ = chat.user(noise(seed, 2000)).assistant("Noted."));
    home.ok(&["vault", "on"]);
    let mut last = size(&home.data("vault"));
    let (one_copy, image) = (last, noise(9999, 60_000));
    let mut added = || {
        home.ok(&["vault", "sync"]);
        let before = std::mem::replace(&mut last, size(&home.data("vault")));
        last - before
    };
    assert_eq!(added(), 0);
    chat.user("one more");
    assert!((1..100_000).contains(&added()));
    home.ok(&["fork", &chat.id]);
    assert!((1..one_copy / 10).contains(&added()));
    let mut pictures = Chat::new(&home, 2);
    for turn in 0..100 {
        let image = json!({"type": "image", "source": {"type": "base64", "data": image}});
        pictures.user(json!([{"type": "text", "text": format!("{turn:-<60}")}, image]));
    }
    assert!((1..60_000).contains(&added()));

    let before = snapshot(&home.join(".claude"));
    fs::remove_dir_all(home.join(".claude/projects")).unwrap();
    home.apply(&["restore", "--where", "agent:claude"]);
    assert!(snapshot(&home.join(".claude")) == before);
}

#[test]
fn an_offload_notices_an_edit_that_a_sync_would_not() {
    let home = Home::new();
    let mut chat = Chat::new(&home, 1);
    chat.user(noise(1, 700_000)).assistant("the middle").user(noise(2, 700_000));
    home.ok(&["vault", "on"]);
    let edited = fs::read_to_string(&chat.log.path).unwrap().replace("the middle", "the centre");
    fs::write(&chat.log.path, edited).unwrap();
    chat.assistant("and on");
    home.ok(&["vault", "sync"]);
    let before = fs::read(&chat.log.path).unwrap();
    home.apply(&["offload", &chat.id]);
    home.undo();
    assert!(fs::read(&chat.log.path).unwrap() == before);
}

#[test]
fn many_small_syncs_are_merged() {
    let (home, mut chat) = kept();
    for turn in 0..30 {
        chat.user(format!("message {turn}"));
        home.ok(&["vault", "sync"]);
    }
    assert!(files(&home.data("vault"), "log").len() < 10);
    assert!(files(&home.data("vault"), "pack").len() < 10);
    home.ok(&["vault", "verify"]);
    sweep(&chat);
    assert_eq!(home.said(&chat.id).len(), 32);
}

#[test]
fn folders_and_queries_are_left_out_even_once_they_are_kept() {
    let home = Home::new();
    Chat::filed(&home, 1, "/work/private/deep").user("a diagnosis");
    Chat::filed(&home, 2, "/work/private-not").user("a recipe");
    Chat::filed(&home, 3, "/work/app").user("my salary");
    let config = home.join(".config/librarian/config.toml");
    write(&config, "vault_exclude_folders = '/work/private'");
    home.ok(&["vault", "on"]);
    let has = || ["diagnosis", "recipe", "salary"].map(|it| mentions(&home.data("vault"), it));
    assert_eq!(has(), [false, true, true]);
    write(&config, "vault_exclude = ['salary']");
    home.ok(&["vault", "sync"]);
    assert_eq!(has(), [true, true, false]);
    write(&config, "vault_exclude = 'tga:x'");
    home.run(&["vault", "sync"]).exits(2).warns("line 1");
}

#[test]
fn it_is_private_and_moves_with_all_that_it_holds() {
    let (home, chat) = kept();
    home.apply(&["offload", &chat.id]);
    write(&home.join("full/notes.txt"), "mine");
    home.run(&["vault", "on", "full"]).exits(1).warns("holds other files");
    home.ok(&["vault", "on", "disk/vault"]);
    assert!(!home.data("vault").exists());
    assert_eq!(home.said(&chat.id).len(), 2);
    for found in walkdir::WalkDir::new(home.join("disk")) {
        assert_eq!(found.unwrap().metadata().unwrap().mode() & 0o077, 0);
    }
}

#[test]
fn a_pin_is_kept_in_the_vault_while_that_is_off() {
    let home = Home::new();
    let (pinned, other) = (Chat::begun(&home, 1), Chat::begun(&home, 2));
    home.ok(&["pin", &pinned.id, "--now"]);
    assert_eq!(home.json(&["vault"])["on"], false);
    [&pinned, &other].into_iter().for_each(sweep);
    assert_eq!(home.find("is:pinned"), [pinned.id.as_str()]);
    assert_eq!(strings(&home.json(&["trash"])["sessions"], "copy"), ["swept"]);
    home.ok(&["trash", "empty", "--yes"]);
    assert_eq!(home.said(&pinned.id).len(), 2);
    home.ok(&["trash", "empty", &pinned.id, "--yes"]);
    assert!(home.find("is:any").is_empty() && !mentions(&home.data(""), "kiln"));
}

#[test]
fn an_offload_is_blocked_for_what_is_left_out_or_would_not_come_back() {
    let (home, chat) = kept();
    let config = home.join(".config/librarian/config.toml");
    write(&config, "vault_exclude = 'kiln'");
    home.ok(&["offload", &chat.id]);
    home.run(&["commit", "--dry-run"]).prints("leaves it out of the vault");
    home.run(&["commit", "--yes"]).exits(1);
    write(&config, "");
    std::os::unix::fs::symlink(home.path(), chat.side("tool-results/home")).unwrap();
    assert!(obstacle(&home).contains("leads out of the store"));
    assert!(chat.log.path.exists());
}

#[test]
fn a_restore_takes_another_title_if_its_own_is_in_use() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").title("Kiln").chat(&["one", "two"]);
    home.ok(&["vault", "on"]);
    home.apply(&["offload", "a"]);
    hermes.session("b").title("Kiln").user("other");
    home.run(&["restore", "a", "--now"]).exits(1).mentions("librarian restore a --title");
    home.ok(&["restore", "a", "--title", "Old kiln", "--now"]);
    assert_eq!(home.session("a")["title"], "Old kiln");
}

#[test]
fn an_offloaded_session_stays_listed_when_its_id_comes_back() {
    let (home, chat) = kept();
    home.apply(&["offload", &chat.id]);
    Chat::new(&home, 1).user("anew");
    assert_eq!((home.find("1220").len(), home.find("is:any").len()), (1, 2));
}
