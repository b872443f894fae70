//! The one place that runs a diff. `similar`'s own shortcuts compile all its algorithms anew for
//! each type that they are called with, which adds a megabyte to the program.

use std::time::{Duration, Instant};

use similar::DiffOp;
use similar::algorithms::{Capture, Compact, Replace, myers};

/// What turns `old` into `new`. Once `patience` has run out, the edits are correct but coarser.
pub fn edits(old: &[&str], new: &[&str], patience: Option<Duration>) -> Vec<DiffOp> {
    let mut found = Compact::new(Replace::new(Capture::new()), old, new);
    let deadline = patience.map(|patience| Instant::now() + patience);
    let Ok(()) = myers::diff_deadline(&mut found, old, 0..old.len(), new, 0..new.len(), deadline);
    found.into_inner().into_inner().into_ops()
}
