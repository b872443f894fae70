//! Turns long text into rows of a given width, a screenful at a time.

mod conversation;
mod markdown;
mod pager;
mod rich;
mod sheet;

pub use conversation::{Conversation, Finder, Manner, Passages};
pub use pager::{Direction, Document, Motion, Pager};
pub use rich::{Rich, TextRow};
pub use sheet::Sheet;
