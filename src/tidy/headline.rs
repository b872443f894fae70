//! Makes a title of a request, in the request's own words.

use unicode_segmentation::UnicodeSegmentation;

use super::vocabulary::{
    self, CLAUSES, CONCERNING, CONSTRAINTS, CREDENTIALS, LEAD_INS, MAKING, PADDING, PREPOSITIONS,
    Phrases,
};
use crate::session::{text, words};

pub const COLUMNS: usize = 52;
/// A longer word is a key, a hash or an address, and none belongs in a title.
const LONGEST_WORD: usize = 30;
const SENTENCES: usize = 6;
const TRACEBACK: &str = "Traceback (most recent call last):";

/// Whether a title may end between these two words.
type IsEnd = fn(&Word, Option<&Word>) -> bool;

#[derive(Clone)]
pub struct Word {
    shown: String,
    pub folded: String,
}

impl Word {
    fn new(typed: &str) -> Option<Self> {
        let is_mark = |c: char| "\"'`*#«»“”‘’„<>".contains(c);
        let is_unspaced = typed.contains(words::is_unspaced);
        let core = typed.trim_end_matches([',', ':', ';', '.', '?', '!', '…']);
        let pause = typed[core.len()..].chars().find(|c| ",:;".contains(*c));
        // With no `#`, a title cannot capture another's name: Hermes reads "NAME #…" as NAME's sequel.
        let core = if is_unspaced {
            core.trim_start_matches('#')
        } else {
            core.trim_start_matches(is_mark)
        };
        let core = core.trim_end_matches(|c| !is_unspaced && c != '#' && is_mark(c));
        let core = match core.trim_end_matches('/').rsplit_once('/') {
            // The number at the end of an address says nothing alone: `pull/123`.
            Some((path, number)) if path.contains("://") && number.parse::<u32>().is_ok() => {
                &core[path.rfind('/').map_or(0, |at| at + 1)..]
            }
            Some((_, name)) if !is_unspaced && (name.contains('.') || core.len() > 24) => name,
            _ => core,
        };
        let is_secret = core.len() >= 20
            && core.contains(|c: char| c.is_ascii_digit())
            && core.chars().all(|c| c.is_ascii_alphanumeric() || "-_=+".contains(c));
        let folded = words::fold(core);
        let is_fit = is_unspaced || (core.chars().count() <= LONGEST_WORD && !is_secret);
        (is_fit && !folded.is_empty())
            .then(|| Self { shown: core.chars().chain(pause).collect(), folded })
    }

    pub fn is_telling(&self) -> bool {
        !vocabulary::is_minor(&self.folded)
    }

    fn is_file(&self) -> bool {
        let typed = self.shown.split_once('.');
        self.folded.ends_with("file") && self.folded.len() > 6
            || typed
                .is_some_and(|(name, kind)| name.len() > 1 && kind.starts_with(char::is_lowercase))
    }
}

/// Without what follows "password:" or "token=", as titles are shown far more widely than text.
pub fn split(text: &str) -> Vec<Word> {
    let is_credential = |name: &str| {
        words::fold(name).rsplit([' ', '_']).next().is_some_and(|last| CREDENTIALS.has(last))
    };
    let (mut kept, mut typed) = (Vec::new(), text.split_whitespace());
    while let Some(word) = typed.next() {
        let labelled = word.split_once([':', '=']).filter(|(name, _)| is_credential(name));
        if labelled.is_some_and(|(_, value)| value.is_empty()) {
            typed.next();
        }
        kept.extend(Word::new(labelled.map_or(word, |(name, _)| name)));
    }
    kept
}

fn starting(phrases: &Phrases, words: &[Word]) -> Option<usize> {
    phrases.at_start(words.iter().map(|word| word.folded.as_str()))
}

/// Nothing if the request has too few words of substance.
pub fn of(request: &str) -> Option<String> {
    with_at_least(2, request)
}

/// The same, content with one such word.
pub fn of_little(request: &str) -> Option<String> {
    with_at_least(1, request)
}

fn with_at_least(substance: usize, request: &str) -> Option<String> {
    // Every Python traceback starts alike, and names its error on the next line that is not indented.
    if let Some(frames) = request.trim_start().strip_prefix(TRACEBACK) {
        let error = frames.lines().skip(1).find(|line| line.starts_with(char::is_alphabetic))?;
        return of_sentence(split(error), substance);
    }
    let outside_code: Vec<&str> = request.split("```").step_by(2).collect();
    let line = text::excerpt(&outside_code.join("\n").replace('\n', "\u{2063} "), 600);
    let sentences = line.split('\u{2063}').flat_map(UnicodeSegmentation::unicode_sentences);
    let sentences = sentences.map(str::trim).filter(|sentence| !sentence.is_empty());
    let mut sentences: Vec<&str> = sentences.take(SENTENCES).filter(|s| !is_preamble(s)).collect();
    if let [first, _, ..] = sentences[..]
        && starting(&CONSTRAINTS, &split(first)).is_some()
    {
        sentences.rotate_left(1);
    }
    sentences.into_iter().find_map(|sentence| {
        let unspaced = sentence.chars().filter(|&c| words::is_unspaced(c)).count();
        let is_korean = sentence.contains(|c| ('가'..='힣').contains(&c));
        if unspaced >= 4 && !is_korean {
            of_unspaced(sentence)
        } else {
            of_sentence(split(sentence), substance)
        }
    })
}

fn is_preamble(sentence: &str) -> bool {
    vocabulary::is_small_talk(sentence) || sentence.to_ascii_lowercase().starts_with("you are a")
}

fn of_sentence(mut words: Vec<Word>, substance: usize) -> Option<String> {
    drop_lead_ins(&mut words);
    // What is asked for comes after what it is about, as that is what tells titles apart.
    let (subject, piece) = subject_and_piece(&words).unwrap_or((words, Vec::new()));
    let weight = |word: &Word| if word.shown.contains(words::is_unspaced) { 2 } else { 1 };
    let telling = subject.iter().chain(&piece).filter(|word| word.is_telling()).map(weight);
    if telling.sum::<usize>() < substance {
        return None;
    }
    let piece = if piece.is_empty() { String::new() } else { format!(": {}", join(&piece)) };
    let subject = fitted(&subject, COLUMNS.saturating_sub(text::width(&piece)).max(24));
    (!subject.is_empty()).then(|| subject + &piece)
}

fn drop_lead_ins(words: &mut Vec<Word>) {
    loop {
        let opening: Vec<&str> = words.iter().take(2).map(|word| word.folded.as_str()).collect();
        let has_verb = || words.iter().any(|w| ["is", "are", "do", "does"].contains(&&*w.folded));
        let taken = match opening[..] {
            ["why", "does"] => {
                let verb = words.iter_mut().skip(3).find(|w| vocabulary::VERBS.has(&w.folded));
                verb.map(|verb| {
                    let end = verb.shown.trim_end_matches([',', ':', ';']).len();
                    verb.shown
                        .insert_str(end, if verb.folded.ends_with("sh") { "es" } else { "s" });
                    2
                })
            }
            ["why", "do"] => Some(2),
            ["how", "much" | "many"] if !has_verb() => Some(2),
            _ => starting(&LEAD_INS, words),
        };
        let Some(taken) = taken else { return };
        words.drain(..taken);
    }
}

/// "Draft an email about X" is about X, and so is "Classify this as a bug or not: X".
fn subject_and_piece(words: &[Word]) -> Option<(Vec<Word>, Vec<Word>)> {
    let (mut subject, piece) = match starting(&MAKING, words) {
        Some(verb) => {
            let rest = &words[verb..];
            match rest.iter().take(6).position(|word| CONCERNING.has(&word.folded)) {
                Some(joint) => (rest[joint + 1..].to_vec(), unpadded(&rest[..joint])),
                None => (rest.to_vec(), Vec::new()),
            }
        }
        None => {
            let colon = words.iter().position(|word| word.shown.ends_with(':'))?;
            let points = words[..=colon]
                .iter()
                .any(|w| ["this", "these", "following"].contains(&&*w.folded));
            (points && words.len() > colon + 3)
                .then(|| (words[colon + 1..].to_vec(), Vec::new()))?
        }
    };
    drop_lead_ins(&mut subject);
    if let Some(file) = subject.iter().find(|word| word.is_file()).filter(|_| !piece.is_empty()) {
        subject = vec![file.clone()];
    }
    subject.iter().any(Word::is_telling).then_some((subject, piece))
}

fn unpadded(mut words: &[Word]) -> Vec<Word> {
    let mut kept = Vec::new();
    while let Some(word) = words.first() {
        let padding = starting(&PADDING, words);
        kept.extend(padding.is_none().then(|| word.clone()));
        words = &words[padding.unwrap_or(1)..];
    }
    kept
}

fn join(words: &[Word]) -> String {
    let shown: Vec<&str> = words.iter().map(|word| word.shown.as_str()).collect();
    shown.join(" ").trim_end_matches([',', ':', ';']).into()
}

/// As many of the words as fit, ending where a phrase does.
fn trimmed(words: &[Word], columns: usize) -> Vec<Word> {
    let padding = words.iter().skip(1).rev().take_while(|word| PADDING.has(&word.folded)).count();
    let words = &words[..words.len() - padding];
    let bare = unpadded(words);
    let cut = |words: &[Word], is_end: IsEnd| {
        let mut used = 0;
        let fits = |word: &&Word| {
            used += text::width(&word.shown) + 1;
            used <= columns + 1
        };
        let most = words.iter().take_while(fits).count();
        let is_enough = |end: usize| {
            end == words.len() || words[..end].iter().filter(|word| word.is_telling()).count() >= 3
        };
        let end = (1..=most)
            .rev()
            .find(|&end| is_end(&words[end - 1], words.get(end)) && is_enough(end))?;
        let dangling = words[1..end].iter().rev().take_while(|word| !word.is_telling()).count();
        Some(words[..if end == words.len() { end } else { end - dangling }].to_vec())
    };
    let ends: [IsEnd; 4] = [
        |_, next| next.is_none(),
        |last, next| {
            last.shown.ends_with([',', ';']) || next.is_some_and(|w| CLAUSES.has(&w.folded))
        },
        |_, next| next.is_some_and(|word| PREPOSITIONS.has(&word.folded)),
        |_, _| true,
    ];
    let found =
        ends.into_iter().find_map(|is_end| cut(words, is_end).or_else(|| cut(&bare, is_end)));
    found.unwrap_or_else(|| words.to_vec())
}

/// The start of the words as a title, with a capital.
pub fn fitted(words: &[Word], columns: usize) -> String {
    let words = trimmed(words, columns);
    let line = text::clip(&join(&words), columns).into_owned();
    // `git:`, `useEffect` and `main.rs` are spelt as they are.
    let is_plain = words.first().is_some_and(|word| word.shown.chars().all(char::is_lowercase));
    let mut letters = line.chars();
    match letters.next().filter(|_| is_plain) {
        Some(first) => first.to_uppercase().chain(letters).collect(),
        None => line,
    }
}

fn of_unspaced(sentence: &str) -> Option<String> {
    let is_pause = |c: char| "，。、？！；：,.?!;: …".contains(c);
    let mut rest = sentence.trim_matches(is_pause);
    while let Some(shorter) = (vocabulary::UNSPACED_LEAD_INS.iter())
        .find_map(|lead| rest.strip_prefix(lead))
        .or_else(|| vocabulary::UNSPACED_ENDINGS.iter().find_map(|end| rest.strip_suffix(end)))
    {
        rest = shorter.trim_matches(is_pause);
    }
    let rest = join(&split(rest));
    let pauses = rest.match_indices(['，', '、', '；', '：', ' ']).map(|(at, _)| at);
    let whole = pauses.chain([rest.len()]).map(|end| &rest[..end]);
    let whole = whole.take_while(|part| text::width(part) <= COLUMNS).last();
    let title = match whole.filter(|part| part.len() == rest.len() || text::width(part) >= 16) {
        Some(part) => part.into(),
        None => text::clip(&rest, COLUMNS).into_owned(),
    };
    (title.chars().count() >= 3).then_some(title)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_subject_comes_first() {
        for (request, title) in [
            ("Hi! Can you please help me with the nginx cache headers?", "Nginx cache headers"),
            ("Draft a short email about the office move.", "Office move: email"),
            ("Write a test for the parser in src/read/csv.rs.", "csv.rs: test"),
            (
                "Write a query for orders that are more than 90 days overdue, by region",
                "Orders more than 90 days overdue, by region: query",
            ),
            ("why does my laptop crash on wake", "Laptop crashes on wake"),
            ("Fix this.\n```\nx = 1\n```\nThe importer skips rows", "Importer skips rows"),
            ("Review PR #482 for races", "Review PR 482 for races"),
            ("Rotate key sk-4f9a8b7c6d5e4f3a2b1c0d9e today", "Rotate key today"),
            ("password: hunter2 fails on the replica", "Password fails on the replica"),
            ("Login with DB_PASSWORD=hunter2 fails", "Login with DB_PASSWORD fails"),
            ("I don't want Docker. How do I deploy Flask?", "Deploy Flask"),
            ("Don't retry failed payments. Thanks!", "Don't retry failed payments"),
            ("Review https://example.com/a/b/pull/123 for races", "Review pull/123 for races"),
            (
                "Traceback (most recent call last):\n  File \"a.py\"\nKeyError: 'total'",
                "KeyError: total",
            ),
            (
                "Bonjour, peux-tu m'expliquer la différence entre TCP et UDP ?",
                "Différence entre TCP et UDP",
            ),
            ("你好，请问数据库迁移怎么避免锁表呢？", "数据库迁移怎么避免锁表"),
            ("京都でおすすめの宿を教えてください。", "京都でおすすめの宿"),
            ("Почему сервер падает ночью?", "Почему сервер падает ночью"),
        ] {
            assert_eq!(of(request).as_deref(), Some(title));
        }
    }

    #[test]
    fn a_request_without_substance_has_no_title() {
        for request in ["hi", "can you look at the", "please fix it", "???", "```\nls\n```"] {
            assert_eq!(of(request), None, "{request}");
        }
    }

    proptest! {
        #[test]
        fn a_title_is_one_short_line(request in "(\\PC{0,12}|why does |write |for |this: | #|\n|\x1b| |定价){0,30}") {
            if let Some(title) = of(&request) {
                prop_assert!(!title.is_empty() && !title.contains(" #") && !title.contains(char::is_control));
            }
        }
    }
}
