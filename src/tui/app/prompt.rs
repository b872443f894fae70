//! Questions that are answered by typing.

use std::sync::Arc;

use super::staging::Targets;
use super::{App, Field, Pane, Tone};
use crate::library::exporting::{Format, Shaping};

use crate::session::{Action, Session, format};

pub struct Prompt {
    pub purpose: Purpose,
    pub field: Field,
}

pub enum Purpose {
    Search,
    Find,
    Palette,
    SearchTrash,
    FilterPlan,
    FilterReview,
    /// Steps through `sessions`, and is now `at` one of them.
    Rename {
        sessions: Vec<Arc<Session>>,
        at: usize,
    },
    Tag(Targets),
    Untag(Targets),
    /// With where the folder seems to be now.
    MoveFrom(Option<String>),
    /// With the old folder.
    MoveTo(String),
    /// What is typed is a secret, and is not shown.
    Redact(Targets),
    Park,
    Request,
    /// With the last message to carry, unless that is all of them.
    Fork(Arc<Session>, Option<usize>),
    Split(Arc<Session>),
    Export(Export),
    VaultFolder,
    /// Where the folder of a session in the vault is on this machine.
    RestoreTo(Arc<Session>),
}

/// An export that only lacks its folder.
#[derive(Clone)]
pub struct Export {
    pub sessions: Arc<[Arc<Session>]>,
    pub format: Format,
    pub shaping: Shaping,
}

impl Purpose {
    pub fn label(&self) -> String {
        let several = |verb: &str, targets: &Targets| match targets.sessions.len() {
            1 => verb.to_owned(),
            count => format!("{verb} {}", format::count(count, "session")),
        };
        match self {
            Self::Search | Self::SearchTrash => "Search".into(),
            Self::FilterPlan | Self::FilterReview => "Filter".into(),
            Self::Palette => "Action".into(),
            Self::Find => "Find".into(),
            Self::Rename { sessions, .. } if sessions.len() == 1 => "Rename".into(),
            Self::Rename { sessions, at } => format!("Rename {} of {}", at + 1, sessions.len()),
            Self::Request => "Ask".into(),
            Self::MoveFrom(_) => "Move the sessions of".into(),
            Self::MoveTo(_) => "Move them to".into(),
            Self::Park => "Title to park".into(),
            Self::Fork(_, None) => "Fork's title (optional)".into(),
            Self::Fork(_, Some(at)) => format!("Fork from message {at}; title (optional)"),
            Self::Split(_) => "Split into (first; second)".into(),
            Self::VaultFolder => "The vault's folder".into(),
            Self::RestoreTo(_) => "Its folder is not here; restore it for".into(),
            Self::Export(_) => "Export to".into(),
            Self::Redact(_) => "Text to redact".into(),
            Self::Tag(targets) => several("Tag", targets),
            Self::Untag(targets) => several("Untag", targets),
        }
    }
}

impl App {
    pub fn is_searching(&self) -> bool {
        matches!(self.prompt, Some(Prompt { purpose: Purpose::Search, .. }))
    }

    pub(super) fn ask(&mut self, purpose: Purpose, start: &str) {
        self.prompt = Some(Prompt { purpose, field: Field::new(start) });
    }

    pub(super) fn ask_search(&mut self) {
        if let Some(typed) = self.menu().map(|menu| menu.typed.clone()) {
            return self.ask(Purpose::SearchTrash, &typed);
        }
        self.focus = Pane::List;
        self.ask(Purpose::Search, &self.list.text.clone());
        self.load_vocabulary();
    }

    pub(super) fn ask_find(&mut self) {
        self.ask(Purpose::Find, "");
    }

    pub(super) fn ask_titles(&mut self) {
        self.ask_title(self.targets().sessions, 0);
    }

    fn ask_title(&mut self, sessions: Vec<Arc<Session>>, at: usize) {
        let Some(session) = sessions.get(at).cloned() else { return };
        // The preview then shows what is being named.
        if let Some(row) = self.list.line_of(&session.key, false) {
            self.list.cursor.index = row;
        }
        self.ask(Purpose::Rename { sessions, at }, session.title.as_deref().unwrap_or_default());
    }

    pub(super) fn ask_tag(&mut self) {
        let targets = self.targets();
        if !targets.sessions.is_empty() {
            self.ask(Purpose::Tag(targets), "");
        }
    }

    pub(super) fn ask_untag(&mut self) {
        let targets = self.targets();
        match targets.sessions.iter().find_map(|session| session.tags.first().cloned()) {
            Some(tag) => self.ask(Purpose::Untag(targets), &tag),
            None => self.say(Tone::Warning, "There is no tag to remove"),
        }
    }

    pub(super) fn edit(&mut self, change: impl FnOnce(&mut Field)) {
        let Some(prompt) = &mut self.prompt else { return };
        let before = prompt.field.text().to_owned();
        change(&mut prompt.field);
        let text = prompt.field.text().to_owned();
        self.notice = None;
        match prompt.purpose {
            Purpose::Search => {
                self.set_query(&text);
                self.suggest();
            }
            Purpose::Palette | Purpose::SearchTrash => self.narrow_menu(&text),
            Purpose::FilterPlan => self.filter_plan(&text),
            Purpose::FilterReview => self.filter_review(&text),
            Purpose::Find if text != before => self.find(&text),
            _ => {}
        }
    }

    /// The question stays until the plan has taken the answer, so that a refused one can be mended.
    pub(super) fn accept(&mut self) {
        let Some(Prompt { purpose, field }) = &self.prompt else { return };
        let text = field.text().trim().to_owned();
        let (targets, action) = match purpose {
            Purpose::Rename { sessions, at }
                if sessions[*at].title.as_deref().unwrap_or("") != text =>
            {
                let new_title = (!text.is_empty()).then_some(text);
                (Targets::named([Arc::clone(&sessions[*at])]), Action::Rename { new_title })
            }
            Purpose::Tag(targets) if !text.is_empty() => {
                (targets.clone(), Action::Tag { name: text })
            }
            Purpose::Untag(targets) if !text.is_empty() => {
                (targets.clone(), Action::Untag { name: text })
            }
            Purpose::Redact(targets) if !text.is_empty() => {
                return self.redact_text(targets.clone(), &text);
            }
            Purpose::Request if !text.is_empty() => return self.request(text),
            Purpose::MoveFrom(found) if !text.is_empty() => {
                let start = found.clone().unwrap_or_else(|| text.clone());
                return self.ask(Purpose::MoveTo(text), &start);
            }
            Purpose::MoveTo(from) if !text.is_empty() => {
                return self.stage_move(from.into(), text.into());
            }
            Purpose::Park if !text.is_empty() => return self.park(text),
            Purpose::Fork(original, at) => {
                return self.fork(Arc::clone(original), (!text.is_empty()).then_some(text), *at);
            }
            Purpose::Split(it) if !text.is_empty() => return self.split(Arc::clone(it), &text),
            Purpose::Export(it) if !text.is_empty() => return self.export(it.clone(), text.into()),
            Purpose::VaultFolder if !text.is_empty() => {
                return self.turn_vault_on(Some(text.into()));
            }
            Purpose::RestoreTo(it) if !text.is_empty() => {
                return self.restore_to(Arc::clone(it), text);
            }
            Purpose::Palette => return self.run_chosen(),
            _ => return self.answered(),
        };
        self.stage(targets, action, Self::answered);
    }

    fn answered(&mut self) {
        match self.prompt.take().map(|prompt| prompt.purpose) {
            Some(Purpose::Rename { sessions, at }) => {
                self.marks.remove(&sessions[at].key);
                self.ask_title(sessions, at + 1);
            }
            Some(Purpose::Tag(_) | Purpose::Untag(_)) => self.marks.clear(),
            Some(Purpose::Search) => self.note_query(),
            _ => {}
        }
    }

    /// Whether keys typed now might be meant for the next question.
    pub(super) fn is_answer_pending(&self) -> bool {
        use Purpose::{Find, Palette, Search, SearchTrash};
        let stages = |it: &Prompt| !matches!(it.purpose, Search | Find | Palette | SearchTrash);
        self.plan.is_changing() && self.prompt.as_ref().is_some_and(stages)
    }

    pub(super) fn cancel(&mut self) {
        match self.prompt.take().map(|prompt| prompt.purpose) {
            Some(Purpose::Search) => self.set_query(""),
            Some(Purpose::FilterPlan) => self.filter_plan(""),
            Some(Purpose::FilterReview) => self.filter_review(""),
            Some(Purpose::Find) => self.find(""),
            Some(Purpose::SearchTrash) => self.narrow_menu(""),
            Some(Purpose::Export(_)) if self.task().is_some() => self.stop_task(),
            Some(Purpose::Palette) => drop(self.screens.pop()),
            _ => {}
        }
    }
}
