//! OpenCode's store.

mod changing;
pub mod fixture;
mod reading;
pub mod real;
pub mod samples;
