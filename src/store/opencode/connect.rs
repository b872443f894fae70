//! Connecting OpenCode, which has a command to add a server and none to remove one.

use super::AGENT;
use crate::session::{Environment, Result};
use crate::store::connecting::{Connector, Setup, Syntax};

pub const CONNECTOR: Connector = Connector { variables: &["OPENCODE_DB"], setup };

fn setup(environment: &Environment, _profile: Option<&str>) -> Result<Setup> {
    let folder = environment.expand(environment.var("XDG_CONFIG_HOME").unwrap_or("~/.config"));
    let folder = folder.join("opencode");
    Ok(Setup {
        program: environment.command(AGENT.name),
        profile: None,
        files: vec![folder.join("opencode.json"), folder.join("opencode.jsonc")],
        syntax: Syntax::LooseJson,
        table: "mcp",
        skills: folder.join("skills"),
        add: |server| server.added_with(&[]),
        remove: None,
        open: |_, prompt| vec![format!("--prompt={prompt}")],
        drops_comments: false,
    })
}
