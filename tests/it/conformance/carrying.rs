//! A fork from another agent into this store.

use super::kills::after_each_kill;
use super::scene::{Scene, listing};
use super::{Agent, agents};
use crate::forking::{MISTAKABLE, assert_holds_in_order};
use crate::opencode::fixture::{FOLDER, OpenCode};
use crate::support::strings;

const PLAIN: [&str; 4] = [
    "Where is the\n\n  tide table? 潮 🌊",
    "Under `docs/`.\r\n\"Quoted\" \\ too",
    "Again",
    "Again",
];

/// Adds a session to another agent's store, in the folder of the scene's own. Returns its REF.
fn add_original(scene: &Scene<'_>) -> String {
    let said = [&PLAIN[..], &MISTAKABLE].concat();
    if scene.agent.name() == "opencode" {
        agents::Claude.add(&scene.home, 9, Some("Tides"), &PLAIN);
        return format!("claude:{}", agents::Claude.id(9));
    }
    // OpenCode marks what it adds by a field, so it shows any text.
    let store = OpenCode::create(&scene.home.join(FOLDER));
    store.session("ses_tides", "Tides", &said);
    store.sql("UPDATE session SET directory = '/work/app'");
    "opencode:ses_tides".into()
}

pub fn a_fork_from_another_agent_is_read_back_and_undone_and_survives_a_kill(agent: &dyn Agent) {
    let scene = Scene::new(agent);
    let (home, original) = (&scene.home, add_original(&scene));
    let (said, before, listed) = (home.said(&original), scene.snapshot(), listing(home));
    let assert_whole = || {
        let new = Vec::from_iter(listing(home).into_keys().filter(|id| !listed.contains_key(id)));
        let [fork] = &new[..] else { panic!("not one fork: {new:?}") };
        let shown = home.json(&["show", fork]);
        let fields = ["agent", "title", "cwd", "parent"].map(|it| shown["session"][it].clone());
        assert_eq!(fields, [agent.name(), "Tides", "/work/app", &original]);
        let carried = strings(&shown["messages"], "text");
        assert_eq!((&carried[..PLAIN.len()], carried.len()), (&said[..PLAIN.len()], said.len()));
        assert_holds_in_order(&carried, &said);
        let roles = strings(&shown["messages"], "role");
        assert!(roles.chunks(2).all(|pair| pair == ["user", "assistant"]), "{roles:?}");
    };
    let assert_gone = || {
        scene.snapshot().assert_as(&before, agent);
        assert_eq!(listing(home), listed);
    };

    let fork = ["fork", &original, "--to", agent.name()];
    home.ok(&[&fork[..], &["--dry-run"]].concat());
    assert!(scene.snapshot() == before, "the dry run wrote");
    after_each_kill(&scene, &fork, || {
        if listing(home) != listed {
            assert_whole();
            scene.undo_all();
        }
        assert_gone();
    });
    assert_whole();
    let undo = home.undo()["commit"].to_string();
    assert_gone();
    home.try_undo(&[&undo]).exits(0);
    home.forget_catalog();
    assert_whole();
    assert_eq!(home.said(&original), said);
}
