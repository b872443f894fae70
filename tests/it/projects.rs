//! Projects, branches and commits.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::claude::Chat;
use crate::support::{Home, NONE, files_under};

fn repository(root: &Path) {
    fs::create_dir_all(root.join(".git")).unwrap();
}

/// As `git worktree add` leaves it.
fn worktree(root: &Path, folder: &Path) {
    let own = root.join(".git/worktrees").join(folder.file_name().unwrap());
    [&own, folder].map(fs::create_dir_all).into_iter().for_each(Result::unwrap);
    fs::write(own.join("commondir"), "../..\n").unwrap();
    fs::write(folder.join(".git"), format!("gitdir: {}\n", own.display())).unwrap();
}

#[test]
fn worktrees_and_subfolders_are_one_project_also_once_they_are_gone() {
    let (home, hermes) = Home::with_hermes();
    let [shop, elsewhere] = ["code/shop", "scratch/1"].map(|path| home.join(path));
    repository(home.path());
    repository(&shop);
    worktree(&shop, &elsewhere);
    fs::create_dir(home.join("notes")).unwrap();
    for (id, folder) in [("main", "code/shop"), ("sub", "code/shop/gone"), ("tree", "scratch/1")] {
        hermes.session(id).cwd(home.join(folder)).user("Hi");
    }
    hermes.session("notes").cwd(home.join("notes")).user("Hi");
    assert_eq!(home.find("project:shop"), ["main", "sub", "tree"]);
    assert_eq!(home.find("project:./scratch/1"), ["main", "sub", "tree"]);
    assert_eq!(home.session("notes")["project"], json!(home.join("notes")));

    fs::remove_dir_all(&elsewhere).unwrap();
    home.forget_catalog();
    assert_eq!(home.ok(&["list"]).matches(" shop ").count(), 3);
    assert_eq!(home.session("tree")["project"], json!(shop));
    assert_eq!(home.json(&["stats"])["by_project"][0]["sessions"], 3);
}

#[test]
fn a_namesake_renames_both_and_a_reused_folder_is_looked_at_again() {
    let (home, hermes) = Home::with_hermes();
    let [ours, theirs, slot] = ["ours/api", "theirs/api", "slot"].map(|path| home.join(path));
    worktree(&ours, &slot);
    hermes.session("a").cwd(&slot).user("Hi").days_old(3);
    home.run(&["list"]).prints(" api ");
    repository(&theirs);
    hermes.session("b").cwd(&theirs).user("Hi");
    home.run(&["list"]).prints(" ours/api ").prints(" theirs/api ");
    assert_eq!(home.find("project:api"), ["a", "b"]);
    assert_eq!(home.find("project:theirs/api"), ["b"]);
    assert_eq!(home.find("project:pi"), NONE);

    worktree(&theirs, &slot);
    hermes.session("c").cwd(&slot).user("Hi");
    assert_eq!(home.session("c")["project"], json!(theirs));
}

#[test]
fn a_git_entry_that_is_broken_or_a_pipe_leaves_the_folder_as_its_project() {
    let (home, hermes) = Home::with_hermes();
    for id in ["junk", "pipe"] {
        fs::create_dir(home.join(id)).unwrap();
        hermes.session(id).cwd(home.join(id)).user("Hi");
    }
    fs::write(home.join("junk/.git"), b"\xff\0").unwrap();
    assert!(home.program("mkfifo").arg("pipe/.git").status().unwrap().success());
    for id in ["junk", "pipe"] {
        assert_eq!(home.session(id)["project"], json!(home.join(id)));
    }
}

#[test]
fn the_trash_knows_projects_and_emptying_it_forgets_their_folders() {
    let (home, hermes) = Home::with_hermes();
    worktree(&home.join("shop"), &home.join("quokka"));
    hermes.session("a").cwd(home.join("quokka")).user("Hi").days_old(3);
    home.apply(&["delete", "a"]);
    assert_eq!(home.json(&["trash", "project:shop"])["total"], 1);
    home.ok(&["trash", "empty", "--yes"]);
    let folders = home.json(&["config"]);
    for name in ["data", "cache"] {
        for file in files_under(Path::new(folders[name].as_str().unwrap())) {
            let bytes = fs::read(&file).unwrap();
            assert!(!String::from_utf8_lossy(&bytes).contains("quokka"), "{}", file.display());
        }
    }
}

/// The two records of a `git commit` that printed this hash.
fn committing(hash: &str) -> [serde_json::Value; 2] {
    let input = json!({"command": "git commit -m 'Fire it'"});
    let call = json!({"type": "tool_use", "id": "t", "name": "Bash", "input": input});
    let output = format!("[main {hash}] Fire it\n 1 file changed");
    let result = json!({"type": "tool_result", "tool_use_id": "t", "content": output});
    [
        json!({"type": "assistant", "message": {"role": "assistant", "content": [call]}}),
        json!({"type": "user", "message": {"role": "user", "content": [result]}}),
    ]
}

#[test]
fn a_branch_or_a_commit_finds_its_session() {
    let home = Home::new();
    let [mut maker, mut owner] = [1, 2].map(|number| Chat::begun(&home, number));
    for mut record in committing("1a2b3c4") {
        record["gitBranch"] = json!("feat/Glaze");
        maker.record(record);
    }
    owner.user("What did 1a2b3c4 change?");
    let log = crate::claude::common::Log::new(owner.side("subagents/agent-1.jsonl"));
    for (at, mut record) in committing("9f8e7d6").into_iter().enumerate() {
        record["uuid"] = json!(format!("sub-{at}"));
        record["parentUuid"] = json!(at.checked_sub(1).map(|at| format!("sub-{at}")));
        record["isSidechain"] = json!(true);
        log.add(&record);
    }
    for query in ["branch:feat/glaze", "commit:1a2b", "commit:1A2B3C4D5E6F", "commit:1a2b3c4"] {
        assert_eq!(home.find(query), [maker.id.as_str()], "{query}");
    }
    assert_eq!(home.find("commit:9f8e7d6c5b"), [owner.id.as_str()]);
    assert_eq!(home.find("commit:1a2b3c5 OR branch:feat"), NONE);
    home.run(&["list", "commit:main"]).exits(2).mentions("hash");
}

#[test]
fn codexs_remote_tells_which_of_two_namesakes_a_removed_worktree_was_of() {
    let (home, codex) = crate::codex::fixture::home();
    for owner in ["ours", "theirs"] {
        let root = home.join(&format!("{owner}/api"));
        repository(&root);
        let config = format!("[remote \"origin\"]\n\turl = git@example.org:{owner}/api.git\n");
        fs::write(root.join(".git/config"), config).unwrap();
        Chat::filed(&home, owner.len() as u32, root.to_str().unwrap()).user("Hi");
    }
    let meta = json!({
        "cwd": home.join(".codex/worktrees/8b11/api"),
        "git": {"repository_url": "https://example.org/theirs/api"},
    });
    let id = "01900000-0000-7000-8000-000000000001";
    codex.thread(id, None, meta, &["Hi", "Hello"]);
    assert_eq!(home.session(id)["project"], json!(home.join("theirs/api")));
}
