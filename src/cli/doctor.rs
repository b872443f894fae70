//! `doctor`.

use clap::Subcommand;

use super::{Context, Exit};
use crate::session::Result;

#[derive(Subcommand)]
pub enum Command {}

pub fn run(_context: &Context, command: Command) -> Result<Exit> {
    match command {}
}
