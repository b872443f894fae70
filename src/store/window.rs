//! An agent's running process, and which sessions it could have open.
//!
//! Most agents do not say what an idle window has open, so this errs towards "it could".

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::session::{Session, SessionId, Time};

/// It could be holding any session that one of its fields takes in.
#[derive(Clone, Debug, Default)]
pub struct Window {
    pub pid: u32,
    /// They may name a session by its id, its file or its title.
    pub arguments: Vec<String>,
    /// The sessions that its store says it could have open.
    pub ids: HashSet<SessionId>,
    pub picker: Picker,
    /// Its start, if it could be what wrote to a session of any folder since then.
    pub since: Option<Time>,
}

/// The sessions that a window can switch to without leaving a trace, by their folders.
#[derive(Clone, Debug, Default)]
pub enum Picker {
    #[default]
    None,
    In(PathBuf),
    InOrBelow(PathBuf),
    /// Its folder is not known.
    Anywhere,
}

impl Window {
    pub fn could_hold(&self, session: &Session) -> bool {
        session.ids().any(|id| self.ids.contains(id))
            || self.since.is_some_and(|start| session.last_active >= start)
            || self.arguments.iter().any(|argument| names(argument, session))
            || self.picker.offers(session.cwd.as_deref())
    }
}

impl Picker {
    pub fn offers(&self, cwd: Option<&Path>) -> bool {
        // A process's folder has its links resolved, and a recorded one may not.
        let passes = |test: &dyn Fn(&Path) -> bool| {
            cwd.is_none_or(|cwd| test(cwd) || cwd.canonicalize().is_ok_and(|cwd| test(&cwd)))
        };
        match self {
            Self::None => false,
            Self::In(folder) => passes(&|cwd| cwd == folder),
            Self::InOrBelow(folder) => passes(&|cwd| cwd.starts_with(folder)),
            Self::Anywhere => true,
        }
    }
}

fn names(argument: &str, session: &Session) -> bool {
    let flag = argument.split_once('=').filter(|(flag, _)| flag.starts_with('-'));
    let value = flag.map_or(argument, |(_, value)| value);
    let stem = Path::new(value).file_stem().unwrap_or_default();
    session.ids().any(|id| id.as_str() == value || stem == id.as_str())
        || session.titles().any(|title| title == value)
}
