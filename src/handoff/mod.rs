//! Sessions written out: exports, the three parts of a handoff, and the history for another agent.

mod authored;
mod briefing;
mod bundle;
mod carrying;
mod export;
mod files;
mod formats;
mod html;
pub mod json;
mod jsonl;
mod markdown;
pub mod outline;
pub mod places;
mod prompt;
mod router;
mod shaping;
mod written;

use std::path::{Path, PathBuf};

pub use self::authored::Authored;
pub use self::briefing::Briefing;
pub use self::bundle::{Destination, Handoff, Part, hand_off};
pub use self::carrying::carry;
pub use self::export::Export;
pub use self::files::Folder;
pub use self::formats::Format;
pub use self::html::Page;
pub use self::shaping::Shaping;
pub use self::written::{Wanted, Written};
use crate::session::{Result, Session, Transcript};

/// Saves the whole transcript as Markdown in `folder`, durably, under a name that no file has.
pub fn back_up(session: &Session, transcript: &Transcript, folder: &Path) -> Result<PathBuf> {
    let export = Export::new(session, transcript, Shaping { repeats: true, ..Shaping::default() });
    Folder::durable(folder)?.save(&export, Format::Markdown)
}
