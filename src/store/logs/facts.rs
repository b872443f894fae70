//! What a listing needs of one log, gathered record by record.

use std::path::{Path, PathBuf};

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Format, Item};
use crate::disk;
use crate::session::{Result, SessionId, Time, TitleOrigin};
use crate::store::files::{self, Progress};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    pub id: Option<SessionId>,
    pub version: Option<u64>,
    pub cwd: Option<PathBuf>,
    pub parent: Option<SessionId>,
    pub title: Option<String>,
    pub title_origin: TitleOrigin,
    pub model: Option<CompactString>,
    pub branch: Option<CompactString>,
    pub started_at: Option<Time>,
    pub last_active: Option<Time>,
    pub has_conversation: bool,
    pub tokens: u64,
    pub cached_tokens: u64,
    pub cost: Option<f64>,
}

/// The record on a line, if it is one.
pub fn parse(line: &str) -> Option<Value> {
    serde_json::from_str(line).ok().filter(Value::is_object)
}

pub fn time_of(record: &Value) -> Option<Time> {
    record["timestamp"].as_str().and_then(Time::parse_rfc3339)
}

impl Facts {
    pub fn read_on(
        format: &dyn Format,
        file: &Path,
        from: Progress<Self>,
    ) -> Result<Progress<Self>> {
        from.read_on(file, |facts, line| {
            let Some(record) = parse(line) else { return false };
            facts.add(format, record);
            true
        })
    }

    pub fn add(&mut self, format: &dyn Format, record: Value) {
        let time = time_of(&record);
        self.started_at = self.started_at.or(time);
        let items = format.read(record);
        let is_own = !matches!(items.first(), Some(Item::Within(_)));
        let counts = |item: &Item| is_own || matches!(item, Item::Usage { .. });
        items.into_iter().filter(counts).for_each(|item| self.note(item, time));
    }

    /// Of the log and its companion.
    pub fn of(format: &dyn Format, file: &Path) -> Result<Self> {
        Ok(Self::read_on(format, file, Progress::default())?.facts.with_companion(format, file))
    }

    pub fn with_companion(mut self, format: &dyn Format, file: &Path) -> Self {
        let bytes = format.shape().companion.and_then(|it| disk::read(&it.beside(file)).ok());
        for item in bytes.iter().flat_map(|bytes| format.read_companion(&files::mend(bytes))) {
            self.note(item, None);
        }
        self
    }

    fn note(&mut self, item: Item, time: Option<Time>) {
        match item {
            Item::Id(id) => _ = self.id.get_or_insert(id),
            Item::Folder(cwd) => {
                self.cwd = self.cwd.take().or((!cwd.as_os_str().is_empty()).then_some(cwd));
            }
            Item::Version(version) => self.version = Some(version),
            Item::Moved(cwd) => self.cwd = Some(cwd),
            Item::Parent(id) => self.parent = Some(id),
            Item::Title(title, origin) => {
                self.title = Some(title.trim().to_owned()).filter(|title| !title.is_empty());
                self.title_origin = origin;
            }
            Item::Model(model) => self.model = Some(model.into()),
            Item::GitBranch(branch) => self.branch = Some(branch.into()),
            Item::Usage { fresh, cached, cost } => {
                self.tokens = self.tokens.saturating_add(fresh);
                self.cached_tokens = self.cached_tokens.saturating_add(cached);
                let total = cost.map(|cost| cost + self.cost.unwrap_or_default());
                self.cost = total.filter(|total| total.is_finite()).or(self.cost);
            }
            Item::Said(..) | Item::Call { .. } | Item::Outcome(_) => {
                self.has_conversation = true;
                self.last_active = self.last_active.max(time);
            }
            Item::Compaction { .. }
            | Item::Delegated { .. }
            | Item::Within(_)
            | Item::Reasoning
            | Item::Dropped(_) => {}
        }
    }
}
