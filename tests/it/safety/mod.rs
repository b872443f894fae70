//! The promises of docs/safety.md: beside a writer, through faults, and on every schema.

mod crashes;
mod doctor;
mod emptying;
mod expiry;
mod faults;
mod formats;
mod limits;
mod liveness;
mod newer;
mod pins;
mod privacy;
mod real;
mod returning_ids;
mod rewrites;
mod schemas;
mod selecting;
pub mod stores;
mod windows;
mod writer;

use crate::support::faults::{COMMIT, UNDO};
