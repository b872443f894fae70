//! The real OpenCode, against a mock provider. `LIBRARIAN_AGENTS` names the folder of the agents'
//! programs, and `LIBRARIAN_TOOLS` that of the mock.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::{Home, NONE, Run, strings};

/// A model provider on loopback, which notes what it is sent.
pub struct Provider {
    process: Child,
    log: PathBuf,
    pub url: String,
}

impl Provider {
    /// Also puts the real agents on the home's `PATH`.
    pub fn start(home: &mut Home) -> Self {
        let variable = |name| std::env::var(name).unwrap_or_else(|_| panic!("set {name}"));
        home.set("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", variable("LIBRARIAN_AGENTS")));
        let log = home.join("requests.jsonl");
        let mut command =
            home.program(Path::new(&variable("LIBRARIAN_TOOLS")).join("mock-providers"));
        command.args(["--port", "0", "--log"]).arg(&log).stdout(Stdio::piped());
        let (mut process, mut line) = (command.spawn().unwrap(), String::new());
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let url = format!("http://127.0.0.1:{}/v1", line.split_whitespace().last().unwrap());
        Self { process, log, url }
    }

    pub fn last_turn(&self) -> Value {
        let log = fs::read_to_string(&self.log).unwrap();
        let mut requests =
            log.lines().rev().map(|line| serde_json::from_str::<Value>(line).unwrap());
        requests.find(|request| request["kind"] == "turn").unwrap()
    }

    /// The conversation that the last turn sent, less the blocks that the agent adds.
    pub fn history(&self) -> Vec<String> {
        let turn = self.last_turn();
        let said = turn["history"].as_array().unwrap().iter().filter(|pair| pair[0] != "system");
        let texts = said.map(|pair| pair[1].as_str().unwrap().trim().to_owned());
        texts.filter(|text| !text.starts_with('<')).collect()
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn opencode(home: &Home, arguments: &[&str]) -> String {
    Run::of(home.program("opencode").args(arguments)).exits(0).stdout
}

fn titles(home: &Home) -> Vec<String> {
    let listed = opencode(home, &["session", "list", "--format", "json"]);
    strings(&serde_json::from_str(&listed).unwrap_or(json!([])), "title")
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS"]
fn opencode_lists_and_resumes_what_we_changed() {
    let mut home = Home::new();
    let provider = Provider::start(&mut home);
    for switch in ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"] {
        home.set(&format!("OPENCODE_DISABLE_{switch}"), "1");
    }
    let config = json!({
        "share": "disabled", "model": "mock/mock-model", "enabled_providers": ["mock"],
        "provider": {"mock": {"npm": "@ai-sdk/openai-compatible", "models": {"mock-model": {}},
            "options": {"baseURL": provider.url, "apiKey": "made-up-key"}}},
    });
    fs::create_dir_all(home.join(".config/opencode")).unwrap();
    fs::write(home.join(".config/opencode/opencode.json"), config.to_string()).unwrap();
    opencode(&home, &["run", "--title", "Kiln", "one"]);
    let id = &home.find("")[0];

    home.ok(&["rename", id, "Oven 🔥"]);
    home.apply(&["archive", id]);
    home.apply(&["delete", "--force", id]);
    assert_eq!(titles(&home), NONE);
    home.undo();
    home.apply(&["unarchive", id]);
    opencode(&home, &["run", "--session", id, "two"]);
    assert_eq!(provider.history(), ["one", "Noted: one", "two"]);

    let fork = home.json(&["fork", id, "--title", "Cones", "--at", "2", "--focus", "cones"]);
    let fork = fork["session"]["id"].as_str().unwrap();
    assert_eq!(titles(&home), ["Cones", "Oven 🔥"]);
    opencode(&home, &["run", "--session", fork, "three"]);
    let sent = ["one", "Noted: one", "From here on, focus on this: cones", "three"];
    assert_eq!(provider.history(), sent);
    assert_eq!(home.said(fork), [&sent[..], &["Noted: three"]].concat());
    home.try_undo(&[]).exits(1).mentions("used since");
}
