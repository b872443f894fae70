//! Handing a session off, and copying its restart prompt.

use super::{App, Page, Screen, Tone};
use crate::library::Library;
use crate::library::exporting::{Handoff, HandoffOptions};
use crate::session::{format, text};
use crate::tui::clipboard;
use crate::tui::jobs::Lane;
use crate::tui::keys::Scope;
use crate::tui::layout::{Rich, Sheet};

impl App {
    pub(super) fn hand_off(&mut self) {
        let Some(session) = self.single() else { return };
        let title = format!("Handoff · {}", session.label());
        let demo = if self.about.is_demo { "--demo " } else { "" };
        let command = format!("librarian {demo}handoff {} --to AGENT", session.key);
        self.start_task(
            "Handing off",
            move |library, _| library.hand_off(&session, &HandoffOptions::default()),
            move |app, handoff| app.show_handoff(&title, &command, handoff),
        );
    }

    fn show_handoff(&mut self, title: &str, command: &str, handoff: Handoff) {
        let (theme, mut sheet) = (self.theme, Sheet::new(self.theme));
        let prompt = handoff.prompt.map(|prompt| text::inert(&prompt).into_owned());
        for note in &handoff.notes {
            sheet.paragraph(Rich::new(&format!("Note: {note}"), theme.warning));
        }
        let lead =
            Rich::new("Paste the prompt into a new session, or start one with ", theme.plain);
        sheet.paragraph(lead.and(command, theme.accent));
        sheet.heading("Restart prompt");
        for line in prompt.iter().flat_map(|prompt| prompt.lines()) {
            sheet.paragraph(Rich::new(line, theme.plain));
        }
        sheet.heading(&format!("Saved, with {}", format::count(handoff.messages, "message")));
        for (name, path) in [("Router      ", handoff.router), ("Transcript  ", handoff.transcript)]
        {
            let Some(path) = path else { continue };
            sheet
                .entry(Rich::new(name, theme.dim), Rich::new(&path.to_string_lossy(), theme.plain));
        }
        self.show_page(Page { scope: Scope::Handoff, copyable: prompt, ..Page::new(title, sheet) });
    }

    pub(super) fn copy(&mut self) {
        let Some(Screen::Page(Page { copyable: Some(text), .. })) = self.screens.last() else {
            return;
        };
        let text = self.clipboard.insert(text.clone()).clone();
        let work = move |library: &Library, _: &_| {
            library.environment().var("TMUX").map(|_| clipboard::give_to_tmux(&text))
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
