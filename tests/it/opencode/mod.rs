//! OpenCode's store.

mod changing;
mod fixture;
mod reading;
mod samples;
