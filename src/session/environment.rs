//! The paths, variables and clock that the library is handed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Error, Result, Settings, StoreId, Time, text};

#[derive(Clone, Debug)]
pub struct Environment {
    pub home: PathBuf,
    pub cwd: PathBuf,
    /// Our own folders.
    pub cache: PathBuf,
    pub data: PathBuf,
    pub config: PathBuf,
    pub settings: Settings,
    /// The stores that the journal names, so that one which has moved keeps its id.
    pub known_stores: Vec<StoreId>,
    pub vars: HashMap<String, String>,
    /// A fixed time in place of the system's clock.
    pub frozen: Option<Time>,
    /// The stores are made up, and `cache` and `data` are the demo's own.
    pub is_demo: bool,
}

impl Environment {
    #[cfg(test)]
    pub fn scratch(home: &Path, now: Time) -> Self {
        Self {
            home: home.into(),
            cwd: home.into(),
            cache: home.join("cache"),
            data: home.join("data"),
            config: home.join("config"),
            settings: Settings::default(),
            known_stores: Vec::new(),
            vars: HashMap::new(),
            frozen: Some(now),
            is_demo: false,
        }
    }

    pub fn now(&self) -> Time {
        self.frozen.unwrap_or_else(|| SystemTime::now().into())
    }

    /// Refuses in the demo, where no agent may be started on a session.
    pub fn require_real(&self) -> Result<()> {
        let why = "the demo's sessions are made up, so no agent can resume them";
        if self.is_demo { Err(Error::refused(why)) } else { Ok(()) }
    }

    /// The words that start an agent: its name, unless the configuration says otherwise.
    pub fn command(&self, agent: &str) -> Vec<String> {
        self.settings
            .commands
            .get(agent)
            .map_or_else(|| vec![agent.into()], |command| command.value.clone())
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    pub fn bad_setting(&self, line: usize, problem: &str) -> Error {
        Error::usage(format!("{}, line {line}: {problem}", self.config_file().display()))
    }

    /// A misspelt `kind` of thing in the configuration, with the name that was probably meant.
    pub fn unknown_setting<'a>(
        &self,
        line: usize,
        kind: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Error {
        let error =
            self.bad_setting(line, &format!("there is no {kind} `{}`", text::one_line(name)));
        let likeness = |known: &&str| strsim::jaro_winkler(known, name);
        match known.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
            Some(nearest) => error.hint(format!("did you mean `{nearest}`?")),
            None => error,
        }
    }

    /// A blank variable counts as unset.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.vars.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// An absolute path from one that was typed, with `~`, `.` and `..` worked out.
    pub fn expand(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        let joined =
            path.strip_prefix("~").map_or_else(|_| self.cwd.join(path), |p| self.home.join(p));
        let mut tidy = PathBuf::new();
        for part in joined.components() {
            if part == std::path::Component::ParentDir {
                tidy.pop();
            } else {
                tidy.push(part);
            }
        }
        tidy
    }

    /// The path from `~`, if it lies in the home folder.
    pub fn abbreviate(&self, path: &Path) -> String {
        match path.strip_prefix(&self.home) {
            Ok(rest) if rest.as_os_str().is_empty() => "~".into(),
            Ok(rest) => format!("~/{}", rest.display()),
            Err(_) => path.display().to_string(),
        }
    }
}
