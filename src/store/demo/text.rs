//! Reads the demo's conversations from the files in `assets/demo`, whose README gives the format.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::script::{self, Span, Step, flawed};
use crate::session::{Order, Result, Time};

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
    /// Given only where another conversation names this one.
    pub id: Option<String>,
    pub title: Option<String>,
    /// One copy is written for each of these starts.
    pub ago: Vec<Span>,
    pub source: Option<String>,
    pub dir: Option<String>,
    pub branch: Option<String>,
    pub model: Option<String>,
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

pub fn conversations(files: &[&str]) -> Result<Vec<Conversation>> {
    let mut all = Vec::new();
    for text in files {
        let file: File = toml::from_str(text).map_err(|cause| flawed(cause.message()))?;
        all.extend(file.session);
        all.extend(file.job.iter().flat_map(|job| (0..job.runs).map(|run| job.run(run))));
    }
    Ok(all)
}

/// Each copy of each conversation with its start, the oldest first.
pub fn starts(conversations: &[Conversation], now: Time) -> Vec<(Time, &Conversation)> {
    let mut starts: Vec<_> = conversations
        .iter()
        .flat_map(|it| it.ago.iter().map(move |ago| (now.minus(ago.0), it)))
        .collect();
    starts.order_by_key(|(start, _)| *start);
    starts
}

impl Conversation {
    pub fn steps(&self) -> Result<Vec<Step<'_>>> {
        script::parse(&self.script)
    }

    pub fn cwd(&self) -> Option<String> {
        self.dir.as_ref().map(|dir| format!("/home/demo/{dir}"))
    }

    /// The whole path of a file in its folder.
    pub fn path(&self, file: &str) -> String {
        format!("{}/{file}", self.cwd().unwrap_or_default())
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
