//! Connecting Gemini CLI.

use super::AGENT;
use crate::session::{Environment, Result};
use crate::store::connecting::{Hooks, Layout, Saving, Setup, Syntax};
use crate::store::connector::Connector;
use crate::store::hook::{Dialect, Event};

pub const CONNECTOR: Connector = Connector {
    variables: &["GEMINI_CLI_HOME"],
    setup,
    one_shot: super::one_shot::prepare,
    hook: Some(&HOOK),
};

const HOOK: Dialect = Dialect {
    opening: &["SessionStart"],
    closing: "SessionEnd",
    reasons: &[("clear", Event::Switching), ("exit", Event::Exiting)],
    one_shot_flags: &["-p", "--prompt"],
    home_variable: None,
};

fn setup(environment: &Environment, _profile: Option<&str>) -> Result<Setup> {
    let root = (AGENT.usual_place)(environment);
    Ok(Setup {
        program: environment.command(AGENT.name),
        profile: None,
        files: vec![root.join("settings.json")],
        syntax: Syntax::LooseJson,
        tables: &["mcpServers"],
        skills: root.join("skills"),
        add: |_, server| server.added_with_options_first(),
        remove: Some(&["mcp", "remove", "--scope", "user"]),
        open: |_, prompt| vec![format!("--prompt-interactive={prompt}")],
        saving: Saving::KeepsTheRest,
        hooks: Some(Hooks {
            agent: AGENT.name,
            file: root.join("settings.json"),
            syntax: Syntax::LooseJson,
            layout: Layout::Groups,
            dialect: &HOOK,
            obstacle: |_, settings, _| {
                (settings["hooksConfig"]["enabled"] == false)
                    .then_some("`hooksConfig.enabled` is off")
            },
        }),
    })
}
