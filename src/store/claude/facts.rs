//! What a listing needs of a session's file, gathered line by line.

use std::path::Path;
use std::sync::LazyLock;

use compact_str::CompactString;
use memchr::memmem::Finder;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::is_project_of;
use super::record::{self, Record, Said};
use super::summaries::{self, Claim};
use crate::session::{Result, SessionId, Time};
use crate::store::files::{self, Progress, Tally};

pub const TITLE_FILE: &str = "custom-title.json";
pub const ARCHIVE_FILE: &str = "archived.json";

/// How far into a line the first block of its message starts, at most.
const OPENING_BYTES: usize = 1024;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    /// An empty one has been cleared.
    custom_title: Option<String>,
    ai_title: Option<String>,
    summary: Option<String>,
    /// The summaries in the lines just read.
    #[serde(skip)]
    claims: Vec<Claim>,
    relocated: Option<String>,
    first_cwd: Option<String>,
    /// The first folder from which Claude Code finds the file where it now lies.
    own_cwd: Option<String>,
    pub last_cwd: Option<String>,
    pub source: Option<CompactString>,
    /// Where it was last continued.
    last_source: Option<CompactString>,
    pub model: Option<CompactString>,
    pub parent: Option<SessionId>,
    pub started_at: Option<Time>,
    pub last_active: Option<Time>,
    pub last_prompt: Option<Time>,
    pub has_conversation: bool,
    pub cost: Option<f64>,
    pub branch: Option<CompactString>,
    pub tokens: Tally,
    pub cached_tokens: Tally,
}

impl Facts {
    pub fn read(file: &Path, earlier: Progress<Self>) -> Result<Progress<Self>> {
        let project = file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        let mut now = earlier.read_on(file, |facts, line| facts.note(line, &project).is_some())?;
        let Self { claims, summary, has_conversation, .. } = &mut now.facts;
        if *has_conversation && !claims.is_empty() {
            *summary = summaries::own(file, std::mem::take(claims)).or(summary.take());
        }
        Ok(now)
    }

    pub fn of(file: &Path) -> Result<Self> {
        Ok(Self::read(file, Progress::default())?.facts)
    }

    fn note(&mut self, line: &str, project: &str) -> Option<()> {
        if record::is_copy(line) {
            return Some(());
        }
        if let Some(time) = time_of_tool_result(line).filter(|_| self.has_conversation) {
            self.last_active = self.last_active.max(Some(time));
            return Some(());
        }
        let record = Record::<IgnoredAny>::parse(line)?;
        match &*record.kind {
            _ if record.is_turn() => self.note_turn(&record, project),
            "custom-title" if record.custom_title.is_some() => {
                self.custom_title = record.custom_title;
            }
            "ai-title" => self.ai_title = record.ai_title,
            "summary" => match record.leaf_uuid {
                Some(leaf) => self.claims.extend(record.summary.map(|it| (it, leaf.to_string()))),
                None => self.summary = record.summary,
            },
            "relocated" => self.relocated = record.relocated_cwd,
            "cost-state" => self.cost = record.total_cost.or(self.cost),
            _ => {}
        }
        Some(())
    }

    fn note_turn(&mut self, record: &Record<'_, IgnoredAny>, project: &str) {
        let time = record.time();
        self.started_at = self.started_at.or(time);
        // Context and commands such as `/rename` are written without anything being said.
        if &*record.kind != "attachment" && !record.is_local_command() {
            self.last_active = self.last_active.max(time);
        }
        if let Some(Said { id, usage: Some(usage), .. }) = &record.message {
            let reply = id.as_deref().or(record.uuid.as_deref()).unwrap_or_default();
            let fresh =
                [usage.input_tokens, usage.cache_creation_input_tokens, usage.output_tokens];
            self.tokens.note(reply, &fresh);
            self.cached_tokens.note(reply, &[usage.cache_read_input_tokens]);
        }
        if record.is_sidechain == Some(true) {
            return;
        }
        self.has_conversation = true;
        if &*record.kind == "user" && record.is_meta != Some(true) {
            self.last_prompt = self.last_prompt.max(time);
        }
        if let Some(cwd) = record.cwd.as_deref().filter(|&c| Some(c) != self.last_cwd.as_deref()) {
            self.first_cwd.get_or_insert_with(|| cwd.into());
            if self.own_cwd.is_none() && is_project_of(project, cwd) {
                self.own_cwd = Some(cwd.into());
            }
            self.last_cwd = Some(cwd.into());
        }
        // Outside a repository, and on no branch, it is `HEAD`.
        if let Some(branch) = record.git_branch.as_deref().filter(|it| !["", "HEAD"].contains(it)) {
            self.branch = Some(branch.into());
        }
        if let Some(model) = record.model() {
            self.model = Some(model.into());
        }
        if let Some(source) = record.entrypoint.as_deref() {
            self.source.get_or_insert_with(|| source.into());
            self.last_source = Some(source.into());
        }
        if self.parent.is_none() {
            let origin = record.forked_from.as_ref();
            self.parent = origin.and_then(|origin| origin.session_id.as_deref()).map(Into::into);
        }
    }

    /// Whether it was started or last continued in the desktop app.
    pub fn is_desktops(&self) -> bool {
        self.source.iter().chain(&self.last_source).any(|source| source.contains("desktop"))
    }

    pub fn cwd(&self) -> Option<&str> {
        self.relocated.as_deref().or(self.own_cwd.as_deref()).or(self.first_cwd.as_deref())
    }

    /// The title that a person gave it. `side` is the session's side folder, if it has one.
    pub fn given_title(&self, side: Option<&Path>) -> Option<String> {
        let beside = || {
            let file: Value = files::read_json(&side?.join(TITLE_FILE))?;
            Some(file["customTitle"].as_str()?.to_owned())
        };
        self.custom_title.clone().or_else(beside).filter(|title| !title.trim().is_empty())
    }

    pub fn automatic_title(&self) -> Option<String> {
        let mut titles =
            self.ai_title.iter().chain(self.summary.iter().filter(|_| self.has_conversation));
        titles.find(|title| !title.trim().is_empty()).cloned()
    }

    /// A later prompt cancels the mark.
    pub fn is_archived(&self, side: &Path) -> bool {
        let mark: Value = files::read_json(&side.join(ARCHIVE_FILE)).unwrap_or_default();
        let at = mark["at"].as_str().and_then(Time::parse_rfc3339);
        mark["archived"] == true && (at.is_none() || self.last_prompt <= at)
    }
}

/// Tool output is most of a file, and only its time matters here. Within a string the quotation
/// marks of these patterns would be escaped.
fn time_of_tool_result(line: &str) -> Option<Time> {
    const TIME: &str = r#""timestamp":""#;
    static FINDERS: LazyLock<[Finder<'_>; 2]> =
        LazyLock::new(|| [Finder::new(r#""tool_use_id":"#), Finder::new(TIME)]);
    let [result, time] = &*FINDERS;
    result.find(&line.as_bytes()[..line.len().min(OPENING_BYTES)])?;
    let rest = &line[time.find(line.as_bytes())? + TIME.len()..];
    Time::parse_rfc3339(rest.split_once('"')?.0)
}
