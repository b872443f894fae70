//! Which exchanges are decisions and rules, and what a router does not quote.

use serde_json::json;

use super::handoff::{begin, router, under};
use super::router::{edit, prompt, run};
use super::standing::commit;
use crate::support::hermes::Session;

fn refuse(session: Session, command: &str, words: &str) -> Session {
    let error = format!(
        "BLOCKED: Command denied by user. Reason given by the user: \"{words}\". The user has NOT consented."
    );
    run(session, command, &json!({ "error": error }).to_string())
}

#[test]
fn words_that_stopped_a_command_for_good_are_a_rule() {
    let (home, _, session) = begin();
    let session = refuse(session.user("Set up the mailer."), "npm install", "use pnpm");
    let session = refuse(run(session, "pnpm install", ""), "make spool", "back up the spool first");
    let session = run(run(session, "cp -r spool old", ""), "make spool 2>&1", "");
    let session = refuse(session, "make mail", "what would that send?");
    run(session, "cat Makefile", "").assistant("It sends a sample.");
    let rule = "The user did not allow `npm install`, and said: “use pnpm” [#2]";
    let router = router(&home);
    assert_eq!(under(&router, "Rules"), [rule]);
    assert!(under(&router, "Decisions").is_empty() && router.contains("back up the spool"));
    assert!(prompt(&home).contains(&format!("Rules to keep:\n- {rule}")));
}

#[test]
fn housekeeping_is_no_decision_and_a_commit_is_told_once() {
    let (home, _, session) = begin();
    let session = edit(session.user("Build a relay."), "relay.rs");
    let session = session.chat(&["Wait, I must pull.", "I'll wait for the pull.", "ok, go on"]);
    let session = refuse(edit(session, "relay.rs"), "make slow", "commit");
    commit(session).assistant("Committed as 12ab34c.");
    let router = router(&home);
    assert!(under(&router, "Decisions").is_empty() && under(&router, "Rules").is_empty());
    assert!(!router.contains("“commit”") && !router.contains("Committed as"), "{router}");
    assert_eq!(
        under(&router, "Checkpoints")[0],
        "Not allowed, and not run since: `make slow` [#5]"
    );
}

#[test]
fn a_request_about_something_else_answers_no_question() {
    let (home, _, session) = begin();
    let offer = "The relay works. Shall I tidy the spool?";
    session.chat(&["Build a relay.", offer, "The footer needs our address", "It has it now."]);
    assert!(under(&router(&home), "Decisions").is_empty());
}

#[test]
fn a_decision_quotes_its_result_once_and_points_to_what_came_later() {
    let (home, _, session) = begin();
    let offer = "The relay works. Shall I tidy the spool?";
    let report = "The spool is empty. ".to_owned() + &"One more folder went. ".repeat(30);
    session.chat(&["Build a relay.", offer, "yes, all of it", &report]).user("Restore the drafts.");
    let router = router(&home);
    assert!(under(&router, "Decisions")[0].contains("Answer: “yes, all of it” [#3]"));
    assert_eq!(router.matches("The spool is empty.").count(), 1);
    assert!(router.contains("Oldest first. Later messages may revise these: [#5]."), "{router}");
}

#[test]
fn a_long_session_drops_the_questions_that_work_has_overtaken() {
    let (home, _, session) = begin();
    let mut session = session.chat(&["Build a relay.", "It is built."]);
    for port in 1..5 {
        session = session.chat(&[&format!("Is port {port} open?"), "That port is closed."]);
    }
    let session = session.chat(&["Mail must leave by TLS.", "That needs a certificate."]);
    edit(session.user("Add the certificate."), "relay.pem").assistant("It is in place.");
    let progress = under(&router(&home), "Progress").join("\n");
    assert!(!progress.contains("port") && progress.contains("“Mail must leave by TLS.”"));
}

#[test]
fn a_lettered_point_keeps_its_words() {
    let (home, _, session) = begin();
    let details = "- A detail that takes up a good deal of the room\n".repeat(20);
    let reply = format!("It is built.\n**A. Queue** (new)\n{details}**B. Alert** (new)\n{details}");
    session.chat(&["Build a relay.", &reply]);
    assert!(prompt(&home).contains("B. Alert (new)"), "{}", prompt(&home));
}

#[test]
fn a_summarys_note_of_one_edit_is_no_lesson() {
    let (home, _, session) = begin();
    let summary = "[CONTEXT COMPACTION — REFERENCE ONLY] Do not act on this.\n## Errors\n\
        - Lint: `send()` became `let _ = send()`\n- The host drops mail that has no `Date`.";
    session.chat(&["Send the mail.", "It is sent.", summary, "The rest is sent too."]);
    let lessons = under(&router(&home), "Lessons");
    assert!(lessons.len() == 1 && lessons[0].contains("drops mail"), "{lessons:?}");
}
