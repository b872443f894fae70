//! Starts an agent in a new tmux window.

use super::Terminal;
use crate::session::{Environment, Error, Result, text};
use crate::store::Launch;
use crate::tmux::{self, Tmux};

const NAME_WIDTH: usize = 24;

pub fn require_inside(environment: &Environment) -> Result<()> {
    if !tmux::is_inside(environment) {
        return Err(Error::refused("a new window needs tmux, and this is not inside it")
            .hint("resume the session here instead"));
    }
    Ok(())
}

/// Returns the window's terminal, if tmux names it.
pub fn open(launch: &Launch, name: &str, environment: &Environment) -> Result<Option<Terminal>> {
    require_inside(environment)?;
    // tmux expands formats in these two, and a format can run a command.
    let literal = |text: &str| text.replace('#', "##");
    let name = literal(&text::excerpt(name, NAME_WIDTH));
    let cwd = literal(&launch.cwd.as_ref().unwrap_or(&environment.cwd).to_string_lossy());
    let own = ["new-window", "-P", "-F", "#{pane_tty} #{pane_id}", "-n", &name, "-c", &cwd, "env"];
    // The window would otherwise get the server's variables, which may lead to another home.
    let ours = ["HOME", "PATH"].map(|name| Some(format!("{name}={}", environment.var(name)?)));
    let agents = launch.env.iter().map(|(name, value)| format!("{name}={value}"));
    let words = (own.into_iter().map(String::from))
        .chain(ours.into_iter().flatten())
        .chain(agents)
        .chain(launch.argv.iter().cloned());
    // A final semicolon would end tmux's command.
    let words = words.map(|word| word.strip_suffix(';').map(|w| format!("{w}\\;")).unwrap_or(word));
    let told = (Tmux::current().run(words))
        .map_err(|cause| Error::failed(format!("tmux opened no window: {}", cause.message)))?;
    Ok(told.trim().split_once(' ').and_then(|(device, pane)| {
        Terminal::new(Some(device), Some(("TMUX_PANE", pane)), environment)
    }))
}
