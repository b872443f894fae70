//! Which files a session owns, and how its header is changed.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::facts::Facts;
use super::locator::{self, Chat};
use super::sweep::Sweep;
use super::transcript::Replay;
use super::{CHATS, PROJECTS, carrying, fork, steps};
use crate::session::{
    Change, Depth, Error, MINUTE, Order, Relocation, Result, Session, SessionId, Transcript,
};
use crate::store::files::{self, Bundle, Draft, FindOriginal, Layout, Moving, Root, State};
use crate::store::operation::{Creation, Flag};
use crate::store::rewriting::Rewrite;

pub struct Files<'a>(pub &'a Root);

impl Layout for Files<'_> {
    fn main_file(&self, session: &Session) -> PathBuf {
        locator::file_of(session)
    }

    fn side_files(&self, session: &Session) -> Vec<PathBuf> {
        let chats = locator::chats_of(session);
        let mut paths: Vec<PathBuf> = chats.iter().skip(1).map(Chat::path).collect();
        // Any other id could be the name of a folder that all sessions share.
        let ids = session.ids().chain(&session.sub_agents).filter(|id| files::is_uuid(id.as_str()));
        for id in ids {
            let own = [
                id.to_string(),
                format!("{CHATS}/{id}"),
                format!("tool-outputs/session-{id}"),
                format!("logs/session-{id}.jsonl"),
            ];
            for chat in chats.iter().filter(|chat| !chat.is_crowded) {
                paths.extend(
                    own.iter().map(|own| Path::new(PROJECTS).join(&chat.project).join(own)),
                );
            }
        }
        paths.order();
        paths.dedup();
        paths
    }

    fn is_rewritten(&self, side_file: &Path) -> bool {
        // Plans, task lists and chats in the older format are.
        !side_file.iter().any(|part| part == "tool-outputs")
            && side_file.extension().is_none_or(|it| it != "jsonl")
    }

    fn prompt_history(&self, session: &Session) -> Option<PathBuf> {
        let chat = locator::chats_of(session).into_iter().next().unwrap_or_default();
        Some([PROJECTS, &chat.project, "logs.json"].iter().collect())
    }

    fn state(&self, file: &Path) -> Result<State> {
        Ok(State { title: Facts::of(file)?.title, archived: false })
    }

    fn transcript(&self, file: &Path) -> Result<Transcript> {
        Ok(Replay::read(file, Depth::Said)?.into_transcript().0)
    }

    fn set_title(&self, file: &Path, _id: &SessionId, title: Option<&str>) -> Result<()> {
        set(file, "summary", title.unwrap_or_default())
    }

    fn flag_note(&self, flag: Flag) -> Option<&'static str> {
        match flag {
            Flag::Archived | Flag::Pinned => None,
        }
    }

    fn set_archived(&self, _file: &Path, _archived: bool) -> Result<()> {
        Err(Flag::Archived.not_held())
    }

    fn finish_setting(&self, file: &Path) -> Result<()> {
        files::discard_rewrite(file)
    }

    fn would_expire(&self, bundle: &Bundle, trash: &Path) -> Result<bool> {
        let project = bundle.main().iter().nth(1).unwrap_or_default().to_string_lossy();
        let sweep = Sweep::of(self.0, locator::cwd_of(self.0, &project).as_deref());
        let facts = Facts::of(&bundle.main_copy(trash))?;
        // One with no conversation goes whatever its date.
        Ok(facts.has_conversation && self.0.is_soon(sweep.expiry(&facts, usize::MAX)))
    }

    fn renew(&self, bundle: &mut Bundle, trash: &Path) -> Result<()> {
        // One expired file takes all of the session's with it. Their order of age must hold.
        let is_chat = |path: &&Path| {
            path.parent().is_some_and(|folder| folder.ends_with(CHATS))
                && path.file_name().is_some_and(|name| locator::is_chat(&name.to_string_lossy()))
        };
        let chats: Vec<PathBuf> = bundle.files().filter(is_chat).map(Into::into).collect();
        let mut time = self.0.environment.now();
        for path in chats {
            bundle.amend(&path, trash, |copy| set(copy, "lastUpdated", &time.rfc3339()))?;
            time = time.minus(MINUTE);
        }
        Ok(())
    }

    fn relocation(
        &self,
        moving: &mut Moving,
        session: &Session,
        relocation: Relocation<'_>,
    ) -> Result<Rewrite> {
        super::relocation::describe(self.0, moving, session, &self.side_files(session), relocation)
    }

    fn draft(
        &self,
        change: &Change,
        creation: Creation<'_>,
        original: &mut FindOriginal<'_>,
    ) -> Result<Draft> {
        match creation {
            Creation::Fork { from, at, focus } => {
                fork::draft(self.0, change, &original(from)?, at, focus)
            }
            Creation::Carry(history) => carrying::draft(self.0, change, history),
            Creation::Park { .. } => Err(no_parking()),
        }
    }

    fn beside_draft(&self, creation: Creation<'_>, path: &Path) -> Vec<(PathBuf, Vec<u8>)> {
        match creation {
            Creation::Carry(history) => vec![carrying::mark(self.0, history, path)],
            Creation::Fork { .. } | Creation::Park { .. } => Vec::new(),
        }
    }
}

pub fn no_parking() -> Error {
    Error::refused("Gemini CLI deletes a session that has no messages")
        .hint("park it with another agent")
}

/// Sets one field of the header. The file keeps its time.
fn set(file: &Path, name: &str, value: &str) -> Result<()> {
    let unreadable = |cause| files::unreadable(file, &cause);
    if !steps::is_document(file).map_err(unreadable)? {
        return files::append(file, &[json!({"$set": {name: value}})]);
    }
    files::rewrite(file, |bytes| {
        let mut document: Map<String, Value> = serde_json::from_str(&files::mend(bytes))
            .map_err(|cause| Error::failed(format!("{} is damaged: {cause}", file.display())))?;
        document.insert(name.into(), value.into());
        let mut text = format!("{:#}", Value::from(document));
        // With its time kept, only its size can tell a listing that the file has changed.
        if text.len() == bytes.len() && text.as_bytes() != bytes {
            text.push('\n');
        }
        Ok(text.into_bytes())
    })
}
