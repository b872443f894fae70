//! When Gemini CLI deletes old sessions by itself.

use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use super::facts::Facts;
use super::{FOLDER, settings_folder};
use crate::disk;
use crate::session::{DAY, HOUR, Time, format};
use crate::store::files::Root;
use crate::store::{Access, Finding};

#[derive(Clone, Copy, Default)]
pub struct Sweep {
    age: Option<Duration>,
    /// How many sessions a project may keep.
    pub most: Option<usize>,
}

impl Sweep {
    /// A project's own settings, in `cwd`, come before the user's.
    pub fn of(root: &Root, cwd: Option<&Path>) -> Self {
        let folders = cwd.map(|cwd| cwd.join(FOLDER)).into_iter().chain([settings_folder(root)]);
        let files: Vec<Value> =
            folders.filter_map(|at| settings(&at.join("settings.json"))).collect();
        let setting = |name: &str| {
            files.iter().find_map(|file| file["general"]["sessionRetention"].get(name))
        };
        let span = |name, default| setting(name).map_or(Some(default), period);
        let (age, least) = (span("maxAge", DAY * 30), span("minRetention", DAY).unwrap_or(DAY));
        // Settings that make no sense turn the sweep off.
        if root.access == Access::ReadOnly
            || setting("enabled").is_some_and(|enabled| enabled == false)
            || age.is_none_or(|age| age < least)
        {
            return Self::default();
        }
        let most = setting("maxCount").and_then(Value::as_u64).filter(|&most| most > 0);
        Self { age, most: most.map(|most| most as usize) }
    }

    /// `newer` is how many of the project's sessions were updated later.
    pub fn expiry(self, facts: &Facts, newer: usize) -> Option<Time> {
        let (age, updated) = self.age.zip(facts.last_updated)?;
        let is_surplus = !facts.has_conversation || self.most.is_some_and(|most| newer >= most);
        if is_surplus { Some(updated) } else { updated.deadline(age) }
    }

    pub fn finding(self) -> Finding {
        let text = self.age.map_or("none is expected".into(), |age| {
            let surplus = self.most.map(|most| format!(", and all but a project's newest {most}"));
            format!(
                "Gemini CLI deletes sessions idle for {}{} (general.sessionRetention in settings.json); a pin keeps a copy",
                match (age.as_secs() / HOUR.as_secs()) as usize {
                    hours if hours % 24 == 0 => format::count(hours / 24, "day"),
                    hours => format::count(hours, "hour"),
                },
                surplus.unwrap_or_default()
            )
        });
        Finding { topic: "sweep", text, advice: None }
    }
}

/// Such as "30d". An "m" is a month.
fn period(setting: &Value) -> Option<Duration> {
    let units = [('h', HOUR), ('d', DAY), ('w', DAY * 7), ('m', DAY * 30)];
    let text = setting.as_str()?;
    let span = |(letter, unit): (char, Duration)| {
        let count: u128 = text.strip_suffix(letter)?.parse().ok().filter(|&count| count > 0)?;
        Some(unit * u32::try_from(count).unwrap_or(u32::MAX))
    };
    units.into_iter().find_map(span)
}

/// The file is JSON with comments.
fn settings(path: &Path) -> Option<Value> {
    let text = disk::read_text(path)?;
    serde_json::from_str(&text).ok().or_else(|| {
        let string_or_comment = regex::Regex::new(r#"("(?:[^"\\]|\\.)*")|//.*|/\*(?s:.*?)\*/"#);
        serde_json::from_str(&string_or_comment.ok()?.replace_all(&text, "$1")).ok()
    })
}
