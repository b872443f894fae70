//! What `config.toml` can set.

use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// The query that the screen opens with.
    pub query: String,
    pub sort: Option<Setting<String>>,
    /// What has focus when the screen opens.
    pub start: Option<Setting<String>>,
    pub theme: Option<Setting<String>>,
    /// Idle for this long, a session is stale.
    pub stale_days: u32,
    /// Where handoffs and exports go.
    pub archive_root: Option<PathBuf>,
    /// What the vault leaves out: the sessions in or below these folders, and those that match.
    pub vault_exclude_folders: Vec<PathBuf>,
    pub vault_exclude: Vec<Setting<String>>,
    pub homes: Vec<Setting<Home>>,
    /// By agent, the program to run and its first arguments.
    pub commands: BTreeMap<String, Setting<Vec<String>>>,
    /// By action, its keys.
    pub keys: BTreeMap<String, Setting<Vec<String>>>,
}

/// A value whose meaning another layer checks, with its line for the error.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting<T> {
    pub value: T,
    pub line: usize,
}

/// A further home of some agent, such as a copy from another machine.
#[derive(Clone, Debug, PartialEq)]
pub struct Home {
    pub agent: String,
    /// Tells its sessions from the agent's own: `claude@laptop:ID`.
    pub name: String,
    /// The agent's own folder, such as a copy of `~/.claude`.
    pub path: PathBuf,
    pub read_only: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            query: String::new(),
            sort: None,
            start: None,
            theme: None,
            stale_days: 60,
            archive_root: None,
            vault_exclude_folders: Vec::new(),
            vault_exclude: Vec::new(),
            homes: Vec::new(),
            commands: BTreeMap::new(),
            keys: BTreeMap::new(),
        }
    }
}
