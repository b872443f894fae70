//! The filters, and the values that they can take in this library, for completing a query.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::filter::Filter;
use crate::session::{Order, Session};

const STATES: &[&str] = &[
    "archived", "pinned", "parked", "live", "empty", "untitled", "hidden", "expiring", "fork",
    "orphan", "vaulted", "any",
];
const AGES: &[&str] = &["1d", "1w", "30d", "60d", "6mo", "1y"];
const DATES: &[&str] = &["today", "yesterday", "last-week", "last-month"];

/// The values that do not depend on the library, or that show a filter's form.
const FIXED: [(&str, &[&str]); 15] = [
    ("before", DATES),
    ("after", DATES),
    ("during", DATES),
    ("is", STATES),
    ("has", &["secret"]),
    ("in", &["all"]),
    ("dir", &["."]),
    ("project", &["."]),
    ("profile", &["*"]),
    ("older", AGES),
    ("newer", AGES),
    ("messages", &["<3", ">100"]),
    ("cost", &[">1"]),
    ("tokens", &[">100k"]),
    ("size", &[">1mb", ">10mb"]),
];

/// By filter, its values, the commonest first.
#[derive(Default)]
pub struct Vocabulary(HashMap<&'static str, Vec<String>>);

impl Vocabulary {
    pub fn of(sessions: &[Arc<Session>]) -> Self {
        let mut counts: HashMap<(&'static str, &str), usize> = HashMap::new();
        for session in sessions {
            let values = [
                ("agent", Some(session.key.store.agent())),
                ("profile", session.key.store.profile()),
                ("source", Some(session.source.as_str())),
                ("model", session.model.as_deref()),
                ("project", session.project.as_ref().map(|project| project.name.as_str())),
                ("branch", session.branch.as_deref()),
                ("machine", session.vaulted.as_ref().map(|it| it.machine.as_str())),
                ("job", session.job.as_deref()),
                (
                    "dir",
                    session.cwd.as_deref().and_then(Path::file_name).and_then(|it| it.to_str()),
                ),
            ];
            let tags = session.tags.iter().map(|tag| ("tag", Some(tag.as_str())));
            for (name, value) in values.into_iter().chain(tags) {
                *counts.entry((name, value.unwrap_or_default())).or_default() += 1;
            }
        }
        let mut counted: Vec<_> = counts.into_iter().collect();
        counted.order_by_key(|&(value, count)| (Reverse(count), value));
        let fixed = FIXED.iter().flat_map(|&(name, all)| all.iter().map(move |&it| (name, it)));
        let mut values: HashMap<_, Vec<String>> = HashMap::new();
        for (name, value) in fixed.chain(counted.into_iter().map(|(value, _)| value)) {
            if !value.is_empty() && !value.contains(|c: char| c == '"' || c.is_control()) {
                values.entry(name).or_default().push(value.to_owned());
            }
        }
        Self(values)
    }

    /// What `word` could become: filters for a bare word, and values after a colon.
    pub fn complete(&self, word: &str) -> Vec<String> {
        let (sign, word) = word.strip_prefix('-').map_or(("", word), |rest| ("-", rest));
        let word = word.to_lowercase();
        let Some((name, start)) = word.split_once(':') else {
            let names = ["is", "in", "title", "file", "like"].into_iter();
            let names = names.chain(Filter::NAMES.into_iter().filter(|&name| name != "is"));
            let names = names.filter(|name| name.starts_with(&word));
            return names.map(|name| format!("{sign}{name}:")).collect();
        };
        let (listed, start) = start.split_at(
            start.rfind(',').filter(|_| !start.starts_with('"')).map_or(0, |comma| comma + 1),
        );
        let start = start.trim_start_matches('"');
        let values = self.0.get(name).into_iter().flatten();
        // A model is known by what follows its provider.
        let fits = |value: &&String| {
            let value = value.to_lowercase();
            value.starts_with(start) || value.split('/').any(|part| part.starts_with(start))
        };
        // A list has no quotes.
        let values = values.filter(|value| listed.is_empty() || !value.contains(needs_quotes));
        let written = |value: &String| match value.contains(needs_quotes) {
            true => format!("{sign}{name}:\"{value}\""),
            false => format!("{sign}{name}:{listed}{value}"),
        };
        values.filter(fits).map(written).collect()
    }
}

fn needs_quotes(c: char) -> bool {
    c.is_whitespace() || c == ','
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::Query;
    use crate::session::{Environment, Time};

    #[test]
    fn every_value_on_offer_is_one_that_a_query_takes() {
        let environment = Environment::scratch(Path::new("/home/demo"), Time(0));
        let vocabulary = Vocabulary::of(&[]);
        let offered: Vec<_> =
            vocabulary.complete("").iter().flat_map(|it| vocabulary.complete(it)).collect();
        assert_eq!(offered.len(), FIXED.iter().map(|(_, all)| all.len()).sum::<usize>());
        for filter in offered {
            Query::parse(&filter, &environment).unwrap().whole_words();
        }
    }
}
