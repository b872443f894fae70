//! A small store, and the checks that the suite makes of it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::Value;

use super::snapshot::Snapshot;
use super::{Agent, OWNED, copy};
use crate::support::faults::{COMMIT, UNDO};
use crate::support::{Home, strings};

/// Four sessions. The first is furnished, and the last has no title.
pub struct Scene<'a> {
    pub agent: &'a dyn Agent,
    pub home: Home,
    pub ids: [String; 4],
    original: Snapshot,
    listed: Listing,
}

/// By id.
pub type Listing = BTreeMap<String, Listed>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listed {
    title: Value,
    archived: bool,
    pinned: bool,
    tags: BTreeSet<String>,
}

/// A copy of the whole home.
pub struct Saved(Home);

impl<'a> Scene<'a> {
    pub fn new(agent: &'a dyn Agent) -> Self {
        Self::with_bulk(agent, 0)
    }

    /// With that many more bytes in one of the first session's side files.
    pub fn with_bulk(agent: &'a dyn Agent, bytes: usize) -> Self {
        Self::with(agent, "Kiln", "How hot?", &" ".repeat(bytes))
    }

    /// With the first session's title, its first prompt, and more for one of its side files.
    pub fn with(agent: &'a dyn Agent, title: &str, prompt: &str, bulk: &str) -> Self {
        let home = agent.home();
        agent.add(&home, 1, Some(title), &[prompt, "1220 C.", "How long?", "Nine hours."]);
        agent.furnish(&home, 1, bulk);
        agent.add(&home, 2, Some("Ferries"), &["Count the stops", "Seven."]);
        agent.add(&home, 3, Some("Glaze"), &["Which one?", "Celadon."]);
        agent.add(&home, 4, None, &["Why does it creak?", "The axle cools."]);
        let (original, listed) = (Snapshot::of(&home.join(agent.folder())), listing(&home));
        let ids = [1, 2, 3, 4].map(|number| agent.id(number));
        assert!(ids.iter().all(|id| listed.contains_key(id)), "{listed:#?}");
        Self { agent, home, ids, original, listed }
    }

    /// Stages each kind of change that a store makes, and shows the dry run.
    pub fn stage(&self) {
        let [kiln, ferries, glaze, _] = &self.ids;
        for staging in [
            &["delete", kiln][..],
            &["rename", ferries, "Boats"],
            // As long as the old title, so that a rewritten file would keep its size.
            &["rename", glaze, "Green"],
            &["archive", ferries],
            &["pin", ferries],
            &["tag", "keep", glaze],
            &["split", glaze, "cooling"],
        ] {
            self.home.ok(staging);
        }
        self.home.preview(COMMIT);
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot::of(&self.home.join(self.agent.folder()))
    }

    pub fn save(&self) -> Saved {
        let saved = Home::new();
        copy(&saved, self.home.path(), saved.path());
        Saved(saved)
    }

    pub fn rewind(&self, Saved(saved): &Saved) {
        fs::remove_dir_all(self.home.path()).unwrap();
        copy(saved, saved.path(), self.home.path());
    }

    /// After a start, the log, the list, the trash and the agent's folder agree. Returns the list.
    #[track_caller]
    pub fn assert_consistent(&self) -> Listing {
        let (expected, deleted) = self.replay(&self.home.json(&["log"]));
        assert_eq!(listing(&self.home), expected, "the list is not as the log says");
        let trash = strings(&self.home.json(&["trash"])["sessions"], "id");
        assert_eq!(BTreeSet::from_iter(trash), deleted.into_keys().collect());

        let now = self.snapshot();
        assert_eq!(now.strays(&self.original), [""; 0], "left in the agent's folder");
        let owned =
            if expected.contains_key(&self.ids[0]) { self.original.count(OWNED) } else { 0 };
        assert_eq!(now.count(OWNED), owned, "a session is partly in the store");
        expected
    }

    /// Undoes every commit, which must leave the store and the list as they were.
    #[track_caller]
    pub fn assert_undone(&self) {
        self.undo_all();
        self.snapshot().assert_as(&self.original, self.agent);
        assert_eq!(listing(&self.home), self.listed);
    }

    #[track_caller]
    pub fn undo_all(&self) {
        let mut undos = std::iter::repeat_with(|| self.home.run(UNDO)).take(100);
        undos.find(|run| run.code != Some(0)).unwrap().exits(1).warns("nothing to undo");
    }

    /// The sessions that the log says are in the store, and those that it says are in the trash.
    fn replay(&self, log: &Value) -> (Listing, Listing) {
        let (mut listed, mut deleted) = (self.listed.clone(), Listing::new());
        let commits = log["commits"].as_array().unwrap().iter().rev();
        for change in commits.flat_map(|commit| commit["changes"].as_array().unwrap()) {
            let text = |field: &str| change[field].as_str().unwrap().to_owned();
            let (id, action) = (text("id"), text("action"));
            match &*text("status") {
                "applied" => {}
                "blocked" | "failed" => continue,
                _ => panic!("not settled: {change}"),
            }
            // A tag that was staged before a delete is set on the session in the trash.
            let is_in_trash = action.ends_with("tag") && deleted.contains_key(&id);
            let mut session = match &*action {
                _ if is_in_trash => deleted.remove(&id).unwrap(),
                "restore" => deleted.remove(&id).unwrap(),
                "fork" | "park" => Listed::default(),
                _ => listed.remove(&id).unwrap(),
            };
            match &*action {
                "restore" | "fork" | "park" if change["new_title"].is_null() => {
                    session.title = change["title"].clone()
                }
                "restore" | "rename" => session.title = change["new_title"].clone(),
                "archive" | "unarchive" => session.archived = action == "archive",
                "pin" | "unpin" => session.pinned = action == "pin",
                "tag" => drop(session.tags.insert(text("tag"))),
                "untag" => drop(session.tags.remove(&text("tag"))),
                other => assert_eq!(other, "delete"),
            }
            if action == "delete" || is_in_trash { &mut deleted } else { &mut listed }
                .insert(id, session);
        }
        (listed, deleted)
    }
}

pub fn listing(home: &Home) -> Listing {
    let listed = |session: &Value| {
        let listed = Listed {
            title: session["title"].clone(),
            archived: session["archived"] == true,
            pinned: session["pinned"] == true,
            tags: serde_json::from_value(session["tags"].clone()).unwrap(),
        };
        (session["id"].as_str().unwrap().into(), listed)
    };
    home.json(&["list", "--all", "is:any"])["sessions"]
        .as_array()
        .unwrap()
        .iter()
        .map(listed)
        .collect()
}
