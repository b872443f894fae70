//! The statistics as words and rows, for the shell and the screen to lay out.

use super::{Group, Stats, Totals};
use crate::session::format;

const ROWS: usize = 10;
/// A database in use always has some free bytes.
const WORTH_COMPACTING: u64 = 100_000;

pub struct StatsTable {
    pub heading: &'static str,
    /// Each row's label, and its figures in step with [`Self::FIGURES`].
    pub rows: Vec<(String, [String; 5])>,
    /// How many rows were left out.
    pub more: usize,
}

impl StatsTable {
    pub const FIGURES: [&str; 5] = ["Sessions", "Size", "Tokens", "Cached", "Cost"];

    fn of(heading: &'static str, groups: &[Group]) -> Self {
        let row = |Group { label, totals, .. }: &Group| {
            let figures = [
                totals.sessions.to_string(),
                format::size(totals.bytes),
                format::rounded(totals.tokens),
                format::rounded(totals.cached_tokens),
                totals.shown_cost(),
            ];
            (if label.is_empty() { "(none)" } else { label }.to_owned(), figures)
        };
        let rows = groups.iter().take(ROWS).map(row).collect();
        Self { heading, rows, more: groups.len().saturating_sub(ROWS) }
    }
}

impl Totals {
    fn shown_cost(&self) -> String {
        let is_partial = self.cost.is_some() && self.lacks_costs;
        format::cost(self.cost) + if is_partial { "+" } else { "" }
    }
}

impl Stats {
    /// What follows the count of sessions in the first line.
    pub fn overview(&self) -> String {
        let total = &self.total;
        format!(
            "({} archived) · {} · {} · {} tokens, and {} cached · {}{}",
            self.archived.sessions,
            format::count(total.messages, "message"),
            format::size(total.bytes),
            format::rounded(total.tokens),
            format::rounded(total.cached_tokens),
            if total.cost.is_none() { "cost " } else { "" },
            total.shown_cost(),
        )
    }

    pub fn tables(&self) -> [StatsTable; 5] {
        [
            StatsTable::of("Agent", &self.by_agent),
            StatsTable::of("Source", &self.by_source),
            StatsTable::of("Project", &self.by_project),
            StatsTable::of("Model", &self.by_model),
            StatsTable::of("Day", &self.by_day),
        ]
    }

    /// What would give disk space back, a sentence for each.
    pub fn savings(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        if let Totals { sessions: count @ 1.., bytes, .. } = self.vaulted {
            let are = if count == 1 { "is" } else { "are" };
            let (count, size) = (format::count(count, "session"), format::size(bytes));
            sentences.push(format!("{count} ({size}) {are} only in the vault."));
        }
        if let Totals { sessions: count @ 1.., bytes, .. } = self.offloadable {
            let how = if self.is_vault_on { "as a tidy proposes" } else { "with the vault on" };
            let (count, size) = (format::count(count, "large, old session"), format::size(bytes));
            sentences.push(format!(
                "Offloading {count}, {how}, would take about {size} out of the stores."
            ));
        }
        if let free @ WORTH_COMPACTING.. = self.disk.free_pages() {
            sentences.push(format!(
                "Compacting the databases would free {} or more.",
                format::size(free)
            ));
        }
        sentences
    }

    /// How to read the tables.
    pub fn footnotes(&self) -> impl Iterator<Item = &'static str> {
        let is_partial = self.total.cost.is_some() && self.total.lacks_costs;
        let whole = "A session counts whole under its last model and its last active day.";
        std::iter::once(whole).chain(is_partial.then_some("+ means that some costs are unknown."))
    }
}
