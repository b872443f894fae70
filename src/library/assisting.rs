//! Connecting agents, asking them, and what they may do in turn.

mod asking;
mod connecting;
mod files;
mod hook;

pub use self::connecting::Parts;
pub(super) use self::connecting::agent_named;
use super::{Library, Report, Selection, Status};
use crate::session::{Action, Author, Change, Error, Progress, Result, Session, text};

impl Library {
    /// The library as it would be opened now.
    pub fn reopened(&self) -> Result<Self> {
        let (environment, options) = self.given.clone();
        Self::open(environment, options)
    }

    /// Whether both have the same stores and settings.
    pub fn is_set_up_like(&self, other: &Self) -> bool {
        let stores = |library: &Self| -> Vec<_> {
            library.stores.iter().map(|store| (store.path().to_owned(), store.access())).collect()
        };
        stores(self) == stores(other) && self.environment.settings == other.environment.settings
    }

    /// Commits one rename round the plan.
    pub fn rename_now(&self, session: &Session, title: &str, author: &Author) -> Result<Report> {
        let action = Action::Rename { new_title: Some(title.into()) };
        let change = Change { author: author.clone(), ..Change::new(session, action) };
        let (report, _) = self.commit_now(vec![change], Selection::Named, &Progress::default())?;
        match report.rows.iter().find(|row| row.status != Status::Applied) {
            Some(row) => Err(Error::refused(format!(
                "cannot rename {}: {}",
                text::quoted(session.label()),
                row.detail
            ))),
            None => Ok(report),
        }
    }
}
