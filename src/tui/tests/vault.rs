//! The vault and compacting, from the screen.

use super::{NARROW, Scene, WIDE};
use crate::session::Progress;

/// Hermes will soon sweep "Nearly" and "Private".
fn about_to_be_swept() -> Scene {
    let scene = Scene::empty();
    for (id, days) in [("Nearly", 88), ("Private", 85), ("Safe", 10)] {
        scene.hermes.session(id).title(id).user("Hi").ended("cli_close").days_old(days);
    }
    scene.hermes.file("config.yaml", "sessions:\n  auto_prune: true\n  retention_days: 90\n");
    scene
}

fn kept(scene: &Scene) -> usize {
    scene.library().vault_status().unwrap().machines.iter().map(|it| it.sessions).sum()
}

#[test]
fn one_key_turns_the_vault_on_and_a_swept_session_stays_listed() {
    let scene = about_to_be_swept();
    let mut driver = scene.open(WIDE);
    driver.shows("2 sessions expire within 7 days · K keeps them in the vault").shows("! Nearly");
    driver.resize(NARROW).shows("K keeps them").resize(WIDE);
    driver.press("shift-k").shows("The vault is on").lacks("expire").lacks("! Nearly");
    assert_eq!((kept(&scene), driver.plan().len()), (3, 0));

    scene.hermes.sql("DELETE FROM messages WHERE session_id = 'Nearly'; DELETE FROM sessions WHERE id = 'Nearly'");
    driver.look().shows("▽ Nearly ⌂").search("nearly").shows("resuming restores it");
    driver.press("shift-i c y esc").lacks("▽");
    assert_eq!(scene.hermes.ids().len(), 3);
}

#[test]
fn it_syncs_as_the_screen_opens_and_when_asked_but_not_at_every_look() {
    let scene = about_to_be_swept();
    scene.library().turn_vault_on(None, None).unwrap();
    let mut driver = scene.open(WIDE);
    assert_eq!(kept(&scene), 3);
    scene.hermes.session("new").user("Later").days_old(1);
    driver.look().shows("Later");
    assert_eq!(kept(&scene), 3);
    driver.press("shift-v").shows("The vault is on").press("enter").shows("Kept 1 session");
    driver.press(":").paste("vault verify").press("enter").shows("4 sessions, all whole");
    driver.press("esc :").paste("vault off").press("enter").shows("K keeps them");
    assert!(!scene.library().is_vault_on());
}

#[test]
fn a_restore_asks_for_a_folder_that_is_not_here() {
    let scene = Scene::empty();
    scene.hermes.session("a").title("Away").user("Hi").cwd("/nowhere/app").days_old(9);
    let mut driver = scene.open(WIDE);
    driver.press("shift-v down enter").paste("~/shared").press("enter").shows("kept in ~/shared");
    driver.press("shift-u c y").shows("Offloaded").press("esc").shows("▽ Away");
    assert!(scene.hermes.ids().is_empty());
    driver.press("shift-i").shows("/nowhere/app").press("ctrl-u").paste("~/app").press("enter c y");
    let cwd: String = scene.hermes.value("SELECT cwd FROM sessions");
    assert_eq!(scene.home().join("app"), std::path::Path::new(&cwd));
}

#[test]
fn a_vault_that_has_gone_is_a_warning() {
    let scene = about_to_be_swept();
    let library = scene.library();
    library.turn_vault_on(Some(&scene.home().join("disk")), None).unwrap();
    library.sync_vault(&Progress::default()).unwrap();
    std::fs::remove_dir_all(scene.home().join("disk")).unwrap();
    scene.open(WIDE).shows("Warning").press("!").shows("the vault is not up to date");
}

#[test]
fn compacting_waits_for_a_yes_to_its_dry_run() {
    let scene = about_to_be_swept();
    scene.hermes.sql("CREATE TABLE junk AS SELECT zeroblob(900000); DROP TABLE junk");
    let free = || scene.hermes.value::<u32>("PRAGMA freelist_count");
    let mut driver = scene.open(NARROW);
    driver
        .press(":")
        .paste("compact")
        .type_ahead("enter y")
        .settle()
        .shows("nothing has changed yet");
    driver.press("enter").shows("y compact");
    assert!(free() > 0);
    driver.press("y").shows("Compacted 1 database");
    assert_eq!(free(), 0);
}
