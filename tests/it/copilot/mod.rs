//! GitHub Copilot CLI.

mod changing;
pub mod fixture;
mod reading;
mod real;
