//! Hides credentials in what is written out or shown to a model.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;

use super::MASK;
use crate::session::text::uncoloured;

/// Where all is that may be a credential, in order and apart.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let found = super::candidates(text.as_bytes()).into_iter();
    super::merged(found.map(|it| whole(text, it.range)).collect())
}

/// With all of any character that it ends within.
pub(super) fn whole(text: &str, range: Range<usize>) -> Range<usize> {
    text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end)
}

/// The text with its credentials masked, and how many there were.
pub fn mask(text: &str) -> (Cow<'_, str>, usize) {
    let found = find(text);
    (replaced(text, &found), found.len())
}

/// With the mask in the place of each range.
pub(super) fn replaced<'t>(text: &'t str, ranges: &[Range<usize>]) -> Cow<'t, str> {
    if ranges.is_empty() {
        return text.into();
    }
    let (mut masked, mut end) = (String::with_capacity(text.len()), 0);
    for range in ranges {
        masked.extend([&text[end..range.start], MASK]);
        end = range.end;
    }
    (masked + &text[end..]).into()
}

/// Masks a text that may be JSON or coloured, as the escapes of either would hide a credential.
/// Returns the count.
pub fn mask_in_place(text: &mut String) -> usize {
    let json = text.starts_with(['{', '[']).then(|| serde_json::from_str(text).ok()).flatten();
    let plain = uncoloured(text);
    let (masked, count) = match json {
        Some(mut json) => {
            let count = mask_json(&mut json);
            (json.to_string().into(), count)
        }
        None => mask(&plain),
    };
    if count > 0 {
        *text = masked.into_owned();
    }
    count
}

/// Masks every string, and values whose names say that they are credentials. Returns the count.
pub fn mask_json(value: &mut Value) -> usize {
    let mut count = 0;
    match value {
        Value::String(text) => count += mask_in_place(text),
        Value::Array(items) => {
            count += items.iter_mut().map(mask_json).sum::<usize>();
            // The words of a command: a password is only known by the flag before it.
            let words: Option<Vec<_>> = items.iter().map(Value::as_str).collect();
            let line = words.unwrap_or_default().join(" ");
            for secret in find(&line).into_iter().map(|range| &line[range]) {
                let words = items.iter_mut().filter(|_| !secret.contains(MASK));
                for word in words {
                    if let Some(text) = word.as_str().filter(|text| text.contains(secret)) {
                        *word = text.replace(secret, MASK).into();
                        count += 1;
                    }
                }
            }
        }
        Value::Object(members) => {
            for (mut name, mut member) in std::mem::take(members) {
                count += mask_json(&mut member) + mask_in_place(&mut name);
                if is_named_secret(&name, &member) {
                    member = MASK.into();
                    count += 1;
                }
                members.insert(name, member);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
    count
}

fn is_named_secret(name: &str, value: &Value) -> bool {
    if !value.is_string() && !value.is_number() {
        return false;
    }
    let pair = format!("{name}: {value}");
    find(&pair).into_iter().any(|found| {
        // One that starts further in belongs to the value's own text, which is masked already.
        let lead = pair.get(name.len()..found.start).unwrap_or_default();
        !lead.is_empty() && lead.len() <= r#": "Bearer "#.len() && !pair[found].contains(MASK)
    })
}
