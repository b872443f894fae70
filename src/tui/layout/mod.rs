//! Turns long text into rows of a given width, a screenful at a time.

mod conversation;
mod markdown;
mod pager;
mod passages;
mod rich;
mod sheet;
mod table;

pub use conversation::{Conversation, Finder, Manner};
pub use pager::{Direction, Document, Motion, Pager};
pub use passages::Passages;
pub use rich::{Rich, TextRow};
pub use sheet::Sheet;
