//! Help with typing a search: completions, and earlier searches.

use super::{App, Field, Tone};
use crate::library::browsing::Vocabulary;
use crate::past_queries;
use crate::tui::jobs::Lane;
use crate::tui::layout::Direction;

#[derive(Default)]
pub struct Assistance {
    vocabulary: Vocabulary,
    /// What the word before the cursor could become, and which of them it has been made.
    pub completions: Vec<String>,
    pub chosen: Option<usize>,
    /// The newest first.
    pub history: Vec<String>,
    /// What had been typed before stepping into the history, and the place there.
    recalled: Option<(String, usize)>,
}

impl App {
    pub(super) fn load_history(&mut self) {
        let work =
            |library: &crate::library::Library, _: &_| past_queries::all(library.environment());
        self.jobs.run(Lane::Change, work, |app, queries| app.assistance.history = queries);
    }

    pub(super) fn note_query(&mut self) {
        let query = self.list.text.trim().to_owned();
        if query.is_empty() || self.list.error.is_some() {
            return;
        }
        self.assistance.history.retain(|earlier| *earlier != query);
        self.assistance.history.insert(0, query.clone());
        self.jobs.run(
            Lane::Change,
            move |library, _| past_queries::add(library.environment(), &query),
            |app, saved| _ = app.checked(saved),
        );
    }

    pub(super) fn load_vocabulary(&mut self) {
        self.suggest();
        self.jobs.run(
            Lane::Vocabulary,
            |library, _| library.vocabulary().unwrap_or_default(),
            |app, vocabulary| {
                app.assistance.vocabulary = vocabulary;
                if app.assistance.recalled.is_none() {
                    app.suggest();
                }
            },
        );
    }

    /// Starts afresh from what the search box now holds.
    pub(super) fn suggest(&mut self) {
        let field = self.prompt.as_ref().map(|prompt| &prompt.field);
        let word = field.map(Field::word).unwrap_or_default();
        let assistance = &mut self.assistance;
        assistance.completions = assistance.vocabulary.complete(word);
        assistance.completions.retain(|it| it != word && self.picking.is_none());
        (assistance.chosen, assistance.recalled) = (None, None);
    }

    /// Whether a filter is half typed, and so not yet a mistake.
    pub fn is_within_filter(&self) -> bool {
        self.is_searching()
            && !self.assistance.completions.is_empty()
            && self.prompt.as_ref().is_some_and(|prompt| prompt.field.word().contains(':'))
    }

    pub(super) fn complete(&mut self) {
        let Assistance { completions, chosen, .. } = &self.assistance;
        let Some(prompt) = self.prompt.as_ref().filter(|_| self.is_searching()) else { return };
        if completions.is_empty() {
            return self.next_pane(Direction::Forward);
        }
        let typed = chosen.map_or(prompt.field.word(), |at| &completions[at]).chars().count();
        let (at, completions) =
            (chosen.map_or(0, |at| (at + 1) % completions.len()), completions.clone());
        self.edit(|field| field.replace_before(typed, &completions[at]));
        // The only completion leads on to what may follow it; one of several, to the next.
        if completions.len() > 1 {
            (self.assistance.completions, self.assistance.chosen) = (completions, Some(at));
        }
    }

    pub(super) fn recall(&mut self, direction: Direction) {
        if !self.is_searching() {
            return;
        }
        let Assistance { history, recalled, .. } = &self.assistance;
        let typed = recalled.as_ref().map_or(&self.list.text, |(typed, _)| typed).clone();
        let from = recalled.as_ref().map(|&(_, at)| at);
        let fits = |&at: &usize| history[at] != typed && history[at].contains(typed.trim());
        let found = match direction {
            Direction::Backward => (from.map_or(0, |at| at + 1)..history.len()).find(fits),
            Direction::Forward => (0..from.unwrap_or_default()).rfind(fits),
        };
        if found.is_none() && direction == Direction::Backward {
            return self.say(Tone::Plain, "There is no earlier search like this");
        }
        let text = found.map_or(&typed, |at| &history[at]).clone();
        self.edit(|field| *field = Field::new(&text));
        self.assistance.recalled = found.map(|at| (typed, at));
    }
}
