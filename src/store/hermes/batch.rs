//! Applies a batch of records, in pieces that each succeed or fail as one.

use std::collections::{HashMap, HashSet};

use super::cells::Cell;
use super::contents::Contents;
use super::joining::Joining;
use super::record::{Head, Manifest};
use super::removal::{self, Rows, UNDER_WAY};
use super::{Database, gateway, updates};
use crate::disk;
use crate::session::{Error, Result};
use crate::store::driver::Decoded;
use crate::store::rows::{self, Reference, Value};
use crate::store::sqlite::Pacer;

/// Small sessions are removed together, up to this weight.
const TOGETHER_BYTES: usize = 400 * 1024;
/// And restored together up to this. Inserting costs more, and must hold the lock no longer.
const RESTORED_BYTES: usize = 256 * 1024;

type Batch<'a> = &'a [Decoded<'a, Head>];
/// A record's position in the batch, and the rows that it holds.
type Unpacked<'a> = (usize, &'a Manifest, Contents);

pub fn apply(
    database: &Database<'_>,
    references: &[Reference],
    batch: Batch<'_>,
    errors: &mut HashMap<usize, Error>,
) -> Result<()> {
    // Reading them all takes too long to do under the lock.
    if batch.iter().any(|record| !matches!(record.head, Head::Cells(_))) {
        database.receipts()?;
    }
    // This keeps a gateway from starting. If one runs, each record finds that out for itself.
    let needs_stop = batch.iter().any(|record| record.head.has_ledger());
    let _stopped = needs_stop.then(|| gateway::require_stopped(database.store, gateway::AND_RETRY));
    let mut pacer = Pacer::new(&database.connection);
    // Each session costs a look through the ledger, so many together would hold the lock too long.
    let mut done = match database.schema.has_ledger() {
        true => HashSet::new(),
        false => remove_small(database, references, batch, &mut pacer)?,
    };
    let mut tried_until = 0;
    for group in groups(batch) {
        if group[0] >= tried_until {
            let run = small_restores(batch, group[0]);
            tried_until = group[0] + run.len();
            // If that fails they are tried singly, which tells what is wrong.
            if run.len() > 1 && restore_together(database, batch, &run, &mut pacer)? {
                done.extend(group[0]..tried_until);
            }
        }
        if done.contains(&group[0]) {
            continue;
        }
        let outcome = match &batch[group[0]].head {
            Head::Cells(_) => {
                let cells: Vec<&Cell> =
                    group.iter().flat_map(|&at| cells_of(&batch[at].head)).collect();
                pacer.piece(|| updates::apply(database, &cells))?
            }
            head @ (Head::Remove(manifest)
            | Head::Retire(manifest, _)
            | Head::Insert(manifest)
            | Head::Reinstate(manifest)) => {
                if manifest.sliced {
                    // Unpacking it takes too long to do under the lock.
                    pacer.finish()?;
                }
                let record = &batch[group[0]];
                let (contents, folder) = (&Contents::unpack(record)?, record.folder);
                let rows = Rows { database, manifest, contents, folder };
                let outcome = match head {
                    Head::Remove(_) | Head::Retire(..) => rows.remove(&mut pacer, references)?,
                    _ => rows.insert(&mut pacer)?,
                };
                if manifest.sliced && outcome.is_ok() {
                    pacer.finish()?;
                    disk::remove(&folder.join(UNDER_WAY))?;
                }
                outcome
            }
            head @ (Head::Join(manifest, join) | Head::Split(manifest, join)) => {
                let Decoded { body, folder, .. } = &batch[group[0]];
                let contents = &rows::unpack(body)?;
                let joining = Joining { rows: Rows { database, manifest, contents, folder }, join };
                match head {
                    Head::Join(..) => joining.join(&mut pacer)?,
                    _ => joining.split(&mut pacer, references)?,
                }
            }
        };
        if let Err(error) = outcome {
            errors.extend(group.iter().map(|&at| (at, error.clone())));
        }
    }
    pacer.finish()
}

/// Returns the positions of those that went. The rest are tried singly, which tells what is wrong.
fn remove_small(
    database: &Database<'_>,
    references: &[Reference],
    batch: Batch<'_>,
    pacer: &mut Pacer<'_>,
) -> Result<HashSet<usize>> {
    let removals = batch.iter().enumerate().filter_map(|(at, record)| match &record.head {
        Head::Remove(manifest) => Some((at, manifest)),
        _ => None,
    });
    let unpacked = removals.map(|(at, manifest)| {
        rows::unpack(batch[at].body).map(|contents: Contents| (at, manifest, contents))
    });
    // Removing costs less than inserting, so some that will come back in slices can go whole.
    let mut small =
        unpacked.flatten().filter(|(.., contents)| contents.weight() <= TOGETHER_BYTES).peekable();
    let mut removed = HashSet::new();
    while small.peek().is_some() {
        let mut bytes = 0;
        let mut fits = |(.., contents): &(_, _, Contents)| {
            bytes += contents.weight();
            bytes <= TOGETHER_BYTES
        };
        let together: Vec<_> = std::iter::from_fn(|| small.next_if(&mut fits)).collect();
        let sessions = rows_of(database, batch, &together);
        if pacer.piece(|| removal::remove_together(&sessions, references))?.is_ok() {
            removed.extend(together.iter().map(|(at, ..)| *at));
        }
        // A second piece of this size would hold the lock for too long.
        pacer.finish()?;
    }
    Ok(removed)
}

/// The restores from `first` on that fit one hold of the lock together. None is passed over, as a
/// session keeps its parent only if that comes back before it.
fn small_restores(batch: Batch<'_>, first: usize) -> Vec<Unpacked<'_>> {
    let (mut run, mut bytes) = (Vec::<Unpacked<'_>>::new(), 0);
    for (at, record) in batch.iter().enumerate().skip(first) {
        let Head::Insert(manifest @ Manifest { sliced: false, .. }) = &record.head else { break };
        let Ok(contents) = Contents::unpack(record) else { break };
        bytes += contents.weight();
        let differs =
            |(.., other): &Unpacked<'_>| other.messages.columns != contents.messages.columns;
        if bytes > RESTORED_BYTES || contents.is_new() || run.first().is_some_and(differs) {
            break;
        }
        run.push((at, manifest, contents));
    }
    run
}

/// Returns whether they are back.
fn restore_together(
    database: &Database<'_>,
    batch: Batch<'_>,
    run: &[Unpacked<'_>],
    pacer: &mut Pacer<'_>,
) -> Result<bool> {
    // A piece of this size needs a hold of the lock to itself.
    pacer.finish()?;
    let outcome = pacer.piece(|| removal::insert_together(&rows_of(database, batch, run)))?;
    pacer.finish().map(|()| outcome.is_ok())
}

fn rows_of<'a>(
    database: &'a Database<'a>,
    batch: Batch<'a>,
    unpacked: &'a [Unpacked<'a>],
) -> Vec<Rows<'a>> {
    let rows = |(at, manifest, contents): &'a Unpacked<'a>| Rows {
        database,
        manifest,
        contents,
        folder: batch[*at].folder,
    };
    unpacked.iter().map(rows).collect()
}

fn cells_of(head: &Head) -> &[Cell] {
    match head {
        Head::Cells(cells) => cells,
        _ => &[],
    }
}

/// The batch in order, with renames that pass titles among themselves in one group.
fn groups(batch: Batch<'_>) -> Vec<Vec<usize>> {
    let titles = |at: usize| {
        cells_of(&batch[at].head)
            .iter()
            .filter(|cell| cell.is_title())
            .flat_map(|cell| [&cell.before, &cell.after])
            .filter_map(Value::as_str)
    };
    let mut users: HashMap<&str, Vec<usize>> = HashMap::new();
    for at in 0..batch.len() {
        titles(at).for_each(|title| users.entry(title).or_default().push(at));
    }
    let mut grouped = vec![false; batch.len()];
    let mut groups = Vec::new();
    for first in 0..batch.len() {
        let (mut group, mut waiting) = (Vec::new(), vec![first]);
        while let Some(at) = waiting.pop() {
            if !std::mem::replace(&mut grouped[at], true) {
                group.push(at);
                waiting.extend(titles(at).flat_map(|title| &users[title]));
            }
        }
        groups.extend((!group.is_empty()).then_some(group));
    }
    groups
}
