//! The plan in memory, and its JSON. Every later release must open what this one writes.
//!
//! Version 2 gave each row an id and a kind.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::session::{Action, Author, Change, Fingerprint, Kind, Order, RowId};

pub const VERSION: u32 = 2;

#[derive(Debug, Default)]
pub struct Plan {
    /// In the order in which they were staged. An edit may have asked for only some of them.
    pub changes: Vec<Change>,
    pub(super) notes: Notes,
    /// The rows that an edit did not ask for, counted by action.
    pub(super) unread: Vec<(Action, usize)>,
}

/// What a plan holds beside its rows.
#[derive(Debug, Default, Serialize)]
pub(super) struct Notes {
    /// The highest id that has been given out.
    last_row: RowId,
    /// What the last `commit --dry-run` showed.
    pub shown: Option<Shown>,
    /// What the last dry run of an undo, or of emptying the trash, showed.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub previews: BTreeMap<Preview, Fingerprint>,
    /// The newest commit at the time of that dry run of an undo.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undo_previewed_at: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shown {
    /// Of the changes.
    pub digest: Fingerprint,
    /// For each change in the order of a commit, its session's state if it was ready.
    pub states: Vec<Option<Fingerprint>>,
    /// The dry run forced its deletes.
    #[serde(default)]
    pub forced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Preview {
    Undo,
    EmptyTrash,
}

/// The file's rows in order, so that an edit can put them back.
#[derive(Default)]
pub struct Layout<'a>(Vec<Slot<'a>>);

enum Slot<'a> {
    Unread(&'a RawValue),
    Read(RowId, &'a RawValue),
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Written<'a> {
    Verbatim(&'a RawValue),
    Change(&'a Change),
}

impl Plan {
    pub fn take_out(&mut self, which: &dyn Fn(&Change) -> bool) -> Vec<Change> {
        self.changes.extract_if(.., |change| which(change)).collect()
    }

    /// Decodes the rows whose JSON `is_wanted` accepts, and only counts the others, which keeps
    /// staging one change quick in a long plan. `None` if a newer release wrote it.
    pub(super) fn decode<'t>(
        json: &'t str,
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> serde_json::Result<Option<(Self, Layout<'t>)>> {
        // `Notes` is spelt out, as a raw value cannot be borrowed beside a flattened field.
        #[derive(Deserialize)]
        struct File<'a> {
            version: u32,
            #[serde(borrow)]
            changes: Vec<&'a RawValue>,
            #[serde(default)]
            last_row: RowId,
            shown: Option<Shown>,
            #[serde(default)]
            previews: BTreeMap<Preview, Fingerprint>,
            undo_previewed_at: Option<i64>,
        }
        let File { version, changes, last_row, shown, previews, undo_previewed_at } =
            match serde_json::from_str(json) {
                Ok(file @ File { version: ..=VERSION, .. }) => file,
                Ok(_) => return Ok(None),
                Err(cause) => {
                    let versioned = serde_json::from_str::<Versioned>(json);
                    let is_newer = versioned.is_ok_and(|it| it.version > VERSION);
                    return if is_newer { Ok(None) } else { Err(cause) };
                }
            };
        let notes = Notes { last_row, shown, previews, undo_previewed_at };
        let mut plan = Self { notes, ..Self::default() };
        let (mut slots, mut ids) = (Vec::with_capacity(changes.len()), HashSet::new());
        for row in changes {
            let unread = action_name(row.get()).filter(|_| version > 1 && !is_wanted(row.get()));
            if let Some(name) = unread {
                match plan.unread.iter_mut().find(|(action, _)| action.name() == name) {
                    Some((_, count)) => *count += 1,
                    None => {
                        plan.unread.push((serde_json::from_str::<Change>(row.get())?.action, 1))
                    }
                }
                slots.push(Slot::Unread(row));
                continue;
            }
            let mut change: Change = serde_json::from_str(row.get())?;
            if version == 1 && (change.author != Author::User || change.keeper.is_some()) {
                change.kind = change.reason.as_deref().and_then(Kind::starting);
            }
            // A row that was written by hand may have no id, or another row's.
            let id = change.row.filter(|&id| id <= last_row && ids.insert(id));
            let id = id.unwrap_or_else(|| plan.notes.next_row());
            plan.changes.push(Change { row: Some(id), ..change });
            slots.push(Slot::Read(id, row));
        }
        Ok(Some((plan, Layout(slots))))
    }

    /// Each row keeps its place in `layout`, and new rows follow.
    pub(super) fn encode(&self, layout: &Layout<'_>) -> serde_json::Result<String> {
        #[derive(Serialize)]
        struct File<'a> {
            version: u32,
            changes: Vec<Written<'a>>,
            #[serde(flatten)]
            notes: &'a Notes,
        }
        let mut unplaced: HashMap<_, _> = self.changes.iter().map(|it| (it.row, it)).collect();
        let mut changes = Vec::with_capacity(layout.0.len());
        for slot in &layout.0 {
            changes.extend(match *slot {
                Slot::Unread(row) => Some(Written::Verbatim(row)),
                Slot::Read(id, row) => unplaced.remove(&Some(id)).map(|change| {
                    // Of a later release's change, only the name has been decoded.
                    let is_known = change.action.require_known().is_ok();
                    if is_known { Written::Change(change) } else { Written::Verbatim(row) }
                }),
            });
        }
        let added = self.changes.iter().filter(|change| unplaced.contains_key(&change.row));
        changes.extend(added.map(Written::Change));
        serde_json::to_string(&File { version: VERSION, changes, notes: &self.notes })
    }

    /// Appends the change as a new row, and returns it with its id.
    pub fn add(&mut self, change: Change) -> Change {
        let change = Change { row: Some(self.notes.next_row()), ..change };
        self.changes.push(change.clone());
        change
    }

    /// How many rows it has, read or not.
    pub fn size(&self) -> usize {
        self.changes.len() + self.unread.iter().map(|(_, count)| count).sum::<usize>()
    }

    /// In the order of a commit.
    pub fn ordered(mut self) -> Vec<Change> {
        self.changes.order_by_key(|change| change.action.order());
        self.changes
    }
}

impl Notes {
    pub fn next_row(&mut self) -> RowId {
        self.last_row = RowId(self.last_row.0.wrapping_add(1));
        self.last_row
    }
}

/// The action of a row in the form that we write. Within a string, these quotes would be escaped.
fn action_name(row: &str) -> Option<&str> {
    const FIELD: &str = r#""action":""#;
    static FINDER: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(FIELD));
    Some(row[FINDER.find(row.as_bytes())? + FIELD.len()..].split_once('"')?.0)
}
