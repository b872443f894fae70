//! Exports and handoffs.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Library, Query, Sort};
use crate::handoff::places::{self, HANDOFFS};
use crate::handoff::{self, Authored, Destination, Export, Folder, Page};
pub use crate::handoff::{Format, Handoff, Part, Shaping, outline};
use crate::session::{Author, Depth, Error, Order, Progress, Result, Session, format, text};
use crate::threads;

const CANDIDATES_SHOWN: usize = 8;

/// What an export came to.
#[derive(Debug, Default)]
pub struct Exported {
    pub files: Vec<PathBuf>,
    pub sessions: usize,
    pub messages: usize,
    /// One for each session that was exported with something missing.
    pub warnings: Vec<String>,
    /// One for each session that could not be read at all.
    pub failures: Vec<Error>,
}

/// By default: all three parts, of the whole transcript, in the usual place.
#[derive(Clone, Debug, Default)]
pub struct HandoffOptions {
    pub only: Option<Part>,
    pub out: Option<PathBuf>,
    pub shaping: Shaping,
}

const FEWEST_FOR_A_THREAD: usize = 100;

pub(super) fn require_work(export: &Export<'_>) -> Result<()> {
    let lacks = match export.transcript.is_acknowledgement() {
        _ if export.messages.is_empty() => "has no messages",
        true => "is parked, with no work",
        false => return Ok(()),
    };
    let message = format!("{} {lacks} to hand off", export.session.key);
    Err(Error::refused(message).hint("name another session"))
}

impl Library {
    pub fn hand_off(&self, session: &Session, options: &HandoffOptions) -> Result<Handoff> {
        let depth = match options.only {
            Some(Part::Transcript) => options.shaping.extras.depth(),
            _ => Depth::Everything,
        };
        let transcript = self.transcript(session, depth)?;
        let session = &self.with_moves(session);
        self.write_handoff(&Export::new(session, &transcript, options.shaping), options)
    }

    /// A handoff with an agent's router. The transcript is always written, as the router cites it.
    pub(super) fn write_authored(
        &self,
        export: &Export<'_>,
        options: &HandoffOptions,
        router: &Authored<'_>,
    ) -> Result<Handoff> {
        let first = HandoffOptions { only: Some(Part::Transcript), ..options.clone() };
        let mut made = self.write_handoff(export, &first)?;
        router.complete(&mut made, export)?;
        made.prompt.take_if(|_| options.only.is_some());
        Ok(made)
    }

    fn write_handoff(&self, export: &Export<'_>, options: &HandoffOptions) -> Result<Handoff> {
        require_work(export)?;
        let session = export.session;
        let chosen = options.out.as_ref().or(self.environment.settings.archive_root.as_ref());
        let chosen = chosen.filter(|_| options.out.is_some() || !self.is_demo());
        let workspace = places::workspace(&self.environment, session);
        // With no workspace, our own folder is the one place that is sure to be private.
        let usual = || workspace.unwrap_or(&self.environment.data).join(HANDOFFS);
        let destination = Destination {
            folder: chosen.map_or_else(usual, |folder| self.environment.expand(folder)),
            needs_ignoring: chosen.is_none(),
        };
        let mut made = handoff::hand_off(export, options.only, &destination, &self.environment)?;
        if made.transcript.is_some() || made.router.is_some() {
            made.notes.extend(self.note_written(&destination.folder));
        }
        if chosen.is_none() && workspace.is_none() && options.only != Some(Part::Prompt) {
            let folder = destination.folder.display();
            made.notes
                .push(format!("the session has no workspace here, so its files are in {folder}"));
        }
        Ok(made)
    }

    /// This terminal's session. If that is unknown, the error lists the latest, this folder's first.
    pub fn session_to_hand_off(&self) -> Result<Arc<Session>> {
        if let Some(session) = self.terminal_session()? {
            return Ok(session);
        }
        let progress = Progress::default();
        let hits = self.find(&Query::default(), Sort::Active, &progress)?.hits;
        let mut latest: Vec<_> = hits.into_iter().map(|hit| hit.session).collect();
        latest.order_by_key(|session| session.cwd.as_ref() != Some(&self.environment.cwd));
        latest.truncate(CANDIDATES_SHOWN);
        let mut message = "this terminal's session is not known".to_owned();
        message.extend((!latest.is_empty()).then_some("; it may be one of these:"));
        for super::Described { session, .. } in self.describe(&latest, &progress)? {
            let age = format::ago(session.last_active, self.now());
            message +=
                &format!("\n  {}  {} ({age})", session.key, text::excerpt(session.label(), 50));
        }
        Err(Error::refused(message).hint("librarian handoff REF"))
    }

    /// A file for each session, but one page for them all in HTML.
    pub fn export_to_folder(
        &self,
        sessions: &[&Session],
        (format, shaping): (Format, Shaping),
        folder: &Path,
        progress: &Progress,
    ) -> Result<Exported> {
        if sessions.is_empty() {
            return Ok(Exported::default());
        }
        let folder = Folder::quick(&self.environment.expand(folder))?;
        let unnoted = self.note_written(&folder.path);
        let mut files = Vec::new();
        if format == Format::Html && sessions.len() > 1 {
            let mut draft = folder.draft()?;
            let mut exported =
                self.export_as_text(sessions, (format, shaping), progress, |part| {
                    draft.write(part)
                })?;
            exported.warnings.extend(unnoted);
            if exported.sessions > 0 {
                draft.check(format, exported.messages)?;
                let stem = self.now().local().format("sessions-%F").to_string();
                files.push(draft.name(&stem, format.extension())?);
            }
            return Ok(Exported { files, ..exported });
        }
        let done = AtomicUsize::new(0);
        let save_part = |part: &[&Session]| {
            let mut files = Vec::new();
            let exported = self.each_export(part, shaping, &progress.unheard(), |export| {
                progress.report("exporting", done.fetch_add(1, Ordering::Relaxed), sessions.len());
                files.push(folder.save(export, format)?);
                Ok(())
            });
            (files, exported)
        };
        let share = sessions.len().div_ceil(threads::cores()).max(FEWEST_FOR_A_THREAD);
        let (mut all, mut failure) = (Exported::default(), None);
        all.warnings.extend(unnoted);
        for (saved, exported) in threads::map(sessions.chunks(share), 1, save_part) {
            files.extend(saved);
            match exported {
                Ok(part) => {
                    all.sessions += part.sessions;
                    all.messages += part.messages;
                    all.warnings.extend(part.warnings);
                    all.failures.extend(part.failures);
                }
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        match failure {
            None => Ok(Exported { files, ..all }),
            Some(error) if files.is_empty() => Err(error),
            Some(error) => {
                let whole = format::count(files.len(), "whole file");
                Err(Error { message: format!("{} (after {whole})", error.message), ..error })
            }
        }
    }

    /// Hands `write` the sessions as one text, a part at a time.
    pub fn export_as_text(
        &self,
        sessions: &[&Session],
        (format, shaping): (Format, Shaping),
        progress: &Progress,
        mut write: impl FnMut(&str) -> Result<()>,
    ) -> Result<Exported> {
        let mut page = (format == Format::Html && sessions.len() > 1).then(Page::default);
        let mut is_first = true;
        let exported = self.each_export(sessions, shaping, progress, |export| {
            if !std::mem::take(&mut is_first) && format == Format::Markdown {
                write("\n")?;
            }
            write(&match &mut page {
                Some(page) => page.add(export, "Sessions"),
                None => export.render(format),
            })
        })?;
        page.filter(|_| exported.sessions > 0).map(|page| write(&page.end())).transpose()?;
        Ok(exported)
    }

    fn each_export(
        &self,
        sessions: &[&Session],
        shaping: Shaping,
        progress: &Progress,
        mut each: impl FnMut(&Export<'_>) -> Result<()>,
    ) -> Result<Exported> {
        let mut exported = Exported::default();
        self.each_transcript(sessions, shaping.extras.depth(), |at, transcript| {
            if progress.is_cancelled() {
                return Err(Error::refused("the export was cancelled"));
            }
            progress.report("exporting", exported.sessions, sessions.len());
            let key = &sessions[at].key;
            match transcript {
                Ok(transcript) => {
                    let export = Export::new(sessions[at], &transcript, shaping);
                    each(&export)?;
                    exported.sessions += 1;
                    exported.messages += export.messages.len();
                    let gaps = Some(export.gaps().join("; ")).filter(|gaps| !gaps.is_empty());
                    exported
                        .warnings
                        .extend(gaps.map(|gaps| format!("{key} is incomplete: {gaps}")));
                }
                Err(error) => {
                    let message = format!("{key} was not exported: {}", error.message);
                    exported.failures.push(Error { message, ..error });
                }
            }
            Ok(())
        })?;
        Ok(exported)
    }

    /// A handoff with this router. Nothing is written unless the router passes its checks.
    pub fn hand_off_with(
        &self,
        session: &Session,
        options: &HandoffOptions,
        router: &str,
        author: &Author,
    ) -> Result<Handoff> {
        let transcript = self.transcript(session, Depth::Everything)?;
        let export = Export::new(session, &transcript, options.shaping);
        let router = Authored::check(router, author, &export).map_err(|faults| {
            Error::refused(format!("nothing was written, as the router has {faults}"))
                .hint("mend it and call again, or leave it out to have one extracted")
        })?;
        self.write_authored(&export, options, &router)
    }
}
