//! The rows of a new session: a parked one, or a fork.

use super::Database;
use super::contents::Contents;
use crate::session::{Change, Error, Result};

/// The rows that carry out a park or a fork, and what the dry run should say of them.
pub fn rows(_database: &Database<'_>, change: &Change) -> Result<(Contents, Vec<String>)> {
    Err(Error::refused(format!("Hermes has no way to {}", change.action.name())))
}
