//! Codex's store.

mod changing;
pub mod fixture;
mod forks;
mod reading;
pub mod real;
mod samples;
mod typed;
mod work;
