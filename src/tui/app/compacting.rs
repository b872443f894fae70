//! Compacting on the screen: the dry run, the yes and the report.

use std::time::Instant;

use super::{App, Page, Screen, Tone};
use crate::compact::{self, Compaction, summary};
use crate::library::{Library, Status};
use crate::session::{Progress, Result};
use crate::tui::jobs::Lane;
use crate::tui::keys::{Command, Scope};
use crate::tui::layout::{Rich, Sheet};

pub enum Compacting {
    /// Only a key that was pressed after this time is a yes to it.
    Shown(Vec<Compaction>, Instant),
    Running,
}

impl App {
    pub fn is_compacting(&self) -> bool {
        matches!(self.compacting, Some(Compacting::Running))
    }

    pub(super) fn review_compaction(&mut self) {
        let work = |library: &Library, _: &_| Ok(compact::dry_run(library));
        self.start_task("Looking at the databases", work, |app, rows: Vec<Compaction>| {
            let mut sheet = app.compaction_sheet(&rows);
            let is_ready = rows.iter().any(|row| row.status == Status::Ready);
            if is_ready {
                let key = app.keymap.label(Command::Commit);
                let ask = format!("{key} compacts them. No session changes. Do not start these agents until it is done.");
                sheet.paragraph(Rich::new(&ask, app.theme.accent));
            }
            let scope = if is_ready { Scope::Compact } else { Scope::Page };
            app.show_page(Page { scope, ..Page::new("Compact · nothing has changed yet", sheet) });
            app.compacting = Some(Compacting::Shown(rows, Instant::now()));
        });
    }

    pub(super) fn compact(&mut self, pressed_at: Instant) {
        let is_read =
            |it: &mut Compacting| matches!(it, Compacting::Shown(_, at) if *at < pressed_at);
        let Some(Compacting::Shown(rows, _)) = self.compacting.take_if(is_read) else { return };
        self.compacting = Some(Compacting::Running);
        // Our own readers would keep the lock from being had.
        [Lane::Sync, Lane::Index, Lane::Embed]
            .into_iter()
            .for_each(|lane| self.jobs.interrupt(lane));
        let work =
            move |library: &Library, progress: &Progress| compact::run(library, &rows, progress);
        self.jobs.run(Lane::Change, work, Self::compacted);
    }

    fn compacted(&mut self, rows: Result<Vec<Compaction>>) {
        self.compacting = None;
        self.screens.clear();
        match rows {
            Ok(rows) if self.exit.is_some() => self.farewell = Some(summary(&rows)),
            Ok(rows) => self
                .screens
                .push(Screen::Page(Page::new("Compact", self.compaction_sheet(&rows)).into())),
            Err(error) => self.say(Tone::Error, error.to_string()),
        }
        self.look();
    }

    /// The step in hand is rolled back.
    pub(super) fn stop_compacting(&mut self) {
        if self.is_compacting() {
            self.jobs.interrupt(Lane::Change);
        }
    }

    fn compaction_sheet(&self, rows: &[Compaction]) -> Sheet {
        let (theme, mut sheet) = (self.theme, Sheet::new(self.theme));
        sheet.paragraph(Rich::new(&summary(rows), theme.strong));
        sheet.gap();
        for row in rows {
            let is_fine = matches!(row.status, Status::Ready | Status::Applied);
            let lead = Rich::new(
                &format!("{:9}", row.status.name()),
                if is_fine { theme.good } else { theme.danger },
            );
            let detail =
                if row.detail.is_empty() { String::new() } else { format!(" ({})", row.detail) };
            sheet.entry(lead, Rich::new(&row.describe(), theme.plain).and(&detail, theme.warning));
        }
        sheet.gap();
        sheet
    }
}
