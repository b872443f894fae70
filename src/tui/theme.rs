//! Every style on the screen. Most text keeps the terminal's own foreground, and no meaning is
//! carried by colour alone.

use ratatui::style::{Color, Style};

use crate::session::{Action, Environment, Role};

#[derive(Clone, Copy, Debug)]
pub struct Theme {
    pub plain: Style,
    pub dim: Style,
    pub strong: Style,
    /// Keys, marks and the pane that has focus.
    pub accent: Style,
    pub good: Style,
    pub warning: Style,
    pub danger: Style,
    /// The row under the cursor, in the pane that has focus.
    pub cursor: Style,
    pub matched: Style,
    pub badge: Style,
    pub user: Style,
    pub assistant: Style,
    pub heading: Style,
    pub emphasis: Style,
    pub struck: Style,
    pub code: Style,
    pub link: Style,
}

impl Theme {
    pub fn of(environment: &Environment) -> Self {
        Self::new(environment.var("NO_COLOR").is_none())
    }

    pub fn new(coloured: bool) -> Self {
        let plain = Style::new();
        let colour = |colour| if coloured { plain.fg(colour) } else { plain };
        Self {
            plain,
            dim: plain.dim(),
            strong: plain.bold(),
            accent: colour(Color::Cyan),
            good: colour(Color::Green),
            warning: colour(Color::Yellow),
            danger: colour(Color::Red),
            cursor: colour(Color::Reset).reversed().not_dim(),
            matched: colour(Color::Magenta).bold().underlined().not_dim(),
            badge: colour(Color::Yellow).bold().reversed(),
            user: colour(Color::Cyan).bold(),
            assistant: colour(Color::Green).bold(),
            heading: plain.bold(),
            emphasis: plain.italic(),
            struck: plain.crossed_out(),
            code: colour(Color::Cyan),
            link: plain.underlined(),
        }
    }

    pub fn action(&self, action: &Action) -> Style {
        match action {
            Action::Delete => self.danger,
            Action::Archive | Action::Unarchive => self.warning,
            _ => self.good,
        }
    }

    pub fn role(&self, role: Role) -> Style {
        match role {
            Role::User => self.user,
            Role::Assistant => self.assistant,
        }
    }
}
