//! Connecting Claude Code.

use super::{AGENT, ROOT_VARIABLE, root};
use crate::session::{Environment, Result};
use crate::store::connecting::{Hooks, Layout, Saving, Setup, Syntax, words};
use crate::store::connector::Connector;
use crate::store::hook::{Dialect, Event};

pub const CONNECTOR: Connector = Connector {
    variables: &[ROOT_VARIABLE],
    setup,
    one_shot: super::one_shot::prepare,
    hook: Some(&HOOK),
};

const HOOK: Dialect = Dialect {
    opening: &["SessionStart"],
    closing: "SessionEnd",
    reasons: &[
        ("clear", Event::Switching),
        ("resume", Event::Switching),
        ("prompt_input_exit", Event::Quit),
        ("logout", Event::Quit),
        ("other", Event::Exiting),
    ],
    one_shot_flags: &["-p", "--print"],
    home_variable: None,
};

fn setup(environment: &Environment, _profile: Option<&str>) -> Result<Setup> {
    // The file lies beside the usual folder, but inside one that was named.
    let folder = environment.expand(environment.var(ROOT_VARIABLE).unwrap_or("~"));
    Ok(Setup {
        program: environment.command(AGENT.name),
        profile: None,
        files: vec![folder.join(".claude.json")],
        syntax: Syntax::Json,
        tables: &["mcpServers"],
        skills: root(environment).join("skills"),
        add: |_, server| server.added_with(&["--scope", "user"]),
        remove: Some(&["mcp", "remove", "--scope", "user"]),
        open: |_, prompt| words(&["--", prompt]),
        saving: Saving::KeepsTheRest,
        hooks: Some(Hooks {
            agent: AGENT.name,
            file: root(environment).join("settings.json"),
            syntax: Syntax::LooseJson,
            layout: Layout::Groups,
            dialect: &HOOK,
            obstacle: |_, settings, _| {
                (settings["disableAllHooks"] == true).then_some("`disableAllHooks` is set")
            },
        }),
    })
}
