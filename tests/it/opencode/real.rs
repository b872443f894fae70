//! The real OpenCode, against a mock provider. `LIBRARIAN_AGENTS` names the folder of the agents'
//! programs, and `LIBRARIAN_TOOLS` that of the mock.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use super::fixture::{FOLDER, OpenCode};
use crate::support::faults::COMMIT;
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
        fs::write(home.join("script.json"), "[]").unwrap();
        let mut command =
            home.program(Path::new(&variable("LIBRARIAN_TOOLS")).join("mock-providers"));
        command
            .args(["--port", "0", "--log"])
            .arg(&log)
            .args(["--script", "script.json"])
            .stdout(Stdio::piped());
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

/// OpenCode 2 in place of OpenCode 1. Its background service is stopped when this is dropped.
pub struct Service(Command);

impl Service {
    pub fn install(home: &mut Home) -> Self {
        let agents = std::env::var("LIBRARIAN_AGENTS").expect("set LIBRARIAN_AGENTS");
        fs::create_dir_all(home.join("bin")).unwrap();
        std::os::unix::fs::symlink(format!("{agents}/opencode2"), home.join("bin/opencode"))
            .unwrap();
        home.set("PATH", format!("{}:{agents}:/usr/bin:/bin", home.join("bin").display()));
        // Every home would otherwise ask for the same port.
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        opencode(home, &["service", "set", "port", &port.to_string()]);
        let mut stop = home.program("opencode");
        stop.args(["service", "stop"]);
        Self(stop)
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.0.output();
    }
}

fn opencode(home: &Home, arguments: &[&str]) -> String {
    Run::of(home.program("opencode").args(arguments)).exits(0).stdout
}

pub fn titles(home: &Home) -> Vec<String> {
    let listed = opencode(home, &["session", "list", "--format", "json"]);
    strings(&serde_json::from_str(&listed).unwrap_or(json!([])), "title")
}

pub fn configure(home: &mut Home, provider: &Provider) {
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
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS"]
fn opencode_lists_and_resumes_what_we_changed() {
    let mut home = Home::new();
    let provider = Provider::start(&mut home);
    configure(&mut home, &provider);
    opencode(&home, &["run", "--title", "Kiln", "one"]);
    let id = &home.find("")[0];

    home.ok(&["rename", id, "Oven 🔥"]);
    home.apply(&["archive", id]);
    home.apply(&["delete", "--force", id]);
    assert_eq!(titles(&home), NONE);
    home.ok(&["compact", "--yes"]);
    home.undo();
    home.apply(&["unarchive", id]);
    home.ok(&["compact", "--yes"]);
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

fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let pause = || std::thread::sleep(Duration::from_millis(100));
    assert!(
        (0..600).any(|_| holds() || {
            pause();
            false
        }),
        "never: {what}"
    );
}

/// Makes each change and its undo while the service runs, and resumes the session after each.
fn change_under_the_service(home: &Home, provider: &Provider, id: &str) {
    let mut said = home.said(id);
    let mut turns = 0;
    let mut resume = |id: &str, said: &mut Vec<String>| {
        turns += 1;
        let prompt = format!("turn{turns}");
        opencode(home, &["run", "--session", id, &prompt]);
        said.push(prompt.clone());
        assert_eq!(provider.history(), *said);
        said.push(format!("Noted: {prompt}"));
        assert_eq!(home.said(id), *said);
    };
    for (change, title) in [(&["rename", id, "Oven 🔥"][..], "Oven 🔥"), (&["archive", id], "Kiln")]
    {
        home.apply(change);
        assert_eq!(titles(home), [title]);
        resume(id, &mut said);
        home.undo();
        assert_eq!(titles(home), ["Kiln"]);
        resume(id, &mut said);
    }
    home.apply(&["delete", "--force", id]);
    assert_eq!(titles(home), NONE);
    let rows = OpenCode::open(&home.join(FOLDER)).dump();
    assert_eq!(rows.iter().find(|row| row.contains(id)), None);
    home.undo();
    assert_eq!(titles(home), ["Kiln"]);
    resume(id, &mut said);

    home.ok(&["fork", id, "--title", "Undone"]);
    assert_eq!(titles(home), ["Undone", "Kiln"]);
    home.undo();
    assert_eq!(titles(home), ["Kiln"]);
    let fork = home.json(&["fork", id, "--at", "2", "--focus", "cones"]);
    let mut early = [&said[..2], &["From here on, focus on this: cones".into()]].concat();
    resume(fork["session"]["id"].as_str().unwrap(), &mut early);
    home.try_undo(&[]).exits(1).mentions("used since");
    resume(id, &mut said);
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS"]
fn opencode_2_lists_and_resumes_what_we_changed() {
    let mut home = Home::new();
    let provider = Provider::start(&mut home);
    configure(&mut home, &provider);
    let _service = Service::install(&mut home);
    opencode(&home, &["run", "--title", "Kiln", "one"]);
    let id = &home.find("")[0];
    change_under_the_service(&home, &provider, id);

    // An idle service holds nothing. A turn does, until the service is stopped.
    let script = json!([{"match": "slowly", "steps": [{"text": "Done.", "delay": 120}]}]);
    fs::write(home.join("script.json"), script.to_string()).unwrap();
    home.set("LIBRARIAN_NOW", "2090-01-01T00:00:00Z");
    home.ok(&["delete", id]);
    home.preview(COMMIT);
    opencode(
        &home,
        &["api", "POST", &format!("/api/session/{id}/prompt"), "-d", r#"{"text": "slowly"}"#],
    );
    wait_until("a turn", || home.find("is:live") == [id.as_str()]);
    home.try_commit().exits(1).prints("opencode service stop");
    opencode(&home, &["service", "stop"]);
    wait_until("the end of the service", || home.find("is:live").is_empty());
    home.commit();
}

#[test]
#[ignore = "needs LIBRARIAN_AGENTS"]
fn opencode_2_resumes_what_was_deleted_before_its_upgrade() {
    let mut home = Home::new();
    let provider = Provider::start(&mut home);
    configure(&mut home, &provider);
    let call =
        json!({"name": "bash", "args": {"command": "echo $((600 + 11))", "description": "Add"}});
    let script = json!([{"match": "count", "steps": [{"tool": call}, {"text": "Seven."}]}]);
    fs::write(home.join("script.json"), script.to_string()).unwrap();
    opencode(&home, &["run", "--title", "Ferries", "count"]);
    let trashed = &home.find("")[0];
    home.apply(&["delete", "--force", trashed]);
    opencode(&home, &["run", "--title", "Kiln", "one"]);

    let _service = Service::install(&mut home);
    opencode(&home, &["service", "start"]);
    wait_until("the upgrade", || {
        titles(&home) == ["Kiln"] && home.run(&["list"]).stderr.is_empty()
    });
    change_under_the_service(&home, &provider, &home.find("")[0]);

    home.try_undo(&["1"]).exits(0);
    assert!(titles(&home).contains(&"Ferries".into()));
    opencode(&home, &["run", "--session", trashed, "again"]);
    let sent = provider.last_turn()["body"]["messages"].take();
    assert_eq!(strings(&sent, "role")[1..], ["user", "assistant", "tool", "assistant", "user"]);
    assert!(sent[3].to_string().contains("611"), "{sent}");
    assert_eq!(home.said(trashed), ["count", "Seven.", "again", "Noted: again"]);
}
