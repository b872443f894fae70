//! The router: what the record proves of a session, and quotations that its structure picks out,
//! each with the number of its message.

mod documents;
mod ending;
mod evidence;
mod exchanges;
mod links;
mod page;
mod paths;
mod quoting;
mod said;
mod test_runs;
mod tools;
mod turns;
mod workspace;

use std::cmp::Reverse;
use std::collections::HashSet;

use self::documents::Plan;
pub use self::page::Existing;
use self::paths::Paths;
use self::turns::Turn;
use self::workspace::Files;
use super::export::{self, Export};
use crate::session::{Environment, Order, prose, secrets, text};

/// In columns.
const TASK: usize = 800;
/// How many messages an empty section points to.
const POINTERS: usize = 8;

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

/// When room is short, heavier entries are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    Low = 3,
    Normal = 5,
    High = 8,
    Essential = 20,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub section: Section,
    pub text: String,
    /// The number of the message that it comes from, or of the last if it quotes two.
    pub number: usize,
    /// The record proves that it is the next thing to do.
    pub is_next: bool,
    weight: Weight,
    /// Of a decision: what the user said next, with its citation.
    sequel: Option<String>,
}

impl Entry {
    fn new(section: Section, text: impl Into<String>, number: usize, weight: Weight) -> Self {
        Self { section, text: text.into(), number, is_next: false, weight, sequel: None }
    }

    fn next(self) -> Self {
        Self { is_next: true, ..self }
    }

    /// The entry with its citation.
    pub fn line(&self) -> String {
        let sequel = self.sequel.iter().map(|said| format!(" The user next said: {said}"));
        format!("{} {}{}", self.text, cite(self.number), String::from_iter(sequel))
    }
}

fn cite(number: usize) -> String {
    format!("[#{number}]")
}

/// The citations of the first message and the last few.
fn pointers(numbers: impl Iterator<Item = usize>) -> String {
    let mut cited: Vec<_> = numbers.map(cite).collect();
    if cited.len() > POINTERS {
        cited.splice(1..=cited.len() - POINTERS, ["…".to_owned()]);
    }
    cited.join(" ")
}

pub struct Router {
    pub title: String,
    pub reference: String,
    pub branch: Option<String>,
    /// How many files changed on the branch with no commit after.
    pub uncommitted: usize,
    /// The number of the last message.
    pub last: usize,
    pub task: Option<Entry>,
    /// The prompt's lines on where the work stopped.
    pub stop: Option<String>,
    /// In the conversation's order.
    pub entries: Vec<Entry>,
    /// Citations of what the user said, and of the replies that ended a turn.
    pub prompts: String,
    reports: String,
    /// Citations of what the user said after the last decision.
    since_decisions: String,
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
        let paths = Paths::new(export.session, environment);
        let mut turns = turns::of(export);
        while turns.len() > 1 && turns.last().is_some_and(Turn::is_farewell) {
            turns.pop();
        }
        if !turns.iter().all(Turn::is_small_talk) {
            turns.retain(|turn| !turn.is_small_talk());
        }
        let task = task(export);
        let opening = task.as_ref().map(|task| task.number);
        let evidence = evidence::gather(export);
        let files = Files::new(&evidence, &paths);
        let branch = workspace::branch(export.session.branch.as_deref(), &evidence, &paths);
        let mut found = said::entries(&turns, opening);
        found.extend(files.entries(&paths));
        found.extend(tools::entries(export, &evidence, &turns));
        found.extend(ending::entries(&turns));
        found.extend(links::entries(&turns));
        // Each summary takes in the one before.
        if let Some(compaction) = export.transcript.compactions.last() {
            let cited = export.messages.iter().rfind(|it| it.number <= compaction.position);
            let number = cited.or(export.messages.first()).map_or(0, |it| it.number);
            found.extend(documents::summary(compaction, number));
        }
        said::add_sequels(&mut found, &turns);
        let asked = turns.iter().filter(|turn| {
            !turn.is_chore() && !turn.is_vague() && !prose::is_bare(&turn.own_words)
        });
        let asked = asked.filter_map(|turn| Some(turn.prompt?.number));
        let ends = turns.iter().filter_map(|turn| turn.replies.last());
        let mut router = Self {
            title: paths.made_absolute(&secrets::mask(&export.title).0),
            reference: text::one_line(&export.session.key.to_string()),
            uncommitted: if branch.is_some() { files.uncommitted(&paths) } else { 0 },
            branch,
            last: export.messages.last().map_or(0, |numbered| numbered.number),
            task: task.map(|task| Entry { text: paths.made_absolute(&task.text), ..task }),
            stop: ending::stop(&turns, opening).map(|stop| paths.made_absolute(&stop)),
            entries: Vec::new(),
            prompts: pointers(asked.clone()),
            since_decisions: String::new(),
            reports: pointers(ends.map(|reply| reply.number)),
            left_out: Vec::new(),
            source: source.into(),
        };
        router.fit(found, page::room(transcript_size), &paths);
        let decided = router.section(Section::Decisions).next_back().map(|entry| entry.number);
        router.since_decisions = pointers(asked.filter(|&it| decided.is_some_and(|at| it > at)));
        router
    }

    /// Takes the heaviest entries that fit. Each entry of a section weighs less than the one
    /// before, so that no section crowds out the others.
    fn fit(&mut self, found: Vec<Entry>, room: usize, paths: &Paths<'_>) {
        let mut found: Vec<_> = found.into_iter().enumerate().collect();
        found.order_by_key(|(_, entry)| Reverse((entry.weight, entry.number)));
        let mut seen = HashSet::new();
        found.retain(|(_, entry)| seen.insert(entry.text.to_lowercase()));
        let mut ranks = [0; Section::ALL.len()];
        let weigh = |(place, entry): (usize, Entry)| {
            let rank = &mut ranks[entry.section as usize];
            *rank += 1;
            (entry.weight as usize * 1000 / (5 + *rank), place, entry)
        };
        let mut found: Vec<_> = found.into_iter().map(weigh).collect();
        found.order_by_key(|(weight, ..)| Reverse(*weight));

        let mut room = room.saturating_sub(self.render(None).len() + page::LATE_LINES);
        let mut kept = Vec::new();
        for (_, place, mut entry) in found {
            // Paths are looked up on disk, so only for an entry that may fit.
            if entry.text.len() < room {
                entry.text = paths.made_absolute(&entry.text);
                entry.sequel = entry.sequel.map(|said| paths.made_absolute(&said));
            }
            match room.checked_sub(page::bullet(&entry).len()) {
                Some(rest) => {
                    room = rest;
                    kept.push((place, entry));
                }
                None => self.left_out.push(entry.section),
            }
        }
        kept.order_by_key(|(place, entry)| (entry.number, *place));
        self.entries = kept.into_iter().map(|(_, entry)| entry).collect();
    }

    pub fn section(&self, section: Section) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.section == section)
    }
}

fn task(export: &Export<'_>) -> Option<Entry> {
    let (number, request) = export::opening(export.transcript)?;
    let prompt = &export.transcript.messages.get(number - 1)?.text;
    let quoted = match Plan::pasted_in(prompt) {
        Some(plan) => plan.purpose(),
        None => quoting::gist(&request, TASK),
    };
    let quoted = if quoted.is_empty() { text::excerpt(&request, TASK) } else { quoted };
    Some(Entry::new(Section::Progress, quoted, number, Weight::Essential))
}
