//! The listed model that is nearest to the one asked for.

use std::cmp::Reverse;

use crate::session::{Error, Order, Result, text};

const SUGGESTED: usize = 5;
/// A number this long is a date, not part of a version.
const DATE_DIGITS: usize = 4;

/// A model's name taken apart: `claude-opus-4-7` is version 4.7 of the family `claude opus`.
#[derive(Default)]
struct Name {
    vendor: Option<String>,
    family: Vec<String>,
    version: Vec<u64>,
    date: Vec<u64>,
}

impl Name {
    fn of(slug: &str) -> Self {
        let slug = slug.to_lowercase();
        let (vendor, rest) = slug.rsplit_once('/').map_or((None, &*slug), |(v, r)| (Some(v), r));
        let mut name = Self { vendor: vendor.map(Into::into), ..Self::default() };
        for part in rest.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty()) {
            // `qwen3` is a word and a version. `70b` and `4o` are words.
            let (word, digits) =
                part.split_at(part.trim_end_matches(|c: char| c.is_ascii_digit()).len());
            name.family.extend((!word.is_empty()).then(|| word.to_owned()));
            let is_date = digits.len() >= DATE_DIGITS || !name.date.is_empty();
            let numbers = if is_date { &mut name.date } else { &mut name.version };
            numbers.extend(digits.parse::<u64>().ok());
        }
        name
    }

    fn is_related_to(&self, other: &Self) -> bool {
        self.family == other.family
            && !self.version.is_empty()
            && !other.version.is_empty()
            && self.vendor.as_ref().zip(other.vendor.as_ref()).is_none_or(|(a, b)| a == b)
    }

    /// Less is nearer. Below the first place that differs, the side that faces us is the near one.
    fn distance_to(&self, other: &Self) -> [i128; 3] {
        let mut side = std::cmp::Ordering::Equal;
        [0, 1, 2].map(|at| {
            let [ours, theirs] =
                [self, other].map(|name| i128::from(*name.version.get(at).unwrap_or(&0)));
            let distance = if side.is_eq() { (theirs - ours).abs() } else { theirs * side as i128 };
            side = side.then(theirs.cmp(&ours));
            distance
        })
    }
}

/// `wanted` if it is listed, else the nearest version of its family.
pub fn nearest<'a>(wanted: &str, listed: &'a [String]) -> Result<&'a str> {
    if let Some(same) = listed.iter().find(|slug| *slug == wanted) {
        return Ok(same);
    }
    let name = Name::of(wanted);
    let related = listed
        .iter()
        .map(|slug| (slug, Name::of(slug)))
        .filter(|(slug, other)| slug.eq_ignore_ascii_case(wanted) || name.is_related_to(other));
    let best = related.min_by_key(|(_, other)| {
        (name.distance_to(other), Reverse(other.version.clone()), Reverse(other.date.clone()))
    });
    best.map(|(slug, _)| slug.as_str()).ok_or_else(|| {
        let mut alike: Vec<&str> = listed.iter().map(String::as_str).collect();
        alike.order_by_key(|slug| strsim::levenshtein(slug, wanted));
        alike.truncate(SUGGESTED);
        let wanted = text::quoted(wanted);
        Error::refused(format!("the provider lists neither {wanted} nor another version of it"))
            .hint(format!("--model with one that it lists, such as {}", alike.join(", ")))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_version_may_differ() {
        let listed = [
            "gpt-5.2",
            "gpt-5.4",
            "gpt-5.5-mini",
            "gpt-4.1",
            "anthropic/claude-opus-4.1",
            "anthropic/claude-opus-4.6",
            "claude-sonnet-4-7-20260101",
            "llama-3.1-8b",
            "qwen3-coder",
        ]
        .map(String::from);
        for (wanted, expected) in [
            ("gpt-5.2", Some("gpt-5.2")),
            ("gpt-5.5", Some("gpt-5.4")),
            ("gpt-5.3", Some("gpt-5.4")),
            ("gpt-6", Some("gpt-5.4")),
            ("claude-opus-4-7", Some("anthropic/claude-opus-4.6")),
            ("claude-sonnet-4.5", Some("claude-sonnet-4-7-20260101")),
            ("qwen4-coder", Some("qwen3-coder")),
            ("other/claude-opus-4.7", None),
            ("llama-3.1-70b", None),
            ("gpt", None),
        ] {
            assert_eq!(nearest(wanted, &listed).ok(), expected, "{wanted}");
        }
    }
}
