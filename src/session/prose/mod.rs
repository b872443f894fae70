//! Reads the prose of a message: its lines and sentences, and which of them say something.
//!
//! The rules go by shape where they can. What goes by words is in `vocabulary.rs`.

mod choice;
mod farewell;
mod lines;
mod pasted;
mod request;
pub mod vocabulary;

pub use choice::{chosen, takes_up};
pub use farewell::is_farewell;
pub use lines::{Line, LineKind, heading, join, lines, plain, sentences, with_fences};
pub use pasted::own_words;
pub use request::{is_section, pasted_plan, request, without_input};
pub use vocabulary::{is_assent, is_bare, is_closing};

/// The start of a text, ending with a whole line if it has one.
pub fn head(text: &str, bytes: usize) -> &str {
    if text.len() <= bytes {
        return text;
    }
    let start = &text[..text.floor_char_boundary(bytes)];
    start.rfind('\n').filter(|&end| end > bytes / 2).map_or(start, |end| &start[..end])
}

/// The rest of `text`, if it starts with `prefix` in any ASCII case.
pub fn after<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}
