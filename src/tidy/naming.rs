//! Whether a session has a real title, and who chose it.

use super::vocabulary;
use crate::session::{Session, TitleOrigin};

/// In rising order of how likely it is that the user chose the title.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    Lacking,
    Automatic,
    /// The store does not say who wrote it, so the user may have.
    Unknown,
    Chosen,
}

pub fn naming(session: &Session) -> Naming {
    let Some(title) = &session.title else { return Naming::Lacking };
    match session.title_origin {
        TitleOrigin::User => Naming::Chosen,
        _ if vocabulary::is_placeholder(title) => Naming::Lacking,
        TitleOrigin::Automatic if vocabulary::is_vague(title) => Naming::Lacking,
        TitleOrigin::Unknown if session.job.is_none() => Naming::Unknown,
        _ => Naming::Automatic,
    }
}
