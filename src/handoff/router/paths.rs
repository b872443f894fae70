//! Paths as they were said, made absolute and looked for on disk.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::session::{Environment, format, text};

const TEMPORARY: [&str; 4] = ["/tmp", "/private/tmp", "/var/tmp", "/var/folders"];

pub struct Paths<'a> {
    workspace: Option<&'a Path>,
    environment: &'a Environment,
    /// The files that tools wrote, by name; `None` where several share the name.
    written: HashMap<String, Option<PathBuf>>,
}

impl<'a> Paths<'a> {
    pub fn new(workspace: Option<&'a Path>, environment: &'a Environment) -> Self {
        let workspace = workspace.filter(|folder| folder.is_absolute());
        Self { workspace, environment, written: HashMap::new() }
    }

    /// `None` for a relative path in a session whose folder is unknown.
    pub fn resolve(&self, path: &str) -> Option<PathBuf> {
        let in_home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|home| path.strip_prefix(home));
        let joined = match in_home {
            Some(rest) => self.environment.home.join(rest),
            None if path.starts_with('/') => path.into(),
            None => self.workspace?.join(path),
        };
        Some(self.environment.expand(joined))
    }

    pub fn note_written(&mut self, path: &Path) {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let known = self.written.entry(name).or_insert_with(|| Some(path.into()));
        known.take_if(|known| known != path);
    }

    pub fn was_written(&self, path: &Path) -> bool {
        path.file_name().is_some_and(|name| self.written.contains_key(&*name.to_string_lossy()))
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
        let is_temporary = TEMPORARY.iter().any(|folder| path.starts_with(folder))
            && !self.workspace.is_some_and(|workspace| path.starts_with(workspace));
        let warning = if is_temporary { ", in a temporary folder" } else { "" };
        format!("`{}` ({status}{warning})", text::inert(&path.to_string_lossy()).replace('\n', "␊"))
    }

    /// The words that may be paths, each with where it starts.
    pub fn candidates(said: &str) -> impl Iterator<Item = (usize, &str)> {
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

    /// The text with each path in it absolute. A relative word counts as a path only if it
    /// names something on disk or a file that was written: "and/or" is none.
    pub fn made_absolute(&self, said: &str) -> String {
        let (mut result, mut end) = (String::new(), 0);
        for (start, word) in Self::candidates(said).filter(|(_, word)| !word.starts_with('/')) {
            let is_marked =
                ["~/", "$HOME/", "${HOME}/", "./", "../"].iter().any(|m| word.starts_with(m));
            let written = || {
                let path = self.written.get(word.rsplit('/').next()?)?.clone()?;
                path.ends_with(word).then_some(path)
            };
            let path =
                self.resolve(word).filter(|path| is_marked || path.exists()).or_else(written);
            if let Some(path) = path {
                result.extend([&said[end..start], &text::one_line(&path.to_string_lossy())]);
                end = start + word.len();
            }
        }
        result + &said[end..]
    }
}
