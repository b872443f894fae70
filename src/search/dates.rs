//! Dates in words. Each names a run of whole days, the latest that it can.

use std::ops::Range;

use chrono::{Datelike, Days, Month, Months, NaiveDate, Weekday};

/// Its first day, and the day after its last. Words may be joined by spaces, hyphens or underscores.
pub fn in_words(text: &str, today: NaiveDate) -> Option<Range<NaiveDate>> {
    let lower = text.to_lowercase();
    let words: Vec<&str> = lower.split([' ', '-', '_', ',']).filter(|it| !it.is_empty()).collect();
    match words[..] {
        ["today"] => back(today, 0, "day"),
        ["yesterday"] => back(today, 1, "day"),
        [name] => latest(name, today),
        ["this", unit] => back(today, 0, unit).or_else(|| latest(unit, today)),
        ["last", unit] => back(today, 1, unit).or_else(|| {
            let now = latest(unit, today)?;
            if now.contains(&today) { latest(unit, now.start.pred_opt()?) } else { Some(now) }
        }),
        [count, unit, "ago"] => {
            let count = if count == "a" { 1 } else { count.parse().ok()? };
            back(today, count, unit.strip_suffix('s').unwrap_or(unit))
        }
        [first, second] => {
            in_month(first, second, today).or_else(|| in_month(second, first, today))
        }
        _ => None,
    }
}

/// Whether it names a day of every week, or a month of every year.
pub fn recurs(text: &str) -> bool {
    text.parse::<Weekday>().is_ok() || text.parse::<Month>().is_ok()
}

/// The calendar day, week, month or year that is so many before today's. A week starts on Monday.
fn back(today: NaiveDate, count: u32, unit: &str) -> Option<Range<NaiveDate>> {
    let in_days = |first: NaiveDate, length: u64| {
        let start = first.checked_sub_days(Days::new(length * u64::from(count)))?;
        Some(start..start.checked_add_days(Days::new(length))?)
    };
    let in_months = |first: NaiveDate, length: u32| {
        months_from(first.checked_sub_months(Months::new(length.checked_mul(count)?))?, length)
    };
    match unit {
        "day" => in_days(today, 1),
        "week" => in_days(today.week(Weekday::Mon).checked_first_day()?, 7),
        "month" => in_months(today.with_day(1)?, 1),
        "year" => in_months(today.with_ordinal(1)?, 12),
        _ => None,
    }
}

fn months_from(first: NaiveDate, count: u32) -> Option<Range<NaiveDate>> {
    Some(first..first.checked_add_months(Months::new(count))?)
}

/// The latest weekday or month of that name that has begun.
fn latest(name: &str, today: NaiveDate) -> Option<Range<NaiveDate>> {
    if let Ok(weekday) = name.parse::<Weekday>() {
        return back(today, today.weekday().days_since(weekday), "day");
    }
    let month = name.parse::<Month>().ok()?.number_from_month();
    back(today, (today.month() + 12 - month) % 12, "month")
}

/// "march 2025", or the latest "march 3".
fn in_month(month: &str, number: &str, today: NaiveDate) -> Option<Range<NaiveDate>> {
    let month = month.parse::<Month>().ok()?.number_from_month();
    let number: u16 = number.parse().ok()?;
    if number >= 1000 {
        return months_from(NaiveDate::from_ymd_opt(number.into(), month, 1)?, 1);
    }
    // The 29th of February may be eight years back.
    let mut days =
        (0..=8).filter_map(|ago| NaiveDate::from_ymd_opt(today.year() - ago, month, number.into()));
    back(days.find(|day| *day <= today)?, 0, "day")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_name_the_latest_such_days() {
        let tuesday = NaiveDate::from_ymd_opt(2026, 3, 10).unwrap();
        for (text, expected) in [
            ("Yesterday", "2026-03-09..2026-03-10"),
            ("tuesday", "2026-03-10..2026-03-11"),
            ("last tuesday", "2026-03-03..2026-03-04"),
            ("last monday", "2026-03-09..2026-03-10"),
            ("wed", "2026-03-04..2026-03-05"),
            ("this week", "2026-03-09..2026-03-16"),
            ("last-week", "2026-03-02..2026-03-09"),
            ("last month", "2026-02-01..2026-03-01"),
            ("last year", "2025-01-01..2026-01-01"),
            ("3 days ago", "2026-03-07..2026-03-08"),
            ("march", "2026-03-01..2026-04-01"),
            ("last march", "2025-03-01..2025-04-01"),
            ("april", "2025-04-01..2025-05-01"),
            ("june 2024", "2024-06-01..2024-07-01"),
            ("11 march", "2025-03-11..2025-03-12"),
            ("feb 29", "2024-02-29..2024-03-01"),
        ] {
            assert_eq!(format!("{:?}", in_words(text, tuesday).unwrap()), expected, "{text}");
        }
        for text in
            ["", "last", "spring", "march 32", "4294967295 years ago", "4294967295 weeks ago"]
        {
            assert_eq!(in_words(text, tuesday), None, "{text}");
        }
    }
}
