//! Compacting changes no row, and leaves no deleted text, whatever interrupts it.

use std::fs;

use super::scene::{Scene, listing};
use super::{Agent, OWNED};
use crate::support::{Run, files_under};

const COMPACT: &[&str] = &["compact", "--yes"];
/// The points are passed only by a store that has a database.
const POINTS: [&str; 2] = ["index-merged", "vacuumed"];

/// A scene whose furnished session is deleted, if the agent has a database.
fn after_a_delete(agent: &dyn Agent) -> Option<Scene<'_>> {
    let scene = Scene::with_bulk(agent, 200_000);
    scene.home.apply(&["delete", &scene.ids[0]]);
    let dry_run = scene.home.json(&["compact", "--dry-run"]);
    (!dry_run["databases"].as_array().unwrap().is_empty()).then_some(scene)
}

#[track_caller]
fn assert_no_deleted_text(scene: &Scene<'_>) {
    for file in files_under(&scene.home.join(scene.agent.folder())) {
        let is_database = [".db", ".sqlite"].iter().any(|it| file.to_str().unwrap().contains(it));
        let bytes = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
        assert!(!is_database || !bytes.contains(OWNED), "{file:?}");
    }
}

pub fn compacting_leaves_no_deleted_text_and_the_delete_can_be_undone(agent: &dyn Agent) {
    let Some(scene) = after_a_delete(agent) else { return };
    scene.home.ok(COMPACT);
    assert_no_deleted_text(&scene);
    scene.assert_consistent();
    scene.assert_undone();
}

pub fn a_kill_at_each_point_of_compacting(agent: &dyn Agent) {
    let Some(scene) = after_a_delete(agent) else { return };
    let (start, before, listed) = (scene.save(), scene.snapshot(), listing(&scene.home));
    for nth in 1.. {
        scene.rewind(&start);
        let run =
            Run::of(scene.home.command(COMPACT).env("LIBRARIAN_FAIL_AT", format!("any#{nth}")));
        if run.code.is_some() {
            return assert!(POINTS.iter().any(|point| run.stderr.contains(point)), "{run:#?}");
        }
        assert_eq!(listing(&scene.home), listed);
        scene.home.ok(COMPACT);
        assert_no_deleted_text(&scene);
        assert!(scene.snapshot() == before, "{run:#?}");
    }
}

pub fn a_full_disk_while_compacting_loses_nothing(agent: &dyn Agent) {
    let Some(scene) = after_a_delete(agent) else { return };
    let (start, before) = (scene.save(), scene.snapshot());
    for blocks in std::iter::successors(Some(8), |blocks| Some(blocks * 2)) {
        scene.rewind(&start);
        let run = scene.home.run_limited(&format!("ulimit -f {blocks}"), COMPACT);
        if run.code == Some(0) {
            assert!(blocks > 8, "it did not run out of room");
            assert_no_deleted_text(&scene);
            return scene.assert_undone();
        }
        let run = run.exits(1);
        assert!(scene.snapshot() == before, "{run:#?}");
    }
}
