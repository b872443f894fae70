//! The dry run of the plan or of an undo, and the commit that a yes starts.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use super::{App, Screen, Tone, pages};
use crate::library::{CommitNumber, DryRun, Force, Library, Report, Selection, Status, tally};
use crate::session::{Action, Change, Progress, Result};
use crate::tui::jobs::Lane;
use crate::tui::keys::{Command, Scope};
use crate::tui::layout::{Direction, Pager, Sheet};

pub struct Review {
    pub subject: Subject,
    pub pager: Pager<Sheet>,
    /// Where what is deleted will first be saved, if the user asked for that.
    pub backup: Option<PathBuf>,
    stage: Stage,
    /// Tells this review's reply from that of one that was closed.
    number: u64,
}

#[derive(Clone, Copy)]
pub enum Subject {
    Plan,
    Undo { older: Option<CommitNumber>, newer: Option<CommitNumber> },
}

enum Stage {
    Loading,
    /// There is nothing to say yes to, and the sheet says why.
    Empty,
    Shown {
        offer: Offer,
        drawn_at: Option<Instant>,
    },
    Committing {
        stopping: bool,
    },
}

/// A dry run, with what each frame needs to know of it.
pub struct Offer {
    dry_run: Arc<DryRun>,
    /// "1 rename · 2 archives", of the ready changes.
    pub ready: Option<String>,
    pub blocked: usize,
    pub deletes_content: bool,
    pub has_live_guess: bool,
}

impl Offer {
    fn of(dry_run: DryRun) -> Self {
        let ready = tally(changes(&dry_run, Status::Ready));
        Self {
            ready: (dry_run.ready() > 0).then_some(ready),
            blocked: changes(&dry_run, Status::Blocked).count(),
            deletes_content: dry_run.deletes_content(),
            has_live_guess: dry_run.has_live_guess(),
            dry_run: Arc::new(dry_run),
        }
    }
}

fn changes(dry_run: &DryRun, status: Status) -> impl Iterator<Item = &Change> {
    dry_run.rows.iter().filter(move |row| row.status == status).map(|row| &row.change)
}

impl Review {
    pub fn scope(&self) -> Scope {
        match self.subject {
            Subject::Plan => Scope::DryRun,
            Subject::Undo { .. } => Scope::Undo,
        }
    }

    pub fn offer(&self) -> Option<&Offer> {
        match &self.stage {
            Stage::Shown { offer, .. } => Some(offer),
            _ => None,
        }
    }

    pub fn is_loading(&self) -> bool {
        matches!(self.stage, Stage::Loading)
    }

    pub fn is_committing(&self) -> bool {
        matches!(self.stage, Stage::Committing { .. })
    }

    pub fn is_stopping(&self) -> bool {
        matches!(self.stage, Stage::Committing { stopping: true })
    }

    /// From now on a yes counts.
    pub fn note_drawn(&mut self) {
        if let Stage::Shown { drawn_at, .. } = &mut self.stage {
            drawn_at.get_or_insert_with(Instant::now);
        }
    }
}

impl App {
    pub(super) fn review_plan(&mut self) {
        self.review_plan_with(Force::No);
    }

    fn review_plan_with(&mut self, force: Force) {
        let theme = self.theme;
        self.review(Subject::Plan, move |library| {
            let dry_run = library.dry_run(force)?;
            Ok((Subject::Plan, pages::dry_run(&dry_run, theme), Some(dry_run)))
        });
    }

    /// Without a number, the newest commit that is neither an undo nor undone.
    pub(super) fn review_undo(&mut self, number: Option<CommitNumber>) {
        let theme = self.theme;
        self.review(Subject::Undo { older: None, newer: None }, move |library| {
            let (log, dry_run) = (library.log()?, library.undo_dry_run(number, &[]));
            let undone = dry_run.as_ref().ok().and_then(|dry_run| dry_run.undoes.as_ref());
            let number = undone.map(|commit| commit.number).or(number);
            let at = log.iter().position(|commit| Some(commit.number) == number);
            let older = log.get(at.map_or(0, |at| at + 1)).map(|commit| commit.number);
            let newer = at.and_then(|at| at.checked_sub(1)).map(|at| log[at].number);
            let sheet = pages::undo(at.map(|at| &log[at]), &dry_run, library.now(), theme);
            Ok((Subject::Undo { older, newer }, sheet, dry_run.ok()))
        });
    }

    fn review(
        &mut self,
        subject: Subject,
        load: impl FnOnce(&Library) -> Result<(Subject, Sheet, Option<DryRun>)> + Send + 'static,
    ) {
        static REVIEWS: AtomicU64 = AtomicU64::new(0);
        let number = REVIEWS.fetch_add(1, Ordering::Relaxed);
        let backup = self.open_review().and_then(|review| review.backup.take());
        let pager = Pager::new(Sheet::new(self.theme));
        let review = Review { subject, pager, backup, stage: Stage::Loading, number };
        // Going back leads to the log or the trash, if that is where it came from.
        self.screens.retain(|screen| matches!(screen, Screen::Menu(_)));
        self.screens.push(Screen::Review(review));

        let work = |library: &Library, _: &_| {
            load(library).map(|(subject, sheet, dry_run)| (subject, sheet, dry_run.map(Offer::of)))
        };
        let show = move |app: &mut Self, loaded: Result<(Subject, Sheet, Option<Offer>)>| {
            let theme = app.theme;
            let Some(review) = app.open_review().filter(|it| it.number == number) else { return };
            let (subject, sheet, offer) =
                loaded.unwrap_or_else(|error| (subject, pages::error(&error, theme), None));
            (review.subject, review.pager) = (subject, Pager::new(sheet));
            review.stage =
                offer.map_or(Stage::Empty, |offer| Stage::Shown { offer, drawn_at: None });
        };
        // It starts after the edits asked for so far, but holds up neither later ones nor quitting.
        self.jobs.run(
            Lane::Change,
            |_, _| (),
            move |app, ()| app.jobs.run(Lane::DryRun, work, show),
        );
    }

    pub(super) fn step_through_log(&mut self, direction: Direction) {
        let review = self.open_review().filter(|it| !it.is_loading() && !it.is_committing());
        let Some(Subject::Undo { older, newer }) = review.map(|it| it.subject) else { return };
        match (direction, older, newer) {
            (Direction::Backward, None, _) => self.say(Tone::Plain, "There is no older commit"),
            (Direction::Forward, _, None) => self.say(Tone::Plain, "There is no newer commit"),
            (Direction::Backward, number, _) | (Direction::Forward, _, number) => {
                self.review_undo(number);
            }
        }
    }

    pub(super) fn archive_instead(&mut self) {
        self.amend(
            |offer| offer.deletes_content,
            |library, dry_run| {
                let mut archives = Vec::new();
                for change in changes(dry_run, Status::Ready).filter(|c| c.action == Action::Delete)
                {
                    if library.session(&change.key)?.is_some_and(|session| !session.is_empty()) {
                        archives.push(Change { action: Action::Archive, ..change.clone() });
                    }
                }
                // The deletes go first: a session that is archived already stages nothing.
                let keys: HashSet<_> = archives.iter().map(|change| change.key.clone()).collect();
                library.unstage(|it| it.action == Action::Delete && keys.contains(&it.key))?;
                library.stage(archives, Selection::Named).map(drop)
            },
        );
    }

    pub(super) fn force_deletes(&mut self) {
        if self.open_review().and_then(|it| it.offer()).is_some_and(|offer| offer.has_live_guess) {
            self.review_plan_with(Force::Deletes);
        }
    }

    pub(super) fn drop_blocked(&mut self) {
        self.amend(
            |offer| offer.blocked > 0,
            |library, dry_run| {
                let blocked = dry_run.staged().filter(|(_, row)| row.status == Status::Blocked);
                let blocked: HashSet<_> = blocked.map(|(change, _)| change).collect();
                library.unstage(|change| blocked.contains(change)).map(drop)
            },
        );
    }

    /// Edits the plan, if the dry run offers that, and shows a new dry run.
    fn amend(&mut self, is_offered: fn(&Offer) -> bool, edit: fn(&Library, &DryRun) -> Result<()>) {
        let offer = self.open_review().and_then(|review| review.offer());
        let Some(offer) = offer.filter(|offer| is_offered(offer)) else { return };
        let dry_run = Arc::clone(&offer.dry_run);
        let force = dry_run.force;
        self.edit_plan(move |library| edit(library, &dry_run), |_, ()| {});
        self.review_plan_with(force);
    }

    pub(super) fn toggle_backup(&mut self) {
        let folder = self.jobs.library.environment().data.join("exports");
        let Some(review) = self.open_review() else { return };
        if review.offer().is_some_and(|offer| offer.deletes_content) {
            review.backup = review.backup.take().xor(Some(folder));
        }
    }

    pub(super) fn commit(&mut self, pressed_at: Instant) {
        let too_soon = format!(
            "Nothing was committed: read this, then press {}",
            self.keymap.label(Command::Commit)
        );
        let Some(review) = self.open_review() else { return };
        let offer = match &review.stage {
            Stage::Shown { offer, drawn_at: Some(at) } if *at < pressed_at => offer,
            Stage::Shown { .. } | Stage::Loading => return self.say(Tone::Warning, too_soon),
            Stage::Empty | Stage::Committing { .. } => return,
        };
        if offer.ready.is_none() {
            return self.say(Tone::Warning, "Nothing is ready to commit");
        }
        let dry_run = Arc::clone(&offer.dry_run);
        let backup = review.backup.clone().filter(|_| offer.deletes_content);
        review.stage = Stage::Committing { stopping: false };
        let undoes = dry_run.undoes.as_ref().map(|commit| commit.number);
        self.jobs.run(
            Lane::Change,
            move |library, progress: &Progress| {
                library.commit(&dry_run, backup.as_deref(), progress)
            },
            move |app, report| app.committed(report, undoes),
        );
    }

    fn committed(&mut self, report: Result<Report>, undoes: Option<CommitNumber>) {
        match (report, self.exit.is_some()) {
            (Ok(report), true) => self.farewell = Some(pages::outcome(&report, &self.about)),
            (Err(error), true) => self.farewell = Some(format!("The commit failed: {error}")),
            (Ok(report), false) => self.screens = vec![Screen::Page(self.report(&report, undoes))],
            (Err(error), false) => {
                self.say(Tone::Error, format!("The commit failed: {error}"));
                if undoes.is_some() { self.review_undo(undoes) } else { self.review_plan() }
            }
        }
        self.search_again();
        self.look();
    }

    pub(super) fn is_committing(&self) -> bool {
        self.screens.iter().any(|it| matches!(it, Screen::Review(review) if review.is_committing()))
    }

    /// The change in hand is finished, and the rest stay in the plan.
    pub(super) fn stop_commit(&mut self) {
        if let Some(Review { stage: Stage::Committing { stopping }, .. }) = self.open_review() {
            *stopping = true;
            self.jobs.interrupt(Lane::Change);
        }
    }

    fn open_review(&mut self) -> Option<&mut Review> {
        self.screens.iter_mut().find_map(|screen| match screen {
            Screen::Review(review) => Some(review),
            _ => None,
        })
    }
}
