//! The vault has all of each session and nothing else, and gives it back as it was.

use std::collections::BTreeMap;
use std::fs;

use super::kills::after_each_kill;
use super::scene::{Scene, listing};
use super::snapshot::Snapshot;
use super::{Agent, OWNED};
use crate::support::faults::COMMIT;
use crate::support::{Home, NONE, files_under};
use crate::vault::mentions;

const ON: &[&str] = &["vault", "on"];
const VERIFY: &[&str] = &["vault", "verify"];

/// By id, what was said in each session.
fn texts(home: &Home) -> BTreeMap<String, Vec<String>> {
    listing(home).into_keys().map(|id| (id.clone(), home.said(&id))).collect()
}

fn stage_restore_of_all(home: &Home) {
    let vaulted = home.list("is:any is:vaulted");
    home.ok(&[vec!["restore"], vaulted.iter().map(String::as_str).collect()].concat());
    home.preview(COMMIT);
}

/// Leaves the store with its settings, its folders and no session.
fn sweep_all(Scene { agent, home, .. }: &Scene<'_>) {
    let (empty, folder) = (agent.home(), home.join(agent.folder()));
    let entries: Vec<_> = walkdir::WalkDir::new(&folder).into_iter().flatten().collect();
    for entry in entries.iter().filter(|entry| !entry.file_type().is_dir()) {
        let unused = empty.join(agent.folder()).join(entry.path().strip_prefix(&folder).unwrap());
        if !unused.exists() {
            fs::remove_file(entry.path()).unwrap();
        } else if fs::read(&unused).unwrap() != fs::read(entry.path()).unwrap() {
            fs::copy(unused, entry.path()).unwrap();
        }
    }
}

/// Has a second machine, which is `other`, share the vault of the first.
fn share(home: &Home, other: &Home) {
    let vault = home.join("shared");
    home.ok(&["vault", "on", vault.to_str().unwrap(), "--machine", "desk"]);
    other.ok(&["vault", "on", vault.to_str().unwrap(), "--machine", "laptop"]);
}

pub fn swept_sessions_are_listed_read_and_restored_exactly(agent: &dyn Agent) {
    let scene = Scene::new(agent);
    let (home, before) = (&scene.home, scene.snapshot());
    let (listed, said) = (listing(home), texts(home));
    home.ok(ON);
    sweep_all(&scene);
    assert_eq!(scene.snapshot().count(OWNED), 0);
    assert_eq!(home.list("is:any is:vaulted").len(), listed.len());
    assert_eq!((listing(home), texts(home)), (listed.clone(), said));
    assert_eq!(home.list("celadon"), [&*scene.ids[2]]);

    stage_restore_of_all(home);
    home.ok(COMMIT);
    scene.snapshot().assert_as(&before, agent);
    assert_eq!(listing(home), listed);
    assert_eq!(home.list("is:any is:vaulted"), NONE);
}

pub fn a_store_is_made_on_a_machine_that_never_had_one(agent: &dyn Agent) {
    let (scene, other) = (Scene::new(agent), Home::new());
    share(&scene.home, &other);
    stage_restore_of_all(&other);
    other.ok(COMMIT);
    assert_eq!(other.list("is:any is:vaulted"), NONE);
    assert_eq!(other.list("is:any is:expiring"), NONE);
    assert_eq!((listing(&other), texts(&other)), (listing(&scene.home), texts(&scene.home)));
    let made = Snapshot::of(&other.join(agent.folder()));
    assert_eq!(made.count(OWNED), scene.snapshot().count(OWNED));
    assert_eq!(made.count(scene.home.path().to_str().unwrap()), 0, "it leads to the other home");
}

pub fn a_session_continued_elsewhere_comes_back_and_overwrites_nothing(agent: &dyn Agent) {
    for is_continued_here in [false, true] {
        let (scene, other) = (Scene::new(agent), agent.home());
        let (home, id) = (&scene.home, &scene.ids[1]);
        share(home, &other);
        other.apply(&["restore", id]);
        assert!(agent.say(&other, 2, "On the laptop"));
        other.ok(&["vault", "sync"]);
        if is_continued_here {
            assert!(agent.say(home, 2, "At the desk"));
        }
        let (here, there) = (home.said(id), other.said(id));

        stage_restore_of_all(home);
        home.ok(COMMIT);
        let stored = home.list("stops -is:vaulted");
        let stored: Vec<_> = stored.iter().map(|id| home.said(id)).collect();
        assert!(stored.contains(&there), "{stored:#?}");
        assert!(stored.iter().all(|said| [&here, &there].contains(&said)), "{stored:#?}");
        assert!(!is_continued_here || home.said(id) == here);
        // An undo takes back that restore or nothing, and never the session that was here.
        home.try_undo(&[]);
        assert_eq!(home.said(id), here);
        assert!(home.list("stops -is:vaulted").contains(id));
    }
}

pub fn an_offload_is_undone_exactly(agent: &dyn Agent) {
    let scene = Scene::new(agent);
    let (home, said) = (&scene.home, texts(&scene.home));
    home.ok(ON);
    home.apply(&["offload", &scene.ids[0], &scene.ids[2]]);
    assert_eq!(scene.snapshot().count(OWNED), 0);
    assert_eq!(home.find("is:vaulted"), [&*scene.ids[0], &scene.ids[2]]);
    assert_eq!(texts(home), said);
    scene.assert_undone();
}

pub fn it_has_no_credential(agent: &dyn Agent) {
    const SECRET: &str = "hornbeamsecret";
    let scene = Scene::new(agent);
    agent.sign_in(&scene.home, SECRET);
    scene.home.ok(&["vault", "on", "kept"]);
    let vault = scene.home.join("kept");
    assert!(mentions(&vault, OWNED) && mentions(&vault, "Celadon"));
    assert!(!mentions(&vault, SECRET));
}

pub fn a_kill_at_each_point_of_a_sync(agent: &dyn Agent) {
    let scene = Scene::new(agent);
    let (home, before, said) = (&scene.home, scene.snapshot(), texts(&scene.home));
    after_each_kill(&scene, ON, || {
        assert!(scene.snapshot() == before);
        home.ok(ON);
        home.ok(VERIFY);
        sweep_all(&scene);
        assert_eq!(home.said(&scene.ids[0]), said[&scene.ids[0]]);
    });
}

/// After a start, the first session can be read, and is whole in the store or not there at all.
#[track_caller]
fn assert_whole(scene: &Scene<'_>, before: &Snapshot, said: &[String]) {
    let (home, id) = (&scene.home, &scene.ids[0]);
    home.ok(&["log"]);
    assert_eq!(home.said(id), said);
    let (now, is_vaulted) = (scene.snapshot(), home.list("is:vaulted").contains(id));
    assert_eq!(now.count(OWNED), if is_vaulted { 0 } else { before.count(OWNED) });
    assert_eq!(now.strays(before), [""; 0], "left in the agent's folder");
}

pub fn a_kill_at_each_point_of_an_offload_and_of_its_restore(agent: &dyn Agent) {
    let scene = Scene::new(agent);
    let (home, id) = (&scene.home, &scene.ids[0]);
    let (before, said) = (scene.snapshot(), home.said(id));
    home.ok(ON);
    for change in ["offload", "restore"] {
        home.ok(&[change, id]);
        home.preview(COMMIT);
        after_each_kill(&scene, COMMIT, || {
            assert_whole(&scene, &before, &said);
            scene.assert_undone();
        });
    }
}

pub fn a_kill_at_each_point_of_making_a_store(agent: &dyn Agent) {
    let scene = Scene::new(agent);
    let (home, id, folder) = (&scene.home, &scene.ids[1], scene.home.join(agent.folder()));
    let said = home.said(id);
    home.ok(ON);
    fs::remove_dir_all(&folder).unwrap();
    home.ok(&["restore", id]);
    home.preview(COMMIT);
    after_each_kill(&scene, COMMIT, || {
        home.ok(&["log"]);
        if home.list("is:vaulted").contains(id) {
            home.commit();
        }
        assert_eq!(home.list("is:any -is:vaulted"), [id.as_str()]);
        assert_eq!(home.said(id), said);
        let is_ours = |file: &&std::path::PathBuf| file.to_string_lossy().contains("librarian");
        assert_eq!(files_under(&folder).iter().find(is_ours), None);
    });
}

/// As the limit on a file's size rises, one write after another runs out of room.
pub fn a_full_disk_loses_nothing_from_the_vault(agent: &dyn Agent) {
    let scene = Scene::with_bulk(agent, 200_000);
    let (home, id) = (&scene.home, &scene.ids[0]);
    let (before, said) = (scene.snapshot(), home.said(id));
    for change in [None, Some("offload"), Some("restore")] {
        if let Some(change) = change {
            home.ok(&[change, id]);
            home.preview(COMMIT);
        }
        let (start, arguments) = (scene.save(), change.map_or(ON, |_| COMMIT));
        for blocks in std::iter::successors(Some(1), |blocks| Some(blocks * 3)) {
            scene.rewind(&start);
            let run = home.run_limited(&format!("ulimit -f {blocks}"), arguments);
            println!("{run:#?}");
            if run.code == Some(0) {
                assert!(blocks > 1, "it did not run out of room");
                break;
            }
            assert!(run.code.is_some() && blocks < 1_000_000);
            assert_whole(&scene, &before, &said);
            home.ok(ON);
            home.ok(VERIFY);
            scene.assert_undone();
        }
    }
    scene.assert_undone();
}
