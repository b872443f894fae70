//! Codex's store.

mod changing;
mod fixture;
mod forks;
mod reading;
mod real;
mod samples;
