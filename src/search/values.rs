//! The values that filters take: durations, dates and comparisons.

use std::cmp::Ordering;
use std::ops::Range;
use std::time::Duration;

use chrono::{DateTime, Days, Local, Months, NaiveDate, NaiveDateTime, NaiveTime};

use super::dates;
use crate::session::{DAY, Error, HOUR, Key, MINUTE, Result, Session, Time};

/// Git takes no shorter hash.
const SHORTEST_HASH: usize = 4;

type Units = [(&'static str, f64)];

pub const COUNTS: &Units = &[("k", 1e3), ("m", 1e6)];
pub const SIZES: &Units = &[
    ("b", 1.0),
    ("k", 1e3),
    ("kb", 1e3),
    ("m", 1e6),
    ("mb", 1e6),
    ("g", 1e9),
    ("gb", 1e9),
    ("kib", 1024.0),
    ("mib", 1_048_576.0),
    ("gib", 1_073_741_824.0),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    accepted: &'static [Ordering],
    value: f64,
}

impl Comparison {
    pub fn parse(text: &str, units: &Units) -> Result<Self> {
        use Ordering::{Equal, Greater, Less};
        let signs: [(&str, &[Ordering]); 5] = [
            ("<=", &[Less, Equal]),
            (">=", &[Greater, Equal]),
            ("<", &[Less]),
            (">", &[Greater]),
            ("=", &[Equal]),
        ];
        let signed = signs
            .into_iter()
            .find_map(|(sign, accepted)| Some((text.strip_prefix(sign)?, accepted)));
        let (amount, accepted) = signed.unwrap_or((text, &[Equal]));
        let value = number_and_unit(amount).and_then(|(number, unit)| match unit {
            "" => Some(number),
            _ => units.iter().find(|(name, _)| *name == unit).map(|(_, scale)| number * scale),
        });
        let example = units.get(units.len() / 2 - units.len().min(1)).map_or("", |(unit, _)| unit);
        let wrong = || {
            Error::usage("that is not a comparison")
                .hint(format!("write it like <3 or >=10{example}"))
        };
        value.map(|value| Self { accepted, value }).ok_or_else(wrong)
    }

    pub fn holds(&self, value: f64) -> bool {
        value.partial_cmp(&self.value).is_some_and(|order| self.accepted.contains(&order))
    }
}

fn number_and_unit(text: &str) -> Option<(f64, &str)> {
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    Some((number.parse().ok()?, unit.trim()))
}

/// The moment that is that long ago, or at which those days begin.
pub fn ago(text: &str, now: Time) -> Result<Time> {
    let words = in_words(text, now).map(|days| Ok(days.start));
    words.unwrap_or_else(|| Ok(now.minus(duration(text)?)))
}

fn duration(text: &str) -> Result<Duration> {
    let wrong =
        || Error::usage("that is not an age").hint("write it like 12h, 60d, 2w, 6mo, 1y or today");
    let (number, unit) = number_and_unit(text).ok_or_else(wrong)?;
    let unit = match unit.strip_suffix('s').filter(|stem| stem.len() > 1).unwrap_or(unit) {
        "m" => return Err(Error::usage("`m` could be minutes or months").hint("write min or mo")),
        "s" | "sec" | "second" => Duration::from_secs(1),
        "min" | "minute" => MINUTE,
        "h" | "hr" | "hour" => HOUR,
        "" | "d" | "day" => DAY,
        "w" | "wk" | "week" => DAY * 7,
        "mo" | "month" => DAY * 30,
        "y" | "yr" | "year" => DAY * 365,
        _ => return Err(wrong()),
    };
    Duration::try_from_secs_f64(unit.as_secs_f64() * number).map_err(|_| wrong())
}

/// The year, month, day or moment that the text names, in local time unless it has an offset.
pub fn period(text: &str, now: Time) -> Result<Range<Time>> {
    let mut formats =
        ["%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M"].into_iter();
    let moment = Time::parse_rfc3339(text).or_else(|| {
        formats.find_map(|format| local(NaiveDateTime::parse_from_str(text, format).ok()?))
    });
    let wrong = || {
        Error::usage("that is not a date")
            .hint("write it like 2026-06-01, 2026-06, 2026, yesterday, march or \"last week\"")
    };
    moment
        .map(|moment| moment..moment.plus(MINUTE))
        .or_else(|| days(text))
        .or_else(|| in_words(text, now))
        .ok_or_else(wrong)
}

fn days(text: &str) -> Option<Range<Time>> {
    let parts: Vec<u32> = text.split('-').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let year = i32::try_from(*parts.first()?).ok().filter(|year| (1000..=9999).contains(year))?;
    let first =
        NaiveDate::from_ymd_opt(year, *parts.get(1).unwrap_or(&1), *parts.get(2).unwrap_or(&1))?;
    let next = match parts.len() {
        1 => first.checked_add_months(Months::new(12)),
        2 => first.checked_add_months(Months::new(1)),
        3 => first.checked_add_days(Days::new(1)),
        _ => None,
    }?;
    midnights(first..next)
}

fn in_words(text: &str, now: Time) -> Option<Range<Time>> {
    let today = DateTime::from_timestamp_micros(now.0)?.with_timezone(&Local).date_naive();
    midnights(dates::in_words(text, today)?)
}

fn midnights(days: Range<NaiveDate>) -> Option<Range<Time>> {
    Some(local(days.start.and_time(NaiveTime::MIN))?..local(days.end.and_time(NaiveTime::MIN))?)
}

/// Where the clocks skip that time, the hour after it.
fn local(time: NaiveDateTime) -> Option<Time> {
    let earliest = |time: NaiveDateTime| time.and_local_timezone(Local).earliest();
    let found = earliest(time)
        .or_else(|| earliest(time.checked_add_signed(chrono::TimeDelta::hours(1))?))?;
    Some(Time(found.timestamp_micros()))
}

/// `FROM..TO`, both included and either optional, or one period.
pub fn span(text: &str, now: Time) -> Result<Range<Time>> {
    let Some((from, to)) = text.split_once("..").filter(|_| text != "..") else {
        return period(text, now);
    };
    let end = if to.is_empty() { Time(i64::MAX) } else { period(to, now)?.end };
    // `monday..friday` starts on the Monday before that Friday.
    let last = if dates::recurs(from) { now.min(end.minus(MINUTE)) } else { now };
    let start = if from.is_empty() { Time(i64::MIN) } else { period(from, last)?.start };
    if start < end {
        Ok(start..end)
    } else {
        Err(Error::usage("it ends before it starts").hint("put the earlier date first"))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Commit {
    pub hash: String,
    /// The sessions with a sub-agent that made it, once those have been read.
    pub delegated_by: Vec<Key>,
}

impl Commit {
    pub fn parse(hash: &str) -> Result<Self> {
        if hash.len() < SHORTEST_HASH || !hash.chars().all(|c| c.is_ascii_hexdigit()) {
            return Err(Error::usage("that is not a commit's hash")
                .hint("give at least its first four digits, as `git log` shows them"));
        }
        Ok(Self { hash: hash.into(), delegated_by: Vec::new() })
    }

    pub fn was_made_by(&self, session: &Session) -> bool {
        session.measure.iter().flat_map(|it| &it.commits).any(|hash| self.is(hash))
            || self.delegated_by.contains(&session.key)
    }

    /// Either hash may be the shorter.
    pub fn is(&self, hash: &str) -> bool {
        hash.len() >= SHORTEST_HASH && (hash.starts_with(&self.hash) || self.hash.starts_with(hash))
    }
}
