//! Connecting Claude Code.

use super::{AGENT, ROOT_VARIABLE, root};
use crate::session::{Environment, Result};
use crate::store::connecting::{Connector, Setup, Syntax, words};

pub const CONNECTOR: Connector = Connector { variables: &[ROOT_VARIABLE], setup };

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
        drops_comments: false,
    })
}
