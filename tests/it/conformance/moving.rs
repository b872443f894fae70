//! A move takes each session whole or not at all, and an undo brings it back with all it has gained.

use std::collections::{BTreeMap, BTreeSet};

use super::scene::Scene;
use super::snapshot::Snapshot;
use super::{Agent, OWNED};
use crate::secrets::key;
use crate::support::faults::{COMMIT, UNDO};
use crate::support::{Hermes, Run, strings};

const OLD: &str = "/work/app";
/// It must exist, and is short enough for any record of the fixtures'. Nothing is written in it.
const NEW: &str = "/usr";

/// The scene with the move of its first sessions staged.
struct Moving<'a> {
    scene: Scene<'a>,
    before: Snapshot,
    said: Vec<Vec<String>>,
}

impl<'a> Moving<'a> {
    fn staged(agent: &'a dyn Agent, sessions: usize, bulk: usize) -> Self {
        let scene = Scene::with_bulk(agent, bulk);
        let home = &scene.home;
        if agent.name() == "hermes" {
            Hermes::open(&home.join(".hermes")).sql(&format!("UPDATE sessions SET cwd = '{OLD}'"));
        }
        let before = scene.snapshot();
        home.ok(&["move", OLD, NEW, "--force"]);
        let staged = home.json(&["plan"])["changes"].take();
        for id in strings(&staged, "id").iter().filter(|id| !scene.ids[..sessions].contains(id)) {
            home.ok(&["plan", "drop", id]);
        }
        home.preview(COMMIT);
        let said = scene.ids[..sessions].iter().map(|id| home.said(id)).collect();
        Self { scene, before, said }
    }

    fn folders(&self) -> BTreeMap<String, String> {
        let listed = self.scene.home.json(&["list", "--all", "is:any"])["sessions"].take();
        strings(&listed, "id").into_iter().zip(strings(&listed, "cwd")).collect()
    }

    /// Each session is where the log says, with all that it had. Returns how many are in the new folder.
    #[track_caller]
    fn assert_consistent(&self) -> usize {
        let Scene { home, ids, .. } = &self.scene;
        let log = home.json(&["log"]);
        let (folders, mut expected) = (self.folders(), BTreeMap::new());
        for commit in log["commits"].as_array().unwrap().iter().rev() {
            for change in commit["changes"].as_array().unwrap() {
                assert_ne!(change["status"], "pending");
                if change["status"] == "applied" {
                    expected.insert(change["id"].as_str().unwrap(), change["to"].as_str().unwrap());
                }
            }
        }
        for (id, cwd) in &folders {
            assert_eq!(cwd, expected.get(id.as_str()).unwrap_or(&OLD), "{id}: {log:#}");
        }
        assert_eq!(
            Vec::from_iter(ids[..self.said.len()].iter().map(|id| home.said(id))),
            self.said
        );
        let now = self.scene.snapshot();
        assert_eq!(now.count(OWNED), self.before.count(OWNED));
        assert!(now.strays(&self.before).iter().all(|name| name.ends_with("/.project_root")));
        folders.values().filter(|cwd| *cwd == NEW).count()
    }

    #[track_caller]
    fn assert_undone(&self) {
        self.scene.undo_all();
        self.scene.snapshot().assert_as(&self.before, self.scene.agent);
    }
}

pub fn a_move_is_undone_and_redone_and_takes_back_what_came_since(agent: &dyn Agent) {
    let moving = Moving::staged(agent, 3, 0);
    let Scene { home, ids, .. } = &moving.scene;
    let sub_agents = || home.json(&["show", &ids[0], "--tools"])["sub_agents"].take();
    let (owned, active) = (sub_agents(), home.session(&ids[0])["last_active"].take());
    home.ok(COMMIT);
    assert_eq!(moving.assert_consistent(), 3);
    assert_eq!((sub_agents(), home.session(&ids[0])["last_active"].take()), (owned, active));
    moving.assert_undone();

    home.try_undo(&["2"]).exits(0);
    assert_eq!(moving.assert_consistent(), 3);
    home.apply(&["rename", &ids[1], "Boats"]);
    home.apply(&["archive", &ids[1]]);
    let has_spoken = agent.say(home, 1, "late");
    home.try_undo(&["3"]).exits(0);
    assert!(moving.folders().values().all(|cwd| cwd == OLD));
    assert_eq!(home.said(&ids[0]).len(), moving.said[0].len() + usize::from(has_spoken));
    let renamed = home.session(&ids[1]);
    assert_eq!(
        (renamed["title"].as_str(), renamed["archived"].as_bool()),
        (Some("Boats"), Some(true))
    );
}

pub fn a_move_is_committed_undone_and_redone_with_other_changes(agent: &dyn Agent) {
    let moving = Moving::staged(agent, 3, 0);
    let Scene { home, ids, .. } = &moving.scene;
    let state = || {
        let listed = home.json(&["list", "--all", "is:any"])["sessions"].take();
        let fields = ["id", "cwd", "title", "archived", "pinned"];
        let rows = listed.as_array().unwrap().iter();
        BTreeSet::from_iter(rows.map(|it| fields.map(|field| it[field].to_string())))
    };
    let round_trip = |staged: &[&[&str]]| {
        let (before, known) = (state(), moving.folders());
        staged.iter().for_each(|words| _ = home.ok(words));
        let number = home.commit()["commit"].to_string();
        let after = state();
        let is_moved = |(id, cwd): (&String, &String)| cwd == NEW || known.contains_key(id);
        assert!(moving.folders().iter().all(is_moved), "a fork stayed behind: {after:?}");
        let undo = |number: &str| {
            home.run(&["undo", number, "--yes", "--force", "--json"]).exits(0).json()["commit"]
                .to_string()
        };
        let undone = undo(&number);
        assert_eq!(state(), before);
        let redone = undo(&undone);
        assert_eq!(state(), after);
        undo(&redone);
        assert_eq!(state(), before);
    };
    round_trip(&[
        &["rename", &ids[0], "Boats"],
        &["pin", &ids[0]],
        &["archive", &ids[1]],
        &["split", &ids[1], "oars"],
        &["split", &ids[2], "sails"],
    ]);

    let again: &[&str] = &["move", OLD, NEW, "--force"];
    agent.add(home, 9, None, &[&format!("Use {}", key(1)), "Done."]);
    if agent.name() == "hermes" {
        Hermes::open(&home.join(".hermes")).sql(&format!("UPDATE sessions SET cwd = '{OLD}'"));
    }
    let leaky = agent.id(9);
    round_trip(&[again, &["rename", &leaky, "Keys"], &["redact", &leaky, "--force"]]);
    home.ok(&["vault", "on"]);
    round_trip(&[again, &["rename", &ids[0], "Boats"], &["offload", "--force", &ids[0]]]);
    round_trip(&[again, &["delete", "--force", &ids[1]]]);
}

pub fn a_kill_at_each_point_of_a_move_and_of_its_undo(agent: &dyn Agent) {
    let moving = Moving::staged(agent, 1, 0);
    let (scene, home) = (&moving.scene, &moving.scene.home);
    for arguments in [COMMIT, UNDO] {
        let start = scene.save();
        for nth in 1.. {
            let run =
                Run::of(home.command(arguments).env("LIBRARIAN_FAIL_AT", format!("any#{nth}")));
            if run.code.is_some() {
                run.exits(0);
                break;
            }
            println!("{}", run.stderr);
            moving.assert_consistent();
            moving.assert_undone();
            scene.rewind(&start);
        }
    }
    assert_eq!(moving.assert_consistent(), 0);
}

pub fn a_full_disk_during_a_move_loses_nothing(agent: &dyn Agent) {
    let moving = Moving::staged(agent, 2, 200_000);
    let (scene, home) = (&moving.scene, &moving.scene.home);
    for arguments in [COMMIT, UNDO] {
        let start = scene.save();
        for blocks in std::iter::successors(Some(8), |blocks| Some(blocks * 2)) {
            scene.rewind(&start);
            let run = home.run_limited(&format!("ulimit -f {blocks}"), arguments);
            println!("{run:#?}");
            if run.code == Some(0) {
                assert!(blocks > 8, "it did not run out of room");
                break;
            }
            moving.assert_consistent();
            moving.assert_undone();
        }
    }
    moving.assert_undone();
}

pub fn the_vault_follows_a_move_and_restores_to_another_folder(agent: &dyn Agent) {
    let moving = Moving::staged(agent, 1, 0);
    let Scene { home, ids, .. } = &moving.scene;
    home.ok(&["vault", "on"]);
    home.commit();
    home.ok(&["vault", "sync"]);
    home.apply(&["offload", "--force", &ids[0]]);
    assert_eq!(home.session(&ids[0])["cwd"], NEW);
    home.apply(&["restore", &ids[0], "--map", &format!("{NEW}=/not/there")]);
    assert_eq!(moving.folders()[&ids[0]], "/not/there");
    assert_eq!(home.said(&ids[0]), moving.said[0]);
    assert_eq!(moving.scene.snapshot().count(OWNED), moving.before.count(OWNED));
}
