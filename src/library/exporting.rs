//! Exports and handoffs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Library, Query, Sort};
use crate::handoff::{Export, Folder, Page};
pub use crate::handoff::{Format, Shaping};
use crate::session::{Depth, Error, Progress, Result, Session, format};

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

impl Library {
    /// The strict matches. Nothing is changed, so the index is filled only if the query needs it.
    pub fn select_to_export(
        &self,
        query: &Query,
        progress: &Progress,
    ) -> Result<Vec<Arc<Session>>> {
        if query.needs_index() {
            return self.select(query, progress);
        }
        let results = self.find(&query.whole_words(), Sort::Active, progress)?;
        Ok(results.hits.into_iter().map(|hit| hit.session).collect())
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
        let mut files = Vec::new();
        if format == Format::Html && sessions.len() > 1 {
            let mut draft = folder.draft()?;
            let exported = self
                .export_as_text(sessions, (format, shaping), progress, |part| draft.write(part))?;
            if exported.sessions > 0 {
                draft.check(format, exported.messages)?;
                let stem = self.now().local().format("sessions-%F").to_string();
                files.push(draft.name(&stem, format.extension())?);
            }
            return Ok(Exported { files, ..exported });
        }
        let exported = self.each_export(sessions, shaping, progress, |export| {
            files.push(folder.save(export, format)?);
            Ok(())
        });
        match exported {
            Ok(exported) => Ok(Exported { files, ..exported }),
            Err(error) if files.is_empty() => Err(error),
            Err(error) => {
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
        self.each_transcript(sessions, Depth::Said, |at, transcript| {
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
}
