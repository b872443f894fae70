//! Paths as they were said, made absolute and looked for on disk.

use std::path::{Path, PathBuf};

use crate::project::relocated;
use crate::session::{Environment, FolderMap, Session, format, text};

const TEMPORARY: [&str; 4] = ["/tmp", "/private/tmp", "/var/tmp", "/var/folders"];

pub struct Paths<'a> {
    workspace: Option<&'a Path>,
    moves: &'a [FolderMap],
    environment: &'a Environment,
    /// The workspace is here and under this home, so `~` meant this home.
    shares_home: bool,
}

impl<'a> Paths<'a> {
    pub fn new(session: &'a Session, environment: &'a Environment) -> Self {
        let workspace = session.cwd.as_deref().filter(|folder| folder.is_absolute());
        let shares_home =
            workspace.is_some_and(|it| it.starts_with(&environment.home) && it.is_dir());
        Self { workspace, moves: &session.moves, environment, shares_home }
    }

    /// `None` for a path that starts at a folder or a home that is unknown.
    pub fn resolve(&self, path: &str) -> Option<PathBuf> {
        let joined = match in_home(path) {
            Some(rest) => self.shares_home.then(|| self.environment.home.join(rest))?,
            None if path.starts_with('/') => path.into(),
            None => return Some(self.environment.expand(self.workspace?.join(path))),
        };
        Some(relocated(self.moves, self.environment.expand(joined)))
    }

    pub fn is_in_workspace(&self, path: &Path) -> bool {
        self.workspace.is_some_and(|workspace| path.starts_with(workspace))
    }

    /// Whether a command that ran in this folder ran at the top of the workspace.
    pub fn is_workspace(&self, folder: &str) -> bool {
        ["", "."].contains(&folder)
            || self.resolve(folder).is_some_and(|it| Some(&*it) == self.workspace)
    }

    /// The path, and what is there now.
    pub fn describe(&self, path: &Path) -> String {
        let status = match path.metadata() {
            Ok(found) if found.is_dir() => "exists, a folder".into(),
            Ok(found) => format!("exists, {}", format::size(found.len())),
            Err(cause) if cause.kind() == std::io::ErrorKind::PermissionDenied => {
                "unchecked".into()
            }
            Err(_) => "missing".to_owned(),
        };
        let is_temporary =
            TEMPORARY.iter().any(|folder| path.starts_with(folder)) && !self.is_in_workspace(path);
        let warning = if is_temporary { ", in a temporary folder" } else { "" };
        format!("`{}` ({status}{warning})", text::inert(&path.to_string_lossy()).replace('\n', "␊"))
    }

    /// The words that may be paths, each with where it starts.
    fn candidates(said: &str) -> impl Iterator<Item = (usize, &str)> {
        let is_part = |c: char| c.is_alphanumeric() || "/._-~$@+:{}%".contains(c);
        let words = said.split(move |c| !is_part(c)).filter(|word| !word.contains("://"));
        words.filter_map(move |word| {
            // Chinese runs up to a path with no space between.
            let from = word.find("~/").or_else(|| word.find(|c: char| c.is_ascii()))?;
            let word = if word[from..].starts_with('/') && from > 0 { word } else { &word[from..] };
            let word = word.split(':').next()?.trim_end_matches('.');
            let has_extension = word.trim_end_matches(|c: char| !c.is_ascii()).contains('.');
            let word =
                if has_extension { word.trim_end_matches(|c: char| !c.is_ascii()) } else { word };
            let start = word.as_ptr().addr() - said.as_ptr().addr();
            (word.contains(['/', '.']) && word.contains(char::is_alphabetic))
                .then_some((start, word))
        })
    }

    /// The text with each path absolute whose meaning is proved. A relative word counts as a path
    /// only if it names something on disk: "and/or" is none. A command in backticks stays as it
    /// was run.
    pub fn made_absolute(&self, said: &str) -> String {
        let (mut result, mut end) = (String::new(), 0);
        for (start, word) in Self::candidates(said).filter(|(_, word)| !word.starts_with('/')) {
            let mut span =
                said[..start].rsplit('`').next().into_iter().chain(said[start..].split('`').next());
            let is_command =
                said[..start].matches('`').count() % 2 == 1 && span.any(|side| side.contains(' '));
            let path = self
                .resolve(word)
                .filter(|path| !is_command && (in_home(word).is_some() || path.exists()));
            if let Some(path) = path {
                result.extend([&said[end..start], &text::one_line(&path.to_string_lossy())]);
                end = start + word.len();
            }
        }
        result + &said[end..]
    }
}

fn in_home(path: &str) -> Option<&str> {
    ["~/", "$HOME/", "${HOME}/"].iter().find_map(|home| path.strip_prefix(home))
}
