//! Reads `config.toml`. Every later release must accept what this one does.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use toml::Spanned;

use crate::disk;
use crate::session::{Environment, Error, Home, Result, Setting, Settings, text};

const VERSION: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Option<u32>,
    query: Option<String>,
    sort: Option<Spanned<String>>,
    start: Option<Spanned<String>>,
    theme: Option<Spanned<String>>,
    stale_days: Option<std::num::NonZeroU32>,
    archive_root: Option<PathBuf>,
    vault_exclude_folders: Option<OneOrMore>,
    vault_exclude: Option<Spanned<OneOrMore>>,
    #[serde(default)]
    homes: Vec<HomeTable>,
    #[serde(default)]
    commands: BTreeMap<String, Spanned<OneOrMore>>,
    #[serde(default)]
    keys: BTreeMap<String, Spanned<OneOrMore>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct HomeTable {
    agent: Spanned<String>,
    path: PathBuf,
    name: Option<String>,
    #[serde(default)]
    read_only: bool,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum OneOrMore {
    One(String),
    More(Vec<String>),
}

impl OneOrMore {
    fn all(self) -> Vec<String> {
        match self {
            Self::One(one) => vec![one],
            Self::More(more) => more,
        }
    }
}

/// The defaults, if there is no file.
pub fn load(environment: &Environment) -> Result<Settings> {
    let path = environment.config_file();
    let bytes = match disk::read(&path) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {
            return Ok(Settings::default());
        }
        read => read.map_err(|cause| Error::file("read", &path, &cause))?,
    };
    let source = String::from_utf8(bytes).map_err(|cause| {
        let line = cause.as_bytes()[..cause.utf8_error().valid_up_to()]
            .split(|&byte| byte == b'\n')
            .count();
        environment.bad_setting(line, "this is not UTF-8 text").hint("save the file as UTF-8")
    })?;
    parse(source.trim_start_matches('\u{feff}'), environment)
}

fn parse(source: &str, environment: &Environment) -> Result<Settings> {
    let line =
        |at: usize| source.as_bytes()[..at.min(source.len())].split(|&byte| byte == b'\n').count();
    let version =
        toml::from_str(source).ok().and_then(|it: serde_json::Value| it["version"].as_i64());
    if let Some(newer) = version.filter(|&version| version > i64::from(VERSION)) {
        let message = format!(
            "{} is for a newer librarian (format {newer}; this one reads {VERSION})",
            environment.config_file().display()
        );
        return Err(Error::usage(message).hint("upgrade librarian"));
    }
    let file: File = toml::from_str(source).map_err(|cause| {
        let at = line(cause.span().map_or(0, |span| span.start));
        // Serde names the unknown field and then the known ones, each in backticks.
        let mut names = cause.message().split('`').skip(1).step_by(2);
        match names.next().filter(|_| cause.message().starts_with("unknown field")) {
            Some(unknown) => environment.unknown_setting(at, "key", unknown, names),
            None => environment.bad_setting(at, cause.message().trim()),
        }
    })?;

    // The names of sorts, themes, agents and actions are all in lower case.
    let name = |name: &str| name.trim().to_lowercase();
    let word = |word: Spanned<String>| Setting {
        line: line(word.span().start),
        value: name(word.get_ref()),
    };
    let path = |path: PathBuf| {
        environment.expand(if path.starts_with("~") { path } else { environment.config.join(path) })
    };
    let mut settings = Settings {
        query: file.query.unwrap_or_default(),
        sort: file.sort.map(word),
        start: file.start.map(word),
        theme: file.theme.map(word),
        stale_days: file.stale_days.map_or(Settings::default().stale_days, Into::into),
        archive_root: file.archive_root.map(path),
        ..Settings::default()
    };
    let folders = file.vault_exclude_folders.into_iter().flat_map(OneOrMore::all);
    settings.vault_exclude_folders = folders.map(|folder| path(folder.into())).collect();
    if let Some(queries) = file.vault_exclude {
        let line = line(queries.span().start);
        let queries = queries.into_inner().all().into_iter();
        settings.vault_exclude = queries.map(|value| Setting { value, line }).collect();
    }
    for (action, keys) in file.keys {
        let line = line(keys.span().start);
        settings.keys.insert(name(&action), Setting { value: keys.into_inner().all(), line });
    }
    for (agent, command) in file.commands {
        let line = line(command.span().start);
        let mut value = match command.into_inner() {
            OneOrMore::One(command) => shlex::split(&command).unwrap_or_default(),
            OneOrMore::More(words) => words,
        };
        let Some(program) = value.first_mut() else {
            return Err(environment
                .bad_setting(line, "this is not a command")
                .hint("name a program, and close any quotes"));
        };
        if program.starts_with("~/") {
            *program = environment.expand(&*program).display().to_string();
        }
        settings.commands.insert(name(&agent), Setting { value, line });
    }
    for (number, home) in (1..).zip(file.homes) {
        let Setting { value: agent, line } = word(home.agent);
        let name = home.name.unwrap_or_else(|| format!("home{number}"));
        if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
            return Err(environment
                .bad_setting(line, &format!("{} cannot name a home", text::quoted(&name)))
                .hint("use letters, digits and hyphens"));
        }
        if settings
            .homes
            .iter()
            .any(|other| (&other.value.agent, &other.value.name) == (&agent, &name))
        {
            return Err(environment
                .bad_setting(line, &format!("two homes of {agent} are named {name}"))
                .hint("rename one"));
        }
        settings.homes.push(Setting {
            value: Home { agent, name, path: path(home.path), read_only: home.read_only },
            line,
        });
    }
    Ok(settings)
}
