//! Killed at any moment, the next start leaves each session whole in the store or in the trash.

use std::process::Stdio;
use std::time::Instant;

use super::stores::{self, add_large, count_messages};
use super::{COMMIT, UNDO};
use crate::support::hermes::Dump;
use crate::support::{Hermes, Home, strings};

const POINTS: [&str; 8] = [
    "prepared",
    "journalled",
    "store-committed",
    "applied",
    "settled",
    "concluded",
    "half-moved",
    "half-moved#2",
];

/// A store with every kind of change staged.
struct Scene {
    home: Home,
    hermes: Hermes,
    before: Dump,
    lengths: Vec<(&'static str, i64)>,
}

impl Scene {
    fn new((home, hermes): (Home, Hermes), messages: u32) -> Self {
        hermes.session("large").user("first").usage(5, 0.1).branch("twig");
        stores::lengthen(&hermes, "large", messages);
        hermes.session("small").title("Small").chat(&["q", "a"]);
        hermes.session("other").title("Other").user("x");
        hermes.file("sessions/small.jsonl", "side");
        let lengths = ["large", "small"].map(|id| (id, count_messages(&hermes.connect(), id)));
        Self { before: hermes.dump(), lengths: lengths.into(), home, hermes }
    }

    fn stage(&self) {
        for staging in
            [&["delete", "small", "large"][..], &["rename", "other", "Small"], &["archive", "twig"]]
        {
            self.home.ok(staging);
        }
        self.home.preview(COMMIT);
    }

    /// After a start, the store, the trash and the log tell one story.
    #[track_caller]
    fn assert_consistent(&self, moment: &str) {
        let trash = strings(&self.home.json(&["trash"])["sessions"], "id");
        let log = self.home.json(&["log"]);
        let changes: Vec<_> = log["commits"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|commit| commit["changes"].as_array().unwrap())
            .collect();
        assert!(changes.iter().all(|change| change["status"] != "pending"), "{moment}: {log}");
        let last = |id: &str| {
            changes.iter().find(|change| change["id"] == id && change["status"] == "applied")
        };
        let ids = self.hermes.ids();
        for &(id, length) in &self.lengths {
            let deleted = last(id).is_some_and(|change| change["action"] == "delete");
            let found = (
                ids.contains(&id.into()),
                trash.contains(&id.into()),
                count_messages(&self.hermes.connect(), id),
            );
            assert_eq!(
                found,
                (!deleted, deleted, if deleted { 0 } else { length }),
                "{id} at {moment}"
            );
        }
        assert_eq!(
            self.hermes.home.join("sessions/small.jsonl").exists(),
            ids.contains(&"small".into()),
            "{moment}"
        );
        let title: String = self.hermes.value("SELECT title FROM sessions WHERE id = 'other'");
        assert_eq!(
            title,
            last("other").map_or("Other", |change| change["new_title"].as_str().unwrap()),
            "{moment}"
        );
    }

    #[track_caller]
    fn assert_undone(&self) {
        self.home.undo_all();
        self.hermes.assert_unchanged(&self.before);
        assert_eq!(std::fs::read(self.hermes.home.join("sessions/small.jsonl")).unwrap(), b"side");
    }
}

#[test]
fn at_each_step_of_a_commit() {
    let later = ["applied#2", "applied#3", "plan-updated"];
    for point in POINTS.iter().chain(&later) {
        let scene = Scene::new(stores::newer(3), 1500);
        scene.stage();
        scene.home.die_at(point, COMMIT);
        let start = scene.home.run(&["log"]);
        assert_eq!(start.stderr.contains("interrupted"), *point != "prepared", "{start:#?}");
        scene.assert_consistent(point);
        // What is left of the plan goes through.
        scene.home.commit();
        assert_eq!(scene.hermes.ids(), ["other", "twig"]);
        scene.assert_undone();
    }
}

#[test]
fn at_each_step_of_an_undo() {
    for point in POINTS {
        let scene = Scene::new(Home::with_hermes(), 1500);
        scene.home.apply(&["delete", "small", "large"]);
        scene.home.preview(UNDO);
        scene.home.die_at(point, UNDO);
        scene.assert_consistent(point);
        scene.assert_undone();
    }
}

#[test]
fn at_each_step_of_a_recovery() {
    let scene = Scene::new(Home::with_hermes(), 1500);
    for point in ["half-moved", "store-committed#2", "recovery-settled", "recovery-concluded"] {
        scene.stage();
        scene.home.die_at("half-moved#2", COMMIT);
        scene.home.die_at(point, &["log"]);
        scene.assert_consistent(point);
        scene.assert_undone();
    }
}

#[test]
fn a_restore_killed_before_its_last_piece_gets_its_links_back() {
    // Being archived already, it shows no sign of having been hidden.
    let (home, hermes) = Home::with_hermes();
    hermes.session("large").user("first").usage(5, 0.1).archived().branch("twig");
    stores::lengthen(&hermes, "large", 500);
    let before = hermes.dump();
    home.apply(&["delete", "large"]);
    home.preview(UNDO);
    home.die_at("half-moved#2", UNDO);
    assert_eq!(count_messages(&hermes.connect(), "large"), 501);
    home.ok(&["log"]);
    hermes.assert_unchanged(&before);
}

fn half_deleted() -> (Home, Hermes, Dump) {
    let (home, hermes) = Home::with_hermes();
    add_large(&hermes);
    hermes.edit("large").archived();
    let before = hermes.dump();
    home.apply(&["delete", "large"]);
    home.undo();
    home.ok(&["delete", "large"]);
    home.preview(COMMIT);
    home.die_at("half-moved", COMMIT);
    (home, hermes, before)
}

#[test]
fn a_half_that_hermes_has_rewritten_gets_the_other_half_back() {
    let (home, hermes, _) = half_deleted();
    hermes.sql("DELETE FROM messages WHERE session_id = 'large'");
    hermes.edit("large").user("rewritten");
    let said = home.said("large");
    assert_eq!([&said[0], &said[said.len() - 1]], ["first", "rewritten"]);
    assert_eq!(count_messages(&hermes.connect(), "large"), 1502);
}

#[test]
fn a_session_that_cannot_be_settled_yet_is_left_alone() {
    let (home, hermes, before) = half_deleted();
    hermes.sql(
        "CREATE TRIGGER refuse BEFORE INSERT ON messages BEGIN SELECT raise(ABORT, 'not now'); END",
    );
    home.run(&["doctor"]).exits(1).prints("cannot be settled yet").prints("not now");
    home.try_commit().exits(1).prints("has not finished");
    home.run(&["trash", "empty", "--yes"]).exits(1).warns("has not finished");
    hermes.sql("DROP TRIGGER refuse");
    home.run(&["doctor"]).exits(0);
    hermes.assert_unchanged(&before);
}

#[test]
fn an_id_made_again_before_recovery_keeps_its_own_files() {
    let scene = Scene::new(Home::with_hermes(), 1);
    let Scene { home, hermes, .. } = &scene;
    home.ok(&["delete", "small"]);
    home.preview(COMMIT);
    home.die_at("applied", COMMIT);
    hermes.session("small").source("unknown");
    let file = hermes.file("sessions/small.jsonl", "written since");
    home.run(&["trash"]).prints("Small");
    assert_eq!(std::fs::read(&file).unwrap(), b"written since");
    hermes.sql("DELETE FROM sessions WHERE id = 'small'");
    std::fs::remove_file(file).unwrap();
    scene.assert_undone();
}

#[test]
fn a_write_left_in_the_rollback_journal_is_rolled_back() {
    let scene = Scene::new(stores::rollback_journal(), 1500);
    scene.stage();
    scene.home.die_at("journalled", COMMIT);
    // The files as a kill in mid-write leaves them: a tiny cache spills changes before the commit.
    let files = ["state.db", "state.db-journal"].map(|name| scene.hermes.home.join(name));
    let writer = scene.hermes.connect();
    writer.execute_batch("PRAGMA cache_size = 1; BEGIN; DELETE FROM messages").unwrap();
    let torn = files.each_ref().map(|file| std::fs::read(file).unwrap());
    drop(writer);
    files.iter().zip(torn).for_each(|(file, bytes)| std::fs::write(file, bytes).unwrap());
    scene.home.run(&["list"]).exits(0).warns("as they were");
    scene.hermes.assert_unchanged(&scene.before);
}

/// Kills commits, undos and recoveries. The seed fixes how far into a run each kill comes.
fn kill_at_random(scene: &Scene, seed: u64, kills: usize) {
    let (home, mut random) = (&scene.home, fastrand::Rng::with_seed(seed));
    scene.stage();
    let started = Instant::now();
    home.run(COMMIT).exits(0);
    let mut span = started.elapsed();
    let mut kill = |arguments: &[&str]| {
        let mut child =
            home.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(span.mul_f64(random.f64()));
        child.kill().unwrap();
        let was_killed = child.wait().unwrap().code().is_none();
        // The span follows the length of a run, however busy the machine is.
        span = span.mul_f64(if was_killed { 1.03 } else { 0.85 });
        usize::from(was_killed)
    };
    let mut killed = 0;
    while killed < kills {
        let undoing = home.run(&["undo", "--dry-run"]).code == Some(0);
        if !undoing {
            scene.hermes.assert_same_rows(&scene.before);
            scene.stage();
        }
        killed += kill(if undoing { UNDO } else { COMMIT });
        if killed % 3 == 0 {
            killed += kill(&["log"]);
        }
        scene.assert_consistent(&format!("kill {killed} of seed {seed}"));
    }
    scene.assert_undone();
}

#[test]
fn at_random_moments_with_a_write_ahead_log() {
    kill_at_random(&Scene::new(stores::newer(3), 1500), 1, 100);
}

#[test]
fn at_random_moments_with_a_rollback_journal() {
    kill_at_random(&Scene::new(stores::rollback_journal(), 1500), 2, 100);
}
