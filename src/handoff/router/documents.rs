//! Entries from texts that have headings: plans, compaction summaries, and messages in which
//! the writer has filed something as a rule, a next step or an open issue.

use super::quoting::{self, Said, gist};
use super::{Entry, Section, Weight};
use crate::session::prose::{self, Line, LineKind, vocabulary};
use crate::session::{Compaction, text, words};

/// The headings under which a writer has filed something, most of them from the templates for the
/// agents' summaries.
const HEADINGS: [(Section, &str); 5] = [
    (Section::Progress, "next,next step,next steps,下 一 步"),
    (
        Section::Open,
        "open issues,open questions,known issues,remaining issues,remaining work,still open",
    ),
    (Section::Rules, "constraints,active constraints,rules,ground rules,约 束,规 则"),
    (Section::Decisions, "decisions,key decisions,design decisions,key design decisions"),
    (Section::Lessons, "errors,discoveries,key knowledge,critical context,important details"),
];
const POINTS: usize = 6;
/// In columns, as are the next two.
const POINT: usize = 280;
const STEP: usize = 200;
const LIST: usize = 1_200;
const FILES: usize = 12;

/// A heading, and the lines up to the next.
struct Part<'a> {
    heading: &'a str,
    lines: Vec<Line<'a>>,
}

/// A plan's Markdown, masked.
pub struct Plan(String);

impl Plan {
    pub fn new(text: &str) -> Self {
        Self(quoting::masked(text))
    }

    pub fn pasted_in(prompt: &str) -> Option<Self> {
        prose::pasted_plan(prompt).map(Self::new)
    }

    pub fn title(&self) -> String {
        let first = prose::lines(&self.0).next().map(|line| prose::plain(line.text));
        text::excerpt(&first.unwrap_or_default(), 160)
    }

    /// Its title and its opening, which says what it is for.
    pub fn purpose(&self) -> String {
        let opening = gist(self.opening_and_rest().0, 700);
        if opening.is_empty() { self.title() } else { format!("{} … {opening}", self.title()) }
    }

    /// What it says of its purpose, and what follows that. Text under a heading that does not
    /// promise a purpose may be anything, such as what was turned down: prose keeps that heading,
    /// and a list is no opening.
    fn opening_and_rest(&self) -> (&str, &str) {
        let lines: Vec<_> = prose::lines(&self.0).skip(1).collect();
        let start = |at: usize| match lines.get(at) {
            Some(line) => line.raw.as_ptr().addr() - self.0.as_ptr().addr(),
            None => self.0.len(),
        };
        let is_heading = |at: &usize| lines[*at].kind == LineKind::Heading;
        let split = |from: usize, body: usize| {
            let end = start((body..lines.len()).find(is_heading).unwrap_or(lines.len()));
            (&self.0[start(from)..end], &self.0[end..])
        };
        let mut bodies =
            (0..lines.len()).filter(|at| !is_heading(at) && (*at == 0 || is_heading(&(at - 1))));
        let is_purpose = |at: &usize| *at == 0 || prose::is_section(&lines[at - 1]);
        match (bodies.clone().take(2).find(is_purpose), bodies.next()) {
            (Some(body), _) => split(body, body),
            (_, Some(body)) if lines[body].kind == LineKind::Plain => split(body - 1, body),
            _ => ("", &self.0[start(0)..]),
        }
    }

    /// Its steps, the files that it names, and what it files as decisions or rules.
    pub fn details(&self, number: usize) -> Vec<Entry> {
        let (steps, files) = (self.steps().join("; "), self.files().join(", "));
        let rest = gist(self.opening_and_rest().1, LIST);
        let texts = [
            match steps.is_empty() {
                true => (!rest.is_empty()).then(|| format!("The plan goes on: “{rest}”")),
                false => Some(format!(
                    "The steps as planned, not as done: {}",
                    text::excerpt(&steps, LIST)
                )),
            },
            (!files.is_empty())
                .then(|| format!("The plan's files: {}", text::excerpt(&files, LIST))),
        ];
        let entry = |text| Entry::new(Section::Decisions, text, number, Weight::High);
        let filed = filed(&self.0, &[Section::Decisions, Section::Rules], "The plan", number);
        texts.into_iter().flatten().map(entry).chain(filed).collect()
    }

    /// Its numbered headings, or else its minor ones. One that only names a file or a part is
    /// followed by the line under it.
    fn steps(&self) -> Vec<String> {
        let lines: Vec<_> = prose::lines(&self.0).skip(1).collect();
        let kinds: [fn(&Line<'_>) -> bool; 2] = [
            |line| line.raw.starts_with('#') && quoting::is_numbered(line),
            |line| line.raw.starts_with("###"),
        ];
        let step = |at: usize| {
            let mut step = prose::plain(lines[at].text).trim_end_matches(':').to_owned();
            let is_terse = step.split_whitespace().count() < 4;
            let under = lines.get(at + 1).filter(|it| is_terse && it.kind != LineKind::Heading);
            step.extend(under.map(|line| format!(": {}", prose::plain(line.text))));
            text::excerpt(&step, STEP)
        };
        let steps = |is_step: fn(&Line<'_>) -> bool| {
            (0..lines.len()).filter(|&at| is_step(&lines[at])).map(step).collect::<Vec<_>>()
        };
        kinds.into_iter().map(steps).find(|steps| steps.len() > 1).unwrap_or_default()
    }

    fn files(&self) -> Vec<String> {
        let in_code =
            prose::lines(&self.0).flat_map(|line| line.text.split('`').skip(1).step_by(2));
        let mut files = Vec::new();
        for path in in_code.filter_map(|code| code.split(':').next()) {
            let has_extension = path.rsplit_once('/').is_some_and(|(_, name)| {
                name.rsplit_once('.').is_some_and(|(stem, _)| !stem.is_empty())
            });
            let is_path =
                has_extension && !path.contains([' ', '"', '(', '*']) && !path.ends_with('.');
            if is_path && !files.iter().any(|known: &&str| known.ends_with(path)) {
                files.retain(|known| !path.ends_with(&format!("/{known}")));
                files.push(path);
            }
        }
        files.iter().take(FILES).map(|path| format!("`{path}`")).collect()
    }
}

/// What the user listed under a heading such as "Constraints".
pub fn rules(prompt: Said<'_>, own_words: &str) -> Vec<Entry> {
    filed(own_words, &[Section::Rules], "The user", prompt.number)
}

/// What the session's last reply lists as next or as open. Nothing came later that could do it.
pub fn left_to_do(reply: Said<'_>) -> Vec<Entry> {
    let sections = [Section::Progress, Section::Open];
    let filed = filed(&quoting::masked(reply.text), &sections, "The agent", reply.number);
    let marked = |entry: Entry| Entry { is_next: entry.section == Section::Progress, ..entry };
    filed.into_iter().map(marked).collect()
}

/// What it says of pending work is left out: the session went on after it.
pub fn summary(compaction: &Compaction, number: usize) -> Vec<Entry> {
    const SOURCE: &str = "The agent's compaction summary";
    let summary = quoting::masked(&compaction.summary);
    let sections = [Section::Decisions, Section::Rules, Section::Lessons];
    let mut entries = filed(&summary, &sections, SOURCE, number);
    if entries.is_empty() {
        let text = format!("{SOURCE}, as things then stood: “{}”", gist(&summary, LIST));
        entries.push(Entry::new(Section::Progress, text, number, Weight::High));
    }
    entries
}

/// The points under each heading that names one of these sections.
fn filed(text: &str, sections: &[Section], source: &str, number: usize) -> Vec<Entry> {
    let entries = parts(text).into_iter().flat_map(|part| {
        let named = section_named(part.heading).filter(|section| sections.contains(section));
        let Some(section) = named else { return Vec::new() };
        let heading = prose::plain(part.heading.trim_end_matches([':', '：', '*']));
        let entry = |point: String| {
            let text = format!("{source}, under “{}”: “{point}”", text::one_line(&heading));
            let weight = if section == Section::Lessons { Weight::Normal } else { Weight::High };
            Entry::new(section, text, number, weight)
        };
        let is_wanted = |point: &String| match section {
            Section::Lessons => !is_about_code(point),
            Section::Rules => !is_reading(point),
            _ => true,
        };
        part.points().into_iter().filter(is_wanted).take(POINTS).map(entry).collect()
    });
    entries.collect()
}

/// A point that is largely code tells of one edit, which the files show, and teaches nothing.
fn is_about_code(point: &str) -> bool {
    point.split('`').skip(1).step_by(2).map(str::len).sum::<usize>() * 4 > point.len()
}

/// "no-undef: 14 errors" is a name and a figure, as a program prints them.
fn is_reading(point: &str) -> bool {
    let words: Vec<&str> = point.split_whitespace().collect();
    let [name, figure, rest @ ..] = &words[..] else { return false };
    let is_key = name.ends_with(':') || name.contains(['-', '_', '/']) || rest.is_empty();
    is_key
        && !name.starts_with(char::is_uppercase)
        && figure.trim_start_matches('(').starts_with(|c: char| c.is_ascii_digit())
        && rest.len() <= 3
        && !point.ends_with('.')
}

fn section_named(heading: &str) -> Option<Section> {
    let names = heading.split(['&', '/']).flat_map(|name| name.split(" and ")).map(words::fold);
    let is_one_of = |known: &str| names.clone().any(|name| known.split(',').any(|it| it == name));
    HEADINGS.iter().find(|(_, known)| is_one_of(known)).map(|(section, _)| *section)
}

fn parts(text: &str) -> Vec<Part<'_>> {
    let mut parts: Vec<Part<'_>> = Vec::new();
    for line in prose::lines(text) {
        let is_tag = line.text.starts_with('<') && line.text.ends_with('>');
        let is_label = line.introduces()
            && line.text.len() < 60
            && !line.raw.starts_with([' ', '\t', '-'])
            && line.kind != LineKind::Item(None);
        if line.kind == LineKind::Heading || is_label {
            parts.push(Part { heading: line.text, lines: Vec::new() });
        } else if is_tag {
            let is_end = line.text.starts_with("</");
            let heading = if is_end { "" } else { line.text.trim_matches(['<', '>']) };
            parts.push(Part { heading, lines: Vec::new() });
        } else if let Some(part) = parts.last_mut() {
            part.lines.push(line);
        }
    }
    parts
}

impl Part<'_> {
    /// Each item of its list with what is indented under it, or else its first line.
    fn points(&self) -> Vec<String> {
        let indent = |line: &Line<'_>| line.raw.len() - line.raw.trim_start().len();
        let is_item = |line: &Line<'_>| matches!(line.kind, LineKind::Item(_));
        let Some(first) = self.lines.first() else { return Vec::new() };
        let points = self.lines.chunk_by(|_, next| indent(next) > indent(first));
        let points = points.enumerate().take_while(|(at, point)| *at == 0 || is_item(&point[0]));
        let quoted = points.map(|(_, point)| {
            let lines = [point[0].text].into_iter().chain(point[1..].iter().map(|line| line.raw));
            gist(&Vec::from_iter(lines).join("\n"), POINT)
        });
        quoted.filter(|point| !vocabulary::says_none(point)).collect()
    }
}
