//! Connecting Gemini CLI.

use super::AGENT;
use crate::session::{Environment, Result};
use crate::store::connecting::{Connector, NAME, Server, Setup, Syntax, words};

pub const CONNECTOR: Connector = Connector { variables: &["GEMINI_CLI_HOME"], setup };

fn setup(environment: &Environment, _profile: Option<&str>) -> Result<Setup> {
    let root = (AGENT.usual_place)(environment);
    Ok(Setup {
        program: environment.command(AGENT.name),
        profile: None,
        files: vec![root.join("settings.json")],
        syntax: Syntax::LooseJson,
        tables: &["mcpServers"],
        skills: root.join("skills"),
        add,
        remove: Some(&["mcp", "remove", "--scope", "user"]),
        open: |_, prompt| vec![format!("--prompt-interactive={prompt}")],
        drops_comments: false,
    })
}

fn add(_: &Setup, server: &Server) -> Vec<String> {
    let (program, arguments) = server.argv.split_at(1);
    let start = [words(&["mcp", "add", "--scope", "user"]), server.variables(Some("-e"))].concat();
    [&start, &words(&[NAME]), program, &words(&["--"]), arguments].concat()
}
