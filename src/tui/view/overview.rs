//! The lines that open the preview: when and where a session ran, what it was for, and what came
//! of it.

use ratatui::style::Style;

use crate::session::{GitCommit, Session, Work, format, text};
use crate::tui::app::{App, Badge, Content};
use crate::tui::keys::Command;
use crate::tui::layout::{Rich, TextRow};

/// The width of the names, such as "Outcome", with their gap.
const NAME_WIDTH: usize = 9;

pub struct Overview<'a> {
    pub app: &'a App,
    pub width: usize,
    /// Whether there is room for the lesser facts, and for a second row of the others.
    pub is_tall: bool,
}

impl Overview<'_> {
    /// What the listing knows, and so can be shown at once.
    pub fn facts(&self, session: &Session) -> Vec<TextRow> {
        let (app, theme) = (self.app, &self.app.theme);
        let agent = session.key.store.agent();
        let known = |fact: Option<&str>, style| fact.map(|fact| (fact.to_owned(), style));
        let project = session.project.as_ref().map(|project| project.name.as_str());
        let mut facts = vec![
            known(Some(agent), theme.agent(agent).patch(theme.strong)),
            Some((format::moment(session.last_active), theme.plain)),
            known(project.or(Some(session.whereabouts())), theme.strong),
            known(session.branch.as_deref(), theme.accent),
            known(session.model.as_deref(), theme.dim),
            session
                .messages()
                .filter(|_| self.is_tall)
                .map(|count| (format::count(count, "message"), theme.dim)),
        ];
        // The expiry has a line of its own.
        let badges = app.badges(session, app.jobs.library.now()).into_iter();
        facts.extend(
            badges.filter(|&badge| badge != Badge::Expiring).map(|badge| {
                Some((format!("{} {}", badge.sign(), badge.name()), badge.style(theme)))
            }),
        );
        facts.extend(session.tags.iter().map(|tag| Some((format!("#{tag}"), theme.accent))));
        let mut rows = self.flow(facts.into_iter().flatten(), if self.is_tall { 4 } else { 3 });

        if let Some(vaulted) = &session.vaulted {
            let from = format!("from {}; resuming restores it", vaulted.machine);
            rows.extend(
                self.named("Vault", &Rich::new(&text::excerpt(&from, self.room()), theme.accent)),
            );
        }
        if let Some(open_in) = &session.open_in {
            let mut place = Rich::new(&text::excerpt(&open_in.place(), self.room()), theme.good);
            if let Some(activity) = open_in.activity {
                place = place.and(" · ", theme.dim).and(activity.name(), theme.activity(activity));
            }
            rows.extend(self.named("Open in", &place));
        }
        if self.is_tall {
            // A worktree or a subfolder says more than its project does.
            let root = session.project.as_ref().map(|project| project.root.as_str());
            let folder = session.cwd.as_ref().filter(|cwd| cwd.to_str() != root);
            let folder = folder.map(|cwd| app.jobs.library.environment().abbreviate(cwd));
            let folder = folder.map(|path| text::clip_path(&path, self.room()));
            rows.extend(
                folder.iter().flat_map(|it| self.named("Folder", &Rich::new(it, theme.dim))),
            );
        }
        rows.extend(self.expiry(session).iter().flat_map(|it| it.wrap(self.width)).take(2));
        rows
    }

    /// What reading the session told.
    pub fn findings(&self, content: &Content) -> Vec<TextRow> {
        let (theme, conversation) = (&self.app.theme, content.pager.document());
        let (most, room) = (if self.is_tall { 2 } else { 1 }, self.room());
        let mut rows = Vec::new();
        if let Some(parent) = content.parent.as_ref().filter(|_| self.is_tall) {
            rows.extend(self.named("From", &Rich::new(&text::excerpt(parent, room), theme.plain)));
        }
        for (name, line) in [("Goal", &content.summary.goal), ("Outcome", &content.summary.outcome)]
        {
            let Some(line) = line else { continue };
            // Wrapping wastes a little of each row, so the text is shortened until it fits.
            let mut laid_out = (room..=room * most).rev().map(|columns| {
                let line = Rich::new(&text::excerpt(line, columns), theme.plain);
                self.named(
                    name,
                    &line.highlight(|it| conversation.finder.ranges(it), theme.matched),
                )
            });
            rows.extend(laid_out.find(|rows| rows.len() <= most).unwrap_or_default());
        }

        let transcript = &conversation.passages.transcript;
        let is_whole = transcript.earlier_messages == 0 && transcript.warnings.is_empty();
        let counted = |count: usize| format!("{count}{}", if is_whole { "" } else { "+" });
        let Work { files_changed, commits, .. } = &content.work;
        if !files_changed.is_empty() {
            let names = files_changed.iter().filter_map(|path| path.rsplit(['/', '\\']).next());
            let files = if files_changed.len() == 1 && is_whole { "file" } else { "files" };
            let names = names.take(room).collect::<Vec<_>>().join(", ");
            rows.extend(self.tally(
                "Changed",
                &format!("{} {files}", counted(files_changed.len())),
                &names,
            ));
        }
        if let Some(GitCommit { hash, subject }) = commits.last() {
            let hash = hash.iter().flat_map(|hash| hash.chars().take(7).chain([' ']));
            let last = if commits.len() > 1 { "last: " } else { "" };
            let about = format!("{last}{}{subject}", hash.collect::<String>());
            rows.extend(self.tally("Commits", &counted(commits.len()), &about));
        }
        rows
    }

    /// Beside a name.
    fn room(&self) -> usize {
        self.width.saturating_sub(NAME_WIDTH)
    }

    fn named(&self, name: &str, value: &Rich) -> Vec<TextRow> {
        value.hang(&Rich::new(&format!("{name:NAME_WIDTH$}"), self.app.theme.section), self.width)
    }

    /// One row: a count, and as much of what was counted as fits.
    fn tally(&self, name: &str, count: &str, about: &str) -> Option<TextRow> {
        let theme = &self.app.theme;
        let value = Rich::new(count, theme.good.patch(theme.strong)).and(" · ", theme.dim);
        let about = text::excerpt(about, self.room().saturating_sub(value.width()));
        self.named(name, &value.and(&about, theme.plain)).into_iter().next()
    }

    /// Facts with dots between them, none of which is broken across rows.
    fn flow(&self, facts: impl Iterator<Item = (String, Style)>, most: usize) -> Vec<TextRow> {
        let mut lines: Vec<Rich> = Vec::new();
        for (fact, style) in facts.filter(|(fact, _)| !fact.is_empty()) {
            let fact = text::excerpt(&fact, self.width);
            match lines.last_mut().filter(|it| it.width() + 3 + text::width(&fact) <= self.width) {
                Some(line) => line.append(&Rich::new(" · ", self.app.theme.dim).and(&fact, style)),
                None => lines.push(Rich::new(&fact, style)),
            }
        }
        lines.iter().flat_map(|line| line.wrap(self.width)).take(most).collect()
    }

    fn expiry(&self, session: &Session) -> Option<Rich> {
        let (app, now) = (self.app, self.app.jobs.library.now());
        let when = match session.expires_at.filter(|_| session.is_expiring(now))? {
            at if at <= now => "at any time".to_owned(),
            at => format!("from {}", format::moment(at)),
        };
        let (remedy, style) = match session.pinned {
            true => ("the pin keeps a copy".to_owned(), app.theme.dim),
            false if !app.is_at_risk(session) => ("the vault keeps it".to_owned(), app.theme.dim),
            false => {
                (format!("a pin ({}) keeps it", app.keymap.label(Command::Pin)), app.theme.warning)
            }
        };
        Some(Rich::new(&format!("Its agent may delete it {when}; {remedy}"), style))
    }
}
