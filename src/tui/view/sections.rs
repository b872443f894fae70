//! The headings in the list. They are worked out from neighbouring rows as those are drawn, so a
//! long list pays nothing for them.

use chrono::{Datelike, NaiveDate};

use crate::library::Sort;
use crate::session::{Project, text};
use crate::tui::app::{App, Arrangement, Line, time_of};
use crate::tui::layout::Rich;

#[derive(PartialEq)]
pub enum Section<'a> {
    Period(Period),
    Project(Option<&'a Project>),
}

/// Each day of the last week, then each month.
#[derive(Clone, Copy, PartialEq)]
pub enum Period {
    Day(NaiveDate),
    /// By its first day.
    Month(NaiveDate),
}

impl Period {
    fn of(day: NaiveDate, today: NaiveDate) -> Self {
        match (today - day).num_days() {
            ..7 => Self::Day(day.min(today)),
            _ => Self::Month(day.with_day(1).unwrap_or(day)),
        }
    }

    fn name(self, today: NaiveDate) -> String {
        let (day, form) = match self {
            Self::Day(day) if day == today => (day, "Today"),
            Self::Day(day) if day.succ_opt() == Some(today) => (day, "Yesterday"),
            Self::Day(day) => (day, "%A"),
            Self::Month(day) if day.year() != today.year() => (day, "%B %Y"),
            Self::Month(day) if day.month() == today.month() => (day, "Earlier in %B"),
            Self::Month(day) => (day, "%B"),
        };
        day.format(form).to_string()
    }
}

impl<'a> Section<'a> {
    /// The one that a line of the list is in, if the list has any.
    pub fn of(app: &'a App, line: usize, today: NaiveDate) -> Option<Self> {
        let (list, lines) = (&app.list, &app.list.groups.lines);
        let by_time = match list.sort {
            Sort::Active | Sort::Started => true,
            Sort::Relevance => !list.query.has_words(),
            Sort::Title | Sort::Messages | Sort::Size | Sort::Cost => false,
        };
        // An open group's runs stay under its heading.
        let is_run = |line: &&Line| matches!(line, Line::Member(_));
        let at = lines.get(..=line)?.iter().rfind(|line| !is_run(line))?.first();
        let session = &list.hits[at].session;
        if list.arrangement == Arrangement::Projects {
            return Some(Self::Project(session.project.as_deref()));
        }
        let time = list.nestings.get(at).map_or(time_of(session, list.sort), |it| it.time);
        // A short list of candidates is in the order of their likelihood.
        (by_time && !app.has_candidates())
            .then(|| Self::Period(Period::of(time.local().date_naive(), today)))
    }

    /// The one that starts at a line. The first line's is shown above the list.
    pub fn opened_by(app: &'a App, line: usize, today: NaiveDate) -> Option<Self> {
        if matches!(app.list.groups.lines.get(line)?, Line::Member(_)) {
            return None;
        }
        let before = Self::of(app, line.checked_sub(1)?, today)?;
        Self::of(app, line, today).filter(|section| *section != before)
    }

    pub fn heading(&self, app: &App, today: NaiveDate, width: usize) -> Rich {
        let theme = &app.theme;
        let (name, path) = match self {
            Self::Period(period) => (period.name(today), String::new()),
            Self::Project(None) => ("No project".to_owned(), String::new()),
            Self::Project(Some(Project { name, root })) => {
                (name.to_string(), app.jobs.library.environment().abbreviate(root.as_ref()))
            }
        };
        let heading = Rich::new(&text::excerpt(&name, width), theme.section);
        match width.checked_sub(heading.width() + 2) {
            Some(room) => heading.and(&format!("  {}", text::clip_path(&path, room)), theme.dim),
            None => heading,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_give_way_to_months_after_a_week() {
        let today = "2026-03-20".parse().unwrap();
        let named = |day: &str| Period::of(day.parse().unwrap(), today).name(today);
        let days = ["2026-03-20", "2026-03-19", "2026-03-14", "2026-03-13", "2026-02-28"];
        assert_eq!(
            days.map(named),
            ["Today", "Yesterday", "Saturday", "Earlier in March", "February"]
        );
        assert_eq!(named("2025-03-20"), "March 2025");
    }
}
