//! Changes as the tables of the shell and of the screen show them: in groups, one line each.

use std::collections::{BTreeMap, HashMap};

use super::Row;
use crate::journal::Status;
use crate::session::secrets::hidden;
use crate::session::{Change, Kind, format, text, words};

/// The changes that do one thing for one reason.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangeGroup {
    /// The action's name.
    pub action: String,
    pub why: Why,
    /// Positions in the list that was grouped, in its order. Never empty.
    pub members: Vec<usize>,
}

/// What the changes of a group have in common, beside their action.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Why {
    Kind(Kind),
    Reason(String),
    /// Each has no reason, or one that no other has. A heading for each would double the lines.
    Other,
}

/// One change on one line. Each cell is inert, has no line break, and is not cut.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangeCells {
    pub label: String,
    pub action: String,
    /// The new title or the tag, if it has one.
    pub argument: String,
    /// What the heading leaves out of the reason.
    pub reason: String,
}

/// Words that a change must all have, whole or in part, in any case and with any accents.
#[derive(Clone, Debug, Default)]
pub struct ChangeFilter {
    words: Vec<String>,
}

impl ChangeGroup {
    /// The groups come in the order of a commit, then by action and reason, whatever the order of
    /// the changes.
    pub fn all<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<Self> {
        let changes: Vec<&Change> = changes.into_iter().collect();
        let mut uses: HashMap<(&str, &str), usize> = HashMap::new();
        for change in changes.iter().filter(|change| change.kind.is_none()) {
            if let Some(reason) = &change.reason {
                *uses.entry((change.action.name(), reason)).or_default() += 1;
            }
        }
        let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (at, Change { action, kind, reason, .. }) in changes.iter().enumerate() {
            let why = match (kind, reason) {
                (Some(kind), _) => Why::Kind(*kind),
                (None, Some(it)) if uses[&(action.name(), &**it)] > 1 => Why::Reason(it.clone()),
                (None, _) => Why::Other,
            };
            groups.entry((action.order(), action.name(), why)).or_default().push(at);
        }
        let group =
            |((_, action, why), members)| Self { action: text::one_line(action), why, members };
        groups.into_iter().map(group).collect()
    }

    /// "12 archives · stale".
    pub fn heading(&self) -> String {
        self.why.after(&format::count(self.members.len(), &self.action))
    }

    /// The cells of one of its changes.
    pub fn cells(&self, change: &Change) -> ChangeCells {
        let reason = change.reason.as_deref().and_then(|reason| match &self.why {
            Why::Kind(kind) => Some(kind.rest_of(reason)),
            Why::Reason(_) => None,
            Why::Other => Some(reason),
        });
        ChangeCells {
            label: text::one_line(&change.shown_label()),
            action: self.action.clone(),
            argument: text::one_line(&change.action.argument().unwrap_or_default()),
            reason: text::one_line(&hidden(reason.unwrap_or_default())),
        }
    }
}

impl Why {
    /// A heading that starts with `count`.
    pub fn after(&self, count: &str) -> String {
        match self {
            Self::Kind(kind) => format!("{count} · {}", kind.heading()),
            Self::Reason(reason) => format!("{count} · {}", text::one_line(&hidden(reason))),
            Self::Other => count.into(),
        }
    }
}

impl ChangeFilter {
    pub fn new(typed: &str) -> Self {
        Self { words: typed.split_whitespace().map(Into::into).collect() }
    }

    /// It looks at the label, action, new title, tag, reason, author, agent and id, and at `more`.
    pub fn matches(&self, change: &Change, more: &[&str]) -> bool {
        if self.words.is_empty() {
            return true;
        }
        let (argument, author) = (change.action.argument(), change.author.to_string());
        let always = [
            &change.label,
            change.action.name(),
            &author,
            change.key.store.agent(),
            change.id.as_str(),
        ];
        let perhaps = [argument.as_deref(), change.reason.as_deref(), change.kind.map(Kind::name)];
        let texts = || always.iter().chain(perhaps.iter().flatten()).chain(more).copied();
        let folded = words::fold_all(texts());
        self.words.iter().all(|word| match words::fold(word).as_str() {
            // Signs and emoji fold to nothing.
            "" => texts().any(|text| text.contains(word)),
            word => folded.contains(word),
        })
    }

    /// A row's status counts too, and so does why it was stopped. Its warnings do not, or `delete`
    /// would find each archive of a session that its agent may delete.
    pub fn matches_row(&self, Row { change, status, detail }: &Row) -> bool {
        let is_stopped = matches!(status, Status::Blocked | Status::Failed);
        self.matches(change, &[status.name(), if is_stopped { detail } else { "" }])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::{Action, Session};

    fn change(label: &str, action: Action, kind: Option<Kind>, reason: Option<&str>) -> Change {
        let (label, reason) = (label.into(), reason.map(Into::into));
        Change { label, kind, reason, ..Change::new(&Session::default(), action) }
    }

    #[test]
    fn changes_are_grouped_by_action_and_reason_in_an_order_of_their_own() {
        let mut changes = vec![
            change("a", Action::Archive, None, Some("only mine")),
            change("b", Action::Archive, Some(Kind::Stale), Some("stale: for 90 days")),
            change("c", Action::Archive, None, Some("shipped")),
            change("d", Action::Delete, Some(Kind::Duplicate), Some("duplicate of b")),
            change("e", Action::Archive, None, Some("shipped")),
            change("f", Action::Archive, None, None),
            change("g", Action::Archive, Some(Kind::Stale), Some("stale: for 70 days")),
        ];
        let headings = |changes: &[Change]| -> Vec<String> {
            ChangeGroup::all(changes).iter().map(ChangeGroup::heading).collect()
        };
        let expected =
            ["1 delete · duplicate", "2 archives · stale", "2 archives · shipped", "2 archives"];
        assert_eq!(headings(&changes), expected);
        let groups = ChangeGroup::all(&changes);
        let cells =
            groups.iter().flat_map(|it| it.members.iter().map(|&at| it.cells(&changes[at])));
        let lines: Vec<_> = cells.map(|it| format!("{} {}", it.label, it.reason)).collect();
        assert_eq!(
            lines,
            ["d of b", "b for 90 days", "g for 70 days", "c ", "e ", "a only mine", "f "]
        );
        changes.reverse();
        assert_eq!(headings(&changes), expected);
    }

    #[test]
    fn a_filter_wants_all_of_its_words_in_any_case() {
        let change = change("Café 数据库 🚀", Action::Archive, Some(Kind::OldRun), None);
        let matches = |typed| ChangeFilter::new(typed).matches(&change, &[]);
        assert!(["", "CAFE arch", "据库", "old-run", "🚀"].into_iter().all(matches));
        assert!(!["cafe delete", "库据", "?"].into_iter().any(matches));
    }
}
