//! A session's file as the steps that are replayed, whichever layout it has.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::session::Time;
use crate::store::files::{self, Count, Keep, RecordTypes, Text};

/// A record that is no message is named by its first field.
pub const TYPES: RecordTypes = RecordTypes {
    of: |line| {
        let record: serde_json::Map<_, _> = serde_json::from_str(line).ok()?;
        let speaker = record.get("type").and_then(|kind| kind.as_str());
        let header = record.contains_key("sessionId").then_some("header");
        speaker.or(header).or(record.keys().next().map(String::as_str)).map(Into::into)
    },
    said: "user gemini",
    others: "$patch $rewindTo $set error header info warning",
};

pub enum Step<'a> {
    /// The header, or some of its fields anew.
    Set(&'a Record<'a>),
    /// A new message, or a later state of one.
    Message(&'a Record<'a>),
    /// The messages that follow replace all before them.
    Reset,
    /// That message and all after it are undone.
    Rewind(&'a str),
    /// The model's context is edited, and no longer has these messages.
    Patch(&'a [Text<'a>]),
}

/// The fields that we read of any kind of record.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record<'a> {
    #[serde(rename = "$set", borrow)]
    set: Option<Box<Record<'a>>>,
    #[serde(rename = "$patch")]
    patch: Option<Box<Record<'a>>>,
    #[serde(borrow)]
    thoughts: Option<&'a RawValue>,
    #[serde(rename = "$rewindTo")]
    rewind_to: Option<Text<'a>>,
    remove_ids: Option<Vec<Text<'a>>>,
    messages: Option<Vec<&'a RawValue>>,

    pub session_id: Option<Text<'a>>,
    pub project_hash: Option<Text<'a>>,
    pub start_time: Option<Text<'a>>,
    pub last_updated: Option<Text<'a>>,
    pub kind: Option<Text<'a>>,
    pub summary: Option<Text<'a>>,

    pub id: Option<Text<'a>>,
    #[serde(rename = "type")]
    pub speaker: Option<Text<'a>>,
    pub timestamp: Option<Text<'a>>,
    pub content: Option<&'a RawValue>,
    /// What was typed, where `content` has files pasted into it.
    pub display_content: Option<&'a RawValue>,
    pub tool_calls: Option<Vec<Call<'a>>>,
    pub tokens: Option<Tokens>,
    pub model: Option<Text<'a>>,
}

impl Record<'_> {
    pub fn has_thoughts(&self) -> bool {
        self.thoughts.is_some_and(|list| list.get().contains('{'))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Call<'a> {
    #[serde(borrow)]
    pub name: Option<Text<'a>>,
    pub args: Option<&'a RawValue>,
    pub result: Option<&'a RawValue>,
    pub result_display: Option<&'a RawValue>,
    #[serde(default)]
    pub status: Value,
    #[serde(default)]
    pub timestamp: Value,
    #[serde(default)]
    pub agent_id: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tokens {
    /// The cached ones included.
    pub input: Count,
    pub cached: Count,
    pub output: Count,
    pub thoughts: Count,
    pub tool: Count,
}

pub fn time(text: Option<&Text<'_>>) -> Option<Time> {
    Time::parse_rfc3339(text?)
}

/// Shows `visit` the steps of one record, each with its own JSON. False if it is no record.
pub fn steps_in(json: &str, visit: &mut impl FnMut(Step<'_>, &str)) -> bool {
    let Ok(record) = serde_json::from_str::<Record<'_>>(json) else { return false };
    if let Some(id) = &record.rewind_to {
        visit(Step::Rewind(id), json);
    } else if let Some(patch) = &record.patch {
        visit(Step::Patch(patch.remove_ids.as_deref().unwrap_or_default()), json);
    } else if record.id.is_some() {
        visit(Step::Message(&record), json);
    } else {
        let header = record.set.as_deref().unwrap_or(&record);
        visit(Step::Set(header), json);
        let Some(messages) = &header.messages else { return true };
        visit(Step::Reset, json);
        let mut is_whole = true;
        for json in messages.iter().map(|message| message.get()) {
            let message = serde_json::from_str::<Record<'_>>(json);
            is_whole &= message.map(|message| visit(Step::Message(&message), json)).is_ok();
        }
        return is_whole;
    }
    true
}

/// Whether the file is one indented document, as older releases wrote it.
pub fn is_document(path: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    File::open(path)?.take(16).read_to_end(&mut start)?;
    Ok(files::mend(&start).lines().next().is_some_and(|line| line.trim_end() == "{"))
}

/// Shows `visit` every step of the file, and returns how many records could not be read.
pub fn read(path: &Path, keep: Keep, mut visit: impl FnMut(Step<'_>, &str)) -> io::Result<usize> {
    if is_document(path)? {
        return Ok(usize::from(!steps_in(&files::mend(&fs::read(path)?), &mut visit)));
    }
    Ok(files::read_lines(File::open(path)?, keep, |line| steps_in(line, &mut visit))?.skipped)
}
