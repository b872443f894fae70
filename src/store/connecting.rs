//! Registering our MCP server and our hook with an agent. It needs no store, so it works before a
//! first session.

mod hooks;
mod json_edit;
mod saving;
mod syntax;
mod yaml_edit;

use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::Value;

pub use self::hooks::{Hooks, Layout};
pub use self::saving::Saving;
pub use self::syntax::Syntax;
use super::Launch;
use crate::disk;
use crate::session::{Environment, Error, Order, Result, text};

/// What the server and the skill are called in every agent.
pub const NAME: &str = "librarian";

/// How one agent is configured on this machine.
pub struct Setup {
    /// The words that start the agent.
    pub program: Vec<String>,
    /// The profile that is being connected, if the agent has profiles.
    pub profile: Option<String>,
    /// The files that may list servers. A later one wins.
    pub files: Vec<PathBuf>,
    pub syntax: Syntax,
    /// The keys under which they list them. A dot leads into a table.
    pub tables: &'static [&'static str],
    pub skills: PathBuf,
    /// The agent's arguments that add a server.
    pub add: fn(&Setup, &Server) -> Vec<String>,
    /// Those that remove one, but for its name. Without them, we take it out of the file.
    pub remove: Option<&'static [&'static str]>,
    /// Those that open a conversation on a first prompt.
    pub open: fn(&Environment, &str) -> Vec<String>,
    pub saving: Saving,
    pub hooks: Option<Hooks>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Server {
    pub argv: Vec<String>,
    /// Sorted by name.
    pub env: Vec<(String, String)>,
    pub disabled: bool,
}

impl Server {
    /// Each variable after `flag`, as `NAME=value`.
    pub fn variables(&self, flag: Option<&str>) -> Vec<String> {
        let one = |(name, value): &(_, _)| {
            flag.map(Into::into).into_iter().chain([format!("{name}={value}")])
        };
        self.env.iter().flat_map(one).collect()
    }

    /// The arguments of the common form: `mcp add NAME OPTIONS --env A=b -- PROGRAM ARGUMENTS`.
    pub fn added_with(&self, options: &[&str]) -> Vec<String> {
        let start = words(&[&["mcp", "add", NAME], options].concat());
        [start, self.variables(Some("--env")), words(&["--"]), self.argv.clone()].concat()
    }

    /// Those of the other: `mcp add --scope user -e A=b NAME PROGRAM -- ARGUMENTS`.
    pub fn added_with_options_first(&self) -> Vec<String> {
        let (program, arguments) = self.argv.split_at(1);
        let start =
            [words(&["mcp", "add", "--scope", "user"]), self.variables(Some("-e"))].concat();
        [&start, &words(&[NAME]), program, &words(&["--"]), arguments].concat()
    }

    fn read(entry: &Value) -> Self {
        let words = [&entry["command"], &entry["args"]].into_iter().flat_map(text::strings_in);
        let env = entry["env"].as_object().or(entry["environment"].as_object());
        let pair = |(name, value): (&String, &Value)| {
            (name.clone(), value.as_str().unwrap_or_default().into())
        };
        let mut env: Vec<_> = env.into_iter().flatten().map(pair).collect();
        env.order();
        Self {
            argv: words.map(Into::into).collect(),
            env,
            disabled: entry["enabled"] == false || entry["disabled"] == true,
        }
    }
}

/// Whether this path is that of a librarian.
pub fn is_our_program(program: &str) -> bool {
    let name = Path::new(program).file_name();
    name.is_some_and(|name| name == NAME)
        || std::env::current_exe().is_ok_and(|this| this.file_name() == name)
}

pub fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(ToString::to_string).collect()
}

impl Setup {
    /// The file to name to the user.
    pub fn file(&self) -> PathBuf {
        self.files
            .iter()
            .find(|file| file.exists())
            .or(self.files.first())
            .cloned()
            .unwrap_or_default()
    }

    /// The server that has our name. It fails if a file cannot be parsed.
    pub fn registered(&self) -> Result<Option<Server>> {
        let mut found = None;
        for file in &self.files {
            let settings = self.syntax.read(file)?;
            for table in self.tables {
                let servers = table.split('.').fold(&settings, |outer, key| &outer[key]);
                if !(servers.is_object() || servers.is_null()) {
                    return Err(syntax::unparsed(file, &format!("`{table}` is not a table")));
                }
                found = servers.get(NAME).map(Server::read).or(found);
            }
        }
        Ok(found)
    }

    pub fn command(&self, arguments: Vec<String>) -> Launch {
        Launch { argv: [self.program.clone(), arguments].concat(), ..Launch::default() }
    }

    pub fn adding(&self, server: &Server) -> Launch {
        self.command((self.add)(self, server))
    }

    pub fn removing(&self) -> Option<Launch> {
        Some(self.command(words(&[self.remove?, &[NAME]].concat())))
    }

    /// Makes the configuration hold `wanted`, or no server of ours, and reads it back.
    pub fn register(&self, wanted: Option<&Server>) -> Result<()> {
        let file = self.file();
        file.parent().map(disk::make_folder).transpose()?;
        self.copy().map(|copy| disk::copy(&file, &copy, 0o600)).transpose()?;
        // Not every agent replaces a server of the same name.
        if self.registered()?.is_some() {
            match self.removing() {
                Some(removing) => self.bring_about(None, &removing)?,
                None => {
                    for file in &self.files {
                        self.tables.iter().try_for_each(|table| remove_server(file, table))?;
                    }
                }
            }
        }
        let Some(server) = wanted else { return Ok(()) };
        self.bring_about(wanted, &self.adding(server))
    }

    /// An agent may exit with 0 having done nothing, so its configuration is the judge.
    fn bring_about(&self, wanted: Option<&Server>, launch: &Launch) -> Result<()> {
        let mut command = launch.command()?;
        let mut run = || {
            // An empty line takes the default, should it ask something.
            let (input, mut keys) = std::io::pipe()?;
            std::io::Write::write_all(&mut keys, b"\n")?;
            drop(keys);
            command.stdin(Stdio::from(input)).output()
        };
        let before = syntax::source(&self.file())?;
        let output = saving::keeping_link_and_mode(&self.file(), &mut run)?;
        let output = output.map_err(|cause| launch.cannot_run(&cause))?;
        self.require_settings_of(&before)?;
        if self.registered()?.as_ref() == wanted {
            return Ok(());
        }
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        Err(Error::failed(format!(
            "{} did not change {} as it should; it said: {}",
            launch.argv[0],
            self.file().display(),
            text::excerpt(&said, 300)
        ))
        .hint("check that the agent can parse the file, is recent, and has its MCP support"))
    }
}

/// Takes our server out of a file of loose JSON, and leaves every other byte.
fn remove_server(file: &Path, table: &str) -> Result<()> {
    let path: Vec<_> = table.split('.').chain([NAME]).collect();
    let edited = json_edit::without(&syntax::source(file)?, &path);
    edited.map_or(Ok(()), |edited| syntax::save(file, &edited))
}
