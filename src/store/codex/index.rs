//! `session_index.jsonl`: a line for each time that a thread was named. The last one counts.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::json;

use crate::disk;
use crate::session::{Error, Result, SessionId, Time};
use crate::store::files::{self, Keep};
use crate::store::reach;

pub const FILE: &str = "session_index.jsonl";
/// Codex holds this while it writes the index.
const LOCK: &str = "session_index.jsonl.lock";

#[derive(Default)]
pub struct Index(HashMap<SessionId, Vec<Naming>>);

struct Naming {
    name: String,
    line: String,
}

impl Index {
    pub fn read(home: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Line {
            id: SessionId,
            thread_name: String,
        }
        let (path, mut index) = (home.join(FILE), Self::default());
        if !reach::may_exist(&path) {
            return Ok(index);
        }
        let visit = |line: &str| {
            let Ok(Line { id, thread_name }) = serde_json::from_str(line) else { return false };
            index.0.entry(id).or_default().push(Naming { name: thread_name, line: line.into() });
            true
        };
        let read =
            disk::open_plain(&path).and_then(|file| files::read_lines(file, Keep::Text, visit));
        read.map(|_| index).map_err(|cause| files::unreadable(&path, &cause))
    }

    pub fn name(&self, thread: &SessionId) -> Option<&str> {
        let names = self.0.get(thread)?.iter().map(|naming| naming.name.as_str());
        names.rev().find(|name| !name.trim().is_empty())
    }

    pub fn lines(&self, thread: &SessionId) -> Vec<String> {
        self.0.get(thread).into_iter().flatten().map(|naming| naming.line.clone()).collect()
    }
}

pub fn line(thread: &SessionId, name: &str, now: Time) -> String {
    json!({"id": thread, "thread_name": name, "updated_at": now.rfc3339()}).to_string()
}

/// Adds and removes whole lines, leaving every other byte. It is safe to repeat.
pub fn edit(home: &Path, add: &[String], remove: &[String]) -> Result<()> {
    let path = home.join(FILE);
    if add.is_empty() && (remove.is_empty() || !path.exists()) {
        return Ok(());
    }
    let _alone = home.join(LOCK).exists().then(|| disk::lock(&home.join(LOCK))).transpose()?;
    disk::open_private(&path)?;
    let has = |found: &[u8], line: &String| {
        found.strip_prefix(b"\xef\xbb\xbf").unwrap_or(found).trim_ascii() == line.as_bytes()
    };
    files::rewrite(&path, |bytes| {
        let kept = lines_in(bytes).filter(|found| !remove.iter().any(|line| has(found, line)));
        Ok(kept.collect::<Vec<_>>().concat())
    })?;
    let bytes = disk::read(&path).map_err(|cause| Error::file("read", &path, &cause))?;
    let missing = add.iter().filter(|line| !lines_in(&bytes).any(|found| has(found, line)));
    let records: Vec<_> = missing.filter_map(|line| serde_json::from_str(line).ok()).collect();
    if records.is_empty() { Ok(()) } else { files::append(&path, &records) }
}

/// A line is added in place, and removed by replacing the file.
pub fn require_writable(home: &Path) -> Result<()> {
    disk::require_writable(home).and(disk::require_writable(&home.join(FILE)))
}

/// Removes what a crash in the middle of [`edit`] left.
pub fn discard_draft(home: &Path) -> Result<()> {
    files::discard_rewrite(&home.join(FILE))
}

fn lines_in(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n')
}
