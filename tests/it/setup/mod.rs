//! The configuration, completions and the commands in the docs.

mod config;
mod docs;
mod shells;
