//! What the writer for files needs to know of an agent.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{Bundle, Companion, Moving, SharedDatabase};
use crate::session::{Change, Error, Relocation, Result, Session, SessionId, Transcript};
use crate::store::operation::{Creation, Flag};
use crate::store::rewriting::Rewrite;

/// A `file` is a session's own, or a copy of it in the trash.
pub trait Layout {
    /// The file that holds the session, from the store's folder.
    fn main_file(&self, session: &Session) -> PathBuf;

    /// Every other file and folder that the session may own, from the store's folder. One may
    /// be the folder that holds its own file.
    fn side_files(&self, session: &Session) -> Vec<PathBuf>;

    /// Whether this side file is the agent's working state, which it prunes as it goes.
    fn is_scratch(&self, _side_file: &Path) -> bool {
        false
    }

    /// Whether this side file holds a conversation that the agent has set aside.
    fn is_earlier_transcript(&self, _side_file: &Path) -> bool {
        false
    }

    /// Whether the agent replaces what this side file holds in normal use.
    fn is_rewritten(&self, side_file: &Path) -> bool;

    /// Whether this side file is someone's work, of which even an earlier version must come back.
    fn is_authored(&self, _side_file: &Path) -> bool {
        false
    }

    /// Whether the agent goes back by cutting its log short, so that what it cut must stay apart.
    fn rewinds_by_cutting(&self) -> bool {
        false
    }

    /// The file in which the agent keeps typed prompts after a delete.
    fn prompt_history(&self, session: &Session) -> Option<PathBuf>;

    /// The member in which records name their session.
    fn session_member(&self) -> &'static str {
        "sessionId"
    }

    /// The database in which the session also has rows.
    fn shared_database(&self) -> Option<&'static SharedDatabase> {
        None
    }

    /// The side file that holds the title. [`Self::set_title`] is then never called.
    fn companion(&self) -> Option<&'static Companion> {
        None
    }

    /// Its text, without a title, for the new session in `file`.
    fn new_companion(&self, _file: &Path, _id: &SessionId) -> Result<String> {
        Ok(String::new())
    }

    /// A lock that keeps the agent from opening the session, or why it cannot be had.
    fn hold(&self, _id: &SessionId) -> Result<Option<File>> {
        Ok(None)
    }

    fn state(&self, file: &Path) -> Result<State>;

    fn transcript(&self, file: &Path) -> Result<Transcript>;

    /// The lines that make `later` go on from the end of the log `earlier`.
    fn continuation(&self, _earlier: &[u8], later: &[&[u8]]) -> Vec<Vec<u8>> {
        later.iter().map(|line| line.to_vec()).collect()
    }

    fn set_title(&self, file: &Path, id: &SessionId, title: Option<&str>) -> Result<()>;

    /// Refuses if we cannot tell what a record of ours would do to the session's file.
    fn require_known_format(&self, _session: &Session) -> Result<()> {
        Ok(())
    }

    /// Refuses if a new title would now disturb the agent.
    fn require_renamable(&self, _id: &SessionId) -> Result<()> {
        Ok(())
    }

    /// What to say of the flag when it is set, or `None` if the agent has no such flag.
    fn flag_note(&self, flag: Flag) -> Option<&'static str>;

    fn set_archived(&self, file: &Path, archived: bool) -> Result<()>;

    /// Where the file is afterwards, for an agent whose archive is a folder.
    fn place_when(&self, file: &Path, _archived: bool) -> PathBuf {
        file.into()
    }

    /// Follows the setting of a title or a flag, and any crash during it, so it must be safe to repeat.
    fn finish_setting(&self, file: &Path) -> Result<()>;

    /// Whether the agent's sweep would soon take the saved session, unless `renew` came first.
    fn would_expire(&self, _bundle: &Bundle, _trash: &Path) -> Result<bool> {
        Ok(false)
    }

    /// Restarts the clock by which the agent's sweep goes.
    fn renew(&self, _bundle: &mut Bundle, _trash: &Path) -> Result<()> {
        Ok(())
    }

    /// As `StoreWriter::relocation`.
    fn relocation(
        &self,
        moving: &mut Moving,
        session: &Session,
        relocation: Relocation<'_>,
    ) -> Result<Rewrite>;

    /// The file of a new session. `original` finds the session that a fork is made from.
    fn draft(
        &self,
        change: &Change,
        creation: Creation<'_>,
        original: &mut FindOriginal<'_>,
    ) -> Result<Draft>;

    /// Other files that the agent needs to find a new session at `path`: each one's path from the
    /// store's folder, and its bytes. One that is there already is left as it is.
    fn beside_draft(&self, _creation: Creation<'_>, _path: &Path) -> Vec<(PathBuf, Vec<u8>)> {
        Vec::new()
    }
}

pub type FindOriginal<'a> = dyn FnMut(&SessionId) -> Result<Session> + 'a;

/// What can be set in a session.
pub struct State {
    /// The title that a rename replaces, which one that the agent keeps apart is not.
    pub title: Option<String>,
    pub archived: bool,
}

type Fill = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()>>;

/// A new session's file, before it is written.
pub struct Draft {
    /// From the store's folder.
    pub path: PathBuf,
    pub notes: Vec<String>,
    pub fill: Fill,
}

impl Draft {
    /// How many of a transcript's messages a fork at `at` carries.
    pub fn carried(at: Option<usize>, messages: usize) -> Result<usize> {
        match at.unwrap_or(messages) {
            _ if messages == 0 => Err(Error::refused("its original has no messages")),
            carried if (1..=messages).contains(&carried) => Ok(carried),
            at => Err(Error::refused(format!("its original has no message {at}"))
                .hint(format!("choose one from 1 to {messages}"))),
        }
    }
}
