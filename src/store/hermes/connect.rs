//! Connecting Hermes. Each profile has its own configuration and skills.

use super::{AGENT, configuration, home, installation};
use crate::session::{Environment, Result};
use crate::store::Standing;
use crate::store::connecting::{Connector, NAME, Server, Setup, Syntax, words};

pub const CONNECTOR: Connector =
    Connector { variables: &["HERMES_HOME", "HERMES_DATA_DIR_SUFFIX"], setup };

fn setup(environment: &Environment, profile: Option<&str>) -> Result<Setup> {
    let stores = home::find(environment, profile)?;
    let current = stores.iter().find(|store| store.standing() == Standing::Current);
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
        drops_comments: true,
    })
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
