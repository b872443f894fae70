//! Finds, resumes and tidies the sessions that AI agents leave behind.
//!
//! The command line is the interface; `docs/architecture.md` describes the layers below.

mod assist;
mod attach;
mod catalog;
mod cli;
mod compact;
mod config;
mod connect;
mod create;
mod disk;
mod doctor;
mod editor;
mod handoff;
mod journal;
mod library;
mod meaning;
mod one_shot;
mod panes;
mod panics;
mod past_queries;
mod plan;
mod project;
mod reopen;
mod resume;
mod search;
mod session;
mod sightings;
mod store;
mod system;
mod threads;
mod tidy;
mod tmux;
mod tui;
mod vault;

#[cfg(test)]
#[path = "../tests/it/support/hermes.rs"]
mod fixture;

pub use cli::run;
