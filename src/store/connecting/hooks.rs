//! Our hook in an agent's settings. Every byte that is not ours stays as it is.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{NAME, Syntax, is_our_program, json_edit, syntax, yaml_edit};
use crate::disk;
use crate::session::{Error, Result};
use crate::store::hook::Dialect;

const TABLE: &str = "hooks";
/// Keeps a librarian that has been moved or removed from showing as an error in the agent.
const SILENCER: &str = " 2>/dev/null || true";

pub struct Hooks {
    pub agent: &'static str,
    pub file: PathBuf,
    pub syntax: Syntax,
    pub layout: Layout,
    pub dialect: &'static Dialect,
    /// What would keep the agent from running this command, given its settings.
    pub obstacle: fn(&Hooks, &Value, &str) -> Option<&'static str>,
}

#[derive(Clone, Copy)]
pub enum Layout {
    /// JSON. Each event lists groups of commands, which a shell runs.
    Groups,
    /// YAML. Each event lists commands, which run with no shell.
    Commands,
    /// The whole file is ours, and this makes its text from a command that a shell runs. The text
    /// must hold the command as one JSON string, by which it is found again.
    OwnFile(fn(&str) -> String),
}

/// One of our hooks in the settings.
struct OwnHook {
    event: String,
    command: String,
    /// The keys and indices that lead to it.
    path: Vec<String>,
}

impl Hooks {
    pub fn command(&self, program: &str) -> String {
        let program = shlex::try_quote(program).unwrap_or_default();
        let silencer = if matches!(self.layout, Layout::Commands) { "" } else { SILENCER };
        format!("{program} hook {}{silencer}", self.agent)
    }

    /// Each event that runs a librarian's hook, with the command.
    pub fn installed(&self) -> Result<Vec<(String, String)>> {
        if let Layout::OwnFile(_) = self.layout {
            let command = self.command_in(&syntax::source(&self.file)?);
            let events = self.dialect.events();
            return Ok(events.filter_map(|it| Some((it.into(), command.clone()?))).collect());
        }
        let entries = self.entries(&self.syntax.read(&self.file)?);
        Ok(entries.into_iter().map(|entry| (entry.event, entry.command)).collect())
    }

    pub fn obstacle(&self, command: &str) -> Option<&'static str> {
        let settings = match self.layout {
            Layout::Groups | Layout::Commands => self.syntax.read(&self.file).ok()?,
            Layout::OwnFile(_) => Value::Null,
        };
        (self.obstacle)(self, &settings, command)
    }

    /// It fails if the change could not be made.
    pub fn would_change(&self, wanted: Option<&str>) -> Result<bool> {
        let changes = self.edited(wanted)?.is_some();
        changes.then(|| disk::require_writable(&self.file)).transpose()?;
        Ok(changes)
    }

    /// Makes every event run `wanted`, or nothing of ours.
    pub fn install(&self, wanted: Option<&str>) -> Result<()> {
        match (self.edited(wanted)?, self.layout) {
            (None, _) => Ok(()),
            (Some(_), Layout::OwnFile(_)) if wanted.is_none() => disk::remove(&self.file),
            (Some(edited), _) => syntax::save(&self.file, &edited),
        }
    }

    fn edited(&self, wanted: Option<&str>) -> Result<Option<String>> {
        let original = syntax::source(&self.file)?;
        if let Layout::OwnFile(text_for) = self.layout {
            if !original.trim().is_empty() && self.command_in(&original).is_none() {
                let message = format!("{} was not written by {NAME}", self.file.display());
                return Err(Error::refused(message).hint("rename or remove it"));
            }
            return Ok(Some(wanted.map(text_for).unwrap_or_default()).filter(|it| *it != original));
        }
        let (mark, body) = original.split_at(if original.starts_with('\u{feff}') { 3 } else { 0 });
        let mut source = body.to_owned();
        let is_stale = |entry: &OwnHook| Some(entry.command.as_str()) != wanted;
        loop {
            let settings = self.syntax.parse(&self.file, &source)?;
            let entries = self.entries(&settings);
            let is_missing = |event: &&str| entries.iter().all(|entry| entry.event != *event);
            let edited = match (entries.iter().find(|entry| is_stale(entry)), wanted) {
                (Some(stale), _) => self.without(&source, settings, stale),
                (None, Some(command)) => match self.dialect.events().find(is_missing) {
                    Some(event) => self.with(&source, settings, event, command),
                    None => break,
                },
                (None, None) => break,
            };
            source = edited.ok_or_else(|| unusual(&self.file))?;
        }
        Ok((source != body).then(|| format!("{mark}{source}")))
    }

    fn with(&self, source: &str, before: Value, event: &str, command: &str) -> Option<String> {
        let item = match self.layout {
            Layout::Groups => json!({ TABLE: [{ "type": "command", "command": command }] }),
            Layout::Commands => json!({ "command": command }),
            Layout::OwnFile(_) => return None,
        };
        let mut expected = before.clone();
        let mut place = &mut expected;
        for key in [TABLE, event] {
            place = (place.is_object() || place.is_null()).then(|| &mut place[key])?;
        }
        let others = if place.is_null() { Vec::new() } else { place.as_array()?.clone() };
        let (items, edits) = match self.layout {
            Layout::Groups => {
                let edit = json_edit::append(source, &[TABLE, event], &item);
                ([others, vec![item]], Vec::from_iter(edit))
            }
            Layout::Commands => {
                let edits = yaml_edit::additions(source, &before, [TABLE, event], command);
                ([vec![item], others], edits)
            }
            Layout::OwnFile(_) => return None,
        };
        *place = items.concat().into();
        self.first_that_means(edits, &expected)
    }

    fn without(&self, source: &str, mut expected: Value, entry: &OwnHook) -> Option<String> {
        let (index, list) = entry.path.split_last()?;
        let list = expected.pointer_mut(&format!("/{}", list.join("/")))?.as_array_mut()?;
        list.remove(index.parse().ok()?);
        let edits = match self.layout {
            Layout::Groups => json_edit::removals(source, &entry.path),
            Layout::Commands => yaml_edit::removals(source, [TABLE, &entry.event]),
            Layout::OwnFile(_) => return None,
        };
        self.first_that_means(edits, &expected)
    }

    /// An edit of the text counts only if the agent would read just what was meant.
    fn first_that_means(&self, edits: Vec<String>, expected: &Value) -> Option<String> {
        let meaning = |settings: &Value| {
            let mut rest = settings.as_object().cloned().unwrap_or_default();
            let hooks = rest.remove(TABLE).and_then(syntax::without_empty_parts);
            (rest, hooks)
        };
        let expected = meaning(expected);
        edits.into_iter().find(|edit| {
            self.syntax.parse(&self.file, edit).is_ok_and(|found| meaning(&found) == expected)
        })
    }

    fn entries(&self, settings: &Value) -> Vec<OwnHook> {
        fn items<'a>(list: &'a Value, path: &[String]) -> Vec<(&'a Value, Vec<String>)> {
            let items = list.as_array().into_iter().flatten().enumerate();
            items.map(|(at, item)| (item, [path, &[at.to_string()]].concat())).collect()
        }
        let mut entries = Vec::new();
        for event in self.dialect.events() {
            let mut found = items(&settings[TABLE][event], &[TABLE.into(), event.into()]);
            if let Layout::Groups = self.layout {
                let inner = |(group, path): (_, Vec<String>)| {
                    items(
                        Value::get(group, TABLE).unwrap_or(&Value::Null),
                        &[path, vec![TABLE.into()]].concat(),
                    )
                };
                found = found.into_iter().flat_map(inner).collect();
            }
            entries.extend(found.into_iter().filter_map(|(item, path)| {
                let command = item["command"].as_str().filter(|command| self.is_ours(command))?;
                Some(OwnHook { event: event.into(), command: command.into(), path })
            }));
        }
        entries
    }

    /// The first JSON string in this text that is a command of ours.
    fn command_in(&self, text: &str) -> Option<String> {
        let string = |(at, _)| {
            serde_json::Deserializer::from_str(&text[at..]).into_iter::<String>().next()?.ok()
        };
        text.match_indices('"').filter_map(string).find(|command| self.is_ours(command))
    }

    /// A command that does more than run us is the user's own.
    fn is_ours(&self, command: &str) -> bool {
        let words = shlex::split(command.strip_suffix(SILENCER).unwrap_or(command));
        matches!(words.as_deref(), Some([program, hook, agent])
            if is_our_program(program) && hook == "hook" && agent == self.agent)
    }
}

fn unusual(file: &Path) -> Error {
    let file = file.display();
    Error::refused(format!("{file} is laid out in a way that {NAME} cannot edit"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::{Environment, Time};
    use crate::store::AGENTS;

    /// Installs the hook in a file with this text, moves the program, and removes the hook.
    fn round_trip(agent: &str, source: &str) -> Result<String> {
        let home = tempfile::tempdir().unwrap();
        let agent = AGENTS.iter().find(|known| known.name == agent).unwrap();
        let setup = (agent.connector.setup)(&Environment::scratch(home.path(), Time(0)), None);
        let hooks = setup.unwrap().hooks.unwrap();
        disk::replace(&hooks.file, source.as_bytes()).unwrap();
        for program in ["/bin/librarian", "/it's #1: {new}/librarian"] {
            let command = hooks.command(program);
            hooks.install(Some(&command))?;
            let wanted: Vec<_> =
                hooks.dialect.events().map(|event| (event.to_owned(), command.clone())).collect();
            assert_eq!(hooks.installed().unwrap(), wanted, "{source}");
            assert!(!hooks.would_change(Some(&command)).unwrap());
        }
        let installed = std::fs::read_to_string(&hooks.file).unwrap();
        if source.contains('\r') {
            assert!(!installed.replace("\r\n", "").contains('\n'), "{installed:?}");
        }
        hooks.install(None)?;
        Ok(std::fs::read_to_string(&hooks.file).unwrap())
    }

    fn comes_back_whole(agent: &str, sources: &[&str]) {
        for source in sources {
            let windows = format!("\u{feff}{}", source.replace('\n', "\r\n"));
            for source in [source, windows.as_str(), source.trim_end()] {
                assert_eq!(round_trip(agent, source).expect(source), source);
            }
        }
    }

    #[test]
    fn json_comes_back_byte_for_byte() {
        comes_back_whole(
            "gemini",
            &[
                "{}\n",
                "{\n}\n",
                r#"{"a":1,"hooks":{}}"#,
                "// é\n{\n\t\"a\": 1 // last\n}\n",
                "{ // first\n    \"a\": [1,], /* b */\n    // \"hooks\": {}\n}\n",
                "{\n  \"hooks\": {\n    \"SessionEnd\": [],\n    \"SessionStart\": [\n      {\"hooks\": [{\"command\": \"librarian hook gemini; mine\"}]} // mine\n    ]\n  }\n}\n",
            ],
        );
    }

    #[test]
    fn yaml_comes_back_byte_for_byte() {
        comes_back_whole(
            "hermes",
            &[
                "",
                "# only a comment\n",
                "a: 1 # é\n\n# hooks:\nb:\n  hooks: 2\n",
                "hooks: {}\nhooks_auto_accept: false\n",
                "hooks: # mine\n    # first\n    on_session_end:\n    - command: mine\n      timeout: 5\n\nz: 1\n",
                "hooks:\n  on_session_start: [{command: mine}]\n  on_session_end: []\n",
                "hooks:\n  # none yet\nz: |\n  hooks:\n",
                "# mine\n{\"a\":{\"b\":1}}\n",
            ],
        );
    }

    #[test]
    fn our_entries_go_after_the_agent_has_laid_them_out_anew() {
        let folded = "hooks:\n  on_session_start:\n  - command: /a/librarian hook\n      hermes\n  - command: mine\nz: 1\n";
        let mine = "hooks:\n  on_session_start:\n  - command: mine\nz: 1\n";
        assert_eq!(round_trip("hermes", folded).unwrap(), mine);
        let shared = r#"{"hooks":{"SessionEnd":[{"hooks":[{"command":"librarian hook claude"},{"command":"mine"}]}]}}"#;
        let mine = r#"{"hooks":{"SessionEnd":[{"hooks":[{"command":"mine"}]}]}}"#;
        assert_eq!(round_trip("claude", shared).unwrap(), mine);
    }

    #[test]
    fn a_file_of_our_own_is_written_and_removed_and_another_is_left_alone() {
        let home = tempfile::tempdir().unwrap();
        let environment = Environment::scratch(home.path(), Time(0));
        let agent = AGENTS.iter().find(|known| known.name == "claude").unwrap();
        let hooks = Hooks {
            file: home.path().join("extensions/librarian.js"),
            layout: Layout::OwnFile(|command| format!("// \"\nrun({});\n", json!(command))),
            ..(agent.connector.setup)(&environment, None).unwrap().hooks.unwrap()
        };
        for program in ["/bin/librarian", "/it's \"new\"/librarian"] {
            let command = hooks.command(program);
            hooks.install(Some(&command)).unwrap();
            assert_eq!(hooks.installed().unwrap()[1], ("SessionEnd".into(), command.clone()));
            assert!(!hooks.would_change(Some(&command)).unwrap());
        }
        hooks.install(None).unwrap();
        assert!(!hooks.file.exists() && !hooks.would_change(None).unwrap());
        disk::replace(&hooks.file, b"run(\"mine\");").unwrap();
        assert!(hooks.install(Some(&hooks.command("librarian"))).is_err());
        assert!(hooks.install(None).is_err() && hooks.installed().unwrap().is_empty());
    }

    #[test]
    fn hooks_of_an_unknown_shape_are_refused() {
        for source in ["hooks: off\n", "a: &a []\nhooks:\n  on_session_end: *a\n"] {
            assert!(round_trip("hermes", source).is_err(), "{source}");
        }
        assert!(round_trip("claude", r#"{"hooks": {"SessionEnd": 1}}"#).is_err());
    }
}
