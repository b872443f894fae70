//! When Hermes will delete a session by itself: `sessions.auto_prune` in its configuration.

use std::path::Path;

use serde_json::Value;

use super::configuration;
use super::lineage::Row;
use super::schema::Schema;
use crate::session::{DAY, Time};
use crate::store::rows::{Table, Value as Cell};

const LAST_ACTIVITY: &str = "last_activity_at";
const USUAL_DAYS: u32 = 90;
/// Longer than this is a way of saying never.
const MOST_DAYS: f64 = 36_500.0;
/// The end that Hermes gives a row which was left open and idle.
const REAPED: &str = "startup_orphan_reap";
const REAPED_SOURCES: [&str; 8] =
    ["cli", "cron", "acp", "kanban", "api_server", "subagent", "tool", "recovered"];

#[derive(Clone, Copy, Hash)]
pub struct Sweep {
    pub days: u32,
    /// Versions with pins go by last activity. Older ones go by the start.
    pub knows_pins: bool,
}

fn settings(home: &Path) -> Value {
    configuration::read(home, "sessions")["sessions"].clone()
}

pub fn is_asked_for(home: &Path) -> bool {
    is_true(&settings(home)["auto_prune"])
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
    /// `None` if Hermes does not sweep.
    pub fn of(home: &Path, schema: &Schema) -> Option<Self> {
        let (settings, knows_pins) = (settings(home), schema.sessions.has("pinned"));
        let days = &settings["retention_days"];
        // As Python's `int` reads it, so `off` means no days at all.
        let days = match days {
            Value::Bool(days) => Some(u8::from(*days).into()),
            Value::String(text) => text.trim().replace('_', "").parse().ok(),
            _ => days.as_f64(),
        };
        let days = days.unwrap_or(USUAL_DAYS.into()).trunc();
        // Pruning came on by default with pins, and went off again with the unified runtime.
        let by_default = knows_pins && !schema.has_runtime();
        let is_on = settings.get("auto_prune").map_or(by_default, is_true);
        // Older versions take a negative number as it is, and prune all that has ended.
        let is_never = days > MOST_DAYS || (days < 0.0 && knows_pins);
        (is_on && !is_never).then_some(Self { days: days as u32, knows_pins })
    }

    /// Restarts the clock by which it goes, in saved rows that begin with a session's `segments`.
    pub fn renew(self, schema: &Schema, sessions: &mut Table, segments: usize, now: Time) {
        let (tip, now) = (segments.saturating_sub(1), Cell::Real(now.seconds()));
        if self.knows_pins && schema.sessions.has(LAST_ACTIVITY) {
            if sessions.position(LAST_ACTIVITY).is_none() {
                sessions.columns.push(LAST_ACTIVITY.into());
                sessions.rows.iter_mut().for_each(|row| row.values.push(Cell::Null));
            }
            return sessions.set(tip, LAST_ACTIVITY, now);
        }
        // Only what has ended is taken. Resuming would reopen the tip too, but no earlier segment.
        ["ended_at", "end_reason"].iter().for_each(|column| sessions.set(tip, column, Cell::Null));
        (0..tip).for_each(|row| sessions.set(row, "started_at", now.clone()));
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
            Some(ended) if tip.end_reason.as_deref() == Some(REAPED) => {
                tip.last_active().max(ended).deadline(window)
            }
            Some(_) => tip.last_active().deadline(window),
            // It is first ended for being idle, and goes a window later.
            None if REAPED_SOURCES.contains(&tip.source.as_str()) => {
                tip.last_active().max(tip.started_at).deadline(window * 2)
            }
            None => None,
        }
    }
}
