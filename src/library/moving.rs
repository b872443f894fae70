//! Following a folder that has moved: which sessions go, where to, and what else names the folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{DryRun, Library, Report, Selection, Staged, Status};
use crate::project::{self, Absences, Learnt, Orphan, relocated};
use crate::session::{
    Action, Author, Change, Depth, Error, ErrorKind, FolderMap, Order, Relocation, Repository,
    Result, Session, format, is_of_windows,
};
use crate::store::{Access, Request, Store};

/// A move as it was asked for.
#[derive(Clone, Debug)]
pub struct Move {
    pub from: PathBuf,
    pub to: PathBuf,
    pub author: Author,
    pub reason: Option<String>,
    /// Take sessions that are perhaps open.
    pub force: bool,
}

/// What can be offered for a session whose folder is gone.
pub struct Stranded {
    /// The folder that moved, as far as can be told.
    pub from: PathBuf,
    /// Where it clearly is now, and a phrase that says why.
    pub found: Option<(PathBuf, String)>,
}

impl Move {
    /// The user's own, with no reason given.
    pub fn new(from: impl Into<PathBuf>, to: impl Into<PathBuf>) -> Self {
        let (from, to) = (from.into(), to.into());
        Self { from, to, author: Author::User, reason: None, force: false }
    }
}

impl Stranded {
    /// What to try, in the shell.
    pub fn advice(&self) -> String {
        let command = |to: &Path| Relocation { from: &self.from, to }.command();
        match &self.found {
            Some((to, why)) => {
                format!("follow it with `{}`, as {why}", command(to))
            }
            None => format!("if it has moved, follow it with `{}`", command("NEW".as_ref())),
        }
    }
}

impl Library {
    /// Stages a row for each session of the folder and below it. With it come warnings.
    pub fn stage_move(&self, asked: &Move) -> Result<(Staged, Vec<String>)> {
        let (changes, warnings) = self.moves(asked)?;
        Ok((self.stage(changes, Selection::Bulk)?, warnings))
    }

    /// The dry run of the same rows, without staging them.
    pub fn move_dry_run(&self, asked: &Move) -> Result<DryRun> {
        let (planner, (mut changes, _)) = (self.planner(), self.moves(asked)?);
        changes.retain(|change| planner.vet(change.clone()).is_ok());
        planner.dry_run_of(changes)
    }

    fn moves(&self, asked: &Move) -> Result<(Vec<Change>, Vec<String>)> {
        let to = self.destination(&asked.to)?;
        let view = self.view()?;
        let mut forms = match is_of_windows(&asked.from) {
            true => vec![asked.from.clone()],
            false => forms_of(&self.environment.expand(&asked.from)),
        };
        forms.retain(|from| *from != to);
        let Some(first) = forms.first() else {
            return Err(Error::refused(format!("{} is the folder that they are in", to.display()))
                .hint("name the old folder first, and then the new one"));
        };
        let change = |session: &Session, from: &PathBuf| Change {
            author: asked.author.clone(),
            reason: asked.reason.clone(),
            force: asked.force,
            ..Change::new(session, Action::Move { from: from.clone(), to: to.clone() })
        };
        let origin = |session: &Session| {
            let cwd = session.cwd.as_ref()?;
            // A folder may have been moved into one below it, which has sessions of its own.
            let has_arrived = |from: &Path| to.starts_with(from) && cwd.starts_with(&to);
            let is_below = |from| Relocation { from, to: &to }.place(cwd).is_some();
            forms.iter().find(|from| is_below(from) && !has_arrived(from))
        };
        let (own, others): (Vec<_>, Vec<_>) =
            view.sessions.iter().partition(|it| origin(it).is_some());
        let mut changes: Vec<_> =
            own.iter().filter_map(|it| Some(change(it, origin(it)?))).collect();
        for store in self.stores.iter().filter(|store| store.access() == Access::Current) {
            // Only its store can tell that a session belongs there if its folder is not listed, or
            // if it is the store itself that has moved.
            let has_moved = store.path().canonicalize().is_ok_and(|path| path.starts_with(&to));
            let is_unsure = |it: &&Arc<Session>| {
                it.key.store == *store.id()
                    && it.vaulted.is_none()
                    && (has_moved || it.cwd.is_none())
            };
            let unsure = others.iter().copied().filter(is_unsure);
            let rows = unsure.flat_map(|it| forms.iter().map(move |from| (&**it, from)));
            changes
                .extend(claimed(&**store, rows.map(|(it, from)| (it, change(it, from))).collect()));
        }
        if changes.is_empty() {
            return Err(Error::not_found(format!("no session belongs to {}", first.display()))
                .hint("the search `is:orphan` finds the sessions whose folder is gone"));
        }
        let mut warnings = Vec::new();
        let trashed = self.journal.trashed()?;
        let staying =
            trashed.iter().filter(|copy| !copy.restored && origin(&copy.session).is_some());
        if let count @ 1.. = staying.map(|copy| &copy.session.key).collect::<HashSet<_>>().len() {
            let sessions = format::count(count, "session");
            warnings
                .push(format!("left behind: {sessions} in the trash; move again after a restore"));
        }
        Ok((changes, warnings))
    }

    /// With its links followed, as the agents record a folder.
    fn destination(&self, typed: &Path) -> Result<PathBuf> {
        let to = self.environment.expand(typed);
        let refuse = |why: &str, hint: &str| {
            Err(Error::refused(format!("{} {why}", to.display())).hint(hint))
        };
        match to.canonicalize() {
            Ok(real) if !real.is_dir() => refuse("is not a folder", "name the folder's new place"),
            Ok(real) if real.to_str().is_none() => {
                refuse("has a name that is not UTF-8, which no agent records", "rename it")
            }
            Ok(real) => Ok(real),
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => refuse(
                "does not exist",
                "move the folder itself first, as only its sessions follow",
            ),
            Err(cause) => Err(Error::file("find", &to, &cause)),
        }
    }

    /// `None` unless the session's folder is surely gone. It may read the transcript, so it is not
    /// for the screen's own thread.
    pub fn stranded(&self, session: &Session) -> Option<Stranded> {
        let absences = Absences::default();
        let cwd = session.cwd.as_deref().filter(|it| !self.is_demo() && absences.is_gone(it))?;
        // Other sessions of that folder have been moved already.
        let moves = self.journal.moves(None).unwrap_or_default();
        let is_way = |it: &&FolderMap| it.apply(cwd).is_some_and(|new| new.is_dir());
        if let Some(known) = moves.iter().rfind(is_way) {
            let found = Some((known.to.clone(), "other sessions were moved there".into()));
            return Some(Stranded { from: known.from.clone(), found });
        }
        let calls =
            self.transcript(session, Depth::Said).map(|it| it.tool_calls).unwrap_or_default();
        let mut seen = HashSet::new();
        let files = calls.iter().flat_map(|call| &call.paths).filter(|path| seen.insert(*path));
        let files: Vec<PathBuf> = files.map(|path| cwd.join(path)).collect();
        let learnt = Learnt::load(&self.environment.data);
        let remote = match &session.repository {
            Some(Repository::Remote(remote)) => Some(remote),
            Some(Repository::Root(_)) | None => learnt.remote_of(cwd),
        };
        let view = self.view().ok();
        let others = view.iter().flat_map(|view| &view.sessions);
        let mut used: Vec<_> =
            others.filter_map(|it| Some((it.cwd.as_deref()?, it.started_at))).collect();
        used.order();
        used.dedup_by_key(|(folder, _)| *folder);
        used.retain(|(folder, _)| absences.is_there(folder));
        let orphan = Orphan { cwd, remote, files: &files, last_active: session.last_active };
        Some(match project::guess(&orphan, &used, &self.environment.cwd, &self.environment.home) {
            Some(guess) => Stranded { from: guess.from, found: Some((guess.to, guess.why)) },
            None => {
                let root = session.project.as_ref().map(|project| Path::new(&project.root));
                let root = root.filter(|root| cwd.starts_with(root) && absences.is_gone(root));
                Stranded { from: root.unwrap_or(cwd).into(), found: None }
            }
        })
    }

    /// The session with the moves that it has made, by which the paths in it are found today.
    pub fn with_moves(&self, session: &Session) -> Session {
        let moves = self.journal.moves(Some(&session.key)).unwrap_or_default();
        Session { moves, ..session.clone() }
    }

    /// Where a folder is now, if it is gone and some session has followed it.
    pub fn followed(&self, folder: &Path) -> PathBuf {
        match folder.exists() {
            true => folder.into(),
            false => relocated(&self.journal.moves(None).unwrap_or_default(), folder.into()),
        }
    }

    /// Has the projects follow the moves that a commit applied.
    pub(super) fn after_moves(&self, report: &Report) -> Result<()> {
        let applied = report.rows.iter().filter(|row| row.status == Status::Applied);
        let mut moves: Vec<_> = applied.filter_map(|row| row.change.action.relocation()).collect();
        moves.dedup();
        if moves.is_empty() {
            return Ok(());
        }
        self.refresh()?;
        self.rebuilding_if_damaged(|| self.move_projects(&moves))
    }
}

/// The folder as it was typed, and with links followed. It may be gone, or be a link by now.
fn forms_of(typed: &Path) -> Vec<PathBuf> {
    let real = |above: &Path| {
        let below = typed.strip_prefix(above).ok()?;
        Some(above.canonicalize().ok()?.components().chain(below.components()).collect())
    };
    let beside = typed.ancestors().skip(1).find_map(real);
    let mut forms: Vec<PathBuf> =
        [Some(typed.into()), beside, real(typed)].into_iter().flatten().collect();
    forms.dedup();
    forms
}

/// Asks the store which of these moves apply to their sessions, and keeps those.
fn claimed(store: &dyn Store, rows: Vec<(&Session, Change)>) -> Vec<Change> {
    let requests =
        rows.iter().map(|(it, change)| Request { change, session: Some(it), reverts: None });
    let requests: Vec<_> = requests.collect();
    let verdicts = (!requests.is_empty()).then(|| store.writer()?.check(&requests));
    // A store that cannot be changed has no such row to offer.
    let verdicts = verdicts.and_then(Result::ok).unwrap_or_default();
    let is_claimed =
        |verdict: &Result<_>| !verdict.as_ref().is_err_and(|it| it.kind != ErrorKind::Refused);
    rows.into_iter()
        .zip(verdicts)
        .filter(|(_, it)| is_claimed(it))
        .map(|((_, change), _)| change)
        .collect()
}
