//! Groups, the log, the trash, and making and resuming sessions.

use super::{NARROW, Scene, WIDE};
use crate::library::{Library, Options, Selection};
use crate::session::{Action, Change, Progress};

#[test]
fn marks_that_the_search_hides_are_counted() {
    let scene = Scene::usual();
    let mut driver = scene.open(NARROW);
    driver.press("j space space").search("trip").shows("2 marked, 2 out of view");
    driver.press("a").shows("Staged 2 archives (2 marked, 2 out of view)");
}

#[test]
fn a_missing_agent_or_tmux_is_reported_in_place() {
    let scene = Scene::usual();
    scene.configure("[commands]\nhermes = '/nowhere/hermes'");
    let mut driver = scene.open(WIDE);
    driver.search("retro").press("enter").shows("✗ `/nowhere/hermes`").shows("› retro ");
    assert!(driver.app.take_exit().is_none());
    scene.configure("[commands]\nhermes = '/bin/sh'");
    scene.open(WIDE).press("o").shows("needs tmux");
}

#[test]
fn the_plan_shows_present_titles_and_names_other_profiles() {
    let scene = Scene::usual();
    scene.hermes.profile("work").session("w").title("Standup").user("Notes").days_old(2);
    let options = Options { profile: Some("work".into()), ..Options::default() };
    let work = Library::open(scene.environment(), options).unwrap();
    work.refresh().unwrap();
    let standup = &work.resolve("Standup").unwrap();
    work.stage(vec![Change::new(standup, Action::Archive)], Selection::Named).unwrap();
    let mut driver = scene.open(WIDE);
    driver.shows("[work] Standup  archive").press("j j a");
    scene.hermes.edit("retro").title("Launch review");
    driver.look().shows("Launch review   archive").lacks("pricing retro");
}

#[test]
fn a_narrow_dry_run_shows_every_id() {
    let scene = Scene::empty();
    let id = "20260602_100003_1add85";
    scene.hermes.session(id).title("A title that fills most of the row").user("Hi").days_old(2);
    scene.open(NARROW).press("a c").shows(id);
}

#[test]
fn a_group_is_staged_whole_and_says_so() {
    let scene = Scene::usual().with_runs();
    let mut driver = scene.open(NARROW);
    driver.press("j").shows("+ 5 runs Morning digest").shows("d delete all 5").lacks("Jul 25");
    driver.press("d").shows("the whole group: 5 runs");
    assert_eq!(driver.plan().len(), 5);
    driver.press("backtab enter j x");
    assert_eq!(driver.plan().len(), 4);
    driver.press("tab").shows("D~  + 5 runs").press("backtab g x");
    assert_eq!(driver.plan(), [""; 0]);
    driver.press("enter j j a");
    assert_eq!(driver.plan(), ["archive cron_a1b2c3d4e5f6_20260724_070000"]);
}

#[test]
fn any_commit_is_undone_from_the_log() {
    let scene = Scene::usual();
    let mut driver = scene.open(WIDE);
    driver.press("shift-l").shows("Nothing has been committed").press("esc j a c y esc p c y esc");
    driver.press("shift-l j enter enter").shows("Commit 1 by you").press("esc").shows("Log · 2");
    driver.press("enter y").shows("unarchived").press("esc shift-l").shows("[undone] 1 archive");
}

#[test]
fn a_session_is_found_in_the_trash_and_restored() {
    let scene = Scene::usual();
    let before = scene.hermes.dump();
    let mut driver = scene.open(WIDE);
    driver.press("shift-d").shows("The trash is empty").press("esc j space space d c y esc");
    driver.search("churn").shows("matches in the trash").press("shift-d").shows("Trash · 1");
    driver.press("enter").shows("[restore staged] Q3 pricing retro").press("x").lacks("[restore");
    driver.press("/ esc r j r c y").shows("Applied 2 restores");
    scene.hermes.assert_unchanged(&before);
}

#[test]
fn a_park_and_a_fork_are_made_shown_and_undone() {
    let scene = Scene::usual();
    let mut driver = scene.open(WIDE);
    driver.search("retro").press("n").paste("Night Train").press("enter").shows("Parked");
    assert_eq!(driver.app.list.current().unwrap().label(), "Night Train");
    driver.search("retro").press("f enter").shows("Churn fell.");
    assert_eq!(driver.app.list.current().unwrap().label(), "Q3 pricing retro (fork)");
    assert_eq!(scene.hermes.ids().len(), 8);
    driver.press("u y u y");
    assert_eq!(scene.hermes.ids().len(), 6);
}

#[test]
fn an_expiry_shows_in_the_list_and_the_preview() {
    let scene = Scene::usual();
    scene.hermes.session("ended").title("Soon gone").user("Hi").ended("cli_close").days_old(87);
    scene.hermes.file("config.yaml", "sessions:\n  auto_prune: true\n  retention_days: 90\n");
    let mut driver = scene.open(WIDE);
    driver.search("gone").shows("! Soon gone").shows("Its agent may delete it from");
}

#[test]
fn a_request_with_no_agent_connected_says_how_to_connect_and_is_kept() {
    let scene = Scene::usual();
    let mut driver = scene.open(WIDE);
    driver
        .press("@")
        .paste("clean up")
        .press("enter")
        .shows("librarian connect")
        .shows("Ask  clean up");
}

#[test]
fn marking_all_is_as_strict_as_the_shell() {
    let scene = Scene::usual();
    let mut driver = scene.open(WIDE);
    driver.search("-tga:keep").press("*").shows("`tga:` is not a filter").lacks("marked");
    driver.press("esc *").shows("Marked 5 sessions");

    let broken = scene.home().join(".local/share/opencode");
    std::fs::create_dir_all(&broken).unwrap();
    std::fs::write(broken.join("opencode.db"), "not a database").unwrap();
    scene.open(WIDE).press("*").shows("nothing was selected").lacks("marked");
}

#[test]
fn the_trash_is_searched_as_the_list_is_while_a_word_is_typed() {
    let scene = Scene::usual();
    let library = scene.library();
    library.refresh().unwrap();
    let (pricing, progress) = (library.resolve("price").unwrap(), Progress::default());
    for action in [Action::Tag { name: "keep".into() }, Action::Delete] {
        library
            .commit_now(vec![Change::new(&pricing, action)], Selection::Named, &progress)
            .unwrap();
    }
    let mut driver = scene.open(WIDE);
    driver.press("shift-d").search("tag:keep undercuts").shows("Trash · 1 session");
    driver.press("/ x enter").shows("Nothing in the trash matches");
    driver.press("/ backspace backspace enter").shows("Trash · 1 session");
}
