//! What the files of an installed Hermes tell without starting it.

use std::path::{Path, PathBuf};

use super::{AGENT, home};
use crate::disk;
use crate::session::Environment;
use crate::store::files::entries;
use crate::store::resuming::locate;

/// The program, with links followed.
fn program(environment: &Environment) -> Option<PathBuf> {
    let argv = environment.command(AGENT.name);
    locate(environment, &environment.cwd, argv.first()?)?.canonicalize().ok()
}

/// The clone that the program runs from. Hermes's own installer makes one, and may put a script
/// on the `PATH` that names it.
fn checkout(environment: &Environment, program: &Path) -> Option<PathBuf> {
    let usual = home::root(environment).join("hermes-agent");
    let is_named = |usual: &PathBuf| {
        disk::read_text(program).is_some_and(|script| script.contains(&*usual.to_string_lossy()))
    };
    let around = program.ancestors().take(4).find(|folder| folder.join("hermes_cli").is_dir());
    around.map(Into::into).or_else(|| Some(usual).filter(|it| it.is_dir()).filter(is_named))
}

/// The folders of Python packages that belong to the program's prefix.
fn packages(program: &Path) -> Vec<PathBuf> {
    let pythons = program.ancestors().nth(2).and_then(|prefix| entries(&prefix.join("lib")).ok());
    let pythons = pythons.into_iter().flatten().filter(|(name, _)| name.starts_with("python"));
    pythons.map(|(_, python)| python.path().join("site-packages")).collect()
}

/// `hermes --version` also looks for updates on the network.
pub fn version(environment: &Environment) -> Option<String> {
    let program = program(environment)?;
    let of_checkout = || {
        let manifest = disk::read_text(&checkout(environment, &program)?.join("pyproject.toml"))?;
        let manifest: serde_json::Value = toml::from_str(&manifest).ok()?;
        manifest["project"]["version"].as_str().map(Into::into)
    };
    let of_package = |name: &str| {
        let stem = name.strip_prefix("hermes_agent")?.strip_suffix(".dist-info")?;
        stem.split_once('-').map(|(_, version)| version.to_owned())
    };
    of_checkout().or_else(|| {
        let folders = packages(&program).into_iter().filter_map(|folder| entries(&folder).ok());
        folders.flatten().find_map(|(name, _)| of_package(&name))
    })
}

/// The version of the schema to which it migrates a store.
pub fn schema_version(environment: &Environment) -> Option<u32> {
    let program = program(environment)?;
    let folders = checkout(environment, &program).into_iter().chain(packages(&program));
    let names = ["hermes_state.py", "hermes_state_common.py"];
    let sources = folders.flat_map(|folder| names.map(|name| folder.join(name)));
    sources.filter_map(|path| disk::read_text(&path)).find_map(|source| {
        source.lines().find_map(|line| line.strip_prefix("SCHEMA_VERSION = ")?.trim().parse().ok())
    })
}

/// Whether `--tui` would start. Not every package has the full-screen interface, and it needs Node.
pub fn has_tui(environment: &Environment) -> bool {
    let named = environment.var("HERMES_TUI_DIR").map(|it| Path::new(it).join("dist/entry.js"));
    let mut files = Vec::from_iter(named);
    if let Some(program) = program(environment) {
        files.extend(checkout(environment, &program).map(|it| it.join("ui-tui/package.json")));
        files.extend(packages(&program).iter().map(|it| it.join("hermes_cli/tui_dist/entry.js")));
    }
    locate(environment, &environment.cwd, "node").is_some()
        && files.iter().any(|file| file.is_file())
}
