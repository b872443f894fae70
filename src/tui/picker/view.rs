//! Draws the picker: the field, the sessions, and a line of keys.

use std::io;

use ratatui::backend::Backend;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::widgets::Widget;

use super::{Answer, Choice, Picker};
use crate::library::Library;
use crate::session::{Environment, Session, format, text};
use crate::tui::layout::Rich;
use crate::tui::theme::Theme;

const PROMPT: &str = "> ";
/// From this width there is room to say where a session ran.
const ROOMY: usize = 70;

pub struct Screen {
    environment: Environment,
    theme: Theme,
    shows_agents: bool,
    /// The first row in view.
    top: usize,
    shown: Option<Buffer>,
}

impl Screen {
    pub fn new(library: &Library) -> Self {
        let environment = library.environment().clone();
        let (theme, shows_agents) = (Theme::of(&environment), library.has_several_agents());
        Self { environment, theme, shows_agents, top: 0, shown: None }
    }

    /// The terminal no longer shows what was drawn.
    pub fn forget(&mut self) {
        self.shown = None;
    }

    pub fn paint(
        &mut self,
        terminal: &mut impl Backend<Error = io::Error>,
        picker: &Picker<'_>,
    ) -> io::Result<()> {
        let area = Rect::from(terminal.size()?);
        let mut frame = Buffer::empty(area);
        let column = self.draw(picker, &mut frame);
        terminal.hide_cursor()?;
        let shown = match self.shown.take().filter(|shown| shown.area == area) {
            Some(shown) => shown,
            None => terminal.clear().map(|()| Buffer::empty(area))?,
        };
        terminal.draw(shown.diff(&frame).into_iter())?;
        self.shown = Some(frame);
        terminal.set_cursor_position((u16::try_from(column).unwrap_or_default(), 0))?;
        terminal.show_cursor()?;
        terminal.flush()
    }

    /// Returns the column of the field's cursor.
    fn draw(&mut self, picker: &Picker<'_>, frame: &mut Buffer) -> usize {
        let (theme, width) = (self.theme, usize::from(frame.area.width));
        let rows = [Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)];
        let [field, list, footer] = Layout::vertical(rows).areas(frame.area);
        let (typed, column) = picker.field.window(width.saturating_sub(PROMPT.len()));
        Rich::new(PROMPT, theme.accent).and(&typed, theme.plain).line().render(field, frame);
        self.footer(picker).line().render(footer, frame);

        let lowest = (picker.cursor + 1).saturating_sub(usize::from(list.height.max(1)));
        self.top = self.top.clamp(lowest, picker.cursor);
        if let Some(answer) = &picker.answer {
            let sessions = picker.sessions().iter().enumerate().skip(self.top);
            for ((at, session), area) in sessions.zip(list.rows()) {
                let mark = match (picker.is_marked(session), at == picker.cursor) {
                    (true, _) => "● ",
                    (_, true) => "▸ ",
                    _ => "  ",
                };
                self.row(mark, session, answer, width).line().render(area, frame);
                if at == picker.cursor {
                    frame.set_style(area, theme.cursor);
                }
            }
        }
        PROMPT.len() + column
    }

    fn row(&self, mark: &str, session: &Session, answer: &Answer, width: usize) -> Rich {
        let guess = answer.guesses.get(&session.key);
        let mut facts = guess.map(|how| format!(" [{}]", how.badge())).unwrap_or_default();
        if self.shows_agents {
            facts += &format!("  {}", text::cell(session.key.store.agent(), 8));
        }
        if width >= ROOMY {
            let folder = session.cwd.as_ref().map(|cwd| self.environment.abbreviate(cwd));
            facts += &format!(
                "  {}",
                text::cell(folder.as_deref().unwrap_or(&session.source), width / 4)
            );
        }
        facts += &format!(" {:>4} ", format::age(session.last_active, self.environment.now()));
        let room = width.saturating_sub(text::width(mark) + text::width(&facts));
        let style = if session.title.is_some() { self.theme.plain } else { self.theme.dim };
        let title = Rich::new(&text::cell(session.label(), room), style);
        let mut row = Rich::new(mark, self.theme.accent);
        row.append(&title.highlight(|title| answer.query.highlights(title), self.theme.matched));
        row.and(&facts, self.theme.dim)
    }

    fn footer(&self, picker: &Picker<'_>) -> Rich {
        let theme = &self.theme;
        let Some(answer) = &picker.answer else { return Rich::new("  searching…", theme.dim) };
        let mut count = match &answer.found {
            Ok(sessions) => format::count(sessions.len(), "session"),
            Err(error) => return Rich::new(&text::one_line(&error.to_string()), theme.danger),
        };
        let mut keys = vec![("enter", "resume"), ("esc", "leave")];
        match picker.choice {
            Choice::OneOf { name, .. } => count += &format!(" like {}", text::quoted(name)),
            Choice::Several { .. } => {
                drop(keys.splice(..1, [("enter", "choose"), ("tab", "mark")]))
            }
        }
        if !picker.marked.is_empty() {
            count += &format!(" · {} marked", picker.marked.len());
        }
        let partial = if answer.is_partial { " · indexing…" } else { "" };
        let start = Rich::new(&format!("  {count}"), theme.plain).and(partial, theme.warning);
        keys.into_iter().fold(start, |line, (key, does)| {
            line.and(&format!("  {key} "), theme.accent).and(does, theme.dim)
        })
    }
}
