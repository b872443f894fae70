//! Shortens a message to a quotation. Sentences are chosen by their place, never by what they say,
//! and an ellipsis stands for each gap.

use crate::session::prose::{self, Line, LineKind, vocabulary};
use crate::session::secrets;
use crate::session::text;

/// Only this much of a message is quoted from.
const MESSAGE_BYTES: usize = 32 * 1024;
/// In columns, so that no one item of a list crowds out the rest.
const ITEM: usize = 200;
/// In bytes. A block of code this short is quoted with the line before it.
const CODE: usize = 160;

/// Which sentences are kept first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// The opening sentence.
    First,
    /// The last line, from its end: what is left to do, or still wrong, tends to be said there.
    Last,
    /// The rest of the first line.
    Edge,
    Numbered,
    /// The first sentence of a line that is not indented.
    Leading,
    Detail,
    /// A long block of code, which only leaves a gap.
    Never,
}

/// A message that may be quoted.
#[derive(Clone, Copy)]
pub struct Said<'a> {
    pub number: usize,
    /// Not masked.
    pub text: &'a str,
}

struct Sentence {
    text: String,
    rank: Rank,
    /// A heading, or another line that is nothing without what follows it.
    leads_on: bool,
    is_kept: bool,
}

/// The start of a message, without credentials. Masking comes first, as half a credential would
/// not be recognised.
pub fn masked(message: &str) -> String {
    prose::head(&secrets::mask(message).0, MESSAGE_BYTES).into()
}

/// A name or a command, masked and on one line.
pub fn brief(said: &str, columns: usize) -> String {
    text::excerpt(&secrets::mask(said).0, columns)
}

/// Of a reply, less its pleasantries. It is empty if there is nothing else.
pub fn reply(message: &str, columns: usize) -> String {
    let says_something =
        |it: &str| !prose::is_bare(it) && (it.ends_with(['?', '？']) || !vocabulary::presents(it));
    shorten(&masked(message), columns, says_something)
}

/// Of a text that is masked already.
pub fn gist(masked: &str, columns: usize) -> String {
    shorten(masked, columns, |_| true)
}

fn shorten(message: &str, columns: usize, is_wanted: impl Fn(&str) -> bool) -> String {
    let mut sentences = ranked(message, is_wanted);
    let width = |sentence: &Sentence| text::width(&sentence.text) + 1;
    let fits = sentences.iter().map(width).sum::<usize>() <= columns;
    let mut room = columns;
    let has_end = sentences.iter().any(|it| it.rank == Rank::Last);
    for rank in [Rank::First, Rank::Last, Rank::Edge, Rank::Numbered, Rank::Leading, Rank::Detail] {
        let mut of_rank: Vec<_> = sentences.iter_mut().filter(|it| it.rank == rank).collect();
        if rank == Rank::Last {
            of_rank.reverse();
        }
        for (at, sentence) in of_rank.into_iter().enumerate() {
            let most = match rank {
                _ if fits => columns,
                Rank::First if has_end => columns * 2 / 3,
                Rank::Last if at == 0 => room,
                Rank::First | Rank::Last | Rank::Edge => columns,
                Rank::Numbered | Rank::Leading | Rank::Detail | Rank::Never => ITEM.min(columns),
            };
            sentence.text = text::clip(&sentence.text, most.saturating_sub(1)).into_owned();
            let Some(rest) = room.checked_sub(width(sentence)) else { break };
            (room, sentence.is_kept) = (rest, true);
        }
    }
    for at in (1..sentences.len()).rev() {
        if sentences[at - 1].leads_on && !sentences[at].is_kept && at > 1 {
            sentences[at - 1].is_kept = false;
        }
    }
    if !sentences.iter().any(|sentence| sentence.is_kept) {
        return String::new();
    }
    let runs = sentences.chunk_by(|a, b| a.is_kept == b.is_kept);
    let parts = runs.flat_map(|run| match run[0].is_kept {
        true => run.iter().map(|sentence| sentence.text.as_str()).collect(),
        false => vec!["…"],
    });
    Vec::from_iter(parts).join(" ").replace("… …", "…").replace("。 ", "。")
}

fn ranked(message: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<Sentence> {
    let lines = prose::lines(message).filter(|line| line.kind != LineKind::Quote).map(|line| {
        // "**2. Glaze** (blue)" is an item, and "## 2. Glaze" is not two sentences.
        let unbolded = Line { raw: line.raw, ..Line::of(line.text.trim_start_matches('*')) };
        let line =
            if line.kind == LineKind::Plain && is_numbered(&unbolded) { unbolded } else { line };
        let is_whole = matches!(line.kind, LineKind::Heading | LineKind::Row);
        let all = if is_whole { vec![line.text] } else { sentences_of(line.text) };
        (line, all.into_iter().filter(|it| is_wanted(it)).collect::<Vec<_>>())
    });
    let lines: Vec<_> = lines.collect();
    let first =
        lines.iter().position(|(it, said)| it.kind != LineKind::Heading && !said.is_empty());
    let last = lines.iter().rposition(|(_, said)| !said.is_empty());
    let (mut sentences, mut end) = (Vec::new(), 0);
    for (at, (line, said)) in lines.iter().enumerate() {
        let start = line.raw.as_ptr().addr() - message.as_ptr().addr();
        sentences.extend(code(&message[end..start], sentences.last()));
        end = start + line.raw.len();
        let is_edge = at == 0 || Some(at) == first;
        for (place, sentence) in said.iter().enumerate() {
            let rank = match place {
                0 if Some(at) == first => Rank::First,
                _ if Some(at) == last && line.kind != LineKind::Row => Rank::Last,
                _ if is_edge => Rank::Edge,
                _ if line.kind == LineKind::Row || line.raw.starts_with([' ', '\t']) => {
                    Rank::Detail
                }
                0 if is_numbered(line) || is_lettered(line.text) => Rank::Numbered,
                0 => Rank::Leading,
                _ => Rank::Detail,
            };
            let words = text::one_line(&prose::plain(sentence));
            let is_open = !words.ends_with([':', '：', '!', '?', '.']) && !is_numbered(line);
            let text = match line.kind {
                LineKind::Item(Some(number)) if place == 0 => format!("{number}. {words}"),
                LineKind::Item(None) if place == 0 => format!("• {words}"),
                LineKind::Heading if is_open => words + ":",
                _ => words,
            };
            let leads_on = text.ends_with([':', '：']) && text.len() < 60 && !is_numbered(line);
            sentences.push(Sentence { text, rank, leads_on, is_kept: false });
        }
    }
    sentences.extend(code(&message[end..], sentences.last()));
    sentences
}

/// "B. Glaze" is one sentence.
fn sentences_of(line: &str) -> Vec<&str> {
    let mut sentences: Vec<_> = prose::sentences(line).collect();
    if let [_, second, ..] = sentences[..]
        && is_lettered(line)
    {
        let end = second.as_ptr().addr() - line.as_ptr().addr() + second.len();
        sentences.splice(..2, [&line[..end]]);
    }
    sentences
}

fn is_lettered(line: &str) -> bool {
    let mark = line.split_once(' ').map_or("", |(mark, _)| mark.trim_matches('*'));
    mark.strip_suffix('.').is_some_and(|letter| letter.chars().count() == 1)
}

/// The block of code in what lies between two lines of prose, if there is one.
fn code(between: &str, before: Option<&Sentence>) -> Option<Sentence> {
    let inside = between.split_once("```")?.1.split_once('\n')?.1;
    let inside = inside.split("```").next()?;
    let (text, rank) = match inside.len() <= CODE {
        true => (format!("`{}`", text::one_line(inside)), before.map_or(Rank::Edge, |it| it.rank)),
        false => (String::new(), Rank::Never),
    };
    Some(Sentence { text, rank: rank.max(Rank::Leading), leads_on: false, is_kept: false })
}

/// An item or a heading with a number.
pub fn is_numbered(line: &Line<'_>) -> bool {
    let kind = if line.kind == LineKind::Heading { Line::of(line.text).kind } else { line.kind };
    matches!(kind, LineKind::Item(Some(_)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_long_reply_keeps_its_ends_and_its_numbered_points() {
        let detail = "   - a detail that takes up a good deal of room\n".repeat(9);
        let message = format!(
            "Perfect! The kiln is mended.\n1. New wire\n{detail}2. New lid\n{detail}\nThe fan is untested."
        );
        let expected = "The kiln is mended. 1. New wire … 2. New lid … The fan is untested.";
        assert_eq!(reply(&message, 90), expected);
    }

    proptest! {
        #[test]
        fn a_quotation_is_one_inert_line(message in "(\\PC{0,9}|\n|\x1b|```|# |1\\. |- |:|\\. ){0,30}", columns in 0usize..80) {
            prop_assert!(!reply(&message, columns).contains(char::is_control));
        }
    }
}
