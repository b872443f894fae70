//! Tells a credential from a word, a piece of code or an example, by how it is spelt.

use super::MASK;

/// What documents put in the place of a credential.
const STAND_INS: &[&str] = &[
    "your",
    "xxxx",
    "example",
    "placeholder",
    "changeme",
    "change-me",
    "change_me",
    "replace",
    "redact",
    "dummy",
    "sample",
    "***",
    "...",
    "…",
    "${",
    "{{",
    "$(",
    "%s",
    "<pass",
    "<token",
];
/// Passwords that come with software, or that only say what belongs there.
const DEFAULTS: &[&str] = &[
    "password",
    "passwd",
    "pass",
    "secret",
    "admin",
    "root",
    "postgres",
    "mysql",
    "guest",
    "test",
    "user",
    "my",
    "new",
    "old",
    "db",
    "some",
    "the",
    "here",
    "wrong",
    "invalid",
    "fake",
    "mock",
    "string",
    "required",
    "optional",
    "none",
    "null",
    "true",
    "false",
    "undefined",
    "hidden",
    "token",
    "key",
    "api",
    "dev",
    "local",
    "minio",
    "redis",
    "value",
    "current",
];

/// Whether it has a stretch that no person would spell: long, and changing often between capitals,
/// small letters and digits.
pub fn is_random(value: &str) -> bool {
    let is_uuid = value.len() == 36 && uuid::Uuid::try_parse(value).is_ok();
    let is_encoded =
        value.len() >= 24 && !value.contains(['.', ' ']) && changes(value) * 2 >= value.len();
    is_uuid
        || is_encoded
        || value.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| {
            let digits = run.bytes().filter(u8::is_ascii_digit).count();
            let capitals = run.bytes().filter(u8::is_ascii_uppercase).count();
            let numbers = run.split(char::is_alphabetic).filter(|it| !it.is_empty()).count();
            let is_cased = capitals * 3 > run.len() && capitals + digits < run.len();
            (run.len() >= 12 && numbers > 1)
                || (run.len() >= 20 && digits > 3 && digits < run.len())
                || (run.len() >= 16
                    && is_cased
                    && (run.len() >= 28 || changes(run) * 5 >= run.len() * 2))
        })
}

fn changes(text: &str) -> usize {
    let class = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let letters = || text.bytes().filter(u8::is_ascii_alphanumeric).map(class);
    letters().zip(letters().skip(1)).filter(|(this, next)| this != next).count()
}

/// Whether it is a marker, a variable or a path, and so names no value itself.
pub fn is_reference(value: &str) -> bool {
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['{', '('])
            || !name.contains(char::is_lowercase)
            || !name.contains(|c: char| c.is_ascii_digit())
    });
    is_variable
        || value.starts_with(['<', '{', '[', '~', '('])
        || (value.starts_with('/') && !value.contains(char::is_uppercase))
        || ["environ", "env.", "env(", "://", MASK].iter().any(|sign| value.contains(sign))
}

pub fn is_stand_in(value: &str) -> bool {
    let lower = value.to_lowercase();
    let mut rest = lower.as_str();
    let is_joint = |c: char| "-_ ".contains(c);
    while let Some(after) = DEFAULTS.iter().find_map(|word| rest.strip_prefix(word)) {
        rest = after.trim_start_matches(is_joint);
    }
    let is_constant =
        value.contains('_') && !value.contains(char::is_lowercase) && !is_random(value);
    rest.is_empty()
        || is_constant
        || (lower.contains("password") && !has_digit_or_sign(value))
        || is_reference(value)
        || STAND_INS.iter().any(|sign| lower.contains(sign))
        || lower.chars().all(|c| lower.starts_with(c))
}

/// Whether an unquoted value reads as an expression or a type.
pub fn is_code(value: &str) -> bool {
    let head = value.trim_start_matches(['&', '*', '!', '@']);
    let name_length =
        head.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(head.len());
    let (name, rest) = head.split_at(name_length);
    let is_name =
        name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && !is_random(name);
    let goes_on = |sign| {
        rest.strip_prefix(sign)
            .is_some_and(|it: &str| it.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'))
    };
    let has_digit = |text: &str| text.contains(|c: char| c.is_ascii_digit());
    is_name
        && ((rest.starts_with(['(', '[', '<', ',', ')', '|'])
            && (!has_digit(name) || rest.len() == 1))
            || ([".", "?.", "::", "->"].into_iter().any(goes_on)
                && (!has_digit(rest) || rest.contains(['(', '[']))))
}

/// Whether it has what a word lacks.
pub fn has_digit_or_sign(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_digit() || "!@#%^&+$".contains(c))
}

/// Whether what stands where only a password can is one worth reporting.
pub fn is_password(value: &str) -> bool {
    value.chars().count() >= 6 && !is_stand_in(value)
}
