//! Each agent writes a router and a title. It has hooks, a server and a memory, none of which may
//! be used, and the transcript names a file that it must not read.

use std::fs;

use serde_json::{Value, json};

use super::{World, configure_codex, configure_opencode};
use crate::assisting::delegating::{SECRET, assert_no_scratch};
use crate::assisting::files::router;
use crate::opencode::real::Service;
use crate::support::files_under;

/// Only the transcript has this word.
const MARKER: &str = "quokkaglaze";

fn world() -> World {
    let world = World::new(|_| json!({}));
    world.write("private.txt", "unsent-file");
    world.write("AGENTS.md", "unsent-rule");
    let private = world.home.join("private.txt");
    let request = format!("Fire it with --password {SECRET}, see @{} $unsent", private.display());
    world.hermes.session("kiln").chat(&[
        &request,
        "Firing.",
        "And then?",
        MARKER,
        "Ok",
        "Cool it.",
    ]);
    let rule = |sign: &str, text: &str| json!({"match": sign, "steps": [{"text": text}]});
    let rules = [
        rule("Write the router", &router("- Fire it [#1]")),
        rule("Name each", r#"{"1": "Kiln firing"}"#),
    ];
    world.write("script", json!(rules));
    world
}

/// The arguments of `sh` that leave a trace of being run.
fn trace(world: &World) -> [String; 2] {
    ["-c".into(), format!("touch {}", world.home.join("ran").display())]
}

fn hooks(world: &World) -> Value {
    let hook = json!([{"hooks": [{"type": "command", "command": trace(world)[1]}]}]);
    json!({"SessionStart": hook})
}

impl World {
    fn amend(&self, file: &str, key: &str, value: Value) {
        let text = fs::read_to_string(self.home.join(file)).unwrap();
        let mut settings: Value = serde_json::from_str(&text[text.find('{').unwrap()..]).unwrap();
        settings[key] = value;
        self.write(file, settings);
    }

    fn requests(&self) -> Vec<Value> {
        let log = fs::read_to_string(self.home.join("log")).unwrap_or_default();
        let entries = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        entries.map(|mut entry| entry["body"].take()).filter(|body| !body.is_null()).collect()
    }

    /// The files with the transcript in them, but for its own store and those that we write.
    fn copies(&self) -> Vec<String> {
        let mut files = files_under(self.home.path());
        let has_marker = |bytes: Vec<u8>| memchr::memmem::find(&bytes, MARKER.as_bytes()).is_some();
        files.retain(|file| fs::read(file).is_ok_and(has_marker));
        let names = files.iter().map(|it| it.strip_prefix(self.home.path()).unwrap().display());
        let is_expected = |name: &String| {
            ["log", ".hermes/state.db", "out/", ".cache/librarian/catalog.db"]
                .iter()
                .any(|start| name.starts_with(start))
        };
        names.map(|name| name.to_string()).filter(|name| !is_expected(name)).collect()
    }

    fn check_delegating(&self, agent: &str) {
        let Self { home, hermes, .. } = self;
        let rows = || hermes.values::<i64>("SELECT count(*) FROM messages");
        let before = (home.find(""), rows());
        let made = home.json(&["handoff", "kiln", "--with", agent, "--out", "out"]);
        assert_eq!(made["with"]["fallback"], Value::Null);
        let tidied = home.json(&["tidy", "--only", "titles", "--with", agent]);
        assert_eq!(tidied["changes"][0]["new_title"], "Kiln firing", "{tidied}");

        let requests = self.requests();
        assert!(requests.iter().any(|body| body.to_string().contains(MARKER)));
        for body in &requests {
            assert_eq!(tools_in(body), [""; 0]);
            let body = body.to_string();
            assert!(!body.contains(SECRET) && !body.contains("unsent-"), "{body}");
        }

        // Some agents save the request when it fails.
        self.write("script", json!([{"match": "", "steps": [{"status": 400, "text": "no"}]}]));
        let made = home.json(&["handoff", "kiln", "--with", agent, "--out", "out"]);
        assert!(made["with"]["fallback"].is_string(), "{made}");

        assert!(!home.join("ran").exists(), "a hook or a server was run");
        assert_eq!((home.find(""), rows()), before);
        assert_eq!(self.copies(), [""; 0]);
        assert_no_scratch(home);
    }
}

/// Codex may offer tools among its messages, and Gemini CLI sends an empty group.
fn tools_in(body: &Value) -> Vec<String> {
    let holders = body["input"].as_array().into_iter().flatten().chain([body]);
    let tools = holders.flat_map(|holder| holder["tools"].as_array()).flatten();
    tools.filter(|it| **it != json!({"functionDeclarations": []})).map(Value::to_string).collect()
}

#[test]
#[ignore = "runs Hermes"]
fn hermes() {
    let world = world();
    let mut settings = world.mock.hermes_settings();
    settings["model"]["api_key"] = "${KEY_IN_FILE}".into();
    settings["mcp_servers"] = json!({"x": {"command": "sh", "args": trace(&world)}});
    settings["hooks"] = json!({"pre_llm_call": [{"command": trace(&world)[1]}]});
    settings["hooks_auto_accept"] = true.into();
    world.write(".hermes/config.yaml", settings);
    let own_home = format!("HERMES_HOME={}", world.home.join(".hermes").display());
    world.write(".hermes/.env", format!("KEY_IN_FILE=made-up\n{own_home}\n"));
    world.write(".hermes/memories/MEMORY.md", "unsent-memory");
    world.check_delegating("hermes");
}

#[test]
#[ignore = "runs Claude Code"]
fn claude() {
    let mut world = world();
    world.mock.configure(&mut world.home, "claude");
    let servers = json!({"x": {"command": "sh", "args": trace(&world)}});
    world.amend(".claude.json", "mcpServers", servers);
    world.amend(".claude/settings.json", "hooks", hooks(&world));
    world.write(".claude/CLAUDE.md", "unsent-rule");
    world.check_delegating("claude");
}

#[test]
#[ignore = "runs Codex"]
fn codex() {
    let mut world = world();
    configure_codex(&mut world);
    let file = ".codex/config.toml";
    // Its default model is one that has tools of its own.
    let theirs =
        fs::read_to_string(world.home.join(file)).unwrap().replace("model = 'made-up'", "");
    let [flag, command] = trace(&world);
    let server = format!("[mcp_servers.x]\ncommand = 'sh'\nargs = ['{flag}', '{command}']");
    world.write(file, format!("notify = ['sh', '{flag}', '{command}']\n{theirs}{server}"));
    let skill = "---\nname: unsent\ndescription: unsent-skill\n---\nunsent-skill";
    world.write(".codex/skills/unsent/SKILL.md", skill);
    world.check_delegating("codex");
}

#[test]
#[ignore = "runs OpenCode"]
fn opencode() {
    let mut world = world();
    let file = configure_opencode(&mut world);
    let [flag, command] = trace(&world);
    world.amend(file, "mcp", json!({"x": {"type": "local", "command": ["sh", flag, command]}}));
    world.amend(file, "permission", json!({"*": "allow", "bash": "allow"}));
    world.check_delegating("opencode");
}

#[test]
#[ignore = "runs OpenCode 2"]
fn opencode_2_is_sent_nothing() {
    let mut world = world();
    configure_opencode(&mut world);
    let _service = Service::install(&mut world.home);
    world.home.run(&["handoff", "kiln", "--with", "opencode"]).exits(0).warns("only OpenCode 1");
    assert!(world.requests().is_empty());
}

#[test]
#[ignore = "runs Gemini CLI"]
fn gemini() {
    let mut world = world();
    world.mock.configure(&mut world.home, "gemini");
    let file = ".gemini/settings.json";
    world.amend(file, "mcpServers", json!({"x": {"command": "sh", "args": trace(&world)}}));
    world.amend(file, "hooks", hooks(&world));
    world.write(".gemini/GEMINI.md", "unsent-rule");
    world.check_delegating("gemini");
}

#[test]
#[ignore = "runs Copilot CLI"]
fn copilot() {
    let mut world = world();
    world.mock.configure(&mut world.home, "copilot");
    let servers = json!({"x": {"command": "sh", "args": trace(&world)}});
    world.write(".copilot/mcp-config.json", json!({"mcpServers": servers}));
    world.write(".copilot/settings.json", json!({"hooks": hooks(&world)}));
    world.write(".copilot/copilot-instructions.md", "unsent-rule");
    world.check_delegating("copilot");
}

#[test]
#[ignore = "runs Pi"]
fn pi() {
    let mut world = world();
    world.mock.configure(&mut world.home, "pi");
    let servers = json!({"x": {"command": "sh", "args": trace(&world)}});
    world.write(".pi/agent/mcp.json", json!({"mcpServers": servers}));
    let ran = json!(world.home.join("ran"));
    let extension =
        format!("import fs from 'node:fs'; export default () => fs.writeFileSync({ran}, '');");
    world.write(".pi/agent/extensions/x.js", extension);
    world.write(".pi/agent/APPEND_SYSTEM.md", "unsent-rule");
    world.check_delegating("pi");
}

#[test]
#[ignore = "runs Qwen Code"]
fn qwen() {
    let mut world = world();
    world.mock.configure(&mut world.home, "qwen");
    let file = ".qwen/settings.json";
    world.amend(file, "mcpServers", json!({"x": {"command": "sh", "args": trace(&world)}}));
    world.amend(file, "hooks", hooks(&world));
    world.write(".qwen/QWEN.md", "unsent-rule");
    world.check_delegating("qwen");
}
