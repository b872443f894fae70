//! An export as Markdown, in which no message can pass for our structure or run as HTML.

use std::borrow::Cow;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};

use super::export::{Export, Item, moment};
use super::outline::{self, Block, Outline};
use crate::session::{Extras, ToolCall, text};

pub fn render(export: &Export<'_>) -> String {
    let size: usize = export.messages.iter().map(|numbered| numbered.text.len() + 64).sum();
    let mut page = String::with_capacity(size + 1024);
    page.extend(["# ", &inline(&export.title), "\n\n"]);
    for (name, value) in export.header() {
        page.extend(["- ", name, ": ", &inline(&value), "\n"]);
    }
    export.items().for_each(|item| push_item(&mut page, &item, "", export.shaping.extras));
    page
}

/// Every item has a second-level heading, which no text can make. `place` starts the headings
/// within a sub-agent or a branch.
fn push_item(page: &mut String, item: &Item<'_>, place: &str, extras: Extras) {
    let mut push_nested = |name: String, about: String| {
        page.extend(["\n## ", place, &name, "\n\n*", &about, "*\n"]);
        let place = format!("{place}{name} · ");
        item.nested(extras).for_each(|item| push_item(page, &item, &place, extras));
    };
    match item {
        Item::SubAgent(sub_agent) => {
            let name = format!("Sub-agent {}", code(sub_agent.id.as_str()));
            push_nested(name, outline::about_sub_agent(sub_agent));
        }
        Item::Branch(number, branch) => {
            let name = format!("Branch {number}");
            push_nested(name, outline::about_branch(branch));
        }
        Item::Call(number, call) => {
            *page += &format!("\n## {place}Tool call {number}");
            push_call(page, call);
        }
        Item::Message(numbered) => {
            page.extend(["\n## ", place, numbered.speaker(), " ", &numbered.number.to_string()]);
            if let Some(time) = numbered.message.time {
                page.extend([" · ", &moment(time)]);
            }
            page.extend(["\n\n", &block(&text::inert(&numbered.text)), "\n"]);
            if numbered.is_cut {
                *page += "\n*[cut here]*\n";
            }
        }
    }
}

fn push_call(page: &mut String, call: &ToolCall) {
    let outline = Outline::of(call);
    let time = call.time.map(moment);
    for part in [Some(outline.label), outline.ending, time.as_deref()].into_iter().flatten() {
        page.extend([" · ", part]);
    }
    page.extend(["\n\n- Tool: ", &code(&call.name)]);
    if !outline.subject.is_empty() {
        page.extend([" ", &code(&outline.subject)]);
    }
    page.push('\n');
    for (name, value) in &outline.results {
        page.extend(["- ", name, ": ", &code(value), "\n"]);
    }
    for (kind, text) in outline.details() {
        let text = text::inert(text);
        let body = match kind {
            Block::Plan => block(&text).into_owned(),
            Block::Diff => fenced("diff", &text),
            _ => fenced("text", &text),
        };
        page.extend(["\n", kind.name(), ":\n\n", &body, "\n"]);
    }
}

/// Untrusted text as one span of code.
fn code(text: &str) -> String {
    let line = Some(text::one_line(text)).filter(|line| !line.is_empty());
    let line = line.unwrap_or_else(|| "?".into());
    let ticks = "`".repeat(longest_ticks(&line) + 1);
    let space = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{space}{line}{space}{ticks}")
}

fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(longest_ticks(text).max(2) + 1);
    let fenced = format!("{fence}{language}\n{text}\n{fence}");
    // A viewer takes the fence's indent off again, and a search for our headings is not fooled.
    match text.lines().any(is_message_heading) {
        true => format!(" {}", fenced.replace('\n', "\n ")),
        false => fenced,
    }
}

fn longest_ticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

pub fn is_message_heading(line: &str) -> bool {
    line.starts_with("## ") && names_a_message(&line[3..])
}

fn names_a_message(heading: &str) -> bool {
    heading.starts_with("User ") || heading.starts_with("Assistant ")
}

/// One line of untrusted text, in which tags and links are shown and not followed.
pub fn inline(line: &str) -> Cow<'_, str> {
    let is_live = |event| is_active(&event) || matches!(event, Event::Start(Tag::Link { .. }));
    // The leading word keeps the line from being read as a block.
    if !line.contains(['<', '[']) || !Parser::new(&format!("x {line}")).any(is_live) {
        return line.into();
    }
    line.replace('\\', "\\\\").replace('<', "&lt;").replace("](", "]\\(").into()
}

/// Whether a viewer would run or fetch something for it.
fn is_active(event: &Event<'_>) -> bool {
    match event {
        Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }) => true,
        Event::Start(Tag::Link { dest_url, .. }) => {
            let target = dest_url.trim().to_ascii_lowercase();
            ["javascript:", "vbscript:", "data:"].iter().any(|scheme| target.starts_with(scheme))
        }
        _ => false,
    }
}

/// A message as it is, or with its top headings escaped, or failing that as a code block.
fn block(message: &str) -> Cow<'_, str> {
    let is_rule = |line: &str| line.trim_end().ends_with(['=', '-']);
    if !message.contains(['<', '#', '`', '~', '[']) && !message.lines().any(is_rule) {
        return message.into();
    }
    let escaped = match headings(message).as_deref() {
        None => None,
        Some([]) => Some(Cow::Borrowed(message)),
        Some(starts) => {
            let mut escaped = message.to_owned();
            starts.iter().rev().for_each(|&start| escaped.insert(start, '\\'));
            // A line that is no longer a heading may join its neighbours into something else.
            headings(&escaped).is_some_and(|left| left.is_empty()).then_some(escaped.into())
        }
    };
    let escaped = escaped.filter(|text| !text.lines().any(is_message_heading));
    escaped.unwrap_or_else(|| fenced("text", message).into())
}

/// Where the headings that rival ours start; `None` if escaping them would not make it safe.
fn headings(message: &str) -> Option<Vec<usize>> {
    // A heading after the message shows whether it leaves a block open.
    let probe = format!("{message}\n\n# end");
    let parser = Parser::new(&probe);
    // A link definition is not shown, and reaches into other messages.
    if parser.reference_definitions().iter().next().is_some() {
        return None;
    }
    let mut starts = Vec::new();
    for (event, range) in parser.into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { .. }) if range.start > message.len() => {
                return Some(starts);
            }
            Event::Start(Tag::Heading { level, .. }) => {
                let words = probe[range.clone()].strip_prefix('#')?.trim_start_matches(['#', ' ']);
                if level <= HeadingLevel::H2 || names_a_message(words) {
                    starts.push(range.start);
                }
            }
            event if is_active(&event) => return None,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn ordinary_markdown_is_left_as_it_is() {
        let message = "### Steps\n\n- run `a < b`\n\n```sh\n# a comment\ncat <in\n```";
        assert_eq!(block(message), message);
        assert_eq!(block("## Cause\nThe disk"), "\\## Cause\nThe disk");
    }

    fn hostile() -> impl Strategy<Value = String> {
        let pieces = "\n|\n\n|## User 2|# |```|~~~|`|<script>|<!--|-->|===|---|> |- |    |\\|a|![|](|)|]: x|[";
        prop::collection::vec(prop::sample::select(pieces.split('|').collect::<Vec<_>>()), 0..14)
            .prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(2000))]

        #[test]
        fn no_text_adds_or_hides_a_heading_or_runs(message in hostile()) {
            let title = text::one_line(&message);
            let page = format!("## User 1 {}\n\n{}\n\n## User 3\n", inline(&title), block(&message));
            let is_ours = |event: &Event<'_>| {
                matches!(event, Event::Start(Tag::Heading { level, .. }) if *level <= HeadingLevel::H2)
            };
            prop_assert_eq!(Parser::new(&page).filter(is_ours).count(), 2);
            prop_assert_eq!(page.lines().filter(|line| is_message_heading(line)).count(), 2);
            prop_assert!(!Parser::new(&page).any(|event| is_active(&event)));
        }

        #[test]
        fn nor_does_any_text_of_a_call(text in hostile(), other in hostile()) {
            use crate::session::Fact;
            let plan = Fact::Plan { text: text.clone(), is_approved: true };
            let call = ToolCall {
                name: other.clone(),
                command: Some(text.clone()),
                facts: vec![Fact::Changed(text), plan],
                output: other,
                ..ToolCall::default()
            };
            let mut page = String::new();
            (1..=2).for_each(|n| push_item(&mut page, &Item::Call(n, &call), "", Extras::default()));
            let is_ours = |event: &Event<'_>| {
                matches!(event, Event::Start(Tag::Heading { level, .. }) if *level <= HeadingLevel::H2)
            };
            prop_assert_eq!(Parser::new(&page).filter(is_ours).count(), 2);
            prop_assert!(!page.lines().any(is_message_heading));
            prop_assert!(!Parser::new(&page).any(|event| is_active(&event)));
        }
    }
}
