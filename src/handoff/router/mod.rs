//! The router: what a successor needs, in the conversation's own words, each entry with the
//! number of its message.

mod cues;
mod page;
mod paths;
mod said;
mod sentences;
mod tools;

use std::cmp::Reverse;
use std::collections::HashSet;

pub use self::page::Existing;
use self::paths::Paths;
use super::export::{self, Export};
use super::secrets;
use crate::session::{Environment, Role, text};

/// The longest quotation, in columns.
const QUOTATION: usize = 280;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Section {
    Decisions,
    Rules,
    Checkpoints,
    Deliverables,
    Versions,
    Progress,
    Open,
    Lessons,
    Links,
}

impl Section {
    pub const ALL: [Self; 9] = [
        Self::Decisions,
        Self::Rules,
        Self::Checkpoints,
        Self::Deliverables,
        Self::Versions,
        Self::Progress,
        Self::Open,
        Self::Lessons,
        Self::Links,
    ];

    pub fn heading(self) -> &'static str {
        match self {
            Self::Decisions => "Decisions",
            Self::Rules => "Rules",
            Self::Checkpoints => "Checkpoints",
            Self::Deliverables => "Deliverables",
            Self::Versions => "Versions",
            Self::Progress => "Progress and next steps",
            Self::Open => "Open issues",
            Self::Lessons => "Lessons",
            Self::Links => "Links",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub section: Section,
    pub text: String,
    /// The number of the message that it comes from.
    pub number: usize,
    /// The message in which the user took up what the assistant proposed.
    pub accepted_in: Option<usize>,
    pub superseded_in: Option<usize>,
    /// When room is short, heavier entries are kept.
    weight: i32,
}

impl Entry {
    fn new(section: Section, text: impl Into<String>, number: usize, weight: i32) -> Self {
        Self { section, text: text.into(), number, accepted_in: None, superseded_in: None, weight }
    }

    /// The entry with its citations.
    pub fn line(&self) -> String {
        let mut line = format!("{} {}", self.text, cite(self.number));
        line.extend(self.accepted_in.map(|number| format!(" (accepted {})", cite(number))));
        match self.superseded_in {
            Some(number) => format!("Superseded by {}: {line}", cite(number)),
            None => line,
        }
    }
}

fn cite(number: usize) -> String {
    format!("[#{number}]")
}

pub struct Router {
    pub title: String,
    pub reference: String,
    /// The number of the last message.
    pub last: usize,
    pub task: Option<Entry>,
    /// How the conversation ends: a request that is unanswered, or else the last reply.
    pub stop: Option<(Role, Entry)>,
    /// In the conversation's order.
    pub entries: Vec<Entry>,
    /// The section of each entry that there was no room for.
    left_out: Vec<Section>,
    /// Where the cited messages can be read.
    source: String,
}

impl Router {
    /// `transcript_size` is in bytes, and sets how much room the router has.
    pub fn extract(
        export: &Export<'_>,
        source: &str,
        transcript_size: usize,
        environment: &Environment,
    ) -> Self {
        let mut paths = Paths::new(export.session.cwd.as_deref(), environment);
        let sentences = sentences::of(export);
        let mut found = tools::entries(export, &mut paths);
        found.extend(said::entries(&sentences, &paths));
        let quote = |said: &str| paths.made_absolute(&text::excerpt(said, QUOTATION));
        let entry = |said: &str, number| Entry::new(Section::Progress, quote(said), number, 0);
        let title = secrets::mask(&export.title).0;
        let mut router = Self {
            title: paths.made_absolute(&title),
            reference: text::one_line(&export.session.key.to_string()),
            last: export.messages.last().map_or(0, |numbered| numbered.number),
            task: export::opening(export.transcript).map(|(number, said)| entry(&said, number)),
            stop: said::ending(&sentences).map(|(role, number, said)| (role, entry(&said, number))),
            entries: Vec::new(),
            left_out: Vec::new(),
            source: source.into(),
        };
        router.fit(found, page::room(transcript_size), &paths);
        router
    }

    /// Takes the heaviest entries that fit. Each entry of a section weighs less than the one
    /// before, so that no section crowds out the others.
    fn fit(&mut self, found: Vec<Entry>, room: usize, paths: &Paths<'_>) {
        let mut found: Vec<_> = found.into_iter().enumerate().collect();
        found.sort_by_key(|(_, entry)| Reverse((entry.weight, entry.number)));
        let mut seen = HashSet::new();
        found.retain(|(_, entry)| seen.insert(entry.text.to_lowercase()));
        let mut ranks = [0; Section::ALL.len()];
        for (_, entry) in &mut found {
            let rank = &mut ranks[entry.section as usize];
            entry.weight = entry.weight * 1000 / (6 + *rank);
            *rank += 1;
        }
        found.sort_by_key(|(_, entry)| Reverse(entry.weight));

        self.left_out = found.iter().map(|(_, entry)| entry.section).collect();
        let mut room = room.saturating_sub(self.render(None).len());
        self.left_out.clear();
        let mut kept = Vec::new();
        for (place, mut entry) in found {
            // Paths are looked up on disk, so only for an entry that may fit.
            if entry.text.len() < room {
                entry.text = paths.made_absolute(&entry.text);
            }
            match room.checked_sub(page::bullet(&entry).len()) {
                Some(rest) => {
                    room = rest;
                    kept.push((place, entry));
                }
                None => self.left_out.push(entry.section),
            }
        }
        kept.sort_by_key(|(place, entry)| (entry.number, *place));
        self.entries = kept.into_iter().map(|(_, entry)| entry).collect();
    }

    pub fn section(&self, section: Section) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.section == section)
    }
}
