//! Staging, committing and undoing.

use std::path::Path;

use super::{Commit, CommitNumber, DryRun, Force, Library, Report, Row, Selection, Staged, Status};
use crate::handoff;
use crate::session::{Action, Author, Change, Depth, Error, Key, Progress, Result, Session, text};

impl Library {
    /// Settles a commit that was interrupted, and returns what the user should be told of it.
    pub fn recover(&self) -> Result<Vec<String>> {
        let mut notes =
            Vec::from_iter(self.attachments().join_linked_stores().err().map(|it| it.to_string()));
        notes.extend(self.planner().recover()?);
        Ok(notes)
    }

    pub fn stage(&self, changes: Vec<Change>, selection: Selection) -> Result<Staged> {
        let view = self.view()?;
        self.planner()
            .stage(changes, selection, |key| view.get(key).map(|(session, _)| session.clone()))
    }

    pub fn unstage(&self, which: impl Fn(&Change) -> bool) -> Result<Vec<Change>> {
        self.planner().unstage(which)
    }

    /// In the order in which they were staged.
    pub fn plan(&self) -> Result<Vec<Change>> {
        Ok(self.plan.read()?.changes)
    }

    /// The rows that were just staged, each with its status.
    pub fn staged_rows(&self, staged: &Staged) -> Result<Vec<Row>> {
        let mut rows = self.planner().staged_rows(staged)?;
        self.block_left_out(&mut rows).map(|()| rows)
    }

    pub fn dry_run(&self, force: Force) -> Result<DryRun> {
        let mut dry_run = self.planner().dry_run(force)?;
        self.block_left_out(&mut dry_run.rows)?;
        // A session may have been staged before it was indexed, and so before it had a label.
        let changes = dry_run.rows.iter_mut().map(|row| &mut row.change);
        let mut unlabelled = changes.filter(|it| it.label == it.id.as_str()).peekable();
        if let Some(view) = unlabelled.peek().and_then(|_| self.view().ok()) {
            for change in unlabelled {
                view.get(&change.key).inspect(|(session, _)| change.label = session.label().into());
            }
        }
        Ok(dry_run)
    }

    /// A dry run of one change that is not staged.
    pub fn dry_run_of(&self, change: Change) -> Result<DryRun> {
        self.planner().dry_run_of(vec![change])
    }

    /// Commits changes without staging them. It also returns those that a bulk selection spares.
    pub fn commit_now(
        &self,
        changes: Vec<Change>,
        selection: Selection,
        progress: &Progress,
    ) -> Result<(Report, Vec<(Change, String)>)> {
        let (planner, mut going, mut spared) = (self.planner(), Vec::new(), Vec::new());
        let view = (selection == Selection::Bulk).then(|| self.view()).transpose()?;
        for change in changes {
            let listed = view.as_ref().and_then(|view| view.get(&change.key));
            match listed.and_then(|(session, _)| planner.spare(session, &change)) {
                Some(why) => spared.push((change, why)),
                None => going.push(change),
            }
        }
        Ok((self.after_commit(planner.commit_now(going, progress)?), spared))
    }

    /// Commits one rename without staging it.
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

    /// Records that the user has seen this dry run of the plan, for a later `commit --yes`.
    pub fn remember(&self, shown: &DryRun) -> Result<()> {
        self.planner().remember(shown)
    }

    /// The dry run that was last remembered, unless the plan has changed since.
    pub fn remembered(&self, force: Force) -> Result<DryRun> {
        self.planner().remembered(force)
    }

    /// Notes which commit a dry run of `undo`, given no number, would take back.
    pub fn remember_undo(&self, target: CommitNumber) -> Result<()> {
        self.planner().remember_undo(target)
    }

    /// Refuses if a dry run since the last commit showed the undo of another one.
    pub fn require_undo_as_shown(&self, target: CommitNumber) -> Result<()> {
        self.planner().require_undo_as_shown(target)
    }

    /// Applies what `shown` showed as ready. With `export`, what is to be deleted is first saved
    /// there as Markdown, and nothing is changed if that fails.
    pub fn commit(
        &self,
        shown: &DryRun,
        export: Option<&Path>,
        progress: &Progress,
    ) -> Result<Report> {
        let mut exported = Vec::new();
        if let Some(folder) = export.map(|folder| self.environment.expand(folder)) {
            // A backup matters more than being able to name it later.
            let _ = self.note_written(&folder);
            let doomed: Vec<_> = shown.doomed_sessions().collect();
            let backed_up = self.each_transcript(&doomed, Depth::Said, |at, transcript| {
                progress.report("exporting", exported.len(), doomed.len());
                if progress.is_cancelled() {
                    return Err(Error::refused("it was cancelled"));
                }
                exported.push(handoff::back_up(doomed[at], &transcript?, &folder)?);
                Ok(())
            });
            backed_up.map_err(|mut error| {
                error.message =
                    format!("nothing was committed, as the backup failed: {}", error.message);
                error
            })?;
        }
        Ok(self.after_commit(Report { exported, ..self.planner().commit(shown, progress)? }))
    }

    /// Tells the vault and the projects of a commit, and makes safety copies for its pins at once.
    fn after_commit(&self, mut report: Report) -> Report {
        report.warnings.extend(self.tell_vault_of(&report).err().map(|error| error.to_string()));
        report.warnings.extend(self.after_moves(&report).err().map(|error| error.to_string()));
        if report.rows.iter().any(|row| row.change.action == Action::Pin) {
            report.warnings.extend(
                self.refresh()
                    .map_or_else(|error| vec![error.to_string()], |refresh| refresh.warnings),
            );
        }
        report
    }

    /// Newest first.
    pub fn log(&self) -> Result<Vec<Commit>> {
        self.planner().log()
    }

    /// What undoing commit `number` would do, else the newest that is neither an undo nor undone.
    /// Committing the result performs the undo.
    pub fn undo_dry_run(
        &self,
        number: Option<CommitNumber>,
        only: &[Key],
        force: Force,
    ) -> Result<DryRun> {
        let dry_run = self.planner().undo_dry_run(number, only, force)?;
        // A store may need a scan before it can tell which of its sessions a key names.
        if dry_run.ready() < dry_run.rows.len() && self.refresh().is_ok() {
            return self.planner().undo_dry_run(number, only, force);
        }
        Ok(dry_run)
    }
}
