//! Tells what a user wrote from the output and code that they pasted.

use std::sync::LazyLock;

use super::lines::{Line, LineKind, sentences, with_fences};

/// How the lines of shells, Git, compilers and test runners start.
const OPENINGS: &str = "$ |% |❯|➜|⎿|⏺|●|✓|✔|✗|✘|✕|×|│|├|└|╭|╰|┌|@@ |+++ |--- |===|___|-->|//|/*|\
    diff --git|Author: |Date: |Merge: |On branch |Your branch |Changes not staged|Changes to be c|\
    Untracked files|nothing to commit|no changes added|Automatic merge|Auto-merging|CONFLICT |\
    Traceback (|File \"|Caused by:|goroutine |thread '|npm ERR|npm WARN|npm error|npm warn|error[|\
    error:|warning:|fatal:|hint:|remote:|panic:|Error:|Uncaught |E  |ok  |ok\t|test result:|Tests:|\
    Test Suites:|exit status|make:|make[|bash:|zsh:|##[";
static EACH_OPENING: LazyLock<Vec<&str>> = LazyLock::new(|| OPENINGS.split('|').collect());
const LEVELS: [&str; 12] = [
    "FAIL", "FAILED", "PASS", "PASSED", "SKIPPED", "ERROR", "FATAL", "WARN", "WARNING", "INFO",
    "DEBUG", "TRACE",
];

/// A user's message less its code blocks, quotations and pasted output. The lines that are left
/// are as they were typed, and a blank line stands wherever there was a gap.
pub fn own_words(text: &str) -> String {
    let mut own = String::new();
    for (raw, is_pasted) in marked(text) {
        let line = raw.trim_end().trim_end_matches('\\');
        if !is_pasted && !line.trim().is_empty() {
            own.extend([line, "\n"]);
        } else if !own.is_empty() && !own.ends_with("\n\n") {
            own.push('\n');
        }
    }
    own.truncate(own.trim_end().len());
    own
}

/// The pasted line that names an error, else the first with words in it.
pub(super) fn telling_line(text: &str) -> Option<&str> {
    let pasted = marked(text).into_iter().filter(|(_, is_pasted)| *is_pasted);
    let pasted: Vec<&str> = pasted.map(|(raw, _)| raw.trim()).collect();
    let worded = || pasted.iter().copied().filter(|line| line.split_whitespace().count() > 1);
    let signs = ["Error:", "Exception:", "error", "ERROR", "fatal", "panic", "FAIL", "Error"];
    signs.iter().find_map(|sign| worded().find(|line| line.contains(sign))).or(worded().next())
}

/// Each line, and whether it was pasted.
fn marked(text: &str) -> Vec<(&str, bool)> {
    let mut lines: Vec<(&str, bool)> = Vec::new();
    // The last line of output in this paragraph, and whether there was any in the one before.
    let (mut last_output, mut follows_output, mut in_hunk) = (None, false, false);
    for (raw, is_code) in with_fences(text) {
        let line = Line::of(raw);
        if is_code || line.kind == LineKind::Quote || line.text.is_empty() {
            last_output = None;
            lines.push((raw, is_code || line.kind == LineKind::Quote));
            continue;
        }
        in_hunk = raw.starts_with("@@ ") || (in_hunk && raw.starts_with([' ', '+', '-']));
        follows_output = in_hunk || (follows_output && is_indented(raw)) || is_output(&line);
        if follows_output {
            // What lies between two lines of output is output, unless it reads as a sentence.
            let between = last_output.replace(lines.len()).map_or(lines.len(), |last| last + 1);
            lines[between..].iter_mut().for_each(|it| it.1 = !is_sentence(it.0.trim()));
        }
        lines.push((raw, follows_output));
    }
    mark_indented(&mut lines);
    lines
}

fn is_indented(raw: &str) -> bool {
    raw.starts_with("  ") || raw.starts_with('\t')
}

/// People indent lists, and what they copy. An indented block outside a list is output if a line
/// of it is, or if it holds no sentence.
fn mark_indented(lines: &mut [(&str, bool)]) {
    let is_item = |raw: &str| matches!(Line::of(raw).kind, LineKind::Item(_));
    let mut above: Option<&str> = None;
    for block in lines.chunk_by_mut(|a, b| is_indented(a.0) && is_indented(b.0)) {
        let first = block[0].0;
        if !is_indented(first) {
            above = Some(first).filter(|it| !it.trim().is_empty()).or(above);
        } else if above.is_some_and(|it| !is_item(it)) && !block.iter().any(|it| is_item(it.0)) {
            let is_prose = |raw: &str| sentences(raw).any(is_sentence);
            if block.iter().any(|it| it.1) || !block.iter().any(|it| is_prose(it.0)) {
                block.iter_mut().for_each(|it| it.1 = true);
            }
        }
    }
}

fn is_sentence(line: &str) -> bool {
    line.ends_with(['。', '？', '?']) || (line.ends_with(['.', '!']) && line.split(' ').count() > 3)
}

fn is_output(line: &Line<'_>) -> bool {
    let text = line.text;
    match line.kind {
        LineKind::Heading | LineKind::Row | LineKind::Quote | LineKind::Item(_) => return false,
        LineKind::Plain => {}
    }
    let mut words = text.split_whitespace();
    let (first, second) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let is_hash = |word: &str| {
        word.len() >= 7
            && word.bytes().all(|b| b.is_ascii_hexdigit())
            && word.contains(|c: char| c.is_ascii_digit())
    };
    let is_indented = line.raw.starts_with("    ") || line.raw.starts_with('\t');
    let is_level = |word: &str| LEVELS.contains(&word.trim_matches(['[', ']', ':']));
    EACH_OPENING.iter().any(|opening| text.starts_with(opening))
        || is_level(first)
        || is_level(second)
        || ["Error:", "Exception:", "Warning:"].iter().any(|it| first.ends_with(it) && first != *it)
        || (first.ends_with(':') && is_place(first))
        || (first == "at"
            && text.ends_with(|c: char| c == ')' || c.is_ascii_digit())
            && text.contains(':'))
        || (first == "commit" && second.len() == 40 && is_hash(second))
        || (first == "index" && second.contains(".."))
        || (first == "test" && text.contains(" ... "))
        || (first.parse::<u32>().is_ok()
            && ["passed", "failed"].contains(&second.trim_end_matches(',')))
        || (first.contains('@') && (first.ends_with(['$', '#']) || text.contains(" % ")))
        || starts_with_time(text)
        || (!is_sentence(text) && (is_indented || is_hash(first) || is_code(text)))
}

/// `src/main.rs:12:5:`
fn is_place(word: &str) -> bool {
    word.split_once(':').is_some_and(|(file, rest)| {
        file.contains('.') && rest.starts_with(|c: char| c.is_ascii_digit())
    })
}

/// A time with seconds, as logs have and people do not type.
fn starts_with_time(text: &str) -> bool {
    let start = &text.as_bytes()[..text.len().min(22)];
    let is_time = |it: &[u8]| {
        it.iter()
            .enumerate()
            .all(|(at, b)| if at % 3 == 2 { *b == b':' } else { b.is_ascii_digit() })
    };
    text.starts_with(|c: char| c == '[' || c.is_ascii_digit()) && start.windows(8).any(is_time)
}

fn is_code(text: &str) -> bool {
    let is_sign = |b: &u8| b.is_ascii_punctuation() && !b"`*'\",.-_/".contains(b);
    let signs = text.bytes().filter(is_sign).count();
    text.ends_with(['{', '}'])
        || text.starts_with(['{', '}'])
        || (text.ends_with(';') && signs > 1)
        || (signs > 3 && signs * 5 > text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_goes_and_the_words_beside_it_stay() {
        for output in [
            "FAILED tests/test_kiln.py::test_cone - must never exceed 1300\n1 failed, 4 passed",
            "$ git status\nOn branch main\nYour branch is up to date with 'origin/main'.",
            "2031-04-02 10:11:12 worker must not restart\nretrying\n[WARN] never again",
            "Traceback (most recent call last):\n  File \"a.py\", line 2\n    go()\nKeyError: 'x'",
            "TypeError: x is not a function\n    at run (kiln.js:3:9)",
            "diff --git a/x b/x\n@@ -1 +1 @@\n- always fire twice\n+ never fire twice",
            "src/kiln.go:12:3: cone must be set\n9fceb02 Always cool slowly",
            ".shelf {\n  display: grid;\n}",
            "```\nDo not edit this file.\n```",
            "> Which glaze?",
            "  Run make glaze\n  cones must never be mixed",
            "  Builds must not be skipped.\n  ##[error]The job was stopped",
        ] {
            let message = format!("It broke again:\n{output}\nNever touch the schema.");
            assert_eq!(
                own_words(&message),
                "It broke again:\n\nNever touch the schema.",
                "{output}"
            );
        }
    }

    #[test]
    fn lists_and_talk_of_errors_are_the_users_own() {
        let message = "Error handling is poor in kiln.rs:12 (see `fire()`).\n\n\
            - keep the API\n    - and its tests\n10:30 works for me\n测试失败了，别改表结构";
        assert_eq!(own_words(message), message);
        for message in
            ["- keep the API\n  and its tests", "Ana says:\n  The lid is too wide. Trim it"]
        {
            assert_eq!(own_words(message), message);
        }
    }
}
