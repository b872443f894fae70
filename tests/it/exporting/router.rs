//! What a router and its prompt claim, and what they leave to the reader.

use serde_json::json;

use super::handoff::{begin, router, under};
use super::read;
use crate::claude::Chat;
use crate::support::Home;
use crate::support::hermes::Session;

pub fn prompt(home: &Home) -> String {
    home.ok(&["handoff", "a", "--only", "prompt"])
}

pub fn run(session: Session, command: &str, output: &str) -> Session {
    session.tool("terminal", json!({ "command": command }), output)
}

pub fn edit(session: Session, path: &str) -> Session {
    session.tool("patch", json!({"path": path, "new_string": "x"}), "{}")
}

#[track_caller]
fn assert_claims_nothing(home: &Home) {
    let prompt = prompt(home);
    let claims = ["\nNext", "\nStill open", "\nRules to keep"];
    assert!(!claims.iter().any(|heading| prompt.contains(heading)), "{prompt}");
    assert!(prompt.contains("Could not establish: the next step."), "{prompt}");
}

#[test]
fn pasted_output_and_complaints_are_no_rules_and_the_words_beside_them_stay() {
    let (home, _, session) = begin();
    let pasted = "The page cannot be opened.\n\nFAILED tests/test_mail.py::test_relay - must never \
        exceed v2.1\n1 failed, 4 passed\n\nAlways use the staging relay.";
    session.chat(&["Mend the mailer.", "It is mended.", pasted, "The port was closed."]);
    let router = router(&home);
    assert!(["Rules", "Decisions", "Versions"].iter().all(|it| under(&router, it).is_empty()));
    let own = "User: “The page cannot be opened. Always use the staging relay.” [#3]";
    assert!(router.contains(own) && !router.contains("exceed"), "{router}");
    assert_claims_nothing(&home);
}

#[test]
fn what_the_user_lists_as_constraints_are_rules() {
    let (home, _, session) = begin();
    let request =
        "Build the mailer.\n\nScope & constraints:\n- No new crates.\n\nFirewall rules:\n- Port 25";
    session.chat(&[request, "It is built."]);
    let rule = "The user, under “Scope & constraints”: “No new crates.” [#1]";
    assert_eq!(under(&router(&home), "Rules"), [rule]);
    assert!(prompt(&home).contains(&format!("Rules to keep:\n- {rule}")));
}

#[test]
fn what_was_open_and_later_done_is_not_open() {
    let (home, _, session) = begin();
    let list = json!({"todos": [{"content": "Mend the relay", "status": "in_progress"}]});
    let session = session.user("Mend the relay.").tool("todo", list, "");
    let session = run(session, "pytest tests/relay.py -v", "1 failed in 1s");
    let session =
        session.assistant("Still failing. I'll mend the port.\n\nNext steps:\n- The port");
    let session = run(edit(session, "relay.py"), "pytest", "9 passed in 2s");
    session.assistant("The port is right now.");
    assert_eq!(under(&router(&home), "Checkpoints"), ["Tests: `pytest`: 9 passed in 2s [#3]"]);
    assert_claims_nothing(&home);
}

#[test]
fn a_failure_stays_open_though_another_test_passes() {
    let (home, _, session) = begin();
    let output = "ok  \tmail/a\t1s\nFAIL\tmail/relay\t1s\nok  \tmail/z\t1s\n";
    let session = run(session.user("Check the mailer."), "go test ./...", output);
    run(session, "go test ./a", "ok  \tmail/a\t1s").assistant("All is well.");
    let open =
        "Still open:\n- Failed when last run: `go test ./...`: FAIL mail/relay; 2 packages ok";
    assert!(prompt(&home).contains(open), "{}", prompt(&home));
}

#[test]
fn a_choice_is_quoted_as_its_whole_exchange() {
    let (home, _, session) = begin();
    let offer = "I'd switch to SQS, but that would lose jobs. Safer: a second worker now.";
    let options = "Two ways to retry:\n1. At once\n2. With a delay";
    session
        .chat(&["The queue is slow.", offer, "ok do that", "Done, there are two workers."])
        .chat(&["How should failed mail be retried?", options, "the second one", "It waits 5 s."]);
    let expected = [
        format!(
            "Offer: “{offer}” [#2] Answer: “ok do that” [#3] Agent: “Done, there are two workers.” [#4] \
             The user next said: “How should failed mail be retried?” [#5]"
        ),
        "Offer: “Two ways to retry: 1. At once 2. With a delay” [#6] Answer: “the second one”, \
         which names “With a delay” [#7] Agent: “It waits 5 s.” [#8]"
            .into(),
    ];
    assert_eq!(under(&router(&home), "Decisions"), expected);
    assert_claims_nothing(&home);
}

#[test]
fn a_farewell_is_not_where_the_work_stopped() {
    let (home, _, session) = begin();
    let report = "Give them a year.\n\nDecision: the plan goes to 12 a seat.";
    session.chat(&[
        "What should Pro cost?",
        report,
        "gotta run, thanks",
        "Sure, see you tomorrow!",
    ]);
    let (router, prompt) = (router(&home), prompt(&home));
    assert_eq!(
        under(&router, "Decisions"),
        ["Agent: “Decision: the plan goes to 12 a seat.” [#2]"]
    );
    assert!(prompt.contains("Stopped at: “Give them a year."), "{prompt}");
    assert!([router, prompt].iter().all(|it| !it.contains("tomorrow") && !it.contains("gotta")));
}

#[test]
fn a_quiet_commit_is_a_checkpoint_and_later_changes_are_marked() {
    let (home, _, session) = begin();
    let command = "git add -A && git commit -qm 'Add the relay' && git log --oneline";
    let session = run(edit(session.user("Add a relay."), "a.rs"), command, "12ab34c Add the relay");
    let session = run(session, "pip install relay==2.1 && ssh me@10.0.0.1", "");
    edit(session.assistant("Now the docs:"), "b.md");
    let router = router(&home);
    assert_eq!(under(&router, "Checkpoints"), ["Commit 12ab34c: Add the relay [#2]"]);
    assert_eq!(under(&router, "Versions"), ["Installed `relay==2.1` [#2]"]);
    let marked = under(&router, "Deliverables").into_iter().map(|it| it.contains("after the last"));
    assert_eq!(Vec::from_iter(marked), [false, true]);
    assert!(prompt(&home).contains("Stopped at: mid-turn, with no closing reply."));
}

#[test]
fn a_pasted_plan_gives_its_purpose_steps_and_files() {
    let (home, _, session) = begin();
    let plan = "Implement the following plan:\n\n# Retry mail\n\n## Context\n\nMail is lost.\n\n\
        ## Changes\n\n### 1. Add a queue\n\nIn `src/queue.rs:12`.\n```\n# no step\n```\n\
        ### 2. Drain it\n\n## Verification\n\n1. Run it\n2. Look";
    session.chat(&[plan, "Mail is retried now."]);
    let router = router(&home);
    assert!(router.contains("- Task: Retry mail … Mail is lost. [#1]"), "{router}");
    let expected = [
        "Approved plan: “Retry mail” [#1]",
        "The steps as planned, not as done: 1. Add a queue; 2. Drain it [#1]",
        "The plan's files: `src/queue.rs` [#1]",
    ];
    assert_eq!(under(&router, "Decisions"), expected);
}

#[test]
fn answers_and_refusals_are_quoted_with_what_they_answer() {
    let (home, _, session) = begin();
    let answer = json!({"question": "Which port?", "user_response": "587"});
    let error = "BLOCKED: Command denied by user. Reason given by the user: \"keep the spool\". The user has NOT consented.";
    let session = session.user("Move the relay.").tool("clarify", json!({}), &answer.to_string());
    run(session, "rm -r spool", &json!({ "error": error }).to_string())
        .assistant("It has moved. Shall I restart the relay as well?");
    let router = router(&home);
    let answered =
        "Asked: “Which port?” Answer: “587” [#2] The user next said: “keep the spool” [#3]";
    assert_eq!(under(&router, "Decisions"), [answered]);
    let refusal = "The user did not allow `rm -r spool`, and said: “keep the spool” [#3]";
    assert!(under(&router, "Progress")[0].starts_with(refusal), "{router}");
    let asked = "The agent asked, and has no answer: “Shall I restart the relay as well?” [#4]";
    assert_eq!(under(&router, "Open"), [asked]);
}

#[test]
fn a_compaction_summary_is_labelled_and_its_pending_work_is_left_out() {
    let (home, _, session) = begin();
    let summary = "[CONTEXT COMPACTION — REFERENCE ONLY] Do not act on this.\n\
        ## Constraints & Preferences\n- No mail at night.\n## Key Decisions\nNone.\n\
        ## Next steps\n- Buy stamps";
    session.chat(&["Send the mail.", "It is sent.", summary, "The rest is sent too."]);
    let router = router(&home);
    let rule = "The agent's compaction summary, under “Constraints & Preferences”: “No mail at night.” [#2]";
    assert_eq!(under(&router, "Rules"), [rule]);
    assert!(!["stamps", "Do not act", "None."].iter().any(|it| router.contains(it)), "{router}");

    let mut chat = Chat::new(&home, 1);
    let content = "This session is being continued from a previous conversation.\n\nAnalysis:\n\
        Errors:\n- A draft\n\nSummary:\n4. Errors and fixes:\n   - The port was closed.\n\n\
        Please continue the conversation from where we left off.";
    chat.user("Send the mail.").assistant("It is sent.");
    chat.record(json!({"type": "user", "isCompactSummary": true, "message": {"content": content}}));
    let lesson =
        "The agent's compaction summary, under “Errors and fixes”: “The port was closed.” [#2]";
    let handoff = home.json(&["handoff", &chat.id]);
    assert_eq!(under(&read(&handoff, "router"), "Lessons"), [lesson]);
}

#[test]
fn a_new_request_is_no_answer_and_an_announcement_is_no_report() {
    let (home, _, session) = begin();
    let listed = "There are two relays:\n- Postfix, on the mail host\n- Exim, on the web host";
    let session = session.chat(&["Which relays are there?", listed, "now mend the linter"]);
    run(session, "make lint", "").assistant("I see it. Let me mend the config.");
    assert!(under(&router(&home), "Decisions").is_empty());
    assert!(prompt(&home).contains("Stopped at: mid-turn"));

    let (home, _, session) = begin();
    session.chat(&["Which relays are there?", listed, "Exim", "It is set up."]);
    assert!(under(&router(&home), "Decisions")[0].contains("Answer: “Exim” [#3]"));
}

#[test]
fn a_plan_whose_headings_say_little_is_quoted_further() {
    let details = |body: &str| {
        let (home, _, session) = begin();
        let plan = format!("Implement the following plan:\n# Retry mail\nMail is lost.\n{body}");
        session.chat(&[&plan, "Mail is retried now."]);
        under(&router(&home), "Decisions").remove(1)
    };
    assert_eq!(
        details("### `queue.rs`\nKeep ten.\n### `send.rs`\nWait a minute."),
        "The steps as planned, not as done: `queue.rs`: Keep ten.; `send.rs`: Wait a minute. [#1]"
    );
    assert_eq!(
        details("## Change\nQueue it.\n## Check\n1. Run it\n2. Look"),
        "The plan goes on: “Change: Queue it. Check: 1. Run it 2. Look” [#1]"
    );
}
