//! Reads the demo's text.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;

use crate::session::{DAY, Error, HOUR, MINUTE, Result};

const FILES: [&str; 6] = [
    include_str!("../../../../assets/demo/work.toml"),
    include_str!("../../../../assets/demo/long.toml"),
    include_str!("../../../../assets/demo/pricing.toml"),
    include_str!("../../../../assets/demo/personal.toml"),
    include_str!("../../../../assets/demo/clutter.toml"),
    include_str!("../../../../assets/demo/jobs.toml"),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    session: Vec<Conversation>,
    #[serde(default)]
    job: Vec<Job>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Conversation {
    pub title: Option<String>,
    /// One copy is written for each of these starts.
    pub ago: Vec<Span>,
    pub source: Option<String>,
    pub dir: Option<String>,
    pub archived: bool,
    pub script: String,
    #[serde(skip)]
    pub job: Option<String>,
}

/// A scheduled job. Its runs take the scripts in turn, and each `{name}` takes its values in turn.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Job {
    id: String,
    name: String,
    latest: Span,
    every: Span,
    runs: u32,
    prompt: String,
    scripts: Vec<String>,
    values: BTreeMap<String, Vec<String>>,
}

/// Written as `40m`, `3h`, `12d` or `2d 5h`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct Span(pub Duration);

pub enum Step<'a> {
    User(&'a str),
    Assistant(&'a str),
    Tool {
        name: &'static str,
        parameter: &'static str,
        argument: &'a str,
        output: &'a str,
    },
    Wait(Span),
    /// Takes back the last exchange.
    Undo,
    /// Compacts in place, with this summary.
    Compact(&'a str),
    /// Compresses into a new row, with this summary.
    Rotate(&'a str),
    /// Carries on in a branch with this title.
    Branch(&'a str),
    Delegate {
        goal: &'a str,
        answer: &'a str,
    },
}

pub fn conversations() -> Result<Vec<Conversation>> {
    let mut all = Vec::new();
    for text in FILES {
        let file: File = toml::from_str(text).map_err(|cause| flawed(cause.message()))?;
        all.extend(file.session);
        all.extend(file.job.iter().flat_map(|job| (0..job.runs).map(|run| job.run(run))));
    }
    Ok(all)
}

impl Conversation {
    pub fn steps(&self) -> Result<Vec<Step<'_>>> {
        let script = self.script.trim().trim_start_matches('@');
        script.split("\n@").filter(|step| !step.is_empty()).map(Step::parse).collect()
    }
}

impl Job {
    fn run(&self, number: u32) -> Conversation {
        let pick = |choices: &[String]| {
            choices.iter().cycle().nth(number as usize).cloned().unwrap_or_default()
        };
        let script = format!("@you {}\n{}", self.prompt, pick(&self.scripts));
        let fill = |script: String, (name, values): (&String, &Vec<String>)| {
            script.replace(&format!("{{{name}}}"), &pick(values))
        };
        Conversation {
            title: Some(self.name.clone()),
            ago: vec![Span(self.latest.0 + self.every.0 * number)],
            source: Some("cron".into()),
            script: self.values.iter().fold(script, fill),
            job: Some(self.id.clone()),
            ..Conversation::default()
        }
    }
}

impl<'a> Step<'a> {
    fn parse(step: &'a str) -> Result<Self> {
        let (word, text) = step.split_once([' ', '\n']).unwrap_or((step, ""));
        let text = text.trim();
        let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
        let tool = |name, parameter| Self::Tool { name, parameter, argument: first, output: rest };
        Ok(match word {
            "you" => Self::User(text),
            "agent" => Self::Assistant(text),
            "run" => tool("terminal", "command"),
            "read" => tool("read_file", "path"),
            "patch" => tool("patch", "path"),
            "search" => tool("web_search", "query"),
            "wait" => Self::Wait(text.to_owned().try_into()?),
            "undo" => Self::Undo,
            "compact" => Self::Compact(text),
            "rotate" => Self::Rotate(text),
            "branch" => Self::Branch(text),
            "delegate" => Self::Delegate { goal: first, answer: rest },
            _ => return Err(flawed(&format!("@{word} is not a step"))),
        })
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

fn flawed(fault: &str) -> Error {
    Error::failed(format!("the demo's text is flawed: {fault}"))
}
