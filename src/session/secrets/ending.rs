//! Finds where a value without quotes ends. A password may hold any sign, so one ends it only if
//! what follows reads as the next parameter, member or command.

use std::ops::Range;

use super::cursor::{Cursor, unescaped};
use super::spelling::{has_digit_or_sign, is_random};

const QUOTES: &str = "\"'`";
const SEPARATORS: &str = "&;,|<>)]}#\"'`";
const LONGEST_NAME: usize = 64;
const SHORTEST_KEY: usize = 16;
/// After fewer characters, a sign is more likely to be within a password.
const SHORTEST_PASSWORD: usize = 6;

/// The value that comes next, of at most so many characters.
pub fn unquoted(bytes: &[u8], mut cursor: Cursor<'_>, most: usize) -> Range<usize> {
    let start = cursor.run(0, |_| false).start;
    let mut is_plain = true;
    for _ in 0..most {
        let mut after = cursor;
        let Some(sign) = after.next().filter(char::is_ascii_graphic) else { break };
        let head = &bytes[start..cursor.at];
        if SEPARATORS.contains(sign)
            && ((is_plain && is_key(head) && !continues_key(bytes, after))
                || starts_next(sign, after, head.len())
                || (QUOTES.contains(sign) && !is_inner_quote(head, after)))
        {
            break;
        }
        is_plain &= is_key_part(sign);
        cursor = after;
    }
    let mut end = cursor.at;
    while end > start && b".,;)}]?:*\\".contains(&bytes[end - 1]) {
        end -= 1;
    }
    start..end
}

fn is_key_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.+/=%~:".contains(c)
}

fn is_key(stored: &[u8]) -> bool {
    stored.len() >= SHORTEST_KEY && is_random(&unescaped(stored))
}

/// As in a list of keys, whose later ones would have no name to be found by.
fn continues_key(bytes: &[u8], mut after: Cursor<'_>) -> bool {
    is_key(&bytes[after.run(LONGEST_NAME, |c| c.is_ascii_alphanumeric() || "_-".contains(c))])
}

fn starts_next(sign: char, mut after: Cursor<'_>, head_length: usize) -> bool {
    let is_long = head_length >= SHORTEST_PASSWORD;
    match sign {
        '<' => after.eat("/"),
        '&' => after.eat("amp;") || is_name(after, "=", is_long) || (is_long && after.eat("&")),
        ';' => is_name(after, "=", is_long) || (is_long && is_command(after)),
        ',' => is_long && is_name(after, "=:", true),
        '|' => is_long && (after.eat("|") || is_command(after)),
        _ => QUOTES.contains(sign) && is_name(after, "=", true),
    }
}

/// Whether a name comes next, and then one of `joints`.
fn is_name(mut cursor: Cursor<'_>, joints: &str, may_be_a_letter: bool) -> bool {
    cursor.eat_among("\"'");
    let starts_as_one = cursor.peek().is_some_and(|c| c.is_ascii_alphabetic() || c == '_');
    let name = cursor.run(LONGEST_NAME, |c| c.is_ascii_alphanumeric() || "_-.[]".contains(c));
    cursor.eat_among("\"'");
    starts_as_one && (may_be_a_letter || name.len() > 1) && cursor.eat_among(joints)
}

/// Whether a path or a word in small letters comes next.
fn is_command(mut cursor: Cursor<'_>) -> bool {
    cursor.eat_any(&["./", "../", "~/", "/usr/", "/bin/", "/opt/"]) || {
        let word = cursor.run(LONGEST_NAME, |c| c.is_ascii_lowercase() || c == '-');
        cursor.eat("3");
        word.len() > 1
            && cursor.peek().is_none_or(|c| !c.is_ascii_graphic() || ";&|\"'`".contains(c))
    }
}

/// No letter or digit follows a quote that closes something, other than in "the user's".
fn is_inner_quote(head: &[u8], mut after: Cursor<'_>) -> bool {
    let mut word = after;
    let is_possessive = word.eat("s") && !word.peek().is_some_and(|c| c.is_ascii_alphanumeric());
    (4..=LONGEST_NAME).contains(&head.len())
        && after.next().is_some_and(|c| c.is_ascii_alphanumeric())
        && !is_possessive
        && !head.iter().any(|byte| b"([=".contains(byte))
        && has_digit_or_sign(&unescaped(head))
}
