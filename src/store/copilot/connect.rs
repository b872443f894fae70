//! Connecting Copilot CLI, and asking it one question.

use serde_json::Value;

use super::{HOME_VARIABLE, SHAPE, root};
use crate::session::{Environment, Result};
use crate::store::connecting::{Hooks, Layout, Saving, Setup, Syntax, words};
use crate::store::connector::Connector;
use crate::store::hook::Dialect;
use crate::store::one_shot::{Context, OneShot, as_text};

pub const CONNECTOR: Connector =
    Connector { variables: &[HOME_VARIABLE], setup, one_shot, hook: Some(&HOOK) };

/// With the names of Claude Code's events, it sends what Claude Code sends. It gives one reason for
/// `/clear` and for `/exit`, and after either it may go on with another session.
const HOOK: Dialect = Dialect {
    opening: &["SessionStart"],
    closing: "SessionEnd",
    reasons: &[],
    one_shot_flags: &["-p", "--prompt"],
    home_variable: Some(HOME_VARIABLE),
};

fn setup(environment: &Environment, _profile: Option<&str>) -> Result<Setup> {
    let root = root(environment);
    Ok(Setup {
        program: environment.command(SHAPE.name),
        profile: None,
        files: vec![root.join("mcp-config.json")],
        syntax: Syntax::LooseJson,
        tables: &["mcpServers"],
        skills: root.join("skills"),
        add: |_, server| server.added_with(&[]),
        remove: Some(&["mcp", "remove"]),
        open: |_, prompt| vec![format!("--interactive={prompt}")],
        saving: Saving::KeepsTheRest,
        hooks: Some(Hooks {
            agent: SHAPE.name,
            file: root.join("settings.json"),
            syntax: Syntax::LooseJson,
            layout: Layout::Groups,
            dialect: &HOOK,
            obstacle: |_, settings, _| {
                (settings["disableAllHooks"] == true).then_some("`disableAllHooks` is on")
            },
        }),
    })
}

/// It always saves the session, so it gets a home in the scratch folder, with only the user's
/// sign-in and model.
fn one_shot(context: &Context<'_>) -> Result<OneShot> {
    let (theirs, home) = (root(context.environment), context.scratch.join("home"));
    let is_needed = |key: &str| {
        let key = key.to_lowercase();
        key == "model" || ["logged", "tokens", "proxy"].iter().any(|part| key.contains(part))
    };
    for name in ["config.json", "settings.json"] {
        let all = Syntax::LooseJson.read(&theirs.join(name))?;
        let mut kept = all.as_object().cloned().unwrap_or_default();
        kept.retain(|key, _| is_needed(key));
        if name == "settings.json" {
            kept.extend([("disableAllHooks".into(), true.into()), ("memory".into(), false.into())]);
        }
        context.write(home.join(name), &Value::from(kept).to_string())?;
    }
    context.link(&theirs, &["providers.json"], &home)?;
    let arguments = words(&[
        "--silent",
        // An empty list would leave it every tool.
        "--available-tools=librarian-none",
        "--disable-builtin-mcps",
        "--no-custom-instructions",
        "--no-ask-user",
        "--no-remote-export",
        "--no-auto-update",
        // Without streaming it renders the answer, and its Markdown is lost.
        "--stream=on",
    ]);
    Ok(context.one_shot(arguments, &[(HOME_VARIABLE, as_text(&home)?)]))
}
