//! Every style on the screen. Most text keeps the terminal's own foreground, and no meaning is
//! carried by colour alone.

use ratatui::style::{Color, Style};

use crate::library::Library;
use crate::session::{Action, Activity, Environment, Result, Role, Setting};

#[derive(Clone, Copy, Debug)]
pub struct Theme {
    pub plain: Style,
    pub dim: Style,
    pub strong: Style,
    /// Marks, and the border of the pane that has focus.
    pub accent: Style,
    /// A key in a hint.
    pub key: Style,
    /// The title of the pane that has focus.
    pub focus: Style,
    /// A heading within a pane.
    pub section: Style,
    /// The one of several tabs that is in force.
    pub chosen: Style,
    agents: AgentColours,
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

/// In the order of `Library::agents`. Any further agents take them again.
type AgentColours = [Option<Color>; 8];

const DARK_AGENTS: AgentColours = agent_colours([220, 209, 78, 141, 75, 211, 80, 149]);
const LIGHT_AGENTS: AgentColours = agent_colours([94, 166, 29, 91, 26, 162, 31, 64]);
const EITHER_AGENTS: AgentColours = agent_colours([136, 173, 35, 134, 33, 168, 37, 70]);
const AGENTS_16: AgentColours = [
    Some(Color::Cyan),
    Some(Color::Red),
    Some(Color::Green),
    Some(Color::Magenta),
    Some(Color::Blue),
    Some(Color::LightMagenta),
    Some(Color::LightBlue),
    Some(Color::LightRed),
];

/// The cursor's bar, with 256 colours. Where the background is unknown, it sets the text's colour too.
const DARK_BAR: Style = Style::new().bg(Color::Indexed(238));
const LIGHT_BAR: Style = Style::new().bg(Color::Indexed(253));
const EITHER_BAR: Style = Style::new().bg(Color::Indexed(24)).fg(Color::Indexed(231));

const fn agent_colours(numbers: [u8; 8]) -> AgentColours {
    let (mut colours, mut at) = ([None; 8], 0);
    while at < numbers.len() {
        colours[at] = Some(Color::Indexed(numbers[at]));
        at += 1;
    }
    colours
}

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
        let (few, many, agents, bar) = match (name(environment).unwrap_or(NAMES[0]), background) {
            ("none", _) => return Self::PLAIN,
            ("dark", _) | ("auto", Some("0" | "8")) => (DARK, DARK, DARK_AGENTS, DARK_BAR),
            ("light", _) | ("auto", Some("7" | "15")) => (LIGHT_16, LIGHT, LIGHT_AGENTS, LIGHT_BAR),
            _ => (EITHER_16, EITHER, EITHER_AGENTS, EITHER_BAR),
        };
        match has_256 {
            true => Self { agents, cursor: bar.bold().not_dim(), ..Self::new(Some(many)) },
            false => Self { agents: AGENTS_16, ..Self::new(Some(few)) },
        }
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
            key: accent.bold(),
            focus: accent.bold(),
            section: accent.bold(),
            chosen: plain.bold().reversed(),
            agents: [None; 8],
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

    pub fn agent(&self, name: &str) -> Style {
        let at = Library::agents().position(|agent| agent == name);
        Style { fg: at.and_then(|at| self.agents[at % self.agents.len()]), ..self.plain }
    }

    pub fn action(&self, action: &Action) -> Style {
        match action {
            Action::Delete => self.danger,
            Action::Archive
            | Action::Unarchive
            | Action::Offload
            | Action::Move { .. }
            | Action::Redact { .. }
            | Action::Unredact { .. } => self.warning,
            Action::Rename { .. }
            | Action::Restore { .. }
            | Action::Pin
            | Action::Unpin
            | Action::Tag { .. }
            | Action::Untag { .. }
            | Action::Park { .. }
            | Action::Fork { .. }
            | Action::Carry { .. }
            | Action::Unknown { .. } => self.good,
        }
    }

    /// An agent that waits for its user stands out.
    pub fn activity(&self, activity: Activity) -> Style {
        match activity {
            Activity::Working => self.dim,
            Activity::Waiting => self.warning,
        }
    }

    pub fn token(&self, token: Token) -> Style {
        match token {
            Token::Comment => self.dim,
            Token::Text => self.good,
            Token::Constant => self.warning,
            Token::Keyword => Style { fg: self.matched.fg, ..self.plain },
            Token::Name => self.accent,
            Token::Removed => self.danger,
        }
    }

    pub fn role(&self, role: Role) -> Style {
        match role {
            Role::User => self.user,
            Role::Assistant => self.assistant,
        }
    }
}

/// What a stretch of code is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Comment,
    Text,
    Constant,
    Keyword,
    Name,
    Removed,
}
