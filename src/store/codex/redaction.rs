//! Where Codex keeps a thread's text outside its own files and rows.

use super::{Codex, index};
use crate::store::secrets::{FileKind, SharedRows, Traces, paths_in};

pub fn traces(store: &Codex) -> Traces {
    let home = &store.home;
    let databases =
        paths_in(&store.databases).filter(|it| it.extension().is_some_and(|it| it == "sqlite"));
    // A copied home may still name the original's folder of databases.
    let is_own = store.contains(&store.databases) || store.id.is_in_own_home();
    let rows = databases.filter(|_| is_own).map(|database| SharedRows {
        database,
        column: "thread_id",
        prefixes: &[""],
    });
    // Forks, and the history that Codex draws its screen from, hold offsets into the rollouts.
    Traces {
        rows: rows.collect(),
        database_folder: Some(store.databases.clone()),
        keeps_offsets: true,
        ..Traces::default()
    }
    .file(home.join("history.jsonl"), FileKind::Owned("session_id"))
    .file(home.join(index::FILE), FileKind::Owned("id"))
    .folder(&home.join("log"), FileKind::Mixed)
    .folder(&home.join("shell_snapshots"), FileKind::Foreign)
    .folder(&home.join("memories"), FileKind::Foreign)
    .file(home.join(super::CONFIG), FileKind::Foreign)
}
