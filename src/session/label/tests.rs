use proptest::prelude::*;

use super::*;
use crate::session::{GitCommit, ToolCall};

fn label_with(prompt: &str, facts: Vec<Fact>) -> Option<String> {
    let mut draft = LabelDraft::default();
    let tool_calls = vec![ToolCall { facts, ..ToolCall::default() }];
    draft.add(&Transcript { tool_calls, ..Transcript::default() });
    draft
        .finish(&Asked { request: &prose::request(prompt), is_template: false, reply: "" }, None)
        .map(|label| label.text)
}

fn label(prompt: &str) -> String {
    label_with(prompt, Vec::new()).unwrap_or_default()
}

#[test]
fn a_label_is_the_task_without_its_lead_in() {
    for (prompt, expected) in [
        ("Hi! Can you please help me with the nginx cache headers?", "Nginx cache headers"),
        (
            "Implement the following plan:\n\n# Plan: Swap the `kiln` timer\n\nIt drifts.",
            "Swap the kiln timer",
        ),
        ("## User Input\n```text\nadd glaze recipes\n```\nConsider it.", "Add glaze recipes"),
        ("# Role\nYou are a potter.\n# Task\nPrice the spring mugs.", "Price the spring mugs"),
        (
            "This module is rather tangled. Let's split the parser from the lexer.",
            "Split the parser from the lexer",
        ),
        ("Fix this.\n```\nx = 1\n```\nThe importer skips rows", "Importer skips rows"),
        ("Don't use Docker. How do I deploy Flask on Debian?", "Deploy Flask on Debian"),
        ("Review https://example.com/a/b/pull/123 for races", "Review b/pull/123 for races"),
        ("Review PR #482 for races", "Review PR 482 for races"),
        (
            "Traceback (most recent call last):\n  File \"a.py\"\nKeyError: 'total'",
            "KeyError: 'total'",
        ),
        (
            "Cache the exchange rates for an hour because the provider keeps throttling our nightly job",
            "Cache the exchange rates for an hour",
        ),
        (
            "Bonjour, peux-tu m'expliquer la différence entre TCP et UDP ?",
            "Différence entre TCP et UDP",
        ),
        ("你好，请问数据库迁移怎么避免锁表呢？", "数据库迁移怎么避免锁表"),
        ("京都でおすすめの宿を教えてください。", "京都でおすすめの宿"),
        ("Почему сервер падает ночью?", "Почему сервер падает ночью?"),
    ] {
        assert_eq!(label(prompt), expected);
    }
}

#[test]
fn a_preamble_gives_way_to_the_request() {
    for (prompt, expected) in [
        (
            "Our studio shares a gas kiln. Ana keeps its log. She sent some notes:\n\n\
             Monday went badly. Please chart the cooling curve for each firing that ran\n\
             overnight.",
            "Chart the cooling curve for each firing that ran overnight",
        ),
        (
            "We moved the shop to a new host and the card payments are failing.",
            "Card payments are failing",
        ),
        (
            "This will be a long one. Sort the glaze recipes by cone.",
            "Sort the glaze recipes by cone",
        ),
        (
            "When a customer orders more mugs than the shelf in the back room holds, the shop reserves clay.",
            "Shop reserves clay",
        ),
        ("Dust it off and rewrite the glaze calculator", "Rewrite the glaze calculator"),
        ("Do you think it would be possible to fire porcelain twice?", "Fire porcelain twice"),
        ("The kiln is slow. Measure it and chart where the heat goes.", "Kiln is slow"),
        ("Read kiln.rs and simplify the cooling schedule", "Simplify the cooling schedule"),
        (
            "Explain the slow kiln startup ana@studio shop % make fire",
            "Explain the slow kiln startup",
        ),
    ] {
        assert_eq!(label(prompt), expected);
    }
}

#[test]
fn a_label_has_no_filler_and_ends_with_its_thought() {
    for (prompt, expected) in [
        ("Instead, just rename our glaze tables quickly", "Rename glaze tables"),
        ("Write me a price list for:\n- mugs\n- bowls", "Write a price list"),
        (
            "Photograph the spring collection and prepare a printable wholesale price sheet template",
            "Photograph the spring collection",
        ),
    ] {
        assert_eq!(label(prompt), expected);
    }
}

#[test]
fn a_title_from_the_record_must_be_about_the_request() {
    let commit =
        |subject: &str| vec![Fact::Commit(GitCommit { hash: None, subject: subject.into() })];
    let plan = "Implement the following plan:\n\n# Kiln Watch\n\nSoon.";
    let fuller = "Alert when the kiln cools too fast";
    assert_eq!(label_with(plan, commit(fuller)).unwrap(), fuller);
    assert_eq!(label_with(plan, commit("Bump the linter's version")).unwrap(), "Kiln Watch");
    let chore = "Commit and push (even the scratch notes)";
    let plan = Fact::Plan { text: "# Slow cooling".into(), is_approved: true };
    assert_eq!(label_with(chore, vec![plan]).unwrap(), "Slow cooling");
    let edits = [".gitignore", "kiln.rs", "kiln.rs"].map(|name| Fact::Changed(name.into()));
    assert_eq!(label_with("fix this", edits.into()).unwrap(), "Fix this (kiln.rs)");
}

#[test]
fn what_was_done_helps_a_request_that_says_little() {
    let commit = || Fact::Commit(GitCommit { hash: None, subject: "Mend the kiln timer".into() });
    let plan = || Fact::Plan { text: "# Plan: Slow cooling\nFirst…".into(), is_approved: true };
    let file = || Fact::Changed("src/kiln.rs".into());
    let helped = |facts| label_with("please fix this", facts).unwrap();
    assert_eq!(helped(vec![file(), commit(), plan()]), "Slow cooling");
    assert_eq!(helped(vec![file(), commit()]), "Mend the kiln timer");
    assert_eq!(helped(vec![file()]), "Fix this (kiln.rs)");
    let specific = "Add glaze recipes to the shop";
    assert_eq!(label_with(specific, vec![file(), commit()]).unwrap(), specific);
}

#[test]
fn no_credential_reaches_a_label_or_its_clues() {
    let filler = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6";
    for (around, secret) in [
        ("use {} for now", format!("sk-proj-{filler}")),
        ("请用{}登录后台系统", format!("ghp_{filler}")),
        ("id {}.", format!("AKIA{}", "IOSFODNN7EXAMPLE")),
        ("open postgres://app:{}@db.internal/app", "plum-tree".into()),
        ("curl -H 'Authorization: Bearer {}'", "plum.tree".into()),
        ("curl -u admin:{} host", "plumtree".into()),
        ("mysql -p{} shop", "plumtree".into()),
        ("sshpass -p {} ssh host", "plumtree".into()),
        ("export AWS_SECRET_ACCESS_KEY={}", format!("{filler}/x+y")),
        ("try {} there", format!("{filler}/plumtree")),
        (r#"set "password": "{}" there"#, "plum tree".into()),
        ("The password for the staging db is {}.", "plumtree".into()),
        ("password:\n{}", "plumtree".into()),
        ("DB_PASS = {} fails", "plumtree".into()),
        ("my API key is `{}`", "plum4tree".into()),
        ("数据库密码是{}，别提交", "plumtree".into()),
        ("login --password {} now", "plumtree".into()),
        ("open https://host/x?sig={}&page=2", "plumtree".into()),
    ] {
        let prompt = around.replace("{}", &secret);
        let mut draft = LabelDraft::default();
        let said = crate::session::Message {
            role: Role::User,
            text: prompt.clone(),
            time: None,
            active: true,
        };
        draft.add(&Transcript { messages: vec![said; 2], ..Transcript::default() });
        let shown = format!(
            "{:?}",
            draft.finish(&Asked { request: &prompt, is_template: false, reply: "" }, None)
        )
        .to_lowercase();
        assert!(["plum", "tree", "a1b2", "iosf"].iter().all(|it| !shown.contains(it)), "{shown}");
    }
    assert_eq!(label("The password is not saved after login"), "Password is not saved after login");
}

proptest! {
    #[test]
    fn a_label_is_one_short_line(prompt in "(\\PC{0,12}|can you |add |for |this: |password|=|\"|://| #|`|\n|# |\x1b| |定价){0,30}") {
        let label = label(&prompt);
        prop_assert!(!label.contains(" #") && !label.contains(char::is_control), "{label}");
        prop_assert!(text::width(&label) <= COLUMNS + 7);
    }
}
