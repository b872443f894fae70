//! Shows the secrets of some sessions, and stages their redaction.

use super::menu::MenuItem;
use super::prompt::Purpose;
use super::staging::Targets;
use super::{App, Tone};
use crate::library::{Choice, Library, Secrets};
use crate::session::secrets::GIVEN;
use crate::session::{Progress, Result, format};

impl App {
    pub(super) fn show_secrets(&mut self) {
        let targets = self.targets();
        if targets.sessions.is_empty() {
            return;
        }
        let sessions = targets.sessions.clone();
        let scan =
            move |library: &Library, progress: &Progress| library.secrets_of(&sessions, progress);
        self.start_task("Scanning", scan, move |app, found| app.offer_redactions(&targets, &found));
    }

    fn offer_redactions(&mut self, targets: &Targets, found: &Secrets) {
        let entry = |text: &str, aside: &str, ids: Vec<String>| {
            let targets = targets.clone();
            MenuItem::doing(text, aside, move |app| {
                app.redact(targets.clone(), Choice::new(Vec::new(), ids.clone()))
            })
        };
        let (distinct, mut entries) = (found.distinct(), Vec::new());
        entries.extend(
            (distinct.len() > 1).then(|| entry(&format!("All {}", distinct.len()), "", Vec::new())),
        );
        for holders in &distinct {
            let Some((_, secret)) = holders.first() else { continue };
            let aside = match holders.len() {
                1 => format::count(secret.places.len(), "place"),
                count => format::count(count, "session"),
            };
            entries.push(entry(
                &format!("{}  {}", secret.rule, secret.masked),
                &aside,
                vec![secret.id.clone()],
            ));
        }
        let own = targets.clone();
        entries.push(MenuItem::doing("A text that no rule knows", "", move |app| {
            app.ask(Purpose::Redact(own.clone()), "")
        }));
        let title =
            if distinct.is_empty() { "The rules found no secret" } else { "Stage a redaction of" };
        self.offer(title, entries, found.warnings());
    }

    pub(super) fn redact_text(&mut self, targets: Targets, text: &str) {
        self.redact(
            targets,
            Choice::new(vec![GIVEN.into()], Vec::new()).and_then(|it| it.with_text(text)),
        );
    }

    fn redact(&mut self, Targets { sessions, selection, .. }: Targets, choice: Result<Choice>) {
        let Some(choice) = self.checked(choice) else { return };
        self.prompt = None;
        let scan = move |library: &Library, progress: &Progress| {
            library.redactions((&sessions, selection), &choice, progress)
        };
        self.start_task("Scanning", scan, move |app, made| {
            let warnings = made.warnings.into_iter().reduce(|a, b| format!("{a}; {b}"));
            if made.changes.is_empty() {
                return app
                    .say(Tone::Warning, warnings.unwrap_or("There is nothing to redact".into()));
            }
            app.marks.clear();
            let stage = move |library: &Library| library.stage(made.changes.clone(), selection);
            app.edit_plan(stage, move |app, staged| app.staged(staged, warnings));
        });
    }
}
