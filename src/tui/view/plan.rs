//! The plan pane: the changes that wait to be committed.

use std::mem;

use super::table::{self, Lines};
use super::{Border, Canvas, Corner, take_bottom};
use crate::tui::app::{App, Line, Pane, Plan, job_name};
use crate::tui::keys::Command;
use crate::tui::layout::{ChangeLine, Rich, particulars};

/// Rows for the particulars of the chosen change.
const PARTICULARS: u16 = 2;

struct Rows<'a>(&'a App);

fn has_headings(plan: &Plan) -> bool {
    table::has_headings(plan.rows.len(), plan.reasons.len())
}

/// To show all of it, with its border.
pub fn wanted_height(app: &App) -> u16 {
    let headings = if has_headings(&app.plan) { app.plan.reasons.len() } else { 0 };
    let rows = u16::try_from(app.plan.groups.lines.len() + headings).unwrap_or(u16::MAX).max(1);
    rows.saturating_add(if app.focus == Pane::Plan { 2 + PARTICULARS } else { 2 })
}

impl Lines for Rows<'_> {
    fn len(&self) -> usize {
        self.0.plan.groups.lines.len()
    }

    fn group(&self, line: usize) -> Option<usize> {
        let plan = &self.0.plan;
        plan.rows[plan.groups.lines[line].first()].reason.filter(|_| has_headings(plan))
    }

    fn heading(&self, group: usize) -> Rich {
        Rich::new(&self.0.plan.reasons[group].heading(), self.0.theme.heading)
    }

    fn line(&self, at: usize) -> ChangeLine {
        let (plan, line) = (&self.0.plan, &self.0.plan.groups.lines[at]);
        let (row, change) = (&plan.rows[line.first()], &plan.rows[line.first()].change);
        let reason = match self.group(at) {
            _ if line.members().iter().any(|&at| plan.rows[at].change.reason != change.reason) => {
                "each run has its own reason".into()
            }
            Some(group) => plan.reasons[group].cells(change).reason,
            None => change.reason.clone().unwrap_or_default(),
        };
        let profile = self.0.about.other_profile(&change.key);
        let profile = profile.map(|name| format!("[{name}] ")).unwrap_or_default();
        let label = match line {
            Line::Single(_) => format!("{profile}{}", row.label),
            Line::Member(_) => format!("│ {profile}{}", row.label),
            Line::Group(it) => format!("{} {profile}{}", it.heading(), job_name(&row.label)),
        };
        ChangeLine { label, ..ChangeLine::new(change, &reason, &self.0.theme) }
    }

    fn is_marked(&self, line: usize) -> bool {
        let plan = &self.0.plan;
        self.0.marks.contains(&plan.rows[plan.groups.lines[line].first()].change.key)
    }
}

pub fn draw(app: &mut App, canvas: &mut Canvas) {
    let (theme, has_focus) = (app.theme, app.focus == Pane::Plan);
    let chosen = app.plan.current().filter(|_| has_focus && app.current_group().is_none());
    let chosen = chosen.map(|row| particulars(&row.change, None, &theme));
    let mut cursor = mem::take(&mut app.plan.cursor);
    let (title, lines) = (format!("Plan · {}", app.plan.tally), Rows(app));
    let note = match wanted_height(app).saturating_sub(app.areas.plan.height) {
        _ if has_focus => table::note(&app.plan.filter, Some(&cursor), lines.len()),
        0 => table::note(&app.plan.filter, None, lines.len()),
        _ => format!("{} shows all", app.keymap.label(Command::PreviousPane)),
    };
    let border = Border { title: &title, note: &note, has_focus };
    let mut area = canvas.border(app.areas.plan, border, &theme);
    let chosen = chosen.unwrap_or_default();
    if !app.areas.change.is_empty() {
        let border = Border { title: "This change", note: "", has_focus: false };
        let mut room = canvas.border(app.areas.change, border, &theme);
        canvas.paragraph(&mut room, &chosen, u16::MAX);
    } else if has_focus && area.height > PARTICULARS {
        let lead = Rich::new(if chosen.text().is_empty() { "" } else { "↳ " }, theme.dim);
        let rows = chosen.hang(&lead, area.width.into());
        canvas.rows(take_bottom(&mut area, PARTICULARS), &rows);
    }
    table::draw(&lines, (&mut cursor, has_focus), area, &theme, canvas);
    app.plan.cursor = cursor;
    if !app.areas.is_short {
        let back = app.keymap.label(Command::NextPane);
        let words = Rich::new("Sessions", theme.plain).and(" · ", theme.dim);
        let words = words.and(&back, theme.accent).and(" goes back to them", theme.dim);
        canvas.rule(app.areas.folded_list, &theme);
        canvas.label(app.areas.folded_list, Corner::TopLeft, &words);
    }
}
