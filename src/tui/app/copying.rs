//! Copying: a session's link or the command that resumes it, and what the reader has chosen.

use super::{App, MenuItem, Tone};
use crate::library::Library;
use crate::session::{Session, format, text};
use crate::tmux;
use crate::tui::clipboard;
use crate::tui::jobs::Lane;
use crate::tui::layout::{Conversation, Part, code_blocks};

/// Of the start of a text, which stands beside its name.
const GLIMPSE: usize = 200;

fn entry(name: &str, copied: &str) -> MenuItem {
    // Pasted into a terminal, an escape sequence would be obeyed.
    let copied = text::inert(&text::uncoloured(copied)).into_owned();
    MenuItem::doing(name, &text::excerpt(&copied, GLIMPSE), move |app| app.copy(copied.clone()))
}

fn of_item(conversation: &Conversation, block: usize) -> Vec<MenuItem> {
    let (passages, part) = (&conversation.passages, conversation.passages.part(block));
    let mut entries = Vec::new();
    match part {
        Part::Message(_) | Part::ToolMatch(_) => {
            let said = passages.whole_text(part);
            let number =
                passages.messages_through(block).filter(|_| matches!(part, Part::Message(_)));
            let name = number.map_or("This text".into(), |number| format!("Message {number}"));
            entries.push(entry(&name, said));
            for (number, (language, code)) in (1..).zip(code_blocks(said)) {
                let about = [language, format::count(code.lines().count(), "line")].join(" ");
                let name = format!("Code block {number} ({})", about.trim());
                entries.push(entry(&name, code.trim_end_matches('\n')));
            }
        }
        Part::Call(at) | Part::Diff(at) | Part::Output(at) => {
            let call = &passages.transcript.tool_calls[at];
            let texts = [
                ("The command", call.command.as_deref()),
                ("The diff", call.diff.as_deref()),
                ("The output", Some(&*call.output).filter(|it| !it.trim().is_empty())),
            ];
            entries.extend(texts.into_iter().filter_map(|(name, text)| Some(entry(name, text?))));
            entries.extend(call.paths.iter().map(|path| entry("The path", path)));
        }
        Part::SubAgent(_) => {}
    }
    entries
}

fn of_session(library: &Library, session: &Session) -> (Vec<MenuItem>, Option<String>) {
    let link = entry("The link", &session.key.to_string());
    match library.resume_command(session, &[]) {
        Ok(launch) => (vec![entry("The resume command", &launch.line()), link], None),
        Err(error) => (vec![link], Some(format!("There is no resume command: {error}"))),
    }
}

impl App {
    pub(super) fn offer_copies(&mut self) {
        let Some(session) = self.session_in_hand() else { return };
        let chosen = self.reader().and_then(|reader| reader.chosen());
        let chosen = chosen.map(|(conversation, block)| (conversation.clone(), block));
        let work = move |library: &Library, _: &_| {
            let mut entries = chosen.map(|(it, block)| of_item(&it, block)).unwrap_or_default();
            let (own, warning) = of_session(library, &session);
            entries.extend(own);
            Ok((entries, warning))
        };
        self.start_task("Copying", work, |app, (entries, warning)| {
            app.offer("Copy", entries, warning.into_iter().collect());
        });
    }

    pub(super) fn copy(&mut self, text: String) {
        self.clipboard = Some(text.clone());
        let work = move |library: &Library, _: &_| {
            tmux::is_inside(library.environment()).then(|| clipboard::give_to_tmux(&text))
        };
        self.jobs.run(Lane::Change, work, |app, tmux| match tmux {
            None => {
                app.say(Tone::Plain, "Sent to the clipboard, if this terminal allows that (OSC 52)")
            }
            Some(true) => {
                app.say(Tone::Plain, "Copied to tmux's buffer, and sent to the clipboard")
            }
            Some(false) => {
                app.say(Tone::Warning, "tmux did not take it: set its set-clipboard option to on")
            }
        });
    }

    /// What the terminal is to be given before the next frame.
    pub fn take_clipboard(&mut self) -> Option<String> {
        self.clipboard.take()
    }
}
