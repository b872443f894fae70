//! Adds and removes one part of a JSON file with comments, and leaves every other byte.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::syntax::{line_ending, strict, without_comments};

/// Where the value lies that these keys and indices lead to.
fn span(plain: &str, path: &[impl AsRef<str>]) -> Option<Range<usize>> {
    let value = path.iter().try_fold(plain.trim(), |outer, step| {
        let inner: &RawValue = if outer.starts_with('[') {
            let items: Vec<&RawValue> = serde_json::from_str(outer).ok()?;
            items.get(step.as_ref().parse::<usize>().ok()?)?
        } else {
            let members: HashMap<String, &RawValue> = serde_json::from_str(outer).ok()?;
            members.get(step.as_ref())?
        };
        Some(inner.get())
    })?;
    let start = value.as_ptr().addr() - plain.as_ptr().addr();
    Some(start..start + value.len())
}

/// Adds an item to the end of the list at `path`, and makes the list and its tables if need be.
pub fn append(source: &str, path: &[&str], item: &Value) -> Option<String> {
    let newline = line_ending(source);
    let source = match strict(source).trim() {
        "" if source.is_empty() || source.ends_with('\n') => {
            &format!("{source}{{{newline}}}{newline}")
        }
        "" => &format!("{source}{newline}{{{newline}}}"),
        _ => source,
    };
    let plain = strict(source);
    let mut depths = (0..=path.len()).rev();
    let (depth, outer) = depths.find_map(|depth| Some((depth, span(&plain, &path[..depth])?)))?;
    let (key, value) = match path[depth..].split_first() {
        None => (String::new(), item.clone()),
        Some((key, inner)) => {
            let value = inner.iter().rfold(json!([item]), |value, &key| json!({ key: value }));
            (format!("{}: ", json!(key)), value)
        }
    };
    let close = outer.end - 1;
    let (last, at) = (plain[..close].trim_end().len(), source[..close].trim_end().len());
    let pretty = format!("{key}{value:#}");
    let mut added = if source[outer.clone()].contains('\n') {
        let step = source.lines().map(indent_of).find(|it| !it.is_empty()).unwrap_or("  ");
        let indent = indent_of(source[..outer.start].rsplit('\n').next()?);
        let line = |line: &str| {
            let steps = step.repeat(1 + indent_of(line).len() / 2);
            format!("{newline}{indent}{steps}{}", line.trim_start())
        };
        pretty.lines().map(line).collect()
    } else {
        pretty.lines().map(str::trim_start).collect::<Vec<_>>().join(" ")
    };
    let has_last_comma = without_comments(source)[last..close].contains(',');
    added.extend(has_last_comma.then_some(','));
    let comma = if has_last_comma || last == outer.start + 1 { "" } else { "," };
    Some([source.get(..last)?, comma, source.get(last..at)?, &added, &source[at..]].concat())
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// The text less the value at `path`: first with all the lists and tables that were made for it,
/// then with fewer. Those that `append` makes keep white space inside; a user's `{}` has none.
pub fn removals(source: &str, path: &[String]) -> Vec<String> {
    let mut edits = Vec::from_iter(without(source, path));
    for depth in (1..path.len()).rev() {
        let Some(text) = edits.last() else { break };
        let inside =
            span(&strict(text), &path[..depth]).and_then(|it| text.get(it.start + 1..it.end - 1));
        if !inside.is_some_and(|inside| !inside.is_empty() && inside.trim().is_empty()) {
            break;
        }
        edits.extend(without(text, &path[..depth]));
    }
    edits.reverse();
    edits
}

/// The text less one member or item, and one comma.
pub fn without(source: &str, path: &[impl AsRef<str>]) -> Option<String> {
    let (plain, with_commas) = (strict(source), without_comments(source));
    let Range { mut start, end } = span(&plain, path)?;
    if plain[..start].trim_end().ends_with(':') {
        start = plain[..plain[..start].rfind('"')?].rfind('"')?;
    }
    let next = with_commas.len() - with_commas[end..].trim_start().len();
    let previous = with_commas[..start].trim_end().len().checked_sub(1)?;
    let comma = [next, previous].into_iter().find(|&at| with_commas[at..].starts_with(','));
    // The line break before it stays if a comment needs it for its end.
    let bare = source[..start].trim_end().len();
    let ends_line = source[end..].trim_start_matches(',').starts_with(['\r', '\n']);
    let gone = if bare == previous + 1 || ends_line { bare } else { start }..end;
    let kept = source.char_indices().filter(|(at, _)| !gone.contains(at) && Some(*at) != comma);
    Some(kept.map(|(_, character)| character).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_goes_with_one_comma_and_no_comment() {
        let cases = [
            (r#"{"t": {"x": {}}}"#, r#"{"t": {}}"#),
            (r#"{"t": {"x": 1, "a": "//\"é,]"}}"#, r#"{"t": { "a": "//\"é,]"}}"#),
            ("{\"x\": 0, \"t\": {\"a\": 1,\n  \"x\": [1,]\n}}", "{\"x\": 0, \"t\": {\"a\": 1\n}}"),
            ("{\"t\": {\"a\": 1, // é\n\"x\": 2 /* b */,}}", "{\"t\": {\"a\": 1, // é\n /* b */}}"),
        ];
        for (before, after) in cases {
            assert_eq!(without(before, &["t", "x"]).unwrap(), after);
        }
    }
}
