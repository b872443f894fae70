//! Turns long text into rows of a given width, a screenful at a time.

mod chart;
mod conversation;
pub mod difference;
mod markdown;
mod pager;
mod passages;
mod rich;
mod sheet;
pub mod statistics;
mod table;

pub use conversation::{Conversation, Finder, Manner};
pub use pager::{Direction, Document, Motion, Pager};
pub use passages::Passages;
pub use rich::{Rich, TextRow};
pub use sheet::Sheet;
