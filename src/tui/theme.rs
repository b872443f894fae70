//! Every style on the screen. Most text keeps the terminal's own foreground, and no meaning is
//! carried by colour alone.

use ratatui::style::{Color, Style};

use crate::session::{Action, Environment, Result, Role, Setting};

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
    pub code: Style,
    pub link: Style,
}

const NAMES: [&str; 4] = ["auto", "dark", "light", "none"];

/// Accent, good, warning, danger and match.
type Colours = [Color; 5];

const DARK: Colours =
    [Color::Cyan, Color::Green, Color::Yellow, Color::LightRed, Color::LightMagenta];
const LIGHT: Colours = indexed([25, 28, 130, 124, 90]);
const LIGHT_16: Colours = [Color::Blue, Color::Green, Color::Magenta, Color::Red, Color::Magenta];
/// Middle tones, which can be read on black and on white.
const EITHER: Colours = indexed([32, 29, 166, 167, 133]);
const EITHER_16: Colours = [Color::Cyan, Color::Green, Color::Magenta, Color::Red, Color::Magenta];

const fn indexed([a, b, c, d, e]: [u8; 5]) -> Colours {
    [Color::Indexed(a), Color::Indexed(b), Color::Indexed(c), Color::Indexed(d), Color::Indexed(e)]
}

/// The name of the theme in force.
pub fn name(environment: &Environment) -> Result<&'static str> {
    let name = match &environment.settings.theme {
        None => NAMES[0],
        Some(Setting { value, line }) => (NAMES.into_iter().find(|name| name == value))
            .ok_or_else(|| environment.unknown_setting(*line, "theme", value, NAMES))?,
    };
    Ok(if environment.var("NO_COLOR").is_some() { "none" } else { name })
}

impl Theme {
    pub const PLAIN: Self = Self::new(None);

    /// The terminal is never asked for its colours: its answer may come late, or pass for keys.
    pub fn of(environment: &Environment) -> Self {
        let has_256 = environment.var("COLORTERM").is_some()
            || environment.var("TERM").is_some_and(|term| term.contains("256"));
        let background = environment.var("COLORFGBG").and_then(|it| it.rsplit(';').next());
        let colours = match (name(environment).unwrap_or(NAMES[0]), background) {
            ("none", _) => return Self::PLAIN,
            ("dark", _) | ("auto", Some("0" | "8")) => [DARK, DARK],
            ("light", _) | ("auto", Some("7" | "15")) => [LIGHT_16, LIGHT],
            _ => [EITHER_16, EITHER],
        };
        Self::new(Some(colours[usize::from(has_256)]))
    }

    const fn new(colours: Option<Colours>) -> Self {
        let plain = Style::new();
        let [accent, good, warning, danger, matched] = match colours {
            Some([a, b, c, d, e]) => {
                [plain.fg(a), plain.fg(b), plain.fg(c), plain.fg(d), plain.fg(e)]
            }
            None => [plain; 5],
        };
        Self {
            plain,
            dim: plain.dim(),
            strong: plain.bold(),
            accent,
            good,
            warning,
            danger,
            cursor: plain.fg(Color::Reset).reversed().not_dim(),
            matched: matched.bold().underlined().not_dim(),
            badge: warning.bold().reversed(),
            user: accent.bold(),
            assistant: good.bold(),
            heading: plain.bold(),
            emphasis: plain.italic(),
            code: accent,
            link: plain.underlined(),
        }
    }

    pub fn action(&self, action: &Action) -> Style {
        match action {
            Action::Delete => self.danger,
            Action::Archive | Action::Unarchive => self.warning,
            Action::Rename { .. }
            | Action::Restore { .. }
            | Action::Pin
            | Action::Unpin
            | Action::Tag { .. }
            | Action::Untag { .. }
            | Action::Park { .. }
            | Action::Fork { .. }
            | Action::Unknown { .. } => self.good,
        }
    }

    pub fn role(&self, role: Role) -> Style {
        match role {
            Role::User => self.user,
            Role::Assistant => self.assistant,
        }
    }
}
