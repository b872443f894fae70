//! All that an agent's folder holds, and what it means for that to be as it was.
//!
//! Every row is as it was, and every file has its bytes, mode and time. The exceptions are folders
//! that were made and are empty again, and what [`Agent::may_remain`] and
//! [`Agent::keeps_metadata`] allow.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use rusqlite::types::ValueRef;

use super::Agent;

#[derive(Default, PartialEq)]
pub struct Snapshot {
    /// By path from the folder.
    entries: BTreeMap<String, Entry>,
    /// The rows of every database, sorted.
    rows: Vec<String>,
}

#[derive(Debug, PartialEq)]
enum Entry {
    Folder { mode: u32 },
    Database,
    Link(PathBuf),
    File { text: String, mode: u32, microseconds: i64 },
}

impl Snapshot {
    /// It also checks each database and its full-text indexes.
    pub fn of(folder: &Path) -> Self {
        let mut snapshot = Self::default();
        let paths: Vec<_> = walkdir::WalkDir::new(folder).min_depth(1).into_iter().collect();
        for path in paths.into_iter().map(|entry| entry.unwrap().into_path()) {
            let name = path.strip_prefix(folder).unwrap().to_str().unwrap().to_owned();
            if ["-wal", "-shm", "-journal"].iter().any(|ending| name.ends_with(ending)) {
                continue;
            }
            let found = path.symlink_metadata().unwrap();
            let entry = if found.is_dir() {
                Entry::Folder { mode: found.mode() }
            } else if found.is_symlink() {
                Entry::Link(path.read_link().unwrap())
            } else if name.ends_with(".db") || name.ends_with(".sqlite") {
                snapshot.rows.extend(rows(&Connection::open(&path).unwrap()));
                Entry::Database
            } else {
                let microseconds = found.mtime() * 1_000_000 + found.mtime_nsec() / 1000;
                Entry::File {
                    text: fs::read_to_string(&path).unwrap(),
                    mode: found.mode(),
                    microseconds,
                }
            };
            snapshot.entries.insert(name, entry);
        }
        snapshot.rows.sort();
        snapshot
    }

    /// How many rows and files hold this word.
    pub fn count(&self, word: &str) -> usize {
        let holds =
            |entry: &&Entry| matches!(entry, Entry::File { text, .. } if text.contains(word));
        self.entries.values().filter(holds).count()
            + self.rows.iter().filter(|row| row.contains(word)).count()
    }

    /// The hidden files that were not there before, as any temporary file of ours would be.
    pub fn strays(&self, before: &Self) -> Vec<&String> {
        let is_hidden = |name: &str| name.starts_with('.') || name.contains("/.");
        self.entries
            .keys()
            .filter(|name| is_hidden(name) && !before.entries.contains_key(*name))
            .collect()
    }

    #[track_caller]
    pub fn assert_as(&self, before: &Self, agent: &dyn Agent) {
        let only = |these: &[String], those: &[String]| -> Vec<String> {
            these.iter().filter(|row| those.binary_search(row).is_err()).take(5).cloned().collect()
        };
        assert!(
            self.rows == before.rows,
            "lost {:#?} and gained {:#?}",
            only(&before.rows, &self.rows),
            only(&self.rows, &before.rows)
        );
        for name in before.entries.keys().chain(self.entries.keys()).collect::<BTreeSet<_>>() {
            let (old, new) = (before.entries.get(name), self.entries.get(name));
            let may_remain = |added: &str| added.lines().all(|line| agent.may_remain(name, line));
            let is_as_it_was = match (old, new) {
                (None, Some(Entry::Folder { .. })) => true,
                (None, Some(Entry::File { text, .. })) => !text.is_empty() && may_remain(text),
                (
                    Some(Entry::File { text: old, mode, microseconds }),
                    Some(Entry::File { text, mode: new_mode, microseconds: new_time }),
                ) => {
                    text.strip_prefix(old).is_some_and(may_remain)
                        && ((mode, microseconds) == (new_mode, new_time)
                            || !agent.keeps_metadata(name))
                }
                _ => old == new,
            };
            assert!(
                is_as_it_was,
                "{name} was {:.2000} and is {:.2000}",
                format!("{old:?}"),
                format!("{new:?}")
            );
        }
    }
}

/// Every row, but for the insides of full-text indexes, which are checked instead.
fn rows(db: &Connection) -> Vec<String> {
    let names = |kind: &str| -> Vec<String> {
        let sql = "SELECT name FROM pragma_table_list
            WHERE schema = 'main' AND type = ? AND name NOT LIKE 'sqlite_%'";
        let mut select = db.prepare(sql).unwrap();
        select.query_map([kind], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    };
    for index in names("virtual") {
        let check = format!("INSERT INTO {index} ({index}, rank) VALUES ('integrity-check', 1)");
        assert_eq!(db.execute_batch(&check), Ok(()), "{index} is damaged");
    }
    let mut rows = Vec::new();
    for table in names("table") {
        let mut select = db.prepare(&format!("SELECT * FROM \"{table}\"")).unwrap();
        let width = select.column_count();
        let found = select.query_map([], |row| {
            let cells = (0..width).map(|at| match row.get_ref_unwrap(at) {
                ValueRef::Text(bytes) => format!("\"{}\"", bytes.escape_ascii()),
                other => format!("{other:?}"),
            });
            Ok(format!("{table}: {}", cells.collect::<Vec<_>>().join(" ")))
        });
        rows.extend(found.unwrap().map(Result::unwrap));
    }
    rows
}
