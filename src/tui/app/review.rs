//! The dry run of the plan or of an undo, and the commit that a yes starts.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use super::prompt::Purpose;
use super::table::Table;
use super::{App, Screen, Tone, pages};
use crate::handoff::places;
use crate::library::{CommitNumber, DryRun, Force, Library, Report, Row, Selection, Status, tally};
use crate::session::{Action, Change, Error, Progress, Result};
use crate::tui::jobs::Lane;
use crate::tui::keys::{Command, Scope};
use crate::tui::layout::{Direction, Motion, Rich};

pub struct Review {
    pub subject: Subject,
    /// What stands above the table, or in its place.
    pub preamble: Vec<Rich>,
    pub table: Table,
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Row,
    /// As much of it as the filter shows.
    Group,
}

enum Stage {
    Loading,
    /// There is nothing to say yes to, and the preamble says why.
    Empty,
    Shown {
        offer: Offer,
        drawn_at: Option<Instant>,
    },
    Committing {
        dry_run: Arc<DryRun>,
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

    /// They stay in view while they are committed.
    pub fn rows(&self) -> &[Row] {
        match &self.stage {
            Stage::Shown { offer: Offer { dry_run, .. }, .. }
            | Stage::Committing { dry_run, .. } => &dry_run.rows,
            Stage::Loading | Stage::Empty => &[],
        }
    }

    pub(super) fn go(&mut self, motion: Motion) {
        self.table.cursor.go(motion, self.table.lines.len());
    }

    fn arrange(&mut self) {
        let mut table = std::mem::take(&mut self.table);
        table.arrange(self.rows());
        self.table = table;
    }

    pub fn is_loading(&self) -> bool {
        matches!(self.stage, Stage::Loading)
    }

    pub fn is_committing(&self) -> bool {
        matches!(self.stage, Stage::Committing { .. })
    }

    pub fn is_stopping(&self) -> bool {
        matches!(self.stage, Stage::Committing { stopping: true, .. })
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
        self.review_undo_with(number, Force::No);
    }

    fn review_undo_with(&mut self, number: Option<CommitNumber>, force: Force) {
        let theme = self.theme;
        self.review(Subject::Undo { older: None, newer: None }, move |library| {
            let (log, dry_run) = (library.log()?, library.undo_dry_run(number, &[], force));
            let undone = dry_run.as_ref().ok().and_then(|dry_run| dry_run.undoes.as_ref());
            let number = undone.map(|commit| commit.number).or(number);
            let at = log.iter().position(|commit| Some(commit.number) == number);
            let older = log.get(at.map_or(0, |at| at + 1)).map(|commit| commit.number);
            let newer = at.and_then(|at| at.checked_sub(1)).map(|at| log[at].number);
            let preamble = pages::undo(at.map(|at| &log[at]), &dry_run, library.now(), theme);
            Ok((Subject::Undo { older, newer }, preamble, dry_run.ok()))
        });
    }

    fn review(
        &mut self,
        subject: Subject,
        load: impl FnOnce(&Library) -> Result<(Subject, Vec<Rich>, Option<DryRun>)> + Send + 'static,
    ) {
        static REVIEWS: AtomicU64 = AtomicU64::new(0);
        let number = REVIEWS.fetch_add(1, Ordering::Relaxed);
        let backup = self.open_review().and_then(|review| review.backup.take());
        // The filter and the place outlast an edit of the plan.
        let is_plan = |it: Subject| matches!(it, Subject::Plan);
        let old = self.open_review().filter(|old| is_plan(old.subject) && is_plan(subject));
        let table = old.map(|old| std::mem::take(&mut old.table)).unwrap_or_default();
        let (preamble, stage) = (Vec::new(), Stage::Loading);
        let review = Review { subject, preamble, table, backup, stage, number };
        // Going back leads to the log or the trash, if that is where it came from.
        self.screens.retain(|screen| matches!(screen, Screen::Menu(_)));
        self.screens.push(Screen::Review(Box::new(review)));

        let work = |library: &Library, _: &_| {
            load(library).map(|(subject, words, dry_run)| (subject, words, dry_run.map(Offer::of)))
        };
        let show = move |app: &mut Self, loaded: Result<(Subject, Vec<Rich>, Option<Offer>)>| {
            let theme = app.theme;
            let Some(review) = app.open_review().filter(|it| it.number == number) else { return };
            let failure = |error: Error| vec![Rich::new(&error.to_string(), theme.danger)];
            let (subject, preamble, offer) =
                loaded.unwrap_or_else(|it| (subject, failure(it), None));
            (review.subject, review.preamble) = (subject, preamble);
            review.stage =
                offer.map_or(Stage::Empty, |offer| Stage::Shown { offer, drawn_at: None });
            review.arrange();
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
        let offer = self.open_review().and_then(|it| it.offer()).filter(|it| it.has_live_guess);
        let Some(offer) = offer else { return };
        match offer.dry_run.undoes.as_ref().map(|commit| commit.number) {
            Some(number) => self.review_undo_with(Some(number), Force::Deletes),
            None => self.review_plan_with(Force::Deletes),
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

    /// If a dry run of the plan is open, it is made anew.
    pub(super) fn review_again(&mut self) {
        let review = self.open_review().filter(|review| matches!(review.subject, Subject::Plan));
        if let Some(force) = review.map(|it| it.offer().map_or(Force::No, |it| it.dry_run.force)) {
            self.review_plan_with(force);
        }
    }

    pub(super) fn ask_review_filter(&mut self) {
        if let Some(typed) = self.open_review().map(|review| review.table.filter.clone()) {
            self.ask(Purpose::FilterReview, &typed);
        }
    }

    pub(super) fn filter_review(&mut self, typed: &str) {
        if let Some(review) = self.open_review().filter(|review| review.table.filter != typed) {
            review.table = Table { filter: typed.into(), ..Table::default() };
            if let Stage::Shown { drawn_at, .. } = &mut review.stage {
                *drawn_at = None;
            }
            review.arrange();
        }
    }

    pub(super) fn drop_reviewed(&mut self, reach: Reach) {
        if let Some(rows) = self.reviewed(reach) {
            self.unstage_where(move |change| rows.contains(change));
            self.review_again();
        }
    }

    pub(super) fn soften_reviewed(&mut self) {
        if let Some(rows) = self.reviewed(Reach::Group) {
            self.soften(move |change| rows.contains(change));
            self.review_again();
        }
    }

    /// The chosen changes as the plan has them.
    fn reviewed(&mut self, reach: Reach) -> Option<HashSet<Change>> {
        let review = self.open_review()?;
        let (dry_run, (row, group)) = (&review.offer()?.dry_run, review.table.chosen()?);
        let staged: Vec<&Change> = dry_run.staged().map(|(change, _)| change).collect();
        let rows = if reach == Reach::Group { &group.members[..] } else { &[row] };
        Some(rows.iter().map(|&at| staged[at].clone()).collect())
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
        let folder = places::exports_folder(self.jobs.library.environment());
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
        if review.table.lines.len() < offer.dry_run.rows.len() {
            self.filter_review("");
            return self.say(Tone::Warning, format!("The filter hid some of these. {too_soon}"));
        }
        let dry_run = Arc::clone(&offer.dry_run);
        let backup = review.backup.clone().filter(|_| offer.deletes_content);
        review.stage = Stage::Committing { dry_run: Arc::clone(&dry_run), stopping: false };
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
        self.plan_edits.clear();
        match (report, self.exit.is_some()) {
            (Ok(report), true) => self.farewell = Some(pages::outcome(&report, &self.about)),
            (Err(error), true) => self.farewell = Some(format!("The commit failed: {error}")),
            (Ok(report), false) => {
                self.screens = vec![Screen::Page(self.report(&report, undoes).into())]
            }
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
        if let Some(Review { stage: Stage::Committing { stopping, .. }, .. }) = self.open_review() {
            *stopping = true;
            self.jobs.interrupt(Lane::Change);
        }
    }

    pub(super) fn open_review(&mut self) -> Option<&mut Review> {
        self.screens.iter_mut().find_map(|screen| match screen {
            Screen::Review(review) => Some(&mut **review),
            _ => None,
        })
    }
}
