//! Finds the task in a prompt, behind whatever leads in to it.

use super::lines::{Line, LineKind, lines, sentences, with_fences};
use super::vocabulary::{self, INPUT_HEADINGS, SECTIONS, TASK_HEADINGS, is_role, is_rule};
use super::{head, own_words, pasted};
use crate::session::{restart, words};

/// A template may put the request after pages of its own.
const SEARCHED_BYTES: usize = 16 * 1024;
const KEPT_BYTES: usize = 2 * 1024;
const CONTINUED: &str = "Continue: ";

/// The start of what a prompt asks for, as lines of Markdown: without a role, a template, the
/// name of a command, the line that introduces a plan, or pasted output. A plan starts with its
/// heading. It is empty if the prompt is nothing but such a lead-in.
pub fn request(text: &str) -> String {
    let text = head(text.trim(), SEARCHED_BYTES);
    if let Some(title) = restart::title(text) {
        return format!("{CONTINUED}{}", title.trim_start_matches(CONTINUED));
    }
    let text = without_command(without_wrappers(without_cursor(text)));
    let task = match section(text, &INPUT_HEADINGS) {
        Some(input) => without_command(unfenced(input)),
        None => without_lead_in(text),
    };
    let task = head(task, KEPT_BYTES);
    let own = without_images(own_words(task));
    // "Why does this happen?" is about what was pasted with it.
    let says_little = own.len() < 60 && vocabulary::substance(&own) < 2;
    match says_little.then(|| pasted::telling_line(task)).flatten() {
        Some(line) if own.is_empty() => line.into(),
        Some(line) => format!("{own}\n{line}"),
        None => own,
    }
}

/// For a prompt that has no request: what its template says that it is for, else its start.
pub fn without_input(text: &str) -> String {
    let text = head(text.trim(), SEARCHED_BYTES);
    let rest = || {
        let input = section(text, &INPUT_HEADINGS)?;
        Some(without_sections(&text[offset(text, input) + input.len()..]))
    };
    let front_matter = text.strip_prefix("---\n").and_then(|it| it.split("\n---").next());
    let described =
        front_matter.and_then(|it| it.lines().find_map(|it| it.strip_prefix("description:")));
    let purpose = described
        .or_else(|| section(text, &TASK_HEADINGS))
        .or_else(rest)
        .filter(|it| !it.is_empty());
    head(purpose.unwrap_or(text), KEPT_BYTES).into()
}

/// Agents start a new context on an approved plan by putting it in a prompt.
pub fn pasted_plan(prompt: &str) -> Option<&str> {
    let (first, rest) = prompt.trim_start().split_once('\n')?;
    let order = first.trim_end().ends_with(':').then(|| words::fold(head(first, 60)))?;
    (order.ends_with("plan") && order.contains("implement")).then_some(rest)
}

/// Without the marks that stand for pasted images, unless there is nothing else.
fn without_images(mut text: String) -> String {
    while let Some(start) = text.find("[Image #")
        && let Some(length) =
            text[start..].find(']').filter(|&end| end < 12 && end + 1 < text.len())
    {
        text = format!("{}{}", &text[..start], text[start + length + 1..].trim_start_matches(' '));
    }
    text
}

/// A prompt copied from an agent's screen brings the mark before it. A shell's command would not
/// start with a capital.
fn without_cursor(text: &str) -> &str {
    let is_typed = |rest: &&str| {
        let word = rest.split(' ').next().unwrap_or_default();
        word.starts_with(char::is_uppercase) && word.chars().all(char::is_alphabetic)
    };
    text.strip_prefix(['❯', '›']).map(str::trim_start).filter(is_typed).unwrap_or(text)
}

/// Without front matter, and the tagged blocks that a program puts before the typed words.
fn without_wrappers(mut text: &str) -> &str {
    if let Some((_, rest)) = text.strip_prefix("---\n").and_then(|it| it.split_once("\n---\n")) {
        text = rest.trim_start();
    }
    while let Some((tag, rest)) = text.strip_prefix('<').and_then(|it| it.split_once('>'))
        && let Some(name) = tag.split(' ').next()
        && let Some((inside, after)) = rest.split_once(&format!("</{name}>"))
    {
        let name = words::fold(name);
        if after.trim().is_empty() || INPUT_HEADINGS.has(&name) || name == "task" {
            return inside.trim();
        }
        text = after.trim_start();
    }
    text
}

/// `/review 12` needs its name, and `/plan move the shop to Postgres` does not.
fn without_command(text: &str) -> &str {
    let (first, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "-_:.".contains(c));
    let is_command = first
        .strip_prefix(['/', '$'])
        .is_some_and(|name| name.starts_with(char::is_alphabetic) && is_name(name));
    let stands_alone = || rest.is_empty() || vocabulary::substance(head(rest, 200)) > 2;
    if is_command && stands_alone() { rest.trim_start() } else { text }
}

/// What stands under the first of these headings, or after one of them and a colon.
fn section<'a>(text: &'a str, headings: &vocabulary::Phrases) -> Option<&'a str> {
    if !text.contains('\n') {
        return None;
    }
    let is_named = |name: &str| name.len() < 30 && headings.has(&words::fold(name));
    let start = lines(text).find_map(|line| match line.text.split_once([':', '：']) {
        Some((name, rest)) if matches!(line.kind, LineKind::Heading | LineKind::Plain) => {
            is_named(name).then(|| offset(text, rest))
        }
        None if line.kind == LineKind::Heading || line.text.starts_with('<') => {
            is_named(line.text).then(|| offset(text, line.raw) + line.raw.len())
        }
        _ => None,
    })?;
    let body = text[start..].trim_start_matches('*').trim_start();
    let ends = |line: &Line<'_>| line.raw.starts_with('#') || line.raw.starts_with("</");
    let end = lines(body).filter(ends).map(|line| offset(body, line.raw)).find(|&end| end > 0);
    Some(body[..end.unwrap_or(body.len())].trim_end())
}

/// Where `part`, a slice of `text`, starts in it.
fn offset(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

/// What is inside the code block, if the text starts with one.
fn unfenced(text: &str) -> &str {
    let block: Vec<&str> =
        with_fences(text).map_while(|(raw, is_code)| is_code.then_some(raw)).collect();
    let inside = match block[..] {
        [] => text,
        [_, first, .., last] => text[offset(text, first)..offset(text, last)].trim(),
        _ => "",
    };
    if inside == "$ARGUMENTS" { "" } else { inside }
}

fn without_lead_in(text: &str) -> &str {
    let mut opening = lines(text);
    let Some(first) = opening.next() else { return text };
    // "Implement the following plan:", in any language.
    if first.kind == LineKind::Plain
        && first.introduces()
        && first.text.len() < 60
        && let Some(heading) = opening.next().filter(|line| line.raw.starts_with('#'))
    {
        return without_sections(&text[offset(text, heading.raw)..]);
    }
    if is_role(first.text) || is_section(&first) {
        return section(text, &TASK_HEADINGS).map_or_else(|| without_role(text), unfenced);
    }
    text
}

/// A heading such as "Context", which any document might have.
pub fn is_section(line: &Line<'_>) -> bool {
    let is_named = |name: String| SECTIONS.has(&name) || TASK_HEADINGS.has(&name);
    (line.kind == LineKind::Heading || line.introduces())
        && line.text.len() < 30
        && is_named(words::fold(line.text))
}

fn without_sections(text: &str) -> &str {
    lines(text).find(|line| !is_section(line)).map_or(text, |line| &text[offset(text, line.raw)..])
}

/// From the first sentence that is not about who the agent is, or how it must behave.
fn without_role(text: &str) -> &str {
    let mut said = lines(text).filter(|line| !is_section(line)).flat_map(|it| sentences(it.text));
    let describes =
        |it: &str| it.starts_with("You ") && !it.contains(" to ") && !it.contains(" will ");
    let task =
        said.find(|sentence| !is_role(sentence) && !describes(sentence) && !is_rule(sentence));
    task.map_or("", |sentence| &text[offset(text, sentence)..])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_lead_in_is_passed_over() {
        let restart = restart::opening("Kiln log", "codex:1") + " Read the router.";
        for (prompt, task) in [
            (
                "# Role\nYou are a potter.\n\n# Task\nMix a glaze.\n\n# Style\nBe brief.",
                "Mix a glaze.",
            ),
            ("You are a potter. You love blue. Mix a glaze.", "Mix a glaze."),
            ("You are a potter. Never use lead. Mix a glaze.", "Mix a glaze."),
            ("You are a potter.\n\nRules:\n- Do not use lead.", ""),
            (
                "❯ The glaze ran.\n\n  It was too thin, I think.",
                "The glaze ran.\n\n  It was too thin, I think.",
            ),
            ("[Image #1] the glaze ran", "the glaze ran"),
            ("你是一位陶艺师。调一种釉。", "调一种釉。"),
            ("Setze diesen Plan um:\n\n# Ofen tauschen\nBald.", "# Ofen tauschen\nBald."),
            (
                "## User Input\n\n```text\nMix a glaze\n```\n\nConsider it.\n## Outline",
                "Mix a glaze",
            ),
            ("## User Input\n\n```text\n\n```\n\nConsider it.", ""),
            ("# Triage\nRead the issue.\n\nARGUMENTS: kiln overheats", "kiln overheats"),
            ("<rules>Be brief.</rules>\nMix a glaze", "Mix a glaze"),
            ("/plan move the shop to Postgres", "move the shop to Postgres"),
            ("/review 12", "/review 12"),
            ("/init", ""),
            ("/etc/hosts is empty", "/etc/hosts is empty"),
            ("why?\nTraceback (most recent call last):\n  x\nKeyError: 'a'", "why?\nKeyError: 'a'"),
            (&restart, "Continue: Kiln log"),
        ] {
            assert_eq!(request(prompt), task);
        }
    }

    proptest! {
        #[test]
        fn any_text_is_cut_between_characters(text in "(\\PC{0,4}|\n|\r\n|```|# |Task|User Input|：|:|<a>|</a>|You are a |/x |\\*\\*|1、){0,20}") {
            prop_assert!(request(&text).len() <= text.len() + 1);
        }
    }
}
