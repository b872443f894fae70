//! A handoff's three parts, and their place among the files of earlier ones.

use std::fs;
use std::path::{Path, PathBuf};

use super::files::{self, Folder, ROUTER, TRANSCRIPT};
use super::router::{Existing, Router};
use super::{Export, Format, prompt};
use crate::disk;
use crate::session::{Environment, Order, Result, format, secrets, text};

/// Only our own files, in case the folder holds others.
const IGNORED: &str = "/.gitignore\n*.transcript.md\n*.router.md\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Transcript,
    Router,
    Prompt,
}

/// The parts that were asked for.
#[derive(Clone, Debug, Default)]
pub struct Handoff {
    pub transcript: Option<PathBuf>,
    pub router: Option<PathBuf>,
    pub prompt: Option<String>,
    /// How many messages the transcript has.
    pub messages: usize,
    /// What the user should hear.
    pub notes: Vec<String>,
}

pub struct Destination {
    pub folder: PathBuf,
    /// The user did not choose it, and it may be in a repository.
    pub needs_ignoring: bool,
}

impl Destination {
    fn open(&self) -> Result<Folder> {
        let folder = Folder::durable(&self.folder)?;
        let ignore = self.folder.join(".gitignore");
        if self.needs_ignoring && ignore.symlink_metadata().is_err() {
            // Another librarian may have just made it.
            disk::create(&ignore, IGNORED.as_bytes())
                .or_else(|e| ignore.exists().then_some(()).ok_or(e))?;
        }
        Ok(folder)
    }

    /// The files of one kind that may be this session's, newest first.
    fn earlier(&self, export: &Export<'_>, kind: &str) -> Vec<(PathBuf, fs::Metadata)> {
        let id = files::id_part(export.session);
        let named = fs::read_dir(&self.folder).into_iter().flatten().flatten().filter(|entry| {
            entry
                .file_name()
                .to_str()
                .is_some_and(|name| name.starts_with(&id) && name.ends_with(kind))
        });
        let found = named.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?)));
        let mut found: Vec<_> = found.filter(|(_, about)| about.is_file()).collect();
        found.order_by_key(|(_, about)| std::cmp::Reverse(about.modified().ok()));
        found
    }
}

pub fn hand_off(
    export: &Export<'_>,
    only: Option<Part>,
    destination: &Destination,
    environment: &Environment,
) -> Result<Handoff> {
    let wants = |part| only.is_none_or(|only| only == part);
    let stem = files::stem(export.session);
    let mut handoff = Handoff { messages: export.messages.len(), ..Handoff::default() };
    handoff
        .notes
        .extend(export.gaps().iter().map(|gap| format!("the transcript is incomplete: {gap}")));

    // A transcript is never replaced: it may hold turns that the agent has since dropped.
    let page = export.render(Format::Markdown);
    let is_same = |(path, about): &(PathBuf, fs::Metadata)| {
        about.len() == page.len() as u64
            && crate::disk::read(path).is_ok_and(|saved| saved == page.as_bytes())
    };
    let mut transcript =
        destination.earlier(export, TRANSCRIPT).into_iter().find(is_same).map(|(path, _)| path);
    if wants(Part::Transcript) {
        if transcript.is_none() {
            let folder = destination.open()?;
            let mut draft = folder.draft()?;
            draft.write(&page)?;
            draft.check(Format::Markdown, export.messages.len())?;
            transcript = Some(draft.name(&stem, TRANSCRIPT)?);
        }
        handoff.transcript.clone_from(&transcript);
        let exposed = if export.shaping.redact { 0 } else { secrets::find(&page).len() };
        handoff.notes.extend((exposed > 0).then(|| {
            let exposed = format::count(exposed, "possible credential");
            format!("the transcript is word for word, and holds {exposed}; --redact masks them")
        }));
    }
    if only == Some(Part::Transcript) {
        return Ok(handoff);
    }

    let reference = text::one_line(&export.session.key.to_string());
    let source = match &transcript {
        Some(path) => format!("`{}`", text::one_line(&path.to_string_lossy())),
        None => prompt::show(&reference),
    };
    let router = Router::extract(export, &source, page.len(), environment);
    let existing = destination.earlier(export, ROUTER).into_iter().find_map(|(path, _)| {
        Existing::read(&crate::disk::read(&path).ok()?, &reference).map(|existing| (path, existing))
    });
    if wants(Part::Router) {
        let page = router.render(existing.as_ref().map(|(_, existing)| existing));
        let folder = destination.open()?;
        handoff.router = Some(match &existing {
            Some((path, Existing { is_ours: true, .. })) => {
                disk::replace(path, page.as_bytes())?;
                path.clone()
            }
            _ => {
                handoff.notes.extend(existing.as_ref().map(|(path, _)| {
                    format!(
                        "{} was edited outside its notes, so it is left as it is",
                        path.display()
                    )
                }));
                let mut draft = folder.draft()?;
                draft.write(&page)?;
                draft.name(&stem, ROUTER)?
            }
        });
    }
    if wants(Part::Prompt) {
        let fresh = handoff.router.as_deref().map(|path| (path, "the router"));
        let old =
            existing.as_ref().map(|(path, _)| (&**path, "an earlier router, which may be behind"));
        let raw = transcript
            .as_deref()
            .map(|path| (path, "the transcript; check citations in it as needed"));
        let reading: Vec<(&Path, &str)> = fresh.or(old).into_iter().chain(raw).collect();
        let workspace = export.session.cwd.as_deref().filter(|folder| folder.is_absolute());
        handoff.prompt = Some(prompt::render(&router, workspace, &reading));
    }
    Ok(handoff)
}
