//! When Hermes will delete a session by itself: `sessions.auto_prune` in its configuration.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::lineage::Row;
use super::schema::Schema;
use crate::disk;
use crate::session::{DAY, Time};

const USUAL_DAYS: u32 = 90;
/// Longer than this is a way of saying never.
const MOST_DAYS: f64 = 36_500.0;

#[derive(Clone, Copy, Hash)]
pub struct Sweep {
    pub days: u32,
    /// Versions with pins sweep by default, and go by last activity. Older ones go by the start.
    pub knows_pins: bool,
}

#[derive(Default, Deserialize)]
struct Configuration {
    #[serde(default)]
    sessions: Value,
}

/// The `sessions` section, or why the file cannot be parsed.
pub fn settings(home: &Path) -> Result<Value, String> {
    let text = disk::read_text(&home.join("config.yaml")).unwrap_or_default();
    if !text.contains("sessions") {
        return Ok(Value::Null);
    }
    let options = serde_saphyr::options! {
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        with_snippet: false,
    };
    // The parser's own message may quote the file, which holds API keys.
    let place = |cause: serde_saphyr::Error| {
        cause.location().map_or(String::new(), |at| format!(" at line {}", at.line()))
    };
    serde_saphyr::from_str_with_options::<Option<Configuration>>(&text, options)
        .map(|parsed| parsed.unwrap_or_default().sessions)
        .map_err(|cause| format!("config.yaml cannot be parsed{}", place(cause)))
}

pub fn is_asked_for(home: &Path) -> bool {
    settings(home).is_ok_and(|settings| is_true(&settings["auto_prune"]))
}

/// As Python judges it, so that the text "false" is true.
fn is_true(value: &Value) -> bool {
    match value {
        Value::Bool(value) => *value,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        _ => false,
    }
}

impl Sweep {
    /// `None` if Hermes does not sweep. Like Hermes, it takes the defaults for a broken file.
    pub fn of(home: &Path, schema: &Schema) -> Option<Self> {
        let (settings, knows_pins) =
            (settings(home).unwrap_or_default(), schema.sessions.has("pinned"));
        let days = &settings["retention_days"];
        let days = days.as_f64().or_else(|| days.as_str()?.trim().parse().ok());
        let days = days.unwrap_or(USUAL_DAYS.into());
        (settings.get("auto_prune").map_or(knows_pins, is_true) && days <= MOST_DAYS)
            .then_some(Self { days: days as u32, knows_pins })
    }

    /// When it may first take any of a session's segments.
    pub fn takes(self, segments: &[&Row]) -> Option<Time> {
        let window = DAY * self.days;
        if !self.knows_pins {
            let ended = segments.iter().filter(|row| row.ended_at.is_some());
            return ended.filter_map(|row| row.started_at.deadline(window)).min();
        }
        let tip = segments.last().filter(|_| !segments.iter().any(|row| row.pinned))?;
        match tip.ended_at {
            Some(_) => tip.last_active().deadline(window),
            // It is first ended for being idle, and goes a window later.
            None => tip.last_active().deadline(window * 2).filter(|_| tip.source == "cli"),
        }
    }
}
