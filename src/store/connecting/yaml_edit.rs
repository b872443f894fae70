//! Ways to add a command to a list in a YAML file, or take ours out, that leave every other byte.
//!
//! Only lines are looked at, so some of the edits are wrong. The caller parses each to choose.

use std::ops::Range;

use serde_json::{Value, json};

use super::syntax::line_ending;

/// Puts `{command: ...}` first in the list under these two keys, which are made if need be.
pub fn additions(source: &str, settings: &Value, keys: [&str; 2], command: &str) -> Vec<String> {
    let found = [settings.get(keys[0]), settings[keys[0]].get(keys[1])];
    let depth = found.iter().flatten().count();
    let missing = &keys[depth..];
    let item = format!("{{\"command\": {}}}", json!(command));
    let flow = match missing {
        [] => item,
        [event] => format!("\"{event}\": [ {item} ]"),
        [table, event, ..] => format!("\"{table}\": {{ \"{event}\": [ {item} ] }}"),
    };
    let in_flow = |at: usize| {
        let open = at + content(&source[at..])?;
        let rest = source[open..].strip_prefix(['{', '['])?;
        let comma = if rest.trim_start().starts_with(['}', ']']) { "" } else { ", " };
        Some([&source[..=open], &flow, comma, rest].concat())
    };
    let in_block = |at: usize, indent: usize| {
        let lines = missing.iter().map(|key| format!("{key}:"));
        let lines = lines.chain([format!("- command: {}", json!(command))]).enumerate();
        let lines: Vec<_> =
            lines.map(|(deep, line)| " ".repeat(indent + 2 * deep) + &line).collect();
        let (newline, (before, after)) = (line_ending(source), source.split_at(at));
        match before.is_empty() || before.ends_with('\n') {
            true => [before, &lines.join(newline), newline, after].concat(),
            false => [before, newline, &lines.join(newline)].concat(),
        }
    };
    let Some(key) = depth.checked_sub(1).map(|last| keys[last]) else {
        return in_flow(0).into_iter().chain([in_block(source.len(), 0)]).collect();
    };
    let mut edits = Vec::new();
    for key in places_of(source, key) {
        let line = line_at(source, key.start);
        let first_child = content(&source[line.end..]).map(|at| line_at(source, line.end + at));
        let indents = first_child.map(|child| indent(&source[child]));
        let indents = indents.into_iter().chain([indent(&source[line.clone()]) + 2]);
        edits.extend(in_flow(key.end));
        edits.extend(indents.map(|indent| in_block(line.end, indent)));
    }
    edits
}

/// Takes out an item that may be our hook: first with the keys that were made for it, then alone.
pub fn removals(source: &str, keys: [&str; 2]) -> Vec<String> {
    let mut edits = Vec::new();
    for key in places_of(source, "command") {
        let Some(item) =
            item_at(source, key.start).filter(|it| source[it.clone()].contains("hook"))
        else {
            continue;
        };
        let mut steps = vec![cut(source, item.clone())];
        let mut at = item.start;
        for key in keys.iter().rev() {
            let Some(text) = steps.last() else { break };
            let Some(empty) = empty_key(text, key, at) else { break };
            at = empty.start;
            steps.push(cut(text, empty));
        }
        edits.extend(steps.into_iter().rev());
    }
    edits
}

/// Each `key:`, with any quotation marks.
fn places_of<'a>(source: &'a str, key: &'a str) -> impl Iterator<Item = Range<usize>> {
    source.match_indices(key).filter_map(move |(at, _)| {
        let before = source[..at].trim_end_matches(['"', '\'']);
        let after =
            source[at + key.len()..].trim_start_matches(['"', '\'', ' ']).strip_prefix(':')?;
        let starts_word = before.is_empty() || before.ends_with([' ', '\n', '{', ',']);
        starts_word.then_some(before.len()..source.len() - after.len())
    })
}

/// The list's item whose first key is here: in braces, or on whole lines.
fn item_at(source: &str, at: usize) -> Option<Range<usize>> {
    let before = source[..at].trim_end();
    if before.ends_with('{') {
        let open = before.len() - 1;
        let mut json = serde_json::Deserializer::from_str(&source[open..]).into_iter::<Value>();
        let length = json.next()?.map_or(source[open..].find('}')? + 1, |_| json.byte_offset());
        return Some(open..open + length);
    }
    let first = line_at(source, at);
    let depth = indent(&source[first.clone()]);
    let is_within = |line: &&str| indent(line) > depth && content(line).is_some();
    let rest = source[first.end..].split_inclusive('\n').take_while(is_within);
    before.ends_with('-').then(|| first.start..first.end + rest.map(str::len).sum::<usize>())
}

/// The last such key before `end`, if it holds nothing, not even a comment, and may be ours.
fn empty_key(source: &str, key: &str, end: usize) -> Option<Range<usize>> {
    let key = places_of(source, key).take_while(|key| key.start < end).last()?;
    let line = line_at(source, key.start);
    let rest = &source[key.end..];
    if let Some(ours) = [" [  ]", " {  }"].iter().find(|ours| rest.starts_with(**ours)) {
        return Some(key.start..key.end + ours.len());
    }
    let next = source[line.end..].lines().next().unwrap_or_default();
    let is_bare = source[line.clone()].trim() == &source[key];
    (is_bare && indent(next) <= indent(&source[line.clone()])).then_some(line)
}

/// The text less whole lines, or less a part of a line with its comma.
fn cut(source: &str, gone: Range<usize>) -> String {
    let (before, after) = (&source[..gone.start], &source[gone.end..]);
    if after.is_empty() && !source.ends_with('\n') {
        return before.strip_suffix(line_ending(source)).unwrap_or(before).into();
    }
    match (after.strip_prefix(", ").or(after.strip_prefix(',')), before.strip_suffix(", ")) {
        (Some(after), _) => [before, after].concat(),
        (None, shorter) => [shorter.unwrap_or(before), after].concat(),
    }
}

/// With its line break.
fn line_at(source: &str, at: usize) -> Range<usize> {
    let start = source[..at].rfind('\n').map_or(0, |end| end + 1);
    start..source[at..].find('\n').map_or(source.len(), |end| at + end + 1)
}

/// Where the first thing is that is neither white space nor a comment.
fn content(text: &str) -> Option<usize> {
    let mut lines = text.split_inclusive('\n').map(str::trim_start);
    let found = lines.find(|line| !line.is_empty() && !line.starts_with('#'))?;
    Some(found.as_ptr().addr() - text.as_ptr().addr())
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}
