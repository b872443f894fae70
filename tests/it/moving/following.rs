//! What else follows a session to its new folder.

use std::fs;

use serde_json::json;

use super::{cwd, folder, repository};
use crate::claude::Chat;
use crate::claude::common::write;
use crate::support::{Home, Run};

#[test]
fn a_handoff_finds_the_deliverables_in_the_new_folder() {
    let home = Home::new();
    let old = folder(&home, "billing");
    write(&home.join("billing/src/tax.rs"), "fn tax() {}");
    let mut chat = Chat::filed(&home, 1, &old);
    chat.user("Write the tax rules for invoices");
    chat.call("Write", json!({"file_path": format!("{old}/src/tax.rs"), "content": "fn tax() {}"}));
    chat.result("File created", json!({"type": "create"})).assistant("The rules are written.");
    let mut from = old;
    for name in ["billing-api", "elsewhere"] {
        fs::rename(&from, home.join(name)).unwrap();
        home.apply(&["move", &from, name]);
        from = home.join(name).display().to_string();
        let made = home.json(&["handoff", &chat.id]);
        let router = fs::read_to_string(made["router"].as_str().unwrap()).unwrap();
        assert!(router.contains(&format!("`{from}/src/tax.rs` (exists")), "{router}");
    }
}

#[test]
fn marks_stay_and_the_project_takes_its_worktrees_along() {
    let (home, hermes) = Home::with_hermes();
    let old = repository(&home, "one/shop", None);
    let tree = home.join("trees/fix").display().to_string();
    Run::of(home.program("git").args(["worktree", "add", &tree]).current_dir(&old)).exits(0);
    hermes.session("a").cwd(&old).user("hello").ended("cli_close");
    hermes.session("b").cwd(&tree).user("hello").ended("cli_close");
    home.ok(&["pin", "a"]);
    home.apply(&["tag", "keep", "a"]);
    assert_eq!(home.session("b")["project"], old);
    fs::rename(home.join("one"), home.join("two")).unwrap();
    home.apply(&["move", "one", "two"]);
    assert_eq!(home.find("is:pinned tag:keep"), ["a"]);
    assert_eq!(home.find("project:two/shop"), ["a", "b"]);
    assert!(!home.ok(&["list"]).contains("two/shop"), "the old folder still has a project");
}

#[test]
fn a_session_that_only_the_vault_has_is_listed_and_restored_in_the_new_folder() {
    let home = Home::new();
    let chat = Chat::begun(&home, 1);
    chat.log.backdate(2);
    home.ok(&["vault", "on"]);
    home.apply(&["offload", &chat.id]);
    let [first, second] = ["first", "second"].map(|name| folder(&home, name));
    home.apply(&["move", "/work/app", &first]);
    home.apply(&["move", &first, &second]);
    assert_eq!(home.find("project:second"), [&*chat.id]);
    home.undo();
    assert_eq!(cwd(&home, &chat.id), first);

    home.apply(&["restore", &chat.id]);
    assert_eq!(cwd(&home, &chat.id), first);
    home.ok(&["resume", &chat.id, "--print"]);
    assert!(!chat.log.path.exists());
    // The mark has become real, so its undo must be too.
    home.try_undo(&["2"]).exits(0);
    assert!(chat.log.path.exists());
    home.apply(&["offload", &chat.id]);
    assert_eq!(cwd(&home, &chat.id), "/work/app");
}
