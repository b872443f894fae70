//! A session's goal and outcome, in its own words.

mod decision;
mod gist;
mod goal;
mod outcome;

use serde::{Deserialize, Serialize};

use super::label::{Label, LabelDraft};
use super::{Transcript, secrets, text};
use goal::GoalDraft;
use outcome::OutcomeDraft;

const COLUMNS: usize = 160;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// The first request, without its lead-in. If it names no task, the record's name for that follows.
    pub goal: Option<String>,
    /// The last report or decision, else how far the work had got.
    pub outcome: Option<String>,
}

/// The numbers, from 1, of the messages that a summary is taken from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SummarySources {
    pub goal: Option<usize>,
    pub outcome: Option<usize>,
}

/// Words taken from the message with this number.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Quote {
    number: usize,
    text: String,
}

impl Summary {
    pub fn of(transcript: &Transcript) -> Self {
        SummaryDraft::from(transcript).finish()
    }

    pub fn sources(transcript: &Transcript) -> SummarySources {
        let draft = SummaryDraft::from(transcript);
        let number = |quote: Quote| quote.number;
        SummarySources {
            goal: draft.goal.finish().map(number),
            outcome: draft.outcome.finish().map(number),
        }
    }

    /// The decisions that a message states, at most one for each line.
    pub fn decisions(message: &str) -> Vec<String> {
        decision::stated(message)
    }
}

/// A summary of the parts so far, to which later ones can be added.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SummaryDraft {
    messages: usize,
    goal: GoalDraft,
    outcome: OutcomeDraft,
    label: LabelDraft,
}

impl SummaryDraft {
    pub fn add(&mut self, part: &Transcript) {
        self.goal.add(self.messages, &part.messages);
        self.outcome.add(part);
        self.label.add(part);
        self.messages += part.messages.len();
    }

    /// Nothing if nothing was asked.
    pub fn label(&self, branch: Option<&str>) -> Option<Label> {
        self.label.finish(&self.goal.asked()?, branch)
    }

    pub fn has_decision(&self) -> bool {
        self.outcome.has_decision()
    }

    pub fn finish(&self) -> Summary {
        self.finish_with(|quote| text::excerpt(&quote.text, COLUMNS))
    }

    /// For lists: without what the rules for secrets find.
    pub fn finish_masked(&self) -> Summary {
        self.finish_with(|quote| text::excerpt(&secrets::hidden(&quote.text), COLUMNS))
    }

    fn finish_with(&self, brief: fn(Quote) -> String) -> Summary {
        let mut goal = self.goal.finish();
        if let Some(goal) = &mut goal
            && let Some(asked) = self.goal.asked().filter(|_| self.goal.is_general())
            && let Some(task) = self.label.recorded_task(&asked)
        {
            goal.text = format!("{} ({task})", goal.text.trim_end_matches([':', '：']));
        }
        Summary { goal: goal.map(brief), outcome: self.outcome.finish().map(brief) }
    }
}

impl From<&Transcript> for SummaryDraft {
    fn from(transcript: &Transcript) -> Self {
        let mut draft = Self::default();
        draft.add(transcript);
        draft
    }
}

#[cfg(test)]
mod tests;
