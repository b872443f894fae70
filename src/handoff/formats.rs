//! The formats that an export can be written in.

use super::export::Export;
use super::{html, jsonl, markdown};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Markdown,
    Jsonl,
    Html,
}

impl Format {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Markdown => "md",
            Self::Jsonl => "jsonl",
            Self::Html => "html",
        }
    }

    /// No message's own text can make such a line.
    pub fn starts_message(self, line: &str) -> bool {
        match self {
            Self::Markdown => markdown::is_message_heading(line),
            Self::Jsonl => line.starts_with(jsonl::MESSAGE_START),
            Self::Html => line.starts_with(html::MESSAGE_START),
        }
    }
}

impl Export<'_> {
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Markdown => markdown::render(self),
            Format::Jsonl => jsonl::render(self),
            Format::Html => html::render(self),
        }
    }
}
