//! The help: the keys, the signs and the language of searches.

use super::{App, Badge, Page, Screen};
use crate::session::Order;
use crate::tui::keys::{Command, Scope};
use crate::tui::layout::{Rich, Sheet};

const HELP: &str = "Help";
/// The width of the left column.
const KEYS_WIDTH: usize = 16;

const SIGNS: [(&str, &str); 5] = [
    ("▸  ●", "The cursor; a mark"),
    (
        "R A D P T O",
        "Staged: rename, archive, delete, pin, tag, offload. A small letter takes one back",
    ),
    ("+ 30 runs", "A scheduled job's runs. Staging keys act on all of them"),
    ("└", "A fork or a handoff of the session above"),
    ("#name", "A tag"),
];

const QUERIES: [(&str, &str); 10] = [
    ("redis timeout", "Both words, in the title or the transcript"),
    ("why did it fail", "A question: the best answers first, and no word is required"),
    ("\"a b\"  -word", "A phrase; without a word. a OR b finds either"),
    ("tag:work", "Also agent: source: model: title: dir: file: profile:"),
    ("project:.", "Also branch:main commit:SHA machine:laptop"),
    ("older:60d", "Also newer:2w before:2026-06-01 after: during:2026-03..2026-06"),
    ("messages:<3", "Also cost:>1 tokens:>100k size:>10mb"),
    ("has:secret", "Holds a key, a token or a password"),
    ("is:archived", "Also pinned parked live empty untitled hidden expiring fork vaulted any"),
    ("in:all", "Look in tool output and sub-agents too"),
];

const PICKER: [(Command, &str); 5] = [
    (Command::Accept, "Choose the marked sessions, else the one under the cursor"),
    (Command::Complete, "Mark or unmark, where several can be chosen"),
    (Command::NextAgent, "Narrow to the next agent"),
    (Command::OlderQuery, "An earlier search with what was typed in it"),
    (Command::Cancel, "Leave, choosing nothing"),
];

impl App {
    pub(super) fn toggle_help(&mut self) {
        if matches!(self.screens.last(), Some(Screen::Page(page)) if page.title == HELP) {
            self.screens.pop();
            return;
        }
        let mut sheet = Sheet::new(self.theme);
        if self.picking.is_some() {
            sheet.heading("Choosing");
            for (command, does) in PICKER {
                self.help_entry(&mut sheet, &self.working_key(command), does);
            }
        } else {
            self.list_keys(&mut sheet);
        }
        sheet.heading("Signs");
        SIGNS.iter().for_each(|(sign, meaning)| self.help_entry(&mut sheet, sign, meaning));
        for (badge, meaning) in Badge::EXPLAINED {
            let sign =
                Rich::new(&format!("{:KEYS_WIDTH$}", badge.sign()), badge.style(&self.theme));
            sheet.entry(sign, Rich::new(meaning, self.theme.plain));
        }
        sheet.heading("Searching");
        QUERIES.iter().for_each(|(query, finds)| self.help_entry(&mut sheet, query, finds));

        let environment = self.jobs.library.environment();
        sheet.heading("Settings");
        self.help_entry(&mut sheet, "File", &environment.abbreviate(&environment.config_file()));
        self.help_entry(&mut sheet, "Theme", self.theme_name);
        self.help_entry(
            &mut sheet,
            "Keys",
            "Set under [keys], by the names that the palette shows",
        );
        self.screens.push(Screen::Page(Page::new(HELP, sheet).into()));
    }

    /// The keys of the screen that the user came from are listed first.
    fn list_keys(&self, sheet: &mut Sheet) {
        if self.scope() == Scope::List {
            let [review, commit, undo] =
                [Command::Review, Command::Commit, Command::Undo].map(|it| self.keymap.label(it));
            let steps = format!(
                "Changes are only staged, in the plan. {review} shows what they would do, \
                 {commit} then commits them, and {undo} undoes a commit."
            );
            sheet.paragraph(Rich::new(&steps, self.theme.plain));
        }
        let mut bindings: Vec<_> = self.keymap.bindings.iter().collect();
        bindings.order_by_key(|binding| binding.scopes[0].heading() != self.scope().heading());
        for group in bindings.chunk_by(|a, b| a.scopes[0].heading() == b.scopes[0].heading()) {
            sheet.heading(group[0].scopes[0].heading());
            for binding in group {
                let keys = Some(binding.labels().join(" ")).filter(|keys| !keys.is_empty());
                let keys = keys.unwrap_or_else(|| self.keymap.label(binding.command));
                self.help_entry(sheet, &keys, binding.description);
            }
        }
    }

    fn help_entry(&self, sheet: &mut Sheet, left: &str, right: &str) {
        // Keys that fill the column still get a space after them.
        let left = Rich::new(&format!("{:KEYS_WIDTH$}", format!("{left} ")), self.theme.accent);
        sheet.entry(left, Rich::new(right, self.theme.plain));
    }
}
