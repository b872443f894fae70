//! Numbers and times as people read them.

use super::Time;

/// "now", "5m", "3h", "2d", "7w", "6mo", "2y".
pub fn age(time: Time, now: Time) -> String {
    let minutes = now.since(time).as_secs() / 60;
    match minutes / (24 * 60) {
        0 if minutes == 0 => "now".into(),
        0 if minutes < 60 => format!("{minutes}m"),
        0 => format!("{}h", minutes / 60),
        days @ ..14 => format!("{days}d"),
        days @ ..70 => format!("{}w", days / 7),
        days @ ..730 => format!("{}mo", days / 30),
        days => format!("{}y", days / 365),
    }
}

/// "just now", "5m ago".
pub fn ago(time: Time, now: Time) -> String {
    match age(time, now) {
        age if age == "now" => "just now".into(),
        age => format!("{age} ago"),
    }
}

/// "2026-06-02 10:00", in local time.
pub fn moment(time: Time) -> String {
    time.local().format("%Y-%m-%d %H:%M").to_string()
}

pub fn size(bytes: u64) -> String {
    match bytes {
        ..1_000 => format!("{bytes} B"),
        1_000..999_500 => format!("{:.0} kB", bytes as f64 / 1e3),
        999_500..999_950_000 => format!("{:.1} MB", bytes as f64 / 1e6),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}

/// "950", "12k", "3.4M".
pub fn rounded(number: u64) -> String {
    match number {
        ..1_000 => number.to_string(),
        1_000..999_500 => format!("{:.0}k", number as f64 / 1e3),
        999_500..999_950_000 => format!("{:.1}M", number as f64 / 1e6),
        _ => format!("{:.1}B", number as f64 / 1e9),
    }
}

/// "$1.20", "<$0.01", "unknown".
pub fn cost(dollars: Option<f64>) -> String {
    match dollars.filter(|dollars| dollars.is_finite()) {
        Some(dollars) if dollars > 0.0 && dollars < 0.005 => "<$0.01".into(),
        Some(dollars) => format!("${dollars:.2}"),
        None => "unknown".into(),
    }
}

/// "1 session", "3 sessions", "2 branches".
pub fn count(number: usize, noun: &str) -> String {
    match number {
        1 => format!("1 {noun}"),
        _ if noun.ends_with("ch") => format!("{number} {noun}es"),
        _ => format!("{number} {noun}s"),
    }
}
