//! The screen as a picker.

use super::{Driver, Scene, WIDE};
use crate::tui::app::{Exit, Opening, Picking};

fn several(scene: &Scene) -> Driver {
    let picking = Picking::Several { marked: Vec::new() };
    Driver::start_as(scene.library(), Opening::Pick { query: "", picking }, WIDE)
}

/// The ids, or none if the picker is still open.
fn chosen(driver: &mut Driver) -> Option<Vec<String>> {
    Some(match driver.settle().app.take_exit()? {
        Exit::Chosen(sessions) => sessions.iter().map(|it| it.id.to_string()).collect(),
        _ => Vec::new(),
    })
}

#[test]
fn enter_typed_ahead_of_the_first_index_chooses_the_match() {
    let scene = Scene::usual();
    assert_eq!(chosen(several(&scene).type_ahead("c h u r n enter")).unwrap(), ["retro"]);
}

#[test]
fn marks_outlast_a_search_and_are_given_in_their_order() {
    let scene = Scene::usual();
    let mut driver = several(&scene);
    driver.settle().press("down down backtab backtab tab tab").shows("2 marked");
    driver.press("t r i p tab ctrl-j");
    assert_eq!(chosen(&mut driver).unwrap(), ["retro", "live", "trip"]);
}

#[test]
fn nothing_is_chosen_from_no_matches_or_on_leaving_and_nothing_is_staged() {
    let scene = Scene::usual().with_runs();
    for key in ["esc", "ctrl-g", "ctrl-c"] {
        let mut driver = several(&scene);
        driver.settle().shows("Jul 25").click_on("Q3 pricing").press("d d d q enter").lacks("Plan");
        assert_eq!(chosen(&mut driver), None);
        assert_eq!(chosen(driver.press(key)).unwrap(), [""; 0]);
        assert_eq!(driver.plan(), [""; 0]);
    }
}

#[test]
fn only_the_candidates_are_offered_in_their_order_archived_ones_too() {
    let scene = Scene::usual();
    let library = scene.library();
    library.refresh().unwrap();
    let sessions = ["old", "retro"].map(|id| library.resolve(id).unwrap()).into();
    let picking = Picking::OneOf { about: "like \"notes\"".into(), sessions };
    let mut driver = Driver::start_as(library, Opening::Pick { query: "", picking }, WIDE);
    driver.settle().shows("2 sessions like \"notes\"").lacks("Redis");
    assert_eq!(driver.current(), "old");
    driver.press("p r i tab").shows("2 of 2").lacks("marked").press("enter");
    assert_eq!(chosen(&mut driver).unwrap(), ["retro"]);
}
