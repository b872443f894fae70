//! Gemini CLI knows a folder's project by the mark in it.

use std::fs;

use serde_json::json;

use super::{cwd, details, folder, statuses};
use crate::claude::common::{snapshot, write};
use crate::gemini::Chat;
use crate::support::Home;

fn mark(home: &Home, project: &str) -> String {
    fs::read_to_string(home.join(".gemini/tmp").join(project).join(".project_root")).unwrap()
}

#[test]
fn it_joins_the_project_that_the_new_folder_has_and_leaves_the_registry_alone() {
    let home = Home::new();
    let (chat, new) = (Chat::begun(&home, 1, 2), folder(&home, "shop"));
    write(&home.join(".gemini/tmp/shop-7/.project_root"), &new);
    write(&home.join(".gemini/projects.json"), json!({"projects": {&new: "shop-7"}}).to_string());
    let before = snapshot(&home.join(".gemini"));
    home.apply(&["move", "/work/app", &new]);
    assert!(
        home.join(".gemini/tmp/shop-7/chats").join(chat.log.path.file_name().unwrap()).exists()
    );
    home.undo();
    assert_eq!(snapshot(&home.join(".gemini")), before);
}

#[test]
fn folders_with_one_name_get_a_project_each() {
    let home = Home::new();
    let first = Chat::begun(&home, 1, 2);
    write(&home.join(".gemini/tmp/other/.project_root"), "/work/old/app");
    let second = Chat::begun(&home, 2, 2);
    fs::create_dir(home.join(".gemini/tmp/other/chats")).unwrap();
    let name = second.log.path.file_name().unwrap();
    fs::rename(&second.log.path, home.join(".gemini/tmp/other/chats").join(name)).unwrap();
    let new = folder(&home, "new");
    home.apply(&["move", "/work", &new]);
    let folders = [format!("{new}/app"), format!("{new}/old/app")];
    assert_eq!([&first, &second].map(|chat| cwd(&home, &chat.id)), folders);
    assert_eq!(mark(&home, "app"), "/work/app");
    assert!(["app-1", "app-2"].iter().all(|project| folders.contains(&mark(&home, project))));
}

#[test]
fn a_project_that_is_named_by_the_old_folders_hash_is_found() {
    let home = Home::new();
    let chat = Chat::begun(&home, 1, 2);
    fs::remove_file(home.join(".gemini/tmp/app/.project_root")).unwrap();
    let hash = ring::digest::digest(&ring::digest::SHA256, b"/work/app");
    let hash: String = hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    fs::rename(home.join(".gemini/tmp/app"), home.join(".gemini/tmp").join(hash)).unwrap();
    let (new, before) = (folder(&home, "My Shop.v2"), snapshot(&home.join(".gemini")));
    home.run(&["move", "/work/other", &new]).exits(1);
    home.apply(&["move", "/work/app", &new]);
    assert_eq!([cwd(&home, &chat.id), mark(&home, "my-shop-v2")], [&*new; 2]);
    home.undo();
    assert_eq!(snapshot(&home.join(".gemini")), before);
}

#[test]
fn an_undo_makes_the_old_project_again_if_that_has_been_removed() {
    let home = Home::new();
    let (chat, new) = (Chat::begun(&home, 1, 2), folder(&home, "shop"));
    home.apply(&["move", "/work/app", &new]);
    fs::remove_dir_all(home.join(".gemini/tmp/app")).unwrap();
    home.undo();
    assert_eq!([cwd(&home, &chat.id), mark(&home, "app")], ["/work/app"; 2]);
}

#[test]
fn a_folder_whose_name_ends_in_a_space_is_refused() {
    let home = Home::new();
    Chat::begun(&home, 1, 2);
    home.ok(&["move", "/work/app", &folder(&home, "shop ")]);
    assert_eq!(statuses(&home), ["blocked"]);
    assert!(details(&home).contains("ends in a space"));
}
