//! A home written by the real OpenCode. `LIBRARIAN_SAMPLES` names the folder that holds it.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::fixture::{FOLDER, OpenCode};
use crate::support::{Home, files_under, strings};

fn copy_home(sample: &str) -> Home {
    let samples = std::env::var_os("LIBRARIAN_SAMPLES").expect("set LIBRARIAN_SAMPLES");
    let (root, home) = (Path::new(&samples).join(sample), Home::new());
    for file in files_under(&root) {
        let target = home.path().join(file.strip_prefix(&root).unwrap());
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::write(target, fs::read(file).unwrap()).unwrap();
    }
    home
}

/// A writable copy of an agent's sample, and the conversations that it should show.
pub fn copy(agent: &str) -> (Home, Value) {
    let home = copy_home(agent);
    let mut expected: Value =
        serde_json::from_slice(&fs::read(home.join("expected.json")).unwrap()).unwrap();
    (home, expected["conversations"].take())
}

pub fn assert_shows(home: &Home, conversations: &Value) {
    let mut ids = strings(conversations, "id");
    ids.sort();
    assert_eq!(home.find("is:any"), ids);
    assert_eq!(home.json(&["list"])["warnings"], json!([]));
    for expected in conversations.as_array().unwrap() {
        let shown = home.json(&["show", expected["id"].as_str().unwrap()]);
        for field in ["title", "cwd", "archived"] {
            assert_eq!(shown["session"][field], expected[field], "{}", expected["case"]);
        }
        for field in ["role", "text"] {
            let [shown, wanted] = [&shown, expected].map(|one| strings(&one["messages"], field));
            assert_eq!(shown, wanted, "{}", expected["case"]);
        }
    }
}

/// Renames, archives and deletes every session, and undoes it all.
pub fn change_all_and_undo(home: &Home) {
    let ids = home.find("is:any");
    let ids: Vec<&str> = ids.iter().map(String::as_str).collect();
    for id in &ids {
        home.ok(&["rename", id, &format!("Renamed {id}")]);
    }
    home.ok(&[&["archive"], &ids[..]].concat());
    home.commit();
    assert_eq!(home.find("is:archived title:renamed"), ids);
    home.apply(&[&["delete", "--force"], &ids[..]].concat());
    assert!(home.find("is:any").is_empty());
    home.undo();
    home.undo();
}

#[test]
#[ignore = "needs LIBRARIAN_SAMPLES"]
fn the_sample_is_read_and_every_change_is_undone_exactly() {
    let (home, conversations) = copy("opencode");
    assert_shows(&home, &conversations);
    let store = OpenCode::open(&home.join(FOLDER));
    let (rows, files) = (store.dump(), files_under(&store.folder));
    change_all_and_undo(&home);
    assert_eq!((store.dump(), files_under(&store.folder)), (rows, files));
}

#[test]
#[ignore = "needs LIBRARIAN_SAMPLES"]
fn opencode_2s_samples_are_read_and_every_change_is_undone_exactly() {
    for (sample, sessions) in [("fresh", 2), ("upgraded", 4)] {
        let home = copy_home(&format!("newer/opencode-2-{sample}"));
        assert_eq!(home.find("is:any").len(), sessions);
        assert_eq!(home.json(&["list"])["warnings"], json!([]));
        assert_eq!(home.said(&home.find("kiln")[0])[1..], ["Let me look.", "Two files."]);
        assert!(home.find("in:all reasoning-marker").is_empty());
        assert!(!home.run(&["doctor"]).stdout.contains("does not know"));
        let store = OpenCode::open(&home.join(FOLDER));
        let rows = store.dump();
        change_all_and_undo(&home);
        assert_eq!(store.dump(), rows);
        home.apply(&["delete", "--force", "--where", "is:any"]);
        assert_eq!(store.dump().iter().find(|row| row.contains("ses_")), None);
    }
}
