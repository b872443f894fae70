//! Killed at any moment, the next start leaves each session whole in the store or in the trash,
//! and no file of ours in the agent's folder.
//!
//! No fail point is named here. A run is killed at the first that it passes, then at the second,
//! and so on, so a new one is tested as soon as it is added.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

use super::scene::{Scene, listing};
use super::{Agent, OWNED, STORES, cases};
use crate::claude::common::write;
use crate::support::faults::{COMMIT, UNDO};
use crate::support::{Home, Run, files_under};

const START: &[&str] = &["log"];
const EMPTY: &[&str] = &["trash", "empty", "--yes"];

/// Kills it at that fail point, counting from 1. Returns the run, and the points that it reached.
fn kill_at(home: &Home, nth: usize, arguments: &[&str]) -> (Run, Vec<String>) {
    let run = Run::of(home.command(arguments).env("LIBRARIAN_FAIL_AT", format!("any#{nth}")));
    let points = run.stderr.lines().filter_map(|line| line.strip_prefix("fail point "));
    let points = points.map(Into::into).collect();
    (run, points)
}

/// Calls `check` after a kill at each point, always starting from the home as it is now.
pub fn after_each_kill(scene: &Scene<'_>, arguments: &[&str], check: impl Fn()) {
    let start = scene.save();
    for nth in 1.. {
        let (run, points) = kill_at(&scene.home, nth, arguments);
        if run.code.is_some() {
            run.exits(0);
            return assert!(nth > 1, "{arguments:?} passes no fail point");
        }
        println!("{arguments:?} was killed after {points:?}");
        check();
        scene.rewind(&start);
    }
}

pub fn a_kill_at_each_point_of_a_commit(agent: &dyn Agent) {
    let scene = Scene::new(agent);
    scene.stage();
    let staged = scene.save();
    scene.home.ok(COMMIT);
    let finished = scene.assert_consistent();
    scene.rewind(&staged);
    after_each_kill(&scene, COMMIT, || {
        // What is left of the plan goes through.
        if scene.assert_consistent() != finished {
            scene.home.commit();
            assert_eq!(listing(&scene.home), finished);
        }
        scene.assert_undone();
    });
}

pub fn a_kill_at_each_point_of_an_undo(agent: &dyn Agent) {
    let scene = Scene::new(agent);
    scene.stage();
    scene.home.ok(COMMIT);
    after_each_kill(&scene, UNDO, || {
        scene.assert_consistent();
        scene.assert_undone();
    });
}

/// Kills a delete, or its undo, at the first point that leaves recovery something to write.
fn interrupt(scene: &Scene<'_>, arguments: &[&str]) {
    let start = scene.save();
    let (_, points) = kill_at(&scene.home, 0, arguments);
    let is_halfway =
        |point: &String| ["half-moved", "file-returned", "applied"].contains(&&**point);
    scene.rewind(&start);
    kill_at(&scene.home, points.iter().position(is_halfway).unwrap() + 1, arguments);
}

pub fn a_kill_at_each_point_of_a_recovery(agent: &dyn Agent) {
    for arguments in [COMMIT, UNDO] {
        let scene = Scene::new(agent);
        scene.home.ok(&["delete", &scene.ids[0]]);
        scene.home.preview(COMMIT);
        if arguments == UNDO {
            scene.home.ok(COMMIT);
        }
        interrupt(&scene, arguments);
        after_each_kill(&scene, START, || {
            scene.assert_consistent();
            scene.assert_undone();
        });
    }
}

pub fn a_kill_at_each_point_of_emptying_the_trash(agent: &dyn Agent) {
    let scene = Scene::new(agent);
    let home = &scene.home;
    home.apply(&["delete", &scene.ids[0]]);
    // Hidden files that are not ours stay.
    let theirs =
        [".tmpAb12Cd", ".librarian-notes.tmp"].map(|name| home.join(agent.folder()).join(name));
    theirs.iter().for_each(|file| write(file, "theirs"));
    let before = scene.snapshot();
    after_each_kill(&scene, EMPTY, || {
        home.ok(EMPTY);
        assert_eq!(scene.snapshot().strays(&before), [""; 0]);
        assert!(theirs.iter().all(|file| file.exists()));
        for file in files_under(home.path())
            .iter()
            .filter(|file| !file.starts_with(home.join(agent.folder())))
        {
            assert!(!String::from_utf8_lossy(&fs::read(file).unwrap()).contains(OWNED), "{file:?}");
        }
    });
}

/// Kills commits, undos and recoveries. The seed fixes how far into a run each kill comes.
pub fn kills_at_random_moments(agent: &dyn Agent) {
    let seed = std::env::var("PROPTEST_RNG_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (scene, mut random) = (Scene::new(agent), fastrand::Rng::with_seed(seed));
    scene.stage();
    let (home, staged, started) = (&scene.home, scene.save(), Instant::now());
    home.ok(COMMIT);
    let mut span = started.elapsed();
    let committed = scene.save();
    let mut kill = |arguments: &[&str]| {
        let mut child =
            home.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(span.mul_f64(random.f64()));
        child.kill().unwrap();
        let was_killed = child.wait().unwrap().code().is_none();
        // The span follows the length of a run, however busy the machine is.
        span = span.mul_f64(if was_killed { 1.03 } else { 0.85 });
        was_killed
    };
    for round in 0..cases(12) {
        let (start, arguments) =
            if round % 2 == 0 { (&staged, COMMIT) } else { (&committed, UNDO) };
        scene.rewind(start);
        while !kill(arguments) {
            scene.rewind(start);
        }
        if round % 3 == 0 {
            kill(START);
        }
        scene.assert_consistent();
        scene.assert_undone();
    }
}

/// A point that the suite's changes never pass needs a test of its own, which names it.
#[test]
fn every_fail_point_is_reached_by_some_test() {
    let source = |folder: &str| -> String {
        let files = files_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
        let code =
            files.iter().filter(|file| file.extension().is_some_and(|ending| ending == "rs"));
        let others = code.filter(|file| !file.ends_with(file!()));
        others.map(|file| fs::read_to_string(file).unwrap()).collect()
    };
    let mut reached = BTreeSet::new();
    for (_, agent) in STORES {
        let scene = Scene::new(*agent);
        scene.stage();
        for arguments in [COMMIT, UNDO, EMPTY] {
            reached.extend(kill_at(&scene.home, 0, arguments).1);
        }
        scene.home.ok(&["delete", &scene.ids[0]]);
        scene.home.preview(COMMIT);
        interrupt(&scene, COMMIT);
        reached.extend(kill_at(&scene.home, 0, START).1);
    }
    let (program, tests) = (source("src"), source("tests"));
    let points = program.split("fail_point(\"").skip(1).filter_map(|rest| rest.split('"').next());
    let points: BTreeSet<String> = points.map(Into::into).collect();
    assert!(points.is_superset(&reached), "not found in the source: {reached:?}");
    let untested: Vec<_> = points
        .difference(&reached)
        .filter(|point| !tests.contains(&format!("\"{point}\"")))
        .collect();
    assert_eq!(untested, [""; 0]);
}
