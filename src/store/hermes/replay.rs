//! Finds the copies that compaction makes.
//!
//! Compacting starts a new generation of rows: a copy of the opening turns (the head), a summary,
//! and a copy of the latest turns (the tail). Only rows in those places can be copies, so a user
//! who really says "ok" twice is heard twice.

use std::collections::HashMap;
use std::time::Duration;

use crate::session::{Fingerprint, Role, Time};

/// Hermes keeps three opening messages unless it is told otherwise.
const LONGEST_HEAD: usize = 64;
/// Copies are written one straight after another; a person and a model take longer.
const BURST: Duration = Duration::from_millis(500);
/// A run this long is a copy even from the middle of the last generation.
const TELLING_RUN: usize = 3;
/// Bounds the search in a session that says one thing thousands of times.
const CANDIDATES: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MessageState {
    Active,
    Compacted,
    /// Taken back, or replaced by a later copy.
    Retired,
}

/// One stored message, or one summary.
pub struct Item {
    /// Absent for a summary.
    pub said: Option<(Role, String)>,
    pub time: Option<Time>,
    pub segment: usize,
    pub state: MessageState,
}

/// For each item, the position of its first copy. Those at `restated` say that they are copies.
pub fn origins(items: &[Item], restated: &[usize]) -> Vec<usize> {
    let mut origins: Vec<usize> = (0..items.len()).collect();
    if !(0..items.len()).any(|at| is_boundary(items, at)) {
        return origins;
    }
    let stamp = |(role, text): &(Role, String)| Fingerprint::of(&(role, text.trim()));
    let keys = items.iter().map(|item| item.said.as_ref().map(stamp)).collect();
    let matcher = Matcher { items, keys };
    matcher.match_times(&mut origins);
    let (mut previous, mut at) = (0, 0);
    while at < items.len() {
        if is_boundary(items, at) {
            let start =
                if items[at].said.is_none() { at - matcher.head_before(previous, at) } else { at };
            at = matcher.match_generation(previous, start, &mut origins).max(at + 1);
            previous = start;
        } else {
            at += 1;
        }
    }
    matcher.match_requests(restated, &mut origins);
    origins
}

fn is_boundary(items: &[Item], at: usize) -> bool {
    let item = &items[at];
    let follows_another_generation = items[..at].last().is_some_and(|last| {
        last.segment != item.segment
            || (last.state != MessageState::Active
                && item.state == MessageState::Active
                && items[..at]
                    .iter()
                    .rfind(|i| i.state != MessageState::Retired)
                    .is_some_and(|i| i.state == MessageState::Compacted))
    });
    item.said.is_none() || follows_another_generation
}

struct Matcher<'a> {
    items: &'a [Item],
    keys: Vec<Option<Fingerprint>>,
}

impl Matcher<'_> {
    /// A row that is still in the context has not been copied within its segment.
    fn copies(&self, original: usize, copy: usize) -> bool {
        let (Some(first), Some(second)) = (self.items.get(original), self.items.get(copy)) else {
            return false;
        };
        self.keys[copy].is_some()
            && self.keys[original] == self.keys[copy]
            && (first.segment < second.segment || first.state != MessageState::Active)
    }

    /// Later versions give a copy its original's time.
    fn match_times(&self, origins: &mut [usize]) {
        let mut latest = HashMap::new();
        let mut summaries = (0..self.items.len()).filter(|&at| self.keys[at].is_none());
        let last_summary = summaries.next_back();
        for (at, item) in self.items.iter().enumerate().filter(|(_, item)| item.time.is_some()) {
            if let Some(twin) = latest.insert((self.keys[at], item.time), at)
                && self.copies(twin, at)
                && last_summary.is_some_and(|summary| twin < summary)
                && (self.items[twin].state != item.state
                    || item.state == MessageState::Retired
                    || (twin + 1..=at).any(|between| is_boundary(self.items, between)))
            {
                origins[at] = origins[twin];
            }
        }
    }

    /// Compaction in mid-turn repeats the request, with a note that says so or with its old time.
    /// Here alone both copies may be in the context.
    fn match_requests(&self, restated: &[usize], origins: &mut [usize]) {
        let mut latest: HashMap<Fingerprint, usize> = HashMap::new();
        let mut summary = None;
        for (at, item) in self.items.iter().enumerate() {
            let (Some(key), Some((role, _))) = (self.keys[at], &item.said) else {
                summary = Some(at);
                continue;
            };
            origins[at] = origins[origins[at]];
            if *role == Role::User
                && let Some(twin) = latest.insert(key, at)
            {
                let keeps_time = item.time.is_some()
                    && self.items[twin].time == item.time
                    && summary.is_some_and(|it| twin < it && it + 1 == at || it + 1 == twin);
                if restated.contains(&at) || (keeps_time && origins[at] == at) {
                    origins[at] = origins[twin];
                }
            }
        }
    }

    /// The messages of a generation that were in the context when it ended.
    fn context(&self, from: usize, to: usize) -> Vec<usize> {
        (from..to)
            .filter(|&at| self.keys[at].is_some() && self.items[at].state != MessageState::Retired)
            .collect()
    }

    /// How many rows from `at` on repeat `originals`.
    fn run(&self, originals: &[usize], at: usize) -> usize {
        originals
            .iter()
            .zip(at..)
            .take_while(|&(&original, copy)| self.copies(original, copy))
            .count()
    }

    /// How many rows before a summary are a copy of the last generation's opening.
    fn head_before(&self, previous: usize, summary: usize) -> usize {
        let context = self.context(previous, summary);
        let is_head = |&length: &usize| {
            let start = summary - length;
            context[length - 1] < start
                && self.items[start].segment == self.items[summary].segment
                && self.run(&context[..length], start) == length
        };
        (1..=LONGEST_HEAD.min(context.len())).rev().find(is_head).unwrap_or(0)
    }

    /// Marks the copies at the start of a generation, and returns where they end.
    fn match_generation(&self, previous: usize, start: usize, origins: &mut [usize]) -> usize {
        let context = self.context(previous, start);
        let mut pairs: Vec<(usize, usize)> = Vec::new();
        let head = self.run(&context, start);
        pairs.extend(context[..head].iter().copied().zip(start..));
        let mut at = start + head;
        // A head that Hermes has edited is known by the summary that is written with it.
        let written_together = (at..self.items.len()).take(8).take_while(|&next| {
            self.items[next].segment == self.items[start].segment
                && (next == start || self.follows_at_once(next))
        });
        if let Some(summary) = written_together.into_iter().find(|&next| self.keys[next].is_none())
        {
            let opening = || context.iter().copied().take(LONGEST_HEAD).skip(head);
            pairs.extend(
                (at..summary)
                    .filter_map(|copy| Some((opening().find(|&o| self.copies(o, copy))?, copy))),
            );
            at = summary;
        }
        let has_summary = self.keys.get(at).is_some_and(Option::is_none);
        at += usize::from(has_summary);
        let tail = self.tail(&context[head..], at);
        pairs.extend(tail.iter().copied().zip(at..));
        // With no summary to vouch for it, one equal message is chance.
        if !has_summary && pairs.len() < 2 {
            return start;
        }
        for (original, copy) in pairs {
            if origins[copy] == copy {
                origins[copy] = origins[original];
            }
        }
        at + tail.len()
    }

    /// The part of `context` that the rows from `at` on repeat.
    fn tail<'c>(&self, context: &'c [usize], at: usize) -> &'c [usize] {
        let starts = (0..context.len()).rev().filter(|&from| self.copies(context[from], at));
        let runs = starts.take(CANDIDATES).map(|from| (from, self.run(&context[from..], at)));
        let reaches_end = |from: usize, length: usize| from + length == context.len();
        let best = runs
            .filter(|&(from, length)| reaches_end(from, length) || length >= TELLING_RUN)
            .max_by_key(|&(from, length)| {
                (
                    reaches_end(from, length),
                    self.is_burst(&context[from..from + length], at),
                    length,
                )
            });
        best.map_or(&[], |(from, length)| &context[from..from + length])
    }

    fn is_burst(&self, originals: &[usize], at: usize) -> bool {
        let keeps_time =
            |original: usize, copy: usize| self.items[copy].time == self.items[original].time;
        originals
            .iter()
            .zip(at..)
            .all(|(&original, copy)| keeps_time(original, copy) || self.follows_at_once(copy))
    }

    fn follows_at_once(&self, at: usize) -> bool {
        let times = self.items[at].time.zip(self.items[..at].last().and_then(|last| last.time));
        times.is_some_and(|(time, last)| time.since(last) <= BURST)
    }
}
