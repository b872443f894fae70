//! The columns beside the label, and the order in which they give way to it.

use crate::library::Sort;
use crate::library::columns::Figure;
use crate::session::{Session, Time, text};
use crate::tui::app::{App, Arrangement};
use crate::tui::layout::Rich;
use crate::tui::theme::Theme;

/// Each column is shown only if it leaves the label this much, so they go in this order.
const LABEL_BESIDE_MESSAGES: usize = 64;
const LABEL_BESIDE_PROJECT: usize = 38;
const LABEL_BESIDE_AGENT: usize = 28;
/// The least and the most room for a project's name.
const PROJECT_WIDTH: (usize, usize) = (11, 22);

#[derive(Clone, Copy)]
pub enum Column {
    Agent { width: usize },
    Project { width: usize },
    Figure(Figure),
}

impl Column {
    /// Those that fit in `width` beside the label, in the order shown, and the label's width.
    pub fn fitting(app: &App, width: usize) -> (Vec<Self>, usize) {
        let sort = app.list.sort;
        let [amount, time] = Figure::shown(sort);
        let is_sorted_by_amount = amount != Figure::Messages || sort == Sort::Messages;
        let mut label = width;
        let mut has_room = true;
        // Once one column does not fit, no lesser one takes its place.
        let mut take = |column: Self, least: usize| {
            has_room &= label > column.width() + least;
            label -= if has_room { column.width() + 1 } else { 0 };
            has_room.then_some(column)
        };
        let time = take(Self::Figure(time), 0);
        let sorted = is_sorted_by_amount.then(|| take(Self::Figure(amount), 0));
        let longest = app.agents.names.iter().map(|name| name.len()).max().unwrap_or_default();
        let agent = (app.agents.are_several())
            .then(|| take(Self::Agent { width: longest }, LABEL_BESIDE_AGENT));
        let name = Self::Project { width: (width / 6).clamp(PROJECT_WIDTH.0, PROJECT_WIDTH.1) };
        let project = (app.list.has_whereabouts && app.list.arrangement != Arrangement::Projects)
            .then(|| take(name, LABEL_BESIDE_PROJECT));
        let amount = sorted.unwrap_or_else(|| take(Self::Figure(amount), LABEL_BESIDE_MESSAGES));
        ([agent.flatten(), project.flatten(), amount, time].into_iter().flatten().collect(), label)
    }

    fn width(self) -> usize {
        match self {
            Self::Agent { width } | Self::Project { width } => width,
            Self::Figure(Figure::Active) => 4,
            Self::Figure(Figure::Messages) => 5,
            Self::Figure(Figure::Cost | Figure::Started) => 7,
            Self::Figure(Figure::Size) => 8,
        }
    }

    pub fn heading(self) -> String {
        self.pad(match self {
            Self::Agent { .. } => "Agent",
            Self::Project { .. } => "Project",
            Self::Figure(Figure::Active) => "Age",
            Self::Figure(figure) => figure.heading(),
        })
    }

    /// A group of runs has no amount of its own.
    pub fn cell(self, session: &Session, is_group: bool, now: Time, theme: &Theme) -> Rich {
        let agent = session.key.store.agent();
        let (value, style) = match self {
            Self::Agent { .. } => (agent.to_owned(), theme.agent(agent)),
            Self::Project { width } => (text::clip_path(session.whereabouts(), width), theme.dim),
            Self::Figure(figure) if is_group && figure.is_amount() => (String::new(), theme.dim),
            Self::Figure(figure) => (figure.of(session, now).unwrap_or_default(), theme.dim),
        };
        Rich::new(&self.pad(&value), style)
    }

    fn pad(self, value: &str) -> String {
        let width = self.width();
        match self {
            Self::Agent { .. } | Self::Project { .. } => format!(" {}", text::cell(value, width)),
            Self::Figure(_) => format!(" {:>width$}", text::clip(value, width)),
        }
    }
}
