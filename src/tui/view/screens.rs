//! The screens that cover the panes: what they share, and pages.

use ratatui::layout::{Margin, Rect};

use super::{Border, Canvas};
use crate::session::Environment;
use crate::tui::app::{App, Screen};
use crate::tui::jobs::{Lane, Step};
use crate::tui::keys::Keymap;
use crate::tui::layout::{Pager, Sheet};
use crate::tui::theme::Theme;

/// What every screen needs of the app.
pub(super) struct Setting<'a> {
    pub theme: &'a Theme,
    pub keymap: &'a Keymap,
    pub environment: &'a Environment,
    is_demo: bool,
    pub commit_step: Option<&'a Step>,
}

pub fn draw(app: &mut App, area: Rect, canvas: &mut Canvas) {
    let setting = Setting {
        theme: &app.theme,
        keymap: &app.keymap,
        environment: app.jobs.library.environment(),
        is_demo: app.about.is_demo,
        commit_step: app.jobs.step(Lane::Change),
    };
    match app.screens.last_mut() {
        Some(Screen::Reader(reader)) => setting.reader(reader, area, canvas),
        Some(Screen::Review(review)) => setting.review(review, area, canvas),
        Some(Screen::Page(page)) => setting.sheet(&page.title, &mut page.pager, area, canvas),
        Some(Screen::Menu(_)) | None => {}
    }
}

pub fn labelled(title: &str, is_demo: bool) -> String {
    format!("{}{title}", if is_demo { "DEMO · " } else { "" })
}

/// The room inside a border.
pub(super) fn inside(area: Rect) -> Rect {
    area.inner(Margin::new(2, 1))
}

impl Setting<'_> {
    pub fn border(&self, title: &str, note: &str, area: Rect, canvas: &mut Canvas) {
        let title = labelled(title, self.is_demo);
        canvas.border(area, Border { title: &title, note, has_focus: true }, self.theme);
    }

    fn sheet(&self, title: &str, pager: &mut Pager<Sheet>, area: Rect, canvas: &mut Canvas) {
        let room = inside(area);
        let window = pager.window(room.width.into(), room.height.into());
        self.border(title, if window.more_below { "↓ more" } else { "" }, area, canvas);
        canvas.rows(room, &window.rows);
    }
}
