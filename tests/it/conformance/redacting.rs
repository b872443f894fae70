//! A redaction is whole or not made at all, whatever interrupts it. It can be undone until the
//! trash is emptied, and then its secret is nowhere.

use super::Agent;
use super::kills::after_each_kill;
use super::scene::Scene;
use crate::secrets::{MARKER, assert_nowhere, erase, key};
use crate::support::faults::{COMMIT, UNDO};

/// The first session has the key in its title, a prompt and a side file, and is to be redacted.
fn staged(agent: &dyn Agent, bulk: usize) -> Scene<'_> {
    let (key, padding) = (key(1), " ".repeat(bulk));
    let scene = Scene::with(
        agent,
        &format!("Kiln {key}"),
        &format!("Use {key}"),
        &format!(" {key}{padding}"),
    );
    scene.home.ok(&["redact", &scene.ids[0]]);
    scene.home.preview(COMMIT);
    scene
}

/// After a start, the store, the list and the log agree.
#[track_caller]
fn assert_whole(scene: &Scene<'_>, places: usize) {
    let (log, now) = (scene.home.json(&["log"]), scene.snapshot());
    let mut commits = log["commits"].as_array().unwrap().iter().map(|it| &it["changes"][0]);
    let last = commits.find(|change| change["status"] == "applied");
    let is_redacted = last.is_some_and(|change| change["action"] == "redact");
    assert_eq!(now.count(&key(1)), if is_redacted { 0 } else { places });
    assert_eq!(scene.home.list("has:secret").is_empty(), is_redacted);
}

pub fn a_redaction_is_undone_or_else_erased(agent: &dyn Agent) {
    let scene = staged(agent, 0);
    let (home, id, key) = (&scene.home, &scene.ids[0], key(1));
    let (before, found) = (home.session(id), home.list(&key));
    assert_eq!(found, [id.as_str()]);
    home.ok(COMMIT);
    assert_eq!(scene.snapshot().count(&key), 0);
    assert!(home.said(id)[0].starts_with(&format!("Use {MARKER}")) && home.list(&key).is_empty());
    assert_eq!(home.session(id)["last_active"], before["last_active"]);
    home.ok(&["compact", "--yes"]);
    scene.assert_undone();
    assert_eq!(home.list(&key), found);

    home.ok(&["vault", "on"]);
    home.apply(&["redact", id]);
    erase(home);
    assert_nowhere(home.path(), &[&key]);
}

pub fn a_kill_at_each_point_of_a_redaction_its_undo_and_its_erasure(agent: &dyn Agent) {
    let scene = staged(agent, 0);
    let (home, places, start) = (&scene.home, scene.snapshot().count(&key(1)), scene.save());
    let check = || {
        assert_whole(&scene, places);
        scene.assert_undone();
    };
    // Each leaves the home as a run that was not killed does.
    after_each_kill(&scene, COMMIT, check);
    after_each_kill(&scene, UNDO, check);
    scene.rewind(&start);
    home.ok(COMMIT);
    after_each_kill(&scene, &["trash", "empty", "--yes"], || {
        erase(home);
        assert_nowhere(home.path(), &[&key(1)]);
    });
}

pub fn a_full_disk_leaves_a_redaction_whole_or_not_made(agent: &dyn Agent) {
    let scene = staged(agent, 200_000);
    let (places, start) = (scene.snapshot().count(&key(1)), scene.save());
    for blocks in std::iter::successors(Some(64), |blocks| Some(blocks * 2)) {
        scene.rewind(&start);
        let run = scene.home.run_limited(&format!("ulimit -f {blocks}"), COMMIT);
        assert_whole(&scene, places);
        scene.assert_undone();
        if run.code == Some(0) {
            return assert!(blocks > 64, "it did not run out of room");
        }
    }
}
