//! When Claude Code deletes old sessions by itself.

use serde_json::Value;

use crate::session::{DAY, Time, format};
use crate::store::files::{self, Root};
use crate::store::{Finding, Standing};

const DEFAULT_DAYS: u32 = 30;

/// How many days a session's file may lie untouched.
#[derive(Hash)]
pub struct Sweep {
    days: Option<u32>,
    desktop_days: Option<u32>,
}

impl Sweep {
    pub fn of(root: &Root) -> Self {
        if root.standing == Standing::ReadOnly {
            return Self { days: None, desktop_days: None };
        }
        let settings: Value =
            files::read_json(&root.path.join("settings.json")).unwrap_or_default();
        let days = |name: &str| Some(settings[name].as_f64().filter(|&days| days >= 1.0)? as u32);
        Self {
            days: Some(days("cleanupPeriodDays").unwrap_or(DEFAULT_DAYS)),
            desktop_days: days("desktopSessionCleanupPeriodDays"),
        }
    }

    /// It goes by the file's time, whatever the records say.
    pub fn expiry(&self, modified: Time, source: &str) -> Option<Time> {
        let days = if source.contains("desktop") { self.desktop_days } else { self.days };
        modified.deadline(DAY * days?)
    }

    pub fn finding(&self) -> Finding {
        let text = self.days.map_or("none is expected in a read-only home".into(), |days| {
            format!(
                "Claude Code deletes sessions idle for {} (cleanupPeriodDays in settings.json); a pin keeps a copy",
                format::count(days as usize, "day")
            )
        });
        Finding { topic: "sweep", text, advice: None }
    }
}
