//! Notices a store whose agent has lately written conversation where or as we do not read it.
//!
//! A file's time proves nothing: a rename, a checkpoint, a copy or an agent that is merely opened
//! all change it. So the evidence is always something that looks like conversation.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use rusqlite::Connection;
use serde_json::Value;

use super::files::{FileState, RecordTypes, mend};
use super::sqlite::{number, quote, text};
use super::unknown::Unknown;
use super::{Known, Scan, rows};
use crate::disk;
use crate::session::{HOUR, Result, Time, format, text::excerpt};

const LATELY: Duration = Duration::from_secs(30 * 86_400);
/// How much of a file's end is looked at.
const TAIL_BYTES: u64 = 32 * 1024;
/// Words in the names of a table about conversation, and in those of a column that holds some.
const SUBJECTS: [&str; 6] = ["session", "thread", "conversation", "message", "turn", "chat"];
const CONTENTS: [&str; 8] =
    ["content", "text", "body", "data", "payload", "parts", "prompt", "title"];

fn warning(place: &str, at: Time) -> String {
    format!(
        "it was written at {} ({place}), but shows nothing that new; its agent may have changed \
         its format, so see `librarian doctor` and upgrade librarian",
        format::moment(at)
    )
}

/// Seconds, milliseconds or microseconds since 1970, if that gives a time after 2020.
fn time_of(number: f64) -> Option<Time> {
    let seconds = [1.0, 1e3, 1e6].map(|unit| number / unit);
    Time::from_seconds(seconds.into_iter().find(|it| (1.6e9..4.2e9).contains(it))?)
}

/// A warning if a table that is not among `tables` has conversation later than any that is listed.
pub fn in_tables(
    connection: &Connection,
    tables: &str,
    scan: &Scan,
    known: &dyn Known,
    now: Time,
) -> Result<Option<String>> {
    let mut latest = None;
    for table in Unknown::table_names(connection, tables)? {
        latest = latest.max(last_row(connection, &table).map(|at| (at, table)));
    }
    let Some((at, table)) = latest.filter(|(at, _)| now.since(*at) < LATELY) else {
        return Ok(None);
    };
    let listed = scan.sessions.iter().chain(known.sessions().iter().map(|it| &**it));
    let newest = listed.map(|session| session.last_active).max().unwrap_or_default();
    let place = format!("the table {}", excerpt(&table, 60));
    Ok((at.since(newest) > HOUR).then(|| warning(&place, at)))
}

/// The time in the last row of a table that seems to hold conversation.
fn last_row(connection: &Connection, table: &str) -> Option<Time> {
    let columns = rows::columns(connection, table).ok()?;
    let has = |name: &str, words: &[&str]| words.iter().any(|it| name.to_lowercase().contains(it));
    let is_about = has(table, &SUBJECTS) || columns.iter().any(|name| has(name, &SUBJECTS));
    if !is_about || !columns.iter().any(|name| has(name, &CONTENTS)) {
        return None;
    }
    let is_time = |name: &&String| {
        (has(name, &["time", "_at", "date", "created"]) || *name == "ts" || *name == "at")
            && !has(name, &["expire"])
    };
    let times: Vec<_> = columns.iter().filter(is_time).map(|name| quote(name)).collect();
    let select = format!("SELECT {} FROM {}", times.join(", "), quote(table));
    let newest = |order: &str| {
        connection.query_row(&format!("{select} ORDER BY {order} DESC LIMIT 1"), [], |row| {
            let time =
                |at| number(row, at).map_or_else(|| Time::parse_rfc3339(&text(row, at)?), time_of);
            Ok((0..times.len()).filter_map(time).max())
        })
    };
    newest("rowid").or_else(|_| newest("1")).ok()?
}

/// A warning if the newest session's file ends in an exchange of records that we do not know.
pub fn in_file(path: &Path, modified: Time, types: &RecordTypes, now: Time) -> Option<String> {
    let tail = (now.since(modified) < LATELY).then(|| tail(path))??;
    let mut unread = Vec::new();
    for line in tail.rsplit(|&byte| byte == b'\n').map(mend) {
        match (types.of)(&line) {
            Some(kind) if types.is_said(&kind) => break,
            Some(kind) if !types.is_known(&kind) => {
                unread.extend(serde_json::from_str(&line).ok().filter(has_words));
            }
            _ => {}
        }
    }
    let [last, _, ..] = &unread[..] else { return None };
    let at = last["timestamp"].as_str().and_then(Time::parse_rfc3339).unwrap_or(modified);
    (now.since(at) < LATELY).then(|| warning(&path.display().to_string(), at))
}

fn has_words(record: &Value) -> bool {
    let is_field = |name: &str| ["role", "message", "content", "text"].contains(&name);
    record.as_object().is_some_and(|it| it.iter().any(|(name, it)| is_field(name) || has_words(it)))
}

/// A warning if the agent's log of typed prompts has one from well after `modified`, the last
/// write to any session's file.
pub fn in_prompts(log: &Path, modified: Time, folders: &[&Path], now: Time) -> Option<String> {
    FileState::at(log).ok()?.filter(|log| log.modified.since(modified) > HOUR)?;
    let prompt_time = |line: &[u8]| {
        let record: Value = serde_json::from_slice(line).ok()?;
        // A command such as `/exit` need not make a session.
        let typed = record["display"].as_str().or(record["text"].as_str())?.trim();
        let time = record["timestamp"].as_f64().or(record["ts"].as_f64());
        time_of(time.filter(|_| !typed.starts_with(['/', '!']) && typed.contains(' '))?)
    };
    let at = tail(log)?.rsplit(|&byte| byte == b'\n').find_map(prompt_time)?;
    if now.since(at) >= LATELY || at.since(modified) <= HOUR {
        return None;
    }
    // The prompts outlive a session that is deleted, which shows in the time of its folder.
    let is_older = |folder: walkdir::DirEntry| {
        folder.metadata().is_ok_and(|found| at.since(FileState::of(&found).modified) > HOUR)
    };
    let walk = |top| walkdir::WalkDir::new(top).follow_links(true).max_depth(3).into_iter();
    let mut folders = folders
        .iter()
        .flat_map(|top| walk(top).filter_entry(|entry| entry.file_type().is_dir()).flatten());
    folders.all(is_older).then(|| warning(&log.display().to_string(), at))
}

fn tail(path: &Path) -> Option<Vec<u8>> {
    let mut file = disk::open_plain(path).ok()?;
    let length = file.metadata().ok()?.len();
    file.seek(SeekFrom::Start(length.saturating_sub(TAIL_BYTES))).ok()?;
    let mut bytes = Vec::with_capacity(length.min(TAIL_BYTES) as usize);
    file.take(TAIL_BYTES).read_to_end(&mut bytes).ok().map(|_| bytes)
}
