//! What one reply says, and whether it reports or only remarks on work under way.

use super::COLUMNS;
use crate::session::prose::{self, Line, LineKind, vocabulary};
use crate::session::{History, words};

/// In bytes. A shorter reply may be a pleasantry or a remark between tool calls.
pub const SHORT: usize = 300;

/// What agents write in the place of a reply.
const NOTICES: &str = "API Error|No response requested|[Request interrupted|Request timed out|\
    Prompt is too long|Invalid API key|Credit balance is too low|You've hit your|Not logged in|\
    Claude AI usage limit|Operation interrupted|Request cancelled|(no content)|(empty)";

/// Git's terms for what is not in a commit.
const HOUSEKEEPING: [&str; 4] = ["unstaged", "untracked", "uncommitted", "working tree"];

pub fn is_notice(reply: &str) -> bool {
    reply == History::NO_REPLY || NOTICES.split('|').any(|notice| reply.starts_with(notice))
}

/// Whether it is a remark between tool calls: a short one, or one that says what comes next.
pub fn is_step(reply: &str, precedes_work: bool) -> bool {
    let announces = |line: &str| {
        line.ends_with([':', '：'])
            || prose::sentences(line).last().is_some_and(vocabulary::announces)
    };
    match (reply.len() < SHORT, precedes_work) {
        (true, true) => true,
        (false, false) => false,
        _ => reply.lines().last().is_some_and(announces),
    }
}

/// The start of what a reply says, less its exclamations and words of presentation. Headings and
/// code count only where a colon leads to them, or there is nothing else.
pub fn of(reply: &str) -> Option<String> {
    let (mut gist, mut code) = (String::new(), String::new());
    for (raw, is_code) in prose::with_fences(conclusion(reply).unwrap_or(reply)) {
        if gist.len() > COLUMNS && gist.chars().count() > COLUMNS {
            break;
        }
        let line = Line::of(raw);
        let is_led_to = gist.ends_with([':', '：']);
        if is_code && !line.text.is_empty() && !line.text.starts_with(['`', '~']) {
            match is_led_to {
                true => gist.extend([" `", raw.trim(), "`"]),
                false if code.len() < COLUMNS => code.extend([raw, "\n"]),
                false => {}
            }
        } else if !is_code && line.kind != LineKind::Row {
            let is_title = || is_led_to && vocabulary::substance(line.text) > 2;
            if line.kind != LineKind::Heading || is_title() {
                let says = |it: &&str| {
                    !prose::is_bare(it) && !vocabulary::presents(it) && !is_preamble(it, reply)
                };
                prose::join(&mut gist, line.kind, prose::sentences(line.text).filter(says));
            }
        }
    }
    gist.truncate(gist.trim_end_matches([':', '：']).len());
    [gist, code].into_iter().find(|it| !it.is_empty())
}

/// "Given all that, let me sum up:", where the reply goes on to do so.
fn is_preamble(sentence: &str, reply: &str) -> bool {
    sentence.ends_with(':')
        && !reply.ends_with(sentence)
        && sentence.rsplit(", ").next().is_some_and(vocabulary::announces)
}

/// What stands under a heading such as "Conclusion", in a reply that does not open with its point.
fn conclusion(reply: &str) -> Option<&str> {
    let first = prose::lines(reply).next()?;
    if first.kind != LineKind::Heading && !is_preamble(first.text, reply) {
        return None;
    }
    let concludes = |line: &Line<'_>| {
        line.kind == LineKind::Heading
            && line.text.len() < 24
            && vocabulary::CONCLUSIONS.has(&words::fold(line.text))
    };
    let (_, rest) = reply.split_once(prose::lines(reply).find(concludes)?.raw)?;
    prose::lines(rest).next().map(|_| rest)
}

/// Whether a sentence is about what a commit left behind.
pub fn is_housekeeping(sentence: &str) -> bool {
    let sentence = sentence.to_lowercase();
    HOUSEKEEPING.iter().any(|word| sentence.contains(word))
}
