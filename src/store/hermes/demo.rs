//! Builds the demo's store from the text in `assets/demo`, whose README gives the format.

mod library;
mod writer;

use std::path::Path;

use rusqlite::Connection;

use crate::session::{Error, Result, Time};

const SCHEMA: &str = include_str!("../../../assets/hermes/schema.sql");

/// Makes `home/state.db`, which must not exist yet. The same `now` gives the same rows.
pub fn build(home: &Path, now: Time) -> Result<()> {
    std::fs::create_dir_all(home).map_err(|cause| Error::file("create", home, &cause))?;
    let mut db = Connection::open(home.join("state.db"))?;
    db.pragma_update(None, "journal_mode", "WAL")?;
    let transaction = db.transaction()?;
    transaction.execute_batch(SCHEMA)?;
    writer::write(&transaction, &library::conversations()?, now)?;
    Ok(transaction.commit()?)
}
