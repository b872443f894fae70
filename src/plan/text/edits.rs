//! From the saved lines to what should be staged and unstaged.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

use super::{KEEP, PlanText, Problem, Saved, Subject, VERBS, verb};
use crate::session::{Action, Author, Change, Error, ErrorKind, Key, Order, Result, Session, text};

/// A shorter start of an id may be a word of a title whose id was deleted.
const SHORTEST_START: usize = 8;

/// The sessions as they are once the editor has closed.
pub struct Lookup<'a> {
    pub listed: &'a dyn Fn(&Key) -> Option<Arc<Session>>,
    pub resolve: &'a dyn Fn(&str) -> Result<Arc<Session>>,
}

#[derive(Debug, Default)]
pub struct Edits<'a> {
    /// The plan as the text showed it.
    pub shown: &'a [Change],
    /// In the order in which to stage them.
    pub wanted: Vec<Wanted<'a>>,
    /// The rows that no line stands for any more.
    pub unwanted: Vec<&'a Change>,
    pub problems: Vec<Problem>,
}

#[derive(Debug)]
pub struct Wanted<'a> {
    pub line: usize,
    pub change: Change,
    /// The row without which it makes no sense: a restore, park or fork that got another title.
    pub needs: Option<&'a Change>,
}

struct Line {
    at: usize,
    verb: String,
    /// Empty if the line has none.
    title: String,
}

impl PlanText {
    pub fn edits(&self, saved: &Saved, lookup: &Lookup<'_>) -> Edits<'_> {
        let mut edits = Edits { shown: &self.rows, ..Edits::default() };
        let mut lines: HashMap<Key, Vec<Line>> = HashMap::new();
        for (at, bytes) in saved.rows() {
            match self.parse(at, bytes, lookup) {
                Ok((key, line)) => lines.entry(key).or_default().push(line),
                Err(error) => edits.problems.push(Problem { line: at, error }),
            }
        }
        let mut kept = HashSet::new();
        for (key, lines) in &lines {
            let session = (lookup.listed)(key);
            let added = session.as_deref().map(Subject::of);
            let Some(subject) = self.subjects.get(key).or(added.as_ref()) else { continue };
            let reading = Reading { plan: &self.rows, subject, session: session.as_deref() };
            kept.extend(reading.read(lines, &mut edits));
        }
        let unwanted = self.rows.iter().enumerate().filter(|(at, _)| !kept.contains(at));
        edits.unwanted = unwanted.map(|(_, row)| row).collect();
        edits.wanted.order_by_key(Wanted::turn);
        edits
    }

    fn parse(&self, at: usize, bytes: &[u8], lookup: &Lookup<'_>) -> Result<(Key, Line)> {
        let line = str::from_utf8(bytes)
            .map_err(|_| Error::usage("this line is not UTF-8").hint("save the file as UTF-8"))?;
        let mut words = line.split_whitespace();
        let Some((verb, id)) = words.next().zip(words.next()) else {
            return Err(Error::usage("a line is VERB ID TITLE"));
        };
        let key = match self.keys.get(id) {
            Some(key) => key.clone(),
            None => {
                let no_id = || {
                    Error::not_found(format!("no session has the id {}", text::quoted(id)))
                        .hint("a line is VERB ID TITLE")
                };
                let session = (lookup.resolve)(id).map_err(|error| match error.kind {
                    ErrorKind::NotFound => no_id(),
                    _ => error,
                })?;
                let is_whole = session.ids().any(|own| own.as_str() == id);
                let is_title = session.titles().any(|title| title == id);
                if !is_whole && (is_title || id.len() < SHORTEST_START) {
                    return Err(no_id());
                }
                session.key.clone()
            }
        };
        Ok((key, Line { at, verb: verb.into(), title: words.collect::<Vec<_>>().join(" ") }))
    }
}

impl Wanted<'_> {
    /// A tag takes the place of a delete, but a delete takes tags along, so deletes go last.
    fn turn(&self) -> (bool, usize) {
        (self.change.action == Action::Delete, self.line)
    }
}

/// Reads the lines of one session.
struct Reading<'a, 'b> {
    plan: &'a [Change],
    subject: &'b Subject,
    /// Absent if it is not in the list.
    session: Option<&'b Session>,
}

impl<'a> Reading<'a, '_> {
    /// Returns the positions of the rows that stay as they are.
    fn read(&self, lines: &[Line], edits: &mut Edits<'a>) -> Vec<usize> {
        let (mut kept, mut asked) = (Vec::new(), Vec::new());
        for line in lines {
            let own = || self.subject.rows.iter().copied();
            let is_its = |&at: &usize| self.stands_for(line, &self.plan[at]);
            // A plan that was written by hand may hold one change twice.
            let row = own().filter(is_its).min_by_key(|at| kept.contains(at));
            kept.extend(row);
            asked.push((line, row.is_some()));
        }
        let mut wanted = Vec::new();
        for (line, is_kept) in asked {
            match self.wishes(line, is_kept, &kept) {
                Ok(more) => wanted.extend(more),
                Err(error) => edits.problems.push(Problem { line: line.at, error }),
            }
        }
        wanted.order_by_key(Wanted::turn);
        let mut standing: Vec<Action> =
            kept.iter().map(|&at| self.plan[at].action.clone()).collect();
        for wish in wanted {
            let action = &wish.change.action;
            match standing.iter().find(|other| action.replaces(other)) {
                Some(other) if other == action => {}
                Some(other) => {
                    let (new, old) = (action.name(), other.name());
                    let message = format!("this session's {new} contradicts its {old}");
                    let error = Error::refused(message).hint("leave one of them");
                    edits.problems.push(Problem { line: wish.line, error });
                }
                None => {
                    standing.push(action.clone());
                    edits.wanted.push(wish);
                }
            }
        }
        kept
    }

    fn rows(&self) -> impl Iterator<Item = &'a Change> {
        let plan = self.plan;
        self.subject.rows.iter().map(move |&at| &plan[at])
    }

    fn stands_for(&self, line: &Line, row: &Change) -> bool {
        let sets_title = matches!(row.action, Action::Rename { .. }) || row.action.adds_session();
        line.has_verb_of(row) && (!sets_title || is_same(&line.title, &self.subject.title_for(row)))
    }

    /// What a line asks for beyond the row that it may stand for.
    fn wishes(&self, line: &Line, is_kept: bool, kept: &[usize]) -> Result<Vec<Wanted<'a>>> {
        let wish = |change| Wanted { line: line.at, change, needs: None };
        let is_label = is_same(&line.title, &self.subject.label);
        let was_written = line.title.is_empty()
            || is_label
            || self.rows().any(|row| is_same(&line.title, &self.subject.title_for(row)));
        let mut actions = Vec::new();
        if !is_kept {
            let arrival =
                self.rows().find(|row| row.action.adds_session() && line.has_verb_of(row));
            if let Some(row) = arrival {
                let change = retitled(row, line.required_title()?, is_label);
                return Ok(vec![Wanted { needs: Some(row), ..wish(change) }]);
            }
            // Its own title, as the text showed it, is no new title.
            let is_titled = self.session.is_some_and(|session| session.title.is_some());
            let is_idle = |it: &Action| it.new_title().is_some() && is_label && is_titled;
            actions.extend(line.action()?.filter(|action| !is_idle(action)));
        }
        if !was_written && actions.iter().all(|action| action.new_title().is_none()) {
            actions.push(Action::Rename { new_title: Some(line.title.clone()) });
        }
        actions.into_iter().map(|action| self.change(action, kept).map(wish)).collect()
    }

    /// An amended row keeps its reason and its keeper, and becomes the user's own. Force is never
    /// passed on, as it was given for another action.
    fn change(&self, action: Action, kept: &[usize]) -> Result<Change> {
        let is_restore = matches!(action, Action::Restore { .. });
        if is_restore && self.session.is_none_or(|session| session.vaulted.is_none()) {
            return Err(Error::usage(
                "a restore cannot be added here, but for a session that is only in the vault",
            )
            .hint("`librarian trash restore` brings back a deleted one"));
        }
        let session = self.session.ok_or_else(|| {
            Error::not_found(format!("cannot {} it, as it is not in the list", action.name()))
                .hint("delete this line, or put it back as it was")
        })?;
        let puts_aside = |action: &Action| *action == Action::Archive || action.removes_session();
        let is_amended = |row: &&Change| {
            (puts_aside(&row.action) && puts_aside(&action)) || row.action.name() == action.name()
        };
        let left = self.subject.rows.iter().filter(|at| !kept.contains(at));
        let amended = left.map(|&at| &self.plan[at]).find(is_amended);
        let new = Change::new(session, action);
        let Some(Change { kind, reason, keeper, keeper_id, .. }) = amended.cloned() else {
            return Ok(new);
        };
        Ok(Change { kind, reason, keeper, keeper_id, ..new })
    }
}

impl Line {
    fn has_verb_of(&self, row: &Change) -> bool {
        let (written, (name, tag)) = (verb(&row.action), self.verb_and_tag());
        let tag = tag.map(|tag| format!(":{tag}")).unwrap_or_default();
        is_same(&self.verb, &written) || is_same(&(name + &tag), &written)
    }

    /// The verb may be in any case, and a tag may not.
    fn verb_and_tag(&self) -> (String, Option<&str>) {
        match self.verb.split_once(':') {
            Some((verb, tag)) => (verb.to_lowercase(), Some(tag)),
            None => (self.verb.to_lowercase(), None),
        }
    }

    /// `None` for the verb that does nothing.
    fn action(&self) -> Result<Option<Action>> {
        let (verb, tag) = self.verb_and_tag();
        Ok(Some(match (verb.as_str(), tag) {
            (KEEP, None) => return Ok(None),
            ("rename", None) => Action::Rename { new_title: Some(self.required_title()?.into()) },
            ("archive", None) => Action::Archive,
            ("unarchive", None) => Action::Unarchive,
            ("delete", None) => Action::Delete,
            ("offload", None) => Action::Offload,
            ("restore", None) => Action::Restore { new_title: None },
            ("pin", None) => Action::Pin,
            ("unpin", None) => Action::Unpin,
            ("tag", Some(name)) => Action::Tag { name: name.into() },
            ("untag", Some(name)) => Action::Untag { name: name.into() },
            (verb @ ("park" | "fork" | "move"), None) => {
                return Err(Error::usage(format!("a {verb} cannot be added here"))
                    .hint("`librarian --help` has the command for it"));
            }
            _ => {
                return Err(Error::usage(format!("{} is not a verb", text::quoted(&self.verb)))
                    .hint(format!("use one of: {VERBS}")));
            }
        }))
    }

    fn required_title(&self) -> Result<&str> {
        Some(self.title.as_str())
            .filter(|title| !title.is_empty())
            .ok_or_else(|| Error::usage("a title cannot be empty").hint("write it after the id"))
    }
}

/// A restore, park or fork under another title. `is_own` if that is the session's old one.
fn retitled(row: &Change, title: &str, is_own: bool) -> Change {
    let mut change = Change { author: Author::User, ..row.clone() };
    if let Action::Restore { new_title } = &mut change.action {
        *new_title = (!is_own).then(|| title.into());
    } else {
        (change.title, change.label) = (Some(title.into()), title.into());
    }
    change
}

/// Some editors save accents in another Unicode form.
fn is_same(saved: &str, written: &str) -> bool {
    saved == written || saved.nfc().eq(written.nfc())
}
