//! One line of editable text.

use crossterm::event::{Event, KeyEvent};
use tui_input::backend::crossterm::to_input_request;
use tui_input::{Input, InputRequest};
use unicode_segmentation::UnicodeSegmentation;

use crate::session::text;

/// Far more than any query or title, and little enough that a stray paste costs nothing.
const LONGEST: usize = 1_000;

pub struct Field(Input);

impl Field {
    pub fn new(text: &str) -> Self {
        Self(text.into())
    }

    /// With a star for each character.
    pub fn hidden(&self) -> Self {
        Self::new(&"*".repeat(self.text().chars().count()))
    }

    pub fn text(&self) -> &str {
        self.0.value()
    }

    /// Whether the key is one that edits text or moves within it.
    pub fn takes(key: KeyEvent) -> bool {
        to_input_request(&Event::Key(key)).is_some()
    }

    pub fn press(&mut self, key: KeyEvent) {
        if let Some(request) = to_input_request(&Event::Key(key)) {
            self.0.handle(request);
        }
    }

    pub fn paste(&mut self, pasted: &str) {
        let pasted = pasted.trim_matches(['\r', '\n']).replace("\r\n", " ");
        for character in pasted.chars().take(LONGEST) {
            self.0.handle(InputRequest::InsertChar(match character {
                '\r' | '\n' | '\t' => ' ',
                other => other,
            }));
        }
    }

    fn around_cursor(&self) -> (&str, &str) {
        self.text().split_at(self.text().chars().take(self.0.cursor()).map(char::len_utf8).sum())
    }

    /// From the last space to the cursor.
    pub fn word(&self) -> &str {
        self.around_cursor().0.rsplit(' ').next().unwrap_or_default()
    }

    /// Puts `text` in place of so many characters before the cursor.
    pub fn replace_before(&mut self, characters: usize, text: &str) {
        let (before, after) = self.around_cursor();
        let kept = self.0.cursor().saturating_sub(characters);
        let before: String = before.chars().take(kept).chain(text.chars()).collect();
        self.0 = Input::new(format!("{before}{after}")).with_cursor(before.chars().count());
    }

    /// The inert text from which the cursor is within `columns`, and the cursor's column in it.
    pub fn window(&self, columns: usize) -> (String, usize) {
        let shown = |text: &str| text::inert(text).replace(['\n', '\t'], " ");
        let (before, after) = self.around_cursor();
        let before = shown(before);
        let (mut start, mut column) = (before.len(), 0);
        for (at, grapheme) in before.grapheme_indices(true).rev() {
            if column + text::width(grapheme) >= columns {
                break;
            }
            (start, column) = (at, column + text::width(grapheme));
        }
        (format!("{}{}", &before[start..], shown(after)), column)
    }
}

#[cfg(test)]
mod tests {
    use crossterm::event::KeyCode::{Backspace, Char, Delete, Left};

    use super::*;

    #[test]
    fn pasted_text_is_edited_by_whole_characters() {
        let mut field = Field::new("");
        field.paste("“9\u{202f}am”\ne\u{301}👨‍👩‍👧\n");
        for key in [Left, Left, Char('x'), Delete, Left, Left, Left, Left, Left, Backspace] {
            field.press(key.into());
        }
        assert_eq!(field.text(), "“9am” x👨‍👩‍👧");
    }

    #[test]
    fn the_cursor_stays_in_view_and_no_character_is_cut_in_two() {
        assert_eq!(Field::new("a한글한글").window(6), ("한글".to_owned(), 4));
    }
}
