//! Hermes's unified runtime, the default from 0.23.

mod bad_input;
mod deleting;
mod holding_back;
mod other_changes;
pub mod store;
