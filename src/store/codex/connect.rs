//! Connecting Codex.

use super::AGENT;
use crate::session::{Environment, Result};
use crate::store::connecting::{Saving, Setup, Syntax, words};
use crate::store::connector::Connector;

pub const CONNECTOR: Connector = Connector {
    variables: &["CODEX_HOME", "CODEX_SQLITE_HOME"],
    setup,
    one_shot: super::one_shot::prepare,
    hook: None,
};

fn setup(environment: &Environment, _profile: Option<&str>) -> Result<Setup> {
    let root = (AGENT.usual_place)(environment);
    Ok(Setup {
        program: environment.command(AGENT.name),
        profile: None,
        files: vec![root.join("config.toml")],
        syntax: Syntax::Toml,
        tables: &["mcp_servers"],
        skills: root.join("skills"),
        add: |_, server| server.added_with(&[]),
        remove: Some(&["mcp", "remove"]),
        open: |_, prompt| words(&["--", prompt]),
        saving: Saving::KeepsTheRest,
        hooks: None,
    })
}
