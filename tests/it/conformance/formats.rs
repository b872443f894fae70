//! What a release wrote must open in every later one.
//!
//! `frozen/RELEASE/STORE.tar.gz` holds a `home` as that release left it after [`history`], the
//! `original` store, and in `answers.json` what the release itself then said of that home. An
//! archive keeps the times, modes and empty folders that git does not. None is ever made again.

use std::fs;
use std::path::{Path, PathBuf};

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use super::snapshot::Snapshot;
use super::{Agent, STORES, copy};
use crate::assisting::Client;
use crate::support::faults::COMMIT;
use crate::support::{Home, Run, strings};

const FROZEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/conformance/frozen");

const TRASHED: u32 = 1;
const MARKED: u32 = 2;
const RESTORED: u32 = 3;
const PINNED: u32 = 4;
const INTERRUPTED: u32 = 5;
const PLAIN: u32 = 6;
const TWINS: [u32; 2] = [7, 8];
const UNTITLED: u32 = 9;
const EMPTIED: u32 = 10;

fn populate(agent: &dyn Agent, home: &Home) {
    agent.add(
        home,
        TRASHED,
        Some("Kiln"),
        &["How hot?", "1220 C.", "Who fires it?", "The walrus."],
    );
    for (number, title) in [
        (MARKED, "Ferries"),
        (RESTORED, "Glaze"),
        (PINNED, "Orchard"),
        (INTERRUPTED, "Tides"),
        (PLAIN, "Bridges"),
    ] {
        let said = [format!("What of {title} this year?"), format!("{title}: note {number}.")];
        agent.add(home, number, Some(title), &[&said[0], &said[1], "And then?", "That is all."]);
    }
    for twin in TWINS {
        agent.add(
            home,
            twin,
            None,
            &["Which wood suits a boat's keel?", "White oak, well seasoned."],
        );
    }
    agent.add(home, UNTITLED, None, &["why does the mill wheel creak at night", "The axle cools."]);
    for number in [TRASHED, RESTORED, INTERRUPTED] {
        agent.furnish(home, number, "");
    }
}

/// Leaves every kind of record in the journal, and every kind of row in the plan.
fn history(agent: &dyn Agent, home: &Home) {
    let [trashed, marked, restored, pinned, interrupted, plain, emptied] =
        &[TRASHED, MARKED, RESTORED, PINNED, INTERRUPTED, PLAIN, EMPTIED].map(|n| agent.id(n));
    let stage = |all: &[&[&str]]| all.iter().for_each(|staging| drop(home.ok(staging)));

    agent.add(home, EMPTIED, Some("Scrap"), &["Forget this", "Forgotten."]);
    stage(&[&["tag", "old", trashed], &["tag", "keep", marked, plain], &["pin", marked, pinned]]);
    stage(&[&["rename", marked, "Boats"], &["archive", marked, plain]]);
    home.commit();
    home.apply(&["delete", emptied]);
    home.apply(&["delete", trashed, restored, "--reason", "done with"]);
    home.try_undo(&["--only", restored]).exits(0);
    home.apply(&["delete", restored]);
    home.apply(&["trash", "restore", restored, "--title", "Celadon"]);
    home.ok(&["trash", "empty", "--where", "title:scrap", "--yes"]);

    // A commit with a blocked row, and its undo.
    stage(&[&["unpin", marked], &["unarchive", marked], &["untag", "keep", marked]]);
    stage(&[&["rename", &agent.id(UNTITLED), "Mill"], &["delete", pinned]]);
    home.try_commit().exits(1);
    home.ok(&["plan", "clear"]);
    home.undo();

    home.ok(&["fork", restored, "--title", "Undone"]);
    home.undo();
    home.ok(&["fork", plain, "--title", "Early", "--at", "2", "--focus", "arches"]);
    if agent.can_park() {
        home.ok(&["park", "Later", "--agent", agent.name(), "--no-verify"]);
    }

    // A park is never staged, so the plan has none.
    home.ok(&["tidy", "--only", "duplicates,titles"]);
    stage(&[
        &["trash", "restore", trashed, "--title", "Oven"],
        &["unpin", marked],
        &["delete", "--force", marked],
    ]);
    stage(&[
        &["unarchive", plain],
        &["untag", "keep", plain],
        &["pin", plain],
        &["tag", "new", plain],
    ]);
    stage(&[
        &["rename", plain, "Viaducts", "--reason", "a better name"],
        &["split", pinned, "pears"],
    ]);
    Client::of(home)
        .call("stage", json!({"action": "archive", "refs": [restored], "reason": "finished"}));
    stage(&[&["commit", "--dry-run"], &["undo", "--dry-run"]]);

    let apart = ["--plan", "apart.json"];
    home.ok(&[&apart[..], &["delete", interrupted]].concat());
    home.ok(&[&apart[..], &["commit", "--dry-run"]].concat());
    home.die_at("applied", &[&apart, COMMIT].concat());
}

/// What is said of a frozen home, before and after its plan is committed.
fn answers(home: &Home) -> Value {
    let pick = |items: &Value, fields: &[&str]| -> Vec<String> {
        let line = |item: &Value| {
            fields.iter().map(|&name| item[name].to_string()).collect::<Vec<_>>().join(" ")
        };
        items.as_array().unwrap().iter().map(line).collect()
    };
    let sessions = |arguments: &[&str]| {
        let fields = ["ref", "id", "title", "archived", "pinned", "tags"];
        let mut found = pick(&home.json(arguments)["sessions"], &fields);
        found.sort();
        found
    };
    let changes = |of: &Value| {
        let fields =
            ["action", "ref", "title", "new_title", "tag", "reason", "keeper", "author", "status"];
        pick(&of["changes"], &fields)
    };
    let log = home.run(&["--json", "log"]).exits(0).warns("was interrupted").json();
    let commits = log["commits"].as_array().unwrap();
    let list = ["list", "--all", "is:any"];
    json!({
        "commits": pick(&log["commits"], &["commit", "time", "undoes", "undone"]),
        "steps": commits.iter().flat_map(changes).collect::<Vec<_>>(),
        "list": sessions(&list),
        "trash": sessions(&["trash"]).iter().map(|line| line.split(' ').next()).collect::<Vec<_>>(),
        "plan": changes(&home.json(&["plan"])),
        "commit": changes(&home.commit()),
        "list after": sessions(&list),
    })
}

/// Run with `LIBRARIAN_RELEASE` naming a debug build of a release, and `TMPDIR` a folder whose
/// name may be published.
#[test]
#[ignore = "writes a new release's files into the project"]
fn freeze() {
    let release =
        PathBuf::from(std::env::var_os("LIBRARIAN_RELEASE").expect("set LIBRARIAN_RELEASE"));
    for (store, agent) in STORES {
        let (mut home, packed) = (agent.home(), Home::new());
        home.binary.clone_from(&release);
        let version = home.ok(&["--version"]);
        let folder = Path::new(FROZEN).join(version.split_whitespace().last().unwrap());
        let archive = folder.join(format!("{store}.tar.gz"));
        if archive.exists() {
            continue;
        }
        populate(*agent, &home);
        copy(&home, &home.join(agent.folder()), &packed.join("original"));
        history(*agent, &home);
        home.forget_catalog();
        // Opening the databases folds their logs in, which makes the archive smaller.
        Snapshot::of(&home.join(agent.folder()));
        copy(&home, home.path(), &packed.join("home"));
        let now = (Utc::now() + TimeDelta::minutes(1)).to_rfc3339();
        let frozen = json!({"now": now, "answers": answers(&home)});
        fs::write(packed.join("answers.json"), format!("{frozen:#}\n")).unwrap();
        fs::create_dir_all(folder).unwrap();
        let mut tar = packed.program("tar");
        tar.args(["--format=pax", "--numeric-owner", "-czf"]).arg(archive);
        Run::of(tar.args(["answers.json", "original", "home"])).exits(0);
    }
}

/// A frozen home in a new place, with the clock stopped just after it was made.
struct Thawed {
    home: Home,
    original: Snapshot,
    answers: Value,
}

impl Thawed {
    fn from(archive: &Path, agent: &dyn Agent) -> Self {
        let (mut home, packed) = (Home::new(), Home::new());
        Run::of(packed.program("tar").arg("-xzpf").arg(archive)).exits(0);
        copy(&home, &packed.join("home"), home.path());
        if let Some(upgrade) = agent.upgrade() {
            let original = Home::new();
            copy(&packed, &packed.join("original"), &original.join(agent.folder()));
            [&home, &original].into_iter().for_each(upgrade.apply);
            copy(&packed, &original.join(agent.folder()), &packed.join("original"));
        }
        // The releases were frozen on Linux, and macOS keeps our files elsewhere.
        fs::create_dir_all(home.data("").parent().unwrap()).unwrap();
        fs::rename(home.join(".local/share/librarian"), home.data("")).unwrap();
        let mut frozen: Value =
            serde_json::from_slice(&fs::read(packed.join("answers.json")).unwrap()).unwrap();
        home.set("LIBRARIAN_NOW", frozen["now"].as_str().unwrap());
        Self {
            home,
            original: Snapshot::of(&packed.join("original")),
            answers: frozen["answers"].take(),
        }
    }

    #[track_caller]
    fn assert_undone(&self, agent: &dyn Agent) {
        self.home.undo_all();
        Snapshot::of(&self.home.join(agent.folder())).assert_as(&self.original, agent);
        for query in [
            "is:archived",
            "is:any is:pinned",
            "is:any tag:keep",
            "is:any tag:old",
            "is:any title:boats",
        ] {
            assert_eq!(self.home.list(query), [""; 0], "{query}");
        }
    }
}

/// A store that came after a release has no archive there, but each store has one somewhere.
pub fn check_each_release(store: &str, agent: &dyn Agent) {
    let store = agent.upgrade().map_or(store, |upgrade| upgrade.from);
    let releases = fs::read_dir(FROZEN).unwrap().map(|release| release.unwrap().path());
    let archives = releases.map(|release| release.join(format!("{store}.tar.gz")));
    let archives: Vec<_> = archives.filter(|archive| archive.exists()).collect();
    assert!(!archives.is_empty(), "freeze a home for {store}");
    for archive in archives {
        let thawed = Thawed::from(&archive, agent);
        for (what, answer) in answers(&thawed.home).as_object().unwrap() {
            assert_eq!(answer, &thawed.answers[what], "{what}");
        }
        thawed.assert_undone(agent);

        let thawed = Thawed::from(&archive, agent);
        let found = strings(&thawed.home.json(&["trash", "walrus"])["sessions"], "id");
        assert_eq!(found, [agent.id(TRASHED)]);
        thawed.home.run(&["undo", "2", "--dry-run"]).prints("when the trash was emptied");
        thawed.assert_undone(agent);

        // The sweep comes before any run, so that the safety copy is the release's.
        let (home, pinned) = (Thawed::from(&archive, agent).home, agent.id(PINNED));
        if agent.sweep(&home, PINNED) {
            home.die_at("safety-copy-moved", &["list"]);
            assert_eq!(home.find("is:vaulted is:any"), [pinned.as_str()]);
            assert_eq!(home.json(&["vault"])["on"], false);
            home.ok(&["trash", "restore", &pinned, "--now"]);
            assert_eq!(home.said(&pinned)[1], "Orchard: note 4.");
        }
    }
}
