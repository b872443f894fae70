use super::{EMAIL, rows, tidy};
use crate::support::{Hermes, Home, NONE};

fn tidied() -> (Home, Hermes) {
    let (home, hermes) = Home::with_hermes();
    hermes.session("near").chat(&[EMAIL[0], &EMAIL[1].replace("switch", "move")]);
    for id in ["a", "b", "c"] {
        hermes.session(id).chat(&EMAIL);
    }
    hermes.session("empty");
    let expected =
        ["archive near for c", "delete a for c", "delete b for c", "delete empty", "rename c"];
    assert_eq!(tidy(&home, &[]), expected);
    (home, hermes)
}

#[test]
fn rows_are_dropped_by_reason() {
    let (home, _hermes) = tidied();
    home.run(&["plan", "drop"]).exits(2);
    home.run(&["plan", "drop", "--reason", "dull"]).exits(2).warns("dull");
    let left = rows(&home.json(&["plan", "drop", "--reason", "duplicate,title"]));
    assert_eq!(left, ["archive near for c", "delete empty"]);
}

#[test]
fn a_softened_delete_stays_soft() {
    let (home, _hermes) = tidied();
    home.ok(&["plan", "soften", "a"]);
    home.ok(&["plan", "soften", "--reason", "empty"]);
    assert_eq!(tidy(&home, &[]), NONE);
    let expected =
        ["archive a for c", "archive empty", "archive near for c", "delete b for c", "rename c"];
    assert_eq!(rows(&home.json(&["plan"])), expected);
}

#[test]
fn a_swap_moves_every_row_and_the_title_to_the_new_keeper() {
    let (home, _hermes) = tidied();
    let expected =
        ["archive near for a", "delete b for a", "delete c for a", "delete empty", "rename a"];
    assert_eq!(rows(&home.json(&["plan", "swap", "a"])), expected);
    assert_eq!(tidy(&home, &[]), NONE);
    home.run(&["plan", "swap", "empty"]).exits(1).warns("no keeper");
}

#[test]
fn nothing_is_deleted_for_a_new_keeper_that_differs() {
    let (home, _hermes) = tidied();
    let swapped = rows(&home.json(&["plan", "swap", "near"]));
    assert_eq!(swapped[..3], ["archive a for near", "archive b for near", "archive c for near"]);
}

#[test]
fn a_pinned_keeper_is_not_swapped_out() {
    let (home, _hermes) = tidied();
    home.ok(&["pin", "c", "--now"]);
    let before = home.plan();
    home.run(&["plan", "swap", "a"]).exits(1).warns("it is pinned");
    assert_eq!(home.plan(), before);
}

#[test]
fn a_duplicate_is_shown_against_its_keeper() {
    let (home, _hermes) = tidied();
    home.run(&["plan", "diff", "near"]).exits(0).prints("if you [-move-]{+switch+} to annual");
}
