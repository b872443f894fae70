//! Gives a thread another folder, and mends its row in a home that was moved or copied.
//!
//! Codex takes the folder from a rollout's header and from its last settings, and writes that over
//! the row's. Forks and Codex's own index name places in a paginated rollout by their offsets, so
//! a record that is changed keeps its length.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use serde_json::Value as Json;

use super::elsewhere::Elsewhere;
use super::listing::Family;
use super::open_home::OpenHome;
use super::rollout::{Form, Rollout};
use super::state::{StateDatabase, THREADS};
use super::{CONFIG, lines};
use crate::session::{Error, Relocation, Result, Session, SessionId};
use crate::store::Refusal;
use crate::store::files::{self, Keep, Moving, Next};
use crate::store::rewriting::{Rewrite, RowName};
use crate::store::rows::Value;

const HEADER: &str = "session_meta";
const SETTINGS: &str = "thread_settings_applied";
const ROOTS: &str = "runtime_workspace_roots";
/// A record's type is named within this many bytes.
const OPENING_BYTES: usize = 256;
/// A longer line is neither a header nor settings.
const LONGEST_BYTES: u64 = 16 * 1024 * 1024;

pub fn describe(
    open_home: &OpenHome<'_>,
    moving: &mut Moving,
    session: &Session,
    relocation: Relocation<'_>,
) -> Result<Rewrite> {
    let (mut rewrite, home) = (Rewrite::default(), &open_home.store.home);
    let (family, moved) = (Family::of(session).ok_or(Refusal::Gone)?, relocation.of(session));
    for (files, thread) in family.threads.iter().zip(family.thread_ids()) {
        let is_mended = mend(&mut rewrite, open_home, &thread, &files[0], relocation)?;
        if moved.is_none() {
            continue;
        }
        let mut has_row = false;
        if let Some(state) = open_home.state()?
            && (is_mended || open_home.row(&thread)?.is_some())
        {
            let cwd = state.cell(&thread, "cwd")?.unwrap_or(Value::Null);
            rewrite.set_path(&row(state, &thread), "cwd", cwd, relocation);
            has_row = true;
        }
        let mut mover = Mover { rewrite: &mut rewrite, relocation, unfitted: None, has_row };
        for (at, file) in files.iter().enumerate().rev() {
            mover.patch(&home.join(file.name.path()), file, at == 0)?;
        }
    }
    if let Some((old, _)) = moved {
        moving.note_left(&mut rewrite, "trust", &home.join(CONFIG), old);
    }
    Ok(rewrite)
}

fn row(state: &StateDatabase, thread: &SessionId) -> RowName {
    RowName::new(&state.path, THREADS, "id", thread.as_str())
}

/// Has the row name the thread's file in this home, if it is this home that has moved.
fn mend(
    rewrite: &mut Rewrite,
    open_home: &OpenHome<'_>,
    thread: &SessionId,
    current: &Rollout,
    relocation: Relocation<'_>,
) -> Result<bool> {
    let (store, Some(state)) = (open_home.store, open_home.state()?) else { return Ok(false) };
    let cell = state.cell(thread, "rollout_path")?.unwrap_or(Value::Null);
    let named = Path::new(cell.as_str().unwrap_or_default());
    let is_ours = relocation.place(named).is_some_and(|path| store.contains(&path));
    match is_ours.then(|| Elsewhere::of(store, named)).flatten() {
        None => return Ok(false),
        Some(Elsewhere::Original(_)) if !store.contains(&state.path) => {
            let message = format!("this home shares {} with the original", state.path.display());
            return Err(Error::refused(message)
                .hint(format!("copy that in, and take `sqlite_home` out of its {CONFIG}")));
        }
        Some(Elsewhere::Original(_) | Elsewhere::Gone(_)) => {}
    }
    let own = Value::text(&current.name.plain_path(&store.home).to_string_lossy());
    rewrite.set_cell(&row(state, thread), "rollout_path", cell, own);
    rewrite.note("Codex will look for it in this home");
    Ok(true)
}

/// Goes through one thread's files, oldest first.
struct Mover<'a> {
    rewrite: &'a mut Rewrite,
    relocation: Relocation<'a>,
    /// The latest settings as they should be, if they had no room for that.
    unfitted: Option<Json>,
    has_row: bool,
}

impl Mover<'_> {
    fn patch(&mut self, path: &Path, file: &Rollout, is_current: bool) -> Result<()> {
        let failed = |cause| files::unreadable(path, &cause);
        let mut source = BufReader::new(lines::open(path).map_err(failed)?);
        let (mut line, mut at, mut is_ended) = (Vec::new(), 0, true);
        loop {
            line.clear();
            let mut read = || -> io::Result<usize> {
                let start = (&mut source).take(LONGEST_BYTES).read_until(b'\n', &mut line)?;
                let is_cut = start as u64 == LONGEST_BYTES && !line.ends_with(b"\n");
                Ok(start + if is_cut { source.skip_until(b'\n')? } else { 0 })
            };
            let length = read().map_err(failed)?;
            if length == 0 {
                break;
            }
            is_ended = line.ends_with(b"\n") || length > line.len();
            self.patch_line(path, file, at, line.trim_ascii_end())?;
            at += length as u64;
        }
        if let Some(mut settings) = self.unfitted.take_if(|_| is_current) {
            if let Some(last) = last_ordinal(path).map_err(failed)? {
                settings["ordinal"] = last.saturating_add(1).into();
            }
            let added = format!("{}{settings}\n", if is_ended { "" } else { "\n" });
            self.rewrite.patch(path, at, b"", added.as_bytes());
            // Codex may index the record, or fork after it.
            self.rewrite.never_reverse();
        }
        Ok(())
    }

    fn patch_line(&mut self, path: &Path, file: &Rollout, at: u64, line: &[u8]) -> Result<()> {
        let opening = &line[..line.len().min(OPENING_BYTES)];
        let may_be = |kind: &str| memchr::memmem::find(opening, kind.as_bytes()).is_some();
        let parsed = (at == 0 || may_be(HEADER) || may_be(SETTINGS))
            .then(|| serde_json::from_str::<Json>(&files::mend(line)).ok());
        let Some(mut record) = parsed.flatten() else { return Ok(()) };
        let is_header = record["type"] == HEADER;
        let fields = match is_header {
            // A legacy fork has its original's header too.
            true if at == 0 || record["payload"]["id"] == file.name.thread() => "/payload",
            false if record["payload"]["type"] == SETTINGS => "/payload/thread_settings",
            _ => return Ok(()),
        };
        self.unfitted.take_if(|_| !is_header);
        let Some(Json::Object(own)) = record.pointer_mut(fields) else { return Ok(()) };
        let named = own
            .iter_mut()
            .filter(|(name, _)| !is_header || ["cwd", ROOTS].contains(&name.as_str()));
        if named.map(|(_, value)| relocate(value, self.relocation)).sum::<usize>() == 0 {
            return Ok(());
        }
        let has_offsets = file.meta.form == Form::Paginated;
        match fitted(&record, fields, has_offsets.then_some(line.len())) {
            Some(new) => {
                // The record of the change need not hold the instructions in a header.
                let same = |(a, b): &(&u8, &u8)| a == b;
                let start = line.iter().zip(&new).take_while(same).count();
                let (old, new) = (&line[start..], &new[start..]);
                let end = old.iter().rev().zip(new.iter().rev()).take_while(same).count();
                let (old, new) = (&old[..old.len() - end], &new[..new.len() - end]);
                self.rewrite.patch(path, at + start as u64, old, new);
            }
            None if !is_header => self.unfitted = Some(record),
            None if self.has_row => self.rewrite.note(
                "its first record has no room for the new path, so `codex exec resume --last` may miss it",
            ),
            None => {
                return Err(Error::refused("its first record has no room for the new path")
                    .hint("open it once in Codex, or choose a shorter path"));
            }
        }
        Ok(())
    }
}

/// Replaces each string that is a path in the folder, and counts them.
fn relocate(value: &mut Json, relocation: Relocation<'_>) -> usize {
    match value {
        Json::String(path) => {
            let new = relocation.place(&*path).map(|new| new.to_string_lossy().into());
            new.map(|new| *path = new).iter().count()
        }
        Json::Array(all) => all.iter_mut().map(|it| relocate(it, relocation)).sum(),
        Json::Object(all) => all.values_mut().map(|it| relocate(it, relocation)).sum(),
        Json::Null | Json::Bool(_) | Json::Number(_) => 0,
    }
}

/// The record in exactly `length` bytes, if one is given. It is padded with spaces, and loses as
/// many as it must of the `fields` that only say what Codex assumes without them.
fn fitted(record: &Json, fields: &str, length: Option<usize>) -> Option<Vec<u8>> {
    let Some(length) = length else { return Some(record.to_string().into()) };
    let mut record = record.clone();
    while record.to_string().len() > length {
        let own = record.pointer_mut(fields)?.as_object_mut()?;
        let is_implied = |(name, value): &(&String, &Json)| match name.as_str() {
            ROOTS => value.as_array().is_some_and(|roots| roots.iter().eq(own.get("cwd"))),
            "session_id" => Some(*value) == own.get("id"),
            "disabled_plugin_ids" => value.as_array().is_some_and(Vec::is_empty),
            _ => value.is_null(),
        };
        let implied =
            own.iter().filter(is_implied).max_by_key(|(name, _)| *name == ROOTS)?.0.clone();
        own.shift_remove(&implied);
    }
    let mut text = record.to_string();
    let cwd = format!("\"cwd\":{}", record.pointer(fields)?["cwd"]);
    let at = text.find(&cwd).map_or(text.len() - 1, |at| at + cwd.len());
    text.insert_str(at, &" ".repeat(length - text.len()));
    Some(text.into())
}

fn last_ordinal(path: &Path) -> io::Result<Option<u64>> {
    let mut last = None;
    lines::read(lines::open(path)?, Keep::Start, |line| {
        last = line.ordinal.or(last);
        Next::GoOn
    })?;
    Ok(last)
}
