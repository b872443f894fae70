//! Claude Code itself lists and resumes what we changed.

use serde_json::json;

use super::Chat;
use super::common::{Provider, fork, id, resumed, write};
use crate::support::pty::Pty;
use crate::support::{Home, Run};

fn start() -> (Home, Provider) {
    let mut home = Home::new();
    let provider = Provider::start(&mut home);
    home.set("ANTHROPIC_BASE_URL", &provider.url);
    home.set("ANTHROPIC_API_KEY", "made-up-key");
    home.set("DISABLE_AUTOUPDATER", "1");
    home.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    let state = json!({
        "hasCompletedOnboarding": true, "theme": "dark",
        "customApiKeyResponses": {"approved": ["made-up-key"], "rejected": []},
        "projects": {home.path().to_str().unwrap(): {"hasTrustDialogAccepted": true}},
    });
    write(&home.join(".claude.json"), state.to_string());
    (home, provider)
}

fn claude(home: &Home, arguments: &[&str]) -> Run {
    Run::of(home.program("claude").args(arguments))
}

fn picker(home: &Home) -> Pty {
    Pty::run(home.program("claude").arg("--resume"), 120, 40)
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn it_resumes_a_session_that_was_renamed_archived_deleted_restored_and_forked() {
    let ((home, provider), id) = (start(), id(1));
    claude(&home, &["-p", "apples", "--session-id", &id]).exits(0);
    assert_eq!(home.said(&id), ["apples", "Noted: apples"]);
    home.apply(&["rename", &id, "Orchard"]);
    home.apply(&["archive", &id]);
    home.apply(&["delete", "--force", &id]);
    claude(&home, &["-p", "lost", "--resume", &id]).exits(1);
    home.undo();
    claude(&home, &["-p", "pears", "--resume", "Orchard"]).exits(0);
    assert_eq!(provider.heard(["Noted: apples"]), [1]);
    assert_eq!(home.list("pears"), [id.as_str()]);

    let made = fork(&home, &id, &["--at", "2", "--focus", "cider", "--title", "Press"]);
    picker(&home).wait_for("Press");
    Run::of(&mut resumed(&home, "Press", &["-p", "plums"])).exits(0);
    assert_eq!(provider.heard(["Noted: apples", "pears", "on this: cider"]), [1, 0, 1]);
    assert_eq!((home.said(&made).len(), home.said(&id).len()), (5, 4));
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn it_lists_and_opens_a_parked_session_which_is_then_live() {
    let (home, provider) = start();
    std::fs::create_dir(home.join(".claude")).unwrap();
    home.ok(&["park", "--agent", "claude", "Someday"]);
    home.apply(&["rename", "Someday", "Tomorrow"]);
    picker(&home).wait_for("Tomorrow");
    home.undo();
    let mut window = picker(&home);
    window.wait_for("Someday").send("\r").wait_for("shift+tab");
    window.send("quinces").wait_for("quinces").send("\r").wait_for("Noted: quinces");
    home.ok(&["delete", "--force", "Someday"]);
    home.try_commit().exits(1).mentions("open in Claude Code");

    home.ok(&["park", "--agent", "claude", "--ack", "Acknowledged"]);
    assert_eq!(provider.last_turn()["tools"], json!([]));
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn its_picker_shows_the_generated_title_again_after_an_undo() {
    let (home, _provider) = start();
    let mut chat = Chat::filed(&home, 1, home.path().to_str().unwrap());
    chat.user("apples").log.add(&json!({"type": "ai-title", "aiTitle": "Generated"}));
    home.apply(&["rename", &chat.id, "Given"]);
    picker(&home).wait_for("Given");
    home.undo();
    picker(&home).wait_for("Generated");
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn it_opens_a_session_whose_folder_has_moved() {
    let (home, _provider) = start();
    let mut chat = Chat::filed(&home, 1, "/gone");
    chat.user("said before the move").cwd = home.path().display().to_string();
    chat.user("said after it");
    Pty::run(&resumed(&home, &chat.id, &[]), 120, 40).wait_for("said before the move");
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn it_resumes_a_session_that_was_begun_anew_and_joined_to_its_copy() {
    let ((home, provider), id) = (start(), id(1));
    claude(&home, &["-p", "apples", "--session-id", &id]).exits(0);
    home.apply(&["delete", "--force", &id]);
    claude(&home, &["-p", "pears", "--session-id", &id]).exits(0);
    home.undo();
    claude(&home, &["-p", "plums", "--resume", &id]).exits(0);
    assert_eq!(provider.heard(["Noted: apples", "Noted: pears"]), [1, 1]);
    assert_eq!(home.said(&id).len(), 6);
}
