//! Connecting Hermes. Each profile has its own configuration and skills.

use serde_json::Value;

use super::{AGENT, configuration, home, installation};
use crate::session::{Environment, Result};
use crate::store::Access;
use crate::store::connecting::{Hooks, Layout, NAME, Saving, Server, Setup, Syntax, words};
use crate::store::connector::Connector;
use crate::store::hook::{Dialect, Event};

pub const CONNECTOR: Connector = Connector {
    variables: &["HERMES_HOME", "HERMES_DATA_DIR_SUFFIX"],
    setup,
    one_shot: super::one_shot::prepare,
    hook: Some(&HOOK),
};

const HOOK: Dialect = Dialect {
    // The first fires only for a new session. `on_session_end` fires after each turn, so it names a
    // session that was resumed or compressed.
    opening: &["on_session_start", "on_session_reset", "on_session_end"],
    closing: "on_session_finalize",
    reasons: &[("session_boundary", Event::Switching), ("shutdown", Event::Exiting)],
    one_shot_flags: &["-q", "--query", "-z", "--oneshot"],
    home_variable: Some("HERMES_HOME"),
};

fn setup(environment: &Environment, profile: Option<&str>) -> Result<Setup> {
    let stores = home::find(environment, profile)?;
    let current = stores.iter().find(|store| store.access() == Access::Current);
    let profile = current.and_then(|store| store.id().profile()).unwrap_or(home::DEFAULT_PROFILE);
    let folder = current.and_then(|store| store.path().parent());
    let folder = folder.map_or_else(|| home::root(environment), Into::into);
    Ok(Setup {
        program: [environment.command(AGENT.name), words(&["-p", profile])].concat(),
        profile: Some(profile.into()),
        files: vec![configuration::path(&folder)],
        syntax: Syntax::Own(configuration::parse),
        tables: &["mcp_servers"],
        skills: folder.join("skills"),
        add,
        remove: Some(&["mcp", "remove"]),
        open,
        saving: Saving::Rewrites {
            moves: &["provider", "base_url", "api_base", "context_length", "max_turns"],
        },
        hooks: Some(Hooks {
            agent: AGENT.name,
            file: configuration::path(&folder),
            syntax: Syntax::Own(configuration::parse),
            layout: Layout::Commands,
            dialect: &HOOK,
            obstacle: awaits_consent,
        }),
    })
}

/// Only the user gives it, to Hermes itself.
fn awaits_consent(hooks: &Hooks, settings: &Value, command: &str) -> Option<&'static str> {
    let allowed = Syntax::Json.read(&hooks.file.with_file_name("shell-hooks-allowlist.json"));
    let allowed = allowed.unwrap_or_default();
    let is_allowed = |event: &str| {
        let mut approvals = allowed["approvals"].as_array().into_iter().flatten();
        approvals.any(|it| it["event"] == event && it["command"] == command)
    };
    (settings["hooks_auto_accept"] != true && !HOOK.events().all(is_allowed)).then_some(
        "Hermes must first be told yes; when it starts, it asks \"Allow this hook to run?\" for each event",
    )
}

fn add(_: &Setup, server: &Server) -> Vec<String> {
    let (program, arguments) = server.argv.split_at(1);
    let variables = [words(&["--env"]), server.variables(None)].concat();
    let start = words(&["mcp", "add", NAME, "--command"]);
    [&start, program, &variables, &words(&["--args"]), arguments].concat()
}

/// Hermes 0.19 goes on after a first prompt only in its full-screen interface. 0.22 does in both.
fn open(environment: &Environment, prompt: &str) -> Vec<String> {
    let interface = installation::has_tui(environment).then_some("--tui");
    words(&["chat"])
        .into_iter()
        .chain(interface.map(Into::into))
        .chain([format!("--query={prompt}")])
        .collect()
}
