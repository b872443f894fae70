//! The demo's Hermes store.

mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::Connection;

use super::home::DEFAULT_PROFILE;
use super::{AGENT, DATABASE, Hermes};
use crate::session::{Environment, Result, Time};
use crate::store::demo::{Demo, text};
use crate::store::identity::id_of;
use crate::store::{Access, Store};

pub const DEMO: Demo = Demo { build, open };

const SCHEMA: &str = include_str!("../../../assets/hermes/schema.sql");
/// Ids are drawn for each set apart. Add sessions to the last, so that the others keep theirs.
const SETS: [&[&str]; 2] = [
    &[
        include_str!("../../../assets/demo/work.toml"),
        include_str!("../../../assets/demo/long.toml"),
        include_str!("../../../assets/demo/pricing.toml"),
        include_str!("../../../assets/demo/personal.toml"),
        include_str!("../../../assets/demo/clutter.toml"),
        include_str!("../../../assets/demo/jobs.toml"),
    ],
    &[include_str!("../../../assets/demo/hermes.toml")],
];

fn open(environment: &Environment, home: PathBuf) -> Arc<dyn Store> {
    let id = id_of(environment, AGENT.name, &home, Some(DEFAULT_PROFILE), None);
    let (database, environment) = (home.join(DATABASE), environment.clone());
    Arc::new(Hermes { id, home, database, access: Access::Current, environment })
}

fn build(home: &Path, now: Time) -> Result<()> {
    let mut db = Connection::open(home.join(DATABASE))?;
    db.pragma_update(None, "journal_mode", "WAL")?;
    let transaction = db.transaction()?;
    transaction.execute_batch(SCHEMA)?;
    for (seed, files) in (1..).zip(SETS) {
        writer::write(&transaction, &text::conversations(files)?, now, seed)?;
    }
    writer::count(&transaction)?;
    Ok(transaction.commit()?)
}
