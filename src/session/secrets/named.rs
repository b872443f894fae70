//! Credentials that are known by the name which they are given: `DB_PASSWORD=…`, "the token is …".

use std::ops::Range;

use super::cursor::{Cursor, run_before, starts_word, unescaped};
use super::shapes::is_within_encoding;
use super::spelling::{self, has_digit_or_sign, is_code, is_random, is_reference, is_stand_in};
use super::{Evidence, Finding, ending};

pub const PASSWORD: &str = "password";
const TOKEN: &str = "named-secret";
pub const RULES: [&str; 2] = [PASSWORD, TOKEN];
const LONGEST_VALUE: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Name {
    Password,
    Secret,
    /// It also names the keys of caches and tables.
    Key,
}

pub const NAMES: &[(&str, Name)] = &[
    ("password", Name::Password),
    ("passwort", Name::Password),
    ("passwd", Name::Password),
    ("passphrase", Name::Password),
    ("passcode", Name::Password),
    ("_pass", Name::Password),
    ("-pass", Name::Password),
    ("pwd", Name::Password),
    ("pw", Name::Password),
    ("kennwort", Name::Password),
    ("mot de passe", Name::Password),
    ("contraseña", Name::Password),
    ("密码", Name::Password),
    // As Python writes the line above in JSON.
    (r"u5bc6\u7801", Name::Password),
    ("口令", Name::Password),
    ("secret", Name::Secret),
    ("token", Name::Secret),
    ("credential", Name::Secret),
    ("credentials", Name::Secret),
    ("apikey", Name::Secret),
    ("_auth", Name::Secret),
    ("密钥", Name::Secret),
    ("秘钥", Name::Secret),
    ("令牌", Name::Secret),
    ("key", Name::Key),
];
/// Before "key", these make it a credential.
const SECRET_KEYS: &[&str] = &[
    "api",
    "secret",
    "access",
    "private",
    "auth",
    "account",
    "app",
    "client",
    "master",
    "license",
    "signing",
    "encryption",
    "subscription",
    "service",
    "admin",
    "role",
    "shared",
    "consumer",
];
/// In a name, these say that its value is no credential.
const HARMLESS: &[&str] = &[
    "public",
    "publishable",
    "page",
    "next",
    "cursor",
    "continuation",
    "csrf",
    "xsrf",
    "cache",
    "idempotency",
    "sync",
    "cancel",
    "resume",
];
/// What may follow in a variable's name, when its value is about a credential and is not one.
const ATTRIBUTES: &[&str] = &[
    "ID", "FILE", "PATH", "DIR", "URL", "URI", "NAME", "TYPE", "HASH", "LENGTH", "ENV", "VAR",
    "ARN", "HEADER", "PREFIX", "PATTERN", "REGEX", "FIELD", "KEY", "ENDPOINT",
];

/// What lies between a name and its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Joint {
    /// `=` with no spaces, as in a shell, a URL or a connection string.
    Tight,
    Assigned,
    Said,
    Space,
}

/// The kind of credential that a word names, if it ends as such a name does.
pub fn name_ending(word: &str) -> Option<Name> {
    let has = |name: &str| match name.is_ascii() && word.is_ascii() {
        true => (word.len().checked_sub(name.len()))
            .is_some_and(|at| word[at..].eq_ignore_ascii_case(name)),
        false => word.contains(name),
    };
    NAMES.iter().find(|(name, _)| has(name)).map(|&(_, kind)| kind)
}

/// The value of the name that ends with `word`, and how far no other name need be read.
pub(super) fn read(bytes: &[u8], word: Range<usize>, name: Name) -> (Option<Finding>, usize) {
    let mut cursor = Cursor::new(bytes, word.end);
    let Some((joint, (range, is_quoted))) = end_of_name(bytes, &word, &mut cursor)
        .and_then(|()| joint(&mut cursor))
        .and_then(|joint| Some((joint, value(bytes, cursor)?)))
    else {
        return (None, word.start);
    };
    let is_part = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    let whole_name = &bytes[run_before(bytes, word.start, 48, is_part)..word.end];
    let is_variable = !whole_name.iter().any(u8::is_ascii_lowercase) && whole_name.is_ascii();
    // With the word before it, as in "API key".
    let lead =
        String::from_utf8_lossy(&bytes[word.start.saturating_sub(16)..word.start]).to_lowercase();
    let lead = lead.trim_end_matches(['_', '-', ' ', '.']);
    let whole_name = String::from_utf8_lossy(whole_name).to_lowercase();
    let text = unescaped(&bytes[range.clone()]);
    let is_secret_key = SECRET_KEYS.iter().any(|it| lead.ends_with(it));
    let is_named = name != Name::Key
        || is_secret_key
        || matches!(bytes[..word.start].last(), Some(b'_' | b'-' | b' '));
    let is_folder = whole_name.ends_with("pwd") && text.contains(['/', '\\']);
    if !is_named
        || is_folder
        || !may_be_value(name, joint, &text)
        || is_within_encoding(bytes, word.start)
    {
        // What was not a value may be the next name: "secret token: …".
        return (None, if range.len() > 256 { range.end } else { word.start });
    }
    let is_literal = !is_stand_in(&text) && (is_quoted || !is_code(&text));
    let is_set = joint == Joint::Tight && is_variable;
    let is_convincing = match name {
        // As in "a two-pass HTTP2 parser".
        Name::Password
            if joint == Joint::Space && word.len() < 6 && !whole_name.starts_with('-') =>
        {
            false
        }
        Name::Password if whole_name.contains("hash") => false,
        Name::Password if text.contains(' ') => {
            joint != Joint::Space
                && text.split(' ').count() <= 6
                && text.is_ascii()
                && !reads_as_message(&text)
        }
        Name::Password => {
            let is_phrase = text.matches('-').count() > 1;
            spelling::is_password(&text)
                && (has_digit_or_sign(&text)
                    || is_random(&text)
                    || is_phrase
                    || is_set
                    || (is_quoted && text.is_ascii()))
        }
        _ if HARMLESS.iter().any(|it| whole_name.contains(it)) => false,
        Name::Key if !is_secret_key => is_variable && text.len() >= 20 && is_random(&text),
        Name::Key | Name::Secret => {
            let is_chosen = whole_name.contains("secret") && (is_set || is_quoted);
            (text.len() >= 12 && is_random(&text))
                || (is_chosen && text.len() >= 10 && has_digit_or_sign(&text))
        }
    };
    let rule = if name == Name::Password { PASSWORD } else { TOKEN };
    let evidence = Evidence::context(is_literal && is_convincing);
    let read_to =
        if evidence == Evidence::Context || range.len() > 256 { range.end } else { word.start };
    (Some(Finding { range, rule, evidence }), read_to)
}

/// As in `password: "Enter a password"`, which labels a field.
fn reads_as_message(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_lowercase())
        || text.contains(['(', ',', ':', '=', '{', '+', '.'])
        || text.split(' ').any(|word| word.is_empty() || name_ending(word).is_some())
}

/// Passes over the rest of a name such as `SECRET_KEY_BASE`. `None` if it is another word.
fn end_of_name(bytes: &[u8], word: &Range<usize>, cursor: &mut Cursor<'_>) -> Option<()> {
    let found = &bytes[word.clone()];
    if found.len() == 2 && !starts_word(bytes, word.start) {
        return None;
    }
    if bytes.get(word.end) == Some(&b'_') && !found.iter().any(u8::is_ascii_lowercase) {
        let rest = cursor.run(32, |c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
        let mut parts = bytes[rest].split(|&byte| byte == b'_');
        return (!parts.any(|part| ATTRIBUTES.iter().any(|it| it.as_bytes() == part)))
            .then_some(());
    }
    let is_glued =
        found.is_ascii() && !found.contains(&b'\\') && bytes.get(word.end)?.is_ascii_alphanumeric();
    (!is_glued).then_some(())
}

fn joint(cursor: &mut Cursor<'_>) -> Option<Joint> {
    let is_wide = cursor.peek()?.is_ascii_alphanumeric();
    let start = *cursor;
    cursor.eat_among("\"'`*]");
    let is_spaced = cursor.eat_among(" \t");
    // A prompt that shows its default: "Secret Access Key [None]: …".
    let mut prompt = *cursor;
    if is_spaced && prompt.eat("[") {
        prompt.run(40, |c| c.is_ascii_graphic() && c != ']');
        if prompt.eat("]: ") {
            *cursor = prompt;
            return Some(Joint::Assigned);
        }
    }
    if cursor.eat("::") {
        return None;
    }
    // An element's text, and not what follows the placeholder `<password>`.
    if !is_spaced && cursor.eat(">") {
        let mut ahead = *cursor;
        ahead.run(256, |c| c.is_ascii_graphic() && c != '<');
        return ahead.eat("</").then_some(Joint::Assigned);
    }
    if cursor.eat_any(&["=>", ":=", "==", "=", ":", "："]) {
        let is_tight = !is_spaced && cursor.at == start.at + 1 && start.peek() == Some('=');
        let is_tight = !cursor.eat_among(" \t*") && is_tight;
        cursor.eat_any(&["str = ", "string = ", "&str = "]);
        return Some(if is_tight { Joint::Tight } else { Joint::Assigned });
    }
    if cursor.eat_any(&["是", "为", "改成", "改为", "设为"]) {
        cursor.eat_among(":： ");
        return Some(Joint::Said);
    }
    let mut ahead = *cursor;
    let words = if ahead.eat_any(&["for ", "of ", "on "]) { 4 } else { 0 };
    for passed in 0..=words {
        let mut said = ahead;
        if said.eat_any(&["ist", "is", "was", "to", "lautet", "est", "es"]) && said.eat_among(": ")
        {
            said.eat("now ");
            said.eat_among("*");
            *cursor = said;
            return Some(Joint::Said);
        }
        ahead.run(40, |c| c.is_ascii_alphanumeric() || "_.-@".contains(c));
        if passed < words && ahead.eat(": ") {
            *cursor = ahead;
            return Some(Joint::Said);
        }
        if !ahead.eat(" ") {
            break;
        }
    }
    *cursor = start;
    (cursor.eat_among(" ") || is_wide).then_some(Joint::Space)
}

/// Where the value is that comes next, and whether it is quoted.
pub fn value(bytes: &[u8], mut cursor: Cursor<'_>) -> Option<(Range<usize>, bool)> {
    if let Some(range) = cursor.quoted(LONGEST_VALUE) {
        // The quote may be the one that ends a string of JSON, with the next member after it.
        let is_between = bytes[range.start..].first().is_some_and(|byte| b",:}]".contains(byte));
        return (!range.is_empty() && !is_between).then_some((range, true));
    }
    let range = ending::unquoted(bytes, cursor, LONGEST_VALUE);
    (!range.is_empty()).then_some((range, false))
}

fn may_be_value(name: Name, joint: Joint, value: &str) -> bool {
    let is_mixed =
        value.contains(|c: char| c.is_ascii_digit()) && value.contains(char::is_alphabetic);
    let (is_password, is_assigned) =
        (name == Name::Password, matches!(joint, Joint::Tight | Joint::Assigned));
    match value.len() {
        _ if is_reference(value) => false,
        length if is_password && is_assigned => length >= 4,
        length if is_password && joint == Joint::Space => length >= 6 && is_mixed,
        length if is_password => {
            length >= 6 && (has_digit_or_sign(value) || value.matches('-').count() > 1)
        }
        _ if value.contains(' ') => false,
        length if name == Name::Key && value.contains([':', '{', '(']) => length >= 40,
        length if is_assigned => (length >= 8 && is_mixed) || length >= 20,
        length => length >= 12 && is_mixed,
    }
}
