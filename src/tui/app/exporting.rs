//! Exporting: a menu of formats and options, and then the folder.

use std::path::PathBuf;
use std::sync::Arc;

use super::prompt::{Export, Purpose};
use super::{App, MenuItem, Page};
use crate::handoff::places;
use crate::library::Library;
use crate::library::exporting::{Exported, Format, Shaping};
use crate::session::{Progress, Session, format, text};
use crate::tui::layout::{Rich, Sheet};

const FORMATS: [(Format, &str, &str); 3] = [
    (Format::Markdown, "As Markdown", "a file for each session"),
    (Format::Html, "As a web page", "one file, to share"),
    (Format::Jsonl, "As JSON lines", "for scripts"),
];

type Switch = fn(&mut Shaping) -> &mut bool;

const OPTIONS: [(&str, Switch); 4] = [
    ("with tool calls and sub-agents", |it| &mut it.extras.tools),
    ("with rewound branches", |it| &mut it.extras.branches),
    ("without what was compacted away", |it| &mut it.active_only),
    ("with credentials masked", |it| &mut it.redact),
];

impl App {
    pub(super) fn ask_export(&mut self) {
        let read = self.reader().map(|reader| vec![Arc::clone(&reader.session)]);
        let sessions = read.unwrap_or_else(|| self.targets().sessions);
        if !sessions.is_empty() {
            self.offer_formats(sessions.into(), Shaping::default(), 0);
        }
    }

    fn offer_formats(&mut self, sessions: Arc<[Arc<Session>]>, shaping: Shaping, cursor: usize) {
        let mut entries = Vec::new();
        for (format, name, about) in FORMATS {
            let export = Export { sessions: Arc::clone(&sessions), format, shaping };
            entries.push(MenuItem::doing(name, about, move |app| app.ask_folder(export.clone())));
        }
        for (name, switch) in OPTIONS {
            let (sessions, mut other, at) = (Arc::clone(&sessions), shaping, entries.len());
            let is_on = *switch(&mut other);
            *switch(&mut other) = !is_on;
            let name = format!("[{}] {name}", if is_on { 'x' } else { ' ' });
            let toggle = move |app: &mut Self| app.offer_formats(Arc::clone(&sessions), other, at);
            entries.push(MenuItem::doing(&name, "", toggle));
        }
        let title = match &sessions[..] {
            [only] => format!("Export {}", text::quoted(only.label())),
            all => format!("Export {}", format::count(all.len(), "session")),
        };
        self.offer(&title, entries, Vec::new());
        self.menu().into_iter().for_each(|menu| menu.cursor.index = cursor);
    }

    fn ask_folder(&mut self, export: Export) {
        let environment = self.jobs.library.environment();
        let usual =
            environment.abbreviate(&places::exports_folder(self.jobs.library.environment()));
        self.ask(Purpose::Export(export), &usual);
    }

    /// The question stays until the files are written, so that a bad folder can be mended.
    pub(super) fn export(&mut self, export: Export, folder: PathBuf) {
        let work = move |library: &Library, progress: &Progress| {
            let sessions: Vec<&Session> = export.sessions.iter().map(|it| &**it).collect();
            library.export_to_folder(&sessions, (export.format, export.shaping), &folder, progress)
        };
        self.start_task("Exporting", work, Self::show_exported);
    }

    fn show_exported(
        &mut self,
        Exported { files, sessions, messages, warnings, failures }: Exported,
    ) {
        let (theme, mut sheet) = (self.theme, Sheet::new(self.theme));
        let [sessions, messages] =
            [(sessions, "session"), (messages, "message")].map(|(n, noun)| format::count(n, noun));
        let outcome = format!("Exported {sessions} with {messages}, read back and counted.");
        sheet.paragraph(Rich::new(&outcome, theme.strong));
        for warning in failures.iter().map(ToString::to_string).chain(warnings) {
            sheet.paragraph(Rich::new(&format!("Warning: {warning}"), theme.warning));
        }
        sheet.gap();
        for path in &files {
            sheet.paragraph(Rich::new(&text::one_line(&path.to_string_lossy()), theme.plain));
        }
        self.prompt = None;
        self.show_page(Page::new("Export", sheet));
    }
}
