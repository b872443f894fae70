//! The plan and the dry run as tables, and second thoughts about them.

use std::os::unix::fs::PermissionsExt;

use super::{Driver, Scene, WIDE};
use crate::library::{Library, Options};

/// Thirty stale sessions, of which every tenth is on gardens, and two that are empty.
fn cluttered() -> Scene {
    let scene = Scene::empty();
    for at in 0..30 {
        let topic = if at % 10 == 0 { "Garden" } else { "Kitchen" };
        let (ask, answer) = (format!("{topic} note {at}"), format!("It is number {at}."));
        scene.hermes.session(&format!("s{at:02}")).chat(&[&ask, &answer]).days_old(200 + at);
    }
    ["e1", "e2"].into_iter().for_each(|id| drop(scene.hermes.session(id).days_old(5)));
    scene
}

fn changes_in_view(driver: &Driver) -> usize {
    let is_change = |line: &&str| line.contains("  archive") || line.contains("  delete");
    driver.screen().lines().filter(is_change).count()
}

#[test]
fn twenty_changes_fit_at_100_by_30() {
    let scene = cluttered();
    let mut driver = scene.open((100, 30));
    driver.press("shift-c j").shows("2 deletes · empty").shows("30 archives · stale");
    assert!(changes_in_view(&driver) >= 20, "{}", driver.screen());
    driver.press("c").shows("2 deletes · empty").shows("30 archives · stale");
    assert!(changes_in_view(&driver) >= 20, "{}", driver.screen());
    // The heading of what is in view stays.
    driver.press("shift-g").shows("30 archives · stale").lacks("2 deletes · empty");
}

#[test]
fn a_filter_narrows_what_is_dropped_and_hides_nothing_from_a_commit() {
    let scene = cluttered();
    let mut driver = scene.open(WIDE);
    driver.press("shift-c c /").paste("garden").press("enter").shows("3 archives · stale");
    driver.shows("30 archives, once the filter is off").lacks("Kitchen");
    driver.press("shift-x").shows("none has \"garden\"");
    assert_eq!(driver.plan().len(), 29);
    driver.type_ahead("y y").settle().shows("Nothing was committed").shows("2 deletes · empty");
    assert_eq!(driver.plan().len(), 29);
    driver.press("y").shows("Applied 2 deletes · 27 archives");
}

#[test]
fn the_dry_run_drops_a_row_and_softens_a_group() {
    let scene = cluttered();
    let mut driver = scene.open(WIDE);
    driver.press("shift-c c shift-a").shows("2 archives · empty").press("backspace");
    let plan = driver.shows("1 archive · empty").plan();
    assert!(plan.len() == 31 && plan.iter().all(|change| change.starts_with("archive")));
    driver.press("z z").shows("Dry run").shows("2 deletes · empty");
}

#[test]
fn the_plan_pane_is_filtered() {
    let scene = cluttered();
    let mut driver = scene.open(WIDE);
    driver.press("shift-c &").paste("garden").press("enter").shows("3 archives · stale");
    driver.press("shift-x esc").shows("27 archives · stale");
    assert_eq!(driver.plan().len(), 29);
}

#[test]
fn each_staging_is_taken_back_in_turn() {
    let scene = Scene::usual();
    let mut driver = scene.open(WIDE);
    driver.press("j p j a").shows("z to take it back");
    assert_eq!(driver.press("d").plan(), ["delete retro", "pin price"]);
    assert_eq!(driver.press("z").plan(), ["archive retro", "pin price"]);
    assert_eq!(driver.press("x z").plan(), ["archive retro", "pin price"]);
    assert!(driver.type_ahead("z z").settle().plan().is_empty());
    driver.press("z").shows("There is no staging to take back");
}

#[test]
fn taking_back_leaves_alone_what_has_left_the_plan() {
    let scene = Scene::usual();
    let mut driver = scene.open(WIDE);
    driver.press("j a d");
    scene.library().unstage(|_| true).unwrap();
    assert!(driver.press("z").shows("no longer in the plan").plan().is_empty());
}

#[test]
fn a_split_is_staged_from_the_screen() {
    let scene = Scene::usual();
    let mut driver = scene.open(WIDE);
    driver.press("j |").paste("Teams; Students;").press("enter").shows("Staged 2 forks");
}

#[test]
fn the_editor_stages_and_that_is_taken_back() {
    let scene = Scene::usual();
    let editor = scene.home().join("editor");
    std::fs::write(&editor, "#!/bin/sh\nsed -i.old 's/^archive/delete/' \"$1\"\n").unwrap();
    std::fs::set_permissions(&editor, PermissionsExt::from_mode(0o700)).unwrap();
    let mut environment = scene.environment();
    environment.vars.insert("EDITOR".into(), editor.to_str().unwrap().into());
    let mut driver = Driver::start(Library::open(environment, Options::default()).unwrap(), WIDE);
    let others = driver.settle().press("j a shift-e").app.take_editing().unwrap();
    driver.app.edit_as_text(&others);
    assert_eq!(driver.settle().shows("Staged 1 change").plan(), ["delete price"]);
    assert_eq!(driver.press("z").plan(), ["archive price"]);
}
