//! Handing a session off, and giving its restart prompt to an agent.

use std::sync::Arc;

use super::{App, MenuItem, Page, Screen};
use crate::library::Library;
use crate::library::exporting::{Handoff, HandoffOptions};
use crate::session::{Session, format, text};
use crate::tui::keys::{Command, Scope};
use crate::tui::layout::{Rich, Sheet};

impl App {
    pub(super) fn hand_off(&mut self) {
        let Some(session) = self.single() else { return };
        let work = move |library: &Library, _: &_| {
            Ok((library.hand_off(&session, &HandoffOptions::default())?, session))
        };
        self.start_task("Handing off", work, |app, (made, session)| {
            app.show_handoff(session, made)
        });
    }

    pub(super) fn show_handoff(&mut self, session: Arc<Session>, handoff: Handoff) {
        let (theme, mut sheet) = (self.theme, Sheet::new(self.theme));
        let prompt = handoff.prompt.map(|prompt| text::inert(&prompt).into_owned());
        for note in &handoff.notes {
            sheet.paragraph(Rich::new(&format!("Note: {note}"), theme.warning));
        }
        let [copy, start, write] = [Command::Copy, Command::StartAgent, Command::RouterWith]
            .map(|command| self.keymap.label(command));
        let advice = format!(
            "Press {start} to start an agent on this prompt, {copy} to copy it, or {write} to have an agent write the router."
        );
        sheet.paragraph(Rich::new(&advice, theme.plain));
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
        let page = Page::new(&format!("Handoff · {}", session.label()), sheet);
        self.show_page(Page {
            scope: Scope::Handoff,
            copyable: prompt,
            session: Some(session),
            ..page
        });
    }

    pub(super) fn handed_off(&self) -> Option<(Arc<Session>, String)> {
        let Some(Screen::Page(page)) = self.screens.last() else { return None };
        page.session.clone().zip(page.copyable.clone())
    }

    pub(super) fn copy_prompt(&mut self) {
        self.handed_off().into_iter().for_each(|(_, prompt)| self.copy(prompt));
    }

    pub(super) fn offer_successors(&mut self) {
        let Some((session, prompt)) = self.handed_off() else { return };
        self.offer_agents("Start an agent on the prompt", move |app, agent| {
            let (session, prompt) = (Arc::clone(&session), prompt.clone());
            let launch =
                move |library: &Library| library.connections().successor(agent, &session, &prompt);
            app.start_agent(format!("Started {agent} on the prompt"), launch);
        });
    }

    /// A menu of those that are installed.
    pub(super) fn offer_agents(
        &mut self,
        title: &'static str,
        chosen: impl Fn(&mut Self, &'static str) + Clone + Send + Sync + 'static,
    ) {
        let work = |library: &Library, _: &_| library.connections().installed_agents();
        self.start_task("Looking for agents", work, move |app, agents| {
            let entry = |agent: &'static str| {
                let chosen = chosen.clone();
                MenuItem::doing(agent, "", move |app| chosen(app, agent))
            };
            app.offer(title, agents.into_iter().map(entry).collect(), Vec::new());
        });
    }
}
