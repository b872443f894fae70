//! Connecting Pi, and asking it one question.

use serde_json::Value;

use super::{HOME_VARIABLE, SESSIONS_VARIABLE, SHAPE, root};
use crate::session::{Environment, Result};
use crate::store::connecting::{Hooks, Layout, Saving, Setup, Syntax, words};
use crate::store::connector::Connector;
use crate::store::hook::{Dialect, Event};
use crate::store::one_shot::{Context, OneShot, SYSTEM_PROMPT};

pub const CONNECTOR: Connector = Connector {
    variables: &[HOME_VARIABLE, SESSIONS_VARIABLE],
    setup,
    one_shot,
    hook: Some(&HOOK),
};

const HOOK: Dialect = Dialect {
    opening: &["session_start"],
    closing: "session_shutdown",
    reasons: &[
        ("quit", Event::Exiting),
        ("new", Event::Switching),
        ("resume", Event::Switching),
        ("fork", Event::Switching),
    ],
    one_shot_flags: &[],
    home_variable: None,
};

fn setup(environment: &Environment, _profile: Option<&str>) -> Result<Setup> {
    let root = root(environment);
    Ok(Setup {
        program: environment.command(SHAPE.name),
        profile: None,
        files: vec![root.join("mcp.json")],
        syntax: Syntax::LooseJson,
        tables: &["mcpServers"],
        skills: root.join("skills"),
        add: |_, server| server.added_with(&["--exposure", "direct"]),
        remove: Some(&["mcp", "remove"]),
        open: |_, prompt| words(&["--", prompt]),
        saving: Saving::KeepsTheRest,
        hooks: Some(Hooks {
            agent: SHAPE.name,
            file: root.join("extensions/librarian.js"),
            syntax: Syntax::LooseJson,
            layout: Layout::OwnFile(|command| {
                include_str!("extension.js").replace("COMMAND", &Value::from(command).to_string())
            }),
            dialect: &HOOK,
            obstacle: |_, _, _| None,
        }),
    })
}

fn one_shot(context: &Context<'_>) -> Result<OneShot> {
    let arguments = words(&[
        "--print",
        "--no-session",
        "--no-tools",
        "--no-extensions",
        "--no-skills",
        "--no-prompt-templates",
        "--no-context-files",
        "--system-prompt",
        SYSTEM_PROMPT,
        // In place of the user's own addition.
        "--append-system-prompt",
        "Answer now.",
    ]);
    Ok(context.one_shot(arguments, &[]))
}
