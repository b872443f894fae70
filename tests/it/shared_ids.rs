//! One id in two files that hold different conversations.

use std::fs;

use serde_json::json;

use crate::claude::common::{Log, NO_SWEEP, ago, id, snapshot, write};
use crate::support::{Home, NONE, strings};

#[derive(Clone, Copy)]
enum Agent {
    Claude,
    Gemini,
}

const AGENTS: [Agent; 2] = [Agent::Claude, Agent::Gemini];

impl Agent {
    fn name(self) -> &'static str {
        ["claude", "gemini"][self as usize]
    }

    fn plain(self) -> String {
        format!("{}:{}", self.name(), id(1))
    }

    /// Adds prompts to the file in this project, that many days ago.
    fn say(self, home: &Home, project: &str, said: &[&str], days: u64) -> Log {
        write(&home.join(&format!(".{}/settings.json", self.name())), NO_SWEEP);
        let log = Log::new(home.join(&match self {
            Self::Claude => format!(".claude/projects/{project}/{}.jsonl", id(1)),
            Self::Gemini => format!(".gemini/tmp/{project}/chats/session-1-00000001.jsonl"),
        }));
        let time = ago(days);
        for text in said {
            match self {
                Self::Claude => {
                    log.add(
                        &json!({"type": "user", "timestamp": time, "message": {"content": text}}),
                    );
                }
                Self::Gemini => {
                    log.add(&json!({"$set": {"sessionId": id(1), "lastUpdated": time}}));
                    log.add(
                        &json!({"id": text, "timestamp": time, "type": "user", "content": text}),
                    );
                }
            }
        }
        log.backdate(days);
        log
    }
}

fn refs(home: &Home, query: &str) -> Vec<String> {
    strings(&home.json(&["list", "--", query])["sessions"], "ref")
}

const LONG: [&str; 3] = ["kiln", "glaze", "clay"];

#[test]
fn each_is_listed_read_and_changed_on_its_own() {
    for agent in AGENTS {
        let home = Home::new();
        agent.say(&home, "long", &LONG, 5);
        agent.say(&home, "short", &["walrus"], 2);
        let [long, short] = ["glaze", "walrus"].map(|word| refs(&home, word).concat());
        assert_eq!(short, agent.plain());
        assert_eq!(home.said(&long), LONG);
        home.run(&["list"]).prints(&long);
        home.run(&["rename", "--now", &id(1), "Either"]).exits(1).warns("ambiguous").warns(&long);

        home.ok(&["rename", "--now", &long, "Pots"]);
        home.apply(&["tag", "keep", &short]);
        assert_eq!([refs(&home, "title:Pots"), refs(&home, "tag:keep")], [[&*long], [&*short]]);
        let root = home.join(&format!(".{}", agent.name()));
        let before = snapshot(&root);
        home.apply(&["delete", "--where", "messages:<3"]);
        assert_eq!(
            (refs(&home, ""), home.said(&long)),
            (vec![long.clone()], LONG.map(String::from).into())
        );
        home.undo();
        home.apply(&["delete", &long, &short]);
        assert_eq!(refs(&home, ""), NONE);
        home.undo();
        assert_eq!(snapshot(&root), before);
    }
}

#[test]
fn a_ref_never_passes_to_the_other() {
    for agent in AGENTS {
        let (home, plain) = (Home::new(), agent.plain());
        agent.say(&home, "long", &LONG, 5);
        home.apply(&["tag", "keep", &plain]);
        let short = agent.say(&home, "short", &["walrus"], 4);
        let other = refs(&home, "walrus").concat();
        let holds = || {
            home.forget_catalog();
            assert_eq!(
                [refs(&home, "glaze tag:keep"), refs(&home, "walrus")],
                [[&*plain], [&*other]]
            );
        };
        holds();
        agent.say(&home, "long", &["wheel"], 3);
        holds();
        agent.say(&home, "short", &["tusk"], 2);
        holds();

        home.apply(&["delete", &plain]);
        home.forget_catalog();
        assert_eq!(refs(&home, ""), [&*other]);
        home.run(&["show", &plain]).exits(1).warns("in the trash");
        home.apply(&["trash", "restore", &plain]);
        holds();

        let project = short.path.ancestors().find(|folder| folder.ends_with("short")).unwrap();
        fs::rename(project, project.with_file_name("moved")).unwrap();
        holds();
    }
}

#[test]
fn a_copy_becomes_a_session_once_it_has_words_of_its_own() {
    for agent in AGENTS {
        let home = Home::new();
        agent.say(&home, "long", &LONG, 5);
        agent.say(&home, "copy", &LONG[..1], 4);
        assert_eq!(
            [refs(&home, ""), refs(&home, "messages:3")],
            [[agent.plain()], [agent.plain()]]
        );
        home.ok(&["delete", &agent.plain()]);
        home.ok(&["commit", "--dry-run"]);

        let copy = agent.say(&home, "copy", &["walrus"], 3);
        home.run(&["commit", "--yes"]).exits(1);
        assert!(copy.path.exists());
        assert_eq!(refs(&home, "glaze"), [agent.plain()]);
        assert_eq!(home.said(&refs(&home, "walrus").concat()), ["kiln", "walrus"]);
    }
}

#[test]
fn side_files_that_both_could_own_go_with_the_last() {
    let home = Home::new();
    Agent::Claude.say(&home, "long", &LONG, 5);
    Agent::Claude.say(&home, "short", &["walrus"], 2);
    let shared = home.join(&format!(".claude/file-history/{}/before", id(1)));
    write(&shared, "text");
    for (word, stays) in [("walrus", true), ("glaze", false)] {
        home.apply(&["delete", "--where", word]);
        assert_eq!(shared.exists(), stays);
    }
}

#[test]
fn refs_and_marks_follow_a_store_that_is_attached_to_its_new_place() {
    let (mut home, agent) = (Home::new(), Agent::Claude);
    agent.say(&home, "long", &LONG, 5);
    home.apply(&["tag", "keep", &agent.plain()]);
    agent.say(&home, "short", &["walrus"], 2);
    home.ok(&["list"]);
    fs::rename(home.join(".claude"), home.join("moved")).unwrap();
    home.set("CLAUDE_CONFIG_DIR", home.join("moved"));
    (0..2).for_each(|_| drop(home.run(&["list"])));
    home.ok(&["attach", "~/.claude", "~/moved", "--yes"]);
    assert_eq!(refs(&home, "glaze tag:keep"), [agent.plain()]);
}

#[test]
fn marks_stay_with_their_conversation_when_the_catalog_cannot_say_which_it_was() {
    for agent in AGENTS {
        let home = Home::new();
        agent.say(&home, "long", &LONG, 5);
        home.apply(&["tag", "keep", &agent.plain()]);
        home.forget_catalog();
        agent.say(&home, "short", &["walrus"], 2);
        home.run(&["list"]).warns("each has those marks");
        assert_eq!(refs(&home, "-tag:keep"), NONE);
        home.apply(&["untag", "keep", &refs(&home, "walrus").concat()]);
        home.forget_catalog();
        assert_eq!(refs(&home, "tag:keep"), refs(&home, "glaze"));
    }
}

#[test]
fn a_conversation_that_began_after_the_mark_does_not_get_it() {
    let (home, agent) = (Home::new(), Agent::Claude);
    agent.say(&home, "long", &LONG, 5);
    home.apply(&["tag", "keep", &agent.plain()]);
    journal(&home).execute("UPDATE commits SET time = time - 3 * 86400e6", []).unwrap();
    home.forget_catalog();
    agent.say(&home, "short", &["walrus"], 2);
    assert_eq!(refs(&home, "tag:keep"), refs(&home, "glaze"));
}

fn journal(home: &Home) -> rusqlite::Connection {
    rusqlite::Connection::open(home.data("journal.db")).unwrap()
}

#[test]
fn no_query_empties_a_second_file_that_the_first_release_did_not_read() {
    for agent in AGENTS {
        let home = Home::new();
        agent.say(&home, "long", &LONG, 5);
        agent.say(&home, "copy", &LONG[..1], 4);
        home.apply(&["delete", &agent.plain()]);
        let emptying = ["trash", "empty", "--where", "messages:<9", "--dry-run"];
        home.run(&emptying).prints("1 session to forget");

        journal(&home).execute("UPDATE remains SET files = NULL, texts = NULL", []).unwrap();
        home.run(&emptying).warns("left out").prints("0 sessions to forget");
        home.run(&["trash", "walrus"]).warns("left out");
        home.run(&["trash", "empty", "--dry-run"]).warns("second file").prints("1 session to");
        home.run(&["trash", "empty", &agent.plain(), "--yes"]).prints("Forgot 1 session");
    }
}
