//! OpenCode's store.

mod changing;
pub mod fixture;
pub mod fixture_two;
mod large;
mod reading;
pub mod real;
pub mod samples;
mod two;
mod upgrading;
mod work;
