//! A limit on the size of files stands for a disk that fills.

use super::scene::Scene;
use super::{Agent, OWNED};
use crate::support::faults::{COMMIT, UNDO};

const UNCHANGED: &str = "Nothing was changed";

/// As the limit rises, one write after another runs out of room: the journal's, the trash's and
/// the store's.
pub fn a_full_disk_loses_nothing(agent: &dyn Agent) {
    let scene = Scene::with_bulk(agent, 200_000);
    scene.stage();
    for arguments in [COMMIT, UNDO] {
        let (start, before) = (scene.save(), scene.snapshot());
        for blocks in std::iter::successors(Some(64), |blocks| Some(blocks * 3 / 2)) {
            scene.rewind(&start);
            let run = scene.home.run_limited(&format!("ulimit -f {blocks}"), arguments);
            println!("{run:#?}");
            if run.code == Some(0) {
                assert!(blocks > 128, "it did not run out of room");
                break;
            }
            let run = run.exits(1);
            if run.stdout.contains(UNCHANGED) || run.stderr.contains(UNCHANGED) {
                assert!(scene.snapshot() == before, "something was changed");
            }
            scene.assert_consistent();
            scene.assert_undone();
        }
    }
    scene.assert_undone();
}

pub fn an_undo_that_runs_out_of_room_halfway_says_so_and_is_finished_later(agent: &dyn Agent) {
    if !agent.has_side_files() {
        return;
    }
    let scene = Scene::with_bulk(agent, 2_200_000);
    let (home, whole) = (&scene.home, scene.snapshot().count(OWNED));
    home.apply(&["delete", &scene.ids[0]]);
    let deleted = scene.snapshot();
    // A block is 512 or 1,024 bytes, so there is room for all but the large file.
    let full = "ulimit -f 2000";
    let run = home.run_limited(full, UNDO).exits(1).mentions("next start");
    let halfway = scene.snapshot();
    assert!(halfway != deleted && halfway.count(OWNED) < whole, "{run:#?}");
    assert!(!format!("{}{}", run.stdout, run.stderr).contains(UNCHANGED), "{run:#?}");
    assert_eq!(halfway.strays(&deleted), [""; 0]);

    home.run_limited(full, &["log"]).warns("cannot be settled yet");
    home.run_limited(full, &["trash", "empty", "--yes"]).exits(1);
    assert!(scene.assert_consistent().contains_key(&scene.ids[0]));
    scene.assert_undone();
}
