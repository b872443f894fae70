//! What makes two words count as one in a ranked search: a stem, or being part of an identifier.

use std::ops::Range;

use rust_stemmers::{Algorithm, Stemmer};

const SHORTEST_STEM: usize = 3;
/// A longer run of letters and digits is data, such as a key or base64.
const LONGEST_IDENTIFIER: usize = 64;

/// The English stem of a folded word. It is `None` for a word that only matches as it is written.
pub fn stem(word: &str) -> Option<String> {
    if word.len() < SHORTEST_STEM || !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return None;
    }
    let stem = Stemmer::create(Algorithm::English).stem(word);
    // Snowball keeps "decision" apart from "decide", and people ask for one to find the other.
    let stem = if stem == "decis" { "decid".into() } else { stem.into_owned() };
    (stem.len() >= SHORTEST_STEM && word.starts_with(start(&stem))).then_some(stem)
}

/// What every word with this stem starts with: "retri" is also the stem of "retry".
pub fn start(stem: &str) -> &str {
    let may_differ = stem.len() > 4 || stem.ends_with(['e', 'i']);
    if may_differ { &stem[..stem.len() - 1] } else { stem }
}

pub fn has_stem(word: &str, wanted: &str) -> bool {
    word.starts_with(start(wanted)) && stem(word).as_deref() == Some(wanted)
}

/// The bytes of each part of every `camelCase` identifier in the text.
pub fn identifier_parts(text: &str) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let has_hump =
        |(before, byte): (&u8, &u8)| before.is_ascii_alphanumeric() & byte.is_ascii_uppercase();
    // With no early exit the compiler tests many bytes at once, and most texts end here.
    if !bytes.iter().zip(bytes.iter().skip(1)).fold(false, |any, pair| any | has_hump(pair)) {
        return Vec::new();
    }
    let (mut parts, mut start) = (Vec::new(), 0);
    for word in bytes.split(|byte| !byte.is_ascii_alphanumeric()) {
        let starts_part = |&at: &usize| {
            word[at].is_ascii_uppercase()
                && (!word[at - 1].is_ascii_uppercase()
                    || word.get(at + 1).is_some_and(u8::is_ascii_lowercase))
        };
        let cuts = (1..word.len()).filter(starts_part);
        let count = cuts.clone().count() + 1;
        if count > 1 && (3 * count..=LONGEST_IDENTIFIER).contains(&word.len()) {
            let all = [0].into_iter().chain(cuts.clone()).zip(cuts.chain([word.len()]));
            parts.extend(
                all.map(|(from, to)| start + from..start + to).filter(|part| part.len() > 1),
            );
        }
        start += word.len() + 1;
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_forms_of_a_word_share_a_stem() {
        for forms in ["retry retries retrying", "use using used", "decide decided decisions"] {
            let stems: Vec<_> = forms.split(' ').map(|word| stem(word).unwrap()).collect();
            assert!(forms.split(' ').all(|word| stems.iter().all(|stem| has_stem(word, stem))));
        }
        assert!(!has_stem("retrieve", &stem("retry").unwrap()));
        assert_eq!([stem("utf8"), stem("db"), stem("привет")], [None, None, None]);
    }

    #[test]
    fn identifiers_are_split_unless_their_parts_are_too_short() {
        let text = "é getHTTPResponse(URLs, dGhpcyBpcyBhIHRlc3Q, NASA) S3AInputStream";
        let parts: Vec<_> = identifier_parts(text).into_iter().map(|part| &text[part]).collect();
        assert_eq!(parts, ["get", "HTTP", "Response", "S3", "Input", "Stream"]);
    }
}
