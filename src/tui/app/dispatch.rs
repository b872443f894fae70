//! From a key, a paste or a click to what it does.

use std::time::{Duration, Instant};

use crokey::KeyCombination;
use crossterm::event::{Event, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::reader::Stop;
use super::review::Reach;
use super::{App, Arrangement, Exit, Field, Kind, Pane, Purpose, Screen, picking};
use crate::session::Action;
use crate::tui::events::Input;
use crate::tui::jobs::Lane;
use crate::tui::keys::{self, Command, Scope};
use crate::tui::layout::{Direction, Motion};

const WHEEL_ROWS: isize = 3;
/// After this long, Esc gives up on held keys instead of queueing behind them.
const HOLD_PATIENCE: Duration = Duration::from_millis(500);

impl App {
    /// Keys typed ahead of a search act on its rows, not on those that it replaces.
    pub(super) fn receive(&mut self, input: Input) {
        let command = self.command_of(&input);
        let is_control = matches!(&input.event, Event::Key(key) if key.code.as_char().is_none()
            || key.modifiers.contains(KeyModifiers::CONTROL));
        let is_tired = self.held.front().is_some_and(|first| first.at + HOLD_PATIENCE < input.at);
        match command {
            _ if matches!(input.event, Event::Resize(..)) => self.wants_repaint = true,
            _ if self.exit.is_some() => {}
            Some(Command::Quit) if is_control => self.apply(&input),
            Some(Command::Quit | Command::Clear | Command::Cancel | Command::Back) if is_tired => {
                self.held.clear();
                self.apply(&input);
            }
            _ => self.held.push_back(input),
        }
    }

    pub(super) fn release_held(&mut self) {
        while self.held.front().is_some_and(|input| !self.must_wait(input))
            && let Some(input) = self.held.pop_front()
        {
            self.apply(&input);
            self.load_what_is_shown();
        }
    }

    fn must_wait(&self, input: &Input) -> bool {
        use Command as C;
        if self.is_answer_pending() {
            return true;
        }
        let Some(command) = self.command_of(input) else { return false };
        match (self.screens.last(), command) {
            (_, C::Quit | C::Suspend | C::Repaint | C::Help | C::Messages) => false,
            _ if self.picker_waits(command) => true,
            (None, C::NextAgent | C::PreviousAgent) if self.jobs.is_pending(Lane::Count) => true,
            (_, C::TakeBack) => self.plan.is_changing() || self.task().is_some(),
            (_, C::Complete) if self.jobs.is_pending(Lane::Vocabulary) => true,
            (Some(Screen::Menu(menu)), C::Accept) if menu.kind != Kind::Trash => {
                self.is_awaiting_rows() || self.task().is_some()
            }
            (_, C::Complete) if !self.assistance.completions.is_empty() => false,
            (_, C::OlderQuery | C::NewerQuery) => false,
            (_, C::Search | C::Accept | C::Cancel | C::Clear | C::Back) => false,
            (Some(Screen::Reader(_)), C::NextMatch | C::PreviousMatch)
                if self.jobs.is_pending(Lane::Rematch) =>
            {
                true
            }
            (
                Some(Screen::Reader(reader)),
                C::Files
                | C::CopyMenu
                | C::NextTest
                | C::PreviousTest
                | C::NextSubAgent
                | C::PreviousSubAgent,
            ) if reader.awaits_output() => true,
            (Some(Screen::Reader(_)), _) => {
                self.jobs.is_pending(Lane::Reader) || self.task().is_some()
            }
            (Some(Screen::Menu(_)), _) => self.jobs.is_pending(Lane::Menu),
            (Some(_), _) => false,
            (None, _) if self.is_awaiting_rows() => true,
            (None, C::Up | C::Down | C::PageUp | C::PageDown | C::Top | C::Bottom) => false,
            (None, C::NextPane | C::PreviousPane) => self.plan.is_changing(),
            (None, C::Read) if self.jobs.is_pending(Lane::Compare) => true,
            (None, _) if self.focus == Pane::Plan => {
                self.plan.is_changing() || self.task().is_some()
            }
            (None, _) => self.task().is_some(),
        }
    }

    fn command_of(&self, input: &Input) -> Option<Command> {
        match input.event {
            Event::Key(key) if !self.is_typing(key) => {
                let is_in_plan = self.scope() == Scope::List && self.focus == Pane::Plan;
                let scope = if is_in_plan { Scope::Plan } else { self.scope() };
                let is_picking = self.picking.is_some() && scope == Scope::Field;
                let customary = picking::customary(key).filter(|_| is_picking);
                self.keymap.command(scope, key.into()).or(customary)
            }
            _ => None,
        }
    }

    fn is_typing(&self, key: KeyEvent) -> bool {
        self.scope() == Scope::Field && Field::takes(key)
    }

    /// The key that a hint gives. While typing, a letter is a letter, so it is another of the
    /// command's keys, or none.
    pub fn working_key(&self, command: Command) -> String {
        let is_heard = |&key: &KeyCombination| {
            !self.is_typing(key.into()) && self.keymap.command(Scope::Field, key) == Some(command)
        };
        let is_typing = self.scope() == Scope::Field;
        let key = self.keymap.keys(command).find(|key| !is_typing || is_heard(key));
        key.map(keys::label).unwrap_or_default()
    }

    fn apply(&mut self, input: &Input) {
        match &input.event {
            Event::Key(key) if self.is_typing(*key) => self.edit(|field| field.press(*key)),
            Event::Key(_) => {
                self.notice = None;
                if let Some(command) = self.command_of(input) {
                    self.run(command, Some(input.at));
                }
            }
            // Pasted text is only ever text.
            Event::Paste(text) => {
                if self.scope() == Scope::List {
                    self.ask_search();
                }
                if self.scope() == Scope::Field {
                    self.edit(|field| field.paste(text));
                }
            }
            Event::Mouse(mouse) => self.point(*mouse),
            _ => {}
        }
    }

    /// A command from the palette has no key press.
    pub(super) fn run(&mut self, command: Command, pressed_at: Option<Instant>) {
        if self.run_in_picker(command) {
            return;
        }
        match command {
            Command::Search => self.ask_search(),
            Command::Resume => self.resume(),
            Command::OpenWindow => self.open_window(),
            Command::Reopen => self.offer_reopening(),
            Command::Secrets => self.show_secrets(),
            Command::Park => self.ask(Purpose::Park, ""),
            Command::Fork => self.ask_fork(),
            Command::ForkInto => self.offer_fork_targets(),
            Command::HandOff => self.hand_off(),
            Command::Copy => self.copy_prompt(),
            Command::StartAgent => self.offer_successors(),
            Command::CopyMenu => self.offer_copies(),
            Command::Export => self.ask_export(),
            Command::Move => self.ask_move(),
            Command::Split => self.ask_split(),
            Command::Choose => self.choose(),
            Command::Ask => self.ask(Purpose::Request, ""),
            Command::Read => self.read(),
            Command::Palette => self.open_palette(),
            Command::Expand => self.toggle_group(),
            Command::ThisFolder => self.toggle_filter("dir:."),
            Command::Similar => self.find_similar(),
            Command::ShowArchived => self.toggle_filter("is:archived"),
            Command::Sort => self.next_sort(),
            Command::NextAgent => self.next_agent(Direction::Forward),
            Command::PreviousAgent => self.next_agent(Direction::Backward),
            Command::ByProject => self.toggle_arrangement(Arrangement::Projects),
            Command::Families => self.toggle_arrangement(Arrangement::Families),
            Command::KeepExpiring => self.keep_expiring(),
            Command::Offload => self.stage_on(self.targets(), Action::Offload),
            Command::RestoreVaulted => self.restore_vaulted(),
            Command::Vault => self.show_vault(),
            Command::VaultOn => self.turn_vault_on(None),
            Command::VaultOff => self.turn_vault_off(),
            Command::VaultSync => self.sync_now(),
            Command::VaultVerify => self.verify_vault(),
            Command::Compact => self.review_compaction(),
            Command::Commit if self.scope() == Scope::Compact => {
                pressed_at.into_iter().for_each(|at| self.compact(at));
            }
            Command::Log => self.open_menu(Kind::Log, String::new()),
            Command::Trash => self.open_trash(),
            Command::UndoChosen => self.undo_chosen(),
            Command::Restore => self.restore(),
            Command::Complete => self.complete(),
            Command::OlderQuery => self.recall(Direction::Backward),
            Command::NewerQuery => self.recall(Direction::Forward),
            Command::Mark => self.toggle_mark(),
            Command::MarkAll => self.mark_all(),
            Command::Clear => self.clear(),
            Command::Rename => self.ask_titles(),
            Command::Archive => self.archive(),
            Command::Tidy => self.tidy(),
            Command::Stats => self.show_stats(),
            Command::Swap => self.swap(),
            Command::UnstageReason => self.unstage_reason(),
            Command::ArchiveReason => self.archive_reason(),
            Command::Delete => self.stage_on(self.targets(), Action::Delete),
            Command::Pin => self.toggle(|s| s.pinned, Action::Pin, Action::Unpin),
            Command::Tag => self.ask_tag(),
            Command::Untag => self.ask_untag(),
            Command::Unstage => self.unstage(),
            Command::EditPlan => self.ask_editor(),
            Command::TidyWith => self.offer_title_writers(),
            Command::RouterWith => self.offer_router_writers(),
            Command::TakeBack => self.take_back(),
            Command::FilterPlan => self.ask_plan_filter(),
            Command::Review => self.review_plan(),
            Command::Undo => self.review_undo(None),
            Command::NextPane => self.next_pane(Direction::Forward),
            Command::PreviousPane => self.next_pane(Direction::Backward),
            Command::SwitchProfile => self.switch_profile(),
            Command::Messages => self.show_messages(),
            Command::Accept => self.accept(),
            Command::Cancel => self.cancel(),
            Command::Find => self.ask_find(),
            Command::NextMatch => self.seek(Direction::Forward),
            Command::PreviousMatch => self.seek(Direction::Backward),
            Command::OpenCall => self.open_chosen(),
            Command::NextItem => self.step(Stop::Item, Direction::Forward),
            Command::PreviousItem => self.step(Stop::Item, Direction::Backward),
            Command::NextPrompt => self.step(Stop::Prompt, Direction::Forward),
            Command::PreviousPrompt => self.step(Stop::Prompt, Direction::Backward),
            Command::NextCall => self.step(Stop::Call, Direction::Forward),
            Command::PreviousCall => self.step(Stop::Call, Direction::Backward),
            Command::NextEdit => self.step(Stop::Edit, Direction::Forward),
            Command::PreviousEdit => self.step(Stop::Edit, Direction::Backward),
            Command::NextTest => self.step(Stop::Test, Direction::Forward),
            Command::PreviousTest => self.step(Stop::Test, Direction::Backward),
            Command::NextSubAgent => self.step(Stop::SubAgent, Direction::Forward),
            Command::PreviousSubAgent => self.step(Stop::SubAgent, Direction::Backward),
            Command::Files => self.list_files(),
            Command::ForkHere => self.ask_fork_here(),
            Command::CycleCalls => self.cycle_calls(),
            Command::ToggleMarkdown => self.toggle_markdown(),
            Command::ToggleBranches => self.toggle_branches(),
            Command::Commit => pressed_at.into_iter().for_each(|at| self.commit(at)),
            Command::ArchiveInstead => self.archive_instead(),
            Command::ToggleBackup => self.toggle_backup(),
            Command::Force => self.force_deletes(),
            Command::DropBlocked => self.drop_blocked(),
            Command::FilterReview => self.ask_review_filter(),
            Command::DropRow => self.drop_reviewed(Reach::Row),
            Command::DropGroup => self.drop_reviewed(Reach::Group),
            Command::SoftenGroup => self.soften_reviewed(),
            Command::Older => self.step_through_log(Direction::Backward),
            Command::Newer => self.step_through_log(Direction::Forward),
            Command::Down => self.go(self.focus, Motion::Rows(1)),
            Command::Up => self.go(self.focus, Motion::Rows(-1)),
            Command::PageDown => self.go(self.focus, Motion::Pages(1)),
            Command::PageUp => self.go(self.focus, Motion::Pages(-1)),
            Command::Top => self.go(self.focus, Motion::Top),
            Command::Bottom => self.go(self.focus, Motion::Bottom),
            Command::Back | Command::Decline => self.back(),
            Command::Help => self.toggle_help(),
            Command::Repaint => self.wants_repaint = true,
            Command::Suspend => self.suspend(),
            Command::Quit => self.leave(Exit::Quit),
        }
    }

    /// Moves within the topmost screen, else within `pane`.
    pub(super) fn go(&mut self, pane: Pane, motion: Motion) {
        match (self.screens.last_mut(), pane) {
            (Some(Screen::Reader(reader)), _) => reader.go(motion),
            (Some(Screen::Review(review)), _) => review.go(motion),
            (Some(Screen::Page(page)), _) => page.pager.go(motion),
            (Some(Screen::Menu(menu)), _) => menu.cursor.go(motion, menu.entries().len()),
            (None, Pane::List) => self.list.cursor.go(motion, self.list.groups.lines.len()),
            (None, Pane::Plan) => self.plan.cursor.go(motion, self.plan.groups.lines.len()),
            (None, Pane::Preview) if self.compared.is_some() => {
                self.compared.iter_mut().flat_map(|it| &mut it.pager).for_each(|it| it.go(motion));
            }
            (None, Pane::Preview) => self.preview.iter_mut().for_each(|p| p.go(motion)),
        }
    }

    pub(super) fn next_pane(&mut self, direction: Direction) {
        if self.is_searching() {
            self.accept();
        }
        if self.scope() != Scope::List {
            return;
        }
        let mut panes = vec![Pane::List, Pane::Preview];
        panes.extend((!self.plan.rows.is_empty()).then_some(Pane::Plan));
        if direction == Direction::Backward {
            panes.reverse();
        }
        let at = panes.iter().position(|&pane| pane == self.focus).unwrap_or_default();
        self.focus = panes[(at + 1) % panes.len()];
    }

    fn clear(&mut self) {
        if self.task().is_some() {
            self.stop_task();
        } else if !self.plan.filter.is_empty() {
            self.filter_plan("");
        } else if self.focus != Pane::List {
            self.focus = Pane::List;
        } else if !self.marks.is_empty() {
            self.marks.clear();
        } else {
            self.set_query("");
        }
    }

    fn back(&mut self) {
        match self.screens.last() {
            Some(Screen::Review(review)) if review.is_committing() => self.stop_commit(),
            Some(_) if self.is_compacting() && self.scope() == Scope::Compact => {
                self.stop_compacting()
            }
            Some(_) if self.task().is_some() => self.stop_task(),
            _ => drop(self.screens.pop()),
        }
    }

    fn point(&mut self, mouse: MouseEvent) {
        let (at, areas) = (Position::new(mouse.column, mouse.row), self.areas);
        let panes = [
            (Pane::List, areas.list),
            (Pane::List, areas.folded_list),
            (Pane::Preview, areas.preview),
            (Pane::Plan, areas.plan),
        ];
        let pane = panes.into_iter().find(|(_, area)| area.contains(at)).map(|(pane, _)| pane);
        let tab = self.agents.tab_at(at);
        let wheel = |rows| Motion::Rows(rows * WHEEL_ROWS);
        match mouse.kind {
            MouseEventKind::ScrollDown => self.go(pane.unwrap_or(self.focus), wheel(1)),
            MouseEventKind::ScrollUp => self.go(pane.unwrap_or(self.focus), wheel(-1)),
            _ if matches!(self.screens.last(), Some(Screen::Menu(_))) => {
                self.menu().into_iter().for_each(|menu| menu.cursor.click(at));
            }
            _ if matches!(self.scope(), Scope::DryRun | Scope::Undo) => {
                self.open_review().into_iter().for_each(|review| review.table.cursor.click(at));
            }
            _ if self.scope() == Scope::Reader => self.click_in_reader(at),
            _ if self.scope() != Scope::List && !self.is_searching() => {}
            _ if !self.screens.is_empty() => {}
            _ if tab.is_some() => self.narrow_to(tab.flatten()),
            _ if self.picking.is_some() => self.list.cursor.click(at),
            _ if areas.search.contains(at) => self.ask_search(),
            _ => {
                let Some(pane) = pane else { return };
                (self.prompt, self.focus) = (None, pane);
                match pane {
                    Pane::List => self.list.cursor.click(at),
                    Pane::Plan => self.plan.cursor.click(at),
                    Pane::Preview => {}
                }
            }
        }
    }
}
