//! Exports as one HTML page that loads nothing and runs nothing.

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::export::{Export, Item, Numbered, moment};
use super::outline::{self, Block, DiffLine, Outline};
use crate::session::{Extras, Role, ToolCall, format, text};

pub const MESSAGE_START: &str = "<article ";
pub const SESSION_FIELD_START: &str = "<dt class=\"Session\">";
const STYLE: &str = include_str!("page.css");
const EXTRAS_STYLE: &str = include_str!("extras.css");

/// A page that is written a session at a time.
#[derive(Default)]
pub struct Page {
    /// Each session's title and length, for the contents.
    contents: Vec<(String, usize)>,
}

pub fn render(export: &Export<'_>) -> String {
    let mut page = Page::default();
    page.add(export, &export.title) + &page.end()
}

impl Page {
    /// The next part of the page. The first part holds the page's title.
    pub fn add(&mut self, export: &Export<'_>, page_title: &str) -> String {
        let extras = export.shaping.extras;
        let mut html =
            if self.contents.is_empty() { start(page_title, extras) } else { String::new() };
        let title = escape(&export.title);
        self.contents.push((title.clone(), export.messages.len()));
        let place = self.contents.len();
        html += &format!("<section id=\"s{place}\">\n<h1 dir=\"auto\">{title}</h1>\n<dl>\n");
        for (name, value) in export.header() {
            html += &field(name, &value);
        }
        html += "</dl>\n";
        for item in export.items() {
            push_item(&mut html, &item, &format!("s{place}"), "article", extras);
        }
        html + "</section>\n"
    }

    /// The contents come last, once they are known; the style sheet shows them first.
    pub fn end(self) -> String {
        let mut html = String::new();
        if self.contents.len() > 1 {
            html += &contents_start(self.contents.len());
            for (place, (title, messages)) in (1..).zip(&self.contents) {
                let length = format::count(*messages, "message");
                html += &format!("<li><a href=\"#s{place}\">{title}</a> <span>{length}</span>\n");
            }
            html += "</ol></nav>\n";
        }
        html + "</main>\n</body>\n</html>\n"
    }
}

/// `place` starts its id, and `tag` is that of a message: only the conversation's own are articles.
fn push_item(html: &mut String, item: &Item<'_>, place: &str, tag: &str, extras: Extras) {
    let mut push_nested = |class, name: &str, about: String, id: String| {
        *html += &format!(
            "<details class=\"{class}\"><summary><b>{}</b> <span>{about}</span></summary>\n",
            inline(name)
        );
        item.nested(extras).for_each(|item| push_item(html, &item, &id, "aside", extras));
        *html += "</details>\n";
    };
    match item {
        Item::SubAgent(sub_agent) => {
            let name = format!("Sub-agent {}", sub_agent.id);
            let id = format!("{place}-a{}", &blake3::hash(name.as_bytes()).to_hex()[..8]);
            let about = outline::about_sub_agent(sub_agent);
            push_nested("sub-agent", &name, about, id);
        }
        Item::Branch(number, branch) => {
            let (name, id) = (format!("Branch {number}"), format!("{place}-b{number}"));
            push_nested("branch", &name, outline::about_branch(branch), id);
        }
        Item::Call(number, call) => push_call(html, *number, call),
        Item::Message(numbered) => push_message(html, numbered, place, tag),
    }
}

fn push_message(html: &mut String, numbered: &Numbered<'_>, place: &str, tag: &str) {
    let (number, role) = (numbered.number, numbered.message.role);
    let id = format!("{place}-{number}");
    *html += &format!(
        "<{tag} id=\"{id}\" class=\"{}\"><h2>{} <a href=\"#{id}\">#{number}</a> \
         <span>{}</span></h2>\n<div dir=\"auto\">",
        role.name(),
        numbered.speaker(),
        numbered.message.time.map(moment).unwrap_or_default(),
    );
    let said = text::inert(&numbered.text);
    match role {
        // People paste logs and code without marking them up.
        Role::User => *html += &escape(&said),
        Role::Assistant => push_markdown(html, &said),
    }
    *html += if numbered.is_cut { "</div><p class=\"cut\">cut here</p>" } else { "</div>" };
    *html += &format!("</{tag}>\n");
}

fn push_call(html: &mut String, number: usize, call: &ToolCall) {
    let outline = Outline::of(call);
    *html += &format!(
        "<details class=\"call\"><summary><b>{}</b> {} <samp>{}</samp>",
        outline.label,
        inline(&call.name),
        escape(&outline.subject)
    );
    html.extend(outline.ending.map(|ending| format!(" <strong>{ending}</strong>")));
    for (name, value) in &outline.results {
        *html += &format!(" <mark>{name}: {}</mark>", escape(value));
    }
    let time = call.time.map(|time| format!(" · {}", moment(time))).unwrap_or_default();
    *html += &format!("</summary>\n<p class=\"label\">Tool call {number}{time}</p>\n");
    for (block, text) in outline.blocks.iter().map(|(block, text)| (block, text::inert(text))) {
        *html += &format!("<p class=\"label\">{}</p>", block.name());
        match block {
            Block::Plan => {
                *html += "<div dir=\"auto\">";
                push_markdown(html, &text);
                *html += "</div>\n";
            }
            Block::Diff => push_diff(html, &text),
            _ => html.extend(["<pre>\n", &escape(text.trim_end()), "</pre>\n"]),
        }
    }
    *html += "</details>\n";
}

fn push_diff(html: &mut String, diff: &str) {
    *html += "<pre class=\"diff\">";
    for (kind, line) in outline::diff_lines(diff) {
        let tag = match kind {
            DiffLine::Header => "b",
            DiffLine::Added => "ins",
            DiffLine::Removed => "del",
            DiffLine::Context => "span",
        };
        *html += &format!("<{tag}>{}\n</{tag}>", escape(line));
    }
    *html += "</pre>\n";
}

/// A line of a session's header.
pub fn field(name: &str, value: &str) -> String {
    format!("<dt class=\"{name}\">{name}</dt><dd>{}</dd>\n", escape(value))
}

/// A page of ours, less each session that has such a line, and its entry in the contents.
pub fn without(page: &str, is_marker: impl Fn(&str) -> bool) -> String {
    let (mut rest, mut entries, mut kept) = (String::new(), Vec::new(), 0);
    // Messages are escaped, so none holds these tags.
    for part in page.split_inclusive("</section>\n") {
        let (before, section) = part.split_at(part.find("<section id=\"").unwrap_or(part.len()));
        for line in before.split_inclusive('\n') {
            if line.starts_with("<nav>") {
                rest += &contents_start(kept);
            } else if !entries.iter().any(|entry| line.starts_with(entry)) {
                rest += line;
            }
        }
        if section.split_inclusive('\n').any(&is_marker) {
            entries.extend(section.split('"').nth(1).map(|id| format!("<li><a href=\"#{id}\">")));
        } else {
            kept += usize::from(!section.is_empty());
            rest += section;
        }
    }
    rest
}

fn contents_start(sessions: usize) -> String {
    format!("<nav><h1>{}</h1><ol>\n", format::count(sessions, "session"))
}

fn start(title: &str, extras: Extras) -> String {
    let more = if extras.any() { EXTRAS_STYLE } else { "" };
    format!(
        "<!doctype html>\n<html>\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" \
         content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <meta name=\"referrer\" content=\"no-referrer\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{}</title>\n<style>\n{STYLE}{more}</style>\n</head>\n<body>\n<main>\n",
        escape(title)
    )
}

fn inline(text: &str) -> String {
    escape(&text::one_line(text))
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Markdown, with tags, images and links other than to the web shown as they were written.
fn push_markdown(html: &mut String, markdown: &str) {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let is_web = |url: &str| url.starts_with("https://") || url.starts_with("http://");
    let lower = |level| HeadingLevel::try_from(level as usize + 2).unwrap_or(HeadingLevel::H6);
    let mut source = Parser::new_ext(markdown, options).into_offset_iter();
    let events = std::iter::from_fn(|| {
        let (event, range) = source.next()?;
        Some(match event {
            Event::Start(Tag::Link { ref dest_url, .. }) if is_web(dest_url) => event,
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) => {
                source.find(|(inner, at)| matches!(inner, Event::End(_)) && *at == range);
                Event::Text(markdown[range].into())
            }
            Event::Html(tag) | Event::InlineHtml(tag) => Event::Text(tag),
            Event::Start(Tag::HtmlBlock) => Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
            Event::Start(Tag::Heading { level, id, classes, attrs }) => {
                Event::Start(Tag::Heading { level: lower(level), id, classes, attrs })
            }
            Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(lower(level))),
            Event::SoftBreak => Event::HardBreak,
            event => event,
        })
    });
    pulldown_cmark::html::push_html(html, events);
}
