//! Splits text into folded words. The index, the title search and highlighting all use this, so
//! they agree on what matches.

use std::ops::{ControlFlow, Range};

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Calls `each` with every folded word and the bytes that it came from. Case, accents and Unicode
/// form are folded away; in scripts written without spaces, every character is a word.
pub fn split(text: &str, mut each: impl FnMut(&str, Range<usize>) -> ControlFlow<()>) {
    let _ = try_split(text, &mut each);
}

fn try_split(
    text: &str,
    each: &mut impl FnMut(&str, Range<usize>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let bytes = text.as_bytes();
    let (mut word, mut alone) = (String::new(), String::new());
    let (mut start, mut at) = (0, 0);
    while let Some(&byte) = bytes.get(at) {
        if word.is_empty() {
            start = at;
        }
        if byte.is_ascii_alphanumeric() {
            let run = bytes[at..].iter().take_while(|b| b.is_ascii_alphanumeric()).count();
            let from = word.len();
            word.push_str(&text[at..at + run]);
            word[from..].make_ascii_lowercase();
            at += run;
            continue;
        }
        let end = if byte.is_ascii() { at + 1 } else { cluster_end(text, at) };
        alone.clear();
        if byte.is_ascii() {
            if byte != b' ' && is_attached_sign(text, at) {
                alone.push(byte.into());
            }
        } else if fold_cluster(&text[at..end], &mut word, &mut alone) {
            at = end;
            continue;
        }
        if !word.is_empty() {
            each(&word, start..at)?;
            word.clear();
        }
        if !alone.is_empty() {
            each(&alone, at..end)?;
        }
        at = end;
    }
    if word.is_empty() { ControlFlow::Continue(()) } else { each(&word, start..at) }
}

/// Signs that change a word's meaning (`#123`, `50%`, `c++`). Each is a word of its own.
fn is_attached_sign(text: &str, at: usize) -> bool {
    let before = || text[..at].chars().rev().take(2);
    match text.as_bytes()[at] {
        b'#' | b'$' | b'@' if text[at + 1..].starts_with(char::is_alphanumeric) => true,
        b'#' | b'%' => before().next().is_some_and(char::is_alphanumeric),
        b'+' => before().find(|&c| c != '+').is_some_and(char::is_alphanumeric),
        _ => false,
    }
}

/// The end of the character at `at`, with the marks and Hangul letters that compose with it.
fn cluster_end(text: &str, at: usize) -> usize {
    let composes = |c| is_combining_mark(c) || matches!(c, '\u{1160}'..='\u{11ff}' | 'ﾞ' | 'ﾟ');
    let mut rest = text[at..].char_indices().skip(1);
    rest.find(|&(_, c)| !composes(c)).map_or(text.len(), |(offset, _)| at + offset)
}

/// Adds a letter to `word` and returns true, or puts what stands by itself in `alone`.
fn fold_cluster(cluster: &str, word: &mut String, alone: &mut String) -> bool {
    let Some(first) = cluster.chars().next() else { return true };
    if is_unspaced(first) {
        alone.extend(cluster.nfkc().filter(|&c| !is_accent(c)));
        return false;
    }
    if !first.is_alphanumeric() && !is_combining_mark(first) {
        if matches!(first, '\u{2190}'..='\u{24ff}' | '\u{2600}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}' | '€' | '£' | '¥')
        {
            alone.push(first);
        }
        return matches!(first, '\u{ad}' | '\u{200c}' | '\u{200d}');
    }
    for c in cluster.nfkd().flat_map(char::to_lowercase) {
        match c {
            'ß' => word.push_str("ss"),
            'æ' => word.push_str("ae"),
            'œ' => word.push_str("oe"),
            'ø' => word.push('o'),
            'ł' => word.push('l'),
            'đ' => word.push('d'),
            'ı' => word.push('i'),
            'ς' => word.push('σ'),
            _ if !is_accent(c) && (c.is_alphanumeric() || is_combining_mark(c)) => word.push(c),
            _ => {}
        }
    }
    true
}

/// Marks that a reader does not think of as spelling. The vowel signs of Indic scripts are spelling.
fn is_accent(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{65f}'
        | '\u{1ab0}'..='\u{1aff}' | '\u{1dc0}'..='\u{1dff}' | '\u{20d0}'..='\u{20ff}'
        | '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}')
}

/// Letters of Chinese, Japanese, Korean, Thai, Lao, Khmer and Burmese.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1100}'..='\u{11ff}'
        | '\u{1780}'..='\u{17ff}' | '\u{3005}'..='\u{9fff}' | '\u{ac00}'..='\u{d7ff}'
        | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ffdc}' | '\u{20000}'..='\u{323af}')
        && c.is_alphanumeric()
}

/// Appends each word of `text`, folded, with a space after it.
pub fn fold_into(text: &str, folded: &mut String) {
    let mut rest = text;
    while !rest.is_empty() {
        rest = &rest[fold_plain(rest.as_bytes(), folded)..];
        // What `split` makes of a piece never depends on anything beyond a space.
        let end = rest.bytes().position(|byte| byte.is_ascii_whitespace()).unwrap_or(rest.len());
        split(&rest[..end], |word, _| {
            folded.push_str(word);
            folded.push(' ');
            ControlFlow::Continue(())
        });
        rest = &rest[end..];
    }
}

/// For each byte its folded self, a space, or zero if it needs `split`.
const PLAIN: [u8; 256] = {
    let (mut table, mut byte) = ([0; 256], 0_u8);
    while byte < 0x80 {
        table[byte as usize] = match byte {
            b'#' | b'%' | b'+' | b'$' | b'@' => 0,
            _ if byte.is_ascii_alphanumeric() => byte.to_ascii_lowercase(),
            _ => b' ',
        };
        byte += 1;
    }
    table
};

/// Folds the text up to the first piece between spaces that is more than plain ASCII, and says
/// where that is. Most text is plain, and this has no branch that depends on where words end.
fn fold_plain(text: &[u8], folded: &mut String) -> usize {
    let end = match text.iter().position(|&byte| PLAIN[usize::from(byte)] == 0) {
        Some(odd) => text[..odd].iter().rposition(u8::is_ascii_whitespace).map_or(0, |at| at + 1),
        None => text.len(),
    };
    let (mut buffer, mut in_word) = ([0; 256], false);
    for block in text[..end].chunks(buffer.len() - 1) {
        let mut length = 0_u8;
        for &byte in block {
            let plain = PLAIN[usize::from(byte)];
            buffer[usize::from(length)] = plain;
            length += u8::from(in_word | (plain != b' '));
            in_word = plain != b' ';
        }
        folded.push_str(str::from_utf8(&buffer[..usize::from(length)]).unwrap_or_default());
    }
    folded.extend(in_word.then_some(' '));
    end
}

/// Calls `each` with every word of what `fold_into` wrote.
pub fn each_folded<'a>(folded: &'a str, mut each: impl FnMut(&'a str)) {
    // The spaces of 64 bytes are found at once, which spares a wrong guess at every word's end.
    let mut start = 0;
    for (block, offset) in folded.as_bytes().chunks(64).zip((0..).step_by(64)) {
        let is_space = block.iter().map(|&byte| u64::from(byte == b' '));
        let mut spaces = is_space.zip(0..).fold(0, |all, (is_space, bit)| all | is_space << bit);
        while spaces != 0 {
            let end = offset + spaces.trailing_zeros() as usize;
            each(&folded[start..end]);
            (start, spaces) = (end + 1, spaces & (spaces - 1));
        }
    }
}

/// Stands between folded texts, so that no phrase runs from one into the next. It is never a word.
pub const BREAK: &str = "\u{ffff} ";
pub const BREAK_MARK: &str = BREAK.trim_ascii_end();

/// Several texts, folded, with a space before and after every word.
pub fn fold_all<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    let mut folded = String::from(" ");
    for text in texts {
        fold_into(text, &mut folded);
        folded.push_str(BREAK);
    }
    folded
}

/// The folded words with a space between each two.
pub fn fold(text: &str) -> String {
    let mut folded = String::new();
    fold_into(text, &mut folded);
    folded.pop();
    folded
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn case_accents_and_form_are_folded() {
        assert_eq!(fold("Café MÜNCHEN Straße ｆｕｌｌ"), "cafe munchen strasse full");
        assert_eq!(fold("Cafe\u{301}s"), "cafes");
        assert_eq!(fold("\u{1112}\u{1161}\u{11ab}글"), fold("한글"));
    }

    #[test]
    fn unspaced_scripts_split_into_characters() {
        assert_eq!(fold("去桂林，Q3定价"), "去 桂 林 q3 定 价");
        assert_ne!(fold("が"), fold("か"));
    }

    #[test]
    fn signs_count_only_beside_a_word() {
        assert_eq!(fold("# C++ is 50% of #12, a + b"), "c + + is 50 % of # 12 a b");
    }

    proptest! {
        #[test]
        fn folding_agrees_with_splitting(text in "([aZ9 \n.#%+$@é桂\u{301}\u{ad}]|[a-z ]{200}|.){0,30}") {
            let (mut expected, mut folded, mut found) = (Vec::new(), String::new(), Vec::new());
            split(&text, |word, _| {
                expected.push(word.to_owned());
                ControlFlow::Continue(())
            });
            fold_into(&text, &mut folded);
            each_folded(&folded, |word| found.push(word));
            prop_assert_eq!(found, expected);
        }
        #[test]
        fn words_point_at_whole_characters(text in any::<String>()) {
            split(&text, |word, range| {
                assert!(text.get(range).is_some() && !word.is_empty());
                assert!(!word.contains([' ', '"', '\0']));
                ControlFlow::Continue(())
            });
        }
    }
}
