//! Tags, pins and the archive mark, whether the agent holds them or the journal does.

use super::Agent;
use super::scene::{Scene, listing};
use crate::support::{NONE, strings};

pub fn marks_go_through_the_trash_and_back(agent: &dyn Agent) {
    let scene = Scene::new(agent);
    let (home, [kiln, ferries, ..]) = (&scene.home, &scene.ids);
    home.ok(&["tag", "keep", kiln, ferries]);
    home.ok(&["archive", kiln]);
    home.apply(&["pin", kiln, ferries]);
    let marked = scene.assert_consistent();
    assert_eq!(home.find("is:archived is:pinned tag:keep"), [&**kiln]);

    home.ok(&["delete", kiln]);
    home.try_commit().exits(1).prints("pinned");
    home.apply(&["unpin", kiln]);
    scene.assert_consistent();
    let in_trash = |query| strings(&home.json(&["trash", "--", query])["sessions"], "id");
    assert_eq!(in_trash("is:archived tag:keep"), [&**kiln]);
    assert_eq!(in_trash("-tag:keep"), NONE);

    home.ok(&["trash", "restore", kiln, "--now"]);
    assert_eq!(home.find("is:archived -is:pinned tag:keep"), [&**kiln]);
    home.undo();
    home.undo();
    assert_eq!(listing(home), marked);

    let unswept = scene.save();
    if agent.sweep(home, 2) {
        assert_eq!(in_trash("is:pinned tag:keep"), [&**ferries]);
        home.ok(&["trash", "restore", ferries, "--now"]);
        assert_eq!(listing(home), marked);
    }
    scene.rewind(&unswept);
    scene.assert_undone();

    // A session that gets the id of one that was forgotten does not get its marks.
    home.ok(&["tag", "keep", ferries]);
    home.apply(&["archive", ferries]);
    home.apply(&["delete", ferries]);
    home.ok(&["trash", "empty", "--yes"]);
    agent.add(home, 2, None, &["Begin again", "Begun."]);
    assert_eq!(home.find("-tag:keep begun"), [&**ferries]);
}
