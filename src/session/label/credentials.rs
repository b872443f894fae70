//! Takes credentials out of a text, as labels are shown far more widely than messages. A label can
//! spare a word, so beyond what the rules find it loses any odd word near the name of a credential.
//! It also cuts paths and addresses down to their last part.

use crate::session::prose::{self, vocabulary};
use crate::session::secrets::{self, Name};
use crate::session::text;

/// These name no credential, and yet one often follows.
const LEADS: [&str; 4] = ["bearer", "authorization", "cookie", "login"];
/// A value may stand this many words after its name: "the password for the staging db is now …".
const REACH: usize = 8;

/// The start of the text, without them.
pub fn removed(text: &str, bytes: usize) -> String {
    let mut kept = String::with_capacity(text.len().min(bytes));
    let mut context = Context::default();
    let mut rest = text;
    let found = secrets::credentials(prose::head(text, bytes + 200).as_bytes());
    // A word is never cut, as its start might pass for harmless.
    while !rest.is_empty() && text.len() - rest.len() < bytes {
        let is_ascii = rest.starts_with(|c: char| c.is_ascii_graphic());
        let end = rest.find(|c: char| c.is_ascii_graphic() != is_ascii).unwrap_or(rest.len());
        let run;
        (run, rest) = rest.split_at(end);
        if is_ascii {
            let (pieces, end) = (context.word(run), text.len() - rest.len());
            let is_found = |it: &secrets::Finding| {
                let value = text.get(it.range.start.max(end - run.len())..it.range.end.min(end));
                value.is_some_and(|value| !value.is_empty() && pieces[1].contains(value))
            };
            kept.extend(pieces.into_iter().filter(|_| !found.iter().any(is_found)));
        } else {
            kept += context.between(prose::head(run, bytes));
        }
    }
    kept
}

/// The end of the text, without them.
pub fn removed_from_end(text: &str, bytes: usize) -> String {
    let start = text.ceil_char_boundary(text.len().saturating_sub(bytes * 2));
    let kept = removed(&text[start..], bytes * 2);
    if start == 0 {
        return kept;
    }
    // The name of a value near the start may have been cut off.
    kept.splitn(REACH + 2, ' ').nth(REACH + 1).unwrap_or_default().into()
}

/// What the words so far say of the next.
#[derive(Default)]
struct Context {
    /// How many more words are within reach of the name of a credential.
    reach: usize,
    is_password: bool,
    value_is_next: bool,
    /// The mark that will end a quoted value.
    quote: Option<char>,
}

impl Context {
    fn between<'a>(&mut self, run: &'a str) -> &'a str {
        if !run.is_ascii() {
            self.note_name(run);
            self.value_is_next |=
                self.is_password && run.trim_end().ends_with(['是', '为', '成', '：']);
        }
        if self.quote.is_some() { " " } else { run }
    }

    /// The pieces of it that stay.
    fn word<'a>(&mut self, word: &'a str) -> [&'a str; 3] {
        if let Some(quote) = self.quote {
            self.quote = self.quote.filter(|_| !word.contains(quote));
            return [""; 3];
        }
        let core = word.trim_matches(|c: char| !c.is_ascii_alphanumeric());
        let is_near = self.reach > 0;
        self.reach = self.reach.saturating_sub(1);
        self.is_password &= is_near;
        if core.is_empty() {
            self.value_is_next |= is_near && word.contains([':', '=']);
            return ["", word, ""];
        }
        if std::mem::take(&mut self.value_is_next) {
            let leads_on = ["now", "basic", "bearer", "token"];
            self.value_is_next = leads_on.iter().any(|it| it.eq_ignore_ascii_case(core));
            if !(self.value_is_next || (core == word && is_prose(core))) {
                return self.skip(word);
            }
        }
        if let Some((name, value)) = word.split_once(['=', ':'])
            && !name.contains('/')
            && !value.starts_with("//")
            && self.note_name(name)
        {
            self.value_is_next = !value.contains(|c: char| c.is_ascii_alphanumeric());
            self.skip(value);
            return ["", if is_key(name) { "" } else { name }, ""];
        }
        let opened = word.trim_start_matches(['(', '[', '<', '`', '"', '\'', '*']);
        let inner =
            opened.trim_end_matches([')', ']', '>', '`', '"', '\'', '*', ',', '.', '?', ';']);
        let short = shortened(inner);
        let is_login = short.contains(':') && short.contains('@');
        if is_key(short) || is_login || (is_near && self.may_be_value(short)) {
            return self.skip(word);
        }
        let joins = ["is", "was", "to", "ist", "est", "es"].contains(&core) || word.ends_with(':');
        self.value_is_next |= (self.is_password && joins) || (is_near && word == "-p");
        self.value_is_next |= self.note_name(core) && word.starts_with("--");
        if secrets::takes_password(core) {
            self.reach = REACH;
        }
        [&word[..word.len() - opened.len()], short, &opened[inner.len()..]]
    }

    fn skip(&mut self, value: &str) -> [&'static str; 3] {
        let quote = value.chars().next().filter(|c| "\"'`".contains(*c));
        self.quote = quote.filter(|&quote| !value[1..].contains(quote));
        [""; 3]
    }

    /// Whether it is not spelt as words, versions and the names of files are.
    fn may_be_value(&self, word: &str) -> bool {
        let shortest = if self.is_password { 4 } else { 7 };
        (word.len() >= shortest && word.contains(|c: char| c.is_ascii_digit()))
            || word.trim_end_matches(['!', ':']).contains(['!', '#', '%', '^', '&', '+', '$', ':'])
            || (word.len() >= 20 && !word.contains(['.', '/', '_']))
            || (word.starts_with("-p") && word.len() > 2)
    }

    /// Whether this names a credential.
    fn note_name(&mut self, name: &str) -> bool {
        let name = name.trim_end_matches(['"', '\'', '`', '*']);
        let singular = name.strip_suffix('s').filter(|it| !it.ends_with('s')).unwrap_or(name);
        let named = secrets::name_ending(singular);
        let is_password = named == Some(Name::Password);
        let is_lead = |lead: &&str| {
            let end = singular.as_bytes().rchunks(lead.len()).next();
            end.is_some_and(|end| end.eq_ignore_ascii_case(lead.as_bytes()))
        };
        let is_name = named.is_some() || LEADS.iter().any(is_lead);
        self.is_password |= is_password;
        self.reach = if is_name { REACH } else { self.reach };
        is_name
    }
}

/// As in "the password is not saved" or "is rejected".
fn is_prose(word: &str) -> bool {
    word.bytes().all(|b| b.is_ascii_lowercase())
        && (vocabulary::is_minor(word)
            || ["not", "never", "too", "wrong", "empty", "invalid", "missing"].contains(&word)
            || word.ends_with("ed"))
}

/// Keys and hashes have long runs of mixed characters, which words and identifiers lack.
fn is_key(word: &str) -> bool {
    let is_random = |run: &str| {
        let count = |test: fn(&u8) -> bool| run.bytes().filter(test).count();
        (run.len() >= 12 && count(u8::is_ascii_digit) > 1)
            || (run.len() >= 16 && count(u8::is_ascii_uppercase) * 3 > run.len())
            || run.len() >= 36
    };
    let start = word.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
    word.len() >= 12
        && (word.len() > 48
            || secrets::has_key_prefix(start)
            || word.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random))
}

/// A long path as its file's name, and an address as its last part.
fn shortened(word: &str) -> &str {
    if let Some((_, address)) = word.split_once("://") {
        let address = address.rsplit('@').next().unwrap_or_default();
        let path =
            address.split(['?', '#']).next().unwrap_or_default().trim_end_matches(['/', '.']);
        return match path.rsplit_once('/') {
            // A number says nothing alone: `shop/pull/123`.
            Some((above, last)) if last.parse::<u32>().is_ok() => {
                &path[above.rmatch_indices('/').nth(1).map_or(0, |(at, _)| at + 1)..]
            }
            Some((_, last)) => last,
            None => path,
        };
    }
    let is_path = word.contains(['/', '\\']) && (word.len() > 24 || word.starts_with('@'));
    // A key in Base64 has slashes too.
    let is_encoded = || word.split(['/', '+']).any(is_key) && !word.contains(['.', '-']);
    let name = match is_path {
        true if is_encoded() => return "",
        true => text::file_name(word),
        false => word,
    };
    match name.split_once(':') {
        Some((file, line))
            if file.contains('.') && line.starts_with(|c: char| c.is_ascii_digit()) =>
        {
            file
        }
        _ => name,
    }
}
