//! Finds credentials in text, by their shape or by the name that they are given.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};
use serde_json::Value;

use crate::session::text::uncoloured;

pub const MASK: &str = "[REDACTED]";

/// In each, the one group is the credential.
const SHAPES: [&str; 14] = [
    r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|\z))",
    r"\b((?:sk|rk|xai|gsk|pplx|whsec)[-_][\w-]{16,})",
    r"\b((?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-|GOCSPX-|dop_v1_|shpat_)[\w-]{10,})",
    r"\b((?:hf_|npm_|pypi-|AIza|ya29\.|SG\.)[\w.-]{27,}[\w-])",
    r"\b((?:AKIA|ASIA|LTAI|AKID)[0-9A-Za-z]{12,})",
    r"\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
    r"(\d{8,10}:AA[\w-]{30,})",
    r"://[\w.%+-]*:([[:graph:]&&[^/]]+)@[\w\[]",
    r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks|/bot/v2/hook)/([\w/-]{16,})",
    r"(?i)authorization['\x22]?: *['\x22]?(?:bearer|basic|token) +([\w.~+/=-]{4,})",
    r"(?i)\bbearer +([\w.~+/=-]{16,})",
    r"(?i)[?&](?:key|sig|signature|x-amz-signature|code|auth)=([\w%.~+/=-]{12,})",
    r"(?:curl [^\n]*(?:-u|--user) +['\x22]?[\w.@-]+:|sshpass -p *['\x22]?|\bmysql\w* [^\n]* -p['\x22]?)([[:graph:]&&[^'\x22]]{4,})",
    r"(?i)\b(?:set-)?cookie: *\w+=([[:graph:]]{12,})",
];

/// A name, what joins it to its value, and the value, quoted or bare.
const NAMED: &str = r#"(?ix)
    (pass(?:word|wd|phrase|code)|[_-]pass\b|pwd|secret|token|credentials?|[_\x20-]key|apikey|(?u:密码|口令|密钥|秘钥|令牌))
    ( ["'`*]*\x20*(?:=>|:=|[:=]|(?u:：))[\x20*]* | \x20*(?u:[是为]|改成|改为|设为)(?u:[:：])?\x20*
    | (?:\x20(?:for|of|on)(?:\x20[\w.-]+){1,4})?\x20(?:is|was|to):?\x20(?:now\x20)? | \x20* )
    (?: "([^"\n]+)" | '([^'\n]+)' | `([^`\n]+)` | ([[:graph:]&&[^"'`]]+) )"#;

static PATTERNS: LazyLock<Option<(Regex, Regex)>> = LazyLock::new(|| {
    // Without Unicode classes these compile quickly, and a Chinese character ends a word.
    let compile = |pattern: &str| RegexBuilder::new(pattern).unicode(false).build().ok();
    compile(&SHAPES.map(|shape| format!("(?:{shape})")).join("|")).zip(compile(NAMED))
});

/// Where the credentials are, in order and apart.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let Some((shapes, named)) = &*PATTERNS else {
        return std::iter::once(0..text.len()).collect();
    };
    let shaped = shapes.captures_iter(text.as_bytes());
    let mut found: Vec<_> =
        shaped.filter_map(|groups| Some(groups.iter().skip(1).flatten().next()?.range())).collect();
    let mut from = 0;
    while let Some(groups) = named.captures_at(text.as_bytes(), from) {
        let mut groups = groups.iter().skip(1).flatten().map(|group| group.range());
        let (Some(name), Some(joint), Some(value)) = (groups.next(), groups.next(), groups.next())
        else {
            break;
        };
        let kept = text[value.clone()].trim_end_matches(['.', ',', ';', ')', '}', '?', ':', '*']);
        let is_secret = is_secret(&text[name.clone()], &text[joint], kept);
        found.extend(is_secret.then_some(value.start..value.start + kept.len()));
        // What was not a value may be the next name: "secret token: …". Long runs are not reread.
        from = if is_secret || value.len() > 256 { value.end } else { name.end };
    }
    found.sort_by_key(|range| range.start);
    found.dedup_by(|next, kept| {
        let overlaps = next.start <= kept.end;
        kept.end = if overlaps { kept.end.max(next.end) } else { kept.end };
        overlaps
    });
    found
}

fn is_secret(name: &str, joint: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let is_password = ["pass", "pwd", "密码", "口令"].iter().any(|word| name.contains(word));
    let is_reference = value.starts_with(['$', '<', '{', '[', '~', '('])
        || (value.starts_with('/') && !value.contains(char::is_uppercase))
        || ["environ", "env.", "env(", "://"].iter().any(|sign| value.contains(sign));
    let is_glued = joint.is_empty() && name.is_ascii();
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let is_mixed = has_digit && value.contains(char::is_alphabetic);
    let is_assigned = joint.contains(['=', ':', '：']);
    let is_wordlike = !has_digit && !value.contains(['!', '@', '#', '%', '^', '&', '+']);
    match value.len() {
        _ if is_reference || is_glued || value.contains(MASK) => false,
        length if is_password && is_assigned => length >= 4,
        length if is_password && joint.trim().is_empty() => length >= 6 && is_mixed,
        length if is_password => length >= 6 && (!is_wordlike || value.matches('-').count() > 1),
        _ if value.contains(' ') => false,
        // "Key" alone also names the keys of caches and tables.
        length if name.ends_with("key") && value.contains([':', '{', '(']) => length >= 40,
        length if is_assigned => (length >= 8 && is_mixed) || length >= 20,
        length => length >= 12 && is_mixed,
    }
}

/// The text with its credentials masked, and how many there were.
pub fn mask(text: &str) -> (Cow<'_, str>, usize) {
    let found = find(text);
    if found.is_empty() {
        return (text.into(), 0);
    }
    let (mut masked, mut end) = (String::with_capacity(text.len()), 0);
    for range in &found {
        masked.extend([&text[end..range.start], MASK]);
        end = range.end;
    }
    ((masked + &text[end..]).into(), found.len())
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn credentials_are_masked_and_their_surroundings_kept() {
        let filler = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6";
        for (around, secret) in [
            ("use {} for now", format!("sk-proj-{filler}")),
            ("用{}登录", format!("ghp_{filler}")),
            ("id {}.", format!("AKIA{}", "IOSFODNN7EXAMPLE")),
            ("postgres://app:{}@db.internal/app", "p@ss-word".into()),
            ("curl -H 'Authorization: Bearer {}'", "abc.def".into()),
            ("curl -u admin:{} host", "letmein".into()),
            ("export AWS_SECRET_ACCESS_KEY={}", format!("{filler}/x+y")),
            (r#"{"password": "{}", "user": "a"}"#, "two words".into()),
            ("The password for the staging db is {}.", "hunter22".into()),
            ("the secret token: {}", filler.into()),
            ("my API key is `{}`", filler.into()),
            ("数据库密码是{}，别提交", "Zx9!plum".into()),
            ("login --password {} now", "s3cretpw".into()),
            ("https://host/x?sig={}&page=2", filler.into()),
            ("key:\n{}", format!("-----BEGIN RSA {}-----\n{filler}\n", "PRIVATE KEY")),
        ] {
            assert_eq!(mask(&around.replace("{}", &secret)).0, around.replace("{}", MASK));
        }
    }

    #[test]
    fn talk_of_credentials_is_left_alone() {
        for text in [
            "The password is stored in the vault, and the token is refreshed hourly.",
            "max_tokens=4096 and API_KEY=$OPENAI_API_KEY",
            "the cache key is user:1234:profile:v2",
            "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 in task-runner-configuration",
            "password reset is at https://example.com:8443/a@b",
            "密码不要写进日志",
        ] {
            assert_eq!(mask(text), (text.into(), 0));
        }
    }

    #[test]
    fn json_hides_no_credential() {
        let inner = serde_json::json!({"output": "DB=x\npassword=\"plum-tree-9\""}).to_string();
        let mut json = serde_json::json!({
            "password": "two words",
            "headers": {"Authorization": "Basic dXNlcjpwdw"},
            "command": ["curl", "-u", "admin:letmein", "host"],
            "reply": inner,
            "coloured": "\u{1b}[1mpassword\u{1b}[0m: \u{1b}[32mplum-99",
            "max_tokens": 4096,
        });
        assert_eq!(mask_json(&mut json), 5);
        let left = json.to_string();
        assert!(["two", "dXNl", "letmein", "plum"].iter().all(|it| !left.contains(it)), "{left}");
        assert!(["admin", "host", "DB=x", "4096"].iter().all(|it| left.contains(it)), "{left}");
    }

    proptest! {
        #[test]
        fn any_text_is_cut_between_characters(text in "(password|密码|://a:|token|[=:\"'`是 @é]|\\PC){0,24}") {
            let (masked, count) = mask(&text);
            prop_assert_eq!(masked.matches(MASK).count(), count);
        }
    }
}
