//! Finds, resumes and tidies the sessions that AI agents leave behind.
//!
//! The command line is the interface; `docs/architecture.md` describes the layers below.

mod catalog;
mod cli;
mod disk;
mod handoff;
mod journal;
mod library;
mod plan;
mod search;
mod session;
mod store;
mod tui;

#[cfg(test)]
#[path = "../tests/it/support/hermes.rs"]
mod fixture;

pub use cli::run;
