//! What a listing needs of one file, gathered step by step.

use std::path::Path;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::said::said;
use super::steps::{self, Record, Step, time};
use crate::session::{Result, SessionId, Time};
use crate::store::files::{self, Count, Keep, Progress, Tally};

/// The only trace of a fork's original: a notice that ends in the path of its file.
pub const IMPORTED: &str = "Imported session from ";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    pub id: Option<SessionId>,
    pub project_hash: Option<String>,
    pub title: Option<String>,
    pub is_sub_agent: bool,
    pub started_at: Option<Time>,
    /// What the sweep goes by. A restore moves it, so it is no sign of use.
    pub last_updated: Option<Time>,
    pub last_message: Option<Time>,
    pub has_conversation: bool,
    pub model: Option<CompactString>,
    pub tokens: Tally,
    #[serde(default)]
    pub cached_tokens: Tally,
    /// The name of the file that it was forked from.
    pub original: Option<String>,
}

impl Facts {
    pub fn read(file: &Path, earlier: Progress<Self>) -> Result<Progress<Self>> {
        let failed = |cause| files::unreadable(file, &cause);
        if steps::is_document(file).map_err(failed)? {
            let mut whole = Progress::<Self>::default();
            steps::read(file, Keep::Text, |step, _| whole.facts.note(&step)).map_err(failed)?;
            return Ok(whole);
        }
        earlier.read_on(file, |facts, line| steps::steps_in(line, &mut |step, _| facts.note(&step)))
    }

    pub fn of(file: &Path) -> Result<Self> {
        Ok(Self::read(file, Progress::default())?.facts)
    }

    fn note(&mut self, step: &Step<'_>) {
        match step {
            Step::Set(header) => self.note_header(header),
            Step::Message(message) => self.note_message(message),
            _ => {}
        }
    }

    fn note_header(&mut self, header: &Record<'_>) {
        self.id = header.session_id.as_deref().map(Into::into).or(self.id.take());
        self.project_hash =
            header.project_hash.as_deref().map(Into::into).or(self.project_hash.take());
        self.started_at = time(header.start_time.as_ref()).or(self.started_at);
        self.last_updated = time(header.last_updated.as_ref()).or(self.last_updated);
        self.is_sub_agent |= header.kind.as_deref() == Some("subagent");
        if let Some(summary) = header.summary.as_deref() {
            self.title = (!summary.trim().is_empty()).then(|| summary.into());
        }
    }

    fn note_message(&mut self, message: &Record<'_>) {
        self.last_message = self.last_message.max(time(message.timestamp.as_ref()));
        self.has_conversation =
            self.has_conversation || message.tool_calls.is_some() || said(message).is_ok();
        self.model = message.model.as_deref().map(Into::into).or(self.model.take());
        if let Some((id, tokens)) = message.id.as_deref().zip(message.tokens.as_ref()) {
            let fresh = Count(tokens.input.0.saturating_sub(tokens.cached.0));
            self.tokens.note(id, &[fresh, tokens.tool, tokens.output, tokens.thoughts]);
            self.cached_tokens.note(id, &[tokens.cached]);
        }
        if self.original.is_none() && message.speaker.as_deref() == Some("info") {
            let notice = message.content.and_then(|raw| serde_json::from_str(raw.get()).ok());
            let name = |text: String| Some(text.strip_prefix(IMPORTED)?.rsplit('/').next()?.into());
            self.original = notice.and_then(name);
        }
    }
}
