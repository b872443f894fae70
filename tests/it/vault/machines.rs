//! Two machines with one vault.

use std::fs;
use std::path::Path;

use super::{files, mentions};
use crate::claude::Chat;
use crate::claude::common::{Log, write};
use crate::support::{Home, files_under};

/// Copies what `to` lacks, as a sync tool does. No file may be in both and differ.
fn copy(from: &Home, to: &Home, is_wanted: impl Fn(&Path) -> bool) {
    for file in files_under(&from.join("vault")).into_iter().filter(|file| is_wanted(file)) {
        let (target, bytes) =
            (to.path().join(file.strip_prefix(from.path()).unwrap()), fs::read(&file).unwrap());
        assert!(fs::read(&target).ok().is_none_or(|known| known == bytes));
        write(&target, bytes);
    }
}

fn exchange(one: &Home, two: &Home) {
    one.ok(&["vault", "sync"]);
    two.ok(&["vault", "sync"]);
    copy(one, two, |_| true);
    copy(two, one, |_| true);
}

/// A laptop with a session in `~/app`, and a desktop that has its vault and no agent.
fn machines() -> (Home, Home, Chat) {
    let (laptop, desktop) = (Home::new(), Home::new());
    let mut chat = Chat::filed(&laptop, 1, laptop.join("app").to_str().unwrap());
    chat.user("How hot is the kiln?").assistant("About 1220 C.");
    laptop.ok(&["vault", "on", "vault", "--machine", "laptop"]);
    copy(&laptop, &desktop, |_| true);
    desktop.ok(&["vault", "on", "vault", "--machine", "desktop"]);
    (laptop, desktop, chat)
}

/// Adds a prompt to the only session in this home.
fn go_on(home: &Home, prompt: &str) {
    let log = Log::new(files(&home.join(".claude/projects"), "jsonl").remove(0));
    let text = fs::read_to_string(&log.path).unwrap();
    let mut record: serde_json::Value = serde_json::from_str(text.lines().next().unwrap()).unwrap();
    (record["parentUuid"], record["uuid"]) = ("record-2".into(), prompt.into());
    record["message"]["content"] = prompt.into();
    log.add(&record);
}

#[test]
fn a_session_is_restored_under_the_other_home_and_listed_once_on_each() {
    let (laptop, desktop, chat) = machines();
    assert_eq!(desktop.session(&chat.id)["cwd"], desktop.join("app").to_str().unwrap());
    desktop.apply(&["restore", &chat.id]);
    assert_eq!(desktop.session(&chat.id)["cwd"], desktop.join("app").to_str().unwrap());
    assert_eq!(desktop.said(&chat.id), laptop.said(&chat.id));
    assert_eq!(desktop.find("is:any"), [chat.id.as_str()]);
    exchange(&laptop, &desktop);
    go_on(&laptop, "and the glaze?");
    assert_eq!(laptop.find("is:any"), [chat.id.as_str()]);
    assert_eq!(desktop.find("is:any"), [chat.id.as_str()]);
}

#[test]
fn map_names_any_other_folder() {
    let (laptop, desktop, chat) = machines();
    desktop.run(&["restore", &chat.id, "--map", "nonsense"]).exits(2).warns("pair of folders");
    desktop.apply(&["restore", &chat.id, "--map", &format!("{}=/srv/x", laptop.path().display())]);
    assert_eq!(desktop.session(&chat.id)["cwd"], "/srv/x/app");
}

#[test]
fn a_session_continued_on_both_is_kept_as_two() {
    let (laptop, desktop, chat) = machines();
    desktop.apply(&["restore", &chat.id]);
    go_on(&laptop, "celadon");
    go_on(&desktop, "tenmoku");
    exchange(&laptop, &desktop);
    for (home, own, other) in [(&laptop, "celadon", "tenmoku"), (&desktop, "tenmoku", "celadon")] {
        assert_eq!(home.find("kiln").len(), 2);
        assert_eq!(home.find(own), [chat.id.as_str()]);
        assert_eq!(home.said(&home.find(other).concat())[2], other);
    }
}

#[test]
fn a_session_comes_back_longer_with_no_message_doubled() {
    let (laptop, desktop, chat) = machines();
    desktop.apply(&["restore", &chat.id]);
    go_on(&desktop, "tenmoku");
    exchange(&laptop, &desktop);
    laptop.apply(&["restore", &laptop.find("tenmoku").concat()]);
    assert_eq!(laptop.said(&chat.id), desktop.said(&chat.id));
    assert_eq!(laptop.find("is:any"), [chat.id.as_str()]);
}

#[test]
fn a_half_synced_vault_shows_what_is_whole_and_names_the_rest() {
    let (laptop, desktop, chat) = machines();
    Chat::begun(&laptop, 2).title("Late");
    laptop.ok(&["vault", "sync"]);
    copy(&laptop, &desktop, |file| file.extension().is_some_and(|it| it == "log"));
    assert_eq!(desktop.find("is:any"), [chat.id.as_str()]);
    desktop.run(&["list"]).exits(0).warns("\"Late\" from laptop");
    desktop.run(&["vault", "verify"]).exits(1).prints("Late");
    copy(&laptop, &desktop, |_| true);
    assert_eq!((desktop.find("is:any").len(), desktop.run(&["list"]).stderr), (2, String::new()));
}

#[test]
fn a_delete_shows_on_the_other_machine_and_so_does_its_undo() {
    let (laptop, desktop, chat) = machines();
    laptop.apply(&["delete", &chat.id]);
    copy(&laptop, &desktop, |_| true);
    assert!(desktop.find("is:any").is_empty());
    laptop.undo();
    copy(&laptop, &desktop, |_| true);
    assert_eq!(desktop.find("is:any"), [chat.id.as_str()]);
}

#[test]
fn forgetting_leaves_another_machine_s_copy_and_says_so() {
    let (laptop, desktop, chat) = machines();
    desktop.apply(&["restore", &chat.id]);
    exchange(&laptop, &desktop);
    laptop.apply(&["delete", &chat.id]);
    laptop.run(&["trash", "empty", "--yes"]).exits(0).warns("empty the trash on desktop");
    // A plain copy brings the laptop's old files back too.
    exchange(&laptop, &desktop);
    assert!(laptop.find("is:any").is_empty());
    laptop.ok(&["vault", "sync"]);
    let machines = fs::read_dir(laptop.join("vault/machines")).unwrap();
    assert_eq!(machines.filter(|it| mentions(&it.as_ref().unwrap().path(), "kiln")).count(), 1);
    fs::remove_dir_all(desktop.join(".claude")).unwrap();
    assert_eq!(desktop.said(&chat.id).len(), 2);
}
