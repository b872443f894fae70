//! A conversation in the form in which any agent can take it over.

use std::borrow::Cow;
use std::path::PathBuf;

use super::Message;

/// What a fork into another agent starts with. A store writes it as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct History {
    /// Where the session goes on. Without one, that is the current folder.
    pub cwd: Option<PathBuf>,
    /// The user and the assistant take turns, from a prompt to a reply. None is blank or holds a
    /// NUL. Each has a time in whole milliseconds, later than the one before and not in the future.
    /// The lines for tool calls and the brief of a focus are in them.
    pub messages: Vec<Message>,
}

impl History {
    /// The messages, for an agent that takes some texts for its own markup or for commands, and
    /// would hide those. `is_mistaken` picks them out, and each gets a line before and after it.
    pub fn messages_for(
        &self,
        is_mistaken: impl Fn(&Message) -> bool,
    ) -> impl Iterator<Item = Cow<'_, Message>> {
        self.messages.iter().map(move |message| match is_mistaken(message) {
            false => Cow::Borrowed(message),
            true => Cow::Owned(Message {
                text: format!("(Quoted from the original:)\n{}\n(End of quote.)", message.text),
                ..*message
            }),
        })
    }
}
