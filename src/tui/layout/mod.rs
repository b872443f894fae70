//! Turns long text into rows of a given width, a screenful at a time.

mod call;
mod changes;
mod chart;
mod conversation;
pub mod difference;
mod finder;
mod markdown;
mod pager;
mod passages;
mod rich;
mod sheet;
pub mod statistics;
mod syntax;
mod table;

pub use changes::{ChangeLine, Columns, particulars};
pub use conversation::{Calls, Conversation, Manner};
pub use finder::Finder;
pub use markdown::code_blocks;
pub use pager::{Direction, Document, Motion, Pager};
pub use passages::{Part, Passages};
pub use rich::{Rich, TextRow};
pub use sheet::Sheet;
pub use syntax::Highlighter;
