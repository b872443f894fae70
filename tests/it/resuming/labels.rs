//! The labels of untitled sessions, as names.

use crate::support::{Home, strings};

const PLAN: &str = "Implement the following plan:\n\n# Plan: Swap the kiln timer\n\nIt drifts.";

fn labels(home: &Home, query: &[&str]) -> Vec<String> {
    let mut labels = strings(&home.json(&[&["list"], query].concat())["sessions"], "label");
    labels.sort();
    labels
}

fn resumed(home: &Home, name: &str) -> String {
    home.json(&["resume", "--print", name])["session"]["id"].as_str().unwrap().into()
}

#[test]
fn a_label_names_its_session_before_anything_was_listed() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("plan").title("New chat").chat(&[PLAN, "Swapped."]);
    assert_eq!(home.json(&["show", "Swap the kiln timer"])["session"]["id"], "plan");
    assert_eq!(labels(&home, &[]), ["Swap the kiln timer"]);
    for name in ["Swap the kiln timer", "swap the KILN timer", "Swap the ki…", "New chat"] {
        assert_eq!(resumed(&home, name), "plan");
    }
}

#[test]
fn a_stored_title_wins_even_from_the_trash() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("plan").chat(&[PLAN, "Swapped."]);
    hermes.session("titled").title("Swap the kiln timer").chat(&["When?", "Today."]);
    assert_eq!(resumed(&home, "Swap the kiln timer"), "titled");
    home.apply(&["delete", "Swap the kiln timer"]);
    assert!(home.run(&["delete", "Swap the kiln timer"]).stderr.contains("is in the trash"));
}

#[test]
fn twins_are_told_apart_whatever_the_query_until_one_is_left() {
    let (home, hermes) = Home::with_hermes();
    for kiln in ["gas", "wood"] {
        hermes.session(kiln).chat(&[&format!("{PLAN} Start with {kiln}."), "Swapped."]);
    }
    let refused = home.run(&["delete", "Swap the kiln timer"]).stderr;
    assert!(
        refused.contains("ambiguous") && refused.contains("Gas: Swap the kiln timer"),
        "{refused}"
    );
    assert_eq!(labels(&home, &[]), ["Gas: Swap the kiln timer", "Wood: Swap the kiln timer"]);
    assert_eq!(labels(&home, &["wood"]), ["Wood: Swap the kiln timer"]);
    assert_eq!(resumed(&home, "Wood: Swap the kiln timer"), "wood");
    home.apply(&["delete", "Gas: Swap the kiln timer"]);
    assert_eq!(labels(&home, &[]), ["Swap the kiln timer"]);
}

#[test]
fn create_if_missing_takes_no_label_for_a_title() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("plan").chat(&[PLAN, "Swapped."]);
    assert_eq!(labels(&home, &[]), ["Swap the kiln timer"]);
    let made = home.json(&["resume", "--print", "--create-if-missing", "Swap the kiln timer"]);
    assert_ne!(made["session"]["id"], "plan");
}

#[test]
fn a_dated_label_still_resumes_once_its_twin_has_gone() {
    let (home, hermes) = Home::with_hermes();
    let twin = |id, time| hermes.session(id).chat(&[PLAN, "Swapped."]).active_at(time);
    twin("june", 1_750_000_000.0);
    twin("july", 1_752_000_000.0);
    assert_eq!(
        labels(&home, &[]),
        ["Swap the kiln timer · Jul 08", "Swap the kiln timer · Jun 15"]
    );
    home.apply(&["delete", "july"]);
    assert_eq!(resumed(&home, "Swap the kiln timer · Jun 15"), "june");
}

#[test]
fn a_label_that_is_another_sessions_title_is_told_from_it() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("untitled").chat(&["Rotate the deploy keys", "Rotated."]).days_old(3);
    hermes.session("titled").title("Lunch").chat(&["What is for lunch?", "Soup."]).days_old(2);
    assert_eq!(labels(&home, &[]), ["Lunch", "Rotate the deploy keys"]);
    hermes.edit("titled").title("rotate the deploy keys");
    let shown = labels(&home, &[]);
    assert!(shown[0].starts_with("Rotate the deploy keys · "), "{shown:?}");
    assert_eq!([&shown[0], &shown[1]].map(|name| resumed(&home, name)), ["untitled", "titled"]);
    hermes.edit("titled").title("Lunch");
    assert_eq!(labels(&home, &[]), ["Lunch", "Rotate the deploy keys"]);
}

#[test]
fn twins_differ_by_a_word_that_names_something() {
    let (home, hermes) = Home::with_hermes();
    for (id, next) in [("a", "2"), ("b", "hm, think more about flues"), ("c", "Do shelf 4")] {
        hermes.session(id).chat(&["Swap the kiln timer", "How?", next, "Swapped."]);
    }
    let labels = labels(&home, &[]);
    assert_eq!(labels[..2], ["Flues: Swap the kiln timer", "Shelf 4: Swap the kiln timer"]);
    assert!(labels[2].starts_with("Swap the kiln timer · "), "{labels:?}");
}

#[test]
fn a_label_that_opens_with_a_flag_can_be_resumed() {
    let (home, hermes) = Home::with_hermes();
    hermes.session("flag").chat(&["--slow is ignored by the kiln", "It is read now."]);
    assert_eq!(labels(&home, &[]), ["'--slow' is ignored by the kiln"]);
    assert_eq!(resumed(&home, "'--slow' is ignored by the kiln"), "flag");
}
