//! Folds the runs of a scheduled job into one row, in the list and in the plan.

use std::collections::{HashMap, HashSet};
use std::slice;

use crate::session::Session;

/// Fewer runs are listed one by one.
const SMALLEST: usize = 3;

/// Its numbers are places among the items that were folded.
pub enum Line {
    Single(usize),
    Group(Box<Group>),
    /// Below its open group.
    Member(usize),
}

pub struct Group {
    id: String,
    pub members: Vec<usize>,
    pub is_open: bool,
}

#[derive(Default)]
pub struct Groups {
    pub lines: Vec<Line>,
    open: HashSet<String>,
}

impl Line {
    pub fn members(&self) -> &[usize] {
        match self {
            Self::Single(at) | Self::Member(at) => slice::from_ref(at),
            Self::Group(group) => &group.members,
        }
    }

    /// The item that stands for it.
    pub fn first(&self) -> usize {
        self.members()[0]
    }

    pub fn group(&self) -> Option<&Group> {
        match self {
            Self::Group(group) => Some(group),
            _ => None,
        }
    }
}

impl Group {
    /// "+ 30 runs", or with a minus while they are listed below it.
    pub fn heading(&self) -> String {
        format!("{} {} runs", if self.is_open { '−' } else { '+' }, self.members.len())
    }
}

/// What a run has in common with the other runs of its job.
pub fn job_of(session: &Session) -> Option<String> {
    session.job.as_ref().map(|job| format!("{} {job}", session.key.store))
}

/// A run's title, less the date that tells it from the others.
pub fn job_name(label: &str) -> &str {
    label.rsplit_once(" · ").map_or(label, |(name, _)| name)
}

impl Groups {
    /// `ids` names each item's group, which then stands where its first member would.
    pub(super) fn fold(&mut self, ids: impl Iterator<Item = Option<String>>) {
        let ids: Vec<_> = ids.collect();
        let mut groups: HashMap<&String, Vec<usize>> = HashMap::new();
        for (at, id) in ids.iter().enumerate().filter_map(|(at, id)| Some((at, id.as_ref()?))) {
            groups.entry(id).or_default().push(at);
        }
        self.lines.clear();
        for (at, id) in ids.iter().enumerate() {
            match id.as_ref().map(|id| (id, &groups[id])).filter(|(_, all)| all.len() >= SMALLEST) {
                None => self.lines.push(Line::Single(at)),
                Some((id, members)) if members[0] == at => {
                    let is_open = self.open.contains(id);
                    let group = Group { id: id.clone(), members: members.clone(), is_open };
                    self.lines.push(Line::Group(Box::new(group)));
                    self.lines
                        .extend(members.iter().filter(|_| is_open).map(|&at| Line::Member(at)));
                }
                Some(_) => {}
            }
        }
    }

    /// The item's own line, unless it has none or its group's is wanted.
    pub(super) fn line_of(&self, item: usize, wants_group: bool) -> Option<usize> {
        let holds = |line: &Line| line.members().contains(&item);
        if wants_group {
            self.lines.iter().position(holds)
        } else {
            self.lines.iter().rposition(holds)
        }
    }

    /// Opens or closes the group of a line, and gives the group's own line. Folding shows the change.
    pub(super) fn toggle(&mut self, line: usize) -> Option<usize> {
        let at = self.line_of(self.lines.get(line)?.first(), true)?;
        let id = &self.lines[at].group()?.id;
        if !self.open.remove(id) {
            self.open.insert(id.clone());
        }
        Some(at)
    }
}
