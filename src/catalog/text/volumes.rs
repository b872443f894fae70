//! Keeps volumes in the catalog's tables, and merges them so that they stay few.

use std::collections::{BTreeMap, HashSet};

use rusqlite::Connection;

use super::page::{self, Page};
use super::volume::{self, ChunkId, Span, Volume, VolumeBuilder};
use crate::catalog::database::encode;
use crate::session::Result;

/// The positions of a full volume. Every volume is looked in, and one is built in memory.
pub const FULL: usize = 2 << 20;
/// This many small volumes of like size are merged.
const MERGED: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct VolumeId(pub i64);

pub fn all(connection: &Connection) -> Result<Vec<VolumeId>> {
    let mut statement = connection.prepare_cached("SELECT number FROM volumes")?;
    Ok(statement.query_map([], |row| row.get(0).map(VolumeId))?.collect::<Result<_, _>>()?)
}

pub fn spans(connection: &Connection, id: VolumeId) -> Result<Vec<Span>> {
    let mut statement = connection.prepare_cached("SELECT spans FROM volumes WHERE number = ?")?;
    let mut rows = statement.query([id.0])?;
    let bytes = rows.next()?.and_then(|row| row.get_ref(0).ok()?.as_blob().ok());
    bytes.and_then(|bytes| postcard::from_bytes(bytes).ok()).ok_or_else(page::damaged)
}

/// Saves the volume and records where its chunks are, unless they have all been removed.
pub fn insert(connection: &Connection, volume: &Volume) -> Result<()> {
    if volume.spans.iter().all(|span| span.chunk_id.is_none()) {
        return Ok(());
    }
    connection.execute("INSERT INTO volumes (length, owned, spans) VALUES (0, 0, x'')", [])?;
    let id = VolumeId(connection.last_insert_rowid());
    save_spans(connection, id, &volume.spans)?;
    let mut insert = connection.prepare_cached("INSERT INTO pages VALUES (?, ?, ?)")?;
    for Page { last, body } in &volume.pages {
        insert.execute((id.0, last, body))?;
    }
    let sql = "UPDATE chunks SET volume = ? WHERE session = ? AND chunk = ?";
    let mut update = connection.prepare_cached(sql)?;
    for ChunkId { session, chunk } in volume.spans.iter().filter_map(|span| span.chunk_id) {
        update.execute((id.0, session.0, chunk as i64))?;
    }
    Ok(())
}

fn save_spans(connection: &Connection, id: VolumeId, spans: &[Span]) -> Result<()> {
    let owned = volume::placed(spans).filter(|(span, _)| span.chunk_id.is_some());
    let owned: usize = owned.map(|(_, covered)| covered.len()).sum();
    connection
        .prepare_cached("UPDATE volumes SET length = ?, owned = ?, spans = ? WHERE number = ?")?
        .execute((spans.last().map_or(0, Span::end), owned as i64, encode(&spans)?, id.0))?;
    Ok(())
}

/// Their words stay in the volume, unseen, until it is rewritten.
pub fn remove_chunks(connection: &Connection, id: VolumeId, gone: &HashSet<ChunkId>) -> Result<()> {
    let mut spans = spans(connection, id)?;
    spans.iter_mut().for_each(|span| _ = span.chunk_id.take_if(|chunk_id| gone.contains(chunk_id)));
    match spans.iter().any(|span| span.chunk_id.is_some()) {
        true => save_spans(connection, id, &spans),
        false => delete(connection, id),
    }
}

fn delete(connection: &Connection, id: VolumeId) -> Result<()> {
    connection.execute("DELETE FROM pages WHERE volume = ?", [id.0])?;
    connection.execute("DELETE FROM volumes WHERE number = ?", [id.0])?;
    Ok(())
}

/// Merges small volumes once there are several of a size, and rewrites those that are mostly gone.
/// A word is thus rewritten only a few times on its way into a full volume.
pub fn compact(connection: &Connection) -> Result<()> {
    loop {
        let sql = "SELECT number, owned FROM volumes WHERE owned < ? ORDER BY owned";
        let mut statement = connection.prepare_cached(sql)?;
        let mut sizes: BTreeMap<u32, Vec<(VolumeId, u32)>> = BTreeMap::new();
        for row in statement.query_map([FULL as i64 / 3], |row| row.try_into())? {
            let (id, owned): (i64, u32) = row?;
            sizes.entry((owned | 1).ilog(MERGED as u32)).or_default().push((VolumeId(id), owned));
        }
        let Some(alike) = sizes.into_values().find(|alike| alike.len() >= MERGED) else { break };
        let mut total = 0;
        let fitting = alike.into_iter().take_while(|&(_, owned)| {
            total += owned as usize;
            total <= FULL
        });
        merge(connection, &fitting.map(|(id, _)| id).collect::<Vec<_>>())?;
    }
    rewrite(connection, "owned * 2 < length")
}

/// Rewrites every volume that holds words which have gone.
pub fn purge(connection: &Connection) -> Result<()> {
    rewrite(connection, "owned < length")
}

fn rewrite(connection: &Connection, which: &str) -> Result<()> {
    let mut statement =
        connection.prepare_cached(&format!("SELECT number FROM volumes WHERE {which}"))?;
    let ids: Vec<i64> = statement.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    ids.into_iter().try_for_each(|id| merge(connection, &[VolumeId(id)]))
}

fn merge(connection: &Connection, ids: &[VolumeId]) -> Result<()> {
    let mut builder = VolumeBuilder::default();
    for &id in ids {
        let mut statement = connection.prepare_cached("SELECT body FROM pages WHERE volume = ?")?;
        let pages =
            statement.query_map([id.0], |row| Ok(Page { last: Vec::new(), body: row.get(0)? }))?;
        let pages = pages.collect::<Result<_, _>>()?;
        builder.absorb(&Volume { spans: spans(connection, id)?, pages })?;
        delete(connection, id)?;
    }
    insert(connection, &builder.finish())
}
