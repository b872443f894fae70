//! The steps of one of the demo's conversations, in no agent's own terms.

use std::time::Duration;

use serde::Deserialize;

use crate::session::{DAY, Error, HOUR, MINUTE, Result};

pub enum Step<'a> {
    User(&'a str),
    Assistant(&'a str),
    Call(Call<'a>),
    Wait(Span),
    /// Takes back the last exchange.
    Undo,
    /// Compacts in place, with this summary.
    Compact(&'a str),
    /// Compresses into a new row, with this summary.
    Rotate(&'a str),
    /// Carries on in a fork with this title.
    Branch(&'a str),
    Delegate {
        goal: &'a str,
        work: Vec<Step<'a>>,
    },
}

pub enum Call<'a> {
    Run {
        command: &'a str,
        output: &'a str,
        has_failed: bool,
    },
    /// A command that the user would not allow, and what they said.
    Refused {
        command: &'a str,
        reason: &'a str,
    },
    Read {
        path: &'a str,
        text: &'a str,
    },
    Grep {
        pattern: &'a str,
        matches: &'a str,
    },
    WebSearch {
        query: &'a str,
        results: &'a str,
    },
    Edit(Hunk<'a>),
    /// An edit of which only the output is known.
    Patch {
        path: &'a str,
        output: &'a str,
    },
    Write {
        path: &'a str,
        text: &'a str,
    },
    /// Each item's text and status.
    Todos(Vec<(&'a str, &'static str)>),
    /// A plan that the user approves.
    Plan(&'a str),
    Ask {
        question: &'a str,
        options: Vec<&'a str>,
        answer: &'a str,
    },
}

/// One stretch of a unified diff.
pub struct Hunk<'a> {
    pub path: &'a str,
    pub first_line: usize,
    /// Each starts with a space, `-` or `+`.
    pub lines: &'a str,
}

/// Written as `40m`, `3h`, `12d` or `2d 5h`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct Span(pub Duration);

pub fn parse(script: &str) -> Result<Vec<Step<'_>>> {
    let mut steps = Vec::new();
    for step in script.trim().trim_start_matches('@').split("\n@").filter(|it| !it.is_empty()) {
        match (step.strip_prefix('@'), steps.last_mut()) {
            (Some(inner), Some(Step::Delegate { work, .. })) => work.push(Step::parse(inner)?),
            _ => steps.push(Step::parse(step)?),
        }
    }
    Ok(steps)
}

/// What a sub-agent said last.
pub fn answer<'a>(work: &[Step<'a>]) -> Result<&'a str> {
    match work.last() {
        Some(Step::Assistant(text)) => Ok(text),
        _ => Err(flawed("a sub-agent must end with its answer")),
    }
}

impl<'a> Step<'a> {
    fn parse(step: &'a str) -> Result<Self> {
        let (word, text) = step.split_once([' ', '\n']).unwrap_or((step, ""));
        let text = text.trim();
        Ok(match word {
            "you" => Self::User(text),
            "agent" => Self::Assistant(text),
            "wait" => Self::Wait(text.to_owned().try_into()?),
            "undo" => Self::Undo,
            "compact" => Self::Compact(text),
            "rotate" => Self::Rotate(text),
            "branch" => Self::Branch(text),
            "delegate" => match text.split_once('\n') {
                Some((goal, answer)) => {
                    Self::Delegate { goal, work: vec![Self::Assistant(answer)] }
                }
                None => Self::Delegate { goal: text, work: Vec::new() },
            },
            _ => Self::Call(Call::parse(word, text)?),
        })
    }
}

impl<'a> Call<'a> {
    fn parse(word: &str, text: &'a str) -> Result<Self> {
        let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
        let malformed = || flawed(&format!("@{word} {first} is not a step"));
        Ok(match word {
            "run" | "fail" => {
                Self::Run { command: first, output: rest, has_failed: word == "fail" }
            }
            "refused" => Self::Refused { command: first, reason: rest },
            "read" => Self::Read { path: first, text: rest },
            "grep" => Self::Grep { pattern: first, matches: rest },
            "search" => Self::WebSearch { query: first, results: rest },
            "edit" => Self::Edit(Hunk::parse(first, rest).ok_or_else(malformed)?),
            "patch" => Self::Patch { path: first, output: rest },
            "write" => Self::Write { path: first, text: rest },
            "todo" => {
                Self::Todos(text.lines().map(todo).collect::<Option<_>>().ok_or_else(malformed)?)
            }
            "plan" => Self::Plan(text),
            "ask" => Self::Ask {
                question: first,
                options: rest.lines().map(|it| it.trim_start_matches(['*', '-', ' '])).collect(),
                answer: rest.lines().find_map(|it| it.strip_prefix("* ")).ok_or_else(malformed)?,
            },
            _ => return Err(malformed()),
        })
    }
}

fn todo(line: &str) -> Option<(&str, &'static str)> {
    let marks = [("[ ] ", "pending"), ("[>] ", "in_progress"), ("[x] ", "completed")];
    marks.into_iter().find_map(|(mark, status)| Some((line.strip_prefix(mark)?, status)))
}

impl<'a> Hunk<'a> {
    fn parse(place: &'a str, lines: &'a str) -> Option<Self> {
        let (path, number) = place.rsplit_once(':')?;
        let hunk = Self { path, first_line: number.parse().ok()?, lines };
        lines.lines().all(|line| line.starts_with([' ', '-', '+'])).then_some(hunk)
    }

    /// The lines before the edit, and after it.
    pub fn sides(&self) -> [Vec<&'a str>; 2] {
        ['-', '+'].map(|sign| {
            self.lines.lines().filter_map(|line| line.strip_prefix([' ', sign])).collect()
        })
    }

    /// With its `@@` line.
    pub fn unified(&self) -> String {
        let (at, [old, new]) = (self.first_line, self.sides().map(|side| side.len()));
        format!("@@ -{at},{old} +{at},{new} @@\n{}\n", self.lines)
    }
}

impl TryFrom<String> for Span {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        let part = |part: &str| {
            [('m', MINUTE), ('h', HOUR), ('d', DAY)].into_iter().find_map(|(letter, unit)| {
                Some(unit * part.strip_suffix(letter)?.parse::<u32>().ok()?)
            })
        };
        let sum: Option<Duration> = text.split(' ').map(part).sum();
        sum.map(Self).ok_or_else(|| flawed(&format!("{text} is not a span of time")))
    }
}

pub fn flawed(fault: &str) -> Error {
    Error::failed(format!("the demo's text is flawed: {fault}"))
}

/// For a step that this agent's builder does not write.
pub fn unsupported(agent: &str) -> Error {
    flawed(&format!("a step is not for {agent}"))
}
