//! Which files a session owns, and how its title and archive mark are written.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::facts::{ARCHIVE_FILE, Facts};
use super::inventory::earlier_transcript_of;
use super::sweep::Sweep;
use super::{HISTORY, PROJECTS, creation, locator};
use crate::disk;
use crate::session::{Change, Depth, Order, Relocation, Result, Session, SessionId, Transcript};
use crate::store::files::{self, Bundle, Draft, FindOriginal, Layout, Moving, Root, State};
use crate::store::operation::{Creation, Flag};
use crate::store::rewriting::Rewrite;

/// Folders of working state, which hold one folder for each session.
pub const SCRATCH: [&str; 5] = ["file-history", "tasks", "session-env", "image-cache", "dev-mods"];

pub struct Files<'a> {
    root: &'a Root,
    /// By folder, the files whose names only begin with a session's id. Each is listed once.
    listed: RefCell<HashMap<PathBuf, Vec<String>>>,
}

impl<'a> Files<'a> {
    pub fn new(root: &'a Root) -> Self {
        Self { root, listed: RefCell::default() }
    }

    /// The files in `folder` that are of a `kind` and begin with the id.
    fn named(&self, folder: &Path, id: &SessionId, kind: fn(&str) -> bool) -> Vec<PathBuf> {
        let mut listed = self.listed.borrow_mut();
        let names = listed.entry(folder.into()).or_insert_with(|| {
            let found = files::entries(&self.root.path.join(folder)).unwrap_or_default();
            let mut names: Vec<String> = found.into_iter().map(|(name, _)| name).collect();
            names.retain(|name| kind(name));
            names.order();
            names
        });
        names[names.partition_point(|name| name.as_str() < id.as_str())..]
            .iter()
            .take_while(|name| name.starts_with(id.as_str()))
            .map(|it| folder.join(it))
            .collect()
    }
}

fn is_earlier_transcript(name: &str) -> bool {
    earlier_transcript_of(name).is_some()
}

impl Layout for Files<'_> {
    fn main_file(&self, session: &Session) -> PathBuf {
        locator::file_of(session)
    }

    fn side_files(&self, session: &Session) -> Vec<PathBuf> {
        let id = &session.id;
        let mut paths = Vec::new();
        for (at, project) in locator::projects_of(session).enumerate() {
            let file = locator::file_in(project, id);
            paths.push(file.with_extension(""));
            paths.extend(session.sub_agents.iter().map(|sub| locator::file_in(project, sub)));
            paths.extend(self.named(&Path::new(PROJECTS).join(project), id, is_earlier_transcript));
            paths.extend((at > 0).then_some(file));
        }
        // The rest are named by the id alone, so they stay for the last session that has it.
        if session.shares_id {
            return paths;
        }
        let folders = SCRATCH.iter().chain(&["uploads"]);
        paths.extend(folders.map(|folder| Path::new(folder).join(id.as_str())));
        paths.push(format!("debug/{id}.txt").into());
        paths.extend(self.named("todos".as_ref(), id, |name| name.contains("-agent-")));
        paths
    }

    fn is_scratch(&self, side_file: &Path) -> bool {
        SCRATCH.iter().chain(&["debug", "todos"]).any(|folder| side_file.starts_with(folder))
    }

    fn is_earlier_transcript(&self, side_file: &Path) -> bool {
        side_file.file_name().and_then(|name| name.to_str()).is_some_and(is_earlier_transcript)
    }

    fn is_rewritten(&self, side_file: &Path) -> bool {
        // Only logs and the results of tools are never replaced.
        let is_kept = side_file.iter().any(|part| part == "tool-results")
            || self.is_earlier_transcript(side_file);
        self.is_scratch(side_file)
            || (!is_kept && side_file.extension().is_none_or(|it| it != "jsonl"))
    }

    fn prompt_history(&self, _session: &Session) -> Option<PathBuf> {
        Some(HISTORY.into())
    }

    fn state(&self, file: &Path) -> Result<State> {
        let (facts, side) = (Facts::of(file)?, file.with_extension(""));
        Ok(State { title: facts.given_title(Some(&side)), archived: facts.is_archived(&side) })
    }

    fn transcript(&self, file: &Path) -> Result<Transcript> {
        super::transcript::read(file, Vec::new(), Depth::Said)
    }

    fn continuation(&self, earlier: &[u8], later: &[&[u8]]) -> Vec<Vec<u8>> {
        super::continuation::lines(earlier, later)
    }

    fn set_title(&self, file: &Path, id: &SessionId, title: Option<&str>) -> Result<()> {
        files::append(file, &creation::title_records(id, title.unwrap_or_default()))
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

    fn finish_setting(&self, file: &Path) -> Result<()> {
        disk::discard_draft(&file.with_extension("").join(ARCHIVE_FILE))
    }

    fn would_expire(&self, bundle: &Bundle, trash: &Path) -> Result<bool> {
        let sweep = Sweep::of(self.root);
        let is_soon = |facts: &Facts| self.root.is_soon(sweep.expiry(bundle.modified(), facts));
        // The file is read only to see whether the desktop app's period spares it.
        Ok(is_soon(&Facts::default()) && is_soon(&Facts::of(&bundle.main_copy(trash))?))
    }

    fn renew(&self, bundle: &mut Bundle, _trash: &Path) -> Result<()> {
        bundle.touch(self.root.environment.now());
        Ok(())
    }

    fn relocation(
        &self,
        moving: &mut Moving,
        session: &Session,
        relocation: Relocation<'_>,
    ) -> Result<Rewrite> {
        let owned = self.side_files(session);
        super::relocation::describe(self.root, moving, session, &owned, relocation)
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
