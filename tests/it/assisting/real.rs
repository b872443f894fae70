//! The agents themselves connect, load the skill, search and stage. The replies are scripted.

mod delegating;

use std::fs;

use serde_json::{Value, json};

use super::pricing;
use crate::opencode::real::Service;
use crate::support::agents::{self, Mock};
use crate::support::pty::Pty;
use crate::support::{Hermes, Home, strings};

const REQUEST: &str = "put away the pricing copy";

struct World {
    home: Home,
    hermes: Hermes,
    mock: Mock,
}

impl World {
    /// `tool` gives the name, and any namespace, under which the agent offers one of our tools.
    fn new(tool: impl Fn(&str) -> Value) -> Self {
        Self::calling(|name, arguments| {
            let mut call = tool(name);
            call["args"] = arguments;
            call
        })
    }

    /// `call` gives the whole call that reaches one of our tools with these arguments.
    fn calling(call: impl Fn(&str, Value) -> Value) -> Self {
        let (mut home, hermes) = pricing();
        // Else Hermes would ask about the hook.
        home.set("HERMES_ACCEPT_HOOKS", "1");
        // The server finds the plan only if `connect` passes this on.
        home.set("XDG_DATA_HOME", home.join("data"));
        let step = |name, arguments| json!({"tool": call(name, arguments)});
        let steps = [
            step("search", json!({"query": "seat"})),
            step("stage", json!({"action": "archive", "refs": ["b"], "reason": "a copy"})),
            json!({"text": "Proposed."}),
        ];
        fs::write(home.join("script"), json!([{"match": REQUEST, "steps": steps}]).to_string())
            .unwrap();
        let mock = Mock::start(&mut home, &["--log", "log", "--script", "script"]);
        Self { home, hermes, mock }
    }

    fn write(&self, name: &str, content: impl ToString) {
        agents::write(&self.home, name, content);
    }

    /// Connects, asks, commits on the screen, and disconnects.
    fn check(&self, agent: &str, file: &str) {
        let Self { home, hermes, .. } = self;
        home.run(&["connect", agent, "--yes"]).exits(0).prints("is connected");
        home.run(&["connect", agent]).exits(0).prints("already connected");
        ask(home);
        let log = fs::read_to_string(home.join("log")).unwrap();
        // Codex lists a skill by its file alone.
        let signs = ["tidy, park, fork and hand off", "librarian/SKILL.md"];
        assert!(signs.iter().any(|sign| log.contains(sign)), "the skill was not offered");
        assert!(log.contains("It starts in July."), "the search did not reach the model");
        assert_eq!(strings(&home.json(&["plan"])["changes"], "author"), [agent]);
        let archived = || hermes.values::<String>("SELECT id FROM sessions WHERE archived");
        let mut screen = Pty::run(&home.command(&[]), 160, 40);
        screen.wait_for(&format!("by {agent}  a copy")).send("c").wait_for("commit 1 ");
        assert!(archived().is_empty());
        screen.send("y").wait_for("pplied");
        assert_eq!(archived(), ["b"]);

        home.ok(&["connect", agent, "--remove", "--yes"]);
        let rest = fs::read_to_string(home.join(file)).unwrap();
        assert!(rest.contains("made-up") && !rest.contains("--name="), "{rest}");
    }
}

/// Through `ask`, and on to a second turn.
fn ask(home: &Home) {
    let mut agent = Pty::run(&home.command(&["ask", REQUEST]), 140, 50);
    agent.wait_for("Proposed.").paste("and then").wait_for("and then");
    // An Enter that comes faster than a hand could type it counts as part of the paste.
    std::thread::sleep(std::time::Duration::from_secs(1));
    agent.send("\r").wait_for("Noted");
}

#[test]
#[ignore = "runs Hermes"]
fn hermes() {
    let world = World::new(|name| json!({"name": format!("mcp__librarian__{name}")}));
    // We can parse this, but Python knows no such day.
    let unreadable = "model: mine\nsince: 2026-02-30\n";
    world.write(".hermes/config.yaml", unreadable);
    world.home.run(&["connect", "hermes", "--yes"]).exits(1).warns("was put back");
    assert_eq!(fs::read_to_string(world.home.join(".hermes/config.yaml")).unwrap(), unreadable);

    let original = format!("# mine\n{}", world.mock.hermes_settings());
    world.write(".hermes/config.yaml", &original);
    world.check("hermes", ".hermes/config.yaml");
    let copy = world.home.join(".hermes/config.yaml.before-librarian-2");
    assert_eq!(fs::read_to_string(copy).unwrap(), original);
}

#[test]
#[ignore = "runs Claude Code"]
fn claude() {
    let mut world = World::new(|name| json!({"name": format!("mcp__librarian__{name}")}));
    world.mock.configure(&mut world.home, "claude");
    world.check("claude", ".claude.json");
}

#[test]
#[ignore = "runs Codex"]
fn codex() {
    let mut world = World::new(|name| json!({"name": name, "namespace": "mcp__librarian"}));
    configure_codex(&mut world);
    world.check("codex", ".codex/config.toml");
}

fn configure_codex(world: &mut World) {
    world.home.set("MOCK_API_KEY", "made-up-key");
    let configuration = format!(
        "model = 'made-up'\nmodel_provider = 'mock'\ncheck_for_update_on_startup = false\n\
         analytics.enabled = false\n\
         features = {{daemon_auto_start = false, daemon_updates = false, plugins = false, apps = false}}\n\
         [model_providers.mock]\nname = 'mock'\nbase_url = '{}/v1'\nenv_key = 'MOCK_API_KEY'\n\
         wire_api = 'responses'\n[projects.'{}']\ntrust_level = 'trusted'\n",
        world.mock.url,
        world.home.path().display()
    );
    world.write(".codex/config.toml", configuration);
}

#[test]
#[ignore = "runs OpenCode"]
fn opencode() {
    let mut world = World::new(|name| json!({"name": format!("librarian_{name}")}));
    let file = configure_opencode(&mut world);
    world.check("opencode", file);
}

#[test]
#[ignore = "runs OpenCode 2"]
fn opencode_2() {
    let mut world = World::calling(|name, arguments| {
        let code = format!("return await tools.librarian.{name}({arguments})");
        json!({"name": "execute", "args": {"code": code}})
    });
    let file = configure_opencode(&mut world);
    let _service = Service::install(&mut world.home);
    world.check("opencode", file);
    assert!(!world.home.join("opencode.json").exists());
}

/// Returns the file that it wrote.
fn configure_opencode(world: &mut World) -> &'static str {
    for feature in ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"] {
        world.home.set(&format!("OPENCODE_DISABLE_{feature}"), "1");
    }
    let settings = json!({"share": "disabled", "model": "mock/m", "small_model": "mock/m",
        "enabled_providers": ["mock"],
        "provider": {"mock": {"npm": "@ai-sdk/openai-compatible", "models": {"m": {"name": "m"}},
            "options": {"baseURL": format!("{}/v1", world.mock.url), "apiKey": "made-up-key"}}}});
    let file = ".config/opencode/opencode.json";
    world.write(file, settings);
    file
}

#[test]
#[ignore = "runs Gemini CLI"]
fn gemini() {
    let mut world = World::new(|name| json!({"name": format!("mcp_librarian_{name}")}));
    world.mock.configure(&mut world.home, "gemini");
    world.check("gemini", ".gemini/settings.json");
}

#[test]
#[ignore = "runs Copilot CLI"]
fn copilot() {
    let mut world = World::new(|name| json!({"name": format!("librarian-{name}")}));
    world.mock.configure(&mut world.home, "copilot");
    world.home.set("COPILOT_ALLOW_ALL", "true");
    let file = ".copilot/mcp-config.json";
    world.write(file, json!({"mcpServers": {"made-up": {"command": "true", "args": []}}}));
    world.check("copilot", file);
}

#[test]
#[ignore = "runs Pi"]
fn pi() {
    let mut world = World::new(|name| json!({"name": format!("mcp__librarian__{name}")}));
    world.mock.configure(&mut world.home, "pi");
    let file = ".pi/agent/mcp.json";
    world.write(file, json!({"mcpServers": {"made-up": {"command": "true", "enabled": false}}}));
    world.check("pi", file);
}

#[test]
#[ignore = "runs Qwen Code"]
fn qwen() {
    let mut world = World::calling(|name, arguments| {
        let name = format!("mcp__librarian__{name}");
        json!({"name": "tool_call", "args": {"name": name, "arguments": arguments}})
    });
    world.mock.configure(&mut world.home, "qwen");
    world.check("qwen", ".qwen/settings.json");
}
