//! Makes untrusted text fit to show: no control codes, and whole characters in a given width.

use std::borrow::Cow;

use serde_json::Value;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// Control codes, and the marks that reorder a line.
fn is_unsafe(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Keeps line breaks and tabs, and shows every other control code as a visible sign.
pub fn inert(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let visible = |c: char| match c {
        '\0'..='\x1f' if is_unsafe(c) => {
            char::from_u32(0x2400 + u32::from(c)).unwrap_or('\u{fffd}')
        }
        _ if is_unsafe(c) => '\u{fffd}',
        _ => c,
    };
    Cow::Owned(text.replace("\r\n", "\n").chars().map(visible).collect())
}

/// Without the escape sequences that colour a program's output.
pub fn uncoloured(text: &str) -> Cow<'_, str> {
    let Some((first, rest)) = text.split_once("\x1b[") else { return text.into() };
    let mut plain = first.to_owned();
    for part in rest.split("\x1b[") {
        match part.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').strip_prefix('m') {
            Some(after) => plain += after,
            None => plain.extend(["\x1b[", part]),
        }
    }
    plain.into()
}

/// JSON text with the unsafe characters that JSON itself allows written as escapes.
pub fn inert_json(json: &str) -> Cow<'_, str> {
    if !json.contains(is_unsafe) {
        return Cow::Borrowed(json);
    }
    let escaped =
        |c: char| if is_unsafe(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    Cow::Owned(json.chars().map(escaped).collect())
}

/// Inert, with each run of white space as one space.
pub fn one_line(text: &str) -> String {
    inert(&text.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned()
}

/// Whether each byte takes one column, which spares finding its graphemes.
fn is_plain(text: &str) -> bool {
    text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
}

/// Columns on a terminal.
pub fn width(text: &str) -> usize {
    if is_plain(text) {
        return text.len();
    }
    text.graphemes(true).map(UnicodeWidthStr::width).sum()
}

/// At most `columns` wide, ending in an ellipsis if it was cut.
pub fn clip(text: &str, columns: usize) -> Cow<'_, str> {
    if text.len() <= columns && is_plain(text) {
        return Cow::Borrowed(text);
    }
    if columns > 0 && text.get(..columns.saturating_add(2)).is_some_and(is_plain) {
        return Cow::Owned(format!("{}…", text[..columns - 1].trim_end()));
    }
    let (mut used, mut fitting) = (0, 0);
    for (start, grapheme) in text.grapheme_indices(true) {
        used += grapheme.width();
        if used > columns {
            let mark = if columns == 0 { "" } else { "…" };
            return Cow::Owned(format!("{}{mark}", text[..fitting].trim_end()));
        }
        if used < columns {
            fitting = start + grapheme.len();
        }
    }
    Cow::Borrowed(text)
}

/// One inert line of at most `columns`, however long the text is.
pub fn excerpt(text: &str, columns: usize) -> String {
    let enough = text.floor_char_boundary(columns.saturating_mul(32));
    clip(&one_line(&text[..enough]), columns).into_owned()
}

/// As [`excerpt`], but it keeps the last part of a path if there is room: "Reposit…/cli".
pub fn clip_path(path: &str, columns: usize) -> String {
    match path.rsplit_once('/') {
        Some((above, last)) if !above.is_empty() && width(last) + 4 <= columns => {
            format!("{}/{}", excerpt(above, columns - width(last) - 1), one_line(last))
        }
        _ => excerpt(path, columns),
    }
}

/// The last part of a path from any system.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or(path)
}

/// One inert line of exactly `columns`.
pub fn cell(text: &str, columns: usize) -> String {
    let mut line = excerpt(text, columns);
    line.extend(std::iter::repeat_n(' ', columns.saturating_sub(width(&line))));
    line
}

/// In quotation marks and short enough for a sentence.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", excerpt(text, 60))
}

/// Every string among the values of a JSON document.
pub fn strings_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        Value::Object(members) => members.values().flat_map(strings_in).collect(),
        _ => Vec::new(),
    }
}

/// The items of a JSON list, or any other value alone.
pub fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn escape_sequences_become_visible() {
        assert_eq!(inert("a\x1b[2J\r\nb\u{9b}\u{202e}"), "a␛[2J\nb\u{fffd}\u{fffd}");
    }

    #[test]
    fn wide_characters_are_never_cut_in_two() {
        assert_eq!(cell("数据库迁移", 6), "数据… ");
        assert_eq!(cell("🇵🇹 trip", 7), "🇵🇹 trip");
    }

    proptest! {
        #[test]
        fn a_cell_is_inert_and_never_too_wide(text in any::<String>(), columns in 0usize..40) {
            let line = excerpt(&text, columns);
            prop_assert!(width(&line) <= columns);
            prop_assert!(!line.contains(char::is_control));
        }
    }
}
