//! Qwen Code itself lists and resumes what we changed, and sends the model the whole history.

use std::fs;

use serde_json::{Value, json};

use super::{Chat, message};
use crate::claude::common::{fork, id, resumed};
use crate::forking::real::carry_into;
use crate::secrets::{MARKER, assert_nowhere, erase, key};
use crate::support::agents::{Mock, write};
use crate::support::tmux::{Tmux, wait_until};
use crate::support::{BINARY, Home, Run};

struct World {
    home: Home,
    _mock: Mock,
}

impl World {
    fn new() -> Self {
        let mut home = Home::new();
        let call = |name, arguments| json!({"tool": {"name": name, "args": arguments}});
        let task =
            json!({"description": "Count", "prompt": "pelicans", "run_in_background": false});
        let steps = [
            call("run_shell_command", json!({"command": "exit 3"})),
            call("agent", task),
            json!({"text": "Fired."}),
        ];
        write(&home, "rules.json", json!([{"match": "kiln", "whole_line": true, "steps": steps}]));
        let mock = Mock::start(&mut home, &["--log", "requests.jsonl", "--script", "rules.json"]);
        mock.configure(&mut home, "qwen");
        // It would otherwise start itself once more, which only takes time.
        home.set("QWEN_CODE_NO_RELAUNCH", "1");
        fs::create_dir(home.join("app")).unwrap();
        Self { home, _mock: mock }
    }

    #[track_caller]
    fn qwen(&self, folder: &str, arguments: &[&str]) -> Run {
        let mut command = self.home.program("qwen");
        Run::of(command.args(arguments).current_dir(self.home.join(folder))).exits(0)
    }

    /// The title of each session that Qwen Code lists in this folder, sorted.
    #[track_caller]
    fn titles(&self, folder: &str) -> Vec<String> {
        let listed = self.qwen(folder, &["sessions", "list", "--json"]).stdout;
        let title = |line| {
            let session: Value = serde_json::from_str(line).unwrap();
            session["customTitle"].as_str().unwrap_or_default().to_owned()
        };
        let mut titles = Vec::from_iter(listed.lines().map(title));
        titles.sort();
        titles
    }

    /// Resumes a session with this prompt, and checks that the model is sent each of its messages in
    /// order, and that Qwen Code goes on from the last. Returns what the model was sent.
    #[track_caller]
    fn goes_on(&self, name: &str, prompt: &str) -> String {
        let mut said = self.home.said(name);
        Run::of(&mut resumed(&self.home, name, &["-p", prompt])).exits(0);
        let log = fs::read_to_string(self.home.join("requests.jsonl")).unwrap();
        let mut requests = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let turn = requests.rfind(|request| request["kind"] == "turn").unwrap();
        let texts = turn["history"].as_array().unwrap().iter().filter_map(|it| it[1].as_str());
        let sent = Vec::from_iter(texts).join("\n");
        said.push(prompt.into());
        said.iter().fold(sent.as_str(), |rest, text| {
            rest.split_once(text).unwrap_or_else(|| panic!("{text:?} is not in {rest}")).1
        });
        said.push(format!("Noted: {prompt}"));
        assert_eq!(self.home.said(name), said);
        turn["body"]["messages"].to_string()
    }
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn it_goes_on_after_each_change() {
    let (world, id) = (World::new(), &id(1));
    let home = &world.home;
    world.qwen("app", &["--yolo", "--session-id", id, "-p", "kiln"]);
    assert_eq!(home.said(id), ["kiln", "Fired."]);
    let calls = json!([["run_shell_command", true], ["agent", false]]);
    assert_eq!(json!(home.calls(id, &["name", "failed"])), calls);
    assert_eq!(home.json(&["show", id, "--tools"])["sub_agents"][0]["call"], 2);

    home.apply(&["rename", id, "Firing"]);
    home.apply(&["archive", id]);
    assert_eq!(world.titles("app"), [""; 0]);
    home.apply(&["unarchive", id]);
    assert!(world.goes_on("Firing", "after the archive").contains("Noted: pelicans"));

    home.apply(&["delete", "--force", id]);
    home.undo();
    world.goes_on(id, &format!("use {}", key(1)));

    fs::write(home.join("requests.jsonl"), "").unwrap();
    home.apply(&["redact", "--force", id]);
    erase(home);
    assert_nowhere(home.path(), &[&key(1)]);
    fs::rename(home.join("app"), home.join("api é")).unwrap();
    home.apply(&["move", "app", "api é", "--force"]);
    assert!(world.goes_on(id, "after the move").contains(MARKER));

    home.ok(&["vault", "on"]);
    home.apply(&["offload", "--force", id]);
    home.apply(&["restore", id]);
    assert_eq!(world.titles("api é"), ["Firing"]);
    world.goes_on(id, "after the restore");
    assert_eq!(home.json(&["show", id, "--tools"])["sub_agents"][0]["call"], 2);
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn it_goes_on_from_what_we_made() {
    let world = World::new();
    let home = &world.home;
    fs::create_dir(home.join(".qwen/projects")).unwrap();
    home.ok(&["park", "Later", "--agent", "qwen"]);
    world.goes_on("Later", "kiln is cold");

    let made = fork(home, "Later", &["--at", "1", "--focus", "the glaze", "--title", "Glaze"]);
    assert!(!world.goes_on(&made, "in the fork").contains("Noted: kiln"));

    let carried = carry_into(home, "qwen");
    Run::of(&mut resumed(home, &carried.id, &["-p", "onward"])).exits(0);
    carried.assert_resumed(home);
    assert_eq!(world.titles("."), ["Glaze", "Later", "Tide tables"]);
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS, LIBRARIAN_TOOLS and tmux"]
fn its_open_session_is_live_in_its_pane_and_no_other_is() {
    let mut world = World::new();
    // As users run it: two launchers wait on the process that has the session.
    world.home.set("QWEN_CODE_NO_RELAUNCH", "");
    world.home.set("L", BINARY);
    let home = &world.home;
    home.ok(&["connect", "qwen", "--yes"]);
    let server = Tmux::start(home);
    let pane = server.window("qwen; echo left-$((6*7))");
    server.wait_for_prompt(&pane, "qwen");
    let say = |word: &str| {
        server.converse(&pane, word);
        wait_until("the turn to be saved", || !home.find(&format!("\"Noted: {word}\"")).is_empty());
        let id = home.find(word).remove(0);
        assert_eq!(home.session(&id)["pane"], pane);
        id
    };
    let first = say("apples");
    let (mut idle, mut prompt) = (Chat::new(home, 1), message("user", "plums"));
    prompt["cwd"] = json!(home.path());
    idle.add(prompt);
    idle.log.backdate(2);
    home.apply(&["delete", &idle.id]);

    home.apply(&["rename", &first, "Orchard"]);
    say("quinces");
    assert_eq!(home.said("Orchard"), ["apples", "Noted: apples", "quinces", "Noted: quinces"]);
    home.run(&["delete", "--force", &first]);
    home.try_commit().exits(1).mentions("open in Qwen Code");

    server.say(&pane, "/clear");
    wait_until("it to leave the session", || home.session(&first)["open_in"].is_null());
    let second = say("pears");
    home.commit();
    server.say(&pane, "/quit");
    server.wait_for(&pane, "left-42");
    assert!(home.session(&second)["open_in"].is_null());
    assert_eq!(server.remembered(&pane), Some(second));
}
