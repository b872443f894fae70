//! The terminal UI.

use crate::library::{Launch, Library};
use crate::session::{Error, Result};

pub fn browse(_library: Library, _query: &str) -> Result<Option<Launch>> {
    Err(Error::refused("the screen is not built yet").hint("use `librarian list`"))
}
