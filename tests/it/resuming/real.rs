//! Hermes itself resumes what was parked and forked. The mock provider's log is the witness.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::made;
use crate::support::{Hermes, Home, Run};

struct World {
    home: Home,
    hermes: Hermes,
    mock: Child,
}

impl World {
    fn new() -> Self {
        let variable = |name| std::env::var(name).unwrap_or_else(|_| panic!("set {name}"));
        let (mut home, hermes) = Home::with_hermes();
        home.set("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", variable("LIBRARIAN_AGENTS")));
        std::fs::write(home.join("script"), "[]").unwrap();
        let mut mock = home.program(format!("{}/mock-openai", variable("LIBRARIAN_TOOLS")));
        mock.args([
            "--port",
            "0",
            "--models",
            "mock-1,mock-2",
            "--log",
            "log",
            "--script",
            "script",
        ]);
        let mut mock = mock.stdout(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(mock.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let configuration = json!({
            "model": {"default": "mock-1", "provider": "custom", "base_url": url,
                "api_key": "none", "context_length": 128_000},
            "model_catalog": {"enabled": false},
            "curator": {"enabled": false},
            "security": {"tirith_enabled": false, "allow_lazy_installs": false},
        });
        hermes.file("config.yaml", &configuration.to_string());
        Self { home, hermes, mock }
    }

    fn chats(&self) -> Vec<Value> {
        let log = std::fs::read_to_string(self.home.join("log")).unwrap();
        let requests = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        requests.filter(|request| request["kind"] == "chat").collect()
    }

    /// Runs one turn through `resume`, and returns the request that it caused.
    fn say(&self, name: &str, prompt: &str) -> Value {
        self.home.ok(&["resume", name, "--", "-Q", "-q", prompt]);
        self.chats().pop().unwrap()
    }
}

impl Drop for World {
    fn drop(&mut self) {
        let _ = self.mock.kill();
        let _ = self.mock.wait();
    }
}

/// What was sent after the system prompt.
fn history(request: &Value) -> String {
    let messages = request["messages"].as_array().unwrap().iter().skip(1);
    messages
        .map(|message| message["content"].as_str().unwrap_or_default())
        .collect::<Vec<_>>()
        .join("|")
}

#[test]
#[ignore = "runs Hermes"]
fn a_parked_session_is_acknowledged_without_tools_and_resumes_on_its_model() {
    let world = World::new();
    let World { home, hermes, .. } = &world;
    let id = made(home, &["park", "Night Train", "--model", "mock-3"]);
    assert_eq!(world.chats().len(), 0);
    for _ in 0..2 {
        let line = home.ok(&["park", "Night Train", "--ack"]);
        assert_eq!(line, format!("SESSION_ID={id} MODEL=mock-2 STATUS=parked\n"));
    }
    let chats = world.chats();
    assert_eq!(
        (chats.len(), &chats[0]["model"], &chats[0]["tools"]),
        (1, &json!("mock-2"), &json!([]))
    );
    assert_eq!(home.list("is:parked"), [&*id]);
    let plain = made(home, &["park", "Plain", "--model", "mock-2"]);
    let system = |request: Value| request["messages"][0]["content"].to_string().len();
    assert_eq!(system(world.say("Night Train", "hello")), system(world.say("Plain", "hello")));
    for prompt in ["first", "second"] {
        let request = world.say("Night Train", prompt);
        assert_eq!(request["model"], "mock-2");
        assert_ne!(request["tools"], json!([]));
    }
    assert_eq!(hermes.ids(), [id, plain]);

    std::fs::write(home.join("script"), r#"[{"when": "PARKED", "steps": ["Sure!"]}]"#).unwrap();
    home.run(&["park", "Chatty", "--ack"]).exits(1).warns("\"Sure!\", not PARKED");
}

#[test]
#[ignore = "runs Hermes"]
fn a_fork_is_listed_and_carries_the_history_once_and_the_name_stays_with_the_original() {
    let world = World::new();
    let World { home, hermes, .. } = &world;
    let original = hermes.session("a").title("Disk").user("u1");
    original.tool("terminal", json!({"command": "df"}), "full").assistant("a1").chat(&["u2", "a2"]);
    let id = made(home, &["fork", "Disk", "--at", "2", "--focus", "cleaning"]);
    Run::of(home.program("hermes").args(["sessions", "list"])).prints("Disk (fork)").prints(&id);
    let sent = history(&world.say(&id, "go on"));
    assert_eq!(sent, "u1||full|a1|From here on, focus on this: cleaning\n\ngo on");
    let said = home.said(&id);
    assert_eq!(said[..4], ["u1", "a1", "From here on, focus on this: cleaning", "go on"]);
    assert_eq!(said.len(), 5);
    home.try_undo(&[]).exits(1).prints("used since");

    Run::of(home.program("hermes").args(["chat", "-c", "Disk", "-Q", "-q", "u3"])).exits(0);
    assert_eq!(history(&world.chats().pop().unwrap()), "u1||full|a1|u2|a2|u3");
    hermes.check_indexes();
}
