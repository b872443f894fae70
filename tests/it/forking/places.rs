//! Where a fork comes from and where it goes: stores, folders and titles.

use std::fs;

use super::{fork, said, two_agents};
use crate::claude::Chat;
use crate::claude::common::write;
use crate::support::{Hermes, NONE};

#[test]
fn it_keeps_the_label_unless_the_agent_needs_another_title() {
    let (home, hermes) = two_agents();
    hermes.session("a").chat(&["Count the ferry stops", "Seven."]);
    let label = home.session("a")["label"].take();
    assert_eq!(fork(&home, "a", "claude", &[])["title"], label);
    hermes.session("b").title("Glaze").chat(&["Which one?", "Celadon."]);
    for _ in 0..2 {
        assert_eq!(fork(&home, "b", "claude", &[])["title"], "Glaze");
    }
    let mut chat = Chat::begun(&home, 1);
    chat.title("Kiln");
    let titles = [(); 2].map(|()| fork(&home, &chat.id, "hermes", &[])["title"].take());
    assert_eq!(titles, ["Kiln", "Kiln (fork)"]);
    home.run(&["fork", &chat.id, "--to", "hermes", "--title", "Kiln"])
        .exits(1)
        .warns("choose another");
    chat.title(&"long ".repeat(30));
    assert!(fork(&home, &chat.id, "hermes", &[])["title"].as_str().unwrap().ends_with("long…"));
}

#[test]
fn its_own_agent_makes_the_usual_fork_and_an_absent_one_is_refused() {
    let (home, hermes) = two_agents();
    hermes
        .session("a")
        .title("Disk")
        .user("Full?")
        .tool("terminal", "df".into(), "90%")
        .assistant("No.");
    let own = fork(&home, "a", "hermes", &[]);
    assert_eq!(own["title"], "Disk (fork)");
    assert_eq!(home.calls(own["ref"].as_str().unwrap(), &["name"]).len(), 1);
    home.run(&["fork", "a", "--to", "codex"]).warns("run the agent once");
    home.run(&["fork", "a", "--to", "nobody"]).exits(2).warns("use one of hermes");
    home.run(&["fork", "a", "--to", "claude@none"]).exits(2).warns("hermes/default, claude");
    assert!(!home.join(".codex").exists());
}

#[test]
fn other_profiles_and_added_homes_are_read_and_only_written_where_that_is_allowed() {
    let (home, hermes) = two_agents();
    let work = Hermes::create(&home.join(".hermes/profiles/work"));
    work.session("w").title("Rota").chat(&["Who is on call?", "Ana."]);
    for folder in ["spare", "old"] {
        fs::create_dir_all(home.join(folder).join("projects")).unwrap();
    }
    let config = "[[homes]]\nagent = 'claude'\npath = '~/spare'\nname = 'spare'\nread_only = false\n\
        [[homes]]\nagent = 'claude'\npath = '~/old'\nname = 'old'\nread_only = true\n";
    write(&home.join(".config/librarian/config.toml"), config);

    let spare = fork(&home, "@session:work/w", "claude@spare", &[]);
    let name = spare["ref"].as_str().unwrap();
    assert!(name.starts_with("claude@spare:") && spare["parent"] == "@session:work/w", "{spare}");
    home.run(&["fork", name, "--to", "claude@old"]).exits(1).warns("read-only");
    home.run(&["fork", name, "--to", "hermes/work"]).exits(1).warns("-p work");
    assert_eq!(hermes.ids(), NONE);
    home.ok(&["-p", "work", "fork", name, "--to", "hermes"]);
    // Its own store cannot be written from here, so the fork goes to the one that can.
    assert_eq!(
        said(&home, &fork(&home, "@session:work/w", "hermes", &[])),
        ["Who is on call?", "Ana."]
    );
    assert_eq!((hermes.ids().len(), work.ids().len()), (1, 2));
}

#[test]
fn a_session_that_only_the_vault_has_is_forked_and_stays_there() {
    let (home, _hermes) = two_agents();
    let chat = Chat::begun(&home, 1);
    home.ok(&["vault", "on"]);
    fs::remove_file(&chat.log.path).unwrap();
    let made = fork(&home, &chat.id, "hermes", &[]);
    assert_eq!(said(&home, &made), ["How hot is the kiln?", "About 1220 C."]);
    assert_eq!(home.list("is:vaulted"), [chat.id]);
}

#[test]
fn a_folder_that_is_gone_is_kept_and_one_that_was_not_recorded_is_this_one() {
    let (home, hermes) = two_agents();
    // Gemini CLI has no project for either yet.
    fs::create_dir_all(home.join(".gemini/tmp")).unwrap();
    let (chat, _) = (Chat::begun(&home, 1), hermes.session("a").chat(&["Hello", "Hi."]));
    for (original, note, cwd) in [
        (&*chat.id, "/work/app is not there", "/work/app"),
        ("a", "names no folder", home.path().to_str().unwrap()),
    ] {
        let run = home.run(&["--json", "fork", original, "--to", "gemini"]).exits(0).warns(note);
        assert_eq!(run.json()["session"]["cwd"], cwd);
    }
}

#[test]
fn it_keeps_the_git_branch() {
    let home = crate::copilot::fixture::home();
    let codex = crate::codex::fixture::Codex::create(&home.join(".codex"));
    codex.sql("ALTER TABLE threads ADD git_branch TEXT");
    fs::create_dir_all(home.join(".qwen/projects")).unwrap();
    write(&home.join(".claude/settings.json"), "{}");
    let _hermes = Hermes::create(&home.join(".hermes"));
    let original = crate::copilot::fixture::Chat::new(&home, 1, "", &["Hello", "Hi."]);
    let mut name = original.id.clone();
    // Each agent's fork into itself follows the one into it.
    for agent in ["codex", "qwen", "copilot", "claude", "hermes"].iter().flat_map(|&it| [it; 2]) {
        let made = fork(&home, &name, agent, &[]);
        assert_eq!(made["branch"], "main", "{agent}");
        name = made["ref"].as_str().unwrap().into();
    }
    assert_eq!(codex.count("threads WHERE git_branch = 'main'"), 2);
    assert!(fork(&home, &original.id, "hermes", &["--at", "1"])["branch"].is_null());
}

#[test]
fn a_plan_that_was_edited_to_hold_one_is_blocked() {
    let (home, hermes) = two_agents();
    hermes.session("a").chat(&["Hello", "Hi."]);
    home.ok(&["--plan", "plan.json", "split", "a", "topic"]);
    let plan = fs::read_to_string(home.join("plan.json")).unwrap();
    fs::write(home.join("plan.json"), plan.replace("\"fork\"", "\"carry\"")).unwrap();
    home.run(&["--plan", "plan.json", "commit", "--dry-run"]).prints("cannot be staged");
}
