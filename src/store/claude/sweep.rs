//! When Claude Code deletes old sessions by itself.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::facts::Facts;
use crate::session::{DAY, Order, Time, format};
use crate::store::files::{self, Root};
use crate::store::{Access, Finding};

const DEFAULT_DAYS: u32 = 30;
const PERIOD: &str = "cleanupPeriodDays";
const DESKTOP_PERIOD: &str = "desktopSessionCleanupPeriodDays";
pub const MANAGED_VARIABLE: &str = "CLAUDE_CODE_MANAGED_SETTINGS_PATH";
const MANAGED_FOLDER: &str = match crate::system::IS_MACOS {
    true => "/Library/Application Support/ClaudeCode",
    false => "/etc/claude-code",
};

/// How many days a session's file may lie untouched.
#[derive(Hash)]
pub struct Sweep {
    days: Option<u32>,
    desktop_days: Option<u32>,
    is_managed: bool,
}

/// The files in which an organisation overrides the user's settings, the strongest first.
fn managed_files(root: &Root) -> Vec<PathBuf> {
    let folder = root.environment.var(MANAGED_VARIABLE);
    let folder = Path::new(folder.unwrap_or(MANAGED_FOLDER));
    let mut parts = files::entries(&folder.join("managed-settings.d")).unwrap_or_default();
    parts.retain(|(name, _)| name.ends_with(".json") && !name.starts_with('.'));
    parts.order_by(|a, b| b.0.cmp(&a.0));
    let mut paths = vec![root.path.join("remote-settings.json")];
    paths.extend(parts.into_iter().map(|(_, entry)| entry.path()));
    paths.push(folder.join("managed-settings.json"));
    paths
}

/// A finding for each file of settings that is there, and that [`Sweep::of`] has to pass over.
pub fn unread_settings(root: &Root) -> Vec<Finding> {
    let paths = managed_files(root).into_iter().chain([root.path.join("settings.json")]);
    let finding = |path: PathBuf| {
        let text = files::passed_over(&path).or_else(|| {
            let is_sound = files::read_json(&path).is_some_and(|it: Value| it.is_object());
            (path.is_file() && !is_sound).then(|| format!("{} cannot be parsed", path.display()))
        })?;
        let advice = Some("mend it; it may set another period for the sweep".into());
        Some(Finding { topic: "settings", text, advice })
    };
    paths.filter(|_| root.access != Access::ReadOnly).filter_map(finding).collect()
}

impl Sweep {
    pub fn of(root: &Root) -> Self {
        if root.access == Access::ReadOnly {
            return Self { days: None, desktop_days: None, is_managed: false };
        }
        let mut settings: Vec<Value> =
            managed_files(root).iter().filter_map(|path| files::read_json(path)).collect();
        let days = |settings: &[Value], name: &str| {
            let days = |file: &Value| file[name].as_f64().filter(|&days| days >= 1.0);
            settings.iter().find_map(days).map(|days| days as u32)
        };
        // A managed period covers every session.
        if let days @ Some(_) = days(&settings, PERIOD) {
            return Self { days, desktop_days: days, is_managed: true };
        }
        settings.extend(files::read_json(&root.path.join("settings.json")));
        Self {
            days: Some(days(&settings, PERIOD).unwrap_or(DEFAULT_DAYS)),
            desktop_days: days(&settings, DESKTOP_PERIOD),
            is_managed: false,
        }
    }

    /// It goes by the file's time, whatever the records say.
    pub fn expiry(&self, modified: Time, facts: &Facts) -> Option<Time> {
        let days = if facts.is_desktops() { self.desktop_days } else { self.days };
        modified.deadline(DAY * days?)
    }

    pub fn finding(&self) -> Finding {
        let place = if self.is_managed { "its managed settings" } else { "settings.json" };
        let text = self.days.map_or("none is expected in a read-only home".into(), |days| {
            format!(
                "Claude Code deletes sessions idle for {} ({PERIOD} in {place}); a pin keeps a copy",
                format::count(days as usize, "day")
            )
        });
        Finding { topic: "sweep", text, advice: None }
    }
}
