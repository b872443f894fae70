//! A snapshot of each screen, wide and in a small tmux pane.

use super::{Driver, NARROW, Scene, WIDE};
use crate::library::{Library, Options};

fn snapshot(name: &str, reach: impl Fn(&mut Driver)) {
    snapshot_of(Scene::usual, name, reach);
}

fn snapshot_of(scene: fn() -> Scene, name: &str, reach: impl Fn(&mut Driver)) {
    let screens = [WIDE, NARROW].map(|size| {
        let scene = scene();
        let mut driver = scene.open(size);
        reach(&mut driver);
        driver.screen()
    });
    // Times are shown in the local zone, which also decides what week a bar of the chart counts.
    let filters = vec![
        (r"\d{4}-\d\d-\d\d \d\d:\d\d", "yyyy-mm-dd hh:mm"),
        (r"│ [ \d]│[ ▁-█]*│", "(bars)"),
        (r"│ +\d{4}-\d\d-\d\d +\d{4}-\d\d-\d\d +│", "(dates)"),
        ("Thursday ", "Wednesday"),
    ];
    insta::with_settings!({ filters => filters, prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, screens.join("\n"));
    });
}

fn stage_one_of_each(driver: &mut Driver) {
    driver.press("d j r ctrl-u").paste("Team pricing").press("enter j a j d");
}

#[test]
fn browsing() {
    snapshot("browsing", |driver| _ = driver.press("j"));
}

#[test]
fn searching() {
    snapshot("searching", |driver| _ = driver.press("/").paste("margin OR pricing"));
}

#[test]
fn a_bad_query() {
    snapshot("bad_query", |driver| _ = driver.search("older:soon"));
}

#[test]
fn no_matches() {
    snapshot("no_matches", |driver| _ = driver.search("noted"));
}

#[test]
fn renaming_marks() {
    snapshot("renaming", |driver| _ = driver.press("j space space r enter"));
}

#[test]
fn the_plan() {
    snapshot("plan", |driver| {
        stage_one_of_each(driver);
        driver.press("backtab");
    });
}

#[test]
fn the_dry_run() {
    snapshot("dry_run", |driver| {
        stage_one_of_each(driver);
        driver.press("c");
    });
}

#[test]
fn the_report() {
    snapshot("report", |driver| {
        stage_one_of_each(driver);
        driver.press("c y");
    });
}

#[test]
fn undoing() {
    snapshot("undo", |driver| {
        stage_one_of_each(driver);
        driver.press("c y u");
    });
}

#[test]
fn the_reader() {
    snapshot("reader", |driver| _ = driver.press("j v /").paste("MARGIN").press("enter"));
}

#[test]
fn completing() {
    snapshot("completing", |driver| _ = driver.press("/ i s : tab tab"));
}

#[test]
fn the_palette() {
    snapshot("palette", |driver| _ = driver.press(":").paste("arch"));
}

#[test]
fn the_log() {
    snapshot("log", |driver| _ = driver.press("j a c y esc d c y u y esc shift-l"));
}

#[test]
fn the_trash() {
    snapshot("trash", |driver| _ = driver.press("j space space d c y esc shift-d r"));
}

#[test]
fn scheduled_runs() {
    snapshot_of(|| Scene::usual().with_runs(), "runs", |driver| _ = driver.press("j d e"));
}

#[test]
fn a_tidy() {
    snapshot_of(
        || Scene::usual().with_duplicates(),
        "tidy",
        |driver| _ = driver.press("shift-c").choose("near"),
    );
}

#[test]
fn statistics() {
    snapshot("statistics", |driver| _ = driver.press("shift-s"));
}

#[test]
fn a_handoff() {
    // A scratch folder's name differs in length from one system to the next, so paths are left out.
    let scene = Scene::usual();
    let screen = scene.open((400, 24)).press("j shift-h").screen();
    let rows = screen.lines().map(|row| row.trim_end_matches([' ', '─', '│', '╮', '╯']));
    let screen =
        rows.collect::<Vec<_>>().join("\n").replace(scene.home().to_str().unwrap(), "HOME");
    insta::with_settings!({
        filters => vec![(r"\d{4}-\d\d-\d\d( \d\d:\d\d)?", "DATE")],
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, { insta::assert_snapshot!("handoff", screen) });
}

#[test]
fn the_help() {
    snapshot("help", |driver| _ = driver.press("?"));
}

#[test]
fn the_demo_is_labelled_on_every_screen() {
    let scene = Scene::empty();
    let library = Library::open(scene.environment(), Options { demo: true, ..Options::default() });
    let mut driver = Driver::start(library.unwrap(), NARROW);
    for keys in ["", "v", "esc d c", "y", "u", "esc shift-l", "esc shift-d", ":"] {
        driver.settle().press(keys).shows("DEMO");
    }
}
