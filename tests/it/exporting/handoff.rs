//! The three parts of a handoff, where they go, and what they never hold or replace.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};

use super::{entries, read};
use crate::support::hermes::Session;
use crate::support::{Hermes, Home, files_under};

const TALK: [&str; 4] = [
    "Set up a queue for the mailer.",
    "Which broker do you want?",
    "Let's use RabbitMQ for the queue, because we run it already. Never send real mail from staging.",
    "It is wired up.\n\nNext steps:\n- Add retries.",
];

/// A home with the empty session "a", whose workspace is `~/work`.
pub fn begin() -> (Home, Hermes, Session) {
    let (home, hermes) = Home::with_hermes();
    fs::create_dir(home.join("work")).unwrap();
    let session = hermes.session("a").title("Mailer").cwd(home.join("work"));
    (home, hermes, session)
}

pub fn under(router: &str, heading: &str) -> Vec<String> {
    let within = entries(router).into_iter().filter(|(found, _)| found.starts_with(heading));
    within.map(|(_, entry)| entry.to_owned()).collect()
}

pub fn router(home: &Home) -> String {
    read(&home.json(&["handoff", "a"]), "router")
}

fn install_hermes(home: &Home) {
    fs::create_dir(home.join("bin")).unwrap();
    let script = "#!/bin/sh\npwd > ~/started\nprintf '%s\\n' \"$@\" >> ~/started\n";
    fs::write(home.join("bin/hermes"), script).unwrap();
    fs::set_permissions(home.join("bin/hermes"), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_running_session_gives_three_parts_in_its_workspace() {
    let (home, hermes, session) = begin();
    session.chat(&TALK).seconds_old(5);
    let before = hermes.dump();
    let handoff = home.json(&["handoff", "Mailer"]);
    let names = [".gitignore", "a-mailer.router.md", "a-mailer.transcript.md"];
    let expected = names.map(|name| home.join("work/handoffs").join(name));
    assert_eq!(files_under(&home.join("work")), expected);
    assert_eq!(read(&handoff, "transcript"), home.ok(&["export", "a"]));

    let router = read(&handoff, "router");
    let decision = format!("Offer: “{}” [#2] Answer: “{}” [#3] Agent: “It is", TALK[1], TALK[2]);
    assert!(under(&router, "Decisions")[0].starts_with(&decision), "{router}");
    assert!(router.contains("## Rules\nNothing established. Read the user's words in [#1] [#3]."));
    assert!(router.contains("## Links\nNothing found.") && router.contains("Extracted by rule"));
    let [_, router, transcript] = expected.map(|path| path.display().to_string());
    let run = home.run(&["handoff", "a"]).exits(0).warns(&transcript).prints(&router);
    assert_eq!(run.stdout.trim_end(), handoff["prompt"]);
    run.prints("Task: Set up a queue for the mailer. [#1]")
        .prints("Stopped at: “It is wired up.")
        .prints("Next:\n- The agent, under “Next steps”: “Add retries.” [#4]");
    assert_eq!(files_under(&home.join("work")).len(), 3);
    hermes.assert_unchanged(&before);
}

#[test]
fn out_comes_before_the_archive_root_and_that_before_the_workspace() {
    let (mut home, hermes, session) = begin();
    session.chat(&TALK);
    hermes.session("b").cwd(home.join("gone")).chat(&TALK);
    home.run(&["handoff", "b"]).exits(0).warns("has no workspace here");
    assert!(!home.join("gone").exists());

    let config = home.join("config");
    home.set("XDG_CONFIG_HOME", &config);
    let config =
        if cfg!(target_os = "macos") { home.join("Library/Application Support") } else { config };
    fs::create_dir_all(config.join("librarian")).unwrap();
    fs::write(config.join("librarian/config.toml"), "archive_root = \"~/archive\"").unwrap();
    let folder = |handoff: Value| Path::new(handoff["router"].as_str().unwrap()).with_file_name("");
    assert_eq!(folder(home.json(&["handoff", "a"])), home.join("archive"));
    assert_eq!(folder(home.json(&["handoff", "a", "--out", "x/../y"])), home.join("y"));
    assert!(files_under(&home.join("work")).is_empty());
}

#[test]
fn only_the_prompt_writes_nothing_and_says_what_it_lacks() {
    let (home, _, session) = begin();
    session.user("Why is the build slow?");
    home.run(&["handoff", "a", "--only", "prompt"])
        .exits(0)
        .prints("with no reply: “Why is the build slow?” [#1]")
        .prints("Next:\n- Reply to the user's last message")
        .prints("no up-to-date transcript is saved");
    assert!(!home.join("work/handoffs").exists());
    let handoff = home.json(&["handoff", "a", "--only", "transcript", "--out", "out"]);
    assert!(handoff["router"].is_null() && handoff["prompt"].is_null());
    assert_eq!(files_under(&home.join("out")).len(), 1);
}

#[test]
fn an_update_keeps_the_notes_and_adds_what_was_said_since() {
    let (home, _, session) = begin();
    let session = session.chat(&TALK);
    let first = home.json(&["handoff", "a"]);
    let notes = "Ask about quotas.\r\n\r\n## Notes\r\nMore.";
    let as_windows_saves =
        format!("\u{feff}{}{notes}", read(&first, "router").replace('\n', "\r\n"));
    fs::write(first["router"].as_str().unwrap(), as_windows_saves).unwrap();
    session.title("Renamed").chat(&["Scrap RabbitMQ, we'll use SQS for the queue.", "Fine."]);

    let second = home.json(&["handoff", "a", "--only", "router"]);
    assert_eq!((&second["router"], &second["transcript"]), (&first["router"], &Value::Null));
    let router = read(&second, "router");
    assert!(router.ends_with(notes), "{router}");
    assert!(router.contains("“Scrap RabbitMQ, we'll use SQS for the queue.” [#5]"), "{router}");
}

#[test]
fn nothing_of_the_users_is_replaced() {
    let (home, _, session) = begin();
    session.chat(&TALK);
    let first = home.json(&["handoff", "a"]);
    let ours = files_under(&home.join("work"));
    let edited =
        ours.iter().map(|path| format!("Mine\n{}My note\n", fs::read_to_string(path).unwrap()));
    let edited: Vec<_> = edited.collect();
    ours.iter().zip(&edited).for_each(|(path, text)| fs::write(path, text).unwrap());

    let second = home.run(&["--json", "handoff", "a"]).exits(0).warns("edited outside").json();
    assert!(second["router"] != first["router"] && second["transcript"] != first["transcript"]);
    assert!(read(&second, "router").ends_with("My note\n"));
    assert!(
        ours.iter().zip(&edited).all(|(path, text)| fs::read_to_string(path).unwrap() == *text)
    );
}

#[test]
fn tool_calls_give_files_commits_tests_and_to_dos() {
    let (home, _, session) = begin();
    fs::write(home.join("work/kept.rs"), "12345").unwrap();
    let item = |id, content, status| json!({"id": id, "content": content, "status": status});
    let list = [item("1", "Write it", "in_progress"), item("2", "Ship it", "pending")];
    let tests = "test result: ok. 7 passed; 0 failed\ntest result: ok. 0 passed; 0 failed";
    session
        .user("Go.")
        .tool("read_file", json!({"path": "read.rs"}), "text")
        .tool("patch", json!({"path": "kept.rs", "new_string": "x"}), "{}")
        .tool("write_file", json!({"path": "refused.rs", "content": ""}), r#"{"error": "No"}"#)
        .tool("terminal", json!({"command": "echo 1 > ~/lost.txt"}), "")
        .tool(
            "terminal",
            json!({"command": "cargo test"}),
            "test result: FAILED. 6 passed; 1 failed",
        )
        .tool("terminal", json!({"command": "git commit -m Try"}), "nothing to commit")
        .tool("todo", json!({"todos": list}), "")
        .chat(&["And?"])
        .tool("terminal", json!({"command": "cargo test"}), tests)
        .tool(
            "terminal",
            json!({"command": "git commit -m Fix"}),
            "[main (root-commit) 12ab34c] Fix",
        )
        .tool("todo", json!({"merge": true, "todos": [{"id": "1", "status": "completed"}]}), "")
        .tool(
            "todo",
            json!({"merge": true, "todos": [item("7", "Tell support", "in_progress")]}),
            "",
        )
        .assistant("There.");
    let router = router(&home);
    let files = under(&router, "Deliverables");
    assert!(files[0].starts_with(&format!("`{}` (missing", home.join("lost.txt").display())));
    assert_eq!(
        files[1..],
        [format!("`{}` (exists, 5 B) [#1]", home.join("work/kept.rs").display())]
    );
    let passed = "Tests: `cargo test`: test result: ok. 7 passed; 0 failed [#3]";
    assert_eq!(
        under(&router, "Checkpoints"),
        ["Commit 12ab34c: Fix [#3]", passed, "Done: Write it [#3]"]
    );
    assert!(under(&router, "Progress").contains(&"In progress: Tell support [#3]".into()));
    assert_eq!(under(&router, "Open"), ["To do: Ship it [#3]"]);
}

#[test]
fn paths_are_absolute_and_credentials_stay_out() {
    let (home, _, session) = begin();
    fs::write(home.join("work/app.toml"), "").unwrap();
    let key = format!("ghp_{}", "Zq7x".repeat(9));
    let padding = "word ".repeat(53);
    session
        .title(&format!("Deploy {key}"))
        .user(&format!("{padding}{key}"))
        .user(&format!("Never edit ~/.ssh/config and/or app.toml. Always log in with {key}."))
        .user("记得别改~/笔记/a.md里的内容。 See https://me:Zq7xZq7x@example.com/wiki")
        .tool("terminal", json!({"command": format!("TOKEN={key} pytest")}), "1 passed")
        .tool(
            "todo",
            json!({"todos": [{"content": format!("Revoke {key}"), "status": "pending"}]}),
            "",
        )
        .assistant(&format!("Next I'll rotate {key}."));
    let handoff = home.run(&["--json", "handoff", "a"]).warns("--redact masks them").json();
    assert!(read(&handoff, "transcript").contains(&key));
    let base = home.path().display();
    for text in [read(&handoff, "router"), handoff["prompt"].as_str().unwrap().into()] {
        assert!(
            !text.to_lowercase().contains("zq7x") && !text.contains("ghp_") && !text.contains('~'),
            "{text}"
        );
        assert!(text.contains(&format!("{base}/笔记/a.md里")), "{text}");
    }
    let router = read(&handoff, "router");
    assert!(
        router.contains(&format!("{base}/.ssh/config and/or {base}/work/app.toml.")),
        "{router}"
    );
}

#[test]
fn citations_match_the_transcript_whatever_is_left_out() {
    let (home, _, session) = begin();
    let long = "A reply that is long enough to be dropped when it comes for a second time, as it does here.";
    let talk = ["Always use tabs.", "Yes.", "Why?", long, "Why?", long, "Never force-push."];
    session.chat(&talk).compact(0, 5);
    let handoff = home.json(&["handoff", "a", "--active-only"]);
    let progress = under(&read(&handoff, "router"), "Progress").join("\n");
    assert!(progress.contains("“Never force-push.” [#7]") && progress.contains("here.” [#4]"));
    assert!(!progress.contains("tabs") && !progress.contains("[#6]"), "{progress}");
    let transcript = read(&handoff, "transcript");
    assert!(transcript.split("## User 7").nth(1).unwrap().contains("Never force-push."));
    assert!(!transcript.contains("## Assistant 6"));
}

#[test]
fn a_long_session_gets_a_bounded_router_that_says_so() {
    let (home, hermes, session) = begin();
    session.chat(&TALK);
    hermes.sql(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
         INSERT INTO messages (session_id, role, content, timestamp)
         SELECT 'a', 'user', 'Never restart worker ' || i || ' <b>by hand</b>.', 1e9 + i FROM n",
    );
    let handoff = home.json(&["handoff", "a"]);
    let router = read(&handoff, "router");
    assert!(router.len() <= 20_000 && router.contains("- Left out for length: 1"), "{router}");
    assert!(router.contains("RabbitMQ") && !router.contains("<b>"));
    assert!(handoff["prompt"].as_str().unwrap().len() < 2000);
}

#[test]
fn with_no_name_it_takes_this_terminals_session_and_never_guesses() {
    let (mut home, hermes, session) = begin();
    session.chat(&TALK);
    install_hermes(&home);
    home.set("TMUX_PANE", "%7");
    home.run(&["handoff"]).exits(1).warns("not known").warns("@session:default/a  Mailer");
    assert!(files_under(&home.join("work")).is_empty());
    home.ok(&["resume", "Mailer"]);
    hermes.session("newer").user("Something else");
    home.run(&["handoff"]).exits(0).prints("Set up a queue");
    home.run(&["handoff", "nobody"]).exits(1);
    hermes.session("empty");
    home.run(&["handoff", "empty"]).exits(1).warns("no messages");
}

#[test]
fn to_starts_the_agent_in_the_workspace_on_the_prompt() {
    let (home, _, session) = begin();
    session.chat(&TALK);
    home.run(&["handoff", "a", "--to", "hermes"]).exits(1).warns("PATH");
    home.run(&["handoff", "a", "--to", "nobody"]).exits(2).warns("hermes, claude");
    home.run(&["handoff", "a", "--to", "hermes", "--only", "router"]).exits(2);
    assert!(files_under(&home.join("work")).is_empty());
    install_hermes(&home);
    let prompt = home.ok(&["handoff", "a", "--to", "hermes"]);
    let started = fs::read_to_string(home.join("started")).unwrap();
    assert!(started.starts_with(home.join("work").to_str().unwrap()) && started.ends_with(&prompt));
    assert!(prompt.contains("Task:"));
}

#[test]
fn a_successor_is_not_sent_to_a_missing_folder_or_a_parked_session_unawares() {
    let (mut home, hermes, session) = begin();
    session.chat(&TALK);
    let prompt = || home.ok(&["handoff", "a", "--only", "prompt"]);
    assert!(!prompt().contains("no such folder"));
    fs::remove_dir(home.join("work")).unwrap();
    assert!(prompt().contains("work (no such folder now)"));
    hermes.session("b").title("Later").chat(&["Reply with exactly PARKED.", "PARKED"]);
    home.run(&["handoff", "b"]).exits(1).warns("is parked");
    home.set("PATH", home.join("nothing"));
    home.run(&["handoff", "a", "--to", "hermes"]).exits(1).warns("leave out --to");
}
