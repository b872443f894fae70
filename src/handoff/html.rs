//! Exports as one HTML page that loads nothing and runs nothing.

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::export::{Export, moment};
use crate::session::{Role, format, text};

pub const MESSAGE_START: &str = "<article ";
pub const SESSION_FIELD_START: &str = "<dt class=\"Session\">";
const STYLE: &str = include_str!("page.css");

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
        let mut html = if self.contents.is_empty() { start(page_title) } else { String::new() };
        let title = escape(&export.title);
        self.contents.push((title.clone(), export.messages.len()));
        let place = self.contents.len();
        html += &format!("<section id=\"s{place}\">\n<h1 dir=\"auto\">{title}</h1>\n<dl>\n");
        for (name, value) in export.header() {
            html += &field(name, &value);
        }
        html += "</dl>\n";
        for numbered in &export.messages {
            let (number, role) = (numbered.number, numbered.message.role);
            let id = format!("s{place}-{number}");
            html += &format!(
                "{MESSAGE_START}id=\"{id}\" class=\"{}\"><h2>{} <a href=\"#{id}\">#{number}</a> \
                 <span>{}</span></h2>\n<div dir=\"auto\">",
                role.name(),
                numbered.speaker(),
                numbered.message.time.map(moment).unwrap_or_default(),
            );
            let said = text::inert(&numbered.text);
            match role {
                // People paste logs and code without marking them up.
                Role::User => html += &escape(&said),
                Role::Assistant => push_markdown(&mut html, &said),
            }
            html += if numbered.is_cut { "</div><p class=\"cut\">cut here</p>" } else { "</div>" };
            html += "</article>\n";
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

fn start(title: &str) -> String {
    format!(
        "<!doctype html>\n<html>\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" \
         content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <meta name=\"referrer\" content=\"no-referrer\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{}</title>\n<style>\n{STYLE}</style>\n</head>\n<body>\n<main>\n",
        escape(title)
    )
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
