//! A message as lines and sentences, without its code blocks.

const ABBREVIATIONS: [&str; 11] =
    ["e.g", "i.e", "eg", "vs", "etc", "approx", "Dr", "Mr", "Ms", "z.B", "bzw"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    Plain,
    /// Marked with `#`, or bold from end to end.
    Heading,
    /// Of a list, with its number if it has one.
    Item(Option<usize>),
    Quote,
    /// A row of a table.
    Row,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line<'a> {
    pub kind: LineKind,
    /// Trimmed, and without the marker of its kind.
    pub text: &'a str,
    /// As it stands in the message.
    pub raw: &'a str,
}

impl<'a> Line<'a> {
    pub fn of(raw: &'a str) -> Self {
        // Claude Code keeps the backslash with which a user breaks a line.
        let line = raw.trim().trim_end_matches('\\').trim_end();
        let digits = line.bytes().take_while(u8::is_ascii_digit).count();
        let numbered = [". ", ") ", "、"].iter().find_map(|mark| line[digits..].strip_prefix(mark));
        let bold = line.strip_prefix("**").and_then(|rest| rest.strip_suffix("**"));
        let (kind, text) = match (numbered, bold, line.split_once(' ')) {
            (Some(rest), ..) if (1..3).contains(&digits) => {
                (LineKind::Item(line[..digits].parse().ok()), rest)
            }
            (_, Some(bold), _) if !bold.contains("**") && !bold.ends_with(['.', '。']) => {
                (LineKind::Heading, bold)
            }
            (.., Some(("-" | "*" | "+" | "•", rest))) => (LineKind::Item(None), rest),
            (.., Some((marks, rest))) if marks.bytes().all(|b| b == b'#') => {
                (LineKind::Heading, rest)
            }
            _ if line.starts_with('>') => (LineKind::Quote, &line[1..]),
            _ if line.starts_with('|') => (LineKind::Row, line),
            _ => (LineKind::Plain, line),
        };
        Self { kind, text: text.trim(), raw }
    }

    /// Whether it ends with a colon, and so leads to what follows.
    pub fn introduces(&self) -> bool {
        self.text.trim_end_matches('*').ends_with([':', '：'])
    }
}

/// Each line as it stands, and whether it belongs to a code block.
pub fn with_fences(text: &str) -> impl Iterator<Item = (&str, bool)> {
    let mut open: Option<&str> = None;
    text.lines().map(move |raw| {
        let line = raw.trim();
        let rest = line.trim_start_matches(if line.starts_with('~') { '~' } else { '`' });
        let fence = Some(&line[..line.len() - rest.len()]).filter(|fence| fence.len() >= 3);
        match (open, fence) {
            (Some(opening), Some(fence)) if fence.starts_with(opening) => open = None,
            (None, Some(fence)) if !rest.contains("```") => open = Some(fence),
            (None, _) => return (raw, false),
            (Some(_), _) => {}
        }
        (raw, true)
    })
}

/// The lines outside code blocks that hold a letter or a digit.
pub fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let outside = with_fences(text).filter(|(_, is_code)| !is_code);
    outside.map(|(raw, _)| Line::of(raw)).filter(|line| line.text.contains(char::is_alphanumeric))
}

/// The heading with which a document starts.
pub fn heading(text: &str) -> Option<&str> {
    lines(text).next().filter(|line| line.kind == LineKind::Heading).map(|line| line.text)
}

/// The sentences of one line. Unicode's own rule would not split before a small letter, which is
/// how many people type.
pub fn sentences(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = line;
    let split = std::iter::from_fn(move || {
        let sentence;
        (sentence, rest) = rest.split_at(sentence_end(rest));
        (!sentence.is_empty()).then(|| sentence.trim())
    });
    split.filter(|sentence| sentence.contains(char::is_alphanumeric))
}

fn sentence_end(text: &str) -> usize {
    let (mut in_code, mut in_quotes) = (false, false);
    for (at, c) in text.char_indices() {
        let end = at + c.len_utf8();
        match c {
            '`' => in_code = !in_code && text[end..].contains('`'),
            _ if in_code => {}
            // A quotation that ends with its stop ends the sentence.
            '"' if in_quotes
                && text[..at].ends_with(['.', '!', '?'])
                && starts_anew(&text[end..]) =>
            {
                return end;
            }
            '"' => in_quotes = !in_quotes && text[end..].contains('"'),
            _ if in_quotes => {}
            '。' | '！' | '？' => return end,
            '.' | '!' | '?' => {
                let rest = text[end..].strip_prefix("**").unwrap_or(&text[end..]);
                let word = || text[..at].rsplit([' ', '(']).next().unwrap_or_default();
                if rest.starts_with(' ') && !ABBREVIATIONS.contains(&word()) {
                    return text.len() - rest.len();
                }
            }
            _ => {}
        }
    }
    text.len()
}

fn starts_anew(rest: &str) -> bool {
    rest.starts_with(' ') && rest.trim_start().starts_with(char::is_uppercase)
}

/// Adds sentences from one line to a text that runs on, with a stop where the line before had none.
pub fn join<'a>(text: &mut String, kind: LineKind, sentences: impl Iterator<Item = &'a str>) {
    for (at, sentence) in sentences.enumerate() {
        let is_open = at == 0 && text.ends_with(|c: char| c.is_alphanumeric() || "`)".contains(c));
        match kind {
            LineKind::Item(_) if is_open => text.push(';'),
            // Otherwise the line was only wrapped.
            _ if is_open && !sentence.starts_with(char::is_lowercase) => text.push('.'),
            _ => {}
        }
        text.extend([if text.is_empty() { "" } else { " " }, &plain(sentence)]);
    }
}

/// Without bold, and with each link as its text.
pub fn plain(text: &str) -> String {
    let (mut kept, mut rest) = (String::with_capacity(text.len()), text);
    while let Some((before, after)) = rest.split_once("](")
        && let Some((before, name)) = before.rsplit_once('[')
        && let Some((_, after)) = after.split_once(')')
    {
        kept.extend([before, name]);
        rest = after;
    }
    kept += rest;
    if kept.contains("**") { kept.replace("**", "") } else { kept }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_block_ends_only_at_a_fence_like_its_first() {
        let text = "# Kiln\n````md\n```\ninside\n```\n````\n2) Glaze\\\n---\n> why\n```a``` stays";
        let found: Vec<_> = lines(text).map(|line| (line.kind, line.text)).collect();
        let expected = [
            (LineKind::Heading, "Kiln"),
            (LineKind::Item(Some(2)), "Glaze"),
            (LineKind::Quote, "why"),
            (LineKind::Plain, "```a``` stays"),
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_sentence_ends_outside_code_and_abbreviations() {
        let found: Vec<_> =
            sentences("**Run `a. b`, e.g. now.** then v1.2 ships? 好。行").collect();
        assert_eq!(found, ["**Run `a. b`, e.g. now.**", "then v1.2 ships?", "好。", "行"]);
    }
}
