//! Connecting OpenCode, which has a command to add a server and none to remove one.

use std::process::Stdio;

use super::AGENT;
use crate::session::{Environment, Result};
use crate::store::connecting::{Saving, Server, Setup, Syntax, words};
use crate::store::connector::Connector;

pub const CONNECTOR: Connector = Connector {
    variables: &["OPENCODE_DB"],
    setup,
    one_shot: super::one_shot::prepare,
    hook: None,
};

fn setup(environment: &Environment, _profile: Option<&str>) -> Result<Setup> {
    let folder = environment.expand(environment.var("XDG_CONFIG_HOME").unwrap_or("~/.config"));
    let folder = folder.join("opencode");
    Ok(Setup {
        program: environment.command(AGENT.name),
        profile: None,
        files: vec![folder.join("opencode.json"), folder.join("opencode.jsonc")],
        syntax: Syntax::LooseJson,
        // OpenCode 2 writes the second, and reads both.
        tables: &["mcp", "mcp.servers"],
        skills: folder.join("skills"),
        add,
        remove: None,
        open: |_, prompt| vec![format!("--prompt={prompt}")],
        saving: Saving::KeepsTheRest,
        hooks: None,
    })
}

/// Without `--global`, OpenCode 2 writes into the current folder. OpenCode 1 has no such flag.
fn add(setup: &Setup, server: &Server) -> Vec<String> {
    let help = setup.command(words(&["mcp", "add", "--help"])).command().ok();
    let help = help.and_then(|mut help| help.stdin(Stdio::null()).output().ok());
    // If it does not say, the flag is the safer guess: OpenCode 1 would only refuse it.
    let lacks_flag = help.filter(|help| help.status.success()).is_some_and(|help| {
        !String::from_utf8_lossy(&[help.stdout, help.stderr].concat()).contains("--global")
    });
    server.added_with(if lacks_flag { &[] } else { &["--global"] })
}
