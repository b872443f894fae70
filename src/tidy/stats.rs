//! Where the sessions, the space and the money go.

mod disk_use;
mod tables;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use chrono::{Datelike, Days, Months, NaiveDate};

pub use self::disk_use::{DiskUse, UseKind};
pub use self::tables::StatsTable;
use crate::session::{Action, Change, Environment, Key, Order, Session};

const LARGEST: usize = 10;
/// The most bars of the activity chart.
const BARS: u32 = 24;

#[derive(Clone, Debug, Default)]
pub struct Stats {
    pub total: Totals,
    pub archived: Totals,
    /// These four are ordered by size. A session counts whole under the model that it last used.
    pub by_agent: Vec<Group>,
    pub by_source: Vec<Group>,
    pub by_project: Vec<Group>,
    pub by_model: Vec<Group>,
    /// The newest first. A session counts whole on the day that it was last active.
    pub by_day: Vec<Group>,
    pub period: Period,
    /// How many sessions were last active in the period that starts on each date, oldest first.
    /// The first also counts all that are older.
    pub activity: Vec<(NaiveDate, usize)>,
    pub largest: Vec<Arc<Session>>,
    /// What a tidy would delete, which is what it frees, and what it would archive.
    pub deletable: Totals,
    pub archivable: Totals,
    /// The large, old sessions that a tidy offloads when the vault is on.
    pub offloadable: Totals,
    /// Those that only the vault has.
    pub vaulted: Totals,
    pub is_vault_on: bool,
    pub disk: DiskUse,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Group {
    /// Empty for the sessions that have none. A project's is its path.
    pub name: String,
    /// What a table calls it.
    pub label: String,
    pub totals: Totals,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub sessions: usize,
    pub messages: usize,
    pub bytes: u64,
    pub tokens: u64,
    pub cached_tokens: u64,
    /// The sum of the costs that are known, if any is.
    pub cost: Option<f64>,
    /// A session in which something was said or spent has no known cost.
    pub lacks_costs: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Period {
    #[default]
    Day,
    Week,
    Month,
}

impl Totals {
    pub fn of<'a>(sessions: impl IntoIterator<Item = &'a Arc<Session>>) -> Self {
        let mut totals = Self::default();
        sessions.into_iter().for_each(|session| totals.add(session));
        totals
    }

    fn add(&mut self, session: &Session) {
        self.sessions += 1;
        self.messages += session.messages().unwrap_or_default();
        self.bytes += bytes(session);
        self.tokens = self.tokens.saturating_add(session.tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(session.cached_tokens);
        match session.cost.filter(|cost| cost.is_finite()) {
            Some(cost) => *self.cost.get_or_insert(0.0) += cost,
            None => self.lacks_costs |= session.tokens > 0 || !session.is_empty(),
        }
    }
}

fn bytes(session: &Session) -> u64 {
    session.measure.as_ref().map_or(0, |measure| measure.bytes)
}

impl Stats {
    /// `proposed` is what a tidy would do to these sessions.
    pub fn of(sessions: &[Arc<Session>], proposed: &[Change], environment: &Environment) -> Self {
        let by = |name: &dyn Fn(&Session) -> String| groups(sessions, name, None);
        let project = |session: &Session| {
            let root = session.project.as_ref().map(|project| Path::new(&project.root));
            root.map(|root| environment.abbreviate(root)).unwrap_or_default()
        };
        let mut by_day = by(&|session| session.last_active.local().date_naive().to_string());
        by_day.order_by(|a, b| b.name.cmp(&a.name));
        let actions: HashSet<(&Key, &Action)> =
            proposed.iter().map(|c| (&c.key, &c.action)).collect();
        let fated =
            |action| Totals::of(sessions.iter().filter(|s| actions.contains(&(&s.key, &action))));
        let mut largest: Vec<_> = sessions.iter().filter(|session| bytes(session) > 0).collect();
        largest.order_by_key(|session| Reverse(bytes(session)));
        let (period, activity) = activity(sessions, environment.now().local().date_naive());
        Self {
            total: Totals::of(sessions),
            archived: Totals::of(sessions.iter().filter(|session| session.archived)),
            by_agent: by(&|session| session.key.store.to_string()),
            by_source: by(&|session| session.source.to_string()),
            by_project: groups(sessions, &project, Some(|it| Some(&it.project.as_ref()?.name))),
            by_model: by(&|session| session.model.as_deref().unwrap_or_default().into()),
            by_day,
            period,
            activity,
            largest: largest.into_iter().take(LARGEST).cloned().collect(),
            deletable: fated(Action::Delete),
            archivable: fated(Action::Archive),
            offloadable: fated(Action::Offload),
            vaulted: Totals::of(sessions.iter().filter(|session| session.vaulted.is_some())),
            ..Self::default()
        }
    }
}

/// The largest first. Without a `label`, each is called by its name.
fn groups(
    sessions: &[Arc<Session>],
    name: &dyn Fn(&Session) -> String,
    label: Option<fn(&Session) -> Option<&str>>,
) -> Vec<Group> {
    let mut groups: HashMap<String, Group> = HashMap::new();
    for session in sessions {
        let new = |name: &String| Group {
            name: name.clone(),
            label: label.and_then(|label| label(session)).unwrap_or(name).into(),
            totals: Totals::default(),
        };
        groups.entry(name(session)).or_insert_with_key(new).totals.add(session);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.order_by(|a, b| (b.totals.bytes, &a.name).cmp(&(a.totals.bytes, &b.name)));
    groups
}

fn activity(sessions: &[Arc<Session>], today: NaiveDate) -> (Period, Vec<(NaiveDate, usize)>) {
    let days: Vec<NaiveDate> = sessions
        .iter()
        .map(|session| session.last_active.local().date_naive().min(today))
        .collect();
    let (Some(&first), Some(&last)) = (days.iter().min(), days.iter().max()) else {
        return Default::default();
    };
    let spans = |period: &Period| period.start(last, BARS - 1) <= first;
    let period = [Period::Day, Period::Week].into_iter().find(spans).unwrap_or(Period::Month);
    let starts = (0..BARS).rev().map(|back| period.start(last, back));
    let mut bars: Vec<_> =
        starts.filter(|&start| start >= period.start(first, 0)).map(|start| (start, 0)).collect();
    for day in days {
        let at = bars.partition_point(|&(start, _)| start <= day).saturating_sub(1);
        bars[at].1 += 1;
    }
    (period, bars)
}

impl Period {
    pub fn name(self) -> &'static str {
        match self {
            Self::Day => "day",
            Self::Week => "week",
            Self::Month => "month",
        }
    }

    /// The first day of the period that lies `back` before the one with this day.
    fn start(self, day: NaiveDate, back: u32) -> NaiveDate {
        let earlier = |days: u32| day.checked_sub_days(Days::new(days.into()));
        let start = match self {
            Self::Day => earlier(back),
            Self::Week => earlier(day.weekday().num_days_from_monday() + 7 * back),
            Self::Month => {
                earlier(day.day0()).and_then(|d| d.checked_sub_months(Months::new(back)))
            }
        };
        start.unwrap_or(day)
    }
}
