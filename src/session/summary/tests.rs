use proptest::prelude::*;

use super::*;
use crate::session::{CallStatus, Fact, GitCommit, Message, Role, ToolCall, ToolKind};

/// `> ` starts a prompt, `edit `, `plan `, `ran`, `failed` and `commit ` a tool call; anything else is a reply.
fn transcript(steps: &[&str]) -> Transcript {
    let mut transcript = Transcript::default();
    for step in steps {
        let call = |kind, fact| ToolCall { kind, facts: vec![fact], ..ToolCall::default() };
        let said = |role, text: &str| Message { role, text: text.into(), time: None, active: true };
        match step.split_once(' ') {
            Some(("edit", path)) => {
                transcript.add_call(call(ToolKind::Edit, Fact::Changed(path.into())));
            }
            Some(("commit", subject)) => {
                let commit = GitCommit { hash: None, subject: subject.into() };
                transcript.add_call(call(ToolKind::Shell, Fact::Commit(commit)));
            }
            Some(("plan", text)) => {
                let plan = Fact::Plan { text: text.into(), is_approved: true };
                transcript.add_call(call(ToolKind::Plan, plan));
            }
            Some((end @ ("ran" | "failed"), _)) => {
                let status = CallStatus::of(end == "ran");
                transcript.add_call(ToolCall {
                    kind: ToolKind::Shell,
                    status,
                    ..ToolCall::default()
                });
            }
            Some((">", prompt)) => transcript.messages.push(said(Role::User, prompt)),
            _ => transcript.messages.push(said(Role::Assistant, step)),
        }
    }
    transcript
}

fn goal(steps: &[&str]) -> String {
    Summary::of(&transcript(steps)).goal.unwrap()
}

fn outcome(steps: &[&str]) -> String {
    Summary::of(&transcript(steps)).outcome.unwrap()
}

#[test]
fn the_goal_is_the_first_request_that_says_something() {
    let steps = ["> Hi!", "Hello.", "> /init", "Wrote it.", "> Hello! Mend the kiln.\nIt is cold."];
    assert_eq!(goal(&steps), "Mend the kiln. It is cold.");
    assert_eq!(Summary::sources(&transcript(&steps)).goal, Some(5));
    assert_eq!(goal(&steps[..4]), "/init");
    assert_eq!(goal(&steps[..2]), "Hi!");
    let late =
        format!("> {} Please order a new element.", "The kiln was cold on Monday. ".repeat(9));
    assert!(goal(&[&late]).ends_with("… Please order a new element."));
    let plan = "> Implement the following plan:\n\n# New kiln\n\n## Context\n\nThe old one leaks.";
    assert_eq!(goal(&[plan]), "New kiln. The old one leaks.");
}

#[test]
fn the_outcome_is_the_last_reply_with_content() {
    let report = "Perfect! Here is a summary:\n## Cause\nThe disk was full.\n```\ndf\n```";
    for ending in [
        &["> gotta run, thanks", "Sure, have fun at the fair!"][..],
        &["> and the logs?", "API Error: 529 Overloaded"],
        &["> go on", "No response requested."],
        &["> ok", "Done."],
    ] {
        let steps = [&["> Why?", report], ending].concat();
        assert_eq!(outcome(&steps), "The disk was full.");
        assert_eq!(Summary::sources(&transcript(&steps)).outcome, Some(2));
    }
}

#[test]
fn a_decision_is_the_outcome_until_the_session_moves_on() {
    let decided = ["> Price?", "Fine. **Decision:** 24 a seat.", "> Sure?", "Quite sure."];
    assert_eq!(outcome(&decided), "Decision: 24 a seat.");
    let worked = [&decided[..], &["edit prices.toml", "The page shows 24."]].concat();
    assert_eq!(outcome(&worked), "Changed prices.toml. The page shows 24.");
    let talked = [&decided[..], &["> And the logo?", "Keep it blue."]].concat();
    assert_eq!(outcome(&talked), "Keep it blue.");
    let chosen = ["> Which kiln?", "1. Gas\n2. Electric", "> the second one", "Noted."];
    assert_eq!(outcome(&chosen), "Chose: Electric");
}

#[test]
fn a_decision_never_stands_alone_against_what_the_user_said_next() {
    let chosen = ["> Which kiln?", "1. Gas\n2. Wood", "> the first one", "Ordering gas."];
    let told = |ending: &[&str]| outcome(&[&chosen[..], ending].concat());
    assert_eq!(told(&["> hold on, wood", "Switched to wood."]), "Switched to wood.");
    for ending in [&["> hold on, wood"][..], &["> hold on, wood", "OK."]] {
        assert_eq!(told(ending), "Chose: Gas · Then the user said: hold on, wood");
    }
    assert_eq!(told(&["> Thanks, I'm off to the market", "Enjoy the market."]), "Chose: Gas");
    assert_eq!(outcome(&["> Kiln?", "Decision: gas.", "> No.", "Wood, then."]), "Wood, then.");
}

#[test]
fn what_is_supposed_denied_or_printed_is_no_decision() {
    for said in [
        "If we decided on gas, we would need a flue.",
        "If it rains, we'll go with gas.",
        "We haven't settled on gas.",
        "Resolution: 300 dpi",
        "Verdict:\nFAILED",
    ] {
        assert!(Summary::decisions(said).is_empty(), "{said}");
    }
    for said in ["It isn't cheap, but we decided to refire if it cracks.", "Verdict: use gas."] {
        assert_eq!(Summary::decisions(said), [said]);
    }
}

#[test]
fn agreeing_to_something_is_a_decision() {
    let has_decision = |steps: &[&str]| SummaryDraft::from(&transcript(steps)).has_decision();
    for exchange in [
        ["Gas is safer here.", "> ok do that"],
        ["Gas is safer. Shall I order it?", "> Yes, order gas. That is final."],
        ["Gas or wood?", "> wood"],
    ] {
        assert!(has_decision(&[&["> Which kiln?"], &exchange[..]].concat()), "{exchange:?}");
    }
    for answer in ["> great, thanks", "> Good. Now the glaze", "> and wood?"] {
        assert!(!has_decision(&["> Which kiln?", "Gas is hotter.", answer]), "{answer}");
    }
    for kind in [ToolKind::Plan, ToolKind::Question] {
        for status in [CallStatus::Succeeded, CallStatus::Refused] {
            let mut asked = transcript(&["> Which kiln?"]);
            asked.add_call(ToolCall { kind, status, ..ToolCall::default() });
            assert_eq!(SummaryDraft::from(&asked).has_decision(), !status.has_failed());
        }
    }
}

#[test]
fn a_goal_keeps_the_heading_of_what_may_not_be_its_purpose() {
    let plan =
        "> Implement the following plan:\n# New kiln\n## Turned down\n- Wood\n## Steps\n- Buy";
    assert_eq!(goal(&[plan]), "New kiln. Turned down: Wood. Steps: Buy");
}

#[test]
fn work_that_was_not_reported_is_told_by_its_facts() {
    let steps = ["> Mend it", "The timer is off by one.", "edit src/kiln.rs", "Now run the tests:"];
    assert_eq!(outcome(&steps), "Changed kiln.rs. Mid-task: Now run the tests");
    assert_eq!(
        outcome(&["> Why?", "Let me plan.", "plan # Cool slowly"]),
        "Proposed \"Cool slowly\"."
    );
    let committed = [&steps[..], &["commit Mend the timer"]].concat();
    assert_eq!(outcome(&committed), "Committed \"Mend the timer\".");
    assert_eq!(outcome(&[&committed[..], &["Pushed."]].concat()), "\"Mend the timer\": Pushed.");
}

fn label(steps: &[&str]) -> String {
    SummaryDraft::from(&transcript(steps)).label(None).unwrap().text
}

#[test]
fn what_was_announced_is_the_request() {
    let steps =
        ["> Ana left some notes:", "Where?", "> one second", "> The lid warps above cone six."];
    assert_eq!(goal(&steps), "The lid warps above cone six.");
    assert_eq!(goal(&steps[..3]), "Ana left some notes:");
}

#[test]
fn the_reply_names_a_task_that_the_request_does_not() {
    let steps =
        ["> fix these", "Sure! I'll fix these rounding faults in invoices. First, the tests."];
    assert_eq!(label(&steps), "Fix the rounding faults in invoices");
    assert_eq!(goal(&steps), "fix these (Fix the rounding faults in invoices)");
    assert_eq!(label(&["> fix these", "I'll start by reading the failing tests."]), "Fix these");
    assert_eq!(
        label(&["> what is this?", "# Raku firing schedule\nIt is…"]),
        "Raku firing schedule"
    );
    let template =
        "> ## User Input\n```\n\n```\n## Outline\nRun the setup script and parse its output.";
    assert_eq!(label(&[template, "I'll plan the glaze catalog."]), "Plan the glaze catalog");
    let leaked = label(&["> fix this", "I'll reset the staging login, whose password is plumtree"]);
    assert!(leaked.starts_with("Reset") && !leaked.contains("plum"), "{leaked}");
}

#[test]
fn a_role_with_only_rules_waits_for_its_task() {
    let steps = ["> You are a glaze chemist. Never suggest lead.", "Ready.", "> Mix a celadon"];
    assert_eq!(label(&steps), "Mix a celadon");
    assert_eq!(label(&steps[..2]), "Glaze chemist");
}

#[test]
fn a_commit_is_told_by_its_subject_and_not_by_what_it_left() {
    let steps = ["> Commit", "commit Mend the timer"];
    let told = |reply| outcome(&[&steps[..], &[reply]].concat());
    assert_eq!(
        told("Saved as 1a2b3c4. Two notes are still untracked."),
        "\"Mend the timer\": Saved as 1a2b3c4."
    );
    assert_eq!(told("The working tree is clean."), "Committed \"Mend the timer\".");
    let long = format!("Committed. {}", "It no longer drifts. ".repeat(9));
    assert!(told(&long).starts_with("\"Mend the timer\": Committed. It no"));
}

#[test]
fn a_last_step_that_ran_is_not_called_unfinished() {
    let steps = ["> Merge it", "edit kiln.rs", "Now finish the merge:"];
    let told = |call| outcome(&[&steps[..], &[call]].concat());
    assert_eq!(told("ran git"), "Changed kiln.rs. Last command succeeded: Now finish the merge");
    assert_eq!(told("failed git"), "Changed kiln.rs. Mid-task: Now finish the merge");
}

#[test]
fn a_report_is_read_from_its_point() {
    let reply =
        "With that, let me sum up:\n\n## Tests\nTen tiles.\n\n## Conclusion\nThe glaze is safe.";
    assert_eq!(outcome(&["> Safe?", reply]), "The glaze is safe.");
    assert_eq!(outcome(&["> Safe?", "With that, let me sum up:\n\nIt is safe."]), "It is safe.");
    assert_eq!(outcome(&["> Mend it", "edit kiln.rs", "Done."]), "Changed kiln.rs. Done.");
}

proptest! {
    #[test]
    fn parts_fold_as_the_whole_does(
        steps in prop::collection::vec((prop::sample::select(&[
            "> hi", "> /init", "> Mend the kiln", "> thanks", "> 2", "1. Gas\n2. Wood", "Done.",
            "It was the timer.", "Let me look.", "Decision: gas.", "API Error", "edit a.rs",
            "> Thanks, off to lunch", "Enjoy the soup!", "> ok", "> See the notes:", "> fix these", "I'll mend the cone tables.", "ran make", "failed make",
            "> Please move this to the shelf that stands by the kiln",
            "edit b.rs", "plan # Cool slowly", "The timer drifts by four minutes every hour, so:", "commit Mend the timer",
        ][..]), any::<bool>()), 0..16),
    ) {
        let texts = |steps: &[(&'static str, bool)]| steps.iter().map(|it| it.0).collect::<Vec<_>>();
        let mut draft = SummaryDraft::default();
        steps.split_inclusive(|it| it.1).for_each(|part| draft.add(&transcript(&texts(part))));
        let whole = SummaryDraft::from(&transcript(&texts(&steps)));
        prop_assert_eq!((draft.finish(), draft.label(None)), (whole.finish(), whole.label(None)));
        prop_assert_eq!(draft.has_decision(), whole.has_decision());
    }
}
