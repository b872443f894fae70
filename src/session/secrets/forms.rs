//! Credentials that are known by the form of what holds them: a URL, a header, a command or a key
//! file.

use std::ops::{Range, RangeInclusive};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};

use super::cursor::{Cursor, run_before, starts_word, unescaped};
use super::named::{self, PASSWORD};
use super::shapes::{AWS_ACCESS_KEY, is_within_encoding};
use super::spelling::{has_digit_or_sign, is_password, is_random, is_reference, is_stand_in};
use super::{Evidence, Finding, LONGEST};

pub const PRIVATE_KEY: &str = "private-key";
const AWS_SECRET: &str = "aws-secret-key";
const JWT: &str = "jwt";
const TELEGRAM: &str = "telegram-token";
const WEBHOOK: &str = "webhook";
const URL_PASSWORD: &str = "url-password";
const URL_TOKEN: &str = "url-token";
const HEADER: &str = "authorization-header";
const COOKIE: &str = "cookie";
const AZURE: &str = "azure-secret";
const TERRAFORM: &str = "terraform-token";
const DISCORD: &str = "discord-token";
const REGISTRY: &str = "registry-login";
pub const RULES: [&str; 13] = [
    DISCORD,
    REGISTRY,
    PRIVATE_KEY,
    AZURE,
    TERRAFORM,
    AWS_SECRET,
    JWT,
    TELEGRAM,
    WEBHOOK,
    URL_PASSWORD,
    URL_TOKEN,
    HEADER,
    COOKIE,
];
const LONGEST_TOKEN: usize = 8192;

/// It is given where its literal is.
pub type Form = fn(&[u8], Range<usize>) -> Option<Finding>;

pub const FORMS: &[(&str, Form)] = &[
    ("BEGIN ", private_key),
    ("eyJ", jwt),
    (":AA", |bytes, at| marked_within(bytes, at, TELEGRAM, 8..=12, 30)),
    ("8Q~", |bytes, at| marked_within(bytes, at, AZURE, 3..=3, 31)),
    ("7Q~", |bytes, at| marked_within(bytes, at, AZURE, 3..=3, 31)),
    (".atlasv1.", |bytes, at| marked_within(bytes, at, TERRAFORM, 14..=14, 60)),
    (".G", discord_token),
    (".X", discord_token),
    (".Y", discord_token),
    ("://", user_info),
    ("hooks.slack.com/services/", webhook),
    ("hooks.slack.com/workflows/", webhook),
    ("hooks.slack.com/triggers/", webhook),
    ("discord.com/api/webhooks/", webhook),
    ("discordapp.com/api/webhooks/", webhook),
    ("webhook.office.com/webhookb2/", webhook),
    ("/bot/v2/hook/", webhook),
    ("key=", parameter),
    ("sig=", parameter),
    ("signature=", parameter),
    ("code=", parameter),
    ("auth=", parameter),
    // OpenWeather's key. Other services' ids are public, and have other lengths.
    ("appid=", |bytes, at| parameter(bytes, at).filter(|it| it.range.len() == 32)),
    ("\"auth", registry_login),
    ("authorization", authorization),
    ("bearer ", bearer),
    ("cookie:", cookie),
    ("curl ", command),
    ("mysql", command),
    ("sshpass ", command),
    ("redis-cli ", command),
    ("docker login ", command),
    ("identified by ", sql_password),
    ("with password ", sql_password),
    ("encrypted password ", sql_password),
    ("login password ", sql_password),
    ("login", login),
    ("log in", login),
    ("signin", login),
    ("sign in", login),
    ("credential", login),
];

/// The commands that take a password among their arguments, and the flags before it.
const COMMANDS: [(&str, &[&str]); 5] = [
    ("curl", &[" -u ", " --user "]),
    ("mysql", &[" -p"]),
    ("sshpass", &[" -p ", " -p"]),
    ("redis-cli", &[" -a "]),
    ("docker login", &[" -p "]),
];

pub fn takes_password(command: &str) -> bool {
    COMMANDS.iter().any(|(name, _)| command.starts_with(name))
}

fn is_token_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.~+/=-".contains(c)
}

/// A token by its context. The full stop of a sentence is no part of it.
fn token(
    bytes: &[u8],
    mut range: Range<usize>,
    rule: &'static str,
    shortest: usize,
) -> Option<Finding> {
    range.end -= usize::from(bytes[range.clone()].ends_with(b"."));
    let text = unescaped(&bytes[range.clone()]);
    let evidence = Evidence::context(is_random(&text) && !is_stand_in(&text));
    (text.len() >= shortest && !is_reference(&text)).then_some(Finding { range, rule, evidence })
}

fn password(bytes: &[u8], range: Range<usize>, rule: &'static str) -> Option<Finding> {
    let text = unescaped(&bytes[range.clone()]);
    let evidence = Evidence::context(is_password(&text));
    (!text.is_empty() && !is_reference(&text)).then_some(Finding { range, rule, evidence })
}

fn private_key(bytes: &[u8], literal: Range<usize>) -> Option<Finding> {
    let start = bytes[..literal.start].strip_suffix(b"-----")?.len();
    let key = &bytes[start..bytes.len().min(start + LONGEST)];
    let mut cursor = Cursor::new(key, literal.end - start);
    let kind = cursor.run(40, |c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == ' ');
    memchr::memmem::find(&key[kind], b"PRIVATE KEY")?;
    let (lines, end) = key_body(key);
    let evidence = if lines.is_empty() { Evidence::Position } else { Evidence::Shape };
    Some(Finding { range: start..start + end?, rule: PRIVATE_KEY, evidence })
}

/// The lines of Base64 in a key that starts with its header, and where it ends. Tools put numbers
/// and signs between the lines, and may cut a key short.
pub fn key_body(key: &[u8]) -> (Vec<String>, Option<usize>) {
    const FIRST_GAP: usize = 240;
    const GAP: usize = 48;
    let mut cursor = Cursor::new(key, 5);
    cursor.run(48, |c| c != '-');
    let (mut lines, mut end, mut short) = (Vec::new(), None, None);
    while cursor.at < end.map_or(FIRST_GAP, |end| end + GAP) {
        if cursor.eat("-----END ") {
            cursor.run(40, |c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == ' ');
            cursor.eat("-----");
            lines.extend(short.filter(|_| end.is_some()));
            return (lines, Some(cursor.at));
        }
        let run = cursor.run(LONGEST, |c| c.is_ascii_alphanumeric() || "+/=".contains(c));
        if run.is_empty() && cursor.next().is_none() {
            break;
        }
        // A diff puts a plus before each line.
        let line = unescaped(&key[run]).trim_start_matches('+').to_owned();
        if line.len() >= 40 || (line.len() >= 16 && is_random(&line)) {
            lines.push(line);
            (end, short) = (Some(cursor.at), None);
        } else if line.len() >= 8
            && line.contains(char::is_lowercase)
            && line[1..].contains(char::is_uppercase)
        {
            // The last line, and not a word such as "truncated".
            short = Some(line);
        }
    }
    (lines, end)
}

/// The other half of an AWS key has no prefix, and usually comes just after the first.
pub fn aws_secret_after(bytes: &[u8], key: &Finding) -> Option<Finding> {
    let mut cursor = Cursor::new(bytes, key.range.end);
    while key.rule == AWS_ACCESS_KEY && cursor.at < key.range.end + 100 {
        let range = cursor.run(200, |c| c.is_ascii_alphanumeric() || "+/".contains(c));
        let text = unescaped(&bytes[range.clone()]);
        if text.len() == 40 && text.contains(char::is_uppercase) && is_random(&text) {
            return Some(Finding { range, rule: AWS_SECRET, evidence: Evidence::Shape });
        }
        cursor.next()?;
    }
    None
}

fn jwt(bytes: &[u8], literal: Range<usize>) -> Option<Finding> {
    let start = literal.start;
    if bytes[literal] != *b"eyJ" || !starts_word(bytes, start) || is_within_encoding(bytes, start) {
        return None;
    }
    let mut cursor = Cursor::new(bytes, start);
    let part = |cursor: &mut Cursor<'_>| {
        cursor.run(LONGEST_TOKEN, |c| c.is_ascii_alphanumeric() || "-_".contains(c)).len()
    };
    (0..2).all(|_| part(&mut cursor) >= 8 && cursor.eat(".")).then_some(())?;
    let evidence = if part(&mut cursor) >= 16 { Evidence::Shape } else { Evidence::Position };
    Some(Finding { range: start..cursor.at, rule: JWT, evidence })
}

/// A key whose issuer's mark comes after `before` characters, and before at least `after` more.
fn marked_within(
    bytes: &[u8],
    mark: Range<usize>,
    rule: &'static str,
    before: RangeInclusive<usize>,
    after: usize,
) -> Option<Finding> {
    let is_part = |c: char| {
        c.is_ascii_alphanumeric() || "-_".contains(c) || (rule == AZURE && ".~".contains(c))
    };
    let leads =
        |byte: u8| if rule == TELEGRAM { byte.is_ascii_digit() } else { is_part(byte.into()) };
    let start = run_before(bytes, mark.start, *before.end(), leads);
    let rest = Cursor::new(bytes, mark.end).run(after + 30, is_part);
    let is_key = before.contains(&(mark.start - start)) && rest.len() >= after;
    is_key.then_some(Finding { range: start..rest.end, rule, evidence: Evidence::Shape })
}

/// The bot's number in Base64, a time and a signature, with full stops between them.
fn discord_token(bytes: &[u8], literal: Range<usize>) -> Option<Finding> {
    let is_part = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    let signed_at = literal.start + ".123456.".len();
    (bytes.get(signed_at - 1) == Some(&b'.')).then_some(())?;
    let start = run_before(bytes, literal.start, 28, is_part);
    let is_number = |from: &usize| {
        let number = BASE64_URL_SAFE_NO_PAD.decode(&bytes[*from..literal.start]);
        number.is_ok_and(|it| it.len() >= 17 && it.iter().all(u8::is_ascii_digit))
    };
    // The end of an escape may come just before it.
    let start = (start..literal.start).find(is_number)?;
    let signature = Cursor::new(bytes, signed_at).run(64, |c| u8::try_from(c).is_ok_and(is_part));
    let range = start..signature.end;
    (signature.len() >= 27).then_some(Finding { range, rule: DISCORD, evidence: Evidence::Shape })
}

/// Docker's `"auth": "…"`, which is `user:password` in Base64.
fn registry_login(bytes: &[u8], literal: Range<usize>) -> Option<Finding> {
    let mut cursor = Cursor::new(bytes, literal.end);
    cursor.eat("\":").then_some(())?;
    cursor.eat_among(" ");
    let range = cursor.quoted(LONGEST_TOKEN)?;
    let login = String::from_utf8(BASE64_STANDARD.decode(unescaped(&bytes[range.clone()])).ok()?);
    let evidence = Evidence::context(is_password(login.ok()?.split_once(':')?.1));
    Some(Finding { range, rule: REGISTRY, evidence })
}

/// `scheme://user:password@host` or `scheme://token@host`.
fn user_info(bytes: &[u8], literal: Range<usize>) -> Option<Finding> {
    let mut cursor = Cursor::new(bytes, literal.end);
    let authority = cursor.run(512, |c| c.is_ascii_graphic() && !"/\"`".contains(c));
    let is_before_host = |&at: &usize| {
        bytes[at] == b'@'
            && bytes.get(at + 1).is_some_and(|b| b.is_ascii_alphanumeric() || b"[_$".contains(b))
    };
    let end = authority.rev().find(is_before_host)?;
    let mut cursor = Cursor::new(&bytes[..end], literal.end);
    let user = cursor.run(256, |c| c.is_ascii_alphanumeric() || "_.%+-@${}".contains(c));
    match cursor.eat(":") {
        true => password(bytes, cursor.at..end, URL_PASSWORD),
        false => token(bytes, user, URL_TOKEN, 20)
            .filter(|it| it.range.end == end && it.evidence == Evidence::Context),
    }
}

fn webhook(bytes: &[u8], literal: Range<usize>) -> Option<Finding> {
    let range = Cursor::new(bytes, literal.end)
        .run(512, |c| c.is_ascii_alphanumeric() || "_/-@".contains(c));
    token(bytes, range, WEBHOOK, 16)
}

fn parameter(bytes: &[u8], literal: Range<usize>) -> Option<Finding> {
    let before = &bytes[..literal.start];
    let leads: [&[u8]; 6] = [b"?", b"&", b"&amp;", br"\u0026", b"Amz-", b"amz-"];
    leads.iter().any(|lead| before.ends_with(lead)).then_some(())?;
    let range =
        Cursor::new(bytes, literal.end).run(LONGEST_TOKEN, |c| is_token_part(c) || c == '%');
    token(bytes, range, URL_TOKEN, 12)
}

fn authorization(bytes: &[u8], literal: Range<usize>) -> Option<Finding> {
    let mut cursor = Cursor::new(bytes, literal.end);
    cursor.eat_among("\"']");
    cursor.eat_among(" :=,").then_some(())?;
    cursor.eat_among("\"'");
    let is_basic = cursor.eat("basic ");
    let has_scheme = is_basic || cursor.eat_any(&["bearer ", "token ", "bot ", "apikey ", "key "]);
    cursor.eat_among(" ");
    let mut found = token(bytes, cursor.run(LONGEST_TOKEN, is_token_part), HEADER, 4)?;
    let text = unescaped(&bytes[found.range.clone()]);
    // A short name and password look less random in Base64 than a token does.
    if is_basic
        && text.len() >= 12
        && text.len().is_multiple_of(4)
        && text[1..].contains(char::is_uppercase)
        && !is_stand_in(&text)
    {
        found.evidence = Evidence::Context;
    }
    (has_scheme || found.evidence == Evidence::Context).then_some(found)
}

fn bearer(bytes: &[u8], literal: Range<usize>) -> Option<Finding> {
    token(bytes, Cursor::new(bytes, literal.end).run(LONGEST_TOKEN, is_token_part), HEADER, 16)
}

fn cookie(bytes: &[u8], literal: Range<usize>) -> Option<Finding> {
    let mut cursor = Cursor::new(bytes, literal.end);
    cursor.eat_among(" ");
    cursor.run(64, |c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    cursor.eat("=").then_some(())?;
    let range = cursor.run(LONGEST_TOKEN, |c| c.is_ascii_graphic() && !"\"';".contains(c));
    token(bytes, range, COOKIE, 12)
}

fn command(bytes: &[u8], literal: Range<usize>) -> Option<Finding> {
    let &(name, flags) =
        COMMANDS.iter().find(|(name, _)| bytes[literal.start..].starts_with(name.as_bytes()))?;
    let mut cursor = Cursor::new(bytes, literal.start + name.len());
    while !cursor.eat_any(flags) {
        // A backslash carries a command on to the next line.
        let (before, next) = (cursor.at, cursor.next()?);
        let goes_on = cursor.at - before > 2 || bytes[..before].ends_with(b"\\");
        if (next == '\n' && !goes_on) || "|;".contains(next) || cursor.at > literal.end + 400 {
            return None;
        }
    }
    // `mysql -P` gives a port.
    if bytes[..cursor.at].ends_with(b"P") {
        return None;
    }
    let (mut range, _) = named::value(bytes, cursor)?;
    if name == "curl" {
        range.start += memchr::memchr(b':', &bytes[range.clone()])? + 1;
    }
    password(bytes, range, PASSWORD).filter(|found| found.range.len() >= 4)
}

fn sql_password(bytes: &[u8], literal: Range<usize>) -> Option<Finding> {
    let mut cursor = Cursor::new(bytes, literal.end);
    (cursor.peek()? == '\'').then_some(())?;
    password(bytes, cursor.quoted(256)?, PASSWORD)
}

/// "Log in with NAME / PASSWORD".
fn login(bytes: &[u8], literal: Range<usize>) -> Option<Finding> {
    let mut cursor = Cursor::new(bytes, literal.end);
    cursor.eat_among("s:");
    cursor.eat_any(&[" with", " as", " is", " are"]);
    cursor.eat_among(" ").then_some(())?;
    cursor.run(64, |c| c.is_ascii_alphanumeric() || "_.@-".contains(c));
    cursor.eat(" / ").then_some(())?;
    let mut found = password(bytes, named::value(bytes, cursor)?.0, PASSWORD)?;
    if !has_digit_or_sign(&unescaped(&bytes[found.range.clone()])) {
        found.evidence = Evidence::Position;
    }
    (found.range.len() >= 6).then_some(found)
}
