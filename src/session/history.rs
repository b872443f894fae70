//! A conversation in the form in which any agent can take it over.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use super::{Environment, Message};

const CALLED: &str = " called ";
/// What stands around a message that its new agent would take for something else.
const QUOTE: (&str, &str) = ("(Quoted from the original:)\n", "\n(End of quote.)");

/// What a fork into another agent starts with. A store writes it as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct History {
    /// Where the session goes on. Without one, that is the current folder.
    pub cwd: Option<PathBuf>,
    /// The git branch that the original was last on.
    pub branch: Option<String>,
    /// The user and the assistant take turns, from a prompt to a reply. None is blank or holds a
    /// NUL. Each has a time in whole milliseconds, later than the one before and not in the future.
    /// The lines for tool calls and the brief of a focus are in them.
    pub messages: Vec<Message>,
}

impl History {
    /// Stands for the reply to a last prompt that has none.
    pub const NO_REPLY: &str = "[No reply yet.]";

    /// The line that stands for a tool call. It names the agent, so that the next model does not
    /// take this for a way to call a tool.
    pub fn call_line(agent: &str, call: &str) -> String {
        format!("[{agent}{CALLED}{call}]")
    }

    /// A carried reply joins all that was said between tool calls. This is the last such stretch,
    /// and all of any other reply.
    pub fn last_words(reply: &str) -> &str {
        if !reply.contains(CALLED) {
            return reply;
        }
        let are_calls = |paragraph: &&str| {
            let is_call =
                |it: &str| it.starts_with('[') && it.ends_with(']') && it.contains(CALLED);
            paragraph.lines().next().is_some_and(is_call)
        };
        let bytes = |paragraph: &str| paragraph.len() + 2;
        let calls: usize = reply.rsplit("\n\n").take_while(are_calls).map(bytes).sum();
        let Some(said) = reply.len().checked_sub(calls).map(|end| &reply[..end]) else {
            return Self::NO_REPLY;
        };
        let last: usize = said.rsplit("\n\n").take_while(|it| !are_calls(it)).map(bytes).sum();
        &said[(said.len() + 2).saturating_sub(last).min(said.len())..]
    }

    pub fn folder<'a>(&'a self, environment: &'a Environment) -> &'a Path {
        self.cwd.as_deref().unwrap_or(&environment.cwd)
    }

    /// Whether [`Self::messages_for`] put its lines around this text.
    pub fn is_quote(text: &str) -> bool {
        text.starts_with(QUOTE.0) && text.ends_with(QUOTE.1)
    }

    /// The messages, for an agent that takes some texts for its own markup or for commands, and
    /// would hide those. `is_mistaken` picks them out, and each gets a line before and after it.
    pub fn messages_for(
        &self,
        is_mistaken: impl Fn(&Message) -> bool,
    ) -> impl Iterator<Item = Cow<'_, Message>> {
        self.messages.iter().map(move |message| match is_mistaken(message) {
            false => Cow::Borrowed(message),
            true => {
                Cow::Owned(Message { text: [QUOTE.0, &message.text, QUOTE.1].concat(), ..*message })
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_words_of_a_reply_are_those_after_or_else_before_its_last_calls() {
        let calls = format!("{0}\n{0}", History::call_line("Codex", "shell: ls"));
        for (reply, words) in [
            ("I called it.\n\n界".to_owned(), "I called it.\n\n界"),
            (format!("Looking.\n\n{calls}\n\n界\n\nDone."), "界\n\nDone."),
            (format!("{calls}\n\n界\n\n{calls}"), "界"),
            (calls, History::NO_REPLY),
        ] {
            assert_eq!(History::last_words(&reply), words);
        }
    }
}
