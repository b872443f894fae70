//! How many matches each agent has, and narrowing to one.
//!
//! Narrowing puts `agent:NAME` into the search, so that marking and tidying reach no further than
//! the list does.

use ratatui::layout::{Position, Rect};

use super::{App, Field};
use crate::library::{Hit, Library, Sort};
use crate::session::Progress;
use crate::tui::jobs::Lane;
use crate::tui::layout::Direction;

const FILTER: &str = "agent:";

#[derive(Default)]
pub struct Agents {
    /// Those that have a store here.
    pub names: Vec<&'static str>,
    /// In step with the names, as if the search named no agent. Empty until they are counted.
    pub counts: Vec<usize>,
    /// Where each was last drawn. `None` stands for all.
    pub tabs: Vec<(Rect, Option<&'static str>)>,
}

impl Agents {
    pub(super) fn of(library: &Library) -> Self {
        Self { names: library.present_agents(), ..Self::default() }
    }

    pub fn are_several(&self) -> bool {
        self.names.len() > 1
    }

    pub(super) fn tab_at(&self, at: Position) -> Option<Option<&'static str>> {
        self.tabs.iter().find(|(area, _)| area.contains(at)).map(|&(_, name)| name)
    }
}

/// One agent alone has no tab, and is not counted.
pub(super) fn count(names: &[&str], hits: &[Hit]) -> Vec<usize> {
    if names.len() < 2 {
        return Vec::new();
    }
    let mut counts = vec![0; names.len()];
    for hit in hits {
        let agent = hit.session.key.store.agent();
        if let Some(at) = names.iter().position(|&name| name == agent) {
            counts[at] += 1;
        }
    }
    counts
}

/// The value of the `agent:` filter that holds for the whole search, and the search without it.
pub fn split_agent(text: &str) -> (Option<&str>, String) {
    let mut words: Vec<&str> = text.split(' ').collect();
    let is_filter = |at: usize| {
        let (before, after) = (&words[..at], &words[at + 1..]);
        let neighbours =
            [before.iter().rfind(|it| !it.is_empty()), after.iter().find(|it| !it.is_empty())];
        words[at].starts_with(FILTER)
            && before.concat().matches('"').count().is_multiple_of(2)
            && !neighbours.contains(&Some(&"OR"))
    };
    let found = (0..words.len()).find(|&at| is_filter(at));
    (found.map(|at| &words.remove(at)[FILTER.len()..]), words.join(" "))
}

impl App {
    pub(super) fn narrow_to(&mut self, agent: Option<&str>) {
        let (_, rest) = split_agent(&self.list.text);
        let text = match agent {
            Some(agent) => format!("{FILTER}{agent} {}", rest.trim_start()),
            None => rest,
        };
        match self.is_searching() {
            true => self.edit(|field| *field = Field::new(&text)),
            false => self.set_query(&text),
        }
    }

    /// It passes over those that have no match.
    pub(super) fn next_agent(&mut self, direction: Direction) {
        if !self.screens.is_empty() || (self.prompt.is_some() && !self.is_searching()) {
            return;
        }
        let (Agents { names, counts, .. }, (chosen, _)) =
            (&self.agents, split_agent(&self.list.text));
        let offered = names.iter().zip(counts).map(|(&name, &count)| (Some(name), count));
        let offered = offered.filter(|&(name, count)| count > 0 || name == chosen);
        let mut tabs: Vec<_> = [None].into_iter().chain(offered.map(|(name, _)| name)).collect();
        if direction == Direction::Backward {
            tabs.reverse();
        }
        let at = tabs.iter().position(|&name| name == chosen).unwrap_or_default();
        self.narrow_to(tabs[(at + 1) % tabs.len()]);
    }

    /// `counts` are of the search for `text`. If that names an agent, it cannot tell what the
    /// others have, so a second search does, where no key waits for it.
    pub(super) fn show_counts(&mut self, text: &str, counts: Vec<usize>) {
        let (chosen, rest) = split_agent(text);
        if chosen.is_none() || !self.agents.are_several() {
            self.jobs.cancel(Lane::Count);
            self.agents.counts = counts;
            return;
        }
        let (names, ranking) = (self.agents.names.clone(), self.list.ranking);
        let source = self.source();
        let work = move |library: &Library, progress: &Progress| {
            let all = source.search(library, &rest, ranking, Sort::Relevance, progress).ok()?;
            // An agent may have loose matches that the others' exact ones would hide.
            let all = count(&names, &all.hits).into_iter().zip(counts);
            Some(all.map(|(of_all, listed)| if listed > 0 { listed } else { of_all }).collect())
        };
        self.jobs.run(Lane::Count, work, |app, all| app.agents.counts = all.unwrap_or_default());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_filter_on_the_whole_search_is_taken_out() {
        assert_eq!(split_agent("a agent:codex b"), (Some("codex"), "a b".into()));
        for text in ["\"the agent:codex bug\"", "a OR  agent:codex", "agent:x OR a", "-agent:x"] {
            assert_eq!(split_agent(text), (None, text.into()));
        }
    }
}
