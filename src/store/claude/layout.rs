//! Which files a session owns, and how its title and archive mark are written.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::facts::{ARCHIVE_FILE, Facts};
use super::sweep::Sweep;
use super::transcript::Tree;
use super::{creation, listing};
use crate::disk;
use crate::session::{Change, Depth, Result, Session, SessionId, Transcript};
use crate::store::files::{self, Bundle, Draft, FindOriginal, Layout, Root, State};
use crate::store::operation::{Creation, Flag};

pub struct Files<'a> {
    root: &'a Root,
    /// Their names end in a sub-agent's id, so they are found by listing, once.
    todos: OnceCell<Vec<String>>,
}

impl<'a> Files<'a> {
    pub fn new(root: &'a Root) -> Self {
        Self { root, todos: OnceCell::new() }
    }
}

/// The first serves the picker. Without the second, a resumed window shows the earlier name.
pub fn title_records(id: &SessionId, title: &str) -> [Value; 2] {
    [
        json!({"type": "custom-title", "customTitle": title, "sessionId": id}),
        json!({"type": "agent-name", "agentName": title, "sessionId": id}),
    ]
}

impl Layout for Files<'_> {
    fn main_file(&self, session: &Session) -> PathBuf {
        listing::file_of(session)
    }

    fn side_files(&self, session: &Session) -> Vec<PathBuf> {
        let id = &session.id;
        let mut paths = Vec::new();
        for (at, project) in listing::projects_of(session).enumerate() {
            let file = listing::file_in(project, id);
            paths.push(file.with_extension(""));
            paths.extend(session.sub_agents.iter().map(|sub| listing::file_in(project, sub)));
            paths.extend((at > 0).then_some(file));
        }
        // The rest are named by the id alone, so they stay for the last session that has it.
        if session.shares_id {
            return paths;
        }
        let folders = ["file-history", "tasks", "session-env"];
        paths.extend(folders.map(|folder| Path::new(folder).join(id.as_str())));
        paths.push(format!("debug/{id}.txt").into());
        let todos = self.todos.get_or_init(|| {
            let found = files::entries(&self.root.path.join("todos")).unwrap_or_default();
            found.into_iter().map(|(name, _)| name).collect()
        });
        let prefix = format!("{id}-agent-");
        let own = todos.iter().filter(|name| name.starts_with(&prefix));
        paths.extend(own.map(|name| Path::new("todos").join(name)));
        paths
    }

    fn is_scratch(&self, side_file: &Path) -> bool {
        let folders = ["file-history", "tasks", "session-env", "debug", "todos"];
        folders.iter().any(|folder| side_file.starts_with(folder))
    }

    fn is_rewritten(&self, side_file: &Path) -> bool {
        // Only logs and the results of tools are never replaced.
        let is_result = side_file.iter().any(|part| part == "tool-results");
        self.is_scratch(side_file)
            || (!is_result && side_file.extension().is_none_or(|it| it != "jsonl"))
    }

    fn prompt_history(&self, _session: &Session) -> PathBuf {
        "history.jsonl".into()
    }

    fn state(&self, file: &Path) -> Result<State> {
        let (facts, side) = (Facts::of(file)?, file.with_extension(""));
        Ok(State { title: facts.given_title(Some(&side)), archived: facts.is_archived(&side) })
    }

    fn transcript(&self, file: &Path) -> Result<Transcript> {
        Ok(Tree::read(file, Depth::Said)?.into_transcript())
    }

    fn continuation(&self, earlier: &[u8], later: &[&[u8]]) -> Vec<Vec<u8>> {
        super::continuation::lines(earlier, later)
    }

    fn set_title(&self, file: &Path, id: &SessionId, title: Option<&str>) -> Result<()> {
        files::append(file, &title_records(id, title.unwrap_or_default()))
    }

    fn flag_note(&self, flag: Flag) -> Option<&'static str> {
        match flag {
            Flag::Archived => Some("Claude Code's terminal picker will still list it"),
            Flag::Pinned => None,
        }
    }

    fn set_archived(&self, file: &Path, archived: bool) -> Result<()> {
        // A prompt with a later time, as from a clock that runs ahead, would cancel the mark.
        let now = self.root.environment.now();
        let at = Facts::of(file)?.last_prompt.map_or(now, |prompt| prompt.max(now));
        let mark = json!({"archived": archived, "at": at.rfc3339(), "by": "sdk"});
        disk::replace(&file.with_extension("").join(ARCHIVE_FILE), mark.to_string().as_bytes())
    }

    fn discard_drafts(&self, file: &Path) -> Result<()> {
        disk::discard_draft(&file.with_extension("").join(ARCHIVE_FILE))
    }

    fn would_expire(&self, bundle: &Bundle, _trash: &Path) -> Result<bool> {
        Ok(self.root.is_soon(Sweep::of(self.root).expiry(bundle.modified(), "")))
    }

    fn renew(&self, bundle: &mut Bundle, _trash: &Path) -> Result<()> {
        bundle.touch(self.root.environment.now());
        Ok(())
    }

    fn draft(
        &self,
        change: &Change,
        creation: Creation<'_>,
        original: &mut FindOriginal<'_>,
    ) -> Result<Draft> {
        creation::draft(self.root, change, creation, original)
    }
}
