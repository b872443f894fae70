//! Claude Code files a session by a name that it makes of the folder's path.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::{cwd, details, folder, statuses};
use crate::claude::Chat;
use crate::claude::common::{Log, id, snapshot, write};
use crate::support::faults::COMMIT;
use crate::support::{Home, strings};

fn project(home: &Home, cwd: &str) -> PathBuf {
    home.join(".claude/projects").join(cwd.replace(|c: char| !c.is_ascii_alphanumeric(), "-"))
}

fn chat(home: &Home, number: u32, cwd: &str, said: &str) -> Chat {
    let mut chat = Chat::filed(home, number, cwd);
    chat.user(said).log.backdate(2);
    chat
}

#[test]
fn of_two_folders_with_one_project_only_the_named_one_goes() {
    let home = Home::new();
    let (ours, theirs) = (chat(&home, 1, "/w/a.b", "ours"), chat(&home, 2, "/w/a-b", "theirs"));
    let new = folder(&home, "new");
    let there = chat(&home, 3, &new, "there");
    let said = fs::read_to_string(&ours.log.path).unwrap();
    home.apply(&["move", "/w/a.b", &new]);
    assert_eq!([&ours, &theirs, &there].map(|it| cwd(&home, &it.id)), [&*new, "/w/a-b", &new]);
    let moved = project(&home, &new).join(format!("{}.jsonl", ours.id));
    assert!(fs::read_to_string(moved).unwrap().starts_with(&said) && theirs.log.path.exists());

    // The new folder may have the old one's project.
    let [first, second] = ["x.y", "x-y"].map(|name| folder(&home, name));
    let staying = chat(&home, 4, &first, "staying");
    home.apply(&["move", &first, &second]);
    assert!(staying.log.path.exists() && cwd(&home, &staying.id) == second);
}

#[test]
fn memory_is_copied_unless_the_new_folder_has_its_own_and_settings_are_left() {
    let home = Home::new();
    chat(&home, 1, "/w/app/src", "hello");
    write(&project(&home, "/w/app").join("memory/MEMORY.md"), "old notes");
    let settings = json!({"projects": {"/w/app/src": {"allowedTools": []}}}).to_string();
    write(&home.join(".claude.json"), &settings);
    let (new, before) = (folder(&home, "new"), snapshot(&home.join(".claude")));
    let memory = project(&home, &new).join("memory/MEMORY.md");
    home.ok(&["move", "/w/app", &new]);
    assert!(details(&home).contains("allowed tools and MCP servers"));
    home.commit();
    assert_eq!(fs::read_to_string(&memory).unwrap(), "old notes");
    assert_eq!(fs::read_to_string(home.join(".claude.json")).unwrap(), settings);
    home.undo();
    assert_eq!(snapshot(&home.join(".claude")), before);

    write(&memory, "new notes");
    home.ok(&["move", "/w/app", &new]);
    assert!(details(&home).contains("as the new one has its own"));
    home.commit();
    assert_eq!(fs::read_to_string(&memory).unwrap(), "new notes");
}

#[test]
fn an_older_copy_in_the_new_project_is_set_aside_and_comes_back() {
    let home = Home::new();
    let (mut own, new) = (chat(&home, 1, "/w/app", "first"), folder(&home, "new"));
    let copy = Log::new(project(&home, &new).join(format!("{}.jsonl", own.id)));
    copy.raw(fs::read(&own.log.path).unwrap());
    copy.backdate(3);
    own.user("second").log.backdate(2);
    let before = snapshot(&home.join(".claude"));
    home.apply(&["move", "/w/app", &new]);
    assert!(!own.log.path.exists());
    assert_eq!((cwd(&home, &own.id), home.said(&own.id).len()), (new, 2));
    home.undo();
    assert_eq!(snapshot(&home.join(".claude")), before);
}

#[test]
fn sessions_that_share_an_id_keep_their_marks_and_never_meet() {
    let home = Home::new();
    chat(&home, 1, "/w/one", "kiln");
    let refs = |query: &str| strings(&home.json(&["list", query])["sessions"], "ref");
    refs("kiln");
    chat(&home, 1, "/w/two", "glaze");
    let [kiln, glaze] = ["kiln", "glaze"].map(|word| refs(word).remove(0));
    home.apply(&["tag", "second", &glaze]);
    let new = folder(&home, "new");
    home.apply(&["move", "/w/two", &new]);
    assert_eq!([refs("kiln"), refs("tag:second glaze")], [[kiln], [glaze.clone()]]);
    assert_eq!(cwd(&home, &glaze), new);

    home.ok(&["move", "/w/one", &new]);
    assert_eq!(statuses(&home), ["blocked"]);
    assert!(details(&home).contains(&format!("{}.jsonl is in the way", id(1))));
    home.undo();
    assert_eq!(cwd(&home, &glaze), "/w/two");
}

#[test]
fn what_it_gained_in_the_new_project_goes_back_with_it() {
    let home = Home::new();
    let (mut own, new) = (chat(&home, 1, "/w/app", "first"), folder(&home, "new"));
    home.apply(&["move", "/w/app", &new]);
    own.log = Log::new(project(&home, &new).join(format!("{}.jsonl", own.id)));
    own.user("second").sub_agent("otter");
    home.undo();
    assert_eq!((cwd(&home, &own.id), home.said(&own.id).len()), ("/w/app".into(), 2));
    assert!(project(&home, "/w/app").join(&own.id).join("subagents/agent-1.jsonl").exists());
    assert!(!project(&home, &new).exists());
}

#[test]
fn a_message_that_follows_a_crash_is_kept_whichever_way_the_move_is_settled() {
    for (point, is_moved) in
        [("tail-written", false), ("rewrite-decided", true), ("place-changed", true)]
    {
        let home = Home::new();
        let (mut own, new) = (chat(&home, 1, "/w/app", "first"), folder(&home, "new"));
        home.ok(&["move", "/w/app", &new]);
        home.preview(COMMIT);
        home.die_at(point, COMMIT);
        if !own.log.path.exists() {
            own.log = Log::new(project(&home, &new).join(format!("{}.jsonl", own.id)));
        }
        own.user("second");
        assert_eq!(home.said(&own.id), ["first", "second"]);
        assert_eq!(cwd(&home, &own.id), if is_moved { &new } else { "/w/app" }, "{point}");
    }
}

#[test]
fn a_session_from_windows_is_an_orphan_that_can_be_moved() {
    let home = Home::new();
    let own = chat(&home, 1, r"C:\Users\me\app\src", "hello");
    chat(&home, 2, r"C:\Users\me\app-old", "hello");
    let new = folder(&home, "app/src");
    home.apply(&["move", r"C:\Users\me\app", "app"]);
    assert_eq!((cwd(&home, &own.id), home.find("is:orphan")), (new, vec![id(2)]));
}

#[test]
fn an_undo_never_removes_the_only_copy_of_the_memory() {
    let losses: [fn(&Path, &Path); 4] = [
        |old, _| fs::remove_dir_all(old).unwrap(),
        |old, _| fs::remove_file(old.join("memory/kiln.md")).unwrap(),
        |old, _| fs::write(old.join("memory/kiln.md"), "other notes").unwrap(),
        |old, new| {
            fs::remove_dir_all(old.join("memory")).unwrap();
            std::os::unix::fs::symlink(new.join("memory"), old.join("memory")).unwrap();
        },
    ];
    for (at, lose) in losses.into_iter().enumerate() {
        let home = Home::new();
        let (own, to) = (chat(&home, 1, "/w/app", "hello"), folder(&home, "new"));
        chat(&home, 2, "/w/app", "hello");
        let (old, new) = (project(&home, "/w/app"), project(&home, &to));
        write(&old.join("memory/MEMORY.md"), "see kiln.md");
        write(&old.join("memory/kiln.md"), "cone six");
        home.apply(&["move", "/w/app", &to]);
        lose(&old, &new);
        home.undo();
        assert_eq!(cwd(&home, &own.id), "/w/app");
        let keeper = if at == 0 { &old } else { &new };
        assert_eq!(fs::read_to_string(keeper.join("memory/kiln.md")).unwrap(), "cone six", "{at}");
    }
}

#[test]
fn what_stays_behind_is_said_once_by_a_move_its_commit_and_its_undo() {
    let home = Home::new();
    (1..4).for_each(|number| _ = chat(&home, number, "/w/app", "hello"));
    write(&project(&home, "/w/app").join("memory/MEMORY.md"), "old notes");
    write(&home.join(".claude.json"), json!({"projects": {"/w/app": {}}}).to_string());
    let new = folder(&home, "new");
    home.ok(&["move", "/w/app", &new]);
    for said in [details(&home), home.commit().to_string()] {
        assert_eq!(["left behind", "is copied"].map(|it| said.matches(it).count()), [1, 1]);
    }
    let added = project(&home, &new).join("memory/later.md");
    write(&added, "new notes");
    assert_eq!(home.undo().to_string().matches("left behind: memory").count(), 1);
    assert!(added.exists());
}
