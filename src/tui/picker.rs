//! A small picker: type to narrow, Enter to choose. It draws on the terminal itself, so that
//! standard output is free for the answer.

mod view;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

use crossterm::event::{self, KeyCode, KeyEvent, KeyModifiers, MouseEventKind};

use self::view::Screen;
use super::app::Field;
use super::events::{Event, TYPING_PAUSE, Traps};
use super::terminal::{self, Terminal};
use super::unusable;
use crate::library::{Changed, How, Library, Match, Query, Ranking, Results, Sort};
use crate::session::{Error, Key, Progress, Result, Session};

const PAGE: isize = 10;

type Sessions = Vec<Arc<Session>>;

pub enum Choice<'a> {
    /// From the whole library, starting with this query. Tab marks.
    Several { query: &'a str },
    /// From the sessions that a name could mean.
    OneOf { name: &'a str, sessions: &'a [Arc<Session>] },
}

enum Request {
    /// A text to search for, and the means to cancel that.
    Search(String, Progress),
    Indexed,
    Stop,
}

struct Answer {
    /// What was searched for.
    text: String,
    query: Query,
    found: Result<Sessions>,
    /// Those that lack a word.
    guesses: HashMap<Key, How>,
    /// Transcripts are still being read, so more may match.
    is_partial: bool,
    ranking: Ranking,
}

struct Picker<'a> {
    choice: &'a Choice<'a>,
    field: Field,
    answer: Option<Answer>,
    cursor: usize,
    marked: Sessions,
    /// Enter was pressed. It applies to the answer for what was typed, once that is here.
    is_accepting: bool,
}

enum End {
    Chosen(Sessions),
    Signal(i32),
}

/// Empty if the user leaves without choosing.
pub fn pick(library: &Library, choice: &Choice<'_>) -> Result<Sessions> {
    let (wake, events) = mpsc::channel();
    let (ask, requests) = mpsc::channel();
    let (reply, answers) = mpsc::channel();
    let indexing = Progress::default();
    let end = std::thread::scope(|scope| {
        let _traps = Traps::set(&wake).map_err(unusable)?;
        let (indexing, wake, ask) = (&indexing, &wake, &ask);
        scope.spawn(move || serve(library, choice, &requests, &reply, wake));
        scope.spawn(move || {
            // Whatever cannot be indexed is still found by its title.
            let _ = library.index(indexing);
            let _ = ask.send(Request::Indexed);
        });
        let _stop = Stop(indexing, ask);
        run(Picker::new(choice), Screen::new(library), (wake, &events), (ask, &answers))
    });
    match end? {
        End::Chosen(sessions) => Ok(sessions),
        End::Signal(signal) => {
            signal_hook::low_level::emulate_default_handler(signal).map_err(unusable)?;
            Ok(Vec::new())
        }
    }
}

/// Ends the workers when dropped, so that not even a panic waits for them for ever.
struct Stop<'a>(&'a Progress, &'a Sender<Request>);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.cancel();
        let _ = self.1.send(Request::Stop);
    }
}

fn run(
    mut picker: Picker<'_>,
    mut screen: Screen,
    (wake, events): (&Sender<Event>, &Receiver<Event>),
    (ask, answers): (&Sender<Request>, &Receiver<Answer>),
) -> Result<End> {
    let mut terminal = Terminal::enter(wake).map_err(unusable)?;
    let (mut asked, mut searching) = (None, Progress::default());
    let end = 'running: loop {
        if asked.as_deref() != Some(picker.field.text()) {
            std::mem::take(&mut searching).cancel();
            let text = asked.insert(picker.field.text().to_owned());
            let _ = ask.send(Request::Search(text.clone(), searching.clone()));
        }
        answers.try_iter().for_each(|answer| picker.take(answer));
        if let Some(chosen) = picker.accepted() {
            break Ok(End::Chosen(chosen));
        }
        if let Err(cause) = screen.paint(&mut terminal.screen, &picker) {
            break Err(unusable(cause));
        }
        for event in events.recv().into_iter().chain(events.try_iter()) {
            match event {
                Event::Input(input) => match input.event {
                    event::Event::Key(key) if leaves(key) => {
                        break 'running Ok(End::Chosen(Vec::new()));
                    }
                    event::Event::Key(key) if is_control(key, 'z') => {
                        drop(terminal);
                        terminal::suspend();
                        terminal = Terminal::enter(wake).map_err(unusable)?;
                        screen.forget();
                    }
                    input => picker.handle(&input),
                },
                Event::Repaint => screen.forget(),
                Event::Signal(signal) => break 'running Ok(End::Signal(signal)),
                Event::Panicked => {
                    break 'running Err(Error::failed("the picker stopped on a fault"));
                }
                _ => {}
            }
        }
    };
    searching.cancel();
    end
}

fn is_control(key: KeyEvent, letter: char) -> bool {
    key.modifiers == KeyModifiers::CONTROL && key.code == KeyCode::Char(letter)
}

fn leaves(key: KeyEvent) -> bool {
    key.code == KeyCode::Esc || is_control(key, 'c') || is_control(key, 'g')
}

/// Answers the latest request, and again once the index is whole, or by meaning once typing pauses.
fn serve(
    library: &Library,
    choice: &Choice<'_>,
    requests: &Receiver<Request>,
    reply: &Sender<Answer>,
    wake: &Sender<Event>,
) {
    let (mut latest, mut is_indexed) = (None, false);
    let mut can_refine = false;
    loop {
        let first = match std::mem::take(&mut can_refine) {
            true => requests.recv_timeout(TYPING_PAUSE),
            false => requests.recv().map_err(Into::into),
        };
        let ranking = match first {
            Ok(_) => Ranking::Words,
            Err(mpsc::RecvTimeoutError::Timeout) => Ranking::WordsAndMeaning,
            Err(mpsc::RecvTimeoutError::Disconnected) => return,
        };
        for request in first.into_iter().chain(requests.try_iter()) {
            match request {
                Request::Search(text, progress) => latest = Some((text, progress)),
                Request::Indexed => is_indexed = true,
                Request::Stop => return,
            }
        }
        let Some((text, progress)) = &latest else { continue };
        let parsed = Query::parse(text, library.environment());
        let found =
            parsed.clone().and_then(|query| search(library, choice, ranking, query, progress));
        can_refine =
            ranking == Ranking::Words && found.as_ref().is_ok_and(|it| library.can_refine(it));
        let is_partial = !is_indexed && parsed.is_ok_and(|query| query.needs_index());
        let query = found.as_ref().map(|results| results.query.clone()).unwrap_or_default();
        let hits = found.iter().flat_map(|results| &results.hits);
        let guesses = hits.filter_map(|hit| Some((hit.matched.and_then(Match::how)?, hit)));
        let guesses = guesses.map(|(how, hit)| (hit.session.key.clone(), how)).collect();
        let found = found.map(|results| choice.among(results));
        if !progress.is_cancelled() {
            let _ = reply.send(Answer {
                text: text.clone(),
                query,
                found,
                guesses,
                is_partial,
                ranking,
            });
            let _ = wake.send(Event::Look(Changed::Library));
        }
    }
}

fn search(
    library: &Library,
    choice: &Choice<'_>,
    ranking: Ranking,
    query: Query,
    progress: &Progress,
) -> Result<Results> {
    let environment = library.environment();
    let query = match choice {
        Choice::Several { .. } => query,
        Choice::OneOf { .. } => {
            query.and("is", "any", environment)?.and("profile", "*", environment)?
        }
    };
    library.search_by(ranking, &query, Sort::Relevance, progress)
}

impl Choice<'_> {
    /// Those of the hits that can be chosen.
    fn among(&self, results: Results) -> Sessions {
        let hits = results.hits.into_iter().map(|hit| hit.session);
        let Self::OneOf { sessions, .. } = self else { return hits.collect() };
        let keys: HashSet<_> = hits.map(|session| session.key.clone()).collect();
        sessions.iter().filter(|session| keys.contains(&session.key)).cloned().collect()
    }
}

impl<'a> Picker<'a> {
    fn new(choice: &'a Choice<'a>) -> Self {
        let field = Field::new(if let Choice::Several { query } = choice { query } else { "" });
        Self { choice, field, answer: None, cursor: 0, marked: Vec::new(), is_accepting: false }
    }

    fn sessions(&self) -> &[Arc<Session>] {
        self.answer.as_ref().and_then(|answer| answer.found.as_deref().ok()).unwrap_or_default()
    }

    fn is_marked(&self, session: &Session) -> bool {
        self.marked.iter().any(|marked| marked.key == session.key)
    }

    /// A fuller answer to the same text leaves the cursor on its session.
    fn take(&mut self, answer: Answer) {
        let is_same = self.answer.as_ref().is_some_and(|old| old.text == answer.text);
        let stays_on_top = self.cursor == 0 && answer.ranking == Ranking::WordsAndMeaning;
        let under = self.sessions().get(self.cursor).filter(|_| is_same && !stays_on_top).cloned();
        self.answer = Some(answer);
        let stays = |under: Arc<Session>| self.sessions().iter().position(|s| s.key == under.key);
        self.cursor = under.and_then(stays).unwrap_or(0);
    }

    fn accepted(&mut self) -> Option<Sessions> {
        let answer = self.answer.as_ref().filter(|answer| answer.text == self.field.text())?;
        let chosen = match self.marked.is_empty() {
            true => self.sessions().get(self.cursor).cloned().into_iter().collect(),
            false => self.marked.clone(),
        };
        let may_yet_match = chosen.is_empty() && answer.is_partial;
        (!may_yet_match && std::mem::take(&mut self.is_accepting) && !chosen.is_empty())
            .then_some(chosen)
    }

    fn handle(&mut self, input: &event::Event) {
        match input {
            event::Event::Key(key) => self.press(*key),
            event::Event::Paste(text) => self.field.paste(text),
            event::Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollUp => self.step(-1),
            event::Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollDown => self.step(1),
            _ => {}
        }
    }

    fn press(&mut self, key: KeyEvent) {
        self.is_accepting = key.code == KeyCode::Enter || is_control(key, 'j');
        match key.code {
            KeyCode::Up => self.step(-1),
            KeyCode::Down => self.step(1),
            KeyCode::PageUp => self.step(-PAGE),
            KeyCode::PageDown => self.step(PAGE),
            KeyCode::Tab => self.mark(1),
            KeyCode::BackTab => self.mark(-1),
            _ if is_control(key, 'p') => self.step(-1),
            _ if is_control(key, 'n') => self.step(1),
            _ => self.field.press(key),
        }
    }

    fn step(&mut self, rows: isize) {
        let last = self.sessions().len().saturating_sub(1);
        self.cursor = self.cursor.saturating_add_signed(rows).min(last);
    }

    fn mark(&mut self, then: isize) {
        if let Choice::Several { .. } = self.choice
            && let Some(session) = self.sessions().get(self.cursor).cloned()
        {
            match self.is_marked(&session) {
                true => self.marked.retain(|marked| marked.key != session.key),
                false => self.marked.push(session),
            }
        }
        self.step(then);
    }
}
