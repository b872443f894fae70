//! Following a folder that has moved.

use super::{Scene, WIDE};

fn stranded() -> Scene {
    let scene = Scene::empty();
    let old = scene.home().join("work/billing");
    scene.hermes.session("a").title("Invoices").cwd(old).user("Hi").days_old(3);
    std::fs::create_dir_all(scene.home().join("work/billing-api/src")).unwrap();
    scene
}

#[test]
fn enter_on_an_orphan_offers_the_folder_that_matches() {
    let scene = stranded();
    let mut driver = scene.open(WIDE);
    driver.press("enter").shows("is gone").shows("billing-api").shows("Resume it here");
    assert_eq!(driver.press("enter").shows("Staged 1 move").plan(), ["move a"]);
    driver.search("is:orphan").shows("Invoices").press("c y esc").lacks("Invoices");
}

#[test]
fn the_key_asks_for_both_folders_and_keeps_a_refused_answer() {
    let scene = stranded();
    let mut driver = scene.open(WIDE);
    driver.press("shift-m").shows("Move the sessions of").shows("~/work/billing");
    driver.press("enter").shows("billing-api").press("x enter").shows("does not exist");
    assert_eq!(driver.press("backspace enter").plan(), ["move a"]);
}
