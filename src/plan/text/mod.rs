//! The plan as text to edit: a line for each change, `VERB ID TITLE`.
//!
//! A line only points at its row, and is compared with what was written for it. So a row whose
//! line is left alone is never rebuilt from the text, and loses nothing that the text leaves out.

mod edits;
mod saved;

use std::collections::HashMap;
use std::sync::Arc;

pub use edits::{Edits, Lookup, Wanted};
pub use saved::{Problem, Saved};

use super::{ChangeGroup, short_ids};
use crate::session::secrets::hidden;
use crate::session::{Action, Change, Key, Relocation, Session, text};

/// The verb that does nothing.
const KEEP: &str = "keep";
const VERBS: &str =
    "keep rename archive unarchive delete offload restore pin unpin tag:NAME untag:NAME";
/// Of a label that is not a title, and so may be a whole prompt.
const LONGEST_LABEL: usize = 100;

// Editors obey modelines in the first and last five lines, so no title may stand there.
const ABOVE: &str = "\
#
# Change a verb or a title, or delete a line to unstage it. `keep` does nothing.
# Saving stages your edits, and commits nothing.
# To give up, empty the whole file, comments too, or quit with an error (:cq).
";
const BELOW: &str = "
# A title is the rest of its line as it stands, with any quotes or #.
# Editing it stages a rename, with any verb but `delete`.
# Copy a line to make two changes to one session. Any session's id will do.
# The order of the lines does not matter.
# Deleting every line but the comments unstages all that was shown here.
";

/// What was written, and what each line stood for.
pub struct PlanText {
    pub text: String,
    subjects: HashMap<Key, Subject>,
    keys: HashMap<String, Key>,
    /// The plan as it was.
    rows: Vec<Change>,
}

/// A session that has lines.
struct Subject {
    /// As it was written.
    label: String,
    /// Positions in the plan.
    rows: Vec<usize>,
}

impl PlanText {
    /// Each of `others` that has no row gets a line that does nothing.
    pub fn new(
        rows: Vec<Change>,
        others: &[Arc<Session>],
        listed: impl Fn(&Key) -> Option<Arc<Session>>,
    ) -> Self {
        let (mut subjects, mut named) = (HashMap::new(), Vec::new());
        for (at, row) in rows.iter().enumerate() {
            let subject = subjects.entry(row.key.clone()).or_insert_with(|| {
                named.push((&row.key, &row.id));
                let session = listed(&row.key).filter(|it| it.label() != it.id.as_str());
                let label = match &session {
                    Some(session) => label(session.title.as_deref(), session.label()),
                    None => label(row.title.as_deref(), &row.label),
                };
                Subject { label, rows: Vec::new() }
            });
            subject.rows.push(at);
        }
        let staged = named.len();
        for session in others {
            subjects.entry(session.key.clone()).or_insert_with(|| {
                named.push((&session.key, &session.id));
                Subject::of(session)
            });
        }
        let (mut keys, mut ids) = (HashMap::new(), HashMap::new());
        for (&(key, _), id) in named.iter().zip(short_ids(&named)) {
            let mut id = word(&id);
            while keys.contains_key(&id) {
                id.push('~');
            }
            keys.insert(id.clone(), key.clone());
            ids.insert(key, id);
        }

        let mut text = format!(
            "# The plan. Each line is VERB ID TITLE, and the verbs are\n#   {VERBS}\n{ABOVE}"
        );
        let line = |verb: &str, key: &Key, title: &str| {
            format!("{}\n", format!("{verb:7} {}  {title}", ids[key]).trim_end())
        };
        for group in ChangeGroup::all(&rows) {
            text += &format!("\n# {}\n", group.heading());
            for row in group.members.iter().map(|&at| &rows[at]) {
                let subject = &subjects[&row.key];
                let title = subject.title_for(row);
                if title != subject.label {
                    text += &format!("# was: {}\n", subject.label);
                }
                if let Some(Relocation { from, to }) = row.action.relocation() {
                    let way = format!("from {} to {}", from.display(), to.display());
                    text += &format!("# {}\n", text::one_line(&way));
                }
                text += &line(&verb(&row.action), &row.key, &title);
            }
        }
        if named.len() > staged {
            text += "\n# Not in the plan\n";
        }
        for (key, _) in &named[staged..] {
            text += &line(KEEP, key, &subjects[key].label);
        }
        Self { text: text + BELOW, subjects, keys, rows }
    }
}

impl Subject {
    fn of(session: &Session) -> Self {
        Self { label: label(session.title.as_deref(), session.label()), rows: Vec::new() }
    }

    /// The title on a row's line: the one that the session will have.
    fn title_for(&self, row: &Change) -> String {
        match row.action.new_title() {
            Some(title) => text::one_line(&hidden(title)),
            None if matches!(row.action, Action::Rename { .. }) => String::new(),
            None => self.label.clone(),
        }
    }
}

fn label(title: Option<&str>, otherwise: &str) -> String {
    title.map_or_else(
        || text::excerpt(&hidden(otherwise), LONGEST_LABEL),
        |it| text::one_line(&hidden(it)),
    )
}

fn verb(action: &Action) -> String {
    match action.tag() {
        Some(name) => format!("{}:{}", action.name(), word(name)),
        // A later release's action may have any name, even that of a verb here.
        None if action.require_known().is_err() => format!("?{}", word(action.name())),
        None => action.name().into(),
    }
}

/// Ids and tags can hold anything, and must stay one word of their line.
fn word(any: &str) -> String {
    let word = text::inert(any).replace(char::is_whitespace, "_");
    if word.is_empty() { "_".into() } else { word }
}

#[cfg(test)]
mod tests;
