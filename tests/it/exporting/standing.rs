//! How things stood when a session ended: its paths, branch and files, and the last request.

use std::fs;

use serde_json::json;

use super::handoff::{begin, router, under};
use super::router::{edit, prompt, run};
use crate::support::hermes::Session;

pub fn commit(session: Session) -> Session {
    run(session, "git commit -am 'Log the relay'", "[main 12ab34c] Log the relay")
}

#[test]
fn a_path_is_quoted_as_it_was_said_unless_its_meaning_is_proved() {
    let (home, _, session) = begin();
    fs::write(home.join(".mailrc"), "").unwrap();
    let request = "Put the relay in ~/.mailrc and ./relay.conf";
    edit(session.cwd("/home/elsewhere/mail").user(request), "~/.mailrc").assistant("It is there.");
    assert!(prompt(&home).contains(&format!("Task: {request} [#1]")), "{}", prompt(&home));
    let file = "`~/.mailrc` (unchecked: the session's home is unknown) [#2]";
    assert_eq!(under(&router(&home), "Deliverables"), [file]);
}

#[test]
fn the_branch_is_the_last_that_git_named_in_the_workspace() {
    let (home, hermes, session) = begin();
    let switched = |name: &str| format!("Switched to a new branch '{name}'");
    let session = run(session.user("Add a relay."), "bin/start relay", &switched("relay"));
    let session = run(session, "cd /srv/other && git switch -c other", &switched("other"));
    run(session, "cat old.log", &switched("old")).assistant("It has a branch.");
    hermes.sql("UPDATE sessions SET git_branch = 'main'");
    let branch = "Branch: relay, when Git last named it [#2]; the agent recorded main\n";
    assert!(prompt(&home).contains(branch) && router(&home).contains(branch), "{}", prompt(&home));
}

#[test]
fn a_file_that_the_session_deleted_is_no_deliverable() {
    let (home, _, session) = begin();
    fs::write(home.join("work/back.md"), "").unwrap();
    let files = ["drafts/a.md", "b.md", "back.md", "kept.md", "patched.md"];
    let session = files.into_iter().fold(session.user("Draft the notice."), edit);
    let session = run(session, "rm -rf drafts/ ./b.md back.md && git rm --cached kept.md", "");
    let patch = "*** Begin Patch\n*** Delete File: patched.md\n*** End Patch";
    session.tool("patch", json!({ "patch": patch }), "{}").assistant("It is drafted.");
    let files = under(&router(&home), "Deliverables");
    assert!(files.len() == 2 && files[0].contains("back.md") && files[1].contains("kept.md"));
}

#[test]
fn a_commit_does_not_hide_the_last_complaint_or_the_end_of_the_reply() {
    let (home, _, session) = begin();
    let session = session.chat(&["Build a relay.", "It is built.", "The relay drops mail."]);
    let points = "- Another step of the relay writes a line to the log\n".repeat(20);
    let reply = format!("I added logging.\n{points}- The cause is not found");
    let session = edit(session, "relay.rs").assistant(&reply);
    commit(session.user("commit this")).assistant("Committed as 12ab34c.");
    let prompt = prompt(&home);
    let start = "Last request: “The relay drops mail.” [#3]\nReply: “I added logging.";
    let end = "… • The cause is not found” [#4]\nStopped at: “Committed as 12ab34c.” [#6]";
    assert!(prompt.contains(start) && prompt.contains(end), "{prompt}");
}

#[test]
fn a_plan_is_followed_by_what_the_agent_last_said_of_the_work() {
    let (home, _, session) = begin();
    let plan =
        "Implement the following plan:\n# Retry mail\nMail is lost.\n### 1. Queue it\n### 2. Alert";
    let remark = "The queue is in place and drains well. ".repeat(12) + "\n\nI left the alert out.";
    let session = edit(session.user(plan).assistant(&remark), "queue.rs");
    commit(session.user("commit")).assistant("Committed.");
    let said = "I left the alert out.” [#2]";
    assert!(prompt(&home).contains(said) && router(&home).contains(said), "{}", router(&home));
}

#[test]
fn a_question_does_not_hide_the_last_report_or_that_nothing_was_committed() {
    let (home, hermes, session) = begin();
    let session = edit(session.user("Build a relay."), "relay.rs");
    session.assistant("It lacks TLS.").chat(&["Which port has it?", "It has port 25."]);
    hermes.sql("UPDATE sessions SET git_branch = 'main'");
    let expected = "Last report of changes: “It lacks TLS.” [#2]\n\
        Last request: “Which port has it?” [#3]\nStopped at: “It has port 25.” [#4]\n\
        No commit is recorded after the change to 1 file.";
    assert!(prompt(&home).contains(expected), "{}", prompt(&home));
}

#[test]
fn an_answer_is_not_the_last_request_and_a_last_remark_is_quoted_once() {
    let (home, _, session) = begin();
    let answer = json!({"question": "Which port?", "user_response": "The submission port"});
    let session = session.chat(&["Build a relay.", "It is built.", "Move the relay."]);
    let remark = "The port is taken. ".to_owned() + &"Another program holds it. ".repeat(20);
    edit(session.tool("clarify", json!({}), &answer.to_string()).assistant(&remark), "relay.rs");
    assert!(prompt(&home).contains("Last request: “Move the relay.” [#3]"), "{}", prompt(&home));
    assert_eq!(router(&home).matches("The port is taken.").count(), 1);
}

#[test]
fn a_decision_is_quoted_with_what_the_user_said_next() {
    let options = "1. Exim\n2. Postfix\nWhich do you prefer?";
    for decided in [&[options, "the first one", "Installing Exim."][..], &["Decision: use Exim."]] {
        let (home, _, session) = begin();
        let taken_back = ["ok", "It is under way.", "stop, we need Postfix", "It is Postfix now."];
        session.chat(&[&["Pick a relay."], decided, &taken_back].concat());
        let decisions = under(&router(&home), "Decisions");
        let is_qualified = |it: &String| it.contains("next said: “stop, we need Postfix” [#");
        assert!(!decisions.is_empty() && decisions.iter().all(is_qualified), "{decisions:?}");
    }
}

#[test]
fn printed_figures_are_neither_rules_nor_decisions() {
    let (home, _, session) = begin();
    let pasted = "Mend the report:\r\n\r\nRules:\r\n- max-len: 9 warnings\r\n- semi: 1 error\r\n\
        - Keep 2 spaces\r\nResolution: 800x600\r\n";
    session.chat(&[pasted, "It is mended."]);
    let router = router(&home);
    assert_eq!(under(&router, "Rules"), ["The user, under “Rules”: “Keep 2 spaces” [#1]"]);
    assert!(under(&router, "Decisions").is_empty(), "{router}");
}

#[test]
fn what_was_turned_down_is_no_task_and_nothing_is_no_next_step() {
    let (home, _, session) = begin();
    let plan =
        "Implement the following plan:\n# Retry mail\n## Turned down\n- Exim\n## Steps\n- Queue";
    let report = "Mail is queued.\n\n## Next steps\nNothing left, it works.";
    session.chat(&[plan, report, "Thanks, the bus is coming", "Have a safe ride."]);
    let prompt = prompt(&home);
    assert!(prompt.contains("Task: Retry mail [#1]"), "{prompt}");
    assert!(prompt.contains("Stopped at: “Mail is queued."), "{prompt}");
    assert!(!prompt.contains("\nNext") && !prompt.contains("the bus"), "{prompt}");
}
