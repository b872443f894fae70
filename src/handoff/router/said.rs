//! Entries from what the user and the assistant said. Each is a quotation.

use super::cues::{Cue, Cues};
use super::paths::Paths;
use super::sentences::{Sentence, Topic};
use super::{Entry, QUOTATION, Section};
use crate::session::{Role, text};

/// A sentence that weighs less is not worth its line.
const LEAST_WEIGHT: i32 = 4;
/// What was to come next is out of date after this many messages.
const RECENT: usize = 6;
/// How many earlier entries a sentence may reverse or settle.
const MEMORY: usize = 150;
const ORDINALS: [[&str; 5]; 3] = [
    ["the first", "option 1", "option a", "第一", "方案一"],
    ["the second", "option 2", "option b", "第二", "方案二"],
    ["the third", "option 3", "option c", "第三", "方案三"],
];

struct Reading<'a> {
    paths: &'a Paths<'a>,
    last: usize,
    found: Vec<(Entry, Topic)>,
    /// Files and links, which no later sentence reverses.
    pointers: Vec<Entry>,
}

pub fn entries(sentences: &[Sentence], paths: &Paths<'_>) -> Vec<Entry> {
    let last = sentences.last().map_or(0, |sentence| sentence.number);
    let mut reading = Reading { paths, last, found: Vec::new(), pointers: Vec::new() };
    let mut reply: &[Sentence] = &[];
    for (place, message) in sentences.chunk_by(|a, b| a.number == b.number).enumerate() {
        if message[0].role == Role::User {
            reading.take_up(message, reply);
            reading.read(message, reply, place == 0);
            reply = &[];
        } else {
            reading.read(message, &[], false);
            reply = message;
        }
    }
    reading.found.into_iter().map(|(entry, _)| entry).chain(reading.pointers).collect()
}

/// The last message's speaker, number and words.
pub fn ending(sentences: &[Sentence]) -> Option<(Role, usize, String)> {
    let is_substantial = |message: &&[Sentence]| {
        let whole = join(message);
        let cues = Cues::of(&whole);
        whole.len() > 40 || !(cues.has(Cue::Chat) || whole.to_lowercase().contains("welcome"))
    };
    let message = sentences.chunk_by(|a, b| a.number == b.number).rfind(is_substantial)?;
    Some((message[0].role, message[0].number, join(message)))
}

fn join(sentences: &[Sentence]) -> String {
    let texts: Vec<_> = sentences.iter().map(|sentence| sentence.text.as_str()).collect();
    texts.join(" ").replace("。 ", "。")
}

impl Reading<'_> {
    /// What the assistant proposed is a decision only once the user takes it up.
    fn take_up(&mut self, message: &[Sentence], reply: &[Sentence]) {
        let answer = &message[0];
        let cues = Cues::of(&answer.text);
        if answer.is_question() || cues.has(Cue::Objected) {
            return;
        }
        let lower = answer.text.to_lowercase();
        let chosen = ORDINALS.iter().position(|names| names.iter().any(|n| lower.contains(n)));
        let chosen = chosen.map(|place| place + 1).or_else(|| lower.parse().ok());
        let proposal = match chosen {
            Some(item) => reply.iter().rfind(|sentence| sentence.item == Some(item)),
            None if cues.has(Cue::Agreed) => {
                reply.iter().rfind(|sentence| Cues::of(&sentence.text).has(Cue::Proposed))
            }
            None => None,
        };
        if let Some(proposal) = proposal {
            let entry = Entry::new(Section::Decisions, &proposal.text, proposal.number, 9);
            self.add(Entry { accepted_in: Some(answer.number), ..entry });
        }
    }

    fn read(&mut self, message: &[Sentence], reply: &[Sentence], is_opening: bool) {
        let answers = reply.last().is_some_and(Sentence::is_question);
        let cues: Vec<_> = message.iter().map(|sentence| Cues::of(&sentence.text)).collect();
        let kinds = message.iter().zip(&cues).map(|(sentence, cues)| {
            let kind = match sentence.role {
                _ if sentence.is_question() => None,
                Role::User => self.of_user(sentence, cues, answers, is_opening),
                Role::Assistant => self.of_assistant(sentence, cues),
            };
            self.of_list(sentence).or(kind).filter(|&(_, weight)| weight >= LEAST_WEIGHT)
        });
        let kinds: Vec<_> = kinds.collect();
        for (at, sentence) in message.iter().enumerate() {
            let is_new = |at: usize| kinds.get(at) == Some(&None);
            self.point(sentence, &cues[at], kinds[at].is_some());
            if cues[at].has(Cue::Achieved) && !cues[at].has(Cue::Unfinished) {
                self.settle(sentence);
            }
            let Some((section, weight)) = kinds[at] else { continue };
            // A decision's reason is often the sentence after it.
            let gives_reason = section == Section::Decisions
                && !cues[at].has(Cue::Reason)
                && is_new(at + 1)
                && message[at + 1].line == sentence.line
                && !message[at + 1].is_question()
                && !cues[at + 1].has(Cue::Chat)
                && (sentence.role == Role::User || cues[at + 1].has(Cue::Reason));
            // "I left that alone" means nothing without the sentence before it.
            let leans_back = at > 0
                && is_new(at - 1)
                && message[at - 1].line == sentence.line
                && matches!(section, Section::Open | Section::Lessons | Section::Checkpoints)
                && Topic::of(&sentence.text).size() < 3;
            let quoted =
                join(&message[at - usize::from(leans_back)..=at + usize::from(gives_reason)]);
            if matches!(section, Section::Decisions | Section::Rules | Section::Versions)
                && cues[at].has(Cue::Reversed)
            {
                self.supersede(sentence);
            }
            self.add(Entry::new(section, quoted, sentence.number, weight));
        }
    }

    fn add(&mut self, mut entry: Entry) {
        entry.text = text::excerpt(&entry.text, QUOTATION);
        let topic = Topic::of(&entry.text);
        // A bare "1" says nothing without its question.
        if topic.size() > 0 && entry.text.contains(char::is_alphabetic) {
            self.found.push((entry, topic));
        }
    }

    /// An item takes its section from what introduces its list.
    fn of_list(&self, sentence: &Sentence) -> Option<(Section, i32)> {
        let lead = sentence.lead.as_deref().filter(|lead| lead.len() < 60)?;
        let cues = Cues::of(lead);
        let kinds = [
            (Section::Rules, Cue::Required),
            (Section::Decisions, Cue::Decided),
            (Section::Lessons, Cue::Learned),
            (Section::Open, Cue::Unfinished),
            (Section::Progress, Cue::Next),
        ];
        let (section, _) = kinds.into_iter().find(|&(_, cue)| cues.weight(cue) >= 8)?;
        let is_done = sentence.text.starts_with("[x]") || sentence.text.starts_with('✅');
        let is_stale = section == Section::Progress && !self.is_recent(sentence);
        (!is_done && !is_stale).then_some((section, 8))
    }

    fn is_recent(&self, sentence: &Sentence) -> bool {
        sentence.number + RECENT > self.last
    }

    fn of_user(
        &self,
        sentence: &Sentence,
        cues: &Cues,
        answers: bool,
        is_opening: bool,
    ) -> Option<(Section, i32)> {
        let strong = |cue| Some(cues.weight(cue)).filter(|&weight| weight >= 8).unwrap_or(0);
        // The opening request describes the task, which the prompt gives.
        let ordered = if is_opening { 0 } else { cues.weight(Cue::Ordered) };
        let required = cues.weight(Cue::Required);
        let required = if is_opening && required <= LEAST_WEIGHT { 0 } else { required };
        let answer = if answers && Topic::of(&sentence.text).size() > 0 { 5 } else { 0 };
        let reversal = if ordered > 0 { cues.weight(Cue::Reversed) + 1 } else { 0 };
        let (section, weight) = heaviest([
            (Section::Versions, version(sentence, cues) * 3 / 2),
            (Section::Rules, required),
            (Section::Decisions, cues.weight(Cue::Decided).max(ordered).max(answer).max(reversal)),
            (Section::Decisions, cues.weight(Cue::Reversed) * 3 / 4),
            (Section::Lessons, strong(Cue::Learned)),
            (Section::Open, strong(Cue::Unfinished) - 1),
            (Section::Progress, if self.is_recent(sentence) { cues.weight(Cue::Next) } else { 0 }),
        ]);
        let chat = if cues.has(Cue::Chat) { 6 } else { 0 };
        (weight > 0).then(|| (section, weight + 1 + i32::from(has_figure(sentence)) - chat))
    }

    fn of_assistant(&self, sentence: &Sentence, cues: &Cues) -> Option<(Section, i32)> {
        let is_recent = self.is_recent(sentence);
        let unfinished = cues.weight(Cue::Unfinished);
        let achieved = match cues.weight(Cue::Achieved) {
            weight if weight > 0 && has_figure(sentence) => weight + 1,
            weight => weight - 3,
        };
        let is_offer = cues.has(Cue::Proposed) || cues.has(Cue::Hedged);
        let (section, weight) = heaviest([
            (Section::Versions, version(sentence, cues)),
            (Section::Decisions, if is_offer { 0 } else { cues.weight(Cue::Decided) - 1 }),
            (Section::Lessons, cues.weight(Cue::Learned) - 1),
            (Section::Progress, if is_recent { cues.weight(Cue::Next) } else { 0 }),
            (Section::Open, if is_recent { unfinished } else { unfinished - 3 }),
            (Section::Checkpoints, achieved),
        ]);
        let is_closing = sentence.number == self.last;
        let context = i32::from(sentence.follows_work || is_closing)
            - 2 * i32::from(cues.has(Cue::Hedged))
            - 4 * i32::from(cues.has(Cue::Chat));
        (weight > 0).then_some((section, weight + context))
    }

    /// Marks the earlier choice that this sentence has most in common with.
    fn supersede(&mut self, sentence: &Sentence) {
        let topic = Topic::of(&sentence.text);
        let earlier = self.found.iter_mut().rev().take(MEMORY).filter(|(entry, _)| {
            matches!(entry.section, Section::Decisions | Section::Versions)
                && entry.superseded_in.is_none()
                && entry.accepted_in.unwrap_or(entry.number) < sentence.number
        });
        let likely = earlier.filter_map(|(entry, other)| {
            let shared = topic.shared(other);
            // One word in common is telling only for a choice that was just made.
            let is_fresh = entry.number + 4 >= sentence.number;
            let is_close = shared >= 2 && shared * 3 >= topic.size().min(other.size());
            (is_close || (shared >= 1 && is_fresh)).then_some((shared, entry))
        });
        if let Some((_, entry)) = likely.max_by_key(|(shared, entry)| (*shared, entry.number)) {
            entry.superseded_in = Some(sentence.number);
        }
    }

    /// Forgets what was open, if this sentence reports it done.
    fn settle(&mut self, sentence: &Sentence) {
        let mut topic = None;
        for at in (0..self.found.len()).rev().take(MEMORY) {
            let (entry, open) = &self.found[at];
            if matches!(entry.section, Section::Open | Section::Progress)
                && entry.number < sentence.number
                && open.is_within(topic.get_or_insert_with(|| Topic::of(&sentence.text)))
            {
                self.found.remove(at);
            }
        }
    }

    /// The links in a sentence, and the files that it says were made.
    fn point(&mut self, sentence: &Sentence, cues: &Cues, is_quoted: bool) {
        let said = &sentence.text;
        for (start, _) in said.match_indices("http") {
            let is_part = |c: char| c.is_ascii_graphic() && !"<>\"`".contains(c);
            let link = said[start..].split(|c| !is_part(c)).next().unwrap_or_default();
            let link = link.split("](").next().unwrap_or(link);
            let link = link.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '\'']);
            if link.contains("://") && !["//localhost", "//127."].iter().any(|l| link.contains(l)) {
                let is_needed = sentence.role == Role::User || self.is_recent(sentence);
                let weight = if is_needed && !is_quoted { 7 } else { LEAST_WEIGHT };
                self.pointers.push(Entry::new(Section::Links, link, sentence.number, weight));
            }
        }
        if sentence.role == Role::Assistant && cues.has(Cue::Delivered) && !cues.has(Cue::Hedged) {
            let named = Paths::candidates(said).filter_map(|(_, word)| {
                let path = self.paths.resolve(word).filter(|path| !self.paths.was_written(path))?;
                let is_full = word.starts_with(['/', '~']) && path.extension().is_some();
                (is_full || path.is_file()).then(|| self.paths.describe(&path))
            });
            let entry = |text| Entry::new(Section::Deliverables, text, sentence.number, 6);
            self.pointers.extend(named.map(entry));
        }
    }
}

/// The first of the heaviest.
fn heaviest<const N: usize>(kinds: [(Section, i32); N]) -> (Section, i32) {
    kinds.into_iter().rev().max_by_key(|&(_, weight)| weight).unwrap_or((Section::Open, 0))
}

fn has_figure(sentence: &Sentence) -> bool {
    sentence.text.contains(|c: char| c.is_ascii_digit())
}

/// The weight of a sentence that ties something to a version such as 1.44 or v2.
fn version(sentence: &Sentence, cues: &Cues) -> i32 {
    let is_version = |word: &str| {
        let word = word.trim_end_matches('.');
        let bare = word.strip_prefix('v').unwrap_or(word);
        (bare.contains('.') || bare.len() < word.len())
            && bare.split('.').all(|part| part == "x" || part.parse::<u16>().is_ok())
    };
    if !cues.has(Cue::Pinned) {
        return 0;
    }
    let mut words =
        sentence.text.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').peekable();
    while let Some(word) = words.next() {
        let units = ["MB", "GB", "kB", "KB", "ms", "s", "seconds", "hours", "days", "percent"];
        if is_version(word) && !words.peek().is_some_and(|next| units.contains(next)) {
            return cues.weight(Cue::Pinned) + 1;
        }
    }
    0
}
