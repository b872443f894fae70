//! Moments in time.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use chrono::{DateTime, Local, SecondsFormat, Utc};
use serde::{Deserialize, Serialize};

pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3600);
pub const DAY: Duration = Duration::from_secs(86_400);

/// Times past this, in the year 2103, are damage and not dates.
const LATEST_SECONDS: f64 = 4_200_000_000.0;

/// The years 1 and 9999. A time beyond them is shown as the nearer, and not as 1970.
const FIRST_SHOWN: i64 = -62_135_596_800_000_000;
const LAST_SHOWN: i64 = 253_402_214_400_000_000;

/// Microseconds since 1970.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Time(pub i64);

impl Time {
    pub fn from_seconds(seconds: f64) -> Option<Self> {
        (0.0..=LATEST_SECONDS).contains(&seconds).then(|| Self((seconds * 1e6).round() as i64))
    }

    pub fn parse_rfc3339(text: &str) -> Option<Self> {
        DateTime::parse_from_rfc3339(text).ok().map(|time| Self(time.timestamp_micros()))
    }

    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1e6
    }

    /// How long after `earlier` this is; zero if it is not after it.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0).max(0).unsigned_abs())
    }

    pub fn plus(self, span: Duration) -> Self {
        Self(self.0.saturating_add(micros(span)))
    }

    /// The time after `span`, unless that is so far off that it is a way of saying never.
    pub fn deadline(self, span: Duration) -> Option<Self> {
        Some(self.plus(span)).filter(|end| end.seconds() <= LATEST_SECONDS)
    }

    pub fn minus(self, span: Duration) -> Self {
        Self(self.0.saturating_sub(micros(span)))
    }

    pub fn utc(self) -> DateTime<Utc> {
        let micros = self.0.clamp(FIRST_SHOWN, LAST_SHOWN);
        DateTime::from_timestamp_micros(micros).unwrap_or_default()
    }

    pub fn local(self) -> DateTime<Local> {
        self.utc().with_timezone(&Local)
    }

    pub fn rfc3339(self) -> String {
        self.utc().to_rfc3339_opts(SecondsFormat::Millis, true)
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        Self(time.duration_since(UNIX_EPOCH).map_or(0, micros))
    }
}

fn micros(span: Duration) -> i64 {
    i64::try_from(span.as_micros()).unwrap_or(i64::MAX)
}
